//! What a person needs to see that a run went well or what broke: failures by code and host, and each field's fill rate.

use std::{collections::BTreeMap, fmt};

use crate::{
    Counts, EngineUse, Explode, Result, Run, Selection, Store,
    landings::Landings,
    output::{Columns, Omitted},
    store::StoredJob,
};

/// Codes and hosts come from scripts and pages, so only so many are told apart.
const MOST_KEYS: usize = 1000;
const MOST_CODES: usize = 50;
const SHOWN_CODES: usize = 10;
const SHOWN_HOSTS: usize = 4;
const SHOWN_FIELDS: usize = 30;
/// With this many jobs that only read on one host, `--engine auto` is worth a mention.
const LONG_RUN: u64 = 200;
const LONGEST_EXAMPLE: usize = 300;

/// How often each of some names came up.
#[derive(Default)]
struct Tallies {
    by_name: BTreeMap<String, u64>,
    total: u64,
}

impl Tallies {
    fn add(&mut self, name: &str, count: u64) {
        self.total += count;
        if let Some(known) = self.by_name.get_mut(name) {
            *known += count;
        } else if self.by_name.len() < MOST_KEYS {
            self.by_name.insert(name.to_owned(), count);
        }
    }
}

impl fmt::Display for Tallies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ranked: Vec<_> = self.by_name.iter().collect();
        ranked.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        ranked.truncate(SHOWN_HOSTS);
        let others = self.total - ranked.iter().map(|(_, count)| *count).sum::<u64>();
        let named =
            ranked.iter().map(|(name, count)| format!("{} ({count})", if name.is_empty() { "no host" } else { name }));
        f.write_str(&named.chain((others > 0).then(|| format!("others ({others})"))).collect::<Vec<_>>().join(", "))
    }
}

struct Failures {
    hosts: Tallies,
    example: String,
}

pub struct Summary {
    pub counts: Counts,
    pub(crate) columns: Columns,
    pub omitted: Omitted,
    pub(crate) suggests_explode: bool,
    failures: BTreeMap<String, Failures>,
    denied: Tallies,
    /// Of completed jobs: where their pages led, and their error statuses.
    landings: Landings,
    error_statuses: Tallies,
    engines: Option<EngineUse>,
    /// By host, the jobs that only read in Chromium.
    could_be_light: Tallies,
}

impl Summary {
    pub fn of(store: &Store, run: &Run) -> Result<Self> {
        Self::exploding(store, run, &Explode::Sole)
    }

    pub(crate) fn exploding(store: &Store, run: &Run, explode: &Explode) -> Result<Self> {
        let latest = store.refresh(run)?;
        let mut summary = Self {
            counts: latest.counts,
            engines: store.engine_use(&latest)?,
            could_be_light: Tallies::default(),
            columns: Columns::default(),
            omitted: Omitted::default(),
            suggests_explode: false,
            failures: BTreeMap::new(),
            denied: Tallies::default(),
            landings: Landings::default(),
            error_statuses: Tallies::default(),
        };
        summary.columns =
            Columns::of(&|each| store.each_job(run, Selection::default(), each), explode, |job| summary.add(job))?;
        Ok(summary)
    }

    fn add(&mut self, job: &StoredJob) {
        job.denied.iter().for_each(|(address, count)| self.denied.add(address, *count));
        let Some(code) = &job.record.error_code else {
            job.record.http_status.iter().for_each(|status| self.error_statuses.add(&status.to_string(), 1));
            self.could_be_light.add(&job.host, job.could_be_light.into());
            return self.landings.add(&job.record);
        };
        let is_told_apart = self.failures.len() < MOST_CODES || self.failures.contains_key(&*code.0);
        let failures =
            self.failures.entry(shortened(if is_told_apart { &code.0 } else { "other codes" })).or_insert_with(|| {
                let example = format!(
                    "job {}: {}",
                    job.record.index,
                    shortened(&job.record.error.as_deref().unwrap_or_default().replace("\nCall log:\n  -", ""))
                );
                Failures { hosts: Tallies::default(), example }
            });
        failures.hosts.add(&job.host, 1);
    }

