//! When timers are due. What they do is kept in JavaScript, where it counts against the heap.

use std::{
    collections::{BTreeSet, HashMap},
    time::Instant,
};

pub type TimerId = u32;

#[derive(Default)]
pub struct Timers {
    queue: BTreeSet<(Instant, TimerId)>,
    due: HashMap<TimerId, Instant>,
}

impl Timers {
    pub fn set(&mut self, id: TimerId, due: Instant) {
        self.clear(id);
        self.due.insert(id, due);
        self.queue.insert((due, id));
    }

    pub fn clear(&mut self, id: TimerId) {
        if let Some(due) = self.due.remove(&id) {
            self.queue.remove(&(due, id));
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.queue.first().map(|(due, _)| *due)
    }

    pub fn take_due(&mut self, now: Instant) -> Option<TimerId> {
        let &(_, id) = self.queue.first().filter(|(due, _)| *due <= now)?;
        self.clear(id);
        Some(id)
    }
}
