//! Finds the addresses to which many of a run's jobs were led, such as a home page or a consent wall.

use std::collections::HashMap;

use tabwarden_protocol::JobRecord;
use url::{Position, Url};

/// An address that a hundredth of the jobs share is always among so many.
const MOST_ADDRESSES: usize = 1000;
const FEWEST_JOBS: u64 = 3;
const SHOWN: usize = 3;

#[derive(Default)]
pub(crate) struct Landings(HashMap<String, u64>);

impl Landings {
    pub fn add(&mut self, record: &JobRecord) {
        let Some(url) = record.final_url.as_deref().and_then(|url| Url::parse(url).ok()) else { return };
        let asked = record.input.get("url").and_then(|url| Url::parse(url.as_str()?).ok());
        let address = format!("{:.300}", address(&url, asked.as_ref()));
        if self.0.len() < MOST_ADDRESSES || self.0.contains_key(&address) {
            *self.0.entry(address).or_default() += 1;
        } else {
            // Misra and Gries: the rare ones make room, at the cost of one job from each count.
            self.0.retain(|_, jobs| {
                *jobs -= 1;
                *jobs > 0
            });
        }
    }

    /// Those that at least a hundredth of `completed` jobs share, the commonest first.
    pub fn common(&self, completed: u64) -> Vec<(&str, u64)> {
        let common = self.0.iter().filter(|(_, jobs)| **jobs >= FEWEST_JOBS.max(completed / 100));
        let mut common: Vec<_> = common.map(|(address, jobs)| (address.as_str(), *jobs)).collect();
        common.sort_by_key(|(address, jobs)| (std::cmp::Reverse(*jobs), *address));
        common.truncate(SHOWN);
        common
    }
}

/// A query that only says where the job came from makes no other address.
fn address<'a>(url: &'a Url, asked: Option<&Url>) -> &'a str {
    let names_asked = |value: &str| asked.is_some_and(|asked| value.contains('/') && value.contains(asked.path()));
    if url.query_pairs().any(|(_, value)| names_asked(&value)) { &url[..Position::AfterPath] } else { url.as_str() }
}
