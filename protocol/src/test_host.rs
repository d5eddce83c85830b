//! What `tabwarden test` offers the jobs that run on its own machine.

use std::fmt::Debug;

use tabwarden_config::Limit;

use crate::{Fault, Pending, json::Json};

/// Paths start from the top of the project, and have no `.` or `..`. The calls on files block.
pub trait TestHost: Debug + Send + Sync + 'static {
    fn read(&self, path: &str, limit: Limit) -> Result<Vec<u8>, Fault>;

    fn write(&self, path: &str, bytes: &[u8], append: bool) -> Result<(), Fault>;

    /// A file's size, or `None` for a folder.
    fn size(&self, path: &str) -> Result<Option<u64>, Fault>;

    /// The names in a folder, sorted.
    fn list(&self, path: &str) -> Result<Vec<String>, Fault>;

    fn make_folder(&self, path: &str) -> Result<(), Fault>;

    fn remove(&self, path: &str) -> Result<(), Fault>;

    /// Hears how a job is getting on. The job goes on when this is ready.
    fn report(&self, job_id: &str, report: Json) -> Pending<'_, ()>;
}
