//! The submitter's side: an executor whose attempts run on workers.

mod listening;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Component, Path},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use tabwarden_protocol::{
    Attempt, AttemptEvent, Cause, Code, Executor, Fault, Outcome, Pending, Plan, SessionRef, WriteLog,
    inspect::{Answer, Inspect, Snapshot},
    syscall::TabId,
};
use tabwarden_telemetry::adopt_recording;
use tokio::{
    runtime::Handle,
    sync::{OnceCell, mpsc, oneshot},
    time::{Instant, sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::listening::WorkerList;
use crate::{
    Broker,
    wire::{BEAT, Envelope, JOBS, PROTOCOL, Parcel, Report, SILENCE, SharedPlan, Ticket, VERSION},
};

/// A plan is stored anew after this long, well before the broker would drop it.
const PLAN_LIFETIME: Duration = Duration::from_secs(3600);
/// A ticket that nobody takes though there is room may have been lost with the broker.
const POST_AGAIN: Duration = Duration::from_secs(10);

/// The objects of one plan. The first is its own.
type StoredPlan = Arc<OnceCell<Vec<String>>>;

pub struct Cluster {
    id: String,
    broker: Broker,
    /// Whatever runs in this process is shown beside the workers.
    local: Arc<dyn Inspect>,
    last_number: AtomicU64,
    out: Mutex<HashMap<u64, PendingAttempt>>,
    plans: Mutex<HashMap<String, (StoredPlan, Instant)>>,
    workers: Mutex<WorkerList>,
    runtime: Handle,
    cleaning: TaskTracker,
}

/// An attempt that is on its way, or running.
struct PendingAttempt {
    reply: oneshot::Sender<Parcel>,
    /// The worker that has it, and by which delivery.
    holder: Option<(String, u64)>,
    heard: Instant,
    writes: Option<Arc<dyn WriteLog>>,
}

/// Once this is dropped, a worker that asks is told that the attempt is no longer wanted.
struct Wanted<'a>(&'a Cluster, u64);

impl Drop for Wanted<'_> {
    fn drop(&mut self) {
        self.0.out.lock().remove(&self.1);
    }
}

fn lost(message: String) -> Fault {
    Fault::new(Code::WORKER_LOST, message).caused_by(Cause::Lost)
}

fn unavailable(message: String) -> Fault {
    Fault::new(Code::WORKER_UNAVAILABLE, message).caused_by(Cause::Fatal)
}

impl Cluster {
    /// It listens on the current runtime.
    pub async fn join(
        broker: Broker,
        local: Arc<dyn Inspect>,
        events: mpsc::Sender<AttemptEvent>,
        say: fn(&str),
    ) -> Result<Arc<Self>> {
        let cluster = Arc::new(Self {
            id: format!("{:016x}", fastrand::u64(..)),
            broker,
            local,
            last_number: 0.into(),
            out: Mutex::default(),
            plans: Mutex::default(),
            workers: Mutex::default(),
            runtime: Handle::current(),
            cleaning: TaskTracker::new(),
        });
        // So that a broker which will not keep the outcomes says so now.
        cluster.broker.consumer(Some(&cluster.id)).await.map_err(|error| cluster.broker.refusal(&error))?;
        cluster.listen(events, say).await?;
        Ok(cluster)
    }

    /// Removes what it stored in the broker.
    pub async fn leave(&self) {
        let ids: Vec<_> = self.plans.lock().keys().cloned().collect();
        ids.iter().for_each(|id| self.forget(id));
        self.cleaning.close();
        let _ = timeout(BEAT, async { tokio::join!(self.cleaning.wait(), self.broker.client.flush()) }).await;
    }

    async fn share(&self, plan: &Plan) -> Result<String> {
        let shared = {
            let mut plans = self.plans.lock();
            plans.retain(|_, (_, stored)| stored.elapsed() < PLAN_LIFETIME);
            plans.entry(plan.id.clone()).or_insert_with(|| (StoredPlan::default(), Instant::now())).0.clone()
        };
        let store = async || {
            let mut files = BTreeMap::new();
            for (name, path) in &plan.context_files {
                files.insert(name.clone(), self.broker.store_file(path).await?);
            }
            let shared = SharedPlan { plan: Plan { context_files: BTreeMap::new(), ..plan.clone() }, files };
            anyhow::Ok([self.broker.store_json(&shared).await?].into_iter().chain(shared.files.into_values()).collect())
        };
        Ok(shared.get_or_try_init(store).await?[0].clone())
    }

