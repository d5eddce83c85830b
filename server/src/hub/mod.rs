//! The hub takes callers' work, stores it as runs, and has them share one executor.

mod connections;
mod live;
mod sessions;
mod submit;
#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tabwarden_author::Model;
use tabwarden_config::{Limits, Settings};
use tabwarden_egress::Egress;
use tabwarden_gateway::Gateway;
use tabwarden_jobs::{FairScheduler, Job, JobEnv, Masker, Run, RunState, Secrets, SignIns, Store};
use tabwarden_protocol::{AttemptEvent, Executor, JobStatus, Program};
use tabwarden_telemetry::Traces;
use tokio::{
    runtime::Handle,
    sync::{Semaphore, broadcast::error::RecvError, mpsc},
    time::{sleep, timeout, timeout_at},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{connections::Connections, live::Live, sessions::Sessions, submit::ServiceRun};
pub use self::{
    live::JobEnded,
    submit::{Code, Inputs, NewRun},
};
use crate::{
    Notifier,
    keys::Key,
    monitors::Turns,
    refusal::{Refusal, Result},
    stores::Stores,
};

/// How often the store is searched for runs that nobody drives: a killed server's, or one that could not go on.
const SWEEP: Duration = Duration::from_secs(3);
/// A job may end where this process does not hear of it.
const LOOK_AGAIN: Duration = Duration::from_millis(500);
const RUN_LOOK_AGAIN: Duration = Duration::from_millis(50);
const LAST_STEPS: Duration = Duration::from_secs(5);

pub struct HubOptions {
    pub settings: Settings,
    pub secrets: Secrets,
    pub setup: Option<Arc<Program>>,
    pub executor: Arc<dyn Executor>,
    /// Runs the scripts of kept sessions, which cannot move between machines.
    pub local: Arc<dyn Executor>,
    pub guest_exe: PathBuf,
    /// For notices.
    pub egress: Egress,
    pub gateway: Arc<Gateway>,
    pub model: Option<Arc<Model>>,
    pub heals: bool,
    /// The declarations of the script API, by the name of each part.
    pub reference: &'static [(&'static str, &'static str)],
    pub say: fn(&str),
}

pub struct Hub {
    pub(crate) options: HubOptions,
    pub(crate) limits: Limits,
    pub(crate) stores: Stores,
    pub(crate) masker: Arc<Masker>,
    pub(crate) turns: Turns,
    pub(crate) notifier: Notifier,
    /// Held while a service or a monitor is read, changed and saved.
    pub(crate) editing: tokio::sync::Mutex<()>,
    pub(crate) scheduler: FairScheduler,
    /// For the `local` executor.
    local_scheduler: FairScheduler,
    pub(crate) sign_ins: SignIns,
    live: Mutex<HashMap<String, Live>>,
    /// For each key, the places of its batches that are open at once.
    open_batches: Mutex<HashMap<String, Arc<Semaphore>>>,
    service_runs: tokio::sync::Mutex<HashMap<(String, String), ServiceRun>>,
    /// Requests with one idempotency key take turns.
    repeatable: [tokio::sync::Mutex<()>; 32],
    sessions: Sessions,
    connections: Connections,
    /// Why the last run to stop could not go on, until a job ends.
    trouble: Mutex<Option<String>>,
    runtime: Handle,
    tasks: TaskTracker,
    pub(crate) draining: CancellationToken,
    pub(crate) stopping: CancellationToken,
}

impl Hub {
    /// Runs are driven on the current runtime. `events` are the executors'.
    pub fn start(options: HubOptions, events: mpsc::Receiver<AttemptEvent>) -> Result<Arc<Self>> {
        let settings = &options.settings;
        let env = Arc::new(JobEnv::new(settings.clone(), options.secrets.clone())?);
        let scheduler = FairScheduler::new(settings.jobs);
        let has_cluster = !Arc::ptr_eq(&options.executor, &options.local);
        let hub = Arc::new(Self {
            limits: settings.limits(),
            stores: Stores::new(settings.data_dir()),
            turns: Turns::new(
                Stores::new(settings.data_dir()),
                settings.jobs.map_or_else(|| options.executor.capacity(), |jobs| jobs.get() as usize),
            ),
            notifier: Notifier::new(options.egress.clone(), settings)?,
            masker: env.message_masker.clone(),
            sign_ins: SignIns::with_env(env),
            editing: Default::default(),
            local_scheduler: if has_cluster { FairScheduler::new(None) } else { scheduler.clone() },
            scheduler,
            live: Mutex::default(),
            open_batches: Mutex::default(),
            service_runs: Default::default(),
            repeatable: Default::default(),
            sessions: Sessions::default(),
            connections: Connections::default(),
            trouble: Mutex::default(),
            runtime: Handle::current(),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            stopping: CancellationToken::new(),
            options,
        });
        tokio::spawn(hub.clone().watch_sessions(events));
        Ok(hub)
    }

    /// Takes over every caller's unfinished runs, now and from now on.
    pub async fn resume_runs(self: Arc<Self>) {
        while !self.draining.is_cancelled() {
            let stopped = self.stores.with(|store| {
                Ok(Vec::from_iter(
                    store.unfinished_served_runs()?.into_iter().filter(|run| store.state(run) == RunState::Stopped),
                ))
            });
            for run in
                stopped.await.unwrap_or_default().iter().filter(|run| run.owner.as_deref() != Some(crate::mcp::OWNER))
            {
                self.ensure_running(run);
            }
            sleep(SWEEP).await;
        }
    }

    /// Takes no more work, and gives the running jobs `patience` to end. Those that are left go back in the queue.
    pub async fn drain(&self, patience: Duration) {
        self.draining.cancel();
        self.scheduler.close();
        self.local_scheduler.close();
        let drained = async {
            while self.running() > 0 {
                sleep(Duration::from_millis(20)).await;
            }
        };
        let _ = timeout(patience, drained).await;
        self.stopping.cancel();
        self.tasks.close();
        let _ = timeout(LAST_STEPS, self.tasks.wait()).await;
    }

    /// The server's end waits a moment for it.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn_on(task, &self.runtime);
    }

    pub(crate) fn running(&self) -> usize {
        self.scheduler.running().max(self.local_scheduler.running())
    }

    pub(crate) fn trouble(&self) -> Option<String> {
        self.trouble.lock().clone()
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        if self.draining.is_cancelled() { Err(Refusal::unavailable("the server is shutting down")) } else { Ok(()) }
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    pub(crate) async fn run(&self, key: &Key, id: &str) -> Result<Run> {
        let wanted = id.to_owned();
        let run = self.stores.with(move |store| Ok(store.run(&wanted)?)).await?;
        run.filter(|run| key.sees(run.owner.as_deref())).ok_or_else(|| Refusal::unknown("run", id))
    }

    pub(crate) async fn job(&self, key: &Key, id: &str) -> Result<Job> {
        let wanted = id.to_owned();
        let job = self.stores.with(move |store| Ok(store.job(&wanted)?)).await?;
        job.filter(|job| key.sees(job.run.owner.as_deref())).ok_or_else(|| Refusal::unknown("job", id))
    }

    /// The run once it has ended, or as it stands after `patience`.
    pub(crate) async fn wait_for_run(&self, key: &Key, id: &str, patience: Duration) -> Result<Run> {
        let deadline = Instant::now() + patience;
        loop {
            let run = self.run(key, id).await?;
            if run.counts.unfinished() == 0 || Instant::now() >= deadline || self.is_stopping() {
                return Ok(run);
            }
            sleep(RUN_LOOK_AGAIN.min(deadline - Instant::now())).await;
        }
    }

    pub(crate) async fn delete(&self, run: Run) -> Result<()> {
        if run.counts.unfinished() > 0 {
            return Err(Refusal::new(409, "the run has jobs that have not ended; cancel it first"));
        }
        self.let_close(&run).await;
        let removal = move |store: &mut Store| {
            let owned = store.own(&run).map_err(|error| Refusal::new(409, error))?;
            if owned.run.counts.unfinished() > 0 {
                return Err(Refusal::new(409, "the run has just been given more to do; cancel it first"));
            }
            store.prune(owned)?;
            Traces::prune(store.folder(), &run.id).map_err(Refusal::unavailable)
        };
        self.stores.at_length(removal).await
    }

    /// The job once it has ended, or as it stands after `patience`.
    pub(crate) async fn wait(&self, key: &Key, id: &str, patience: Duration) -> Result<Job> {
        let deadline = Instant::now() + patience;
        loop {
            let mut endings = self.subscribe(id.split('-').next().unwrap_or_default());
            let job = self.job(key, id).await?;
            if has_ended(job.record.status) || Instant::now() >= deadline || self.is_stopping() {
                return Ok(job);
            }
            let news = async {
                let Some(endings) = &mut endings else { return std::future::pending().await };
                loop {
                    match endings.recv().await {
                        Ok(ended) if ended.index != job.record.index => {}
                        Ok(_) | Err(RecvError::Lagged(_) | RecvError::Closed) => return,
                    }
                }
            };
            let _ = timeout_at(deadline.min(Instant::now() + LOOK_AGAIN).into(), news).await;
        }
    }
}

pub fn has_ended(status: JobStatus) -> bool {
    !matches!(status, JobStatus::Queued | JobStatus::Running)
}
