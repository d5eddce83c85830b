//! Writing a run's results to a file, in input order and one job at a time.

mod csv;
mod format;
mod rows;
mod table;
#[cfg(test)]
mod tests;
mod xlsx;

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use atomic_write_file::{AtomicWriteFile, unix::OpenOptionsExt as _};
pub use format::Format;
pub(crate) use rows::{Rows, lists_in};
pub use rows::{is_filled, rows_of};
use serde::{Deserialize, Serialize};
pub(crate) use table::{Columns, Jobs, Table};
use tabwarden_protocol::{JobRecord, JobStatus, json::to_json};

use crate::{Error, Result, Run, Selection, Store, Summary, store::StoredJob};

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

/// The file of `-o`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    pub path: PathBuf,
    /// All of them, if empty.
    pub columns: Vec<String>,
    #[serde(default)]
    pub explode: Explode,
}

impl Output {
    /// Fails if the file could not be written, which is better learnt before a run than after it.
    pub fn new(path: &Path, columns: Vec<String>, explode: Explode) -> Result<Self> {
        let columns: Vec<_> =
            columns.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect();
        let shaping = [("--columns", !columns.is_empty()), ("--explode", explode != Explode::Sole)];
        let is_table = Format::of(path)?.is_table();
        if let Some((option, _)) = shaping.iter().find(|(_, is_given)| *is_given && !is_table) {
            return Err(Error::Refused(format!(
                "{option} is for .csv, .tsv and .xlsx files; JSON holds whole records"
            )));
        }
        check_writable(path)?;
        Ok(Self { path: std::path::absolute(path).map_err(Error::file("write", path))?, columns, explode })
    }

    /// Replaces the file with rows that belong to no run. As JSON, it holds them and no job record.
    pub fn write_rows(&self, rows: &[impl Serialize]) -> Result<()> {
        let jobs: Jobs = &|each| {
            (0..).zip(rows).try_for_each(|(index, row)| {
                let record =
                    JobRecord { index, status: JobStatus::Completed, result: Some(to_json(row)), ..Default::default() };
                each(&StoredJob { record, ..Default::default() })
            })
        };
        let mut columns = Columns::of(jobs, &Explode::Nothing, |_| {})?;
        columns.are_plain_rows = true;
        self.write_file(jobs, &columns, |to, record| serde_json::to_writer(to, &record.result)).map(drop)
    }

    /// Replaces the file with the selected jobs of `run`. The columns and the summary are those of the whole run.
    pub fn write(&self, store: &Store, run: &Run, selection: Selection) -> Result<Summary> {
        store.snapshot(|| {
            let mut summary = Summary::exploding(store, run, &self.explode)?;
            summary.suggests_explode = self.explode == Explode::Sole && Format::of(&self.path)?.is_table();
            summary.unknown_columns =
                self.write_file(&|each| store.each_job(run, selection, each), &summary.columns, whole_record)?;
            Ok(summary)
        })
    }

    /// Gives the chosen columns that no row has.
    fn write_file(&self, jobs: Jobs, columns: &Columns, as_json: AsJson) -> Result<Vec<String>> {
        let (format, failed) = (Format::of(&self.path)?, Error::file("write", &self.path));
        let table = || Table::new(columns, &self.columns, jobs);
        replace_file(&self.path, None, |file| match format {
            Format::Jsonl => write_records(jobs, as_json, file, LINES, &failed),
            Format::Json => write_records(jobs, as_json, file, ARRAY, &failed),
            Format::Csv => csv::write(&table()?, b',', file, &failed),
            Format::Tsv => csv::write(&table()?, b'\t', file, &failed),
            Format::Xlsx => xlsx::write(&table()?, file, &self.path),
        })?;
        Ok(if format.is_table() { table()?.unknown } else { Vec::new() })
    }
}

type AsJson = fn(&mut dyn Write, &JobRecord) -> serde_json::Result<()>;

fn whole_record(to: &mut dyn Write, record: &JobRecord) -> serde_json::Result<()> {
    serde_json::to_writer(to, record)
}

/// What stands around and between JSON records.
struct Punctuation {
    opening: &'static str,
    between: &'static str,
    after_last: &'static str,
    closing: &'static str,
}

const LINES: Punctuation = Punctuation { opening: "", between: "\n", after_last: "\n", closing: "" };
const ARRAY: Punctuation = Punctuation { opening: "[\n", between: ",\n", after_last: "\n", closing: "]\n" };

/// Writes every job's record on a line of its own. `failed` explains an error in writing.
pub fn write_json_lines(store: &Store, run: &Run, to: impl Write, failed: &dyn Fn(io::Error) -> Error) -> Result<()> {
    write_records(&|each| store.each_job(run, Selection::default(), each), whole_record, to, LINES, failed)
}

fn write_records(
    jobs: Jobs,
    as_json: AsJson,
    to: impl Write,
    Punctuation { opening, between, after_last, closing }: Punctuation,
    failed: &dyn Fn(io::Error) -> Error,
) -> Result<()> {
    let (mut to, mut is_first) = (BufWriter::with_capacity(1 << 16, to), true);
    to.write_all(opening.as_bytes()).map_err(failed)?;
    jobs(&mut |job| {
        let before = if std::mem::take(&mut is_first) { "" } else { between };
        to.write_all(before.as_bytes()).map_err(failed)?;
        as_json(&mut to, &job.record).map_err(|error| failed(error.into()))
    })?;
    write!(to, "{}{closing}", if is_first { "" } else { after_last }).and_then(|()| to.flush()).map_err(failed)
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
    // The draft has no name until it is whole, so a process that is killed leaves nothing.
    let mut draft = AtomicWriteFile::options().preserve_mode(false).mode(mode).open(&target).map_err(&failed)?;
    write(draft.as_file_mut())?;
    draft.commit().map_err(&failed)
}
