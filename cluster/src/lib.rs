//! Attempts that run on other machines. [`Cluster`] is an executor that hands each attempt to NATS JetStream, and
//! [`work`] takes them from there to a local one. The submitter's store stays the record, and only it retries.
//!
//! Internal to tabwarden: this crate has no stable API.

mod broker;
mod submitter;
mod wire;
mod worker;

pub use broker::{Broker, check_submitter};
pub use submitter::Cluster;
pub use worker::{WorkerOptions, work};
