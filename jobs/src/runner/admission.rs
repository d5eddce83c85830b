//! What comes before an attempt that belongs to no run: robots.txt, the sign-in and the delay, as for a run's jobs.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tabwarden_protocol::{Attempt, Executor, Fault};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{Batch, JobEnv, RunContext, RunOptions, SignInHandle};
use crate::input::host_of;

pub struct Admission {
    run: RunContext,
    last_end: Mutex<Option<Instant>>,
    /// What robots.txt asks for.
    crawl_delay: Mutex<Duration>,
    /// For what the setup script saves.
    _scratch: Option<tempfile::TempDir>,
}

fn page_of(attempt: &Attempt) -> Option<Url> {
    Url::parse(&attempt.page().ok()?.url?).ok()
}

impl Admission {
    pub fn new(
        batch: Batch,
        executor: Arc<dyn Executor>,
        sign_in: Option<SignInHandle>,
        stop: CancellationToken,
    ) -> Self {
        let (mut options, _) = RunOptions::new(executor, stop);
        options.sign_in = sign_in.unwrap_or(options.sign_in);
        let scratch = tempfile::tempdir().ok();
        let artifacts = scratch.as_ref().map(|folder| folder.path().to_owned()).unwrap_or_default();
        let (writes, notes) = (tokio::sync::mpsc::channel(1).0, tokio::sync::mpsc::channel(1).0);
        let run = RunContext::new(batch, &format!("trial{}", fastrand::u32(..)), artifacts, &options, writes, notes);
        Self { run, last_end: Mutex::default(), crawl_delay: Mutex::default(), _scratch: scratch }
    }

    pub fn env(&self) -> &JobEnv {
        &self.run.batch.env
    }

    pub fn executor(&self) -> Arc<dyn Executor> {
        self.run.executor.clone()
    }

    pub fn stop(&self) -> CancellationToken {
        self.run.stop.clone()
    }

    pub fn retries(&self) -> u32 {
        self.run.batch.retries
    }

    /// The least time between two pages of the attempt's host.
    pub fn delay(&self, attempt: &Attempt) -> Duration {
        let site = self.env().settings.for_host(host_of(page_of(attempt).as_ref()));
        site.delay.map(|delay| delay.0).unwrap_or_default().max(*self.crawl_delay.lock())
    }

    /// Waits until `attempt` may start, and gives it the sign-in.
    pub async fn admit(&self, attempt: &mut Attempt) -> Result<(), Fault> {
        let page = page_of(attempt);
        let obeys = self.env().settings.for_host(host_of(page.as_ref())).robots == Some(true);
        if let Some(page) = page.as_ref().filter(|_| obeys) {
            *self.crawl_delay.lock() = self.run.robots.admit(page, attempt, &self.run).await?;
        }
        // The setup script may type a password into whatever page it is given.
        if let Some(sign_in) = self.run.signed_in(page.as_ref().filter(|_| !attempt.identity.is_off_site), None).await?
        {
            attempt.identity.state = Some(sign_in.state.clone());
        }
        let last_end = *self.last_end.lock();
        if let Some(last_end) = last_end {
            self.run.stop.run_until_cancelled(sleep_until(last_end + self.delay(attempt))).await;
        }
        Ok(())
    }

    pub fn note_end(&self) {
        *self.last_end.lock() = Some(Instant::now());
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        self.run.forget_plans();
    }
}
