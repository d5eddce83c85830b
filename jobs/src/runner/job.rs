//! One attempt at one job, from its claim to its report.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tabwarden_protocol::{Attempt, Cause, Code, Fault, Input, Outcome, Service};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{
    RunContext, required,
    retry::{self, Next},
    setup::SignIn,
};
use crate::{
    Purpose, Run,
    input::host_of,
    queue::{Claim, Disposition, JobEnd, Report, Tally},
};

/// How often one job may run again for a new sign-in, so that a row which always asks for one cannot lock the account.
const MOST_SIGN_INS: u32 = 2;
/// A hold of this length is explained, or the run would seem to hang.
const NOTABLE_HOLD: Duration = Duration::from_secs(10);
/// Links that pages are full of, and that lead to no page.
const NOT_PAGES: [&str; 4] = ["javascript:", "mailto:", "sms:", "tel:"];

pub(super) struct Attempted {
    pub report: Report,
    /// Why no job can run.
    pub halt: Option<Fault>,
}

/// What came of claiming a job.
enum Progress {
    Ran(Box<Outcome>),
    /// It needed a new sign-in, and there is one now.
    SignedInAgain,
    /// It failed, and the script has been repaired since.
    Healed,
    /// The host's robots.txt asks for a longer delay than the queue kept.
    TooSoon(Duration),
    /// The run is stopping, or must.
    Stopped(Option<Fault>),
}

impl From<Fault> for Progress {
    fn from(fault: Fault) -> Self {
        Self::Ran(Box::new(fault.into()))
    }
}

impl RunContext {
    pub(super) async fn attempt(
        self: Arc<Self>,
        claim: Claim,
        trace_parent: String,
        cancel: CancellationToken,
    ) -> Attempted {
        let began = Instant::now();
        let progress = match AssertUnwindSafe(self.run_job(&claim, trace_parent, cancel)).catch_unwind().await {
            Ok(Ok(progress) | Err(progress)) => progress,
            Err(_) => {
                Fault::new(Code::SYS_FAILED, "tabwarden panicked while running this job; please report it").into()
            }
        };
        let at_once = |tally| Disposition::Again { after: Duration::ZERO, tally };
        let (mut hold, mut halt) = (None, None);
        let disposition = match progress {
            Progress::TooSoon(delay) => Disposition::Unstarted { delay },
            Progress::Healed => at_once(claim.tally),
            Progress::SignedInAgain => at_once(Tally { sign_ins: claim.tally.sign_ins + 1, ..claim.tally }),
            Progress::Stopped(fault) => {
                halt = fault;
                Disposition::Unstarted { delay: Duration::ZERO }
            }
            Progress::Ran(outcome) => {
                hold = retry::hold(&outcome);
                match self.next(&outcome, claim.tally) {
                    Next::End => Disposition::Ended(Box::new(self.end(*outcome, began.elapsed()))),
                    Next::Again { after, tally } => Disposition::Again { after, tally },
                    Next::Halt => {
                        halt = outcome.fault;
                        at_once(claim.tally)
                    }
                }
            }
        };
        if let Some(hold) = hold.filter(|hold| *hold >= NOTABLE_HOLD) {
            let pause = humantime::format_duration(Duration::from_secs(hold.as_secs()));
            let _ = self.notes.try_send(format!("{} asked for a pause; its jobs wait {pause}", claim.job.host));
        }
        Attempted { report: Report { claim, disposition, hold }, halt: halt.map(|fault| self.masked(fault)) }
    }

    fn next(&self, outcome: &Outcome, tally: Tally) -> Next {
        // Its page has moved on, so a second run of the script would not be another try at the same thing.
        if self.session.is_kept() {
            return Next::End;
        }
        retry::next(outcome, tally, self.batch.retries, self.stop.is_cancelled())
    }

    /// An error says why the script did not start.
    async fn run_job(
        &self,
        claim: &Claim,
        trace_parent: String,
        cancel: CancellationToken,
    ) -> Result<Progress, Progress> {
        let input = self.input_of(claim)?;
        let page = self.batch.intake().page(&input);
        let page = page.as_ref();
        let mut attempt = self.attempt_for(claim, input, page, trace_parent);
        self.obey_robots(claim, page, &attempt).await?;
        let sign_in = self.signed_in(page, None).await.map_err(|fault| Progress::Stopped(Some(fault)))?;
        if self.stop.is_cancelled() {
            return Err(Progress::Stopped(None));
        }
        if let Some(sign_in) = &sign_in {
            attempt.identity.state = Some(sign_in.state.clone());
            attempt.identity.is_renewable = true;
        }

        let healing = self.healing.as_ref().map(|healing| (healing, attempt.clone()));
        let mut outcome = self.executor.execute(attempt, cancel.clone()).await;
        if let Some((healing, attempt)) = healing
            && cancel.run_until_cancelled(healing.review(self, attempt, &outcome)).await == Some(true)
        {
            return Ok(Progress::Healed);
        }
        outcome.fault = outcome.fault.map(|fault| self.with_cause_for_run(fault));
        if let Some(sign_in) = &sign_in {
            match self.review_sign_in(sign_in, claim, page, &outcome).await {
                Ok(true) if !self.session.is_kept() => return Ok(Progress::SignedInAgain),
                Ok(_) => {}
                Err(fault) => outcome.fault = Some(fault.caused_by(Cause::Fatal)),
            }
        }
        Ok(Progress::Ran(Box::new(outcome)))
    }

