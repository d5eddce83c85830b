//! A suite's outcome as the grid of the HTML and JUnit reports, and as the rows of `-o`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    report::{Case, Grid, Problem, Status, Trace, Verdict},
    specs::outcome::{SuiteError, SuiteOutcome, TestCase, Try},
};

fn problem_of((number, one): (usize, &Try)) -> Problem {
    Problem {
        title: if number == 0 { "First try".into() } else { format!("Retry {number}") },
        text: if one.is_unexpected() { one.explain() } else { String::new() },
        pictures: one.pictures().map(|picture| (picture.name.clone(), picture.path.clone())).collect(),
        trace: one.trace_page.clone().map(Trace::Page).or(one.job.clone().map(Trace::OfJob)),
        ..Problem::default()
    }
}

fn skip_reason(test: &TestCase, outcome: &SuiteOutcome) -> String {
    let last = test.tries.last();
    let given = last.and_then(|one| one.annotations.iter().rev().find_map(|it| it.description.clone()));
    given.unwrap_or_else(|| match last {
        Some(one) if one.status == one.expected_status => "the spec skips it, and gives no reason".into(),
        _ if outcome.cut_short.is_some() => "the run was stopped before it".into(),
        _ => "a test that it depends on has failed".into(),
    })
}

fn case_of(test: &TestCase, outcome: &SuiteOutcome) -> Case {
    let is_shown = |(_, one): &(usize, &Try)| one.is_unexpected() || one.has_trace || one.pictures().next().is_some();
    Case {
        suite: test.file.clone(),
        name: test.name(),
        line: Some(test.line()),
        site: test.column(),
        address: test.url.clone(),
        reason: (test.status() == Status::Skipped).then(|| skip_reason(test, outcome)),
        status: test.status(),
        label: json!(test.status()).as_str().unwrap_or_default().to_owned(),
        duration: test.duration(),
        problems: test.tries.iter().enumerate().filter(is_shown).map(problem_of).collect(),
    }
}

pub fn of(outcome: &SuiteOutcome) -> Grid {
    let of_error = |SuiteError { file, title, message }: &SuiteError| Case {
        suite: file.clone(),
        name: title.clone(),
        line: None,
        site: outcome.tests.first().map(TestCase::column).unwrap_or_default(),
        address: None,
        reason: None,
        status: Status::Failed,
        label: "failed".into(),
        duration: Duration::ZERO,
        problems: vec![Problem { title: "Error".into(), text: message.clone(), ..Problem::default() }],
    };
    let kinds = [
        ("Passed", Status::Passed),
        ("Failed", Status::Failed),
        ("Flaky", Status::Flaky),
        ("Skipped", Status::Skipped),
    ];
    let mut totals = Vec::from(kinds.map(|(name, status)| (name, outcome.count(status).to_string())));
    totals.push(("Time", format!("{:.1} s", outcome.duration_ms as f64 / 1000.0)));
    let cases = outcome.errors.iter().map(of_error).chain(outcome.tests.iter().map(|test| case_of(test, outcome)));
    let (started, cut_short) = (outcome.start_time.clone(), outcome.cut_short.clone());
    Grid { title: "Test report", heading: "Test", started, cut_short, totals, cases: cases.collect() }
}

pub fn verdict_of(outcome: &SuiteOutcome) -> Verdict {
    let failed = outcome.tests.iter().find(|test| test.status() == Status::Failed).map(|test| {
        let why = test.tries.iter().rfind(|one| one.is_unexpected()).map(Try::explain).unwrap_or_default();
        format!("{}: {}", test.describe(), why.lines().next().unwrap_or_default())
    });
    let error = || outcome.errors.first().map(|it| format!("{}: {}", it.file, it.message));
    let said = [Some(super::terminal::totals(outcome)), failed.or_else(error), outcome.cut_short.clone()];
    let [passed, failed, flaky, skipped] =
        [Status::Passed, Status::Failed, Status::Flaky, Status::Skipped].map(|status| outcome.count(status));
    Verdict {
        is_well: outcome.has_passed(),
        summary: Vec::from_iter(said.into_iter().flatten()).join("; "),
        counts: json!({ "passed": passed, "failed": failed, "flaky": flaky, "skipped": skipped }),
    }
}

pub fn rows_of(outcome: &SuiteOutcome) -> Vec<Value> {
    let of_error =
        |it: &SuiteError| json!({ "file": it.file, "title": it.title, "status": Status::Failed, "error": it.message });
    let of_test = |test: &TestCase| {
        let failure = test.tries.iter().rfind(|one| one.is_unexpected());
        let last = failure.or(test.tries.last());
        let reason = last.and_then(|one| one.annotations.iter().rev().find_map(|it| it.description.as_ref()));
        json!({
            "file": test.file, "line": test.line(), "title": test.name(), "project": test.project, "url": test.url,
            "status": test.status(), "tries": test.tries.iter().filter(|one| one.job.is_some()).count(),
            "durationMs": test.duration().as_millis() as u64, "error": failure.map(Try::explain), "reason": reason,
            "attachments": last.map_or(&[][..], |one| &one.attachments), "jobId": last.and_then(|one| one.job.as_ref()),
        })
    };
    outcome.errors.iter().map(of_error).chain(outcome.tests.iter().map(of_test)).collect()
}
