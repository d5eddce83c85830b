//! The ways in which a setting of one source combines with that of a source below it.

use std::collections::BTreeMap;

pub trait Optional: Clone {
    fn is_set(&self) -> bool;
}

impl<T: Clone> Optional for Option<T> {
    fn is_set(&self) -> bool {
        self.is_some()
    }
}

impl<T: Clone> Optional for Vec<T> {
    fn is_set(&self) -> bool {
        !self.is_empty()
    }
}

pub fn upper_wins<T: Optional>(upper: T, lower: T) -> T {
    if upper.is_set() { upper } else { lower }
}

pub fn add_up<T: Clone>(upper: Vec<T>, lower: Vec<T>) -> Vec<T> {
    [lower, upper].concat()
}

pub fn by_key<K: Ord, V>(upper: BTreeMap<K, V>, lower: BTreeMap<K, V>) -> BTreeMap<K, V> {
    lower.into_iter().chain(upper).collect()
}
