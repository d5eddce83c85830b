//! What is known of one kind of page in one light engine, and the results that await its next proof.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use tabwarden_protocol::PageEngine;

use super::{Digest, Field, Group, Provisional};

/// Results between proofs: four times as many after each, up to the most.
const FIRST_INTERVAL: u32 = 20;
const LONGEST_INTERVAL: u32 = 2000;
pub const LONGEST_WAIT_MS: u64 = 10_000;
/// Pages with unseen names in their markup are proved themselves: so many, and one more for each so many results.
const FIRST_NOVELTIES: u64 = 30;
const RESULTS_PER_NOVELTY: u64 = 200;
const MOST_NAMES: usize = 20_000;

pub struct Kind {
    pub group: Group,
    pub engine: PageEngine,
    /// Once it is demoted: where its jobs go, and why.
    pub demotion: Option<(PageEngine, String)>,
    /// By the order in which their trials started.
    pub results: BTreeMap<u64, Provisional>,
    /// The latest trial, in that order, that Chromium has agreed with.
    pub proved_up_to: Option<u64>,
    pub proofs_under_way: u32,
    /// Proofs in a row that showed nothing.
    pub void_proofs: u32,
    pub volatile: BTreeSet<Field>,
    /// The fields in which a proved job found something.
    pub filled: BTreeSet<Field>,
    names: HashSet<u32>,
    novelties: u64,
    count: u64,
    since_proof: u32,
    interval: u32,
}

impl Kind {
    pub fn new(group: Group, engine: PageEngine) -> Self {
        Self {
            group,
            engine,
            demotion: None,
            results: BTreeMap::new(),
            proved_up_to: None,
            proofs_under_way: 0,
            void_proofs: 0,
            volatile: BTreeSet::new(),
            filled: BTreeSet::new(),
            names: HashSet::new(),
            novelties: 0,
            count: 0,
            since_proof: 0,
            interval: FIRST_INTERVAL,
        }
    }

    /// A field in which a result has nothing, though a proved job had something.
    pub fn gap_in(&self, digest: &Digest) -> Option<&Field> {
        self.filled.iter().find(|field| !digest.has(field))
    }

    /// Counts a result, and says whether the names of its fields, or in its page's markup, call for a proof of its own.
    pub fn count_result(&mut self, names: &[u32]) -> bool {
        (self.count, self.since_proof) = (self.count + 1, self.since_proof + 1);
        let may_prove = self.novelties < FIRST_NOVELTIES + self.count / RESULTS_PER_NOVELTY;
        let is_novel =
            may_prove && self.names.len() < MOST_NAMES && names.iter().any(|name| !self.names.contains(name));
        if is_novel {
            self.novelties += 1;
            self.names.extend(names);
        }
        is_novel
    }

    /// After a proof that showed nothing, the names that it was to cover are unseen again.
    pub fn forget_names(&mut self) {
        self.names.clear();
    }

    /// When the newest result is to be proved, if no other proof comes first.
    pub fn proof_due_at(&self) -> Option<u64> {
        let (_, oldest) = self.results.first_key_value().filter(|_| self.proofs_under_way == 0)?;
        let is_due = self.proved_up_to.is_none() || self.since_proof >= self.interval;
        Some(if is_due { 0 } else { oldest.since + LONGEST_WAIT_MS })
    }

    pub fn begin_interval(&mut self) {
        if self.since_proof >= self.interval {
            self.interval = LONGEST_INTERVAL.min(self.interval * 4);
        }
        self.since_proof = 0;
    }

    /// The results that proofs cover. While one is under way there are none, since it may yet fail.
    pub fn take_covered(&mut self) -> BTreeMap<u64, Provisional> {
        let Some(last) = self.proved_up_to.filter(|_| self.proofs_under_way == 0) else { return BTreeMap::new() };
        let later = self.results.split_off(&(last + 1));
        std::mem::replace(&mut self.results, later)
    }
}
