//! Writing a run's results to a file, in input order and one job at a time.

mod csv;
mod rows;
mod table;
#[cfg(test)]
mod tests;
mod xlsx;

use std::{
    fs::{self, File, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

pub(crate) use rows::Rows;
pub use rows::{is_filled, rows_of};
use serde::{Deserialize, Serialize};
pub(crate) use table::{Columns, Table};

use tabwarden_protocol::json::{Json, to_json};

use crate::{Error, Result, Run, Store, Summary, queue::StoredQueue};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    JsonLines,
    Json,
    Csv,
    Tsv,
    Xlsx,
}

/// The file of `-o`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    pub path: PathBuf,
    /// All of them, if empty.
    pub columns: Vec<String>,
}

impl Output {
    /// Fails if the file could not be written, which is better learnt before a run than after it.
    pub fn new(path: &Path, columns: Vec<String>) -> Result<Self> {
        let columns = columns.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect();
        let output = Self { path: std::path::absolute(path).map_err(Error::file("write", path))?, columns };
        if matches!(output.format()?, Format::JsonLines | Format::Json) && !output.columns.is_empty() {
            return Err(Error::Refused("--columns is for .csv, .tsv and .xlsx files; JSON holds whole records".into()));
        }
        check_writable(path)?;
        Ok(output)
    }

    fn format(&self) -> Result<Format> {
        match self.path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("jsonl" | "ndjson") => Ok(Format::JsonLines),
            Some("json") => Ok(Format::Json),
            Some("csv") => Ok(Format::Csv),
            Some("tsv") => Ok(Format::Tsv),
            Some("xlsx") => Ok(Format::Xlsx),
            _ => Err(Error::Refused(format!(
                "cannot tell the format of {}; end its name with .jsonl, .json, .csv, .tsv or .xlsx",
                self.path.display()
            ))),
        }
    }

    /// Replaces the file with rows that belong to no run. As JSON, it holds them and no job record.
    pub fn write_rows(&self, rows: &[impl Serialize]) -> Result<()> {
        let failed = Error::file("write", &self.path);
        let lines = || rows.iter().map(|row| to_json(row).to_string());
        let text = match self.format()? {
            Format::JsonLines => lines().map(|line| line + "\n").collect(),
            Format::Json => format!("[\n{}\n]\n", lines().collect::<Vec<_>>().join(",\n")),
            _ => return self.write_table_of(to_json(&rows)),
        };
        replace_file(&self.path, None, |file| file.write_all(text.as_bytes()).map_err(&failed))
    }

    /// Tables are made from a store, so the result is put in one of its own.
    fn write_table_of(&self, result: Json) -> Result<()> {
        let folder = tempfile::tempdir().map_err(Error::file("make a folder in", &std::env::temp_dir()))?;
        let (store, run) = StoredQueue::of_one_result(Store::open(folder.path())?, result)?;
        let columns = Summary::of(&store, &run)?.columns.of_results().map(|(name, _)| name.clone()).collect();
        let columns = if self.columns.is_empty() { columns } else { self.columns.clone() };
        Self { columns, ..self.clone() }.write(&store, &run).map(drop)
    }

    /// Replaces the file with all of `run`. The summary comes from the same pass that finds the columns.
    pub fn write(&self, store: &Store, run: &Run) -> Result<Summary> {
        let format = self.format()?;
        let failed = Error::file("write", &self.path);
        store.snapshot(|| {
            let mut summary = Summary::of(store, run)?;
            let table = match format {
                Format::JsonLines | Format::Json => None,
                _ => Some(Table::new(&summary.columns, &self.columns, store, run)?),
            };
            replace_file(&self.path, None, |file| match (&table, format) {
                (Some(table), Format::Xlsx) => xlsx::write(table, file, &self.path),
                (Some(table), Format::Tsv) => csv::write(table, b'\t', file, &failed),
                (Some(table), _) => csv::write(table, b',', file, &failed),
                (None, Format::Json) => write_records(store, run, file, ["[\n", ",\n", "\n]\n"], &failed),
                (None, _) => write_json_lines(store, run, file, &failed),
            })?;
            summary.unknown_columns = table.map(|table| table.unknown).unwrap_or_default();
            Ok(summary)
        })
    }
}

/// Writes every job's record on a line of its own. `failed` explains an error in writing.
pub fn write_json_lines(store: &Store, run: &Run, to: impl Write, failed: &dyn Fn(io::Error) -> Error) -> Result<()> {
    write_records(store, run, to, ["", "\n", "\n"], failed)
}

fn write_records(
    store: &Store,
    run: &Run,
    to: impl Write,
    [opening, between, closing]: [&str; 3],
    failed: &dyn Fn(io::Error) -> Error,
) -> Result<()> {
    let mut to = BufWriter::with_capacity(1 << 16, to);
    to.write_all(opening.as_bytes()).map_err(failed)?;
    let mut before = "";
    store.each_job(run, |job| {
        to.write_all(std::mem::replace(&mut before, between).as_bytes()).map_err(failed)?;
        serde_json::to_writer(&mut to, &job.record).map_err(|error| failed(error.into()))
    })?;
    to.write_all(closing.as_bytes()).and_then(|()| to.flush()).map_err(failed)
}

pub fn check_writable(path: &Path) -> Result<()> {
    let reason = match tempfile::tempfile_in(folder_of(path)).map_err(|error| error.kind()) {
        _ if path.is_dir() => "it is a folder".to_owned(),
        Err(io::ErrorKind::NotFound) => "its folder does not exist".to_owned(),
        Err(kind) => kind.to_string(),
        Ok(_) => return Ok(()),
    };
    Err(Error::Refused(format!("cannot write {}: {reason}", path.display())))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Readers of `path` see the old file or the whole new one. Without a `mode`, it keeps the old one's.
pub fn replace_file(path: &Path, mode: Option<u32>, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let failed = Error::file("write", path);
    // A link stays a link.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let old = fs::metadata(&target).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(&mut File::create(&target).map_err(&failed)?);
    }
    let mode = mode.or(old.map(|old| old.permissions().mode())).unwrap_or(0o666);
    let mut builder = tempfile::Builder::new();
    let draft = builder.prefix(".tabwarden-").permissions(Permissions::from_mode(mode)).tempfile_in(folder_of(&target));
    let mut draft = draft.map_err(&failed)?;
    write(draft.as_file_mut())?;
    draft.as_file().sync_data().map_err(&failed)?;
    draft.persist(&target).map(drop).map_err(|error| failed(error.error))
}
