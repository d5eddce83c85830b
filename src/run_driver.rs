//! Taking a stored run to its end on the engine, and telling how it went.

use std::{io::ErrorKind, net::TcpListener, sync::Arc, time::Instant};

use anyhow::{Context, Result};
use tabwarden_author::{Model, Repairer, keep_beside};
use tabwarden_config::Share;
use tabwarden_jobs::{
    Batch, Counts, Output, OwnedRun, Run, RunOptions, RunOutcome, RunSpec, Store, Summary, queue::StoredQueue,
};
use tabwarden_protocol::AttemptEvent;
use tabwarden_server::Control;
use tokio::sync::mpsc;

use crate::{
    app::{self, AppRuntime},
    author::HealArguments,
    cli::{DashboardArguments, Places},
    process::{Exit, Interrupt},
    terminal::{Terminal, say},
};

/// All that a run needs but its jobs, so that whatever is amiss shows before anything is stored.
pub struct RunDriver {
    pub batch: Batch,
    app: AppRuntime,
    events: mpsc::Receiver<AttemptEvent>,
    dashboard: Option<TcpListener>,
    lingers: bool,
    model: Option<Arc<Model>>,
}

impl RunDriver {
    pub fn prepare(
        spec: RunSpec,
        places: &Places,
        dashboard: DashboardArguments,
        heal: &HealArguments,
    ) -> Result<Self> {
        let (model, secrets, (socket, role)) =
            (heal.healing_model()?, app::secrets(&spec.settings)?, dashboard.bind()?);
        let (app, events) = AppRuntime::start(&spec.settings, places, role)?;
        Ok(Self {
            batch: Batch::prepare(spec, secrets)?,
            app,
            events,
            dashboard: socket,
            lingers: dashboard.lingers,
            model,
        })
    }

    pub fn drive(self, store: Store, owned: OwnedRun) -> Result<Exit> {
        let Self { batch, mut app, events, dashboard, lingers, model } = self;
        let (began, run, spec) = (Instant::now(), owned.run.clone(), batch.spec.clone());
        let artifacts_dir = store.artifacts_dir(&run);

        let interrupt = Interrupt::catch();
        let (mut options, handle) = RunOptions::new(app.executor.clone(), interrupt.token.clone());
        if let Some(model) = model {
            options.healer =
                Some(Arc::new(Repairer { model, executor: app.executor.clone(), keep: keep_beside(&spec), say }));
        }
        let url =
            dashboard.map(|socket| app.show_dashboard(socket, Control::Run(run.id.clone(), handle))).transpose()?;
        let (terminal, observers) =
            Terminal::start(run.counts, spec.output.is_none(), batch.env.message_masker.clone(), events)?;
        let mut queue = StoredQueue::open(store, owned, &spec)?;
        let (ending, printed) = app.runtime.block_on(async {
            let ending = batch.drive(&run.id, artifacts_dir, &mut queue, observers, options).await;
            (ending, terminal.finish(&interrupt.token).await)
        });
        let was_interrupted = interrupt.token.is_cancelled();
        let lingering = Some(app).zip(url).filter(|_| lingers && !was_interrupted);
        drop(interrupt);
        let store = queue.close().context("the store is still in use")?;
        let exit = tell(&store, &run, &spec, RunReport { ending, printed, was_interrupted, began });
        if let Some((app, url)) = lingering {
            let interrupt = Interrupt::catch();
            say(&format!("\nThe dashboard stays up until Ctrl-C: {url}"));
            app.runtime.block_on(interrupt.token.cancelled());
        }
        Ok(exit)
    }
}

struct RunReport {
    ending: tabwarden_jobs::Result<RunOutcome>,
    printed: std::io::Result<()>,
    was_interrupted: bool,
    began: Instant,
}

fn tell(
    store: &Store,
    run: &Run,
    spec: &RunSpec,
    RunReport { ending, printed, was_interrupted, began }: RunReport,
) -> Exit {
    let counts = store.refresh(run).map_or(run.counts, |run| run.counts);
    let trouble = match (ending, printed) {
        (Ok(RunOutcome::Halted(fault)), _) => Some(fault.message),
        (Err(error), _) => Some(error.to_string()),
        (_, Err(error)) if error.kind() == ErrorKind::BrokenPipe => Some("stdout was closed".to_owned()),
        (_, Err(error)) => Some(format!("cannot write to stdout: {error}")),
        _ => None,
    };
    if let Some(trouble) = &trouble {
        say(&format!("error: {trouble}"));
    }
    say(&headline(run, counts, began));
    if trouble.is_none() && !was_interrupted {
        return conclude(store, run, spec.output.as_ref(), spec.settings.max_failed).unwrap_or_else(|error| {
            say(&format!(
                "error: {error:#}\nThe results are stored: `tabwarden export {} -o FILE` writes them.",
                run.id
            ));
            Exit::Partial
        });
    }
    say(&format!("`tabwarden resume {0}` goes on, and `tabwarden export {0}` gives what there is so far.", run.id));
    match () {
        () if was_interrupted => Exit::Interrupted,
        () if counts.finished() > run.counts.finished() => Exit::Partial,
        () => Exit::NothingDone,
    }
}

fn headline(run: &Run, counts: Counts, began: Instant) -> String {
    let seconds = began.elapsed().as_secs_f64();
    let mut line = format!("Run {}: {} completed, {} failed", run.id, counts.completed, counts.failed);
    if counts.cancelled > 0 {
        line += &format!(", {} cancelled", counts.cancelled);
    }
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
    let summary =
        output.map_or_else(|| Summary::of(store, run), |output| output.write(store, run, Default::default()))?;
    summary.to_string().lines().for_each(say);
    if let Some(output) = output {
        say(&format!("Wrote {}", output.path.display()));
    }
    if summary.counts.completed == summary.counts.total {
        return Ok(Exit::Success);
    }
    if summary.counts.failed == 0 {
        return Ok(Exit::Partial);
    }
    if let Some(job) = store.notable_job(run)? {
        say(&format!("`tabwarden trace {} -o trace.html` shows what the first failed job did.", job.record.id));
    }
    if let Some(share) = max_failed.filter(|_| summary.counts.cancelled == 0) {
        let Some((host, failed, total)) = store.host_failing_over(run, share)? else { return Ok(Exit::Success) };
        let place = if host.is_empty() { host } else { format!(" on {host}") };
        say(&format!("{failed} of {total} jobs failed{place}, which is more than --max-failed {share}."));
    }
    say(&format!("`tabwarden resume {} --retry-failed` runs the failed jobs again.", run.id));
    Ok(Exit::Partial)
}
