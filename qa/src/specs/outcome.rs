//! What became of a suite: all that its reports are made from.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::Shard;
use crate::report::Status;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SuiteOutcome {
    pub shard: Option<Shard>,
    /// The folder that the names of files start from, and the one that holds the specs.
    pub root: PathBuf,
    pub root_dir: PathBuf,
    pub start_time: String,
    pub duration_ms: u64,
    pub tests: Vec<TestCase>,
    pub errors: Vec<SuiteError>,
    pub fails_on_flaky: bool,
    /// Why some tests did not run, if the run ended before they could.
    pub cut_short: Option<String>,
}

/// A failure that belongs to no test.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SuiteError {
    pub file: String,
    pub title: String,
    pub message: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TestCase {
    pub file: String,
    pub titles: Vec<String>,
    /// Those of its suites, and its own.
    pub lines: Vec<u32>,
    pub tags: Vec<String>,
    pub project: String,
    pub site: Option<String>,
    pub url: Option<String>,
    /// From 0.
    pub repeat: u32,
    pub tries: Vec<Try>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TryStatus {
    #[default]
    Passed,
    Failed,
    TimedOut,
    Skipped,
}

/// One try of one test, as its job reports it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Try {
    pub status: TryStatus,
    pub expected_status: TryStatus,
    pub start_time: String,
    pub duration_ms: u64,
    pub timeout: f64,
    pub errors: Vec<Failure>,
    pub annotations: Vec<Annotation>,
    pub attachments: Vec<Attachment>,
    /// Its steps were recorded, and are to be kept.
    pub has_trace: bool,
    /// A retry would pass for no good reason, as after a baseline has been written.
    pub is_final: bool,
    /// How many of its job's later tests cannot run, since a `beforeAll` of theirs has failed.
    pub abandons: usize,
    /// The variables that it looked for in vain.
    pub missed: Vec<String>,
    /// The rest is not the job's to say.
    pub job: Option<String>,
    pub trace_page: Option<PathBuf>,
    pub worker_index: usize,
    pub parallel_index: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    pub message: String,
    /// `file:line`, the innermost first.
    pub sites: Vec<String>,
    pub step: Option<String>,
    /// The source around the first site.
    pub excerpt: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Annotation {
    pub r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    pub name: String,
    pub path: PathBuf,
    pub content_type: Option<String>,
}

impl Failure {
    pub fn of(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn explain(&self) -> String {
        let Self { message, sites, step, excerpt } = self;
        let step = step.as_ref().map(|step| format!("In the step: {step}\n")).unwrap_or_default();
        let excerpt = excerpt.as_ref().map(|lines| format!("\n{lines}")).unwrap_or_default();
        format!("{message}\n{step}{excerpt}{}", sites.iter().map(|site| format!("  at {site}\n")).collect::<String>())
    }
}

impl Try {
    pub fn of(status: TryStatus) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn is_unexpected(&self) -> bool {
        self.status != TryStatus::Skipped && self.status != self.expected_status
    }

    pub fn explain(&self) -> String {
        Vec::from_iter(self.errors.iter().map(Failure::explain)).join("\n").trim_end().to_owned()
    }

    pub fn pictures(&self) -> impl Iterator<Item = &Attachment> {
        self.attachments.iter().filter(|it| it.path.extension().is_some_and(|ending| ending == "png"))
    }
}

impl TestCase {
    pub fn line(&self) -> u32 {
        self.lines.last().copied().unwrap_or(0)
    }

    pub fn title(&self) -> String {
        Vec::from_iter(self.titles.iter().map(String::as_str).filter(|title| !title.is_empty())).join(" › ")
    }

    /// Tells it from its other repetitions too.
    pub fn name(&self) -> String {
        match self.repeat {
            0 => self.title(),
            repeat => format!("{} (repeat {repeat})", self.title()),
        }
    }

    /// Its column in the grid.
    pub fn column(&self) -> String {
        [self.site.as_deref().unwrap_or_default(), &self.project].join(" ").trim().to_owned()
    }

    fn bracketed_column(&self) -> String {
        Some(self.column()).filter(|it| !it.is_empty()).map(|column| format!("[{column}] ")).unwrap_or_default()
    }

    pub fn describe(&self) -> String {
        format!("{}{}:{} › {}", self.bracketed_column(), self.file, self.line(), self.name())
    }

    /// The same from one run to the next, even if its lines move.
    pub fn id(&self) -> String {
        format!("{}{} › {}", self.bracketed_column(), self.file, self.title())
    }

    /// By Playwright's rule, under which a try that could not run counts for nothing.
    pub fn status(&self) -> Status {
        let as_expected = || self.tries.iter().filter(|one| one.status == one.expected_status);
        match (self.tries.iter().any(Try::is_unexpected), as_expected().next().is_some()) {
            (true, false) => Status::Failed,
            (true, true) => Status::Flaky,
            _ if as_expected().any(|one| one.status != TryStatus::Skipped) => Status::Passed,
            _ => Status::Skipped,
        }
    }

    pub fn duration(&self) -> Duration {
        Duration::from_millis(self.tries.iter().fold(0, |sum, one| one.duration_ms.saturating_add(sum)))
    }
}

impl SuiteOutcome {
    pub fn count(&self, status: Status) -> usize {
        let errors = if status == Status::Failed { self.errors.len() } else { 0 };
        errors + self.tests.iter().filter(|test| test.status() == status).count()
    }

    pub fn is_too_flaky(&self) -> bool {
        self.fails_on_flaky && self.count(Status::Flaky) > 0
    }

    pub fn has_passed(&self) -> bool {
        self.count(Status::Failed) == 0 && !self.is_too_flaky() && self.cut_short.is_none()
    }
}
