//! Which engines did a run's jobs, and why a light one did not.

use std::fmt;

use serde::Serialize;

use super::{Named, Run, Store};
use crate::Result;

const SHOWN_NOTES: u32 = 10;

#[derive(Default, Serialize)]
pub struct EngineUse {
    /// Completed jobs, for each engine that has any.
    jobs: Vec<(&'static str, u64)>,
    notes: Vec<EngineNote>,
}

/// The first reason for which `auto` kept some of a host's jobs from an engine.
#[derive(Serialize)]
struct EngineNote {
    /// Empty if it holds for all.
    host: String,
    engine: String,
    why: String,
}

impl Store {
    /// `None` if there is only Chromium to tell of.
    pub fn engine_use(&self, run: &Run) -> Result<Option<EngineUse>> {
        let [html, lightpanda, chromium] = run.counts.by_engine;
        let notes = self.db.all("engine_notes", (run.key, SHOWN_NOTES), |row| {
            row.try_into().map(|(host, engine, why)| EngineNote { host, engine, why })
        })?;
        let jobs = [("html", html), ("lightpanda", lightpanda), ("chromium", chromium)];
        let jobs = jobs.into_iter().filter(|(_, jobs)| *jobs > 0).collect();
        Ok((html + lightpanda > 0 || !notes.is_empty()).then_some(EngineUse { jobs, notes }))
    }
}

impl fmt::Display for EngineUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let jobs = Vec::from_iter(self.jobs.iter().map(|(engine, jobs)| format!("{engine} ({jobs})")));
        writeln!(f, "Engines of completed jobs: {}", if jobs.is_empty() { "none".into() } else { jobs.join(", ") })?;
        self.notes.iter().try_for_each(|EngineNote { host, engine, why }| match &**host {
            "" => writeln!(f, "  Not {engine}: {why}"),
            _ => writeln!(f, "  Not {engine} for pages of {host}: {why}"),
        })
    }
}
