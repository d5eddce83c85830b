//! A reading of the engine and the queue once a second, and the recent history that the charts draw.

use std::{
    collections::VecDeque,
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::Mutex;
use serde::Serialize;
use tabwarden_jobs::{Masker, MonitorGauges, Store};
use tabwarden_protocol::inspect::{Inspect, Snapshot, TabView};
use tokio::time::{MissedTickBehavior, interval, timeout};

use crate::{epoch_micros, recording::Span, redact};

const BEAT: Duration = Duration::from_secs(1);
const KEPT_BEATS: usize = 900;
/// A beat's percentiles are of this many of its jobs.
const SAMPLED_JOBS: usize = 1024;
const KEPT_TIMES: usize = 40;
/// The maskers of this many recent runs are applied to what the engine shows.
const KEPT_MASKERS: usize = 64;

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    pub engine: Snapshot,
    pub queued: u64,
    pub oldest_ms: u64,
    /// The jobs of every process that uses this data folder.
    pub running: u64,
    #[serde(skip)]
    pub monitors: Vec<MonitorGauges>,
}

impl Reading {
    pub fn tabs(&self) -> impl Iterator<Item = &TabView> {
        self.engine.sessions.iter().flat_map(|session| &session.tabs)
    }
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sample {
    /// Milliseconds since the epoch.
    pub time: u64,
    completed: u64,
    failed: u64,
    /// The times of its jobs at even steps of their order, from which the percentiles of any period follow.
    times_ms: Vec<f64>,
}

#[derive(Default)]
struct Tally {
    completed: u64,
    failed: u64,
    micros: Vec<u64>,
}

#[derive(Default)]
pub struct Sampler {
    pub engine: OnceLock<Arc<dyn Inspect>>,
    tally: Mutex<Tally>,
    beats: Mutex<VecDeque<Sample>>,
    reading: Mutex<Arc<Reading>>,
    maskers: Mutex<VecDeque<Arc<Masker>>>,
}

impl Sampler {
    pub fn count(&self, job: &Span) {
        let mut tally = self.tally.lock();
        match job.text("status") {
            Some("completed") => tally.completed += 1,
            Some("failed") => tally.failed += 1,
            _ => return,
        }
        if tally.micros.len() < SAMPLED_JOBS {
            tally.micros.push(job.length);
        }
    }

    pub fn mask_with(&self, masker: &Arc<Masker>) {
        let mut maskers = self.maskers.lock();
        if !maskers.back().is_some_and(|latest| Arc::ptr_eq(latest, masker)) {
            maskers.retain(|known| !Arc::ptr_eq(known, masker));
            maskers.push_back(masker.clone());
            if maskers.len() > KEPT_MASKERS {
                maskers.pop_front();
            }
        }
    }

    pub fn reading(&self) -> Arc<Reading> {
        self.reading.lock().clone()
    }

    pub fn beats_after(&self, time: u64) -> Vec<Sample> {
        self.beats.lock().iter().filter(|beat| beat.time > time).cloned().collect()
    }

    /// The actors as they stand, fit to be shown.
    pub async fn snapshot(&self) -> Option<Snapshot> {
        let mut snapshot = timeout(BEAT, self.engine.get()?.snapshot()).await.ok()??;
        let maskers = self.maskers.lock().clone();
        let urls = snapshot.sessions.iter_mut().flat_map(|session| &mut session.tabs).map(|tab| &mut tab.url);
        let waits = snapshot.guests.iter_mut().flat_map(|guest| &mut guest.calls).map(|call| &mut call.awaits);
        for text in urls.chain(waits) {
            let masked = maskers.iter().fold(std::mem::take(text), |text, masker| masker.text(text));
            *text = format!("{:.500}", redact::text(masked, &Masker::default()));
        }
        Some(snapshot)
    }

    /// Runs for ever, on a thread that may block.
    pub async fn keep(self: Arc<Self>, data_dir: PathBuf) {
        let mut ticks = interval(BEAT);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut store = None;
        loop {
            ticks.tick().await;
            self.beat();
            let engine = self.snapshot().await.unwrap_or_default();
            store = store.or_else(|| Store::open(&data_dir).ok());
            let waiting = store.as_ref().and_then(|store: &Store| store.waiting().ok()).unwrap_or_default();
            let oldest_ms = waiting.since.map_or(0, |since| (epoch_micros() / 1000).saturating_sub(since));
            let monitors = store.as_ref().and_then(|store| store.monitor_gauges().ok()).unwrap_or_default();
            let (queued, running) = (waiting.jobs, waiting.running);
            *self.reading.lock() = Arc::new(Reading { engine, queued, oldest_ms, running, monitors });
        }
    }

    fn beat(&self) {
        let Tally { completed, failed, mut micros } = std::mem::take(&mut *self.tally.lock());
        micros.sort_unstable();
        let steps = micros.len().min(KEPT_TIMES);
        let times_ms = (0..steps).map(|at| micros[(2 * at + 1) * micros.len() / (2 * steps)] as f64 / 1000.0).collect();
        let mut beats = self.beats.lock();
        beats.push_back(Sample { time: epoch_micros() / 1000, completed, failed, times_ms });
        if beats.len() > KEPT_BEATS {
            beats.pop_front();
        }
    }
}
