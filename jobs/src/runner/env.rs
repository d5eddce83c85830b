//! What attempts get from the settings, whichever program they run.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tabwarden_config::{DEFAULT_TIMEOUT, Isolation, Limits, Policy, Settings};
use tabwarden_protocol::{
    Attempt, CachePlan, Emulation, Executor, FirstPage, Identity, Input, Outcome, PageEngine, Plan, Program,
    SessionOwner, SessionScope, json::to_json,
};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::Identities;
use crate::{Error, Masker, Result, Secrets, input::host_of};

pub struct JobEnv {
    pub settings: Settings,
    /// For results and inputs.
    pub data_masker: Masker,
    /// For console output and errors. It masks the passwords of the settings too.
    pub message_masker: Arc<Masker>,
    pub cache: Option<CachePlan>,
    pub(super) identities: Identities,
    policy: Arc<Policy>,
    limits: Arc<Limits>,
    context_files: BTreeMap<String, PathBuf>,
    /// The wiped and shared sessions of its attempts end with it.
    sessions: SessionOwner,
}

impl JobEnv {
    /// Reads the profiles and finds the context files, so that a fault in one shows before anything is stored.
    pub fn new(settings: Settings, secrets: Secrets) -> Result<Self> {
        check_settings(&settings)?;
        Ok(Self {
            cache: cache_plan(&settings, &secrets),
            policy: Arc::new(settings.policy()),
            limits: Arc::new(settings.limits()),
            context_files: context_files(&settings.context)?,
            data_masker: Masker::new(&secrets),
            message_masker: Arc::new(Masker::with_passwords(&secrets, &settings.passwords())),
            identities: Identities::new(&settings, secrets)?,
            sessions: SessionOwner::default(),
            settings,
        })
    }

    pub fn plan(&self, id: impl Into<String>, program: impl Into<Arc<Program>>) -> Plan {
        let settings = &self.settings;
        Plan {
            policy: self.policy.clone(),
            limits: self.limits.clone(),
            emulation: Emulation {
                block: settings.block.clone(),
                user_agent: settings.user_agent.clone(),
                viewport: settings.viewport,
                locale: settings.locale.clone(),
                timezone: settings.timezone.clone(),
                features: Arc::default(),
            },
            accept_status: settings.accept_status.clone(),
            insecure: settings.insecure.unwrap_or(false),
            context_files: self.context_files.clone(),
            env: std::env::var("CI").into_iter().map(|value| ("CI".to_owned(), value)).collect(),
            cache: self.cache.clone(),
            ..Plan::new(id, program)
        }
    }

    /// An attempt that belongs to no stored run.
    pub fn lone_attempt(&self, plan: Plan, input: Input, artifacts_dir: PathBuf) -> Attempt {
        let session = match plan.first_page {
            FirstPage::Front => SessionScope::Kept(self.sessions.reference()),
            FirstPage::Input | FirstPage::Blank => self.scope(Isolation::Fresh),
        };
        let (id, timeout) = (plan.id.clone(), self.timeout(&plan.program));
        let attempt = Attempt { session, timeout, ..Attempt::new(id, Arc::new(plan), input, artifacts_dir) };
        let page = attempt.page().ok().and_then(|page| Url::parse(&page.url?).ok());
        Attempt { identity: self.identity(page.as_ref(), false, 0), ..attempt }
    }

    /// Each `turn` takes the next proxy.
    pub(super) fn identity(&self, page: Option<&Url>, is_off_site: bool, turn: u64) -> Identity {
        let host = host_of(page);
        let site = if is_off_site { self.settings.for_linked_host(host) } else { self.settings.for_host(host) };
        Identity { is_off_site, ..self.identities.on_site(&site, page, turn) }
    }

    /// Runs an attempt, and takes note of how its proxy did. A site may refuse a trial whatever its proxy.
    pub(super) async fn execute(
        &self,
        executor: &dyn Executor,
        attempt: Attempt,
        page: Option<&Url>,
        cancel: CancellationToken,
    ) -> Outcome {
        let (proxy, number) = (attempt.identity.proxy.clone().filter(|_| !attempt.is_trial), attempt.number);
        let mut outcome = executor.execute(attempt, cancel).await;
        if proxy.is_some() {
            let site = self.settings.for_host(host_of(page));
            self.identities.review_proxy(&site, page, (proxy.as_ref(), number), &mut outcome);
        }
        outcome
    }

    /// The user's own browser has one set of cookies, whatever is asked for.
    pub(super) fn scope(&self, isolation: Isolation) -> SessionScope {
        SessionScope::of(if self.settings.connect.is_some() { Isolation::Shared } else { isolation }, &self.sessions)
    }

    /// A step service has a timeout of its own.
    pub(super) fn timeout(&self, program: &Program) -> Option<Duration> {
        let usual = matches!(program, Program::Script { .. }).then_some(DEFAULT_TIMEOUT);
        self.settings.timeout.map(|timeout| timeout.0).or(usual).filter(|timeout| !timeout.is_zero())
    }
}

/// Where a data folder keeps the answers of `--cache`.
pub fn cache_folder(data_dir: &Path) -> PathBuf {
    data_dir.join("cache")
}

fn cache_plan(settings: &Settings, secrets: &Secrets) -> Option<CachePlan> {
    // A proxy's country may choose the answer.
    let proxies = settings.proxy.iter().chain(settings.site.values().flat_map(|site| &site.proxy));
    let given: Vec<_> = settings.secret.iter().map(|name| secrets.get(name)).collect();
    settings.uses_cache().then(|| CachePlan {
        folder: cache_folder(&settings.data_dir()),
        max_age: settings.cache.map(|age| age.0).filter(|age| !age.is_zero()),
        is_offline: settings.offline == Some(true),
        owner: to_json(&(given, proxies.collect::<Vec<_>>())).to_string(),
        tally: Arc::default(),
    })
}

/// Refuses settings that cannot hold together.
pub fn check_settings(settings: &Settings) -> Result<()> {
    let engine = PageEngine::of(settings.engine);
    let without_cache = [
        ("--connect", settings.connect.is_some()),
        ("--nats", settings.nats.is_some()),
        ("--engine lightpanda", engine == PageEngine::Lightpanda),
    ];
    if let Some((option, _)) = without_cache.iter().find(|(_, is_given)| *is_given && settings.uses_cache()) {
        return Err(Error::Refused(format!(
            "--cache and --offline do not work with {option}; leave out one or the other"
        )));
    }
    let for_chromium = [
        ("--connect", settings.connect.is_some()),
        ("--headed", settings.headed == Some(true)),
        ("--isolation shared", settings.isolation == Some(Isolation::Shared)),
        ("a --user-agent with \"Mozilla\" in it", engine.refuses_user_agent(settings.user_agent.as_deref())),
    ];
    match for_chromium.iter().find(|(_, is_given)| *is_given && engine != PageEngine::Chromium) {
        Some((option, _)) => Err(Error::Refused(format!("{option} needs Chromium; leave out --engine {engine}"))),
        None => Ok(()),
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
