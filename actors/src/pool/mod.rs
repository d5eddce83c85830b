//! The Pool actor: gives each attempt a session and a worker, and each session room in a browser.

mod browsers;
mod capacity;
mod inspect;
mod runs;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use actix::{WeakAddr, prelude::*};
use tabwarden_config::Limits;
use tabwarden_egress::Egress;
use tabwarden_protocol::{Attempt, AttemptEvent, Outcome};
use tokio::{
    sync::{Semaphore, mpsc, oneshot},
    task::spawn_blocking,
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::{Instrument, Span};

use self::{
    browsers::Browsers,
    capacity::Gauges,
    runs::{KeptSession, Run, Venue},
};
pub use self::{
    capacity::starting_capacity,
    inspect::{TakePicture, TakeSnapshot},
};
use crate::{
    BrowserChoice, EngineOptions,
    browser::Browser,
    call::ExecutionId,
    guest::{self, Assignment, Guest, Worker},
    roster::Roster,
    session::Session,
    workspace::Workspace,
};

const SURVEY_INTERVAL: Duration = Duration::from_millis(500);
const SHUTDOWN_STEP_TIMEOUT: Duration = Duration::from_secs(3);
/// Over all guests: the bytes of calls in flight, and the large bodies being read.
const CALL_BYTES: usize = 256 << 20;
const LARGE_BODIES: usize = 16;

/// What every actor of an engine may use.
pub struct Services {
    pub worker_exe: PathBuf,
    pub browser: BrowserChoice,
    pub events: mpsc::Sender<AttemptEvent>,
    pub egress: Egress,
    pub workspace: Workspace,
    pub call_bytes: Arc<Semaphore>,
    pub large_bodies: Arc<Semaphore>,
    /// The browsers' lives, which a shutdown waits out.
    pub tasks: TaskTracker,
    pub stopping: CancellationToken,
    pub sessions: Roster<Session>,
    pub guests: Roster<Guest>,
    user_agent: tokio::sync::OnceCell<Option<String>>,
}

impl Services {
    /// What the browser sends, if there is a browser.
    pub async fn user_agent(&self) -> Option<&String> {
        let BrowserChoice { path, headed, connect } = &self.browser;
        let ask = async || {
            tabwarden_browser::locate(path.as_deref(), *headed).ok()?.user_agent(*headed || connect.is_some()).await
        };
        self.user_agent.get_or_init(ask).await.as_ref()
    }
}

pub struct Pool {
    services: Arc<Services>,
    runs: HashMap<String, Run>,
    browsers: Browsers,
    attempts: TaskTracker,
    last_execution: ExecutionId,
    capacity: Arc<AtomicUsize>,
    /// Away while a survey uses it.
    gauges: Option<Gauges>,
    /// The most attempts at once since the last survey.
    peak: usize,
}

#[derive(Message)]
#[rtype("()")]
pub struct Execute {
    pub attempt: Attempt,
    pub cancel: CancellationToken,
    pub span: Span,
    pub reply: oneshot::Sender<Outcome>,
}

/// Asks for room for one context.
#[derive(Message)]
#[rtype("Seat")]
pub struct Admit {
    pub alone: bool,
    pub limits: Arc<Limits>,
}

/// Room for one context in a browser, given back when it is dropped.
#[derive(MessageResponse)]
pub struct Seat {
    pub browser: Addr<Browser>,
    number: u64,
    pool: WeakAddr<Pool>,
}

#[derive(Message)]
#[rtype("()")]
struct Vacated(u64);

#[derive(Message)]
#[rtype("()")]
struct Idle {
    run_id: String,
    worker: Option<Worker>,
    session: Option<KeptSession>,
}

#[derive(Message)]
#[rtype("()")]
pub struct Shutdown;

#[derive(Message)]
#[rtype("()")]
pub struct Forget(pub String);

impl Drop for Seat {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            pool.do_send(Vacated(self.number));
        }
    }
}

impl Pool {
    pub fn new(options: EngineOptions, capacity: Arc<AtomicUsize>) -> Self {
        let EngineOptions { worker_exe, browser, events, egress, temporary } = options;
        let services = Arc::new(Services {
            worker_exe,
            browser,
            events,
            egress,
            workspace: Workspace::new(temporary),
            call_bytes: Arc::new(Semaphore::new(CALL_BYTES)),
            large_bodies: Arc::new(Semaphore::new(LARGE_BODIES)),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            sessions: Roster::default(),
            guests: Roster::default(),
            user_agent: Default::default(),
        });
        Self {
            services,
            runs: HashMap::new(),
            browsers: Browsers::default(),
            attempts: TaskTracker::new(),
            last_execution: 0,
            capacity,
            gauges: Some(Gauges::default()),
            peak: 0,
        }
    }

