//! The queue under `--engine auto`. A job whose trial has ended stays queued until its result may be reported, so
//! after a crash it simply runs again. The jobs that such a result enqueues are tentative: they run, but no record or
//! count shows them until the result is reported.

use rusqlite::{Connection, params};
use tabwarden_protocol::JobRecord;

use super::{Claim, hosts::after, stored::Schedule};
use crate::{
    Error, Result,
    auto::{FEWEST_JOBS, Step, TrialEnd},
    store::Named,
};

/// How many results one exchange reports, so that it keeps the store for milliseconds only.
const MOST_REPORTED: usize = 200;
/// With this many jobs to do, the links of a provisional result can wait until it is reported.
const ENOUGH_WORK: u64 = 200;

impl Schedule {
    /// Chooses the engine. A tentative job that needs Chromium gets no claim, and waits until it is confirmed.
    pub(super) fn with_engine(&mut self, db: &Connection, claim: Claim) -> Result<Option<Claim>> {
        let Some(auto) = &mut self.auto else { return Ok(Some(claim)) };
        // This job has already left those that are ready.
        let trial = auto.assign(&claim, || ready_jobs(db, self.run, &claim.job.host).map(|others| others + 1))?;
        if trial.is_none() && self.frontier.tentative.contains(&claim.index) {
            db.change("defer", params![self.run, claim.index])?;
            return Ok(None);
        }
        Ok(Some(Claim { trial, ..claim }))
    }

    pub(super) fn review_trial(&mut self, db: &Connection, mut claim: Claim, end: TrialEnd, now: u64) -> Result<()> {
        let (Some(auto), Some(trial), index) = (&mut self.auto, claim.trial.take(), claim.index) else { return Ok(()) };
        let counts = &mut self.owned.run.counts;
        let to_do = (counts.unfinished() + self.frontier.tentative.len() as u64).saturating_sub(auto.held() as u64);
        let links = auto.review(claim, trial, end, now);
        if to_do < ENOUGH_WORK {
            self.frontier.extend_tentatively(db, counts, index, links)?;
        }
        self.take_steps(db, now).map(drop)
    }

    /// Says whether a job has been queued again.
    fn take_steps(&mut self, db: &Connection, now: u64) -> Result<bool> {
        let steps = self.auto.as_mut().map(|auto| auto.take_steps()).unwrap_or_default();
        let (mut drops_links, mut has_queued) = (false, false);
        for step in steps {
            match step {
                Step::Rerun { index, after: wait } => {
                    db.change("rerun_provisional", params![self.run, index, after(now, wait)])?;
                    self.wake_at(after(now, wait));
                    has_queued = true;
                }
                Step::DropLinks => drops_links = true,
                Step::Note { host, engine, why } => {
                    db.change("note_engine", params![self.run, host, engine.to_string(), why])?;
                }
            }
        }
        if drops_links {
            self.drop_tentative(db, now)?;
        }
        Ok(has_queued)
    }

    /// Begins the proofs that are due, and gives the time at which to ask again. With `is_idle`, slots are free.
    pub(super) fn begin_proofs(&mut self, db: &Connection, is_idle: bool, now: u64) -> Result<Option<u64>> {
        let Some(auto) = &mut self.auto else { return Ok(None) };
        let next = auto.begin_proofs(now, |host| Ok::<_, Error>(is_idle && ready_jobs(db, self.run, host)? == 0))?;
        Ok(if self.take_steps(db, now)? { Some(now) } else { next })
    }

    /// Ends the jobs whose results are proved, and says whether there may be more.
    pub(super) fn report_proved(&mut self, db: &Connection, records: &mut Vec<JobRecord>, now: u64) -> Result<bool> {
        for _ in 0..MOST_REPORTED {
            let Some(result) = self.auto.as_mut().and_then(|auto| auto.next_proved(&self.frontier.tentative)) else {
                return Ok(false);
            };
            db.change("dequeue_provisional", params![self.run, result.claim.index])?;
            records.push(self.finish(db, result.claim, result.end, now)?);
        }
        Ok(true)
    }

    /// Those that are still wanted come back when the results that enqueued them are reported.
    pub(super) fn drop_tentative(&mut self, db: &Connection, now: u64) -> Result<()> {
        for step in ["unsee_tentative", "delete_tentative_jobs"] {
            db.change(step, [self.run])?;
        }
        for (index, host, was_running) in
            db.all("dequeue_tentative", [self.run], |row| <(u64, String, bool)>::try_from(row))?
        {
            self.dropped.push(index);
            if was_running {
                self.ended(index, &host, now);
            }
        }
        let dropped = std::mem::take(&mut self.frontier.tentative);
        self.auto
            .iter_mut()
            .filter(|_| !dropped.is_empty())
            .for_each(|auto| auto.forget_jobs(|index| dropped.contains(&index)));
        Ok(())
    }

    /// Leaves the queue as if no trial had ended.
    pub(super) fn forget_provisional(&mut self, db: &Connection, now: u64) -> Result<()> {
        self.drop_tentative(db, now)?;
        self.auto.iter_mut().for_each(|auto| auto.forget_jobs(|_| true));
        db.change("rerun_all_provisional", params![self.run, now])?;
        self.wake_at(now);
        Ok(())
    }
}

fn ready_jobs(db: &Connection, run: i64, host: &str) -> Result<u32> {
    Ok(db.one("count_ready_of_host", params![run, host, FEWEST_JOBS], |row| row.get(0))?)
}
