//! The report in the shape of Playwright's `json` reporter, which many tools read.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use crate::{
    report::Status,
    specs::outcome::{Failure, SuiteOutcome, TestCase, Try},
};

struct Writer<'a>(&'a SuiteOutcome);

impl Writer<'_> {
    fn path_of(&self, file: &str) -> std::path::PathBuf {
        let path = self.0.root.join(file);
        path.canonicalize().unwrap_or(path)
    }

    /// From `rootDir`.
    fn name_of(&self, file: &str) -> String {
        let path = self.path_of(file);
        path.strip_prefix(&self.0.root_dir).map_or(file.to_owned(), |inside| inside.to_string_lossy().into_owned())
    }

    fn error(&self, failure: &Failure) -> Value {
        let site = failure.sites.first().and_then(|site| site.rsplit_once(':'));
        let location = site
            .map(|(file, line)| json!({ "file": self.path_of(file), "line": line.parse::<u32>().ok(), "column": 0 }));
        json!({ "message": failure.message, "stack": failure.explain(), "snippet": failure.excerpt, "location": location })
    }

    fn result(&self, (retry, one): (usize, &Try)) -> Value {
        let errors = Vec::from_iter(one.errors.iter().map(|failure| self.error(failure)));
        let mut result = json!({
            "workerIndex": one.worker_index, "parallelIndex": one.parallel_index, "status": one.status,
            "duration": one.duration_ms, "errors": errors, "stdout": [], "stderr": [], "retry": retry,
            "startTime": if one.start_time.is_empty() { &self.0.start_time } else { &one.start_time },
            "annotations": one.annotations, "attachments": one.attachments,
        });
        errors.into_iter().take(1).for_each(|error| result["error"] = error);
        result
    }

    fn spec(&self, test: &TestCase) -> Value {
        let last = test.tries.last().cloned().unwrap_or_default();
        let status = match test.status() {
            Status::Passed => "expected",
            Status::Failed => "unexpected",
            Status::Flaky => "flaky",
            Status::Skipped => "skipped",
        };
        let run = json!({
            "timeout": last.timeout as u64, "annotations": last.annotations, "expectedStatus": last.expected_status,
            "projectId": test.column(), "projectName": test.column(), "status": status,
            "results": Vec::from_iter(test.tries.iter().enumerate().map(|one| self.result(one))),
        });
        json!({
            "title": test.titles.last(), "ok": test.status() != Status::Failed, "tests": [run], "id": test.id(),
            "tags": Vec::from_iter(test.tags.iter().map(|tag| tag.trim_start_matches('@'))),
            "file": self.name_of(&test.file), "line": test.line(), "column": 0,
        })
    }

    /// `tests` are of one file, and have their first `depth` titles in common.
    fn suite(&self, title: &str, line: u32, tests: &[&TestCase], depth: usize) -> Value {
        let (mut specs, mut inner) = (Vec::new(), IndexMap::<_, Vec<&TestCase>>::new());
        for test in tests {
            match test.titles.get(depth).filter(|_| depth + 1 < test.titles.len()) {
                Some(title) => {
                    inner.entry((title, test.lines.get(depth).copied().unwrap_or(0))).or_default().push(test)
                }
                None => specs.push(self.spec(test)),
            }
        }
        let suites =
            Vec::from_iter(inner.iter().map(|((title, line), tests)| self.suite(title, *line, tests, depth + 1)));
        json!({ "title": title, "file": self.name_of(&tests[0].file), "line": line, "column": 0, "specs": specs, "suites": suites })
    }
}

pub fn text_of(outcome: &SuiteOutcome) -> Result<String> {
    let (writer, mut files) = (Writer(outcome), IndexMap::<_, Vec<_>>::new());
    outcome.tests.iter().for_each(|test| files.entry(&test.file).or_default().push(test));
    let projects = IndexSet::<_>::from_iter(outcome.tests.iter().map(TestCase::column));
    let error = |it: &crate::specs::outcome::SuiteError| json!({ "message": it.message, "location": { "file": writer.path_of(&it.file), "line": 0, "column": 0 } });
    let report = json!({
        "config": {
            "rootDir": outcome.root_dir, "shard": outcome.shard,
            "projects": Vec::from_iter(projects.iter().map(|name| json!({ "id": name, "name": name }))),
        },
        "suites": Vec::from_iter(files.iter().map(|(file, tests)| writer.suite(&writer.name_of(file), 0, tests, 0))),
        "errors": Vec::from_iter(outcome.errors.iter().map(error)),
        "stats": {
            "startTime": outcome.start_time, "duration": outcome.duration_ms, "expected": outcome.count(Status::Passed),
            "skipped": outcome.count(Status::Skipped), "flaky": outcome.count(Status::Flaky),
            "unexpected": outcome.count(Status::Failed) - outcome.errors.len(),
        },
    });
    Ok(serde_json::to_string_pretty(&report)?)
}
