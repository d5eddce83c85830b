//! Why a request was not carried out.

use tabwarden_protocol::{Cause, Code, Fault};

pub type Result<T> = std::result::Result<T, Refusal>;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// As HTTP numbers them.
    pub status: u16,
    pub message: String,
}

impl Refusal {
    pub fn new(status: u16, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn bad(message: impl ToString) -> Self {
        Self::new(400, message)
    }

    /// Also for what belongs to another key, whose existence is none of the caller's business.
    pub fn unknown(what: &str, name: &str) -> Self {
        Self::new(404, format!("there is no {what} `{name:.100}`"))
    }

    pub fn unavailable(message: impl ToString) -> Self {
        Self::new(503, message)
    }
}

impl From<tabwarden_jobs::Error> for Refusal {
    fn from(error: tabwarden_jobs::Error) -> Self {
        Self::unavailable(error)
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault { cause: Cause::Fatal, .. } => Self::unavailable(fault),
            _ if fault.code == Code::TOO_LARGE => Self::new(413, fault),
            _ => Self::bad(fault),
        }
    }
}
