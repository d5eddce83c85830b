use std::path::PathBuf;

use anyhow::Context;
use tabwarden_actors::{BrowserChoice, Engine, EngineOptions};
use tabwarden_config::Settings;
use tabwarden_protocol::AttemptEvent;
use tokio::sync::mpsc;

/// This program, which is also what runs scripts.
pub fn worker_exe() -> anyhow::Result<PathBuf> {
    std::env::current_exe().context("cannot find tabwarden's own program file")
}

pub fn start(settings: &Settings, events: mpsc::Sender<AttemptEvent>) -> anyhow::Result<Engine> {
    let browser = BrowserChoice {
        path: settings.browser.clone(),
        headed: settings.headed.unwrap_or(false),
        connect: settings.connect.clone(),
    };
    Engine::start(EngineOptions { browser, ..EngineOptions::new(worker_exe()?, events) })
        .context("cannot start the engine")
}
