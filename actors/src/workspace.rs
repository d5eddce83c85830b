//! The one temporary folder of an engine, which holds its browsers' profiles and its jobs' scratch files.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use tabwarden_protocol::{Cause, Code, Fault};
use tempfile::TempDir;

const PREFIX: &str = "tabwarden-";
/// Locked while the engine lives, so a folder whose lock is free was left by a killed one.
const LOCK_NAME: &str = "engine.lock";

pub struct Workspace {
    parent: PathBuf,
    made: Mutex<Option<(TempDir, File)>>,
}

impl Workspace {
    /// Nothing is made until something needs a place.
    pub fn new(parent: PathBuf) -> Self {
        Self { parent, made: Mutex::default() }
    }

    pub fn place(&self, name: &str) -> Result<PathBuf, Fault> {
        let mut made = self.made.lock();
        let (folder, _) = match &mut *made {
            Some(made) => made,
            None => made.insert(self.make().map_err(|error| {
                let message =
                    format!("could not make a folder in {} ({error}); set TMPDIR to another", self.parent.display());
                Fault::new(Code::SYS_FAILED, message).caused_by(Cause::Fatal)
            })?),
        };
        Ok(folder.path().join(name))
    }

    fn make(&self) -> io::Result<(TempDir, File)> {
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(&self.parent)?;
        // It takes its name only once it is locked, or another engine's sweep could come in between.
        let lock = tempfile::NamedTempFile::new_in(&folder)?;
        lock.as_file().lock()?;
        let lock = lock.persist(folder.path().join(LOCK_NAME))?;
        let (parent, owner) = (self.parent.clone(), lock.metadata()?.uid());
        tokio::task::spawn_blocking(move || sweep(&parent, owner));
        Ok((folder, lock))
    }

    pub fn remove(&self) {
        self.made.lock().take();
    }
}

fn sweep(parent: &Path, owner: u32) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == owner)
            && File::open(entry.path().join(LOCK_NAME)).is_ok_and(|lock| lock.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
