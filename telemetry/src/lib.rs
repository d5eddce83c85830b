//! Seeing what jobs did: their traces, metrics and logs. It hears of jobs through `tracing` and the store, and does
//! not know how they run or how they are shown.
//!
//! Internal to tabwarden: this crate has no stable API.

mod backlog;
mod job_detail;
mod log;
mod metrics;
mod otlp;
mod recorder;
mod recording;
mod redact;
mod remote;
mod sampler;
mod status;
mod telemetry;
mod traces;

pub use job_detail::JobDetail;
pub use otlp::trace_parent;
pub use remote::{RemoteJob, adopt_recording};
pub use status::LiveStatus;
pub use telemetry::{Telemetry, TelemetryOptions};
pub use traces::Traces;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Refused(String),
    #[error("cannot use the stored traces: {0}")]
    Traces(#[from] rusqlite::Error),
    #[error(transparent)]
    Jobs(#[from] tabwarden_jobs::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub fn is_disk_full(&self) -> bool {
        use rusqlite::ErrorCode::{DiskFull, SystemIoFailure};
        match self {
            Self::Traces(error) => matches!(error.sqlite_error_code(), Some(DiskFull | SystemIoFailure)),
            Self::Jobs(error) => error.is_disk_full(),
            Self::Refused(_) | Self::Io(_) => false,
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

fn epoch_micros() -> u64 {
    std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}
