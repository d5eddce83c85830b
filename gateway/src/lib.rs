//! Browsers for Playwright's and Puppeteer's own programs. Each connection is one attempt, with a browser to itself.
//! It knows neither HTTP nor the store.
//!
//! Internal to tabwarden: this crate has no stable API.

mod browsers;
mod connection;
mod downloads;
mod filter;
mod pipe;
mod profile;
mod relay;
mod supervision;
mod view;

pub use browsers::Gateway;
pub use connection::Connection;
pub use relay::{Relay, accept_key};
