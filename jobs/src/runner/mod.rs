//! Running a run's jobs: what they have in common, their attempts, and the loop that claims them as there is room.

mod admission;
mod control;
mod download;
mod driver;
mod env;
mod healing;
mod identity;
mod job;
mod proxies;
mod required;
mod retry;
mod robots;
mod scheduler;
#[cfg(test)]
pub(crate) mod scripted;
mod setup;
mod span;
#[cfg(test)]
mod tests;
mod trial;
mod writes;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use serde_json::Value;
use tabwarden_protocol::{
    Attempt, Executor, Fault, FirstPage, Input, JobRecord, PageChecks, Plan, Service, SessionScope, json::to_json,
};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

pub use self::{
    admission::Admission,
    control::{RunHandle, RunOptions},
    download::Downloader,
    env::{JobEnv, cache_folder, check_settings},
    healing::{Healer, RepairRequest},
    identity::Identities,
    required::check_required,
    scheduler::{FairScheduler, SchedulerSlot},
    setup::{SignInHandle, SignIns},
};
use self::{
    control::{CommandRequest, WAITING_COMMANDS},
    driver::Driver,
    healing::Healing,
    robots::Robots,
};
use crate::{Counts, Result, RunSpec, Secrets, input::Intake, queue::Queue};

/// Who hears of a run while it lasts.
pub struct Observers {
    /// Gets each record once it is stored. While it is full no job starts, and closing it stops the run.
    pub records: mpsc::Sender<JobRecord>,
    pub counts: watch::Sender<Counts>,
    /// Explanations of waits. They are dropped if it is full.
    pub notes: mpsc::Sender<String>,
}

#[derive(Debug, PartialEq)]
pub enum RunOutcome {
    /// No job is left.
    Finished,
    Interrupted,
    ReaderGone,
    /// No job can run until something is mended.
    Halted(Fault),
}

/// All that the jobs of a run have in common, checked and ready.
pub struct Batch {
    pub spec: RunSpec,
    pub env: JobEnv,
    service: Option<Service>,
    retries: u32,
}

impl Batch {
    pub fn prepare(spec: RunSpec, secrets: Secrets) -> Result<Self> {
        let mut env = JobEnv::new(spec.settings.clone(), secrets)?;
        if let Some(cache) = &mut env.cache {
            // Its fields may choose who signs in.
            let sign_in = spec.setup.as_ref().map(|script| (script, &spec.shape.set));
            cache.owner += to_json(&(spec.caller.as_ref().map(|caller| &caller.key), sign_in)).get();
        }
        Ok(Self { env, service: Service::of(&spec.program), retries: spec.retries(), spec })
    }

    fn plan(&self, id: &str) -> Plan {
        let RunSpec { program, first_page, files, shape, env, test_host, .. } = &self.spec;
        let page_checks = if *first_page == FirstPage::Blank { PageChecks::Off } else { PageChecks::All };
        let mut plan = Plan { first_page: *first_page, page_checks, ..self.env.plan(id, program.clone()) };
        plan.context_files.extend(files.clone());
        let text_of = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        plan.env.extend(shape.set.iter().map(|(name, value)| (name.clone(), text_of(value))).chain(env.clone()));
        Plan { test_host: test_host.clone(), ..plan }
    }

    fn intake(&self) -> Intake<'_> {
        Intake { spec: &self.spec, service: self.service.as_ref(), masker: &self.env.data_masker }
    }

    /// An attempt with this batch's program, that belongs to no stored run.
    pub fn lone_attempt(&self, id: &str, input: Input, is_off_site: bool) -> Attempt {
        let page = self.intake().page(&input);
        let identity = self.env.identity(page.as_ref(), is_off_site, 0);
        Attempt { identity, ..self.env.lone_attempt(self.plan(id), input, PathBuf::new()) }
    }

    /// Runs the jobs of `queue` until none is left or the run must stop. Jobs that are cut short stay queued.
    pub async fn drive(
        self,
        run_id: &str,
        artifacts_dir: PathBuf,
        queue: &mut impl Queue,
        observers: Observers,
        options: RunOptions,
    ) -> Result<RunOutcome> {
        let (writes, written) = mpsc::channel(WAITING_COMMANDS);
        let jobs = self.spec.settings.jobs;
        let run = RunContext::new(self, run_id, artifacts_dir, &options, writes, observers.notes.clone());
        let RunOptions { slot, awaits_commands, commands, .. } = options;
        let slot = slot.unwrap_or_else(|| FairScheduler::new(jobs).join(""));
        let mut driver = Driver::new(run, observers, slot, (commands, written), awaits_commands);
        let ending = driver.drive(queue).await;
        driver.wind_down().await;
        ending
    }
}

/// What every running job can reach.
struct RunContext {
    batch: Batch,
    plan: Arc<Plan>,
    session: SessionScope,
    sign_in: SignInHandle,
    artifacts_dir: PathBuf,
    executor: Arc<dyn Executor>,
    robots: Robots,
    healing: Option<Healing>,
    notes: mpsc::Sender<String>,
    /// Apart from the handles' commands, whose channel closes when they are gone.
    writes: mpsc::Sender<CommandRequest>,
    /// The secrets whose masks have been pointed out.
    noted_secrets: Mutex<BTreeSet<String>>,
    stop: CancellationToken,
}

impl RunContext {
    fn new(
        batch: Batch,
        run_id: &str,
        artifacts_dir: PathBuf,
        RunOptions { executor, interrupt, healer, kept_session, sign_in, .. }: &RunOptions,
        writes: mpsc::Sender<CommandRequest>,
        notes: mpsc::Sender<String>,
    ) -> Self {
        let (plan, isolation) = (Arc::new(batch.plan(run_id)), batch.spec.settings.isolation.unwrap_or_default());
        Self {
            writes,
            noted_secrets: Mutex::default(),
            robots: Robots::new(&plan, &batch.env),
            healing: healer.clone().map(|healer| Healing::new(healer, plan.clone())),
            session: kept_session.clone().map_or_else(|| batch.env.scope(isolation), SessionScope::Kept),
            sign_in: sign_in.clone(),
            plan,
            batch,
            artifacts_dir,
            executor: executor.clone(),
            notes,
            stop: interrupt.child_token(),
        }
    }

    fn setup_id(&self) -> String {
        format!("{}-setup", self.plan.id)
    }

    /// Has the executor let go of the guest processes of every plan that the run has used.
    fn forget_plans(&self) {
        let healed = self.healing.iter().map(|healing| healing.plan().id.clone());
        for id in healed.chain([self.plan.id.clone(), self.setup_id(), self.robots.plan_id().to_owned()]) {
            self.executor.forget(&id);
        }
    }
}
