//! `traces.db`: one compressed recording for each attempt, apart from the results and under a budget.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, TransactionBehavior, params};
use tabwarden_jobs::make_private_database;

use crate::{Error, Result, recording::Recording};

const FILE: &str = "traces.db";
const PATIENCE: Duration = Duration::from_secs(5);
/// The newest attempts of a job that are read back.
const MOST_ATTEMPTS: u32 = 20;

pub struct Traces {
    db: Connection,
    path: PathBuf,
}

pub(crate) struct Batch<'a> {
    db: &'a Connection,
    json: Vec<u8>,
}

impl Batch<'_> {
    pub fn add(&mut self, job: &str, recording: &Recording) -> Result<()> {
        self.json.clear();
        serde_json::to_writer(&mut self.json, recording).map_err(std::io::Error::other)?;
        let row = params![job, recording.has_failed(), lz4_flex::compress_prepend_size(&self.json)];
        self.db.prepare_cached(include_str!("../sql/insert.sql"))?.execute(row)?;
        Ok(())
    }

    pub fn mark_failed(&mut self, job: &str) -> Result<()> {
        self.db.prepare_cached(include_str!("../sql/mark-failed.sql"))?.execute([job])?;
        Ok(())
    }
}

fn is_damage(error: &Error) -> bool {
    let code = if let Error::Traces(error) = error { error.sqlite_error_code() } else { None };
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

fn remove(path: &Path) {
    for extension in ["db", "db-wal", "db-shm"] {
        let _ = fs::remove_file(path.with_extension(extension));
    }
}

impl Traces {
    pub(crate) fn open(data_dir: &Path) -> Result<Self> {
        // SQLite does not wait for a rival when it first turns on WAL.
        let opening = File::open(data_dir)?;
        opening.lock()?;
        let connect = || -> Result<_> {
            let path = data_dir.join(FILE);
            make_private_database(&path)?;
            let traces = Self { db: Connection::open(&path)?, path };
            traces.db.busy_timeout(PATIENCE)?;
            match traces.db.execute_batch(include_str!("../sql/schema.sql")).map_err(Error::from) {
                Ok(()) => Ok(traces),
                Err(error) => {
                    traces.discard_if_damaged(&error);
                    Err(error)
                }
            }
        };
        connect().or_else(|error| if is_damage(&error) { connect() } else { Err(error) })
    }

    fn existing(data_dir: &Path) -> Result<Option<Self>> {
        data_dir.join(FILE).exists().then(|| Self::open(data_dir)).transpose()
    }

    pub(crate) fn discard_if_damaged(self, error: &Error) {
        let Self { db, path } = self;
        drop(db);
        if is_damage(error) {
            remove(&path);
        }
    }

    /// Commits what `fill` adds, less what passes `budget`.
    pub(crate) fn write(&mut self, budget: u64, fill: impl FnOnce(&mut Batch<'_>) -> Result<()>) -> Result<()> {
        let db = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        fill(&mut Batch { db: &db, json: Vec::new() })?;
        let used: u64 = db.prepare_cached(include_str!("../sql/used-bytes.sql"))?.query_row([], |row| row.get(0))?;
        if used > budget {
            // A tenth more goes, which leaves room for new successes even when failures fill the rest.
            evict(&db, used - budget + budget / 10)?;
        }
        db.commit()?;
        if used > budget + budget / 10 {
            self.shrink()?;
        }
        Ok(())
    }

    fn shrink(&self) -> Result<()> {
        Ok(self.db.pragma(None, "incremental_vacuum", 0, |_| Ok(()))?)
    }

    /// A job's recordings, the oldest first. One that cannot be read is left out.
    pub(crate) fn of_job(data_dir: &Path, job: &str) -> Result<Vec<Recording>> {
        let Some(traces) = Self::existing(data_dir)? else { return Ok(Vec::new()) };
        let mut statement = traces.db.prepare(include_str!("../sql/of-job.sql"))?;
        let blobs = statement.query_map(params![job, MOST_ATTEMPTS], |row| row.get::<_, Vec<u8>>(0))?;
        let blobs: Vec<_> = blobs.collect::<rusqlite::Result<_>>()?;
        let decode = |blob: &Vec<u8>| serde_json::from_slice(&lz4_flex::decompress_size_prepended(blob).ok()?).ok();
        Ok(blobs.iter().rev().filter_map(decode).collect())
    }

    /// Removes the traces of all runs, which takes no room. Says whether there were any.
    pub fn remove_all(data_dir: &Path) -> bool {
        let path = data_dir.join(FILE);
        path.exists().then(|| remove(&path)).is_some()
    }

    /// Removes the traces of a run.
    pub fn prune(data_dir: &Path, run: &str) -> Result<()> {
        let Some(traces) = Self::existing(data_dir)? else { return Ok(()) };
        traces.db.execute(include_str!("../sql/prune.sql"), [run])?;
        traces.shrink()
    }
}

/// Drops the oldest successes, and then the oldest failures, until `bytes` are free.
fn evict(db: &Connection, mut bytes: u64) -> Result<()> {
    let mut last_doomed = [None::<i64>; 2];
    let mut statement = db.prepare_cached(include_str!("../sql/least-worth.sql"))?;
    for row in statement.query_map([], |row| <(i64, bool, u64)>::try_from(row))? {
        let (key, failed, length) = row?;
        last_doomed[usize::from(failed)] = Some(key);
        bytes = bytes.saturating_sub(length);
        if bytes == 0 {
            break;
        }
    }
    for (failed, key) in last_doomed.into_iter().enumerate() {
        db.execute(include_str!("../sql/evict.sql"), params![failed, key])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use tabwarden_protocol::Evidence;

    use super::*;

    const BUDGET: u64 = 400_000;

    /// It takes about 10 KB, however it is compressed.
    fn add(traces: &mut Traces, job: &str, failed: bool) {
        let mut random = fastrand::Rng::with_seed(1);
        let html = Some((0..10_000).map(|_| random.alphanumeric()).collect());
        let recording = Recording { evidence: Some(Evidence { html, ..Evidence::default() }), ..Recording::default() };
        let fill = |batch: &mut Batch<'_>| {
            batch.add(job, &recording)?;
            if failed { batch.mark_failed(job) } else { Ok(()) }
        };
        traces.write(BUDGET, fill).unwrap();
    }

    #[test]
    fn the_budget_drops_the_oldest_successes_and_then_the_oldest_failures() {
        let folder = tempfile::tempdir().unwrap();
        let has = |job: &str| !Traces::of_job(folder.path(), job).unwrap().is_empty();
        let mut traces = Traces::open(folder.path()).unwrap();
        (0..200).for_each(|index| add(&mut traces, &format!("a-{index}"), index < 10));
        assert_eq!(["a-0", "a-9", "a-10", "a-150", "a-199"].map(has), [true, true, false, false, true]);
        (0..200).for_each(|index| add(&mut traces, &format!("ab-{index}"), true));
        assert_eq!(["a-0", "a-199", "ab-0", "ab-199"].map(has), [false, false, false, true]);
        drop(traces);
        assert!(folder.path().join(FILE).metadata().unwrap().len() < BUDGET + BUDGET / 10);

        Traces::prune(folder.path(), "a").unwrap();
        assert!(has("ab-199"));
        Traces::prune(folder.path(), "ab").unwrap();
        assert!(!has("ab-199"));
    }

    #[test]
    fn a_damaged_file_is_started_afresh() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(FILE), [7; 8192]).unwrap();
        add(&mut Traces::open(folder.path()).unwrap(), "a-0", false);
        assert_eq!(Traces::of_job(folder.path(), "a-0").unwrap().len(), 1);
    }
}
