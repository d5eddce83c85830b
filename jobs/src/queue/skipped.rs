//! Links that a crawl counts and does not follow.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    Scope,
    Excluded,
    Policy,
    Robots,
}

/// Distinct addresses, by the reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Skipped {
    pub scope: u64,
    pub excluded: u64,
    pub policy: u64,
    pub robots: u64,
}

impl Skipped {
    pub(crate) fn add(&mut self, why: Skip) {
        *match why {
            Skip::Scope => &mut self.scope,
            Skip::Excluded => &mut self.excluded,
            Skip::Policy => &mut self.policy,
            Skip::Robots => &mut self.robots,
        } += 1;
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reasons = [
            (self.scope, "outside the crawl's scope"),
            (self.excluded, "matching --exclude"),
            (self.policy, "refused by the network policy"),
            (self.robots, "forbidden by robots.txt"),
        ];
        let parts = reasons.iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}"));
        f.write_str(&parts.collect::<Vec<_>>().join(", "))
    }
}
