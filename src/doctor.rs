//! `doctor`: what this machine has, lacks and should install. It tries things, rather than guess.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::Result;
use tabwarden_actors::Engine;
use tabwarden_browser::{locate, locate_lightpanda, renderers_are_sandboxed};
use tabwarden_config::Settings;
use tabwarden_egress::Egress;
use tabwarden_protocol::{
    Attempt, Executor, Fault, Input, PageEngine, Plan, Program, SessionOwner, SessionScope, inspect::Inspect,
};
use tabwarden_sandbox::protections;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    app,
    cli::Places,
    process::{Exit, runtime},
};

const ASK_USER_AGENT: &str = "return page.evaluate('navigator.userAgent')";

#[derive(Clone, Copy, PartialEq, Eq)]
enum CheckStatus {
    Ok,
    /// Jobs run, but slower or with less protection.
    Warning,
    /// Jobs that need it cannot run.
    Missing,
}

struct Finding(CheckStatus, &'static str, String);

pub fn doctor(places: &Places) -> Result<Exit> {
    let settings = places.settings(Settings::default())?;
    let (events, _unread) = mpsc::channel(1);
    let engine = app::start_engine(&settings, Egress::system(), events)?;
    let mut findings = runtime()?.block_on(async {
        // It keeps the trial's tab open, so that there is a renderer to look at.
        let owner = SessionOwner::default();
        let session = SessionScope::Kept(owner.reference());
        let findings = vec![
            scripts(&engine).await,
            browser(&engine, session, &settings).await,
            browser_sandbox(&engine).await,
            lightpanda(&engine, &settings).await,
        ];
        engine.shutdown().await;
        findings
    });
    findings.extend([window(), data_folder(&settings.data_dir())]);
    findings.extend(protections().into_iter().map(|protection| {
        let status = if protection.available { CheckStatus::Ok } else { CheckStatus::Warning };
        Finding(status, protection.name, protection.detail.to_string())
    }));

    let width = findings.iter().map(|Finding(_, subject, _)| subject.len()).max().unwrap_or_default();
    for Finding(status, subject, detail) in &findings {
        let mark = match status {
            CheckStatus::Ok => "ok",
            CheckStatus::Warning => "warning",
            CheckStatus::Missing => "MISSING",
        };
        println!("{mark:7}  {subject:width$}  {detail}");
    }
    let lacks = findings.iter().any(|Finding(status, ..)| *status == CheckStatus::Missing);
    Ok(if lacks { Exit::Partial } else { Exit::Success })
}

/// The text that a script returns.
async fn trial(engine: &Engine, session: SessionScope, page_engine: PageEngine, source: &str) -> Result<String, Fault> {
    let plan = Arc::new(Plan::new(source, Program::script("doctor.js", source)));
    // The trials write no artifacts.
    let attempt = Attempt::new("doctor", plan, Input::new(), Default::default());
    let attempt = Attempt { timeout: Some(Duration::from_secs(60)), session, engine: page_engine, ..attempt };
    let outcome = engine.execute(attempt, CancellationToken::new()).await;
    let text = outcome.result.and_then(|json| serde_json::from_str(json.get()).ok());
    outcome.fault.map_or(Ok(text.unwrap_or_default()), Err)
}

async fn scripts(engine: &Engine) -> Finding {
    match trial(engine, SessionScope::Fresh, PageEngine::Chromium, "return ''").await {
        Ok(_) => Finding(CheckStatus::Ok, "scripts", "one ran in a guest process".to_owned()),
        Err(fault) => Finding(CheckStatus::Missing, "scripts", fault.message),
    }
}

async fn browser(engine: &Engine, session: SessionScope, settings: &Settings) -> Finding {
    let finding = |status, detail| Finding(status, "browser", detail);
    let user_agent = match trial(engine, session, PageEngine::Chromium, ASK_USER_AGENT).await {
        Ok(user_agent) => user_agent,
        Err(fault) => return finding(CheckStatus::Missing, fault.message),
    };
    let version = user_agent.split(' ').find(|product| product.contains("Chrome/")).unwrap_or(&user_agent);
    match locate(settings.browser.as_deref(), false) {
        Ok(found) if found.is_shell() => {
            finding(CheckStatus::Ok, format!("{} ({version}) opened a tab", found.path.display()))
        }
        Ok(found) => {
            let advice = "the headless shell is several times faster (Debian: `apt install chromium-headless-shell`)";
            finding(CheckStatus::Warning, format!("{} ({version}) opened a tab, but {advice}", found.path.display()))
        }
        Err(_) => finding(CheckStatus::Ok, format!("{version} opened a tab")),
    }
}

async fn lightpanda(engine: &Engine, settings: &Settings) -> Finding {
    let tried = async {
        let path = locate_lightpanda(settings.lightpanda.as_deref()).await?;
        let name = trial(engine, SessionScope::Fresh, PageEngine::Lightpanda, ASK_USER_AGENT).await?;
        Ok::<_, Fault>(format!("{} ({name}) opened a tab in its jail", path.display()))
    };
    match tried.await {
        Ok(detail) => Finding(CheckStatus::Ok, "lightpanda", detail),
        Err(fault) => Finding(CheckStatus::Warning, "lightpanda", format!("--engine auto does without it: {fault}")),
    }
}

fn window() -> Finding {
    match locate(None, true) {
        Ok(found) => Finding(CheckStatus::Ok, "window", format!("{} serves login and --headed", found.path.display())),
        Err(fault) => Finding(CheckStatus::Warning, "window", format!("for login and --headed, {fault}")),
    }
}

async fn browser_sandbox(engine: &Engine) -> Finding {
    let browsers = engine.snapshot().await.unwrap_or_default().browsers;
    let (status, detail) = match browsers.iter().find_map(|browser| renderers_are_sandboxed(browser.process_id?)) {
        Some(true) => (CheckStatus::Ok, "on: a page's process runs under a seccomp filter"),
        _ if rustix::process::geteuid().is_root() => {
            (CheckStatus::Warning, "off, since Chromium refuses it as root; run as another user")
        }
        Some(false) => {
            (CheckStatus::Warning, "off; look for --no-sandbox in the script or settings that start the browser")
        }
        None => (CheckStatus::Warning, "not tested, since no page's process was found"),
    };
    Finding(status, "browser sandbox", detail.to_owned())
}

fn data_folder(folder: &Path) -> Finding {
    let shown = folder.display();
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(Path::new("."));
    match tempfile::tempfile_in(nearest) {
        Ok(_) => Finding(CheckStatus::Ok, "data folder", format!("{shown} can be written")),
        Err(error) => {
            Finding(CheckStatus::Missing, "data folder", format!("{shown}: {error}; choose another with --data-dir"))
        }
    }
}
