//! What one execution's calls share, and what the host makes of its end.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    sync::Arc,
    time::Duration,
};

use actix::Addr;
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use tabwarden_browser::Tenant;
use tabwarden_config::Limits;
use tabwarden_egress::Witness;
use tabwarden_protocol::{
    Attempt, BasicAuth, Cause, Code, Fault, FirstPage, JobPage, LinkBase, Outcome,
    json::to_json,
    syscall::ContextOpen,
    wire::{Finished, HostFrame, Start},
};
use tokio::{sync::Semaphore, time::Instant};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{Assignment, Worker, enqueue::Enqueued, files::Files, outbox::Outbox, tabs::Tabs};
use crate::{
    call::Ending,
    loads::{LoadLog, Rules},
    pool::Services,
    session::{Join, Leave, Network, Session, Sibling, Tab, session_failed},
};

/// The large bodies that one execution reads at once.
const LARGE_BODIES: usize = 4;

pub struct Execution {
    pub attempt: Attempt,
    pub deadline: Option<Instant>,
    pub services: Arc<Services>,
    pub session: Addr<Session>,
    /// Its further contexts.
    siblings: RefCell<HashMap<u32, Addr<Session>>>,
    pub network: Network,
    pub witness: Witness,
    pub tenant: Arc<Tenant>,
    pub outbox: Arc<Outbox>,
    pub ending: Ending,
    /// Cancelled when the execution takes no more calls.
    pub closed: CancellationToken,
    pub files: Files,
    pub tabs: Tabs,
    /// Fair, so that calls which a script did not await still take effect in their order.
    pub enqueued: tokio::sync::Mutex<Enqueued>,
    /// For the links of the job's own page, if that was fetched.
    pub fetched_base: RefCell<Option<LinkBase>>,
    pub large_bodies: Arc<Semaphore>,
    pub page: JobPage,
    /// The page's URL, if it is one.
    pub url: Option<Url>,
    pub loads: Arc<Mutex<LoadLog>>,
    /// Counts the loads that the browser gave no id.
    pub unnamed_loads: Cell<u64>,
    /// The cause of the last fault of each code that the host gave the script.
    causes: RefCell<HashMap<Code, Cause>>,
}

