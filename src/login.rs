//! `login`: a person signs in once, and the session's cookies and storage become a profile.

use std::{io, thread};

use anyhow::{Context, Result, bail};
use tabwarden_config::{Rule, Settings};
use tabwarden_jobs::{JobEnv, RowShape, Secrets, read_profile, with_scheme, write_profile};
use tabwarden_protocol::{Attempt, Cause, Input, PageChecks, Plan, Program};

use crate::{
    app::{AppRuntime, Role},
    cli::{LoginArguments, Places},
    process::{Exit, Interrupt},
    terminal::{Terminal, say},
};

pub fn login(LoginArguments { url, settings }: LoginArguments, places: &Places) -> Result<Exit> {
    let url = with_scheme(&url).into_owned();
    let page = RowShape { url: Some(url.clone()), ..RowShape::default() }.typed_origin();
    let page = page.context("login takes the http or https address of the page on which to sign in")?;
    let mut settings = places.settings(settings)?;
    let site = settings.for_host(page.host_str().unwrap_or_default());
    let profile = site.profile.context("login needs --profile FILE, where it saves the sign-in")?;
    tabwarden_jobs::check_writable(&profile)?;
    // So that one profile can gather the sign-ins of several sites.
    let earlier = profile.exists().then(|| read_profile(&profile)).transpose()?;

    settings.allow.extend(Rule::origin_of(&page));
    settings.site.values_mut().for_each(|site| site.profile = None);
    let settings = Settings {
        profile: None,
        nats: None,
        cache: None,
        offline: None,
        headed: settings.headed.or(Some(true)),
        ..settings
    };
    let (app, events) = AppRuntime::start(&settings, places, Role::Plain)?;
    let program = Program::script("login.js", include_str!("login.js"));
    let env = JobEnv::new(settings, Secrets::new())?;
    let (plan, scratch) = (Plan { page_checks: PageChecks::Off, ..env.plan("login", program) }, tempfile::tempdir()?);
    let attempt = env.lone_attempt(plan, Input::from_iter([("url".into(), url.into())]), scratch.path().into());
    let mut attempt = Attempt { timeout: None, capture_state: true, ..attempt };
    attempt.identity.state = earlier.map(Into::into);

    let interrupt = Interrupt::catch();
    let is_done = interrupt.token.child_token();
    let on_enter = is_done.clone();
    // The end of stdin is no answer: there may be no terminal.
    thread::spawn(move || {
        io::stdin().read_line(&mut String::new()).is_ok_and(|read| read > 0).then(|| on_enter.cancel())
    });
    let signing_in = app.executor.execute(attempt, is_done);
    let outcome =
        app.runtime.block_on(Terminal::telling(env.message_masker.clone(), events, &interrupt.token, signing_in))?;

    if interrupt.token.is_cancelled() {
        return Ok(Exit::Interrupted);
    }
    let state = match (outcome.fault, outcome.state) {
        (Some(fault), _) if fault.cause == Cause::Lost => {
            bail!("the browser ended before its state was read; sign in again, and press Enter while it is still open")
        }
        (Some(fault), _) if fault.cause != Cause::Cancelled => bail!(env.message_masker.text(fault.message)),
        (_, Some(state)) if !state.cookies.is_empty() || !state.origins.is_empty() => state,
        _ => bail!("the site has set no cookies or storage, so nothing was saved; sign in before you press Enter"),
    };
    write_profile(&profile, &state)?;
    let (cookies, origins) = (state.cookies.len(), state.origins.len());
    say(&format!("Saved {} (cookies: {cookies}, origins with storage: {origins})", profile.display()));
    Ok(Exit::Success)
}
