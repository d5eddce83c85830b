//! A monitor's turns. All that follows from one is stored in the transaction that ends it.

use rusqlite::{Row, params};
use serde::Serialize;
use tabwarden_protocol::json::{Json, to_json};

use super::{Monitor, Named, NewNotice, Run, Store, notices, now_ms};
use crate::{Comparison, Result, Tally};

/// Of each monitor.
const KEPT_CHANGES: u64 = 10_000;
/// In one notice.
const TOLD_CHANGES: usize = 100;
const TOLD_BYTES: usize = 16 << 10;
const DESCRIBED_CHANGES: usize = 3;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    #[serde(skip)]
    pub key: i64,
    #[serde(skip)]
    pub monitor: i64,
    /// The monitor's, when it began.
    #[serde(skip)]
    pub edition: u64,
    pub due_at: u64,
    pub started_at: u64,
    pub ended_at: Option<u64>,
    pub failure: Option<String>,
    pub changes: u64,
}

/// What a turn has come to, for its notices to tell.
pub struct TurnEnd {
    /// As it was before.
    pub monitor: Monitor,
    pub tally: Tally,
    /// The first of the changes, as many as a notice holds.
    pub changes: Vec<Json>,
    /// The first few, in words.
    pub described: Vec<String>,
}

impl Turn {
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            key: row.get("key")?,
            monitor: row.get("monitor")?,
            edition: row.get("edition")?,
            due_at: row.get("due_ms")?,
            started_at: row.get("started_ms")?,
            ended_at: row.get("ended_ms")?,
            failure: row.get("failure")?,
            changes: row.get("changes")?,
        })
    }
}

impl Store {
    /// The keys of the monitors that are due by `until_ms`, each with its owner and its time.
    pub fn due_monitors(&self, until_ms: u64) -> Result<Vec<(i64, String, u64)>> {
        Ok(self.db.all("due_monitors", [until_ms], |row| row.try_into())?)
    }

    /// Gives the turn that was cut short, or else a new one if one is due. `next` gives the time after that.
    pub fn take_turn(&mut self, key: i64, next: impl FnOnce(&Monitor) -> u64) -> Result<Option<(Monitor, Turn)>> {
        let (taking, now) = (self.db.transaction()?, now_ms());
        let Some(monitor) = taking.first("monitor", [key], Monitor::read)? else { return Ok(None) };
        let is_due = !monitor.is_paused && monitor.due_ms <= now;
        if taking.first("open_turn", [key], |_| Ok(()))?.is_none() && (is_due || monitor.is_asked) {
            let (due, following) = if is_due { (monitor.due_ms, next(&monitor)) } else { (now, monitor.due_ms) };
            taking.change("begin_turn", params![key, monitor.edition, due, now])?;
            taking.change("reschedule", params![key, following])?;
        }
        let turn = taking.first("open_turn", [key], Turn::read)?;
        taking.commit()?;
        Ok(turn.map(|turn| (monitor, turn)))
    }

    /// `comparison` comes with the columns that are watched. A turn whose monitor has changed meanwhile counts for
    /// nothing.
    pub fn end_turn(
        &mut self,
        turn: &Turn,
        failure: Option<&str>,
        comparison: Option<(&Comparison, &[String])>,
        notices_of: impl FnOnce(TurnEnd) -> Vec<NewNotice>,
    ) -> Result<()> {
        let (ending, now, key) = (self.db.transaction()?, now_ms(), turn.monitor);
        let Some(monitor) = ending.first("monitor", [key], Monitor::read)?.filter(|it| it.edition == turn.edition)
        else {
            ending.change("end_turn", params![turn.key, now, failure, 0])?;
            return Ok(ending.commit()?);
        };
        let (subject, mut bytes) = (monitor.subject(), 0);
        let mut end = TurnEnd { monitor, tally: Tally::default(), changes: Vec::new(), described: Vec::new() };
        if let Some((comparison, watched)) = comparison {
            comparison.keep(&ending, key, |change| {
                if !end.monitor.has_baseline {
                    return Ok(());
                }
                end.tally.count(change.change);
                if end.tally.total() <= KEPT_CHANGES {
                    let json = to_json(change);
                    ending.change("add_change", params![key, now, json.get()])?;
                    if end.changes.len() < TOLD_CHANGES && bytes + json.get().len() <= TOLD_BYTES {
                        bytes += json.get().len();
                        end.changes.push(json);
                    }
                }
                if end.described.len() < DESCRIBED_CHANGES {
                    end.described.push(change.describe(watched));
                }
                Ok(())
            })?;
        }
        if end.tally.total() > 0 {
            ending.change("trim_changes", params![key, KEPT_CHANGES])?;
        }
        ending.change("end_turn", params![turn.key, now, failure, end.tally.total()])?;
        let duration = now.saturating_sub(turn.started_at);
        ending.change("judge_monitor", params![key, now, failure, duration, comparison.is_some()])?;
        for NewNotice { url, is_trusted, body } in notices_of(end) {
            notices::add(&ending, &subject, &url, is_trusted, Some(&body))?;
        }
        Ok(ending.commit()?)
    }

    /// The newest first.
    pub fn turns(&self, monitor: &Monitor, most: u32) -> Result<Vec<Turn>> {
        Ok(self.db.all("turns", params![monitor.key, most], Turn::read)?)
    }

    /// Some of those that come before the latest `kept`.
    pub fn old_turns(&self, monitor: &Monitor, kept: u32) -> Result<Vec<Turn>> {
        Ok(self.db.all("old_turns", params![monitor.key, kept], Turn::read)?)
    }

    /// Some of those whose monitor has been removed.
    pub fn orphaned_turns(&self) -> Result<Vec<Turn>> {
        Ok(self.db.all("orphaned_turns", [], Turn::read)?)
    }

    /// The oldest first. A script's turn has one.
    pub fn runs_of_turn(&self, turn: &Turn) -> Result<Vec<Run>> {
        Ok(self.db.all("runs_of_turn", [turn.key], Run::read)?)
    }

    pub fn remove_turn(&self, turn: &Turn) -> Result<()> {
        Ok(self.db.change("remove_turn", [turn.key]).map(drop)?)
    }
}
