//! What became of each test: its tries, whether it is to be tried again, and how that is told.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tabwarden_protocol::{JobRecord, Program};

use super::{
    baselines,
    plan::{Job, Plan, Test},
};
use crate::{
    TestEnv,
    report::{Case, Grid, Problem, Status, indented},
};

/// The source lines that are shown on each side of a failure's.
const AROUND: usize = 2;

/// One try of one test, as its job reports it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Try {
    status: String,
    reason: Option<String>,
    duration_ms: u64,
    errors: Vec<Failure>,
    attachments: Vec<Attachment>,
    #[serde(skip)]
    job: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Failure {
    message: String,
    /// `file:line`, the innermost first.
    sites: Vec<String>,
    step: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Attachment {
    name: String,
    path: PathBuf,
}

pub struct Results<'a> {
    plan: &'a Plan,
    program: &'a Program,
    env: &'a TestEnv,
    /// By place in the plan.
    tries: Vec<Vec<Try>>,
}

impl Try {
    fn has_failed(&self) -> bool {
        !matches!(&*self.status, "passed" | "skipped")
    }
}

fn status_of(tries: &[Try]) -> Status {
    let (has_failed, has_passed) = (tries.iter().any(Try::has_failed), tries.iter().any(|one| one.status == "passed"));
    match tries.iter().rfind(|one| one.status != "skipped") {
        Some(last) if last.has_failed() => Status::Failed,
        _ if has_failed => Status::Flaky,
        _ if has_passed => Status::Passed,
        _ => Status::Skipped,
    }
}

fn duration_of(tries: &[Try]) -> Duration {
    Duration::from_millis(tries.iter().fold(0, |sum, one| one.duration_ms.saturating_add(sum)))
}

impl<'a> Results<'a> {
    pub fn new(plan: &'a Plan, program: &'a Program, env: &'a TestEnv) -> Self {
        Self { plan, program, env, tries: plan.tests.iter().map(|_| Vec::new()).collect() }
    }

    /// A job is not run if all its tests are skipped, or if a test that must pass first has not.
    pub fn may_run(&self, job: &Job) -> bool {
        let (tests, first) = (&self.plan.tests, &self.plan.tests[job.places[0]]);
        let is_blocked = first.is_dependent()
            && tests
                .iter()
                .zip(&self.tries)
                .any(|(other, tries)| self.plan.comes_before(other, first) && status_of(tries) == Status::Failed);
        let may_run = !is_blocked && job.places.iter().any(|place| !tests[*place].listed.is_skipped);
        if !may_run {
            job.places.iter().for_each(|place| (self.env.print)(&format!("  - {}", tests[*place].describe())));
        }
        may_run
    }

    /// Gives the job that tries the failed tests again, if they have retries left.
    pub fn hear(&mut self, record: JobRecord) -> Result<Option<Job>> {
        let job: Job = serde_json::from_value(record.input.clone().into())?;
        let saved = baselines::saved_by(&record);
        let mut reported: Vec<Try> =
            record.result.as_ref().and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default();
        // A job that was cut short, as by a crash, fails every test that it had.
        reported.resize_with(job.places.len(), || {
            let failure = Failure {
                message: record.error.clone().unwrap_or("the test gave no result".into()),
                ..Failure::default()
            };
            Try { errors: vec![failure], duration_ms: record.duration_ms.unwrap_or(0), ..Try::default() }
        });
        let mut failed = Vec::new();
        for (&place, mut one) in job.places.iter().zip(reported) {
            one.job.clone_from(&record.id);
            let on_host = |path: &PathBuf| saved.get(path.to_str()?.strip_prefix("/artifacts/")?).cloned();
            one.attachments
                .retain_mut(|attachment| on_host(&attachment.path).map(|path| attachment.path = path).is_some());
            let test = &self.plan.tests[place];
            let mark = if one.has_failed() {
                '✘'
            } else if one.status == "passed" {
                '✓'
            } else {
                '-'
            };
            let retry = if job.retry > 0 { format!(", retry {}", job.retry) } else { String::new() };
            (self.env.print)(&format!("  {mark} {} ({} ms{retry})", test.describe(), one.duration_ms));
            failed.extend((one.has_failed() && job.retry < test.retries).then_some(place));
            self.tries[place].push(one);
        }
        let is_serial = |place: &usize| self.plan.tests[*place].listed.is_serial;
        let again: Vec<_> = job
            .places
            .iter()
            .filter(|place| failed.contains(place) || is_serial(place) && failed.iter().any(is_serial))
            .copied()
            .collect();
        Ok((!again.is_empty()).then(|| self.plan.job(again, job.retry + 1)))
    }

    fn excerpt(&self, site: &str) -> Option<String> {
        let (Program::Script { files, .. }, (file, line)) = (self.program, site.rsplit_once(':')?) else { return None };
        let line: usize = line.parse().ok()?;
        let numbered = (1..).zip(files.get(file)?.lines()).filter(|(number, _)| line.abs_diff(*number) <= AROUND);
        Some(
            numbered
                .map(|(number, text)| format!("{} {number:4} | {text:.200}\n", if number == line { '>' } else { ' ' }))
                .collect(),
        )
    }

