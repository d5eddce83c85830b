//! Testing sites: spec files as jobs, an audit that needs no script, and the reports of both. They are ordinary stored
//! runs, and it does not know how their attempts run.
//!
//! Internal to tabwarden: this crate has no stable API.

mod audit;
mod env;
mod report;
mod sites;
mod specs;

pub use audit::{AuditOptions, USUAL_SLOW, audit};
pub use env::{Console, Served, TestEnv};
pub use report::{Reports, Verdict};
pub use sites::Site;
pub use specs::{ConfigOverrides, Shard, TestOptions, merge_reports, test};
