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

use crate::Executable;

/// Such a folder is locked while its engine lives, so one whose lock is free was left by a killed one.
const PREFIX: &str = "tabwarden-engine.";

pub struct Workspace {
    parent: PathBuf,
    made: Mutex<Option<(TempDir, File)>>,
}

impl Workspace {
    /// Nothing is made until something needs a place.
    pub fn new(parent: PathBuf) -> Self {
        Self { parent: std::path::absolute(&parent).unwrap_or(parent), made: Mutex::default() }
    }

    /// A browser from a snap sees only its own folder.
    pub fn of_snap(browser: &Executable) -> Option<Self> {
        let folder = browser.snap_folder(&std::env::home_dir()?)?;
        fs::create_dir_all(&folder).ok().map(|()| Self::new(folder))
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
        loop {
            let folder =
                tempfile::Builder::new().prefix(PREFIX).permissions(private.clone()).tempdir_in(&self.parent)?;
            // Another engine's sweep may come between the making and the locking.
            let lock = match File::open(&folder) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened?,
            };
            lock.lock()?;
            if folder.path().exists() {
                let (parent, owner) = (self.parent.clone(), lock.metadata()?.uid());
                tokio::task::spawn_blocking(move || sweep(&parent, owner));
                return Ok((folder, lock));
            }
        }
    }

    pub fn remove(&self) {
        // A killed engine's browser that was still starting may have made its folder again since the first sweep.
        if let Some((_, lock)) = self.made.lock().take()
            && let Ok(metadata) = lock.metadata()
        {
            sweep(&self.parent, metadata.uid());
        }
    }
}

fn sweep(parent: &Path, owner: u32) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == owner)
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
