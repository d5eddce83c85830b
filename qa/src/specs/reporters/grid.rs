//! A suite's outcome as the grid of the HTML and JUnit reports, and as the rows of `-o`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    report::{Case, Grid, Problem, Status, Trace},
    specs::outcome::{SuiteError, SuiteOutcome, TestCase, Try},
};

fn problem_of((number, one): (usize, &Try)) -> Problem {
    Problem {
        title: if number == 0 { "First try".into() } else { format!("Retry {number}") },
        text: if one.is_unexpected() { one.explain() } else { String::new() },
        pictures: one.pictures().map(|picture| (picture.name.clone(), picture.path.clone())).collect(),
        trace: one.trace_page.clone().map(Trace::Page).or(one.job.clone().map(Trace::OfJob)),
    }
}

fn case_of(test: &TestCase) -> Case {
    let is_shown = |(_, one): &(usize, &Try)| one.is_unexpected() || one.has_trace || one.pictures().next().is_some();
    Case {
        suite: test.file.clone(),
        name: test.name(),
        line: Some(test.line()),
        site: test.column(),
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
        status: Status::Failed,
        label: "failed".into(),
        duration: Duration::ZERO,
        problems: vec![Problem { title: "Error".into(), text: message.clone(), pictures: Vec::new(), trace: None }],
    };
    let kinds = [
        ("Passed", Status::Passed),
        ("Failed", Status::Failed),
        ("Flaky", Status::Flaky),
        ("Skipped", Status::Skipped),
    ];
    let mut totals = Vec::from(kinds.map(|(name, status)| (name, outcome.count(status).to_string())));
    totals.push(("Time", format!("{:.1} s", outcome.duration_ms as f64 / 1000.0)));
    let cases = outcome.errors.iter().map(of_error).chain(outcome.tests.iter().map(case_of)).collect();
    Grid { title: "Test report", heading: "Test", totals, cases }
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
