//! `tabwarden test`: from spec files to jobs, and from their records to verdicts.

mod baselines;
mod find;
mod load;
mod plan;
mod results;

use std::{
    collections::BTreeMap,
    path::PathBuf,
    str::FromStr,
    time::{Duration, Instant},
};

use anyhow::Result;
use tabwarden_config::{Period, Settings};
use tabwarden_jobs::RunSpec;
use tabwarden_protocol::{FirstPage, Program};

use self::{
    find::Found,
    load::Loader,
    plan::{Job, Plan},
    results::Results,
};
use crate::{Reports, Site, TestEnv, report::Status};

pub struct TestOptions {
    /// Files, folders, `file:line`, or parts of paths.
    pub paths: Vec<String>,
    /// With none, the config's `baseURL` holds.
    pub sites: Vec<Site>,
    /// Each site has baselines of its own.
    pub has_site_list: bool,
    pub env: BTreeMap<String, String>,
    pub grep: Option<String>,
    pub grep_invert: Option<String>,
    pub projects: Vec<String>,
    pub shard: Option<Shard>,
    pub only_lists: bool,
    pub forbids_only: bool,
    pub fails_on_flaky: bool,
    pub updates_snapshots: bool,
    pub reports: Reports,
}

#[derive(Clone, Copy)]
pub struct Shard {
    /// From 0.
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(one, all)| Some((one.trim().parse::<usize>().ok()?, all.trim().parse().ok()?)));
        let shard =
            numbers.filter(|(one, all)| (1..=*all).contains(one)).map(|(one, count)| Self { index: one - 1, count });
        shard.ok_or("expected a part and a whole, such as 1/4")
    }
}

/// Says whether every test passed.
pub async fn test(env: &TestEnv, options: &TestOptions) -> Result<bool> {
    let began = Instant::now();
    let found = Found::search(&options.paths)?;
    let loader = Loader::new(env, options, &found)?;
    let plan = Plan::make(&loader, &found, options).await?;
    if options.only_lists {
        plan.tests.iter().for_each(|test| (env.print)(&format!("  {}", test.describe())));
        plan.broken.iter().for_each(|(file, why)| (env.say)(&format!("error: {file} does not load: {why}")));
        (env.print)(&format!("{} in all", plan.tests.len()));
        return Ok(plan.broken.is_empty());
    }

    let program = loader.program_of_all(&plan.sources);
    let mut results = Results::new(&plan, &program, env);
    // Files that one stage's tests write, such as a sign-in, are given to the next.
    let mut files = baselines::find(&found.root, plan.tests.iter().map(|test| &*test.file));
    for stage in (0..plan.stages()).take_while(|_| !env.is_stopped()) {
        let jobs: Vec<Job> = plan.jobs(stage).into_iter().filter(|job| results.may_run(job)).collect();
        if jobs.is_empty() {
            continue;
        }
        let mut written = BTreeMap::new();
        let spec = spec_of(env, &plan, program.clone(), files.clone());
        let hear = async |record: tabwarden_protocol::JobRecord, handle: &tabwarden_jobs::RunHandle| {
            let saved = baselines::saved_by(&record);
            baselines::keep(&found.root, &record, &saved, options.updates_snapshots, env.say)?;
            written.extend(saved.into_iter().filter(|_| stage + 1 < plan.stages()));
            if let Some(retry) = results.hear(record)? {
                handle.add(serde_json::from_value(serde_json::json!(retry))?, None).await?;
            }
            Ok(())
        };
        env.run(spec, "test", &jobs, hear).await?;
        let by_name =
            written.iter().map(|(name, path)| (name.rsplit('/').next().unwrap_or_default().to_owned(), path.clone()));
        files.extend(by_name.chain(written.clone()));
    }

    let (grid, rows) = results.conclude(began.elapsed());
    if env.is_stopped() {
        (env.say)("Stopped early: the tests that did not finish count as skipped.");
    }
    options.reports.write(&grid, &rows, &env.settings.data_dir(), env.say)?;
    let has = |status| grid.cases.iter().any(|case| case.status == status);
    let is_too_flaky = plan.fails_on_flaky && has(Status::Flaky);
    if is_too_flaky {
        (env.say)("A test was flaky, and failOnFlakyTests or --fail-on-flaky-tests is set.");
    }
    Ok(!has(Status::Failed) && !is_too_flaky)
}

fn spec_of(env: &TestEnv, plan: &Plan, program: Program, files: BTreeMap<String, PathBuf>) -> RunSpec {
    // A test keeps its own time, and its retries are further jobs, so that each failure's detail is kept.
    let (timeout, retries) = (Some(Period(Duration::ZERO)), Some(0));
    let settings = Settings { timeout, retries, jobs: env.settings.jobs.or(plan.workers), ..env.settings.clone() };
    RunSpec { first_page: FirstPage::Blank, files, ..RunSpec::new(program, settings) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shard_is_a_part_of_a_whole() {
        assert!(matches!(" 2 / 4".parse(), Ok(Shard { index: 1, count: 4 })));
        for text in ["0/4", "5/4", "1/0", "1", "a/b"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
