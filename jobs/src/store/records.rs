//! Reading a run's jobs back, in input order and one at a time.

use std::collections::BTreeMap;

use rusqlite::{Error::FromSqlConversionFailure, Row, types::Type};
use serde::de::DeserializeOwned;
use tabwarden_config::Share;
use tabwarden_protocol::{Code, JobRecord, JobStatus};

use super::{Named, Run, Store};
use crate::Result;

#[derive(Default)]
pub(crate) struct StoredJob {
    pub record: JobRecord,
    pub host: String,
    pub could_be_light: bool,
    /// Another job enqueued it.
    pub is_found: bool,
    pub denied: BTreeMap<String, u64>,
}

/// Some of a run's jobs: those with `status`, less the first `offset`, and `limit` at most.
#[derive(Clone, Copy, Default)]
pub struct Selection {
    pub status: Option<JobStatus>,
    pub offset: usize,
    pub limit: Option<usize>,
}

/// A column of JSON text, in which NULL stands for the default.
pub(crate) fn json_column<T: DeserializeOwned + Default>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    let unreadable =
        |error: Box<dyn std::error::Error + Send + Sync>| FromSqlConversionFailure(column, Type::Text, error);
    let text = row.get_ref(column)?.as_str_or_null().map_err(|error| unreadable(error.into()))?;
    text.map_or(Ok(T::default()), |text| serde_json::from_str(text).map_err(|error| unreadable(error.into())))
}

impl Store {
    /// `row` is one of the view `records`.
    pub(super) fn read_job(&self, run: &Run, row: &Row<'_>) -> rusqlite::Result<StoredJob> {
        let unfinished = |state: Option<String>| match state.as_deref() {
            Some("claimed") if self.is_owned(run) => JobStatus::Running,
            _ => JobStatus::Queued,
        };
        let index = row.get(0)?;
        let record = JobRecord {
            id: Run::job_id(&run.id, index),
            index,
            input: json_column(row, 2)?,
            status: match row.get::<_, Option<String>>(4)?.as_deref() {
                Some("completed") => JobStatus::Completed,
                Some("cancelled") => JobStatus::Cancelled,
                Some(_) => JobStatus::Failed,
                None => unfinished(row.get(3)?),
            },
            attempts: row.get(5)?,
            duration_ms: row.get(6)?,
            trace_id: row.get(7)?,
            error_code: row.get::<_, Option<String>>(9)?.map(|code| Code(code.into())),
            error: row.get(10)?,
            artifacts: json_column(row, 11)?,
            result: json_column(row, 13)?,
            final_url: row.get(15)?,
            engine: json_column(row, 16)?,
            http_status: row.get(17)?,
            has_enqueued: row.get::<_, Option<u64>>(8)? > Some(0),
        };
        let could_be_light = row.get::<_, Option<bool>>(21)? == Some(true);
        let is_found = row.get::<_, u32>(22)? > 0;
        Ok(StoredJob { record, host: row.get(1)?, could_be_light, is_found, denied: json_column(row, 12)? })
    }

    pub(crate) fn each_job(
        &self,
        run: &Run,
        Selection { status, offset, limit }: Selection,
        mut each: impl FnMut(&StoredJob) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.db.statement("records")?;
        let jobs = statement.query_map([run.key], |row| self.read_job(run, row))?;
        let is_other = |job: &StoredJob| status.is_some_and(|status| status != job.record.status);
        let wanted = jobs.filter(|job| !job.as_ref().is_ok_and(is_other));
        wanted.skip(offset).take(limit.unwrap_or(usize::MAX)).try_for_each(|job| each(&job?))
    }

    /// The first host on which more than `share` of the jobs failed, with how many did and how many it has.
    pub fn host_failing_over(&self, run: &Run, share: Share) -> Result<Option<(String, u64, u64)>> {
        let mut statement = self.db.statement("failures_by_host")?;
        for host in statement.query_map([run.key], |row| row.try_into())? {
            let (host, failed, total) = host?;
            if !share.admits(failed, total) {
                return Ok(Some((host, failed, total)));
            }
        }
        Ok(None)
    }

    /// Runs `read` against one state of the store, while another process may be adding to it.
    pub fn snapshot<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let _snapshot = rusqlite::Transaction::new_unchecked(&self.db, rusqlite::TransactionBehavior::Deferred)?;
        read()
    }
}
