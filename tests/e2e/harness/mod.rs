//! What a test gets: loopback sites, a scratch folder with the binary, and a view of its processes.

mod case;
mod client;
mod collector;
mod processes;
mod programs;
mod servers;
mod shop;
mod site;

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

pub use case::{Case, Finished, Running};
pub use client::Client;
pub use collector::Collector;
pub use processes::{Process, descendants, kill, processes};
pub use programs::{Display, OwnChrome, Proxy};
pub use servers::{Nats, Prometheus};
pub use shop::{Receiver, Shop};
pub use site::{Gate, Reply, Request, Site, tls_builder};

/// Gives a guest `codeOf(call)` and `messageOf(call)`, for calls that should fail. It is one line long.
pub const PRELUDE: &str = "const codeOf = call => call.then(() => 'no error', error => error.code), \
                           messageOf = call => call.then(() => 'no error', error => error.message);";

/// A script that gives the text at `input.url`, and needs no browser.
pub const FETCH: &str = "const { ok, url, text } = await sys.fetch({ url: input.url }); \
                         if (!ok) throw new Error(`${url} is missing`); return text;";

/// Where `make test` installs it.
pub const LIGHTPANDA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.tools/lightpanda/lightpanda");

/// What [`Site::echo`] answers for the rows of [`Case::urls`].
pub fn paths(count: usize) -> serde_json::Value {
    (0..count).map(|n| format!("/{n}")).collect()
}

/// Only a test that has already failed waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Waits for something that gives no event of its own.
#[track_caller]
pub fn until(what: &str, mut happened: impl FnMut() -> bool) {
    let end = Instant::now() + PATIENCE;
    while !happened() {
        assert!(Instant::now() < end, "timed out waiting for {what}");
        sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// The path of Chromium or Chrome, as opposed to the headless shell.
pub fn full_browser() -> String {
    tabwarden_browser::locate(None, true).unwrap().path.to_str().unwrap().to_owned()
}