    fn survey(&mut self, ctx: &mut Context<Self>) {
        self.runs.retain(|_, run| run.tidy());
        let Some(mut gauges) = self.gauges.take() else { return };
        let process_ids = self.browsers.tidy();
        let reading = spawn_blocking(move || (gauges.read(&process_ids), gauges));
        ctx.spawn(reading.into_actor(self).map(|read, pool, _| {
            let Ok((Some(reading), gauges)) = read else { return };
            pool.gauges = Some(gauges);
            pool.browsers.retire_large(&reading.browser_bytes);
            let peak = std::mem::replace(&mut pool.peak, pool.attempts.len());
            pool.capacity.store(reading.capacity_after(pool.capacity.load(Ordering::Relaxed), peak), Ordering::Relaxed);
        }));
    }
}

impl Actor for Pool {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        ctx.run_interval(SURVEY_INTERVAL, Self::survey);
    }
}

/// With the Pool goes the engine: the end of its thread drops every other actor, and so kills their processes.
impl Drop for Pool {
    fn drop(&mut self) {
        self.services.workspace.remove();
        if let Some(system) = System::try_current() {
            system.stop();
        }
    }
}

impl Handler<Execute> for Pool {
    type Result = ();

    fn handle(&mut self, Execute { attempt, cancel, span, reply }: Execute, ctx: &mut Context<Self>) {
        let run_id = attempt.plan.id.clone();
        let host = self.runs.entry(attempt.plan.session.as_ref().unwrap_or(&run_id).clone()).or_default();
        let Venue { session, network, borrowed } = host.venue_for(&attempt, &self.services, ctx.address().downgrade());
        let worker = self.runs.get_mut(&run_id).and_then(Run::take_worker);
        self.last_execution += 1;
        let (id, services) = (self.last_execution, self.services.clone());
        let pool = ctx.address();
        let running = async move {
            let (outcome, worker) =
                guest::run(Assignment { id, attempt, services, session, network, worker, cancel }).await;
            // Before the reply, so that the caller's next attempt finds them.
            pool.do_send(Idle { run_id, worker, session: borrowed });
            let _ = reply.send(outcome);
        };
        actix::spawn(self.attempts.track_future(running.instrument(span)));
        self.peak = self.peak.max(self.attempts.len());
    }
}

impl Handler<Idle> for Pool {
    type Result = ();

    fn handle(&mut self, Idle { run_id, worker, session }: Idle, _: &mut Context<Self>) {
        let run = self.runs.entry(run_id).or_default();
        worker.into_iter().for_each(|worker| run.keep_worker(worker));
        session.into_iter().for_each(|session| run.keep_session(session));
    }
}

impl Handler<Forget> for Pool {
    type Result = ();

    fn handle(&mut self, Forget(id): Forget, _: &mut Context<Self>) {
        self.runs.remove(&id);
    }
}

impl Handler<Admit> for Pool {
    type Result = Seat;

    fn handle(&mut self, Admit { alone, limits }: Admit, ctx: &mut Context<Self>) -> Seat {
        let (number, browser) = self.browsers.seat(&self.services, alone, &limits);
        Seat { browser, number, pool: ctx.address().downgrade() }
    }
}

impl Handler<Vacated> for Pool {
    type Result = ();

    fn handle(&mut self, Vacated(number): Vacated, _: &mut Context<Self>) {
        self.browsers.vacate(number);
    }
}

impl Handler<Shutdown> for Pool {
    type Result = ();

    fn handle(&mut self, Shutdown: Shutdown, ctx: &mut Context<Self>) {
        self.services.stopping.cancel();
        let drained = |tracker: TaskTracker| async move {
            tracker.close();
            let _ = timeout(SHUTDOWN_STEP_TIMEOUT, tracker.wait()).await;
        };
        let steps = drained(self.attempts.clone()).into_actor(self).then(move |(), pool, _| {
            pool.runs.clear();
            pool.browsers = Browsers::default();
            drained(pool.services.tasks.clone()).into_actor(pool)
        });
        ctx.spawn(steps.map(|(), _, ctx| ctx.stop()));
    }
}
