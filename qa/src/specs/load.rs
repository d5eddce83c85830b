//! Reading a config or a spec. Both are untrusted code, so each runs in the sandbox, which reports what it found.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tabwarden_config::Limits;
use tabwarden_jobs::{Batch, RunSpec};
use tabwarden_protocol::{Attempt, Cause, FirstPage, Plan, Program};
use tabwarden_sandbox::load_source;

use super::{TestOptions, find::Found};
use crate::Venue;

const ENTRY: &str = "tabwarden-test.js";
const LOAD_TIMEOUT: Duration = Duration::from_secs(30);

pub type Sources = BTreeMap<String, String>;

pub struct Loader<'a> {
    pub venue: &'a Venue,
    batch: Batch,
    limits: Limits,
    entry: PathBuf,
    config: Option<String>,
    options: Value,
}

impl<'a> Loader<'a> {
    pub fn new(venue: &'a Venue, options: &TestOptions, found: &Found) -> Result<Self> {
        let spec =
            RunSpec { first_page: FirstPage::Blank, ..RunSpec::new(Program::script("", ""), venue.settings.clone()) };
        Ok(Self {
            venue,
            batch: Batch::prepare(spec, venue.secrets.clone())?,
            limits: venue.settings.limits(),
            entry: found.root.join(ENTRY),
            config: found.config.clone(),
            options: json!({
                "env": options.env,
                "grep": options.grep,
                "grepInvert": options.grep_invert,
                "timeout": venue.settings.timeout.map(|timeout| timeout.0.as_millis() as u64),
                "updatesSnapshots": options.updates_snapshots,
            }),
        })
    }

    fn entry_for<'s>(&self, specs: impl Iterator<Item = &'s str>) -> String {
        let import = |file: &str| format!("() => import({})", json!(format!("./{file}")));
        let specs: String = specs.map(|file| format!("[{}]: {}, ", json!(file), import(file))).collect();
        let values = [
            self.options.to_string(),
            self.config.as_deref().map_or("undefined".into(), import),
            format!("{{ {specs}}}"),
        ];
        include_str!("../../js/entry.js").replace("OPTIONS, CONFIG, SPECS", &values.join(", "))
    }

    /// One program for the whole run, in which a job loads only its own spec. `sources` are by spec.
    pub fn program_of_all(&self, sources: &BTreeMap<String, Sources>) -> Program {
        let mut files: Sources =
            sources.values().flatten().map(|(name, source)| (name.clone(), source.clone())).collect();
        files.insert(ENTRY.into(), self.entry_for(sources.keys().map(String::as_str)));
        Program::Script { entry: ENTRY.into(), files }
    }

    /// The config and `spec`, with all that they import; or why they cannot be had.
    pub async fn sources(&self, spec: Option<&str>) -> Result<Result<Sources, String>> {
        let (entry, source) = (self.entry.clone(), self.entry_for(spec.into_iter()));
        let (exe, limits) = (self.venue.worker_exe.clone(), self.limits.clone());
        Ok(match tokio::task::spawn_blocking(move || load_source(&entry, source, &exe, &limits)).await? {
            Ok(Program::Script { files, .. }) => Ok(files),
            Ok(Program::Service { .. }) => Ok(Sources::new()),
            Err(fault) => Err(fault.message),
        })
    }

    /// The inner error is the file's own fault.
    pub async fn ask<T: DeserializeOwned>(&self, files: &Sources, input: Value) -> Result<Result<T, String>> {
        let scratch = tempfile::tempdir()?;
        let id = format!("load{}", scratch.path().file_name().unwrap_or_default().display());
        let attempt = self.batch.lone_attempt(&id, serde_json::from_value(input)?, scratch.path().join("artifacts"));
        let program = Arc::new(Program::Script { entry: ENTRY.into(), files: files.clone() });
        let attempt = Attempt {
            plan: Plan { program, ..Plan::clone(&attempt.plan) }.into(),
            timeout: Some(LOAD_TIMEOUT),
            ..attempt
        };
        let outcome = self.venue.executor.execute(attempt, self.venue.interrupt.child_token()).await;
        self.venue.executor.forget(&id);
        let result = self.batch.data_masker().json(outcome.result.unwrap_or_default());
        Ok(match outcome.fault {
            Some(fault) if matches!(fault.cause, Cause::Fatal | Cause::Cancelled) => bail!(fault),
            Some(fault) => Err(self.batch.message_masker().text(fault.message)),
            None => serde_json::from_str(result.get())
                .map_err(|error| format!("it holds a value of the wrong type: {error}")),
        })
    }
}
