//! Where tests and audits run.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, bail};
use serde::Serialize;
use tabwarden_config::Settings;
use tabwarden_jobs::{
    Batch, Caller, FairScheduler, Masker, Observers, RunHandle, RunOptions, RunOutcome, RunSpec, Secrets, SignInHandle,
    SignIns, Source, Store, queue::StoredQueue,
};
use tabwarden_protocol::{Executor, JobRecord, json::to_json};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

/// Writes a line to stdout, and one to stderr.
#[derive(Clone, Copy)]
pub struct Console {
    pub print: fn(&str),
    pub say: fn(&str),
}

/// What a server adds to the runs that it makes for a monitor.
#[derive(Clone)]
pub struct Served {
    pub caller: Caller,
    pub name: String,
    pub scheduler: FairScheduler,
    pub sign_in: SignInHandle,
}

#[derive(Clone)]
pub struct TestEnv {
    pub served: Option<Served>,
    pub settings: Settings,
    pub secrets: Secrets,
    pub setup: Option<Arc<tabwarden_protocol::Program>>,
    pub sign_ins: Arc<SignIns>,
    pub executor: Arc<dyn Executor>,
    pub guest_exe: PathBuf,
    pub interrupt: CancellationToken,
    pub trace_parent: Option<String>,
    pub console: Console,
    pub flush_traces: Arc<dyn Fn() + Send + Sync>,
}

impl TestEnv {
    /// A report holds the traces of the last jobs too, which are stored a moment after they end.
    pub(crate) async fn traces_stored(&self) {
        let flush = self.flush_traces.clone();
        let _ = tokio::task::spawn_blocking(move || flush()).await;
    }

    pub(crate) fn print(&self, line: &str) {
        (self.console.print)(line);
    }

    pub(crate) fn say(&self, line: &str) {
        (self.console.say)(line);
    }

    pub fn message_masker(&self) -> Masker {
        Masker::with_passwords(&self.secrets, &self.settings.passwords())
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.interrupt.is_cancelled()
    }

    /// Stores and drives a run, until it ends or is stopped. `hear` gets each record, and may add jobs.
    pub(crate) async fn run(
        &self,
        spec: RunSpec,
        name: &str,
        inputs: &[impl Serialize],
        mut hear: impl AsyncFnMut(JobRecord, &RunHandle) -> Result<()>,
    ) -> Result<()> {
        let served = self.served.as_ref();
        let (caller, name) = (served.map(|it| it.caller.clone()), served.map_or(name, |it| &it.name));
        let spec = RunSpec { setup: self.setup.clone(), trace_parent: self.trace_parent.clone(), caller, ..spec };
        let batch = Batch::prepare(spec, self.secrets.clone())?;
        let mut store = Store::open(&self.settings.data_dir())?;
        let owned = store.create_run(&batch.spec, Some(name), &batch.env.data_masker)?;
        let (owned, _) = store.load(
            owned,
            &batch.spec,
            Source::Rows(inputs.iter().map(to_json).collect()),
            &batch.env.data_masker,
        )?;
        let (run, artifacts) = (owned.run.clone(), store.artifacts_dir(&owned.run));
        let mut queue = StoredQueue::open(store, owned, &batch.spec)?;

        let ((records, mut ended), (counts, counted)) = (mpsc::channel(16), watch::channel(run.counts));
        let (mut options, handle) = RunOptions::new(self.executor.clone(), self.interrupt.clone());
        options.awaits_commands = true;
        options.sign_in = served.map_or_else(|| self.sign_ins.handle(), |it| it.sign_in.clone());
        options.slot = served.map(|it| it.scheduler.join(&it.caller.key));
        let listening = async move {
            let mut heard = 0;
            while heard < counted.borrow().total
                && let Some(record) = ended.recv().await
            {
                hear(record, &handle).await?;
                heard += 1;
            }
            anyhow::Ok(())
        };
        let observers = Observers { records, counts, notes: mpsc::channel(1).0 };
        let (ending, listened) =
            tokio::join!(batch.drive(&run.id, artifacts, &mut queue, observers, options), listening);
        queue.close();
        match ending? {
            RunOutcome::Halted(fault) => bail!(fault),
            RunOutcome::Interrupted => Ok(()),
            RunOutcome::Finished | RunOutcome::ReaderGone => listened,
        }
    }
}
