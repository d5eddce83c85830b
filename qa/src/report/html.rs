use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};
use tabwarden_dashboards::Page;
use tabwarden_jobs::Store;
use tabwarden_telemetry::JobDetail;

use super::{Grid, Problem};

/// A page for each would make a broken site's report huge. `tabwarden trace` writes the others.
const MOST_TRACES: usize = 300;
const FILES: &str = "files";

/// Puts what a problem refers to beside the report.
struct Attachments<'a> {
    folder: &'a Path,
    store: Store,
    pictures: usize,
    traces: IndexSet<String>,
}

impl Attachments<'_> {
    fn trace(&mut self, job: &str) -> Result<Option<String>> {
        let name = format!("{FILES}/{job}.html");
        if !self.traces.contains(job) {
            let Some(found) = self.store.job(job)?.filter(|_| self.traces.len() < MOST_TRACES) else { return Ok(None) };
            fs::write(self.folder.join(&name), Page::trace(&JobDetail::of(&self.store, found)?).html)?;
            self.traces.insert(job.to_owned());
        }
        Ok(Some(name))
    }

    fn detail(&mut self, Problem { title, text, pictures, job }: &Problem) -> Result<Value> {
        let mut copies = Vec::new();
        for (label, path) in pictures {
            self.pictures += 1;
            let name = format!("{FILES}/{}.png", self.pictures);
            fs::copy(path, self.folder.join(&name))?;
            copies.push((label, name));
        }
        let trace = job.as_deref().map(|job| self.trace(job)).transpose()?.flatten();
        Ok(json!({ "title": title, "text": text, "pictures": copies, "trace": trace }))
    }
}

/// Gives the page's path.
pub fn write(grid: &Grid, folder: &Path, data_dir: &Path) -> Result<PathBuf> {
    let failed = || format!("cannot write the report in {}", folder.display());
    fs::create_dir_all(folder.join(FILES)).with_context(failed)?;
    let mut attachments = Attachments { folder, store: Store::open(data_dir)?, pictures: 0, traces: IndexSet::new() };
    let sites: IndexSet<_> = grid.cases.iter().map(|case| &*case.site).collect();
    let mut rows = IndexMap::new();
    for case in &grid.cases {
        let details = case
            .problems
            .iter()
            .map(|problem| attachments.detail(problem))
            .collect::<Result<Vec<_>>>()
            .with_context(failed)?;
        let place = case.line.map_or(case.suite.clone(), |line| format!("{}:{line}", case.suite));
        let cells = rows.entry((&case.name, place)).or_insert_with(|| vec![Value::Null; sites.len()]);
        cells[sites.get_index_of(&*case.site).unwrap_or(0)] =
            json!({ "status": case.status, "label": case.label, "details": details });
    }
    let rows: Vec<_> = rows
        .into_iter()
        .map(|((name, place), cells)| json!({ "name": name, "place": place, "cells": cells }))
        .collect();
    let sites: Vec<_> = sites.into_iter().map(|site| if site.is_empty() { "Result" } else { site }).collect();
    let report =
        json!({ "title": grid.title, "heading": grid.heading, "totals": grid.totals, "sites": sites, "rows": rows });
    let path = folder.join("index.html");
    fs::write(&path, Page::report(&report).html).with_context(failed)?;
    Ok(path)
}
