//! Reading the store a little at a time, for the dashboard.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use rusqlite::params;
use serde::{Deserialize, Serialize};
use tabwarden_protocol::JobRecord;

use super::{Job, Named, Run, Store};
use crate::{Explode, Result, output::Columns};

const SAMPLING_TIME: Duration = Duration::from_millis(200);
const SAMPLED_BYTES: usize = 16 << 20;
const SAMPLED_JOBS: u32 = 200;

/// Monitors and kept sessions make so many runs that they are listed apart.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunGroup {
    #[default]
    Batch,
    Monitor,
    Session,
}

/// The failures of one code on one host.
#[derive(Serialize)]
pub struct FailureGroup {
    code: String,
    host: String,
    jobs: u64,
    first: u64,
    example: Option<String>,
}

/// In how many of the latest rows each field has a value.
#[derive(Serialize)]
pub struct FillRates {
    rows: u64,
    fields: Vec<(String, u64)>,
}

/// The jobs of live runs that have no turn yet.
#[derive(Default)]
pub struct Waiting {
    pub jobs: u64,
    /// Those that have one, in any process.
    pub running: u64,
    /// When the oldest was stored, in milliseconds since the epoch.
    pub since: Option<u64>,
}

impl Store {
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn waiting(&self) -> Result<Waiting> {
        let mut waiting = Waiting::default();
        for run in self
            .db
            .all("runs_with_queue", [], Run::read)?
            .iter()
            .filter(|run| run.owner.is_some() || self.is_owned(run))
        {
            let running = self.running(run)?;
            waiting.jobs += run.counts.unfinished().saturating_sub(running);
            waiting.running += running;
            let oldest = self.db.first("oldest_waiting", [run.key], |row| row.get::<_, Option<u64>>(0))?;
            waiting.since =
                waiting.since.into_iter().chain(oldest.map(|stored| stored.unwrap_or(run.created_at))).min();
        }
        Ok(waiting)
    }

    pub fn running(&self, run: &Run) -> Result<u64> {
        Ok(if self.is_owned(run) { self.db.one("count_claimed", [run.key], |row| row.get(0))? } else { 0 })
    }

    /// The newest first, from the one after `before`.
    pub fn recent_runs(&self, group: RunGroup, before: Option<&str>, most: u32) -> Result<Vec<Run>> {
        let purpose = match group {
            RunGroup::Batch => "batch",
            RunGroup::Monitor => "monitor",
            RunGroup::Session => "session",
        };
        Ok(self.db.all("recent_runs", params![before, most, purpose], Run::read)?)
    }

    /// The job that is most worth a look: the first that failed, or else the last that ended.
    pub fn notable_job(&self, run: &Run) -> Result<Option<Job>> {
        let index = |statement| self.db.first(statement, [run.key], |row| row.get::<_, u64>(0));
        self.job_of(run, index("first_failure")?.or(index("latest_outcome")?).unwrap_or(0))
    }

    /// The commonest first.
    pub fn causes(&self, run: &Run) -> Result<Vec<FailureGroup>> {
        Ok(self.db.all("causes", [run.key], |row| {
            let (code, host, jobs, first) = row.try_into()?;
            let example = self.db.first("record", params![run.key, first], |row| row.get("error"))?.flatten();
            Ok(FailureGroup { code, host, jobs, first, example })
        })?)
    }

    pub fn filling(&self, run: &Run) -> Result<FillRates> {
        let (mut sample, mut bytes, began) = (Vec::new(), 0, Instant::now());
        let mut statement = self.db.statement("latest_completed")?;
        let mut rows = statement.query(params![run.key, SAMPLED_JOBS])?;
        while let Some(row) =
            rows.next()?.filter(|_| sample.is_empty() || began.elapsed() < SAMPLING_TIME && bytes < SAMPLED_BYTES)
        {
            let job = self.read_job(run, row)?;
            bytes += job.record.result.as_ref().map_or(0, |result| result.get().len());
            sample.push(job);
        }
        let columns = Columns::of(&|each| sample.iter().try_for_each(each), &Explode::Sole, |_| {})?;
        let fields = columns.of_results().take(100).map(|(name, column)| (name.clone(), column.filled)).collect();
        Ok(FillRates { rows: columns.completed_rows, fields })
    }

    pub fn latest_completed(&self, run: &Run, most: u32) -> Result<Vec<JobRecord>> {
        Ok(self.db.all("latest_completed", params![run.key, most], |row| Ok(self.read_job(run, row)?.record))?)
    }
}
