//! Taking a stored run to its end on the engine, and telling how it went.

use std::{io::ErrorKind, time::Instant};

use anyhow::{Context, Result};
use tabwarden_config::Share;
use tabwarden_dashboards::Telemetry;
use tabwarden_jobs::{Batch, Counts, Ending, Output, OwnedRun, Run, Store, Summary, queue::StoredQueue};

use crate::{
    engine,
    process::{self, Exit, Interrupt},
    terminal::{Terminal, say},
};

pub fn conduct(batch: Batch, store: Store, owned: OwnedRun, telemetry: Telemetry) -> Result<Exit> {
    let began = Instant::now();
    let run = owned.run.clone();
    let (output, max_failed) = (batch.spec().output.clone(), batch.spec().settings.max_failed);
    let artifacts_dir = store.artifacts_dir(&run);

    let interrupt = Interrupt::catch();
    let (terminal, observers, events) = Terminal::start(run.counts, output.is_none(), batch.message_masker())?;
    let mut queue = StoredQueue::open(store, owned, batch.spec())?;
    let engine = engine::start(&batch.spec().settings, events)?;
    telemetry.watch(engine.clone());
    let (ending, printed) = process::runtime()?.block_on(async {
        let ending = batch.drive(&run.id, artifacts_dir, engine.clone(), &mut queue, observers, &interrupt.token).await;
        engine.shutdown().await;
        (ending, terminal.finish(&interrupt.token).await)
    });
    let was_interrupted = interrupt.token.is_cancelled();
    drop((telemetry, interrupt));
    let store = queue.close().context("the store is still in use")?;

    let counts = store.refresh(&run).map_or(run.counts, |run| run.counts);
    let trouble = match (ending, printed) {
        (Ok(Ending::Halted(fault)), _) => Some(fault.message),
        (Err(error), _) => Some(error.to_string()),
        (_, Err(error)) if error.kind() == ErrorKind::BrokenPipe => Some("stdout was closed".to_owned()),
        (_, Err(error)) => Some(format!("cannot write to stdout: {error}")),
        _ => None,
    };
    if let Some(trouble) = &trouble {
        say(&format!("error: {trouble}"));
    }
    say(&headline(&run, counts, began));
    if trouble.is_none() && !was_interrupted {
        return Ok(conclude(&store, &run, output.as_ref(), max_failed).unwrap_or_else(|error| {
            say(&format!(
                "error: {error:#}\nThe results are stored: `tabwarden export {} -o FILE` writes them.",
                run.id
            ));
            Exit::Partial
        }));
    }
    say(&format!("`tabwarden resume {0}` goes on, and `tabwarden export {0}` gives what there is so far.", run.id));
    Ok(match () {
        () if was_interrupted => Exit::Interrupted,
        () if counts.finished() > run.counts.finished() => Exit::Partial,
        () => Exit::NothingDone,
    })
}

fn headline(run: &Run, counts: Counts, began: Instant) -> String {
    let seconds = began.elapsed().as_secs_f64();
    let mut line = format!("Run {}: {} completed, {} failed", run.id, counts.completed, counts.failed);
    if counts.unfinished() > 0 {
        line += &format!(", {} not finished", counts.unfinished());
    }
    match counts.finished().saturating_sub(run.counts.finished()) {
        0 => line,
        1 => format!("{line}, in {seconds:.1} s"),
        jobs => format!("{line}, in {seconds:.1} s ({:.1} jobs a second)", jobs as f64 / seconds),
    }
}

/// Writes the output and the summary of a run that has no job left.
fn conclude(store: &Store, run: &Run, output: Option<&Output>, max_failed: Option<Share>) -> Result<Exit> {
    let summary = output.map_or_else(|| Summary::of(store, run), |output| output.write(store, run))?;
    summary.to_string().lines().for_each(say);
    if let Some(output) = output {
        say(&format!("Wrote {}", output.path.display()));
    }
    if summary.counts.completed == summary.counts.total {
        return Ok(Exit::Success);
    }
    if let Some(share) = max_failed {
        let Some((host, failed, total)) = store.host_failing_over(run, share)? else { return Ok(Exit::Success) };
        let place = if host.is_empty() { host } else { format!(" on {host}") };
        say(&format!("{failed} of {total} jobs failed{place}, which is more than --max-failed {share}."));
    }
    say(&format!("`tabwarden resume {} --retry-failed` runs the failed jobs again.", run.id));
    Ok(Exit::Partial)
}
