//! Fetching a file for a run before its jobs begin. A script does it, so that the request passes the guard and the proxy.

use std::{fs::File, sync::Arc, time::Duration};

use tabwarden_config::Limits;
use tabwarden_protocol::{Attempt, Code, Executor, Fault, Input, PageChecks, Plan, Program};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{
    Batch,
    retry::{self, Next},
};
use crate::{input::host_of, queue::Tally};

const TIMEOUT: Duration = Duration::from_secs(120);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct Downloader<'a> {
    batch: &'a Batch,
    executor: &'a dyn Executor,
    plan: Arc<Plan>,
    cancel: CancellationToken,
}

impl<'a> Downloader<'a> {
    pub fn new(batch: &'a Batch, executor: &'a dyn Executor, cancel: CancellationToken) -> Self {
        let program = Program::script("download.js", include_str!("../../js/download.js"));
        let plan = batch.env.plan(format!("{:012x}-download", fastrand::u64(..1 << 48)), program);
        let limits = Arc::new(Limits { file_bytes: plan.limits.sitemap_bytes, ..Limits::clone(&plan.limits) });
        let plan = Plan { limits, page_checks: PageChecks::Transient, accept_status: Vec::new(), ..plan };
        Self { batch, executor, plan: Arc::new(plan), cancel }
    }

    /// With `is_off_site`, it goes without the run's headers.
    pub async fn download(&self, url: &Url, is_off_site: bool) -> Result<File, Fault> {
        let unsaved = |error| Fault::new(Code::SYS_FAILED, format!("it could not be saved: {error}"));
        let (env, folder) = (&self.batch.env, tempfile::tempdir().map_err(unsaved)?);
        let timeout_ms = TIMEOUT.as_millis() as u64;
        let input = Input::from_iter([("url".into(), url.as_str().into()), ("timeoutMs".into(), timeout_ms.into())]);
        let mut wait = env.settings.for_host(host_of(Some(url))).delay.map_or(Duration::ZERO, |delay| delay.0);
        let (mut tally, mut number, artifacts) = (Tally::default(), 0, folder.path().join("artifacts"));
        loop {
            number += 1;
            self.cancel.run_until_cancelled(sleep(wait)).await;
            let attempt = Attempt {
                number,
                identity: env.identity(Some(url), is_off_site, number.into()),
                timeout: Some(TIMEOUT * 2),
                ..Attempt::new(&self.plan.id, self.plan.clone(), input.clone(), artifacts.clone())
            };
            let outcome = env.execute(self.executor, attempt, Some(url), self.cancel.child_token()).await;
            match (retry::next(&outcome, tally, self.batch.retries, false), &outcome.fault) {
                (_, None) => return File::open(artifacts.join("body")).map_err(unsaved),
                (Next::Again { after, tally: used }, _) if !self.cancel.is_cancelled() => {
                    (tally, wait) = (used, after.max(retry::hold(&outcome).unwrap_or_default()).min(LONGEST_WAIT));
                }
                (_, Some(fault)) if fault.code == Code::TOO_LARGE => {
                    return Err(Fault::too_large("it", self.plan.limits.sitemap_bytes()));
                }
                (_, Some(fault)) => {
                    return Err(Fault { message: fault.without_location().to_owned(), ..fault.clone() });
                }
            }
        }
    }
}

impl Drop for Downloader<'_> {
    fn drop(&mut self) {
        self.executor.forget(&self.plan.id);
    }
}
