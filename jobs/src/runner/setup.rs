//! The sign-in that `--setup` makes: who shares it, when it is renewed, and how long a failed one rests.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tabwarden_config::Isolation;
use tabwarden_protocol::{Attempt, Cause, Fault, PageChecks, Plan, Program, StorageState, same_site};
use tokio::time::{Instant, sleep};
use url::Url;

use super::{
    JobEnv, RunContext,
    retry::{self, Next},
};
use crate::queue::Tally;

const MINUTE: Duration = Duration::from_secs(60);
/// The first and the longest wait after a failure. A refused password waits longer, as tries with it lock an account.
const TRANSIENT_REST: (Duration, Duration) = (Duration::from_secs(30), MINUTE.saturating_mul(15));
const PERMANENT_REST: (Duration, Duration) = (MINUTE.saturating_mul(15), MINUTE.saturating_mul(24 * 60));
/// A renewed sign-in with which no job has completed is not renewed again sooner.
const RENEWAL_REST: Duration = MINUTE.saturating_mul(15);
const MOST_SITES: usize = 256;

/// The sign-ins of a command or a server, which all of its runs share.
#[derive(Clone, Default)]
pub struct SignIns {
    /// What the setup script runs with, if not with the settings of the run that needs it.
    env: Option<Arc<JobEnv>>,
    /// The script may sign in wherever `input.url` is, so each site has its own. The latest to be used comes last.
    sites: Arc<Mutex<Vec<Arc<SiteSignIn>>>>,
}

/// One run's or one kept session's use of [`SignIns`]. Its first job decides which site's sign-in that is.
#[derive(Clone)]
pub struct SignInHandle {
    all: SignIns,
    own: Arc<OnceLock<Arc<SiteSignIn>>>,
}

#[derive(Default)]
struct SiteSignIn {
    /// That of the first job, if it had one.
    page: Option<Url>,
    has_succeeded: AtomicBool,
    /// Locked while the setup script runs, so that jobs wait for one sign-in and do not each make their own.
    latest: tokio::sync::Mutex<Option<Result<Arc<SignIn>, Failure>>>,
}

struct Failure {
    fault: Fault,
    in_a_row: u32,
    retry_at: Instant,
}

/// What one run of the setup script left behind.
pub(super) struct SignIn {
    pub state: Arc<StorageState>,
    renewable_at: Mutex<Instant>,
}

impl SignIn {
    pub fn mark_working(&self) {
        *self.renewable_at.lock() = Instant::now();
    }

    fn is_renewable(&self) -> bool {
        *self.renewable_at.lock() <= Instant::now()
    }
}

impl SignIns {
    pub fn with_env(env: Arc<JobEnv>) -> Self {
        Self { env: Some(env), ..Self::default() }
    }

    pub fn handle(&self) -> SignInHandle {
        SignInHandle { all: self.clone(), own: Arc::default() }
    }

    fn for_page(&self, page: Option<&Url>) -> Arc<SiteSignIn> {
        let mut sites = self.sites.lock();
        let is_its_own = |known: &Arc<SiteSignIn>| match (&known.page, page) {
            (Some(known), Some(page)) => same_site(known, page),
            (known, page) => known.is_none() && page.is_none(),
        };
        // One that was made with no page serves every site, and a job with no page can use any.
        let serves = |known: &Arc<SiteSignIn>| {
            (page.is_none() || known.page.is_none()) && known.has_succeeded.load(Ordering::Relaxed)
        };
        let found = match sites.iter().position(is_its_own).or_else(|| sites.iter().rposition(serves)) {
            Some(position) => sites.remove(position),
            None => Arc::new(SiteSignIn { page: page.cloned(), ..Default::default() }),
        };
        if sites.len() == MOST_SITES {
            sites.remove(0);
        }
        sites.push(found.clone());
        found
    }
}

