//! The guard and fetch against servers on loopback.

mod fetch;
mod fixtures;
mod guard;
mod proxies;
