//! The Pool actor: gives each attempt a session and a guest process, and says how many there is room for.

mod capacity;
mod inspect;
mod plans;
mod sessions;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use actix::prelude::*;
use parking_lot::Mutex;
use tabwarden_egress::Route;
use tabwarden_protocol::{Attempt, Fault, Outcome, PageEngine, SessionScope};
use tokio::{sync::oneshot, task::spawn_blocking, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::{Instrument, Span};

pub use self::{
    capacity::{Reading, SystemMonitor, starting_capacity},
    inspect::{TakePicture, TakeSnapshot},
};
use self::{
    plans::{PlanCache, PlanEgress},
    sessions::{OwnedSessions, PooledSession},
};
use crate::{
    browser_pool::{BrowserPool, EndAll, EndIdle, EndPlan, Launch, Measured},
    call::ExecutionId,
    guest::{self, Assignment, Guest, GuestProcess, Template},
    registry::Registry,
    services::Services,
    session::SessionEnv,
};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(500);
const SHUTDOWN_STEP_TIMEOUT: Duration = Duration::from_secs(3);

/// Takes the plan's template, which it may start or replace.
pub type SpawnGuest = Box<dyn Fn(&Attempt, &mut Option<Arc<Template>>) -> Result<GuestProcess, Fault>>;
/// Takes the browsers' process ids. It blocks.
pub type ReadSystem = Box<dyn FnMut(&[u32]) -> Option<Reading> + Send>;

/// The parts of the machine that the actors use.
pub struct Backends {
    pub launch_browser: Launch,
    pub spawn_guest: SpawnGuest,
    pub read_system: ReadSystem,
}

pub struct Pool {
    env: SessionEnv,
    guests: Registry<Guest>,
    spawn_guest: SpawnGuest,
    /// Locked while a reading is under way.
    read_system: Arc<Mutex<ReadSystem>>,
    /// By the plan's id.
    plans: HashMap<String, PlanCache>,
    /// By their owner's id.
    sessions: HashMap<u64, OwnedSessions>,
    attempts: TaskTracker,
    last_execution: ExecutionId,
    capacity: Arc<AtomicUsize>,
    /// The most attempts at once since the last reading.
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

/// A wiped session that its attempt has left, with its owner's id.
#[derive(Message)]
#[rtype("()")]
struct Reusable(u64, PooledSession);

#[derive(Message)]
#[rtype("()")]
pub struct Shutdown;

#[derive(Message)]
#[rtype("()")]
pub struct Forget(pub String);

impl Pool {
    pub fn new(services: Arc<Services>, backends: Backends, capacity: Arc<AtomicUsize>) -> Self {
        let Backends { launch_browser, spawn_guest, read_system } = backends;
        let browsers = BrowserPool::new(launch_browser).start();
        Self {
            env: SessionEnv { services, browsers, registry: Registry::default() },
            guests: Registry::default(),
            spawn_guest,
            read_system: Arc::new(Mutex::new(read_system)),
            plans: HashMap::new(),
            sessions: HashMap::new(),
            attempts: TaskTracker::new(),
            last_execution: 0,
            capacity,
            peak: 0,
        }
    }

    /// Drops what has lain idle, and fits the capacity to the machine. A reading that fails changes nothing.
    fn sample(&mut self, ctx: &mut Context<Self>) {
        self.plans.retain(|_, plan| plan.drop_idle());
        self.sessions.values_mut().for_each(OwnedSessions::drop_idle);
        let (process_ids, read_system) = (self.env.browsers.send(EndIdle), self.read_system.clone());
        let reading = async move {
            let process_ids = process_ids.await.ok()?;
            spawn_blocking(move || read_system.try_lock()?(&process_ids)).await.ok()?
        };
        ctx.spawn(reading.into_actor(self).map(|reading, pool, _| {
            let Some(reading) = reading else { return };
            let peak = std::mem::replace(&mut pool.peak, pool.attempts.len());
            pool.capacity.store(reading.capacity_after(pool.capacity.load(Ordering::Relaxed), peak), Ordering::Relaxed);
            pool.env.browsers.do_send(Measured(reading.browser_bytes));
        }));
    }

    fn session_for(
        &mut self,
        attempt: &Attempt,
        egress: &PlanEgress,
        ctx: &mut Context<Self>,
    ) -> Result<PooledSession, Fault> {
        let Some(owner) = attempt.session.owner().cloned() else {
            return Ok(PooledSession::start(&self.env, egress, attempt));
        };
        let id = owner.id();
        if !self.sessions.contains_key(&id) {
            let released = async move { owner.released().await };
            ctx.spawn(released.into_actor(self).map(move |(), pool, _| drop(pool.sessions.remove(&id))));
        }
        self.sessions.entry(id).or_default().session_for(attempt, egress, &self.env)
    }

    fn assign(
        &mut self,
        attempt: Attempt,
        cancel: CancellationToken,
        ctx: &mut Context<Self>,
    ) -> Result<(Assignment, PooledSession), Fault> {
        let (plan, services) = (&attempt.plan, self.env.services.clone());
        let route = Route {
            policy: plan.policy.clone(),
            upstream: attempt.identity.proxy.clone(),
            insecure: plan.insecure,
            is_offline: plan.cache.as_ref().is_some_and(|cache| cache.is_offline),
        };
        let cache = self.plans.entry(plan.id.clone()).or_default();
        let egress = cache.egress(route, &services.egress);
        let process = (self.spawn_guest)(&attempt, &mut cache.template)?;
        let session = self.session_for(&attempt, &egress, ctx)?;
        self.last_execution += 1;
        let assignment = Assignment {
            id: self.last_execution,
            attempt,
            services,
            registry: self.guests.clone(),
            session: session.address.clone(),
            network: egress.0,
            process,
            cancel,
        };
        Ok((assignment, session))
    }
}

impl Actor for Pool {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        ctx.run_interval(SAMPLE_INTERVAL, Self::sample);
    }
}

/// With the Pool goes the engine: the end of its thread drops every other actor, and so kills their processes.
impl Drop for Pool {
    fn drop(&mut self) {
        self.env.services.remove_workspaces();
        if let Some(system) = System::try_current() {
            system.stop();
        }
    }
}

impl Handler<Execute> for Pool {
    type Result = ();

    fn handle(&mut self, Execute { mut attempt, cancel, span, reply }: Execute, ctx: &mut Context<Self>) {
        // In a light engine a new context costs less than a wipe.
        if attempt.engine != PageEngine::Chromium && matches!(attempt.session, SessionScope::Wiped(_)) {
            attempt.session = SessionScope::Fresh;
        }
        let wiped_owner = match &attempt.session {
            SessionScope::Wiped(owner) if !attempt.alone => Some(owner.id()),
            _ => None,
        };
        let (assignment, session) = match self.assign(attempt, cancel, ctx) {
            Ok(assigned) => assigned,
            Err(fault) => return drop(reply.send(fault.into())),
        };
        let (pool, wiped) = (ctx.address(), wiped_owner.zip(Some(session)));
        let running = async move {
            let outcome = guest::run(assignment).await;
            // Before the reply, so that the caller's next attempt finds it.
            wiped.into_iter().for_each(|(owner, session)| pool.do_send(Reusable(owner, session)));
            let _ = reply.send(outcome);
        };
        actix::spawn(self.attempts.track_future(running.instrument(span)));
        self.peak = self.peak.max(self.attempts.len());
    }
}

impl Handler<Reusable> for Pool {
    type Result = ();

    fn handle(&mut self, Reusable(owner, session): Reusable, _: &mut Context<Self>) {
        if let Some(sessions) = self.sessions.get_mut(&owner) {
            sessions.keep_wiped(session);
        }
    }
}

impl Handler<Forget> for Pool {
    type Result = ();

    fn handle(&mut self, Forget(id): Forget, _: &mut Context<Self>) {
        self.plans.remove(&id);
        self.env.browsers.do_send(EndPlan(id));
    }
}

impl Handler<Shutdown> for Pool {
    type Result = ();

    fn handle(&mut self, Shutdown: Shutdown, ctx: &mut Context<Self>) {
        self.env.services.stopping.cancel();
        let drained = |tracker: TaskTracker| async move {
            tracker.close();
            let _ = timeout(SHUTDOWN_STEP_TIMEOUT, tracker.wait()).await;
        };
        let steps = drained(self.attempts.clone()).into_actor(self).then(move |(), pool, _| {
            pool.plans.clear();
            pool.sessions.clear();
            pool.env.browsers.do_send(EndAll);
            drained(pool.env.services.tasks.clone()).into_actor(pool)
        });
        ctx.spawn(steps.map(|(), _, ctx| ctx.stop()));
    }
}
