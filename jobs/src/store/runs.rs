//! Making and finding runs.

use std::fmt;

use rusqlite::{Connection, Row, params};
use serde::Serialize;
use tabwarden_protocol::json::to_json;

use super::{Named, OwnedRun, Store, json_column, loading::cuts_column, now_ms};
use crate::{Error, Masker, Purpose, Result, RunSpec, queue::Skipped, read_secrets, secrets::Sealed};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub total: u64,
    pub completed: u64,
    pub failed: u64,
    pub cancelled: u64,
    /// Enqueued inputs that a crawl limit turned away, repeats included.
    pub left_out: u64,
    #[serde(skip_serializing_if = "Skipped::is_empty")]
    pub skipped: Skipped,
    /// Indexes that `total` leaves out: those of tentative jobs, and of jobs that were dropped.
    #[serde(skip)]
    pub(crate) unlisted: u64,
    /// Completed jobs, in the order of `PageEngine`.
    #[serde(skip)]
    pub(crate) by_engine: [u64; 3],
}

impl Counts {
    pub fn finished(&self) -> u64 {
        self.completed + self.failed + self.cancelled
    }

    pub fn unfinished(&self) -> u64 {
        self.total - self.finished()
    }

    pub(crate) fn next_index(&self) -> u64 {
        self.total + self.unlisted
    }

    pub(crate) fn save(&self, db: &Connection, run: i64) -> Result<()> {
        let Self { total, completed, failed, cancelled, left_out, unlisted, skipped, by_engine } = self;
        let ([html, light, chromium], now) = (by_engine, now_ms());
        let skipped = (!skipped.is_empty()).then(|| to_json(skipped).to_string());
        let row =
            params![run, total, completed, failed, left_out, now, cancelled, unlisted, html, light, chromium, skipped];
        db.change("set_counts", row)?;
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunState {
    Running,
    /// It has jobs left, and can be resumed.
    Stopped,
    Finished,
    /// Storing its input, or pruning it, was cut short.
    Incomplete,
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Stopped => "stopped",
            Self::Finished => "finished",
            Self::Incomplete => "incomplete",
        })
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    #[serde(skip)]
    pub(crate) key: i64,
    pub id: String,
    pub name: Option<String>,
    pub script: String,
    /// Milliseconds since the epoch.
    pub created_at: u64,
    pub updated_at: u64,
    /// The time for which it has had jobs to do and a process to do them.
    #[serde(skip)]
    pub busy_ms: u64,
    #[serde(skip)]
    whole: bool,
    pub counts: Counts,
    /// The key that asked a server for it.
    #[serde(skip)]
    pub owner: Option<String>,
    /// The service whose calls are its jobs.
    #[serde(skip)]
    pub service: Option<String>,
}

impl Run {
    pub(super) fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            key: row.get("key")?,
            id: row.get("id")?,
            name: row.get("name")?,
            script: row.get("script")?,
            created_at: row.get("created_ms")?,
            updated_at: row.get("changed_ms")?,
            busy_ms: row.get("busy_ms")?,
            whole: row.get("whole")?,
            owner: row.get("owner")?,
            service: row.get("service")?,
            counts: Counts {
                total: row.get("total")?,
                completed: row.get("completed")?,
                failed: row.get("failed")?,
                cancelled: row.get("cancelled")?,
                left_out: row.get("left_out")?,
                skipped: json_column(row, row.as_ref().column_index("skipped")?)?,
                unlisted: row.get("unlisted")?,
                by_engine: [row.get("in_html")?, row.get("in_lightpanda")?, row.get("in_chromium")?],
            },
        })
    }

    pub(crate) fn requeue_failed(&mut self, db: &Connection) -> Result<()> {
        db.change("end_idleness", params![self.key, now_ms()])?;
        for step in ["requeue_failed", "forget_failed", "forget_failures"] {
            db.change(step, [self.key])?;
        }
        self.counts.failed = 0;
        self.counts.save(db, self.key)
    }

    pub fn job_id(run_id: &str, index: u64) -> String {
        format!("{run_id}-{index}")
    }
}

