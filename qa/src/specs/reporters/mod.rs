//! Playwright's reporters, and where each writes.

mod blob;
mod grid;
mod json;
mod terminal;

use std::{
    env, fs,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

pub use self::grid::verdict_of;
use self::terminal::Style;
pub use self::{blob::merge_reports, terminal::ProgressLines};
use super::{find::Folders, outcome::SuiteOutcome};
use crate::{
    Console, Reports,
    report::{html, junit},
};

/// An earlier report shows what it is within this much of its start.
const LOOKED_AT_BYTES: u64 = 4096;

#[derive(Deserialize)]
pub struct ReporterChoice {
    name: String,
    /// The file or folder that the config names.
    output: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Json,
    Junit,
    Html,
    Blob,
}

pub struct Reporters {
    style: Style,
    annotates: bool,
    /// With no path, it goes to stdout.
    outputs: Vec<(Format, Option<PathBuf>)>,
    console: Console,
}

impl Format {
    /// Playwright's variables, which win over the config.
    fn path_in_environment(self) -> Option<PathBuf> {
        let get = |name: &str| env::var_os(format!("PLAYWRIGHT_{name}")).filter(|it| !it.is_empty()).map(PathBuf::from);
        let file = |kind: &str| {
            let named = get(&format!("{kind}_OUTPUT_NAME"));
            let in_folder = named.map(|name| get(&format!("{kind}_OUTPUT_DIR")).unwrap_or_default().join(name));
            get(&format!("{kind}_OUTPUT_FILE")).or(in_folder)
        };
        match self {
            Self::Json => file("JSON"),
            Self::Junit => file("JUNIT"),
            Self::Html => get("HTML_OUTPUT_DIR").or_else(|| get("HTML_REPORT")),
            Self::Blob => get("BLOB_OUTPUT_DIR"),
        }
    }

    /// A config is not trusted to name just any file.
    fn check(self, path: &Path, folders: &Folders) -> Result<()> {
        let (file, ending, marks) = match self {
            Self::Json => (path.to_owned(), "json", &["\"rootDir\"", "\"configFile\""][..]),
            Self::Junit => (path.to_owned(), "xml", &["<testsuites"][..]),
            Self::Html => (path.join("index.html"), "html", &["<title>tabwarden", "<title>Playwright Test Report"][..]),
            Self::Blob => (path.join("report.json"), "json", &[blob::MARK][..]),
        };
        let is_inside = |path: &Path| folders.real(path).is_some_and(|real| !folders.is_hidden(&real));
        ensure!(
            is_inside(&file)
                && is_inside(&file.with_file_name(html::FILES))
                && file.extension().is_some_and(|own| own == ending),
            "a reporter would write {}, which is hidden, outside the project or no .{ending} file; pass --trust, or name another",
            file.display()
        );
        let mut start = Vec::new();
        let _ = fs::File::open(&file).and_then(|file| file.take(LOOKED_AT_BYTES).read_to_end(&mut start));
        ensure!(
            start.is_empty() || marks.iter().any(|mark| String::from_utf8_lossy(&start).contains(mark)),
            "a reporter would replace {}, which is no earlier report; pass --trust, or name another",
            file.display()
        );
        Ok(())
    }
}

impl Reporters {
    /// `project` has whether it is trusted.
    pub fn of(choices: &[ReporterChoice], project: Option<(&Folders, bool)>, console: Console) -> Result<Self> {
        let (mut style, mut annotates, mut outputs) = (None, false, Vec::new());
        for ReporterChoice { name, output } in choices {
            let (format, usual) = match &**name {
                "json" => (Format::Json, None),
                "junit" => (Format::Junit, None),
                "html" => (Format::Html, Some("playwright-report")),
                "blob" => (Format::Blob, Some("blob-report")),
                _ => {
                    annotates |= name == "github";
                    match Style::named(name) {
                        Some(named) => style = style.or(Some(named)),
                        None if name == "github" => {}
                        None => (console.say)(&format!(
                            "note: the reporter {name:.200} is ignored, as only built-in ones run"
                        )),
                    }
                    continue;
                }
            };
            let mut path = format.path_in_environment();
            if let Some(given) = output.as_deref().or(usual).filter(|_| path.is_none()) {
                let own = path.insert(project.map_or(given.into(), |(folders, _)| folders.unmounted(given)));
                if let Some((folders, false)) = project {
                    format.check(own, folders)?;
                }
            }
            outputs.push((format, path));
        }
        let has_stdout = outputs.iter().any(|(_, path)| path.is_none());
        Ok(Self {
            style: style.unwrap_or(if has_stdout { Style::Null } else { Style::List }),
            annotates,
            outputs,
            console,
        })
    }

    pub fn progress_lines(&self, total: usize) -> ProgressLines {
        ProgressLines::new(self.style, total, self.console.print)
    }

    /// `reports` are those of our own flags.
    pub fn write(&self, outcome: &SuiteOutcome, reports: &Reports, data_dir: &Path) -> Result<()> {
        let (Console { print, say }, grid) = (self.console, grid::of(outcome));
        if self.annotates {
            terminal::annotate(outcome, print);
        }
        if self.style == Style::Null {
            say(&terminal::totals(outcome));
        } else {
            terminal::conclude(outcome, print);
        }
        if let Some(why) = &outcome.cut_short {
            say(&format!("{why}: the tests that did not finish count as skipped."));
        }
        if outcome.is_too_flaky() {
            say("A test was flaky, and failOnFlakyTests or --fail-on-flaky-tests is set.");
        }
        reports.write(&grid, &grid::rows_of(outcome), data_dir, say)?;
        for (format, path) in &self.outputs {
            let text = || if *format == Format::Json { json::text_of(outcome) } else { junit::text_of(&grid) };
            let Some(path) = path else {
                print(&text()?);
                continue;
            };
            let write = || match format {
                Format::Html => html::write(&grid, path, data_dir),
                Format::Blob => blob::write(outcome, path, data_dir),
                Format::Json | Format::Junit => {
                    path.parent().map(fs::create_dir_all).transpose()?;
                    Ok(fs::write(path, text()?).map(|()| path.clone())?)
                }
            };
            say(&format!("Wrote {}", write().with_context(|| format!("cannot write {}", path.display()))?.display()));
        }
        Ok(())
    }
}
