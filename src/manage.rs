//! `runs`, `export`, `trace` and `prune`: the commands that only work on the store.

use std::{
    io::{self, Write},
    path::Path,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};
use tabwarden_config::Settings;
use tabwarden_dashboards::Page;
use tabwarden_egress::clear_cache;
use tabwarden_jobs::{Error, Job, Run, RunKind, RunState, Store, cache_folder, refuse_to_replace};
use tabwarden_telemetry::{JobDetail, Traces};

use crate::{
    cli::{OutputArguments, Places, PruneArguments, has_extension},
    process::Exit,
    terminal::say,
};

const USUAL_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

pub fn open(places: &Places) -> Result<Store> {
    Ok(Store::open(&places.settings(Settings::default())?.data_dir())?)
}

fn time_of(epoch_ms: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(epoch_ms)
}

pub fn runs(as_json: bool, places: &Places) -> Result<Exit> {
    let store = open(places)?;
    let runs = store.runs()?;
    let lines = if as_json {
        let describe = |run: &Run| {
            let mut fields = serde_json::json!(run);
            fields["status"] = store.state(run).to_string().into();
            fields.to_string()
        };
        runs.iter().map(describe).collect()
    } else if runs.is_empty() {
        say("There are no runs yet.");
        Vec::new()
    } else {
        table(&runs, &store)
    };
    match lines.iter().try_for_each(|line| writeln!(io::stdout(), "{line}")) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Exit::Success),
    }
}

fn table(runs: &[Run], store: &Store) -> Vec<String> {
    let cells = |run: &Run| {
        [
            run.id.clone(),
            run.name.clone().unwrap_or_else(|| "-".into()),
            humantime::format_rfc3339_seconds(time_of(run.created_at)).to_string(),
            store.state(run).to_string(),
            run.counts.total.to_string(),
            run.counts.completed.to_string(),
            run.counts.failed.to_string(),
            run.script.escape_debug().to_string(),
        ]
    };
    let headings = ["ID", "NAME", "STARTED", "STATUS", "JOBS", "COMPLETED", "FAILED", "SCRIPT"].map(String::from);
    let rows: Vec<_> = std::iter::once(headings).chain(runs.iter().map(cells)).collect();
    let widths: [usize; 8] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let align =
        |row: &[String; 8]| row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>();
    rows.iter().map(|row| align(row).trim_end().to_owned()).collect()
}

pub fn export(run: Option<&str>, only_failed: bool, output: OutputArguments, places: &Places) -> Result<Exit> {
    let store = open(places)?;
    let run = store.find_whole_run(run)?;
    let spec = store.masked_spec(&run)?;
    let output = output.over(None, if only_failed { RunKind::Script } else { spec.kind })?;
    output.path.as_ref().map(|path| refuse_to_replace(path, spec.files_read())).transpose()?;
    let written = match only_failed {
        true => output.write_failed(&store, &run).map(|()| None),
        false => output.write(&store, &run, Default::default()).map(Some),
    };
    let summary = match written {
        Err(Error::ReaderGone) => return Ok(Exit::Success),
        written => written?,
    };
    match &summary {
        Some(summary) if output.path.is_some() || summary.omitted.repeats > 0 => {
            summary.to_string().lines().for_each(say)
        }
        Some(_) => {}
        None => say(&format!("{} of the {} jobs of run {} failed", run.counts.failed, run.counts.total, run.id)),
    }
    output.path.iter().for_each(|path| say(&format!("Wrote {}", path.display())));
    if run.counts.unfinished() > 0 {
        say(&format!(
            "note: {} of the {} jobs of run {} have not finished",
            run.counts.unfinished(),
            run.counts.total,
            run.id
        ));
    }
    Ok(if summary.is_some_and(|summary| summary.omitted.keyless > 0) { Exit::Partial } else { Exit::Success })
}

