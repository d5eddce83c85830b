//! What the parts of tabwarden say to each other: the syscall table, the frames between supervisor and guest,
//! error codes, attempts and job records. It does no I/O.
//!
//! Internal to tabwarden: this crate has no stable API.

mod attempt;
mod cache;
pub mod challenge;
mod content;
mod context_features;
mod engine;
mod enqueued;
mod fault;
pub mod inspect;
pub mod json;
mod link;
pub mod markup;
mod page_event;
mod page_kind;
mod program;
mod record;
mod refresh;
mod service;
mod session;
pub mod sign_in;
mod site;
pub mod syscall;
mod test_host;
pub mod wire;
mod write;

pub use attempt::*;
pub use cache::*;
pub use content::ResponseKind;
pub use context_features::{ContextFeatures, HttpCredentials};
pub use engine::PageEngine;
pub use enqueued::Enqueued;
pub use fault::{Cause, Code, Fault, Reason};
pub use link::{LinkBase, normalize_escapes, page_identity, route_of};
pub use page_event::PageEvent;
pub use page_kind::{PageKind, stable_hash};
pub use program::{Layout, PROJECT_MOUNT, Program, Resolved, is_packaged};
pub use record::{JobRecord, JobStatus};
pub use refresh::{forward_of, is_immediate_refresh};
pub use service::{InputSchema, JobPage, Service, URI_COMPONENT};
pub use session::{SessionOwner, SessionRef, SessionScope};
pub use site::same_site;
pub use test_host::TestHost;
pub use write::{WriteLog, is_graphql_query};
