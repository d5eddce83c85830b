//! Running a run's jobs: what they have in common, their attempts, and the loop that claims them as there is room.

mod driver;
mod healing;
mod identity;
mod job;
mod robots;
mod span;
mod steering;
#[cfg(test)]
mod tests;
mod turns;
mod verdict;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use tabwarden_config::{DEFAULT_TIMEOUT, Isolation};
use tabwarden_protocol::{
    Attempt, Conditions, Executor, Fault, FirstPage, Input, JobRecord, PageChecks, Plan, Program, Service,
};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use self::{driver::Driver, healing::Healing, robots::Robots};
pub use self::{
    healing::{Ailment, Healer},
    identity::Identities,
    steering::{Helm, Steering},
    turns::{Turn, Turns},
    verdict::check_required,
};
use crate::{
    Counts, Error, Masker, Purpose, Result, RunSpec, Secrets,
    input::{Intake, host_of},
    queue::Queue,
};

/// Who hears of a run while it lasts.
pub struct Observers {
    /// Gets each record once it is stored. While it is full no job starts, and closing it stops the run.
    pub records: mpsc::Sender<JobRecord>,
    pub counts: watch::Sender<Counts>,
    /// Explanations of waits. They are dropped if it is full.
    pub notes: mpsc::Sender<String>,
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    /// No job is left.
    Finished,
    Interrupted,
    ReaderGone,
    /// No job can run until something is mended.
    Halted(Fault),
}

/// All that the jobs of a run have in common, checked and ready.
pub struct Batch {
    spec: RunSpec,
    service: Option<Service>,
    plan: Plan,
    retries: u32,
    timeout: Option<Duration>,
    identities: Identities,
    /// For results and inputs.
    data_masker: Masker,
    message_masker: Arc<Masker>,
}

impl Batch {
    /// Reads the profiles and finds the context files, so that a fault in one shows before anything is stored.
    pub fn prepare(spec: RunSpec, secrets: Secrets) -> Result<Self> {
        let settings = &spec.settings;
        let isolation = if settings.connect.is_some() { Some(Isolation::Shared) } else { settings.isolation };
        let plan = Plan {
            program: spec.program.clone(),
            policy: Arc::new(settings.policy()),
            limits: Arc::new(settings.limits()),
            isolation: isolation.unwrap_or_default(),
            conditions: Conditions {
                block: settings.block.clone(),
                user_agent: settings.user_agent.clone(),
                viewport: settings.viewport,
                locale: settings.locale.clone(),
                timezone: settings.timezone.clone(),
            },
            accept_status: settings.accept_status.clone(),
            page_checks: if spec.first_page == FirstPage::Blank { PageChecks::Off } else { PageChecks::All },
            insecure: settings.insecure.unwrap_or(false),
            context_files: context_files(&settings.context)?.into_iter().chain(spec.files.clone()).collect(),
            first_page: spec.first_page,
            session: if let Some(Purpose::Session { id }) = spec.purpose() { Some(id.clone()) } else { None },
            ..Plan::new("", Program::script("", ""))
        };
        let service = Service::of(&spec.program);
        let usual_timeout = service.is_none().then_some(DEFAULT_TIMEOUT);
        Ok(Self {
            service,
            plan,
            retries: spec.retries(),
            timeout: settings.timeout.map(|timeout| timeout.0).or(usual_timeout).filter(|timeout| !timeout.is_zero()),
            data_masker: Masker::new(&secrets),
            message_masker: Arc::new(Masker::with_passwords(&secrets, &settings.passwords())),
            identities: Identities::new(settings, secrets)?,
            spec,
        })
    }

    pub fn spec(&self) -> &RunSpec {
        &self.spec
    }

    pub fn data_masker(&self) -> &Masker {
        &self.data_masker
    }

    /// For console output and errors. It masks the passwords of the settings too.
    pub fn message_masker(&self) -> Arc<Masker> {
        self.message_masker.clone()
    }

    fn intake(&self) -> Intake<'_> {
        Intake { spec: &self.spec, service: self.service.as_ref(), masker: &self.data_masker }
    }

    /// An attempt with this batch's program, settings and identity, that belongs to no stored run.
    pub fn lone_attempt(&self, id: &str, input: Input, artifacts_dir: PathBuf) -> Attempt {
        let page = self.intake().page(&input);
        let identity = self.identities.on_site(&self.spec.settings.for_host(host_of(page.as_ref())), page.as_ref(), 0);
        let plan = Arc::new(Plan { id: id.to_owned(), ..self.plan.clone() });
        Attempt { identity, timeout: self.timeout, ..Attempt::new(id, plan, input, artifacts_dir) }
    }

    /// Runs the jobs of `queue` until none is left or the run must stop. Jobs that are cut short stay queued.
    pub async fn drive(
        self,
        run_id: &str,
        artifacts_dir: PathBuf,
        queue: &mut impl Queue,
        observers: Observers,
        steering: Steering,
    ) -> Result<Ending> {
        let Steering { executor, interrupt, turn, healer, awaits_orders, orders } = steering;
        let turn = turn.unwrap_or_else(|| Turns::new(self.spec.settings.jobs).join(""));
        let plan = Arc::new(Plan { id: run_id.to_owned(), ..self.plan.clone() });
        let shared = Shared {
            robots: Robots::new(&plan),
            healing: healer.map(|healer| Healing::new(healer, plan.clone())),
            plan,
            batch: self,
            artifacts_dir,
            executor,
            notes: observers.notes.clone(),
            stop: interrupt.child_token(),
        };
        let mut driver = Driver::new(shared, observers, turn, orders, awaits_orders);
        let ending = driver.drive(queue).await;
        driver.wind_down().await;
        ending
    }
}

fn context_files(paths: &[PathBuf]) -> Result<BTreeMap<String, PathBuf>> {
    let mut files = BTreeMap::new();
    for path in paths {
        let is_file = path.metadata().map_err(Error::file("read the context file", path))?.is_file();
        let name = path.file_name().filter(|_| is_file).map(|name| name.to_string_lossy().into_owned());
        let name =
            name.ok_or_else(|| Error::Refused(format!("--context takes files, and {} is none", path.display())))?;
        if files.insert(name.clone(), path.clone()).is_some_and(|other| other != *path) {
            return Err(Error::Refused(format!("two context files are named {name}; rename one")));
        }
    }
    Ok(files)
}

/// What every running job can reach.
struct Shared {
    batch: Batch,
    plan: Arc<Plan>,
    artifacts_dir: PathBuf,
    executor: Arc<dyn Executor>,
    robots: Robots,
    healing: Option<Healing>,
    notes: mpsc::Sender<String>,
    stop: CancellationToken,
}
