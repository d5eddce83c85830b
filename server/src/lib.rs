//! tabwarden as a shared service: many callers' runs on one executor, behind an HTTP API, a dashboard and MCP tools.
//! It does not know how an attempt runs.
//!
//! Internal to tabwarden: this crate has no stable API.

mod http;
mod hub;
mod keys;
mod mcp;
mod monitors;
mod notices;
mod options;
mod refusal;
mod services;
mod stores;

pub use http::{Control, Listener, Site};
pub use hub::{Hub, HubOptions};
pub use keys::{Keyring, MAIN, Role, create_key, new_key};
pub use mcp::serve_stdio;
pub use notices::{Notifier, notice_address, notice_body};
pub use refusal::Refusal;
pub use services::{Folder, script_service};
