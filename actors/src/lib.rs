//! The actors that run an attempt, behind `Engine::execute`. They do not know where jobs come from.
//!
//! A call goes Guest → Lease → Target → the page's back end. A Session owns the leases of one browser context, and the
//! Pool owns sessions and the templates of guest processes. They all share one thread, and no handler blocks it.
//!
//! Each module uses only those of the groups before its own.
//!
//! Internal to tabwarden: this crate has no stable API.

mod call;
mod connect;
mod cookies;
mod loads;
mod registry;

mod ledger;
mod network;
mod services;
mod target;
mod writes;

mod html;
mod lease;
mod lightpanda;

mod browser;

mod browser_pool;

mod session;

mod guest;

mod pool;

mod engine;

#[cfg(test)]
mod tests;

pub use engine::{Engine, EngineOptions};
pub use services::BrowserChoice;
