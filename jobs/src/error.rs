use std::{io, path::Path};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What stops a whole command, as opposed to one job.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A sentence that names the cause and the next step.
    #[error("{0}")]
    Refused(String),
    #[error("the run has stopped")]
    Stopped,
    #[error("stdout was closed")]
    ReaderGone,
    #[error("the store failed: {0}{advice}", advice = store_advice(.0))]
    Store(rusqlite::Error),
    #[error("the store holds a value that cannot be read: {0}")]
    Damaged(serde_json::Error),
}

impl Error {
    /// For `map_err`, where `verb` is what could not be done to `path`.
    pub(crate) fn file(verb: &str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Refused(format!("cannot {verb} {}: {error}", path.display()))
    }
}

// Not `#[from]`, which would make the cause a source as well, and so print it twice.
impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Store(error)
    }
}

fn store_advice(error: &rusqlite::Error) -> &'static str {
    use rusqlite::ErrorCode::*;
    match error.sqlite_error_code() {
        Some(DiskFull | SystemIoFailure) => "; make room on the data folder's disk, as `tabwarden prune` does",
        Some(DatabaseBusy | DatabaseLocked) => "; another process has held it for a minute",
        Some(NotADatabase | DatabaseCorrupt | CannotOpen | ReadOnly) => "; choose another folder with --data-dir",
        _ => "",
    }
}