    /// The number of rows in a table of the run.
    pub fn rows(&self) -> u64 {
        self.columns.rows
    }
}

fn shortened(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    line.char_indices().nth(LONGEST_EXAMPLE).map_or(line.to_owned(), |(end, _)| format!("{}…", &line[..end]))
}

/// The details, each on a whole line. It is empty if there are none.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut failures: Vec<_> = self.failures.iter().collect();
        failures.sort_by_key(|(_, failures)| std::cmp::Reverse(failures.hosts.total));
        if !failures.is_empty() {
            writeln!(f, "Failures:")?;
        }
        for (code, Failures { hosts, example }) in failures.iter().take(SHOWN_CODES) {
            let has_hosts = hosts.by_name.keys().any(|host| !host.is_empty());
            let place = if has_hosts { format!(" on {hosts}") } else { String::new() };
            writeln!(f, "  {} {code}{place}\n    {example}", hosts.total)?;
        }
        if failures.len() > SHOWN_CODES {
            writeln!(f, "  and {} more codes", failures.len() - SHOWN_CODES)?;
        }

        let (fields, rows): (Vec<_>, _) = (self.columns.of_results().collect(), self.columns.completed_rows);
        if !fields.is_empty() && rows > 0 {
            writeln!(f, "Fields filled, in {rows} {} of completed jobs:", if rows == 1 { "row" } else { "rows" })?;
            let width =
                fields.iter().take(SHOWN_FIELDS).map(|(name, _)| name.chars().count().min(40)).max().unwrap_or(0);
            for (name, column) in fields.iter().take(SHOWN_FIELDS) {
                // Rounded down, so that 100% means every row.
                let percent = column.filled * 100 / rows;
                let gap =
                    if column.filled < rows { format!("  ({} empty)", rows - column.filled) } else { String::new() };
                writeln!(f, "  {name:width$.40}  {percent:>3}%{gap}")?;
            }
            if fields.len() > SHOWN_FIELDS {
                writeln!(f, "  and {} more fields", fields.len() - SHOWN_FIELDS)?;
            }
        }
        for (address, jobs) in self.landings.common(self.counts.completed) {
            writeln!(f, "{jobs} completed jobs were led to one address; check that it is their page: {address}")?;
        }
        if self.error_statuses.total > 0 {
            writeln!(f, "Completed jobs whose page had an error status: {}", self.error_statuses)?;
        }
        self.engines.iter().try_for_each(|engines| write!(f, "{engines}"))?;
        if self.denied.total > 0 {
            writeln!(f, "Connections denied by the network policy: {}", self.denied)?;
        }
        if !self.counts.skipped.is_empty() {
            writeln!(f, "Links not followed: {}", self.counts.skipped)?;
        }
        if self.counts.left_out > 0 {
            writeln!(f, "Enqueued inputs left out by --max-jobs or --max-depth: {}", self.counts.left_out)?;
        }
        if let Some(list) = self.columns.missing_list() {
            writeln!(f, "No result has items in the field of --explode: {list}")?;
        }
        if let Some(lists) = self.columns.rival_lists().filter(|_| self.suggests_explode) {
            writeln!(
                f,
                "Several fields hold lists ({}), so each stays JSON text; --explode FIELD gives one a row for each item",
                lists.join(", ")
            )?;
        }
        let Omitted { columns, repeats, keyless } = &self.omitted;
        if !columns.is_empty() {
            writeln!(f, "Columns of --columns that no row has: {}", columns.join(", "))?;
        }
        if *repeats > 0 {
            writeln!(f, "Rows left out, since an earlier one has their --key: {repeats}")?;
        }
        if *keyless > 0 {
            writeln!(f, "Rows left out, since their --key is empty: {keyless}")?;
        }
        if self.could_be_light.by_name.values().any(|jobs| *jobs >= LONG_RUN) {
            writeln!(f, "This script only reads its pages, so --engine auto may run it several times faster.")?;
        }
        Ok(())
    }
}
