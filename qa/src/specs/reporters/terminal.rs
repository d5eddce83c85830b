//! What is printed while the tests run, and after them.

use std::{collections::HashSet, env, path::Path};

use crate::{
    report::{Status, indented},
    specs::outcome::{SuiteOutcome, TestCase, Try, TryStatus},
};

const DOTS_IN_A_LINE: usize = 80;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    List,
    Line,
    Dot,
    /// Only the failures, at the end.
    Failures,
    Null,
}

impl Style {
    pub fn named(name: &str) -> Option<Self> {
        let all = [
            ("list", Self::List),
            ("line", Self::Line),
            ("dot", Self::Dot),
            ("failures", Self::Failures),
            ("null", Self::Null),
        ];
        all.into_iter().find_map(|(own, style)| (own == name).then_some(style))
    }
}

pub struct ProgressLines {
    style: Style,
    total: usize,
    begun: HashSet<(String, u32)>,
    dots: String,
    print: fn(&str),
}

impl ProgressLines {
    pub(super) fn new(style: Style, total: usize, print: fn(&str)) -> Self {
        Self { style, total, begun: HashSet::new(), dots: String::new(), print }
    }

    /// Tells of the test's latest try.
    pub fn tried(&mut self, test: &TestCase) {
        let Some(one) = test.tries.last() else { return };
        let (mark, dot) = match one.status {
            TryStatus::Skipped => ('-', '°'),
            TryStatus::TimedOut if one.is_unexpected() => ('✘', 'T'),
            _ if one.is_unexpected() => ('✘', 'F'),
            _ if test.status() == Status::Flaky => ('✓', '±'),
            _ => ('✓', '·'),
        };
        self.begun.insert((test.id(), test.repeat));
        let retry = if test.tries.len() > 1 { format!(", retry {}", test.tries.len() - 1) } else { String::new() };
        let time = if one.job.is_some() { format!(" ({} ms{retry})", one.duration_ms) } else { String::new() };
        match self.style {
            Style::List => (self.print)(&format!("  {mark} {}{time}", test.describe())),
            Style::Line => (self.print)(&format!("[{}/{}] {mark} {}", self.begun.len(), self.total, test.describe())),
            Style::Dot => self.dots.push(dot),
            Style::Failures | Style::Null => {}
        }
        if self.dots.chars().count() == DOTS_IN_A_LINE {
            self.finish();
        }
    }

    pub fn finish(&mut self) {
        if !self.dots.is_empty() {
            (self.print)(&std::mem::take(&mut self.dots));
        }
    }
}

/// Each test that has failed at least once, with its last failure.
fn troubled(outcome: &SuiteOutcome) -> impl Iterator<Item = (&TestCase, &Try)> {
    outcome.tests.iter().filter_map(|test| Some((test, test.tries.iter().rfind(|one| one.is_unexpected())?)))
}

pub fn totals(outcome: &SuiteOutcome) -> String {
    let kinds = [
        ("passed", Status::Passed),
        ("failed", Status::Failed),
        ("flaky", Status::Flaky),
        ("skipped", Status::Skipped),
    ];
    let counts = kinds.into_iter().map(|(name, status)| (name, outcome.count(status)));
    let said =
        counts.filter(|(name, count)| *count > 0 || *name == "passed").map(|(name, count)| format!("{count} {name}"));
    format!("{} ({:.1} s)", Vec::from_iter(said).join(", "), outcome.duration_ms as f64 / 1000.0)
}

/// Prints the failures and the totals.
pub fn conclude(outcome: &SuiteOutcome, print: fn(&str)) {
    let of_suite = outcome.errors.iter().map(|it| (format!("{} › {}", it.file, it.title), it.message.clone()));
    let of_tests = troubled(outcome).map(|(test, one)| {
        let pictures = one.pictures().map(|picture| format!("\n{}: {}", picture.name, picture.path.display()));
        let trace = match (&one.trace_page, &one.job) {
            (Some(page), _) => Some(format!("\ntrace: {}", page.display())),
            (None, job) => job.as_ref().map(|job| format!("\ntrace: tabwarden trace {job} -o trace.html")),
        };
        let flaky = if test.status() == Status::Flaky { " (flaky)" } else { "" };
        (
            format!("{}{flaky}", test.describe()),
            format!("{}\n{}", one.explain(), pictures.chain(trace).collect::<String>()),
        )
    });
    for (number, (heading, details)) in (1..).zip(of_suite.chain(of_tests)) {
        print(&format!("\n  {number}) {heading}\n\n{}", indented(&details, 5)));
    }
    print(&format!("\n  {}", totals(outcome)));
}

/// Prints GitHub's workflow commands, which put each failure beside its line.
pub fn annotate(outcome: &SuiteOutcome, print: fn(&str)) {
    let escaped = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| escaped(text).replace(':', "%3A").replace(',', "%2C");
    let top = env::var_os("GITHUB_WORKSPACE").map(Into::into).or_else(|| env::current_dir().ok()).unwrap_or_default();
    let command = |level: &str, (file, line): (&str, &str), title: &str, text: &str| {
        let path = outcome.root.join(file).canonicalize().unwrap_or_else(|_| Path::new(file).to_owned());
        let file = property(&path.strip_prefix(&top).unwrap_or(&path).to_string_lossy());
        print(&format!("::{level} file={file},line={},title={}::{}", property(line), property(title), escaped(text)));
    };
    outcome.errors.iter().for_each(|error| command("error", (&error.file, "1"), &error.title, &error.message));
    for (test, one) in troubled(outcome) {
        let (level, own_line) =
            (if test.status() == Status::Flaky { "warning" } else { "error" }, test.line().to_string());
        let site = one.errors.iter().find_map(|failure| failure.sites.first()?.rsplit_once(':'));
        command(level, site.unwrap_or((&test.file, &own_line)), &test.describe(), &one.explain());
    }
    print(&format!("::notice title=Test summary::{}", totals(outcome)));
}
