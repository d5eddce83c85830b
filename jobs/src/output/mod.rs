//! Writing a run's results, in input order and one job at a time.

mod amounts;
mod cell;
mod csv;
mod files;
mod format;
mod json;
mod keys;
mod options;
mod pages;
mod rows;
mod sqlite;
mod stream;
mod table;
#[cfg(test)]
mod tests;
mod xlsx;

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::Path,
};

use atomic_write_file::{AtomicWriteFile, unix::OpenOptionsExt as _};
pub(crate) use cell::Cell;
pub use format::Format;
use json::Values;
use keys::KeySet;
pub use options::{Explode, Output};
pub(crate) use rows::{Rows, lists_in};
pub use rows::{is_filled, rows_of};
use serde::Serialize;
pub use stream::Stream;
pub(crate) use table::{Columns, Jobs, Omitted, Table};
use tabwarden_protocol::{JobRecord, JobStatus, json::to_json};

use crate::{Comparison, Error, Result, Run, RunKind, Selection, Store, Summary, Tally, store::StoredJob};

const USUAL_TABLE: &str = "rows";

/// A job that stands for one row alone.
fn plain_row(index: u64, row: &impl Serialize) -> StoredJob {
    let record = JobRecord { index, status: JobStatus::Completed, result: Some(to_json(row)), ..Default::default() };
    StoredJob { record, ..Default::default() }
}

/// A crawl's row, if the job gave a page that is not among `seen`.
fn new_page(record: &JobRecord, seen: &KeySet) -> Result<Option<StoredJob>> {
    let is_new = pages::key_of(record).map_or(Ok(false), |key| seen.insert(&key))?;
    Ok(is_new.then(|| plain_row(record.index, &record.result)))
}

fn stdout_failed(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::BrokenPipe {
        Error::ReaderGone
    } else {
        Error::Refused(format!("cannot write to stdout: {error}"))
    }
}

impl Output {
    /// Writes rows that belong to no run. As JSON, they stand as they are.
    pub fn write_rows(&self, rows: &[impl Serialize]) -> Result<()> {
        self.write_plain(&|each| (0..).zip(rows).try_for_each(|(index, row)| each(&plain_row(index, row)))).map(drop)
    }

    /// In a table, each field has a column for before and one for after.
    pub fn write_changes(&self, comparison: &Comparison) -> Result<Tally> {
        let (is_table, tally) = (self.format()?.is_some_and(Format::is_table), std::cell::Cell::default());
        let jobs: Jobs = &|each| {
            let mut counted = Tally::default();
            comparison.each_change(|change| {
                let row = if is_table { change.flat() } else { to_json(change) };
                each(&plain_row(counted.total(), &row)).map(|()| counted.count(change.change))
            })?;
            tally.set(counted);
            Ok(())
        };
        // JSON has no columns to be learnt first.
        let mut columns = Columns::of(if is_table { jobs } else { &|_| Ok(()) }, &Explode::Nothing, |_| {})?;
        columns.are_plain_rows = true;
        self.write_jobs(jobs, &columns).map(|_| tally.get())
    }

    /// Writes the inputs of the jobs that failed, as rows that can be the input of another run.
    pub fn write_failed(&self, store: &Store, run: &Run) -> Result<()> {
        let failed = Selection { status: Some(JobStatus::Failed), ..Selection::default() };
        let jobs: Jobs =
            &|each| store.each_job(run, failed, |job| each(&plain_row(job.record.index, &job.record.input)));
        store.snapshot(|| self.write_plain(jobs)).map(drop)
    }

    fn write_plain(&self, jobs: Jobs) -> Result<Omitted> {
        let mut columns = Columns::of(jobs, &Explode::Nothing, |_| {})?;
        columns.are_plain_rows = true;
        self.write_jobs(jobs, &columns)
    }

    /// Writes the selected jobs of `run`. The columns and the summary are those of the whole run.
    pub fn write(&self, store: &Store, run: &Run, selection: Selection) -> Result<Summary> {
        store.snapshot(|| {
            let mut summary = Summary::exploding(store, run, &self.explode)?;
            summary.suggests_explode =
                self.explode == Explode::Sole && (self.is_flat() || self.format()?.is_some_and(Format::is_table));
            let artifacts = store.artifacts_dir(run);
            summary.omitted = match self.kind {
                RunKind::Crawl => self.write_plain(&|each| {
                    let seen = KeySet::new()?;
                    store.each_job(run, selection, |job| {
                        new_page(&job.record, &seen)?.map_or(Ok(()), |page| each(&page))
                    })
                })?,
                RunKind::Script | RunKind::Check => {
                    let jobs: Jobs = &|each| {
                        store.each_job(run, selection, |job| {
                            match self.files_to.as_ref().filter(|_| !job.record.artifacts.is_empty()) {
                                Some(folder) => each(&StoredJob {
                                    record: files::gather(&job.record, &artifacts, folder)?,
                                    ..Default::default()
                                }),
                                None => each(job),
                            }
                        })
                    };
                    self.write_jobs(jobs, &summary.columns)?
                }
            };
            Ok(summary)
        })
    }

    fn write_jobs(&self, jobs: Jobs, columns: &Columns) -> Result<Omitted> {
        let (path, format) = (self.path.as_deref().unwrap_or(Path::new("-")), self.format()?);
        let Some(format) = format else { return pages::write(jobs, path).map(|()| Omitted::default()) };
        let table = (format.is_table() || self.is_flat()).then(|| Table::new(columns, self, jobs)).transpose()?;
        let as_json =
            |to: &mut dyn io::Write, failed: json::Failed| match (Values::new(to, format == Format::Json), &table) {
                (values, Some(table)) => values.rows(table, failed),
                (values, None) if columns.are_plain_rows => values.results(jobs, failed),
                (values, None) => values.records(jobs, failed),
            };
        let failed = Error::file("write", path);
        match (format, &table) {
            _ if self.path.is_none() => as_json(&mut io::stdout().lock(), &stdout_failed),
            (Format::Db, Some(table)) => sqlite::write(table, path, self.table.as_deref().unwrap_or(USUAL_TABLE)),
            (Format::Csv, Some(table)) => replace_file(path, None, |file| csv::write(table, b',', file, &failed)),
            (Format::Tsv, Some(table)) => replace_file(path, None, |file| csv::write(table, b'\t', file, &failed)),
            (Format::Xlsx, Some(table)) => {
                replace_file(path, None, |file| xlsx::write(table, self.has_numbers, file, path))
            }
            _ => replace_file(path, None, |file| as_json(file, &failed)),
        }?;
        Ok(table.map(Table::omitted).unwrap_or_default())
    }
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
