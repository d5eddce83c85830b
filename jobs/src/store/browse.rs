//! Reading the store a little at a time, for the dashboard.

use std::path::Path;

use super::{Named, Run, Store};
use crate::Result;

/// The jobs of live runs that have no turn yet.
#[derive(Default)]
pub struct Waiting {
    pub jobs: u64,
    /// When the oldest was stored, in milliseconds since the epoch.
    pub since: Option<u64>,
}

impl Store {
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn waiting(&self) -> Result<Waiting> {
        let mut waiting = Waiting::default();
        for run in self.db.all("runs_with_queue", [], Run::read)?.iter().filter(|run| self.is_owned(run)) {
            let running = self.db.one("count_claimed", [run.key], |row| row.get(0))?;
            let jobs = run.counts.unfinished().saturating_sub(running);
            waiting.jobs += jobs;
            waiting.since = waiting.since.into_iter().chain((jobs > 0).then_some(run.created_at)).min();
        }
        Ok(waiting)
    }
}