impl Store {
    /// A run with no jobs yet. Its spec is stored without credentials or the values of secrets.
    pub fn create_run(&mut self, spec: &RunSpec, name: Option<&str>, masker: &Masker) -> Result<OwnedRun> {
        let id = format!("{:012x}", fastrand::u64(..1 << 48));
        let lock = self.lock(&id)?;
        let text = serde_json::to_string(&spec.storable())
            .map_err(|error| Error::Refused(format!("cannot store the run's options: {error}")))?;
        let sealed = masker.seal(text);
        let creation = self.db.transaction()?;
        let (purpose, service, repeatable) = match spec.caller.as_ref().map(|caller| &caller.purpose) {
            Some(Purpose::Batch { idempotency }) => (Some("batch"), None, idempotency.clone()),
            Some(Purpose::Service { name }) => (Some("service"), Some(name), None),
            Some(Purpose::Session { .. }) => (Some("session"), None, None),
            Some(Purpose::Connection { .. }) => (Some("batch"), None, None),
            Some(Purpose::Turn { .. }) => (Some("monitor"), None, None),
            None => (None, None, None),
        };
        let turn = if let Some(Purpose::Turn { turn, .. }) = spec.purpose() { Some(turn) } else { None };
        let (owner, (repeat_key, hash)) = (spec.caller.as_ref().map(|caller| &caller.key), repeatable.unzip());
        let row = params![id, name, spec.label(), now_ms(), owner, purpose, service, repeat_key, hash, turn];
        let key: i64 = creation.one("insert_run", row, |row| row.get(0))?;
        creation.change("insert_spec", params![key, sealed.masked, cuts_column(&sealed)])?;
        creation.commit()?;
        self.own_with(key, lock)
    }

    /// Stores the program of `changed` in place of the run's. Its other options stay.
    pub fn replace_program(&mut self, owned: &mut OwnedRun, changed: &RunSpec, masker: &Masker) -> Result<()> {
        let (program, source_file) = (changed.program.clone(), changed.source_file.clone());
        let spec = RunSpec { program, source_file, ..self.spec(&owned.run)? };
        let sealed = masker.seal(serde_json::to_string(&spec).map_err(Error::Damaged)?);
        let change = self.db.transaction()?;
        change.change("insert_spec", params![owned.run.key, sealed.masked, cuts_column(&sealed)])?;
        change.change("set_script", params![owned.run.key, spec.label()])?;
        Ok(change.commit()?)
    }

    pub(super) fn run_by_key(&self, key: i64) -> Result<Run> {
        self.db.first("run", [key], Run::read)?.ok_or_else(|| Error::Refused("the run has just been pruned".into()))
    }

    /// The run as it stands now.
    pub fn refresh(&self, run: &Run) -> Result<Run> {
        self.run_by_key(run.key)
    }

    /// The run with this id, or the latest with this name, or the latest of all.
    pub fn find_run(&self, wanted: Option<&str>) -> Result<Run> {
        self.db.first("find_run", [wanted], Run::read)?.ok_or_else(|| {
            let folder = self.folder.display();
            Error::Refused(match wanted {
                Some(wanted) => format!("there is no run `{wanted}` in {folder}; `tabwarden runs` lists them"),
                None => format!("there is no run in {folder} yet; start one with `tabwarden run`"),
            })
        })
    }

    /// As [`Self::find_run`], for a run whose jobs are to be used.
    pub fn find_whole_run(&self, wanted: Option<&str>) -> Result<Run> {
        let run = self.find_run(wanted)?;
        let id = &run.id;
        match self.state(&run) {
            _ if run.whole => Ok(run),
            RunState::Running => Err(Error::Refused(format!("run {id} is still reading its input; try again shortly"))),
            _ => Err(Error::Refused(format!(
                "run {id} was stopped while reading its input; start it again with `tabwarden run`"
            ))),
        }
    }

    /// The latest runs with this name, the newest first.
    pub fn namesakes(&self, name: &str, most: u32) -> Result<Vec<Run>> {
        Ok(self.db.all("namesakes", params![name, most], Run::read)?)
    }

    /// The newest first.
    pub fn runs(&self) -> Result<Vec<Run>> {
        Ok(self.db.all("runs", [], Run::read)?)
    }

    pub fn state(&self, run: &Run) -> RunState {
        match run.counts.unfinished() {
            0 if run.whole => RunState::Finished,
            _ if self.is_owned(run) => RunState::Running,
            _ if run.whole => RunState::Stopped,
            _ => RunState::Incomplete,
        }
    }

    /// Any secret that was cut out of the spec comes back from the environment.
    pub fn spec(&self, run: &Run) -> Result<RunSpec> {
        let sealed = self.sealed_spec(run)?;
        let secrets = read_secrets(sealed.cuts.iter().map(|cut| &cut.name))?;
        serde_json::from_str(&sealed.open(&secrets)).map_err(Error::Damaged)
    }

    /// With its secrets masked, to be shown.
    pub fn masked_spec(&self, run: &Run) -> Result<RunSpec> {
        serde_json::from_str(&self.sealed_spec(run)?.masked).map_err(Error::Damaged)
    }

    fn sealed_spec(&self, run: &Run) -> Result<Sealed> {
        Ok(self.db.one("spec", [run.key], |row| Ok(Sealed { masked: row.get(0)?, cuts: json_column(row, 1)? }))?)
    }

    /// Queues the failed jobs again, each with all of its retries.
    pub fn retry_failed(&mut self, owned: &mut OwnedRun) -> Result<()> {
        let change = self.db.transaction()?;
        owned.run.requeue_failed(&change)?;
        Ok(change.commit()?)
    }
}
