//! Who a job is to its site: its profile, proxy, credentials, and the sign-in that `--setup` makes.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use tabwarden_config::{Isolation, Settings, Site};
use tabwarden_protocol::{Attempt, BasicAuth, Fault, Identity, Named, PageChecks, Plan, Program, StorageState};
use tokio::sync::Mutex;
use url::Url;

use super::{
    Shared,
    verdict::{self, Next},
};
use crate::{Result, Secrets, input::host_of, queue::Tally, read_profile};

pub struct Identities {
    pub secrets: Secrets,
    /// Set where workers supply the credentials: the names of the secrets.
    named: Option<Vec<String>>,
    profiles: HashMap<PathBuf, Arc<StorageState>>,
    /// Locked while the setup script runs, so that jobs wait for one sign-in and do not each make their own.
    latest: Mutex<Option<Result<Arc<SignIn>, Fault>>>,
}

/// What one run of the setup script left behind.
pub(super) struct SignIn {
    pub state: Arc<StorageState>,
    /// A renewed sign-in with which no job has completed is not renewed again: that would only hammer the login form.
    is_worth_renewing: AtomicBool,
}

impl SignIn {
    pub fn mark_working(&self) {
        self.is_worth_renewing.store(true, Ordering::Relaxed);
    }
}

impl Identities {
    pub fn new(settings: &Settings, secrets: Secrets) -> Result<Self> {
        let paths = settings.profile.iter().chain(settings.site.values().flat_map(|site| &site.profile));
        let named = settings.nats.is_some().then(|| settings.secret.clone());
        let profiles = paths
            .filter(|_| named.is_none())
            .map(|path| Ok((path.clone(), Arc::new(read_profile(path)?))))
            .collect::<Result<_>>()?;
        Ok(Self { secrets, named, profiles, latest: Mutex::default() })
    }

    /// Each `turn` takes the next of the site's proxies.
    pub fn on_site(&self, site: &Site, page: Option<&Url>, turn: u64) -> Identity {
        let own_origin = || Some(page?.origin().ascii_serialization());
        let auth = site.auth.iter().filter_map(|auth| {
            let origin = auth.origin.clone().or_else(own_origin)?;
            Some(BasicAuth { origin, user: auth.user.clone(), password: auth.password.clone() })
        });
        let profile = site.profile.as_ref().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
        Identity {
            named: self.named.clone().map(|secrets| Named { secrets, profile }).unwrap_or_default(),
            secrets: self.secrets.clone(),
            state: site.profile.as_ref().and_then(|path| self.profiles.get(path).cloned()),
            proxy: turn.checked_rem(site.proxy.len() as u64).map(|at| site.proxy[at as usize].0.clone()),
            has_other_proxies: site.proxy.len() > 1,
            is_renewable: false,
            auth: auth.collect(),
            headers: site.header.iter().map(|header| (header.name.clone(), header.value.clone())).collect(),
        }
    }
}

impl Shared {
    /// The latest sign-in, if the run has a setup script. That runs first if it never has, or to replace `expired`.
    pub(super) async fn signed_in(
        &self,
        page: Option<&Url>,
        expired: Option<&Arc<SignIn>>,
    ) -> Result<Option<Arc<SignIn>>, Fault> {
        let Some(setup) = &self.batch.spec.setup else { return Ok(None) };
        let mut latest = self.batch.identities.latest.lock().await;
        if let Some(made) = latest.clone() {
            let made = made?;
            if !(expired.is_some_and(|expired| Arc::ptr_eq(expired, &made))
                && made.is_worth_renewing.load(Ordering::Relaxed))
            {
                return Ok(Some(made));
            }
        }
        let is_worth_renewing = AtomicBool::new(latest.is_none());
        let made = self
            .run_setup(setup, page)
            .await
            .map(|state| Arc::new(SignIn { state: Arc::new(state), is_worth_renewing }));
        latest.insert(made).clone().map(Some)
    }

    async fn run_setup(&self, setup: &Arc<Program>, page: Option<&Url>) -> Result<StorageState, Fault> {
        let spec = &self.batch.spec;
        let id = format!("{}-setup", self.plan.id);
        let isolation = if spec.settings.connect.is_some() { Isolation::Shared } else { Isolation::Fresh };
        let plan = Arc::new(Plan {
            id: id.clone(),
            program: setup.clone(),
            isolation,
            page_checks: PageChecks::Transient,
            ..Plan::clone(&self.plan)
        });
        let mut input = spec.shape.set.clone();
        input.extend(page.map(|url| ("url".to_owned(), url.as_str().into())));
        let site = spec.settings.for_host(host_of(page));
        let (mut tally, mut number) = (Tally::default(), 0);
        loop {
            number += 1;
            let attempt = Attempt {
                number,
                is_last: tally.after_retry(self.batch.retries).is_none(),
                identity: self.batch.identities.on_site(&site, page, (number - 1).into()),
                timeout: self.batch.timeout,
                capture_state: true,
                ..Attempt::new(&id, plan.clone(), input.clone(), self.artifacts_dir.join("setup"))
            };
            let outcome = self.executor.execute(attempt, self.stop.child_token()).await;
            match (verdict::next(&outcome, tally, self.batch.retries, false), &outcome.fault) {
                (_, None) => return Ok(outcome.state.unwrap_or_default()),
                (Next::Again { after, tally: used }, _) if !self.stop.is_cancelled() => {
                    tally = used;
                    let wait = after.max(verdict::hold(&outcome).unwrap_or_default());
                    self.stop.run_until_cancelled(tokio::time::sleep(wait)).await;
                }
                (_, Some(fault)) => {
                    return Err(Fault { message: format!("the setup script failed: {fault}"), ..fault.clone() });
                }
            }
        }
    }
}
