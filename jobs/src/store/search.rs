//! Finding a run's jobs by status, cause and text.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use regex::bytes::{Regex, RegexBuilder};
use rusqlite::params;
use serde::{Deserialize, Serialize};
use tabwarden_protocol::{JobRecord, json::to_json};

use super::{Named, Run, Store};
use crate::{Error, Result};

/// A search reads this many jobs at a time, until its time is up.
const WINDOW: u64 = 2000;
const SEARCH_TIME: Duration = Duration::from_millis(200);
const LONGEST_TEXT: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Search {
    pub from: u32,
    pub status: Option<String>,
    /// These two narrow a search for failed jobs.
    pub code: Option<String>,
    pub host: Option<String>,
    /// A part of the input, the result or the error, in any letter case.
    pub text: Option<String>,
}

#[derive(Serialize)]
pub struct SearchPage<T> {
    pub jobs: Vec<T>,
    /// Where to go on, unless the run's last job has been looked at.
    pub next: Option<u64>,
}

/// Finds a text as it is, and as JSON writes it.
pub struct Needle(Regex);

impl Needle {
    pub fn new(text: &str) -> Result<Self> {
        let too_long = || Error::Refused(format!("a search takes {LONGEST_TEXT} bytes at most"));
        if text.len() > LONGEST_TEXT {
            return Err(too_long());
        }
        let quoted = to_json(&text);
        let spellings = BTreeSet::from([text, &quoted.get()[1..quoted.get().len() - 1]]);
        let pattern = Vec::from_iter(spellings.into_iter().map(regex::escape)).join("|");
        RegexBuilder::new(&pattern).case_insensitive(true).build().map(Self).map_err(|_| too_long())
    }

    pub fn is_in(&self, text: impl AsRef<[u8]>) -> bool {
        self.0.is_match(text.as_ref())
    }
}

impl Store {
    /// Up to `most` jobs, each as `shorten` gives it. A search that takes long gives fewer, and says where to go on.
    pub fn search<T>(
        &self,
        run: &Run,
        search: &Search,
        most: usize,
        shorten: impl Fn(JobRecord, Option<&Needle>) -> T,
    ) -> Result<SearchPage<T>> {
        let needle = search.text.as_deref().map(Needle::new).transpose()?;
        let (mut jobs, mut from, began) = (Vec::new(), u64::from(search.from), Instant::now());
        while from < run.counts.next_index() && began.elapsed() < SEARCH_TIME {
            for index in self.matches_in_window(run, from, search, needle.as_ref())? {
                if jobs.len() == most {
                    return Ok(SearchPage { jobs, next: Some(index) });
                }
                let job = self.db.first("record", params![run.key, index], |row| self.read_job(run, row))?;
                jobs.extend(job.map(|job| shorten(job.record, needle.as_ref())));
            }
            from += WINDOW;
        }
        Ok(SearchPage { jobs, next: (from < run.counts.next_index()).then_some(from) })
    }

    fn matches_in_window(&self, run: &Run, from: u64, search: &Search, needle: Option<&Needle>) -> Result<Vec<u64>> {
        let (Search { status, code, host, .. }, to) = (search, from + WINDOW);
        let mut with_text = BTreeSet::new();
        if let Some(needle) = needle {
            // Each table by itself, as a join costs more than the search does.
            for name in ["texts_of_inputs", "texts_of_outcomes"] {
                let mut statement = self.db.statement(name)?;
                let mut rows = statement.query(params![run.key, from, to])?;
                while let Some(row) = rows.next()? {
                    let holds = |at| row.get_ref(at).is_ok_and(|it| it.as_bytes().is_ok_and(|text| needle.is_in(text)));
                    if holds(1) || holds(2) {
                        with_text.insert(row.get::<_, u64>(0)?);
                    }
                }
            }
            if with_text.is_empty() || status.is_none() {
                return Ok(Vec::from_iter(with_text));
            }
        }
        let mut indexes: Vec<u64> = match status.as_deref() {
            Some("failed") => self.db.all("with_cause", params![run.key, from, to, code, host], |row| row.get(0))?,
            _ => self.db.all("with_status", params![run.key, from, to, status], |row| row.get(0))?,
        };
        indexes.retain(|index| needle.is_none() || with_text.contains(index));
        Ok(indexes)
    }
}
