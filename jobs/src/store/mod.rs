//! The data folder: one SQLite database for all runs, a lock file for each, and the jobs' artifacts.

mod browse;
mod engines;
mod keys;
mod loading;
mod lock;
mod monitors;
mod notices;
mod prune;
mod records;
mod runs;
mod search;
mod served;
mod services;
mod sql;
#[cfg(test)]
mod tests;
mod turns;

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

pub use browse::{FailureGroup, FillRates, RunGroup, Waiting};
pub use engines::EngineUse;
pub use keys::StoredKey;
pub(crate) use loading::insert_job;
pub use loading::{Loaded, Source};
pub use lock::OwnedRun;
pub use monitors::{Monitor, MonitorGauges, NewMonitor, StoredChange};
pub use notices::{NewNotice, Notice, Undelivered};
pub use records::Selection;
pub(crate) use records::{StoredJob, json_column};
pub use runs::{Counts, Run, RunState};
use rusqlite::{Connection, TransactionBehavior};
pub use search::{Needle, Search, SearchPage};
pub use served::Job;
pub use services::{NewService, SavedService};
pub(crate) use sql::Named;
pub use turns::{Turn, TurnEnd};

use crate::{
    Error, Result,
    private::{make_private_database, make_private_folder},
};

/// The version that the first of `MIGRATIONS` makes. Each further one adds 1.
const FIRST_VERSION: usize = 2;
const MIGRATIONS: &[&str] = &[include_str!("../../sql/schema-2.sql"), include_str!("../../sql/migration-3.sql")];

/// One connection to a data folder. Any number of processes may each have some.
pub struct Store {
    pub(crate) db: Connection,
    folder: PathBuf,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_with(folder, MIGRATIONS).inspect(|store| prune::set_room_aside(&store.folder))
    }

    fn open_with(folder: &Path, migrations: &[&str]) -> Result<Self> {
        let unusable = |error| {
            let folder = folder.display();
            Error::Refused(format!("cannot use the data folder {folder}: {error}; choose another with --data-dir"))
        };
        let folder = std::path::absolute(folder).map_err(unusable)?;
        ["locks", "artifacts"].iter().try_for_each(|name| make_private_folder(&folder.join(name))).map_err(unusable)?;
        // SQLite does not wait for a rival when it first turns on WAL.
        let opening = File::open(folder.join("locks")).map_err(unusable)?;
        opening.lock().map_err(unusable)?;

        make_private_database(&folder.join("store.db")).map_err(unusable)?;
        let mut db = Connection::open(folder.join("store.db"))?;
        db.busy_handler(Some(wait_for_rival))?;
        db.set_prepared_statement_cache_capacity(sql::STATEMENTS.len());
        let version: usize = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let latest = FIRST_VERSION + migrations.len() - 1;
        if version > latest {
            return Err(Error::Refused(format!(
                "the store in {} is of version {version}, from a newer tabwarden; upgrade, or choose another folder \
                 with --data-dir",
                folder.display()
            )));
        }
        if version == 0 {
            // An empty file has nothing to lose, and syncs would be most of a first run's start-up time.
            db.pragma_update(None, "synchronous", "off")?;
            db.pragma_update(None, "auto_vacuum", "incremental")?;
            db.pragma_update(None, "journal_mode", "wal")?;
        }
        if version < latest {
            let upgrade = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            migrations[(version + 1).saturating_sub(FIRST_VERSION)..]
                .iter()
                .try_for_each(|migration| upgrade.execute_batch(migration))?;
            upgrade.pragma_update(None, "user_version", latest)?;
            upgrade.commit()?;
        }
        db.execute_batch(include_str!("../../sql/connection.sql"))?;
        db.set_transaction_behavior(TransactionBehavior::Immediate);
        Ok(Self { db, folder })
    }

    /// The folder that holds a folder of artifacts for each of the run's jobs.
    pub fn artifacts_dir(&self, run: &Run) -> PathBuf {
        self.folder.join("artifacts").join(&run.id)
    }
}

/// Looks again every millisecond, for a minute. SQLite's own growing pauses would let a busy rival starve this process.
fn wait_for_rival(tries: i32) -> bool {
    std::thread::sleep(Duration::from_millis(1));
    tries < 60_000
}

pub fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}
