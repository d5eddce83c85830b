use std::path::PathBuf;

use anyhow::{Context, bail};
use tabwarden_actors::{BrowserChoice, Engine, EngineOptions};
use tabwarden_config::Settings;
use tabwarden_jobs::with_scheme;
use tabwarden_protocol::AttemptEvent;
use tokio::sync::mpsc;

/// This program, which is also what runs scripts.
pub fn worker_exe() -> anyhow::Result<PathBuf> {
    std::env::current_exe().context("cannot find tabwarden's own program file")
}

/// Refuses browser settings that cannot be honoured.
pub fn check(settings: &Settings) -> anyhow::Result<()> {
    let sites = || settings.site.values();
    let has_display =
        ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty()));
    if settings.connect.is_none() {
        if settings.headed == Some(true) && cfg!(target_os = "linux") && !has_display {
            bail!("a visible browser needs a display, and DISPLAY is not set; use a desktop, `ssh -X` or xvfb-run");
        }
    } else if !settings.proxy.is_empty() || sites().any(|site| !site.proxy.is_empty()) {
        bail!("--connect cannot send your own browser's pages through a proxy; start that browser with --proxy-server");
    } else if settings.profile.is_some() || sites().any(|site| site.profile.is_some()) {
        bail!("with --connect, a profile would replace the cookies of your own browser; use one or the other");
    }
    Ok(())
}

pub fn start(settings: &Settings, events: mpsc::Sender<AttemptEvent>) -> anyhow::Result<Engine> {
    let browser = BrowserChoice {
        path: settings.browser.clone(),
        headed: settings.headed.unwrap_or(false),
        connect: settings.connect.as_deref().map(|address| with_scheme(address).into_owned()),
    };
    Engine::start(EngineOptions { browser, ..EngineOptions::new(worker_exe()?, events) })
        .context("cannot start the engine")
}
