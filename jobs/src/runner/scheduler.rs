//! Sharing the room for jobs among runs. A free place goes to the owner with the fewest jobs running, and among
//! equals to whoever has waited longest. A running job is never stopped to make room.

use std::{collections::HashMap, num::NonZeroU32, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Clone)]
pub struct FairScheduler(Arc<Mutex<Table>>);

struct Table {
    /// Without one, the executor's capacity holds.
    width: Option<usize>,
    slots: HashMap<u64, SlotState>,
    /// Counts seatings and servings, and so orders them.
    clock: u64,
}

struct SlotState {
    owner: String,
    running: usize,
    is_waiting: bool,
    served_at: u64,
    wake: Arc<Notify>,
}

/// One run's place among the others.
pub struct SchedulerSlot {
    scheduler: FairScheduler,
    id: u64,
    wake: Arc<Notify>,
}

impl FairScheduler {
    pub fn new(width: Option<NonZeroU32>) -> Self {
        let width = width.map(|width| width.get() as usize);
        Self(Arc::new(Mutex::new(Table { width, slots: HashMap::new(), clock: 0 })))
    }

    pub fn join(&self, owner: &str) -> SchedulerSlot {
        let (mut table, wake) = (self.0.lock(), Arc::<Notify>::default());
        table.clock += 1;
        let id = table.clock;
        table.slots.insert(
            id,
            SlotState { owner: owner.into(), running: 0, is_waiting: false, served_at: id, wake: wake.clone() },
        );
        SchedulerSlot { scheduler: self.clone(), id, wake }
    }

    /// No job starts from now on.
    pub fn close(&self) {
        self.0.lock().width = Some(0);
    }

    pub fn running(&self) -> usize {
        self.0.lock().running()
    }
}

impl Table {
    fn running(&self) -> usize {
        self.slots.values().map(|slot| slot.running).sum()
    }

    fn first_in_line(&self) -> Option<(u64, &SlotState)> {
        let mut owners = HashMap::<&str, (usize, u64)>::new();
        for slot in self.slots.values() {
            let (running, served_at) = owners.entry(&slot.owner).or_default();
            (*running, *served_at) = (*running + slot.running, slot.served_at.max(*served_at));
        }
        let waiting = self.slots.iter().filter(|(_, slot)| slot.is_waiting).map(|(id, slot)| (*id, slot));
        waiting.min_by_key(|(_, slot)| (owners[&*slot.owner], slot.running, slot.served_at))
    }
}

impl SchedulerSlot {
    /// How many more jobs the run may start now, which are counted as running until it asks again.
    pub(super) fn take(&self, running: usize, wanted: usize, capacity: usize) -> usize {
        let table = &mut *self.scheduler.0.lock();
        table.slots.entry(self.id).and_modify(|slot| (slot.running, slot.is_waiting) = (running, wanted > 0));
        let free = table.width.unwrap_or(capacity).saturating_sub(table.running());
        let Some((first, slot)) = table.first_in_line().filter(|_| free > 0) else { return 0 };
        if first != self.id {
            slot.wake.notify_one();
            return 0;
        }
        let is_contested = table.slots.values().filter(|slot| slot.is_waiting).count() > 1;
        let room = if is_contested { 1 } else { free.min(wanted) };
        table.clock += 1;
        let served_at = table.clock;
        table.slots.entry(self.id).and_modify(|slot| {
            (slot.running, slot.is_waiting, slot.served_at) = (running + room, false, served_at);
        });
        room
    }

    pub(super) async fn called(&self) {
        self.wake.notified().await;
    }
}

impl Drop for SchedulerSlot {
    fn drop(&mut self) {
        let mut table = self.scheduler.0.lock();
        table.slots.remove(&self.id);
        table.first_in_line().into_iter().for_each(|(_, slot)| slot.wake.notify_one());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_free_place_goes_to_the_owner_with_the_fewest_jobs_however_many_runs_the_other_has() {
        let scheduler = FairScheduler::new(None);
        let (large, second, small) = (scheduler.join("ada"), scheduler.join("ada"), scheduler.join("bo"));
        assert_eq!(large.take(0, 1000, 4), 4);
        assert_eq!([second.take(0, 1000, 4), small.take(0, 1, 4)], [0, 0]);
        assert_eq!([large.take(3, 1000, 4), second.take(0, 1000, 4), small.take(0, 1, 4)], [0, 0, 1]);
        assert_eq!([large.take(2, 1000, 4), second.take(0, 1000, 4)], [0, 1]);
        assert_eq!(scheduler.running(), 4);
        scheduler.close();
        assert_eq!(large.take(0, 1000, 4), 0);
    }
}
