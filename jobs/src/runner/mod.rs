//! Driving a run: claiming jobs as there is room, running their attempts, and passing on their records.

mod identity;
mod job;
mod robots;
mod span;
#[cfg(test)]
mod tests;
mod verdict;

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use tabwarden_config::Isolation;
use tabwarden_protocol::{Attempt, Conditions, Executor, Fault, Input, JobRecord, Plan, Program, Service};
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use self::{identity::Identities, job::Attempted, robots::Robots, span::JobSpan};
use crate::{
    Counts, Error, Masker, Result, RunSpec, Secrets,
    input::{Intake, host_of},
    queue::{Claim, Queue, Report, Verdict},
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// How often the machine's capacity is looked at while it is all in use.
const CAPACITY_CHECK: Duration = Duration::from_millis(200);
/// How long a run that is stopping waits for its reader.
const LAST_RECORDS: Duration = Duration::from_secs(1);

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
            insecure: settings.insecure.unwrap_or(false),
            context_files: context_files(&settings.context)?,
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
        Intake { shape: &self.spec.shape, service: self.service.as_ref(), masker: &self.data_masker }
    }

    /// An attempt with this batch's program, settings and identity, that belongs to no stored run.
    pub fn lone_attempt(&self, id: &str, input: Input, artifacts_dir: PathBuf) -> Attempt {
        let page = self.intake().page(&input);
        let identity = self.identities.on_site(&self.spec.settings.for_host(host_of(page.as_ref())), page.as_ref(), 0);
        let plan = Arc::new(Plan { id: id.to_owned(), ..self.plan.clone() });
        Attempt { identity, timeout: self.timeout, ..Attempt::new(id, plan, input, artifacts_dir) }
    }

    /// Runs the jobs of `queue` until none is left or the run must stop. Jobs that are cut short stay queued.
    pub async fn drive<E: Executor>(
        self,
        run_id: &str,
        artifacts_dir: PathBuf,
        executor: E,
        queue: &mut impl Queue,
        observers: Observers,
        interrupt: &CancellationToken,
    ) -> Result<Ending> {
        let Observers { records, counts, notes } = observers;
        let plan = Plan { id: run_id.to_owned(), ..self.plan.clone() };
        let shared = Shared {
            robots: Robots::new(&plan),
            plan: Arc::new(plan),
            batch: self,
            artifacts_dir,
            executor,
            notes,
            stop: interrupt.child_token(),
        };
        let mut driver = Driver {
            shared: Arc::new(shared),
            running: JoinSet::new(),
            spans: HashMap::new(),
            reports: Vec::new(),
            unsent: VecDeque::new(),
            records,
            counts,
            ending: None,
        };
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
struct Shared<E> {
    batch: Batch,
    plan: Arc<Plan>,
    artifacts_dir: PathBuf,
    executor: E,
    robots: Robots,
    notes: mpsc::Sender<String>,
    stop: CancellationToken,
}

struct Driver<E> {
    shared: Arc<Shared<E>>,
    running: JoinSet<Attempted>,
    /// The span of each job that has started and not ended, while anything listens to spans.
    spans: HashMap<u64, JobSpan>,
    reports: Vec<Report>,
    unsent: VecDeque<JobRecord>,
    records: mpsc::Sender<JobRecord>,
    counts: watch::Sender<Counts>,
    /// Why the run is stopping, unless it was interrupted.
    ending: Option<Ending>,
}

impl<E: Executor> Driver<E> {
    async fn drive(&mut self, queue: &mut impl Queue) -> Result<Ending> {
        let stop = self.shared.stop.clone();
        let mut claim_at = Some(Instant::now());
        let mut is_finished = false;
        loop {
            while let Some(attempted) = self.running.try_join_next() {
                self.collect(attempted)?;
            }
            while let Some(record) = self.unsent.pop_front() {
                if let Err(refused) = self.records.try_send(record) {
                    self.unsent.push_front(refused.into_inner());
                    break;
                }
            }
            let is_stopping = stop.is_cancelled();
            let admits = !is_stopping && !is_finished && self.unsent.is_empty();
            let fixed_width = self.shared.batch.spec.settings.jobs.map(|jobs| jobs.get() as usize);
            let width = if admits { fixed_width.unwrap_or_else(|| self.shared.executor.capacity()) } else { 0 };
            let room = width.saturating_sub(self.running.len());

            if !self.reports.is_empty() || room > 0 && claim_at.is_some_and(|at| at <= Instant::now()) {
                let exchange = queue.exchange(std::mem::take(&mut self.reports), room).await?;
                claim_at = exchange.more_in.map(|wait| Instant::now() + wait);
                is_finished = exchange.counts.unfinished() == 0;
                self.counts.send_replace(exchange.counts);
                self.unsent.extend(exchange.records);
                exchange.claims.into_iter().for_each(|claim| self.start(claim));
                continue;
            }
            if is_finished && (self.unsent.is_empty() || is_stopping && self.ending.is_some()) {
                return Ok(Ending::Finished);
            }
            if is_stopping && self.running.is_empty() {
                return Ok(self.ending.take().unwrap_or(Ending::Interrupted));
            }

            let watches_capacity = admits && fixed_width.is_none();
            let wake = if room > 0 { claim_at } else { watches_capacity.then(|| Instant::now() + CAPACITY_CHECK) };
            let records = self.records.clone();
            tokio::select! {
                Some(attempted) = self.running.join_next() => self.collect(attempted)?,
                () = stop.cancelled(), if !is_stopping => {}
                () = records.closed(), if !is_stopping => self.stop_for(Ending::ReaderGone),
                Ok(_) = records.reserve(), if !self.unsent.is_empty() => {}
                () = sleep_until(wake.unwrap_or_else(Instant::now)), if wake.is_some() => {}
            }
        }
    }

    fn start(&mut self, claim: Claim) {
        let Shared { plan, batch, .. } = &*self.shared;
        let job = self.spans.get(&claim.index).cloned();
        let job = job.unwrap_or_else(|| JobSpan::begin(&plan.id, &claim, &batch.message_masker));
        if !job.span.is_disabled() {
            self.spans.insert(claim.index, job.clone());
        }
        let trace_parent = job.trace_parent(&claim);
        self.running.spawn(self.shared.clone().attempt(claim, trace_parent).instrument(job.span));
    }

    fn collect(&mut self, attempted: Result<Attempted, tokio::task::JoinError>) -> Result<()> {
        let Attempted { report, halt } = attempted.map_err(|error| Error::Refused(format!("a job failed: {error}")))?;
        if let Verdict::Ended(ended) = &report.verdict
            && let Some(span) = self.spans.remove(&report.claim.index)
        {
            span.end(ended);
        }
        if let Some(fault) = halt {
            self.stop_for(Ending::Halted(fault));
        }
        self.reports.push(report);
        Ok(())
    }

    fn stop_for(&mut self, ending: Ending) {
        if !self.shared.stop.is_cancelled() {
            self.ending = Some(ending);
            self.shared.stop.cancel();
        }
    }

    async fn wind_down(mut self) {
        self.shared.stop.cancel();
        while self.running.join_next().await.is_some() {}
        let send_the_rest = async {
            for record in self.unsent {
                let _ = self.records.send(record).await;
            }
        };
        // They are stored, so a reader that takes no more loses nothing.
        let _ = timeout(LAST_RECORDS, send_the_rest).await;
    }
}
