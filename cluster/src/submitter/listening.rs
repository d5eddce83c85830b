//! What a submitter hears: who the workers are, which attempts they hold, their console output, and their outcomes.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::StreamExt;
use tabwarden_protocol::{AttemptEvent, inspect::WorkerView};
use tokio::{
    sync::mpsc,
    time::{Instant, MissedTickBehavior, interval, sleep},
};

use super::Cluster;
use crate::wire::{self, BEAT, Envelope, Hold, PROTOCOL, ROLL_CALL, SILENCE, VERSION, WORKERS, WriteNote};

const TOLD_AFTER: Duration = Duration::from_secs(2);
/// How long jobs wait for a first worker, and for a cluster that has worked to come back.
const FIRST_PATIENCE: Duration = Duration::from_secs(10);
const LATER_PATIENCE: Duration = Duration::from_secs(60);
const MOST_WORKERS: usize = 10_000;
const OUTCOMES_AT_ONCE: usize = 1000;

#[derive(Default)]
pub struct WorkerList {
    workers: BTreeMap<String, (WorkerView, Instant)>,
    has_had_workers: bool,
    outage: Option<Outage>,
}

struct Outage {
    what: String,
    since: Instant,
    is_told: bool,
}

impl WorkerList {
    fn usable(&self) -> impl Iterator<Item = &WorkerView> {
        self.workers.values().map(|(view, _)| view).filter(|view| view.protocol == PROTOCOL)
    }

    pub fn slots(&self) -> usize {
        self.usable().fold(0, |sum, view| sum.saturating_add(if view.draining { view.running } else { view.slots }))
    }

    pub fn has_room(&self) -> bool {
        self.usable().any(|view| !view.draining && view.running < view.slots)
    }

    pub fn views(&self) -> Vec<WorkerView> {
        self.workers.values().map(|(view, _)| view.clone()).collect()
    }

    /// What has been wrong for too long to wait any more.
    pub fn hopeless(&self) -> Option<String> {
        let patience = if self.has_had_workers { LATER_PATIENCE } else { FIRST_PATIENCE };
        self.outage.as_ref().filter(|outage| outage.since.elapsed() > patience).map(|outage| outage.what.clone())
    }

    fn hear(&mut self, view: WorkerView) {
        if view.draining && view.running == 0 {
            self.workers.remove(&view.id);
        } else if self.workers.len() < MOST_WORKERS || self.workers.contains_key(&view.id) {
            self.has_had_workers |= view.protocol == PROTOCOL;
            self.workers.insert(view.id.clone(), (view, Instant::now()));
        }
    }

    /// Gives what is news to the user.
    fn review(&mut self, is_connected: bool, address: &str) -> Option<String> {
        self.workers.retain(|_, (_, heard)| heard.elapsed() < SILENCE / 2);
        let what = match self.workers.values().next() {
            _ if !is_connected => format!("the NATS broker at {address} does not answer"),
            _ if self.usable().next().is_some() => {
                return self.outage.take().filter(|outage| outage.is_told).map(|_| "the cluster is working".into());
            }
            Some((other, _)) => format!(
                "the worker {} is tabwarden {}, which is incompatible with this {VERSION}; run one version",
                other.name, other.version
            ),
            None => format!("no worker is connected; start one with `tabwarden worker --nats {address}`"),
        };
        let outage =
            self.outage.get_or_insert_with(|| Outage { what: String::new(), since: Instant::now(), is_told: false });
        outage.what = what;
        let is_due = outage.since.elapsed() > TOLD_AFTER && !outage.is_told;
        outage.is_told |= is_due;
        is_due.then(|| outage.what.clone())
    }
}

impl Cluster {
    pub(super) async fn listen(self: &Arc<Self>, events: mpsc::Sender<AttemptEvent>, say: fn(&str)) -> Result<()> {
        let client = &self.broker.client;
        let (mut workers, mut holds) =
            (client.subscribe(WORKERS).await?, client.subscribe(wire::holds(&self.id)).await?);
        let mut lines = client.subscribe(wire::events(&self.id)).await?;
        let mut writes = client.subscribe(wire::writes(&self.id)).await?;
        self.broker.tell(ROLL_CALL.into(), &()).await;
        tokio::spawn(self.clone().take_outcomes());
        tokio::spawn(async move {
            while let Some(line) = lines.next().await {
                if let Ok(event) = serde_json::from_slice(&line.payload) {
                    let _ = events.send(event).await;
                }
            }
        });
        let (cluster, mut ticks) = (self.clone(), interval(BEAT / 4));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    Some(asked) = holds.next() => if let (Some(reply), Ok(hold)) = (asked.reply, serde_json::from_slice(&asked.payload)) {
                        cluster.broker.tell(reply.to_string(), &cluster.may_hold(hold)).await;
                    },
                    Some(noted) = writes.next() => drop(tokio::spawn(cluster.clone().store_write(noted))),
                    Some(said) = workers.next() => serde_json::from_slice(&said.payload).into_iter().for_each(|view| cluster.workers.lock().hear(view)),
                    _ = ticks.tick() => cluster.review().into_iter().for_each(|news| say(&format!("note: {news}"))),
                }
            }
        });
        Ok(())
    }

    /// The first delivery to ask has the attempt, so a ticket that is delivered twice still runs once.
    fn may_hold(&self, Hold { number, worker, delivery }: Hold) -> bool {
        let mut out = self.out.lock();
        let Some(out) = out.get_mut(&number) else { return false };
        let is_holder = out.holder.get_or_insert((worker, delivery)).1 == delivery;
        if is_holder {
            out.heard = Instant::now();
        }
        is_holder
    }

    async fn store_write(self: Arc<Self>, message: async_nats::Message) {
        let (Some(reply), Ok(WriteNote { number, request })) =
            (message.reply, serde_json::from_slice(&message.payload))
        else {
            return;
        };
        let log = self.out.lock().get(&number).and_then(|out| out.writes.clone());
        let is_stored = if let Some(log) = log { log.store(request).await.is_ok() } else { false };
        self.broker.tell(reply.to_string(), &is_stored).await;
    }

    fn review(&self) -> Option<String> {
        let is_connected = self.broker.is_connected();
        if !is_connected {
            // While nobody can be heard, silence says nothing.
            self.out.lock().values_mut().for_each(|out| out.heard = Instant::now());
        }
        self.workers.lock().review(is_connected, &self.broker.address)
    }

    async fn take_outcomes(self: Arc<Self>) {
        let take = |message: async_nats::jetstream::Message| {
            // One for an attempt that has been given up is dropped.
            if let Ok(Envelope { number, parcel, .. }) = serde_json::from_slice(&message.payload)
                && let Some(out) = self.out.lock().remove(&number)
            {
                let _ = out.reply.send(parcel);
            }
            self.cleaning.spawn(async move { message.ack().await });
        };
        loop {
            if let Ok(consumer) = self.broker.consumer(Some(&self.id)).await {
                while self.broker.pull(&consumer, OUTCOMES_AT_ONCE, take).await.is_ok() {}
            }
            sleep(BEAT / 4).await;
        }
    }
}
