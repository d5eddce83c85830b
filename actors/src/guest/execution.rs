//! What all the calls of one execution share.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    sync::Arc,
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use tabwarden_browser::{Holder, LoadEvent, web_url};
use tabwarden_config::Limits;
use tabwarden_egress::{AttemptCache, EgressLog};
use tabwarden_protocol::{
    Attempt, BasicAuth, Cause, Code, Fault, JobPage, PageEngine, PageKind, Pending, Reason, WriteLog, wire::ScriptError,
};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::outbox::Outbox;
use crate::{
    call::{AbortSignal, ExecutionId},
    loads::{LoadLog, Rules},
    network::Network,
    services::Services,
    writes::WriteTracker,
};

pub struct Execution {
    pub attempt: Attempt,
    pub deadline: Option<Instant>,
    pub services: Arc<Services>,
    pub network: Network,
    pub log: EgressLog,
    pub holder: Arc<Holder>,
    pub outbox: Arc<Outbox>,
    pub abort: AbortSignal,
    /// Cancelled when the execution takes no more calls.
    pub closed: CancellationToken,
    pub page: JobPage,
    /// The page's URL, if it is one.
    pub url: Option<Url>,
    pub loads: Arc<Mutex<LoadLog>>,
    pub writes: Option<Arc<WriteTracker>>,
    pub cache: Option<Arc<AttemptCache>>,
    /// Of the pages that a trial has loaded in a light engine.
    pub page_kind: Option<Arc<Mutex<PageKind>>>,
    pub has_only_read: Cell<bool>,
    pub was_own_page_denied: Cell<bool>,
    /// The cause and the reason of the last fault of each code that the supervisor gave the script.
    causes: RefCell<HashMap<Code, (Cause, Option<Reason>)>>,
}

impl Execution {
    pub fn new(
        id: ExecutionId,
        attempt: Attempt,
        services: Arc<Services>,
        network: Network,
        outbox: Outbox,
    ) -> Result<Self, Fault> {
        let page = attempt.page()?;
        let url = page.url.as_deref().and_then(|url| Url::parse(url).ok());
        let outbox = Arc::new(outbox);
        let loads = Arc::new(Mutex::new(LoadLog::new(url.clone(), Rules::of(&attempt, services.browser.has_user()))));
        let abort = AbortSignal::default();
        let writes = if attempt.is_trial { Some(Arc::new(TrialWrites) as _) } else { attempt.writes.clone() };
        let cache = services.egress.cache_for(&attempt, &network.route);
        // The cache must know a write even where nothing else need.
        let writes = writes.or_else(|| cache.as_ref().map(|_| Arc::new(UnrecordedWrites) as _));
        let page_kind =
            (attempt.is_trial && attempt.engine != PageEngine::Chromium).then(Arc::<Mutex<PageKind>>::default);
        let writes = writes.map(|log| Arc::new(WriteTracker::new(log, abort.clone())));
        let (events, log, tracker) = (Arc::downgrade(&outbox), loads.clone(), writes.clone());
        let holder = Arc::new(Holder {
            id,
            origin_headers: origin_headers(&attempt, url.as_ref()),
            events: Box::new(move |event| events.upgrade().is_some_and(|outbox| outbox.event(&event))),
            loads: Box::new(move |tab, event| {
                if let (Some(tracker), LoadEvent::Committed { .. }) = (&tracker, &event) {
                    tracker.committed(tab);
                }
                log.lock().apply(tab, event);
            }),
            writes: writes.clone().map(|tracker| tracker as _),
            cache: cache.clone().map(|cache| cache as _),
            markup: page_kind
                .clone()
                .map(|kind| Box::new(move |url: &Url, html: &str| kind.lock().add_page(url, html)) as _),
        });
        Ok(Self {
            deadline: attempt.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            attempt,
            services,
            network,
            log: EgressLog::new(tracing::Span::current()),
            holder,
            outbox,
            abort,
            closed: CancellationToken::new(),
            page,
            url,
            loads,
            writes,
            cache,
            page_kind,
            has_only_read: Cell::new(true),
            was_own_page_denied: Cell::default(),
            causes: RefCell::default(),
        })
    }

    pub fn limits(&self) -> &Limits {
        &self.attempt.plan.limits
    }

    pub fn close(&self) {
        self.closed.cancel();
        self.outbox.close();
    }

    /// Ends the attempt from outside the script, where no `catch` can reach.
    pub fn fail(&self, fault: Fault) -> Fault {
        self.abort.end(fault.clone());
        fault
    }

    /// A URL that the policy lets a tab load.
    pub fn loadable(&self, url: &str) -> Result<Url, Fault> {
        let url = web_url(url)?;
        if url.has_host() {
            self.services
                .egress
                .check(&self.network.route, &url, &self.log)
                .inspect_err(|fault| self.note_failed_load(&url, fault))?;
        }
        Ok(url)
    }

    pub fn note_failed_load(&self, asked: &Url, fault: &Fault) {
        if fault.code == Code::NET_DENIED && self.loads.lock().is_own(asked) {
            self.was_own_page_denied.set(true);
        }
    }

    /// Takes note of a fault that is on its way to the script.
    pub fn note(&self, fault: &Fault) {
        if ends_attempt(fault) {
            self.abort.end(fault.clone());
        }
        self.causes.borrow_mut().insert(fault.code.clone(), (fault.cause, fault.reason));
    }

    /// Makes `RETRY_REQUESTED` worth another attempt, if the script goes on to throw it.
    pub fn allow_retry(&self, after_ms: u32) {
        let after = Duration::from_millis(after_ms.into());
        self.causes.borrow_mut().insert(Code::RETRY_REQUESTED, (Cause::Requested { after }, None));
    }

    /// A script can throw any code, so only our own record of giving that code makes it worth a retry.
    pub fn fault_of(&self, ScriptError { code, message, location }: ScriptError) -> Fault {
        let (cause, reason) = self.causes.borrow().get(&code).copied().unwrap_or_default();
        Fault {
            cause,
            reason,
            location: location.map(|location| format!("{location:.300}").into()),
            ..Fault::new(Code(format!("{code:.100}").into()), format!("{message:.20000}"))
        }
    }
}

/// Whether no `catch` may see it.
pub fn ends_attempt(fault: &Fault) -> bool {
    matches!(fault.cause, Cause::Lost | Cause::Fatal) || fault.code == Code::NEEDS_BROWSER
}

struct TrialWrites;

impl WriteLog for TrialWrites {
    fn store(&self, request: Option<String>) -> Pending<'_, Result<(), Fault>> {
        Box::pin(std::future::ready(request.map_or(Ok(()), |request| Err(Fault::trial_would_act(&request)))))
    }
}

struct UnrecordedWrites;

impl WriteLog for UnrecordedWrites {
    fn store(&self, _: Option<String>) -> Pending<'_, Result<(), Fault>> {
        Box::pin(std::future::ready(Ok(())))
    }
}

fn origin_headers(attempt: &Attempt, url: Option<&Url>) -> Vec<(String, Vec<(String, String)>)> {
    let identity = &attempt.identity;
    let basic = identity.auth.iter().map(|BasicAuth { origin, user, password }| {
        let credentials = BASE64_STANDARD.encode(format!("{user}:{password}"));
        (origin.clone(), vec![("Authorization".to_owned(), format!("Basic {credentials}"))])
    });
    let own = url
        .filter(|_| !identity.headers.is_empty())
        .map(|url| (url.origin().ascii_serialization(), identity.headers.clone()));
    basic.chain(own).collect()
}
