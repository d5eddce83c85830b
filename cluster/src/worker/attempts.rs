//! From a ticket to a report, within the worker's own settings and with its own credentials.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use tabwarden_config::{Grants, Settings, Site};
use tabwarden_jobs::{Identities, Masker};
use tabwarden_protocol::{
    Attempt, Code, Executor, Fault, FirstPage, Identity, Isolation, Outcome, Plan, SessionScope, json::to_json,
};
use tabwarden_telemetry::RemoteJob;
use tempfile::TempDir;
use tokio::{
    sync::OnceCell,
    time::{Instant, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};
use url::Url;

use super::{WorkerOptions, sessions::RemoteSessions, with_retries, writes::RemoteWrites};
use crate::{
    Broker,
    wire::{Envelope, Parcel, Report, SharedPlan, Ticket},
};

/// A plan that has had no attempt for this long is let go.
const IDLE_PLAN: Duration = Duration::from_secs(300);
/// An attempt's last spans close with its context, a moment after its outcome.
const LAST_SPANS: Duration = Duration::from_millis(300);

/// With the folder of its `/context` files.
type Loaded = Arc<OnceCell<(Arc<Plan>, TempDir)>>;

pub struct Attempts {
    broker: Broker,
    settings: Settings,
    /// For a caller who was granted no sign-in.
    signed_out: Settings,
    executor: Arc<dyn Executor>,
    identities: Identities,
    pub masker: Arc<Masker>,
    data_masker: Masker,
    plans: Mutex<HashMap<String, (Loaded, Instant)>>,
    sessions: RemoteSessions,
}

impl Attempts {
    pub fn new(broker: Broker, WorkerOptions { settings, secrets, executor, .. }: &WorkerOptions) -> Result<Self> {
        let settings = Settings { nats: None, ..settings.clone() };
        Ok(Self {
            broker,
            executor: executor.clone(),
            identities: Identities::new(&settings, secrets.clone())?,
            masker: Masker::with_passwords(secrets, &settings.passwords()).into(),
            data_masker: Masker::new(secrets),
            plans: Mutex::default(),
            sessions: RemoteSessions::default(),
            signed_out: settings.clone().granted(&Grants::NONE),
            settings,
        })
    }

    pub fn drop_idle(&self) {
        let is_done_with = |_: &String, (plan, used): &mut (Loaded, Instant)| {
            Arc::strong_count(plan) == 1 && used.elapsed() > IDLE_PLAN
        };
        self.plans.lock().extract_if(is_done_with).for_each(|(id, _)| self.executor.forget(&id));
        self.sessions.drop_idle();
    }

    async fn load(&self, object: &str) -> Result<(Arc<Plan>, TempDir)> {
        let SharedPlan { plan, files } = self.broker.load_json(object).await?;
        let (folder, limits) = (tempfile::tempdir()?, plan.limits.within(&self.settings.limits()));
        let (mut context_files, mut room) = (BTreeMap::new(), limits.file_bytes);
        for (name, object) in files {
            let path = folder.path().join(context_files.len().to_string());
            room -= self.broker.load_file(&object, room, &path).await?;
            context_files.insert(name, path);
        }
        let mut emulation = plan.emulation;
        emulation.block.extend(&self.settings.block);
        let plan = Plan {
            // The submitter does not choose whose guest processes it gets.
            id: object.to_owned(),
            first_page: if plan.first_page == FirstPage::Blank { FirstPage::Blank } else { FirstPage::Input },
            policy: plan.policy.within(self.settings.policy().into()).into(),
            limits: limits.into(),
            insecure: plan.insecure && self.settings.insecure == Some(true),
            emulation,
            context_files,
            ..plan
        };
        Ok((plan.into(), folder))
    }

    fn site(&self, ticket: &Ticket, page: Option<&Url>) -> Site {
        let host = page.and_then(Url::host_str).unwrap_or_default().trim_end_matches('.');
        let settings = if ticket.named.is_signed_out { &self.signed_out } else { &self.settings };
        if ticket.is_off_site { settings.for_linked_host(host) } else { settings.for_host(host) }
    }

    fn identity(&self, ticket: &Ticket, mut site: Site, page: Option<&Url>) -> Result<Identity> {
        // A site's own profile always holds. The general one is for jobs that ask for it.
        site.profile
            .take_if(|profile| ticket.named.profile.is_none() && Some(&*profile) == self.settings.profile.as_ref());
        if let Some(name) = &ticket.named.profile {
            let mut own = site.profile.iter().chain(&self.settings.profile);
            let profile = own.find(|path| path.file_name().is_some_and(|own| own == name.as_str()));
            site.profile = Some(
                profile
                    .cloned()
                    .with_context(|| format!("it has no profile {name}; start it with --profile {name}"))?,
            );
        }
        let mut identity = self.identities.on_site(&site, page, fastrand::u64(..));
        for name in &ticket.named.secrets {
            ensure!(identity.secrets.contains_key(name), "it has no secret {name}; start it with --secret {name}");
        }
        identity.secrets.retain(|name, _| ticket.named.secrets.contains(name));
        identity.headers.extend(ticket.headers.clone());
        Ok(identity)
    }

    /// An error is a reason why this worker can run no job of the kind.
    pub async fn run(&self, envelope: &Envelope, ticket: Ticket, cancel: CancellationToken) -> Result<Parcel> {
        let loaded = {
            let mut plans = self.plans.lock();
            let (loaded, used) =
                plans.entry(ticket.plan.clone()).or_insert_with(|| (Loaded::default(), Instant::now()));
            *used = Instant::now();
            loaded.clone()
        };
        let (plan, folder) = loaded.get_or_try_init(|| with_retries(|| self.load(&ticket.plan))).await?;
        let artifacts = Artifacts(folder.path().join(format!("artifacts-{:016x}", fastrand::u64(..))));
        let longest = self.settings.timeout.map(|timeout| timeout.0).filter(|timeout| !timeout.is_zero());
        let owner = self.sessions.owner(&envelope.submitter, ticket.session_owner);
        // The user's own browser has one set of cookies.
        let isolation = if self.settings.connect.is_some() { Isolation::Shared } else { ticket.isolation };
        let mut attempt = Attempt {
            session: SessionScope::of(isolation, &owner),
            number: ticket.number,
            engine: ticket.engine,
            is_trial: ticket.is_trial,
            is_last: ticket.is_last,
            timeout: ticket.timeout.into_iter().chain(longest).min(),
            alone: ticket.alone,
            writes: ticket.notes_writes.then(|| {
                let Envelope { submitter, number, .. } = envelope;
                let (broker, masker) = (self.broker.clone(), self.masker.clone());
                Arc::new(RemoteWrites { broker, submitter: submitter.clone(), number: *number, masker }) as _
            }),
            ..Attempt::new(&ticket.job_id, plan.clone(), ticket.input.clone(), artifacts.0.clone())
        };
        let page = attempt.page().ok().and_then(|page| Url::parse(&page.url?).ok());
        let site = self.site(&ticket, page.as_ref());
        attempt.identity = self.identity(&ticket, site.clone(), page.as_ref())?;
        // A site may refuse a light engine, whatever its proxy.
        let proxy = attempt.identity.proxy.clone().filter(|_| !attempt.is_trial);

        let job = ticket.trace_parent.as_ref().map(|parent| RemoteJob::begin(&ticket.job_id, parent, &self.masker));
        let mut outcome = self
            .executor
            .execute(attempt, cancel)
            .instrument(job.as_ref().map_or_else(Span::none, |job| job.span.clone()))
            .await;
        self.identities.review_proxy(&site, page.as_ref(), (proxy.as_ref(), ticket.number), &mut outcome);
        let recording =
            if let Some(job) = job { timeout(LAST_SPANS, job.recording()).await.ok().flatten() } else { None };
        let mut stored = BTreeMap::new();
        for path in std::mem::take(&mut outcome.artifacts) {
            let name = self.data_masker.text(path.strip_prefix(&artifacts.0)?.to_string_lossy().into_owned());
            stored.insert(name, with_retries(|| self.broker.store_file(&path)).await?);
        }
        let report = Report { outcome: self.masked(outcome), artifacts: stored, recording };
        with_retries(|| self.broker.pack(&report)).await
    }

    fn masked(&self, outcome: Outcome) -> Outcome {
        let Outcome { result, fault, enqueued, denied, http_status, final_url, engine, pages, .. } = outcome;
        let data = &self.data_masker;
        Outcome {
            result: result.map(|result| data.json(result)),
            pages: pages.map(|pages| data.json(pages)),
            fault: fault.map(|fault| Fault {
                code: Code(data.text(fault.code.0.into()).into()),
                message: self.masker.text(fault.message),
                location: fault.location.map(|location| self.masker.text(location.into()).into()),
                ..fault
            }),
            enqueued: enqueued
                .iter()
                .filter_map(|input| serde_json::from_str(data.json(to_json(input)).get()).ok())
                .collect(),
            denied: denied.into_iter().map(|(address, count)| (data.text(address), count)).collect(),
            http_status,
            final_url: final_url.map(|url| data.text(url)),
            engine,
            page_kind: outcome.page_kind,
            has_only_read: outcome.has_only_read,
            was_answered: outcome.was_answered,
            was_own_page_denied: outcome.was_own_page_denied,
            proxy_failure: outcome.proxy_failure,
            has_next_proxy: outcome.has_next_proxy,
            ..Outcome::default()
        }
    }
}

/// A folder that is made only if a job writes to it, and goes with this.
struct Artifacts(std::path::PathBuf);

impl Drop for Artifacts {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