/// By its id, as a row of the latest run, or as the most notable of a run.
pub fn find_job(store: &Store, wanted: Option<&str>) -> Result<Job> {
    let name = wanted.unwrap_or_default();
    let job = match (store.job(name)?, store.find_whole_run(wanted), name.parse::<u32>()) {
        (Some(job), ..) => Some(job),
        (_, Ok(run), _) => store.notable_job(&run)?,
        (_, _, Ok(row)) => store.job_of(&store.find_whole_run(None)?, row.into())?,
        (_, Err(error), _) if wanted.is_none() => return Err(error.into()),
        _ => None,
    };
    job.with_context(|| {
        format!("there is no job or run `{name}`; a job's id is in its record, and `tabwarden runs` lists the runs")
    })
}

pub fn trace(job: Option<&str>, output: &Path, places: &Places) -> Result<Exit> {
    ensure!(
        has_extension(output, &["html", "htm"]) || !output.is_file(),
        "a trace is a page, and would replace {}; end its name with .html",
        output.display()
    );
    let store = open(places)?;
    let detail = JobDetail::of(&store, find_job(&store, job)?)?;
    refuse_to_replace(output, store.masked_spec(&detail.job.run)?.files_read())?;
    std::fs::write(output, Page::trace(&detail).html).with_context(|| format!("cannot write {}", output.display()))?;
    say(&format!("Wrote {}, for job {}", output.display(), detail.job.record.id));
    Ok(Exit::Success)
}

pub fn prune(PruneArguments { runs, older_than, all, cache }: PruneArguments, places: &Places) -> Result<Exit> {
    let data_dir = places.settings(Settings::default())?.data_dir();
    if runs.is_empty() {
        match clear_cache(&cache_folder(&data_dir), older_than.map_or(Duration::ZERO, |age| age.0))
            .context("cannot empty the cache")?
        {
            0 if !cache => {}
            count => say(&format!("Removed {count} response(s) from the cache")),
        }
    }
    if cache {
        return Ok(Exit::Success);
    }
    let mut store = making_room(&data_dir, || Ok(Store::open_to_prune(&data_dir)?))?;
    let age = older_than.map_or(if all { Duration::ZERO } else { USUAL_AGE }, |period| period.0);
    let is_due = |run: &Run| {
        let is_old = time_of(run.updated_at).elapsed().unwrap_or_default() >= age;
        match store.state(run) {
            RunState::Running => false,
            RunState::Stopped => all && is_old,
            RunState::Finished => is_old,
            RunState::Incomplete => true,
        }
    };
    let mut doomed: Vec<_> = match runs.as_slice() {
        [] => store.runs()?.into_iter().filter(is_due).collect(),
        named => named.iter().map(|name| store.find_run(Some(name))).collect::<Result<_, _>>()?,
    };
    doomed.sort_by(|one, other| one.id.cmp(&other.id));
    doomed.dedup_by(|one, other| one.id == other.id);
    if doomed.is_empty() {
        say("No run is due. Name one, or choose with --older-than TIME or --all.");
    }
    for run in doomed {
        making_room(&data_dir, || Ok(store.prune(store.own(&run)?)?))?;
        making_room(&data_dir, || Traces::prune(&data_dir, &run.id))?;
        say(&format!("Removed run {}, with its {} job(s)", run.id, run.counts.total));
    }
    // Which sets room aside for the next time.
    drop(Store::open(&data_dir));
    Ok(Exit::Success)
}

/// If the disk is too full for `step`, the traces go, as they are the one thing that is no loss of data.
fn making_room<T>(data_dir: &Path, mut step: impl FnMut() -> tabwarden_telemetry::Result<T>) -> Result<T> {
    match step() {
        Err(error) if error.is_disk_full() && Traces::remove_all(data_dir) => {
            say("note: the disk is full, so the traces of all runs were removed");
            Ok(step()?)
        }
        done => Ok(done?),
    }
}
