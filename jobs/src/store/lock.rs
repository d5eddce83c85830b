//! One owner for a run at a time. The system frees the lock when its process dies, however it dies.

use std::{
    fs::{File, TryLockError},
    path::PathBuf,
    time::Duration,
};

use super::{Run, Store};
use crate::{Error, Result};

/// The right to change a run.
pub struct OwnedRun {
    pub run: Run,
    lock: File,
    /// Whether the last owner died, as opposed to stopping in good order.
    pub(crate) owner_died: bool,
}

impl OwnedRun {
    /// Says, for the next owner, whether jobs left claimed were lost with this process. The mark is the file's length
    /// and takes no room, so it can be cleared on a full disk, where the claims themselves cannot be given back.
    pub(crate) fn mark_working(&self, working: bool) {
        // Without the mark, lost jobs merely run again uncounted.
        let _ = self.lock.set_len(working.into());
    }
}

impl Store {
    pub(super) fn lock_path(&self, id: &str) -> PathBuf {
        self.folder.join("locks").join(id)
    }

    pub(super) fn lock(&self, id: &str) -> Result<File> {
        let path = self.lock_path(id);
        let lock =
            File::options().write(true).create(true).truncate(false).open(&path).map_err(Error::file("open", &path))?;
        // A listing of runs holds each lock for an instant, and so does a child that a dead owner was just starting.
        for _ in 0..25 {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(Error::file("lock", &path)(error)),
            }
        }
        Err(Error::Refused(format!("run {id} is running in another process; wait for that to end, or stop it")))
    }

    pub fn own(&self, run: &Run) -> Result<OwnedRun> {
        self.own_with(run.key, self.lock(&run.id)?)
    }

    pub(super) fn own_with(&self, key: i64, lock: File) -> Result<OwnedRun> {
        let owner_died = lock.metadata().is_ok_and(|file| file.len() > 0);
        Ok(OwnedRun { run: self.run_by_key(key)?, lock, owner_died })
    }

    pub(super) fn is_owned(&self, run: &Run) -> bool {
        File::open(self.lock_path(&run.id)).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }
}