impl Execution {
    pub fn begin(assignment: Assignment, home: Option<Tab>, worker: &Worker, witness: Witness) -> Result<Self, Fault> {
        let Assignment { id, attempt, services, session, network, .. } = assignment;
        let deadline = attempt.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let timeout_ms = attempt.timeout.and_then(|timeout| u64::try_from(timeout.as_millis()).ok());
        let mut page = attempt.page()?;
        let files = Files::new(&attempt, services.clone(), id)?;
        let url = page.url.as_deref().and_then(|url| Url::parse(url).ok());
        let blanked =
            page.url.take_if(|_| attempt.plan.first_page == FirstPage::Blank).map(|_| "about:blank".to_owned());
        let open_url = blanked.or_else(|| home.as_ref().filter(|_| page.url.is_none()).map(|home| home.page.url()));
        let (input, secrets) = (to_json(&attempt.input), attempt.identity.secrets.clone());
        worker.send(&HostFrame::Start(Start { input, secrets, timeout_ms, open_url }))?;

        let outbox = Arc::new(Outbox::new(worker.outgoing.clone(), attempt.plan.limits.heap_bytes()));
        let events = Arc::downgrade(&outbox);
        let has_user = services.browser.connect.is_some() || services.browser.headed;
        let loads = Arc::new(Mutex::new(LoadLog::new(url.clone(), Rules::of(&attempt, has_user))));
        let log = loads.clone();
        let tenant = Arc::new(Tenant {
            id,
            origin_headers: origin_headers(&attempt, url.as_ref()),
            events: Box::new(move |event| events.upgrade().is_some_and(|outbox| outbox.event(&event))),
            loads: Box::new(move |tab, event| log.lock().apply(tab, event)),
        });
        let ending = Ending::default();
        session.do_send(Join { tenant: tenant.clone(), ending: ending.clone(), witness: witness.clone() });
        Ok(Self {
            attempt,
            deadline,
            services,
            session,
            siblings: RefCell::default(),
            network,
            witness,
            tenant,
            outbox,
            ending,
            closed: CancellationToken::new(),
            files,
            tabs: Tabs::with_home(home),
            enqueued: Default::default(),
            fetched_base: RefCell::default(),
            large_bodies: Arc::new(Semaphore::new(LARGE_BODIES)),
            page,
            url,
            loads,
            unnamed_loads: Cell::default(),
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

    /// Ends the attempt from the host, where no `catch` of the script's can reach.
    pub fn fail(&self, fault: Fault) -> Fault {
        self.ending.end(fault.clone());
        fault
    }

    pub async fn ask<M: actix::Message<Result: Send> + Send + 'static>(&self, message: M) -> Result<M::Result, Fault>
    where
        Session: actix::Handler<M>,
    {
        self.ask_in(None, message).await
    }

    pub async fn ask_in<M>(&self, context: Option<u32>, message: M) -> Result<M::Result, Fault>
    where
        M: actix::Message<Result: Send> + Send + 'static,
        Session: actix::Handler<M>,
    {
        let answer = self.session_of(context)?.send(message).await;
        // The script may have closed the context meanwhile.
        answer.map_err(|_| self.session_of(context).err().unwrap_or_else(|| self.fail(session_failed())))
    }

    pub fn session_of(&self, context: Option<u32>) -> Result<Addr<Session>, Fault> {
        let Some(context) = context else { return Ok(self.session.clone()) };
        self.siblings
            .borrow()
            .get(&context)
            .cloned()
            .ok_or_else(|| Fault::new(Code::NEED_PAGE, "the context has been closed"))
    }

    pub async fn open_context(&self, asked: ContextOpen) -> Result<u32, Fault> {
        let (number, session) =
            self.ask(Sibling { who: self.tenant.id, attempt: self.attempt.clone(), asked }).await??;
        self.siblings.borrow_mut().insert(number, session);
        Ok(number)
    }

    pub fn close_context(&self, context: u32) {
        self.siblings
            .borrow_mut()
            .remove(&context)
            .into_iter()
            .for_each(|session| session.do_send(Leave(self.tenant.id)));
    }

    /// Takes note of a fault that is on its way to the script.
    pub fn note(&self, fault: &Fault) {
        if matches!(fault.cause, Cause::Lost | Cause::Fatal) {
            self.ending.end(fault.clone());
        } else if let Some(crash) = self.tabs.default_crash() {
            self.ending.end(crash);
        }
        self.causes.borrow_mut().insert(fault.code.clone(), fault.cause);
    }

    /// Makes `RETRY_REQUESTED` worth another attempt, if the script goes on to throw it.
    pub fn allow_retry(&self, after_ms: u32) {
        let after = Duration::from_millis(after_ms.into());
        self.causes.borrow_mut().insert(Code::RETRY_REQUESTED, Cause::Requested { after });
    }

    pub fn outcome_of(&self, Finished { result, error, pages }: Finished) -> Outcome {
        let limit = self.limits().result_bytes();
        if result.as_ref().is_some_and(|result| result.get().len() > limit.as_usize()) {
            return Fault::too_large("the job's result", limit).into();
        }
        // A script can throw any code, so only the host's own record of giving that code makes it worth a retry.
        let fault = error.map(|error| Fault {
            cause: self.causes.borrow().get(&error.code).copied().unwrap_or_default(),
            code: Code(format!("{:.100}", error.code).into()),
            message: format!("{:.20000}", error.message),
            reason: None,
        });
        let enqueued = match (&fault, self.enqueued.try_lock()) {
            (None, Ok(mut enqueued)) => std::mem::take(&mut enqueued.inputs),
            (None, Err(_)) => return Fault::bad_input("the script ended during `enqueue`; await it").into(),
            (Some(_), _) => Vec::new(),
        };
        Outcome { result, fault, enqueued, pages, ..Outcome::default() }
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
