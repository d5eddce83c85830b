//! Taking a stored run to its end on the engine, and telling how it went.

use std::{net::TcpListener, sync::Arc, time::Instant};

use anyhow::{Context, Result};
use serde_json::json;
use tabwarden_author::{Model, Repairer, keep_beside};
use tabwarden_jobs::{
    Batch, Counts, Downloader, Loaded, OwnedRun, Run, RunKind, RunOptions, RunOutcome, RunSpec, Since, Sitemaps,
    Source, Store, Summary, queue::StoredQueue,
};
use tabwarden_protocol::{AttemptEvent, CachePlan};
use tabwarden_server::Control;
use tokio::sync::mpsc;
use url::Url;

use crate::{
    app::{self, AppRuntime},
    author::HealArguments,
    cli::{DashboardArguments, Places},
    notify::{NotifyArguments, tell_ending},
    process::{Exit, Interrupt},
    terminal::{Terminal, say},
};

const SHOWN_SITEMAP_FAULTS: usize = 20;

/// All that a run needs but its jobs, so that whatever is amiss shows before anything is stored.
pub struct RunDriver {
    pub batch: Batch,
    app: AppRuntime,
    events: mpsc::Receiver<AttemptEvent>,
    dashboard: Option<TcpListener>,
    lingers: bool,
    model: Option<Arc<Model>>,
    notify: Vec<Url>,
    /// How many of its sitemaps could not be read, though it needs them.
    unread_sitemaps: usize,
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
            notify: Vec::new(),
            unread_sitemaps: 0,
        })
    }

    pub fn notifying(self, notify: NotifyArguments) -> Result<Self> {
        Ok(Self { notify: notify.checked(&self.batch.spec.settings)?, ..self })
    }

    /// Stores a new run, and takes it to its end.
    pub fn start(self, name: Option<String>, source: Source<'_>) -> Result<Exit> {
        let stored = self.store(name, source)?;
        self.drive_new(stored)
    }

    /// See [`Sitemaps`] for the arguments.
    pub fn start_from_sitemaps(
        self,
        name: Option<String>,
        given: Vec<Url>,
        since: Option<Since>,
        wanted: Option<&(dyn Fn(&Url) -> bool + Sync)>,
    ) -> Result<Exit> {
        let interrupt = Interrupt::catch();
        let downloader = Downloader::new(&self.batch, &*self.app.executor, interrupt.token.clone());
        let runtime = &self.app.runtime;
        let download = |url: &Url, is_off_site| runtime.block_on(downloader.download(url, is_off_site));
        let stored = self.store(name, Source::Sitemaps(&Sitemaps { given, since, wanted, download: &download }));
        let was_interrupted = interrupt.token.is_cancelled();
        self.app.runtime.block_on(async { drop((downloader, interrupt)) });
        if was_interrupted { Ok(Exit::Interrupted) } else { self.drive_new(stored?) }
    }

    fn store(&self, name: Option<String>, source: Source<'_>) -> Result<(Store, OwnedRun, Loaded)> {
        let (spec, masker) = (&self.batch.spec, &self.batch.env.data_masker);
        let mut store = Store::open(&spec.settings.data_dir())?;
        let owned = store.create_run(spec, name.as_deref(), masker)?;
        let (owned, loaded) = store.load(owned, spec, source, masker)?;
        Ok((store, owned, loaded))
    }

    fn drive_new(self, (store, owned, Loaded { notes, faults }): (Store, OwnedRun, Loaded)) -> Result<Exit> {
        notes.iter().for_each(|note| say(&format!("note: {note}")));
        faults.iter().take(SHOWN_SITEMAP_FAULTS).for_each(|fault| say(&format!("warning: {fault}")));
        // A crawl also finds its pages by their links.
        let unread_sitemaps = if self.batch.spec.kind == RunKind::Crawl { 0 } else { faults.len() };
        Self { unread_sitemaps, ..self }.drive(store, owned)
    }

    pub fn drive(self, store: Store, owned: OwnedRun) -> Result<Exit> {
        let Self { batch, mut app, events, dashboard, lingers, model, notify, unread_sitemaps } = self;
        store.promise_notices(&owned.run.id, &notify)?;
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
        let (output, cache) = (spec.output.clone().unwrap_or_default(), batch.env.cache.clone());
        let (printing, masker) =
            (output.path.is_none().then(|| (output, artifacts_dir.clone())), batch.env.message_masker.clone());
        let (terminal, observers) = Terminal::start(run.counts, printing, batch.env.message_masker.clone(), events)?;
        let mut queue = StoredQueue::open(store, owned, &spec)?;
        let (ending, printed) = app.runtime.block_on(async {
            let ending = batch.drive(&run.id, artifacts_dir, &mut queue, observers, options).await;
            (ending, terminal.finish(&interrupt.token).await)
        });
        let was_interrupted = interrupt.token.is_cancelled();
        let lingering = Some(app).zip(url).filter(|_| lingers && !was_interrupted);
        drop(interrupt);
        let store = queue.close().context("the store is still in use")?;
        let of_cache = cache.iter().flat_map(CachePlan::report).map(|line| masker.text(line)).collect();
        let mut exit = tell(&store, &run, &spec, RunReport { ending, printed, was_interrupted, began, of_cache });
        if unread_sitemaps > 0 {
            say(&format!("{unread_sitemaps} of the sitemaps could not be read, so pages may be missing."));
            exit = if matches!(exit, Exit::Success) { Exit::Partial } else { exit };
        }
        if let Some(run) = store.refresh(&run).ok().filter(|run| run.counts.unfinished() == 0 && !was_interrupted) {
            exit = notify_of(&store, &run, &spec, exit)?;
        }
        if let Some((app, url)) = lingering {
            let interrupt = Interrupt::catch();
            say(&format!("\nThe dashboard stays up until Ctrl-C: {url}"));
            app.runtime.block_on(interrupt.token.cancelled());
        }
        Ok(exit)
    }
}

