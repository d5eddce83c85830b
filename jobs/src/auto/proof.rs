//! One job's comparison with Chromium. Where the two differ, each runs it again, to show what varies by itself.

use std::{collections::BTreeSet, time::Duration};

use tabwarden_protocol::PageEngine;

use super::{Digest, Field};

/// Long enough for a time in whole seconds to change.
const BEFORE_SECOND_ROUND: Duration = Duration::from_millis(1100);

pub struct Proof {
    pub kind: u64,
    /// Of the light trial that it began with.
    pub trial_number: u64,
    pub has_enqueued: bool,
    /// Light, Chromium, light, Chromium: as many as have run.
    rounds: Vec<Digest>,
}

pub enum Verdict {
    Again {
        after: Duration,
    },
    /// They differ only in these fields, which vary by themselves.
    Agree(BTreeSet<Field>),
    Differ(Field),
}

impl Proof {
    pub fn new(kind: u64, trial_number: u64, light: Digest) -> Self {
        Self { kind, trial_number, has_enqueued: light.has(&Field::Enqueued), rounds: vec![light] }
    }

    pub fn next_engine(&self, light: PageEngine) -> PageEngine {
        if self.rounds.len().is_multiple_of(2) { light } else { PageEngine::Chromium }
    }

    pub fn latest(&self) -> Option<&Digest> {
        self.rounds.last()
    }

    /// `volatile` are the fields that are already known to vary.
    pub fn add_round(&mut self, digest: Digest, volatile: &BTreeSet<Field>) -> Verdict {
        self.rounds.push(digest);
        let between = |one: usize, other: usize| {
            // A time is no excuse for a field that one of them did not find at all.
            let (one, other) = (&self.rounds[one], &self.rounds[other]);
            let mut differences = one.differences(other);
            differences.retain(|field| !volatile.contains(field) || one.has(field) != other.has(field));
            differences
        };
        let (rounds, mut suspects) = (self.rounds.len(), between(0, 1));
        if rounds == 4 {
            suspects.append(&mut between(2, 3));
        }
        let varies = |field: &Field| {
            // Links are followed before they are proved, so they have to be the same.
            *field != Field::Enqueued
                && self.rounds.iter().all(|round| round.has(field) == self.rounds[0].has(field))
                && (2..rounds).all(|round| between(round - 2, round).contains(field))
        };
        match suspects.iter().find(|field| !varies(field)) {
            Some(field) => Verdict::Differ(field.clone()),
            None if suspects.is_empty() || rounds == 4 => Verdict::Agree(suspects),
            None => Verdict::Again { after: if rounds == 2 { BEFORE_SECOND_ROUND } else { Duration::ZERO } },
        }
    }
}
