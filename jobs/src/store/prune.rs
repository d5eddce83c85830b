//! Removing runs, which must work on a full disk too.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, params};

use super::{Named, OwnedRun, Store};
use crate::{Error, Result};

/// SQLite needs room to delete, so this much is set aside in a file that `prune` gives up first.
const RESERVE_BYTES: usize = 2 << 20;
const RESERVE: &str = "locks/reserve";
const ROWS_AT_ONCE: u32 = 5000;
const PAGES_AT_ONCE: u32 = 2000;

/// Where there is no room for it, there is no reserve.
pub(super) fn set_room_aside(folder: &Path) {
    let path = folder.join(RESERVE);
    let Ok(mut file) = File::create_new(&path) else { return };
    #[cfg(target_os = "linux")]
    if rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, RESERVE_BYTES as u64).is_ok() {
        return;
    }
    if file.write_all(&vec![0; RESERVE_BYTES]).is_err() {
        let _ = fs::remove_file(path);
    }
}

impl Error {
    pub fn is_disk_full(&self) -> bool {
        let Self::Store(error) = self else { return false };
        matches!(error.sqlite_error_code(), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
    }
}

impl Store {
    /// The next `open` sets the room aside again.
    pub fn open_to_prune(folder: &Path) -> Result<Self> {
        let _ = fs::remove_file(folder.join(RESERVE));
        Self::open_with(folder, super::MIGRATIONS)
    }

    /// Removes a run, and gives its room back to the disk.
    pub fn prune(&mut self, owned: OwnedRun) -> Result<()> {
        self.remove_run(owned)?;
        let mut pages = PAGES_AT_ONCE;
        while self.within_room(&mut pages, give_back)? > 0 {}
        self.empty_log();
        Ok(())
    }

    /// Removes a run with its results and artifacts, in steps short enough for other processes to work meanwhile.
    pub fn remove_run(&mut self, owned: OwnedRun) -> Result<()> {
        let run = &owned.run;
        let hidden = self.db.change("set_whole", params![run.key, false]);
        // Even if that failed: this is what makes room for it.
        let artifacts = self.artifacts_dir(run);
        match fs::remove_dir_all(&artifacts) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(Error::file("remove", &artifacts)(error));
            }
            _ => {}
        }
        hidden.or_else(|_| self.db.change("set_whole", params![run.key, false]))?;
        let mut rows = ROWS_AT_ONCE;
        for step in ["prune_calls", "prune_failures", "prune_outcomes", "prune_queue", "prune_jobs", "prune_seen"] {
            while self.within_room(&mut rows, |db, rows| db.change(step, params![run.key, rows]))? > 0 {}
        }
        for step in ["prune_engine_notes", "prune_notices", "prune_holds", "prune_spec", "prune_run"] {
            self.within_room(&mut 2, |db, _| db.change(step, [run.key]))?;
        }
        let lock = self.lock_path(&run.id);
        fs::remove_file(&lock).map_err(Error::file("remove", &lock))
    }

    /// Takes a step of `size`, or of as much less as the disk has room for.
    fn within_room(
        &mut self,
        size: &mut u32,
        step: impl Fn(&Connection, u32) -> rusqlite::Result<usize>,
    ) -> Result<usize> {
        let mut has_emptied_log = false;
        loop {
            match step(&self.db, *size).map_err(Error::from) {
                Err(error) if error.is_disk_full() && !(has_emptied_log && *size == 1) => {
                    self.empty_log();
                    *size = if std::mem::replace(&mut has_emptied_log, true) { size.div_ceil(8) } else { *size };
                }
                done => return done,
            }
        }
    }

    /// It waits for no reader, and so may leave some of the log.
    fn empty_log(&mut self) {
        let _ = self.db.busy_timeout(Duration::ZERO);
        let _ = self.db.pragma(None, "wal_checkpoint", "truncate", |_| Ok(()));
        let _ = self.db.busy_handler(Some(super::wait_for_rival));
    }
}

/// Shortens the file, and gives the number of pages by which it did.
fn give_back(db: &Connection, most_pages: u32) -> rusqlite::Result<usize> {
    let mut pages = 0;
    db.pragma(None, "incremental_vacuum", most_pages, |_| {
        pages += 1;
        Ok(())
    })?;
    Ok(pages)
}
