//! The runs that this process is driving, or will once their key has room.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::json;
use tabwarden_author::{Keep, Repairer};
use tabwarden_jobs::{
    Batch, Counts, Error, Healer, Observers, Purpose, Run, RunHandle, RunOptions, RunOutcome, RunSpec, Store,
    queue::{Change, Queue, StoredQueue},
};
use tabwarden_protocol::JobRecord;
use tokio::{
    sync::{Semaphore, broadcast, mpsc, watch},
    task::spawn_blocking,
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::Hub;
use crate::refusal::{Refusal, Result};

/// Each open run holds a connection to the store, so a key's further batches wait.
const OPEN_BATCHES: usize = 16;
/// A listener who falls further behind misses some.
const KEPT_ENDINGS: usize = 1024;
const LARGEST_ANNOUNCED: usize = 4096;
/// How long a service's run stays open for its next call, with its guest processes.
const LINGER: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(100);

/// The news that a job has ended.
pub struct JobEnded {
    pub index: u64,
    /// Its record; a large one is cut down to a few fields.
    pub json: String,
}

pub(super) struct Live {
    pub owner: Option<String>,
    /// `None` once the run is closing.
    handle: Option<RunHandle>,
    endings: Option<broadcast::Sender<Arc<JobEnded>>>,
    /// Lets it open ahead of its turn, to obey an order.
    is_needed: CancellationToken,
    is_gone: CancellationToken,
}

impl JobEnded {
    fn of(record: &JobRecord) -> Self {
        let JobRecord { id, index, status, error_code, attempts, .. } = record;
        let is_small = record.result.as_ref().is_none_or(|result| result.get().len() < LARGEST_ANNOUNCED);
        let whole = is_small.then(|| serde_json::to_string(record).unwrap_or_default());
        let brief = || json!({ "id": id, "index": index, "status": status, "errorCode": error_code, "attempts": attempts, "partial": true });
        Self {
            index: *index,
            json: whole.filter(|json| json.len() < LARGEST_ANNOUNCED).unwrap_or_else(|| brief().to_string()),
        }
    }
}

impl Hub {
    /// Sees to it that `run` is driven. Gives its handle, or what to wait for before asking again.
    pub(super) fn ensure_running(self: &Arc<Self>, run: &Run) -> (Option<RunHandle>, CancellationToken) {
        let mut live = self.live.lock();
        let live = live.entry(run.id.clone()).or_insert_with(|| {
            let (options, handle) = RunOptions::new(self.options.executor.clone(), self.stopping.clone());
            let (is_needed, is_gone) = (CancellationToken::new(), CancellationToken::new());
            self.tasks.spawn_on(self.clone().supervise(run.clone(), options, is_needed.clone()), &self.runtime);
            Live { owner: run.owner.clone(), handle: Some(handle), endings: None, is_needed, is_gone }
        });
        (live.handle.clone(), live.is_gone.clone())
    }

    /// Opens `run` ahead of its key's batches, and waits until it has closed.
    pub(crate) async fn drive_now(self: &Arc<Self>, run: &Run) {
        let (_, is_gone) = self.ensure_running(run);
        self.live.lock().get(&run.id).into_iter().for_each(|live| live.is_needed.cancel());
        is_gone.cancelled().await;
    }

    pub(crate) async fn command(
        self: &Arc<Self>,
        run: &Run,
        give: impl AsyncFn(&RunHandle) -> tabwarden_jobs::Result<u64>,
    ) -> Result<u64> {
        if run.owner.is_none() {
            return Err(Refusal::new(
                409,
                "this run was started on the command line; use Ctrl-C and `tabwarden resume` there",
            ));
        }
        for _ in 0..2 {
            let (handle, is_gone) = self.ensure_running(run);
            self.live.lock().get(&run.id).into_iter().for_each(|live| live.is_needed.cancel());
            match if let Some(handle) = handle { give(&handle).await } else { Err(Error::Stopped) } {
                Err(Error::Stopped) => is_gone.cancelled().await,
                Err(Error::Refused(why)) => return Err(Refusal::bad(why)),
                answer => return Ok(answer?),
            }
        }
        Err(Refusal::unavailable(
            self.trouble().unwrap_or_else(|| format!("run {} cannot be opened; try again", run.id)),
        ))
    }

    /// Waits a while for a run that has nothing left to do to be given up.
    pub(crate) async fn let_close(&self, run: &Run) {
        let is_gone = self.live.lock().get_mut(&run.id).map(|live| {
            live.handle = None;
            live.is_gone.clone()
        });
        if let Some(is_gone) = is_gone {
            let _ = timeout(LINGER, is_gone.cancelled()).await;
        }
    }

    pub(crate) fn subscribe(&self, run: &str) -> Option<broadcast::Receiver<Arc<JobEnded>>> {
        Some(
            self.live
                .lock()
                .get_mut(run)?
                .endings
                .get_or_insert_with(|| broadcast::Sender::new(KEPT_ENDINGS))
                .subscribe(),
        )
    }

    async fn supervise(self: Arc<Self>, run: Run, options: RunOptions, is_needed: CancellationToken) {
        let owner = run.owner.clone().unwrap_or_default();
        let places =
            self.open_batches.lock().entry(owner).or_insert_with(|| Semaphore::new(OPEN_BATCHES).into()).clone();
        let _place = tokio::select! {
            biased;
            () = is_needed.cancelled() => None,
            place = places.acquire() => place.ok(),
            () = self.draining.cancelled() => None,
        };
        let trouble = match self.draining.is_cancelled() && !is_needed.is_cancelled() {
            true => None,
            false => match self.drive(&run, options).await {
                Ok(RunOutcome::Halted(fault)) => Some(fault.message),
                Ok(_) => None,
                Err(error) => Some(error.to_string()),
            },
        };
        if let Some(trouble) = trouble
            && self.trouble.lock().replace(trouble.clone()).as_ref() != Some(&trouble)
        {
            (self.options.say)(&format!("error: run {} has stopped, and will be tried again: {trouble}", run.id));
        }
        self.live.lock().remove(&run.id).into_iter().for_each(|live| live.is_gone.cancel());
    }

    async fn drive(self: &Arc<Self>, run: &Run, mut options: RunOptions) -> tabwarden_jobs::Result<RunOutcome> {
        let (hub, wanted) = (self.clone(), run.clone());
        let opening = spawn_blocking(move || {
            let store = Store::open(&hub.stores.folder)?;
            let (owned, spec) = (store.own(&wanted)?, hub.narrowed(store.spec(&wanted)?));
            let (artifacts, counts) = (store.artifacts_dir(&wanted), owned.run.counts);
            let batch = Batch::prepare(spec, hub.options.secrets.clone())?;
            let queue = StoredQueue::open(store, owned, &batch.spec)?;
            Ok::<_, Error>((queue, batch, artifacts, counts))
        });
        let (mut queue, batch, artifacts, counts) = opening.await.map_err(|_| Error::Stopped)??;

        let owner = run.owner.as_deref().unwrap_or_default();
        let is_alive = match batch.spec.purpose() {
            Some(Purpose::Session { id }) => self.sessions.find(id).is_some_and(|(session, sign_in)| {
                (options.executor, options.kept_session) = (self.options.local.clone(), Some(session));
                (options.slot, options.sign_in) = (Some(self.local_scheduler.join(owner)), sign_in);
                true
            }),
            Some(Purpose::Connection { id }) => self.connections.find(id).is_some_and(|(session, connection)| {
                (options.executor, options.kept_session) = (connection, Some(session));
                (options.slot, options.sign_in) = (Some(self.local_scheduler.join(owner)), self.sign_ins.handle());
                true
            }),
            Some(Purpose::Turn { is_suite: true, .. }) => false,
            _ => {
                options.healer = self.healer(&batch.spec);
                (options.slot, options.sign_in) = (Some(self.scheduler.join(owner)), self.sign_ins.handle());
                true
            }
        };
        if !is_alive {
            // The session, the connection or the suite ended with an earlier server, and means nothing in another.
            queue.change(vec![Change::Cancel(None)]).await?;
            queue.close();
            return Ok(RunOutcome::Finished);
        }
        options.awaits_commands = true;
        let ((records, ended), (counts, counted)) = (mpsc::channel(16), watch::channel(counts));
        let (notes, mut noted) = mpsc::channel(16);
        let observers = Observers { records, counts, notes };
        let saying = async {
            while let Some(note) = noted.recv().await {
                (self.options.say)(&format!("note: in run {}, {}", run.id, self.masker.text(note)));
            }
        };
        let driving = batch.drive(&run.id, artifacts, &mut queue, observers, options);
        let (ending, (), ()) = tokio::join!(driving, self.relay(run, ended, counted), saying);
        let _ = spawn_blocking(move || drop(queue.close())).await;
        ending
    }

    /// A caller's run, with the server's settings as the caller has narrowed them.
    pub(crate) fn narrowed(&self, spec: RunSpec) -> RunSpec {
        let mut spec = spec.under(&self.options.settings, self.options.setup.clone());
        if matches!(spec.purpose(), Some(Purpose::Session { .. } | Purpose::Connection { .. })) {
            (spec.settings.retries, spec.settings.nats, spec.settings.require) = (Some(0), None, Vec::new());
        }
        if matches!(spec.purpose(), Some(Purpose::Connection { .. })) {
            (spec.settings.engine, spec.settings.cache) = (None, None);
        }
        spec
    }

    fn healer(&self, spec: &RunSpec) -> Option<Arc<dyn Healer>> {
        let model = self.options.model.clone().filter(|_| self.options.heals)?;
        let service = if let Some(Purpose::Service { name }) = spec.purpose() { Some(name.clone()) } else { None };
        let folder = self.stores.folder.clone();
        let keep: Keep = Box::new(move |repair| {
            let Some(name) = &service else { return Ok("It holds for this run alone".into()) };
            let save = || {
                let store = Store::open(&folder)?;
                let latest = store.service_named(name)?.ok_or_else(|| Error::Refused("the service is gone".into()))?;
                store.save_service(&latest.with_program(repair.program.clone(), "heal"))
            };
            Ok(format!("It is version {} of {name}", save()?))
        });
        Some(Arc::new(Repairer { model, executor: self.options.executor.clone(), keep, say: self.options.say }))
    }

    /// Announces the run's records, and lets it close once it has nothing to do and nobody is about to give it any.
    async fn relay(&self, run: &Run, mut records: mpsc::Receiver<JobRecord>, counts: watch::Receiver<Counts>) {
        let (linger, mut last_ended) = (if run.service.is_some() { LINGER } else { Duration::ZERO }, Instant::now());
        loop {
            let record = match timeout(TICK, records.recv()).await {
                Ok(None) => return,
                received => received.ok().flatten(),
            };
            let mut live = self.live.lock();
            let Some(live) = live.get_mut(&run.id) else { continue };
            if let Some(record) = record {
                last_ended = Instant::now();
                self.trouble.lock().take();
                if let Some(endings) = live.endings.as_ref().filter(|endings| endings.receiver_count() > 0) {
                    let _ = endings.send(JobEnded::of(&record).into());
                }
            }
            live.handle.take_if(|handle| {
                handle.is_the_only_one() && counts.borrow().unfinished() == 0 && last_ended.elapsed() >= linger
            });
        }
    }
}
