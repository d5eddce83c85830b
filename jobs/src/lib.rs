//! Where jobs come from and where their results go: input files, the store, the queue, retries, the crawl frontier
//! and exports. It runs attempts through `protocol::Executor`, and knows no actors, CDP or QuickJS.
//!
//! Internal to tabwarden: this crate has no stable API.

mod error;
#[cfg(test)]
mod fixture;
mod input;
mod output;
mod profile;
pub mod queue;
mod runner;
mod secrets;
mod spec;
mod store;
mod summary;

pub use error::{Error, Result};
pub use input::{InputFile, RowShape, with_scheme};
pub use output::{Output, check_writable, write_json_lines};
pub use profile::{read_profile, write_profile};
pub use runner::{Batch, Ending, Observers};
pub use secrets::{Masker, Secrets, read_secrets};
pub use spec::RunSpec;
pub use store::{Counts, Loaded, OwnedRun, Run, RunState, Store, Waiting};
pub use summary::Summary;