    fn input_of(&self, claim: &Claim) -> Result<Input, Fault> {
        if let Some(defect) = &claim.job.defect {
            return Err(Fault::bad_input(defect));
        }
        serde_json::from_str(&claim.job.input.open(&self.batch.env.identities.secrets))
            .map_err(|error| Fault::bad_input(format!("the stored input cannot be read: {error}")))
    }

    fn attempt_for(&self, claim: &Claim, input: Input, page: Option<&Url>, trace_parent: String) -> Attempt {
        let env = &self.batch.env;
        let plan = self.healing.as_ref().map_or_else(|| self.plan.clone(), |healing| healing.plan());
        let (job_id, site) = (Run::job_id(&self.plan.id, claim.index), env.settings.for_host(host_of(page)));
        Attempt {
            number: claim.attempt,
            is_last: claim.tally.after_retry(self.batch.retries).is_none(),
            session: self.session.clone(),
            identity: env.identities.on_site(&site, page, claim.index + u64::from(claim.attempt - 1)),
            timeout: env.timeout(&plan.program),
            trace_parent: Some(trace_parent),
            rejects: required::rejecting(&env.settings.require),
            alone: claim.tally.must_run_alone(),
            ..Attempt::new(job_id, plan, input, self.artifacts_dir.join(claim.index.to_string()))
        }
    }

    async fn obey_robots(&self, claim: &Claim, page: Option<&Url>, attempt: &Attempt) -> Result<(), Progress> {
        let Some(page) = page.filter(|page| matches!(page.scheme(), "http" | "https")) else { return Ok(()) };
        if self.batch.env.settings.for_host(host_of(Some(page))).robots != Some(true) {
            return Ok(());
        }
        let delay = self.robots.admit(page, attempt, &*self.executor, &self.stop).await?;
        if delay > claim.delay { Err(Progress::TooSoon(delay)) } else { Ok(()) }
    }

    /// The engine gives a cause without knowing what kind of run the job is of.
    fn with_cause_for_run(&self, mut fault: Fault) -> Fault {
        // A caller's bad option fails its own jobs. It must not leave them queued for good.
        if fault.code == Code::BAD_INPUT && self.batch.spec.caller.is_some() {
            fault.cause = Cause::Permanent;
        }
        if self.batch.service.is_some() { Service::retrying(fault) } else { fault }
    }

    /// Says whether the job needs a newer sign-in than the one that it `used`, and there is one.
    async fn review_sign_in(
        &self,
        used: &Arc<SignIn>,
        claim: &Claim,
        page: Option<&Url>,
        outcome: &Outcome,
    ) -> Result<bool, Fault> {
        match &outcome.fault {
            None => used.mark_working(),
            Some(fault) if fault.code == Code::LOGIN_REQUIRED && claim.tally.sign_ins < MOST_SIGN_INS => {
                let latest = self.signed_in(page, Some(used)).await?;
                return Ok(latest.is_some_and(|latest| !Arc::ptr_eq(&latest, used)));
            }
            Some(_) => {}
        }
        Ok(false)
    }

    fn end(&self, outcome: Outcome, duration: Duration) -> JobEnd {
        let (spec, masker) = (&self.batch.spec, &self.batch.env.data_masker);
        let is_one_job = matches!(spec.purpose(), Some(Purpose::Service { .. } | Purpose::Session { .. }));
        let cannot_crawl =
            || Fault::new(Code::UNSUPPORTED, "this call is one job, so it cannot enqueue; start a run to crawl");
        let fault = self.fault_of(&outcome).or_else(|| (is_one_job && !outcome.enqueued.is_empty()).then(cannot_crawl));
        let leads_to_a_page = |input: &Input| {
            let url = input.get("url").and_then(|url| url.as_str()).unwrap_or_default();
            !NOT_PAGES.iter().any(|scheme| url.starts_with(scheme))
        };
        let found = outcome.enqueued.into_iter().filter(|input| fault.is_none() && leads_to_a_page(input));

        JobEnd {
            result: outcome.result.filter(|result| result.get() != "null").map(|result| masker.json(result)),
            duration: Some(duration),
            found: found.map(|input| self.batch.intake().found(input)).collect(),
            artifacts: outcome.artifacts.iter().map(|path| masker.text(path.to_string_lossy().into()).into()).collect(),
            denied: outcome.denied.into_iter().map(|(address, count)| (masker.text(address), count)).collect(),
            final_url: outcome.final_url.map(|url| masker.text(url)),
            engine: outcome.engine,
            http_status: outcome.http_status,
            pages: outcome.pages.map(|pages| masker.json(pages)),
            fault: fault.map(|fault| self.masked(fault)),
        }
    }

    pub(super) fn fault_of(&self, outcome: &Outcome) -> Option<Fault> {
        let required = &self.batch.spec.settings.require;
        let lacking = || required::check_required(required, outcome.result.as_deref(), !outcome.enqueued.is_empty());
        outcome.fault.clone().or_else(lacking)
    }

    fn masked(&self, fault: Fault) -> Fault {
        let code = Code(self.batch.env.data_masker.text(fault.code.0.into_owned()).into());
        Fault { code, message: self.batch.env.message_masker.text(fault.message), ..fault }
    }
}
