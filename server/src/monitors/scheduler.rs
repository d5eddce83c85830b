//! Starting turns when they are due. The store has every time, so a restart loses none.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tabwarden_jobs::{Store, now_ms};
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{Hub, refusal::Result, stores::Stores};

/// Another process may have changed the store.
const LOOK_AGAIN_MS: u64 = 500;
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const AFTER_TROUBLE: Duration = Duration::from_secs(3);

pub struct Turns {
    /// Apart from those of requests, which a thousand turns at once must not hold up.
    pub(super) stores: Stores,
    /// The monitors whose turn is running or waits for room, by their keys.
    active: Mutex<HashMap<i64, CancellationToken>>,
    places: Mutex<HashMap<String, Arc<Semaphore>>>,
    /// Each open turn holds a connection to the store, so a key's further ones wait.
    places_of_a_key: usize,
    news: Notify,
}

impl Turns {
    pub fn new(stores: Stores, slots: usize) -> Self {
        let (active, places, news) = Default::default();
        Self { stores, active, places, places_of_a_key: (2 * slots).clamp(16, 512), news }
    }

    pub(super) fn wake(&self) {
        self.news.notify_one();
    }

    pub(super) fn stop(&self, monitor: i64) {
        self.active.lock().get(&monitor).into_iter().for_each(CancellationToken::cancel);
    }

    pub(super) async fn place(&self, owner: String) -> Option<OwnedSemaphorePermit> {
        let new = || Semaphore::new(self.places_of_a_key).into();
        let places = self.places.lock().entry(owner).or_insert_with(new).clone();
        places.acquire_owned().await.ok()
    }
}

impl Hub {
    /// Runs the monitors and sends their notices, once no other server of this data folder does. Never ends.
    pub async fn run_monitors(self: Arc<Self>) {
        let _lock = loop {
            match self.turns.stores.with(|store| Ok(store.lock_monitors()?)).await {
                Ok(Some(lock)) => break lock,
                _ => sleep(Duration::from_millis(LOOK_AGAIN_MS)).await,
            }
        };
        tokio::join!(self.start_due_turns(), self.notifier.serve(self.options.say), self.remove_orphans());
    }

    async fn start_due_turns(self: &Arc<Self>) {
        loop {
            let mut next = now_ms() + LOOK_AGAIN_MS;
            let due = self.stores.with(move |store| Ok(store.due_monitors(next)?)).await.unwrap_or_default();
            for (monitor, owner, due) in due {
                let mut active = self.turns.active.lock();
                if due > now_ms() {
                    next = next.min(due);
                } else if !active.contains_key(&monitor) && self.check_open().is_ok() {
                    let stop = active.entry(monitor).or_default().clone();
                    self.spawn(self.clone().supervise_turn(monitor, owner, stop));
                }
            }
            sleep(SHORTEST_PAUSE).await;
            let _ = timeout(Duration::from_millis(next.saturating_sub(now_ms())), self.turns.news.notified()).await;
        }
    }

    async fn supervise_turn(self: Arc<Self>, monitor: i64, owner: String, stop: CancellationToken) {
        let place = self.draining.run_until_cancelled(self.turns.place(owner)).await;
        if place.is_some()
            && let Err(trouble) = self.take_turn(monitor, &stop).await
            && self.check_open().is_ok()
        {
            (self.options.say)(&format!(
                "error: a monitor's turn cannot be stored, and will be tried again: {trouble}"
            ));
            sleep(AFTER_TROUBLE).await;
        }
        self.turns.active.lock().remove(&monitor);
        self.turns.wake();
    }

    /// Removes what is left of deleted monitors.
    async fn remove_orphans(self: &Arc<Self>) {
        let sweep = async || -> Result<()> {
            for turn in self.turns.stores.with(|store: &mut Store| Ok(store.orphaned_turns()?)).await? {
                if !self.turns.active.lock().contains_key(&turn.monitor) {
                    let _ = tokio::fs::remove_dir_all(self.specs_folder(turn.monitor)).await;
                    self.remove_turn(turn).await?;
                }
            }
            Ok(())
        };
        loop {
            // What cannot be removed now is still there the next time.
            let _ = sweep().await;
            sleep(AFTER_TROUBLE).await;
        }
    }
}
