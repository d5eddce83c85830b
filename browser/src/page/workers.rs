//! A context's service workers and shared workers. They belong to no page, so no page's session holds their requests.

use crate::PageStatus;
use std::sync::{Arc, Weak};

use chromiumoxide_cdp::cdp::{
    browser_protocol::{
        browser::GetVersionParams,
        fetch::EnableParams,
        target::{CloseTargetParams, DetachFromTargetParams},
    },
    js_protocol::runtime::{EvaluateParams, RunIfWaitingForDebuggerParams},
};
use serde_json::value::RawValue;
use tabwarden_protocol::{Fault, syscall::Watch};

use super::{
    Interception, Page,
    intercept::{HeldRequest, Paused, origin_of},
};
use crate::{
    cdp_browser::TargetInfo,
    context::ContextState,
    in_page::NO_PRELOAD,
    transport::{Listener, Reply, Session},
};

pub(crate) const SERVICE_WORKER: &str = "service_worker";
pub(crate) const SHARED_WORKER: &str = "shared_worker";

#[derive(Default)]
pub(crate) struct Workers {
    all: Vec<Arc<Worker>>,
    /// Set once a page of the context has had credentials or routes, or has had its writes held.
    intercepting: bool,
}

struct Worker {
    context: Weak<ContextState>,
    session: Session,
    target_id: String,
    origin: String,
    is_service: bool,
}

fn detach(parent: &Session, session: &Session) {
    parent.send(DetachFromTargetParams { session_id: Some(session.id.to_string().into()) });
}

/// Chromium holds back the request for a service worker's own script only for a session that came through the page.
/// That session is let go once the context's own, which is announced at the same moment, has been set up.
pub(super) async fn release_script_request(page: Session, worker: Session) {
    let _ = page.browser().send(GetVersionParams {}).await;
    worker.send(RunIfWaitingForDebuggerParams {});
    detach(&page, &worker);
}

impl ContextState {
    pub(crate) fn worker_attached(self: &Arc<Self>, session: Session, info: TargetInfo) {
        let worker = Arc::new(Worker {
            context: Arc::downgrade(self),
            session,
            target_id: info.target_id,
            origin: origin_of(&info.url),
            is_service: info.r#type == SERVICE_WORKER,
        });
        worker.session.listen(worker.clone());
        self.workers.lock().all.push(worker.clone());
        worker.start(self);
    }

    /// Holds the workers' requests from now on. Each reply comes once that is so for its worker.
    pub(super) fn intercept_workers(&self) -> Vec<Reply> {
        let mut workers = self.workers.lock();
        if std::mem::replace(&mut workers.intercepting, true) {
            return Vec::new();
        }
        workers.all.iter().map(|worker| worker.intercept()).collect()
    }

    /// A worker cannot end while we are attached to it.
    pub(crate) fn release_workers(&self) {
        for worker in std::mem::take(&mut *self.workers.lock()).all {
            detach(&self.browser, &worker.session);
        }
    }
}

impl Worker {
    fn intercept(&self) -> Reply {
        if self.is_service {
            self.session.send(EvaluateParams::new(NO_PRELOAD));
        }
        self.session.send(EnableParams::default())
    }

    fn start(&self, context: &ContextState) {
        context.hear_worker_traffic(&self.session);
        let workers = context.workers.lock();
        // A shared worker that is running cannot be intercepted any more.
        if workers.intercepting || !self.is_service {
            self.intercept();
        }
        self.session.send(RunIfWaitingForDebuggerParams {});
        let others = workers.all.iter().filter(|other| other.is_service && other.origin != self.origin);
        let others: Vec<_> = others.cloned().collect();
        drop(workers);
        // Chromium never stops an idle worker that we are attached to. One that is needed again restarts.
        let pages = context.pages();
        for unused in others.iter().filter(|other| !pages.iter().any(|page| page.interception().shows(&other.origin))) {
            context.browser.send(CloseTargetParams::new(unused.target_id.clone()));
        }
    }

    /// The browser does not say for which tab a worker asks. It is one that awaits the same URL, if there is one.
    fn request_paused(&self, context: &ContextState, paused: Paused) {
        let mut pages = context.pages();
        let held = HeldRequest::new(
            &self.session,
            &paused,
            pages.iter().filter_map(|page| page.interception().holder()).collect(),
        );
        pages.retain(|page| page.interception().shows(&self.origin));
        let rank =
            |page: &&Page| (page.interception().awaits(paused.url()), page.interception().has_routes(), page.id());
        match pages.iter().max_by_key(rank) {
            Some(page) => page.interception().decide(held, paused),
            None => held.proceed_unrouted(context, &paused),
        }
    }
}

impl Listener for Worker {
    fn event(&self, _: &Session, method: &str, params: &RawValue) {
        let Some(context) = self.context.upgrade() else { return };
        match method {
            "Fetch.requestPaused" => {
                if let Ok(paused) = serde_json::from_str(params.get()) {
                    self.request_paused(&context, paused);
                }
            }
            // So the browser names a restart.
            "Inspector.targetReloadedAfterCrash" => self.start(&context),
            _ => context.look_for_credentials(method, params),
        }
    }

    fn ended(&self, session: &Session, _: &Fault) {
        if let Some(context) = self.context.upgrade() {
            context.workers.lock().all.retain(|worker| worker.session != *session);
        }
    }
}

impl Interception<'_> {
    /// Whether one of its frames is at `origin`, or on its way there.
    fn shows(self, origin: &str) -> bool {
        self.page
            .state()
            .frames
            .all()
            .flat_map(|frame| [&frame.url, &frame.request.url])
            .any(|url| origin_of(url) == origin)
    }

    fn awaits(self, url: &str) -> bool {
        let kept = format!("{url:.200}");
        self.page.state().frames.requests_in_flight().any(|other| other == kept)
    }

    fn has_routes(self) -> bool {
        self.page.state().watches(Watch::Routes)
    }
}
