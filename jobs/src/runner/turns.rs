//! Sharing the room for jobs among runs. A free place goes to the owner with the fewest jobs running, and among
//! equals to whoever has waited longest. A running job is never stopped to make room.

use std::{collections::HashMap, num::NonZeroU32, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Clone)]
pub struct Turns(Arc<Mutex<Table>>);

struct Table {
    /// Without one, the executor's capacity holds.
    width: Option<usize>,
    seats: HashMap<u64, Seat>,
    /// Counts seatings and servings, and so orders them.
    clock: u64,
}

struct Seat {
    owner: String,
    running: usize,
    is_waiting: bool,
    served_at: u64,
    wake: Arc<Notify>,
}

/// One run's place among the others.
pub struct Turn {
    turns: Turns,
    id: u64,
    wake: Arc<Notify>,
}

impl Turns {
    pub fn new(width: Option<NonZeroU32>) -> Self {
        let width = width.map(|width| width.get() as usize);
        Self(Arc::new(Mutex::new(Table { width, seats: HashMap::new(), clock: 0 })))
    }

    pub fn join(&self, owner: &str) -> Turn {
        let (mut table, wake) = (self.0.lock(), Arc::<Notify>::default());
        table.clock += 1;
        let id = table.clock;
        table
            .seats
            .insert(id, Seat { owner: owner.into(), running: 0, is_waiting: false, served_at: id, wake: wake.clone() });
        Turn { turns: self.clone(), id, wake }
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
        self.seats.values().map(|seat| seat.running).sum()
    }

    fn first_in_line(&self) -> Option<(u64, &Seat)> {
        let mut owners = HashMap::<&str, (usize, u64)>::new();
        for seat in self.seats.values() {
            let (running, served_at) = owners.entry(&seat.owner).or_default();
            (*running, *served_at) = (*running + seat.running, seat.served_at.max(*served_at));
        }
        let waiting = self.seats.iter().filter(|(_, seat)| seat.is_waiting).map(|(id, seat)| (*id, seat));
        waiting.min_by_key(|(_, seat)| (owners[&*seat.owner], seat.running, seat.served_at))
    }
}

impl Turn {
    /// How many more jobs the run may start now, which are counted as running until it asks again.
    pub(super) fn take(&self, running: usize, wanted: usize, capacity: usize) -> usize {
        let table = &mut *self.turns.0.lock();
        table.seats.entry(self.id).and_modify(|seat| (seat.running, seat.is_waiting) = (running, wanted > 0));
        let free = table.width.unwrap_or(capacity).saturating_sub(table.running());
        let Some((first, seat)) = table.first_in_line().filter(|_| free > 0) else { return 0 };
        if first != self.id {
            seat.wake.notify_one();
            return 0;
        }
        let is_contested = table.seats.values().filter(|seat| seat.is_waiting).count() > 1;
        let room = if is_contested { 1 } else { free.min(wanted) };
        table.clock += 1;
        let served_at = table.clock;
        table.seats.entry(self.id).and_modify(|seat| {
            (seat.running, seat.is_waiting, seat.served_at) = (running + room, false, served_at);
        });
        room
    }

    pub(super) async fn called(&self) {
        self.wake.notified().await;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut table = self.turns.0.lock();
        table.seats.remove(&self.id);
        table.first_in_line().into_iter().for_each(|(_, seat)| seat.wake.notify_one());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_free_place_goes_to_the_owner_with_the_fewest_jobs_however_many_runs_the_other_has() {
        let turns = Turns::new(None);
        let (large, second, small) = (turns.join("ada"), turns.join("ada"), turns.join("bo"));
        assert_eq!(large.take(0, 1000, 4), 4);
        assert_eq!([second.take(0, 1000, 4), small.take(0, 1, 4)], [0, 0]);
        assert_eq!([large.take(3, 1000, 4), second.take(0, 1000, 4), small.take(0, 1, 4)], [0, 0, 1]);
        assert_eq!([large.take(2, 1000, 4), second.take(0, 1000, 4)], [0, 1]);
        assert_eq!(turns.running(), 4);
        turns.close();
        assert_eq!(large.take(0, 1000, 4), 0);
    }
}
