//! Running a plan: a stored run for each phase, whose jobs are added as there is room for them.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    num::NonZeroU32,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use serde_json::{Value, json};
use tabwarden_config::{Period, Settings};
use tabwarden_jobs::{Masker, RunHandle, RunSpec};
use tabwarden_protocol::{FirstPage, JobRecord, JobStatus, PROJECT_MOUNT, Program, json::Json};
use tokio::sync::mpsc;

use super::{
    baselines::{self, Baselines},
    config::Config,
    host::{Progress, ProjectHost},
    load::withheld,
    outcome::{Annotation, Failure, Try, TryStatus},
    plan::{Plan, groups_of},
    reporters::ProgressLines,
    schedule::{Group, Schedule, what_is_left},
};
use crate::{TestEnv, report::Status};

/// The source lines that are shown on each side of a failure's.
const AROUND: usize = 2;
const LARGEST_TRY_BYTES: usize = 1 << 20;

pub struct Runner<'a> {
    pub env: &'a TestEnv,
    pub config: &'a Config,
    pub program: Arc<Program>,
    pub variables: BTreeMap<String, String>,
    /// A cluster's workers have none, and get `files` instead.
    pub host: Option<Arc<ProjectHost>>,
    pub files: BTreeMap<String, PathBuf>,
    pub baselines: Baselines<'a>,
    pub lines: ProgressLines,
    pub plan: Plan,
}

struct RunningJob {
    slot: usize,
    worker_index: usize,
    group: Group,
    /// How many of its tests have a try.
    tried: usize,
}

/// What changes while the phases run.
struct Progression<'a> {
    runner: Runner<'a>,
    masker: Masker,
    schedule: Schedule,
    /// By their indexes in the phase's run.
    running: HashMap<u64, RunningJob>,
    jobs_in_phase: u64,
    jobs_in_all: usize,
    failures: usize,
    noted: HashSet<String>,
    cut_short: Option<String>,
}

impl Runner<'_> {
    /// Gives the plan with its tests' tries, and why it was not run to its end, if it was not.
    pub async fn run(self, progress: &mut mpsc::Receiver<Progress>) -> Result<(Plan, Option<String>)> {
        let (env, phases) = (self.env, BTreeSet::from_iter(self.plan.tests.iter().map(|test| test.phase)));
        let state = RefCell::new(Progression {
            masker: env.message_masker(),
            runner: self,
            schedule: Schedule::new([], 0, Vec::new()),
            running: HashMap::new(),
            jobs_in_phase: 0,
            jobs_in_all: 0,
            failures: 0,
            noted: HashSet::new(),
            cut_short: None,
        });
        for phase in phases {
            if env.is_stopped() || state.borrow().cut_short.is_some() {
                break;
            }
            let first = state.borrow_mut().begin(phase);
            if first.is_empty() {
                continue;
            }
            let hear = async |record, handle: &RunHandle| {
                let next = state.borrow_mut().job_ended(record)?;
                if state.borrow().cut_short.is_some() {
                    handle.cancel(None).await?;
                }
                for job in next {
                    handle.add(serde_json::from_value(job)?, None).await?;
                }
                Ok(())
            };
            let listen = async {
                while let Some(Progress { job_id, json, .. }) = progress.recv().await {
                    state.borrow_mut().hear_try(&job_id, json);
                }
                std::future::pending().await
            };
            let spec = state.borrow().runner.spec();
            tokio::select! {
                ran = env.run(spec, "test", &first, hear) => ran?,
                () = listen => {}
            }
        }
        let Progression { mut runner, running, cut_short, .. } = state.into_inner();
        // These jobs have left no files.
        for place in running.values().flat_map(|job| &job.group[..job.tried]) {
            runner.plan.tests[*place].case.tries.last_mut().into_iter().for_each(|one| one.attachments.clear());
        }
        runner.lines.finish();
        Ok((runner.plan, cut_short))
    }

    fn spec(&self) -> RunSpec {
        // A test keeps its own time, and its retries are further jobs, so that each failure's detail is kept.
        let (timeout, retries) = (Some(Period(Duration::ZERO)), Some(0));
        let jobs = Some(self.config.workers).filter(|_| self.host.is_some()).or(self.env.settings.jobs);
        let settings = Settings { timeout, retries, jobs, ..self.env.settings.clone() };
        RunSpec {
            first_page: FirstPage::Blank,
            files: self.files.clone(),
            env: self.variables.clone(),
            test_host: self.host.clone().map(|host| host as _),
            ..RunSpec::new(self.program.clone(), settings)
        }
    }

    fn excerpt(&self, site: &str) -> Option<String> {
        let (Program::Script { files, .. }, (file, line)) = (&*self.program, site.rsplit_once(':')?) else {
            return None;
        };
        let line: usize = line.parse().ok()?;
        let numbered = (1..).zip(files.get(file)?.lines()).filter(|(number, _)| line.abs_diff(*number) <= AROUND);
        let marked = |(number, text)| format!("{} {number:4} | {text:.200}\n", if number == line { '>' } else { ' ' });
        Some(numbered.map(marked).collect())
    }
}

