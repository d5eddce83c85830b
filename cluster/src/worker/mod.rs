//! A worker: it pulls tickets as it has room, and acknowledges each once its outcome is stored.

mod attempts;
mod sessions;
mod writes;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use async_nats::{
    RequestErrorKind,
    jetstream::{AckKind, Message},
};
use futures_util::StreamExt;
use parking_lot::Mutex;
use tabwarden_config::Settings;
use tabwarden_jobs::Secrets;
use tabwarden_protocol::{AttemptEvent, Executor, inspect::WorkerView, json::to_json};
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, interval, sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::attempts::Attempts;
use crate::{
    Broker,
    wire::{self, BEAT, Envelope, Hold, OUTCOMES, PROTOCOL, Parcel, ROLL_CALL, SILENCE, VERSION, WORKERS},
};

/// A ticket whose submitter does not answer is put back this often before it is dropped.
const DELIVERIES: i64 = 5;
/// How long an outcome is offered to a broker that is away.
const REPORTING: Duration = Duration::from_secs(120);

pub struct WorkerOptions {
    pub name: String,
    /// They are a ceiling, and the only source of credentials.
    pub settings: Settings,
    pub secrets: Secrets,
    pub executor: Arc<dyn Executor>,
    /// How long running jobs may go on once `stop` is cancelled.
    pub drain: Duration,
    pub stop: CancellationToken,
    pub say: fn(&str),
}

struct Worker {
    id: String,
    broker: Broker,
    options: WorkerOptions,
    attempts: Attempts,
    running: AtomicU64,
    done: AtomicU64,
    has_room: Notify,
    /// Ends the attempts that outlast the draining.
    abandon: CancellationToken,
    /// The submitter of each running job.
    submitters: Mutex<HashMap<String, String>>,
}

/// Returns once it has been stopped and has drained. `events` are the executor's.
pub async fn work(broker: Broker, options: WorkerOptions, events: mpsc::Receiver<AttemptEvent>) -> Result<()> {
    let worker = Arc::new(Worker {
        id: format!("{} ({:08x})", options.name, fastrand::u32(..)),
        attempts: Attempts::new(broker.clone(), &options)?,
        broker,
        options,
        running: 0.into(),
        done: 0.into(),
        has_room: Notify::new(),
        abandon: CancellationToken::new(),
        submitters: Mutex::default(),
    });
    // So that a broker which will not hand out jobs says so now, and no submitter waits for this worker.
    worker.broker.consumer(None).await.map_err(|error| worker.broker.refusal(&error))?;
    tokio::spawn(worker.clone().announce(worker.broker.client.subscribe(ROLL_CALL).await?));
    tokio::spawn(worker.clone().relay(events));
    let WorkerOptions { name, stop, say, drain, .. } = &worker.options;
    say(&format!("Worker {name} takes jobs from {}", worker.broker.address));

    let (jobs, mut is_told) = (TaskTracker::new(), false);
    while !stop.is_cancelled() {
        match worker.pull(&jobs, &mut is_told).await {
            Err(error) if !std::mem::replace(&mut is_told, true) => {
                say(&format!("note: cannot take jobs from the broker, and will keep trying: {error:#}"))
            }
            _ => {}
        }
        stop.run_until_cancelled(sleep(BEAT / 4)).await;
    }
    jobs.close();
    say(&format!("Draining: {} still running", jobs.len()));
    if timeout(*drain, jobs.wait()).await.is_err() {
        worker.abandon.cancel();
        let _ = timeout(SILENCE, jobs.wait()).await;
    }
    worker.broker.tell(WORKERS.into(), &WorkerView { running: 0, ..worker.view() }).await;
    let _ = timeout(BEAT, worker.broker.client.flush()).await;
    Ok(())
}

impl Worker {
    fn view(&self) -> WorkerView {
        let WorkerOptions { name, settings, executor, stop, .. } = &self.options;
        WorkerView {
            id: self.id.clone(),
            name: name.clone(),
            version: VERSION.into(),
            protocol: PROTOCOL,
            slots: settings.jobs.map_or_else(|| executor.capacity(), |jobs| jobs.get() as usize),
            running: self.running.load(Ordering::Relaxed) as usize,
            done: self.done.load(Ordering::Relaxed),
            draining: stop.is_cancelled(),
        }
    }

    async fn announce(self: Arc<Self>, mut roll_calls: async_nats::Subscriber) {
        let mut beats = interval(BEAT);
        loop {
            tokio::select! {
                _ = beats.tick() => self.attempts.drop_idle(),
                Some(_) = roll_calls.next() => {}
            }
            self.broker.tell(WORKERS.into(), &self.view()).await;
        }
    }

    async fn relay(self: Arc<Self>, mut events: mpsc::Receiver<AttemptEvent>) {
        while let Some(AttemptEvent::Console { job_id, level, text }) = events.recv().await {
            let Some(submitter) = self.submitters.lock().get(&job_id).cloned() else { continue };
            let text = format!("{:.60000}", self.attempts.masker.text(text));
            self.broker.tell(wire::events(&submitter), &AttemptEvent::Console { job_id, level, text }).await;
        }
    }

