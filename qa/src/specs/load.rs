//! Reading a config or a spec. Both are untrusted code, so each runs in the sandbox, which reports what it found.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tabwarden_config::Limits;
use tabwarden_jobs::JobEnv;
use tabwarden_protocol::{Attempt, Cause, FirstPage, PageChecks, Plan, Program};
use tabwarden_sandbox::load_source;

use super::{TestOptions, find::Found};
use crate::TestEnv;

const ENTRY: &str = "tabwarden-test.js";
const LOAD_TIMEOUT: Duration = Duration::from_secs(30);

pub type Sources = BTreeMap<String, String>;

pub struct Loader<'a> {
    pub env: &'a TestEnv,
    jobs: JobEnv,
    limits: Limits,
    entry: PathBuf,
    config: Option<String>,
    options: Value,
}

impl<'a> Loader<'a> {
    pub fn new(env: &'a TestEnv, options: &TestOptions, found: &Found) -> Result<Self> {
        Ok(Self {
            env,
            jobs: JobEnv::new(env.settings.clone(), env.secrets.clone())?,
            limits: env.settings.limits(),
            entry: found.root.join(ENTRY),
            config: found.config.clone(),
            options: json!({
                "env": options.env,
                "grep": options.grep,
                "grepInvert": options.grep_invert,
                "timeout": env.settings.timeout.map(|timeout| timeout.0.as_millis() as u64),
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
        let (exe, limits) = (self.env.guest_exe.clone(), self.limits.clone());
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
        let program = Program::Script { entry: ENTRY.into(), files: files.clone() };
        let plan = Plan { first_page: FirstPage::Blank, page_checks: PageChecks::Off, ..self.jobs.plan(&id, program) };
        let attempt = self.jobs.lone_attempt(plan, serde_json::from_value(input)?, scratch.path().join("artifacts"));
        let attempt = Attempt { timeout: Some(LOAD_TIMEOUT), ..attempt };
        let outcome = self.env.executor.execute(attempt, self.env.interrupt.child_token()).await;
        self.env.executor.forget(&id);
        let result = self.jobs.data_masker.json(outcome.result.unwrap_or_default());
        Ok(match outcome.fault {
            Some(fault) if matches!(fault.cause, Cause::Fatal | Cause::Cancelled) => bail!(fault),
            Some(fault) => Err(self.jobs.message_masker.text(fault.message)),
            None => serde_json::from_str(result.get())
                .map_err(|error| format!("it holds a value of the wrong type: {error}")),
        })
    }
}
