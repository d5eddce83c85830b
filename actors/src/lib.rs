//! The actors that run an attempt, behind `Engine::execute`. They do not know where jobs come from.
//!
//! A call goes Guest → Lease → Target → the browser's transport. A Session owns the leases of one browser context,
//! and the Pool owns sessions, workers and Browsers. They all share one thread, and no handler blocks it.
//!
//! Internal to tabwarden: this crate has no stable API.

mod browser;
mod call;
mod cookies;
mod engine;
mod guest;
mod lease;
mod ledger;
mod loads;
mod pool;
mod roster;
mod session;
mod target;
mod workspace;

pub use engine::{BrowserChoice, Engine, EngineOptions};
