//! Where a run's results go, and in what shape.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Format, check_writable, sqlite};
use crate::{Error, Result, RunKind};

/// Which field of the results has its items spread into rows.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Explode {
    /// The one field of the whole run that holds arrays of objects, if there is just one.
    #[default]
    Sole,
    Nothing,
    Field(String),
}

impl From<&str> for Explode {
    fn from(name: &str) -> Self {
        if name == "none" { Self::Nothing } else { Self::Field(name.to_owned()) }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Output {
    /// With none, it is stdout.
    pub path: Option<PathBuf>,
    /// All of them, if empty.
    pub columns: Vec<String>,
    pub explode: Explode,
    /// JSON holds flat rows, and not job records.
    pub has_rows: bool,
    /// In a workbook, a column of texts such as prices becomes numbers.
    pub has_numbers: bool,
    /// The columns that tell one row from another.
    pub key: Vec<String>,
    /// Of a database.
    pub table: Option<String>,
    pub files_to: Option<PathBuf>,
    pub kind: RunKind,
}

/// `path`, with today's date and the time in the place of `{{date}}` and `{{time}}`. A folder that has one is made.
fn dated(path: &Path) -> Result<PathBuf> {
    let Some(text) = path.to_str().filter(|text| text.contains("{{")) else { return Ok(path.to_owned()) };
    let now = jiff::ZonedDateTime::now();
    let (date, time) = (now.date().to_string(), format!("{:02}{:02}{:02}", now.hour(), now.minute(), now.second()));
    let filled = text.replace("{{ ", "{{").replace(" }}", "}}").replace("{{date}}", &date).replace("{{time}}", &time);
    if filled.contains("{{") {
        return Err(Error::Refused(format!(
            "a file's name may hold {{{{date}}}} and {{{{time}}}}, and {text} has another"
        )));
    }
    let filled = PathBuf::from(filled);
    if let Some(folder) = filled.parent().filter(|folder| Some(*folder) != path.parent()) {
        std::fs::create_dir_all(folder).map_err(Error::file("make", folder))?;
    }
    Ok(filled)
}

/// Makes it if need be, and gives its whole path.
fn writable_folder(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(dated(path)?).map_err(Error::file("write", path))?;
    std::fs::create_dir_all(&path)
        .and_then(|()| tempfile::tempfile_in(&path))
        .map_err(Error::file("write to", &path))?;
    Ok(path)
}

impl Output {
    /// A file with every column.
    pub fn to(path: &Path) -> Result<Self> {
        Self { path: Some(path.to_owned()), ..Self::default() }.checked()
    }

    /// `None` for a folder of pages.
    pub(super) fn format(&self) -> Result<Option<Format>> {
        match &self.path {
            None => Ok(Some(Format::Jsonl)),
            Some(path) if self.kind == RunKind::Crawl && (path.is_dir() || path.to_string_lossy().ends_with('/')) => {
                Ok(None)
            }
            Some(path) => Format::of(path).map(Some).map_err(|error| match self.kind {
                RunKind::Crawl => Error::Refused(format!("{error}, or with / for a folder of Markdown files")),
                _ => error,
            }),
        }
    }

    pub(super) fn is_flat(&self) -> bool {
        self.has_rows || !self.key.is_empty() || self.kind == RunKind::Crawl
    }

    /// Fails if it could not be written, which is better learnt before a run than after it.
    pub fn checked(mut self) -> Result<Self> {
        for names in [&mut self.columns, &mut self.key] {
            *names = names.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect();
        }
        let (format, refuse) = (self.format()?, |why: &str| Err(Error::Refused(why.to_owned())));
        let shaping = [
            ("--columns", !self.columns.is_empty()),
            ("--explode", self.explode != Explode::Sole),
            ("--key", !self.key.is_empty()),
        ];
        match (shaping.iter().find(|(_, is_given)| *is_given), format) {
            (Some((option, _)), None) => {
                return refuse(&format!("{option} shapes rows, and a folder gets whole pages; leave it out"));
            }
            (Some((option, _)), Some(format)) if !format.is_table() && !self.is_flat() => {
                return refuse(&format!(
                    "{option} shapes rows, and JSON holds whole records; add --rows, or name a .csv file with -o"
                ));
            }
            _ => {}
        }
        if let Some(lacking) = self.key.iter().find(|name| !self.columns.is_empty() && !self.columns.contains(name)) {
            return refuse(&format!("the key `{lacking}` is not among --columns; add it there"));
        }
        if self.has_numbers && format != Some(Format::Xlsx) {
            return refuse("--numbers is for a workbook; end the name of -o with .xlsx");
        }
        if self.table.is_some() && format != Some(Format::Db) {
            return refuse("--table names a table of a database; end the name of -o with .db");
        }
        self.path = match (self.path.as_deref(), format) {
            (None, _) => None,
            (Some(folder), None) => Some(writable_folder(folder)?),
            (Some(path), Some(format)) => {
                let path = dated(path)?;
                check_writable(&path)?;
                (format == Format::Db).then(|| sqlite::check(&path)).transpose()?;
                Some(std::path::absolute(&path).map_err(Error::file("write", &path))?)
            }
        };
        self.files_to = self.files_to.as_deref().map(writable_folder).transpose()?;
        Ok(self)
    }
}
