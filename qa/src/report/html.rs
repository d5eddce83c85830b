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

use super::{Grid, Problem, Status, Trace};

/// A page for each would make a broken site's report huge. `tabwarden trace` writes the others.
const MOST_TRACES: usize = 300;
pub const FILES: &str = "files";

/// Puts pictures and traces in a folder, beside the report that refers to them.
pub struct Attachments<'a> {
    folder: &'a Path,
    store: Store,
    copies: IndexSet<PathBuf>,
    traces: IndexSet<String>,
    /// Many faults are on the same pages, so each address is written once.
    pages: IndexSet<String>,
}

impl<'a> Attachments<'a> {
    pub fn new(folder: &'a Path, data_dir: &Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let (copies, traces, pages) = Default::default();
        Ok(Self { folder, store: Store::open(data_dir)?, copies, traces, pages })
    }

    /// Gives the copy's name.
    pub fn copy(&mut self, path: &Path, ending: &str) -> Result<String> {
        let (number, is_new) = self.copies.insert_full(path.to_owned());
        let name = format!("{}.{ending}", number + 1);
        if is_new {
            // A link that lies there must not lead the copy elsewhere.
            let _ = fs::remove_file(self.folder.join(&name));
            fs::copy(path, self.folder.join(&name))?;
        }
        Ok(name)
    }

    /// Gives the page's name.
    pub fn trace(&mut self, trace: &Trace) -> Result<Option<String>> {
        let job = match trace {
            Trace::Page(path) => return self.copy(path, "html").map(Some),
            Trace::OfJob(job) => job,
        };
        let name = format!("{job}.html");
        if !self.traces.contains(job) {
            let Some(found) = self.store.job(job)?.filter(|_| self.traces.len() < MOST_TRACES) else { return Ok(None) };
            fs::write(self.folder.join(&name), Page::trace(&JobDetail::of(&self.store, found)?).html)?;
            self.traces.insert(job.to_owned());
        }
        Ok(Some(name))
    }

    fn detail(&mut self, Problem { title, text, pages, pictures, trace }: &Problem) -> Result<Value> {
        let mut copies = Vec::new();
        for (label, path) in pictures {
            copies.push((label, format!("{FILES}/{}", self.copy(path, "png")?)));
        }
        let trace = trace.as_ref().map(|trace| self.trace(trace)).transpose()?.flatten();
        let trace = trace.map(|name| format!("{FILES}/{name}"));
        let pages = Vec::from_iter(pages.iter().map(|page| self.pages.insert_full(page.clone()).0));
        Ok(json!({ "title": title, "text": text, "pages": pages, "pictures": copies, "trace": trace }))
    }
}

/// Gives the page's path.
pub fn write(grid: &Grid, folder: &Path, data_dir: &Path) -> Result<PathBuf> {
    let failed = || format!("cannot write the report in {}", folder.display());
    let files = folder.join(FILES);
    let mut attachments = Attachments::new(&files, data_dir).with_context(failed)?;
    // Those of failures come first, as there may not be room for all.
    let failures = grid.cases.iter().filter(|case| case.status != Status::Passed).flat_map(|case| &case.problems);
    for trace in failures.filter_map(|problem| problem.trace.as_ref()) {
        attachments.trace(trace).with_context(failed)?;
    }
    let mut sites = IndexMap::new();
    for case in &grid.cases {
        let address: &mut Option<&str> = sites.entry(&*case.site).or_default();
        *address = address.or(case.address.as_deref());
    }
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
            json!({ "status": case.status, "label": case.label, "reason": case.reason, "details": details });
    }
    let rows: Vec<_> = rows
        .into_iter()
        .map(|((name, place), cells)| json!({ "name": name, "place": place, "cells": cells }))
        .collect();
    let site = |(name, address): (&str, _)| json!({ "name": if name.is_empty() { "Result" } else { name }, "address": address });
    let report = json!({
        "title": grid.title, "heading": grid.heading, "started": grid.started, "cutShort": grid.cut_short,
        "totals": grid.totals, "sites": Vec::from_iter(sites.into_iter().map(site)), "rows": rows,
        "pages": Vec::from_iter(attachments.pages),
    });
    let path = folder.join("index.html");
    fs::write(&path, Page::report(&report).html).with_context(failed)?;
    Ok(path)
}