    fn explain(&self, Failure { message, sites, step }: &Failure) -> String {
        let step = step.as_ref().map(|step| format!("In the step: {step}\n")).unwrap_or_default();
        let excerpt =
            sites.first().and_then(|site| self.excerpt(site)).map(|lines| format!("\n{lines}")).unwrap_or_default();
        format!("{message}\n{step}{excerpt}{}", sites.iter().map(|site| format!("  at {site}\n")).collect::<String>())
    }

    fn problems(&self, tries: &[Try]) -> Vec<Problem> {
        let problem = |(number, one): (usize, &Try)| Problem {
            title: if number == 0 { "First try".into() } else { format!("Retry {number}") },
            text: one
                .errors
                .iter()
                .map(|failure| self.explain(failure))
                .collect::<Vec<_>>()
                .join("\n")
                .trim_end()
                .to_owned(),
            pictures: (one.attachments.iter().filter(|it| it.path.extension().is_some_and(|ending| ending == "png")))
                .map(|Attachment { name, path }| (name.clone(), path.clone()))
                .collect(),
            job: Some(one.job.clone()),
        };
        tries.iter().enumerate().filter(|(_, one)| one.has_failed()).map(problem).collect()
    }

    fn row(test: &Test, tries: &[Try], case: &Case) -> Value {
        let last = tries.iter().rfind(|one| one.has_failed()).or(tries.last());
        json!({
            "file": test.file, "line": test.line(), "title": case.name, "project": test.project, "url": test.url,
            "status": case.status, "tries": tries.len(), "durationMs": case.duration.as_millis() as u64,
            "error": case.problems.last().map(|problem| &problem.text), "reason": last.and_then(|one| one.reason.as_ref()),
            "attachments": last.map_or(&[][..], |one| &one.attachments), "jobId": last.map(|one| &one.job),
        })
    }

    /// Prints the failures and the totals, and gives what the reports need.
    pub fn conclude(&self, elapsed: Duration) -> (Grid, Vec<Value>) {
        let (mut cases, mut rows, mut headings) = (Vec::new(), Vec::new(), Vec::new());
        for (file, why) in &self.plan.broken {
            let problem = Problem { title: "Loading".into(), text: why.clone(), pictures: Vec::new(), job: None };
            let (name, site) =
                ("the file does not load".to_owned(), self.plan.tests.first().map(Test::column).unwrap_or_default());
            headings.push(format!("{file} does not load"));
            rows.push(json!({ "file": file, "title": name, "status": Status::Failed, "error": why }));
            let (status, label, duration) = (Status::Failed, "failed".into(), Duration::ZERO);
            cases.push(Case {
                suite: file.clone(),
                name,
                line: None,
                site,
                status,
                label,
                duration,
                problems: vec![problem],
            });
        }
        for (test, tries) in self.plan.tests.iter().zip(&self.tries) {
            let (status, duration) = (status_of(tries), duration_of(tries));
            let label = json!(status).as_str().unwrap_or_default().to_owned();
            let (suite, name, line) = (test.file.clone(), test.title(), Some(test.line()));
            let case = Case {
                suite,
                name,
                line,
                site: test.column(),
                status,
                label,
                duration,
                problems: self.problems(tries),
            };
            headings.push(test.describe());
            rows.push(Self::row(test, tries, &case));
            cases.push(case);
        }

        let troubled =
            cases.iter().zip(headings).filter_map(|(case, heading)| Some((case, heading, case.problems.last()?)));
        for (number, (case, heading, Problem { text, pictures, job, .. })) in (1..).zip(troubled) {
            let pictures = pictures.iter().map(|(name, path)| format!("\n{name}: {}", path.display()));
            let trace = job.iter().map(|job| format!("\ntrace: tabwarden trace {job} -o trace.html"));
            let flaky = if case.status == Status::Flaky { " (flaky)" } else { "" };
            let details = format!("{text}\n{}", pictures.chain(trace).collect::<String>());
            (self.env.print)(&format!("\n  {number}) {heading}{flaky}\n\n{}", indented(&details, 5)));
        }
        let count = |status| cases.iter().filter(|case| case.status == status).count();
        let kinds = [
            ("Passed", Status::Passed),
            ("Failed", Status::Failed),
            ("Flaky", Status::Flaky),
            ("Skipped", Status::Skipped),
        ];
        let mut totals = Vec::from(kinds.map(|(name, status)| (name, count(status).to_string())));
        let said = totals
            .iter()
            .filter(|(name, count)| count != "0" || *name == "Passed")
            .map(|(name, count)| format!("{count} {}", name.to_lowercase()));
        let time = format!("{:.1} s", elapsed.as_secs_f64());
        (self.env.print)(&format!("\n  {} ({time})", said.collect::<Vec<_>>().join(", ")));
        totals.push(("Time", time));
        (Grid { title: "Test report", heading: "Test", totals, cases }, rows)
    }
}
