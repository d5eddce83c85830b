//! `test` and `merge-reports`. Their flags are spelt as Playwright's.

use std::{num::NonZeroU32, path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::{Arg, Args};
use tabwarden_config::{Period, Settings};
use tabwarden_qa::{ConfigOverrides, Shard, TestOptions};

use crate::{
    cli::{Places, has_extension, key_and_value},
    process::Exit,
    qa::{CONSOLE, Common, ReportArguments},
};

const CHOOSING: &str = "Choosing tests";
const RUNNING: &str = "Running tests";
const SCRIPT_ENDINGS: [&str; 6] = ["ts", "js", "mts", "mjs", "cts", "cjs"];
const SNAPSHOT_MODES: [&str; 5] = ["all", "changed", "missing", "none", "default"];
const TRACE_MODES: [&str; 7] = [
    "on",
    "off",
    "on-first-retry",
    "on-all-retries",
    "retain-on-failure",
    "retain-on-first-failure",
    "retain-on-failure-and-retries",
];

#[derive(Args)]
#[command(mut_arg("timeout", test_timeout))]
pub struct TestArguments {
    /// Spec files, folders, FILE:LINE, or patterns for paths [default: all below the config's testDir]
    paths: Vec<String>,
    /// Playwright's config, or its folder. --config takes one too [default: playwright.config.ts or its like]
    #[arg(short = 'c', value_name = "FILE")]
    playwright_config: Option<PathBuf>,
    /// What relative URLs start from. Its origin is allowed
    #[arg(long, value_name = "URL", alias = "url", conflicts_with = "input")]
    base_url: Option<String>,
    /// Add a variable to process.env
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// In place of the config's: list, line, dot, failures, null, github, json, junit, html or blob
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    reporter: Vec<String>,
    /// Reporters beside the config's
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    add_reporter: Vec<String>,
    /// Do not show what specs log
    #[arg(long)]
    quiet: bool,

    /// Run only the tests whose file, titles and tags match
    #[arg(short, long, value_name = "REGEX", help_heading = CHOOSING)]
    grep: Option<String>,
    /// Leave out the tests that match
    #[arg(short = 'G', long, value_name = "REGEX", help_heading = CHOOSING)]
    grep_invert: Option<String>,
    /// Run only this project of the config; * stands for any text
    #[arg(long, value_name = "NAME", help_heading = CHOOSING)]
    project: Vec<String>,
    /// Leave out the projects that the chosen ones depend on
    #[arg(long, help_heading = CHOOSING)]
    no_deps: bool,
    /// Run one part of the tests, such as 1/4
    #[arg(long, value_name = "PART/WHOLE", help_heading = CHOOSING)]
    shard: Option<Shard>,
    /// Run only the tests that did not pass last time
    #[arg(long, help_heading = CHOOSING)]
    last_failed: bool,
    /// Where those are noted [default: in the data folder]
    #[arg(long, value_name = "FILE", help_heading = CHOOSING)]
    last_failed_file: Option<PathBuf>,
    /// List the tests, and run none
    #[arg(long, conflicts_with_all = ["watch", "notify", "reporter", "add_reporter"], help_heading = CHOOSING)]
    list: bool,
    /// Refuse to run if a test is marked `only`
    #[arg(long, help_heading = CHOOSING)]
    forbid_only: bool,
    /// Exit with status 0 if there is no test to run
    #[arg(long, help_heading = CHOOSING)]
    pass_with_no_tests: bool,

    /// How many jobs run at once: a number, or a percentage of the cores
    #[arg(long, value_name = "N", conflicts_with = "jobs", value_parser = workers, help_heading = RUNNING)]
    workers: Option<String>,
    /// Run the tests of a file side by side too
    #[arg(long, help_heading = RUNNING)]
    fully_parallel: bool,
    /// Run each test N times
    #[arg(long, value_name = "N", help_heading = RUNNING)]
    repeat_each: Option<NonZeroU32>,
    /// Stop after N tests have failed
    #[arg(long, value_name = "N", help_heading = RUNNING)]
    max_failures: Option<u32>,
    /// Stop after one
    #[arg(short = 'x', conflicts_with = "max_failures", help_heading = RUNNING)]
    stops_at_once: bool,
    /// The time that the whole run may take, in milliseconds or with a unit
    #[arg(long, value_name = "TIME", value_parser = milliseconds_or_period, help_heading = RUNNING)]
    global_timeout: Option<Period>,
    /// Exit with status 1 if a test passed only on a retry
    #[arg(long, help_heading = RUNNING)]
    fail_on_flaky_tests: bool,
    /// Which baselines to write: all, changed (if no mode is given), missing or none
    #[arg(short, long, value_name = "MODE", num_args = 0..=1, default_missing_value = "changed", help_heading = RUNNING)]
    update_snapshots: Option<String>,
    /// Compare nothing with a baseline
    #[arg(long, help_heading = RUNNING)]
    ignore_snapshots: bool,
    /// When to keep the page as it was at each action
    #[arg(long, value_name = "MODE", value_parser = TRACE_MODES, help_heading = RUNNING)]
    trace: Option<String>,
    /// After the run, run each spec again when it or a file that it imports has changed
    #[arg(long, conflicts_with = "notify", help_heading = RUNNING)]
    watch: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct MergeArguments {
    /// A folder with the blob reports of all shards
    #[arg(default_value = "blob-report")]
    folder: PathBuf,
    /// As for `test` [default: list]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    reporter: Vec<String>,
    #[command(flatten)]
    reports: ReportArguments,
}

fn test_timeout(argument: Arg) -> Arg {
    let help =
        "The time that one test may take, in milliseconds or with a unit; 0 for no limit [default: the config's]";
    argument.value_parser(milliseconds_or_period).help(help)
}

fn milliseconds_or_period(text: &str) -> Result<Period, String> {
    text.parse::<u32>().map_or_else(|_| text.parse(), |millis| Ok(Period(Duration::from_millis(millis.into()))))
}

fn workers(text: &str) -> Result<String, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<NonZeroU32>();
    number.map(|_| text.to_owned()).map_err(|_| "expected a number above 0, or a percentage such as 50%")
}

pub fn test(mut given: TestArguments, places: &Places) -> Result<Exit> {
    let mut places = places.clone();
    let named = places.config.take_if(|path| has_extension(path, &SCRIPT_ENDINGS) || path.is_dir());
    ensure!(
        named.is_none() || given.playwright_config.is_none(),
        "-c and --config both name Playwright's config; give one"
    );
    // A path may follow the flag, where Playwright would take a mode.
    if let Some(mode) = given.update_snapshots.as_mut().filter(|mode| !SNAPSHOT_MODES.contains(&mode.as_str())) {
        given.paths.push(std::mem::replace(mode, "changed".into()));
    }
    let overrides = ConfigOverrides {
        grep: given.grep,
        grep_invert: given.grep_invert,
        workers: given.workers,
        shard: given.shard,
        repeat_each: given.repeat_each.map(NonZeroU32::get),
        max_failures: given.max_failures.or(given.stops_at_once.then_some(1)),
        global_timeout: given.global_timeout.map(|period| period.0.as_millis() as u64),
        forbid_only: given.forbid_only.then_some(true),
        fail_on_flaky_tests: given.fail_on_flaky_tests.then_some(true),
        fully_parallel: given.fully_parallel.then_some(true),
        ignore_snapshots: given.ignore_snapshots.then_some(true),
        update_snapshots: given.update_snapshots,
        trace: given.trace,
        reporter: given.reporter,
        add_reporter: given.add_reporter,
    };
    let has_site_list = given.common.has_site_list();
    given.common.perform("test", given.base_url.as_deref(), &places, given.quiet, async |env, sites, reports| {
        let options = TestOptions {
            paths: given.paths,
            config: given.playwright_config.or(named),
            is_trusted: places.trust,
            sites,
            has_site_list,
            env: given.set.into_iter().collect(),
            projects: given.project,
            skips_dependencies: given.no_deps,
            only_lists: given.list,
            only_last_failed: given.last_failed,
            last_run_file: given.last_failed_file,
            passes_with_no_tests: given.pass_with_no_tests,
            watches: given.watch,
            overrides,
            reports,
        };
        tabwarden_qa::test(env, &options).await
    })
}

pub fn merge_reports(MergeArguments { folder, reporter, reports }: MergeArguments, places: &Places) -> Result<Exit> {
    let settings = places.settings(Settings::default())?;
    let reports = reports.checked(&settings, None)?;
    let has_passed = tabwarden_qa::merge_reports(&folder, &reporter, &reports, &settings.data_dir(), CONSOLE)?;
    Ok(if has_passed { Exit::Success } else { Exit::Partial })
}
