//! The handle through which the rest of the program runs attempts.

use std::{
    io,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use actix::{Actor, Addr, System};
use tabwarden_egress::Egress;
use tabwarden_protocol::{
    Attempt, AttemptEvent, Cause, Code, Executor, Fault, Outcome, Pending,
    inspect::{Answer, Inspect, Snapshot},
    json::to_json,
    syscall::TabId,
};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tracing::{field, info, info_span};

use crate::{
    browser::Browser,
    call::record_fault,
    guest::Template,
    pool::{Backends, Execute, Forget, Pool, Shutdown, SystemMonitor, TakePicture, TakeSnapshot, starting_capacity},
    services::{BrowserChoice, Services},
};

pub struct EngineOptions {
    /// The program that becomes a guest process when it is given the worker argument.
    pub guest_exe: PathBuf,
    pub browser: BrowserChoice,
    /// A guest waits while this is full.
    pub events: mpsc::Sender<AttemptEvent>,
    pub egress: Egress,
    /// Where the engine makes its folder for profiles and scratch files.
    pub temporary: PathBuf,
}

impl EngineOptions {
    pub fn new(guest_exe: PathBuf, events: mpsc::Sender<AttemptEvent>) -> Self {
        Self {
            guest_exe,
            browser: BrowserChoice::default(),
            events,
            egress: Egress::system(),
            temporary: std::env::temp_dir(),
        }
    }

    fn into_pool(self, capacity: Arc<AtomicUsize>) -> Pool {
        let Self { guest_exe, browser, events, egress, temporary } = self;
        let services = Arc::new(Services::new(guest_exe.clone(), browser, events, egress, temporary));
        let (for_browsers, mut monitor) = (services.clone(), SystemMonitor::default());
        let backends = Backends {
            launch_browser: Box::new(move |number, page_bytes, light| {
                Browser::launch(for_browsers.clone(), number, page_bytes, light)
            }),
            spawn_guest: Box::new(move |attempt, template| Template::fork(template, &guest_exe, attempt)),
            read_system: Box::new(move |browsers| monitor.read(browsers)),
        };
        Pool::new(services, backends, capacity)
    }
}

#[derive(Clone)]
pub struct Engine {
    pool: Addr<Pool>,
    capacity: Arc<AtomicUsize>,
    stopped: CancellationToken,
}

impl Engine {
    /// Starts the actors on a thread of their own, so that nothing the caller does can delay a deadline.
    pub fn start(options: EngineOptions) -> io::Result<Self> {
        let capacity = Arc::new(AtomicUsize::new(starting_capacity()));
        let stopped = CancellationToken::new();
        let (started, pool) = std::sync::mpsc::sync_channel(1);
        let (published, on_exit) = (capacity.clone(), stopped.clone().drop_guard());
        thread::Builder::new().name("engine".to_owned()).spawn(move || {
            let _on_exit = on_exit;
            let system = System::new();
            let _ = started.send(system.block_on(async { options.into_pool(published).start() }));
            system.run()
        })?;
        Ok(Self { pool: pool.recv().map_err(io::Error::other)?, capacity, stopped })
    }

    /// Cancels what still runs, and returns when no browser, worker or temporary file is left.
    pub async fn shutdown(&self) {
        self.pool.do_send(Shutdown);
        self.stopped.cancelled().await;
    }

    async fn attempt(&self, attempt: Attempt, cancel: CancellationToken) -> Outcome {
        let span = info_span!(
            "attempt",
            number = attempt.number,
            engine = %attempt.engine,
            trial = attempt.is_trial.then_some(true),
            timeout_ms = attempt.timeout.map(|timeout| timeout.as_millis() as u64),
            "error.type" = field::Empty,
            error.message = field::Empty,
            error.location = field::Empty,
            status = field::Empty,
        );
        // A caller that stops waiting has cancelled.
        let cancel = cancel.child_token();
        let _unwanted = cancel.clone().drop_guard();
        let (reply, outcome) = oneshot::channel();
        self.pool.do_send(Execute { attempt, cancel, span: span.clone(), reply });
        let stopped = |_| Fault::new(Code::SYS_FAILED, "the engine has stopped").caused_by(Cause::Fatal).into();
        let outcome: Outcome = outcome.await.unwrap_or_else(stopped);
        if let Some(fault) = &outcome.fault {
            record_fault(&span, fault);
        }
        if let Some(evidence) = &outcome.evidence {
            info!(name: "evidence", parent: &span, json = to_json(evidence).get());
        }
        // The status ends the span, which a closing context may hold for a while longer.
        let status = match &outcome.fault {
            None => "completed",
            Some(fault) if fault.cause == Cause::Cancelled => "cancelled",
            Some(_) => "failed",
        };
        span.record("status", status);
        outcome
    }
}

impl Executor for Engine {
    fn execute(&self, attempt: Attempt, cancel: CancellationToken) -> Pending<'_, Outcome> {
        Box::pin(self.attempt(attempt, cancel))
    }

    fn capacity(&self) -> usize {
        self.capacity.load(Ordering::Relaxed)
    }

    fn forget(&self, id: &str) {
        self.pool.do_send(Forget(id.to_owned()));
    }
}

impl Inspect for Engine {
    fn snapshot(&self) -> Answer<Snapshot> {
        let asked = self.pool.send(TakeSnapshot);
        Box::pin(async move { asked.await.ok() })
    }

    fn picture(&self, session: u64, tab: TabId) -> Answer<String> {
        let asked = self.pool.send(TakePicture { session, tab });
        Box::pin(async move { asked.await.ok()? })
    }
}
