//! A connection as the one attempt of a job.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::json;
use tabwarden_egress::{EgressLog, Route};
use tabwarden_protocol::{Attempt, Cause, Code, Executor, Fault, Outcome, PageEngine, Pending, json::to_json};
use tokio::{sync::oneshot, time::timeout};
use tokio_util::sync::CancellationToken;
use tracing::{Span, field::Empty, info, info_span};

use crate::{Gateway, Relay, browsers::Browser, pipe::browser_lost, profile, relay::Ending, supervision::Supervision};

const PROFILE_TIMEOUT: Duration = Duration::from_secs(20);

type Handover = oneshot::Sender<Result<Relay, Fault>>;

/// When its job's turn comes, it hands a browser to whoever has the client's socket.
pub struct Connection {
    gateway: Arc<Gateway>,
    /// Whose room it shares.
    engine: Arc<dyn Executor>,
    handover: Mutex<Option<Handover>>,
}

impl Connection {
    pub fn new(
        gateway: Arc<Gateway>,
        engine: Arc<dyn Executor>,
    ) -> (Arc<Self>, oneshot::Receiver<Result<Relay, Fault>>) {
        let (handover, relay) = oneshot::channel();
        (Arc::new(Self { gateway, engine, handover: Mutex::new(Some(handover)) }), relay)
    }

    /// From now on its client waits for a browser, and no longer for room.
    pub fn has_begun(&self) -> bool {
        self.handover.lock().is_none()
    }
}

fn client_gone() -> Fault {
    Fault::new(Code::SYS_ABORTED, "the client went away before its turn")
}

async fn prepare(gateway: &Arc<Gateway>, attempt: &Attempt, log: &EgressLog) -> Result<Browser, Fault> {
    let (Attempt { plan, identity, .. }, mut browser) = (attempt, gateway.take().await?);
    if let Some(state) = &identity.state {
        timeout(PROFILE_TIMEOUT, profile::restore(&mut browser.pipe, state)).await.map_err(|_| browser_lost())??;
    }
    let (policy, upstream) = (plan.policy.clone(), identity.proxy.clone());
    browser.guard.set_log(log.clone());
    browser.guard.set_route(Route { policy, upstream, insecure: plan.insecure, is_offline: false });
    Ok(browser)
}

async fn run(
    gateway: Arc<Gateway>,
    attempt: Attempt,
    handover: Handover,
    span: Span,
    cancel: CancellationToken,
) -> Outcome {
    let log = EgressLog::new(span.clone());
    let prepared = cancel.run_until_cancelled(prepare(&gateway, &attempt, &log)).await;
    let Browser { process, pipe, guard, downloads } = match prepared {
        Some(Ok(browser)) => browser,
        Some(Err(fault)) => {
            let _ = handover.send(Err(fault.clone()));
            return fault.caused_by(Cause::Permanent).into();
        }
        None => return client_gone().caused_by(Cause::Cancelled).into(),
    };
    let (Attempt { job_id, plan, identity, artifacts_dir, .. }, (ended, ending)) = (attempt, oneshot::channel());
    let (shown, view, pictures) = gateway.views.show(job_id, process.id(), downloads.clone());
    let (own, cookies) = ((pipe.session, pipe.last_id), identity.state.as_deref().and_then(profile::cookies_of));
    let supervision = Supervision::new(own, process.id(), plan.limits.clone(), view.clone(), cookies, downloads);
    let relay = |stream| Relay {
        pipe: stream,
        unread: pipe.unread,
        supervision,
        plan: plan.clone(),
        view,
        pictures,
        span,
        cancel,
        ended,
    };
    drop(handover.send(pipe.stream.into_std().map(relay).map_err(|_| browser_lost())));

    let ending = ending.await;
    drop((shown, guard));
    let mut outcome = Outcome::from(client_gone());
    if let Ok(Ending { how, commands, refused, supervision }) = ending {
        let keep = move || supervision.downloads.keep(&supervision.folder, &artifacts_dir, &plan.limits);
        let kept = tokio::task::spawn_blocking(keep).await.unwrap_or_else(|error| Err(error.into()));
        let unkept =
            kept.as_ref().err().map(|why| Fault::new(Code::SYS_FAILED, format!("its downloads were not kept: {why}")));
        let result =
            how.as_ref().ok().map(|how| to_json(&json!({ "ending": how, "commands": commands, "refused": refused })));
        outcome =
            Outcome { result, fault: how.err().or(unkept), artifacts: kept.unwrap_or_default(), ..Outcome::default() };
    }
    let has_crashed = outcome.fault.as_ref().is_some_and(|fault| fault.code == Code::BROWSER_LOST);
    info!(name: "browser end", parent: None, reason = if has_crashed { "crashed" } else { "retired" });
    process.end().await;
    let proxy_failure = log.proxy_failure().filter(|_| identity.proxy.is_some());
    Outcome { denied: log.take_denied(), proxy_failure, engine: Some(PageEngine::Chromium), ..outcome }
}

impl Executor for Connection {
    fn execute(&self, attempt: Attempt, cancel: CancellationToken) -> Pending<'_, Outcome> {
        // The server's setup script comes this way too.
        if !attempt.session.is_kept() {
            return self.engine.execute(attempt, cancel);
        }
        Box::pin(async move {
            let Some(handover) = self.handover.lock().take() else { return client_gone().into() };
            let span = info_span!(
                "attempt",
                number = attempt.number,
                "error.type" = Empty,
                error.message = Empty,
                status = Empty
            );
            // A task of its own ends the browser, even if this future is dropped.
            let (gateway, stop) = (self.gateway.clone(), self.gateway.stopping.child_token());
            let _unwanted = stop.clone().drop_guard();
            let mut running = self.gateway.tasks.spawn(run(gateway, attempt, handover, span.clone(), stop.clone()));
            let ran = match cancel.run_until_cancelled(&mut running).await {
                Some(ran) => ran,
                None => {
                    stop.cancel();
                    running.await
                }
            };
            let outcome: Outcome = ran.unwrap_or_else(|_| browser_lost().into());
            if let Some(fault) = &outcome.fault {
                span.record("error.type", &*fault.code.0).record("error.message", fault.message.as_str());
            }
            let failed = |fault: &Fault| if fault.cause == Cause::Cancelled { "cancelled" } else { "failed" };
            span.record("status", outcome.fault.as_ref().map_or("completed", failed));
            outcome
        })
    }

    fn capacity(&self) -> usize {
        self.engine.capacity()
    }

    fn forget(&self, plan_id: &str) {
        self.engine.forget(plan_id);
    }
}
