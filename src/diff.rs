//! `diff`: what has changed between two runs.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use tabwarden_jobs::{Comparison, DiffOptions, Error, Output, Run, RunKind, RunState, Store, Tally, refuse_to_replace};

use crate::{cli::Places, manage::open, process::Exit, terminal::say};

#[derive(Args)]
pub struct DiffArguments {
    /// A name, for its last two runs; or the earlier run's id or name
    #[arg(value_name = "NAME|OLD")]
    first: String,
    /// The later run's id or name
    #[arg(value_name = "NEW")]
    second: Option<String>,
    /// The columns that tell one row from another [default: the run's --key, or else each job's input]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    key: Vec<String>,
    /// The columns whose changes count [default: all of the result's]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    watch: Vec<String>,
    /// Believe a job that gave rows before and gives none now
    #[arg(long)]
    allow_empty: bool,
    /// Write .jsonl or .json, or a table as .csv, .tsv, .xlsx or .db [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn pair(store: &Store, first: &str, second: Option<&str>) -> Result<(Run, Run)> {
    let named = store.find_whole_run(Some(first))?;
    let (old, new) = match (second, &store.namesakes(first, 2)?[..]) {
        (Some(second), _) => (named, store.find_whole_run(Some(second))?),
        (None, [new, old]) => (old.clone(), new.clone()),
        (None, _) => bail!("`{first}` is just one run; name a second, or run again with the same --name"),
    };
    if old.id == new.id {
        bail!("both name the run {}; give a name once, for its last two runs", old.id);
    }
    if let Some(run) = [&old, &new].into_iter().find(|run| store.state(run) == RunState::Running) {
        bail!("run {} is still running; wait for its end, or name two runs by their ids", run.id);
    }
    Ok((old, new))
}

pub fn diff(
    DiffArguments { first, second, key, watch, allow_empty, output }: DiffArguments,
    places: &Places,
) -> Result<Exit> {
    let store = open(places)?;
    let (old, new) = pair(&store, &first, second.as_deref())?;
    let spec = store.masked_spec(&new)?;
    let output =
        output.filter(|path| path.as_os_str() != "-").map(|path| Output::to(&path)).transpose()?.unwrap_or_default();
    output.path.as_ref().map(|path| refuse_to_replace(path, spec.files_read())).transpose()?;
    let tidy = |names: Vec<String>| Vec::from_iter(names.iter().map(|name| name.trim().to_owned()));
    let key = match spec.kind {
        _ if !key.is_empty() => tidy(key),
        RunKind::Crawl => vec!["url".into()],
        RunKind::Script | RunKind::Check => spec.output.map(|output| output.key).unwrap_or_default(),
    };
    let options = DiffOptions { key, watch: tidy(watch), allows_empty: allow_empty };
    let comparison = Comparison::of_runs(&store, &old, &new, options)?;
    let tally: Tally = match output.write_changes(&comparison) {
        Err(Error::ReaderGone) => return Ok(Exit::Partial),
        written => written?,
    };
    say(&format!("From run {} to run {}: {tally}", old.id, new.id));
    if let Some((jobs, first)) = comparison.emptied() {
        let job = Run::job_id(&new.id, first);
        let column = comparison.blanked().map(|name| format!(" in `{name:.100}`")).unwrap_or_default();
        say(&format!(
            "note: jobs that gave values{column} before and none now: {jobs}, such as {job}. --allow-empty believes them"
        ));
    }
    for run in [&old, &new].into_iter().filter(|run| run.counts.completed < run.counts.total) {
        say(&format!("note: {} of the {} jobs of run {} completed", run.counts.completed, run.counts.total, run.id));
    }
    output.path.iter().for_each(|path| say(&format!("Wrote {}", path.display())));
    Ok(if tally.total() > tally.unknown {
        Exit::Partial
    } else if tally.unknown > 0 || new.counts.completed < new.counts.total {
        // Nothing is known to differ, but that proves nothing.
        Exit::NothingDone
    } else {
        Exit::Success
    })
}
