//! The hosts that have stopped answering.

use indexmap::IndexMap;

/// So many jobs in a row whose first attempt gets no answer make a host `Failing`.
const FAILING_AFTER: u32 = 5;
const MOST_HOSTS: usize = 10_000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Health {
    #[default]
    Up,
    /// It gets one job at a time, and none while that waits for a retry.
    Failing,
    /// A job has used up its retries on it since. The others get one attempt each.
    Down,
}

#[derive(Default)]
pub(super) struct Outages(IndexMap<String, (u32, Health)>);

impl Outages {
    pub fn health(&self, host: &str) -> Health {
        self.0.get(host).map_or(Health::Up, |(_, health)| *health)
    }

    pub fn answered(&mut self, host: &str) {
        self.0.swap_remove(host);
    }

    pub fn failed(&mut self, host: &str, was_first_attempt: bool, was_last_attempt: bool) {
        if self.0.len() == MOST_HOSTS {
            self.0.drain(..MOST_HOSTS / 2);
        }
        let (jobs, health) = self.0.entry(host.to_owned()).or_default();
        *jobs = jobs.saturating_add(was_first_attempt.into());
        *health = match *health {
            Health::Up if *jobs < FAILING_AFTER => Health::Up,
            Health::Up | Health::Failing if !was_last_attempt => Health::Failing,
            _ => Health::Down,
        };
    }
}
