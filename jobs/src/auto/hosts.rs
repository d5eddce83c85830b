//! Which light engine a host's jobs start in, if any.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use tabwarden_protocol::PageEngine;

use super::standing::Standing;

/// With fewer jobs than this, a host's proofs would cost more than they save.
pub const FEWEST_JOBS: u32 = 10;
const MOST_KINDS: usize = 64;
const MOST_LABELS: usize = 64;
/// Beyond this many, the hosts with nothing under way are forgotten.
const MOST_HOSTS: usize = 10_000;

/// The jobs of one host that have one `input.label`.
#[derive(Clone, Hash)]
pub struct Group {
    pub host: Arc<str>,
    pub label: u64,
}

#[derive(Default)]
pub struct Host {
    /// Counted until there are enough.
    jobs: u32,
    pub running_trials: u32,
    pub kinds: HashSet<u64>,
    standings: HashMap<(u64, PageEngine), Standing>,
}

impl Host {
    /// Counts a job. `queued` is asked only while the answer depends on it.
    pub fn has_enough_jobs<E>(&mut self, queued: impl FnOnce() -> Result<u32, E>) -> Result<bool, E> {
        if self.jobs < FEWEST_JOBS {
            self.jobs = if self.jobs + queued()? >= FEWEST_JOBS { FEWEST_JOBS } else { self.jobs + 1 };
        }
        Ok(self.jobs >= FEWEST_JOBS)
    }

    pub fn standing(&mut self, label: u64, engine: PageEngine) -> &mut Standing {
        let has_room = self.standings.len() < 2 * MOST_LABELS || self.standings.contains_key(&(label, engine));
        self.standings.entry((if has_room { label } else { 0 }, engine)).or_default()
    }

    pub fn admits_kind(&mut self, kind: u64) -> bool {
        self.kinds.contains(&kind) || self.kinds.len() < MOST_KINDS && self.kinds.insert(kind)
    }
}

#[derive(Default)]
pub struct Hosts {
    known: HashMap<Arc<str>, Host>,
    /// How many were left after the last clearing.
    kept: usize,
}

impl Hosts {
    pub fn get(&mut self, name: &Arc<str>) -> &mut Host {
        self.known.entry(name.clone()).or_default()
    }

    pub fn has_trials(&self, name: &str) -> bool {
        self.known.get(name).is_some_and(|host| host.running_trials > 0)
    }

    /// Gives the kinds of the hosts that it forgets.
    pub fn forget_idle(&mut self, is_open: impl Fn(&u64) -> bool) -> Vec<u64> {
        if self.known.len() < self.kept + MOST_HOSTS {
            return Vec::new();
        }
        let idle = self.known.extract_if(|_, host| host.running_trials == 0 && !host.kinds.iter().any(&is_open));
        let kinds = idle.flat_map(|(_, host)| host.kinds).collect();
        self.kept = self.known.len();
        kinds
    }
}
