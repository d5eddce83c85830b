//! Writing and repairing scripts, from examples or with the user's model. Every script that it makes is tried through
//! `protocol::Executor`, as any other is run. The model's key stays in this crate.
//!
//! Internal to tabwarden: this crate has no stable API.

mod document;
mod examples;
mod fix;
mod model;
mod repair;
mod revision;
mod rows;
mod survey;
mod tools;
mod trial;
mod write;

pub use document::DocumentKind;
pub use examples::{Example, Examples, Inferred, Question, by_example, picture};
pub use fix::RepairTarget;
pub use model::Model;
pub use repair::{Keep, Repair, Repairer};
pub use revision::keep_beside;
pub use rows::Rows;
pub use trial::Trials;
pub use write::{Goal, Written, write};

/// A sentence that names the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl From<tabwarden_jobs::Error> for Error {
    fn from(error: tabwarden_jobs::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<tabwarden_telemetry::Error> for Error {
    fn from(error: tabwarden_telemetry::Error) -> Self {
        Self(error.to_string())
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// Tells the user of progress.
pub type Say = fn(&str);
