//! The living actors of one kind, for the dashboard to ask. Being listed keeps none alive.

use std::{collections::BTreeMap, sync::Arc};

use actix::{Actor, Addr, WeakAddr};
use parking_lot::Mutex;

struct Members<A: Actor> {
    by_number: BTreeMap<u64, WeakAddr<A>>,
    last_number: u64,
}

pub struct Registry<A: Actor>(Arc<Mutex<Members<A>>>);

/// An actor's place in a registry, given up when it is dropped.
pub struct Registration<A: Actor> {
    number: u64,
    members: Arc<Mutex<Members<A>>>,
}

impl<A: Actor> Default for Registry<A> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Members { by_number: BTreeMap::new(), last_number: 0 })))
    }
}

impl<A: Actor> Clone for Registry<A> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<A: Actor> Registry<A> {
    pub fn register(&self, address: WeakAddr<A>) -> Registration<A> {
        let mut members = self.0.lock();
        members.last_number += 1;
        let number = members.last_number;
        members.by_number.insert(number, address);
        Registration { number, members: self.0.clone() }
    }

    pub fn find(&self, number: u64) -> Option<Addr<A>> {
        self.0.lock().by_number.get(&number)?.upgrade()
    }

    /// The oldest first.
    pub fn all(&self) -> Vec<(u64, Addr<A>)> {
        self.0.lock().by_number.iter().filter_map(|(number, address)| Some((*number, address.upgrade()?))).collect()
    }
}

impl<A: Actor> Drop for Registration<A> {
    fn drop(&mut self) {
        self.members.lock().by_number.remove(&self.number);
    }
}
