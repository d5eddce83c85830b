//! Monitors, and the changes that they have seen. What a definition means is the server's business.

use std::{fs::File, path::PathBuf};

use rusqlite::{Row, params};
use serde::Serialize;
use serde_json::Value;
use tabwarden_protocol::json::Json;

use super::{Named, Store, json_column};
use crate::{Error, Result};

pub struct NewMonitor {
    pub name: String,
    pub owner: String,
    /// That of the settings file which has it.
    pub folder: Option<String>,
    pub definition: Value,
    pub is_paused: bool,
    pub due_ms: u64,
    /// Without this, a monitor that it replaces keeps its time.
    pub is_rescheduled: bool,
    /// The rows of the one that it replaces are no longer compared with.
    pub starts_afresh: bool,
}

#[derive(Clone)]
pub struct Monitor {
    pub key: i64,
    pub name: String,
    pub owner: String,
    pub folder: Option<PathBuf>,
    pub definition: Value,
    pub edition: u64,
    pub has_baseline: bool,
    pub is_paused: bool,
    pub is_asked: bool,
    pub due_ms: u64,
    /// Why its last turn failed.
    pub failure: Option<String>,
    pub success_ms: Option<u64>,
}

#[derive(Clone)]
pub struct MonitorGauges {
    pub name: String,
    pub is_up: bool,
    pub duration_ms: u64,
    pub success_ms: Option<u64>,
}

#[derive(Serialize)]
pub struct StoredChange {
    pub id: i64,
    pub at: u64,
    #[serde(flatten)]
    pub change: indexmap::IndexMap<String, Json>,
}

impl Monitor {
    pub const MOST: u64 = 10_000;
    /// Matches the `subject` of every monitor.
    pub const SUBJECTS: &str = "monitor *";

    pub(super) fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            key: row.get("key")?,
            name: row.get("name")?,
            owner: row.get("owner")?,
            folder: row.get::<_, Option<String>>("folder")?.map(Into::into),
            definition: json_column(row, row.as_ref().column_index("definition")?)?,
            edition: row.get("edition")?,
            has_baseline: row.get("has_baseline")?,
            is_paused: row.get("paused")?,
            is_asked: row.get("asked")?,
            due_ms: row.get("due_ms")?,
            failure: row.get("failure")?,
            success_ms: row.get("success_ms")?,
        })
    }

    /// What its notices are stored under.
    pub fn subject(&self) -> String {
        format!("monitor {}", self.key)
    }
}

impl Store {
    /// The right to run this folder's monitors, which one process has at a time.
    pub fn lock_monitors(&self) -> Result<Option<File>> {
        let path = self.lock_path("monitors");
        let lock = File::create(&path).map_err(Error::file("open", &path))?;
        Ok(lock.try_lock().is_ok().then_some(lock))
    }

    /// `owner`'s, or everyone's.
    pub fn monitors(&self, owner: Option<&str>) -> Result<Vec<Monitor>> {
        Ok(self.db.all("monitors", [owner], Monitor::read)?)
    }

    pub fn monitor(&self, key: i64) -> Result<Option<Monitor>> {
        Ok(self.db.first("monitor", [key], Monitor::read)?)
    }

    pub fn monitor_named(&self, name: &str) -> Result<Option<Monitor>> {
        Ok(self.db.first("monitor_named", [name], Monitor::read)?)
    }

    pub fn count_monitors(&self) -> Result<u64> {
        Ok(self.db.one("count_monitors", [], |row| row.get(0))?)
    }

    /// Of those that are not paused and have had a turn.
    pub fn monitor_gauges(&self) -> Result<Vec<MonitorGauges>> {
        Ok(self.db.all("monitor_gauges", [], |row| {
            let (name, is_up, duration_ms, success_ms) = row.try_into()?;
            Ok(MonitorGauges { name, is_up, duration_ms, success_ms })
        })?)
    }

    pub fn save_monitor(&mut self, new: &NewMonitor) -> Result<Monitor> {
        let NewMonitor { name, owner, folder, definition, is_paused, due_ms, is_rescheduled, starts_afresh } = new;
        let saving = self.db.transaction()?;
        let values = params![name, owner, folder, definition.to_string(), is_paused, due_ms, is_rescheduled];
        let key: i64 = saving.one("save_monitor", values, |row| row.get(0))?;
        for step in ["next_edition", "forget_rows", "forget_jobs"].iter().filter(|_| *starts_afresh) {
            saving.change(step, [key])?;
        }
        let saved = saving.one("monitor", [key], Monitor::read)?;
        saving.commit()?;
        Ok(saved)
    }

    pub fn pause_monitor(&self, monitor: &Monitor, is_paused: bool) -> Result<()> {
        Ok(self.db.change("pause_monitor", params![monitor.key, is_paused]).map(drop)?)
    }

    pub fn ask_for_turn(&self, monitor: &Monitor) -> Result<()> {
        Ok(self.db.change("ask_for_turn", [monitor.key]).map(drop)?)
    }

    /// Its turns stay, as orphans, until their runs have been removed.
    pub fn remove_monitor(&mut self, monitor: &Monitor) -> Result<()> {
        let removal = self.db.transaction()?;
        for step in ["remove_monitor", "forget_rows", "forget_jobs"] {
            removal.change(step, [monitor.key])?;
        }
        removal.change("trim_changes", [monitor.key, 0])?;
        removal.change("remove_notices", [monitor.subject()])?;
        Ok(removal.commit()?)
    }

    /// The newest first, from the one after `before`.
    pub fn changes(&self, monitor: &Monitor, before: Option<i64>, most: u32) -> Result<Vec<StoredChange>> {
        Ok(self.db.all("changes", params![monitor.key, before, most], |row| {
            Ok(StoredChange { id: row.get(0)?, at: row.get(1)?, change: json_column(row, 2)? })
        })?)
    }
}