    async fn pull(self: &Arc<Self>, jobs: &TaskTracker, is_told: &mut bool) -> Result<()> {
        let consumer = self.broker.consumer(None).await?;
        if std::mem::take(is_told) {
            (self.options.say)("note: the broker is back");
        }
        while !self.options.stop.is_cancelled() {
            let WorkerView { slots, running, .. } = self.view();
            if running >= slots {
                let _ = timeout(BEAT / 4, self.has_room.notified()).await;
                continue;
            }
            let start = |message| {
                self.running.fetch_add(1, Ordering::Relaxed);
                jobs.spawn(self.clone().serve(message));
            };
            self.broker.pull(&consumer, slots - running, start).await?;
        }
        Ok(())
    }

    async fn serve(self: Arc<Self>, message: Message) {
        let envelope = serde_json::from_slice::<Envelope>(&message.payload).ok();
        let envelope = envelope.filter(|envelope| envelope.submitter.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let may_wait = message.info().is_ok_and(|info| info.delivered < DELIVERIES);
        let delivery = fastrand::u64(..);
        let answer = match envelope {
            None => AckKind::Term,
            Some(envelope) => match self.may_hold(&envelope, delivery).await {
                Ok(true) => self.hold(envelope, delivery, &message).await,
                Err(_) if may_wait => AckKind::Nak(Some(2 * BEAT)),
                Ok(false) | Err(_) => AckKind::Term,
            },
        };
        let _ = timeout(BEAT, message.ack_with(answer)).await;
        self.running.fetch_sub(1, Ordering::Relaxed);
        self.has_room.notify_one();
    }

    async fn may_hold(&self, envelope: &Envelope, delivery: u64) -> Result<bool, RequestErrorKind> {
        let hold = to_json(&Hold { number: envelope.number, worker: self.id.clone(), delivery }).to_string();
        let answer = timeout(SILENCE, self.broker.client.request(wire::holds(&envelope.submitter), hold.into())).await;
        Ok(&*answer.map_err(|_| RequestErrorKind::TimedOut)?.map_err(|error| error.kind())?.payload == b"true")
    }

    /// Runs the attempt and reports on it, for as long as its submitter wants that.
    async fn hold(&self, envelope: Envelope, delivery: u64, message: &Message) -> AckKind {
        let unwanted = async {
            let mut heard = Instant::now();
            loop {
                sleep(BEAT).await;
                let _ = timeout(BEAT, message.ack_with(AckKind::Progress)).await;
                match self.may_hold(&envelope, delivery).await {
                    Ok(false) => return,
                    Err(RequestErrorKind::NoResponders) if heard.elapsed() > SILENCE => return,
                    Err(RequestErrorKind::NoResponders) => {}
                    Ok(true) | Err(_) => heard = Instant::now(),
                }
            }
        };
        let working = async {
            let parcel = self.outcome_of(&envelope).await;
            let report = Envelope {
                protocol: PROTOCOL,
                version: VERSION.into(),
                parcel,
                submitter: envelope.submitter.clone(),
                number: envelope.number,
            };
            let posted = with_retries(|| self.broker.post(format!("{OUTCOMES}.{}", envelope.submitter), &report)).await;
            self.done.fetch_add(1, Ordering::Relaxed);
            if posted.is_ok() { AckKind::Ack } else { AckKind::Nak(None) }
        };
        tokio::select! {
            answer = working => answer,
            () = unwanted => AckKind::Term,
        }
    }

    async fn outcome_of(&self, envelope: &Envelope) -> Parcel {
        let WorkerOptions { name, say, .. } = &self.options;
        let refuse = |why: String| {
            say(&format!("note: refused a job: {why}"));
            Parcel::Refusal(format!("the worker {name} refused the job: {why}"))
        };
        if envelope.protocol != PROTOCOL {
            return refuse(format!(
                "it is tabwarden {VERSION}, which is incompatible with the submitter's {:.40}; run one version",
                envelope.version
            ));
        }
        let running = async {
            let ticket: wire::Ticket = with_retries(|| self.broker.unpack(&envelope.parcel)).await?;
            self.submitters.lock().insert(ticket.job_id.clone(), envelope.submitter.clone());
            let _listed = Listed(self, ticket.job_id.clone());
            self.attempts.run(envelope, ticket, self.abandon.child_token()).await
        };
        running.await.unwrap_or_else(|error| refuse(format!("{error:#}")))
    }
}

/// A job whose console output has somewhere to go.
struct Listed<'a>(&'a Worker, String);

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.submitters.lock().remove(&self.1);
    }
}

/// Outlasts a restart of the broker. What cannot be parsed is not tried again.
async fn with_retries<T, F: Future<Output = Result<T>>>(mut step: impl FnMut() -> F) -> Result<T> {
    let deadline = Instant::now() + REPORTING;
    loop {
        match step().await {
            Err(error) if Instant::now() < deadline && !error.is::<serde_json::Error>() => sleep(BEAT / 2).await,
            done => return done,
        }
    }
}
