//! One attempt at one job, from its claim to its report.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tabwarden_protocol::{Attempt, Cause, Code, Fault, Input, Outcome, Service};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{
    Shared,
    verdict::{self, Next},
};
use crate::{
    Purpose, Run,
    input::host_of,
    queue::{Claim, Ended, Report, Tally, Verdict},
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

/// How far an attempt came.
enum Reached {
    Ran {
        outcome: Box<Outcome>,
        signed_in_anew: bool,
    },
    /// It failed, and the script has been repaired since.
    Healed,
    /// The host's robots.txt asks for a longer delay than the queue kept.
    TooSoon(Duration),
    /// The run is stopping, or must.
    Stopped(Option<Fault>),
}

impl From<Outcome> for Reached {
    fn from(outcome: Outcome) -> Self {
        Self::Ran { outcome: Box::new(outcome), signed_in_anew: false }
    }
}

impl Shared {
    pub(super) async fn attempt(
        self: Arc<Self>,
        claim: Claim,
        trace_parent: String,
        cancel: CancellationToken,
    ) -> Attempted {
        let began = Instant::now();
        let reached =
            AssertUnwindSafe(self.reach(&claim, trace_parent, cancel)).catch_unwind().await.unwrap_or_else(|_| {
                Outcome::from(Fault::new(
                    Code::SYS_FAILED,
                    "tabwarden panicked while running this job; please report it",
                ))
                .into()
            });
        let (mut hold, mut halt) = (None, None);
        let verdict = match reached {
            Reached::TooSoon(delay) => Verdict::Unstarted { delay },
            Reached::Healed => Verdict::Again { after: Duration::ZERO, tally: claim.tally },
            Reached::Stopped(fault) => {
                halt = fault;
                Verdict::Unstarted { delay: Duration::ZERO }
            }
            Reached::Ran { signed_in_anew: true, .. } => Verdict::Again {
                after: Duration::ZERO,
                tally: Tally { sign_ins: claim.tally.sign_ins + 1, ..claim.tally },
            },
            Reached::Ran { outcome, .. } => {
                hold = verdict::hold(&outcome);
                match verdict::next(&outcome, claim.tally, self.batch.retries, self.stop.is_cancelled()) {
                    Next::End => Verdict::Ended(Box::new(self.end(*outcome, began.elapsed()))),
                    Next::Again { after, tally } => Verdict::Again { after, tally },
                    Next::Halt => {
                        halt = outcome.fault;
                        Verdict::Again { after: Duration::ZERO, tally: claim.tally }
                    }
                }
            }
        };
        if let Some(hold) = hold.filter(|hold| *hold >= NOTABLE_HOLD) {
            let pause = humantime::format_duration(Duration::from_secs(hold.as_secs()));
            let _ = self.notes.try_send(format!("{} asked for a pause; its jobs wait {pause}", claim.job.host));
        }
        Attempted { report: Report { claim, verdict, hold }, halt: halt.map(|fault| self.masked(fault)) }
    }

    async fn reach(&self, claim: &Claim, trace_parent: String, cancel: CancellationToken) -> Reached {
        let identities = &self.batch.identities;
        let input = match &claim.job.defect {
            Some(defect) => Err(defect.clone()),
            None => serde_json::from_str::<Input>(&claim.job.input.open(&identities.secrets))
                .map_err(|error| format!("the stored input cannot be read: {error}")),
        };
        let input = match input {
            Ok(input) => input,
            Err(defect) => return Outcome::from(Fault::bad_input(defect)).into(),
        };
        let page = self.batch.intake().page(&input);
        let page = page.as_ref();
        let site = self.batch.spec.settings.for_host(host_of(page));
        let mut attempt = Attempt {
            number: claim.attempt,
            is_last: claim.tally.after_retry(self.batch.retries).is_none(),
            identity: identities.on_site(&site, page, claim.index + u64::from(claim.attempt - 1)),
            timeout: self.batch.timeout,
            trace_parent: Some(trace_parent),
            rejects: verdict::rejecting(&self.batch.spec.settings.require),
            alone: claim.tally.must_run_alone(),
            ..Attempt::new(
                Run::job_id(&self.plan.id, claim.index),
                self.healing.as_ref().map_or_else(|| self.plan.clone(), |healing| healing.plan()),
                input,
                self.artifacts_dir.join(claim.index.to_string()),
            )
        };
        if let Some(page) = page.filter(|page| site.robots == Some(true) && matches!(page.scheme(), "http" | "https")) {
            match self.robots.admit(page, &attempt, &*self.executor, &self.stop).await {
                Ok(delay) if delay > claim.delay => return Reached::TooSoon(delay),
                Ok(_) => {}
                Err(fault) => return Outcome::from(fault).into(),
            }
        }
        let session = match self.signed_in(page, None).await {
            Ok(session) => session,
            Err(fault) => return Reached::Stopped(Some(fault)),
        };
        if self.stop.is_cancelled() {
            return Reached::Stopped(None);
        }

        if let Some(session) = &session {
            attempt.identity.state = Some(session.state.clone());
            attempt.identity.is_renewable = true;
        }

        let healing = self.healing.as_ref().map(|healing| (healing, attempt.clone()));
        let mut outcome = self.executor.execute(attempt, cancel.clone()).await;
        if let Some((healing, attempt)) = healing
            && cancel.run_until_cancelled(healing.review(self, attempt, &outcome)).await == Some(true)
        {
            return Reached::Healed;
        }
        // A caller's bad option fails its own jobs. It must not leave them queued for good.
        if let Some(fault) = outcome.fault.as_mut().filter(|fault| fault.code == Code::BAD_INPUT)
            && self.batch.spec.caller.is_some()
        {
            fault.cause = Cause::Lasting;
        }
        let mut signed_in_anew = false;
        if let Some(session) = session {
            match &outcome.fault {
                None => session.mark_working(),
                Some(fault) if fault.code == Code::LOGIN_REQUIRED && claim.tally.sign_ins < MOST_SIGN_INS => {
                    match self.signed_in(page, Some(&session)).await {
                        Ok(latest) => signed_in_anew = latest.is_some_and(|latest| !Arc::ptr_eq(&latest, &session)),
                        Err(fault) => outcome.fault = Some(fault.caused_by(Cause::Fatal)),
                    }
                }
                Some(_) => {}
            }
        }
        if self.batch.service.is_some() {
            outcome.fault = outcome.fault.map(Service::retrying);
        }
        Reached::Ran { outcome: Box::new(outcome), signed_in_anew }
    }

    fn end(&self, outcome: Outcome, duration: Duration) -> Ended {
        let (spec, masker) = (&self.batch.spec, &self.batch.data_masker);
        let is_one_job = matches!(spec.purpose(), Some(Purpose::Service { .. } | Purpose::Session { .. }));
        let cannot_crawl =
            || Fault::new(Code::UNSUPPORTED, "this call is one job, so it cannot enqueue; start a run to crawl");
        let fault = self.fault_of(&outcome).or_else(|| (is_one_job && !outcome.enqueued.is_empty()).then(cannot_crawl));
        let leads_to_a_page = |input: &Input| {
            let url = input.get("url").and_then(|url| url.as_str()).unwrap_or_default();
            !NOT_PAGES.iter().any(|scheme| url.starts_with(scheme))
        };
        let found = outcome.enqueued.into_iter().filter(|input| fault.is_none() && leads_to_a_page(input));

        Ended {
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
        let lacking = || verdict::check_required(required, outcome.result.as_deref(), !outcome.enqueued.is_empty());
        outcome.fault.clone().or_else(lacking)
    }

    fn masked(&self, fault: Fault) -> Fault {
        let code = Code(self.batch.data_masker.text(fault.code.0.into_owned()).into());
        Fault { code, message: self.batch.message_masker.text(fault.message), ..fault }
    }
}
