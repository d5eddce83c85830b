//! `check`, and what it has in common with `test`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;
use tabwarden_config::{Period, Rule, Settings};
use tabwarden_jobs::{Output, RunOptions, Store, files_read_by, refuse_to_replace};
use tabwarden_protocol::PageEngine;
use tabwarden_qa::{AuditOptions, Console, Reports, Site, TestEnv, Verdict};
use tabwarden_server::Control;

use crate::{
    app::{self, AppRuntime},
    cli::{DashboardArguments, Places, ReadingArguments},
    notify::{NotifyArguments, tell_ending},
    process::{Exit, Interrupt},
    run::load_setup,
    terminal::{Terminal, print, say},
};

pub const CONSOLE: Console = Console { print, say };

#[derive(Args)]
pub struct CheckArguments {
    /// Where to start. Its origin is allowed
    #[arg(required_unless_present = "input", conflicts_with = "input")]
    url: Option<String>,
    /// Crawl the pages whose address starts with this [default: the folder of the first page]
    #[arg(long, value_name = "URL", conflicts_with = "input")]
    scope: Option<String>,
    /// A page that takes longer to load is a finding
    #[arg(long, value_name = "TIME", default_value_t = Period(tabwarden_qa::USUAL_SLOW))]
    slow: Period,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Common {
    /// The sites: a table with a column `url` and perhaps `name`, or a list of URLs
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    reading: ReadingArguments,
    #[command(flatten)]
    reports: ReportArguments,
    #[command(flatten)]
    notify: NotifyArguments,
    #[command(flatten)]
    dashboard: DashboardArguments,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Args)]
pub struct ReportArguments {
    /// Write the results as .json, .jsonl, .csv or .xlsx
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a report to DIR/index.html
    #[arg(long, value_name = "DIR")]
    html: Option<PathBuf>,
}

impl ReportArguments {
    pub fn checked(self, settings: &Settings, input: Option<&PathBuf>) -> Result<Reports> {
        for report in [&self.output, &self.junit].into_iter().flatten() {
            refuse_to_replace(report, files_read_by(settings).into_iter().chain(input.cloned()))?;
        }
        let output = self.output.map(|path| Output::to(&path)).transpose()?;
        let reports = Reports { junit: self.junit, html: self.html, output };
        reports.check().map(|()| reports)
    }
}

impl Common {
    pub fn has_site_list(&self) -> bool {
        self.input.is_some()
    }

    pub fn perform(
        self,
        command: &str,
        url: Option<&str>,
        places: &Places,
        is_quiet: bool,
        work: impl AsyncFnOnce(&TestEnv, Vec<Site>, Reports) -> Result<Verdict>,
    ) -> Result<Exit> {
        let mut settings = places.settings(self.settings)?;
        anyhow::ensure!(
            !settings.uses_cache(),
            "a verdict on kept answers would say nothing of the site as it is; pass --cache 0, and leave out --offline"
        );
        let mut sites = Vec::from_iter(url.map(Site::new).transpose()?);
        settings.allow.extend(sites.iter().filter_map(|site| Rule::origin_of(&site.url)));
        let reports = self.reports.checked(&settings, self.input.as_ref())?;
        if let Some(path) = self.input {
            sites = Site::read_all(&self.reading.of(path), &settings.limits())?;
        }
        let notify = self.notify.checked(&settings)?;
        let (secrets, setup, (socket, role)) =
            (app::secrets(&settings)?, load_setup(&settings)?, self.dashboard.bind()?);
        let (mut app, mut events) = AppRuntime::start(&settings, places, role)?;
        if is_quiet {
            events.close();
        }
        let interrupt = Interrupt::catch();
        if let Some(socket) = socket {
            // These runs are only watched there.
            let (_, handle) = RunOptions::new(app.executor.clone(), interrupt.token.clone());
            app.show_dashboard(socket, Control::Run(String::new(), handle))?;
        }
        let (executor, guest_exe, trace_parent) = (app.executor.clone(), app::guest_exe()?, app::trace_parent());
        let env = TestEnv {
            served: None,
            settings,
            secrets,
            setup,
            sign_ins: Default::default(),
            executor,
            guest_exe,
            interrupt: interrupt.token.clone(),
            trace_parent,
            console: CONSOLE,
            flush_traces: app.telemetry.trace_flush(),
        };
        let masker = env.message_masker().into();
        let verdict =
            app.runtime.block_on(Terminal::telling(masker, events, &interrupt.token, work(&env, sites, reports)))?;
        if interrupt.token.is_cancelled() {
            return Ok(Exit::Interrupted);
        }
        let Verdict { is_well, summary, counts } = verdict?;
        let exit = if is_well { Exit::Success } else { Exit::Partial };
        if notify.is_empty() {
            return Ok(exit);
        }
        drop((app, interrupt));
        let (store, subject) = (Store::open(&env.settings.data_dir())?, format!("process {}", std::process::id()));
        store.remove_notices(&subject)?;
        store.promise_notices(&subject, &notify)?;
        let text = env
            .message_masker()
            .text(format!("{command} has {}: {summary}", if is_well { "passed" } else { "failed" }));
        let data = json!({ "name": command, "counts": counts, "success": is_well });
        let exit = tell_ending(&store, &env.settings, &subject, &text, data, exit)?;
        store.remove_notices(&subject)?;
        Ok(exit)
    }
}

pub fn check(CheckArguments { url, scope, slow, common }: CheckArguments, places: &Places) -> Result<Exit> {
    let scope = scope.map(|scope| Site::new(&scope)).transpose()?.map(|site| site.url.into());
    common.perform("check", url.as_deref(), places, false, async |env, sites, reports| {
        let engine = PageEngine::of(env.settings.engine);
        if engine != PageEngine::Chromium {
            let refusal = format!("check needs Chromium; leave out --engine {engine}");
            return Err(tabwarden_jobs::Error::Refused(refusal).into());
        }
        tabwarden_qa::audit(env, &AuditOptions { sites, scope, slow: slow.0, reports }).await
    })
}
