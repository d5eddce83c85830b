//! Loading a config and specs. Both are untrusted code, so each runs in the sandbox, which reports what it found.

use std::{
    collections::BTreeMap,
    env,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::{Result, bail};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tabwarden_config::Isolation;
use tabwarden_jobs::JobEnv;
use tabwarden_protocol::{Attempt, Cause, Fault, FirstPage, PageChecks, Plan, Program};
use tabwarden_sandbox::load_unchecked;
use tempfile::TempDir;

use super::{TestOptions, find::Found, host::ProjectHost};
use crate::TestEnv;

const ENTRY: &str = "tabwarden-test.js";
const LOAD_TIMEOUT: Duration = Duration::from_secs(60);
/// A cluster has room for as many as its workers have.
const WORKERS_ON_A_CLUSTER: usize = 256;

/// A program in the sandbox, outside any stored run.
pub struct Loaded {
    env: TestEnv,
    jobs: JobEnv,
    plan: Plan,
    scratch: TempDir,
    attempts: AtomicU64,
}

#[derive(Deserialize)]
struct Answer<T> {
    value: T,
    /// The variables that were looked for in vain.
    missed: Vec<String>,
}

impl Loaded {
    pub fn new(
        env: &TestEnv,
        program: Arc<Program>,
        variables: &BTreeMap<String, String>,
        host: Option<Arc<ProjectHost>>,
    ) -> Result<Self> {
        let (jobs, scratch) = (JobEnv::new(env.settings.clone(), env.secrets.clone())?, tempfile::tempdir()?);
        let id = format!("load{}", scratch.path().file_name().unwrap_or_default().display());
        let mut plan = Plan { first_page: FirstPage::Blank, page_checks: PageChecks::Off, ..jobs.plan(id, program) };
        plan.env.extend(variables.clone());
        plan.test_host = host.map(|host| host as _);
        Ok(Self { env: env.clone(), jobs, plan, scratch, attempts: AtomicU64::new(0) })
    }

    pub fn attempt(&self, input: Value) -> Result<Attempt> {
        let artifacts = self.scratch.path().join(self.attempts.fetch_add(1, Ordering::Relaxed).to_string());
        let attempt = self.jobs.lone_attempt(self.plan.clone(), serde_json::from_value(input)?, artifacts);
        Ok(Attempt { timeout: Some(LOAD_TIMEOUT), ..attempt })
    }

    /// The inner error is the program's own fault. The value is not masked.
    pub async fn run<T: DeserializeOwned>(&self, input: Value) -> Result<Result<T, String>> {
        let outcome = self.env.executor.execute(self.attempt(input)?, self.env.interrupt.child_token()).await;
        Ok(match outcome.fault {
            Some(fault) if matches!(fault.cause, Cause::Fatal | Cause::Cancelled) => bail!(fault),
            Some(fault) => Err(self.explain(fault)),
            None => serde_json::from_str(outcome.result.unwrap_or_default().get())
                .map_err(|error| self.mask(format!("it holds a value of the wrong type: {error}"))),
        })
    }

    /// As `run`, for a task of the test runner. To go without a variable that the user has set is a fault.
    pub async fn ask<T: DeserializeOwned>(&self, input: Value) -> Result<Result<T, String>> {
        let answer = self.run::<Answer<T>>(input).await?;
        Ok(answer.and_then(|Answer { value, missed }| withheld(&missed).map_or(Ok(value), Err)))
    }

    pub fn explain(&self, fault: Fault) -> String {
        self.mask(fault.message)
    }

    pub fn mask(&self, text: String) -> String {
        self.jobs.message_masker.text(text)
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.env.executor.forget(&self.plan.id);
    }
}

/// What to say if the environment has any of the variables that a spec has `missed`.
pub fn withheld(missed: &[String]) -> Option<String> {
    let is_set = |name: &&String| !name.contains(['=', '\0']) && env::var_os(name).is_some_and(|it| !it.is_empty());
    let names = Vec::from_iter(missed.iter().filter(is_set).map(|name| format!("process.env.{name}")));
    let advice = "pass --trust, or give each with --set or --secret";
    (!names.is_empty()).then(|| format!("it reads {}, which the sandbox withholds; {advice}", names.join(", ")))
}

/// One program for the config and `files`, of which a job loads only what it needs. A file that cannot run throws then.
pub async fn program_of(
    env: &TestEnv,
    options: &TestOptions,
    found: &Found,
    files: impl IntoIterator<Item = &String>,
    test_dirs: &[PathBuf],
) -> Result<Arc<Program>> {
    let (folders, settings) = (&found.folders, &env.settings);
    let mut overrides = json!(options.overrides);
    overrides["timeout"] = json!(settings.timeout.map(|timeout| timeout.0.as_millis() as u64));
    overrides["retries"] = json!(settings.retries);
    overrides["workers"] = json!(options.overrides.workers.clone().or(settings.jobs.map(|jobs| jobs.to_string())));
    let described = json!({
        "overrides": overrides,
        "config": found.config,
        "root": folders.mounted(&folders.root),
        "working": folders.mounted(&folders.working),
        "isHeaded": settings.headed == Some(true),
        "sharesContext": settings.connect.is_some() || settings.isolation == Some(Isolation::Shared),
        "cores": std::thread::available_parallelism().map_or(1, usize::from),
        "usualWorkers": if settings.nats.is_some() { WORKERS_ON_A_CLUSTER } else { env.executor.capacity() },
    });
    let import = |file: &String| format!("[{}]: () => import({}), ", json!(file), json!(format!("./{file}")));
    let imports: String = files.into_iter().map(import).chain(found.config.iter().map(import)).collect();
    let source = include_str!("../../js/entry.js").replace("OPTIONS, FILES", &format!("{described}, {{ {imports}}}"));
    let json_folders = if options.is_trusted { vec![folders.top.clone()] } else { test_dirs.to_vec() };
    let (entry, exe, limits) = (folders.root.join(ENTRY), env.guest_exe.clone(), settings.limits());
    let loading = tokio::task::spawn_blocking(move || load_unchecked(&entry, source, &json_folders, &exe, &limits));
    Ok(Arc::new(loading.await??))
}
