//! What is stored may come from behind a sign-in, so only its owner can read it, whatever the folder's mode.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::Path,
};

/// One that belongs to another user is that user's to change.
fn restrict(path: &Path) {
    if let Ok(mode) = fs::metadata(path).map(|metadata| metadata.permissions().mode())
        && mode & 0o077 != 0
    {
        let _ = fs::set_permissions(path, Permissions::from_mode(mode & 0o700));
    }
}

pub(crate) fn make_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    restrict(path);
    Ok(())
}

/// SQLite gives a database's further files the mode of the first.
pub fn make_private_database(path: &Path) -> io::Result<()> {
    // One that exists must not be opened: closing it would drop the locks of this process's connections.
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    for extension in ["db", "db-wal", "db-shm"] {
        restrict(&path.with_extension(extension));
    }
    Ok(())
}
