//! One attempt from its start to its outcome: what comes before its script, and after.

use std::{panic::AssertUnwindSafe, rc::Rc, sync::Arc, time::Duration};

use actix::Addr;
use futures_util::{FutureExt, future::join_all};
use tabwarden_browser::{Doubt, PageCommand};
use tabwarden_protocol::{
    Attempt, Cause, Code, Evidence, Fault, FirstPage, Outcome, SessionScope, json::to_json, wire::Start,
};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span, info_span};

use super::{
    actor::Guest,
    default_tab::find_kept,
    dispatch::Dispatcher,
    execution::{Execution, ends_attempt},
    outbox::Outbox,
    process::GuestProcess,
};
use crate::{
    call::{CallContext, ExecutionId, internal},
    lease::HeldTab,
    network::Network,
    registry::Registry,
    services::Services,
    session::{CaptureState, Leave, OpenedContext, SaveState, Session, context_of, session_failed},
};

/// How long a page has to give its picture and its HTML, or its storage, once the script has ended.
const LAST_READ_TIMEOUT: Duration = Duration::from_millis(1500);

pub struct Assignment {
    pub id: ExecutionId,
    pub attempt: Attempt,
    pub services: Arc<Services>,
    pub registry: Registry<Guest>,
    pub session: Addr<Session>,
    pub network: Network,
    pub process: GuestProcess,
    pub cancel: CancellationToken,
}

/// Runs an attempt, and cleans up after it even if it panics.
pub async fn run(assignment: Assignment) -> Outcome {
    let (id, session) = (assignment.id, assignment.session.clone());
    let ran = AssertUnwindSafe(run_script(assignment)).catch_unwind().await;
    session.do_send(Leave(id));
    ran.unwrap_or_else(|_| Err(crashed())).unwrap_or_else(Outcome::from)
}

fn crashed() -> Fault {
    internal(Code::GUEST_CRASHED, "guest")
}

async fn run_script(assignment: Assignment) -> Result<Outcome, Fault> {
    let Assignment { id, attempt, services, registry, session, network, process, cancel } = assignment;
    let kept_tab = find_kept(id, &attempt, &session).await?;
    let outbox = Outbox::new(process.outgoing.clone(), attempt.plan.limits.heap_bytes());
    let execution = Execution::new(id, attempt, services, network, outbox)?;
    let Execution { attempt, page, .. } = &execution;
    let start = Start {
        input: to_json(&attempt.input),
        engine: attempt.engine,
        secrets: attempt.identity.secrets.clone(),
        env: attempt.plan.env.clone(),
        timeout_ms: attempt.timeout.and_then(|timeout| u64::try_from(timeout.as_millis()).ok()),
        open_url: match page.url {
            Some(_) => (attempt.plan.first_page == FirstPage::Blank).then(|| "about:blank".to_owned()),
            None => kept_tab.as_ref().map(|tab| tab.page.url()),
        },
    };
    let calls = Rc::new(Dispatcher::new(execution, session, kept_tab)?);
    let outcome = Guest::run(calls.clone(), (process, start), cancel, &registry).await.ok_or_else(crashed)?;
    let mut outcome = calls.navigator.judge_pages(outcome).await;
    if let Some(writes) = &calls.execution.writes {
        writes.finish(outcome.fault.is_none()).await;
    }
    if let Err(fault) = check_browser(&calls, &outcome).await {
        outcome = Outcome { fault: Some(fault), result: None, enqueued: Vec::new(), ..outcome };
    }
    outcome.evidence = evidence(&calls, &outcome).await.map(Arc::new);
    if let Err(fault) = keep_state(&calls, &mut outcome).await {
        outcome = Outcome { fault: Some(fault), result: None, enqueued: Vec::new(), ..outcome };
    }
    if let Some(cache) = calls.execution.cache.clone() {
        let spoilers = [Code::BLOCKED, Code::LOGIN_REQUIRED, Code::RETRY_REQUESTED];
        cache.finish(outcome.fault.as_ref().is_some_and(|fault| spoilers.contains(&fault.code))).await;
    }
    let Execution { log, attempt, page_kind, has_only_read, .. } = &*calls.execution;
    let proxy_failure = log.proxy_failure().filter(|_| attempt.identity.proxy.is_some());
    let (page_kind, has_only_read) = (page_kind.as_ref().map(|kind| kind.lock().clone()), has_only_read.get());
    Ok(Outcome { denied: log.take_denied(), proxy_failure, page_kind, has_only_read, ..outcome })
}

