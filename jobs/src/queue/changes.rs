//! Changes to a queue apart from the ends of its jobs: added jobs, cancellations, retries and notes of writes.

use std::time::Duration;

use rusqlite::{Connection, params};

use super::{Change, Changed, stored::Schedule};
use crate::{
    Result,
    store::{Named, insert_job, now_ms},
};

/// Cancelling a large run takes many transactions, between which other writers get their turn.
const PAUSE: Duration = Duration::from_millis(2);

impl Schedule {
    pub(super) fn change(&mut self, db: &mut Connection, changes: Vec<Change>, now: u64) -> Result<Changed> {
        let (mut step, mut answers) = (db.transaction()?, Vec::new());
        for change in changes {
            let counts = self.owned.run.counts;
            match change {
                Change::Add(job) => {
                    let run = &mut self.owned.run;
                    insert_job(&step, self.run, &mut run.counts, &job, 0)?;
                    if run.service.is_some() {
                        step.change("insert_call", params![run.owner, self.run, counts.next_index()])?;
                    }
                    self.input_origins = None;
                    answers.push(counts.next_index());
                }
                Change::SetWrite { index, attempt, request } => {
                    answers.push(step.change("set_write", params![self.run, index, attempt, request])? as u64);
                }
                Change::RetryFailed => {
                    self.owned.run.requeue_failed(&step)?;
                    self.cursor = 0;
                    answers.push(counts.failed);
                }
                Change::Cancel(index) => {
                    self.forget_provisional(&step, now)?;
                    let range = index.map_or([0, counts.next_index()], |index| [index; 2]);
                    while self.cancel_some(&step, range, now)? && index.is_none() {
                        self.owned.run.counts.save(&step, self.run)?;
                        step.commit()?;
                        std::thread::sleep(PAUSE);
                        step = db.transaction()?;
                    }
                    answers.push(self.owned.run.counts.cancelled - counts.cancelled);
                }
            }
        }
        self.owned.run.counts.save(&step, self.run)?;
        step.commit()?;
        Ok(Changed { answers, counts: self.owned.run.counts })
    }

    /// Says whether it found any.
    fn cancel_some(&mut self, db: &Connection, [first, last]: [u64; 2], now: u64) -> Result<bool> {
        type Taken = (u64, String, bool, u32, Option<String>, Option<u64>);
        let taken: Vec<Taken> = db.all("take_from_queue", params![self.run, first, last], |row| row.try_into())?;
        for (index, host, was_running, attempts, trace_id, started_at) in &taken {
            db.change("insert_cancelled", params![self.run, index, attempts, trace_id, started_at, now_ms()])?;
            self.owned.run.counts.cancelled += 1;
            self.suspects.retain(|(suspect, _)| suspect != index);
            if *was_running {
                self.ended(*index, host, now);
            }
        }
        Ok(!taken.is_empty())
    }
}
