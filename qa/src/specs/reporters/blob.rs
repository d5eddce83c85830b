//! A shard's whole outcome, with its pictures and traces, and the merging of several.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::BufReader,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{ReporterChoice, Reporters};
use crate::{
    Console, Reports,
    report::{Trace, html::Attachments},
    specs::outcome::SuiteOutcome,
};

pub const MARK: &str = "tabwarden-blob-1";
const LARGEST_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Blob {
    format: String,
    outcome: SuiteOutcome,
}

fn files_of(blob: &Path) -> PathBuf {
    blob.with_extension("files")
}

/// Gives the file's path.
pub fn write(outcome: &SuiteOutcome, folder: &Path, data_dir: &Path) -> Result<PathBuf> {
    let path =
        folder.join(outcome.shard.map_or("report.json".into(), |shard| format!("report-{}.json", shard.current)));
    let files = files_of(&path);
    // These two are ours, and may be links.
    let _ = (fs::remove_file(&path), fs::remove_dir_all(&files));
    let (mut attachments, mut outcome) = (Attachments::new(&files, data_dir)?, outcome.clone());
    for one in outcome.tests.iter_mut().flat_map(|test| &mut test.tries) {
        for attachment in &mut one.attachments {
            let ending = attachment.path.extension().unwrap_or_default().to_string_lossy().into_owned();
            attachment.path = attachments.copy(&attachment.path, &ending)?.into();
        }
        let trace = one.trace_page.take().map(Trace::Page).or(one.job.clone().map(Trace::OfJob));
        if let Some(trace) = trace.filter(|_| one.is_unexpected() || one.has_trace) {
            one.trace_page = attachments.trace(&trace)?.map(Into::into);
        }
    }
    fs::write(&path, serde_json::to_vec(&Blob { format: MARK.into(), outcome })?)?;
    Ok(path)
}

fn read(path: &Path) -> Result<SuiteOutcome> {
    ensure!(path.metadata()?.len() <= LARGEST_BYTES, "it is over {} MiB", LARGEST_BYTES >> 20);
    let Blob { format, mut outcome } = serde_json::from_reader(BufReader::new(fs::File::open(path)?))?;
    ensure!(format == MARK, "it is of another version of tabwarden; run its shard again");
    let files = files_of(path);
    let beside = |name: &Path| {
        Some(files.join(name.file_name()?)).filter(|it| it.symlink_metadata().is_ok_and(|it| it.is_file()))
    };
    for one in outcome.tests.iter_mut().flat_map(|test| &mut test.tries) {
        one.attachments.retain_mut(|attachment| beside(&attachment.path).map(|path| attachment.path = path).is_some());
        one.trace_page = one.trace_page.as_deref().and_then(beside);
    }
    Ok(outcome)
}

/// A report that lacks a shard would look complete.
fn check_shards(parts: &[(PathBuf, SuiteOutcome)]) -> Result<()> {
    let mut found = BTreeMap::<usize, BTreeSet<usize>>::new();
    for shard in parts.iter().filter_map(|(_, part)| part.shard) {
        found.entry(shard.total).or_default().insert(shard.current);
    }
    for (total, currents) in found {
        let missing =
            Vec::from_iter((1..=total).filter(|it| !currents.contains(it)).take(20).map(|it| format!("{it}/{total}")));
        ensure!(
            missing.is_empty(),
            "there is no report of shard {}; run it, or fetch its blob-report",
            missing.join(", ")
        );
    }
    Ok(())
}

/// Says whether every test passed.
pub fn merge_reports(
    folder: &Path,
    reporters: &[String],
    reports: &Reports,
    data_dir: &Path,
    console: Console,
) -> Result<bool> {
    let mut parts = Vec::new();
    for entry in WalkDir::new(folder).max_depth(3).sort_by_file_name() {
        let path = entry.with_context(|| format!("cannot read {}", folder.display()))?.into_path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("report") && name.ends_with(".json") {
            parts.push((path.clone(), read(&path).with_context(|| format!("{} is no blob report", path.display()))?));
        }
    }
    ensure!(
        !parts.is_empty(),
        "{} has no report*.json; write them with tabwarden test --reporter blob",
        folder.display()
    );
    check_shards(&parts)?;
    parts.sort_by_key(|(_, part)| part.shard.map(|shard| shard.current));
    let mut parts = parts.into_iter().map(|(_, part)| part);
    let mut whole = SuiteOutcome { shard: None, ..parts.next().unwrap_or_default() };
    for part in parts {
        whole.tests.extend(part.tests);
        let errors = Vec::from_iter(part.errors.into_iter().filter(|error| !whole.errors.contains(error)));
        whole.errors.extend(errors);
        whole.start_time = whole.start_time.min(part.start_time);
        whole.duration_ms = whole.duration_ms.max(part.duration_ms);
        whole.fails_on_flaky |= part.fails_on_flaky;
        whole.cut_short = whole.cut_short.or(part.cut_short);
    }
    let choices = Vec::from_iter(reporters.iter().map(|name| ReporterChoice { name: name.clone(), output: None }));
    let reporters = Reporters::of(&choices, None, console)?;
    let mut lines = reporters.progress_lines(whole.tests.len());
    whole.tests.iter().for_each(|test| lines.tried(test));
    lines.finish();
    reporters.write(&whole, reports, data_dir)?;
    Ok(whole.has_passed())
}