impl Progression<'_> {
    /// Gives the inputs of the first jobs. A test does not run if one that must pass first has not.
    fn begin(&mut self, phase: usize) -> Vec<Value> {
        let Runner { plan: Plan { tests, dependencies, .. }, config, lines, .. } = &mut self.runner;
        let failed = tests.iter().filter(|test| test.case.status() == Status::Failed);
        let failed: HashSet<_> = failed.map(|test| (test.project, test.case.site.clone())).collect();
        let mut places = Vec::new();
        for (place, test) in tests.iter_mut().enumerate().filter(|(_, test)| test.phase == phase) {
            let is_blocked =
                dependencies[test.project].iter().any(|it| failed.contains(&(*it, test.case.site.clone())));
            let mut skipped = Try::of(TryStatus::Skipped);
            if let Some(reason) = test.listed.skip.clone() {
                let description = Some(reason).filter(|reason| !reason.is_empty());
                skipped.annotations.push(Annotation { r#type: "skip".into(), description });
                skipped.expected_status = TryStatus::Skipped;
            } else if !is_blocked {
                places.push(place);
                continue;
            }
            test.case.tries.push(skipped);
            lines.tried(&test.case);
        }
        let workers = config.workers.get() as usize;
        let limit = |own: Option<NonZeroU32>| own.map_or(workers, |own| own.get() as usize);
        let most_at_once = config.projects.iter().map(|project| limit(project.workers)).collect();
        self.schedule = Schedule::new(groups_of(tests, places.into_iter(), workers), workers, most_at_once);
        self.jobs_in_phase = 0;
        self.start_jobs()
    }

    fn start_jobs(&mut self) -> Vec<Value> {
        let (tests, mut inputs) = (&self.runner.plan.tests, Vec::new());
        while let Some((slot, group)) = self.schedule.start(tests) {
            let (first, worker_index) = (&tests[group[0]], self.jobs_in_all);
            let wanted = |place: &usize| {
                let test = &tests[*place];
                json!({ "number": test.listed.number, "line": test.case.line(), "retry": test.case.tries.len(), "title": test.case.title() })
            };
            let mut input = json!({
                "url": first.case.url, "site": first.case.site, "file": first.case.file, "title": first.case.title(),
                "project": first.project, "repeat": first.case.repeat, "tests": Vec::from_iter(group.iter().map(wanted)),
                "workerIndex": worker_index, "parallelIndex": slot, "workers": self.runner.config.workers,
            });
            input.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
            inputs.push(input);
            self.running.insert(self.jobs_in_phase, RunningJob { slot, worker_index, group, tried: 0 });
            (self.jobs_in_phase, self.jobs_in_all) = (self.jobs_in_phase + 1, worker_index + 1);
        }
        inputs
    }

    /// A job tells of each try as it ends, so that a crash costs only the test that was running.
    fn hear_try(&mut self, job_id: &str, json: Json) {
        let Some(index) = job_id.rsplit('-').next().and_then(|index| index.parse().ok()) else { return };
        let told = Some(json).filter(|json| json.get().len() <= LARGEST_TRY_BYTES).map(|json| self.masker.json(json));
        let one = told.and_then(|json| serde_json::from_str(json.get()).ok());
        self.add_try(index, job_id, one.unwrap_or_else(|| failed_try("the test's result is too large, or malformed")));
    }

    fn add_try(&mut self, index: u64, job_id: &str, mut one: Try) {
        let Some(job) = self.running.get_mut(&index).filter(|job| job.tried < job.group.len()) else { return };
        (one.job, one.trace_page) = (Some(job_id.to_owned()), None);
        (one.worker_index, one.parallel_index) = (job.worker_index, job.slot);
        let Runner { env, plan, .. } = &self.runner;
        match withheld(&std::mem::take(&mut one.missed)) {
            Some(why) if one.status == TryStatus::Skipped => {
                one = Try { errors: vec![Failure::of(format!("It skipped itself, but {why}"))], is_final: true, ..one };
                (one.status, one.expected_status) = (TryStatus::Failed, TryStatus::Passed);
            }
            Some(why) if self.noted.insert(why.clone()) => {
                env.say(&format!("note: in {}, {why}", plan.tests[job.group[job.tried]].case.file));
            }
            _ => {}
        }
        for failure in &mut one.errors {
            let excerpt = failure.sites.first().and_then(|site| self.runner.excerpt(site));
            failure.excerpt = excerpt.map(|lines| self.masker.text(lines));
        }
        let test = &mut self.runner.plan.tests[job.group[job.tried]];
        let is_last = one.is_final || test.case.tries.len() >= test.retries as usize;
        self.failures += usize::from(one.is_unexpected() && is_last);
        test.case.tries.push(one);
        self.runner.lines.tried(&test.case);
        job.tried += 1;
    }

    /// Gives the inputs of the jobs that may start now.
    fn job_ended(&mut self, record: JobRecord) -> Result<Vec<Value>> {
        let tried = |state: &Self| state.running.get(&record.index).map_or(0, |job| job.tried);
        let result = record.result.as_ref().and_then(|json| serde_json::from_str::<Vec<Json>>(json.get()).ok());
        let is_whole = result.is_some() || record.status == JobStatus::Cancelled;
        for json in result.into_iter().flatten().skip(tried(self)) {
            self.hear_try(&record.id, json);
        }
        if !is_whole || tried(self) == 0 && record.status != JobStatus::Cancelled {
            let one = failed_try(record.error.as_deref().unwrap_or("the test ended its process, and gave no result"));
            self.add_try(record.index, &record.id, Try { duration_ms: record.duration_ms.unwrap_or(0), ..one });
        }
        let Some(RunningJob { slot, group, tried, .. }) = self.running.remove(&record.index) else {
            return Ok(Vec::new());
        };

        let (saved, Runner { plan, lines, config, host, files, baselines, .. }) =
            (baselines::saved_by(&record), &mut self.runner);
        baselines.keep(&saved)?;
        let on_disk = |path: &Path| {
            let inside = path.strip_prefix("/artifacts").or(path.strip_prefix(PROJECT_MOUNT)).ok()?;
            saved.get(inside.to_str()?).cloned()
        };
        for place in &group[..tried] {
            for one in plan.tests[*place].case.tries.iter_mut().filter(|one| one.job.as_ref() == Some(&record.id)) {
                one.attachments
                    .retain_mut(|attachment| on_disk(&attachment.path).map(|it| attachment.path = it).is_some());
            }
        }
        // What one phase writes, such as a sign-in, is given to the next.
        if host.is_none() && plan.dependencies.iter().any(|needed| needed.contains(&plan.tests[group[0]].project)) {
            files.extend(saved);
        }

        let (abandoned, rest) = what_is_left(&mut plan.tests, &group, tried);
        abandoned.iter().for_each(|place| lines.tried(&plan.tests[*place].case));
        self.schedule.end(slot, rest);
        if (1..=self.failures).contains(&config.max_failures) {
            self.schedule.clear();
            self.cut_short = Some(format!("Stopped after {} failure(s), as maxFailures asks", config.max_failures));
        }
        Ok(self.start_jobs())
    }
}

fn failed_try(message: &str) -> Try {
    Try { errors: vec![Failure::of(message)], ..Try::of(TryStatus::Failed) }
}
