//! Which browser takes the next context, and when one retires. A retiring browser takes no more, and ends once its
//! last context has gone, so no job notices.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use actix::Addr;
use tabwarden_config::Limits;
use tabwarden_protocol::inspect::BrowserView;

use super::Services;
use crate::browser::{Browser, BrowserHandle};

const IDLE_LIFETIME: Duration = Duration::from_secs(60);

struct Entry {
    handle: BrowserHandle,
    contexts: u64,
    uses: u64,
    bytes: Option<u64>,
    max_bytes: u64,
    retiring: bool,
    last_used: Instant,
}

#[derive(Default)]
pub struct Browsers {
    by_number: BTreeMap<u64, Entry>,
    last_number: u64,
}

impl Browsers {
    /// The oldest browser with room comes first, so that those started for a burst fall idle and end.
    pub fn seat(&mut self, services: &Arc<Services>, alone: bool, limits: &Limits) -> (u64, Addr<Browser>) {
        let has_room =
            |entry: &Entry| !entry.retiring && entry.contexts < limits.browser_contexts && entry.handle.is_alive();
        let found = self.by_number.iter().find(|(_, entry)| !alone && has_room(entry)).map(|(number, _)| *number);
        let number = found.unwrap_or_else(|| {
            self.last_number += 1;
            self.last_number
        });
        let entry = self.by_number.entry(number).or_insert_with(|| Entry {
            handle: Browser::launch(services.clone(), number),
            contexts: 0,
            uses: 0,
            bytes: None,
            max_bytes: limits.browser_bytes,
            retiring: alone,
            last_used: Instant::now(),
        });
        entry.contexts += 1;
        entry.uses += 1;
        entry.retiring |= entry.uses >= limits.browser_uses;
        (number, entry.handle.address.clone())
    }

    pub fn vacate(&mut self, number: u64) {
        let Some(entry) = self.by_number.get_mut(&number) else { return };
        entry.contexts -= 1;
        entry.last_used = Instant::now();
        if entry.contexts == 0 && entry.retiring {
            self.by_number.remove(&number);
        }
    }

    /// Ends the browsers that are done with, and gives the process ids of the others.
    pub fn tidy(&mut self) -> Vec<u32> {
        self.by_number.retain(|_, entry| {
            let unwanted = entry.contexts == 0 && (entry.retiring || entry.last_used.elapsed() > IDLE_LIFETIME);
            entry.handle.is_alive() && !unwanted
        });
        self.by_number.values().filter_map(|entry| entry.handle.process_id.get()).collect()
    }

    pub fn retire_large(&mut self, bytes_by_process: &HashMap<u32, u64>) {
        for entry in self.by_number.values_mut() {
            let bytes = entry.handle.process_id.get().and_then(|id| bytes_by_process.get(&id));
            entry.retiring |= bytes.is_some_and(|bytes| *bytes > entry.max_bytes);
            entry.bytes = bytes.copied().or(entry.bytes);
        }
    }

    pub fn views(&self) -> Vec<BrowserView> {
        let view = |(&number, entry): (&u64, &Entry)| {
            let Entry { contexts, uses, bytes, retiring, .. } = *entry;
            BrowserView { number, process_id: entry.handle.process_id.get(), contexts, uses, bytes, retiring }
        };
        self.by_number.iter().map(view).collect()
    }
}
