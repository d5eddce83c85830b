//! `globalSetup` and `globalTeardown`. They share one runtime, which waits while the tests run.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::json;
use tabwarden_protocol::{Attempt, Outcome};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    host::Progress,
    load::{Loaded, withheld},
};
use crate::TestEnv;

/// For each of the two.
const LONGEST: Duration = Duration::from_secs(30 * 60);

pub struct GlobalSetup<'a> {
    loaded: &'a Loaded,
    attempt: JoinHandle<Outcome>,
    resume: oneshot::Sender<()>,
    _cancel: DropGuard,
}

#[derive(Deserialize)]
struct Done {
    env: BTreeMap<String, String>,
    missed: Vec<String>,
}

impl<'a> GlobalSetup<'a> {
    /// Also gives what it has set in `process.env`.
    pub async fn run(
        env: &TestEnv,
        loaded: &'a Loaded,
        url: Option<&str>,
        progress: &mut mpsc::Receiver<Progress>,
    ) -> Result<(Self, BTreeMap<String, String>)> {
        let attempt = Attempt { timeout: None, ..loaded.attempt(json!({ "task": "setup", "url": url }))? };
        // An interruption of the tests must leave it to clean up.
        let (executor, cancel) = (env.executor.clone(), CancellationToken::new());
        let guard = cancel.clone().drop_guard();
        let mut attempt = tokio::spawn(async move { executor.execute(attempt, cancel).await });
        let Progress { json, resume, .. } = tokio::select! {
            Some(progress) = progress.recv() => progress,
            outcome = &mut attempt => {
                let why = outcome?.fault.map_or("it ended the process".to_owned(), |fault| loaded.explain(fault));
                bail!("globalSetup failed: {why}")
            }
            () = env.interrupt.cancelled() => bail!("globalSetup was stopped"),
            () = sleep(LONGEST) => bail!("globalSetup took over {} minutes", LONGEST.as_secs() / 60),
        };
        let (Done { env, missed }, setup) =
            (serde_json::from_str(json.get())?, Self { loaded, attempt, resume, _cancel: guard });
        if let Some(why) = withheld(&missed) {
            setup.tear_down().await;
            bail!("globalSetup failed: {why}");
        }
        Ok((setup, env))
    }

    /// Gives why it failed, if it did.
    pub async fn tear_down(self) -> Option<String> {
        drop(self.resume);
        match timeout(LONGEST, self.attempt).await {
            Ok(Ok(outcome)) => outcome.fault.map(|fault| self.loaded.explain(fault)),
            _ => Some(format!("it did not end within {} minutes", LONGEST.as_secs() / 60)),
        }
    }
}
