use anyhow::Result;
use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};

use super::{Case, Grid, Problem, Status, with_pages};

const MOST_PAGES: usize = 50;

fn case_of(case: &Case, suite: &str) -> TestCase {
    let describe = |problems: &[Problem]| {
        let told = problems.iter().filter(|it| case.status != Status::Flaky || !it.text.is_empty());
        told.map(|it| format!("{}\n{}", it.title, with_pages(&it.text, &it.pages, MOST_PAGES)))
            .collect::<Vec<_>>()
            .join("\n\n")
    };
    let summary = case.problems.iter().rev().find_map(|problem| problem.text.lines().next()).unwrap_or_default();
    let mut status = match case.status {
        Status::Passed | Status::Flaky => TestCaseStatus::success(),
        Status::Skipped => TestCaseStatus::skipped(),
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    if case.status == Status::Flaky {
        let mut rerun = TestRerun::new(NonSuccessKind::Failure);
        rerun.set_message(summary).set_type("failure").set_stack_trace(describe(&case.problems));
        status.add_rerun(rerun);
    } else if case.status != Status::Passed && !case.problems.is_empty() {
        status.set_message(summary).set_description(describe(&case.problems));
    } else if let Some(reason) = &case.reason {
        status.set_message(reason.as_str());
    }
    let mut written = TestCase::new(case.name.as_str(), status);
    written.set_classname(suite).set_time(case.duration);
    // The form in which Jenkins and GitLab look for files.
    let pictures = case.problems.iter().flat_map(|problem| &problem.pictures);
    let attachments: String = pictures.map(|(_, path)| format!("[[ATTACHMENT|{}]]\n", path.display())).collect();
    if !attachments.is_empty() {
        written.set_system_out(attachments);
    }
    written
}

pub fn text_of(grid: &Grid) -> Result<String> {
    let mut suites = IndexMap::<String, TestSuite>::new();
    for case in &grid.cases {
        let name =
            [&*case.suite, &case.site].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" on ");
        let suite = suites.entry(name.clone()).or_insert_with(|| TestSuite::new(name.as_str()));
        suite.set_time(suite.time.unwrap_or_default() + case.duration).add_test_case(case_of(case, &name));
    }
    let mut report = Report::new("tabwarden");
    report.set_time(grid.cases.iter().map(|case| case.duration).sum()).add_test_suites(suites.into_values());
    Ok(report.to_string()?)
}
