//! The reports of `test` and `check`: JUnit, and a page with a grid of cases by sites.

pub(crate) mod html;
pub(crate) mod junit;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use serde::Serialize;
use tabwarden_jobs::{Output, check_writable};

#[derive(Default)]
pub struct Reports {
    pub junit: Option<PathBuf>,
    pub html: Option<PathBuf>,
    pub output: Option<Output>,
}

/// How a suite or a check has gone, in brief.
#[derive(Default)]
pub struct Verdict {
    pub is_well: bool,
    /// One line, with the first thing that went wrong.
    pub summary: String,
    pub counts: serde_json::Value,
}

impl Verdict {
    /// Of a command that has run nothing.
    pub(crate) fn bare(is_well: bool) -> Self {
        Self { is_well, ..Self::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Passed,
    Flaky,
    Skipped,
    Failed,
}

/// One cell of the grid.
pub(crate) struct Case {
    /// A test's file, or nothing.
    pub suite: String,
    pub name: String,
    pub line: Option<u32>,
    pub site: String,
    pub address: Option<String>,
    /// Why it was skipped.
    pub reason: Option<String>,
    pub status: Status,
    /// What the cell says.
    pub label: String,
    pub duration: Duration,
    pub problems: Vec<Problem>,
}

#[derive(Default)]
pub(crate) struct Problem {
    pub title: String,
    pub text: String,
    /// Those on which it was seen.
    pub pages: Vec<String>,
    pub pictures: Vec<(String, PathBuf)>,
    pub trace: Option<Trace>,
}

#[derive(Clone)]
pub(crate) enum Trace {
    /// In this machine's store.
    OfJob(String),
    Page(PathBuf),
}

pub(crate) struct Grid {
    pub title: &'static str,
    /// What a row is.
    pub heading: &'static str,
    /// As RFC 3339 writes it.
    pub started: String,
    /// Why it did not run to its end.
    pub cut_short: Option<String>,
    pub totals: Vec<(&'static str, String)>,
    pub cases: Vec<Case>,
}

impl Reports {
    /// Better learnt before a run than after it.
    pub fn check(&self) -> Result<()> {
        self.html
            .iter()
            .map(PathBuf::as_path)
            .chain(self.junit.as_deref().and_then(Path::parent))
            .try_for_each(std::fs::create_dir_all)?;
        Ok(self.junit.as_deref().map_or(Ok(()), check_writable)?)
    }

    pub(crate) fn write(&self, grid: &Grid, rows: &[impl Serialize], data_dir: &Path, say: fn(&str)) -> Result<()> {
        let wrote = |path: &Path| say(&format!("Wrote {}", path.display()));
        if let Some(output) = &self.output {
            output.write_rows(rows)?;
            output.path.iter().for_each(|path| wrote(path));
        }
        if let Some(path) = &self.junit {
            std::fs::write(path, junit::text_of(grid)?).with_context(|| format!("cannot write {}", path.display()))?;
            wrote(path);
        }
        if let Some(folder) = &self.html {
            wrote(&html::write(grid, folder, data_dir)?);
        }
        Ok(())
    }
}

/// Each of `text`'s lines, moved right.
pub(crate) fn indented(text: &str, by: usize) -> String {
    text.lines().map(|line| format!("{:by$}{line}", "").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// `text`, and the first of the pages on which it was seen.
pub(crate) fn with_pages(text: &str, pages: &[String], most: usize) -> String {
    let mut text = text.to_owned();
    pages.iter().take(most).for_each(|page| text += &format!("\non {page}"));
    if pages.len() > most {
        text += &format!("\nand on {} more", pages.len() - most);
    }
    text.trim_start().to_owned()
}
