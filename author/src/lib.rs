//! Writing and repairing scripts, from examples or with the user's model. Every script that it makes is tried through
//! `protocol::Executor`, as any other is run. The model's key stays in this crate.
//!
//! Internal to tabwarden: this crate has no stable API.

mod bench;
mod document;
mod examples;
mod model;
mod repair;
mod rows;
mod survey;
mod write;

pub use bench::Bench;
pub use document::DocumentKind;
pub use examples::{Example, by_example};
pub use model::Model;
pub use repair::{Doctor, Keep, Repair, repair};
pub use rows::Rows;
pub use write::{Goal, Written, write};

/// A sentence that names the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

pub type Result<T> = std::result::Result<T, Error>;

/// Tells the user of progress.
pub type Say = fn(&str);
