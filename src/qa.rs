//! `test` and `check`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use tabwarden_config::{Period, Rule, Settings};
use tabwarden_jobs::{Masker, Output, RunOptions, files_read_by, refuse_to_replace};
use tabwarden_protocol::PageEngine;
use tabwarden_qa::{AuditOptions, Reports, Shard, Site, TestEnv, TestOptions};
use tabwarden_server::Control;

use crate::{
    app::{self, AppRuntime},
    cli::{DashboardArguments, Places, ReadingArguments, key_and_value},
    process::{Exit, Interrupt},
    run::load_setup,
    terminal::{Terminal, print, say},
};

#[derive(Args)]
pub struct TestArguments {
    /// Spec files, folders, FILE:LINE, or parts of paths [default: all below the config's testDir]
    paths: Vec<String>,
    /// What relative URLs start from. Its origin is allowed
    #[arg(long, value_name = "URL", alias = "url", conflicts_with = "input")]
    base_url: Option<String>,
    /// Add a variable to process.env
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// Run only the tests whose file, titles and tags match
    #[arg(short, long, value_name = "REGEX")]
    grep: Option<String>,
    /// Leave out the tests that match
    #[arg(long, value_name = "REGEX")]
    grep_invert: Option<String>,
    /// Run only this project of the config
    #[arg(long, value_name = "NAME")]
    project: Vec<String>,
    /// Run one part of the tests, such as 1/4
    #[arg(long, value_name = "PART/WHOLE")]
    shard: Option<Shard>,
    /// List the tests, and run none
    #[arg(long)]
    list: bool,
    /// Refuse to run if a test is marked `only`
    #[arg(long)]
    forbid_only: bool,
    /// Exit with status 1 if a test passed only on a retry
    #[arg(long)]
    fail_on_flaky_tests: bool,
    /// Replace the baselines that differ
    #[arg(short, long)]
    update_snapshots: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct CheckArguments {
    /// Where to start. Its origin is allowed
    #[arg(required_unless_present = "input", conflicts_with = "input")]
    url: Option<String>,
    /// Crawl the pages whose address starts with this [default: the folder of the first page]
    #[arg(long, value_name = "URL", conflicts_with = "input")]
    scope: Option<String>,
    /// A page that takes longer to load is a finding
    #[arg(long, value_name = "TIME", default_value = "5s")]
    slow: Period,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// The sites: a table with a column `url` and perhaps `name`, or a list of URLs
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    reading: ReadingArguments,
    /// Write the results as .json, .jsonl, .csv or .xlsx
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a report to DIR/index.html
    #[arg(long, value_name = "DIR")]
    html: Option<PathBuf>,
    #[command(flatten)]
    dashboard: DashboardArguments,
    #[command(flatten)]
    settings: Settings,
}

impl Common {
    /// `work` says whether all is well.
    fn perform(
        self,
        url: Option<&str>,
        places: &Places,
        work: impl AsyncFnOnce(&TestEnv, Vec<Site>, Reports) -> Result<bool>,
    ) -> Result<Exit> {
        let mut settings = places.settings(self.settings)?;
        let mut sites = Vec::from_iter(url.map(Site::new).transpose()?);
        settings.allow.extend(sites.iter().filter_map(|site| Rule::origin_of(&site.url)));
        for report in [&self.output, &self.junit].into_iter().flatten() {
            refuse_to_replace(report, files_read_by(&settings).into_iter().chain(self.input.clone()))?;
        }
        if let Some(path) = self.input {
            sites = Site::read_all(&self.reading.of(path), &settings.limits())?;
        }
        let output = self.output.map(|path| Output::new(&path, Vec::new(), Default::default())).transpose()?;
        let reports = Reports { junit: self.junit, html: self.html, output };
        reports.check()?;
        let (secrets, setup, (socket, role)) =
            (app::secrets(&settings)?, load_setup(&settings)?, self.dashboard.bind()?);
        let (mut app, events) = AppRuntime::start(&settings, places, role)?;
        let interrupt = Interrupt::catch();
        if let Some(socket) = socket {
            // These runs are only watched there.
            let (_, handle) = RunOptions::new(app.executor.clone(), interrupt.token.clone());
            app.show_dashboard(socket, Control::Run(String::new(), handle))?;
        }
        let masker = Masker::with_passwords(&secrets, &settings.passwords()).into();
        let (executor, guest_exe, trace_parent) = (app.executor.clone(), app::guest_exe()?, app::trace_parent());
        let env = TestEnv {
            settings,
            secrets,
            setup,
            sign_ins: Default::default(),
            executor,
            guest_exe,
            interrupt: interrupt.token.clone(),
            trace_parent,
            print,
            say,
        };
        let is_well =
            app.runtime.block_on(Terminal::telling(masker, events, &interrupt.token, work(&env, sites, reports)))?;
        Ok(match is_well {
            _ if interrupt.token.is_cancelled() => Exit::Interrupted,
            Ok(true) => Exit::Success,
            Ok(false) => Exit::Partial,
            Err(error) => return Err(error),
        })
    }
}

pub fn test(arguments: TestArguments, places: &Places) -> Result<Exit> {
    let TestArguments {
        paths, base_url, set, grep, grep_invert, project, shard, list, update_snapshots, common, ..
    } = arguments;
    let (forbids_only, fails_on_flaky) = (arguments.forbid_only, arguments.fail_on_flaky_tests);
    // Configs decide by it whether to forbid `only` and to retry.
    let ci = std::env::var("CI").ok().map(|value| ("CI".to_owned(), value));
    let (has_site_list, variables) = (common.input.is_some(), ci.into_iter().chain(set).collect());
    common.perform(base_url.as_deref(), places, async |env, sites, reports| {
        let (projects, only_lists, updates_snapshots) = (project, list, update_snapshots);
        let options = TestOptions {
            paths,
            sites,
            has_site_list,
            env: variables,
            grep,
            grep_invert,
            projects,
            shard,
            only_lists,
            forbids_only,
            fails_on_flaky,
            updates_snapshots,
            reports,
        };
        tabwarden_qa::test(env, &options).await
    })
}

pub fn check(CheckArguments { url, scope, slow, common }: CheckArguments, places: &Places) -> Result<Exit> {
    let scope = scope.map(|scope| Site::new(&scope)).transpose()?.map(|site| site.url.into());
    common.perform(url.as_deref(), places, async |env, sites, reports| {
        let engine = PageEngine::of(env.settings.engine);
        if engine != PageEngine::Chromium {
            let refusal = format!("check needs Chromium; leave out --engine {engine}");
            return Err(tabwarden_jobs::Error::Refused(refusal).into());
        }
        tabwarden_qa::audit(env, &AuditOptions { sites, scope, slow: slow.0, reports }).await
    })
}