/// Fails if the outcome may be the doing of a browser that has lost one of its processes.
async fn check_browser(
    Dispatcher { execution, contexts, leases, .. }: &Dispatcher,
    outcome: &Outcome,
) -> Result<(), Fault> {
    let doubt = match &outcome.fault {
        Some(fault) if matches!(fault.cause, Cause::Lost | Cause::Cancelled | Cause::Fatal) => return Ok(()),
        Some(fault) if [Code::TAB_CRASHED, Code::CDP_FAILED].contains(&fault.code) => Doubt::Crash,
        Some(fault) if [Code::JOB_TIMEOUT, Code::SYS_TIMEOUT, Code::WAIT_TIMEOUT].contains(&fault.code) => {
            Doubt::Timeout
        }
        _ => Doubt::None,
    };
    if doubt != Doubt::Crash && !leases.were_used() {
        return Ok(());
    }
    if let Ok(Some(context)) = contexts.own.send(OpenedContext).await {
        let span = if doubt == Doubt::None { Span::none() } else { info_span!("browser check") };
        context.check_browser(doubt).instrument(span).await?;
    }
    // A request that could not be recorded also ends the attempt, after its script has.
    execution.abort.fault().filter(ends_attempt).map_or(Ok(()), Err)
}

/// Of the page that a failure most likely concerns.
async fn evidence(Dispatcher { execution, leases, .. }: &Dispatcher, outcome: &Outcome) -> Option<Evidence> {
    let is_wanted = || match &outcome.fault {
        Some(fault) => matches!(fault.cause, Cause::Permanent | Cause::Transient { .. } | Cause::Requested { .. }),
        None => execution.attempt.rejects.as_ref().is_some_and(|rejects| rejects(outcome)),
    };
    let tab = leases
        .page_to_blame(outcome.fault.as_ref().map(|fault| &fault.code))
        .filter(|_| execution.limits().trace_bytes > 0 && !execution.attempt.is_trial && is_wanted())?;
    let reading = async {
        let cx = CallContext::internal("the page's picture", LAST_READ_TIMEOUT, CancellationToken::new());
        tab.run(PageCommand::Evidence, &cx).await.ok()?.decode().ok()?
    };
    reading.instrument(info_span!("evidence")).await
}

/// Puts the session's state in the outcome if that was asked for, and saves that of a shared session. Later jobs
/// depend on what this one did there, so it has not completed until that would outlive the browser.
async fn keep_state(calls: &Dispatcher, outcome: &mut Outcome) -> Result<(), Fault> {
    let Dispatcher { execution, contexts, leases, .. } = calls;
    let patience = Duration::from_millis(execution.limits().navigation_ms);
    if execution.attempt.capture_state && outcome.fault.as_ref().is_none_or(|fault| fault.cause == Cause::Cancelled) {
        let capture = async |with_databases| {
            timeout(patience, contexts.ask(None, CaptureState { with_databases }))
                .await
                .map_err(|_| session_failed())??
        };
        outcome.state = Some(match capture(true).await {
            // Databases that large are a cache, and the sign-in may well do without them.
            Err(fault) if fault.code == Code::TOO_LARGE => capture(false).await?,
            state => state?,
        });
    }
    let is_shared = matches!(execution.attempt.session, SessionScope::Shared(_));
    if !is_shared || outcome.fault.is_some() || execution.services.browser.connect.is_some() {
        return Ok(());
    }
    let cx = CallContext::internal("the page's storage", LAST_READ_TIMEOUT, CancellationToken::new());
    let storage_of = async |tab: HeldTab| tab.run(PageCommand::LocalStorage, &cx).await.ok()?.decode().ok();
    let own_tabs = leases.held_pages().into_iter().filter(|tab| context_of(tab.id()).is_none());
    let origins = join_all(own_tabs.map(storage_of)).await.into_iter().flatten().collect();
    timeout(patience, contexts.ask(None, SaveState(origins))).await.map_err(|_| session_failed())???;
    execution.abort.fault().filter(|fault| fault.cause == Cause::Lost).map_or(Ok(()), Err)
}