fn notify_of(store: &Store, run: &Run, spec: &RunSpec, exit: Exit) -> Result<Exit> {
    let Run { id, name, script, counts, .. } = run;
    let first = store.notable_job(run)?.and_then(|job| job.record.error).filter(|_| counts.failed > 0);
    let text = format!(
        "{} has ended: {} of {} jobs completed{}",
        name.as_ref().unwrap_or(script),
        counts.completed,
        counts.total,
        first.map(|error| format!("; the first failure: {error}")).unwrap_or_default()
    );
    let data = json!({ "runId": id, "name": name, "counts": counts, "success": matches!(exit, Exit::Success) });
    let exit = tell_ending(store, &spec.settings, id, &text, data, exit)?;
    if !store.undelivered(id)?.is_empty() {
        say(&format!("`tabwarden resume {id}` sends the notice again."));
    }
    Ok(exit)
}

struct RunReport {
    ending: tabwarden_jobs::Result<RunOutcome>,
    /// The rows that stdout left out for their key.
    printed: tabwarden_jobs::Result<u64>,
    of_cache: Vec<String>,
    was_interrupted: bool,
    began: Instant,
}

fn tell(
    store: &Store,
    run: &Run,
    spec: &RunSpec,
    RunReport { ending, printed, was_interrupted, began, of_cache }: RunReport,
) -> Exit {
    let counts = store.refresh(run).map_or(run.counts, |run| run.counts);
    let repeats = *printed.as_ref().unwrap_or(&0);
    let trouble = match (ending, printed) {
        (Ok(RunOutcome::Halted(fault)), _) => Some(fault.message),
        (Err(error), _) | (_, Err(error)) => Some(error.to_string()),
        _ => None,
    };
    if let Some(trouble) = &trouble {
        say(&format!("error: {trouble}"));
    }
    say(&headline(run, counts, began));
    of_cache.iter().for_each(|line| say(line));
    if trouble.is_none() && !was_interrupted {
        return conclude(store, run, spec, repeats).unwrap_or_else(|error| {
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
fn conclude(store: &Store, run: &Run, spec: &RunSpec, repeats_on_stdout: u64) -> Result<Exit> {
    let (file, max_failed) = (spec.output.as_ref().filter(|output| output.path.is_some()), spec.settings.max_failed);
    let mut summary =
        file.map_or_else(|| Summary::of(store, run), |file| file.write(store, run, Default::default()))?;
    summary.omitted.repeats += repeats_on_stdout;
    summary.to_string().lines().for_each(say);
    file.iter().flat_map(|file| &file.path).for_each(|path| say(&format!("Wrote {}", path.display())));
    if summary.omitted.keyless > 0 {
        return Ok(Exit::Partial);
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