    async fn post(&self, attempt: &Attempt, number: u64) -> Result<()> {
        let Attempt { job_id, input, identity, timeout, trace_parent, alone, is_last, .. } = attempt.clone();
        let (plan, named, headers) = (self.share(&attempt.plan).await?, identity.named, identity.headers);
        let ticket = Ticket {
            plan,
            engine: attempt.engine,
            is_trial: attempt.is_trial,
            isolation: attempt.session.isolation(),
            session_owner: attempt.session.owner().map_or(0, SessionRef::id),
            job_id,
            number: attempt.number,
            is_last,
            input,
            named,
            headers,
            timeout,
            trace_parent,
            alone,
            is_off_site: identity.is_off_site,
            notes_writes: attempt.writes.is_some(),
        };
        let parcel = self.broker.pack(&ticket).await?;
        let envelope =
            Envelope { protocol: PROTOCOL, version: VERSION.into(), submitter: self.id.clone(), number, parcel };
        self.broker.post(JOBS.into(), &envelope).await
    }

    /// Sees the attempt to a worker, and watches that worker. It returns only if there is no hope of an outcome.
    async fn dispatch(&self, attempt: &Attempt, number: u64) -> Fault {
        let (mut posted, mut failing_since) = (None::<Instant>, None);
        loop {
            let (outage, has_room) = {
                let workers = self.workers.lock();
                (workers.hopeless(), workers.has_room())
            };
            if let Some(outage) = outage {
                return unavailable(outage);
            }
            let held = self.out.lock().get(&number).map(|out| (out.holder.clone(), out.heard));
            match held {
                Some((Some((worker, _)), heard)) if heard.elapsed() > SILENCE => {
                    return lost(format!("the worker {worker} fell silent while it had this job"));
                }
                Some((None, _)) if posted.is_none_or(|at| has_room && at.elapsed() > POST_AGAIN) => {
                    match self.post(attempt, number).await {
                        Ok(()) => (posted, failing_since) = (Some(Instant::now()), None),
                        Err(error)
                            if self.broker.is_connected()
                                && failing_since.get_or_insert_with(Instant::now).elapsed() > POST_AGAIN =>
                        {
                            return unavailable(format!(
                                "the broker at {} does not take the job: {error:#}",
                                self.broker.address
                            ));
                        }
                        Err(_) => {}
                    }
                }
                _ => {}
            }
            sleep(BEAT / 2).await;
        }
    }

    async fn collect(&self, parcel: Parcel, attempt: &Attempt) -> Result<Outcome> {
        if let Parcel::Refusal(why) = parcel {
            return Ok(unavailable(why).into());
        }
        let Report { mut outcome, artifacts, recording } = self.broker.unpack(&parcel).await?;
        recording.iter().for_each(adopt_recording);
        if attempt.artifacts_dir.exists() {
            tokio::fs::remove_dir_all(&attempt.artifacts_dir).await?;
        }
        let mut room = attempt.plan.limits.file_bytes;
        outcome.artifacts.clear();
        for (name, object) in artifacts {
            ensure!(
                Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))),
                "an artifact's path leads elsewhere"
            );
            let path = attempt.artifacts_dir.join(name);
            room -= self.broker.load_file(&object, room, &path).await?;
            self.broker.discard(&object).await;
            outcome.artifacts.push(path);
        }
        Ok(outcome)
    }

    async fn attempt(&self, attempt: Attempt) -> Outcome {
        let (number, (reply, replied)) = (self.last_number.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        self.out.lock().insert(
            number,
            PendingAttempt { reply, holder: None, heard: Instant::now(), writes: attempt.writes.clone() },
        );
        let _wanted = Wanted(self, number);
        tokio::select! {
            biased;
            Ok(parcel) = replied => {
                let unread = |error| lost(format!("the job's outcome could not be fetched from the broker: {error:#}")).into();
                self.collect(parcel, &attempt).await.unwrap_or_else(unread)
            }
            fault = self.dispatch(&attempt, number) => fault.into(),
        }
    }
}

impl Executor for Cluster {
    fn execute(&self, attempt: Attempt, cancel: CancellationToken) -> Pending<'_, Outcome> {
        let cancelled = || Fault::new(Code::SYS_ABORTED, "the job was cancelled").caused_by(Cause::Cancelled).into();
        Box::pin(async move { cancel.run_until_cancelled(self.attempt(attempt)).await.unwrap_or_else(cancelled) })
    }

    fn capacity(&self) -> usize {
        self.workers.lock().slots().max(1)
    }

    fn forget(&self, id: &str) {
        let Some((shared, _)) = self.plans.lock().remove(id) else { return };
        let broker = self.broker.clone();
        let discarding = async move {
            for object in shared.get().into_iter().flatten() {
                broker.discard(object).await;
            }
        };
        self.cleaning.spawn_on(discarding, &self.runtime);
    }
}

impl Inspect for Cluster {
    fn snapshot(&self) -> Answer<Snapshot> {
        let workers = self.workers.lock().views();
        let (local, capacity) = (self.local.snapshot(), self.capacity());
        Box::pin(async move { Some(Snapshot { workers, capacity, ..local.await? }) })
    }

    fn picture(&self, session: u64, tab: TabId) -> Answer<String> {
        self.local.picture(session, tab)
    }
}
