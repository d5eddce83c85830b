//! What a server asks of the store: single jobs, and what belongs to a caller.

use rusqlite::params;
use serde::Serialize;
use tabwarden_protocol::{JobRecord, JobStatus, json::Json};

use super::{Named, Run, Store, json_column};
use crate::Result;

/// A record, with what only the HTTP API and the dashboard tell. Times are milliseconds since the epoch.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    #[serde(flatten)]
    pub record: JobRecord,
    pub service_name: Option<String>,
    pub created_at: u64,
    pub started_at: Option<u64>,
    pub completed_at: Option<u64>,
    pub pages: Vec<Json>,
    pub pages_truncated: u64,
    /// 1 is the next of its run, and 0 is running or ended.
    pub queue_position: u64,
    #[serde(skip)]
    pub run: Run,
}

#[derive(serde::Deserialize, Default)]
#[serde(rename_all = "camelCase")]
struct Pages {
    pages: Vec<Json>,
    pages_truncated: u64,
}

impl Store {
    pub fn run(&self, id: &str) -> Result<Option<Run>> {
        Ok(self.db.first("run_by_id", [id], Run::read)?)
    }

    pub fn job(&self, id: &str) -> Result<Option<Job>> {
        let Some((run, Ok(index))) = id.split_once('-').map(|(run, index)| (run, index.parse::<u32>())) else {
            return Ok(None);
        };
        self.run(run)?.map_or(Ok(None), |run| self.job_of(&run, index.into()))
    }

    pub fn job_of(&self, run: &Run, index: u64) -> Result<Option<Job>> {
        let job = self.db.first("record", params![run.key, index], |row| {
            let Pages { pages, pages_truncated } = json_column(row, 14)?;
            Ok(Job {
                record: self.read_job(run, row)?.record,
                service_name: run.service.clone(),
                created_at: row.get::<_, Option<u64>>("created_ms")?.unwrap_or(run.created_at),
                started_at: row.get("started_ms")?,
                completed_at: row.get("finished_ms")?,
                pages,
                pages_truncated,
                queue_position: 0,
                run: run.clone(),
            })
        })?;
        let Some(mut job) = job else { return Ok(None) };
        if job.record.status == JobStatus::Queued {
            job.queue_position = self.queue_position(run, index)?;
        }
        Ok(Some(job))
    }

    pub fn queue_position(&self, run: &Run, index: u64) -> Result<u64> {
        Ok(self.db.one("queue_position", params![run.key, index], |row| row.get(0))?)
    }

    /// The latest calls of services before `before`, the oldest first: `owner`'s, or everyone's. They are fewer than
    /// `most` once they hold `most_bytes`.
    pub fn calls(&self, owner: Option<&str>, before: Option<&Job>, most: u32, most_bytes: usize) -> Result<Vec<Job>> {
        let key_of = |job: &Job| self.db.first("call_key", params![job.run.key, job.record.index], |row| row.get(0));
        let before: i64 = before.map(key_of).transpose()?.flatten().unwrap_or(i64::MAX);
        let places: Vec<(i64, u64)> = match owner {
            Some(owner) => self.db.all("calls_of_owner", params![before, most, owner], |row| row.try_into())?,
            None => self.db.all("calls", params![before, most], |row| row.try_into())?,
        };
        let (mut jobs, mut bytes) = (Vec::new(), 0);
        for (run, index) in places {
            let Some(job) = self.job_of(&self.run_by_key(run)?, index)? else { continue };
            bytes += job.record.result.iter().chain(&job.pages).map(|json| json.get().len()).sum::<usize>();
            bytes += serde_json::Value::from(job.record.input.clone()).to_string().len();
            jobs.push(job);
            if bytes > most_bytes {
                break;
            }
        }
        jobs.reverse();
        Ok(jobs)
    }

    /// The newest first.
    pub fn batches_of(&self, owner: &str, most: u32) -> Result<Vec<Run>> {
        Ok(self.db.all("batches_of_owner", params![owner, most], Run::read)?)
    }

    /// The run that an earlier request with this key made, and that request's hash.
    pub fn run_for_idempotency_key(&self, owner: &str, key: &str) -> Result<Option<(Run, String)>> {
        Ok(self
            .db
            .first("run_by_idempotency_key", [owner, key], |row| Ok((Run::read(row)?, row.get("request_hash")?)))?)
    }

    /// The oldest first.
    pub fn unfinished_served_runs(&self) -> Result<Vec<Run>> {
        Ok(self.db.all("unfinished_served", [], Run::read)?)
    }

    pub fn unfinished_jobs_of(&self, owner: &str) -> Result<u64> {
        Ok(self.db.one("unfinished_of_owner", [owner], |row| row.get(0))?)
    }
}