impl Failure {
    fn new(fault: Fault, earlier_failures: u32) -> Self {
        let (first, longest) = if fault.cause == Cause::Permanent { PERMANENT_REST } else { TRANSIENT_REST };
        let rest = first.saturating_mul(2u32.saturating_pow(earlier_failures)).min(longest);
        Self { fault, in_a_row: earlier_failures + 1, retry_at: Instant::now() + rest }
    }
}

impl RunContext {
    /// The latest sign-in, if the run has a setup script. That runs first if it never has, or to replace `expired`.
    pub(super) async fn signed_in(
        &self,
        page: Option<&Url>,
        expired: Option<&Arc<SignIn>>,
    ) -> Result<Option<Arc<SignIn>>, Fault> {
        let is_online = self.batch.spec.settings.offline != Some(true);
        let Some(script) = self.batch.spec.setup.as_ref().filter(|_| is_online) else { return Ok(None) };
        let own = self.sign_in.own.get_or_init(|| self.sign_in.all.for_page(page));
        let mut latest = own.latest.lock().await;
        let must_renew = |made| expired.is_some_and(|expired| Arc::ptr_eq(expired, made)) && made.is_renewable();
        let (is_renewal, earlier_failures) = match &*latest {
            None => (false, 0),
            Some(Ok(made)) if must_renew(made) => (true, 0),
            Some(Ok(made)) => return Ok(Some(made.clone())),
            Some(Err(failure)) if failure.retry_at <= Instant::now() => (false, failure.in_a_row),
            Some(Err(failure)) => return Err(failure.fault.clone()),
        };
        match self.run_setup(script, page).await {
            Ok(state) => {
                let renewable_at = Instant::now() + if is_renewal { RENEWAL_REST } else { Duration::ZERO };
                let made = Arc::new(SignIn { state: Arc::new(state), renewable_at: renewable_at.into() });
                own.has_succeeded.store(true, Ordering::Relaxed);
                *latest = Some(Ok(made.clone()));
                Ok(Some(made))
            }
            // That this run was stopped says nothing to the others.
            Err(fault) if self.stop.is_cancelled() => Err(fault),
            Err(fault) => {
                *latest = Some(Err(Failure::new(fault.clone(), earlier_failures)));
                Err(fault)
            }
        }
    }

    async fn run_setup(&self, script: &Arc<Program>, page: Option<&Url>) -> Result<StorageState, Fault> {
        let env = self.sign_in.all.env.as_deref().unwrap_or(&self.batch.env);
        let retries = env.settings.retries.unwrap_or(self.batch.retries);
        let plan = Arc::new(Plan {
            page_checks: PageChecks::Transient,
            first_page: self.plan.first_page,
            cache: None,
            ..env.plan(self.setup_id(), script.clone())
        });
        let mut input = self.batch.spec.shape.set.clone();
        input.extend(page.map(|url| ("url".to_owned(), url.as_str().into())));
        let (mut tally, mut number) = (Tally::default(), 0);
        loop {
            number += 1;
            let attempt = Attempt {
                number,
                is_last: tally.after_retry(retries).is_none(),
                session: env.scope(Isolation::Fresh),
                identity: env.identity(page, false, (number - 1).into()),
                timeout: env.timeout(script),
                capture_state: true,
                ..Attempt::new(&plan.id, plan.clone(), input.clone(), self.artifacts_dir.join("setup"))
            };
            let outcome = env.execute(&*self.executor, attempt, page, self.stop.child_token()).await;
            match (retry::next(&outcome, tally, retries, false), &outcome.fault) {
                (_, None) => return Ok(outcome.state.unwrap_or_default()),
                (Next::Again { after, tally: used }, _) if !self.stop.is_cancelled() => {
                    tally = used;
                    self.stop.run_until_cancelled(sleep(after.max(retry::hold(&outcome).unwrap_or_default()))).await;
                }
                (_, Some(fault)) => {
                    return Err(Fault { message: format!("the setup script failed: {fault}"), ..fault.clone() });
                }
            }
        }
    }
}
