//! robots.txt, as RFC 9309 has it. The file is fetched by a script, so that the request passes the guard and the proxy.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use serde::Deserialize;
use tabwarden_config::Isolation;
use tabwarden_protocol::{
    Attempt, Cause, Code, Fault, Identity, Input, PageChecks, Plan, Program, Reason, SessionScope,
};
use tokio::{sync::OnceCell, time::Instant};
use url::{Origin, Url};

use super::{JobEnv, RunContext};
use crate::robots_txt::RobotsTxt;

/// The name by which a robots.txt can address us.
const AGENT: &str = "tabwarden";
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
/// Between this many origins and twice as many are remembered.
const GENERATION: usize = 500;
const LONGEST_DELAY_SECONDS: f32 = 3600.0;

/// `None` where the site has no rules.
type Fetched = Arc<OnceCell<(Instant, Result<Option<RobotsTxt>, Fault>)>>;

pub(super) struct Robots {
    plan: Arc<Plan>,
    session: SessionScope,
    /// The recently used origins, and those before them.
    cache: Mutex<[HashMap<Origin, Fetched>; 2]>,
}

impl Robots {
    pub fn new(run: &Plan, env: &JobEnv) -> Self {
        let plan = Plan {
            policy: run.policy.clone(),
            emulation: run.emulation.clone(),
            insecure: run.insecure,
            cache: run.cache.clone(),
            page_checks: PageChecks::Transient,
            ..Plan::new(format!("{}-robots", run.id), Program::script("robots.js", include_str!("../../js/robots.js")))
        };
        Self { plan: Arc::new(plan), session: env.scope(Isolation::Fresh), cache: Mutex::default() }
    }

    pub fn plan_id(&self) -> &str {
        &self.plan.id
    }

    /// Gives the site's `Crawl-delay` if the job may run.
    pub async fn admit(&self, url: &Url, job: &Attempt, run: &RunContext) -> Result<Duration, Fault> {
        let address = format!("{}/robots.txt", url.origin().ascii_serialization());
        let fetched = self.entry(url.origin());
        let fetch = || async {
            let rules = self.fetch(&address, url, job, run).await;
            (Instant::now(), rules)
        };
        let Some(rules) = fetched.get_or_init(fetch).await.1.as_ref().map_err(Fault::clone)? else {
            return Ok(Duration::ZERO);
        };
        if !rules.allows(url) {
            let message = format!("{address} forbids {}; leave the row out, or run without --robots", url.path());
            return Err(Fault::new(Code::ROBOTS_DENIED, message).with_reason(Reason::Forbidden));
        }
        Ok(Duration::try_from_secs_f32(rules.delay.unwrap_or(0.0).min(LONGEST_DELAY_SECONDS)).unwrap_or_default())
    }

    fn entry(&self, origin: Origin) -> Fetched {
        let [recent, older] = &mut *self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let is_good = |fetched: &Fetched| {
            fetched.get().is_none_or(|(at, rules)| {
                at.elapsed() < KEPT_FOR && !rules.as_ref().is_err_and(|fault| fault.cause != Cause::Permanent)
            })
        };
        let fetched = recent.remove(&origin).or_else(|| older.remove(&origin)).filter(is_good).unwrap_or_default();
        if recent.len() >= GENERATION {
            *older = std::mem::take(recent);
        }
        recent.insert(origin, fetched.clone());
        fetched
    }

    async fn fetch(
        &self,
        address: &str,
        page: &Url,
        job: &Attempt,
        run: &RunContext,
    ) -> Result<Option<RobotsTxt>, Fault> {
        #[derive(Deserialize)]
        struct Reply {
            status: u16,
            text: String,
        }

        let input = Input::from_iter([("url".to_owned(), address.into())]);
        let (env, mut number) = (&run.batch.env, 0);
        let outcome = loop {
            number += 1;
            let identity = env.identity(Some(page), job.identity.is_off_site, (job.number + number).into());
            let attempt = Attempt {
                number,
                // With a profile, the fetch would need a browser.
                identity: Identity { state: None, secrets: Default::default(), has_other_proxies: false, ..identity },
                session: self.session.clone(),
                timeout: Some(Duration::from_secs(60)),
                trace_parent: job.trace_parent.clone(),
                ..Attempt::new(&job.job_id, self.plan.clone(), input.clone(), job.artifacts_dir.clone())
            };
            let outcome = env.execute(&*run.executor, attempt, Some(page), run.stop.child_token()).await;
            if !outcome.has_next_proxy {
                break outcome;
            }
        };
        let unread = |fault: Fault| Fault { message: format!("--robots could not read {address}: {fault}"), ..fault };
        match outcome.fault {
            // No error is cached, so that is how a site with no such file looks offline.
            Some(fault) if fault.code == Code::NOT_CACHED => return Ok(None),
            Some(fault) => return Err(unread(fault)),
            None => {}
        }
        let garbled = |error: String| unread(Fault::new(Code::ROBOTS_DENIED, error));
        let reply = serde_json::from_str(outcome.result.unwrap_or_default().get());
        match reply.map_err(|error| garbled(error.to_string()))? {
            Reply { status: 200..300, text } => Ok(Some(RobotsTxt::parse(&text, AGENT))),
            Reply { status: status @ 500.., .. } => {
                Err(unread(Fault::new(Code::HTTP_ERROR, format!("it answered {status}")).transient()))
            }
            Reply { .. } => Ok(None),
        }
    }
}
