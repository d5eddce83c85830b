//! One attempt at one job, from its claim to its report.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tabwarden_protocol::{
    Attempt, Cause, Code, Enqueued, Fault, FirstPage, Input, Outcome, PageEngine, Reason, Service, SessionScope,
};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{
    RunContext, required,
    retry::{self, Next},
    setup::SignIn,
    trial::is_engines_doing,
    writes::StoredWrites,
};
use crate::{
    Purpose, Run, RunKind,
    auto::obstacle,
    input::host_of,
    queue::{Claim, Contact, Disposition, JobEnd, Report, Skip, Tally, after_write},
    secrets::mask_of,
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
    /// A trial ran, with the plan of this id.
    Tried(Box<Outcome>, String),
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
        let (began, writes) = (Instant::now(), self.write_log(&claim));
        let running = self.run_job(&claim, writes.clone(), trace_parent, cancel);
        let progress = match AssertUnwindSafe(running).catch_unwind().await {
            Ok(Ok(progress) | Err(progress)) => progress,
            Err(_) => {
                Fault::new(Code::SYS_FAILED, "tabwarden panicked while running this job; please report it").into()
            }
        };
        let at_once = |tally| Disposition::Again { after: Duration::ZERO, tally };
        let (mut hold, mut halt, mut contact) = (None, None, Contact::Unknown);
        let disposition = match progress {
            Progress::TooSoon(delay) => Disposition::Unstarted { delay },
            Progress::Healed => at_once(claim.tally),
            Progress::SignedInAgain => at_once(Tally { sign_ins: claim.tally.sign_ins + 1, ..claim.tally }),
            Progress::Stopped(fault) => {
                halt = fault;
                Disposition::Unstarted { delay: Duration::ZERO }
            }
            Progress::Tried(..) if self.stop.is_cancelled() => at_once(claim.tally),
            Progress::Tried(outcome, plan) => {
                hold = retry::hold(&outcome);
                contact = if outcome.was_answered { Contact::Answered } else { Contact::Unknown };
                Disposition::Tried(Box::new(self.end_trial(&claim, &plan, *outcome, began.elapsed()).await))
            }
            Progress::Ran(mut outcome) => {
                (hold, contact) = (retry::hold(&outcome), retry::contact(&outcome));
                let write = writes.and_then(|writes| writes.latest.lock().clone());
                halt = outcome.fault.clone().filter(|fault| fault.cause == Cause::Fatal && !self.session.is_kept());
                match self.next(&claim, &mut outcome, write) {
                    Next::End => Disposition::Ended(Box::new(self.end(&claim, *outcome, began.elapsed()))),
                    Next::Again { after, tally } => Disposition::Again { after, tally },
                    Next::Halt => at_once(claim.tally),
                }
            }
        };
        if let Some(hold) = hold.filter(|hold| *hold >= NOTABLE_HOLD) {
            let pause = humantime::format_duration(Duration::from_secs(hold.as_secs()));
            let _ = self.notes.try_send(format!("{} asked for a pause; its jobs wait {pause}", claim.job.host));
        }
        Attempted { report: Report { claim, disposition, hold, contact }, halt: halt.map(|fault| self.masked(fault)) }
    }

    fn write_log(&self, claim: &Claim) -> Option<Arc<StoredWrites>> {
        let may_repeat_writes =
            self.batch.spec.settings.retry_writes == Some(true) || self.plan.first_page == FirstPage::Blank;
        let log = || StoredWrites {
            index: claim.index,
            attempt: claim.attempt,
            masker: self.batch.env.message_masker.clone(),
            run: self.writes.clone(),
            latest: Default::default(),
        };
        (!may_repeat_writes && !self.session.is_kept()).then(|| Arc::new(log()))
    }

    /// Where the job would have run again, its fault comes to say why it does not.
    fn next(&self, claim: &Claim, outcome: &mut Outcome, write: Option<String>) -> Next {
        // Its page has moved on, so a second run of the script would not be another try at the same thing.
        if self.session.is_kept() {
            return Next::End;
        }
        let next = retry::next(outcome, claim.tally, self.batch.retries, self.stop.is_cancelled());
        let is_futile = claim.is_host_down && retry::contact(outcome) == Contact::Failed && !self.stop.is_cancelled();
        let Some(fault) = outcome.fault.take_if(|fault| !retry::is_asked_for(fault)) else { return next };
        let (fault, next) = match write {
            Some(_) if fault.cause == Cause::Permanent && fault.reason != Some(Reason::SignInPage) => {
                (fault, Next::End)
            }
            Some(write) => (after_write(fault, &write), Next::End),
            None if is_futile && next != Next::End => {
                let message = format!("{fault}; it is not retried, since {} has stopped answering", claim.job.host);
                (Fault { message, ..fault }, Next::End)
            }
            None => (fault, next),
        };
        outcome.fault = Some(fault);
        next
    }

    /// An error says why the script did not start.
    async fn run_job(
        &self,
        claim: &Claim,
        writes: Option<Arc<StoredWrites>>,
        trace_parent: String,
        cancel: CancellationToken,
    ) -> Result<Progress, Progress> {
        let input = self.input_of(claim)?;
        let page = self.batch.intake().page(&input);
        let page = page.as_ref();
        let mut attempt = self.attempt_for(claim, input, page, trace_parent);
        self.obey_robots(claim, page, &attempt).await?;
        attempt.writes = writes.clone().map(|writes| writes as _);
        // The setup script may type a password into whatever page it is given.
        let sign_in_page = claim.off_site.as_ref().map_or(page, |off_site| off_site.first_input_page.as_ref());
        let sign_in = self.signed_in(sign_in_page, None).await.map_err(|fault| Progress::Stopped(Some(fault)))?;
        if self.stop.is_cancelled() {
            return Err(Progress::Stopped(None));
        }
        if let Some(sign_in) = &sign_in {
            attempt.identity.state = Some(sign_in.state.clone());
            attempt.identity.is_renewable = true;
        }

        let healing = self.healing.as_ref().map(|healing| (healing, Attempt { is_trial: false, ..attempt.clone() }));
        let trial_plan = attempt.is_trial.then(|| attempt.plan.id.clone());
        let mut outcome = self.batch.env.execute(&*self.executor, attempt, page, cancel.clone()).await;
        if let Some(plan) = trial_plan.filter(|_| is_engines_doing(&outcome)) {
            sign_in.iter().filter(|_| outcome.fault.is_none()).for_each(|sign_in| sign_in.mark_working());
            return Ok(Progress::Tried(Box::new(outcome), plan));
        }
        let has_written = writes.is_some_and(|writes| writes.latest.lock().is_some());
        if let Some((healing, attempt)) = healing.filter(|_| !has_written && !outcome.has_next_proxy)
            && cancel.run_until_cancelled(healing.review(self, attempt, &outcome)).await == Some(true)
        {
            return Ok(Progress::Healed);
        }
        outcome.fault = outcome.fault.map(|fault| self.with_cause_for_run(fault));
        if let Some(sign_in) = &sign_in {
            let may_repeat = !has_written || outcome.fault.as_ref().is_some_and(retry::is_asked_for);
            match self.review_sign_in(sign_in, claim, sign_in_page, &outcome).await {
                Ok(true) if may_repeat && !self.session.is_kept() => return Ok(Progress::SignedInAgain),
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
        let mut identity = env.identity(page, claim.off_site.is_some(), claim.index + u64::from(claim.attempt - 1));
        identity.named.is_signed_out =
            self.batch.spec.caller.as_ref().is_some_and(|caller| !caller.grants.has_profile());
        let engine = claim.trial.as_ref().map_or_else(|| PageEngine::of(env.settings.engine), |trial| trial.engine);
        // A light engine has nothing to gain from a context that is used again.
        let is_fresh = engine != PageEngine::Chromium && matches!(self.session, SessionScope::Wiped(_));
        Attempt {
            number: claim.attempt,
            engine,
            is_trial: claim.trial.is_some(),
            is_last: claim.tally.after_retry(self.batch.retries).is_none(),
            session: if is_fresh { SessionScope::Fresh } else { self.session.clone() },
            identity,
            timeout: env.timeout(&plan.program),
            trace_parent: Some(trace_parent),
            rejects: required::rejecting(&env.settings.require),
            alone: claim.tally.must_run_alone(),
            ..Attempt::new(
                Run::job_id(&self.plan.id, claim.index),
                plan,
                input,
                self.artifacts_dir.join(claim.index.to_string()),
            )
        }
    }

    async fn obey_robots(&self, claim: &Claim, page: Option<&Url>, attempt: &Attempt) -> Result<(), Progress> {
        let Some(page) = page.filter(|page| matches!(page.scheme(), "http" | "https")) else { return Ok(()) };
        if self.batch.env.settings.for_host(host_of(Some(page))).robots != Some(true) {
            return Ok(());
        }
        let denied = |fault: Fault| Outcome { was_own_page_denied: fault.code == Code::NET_DENIED, ..fault.into() };
        let delay =
            self.robots.admit(page, attempt, self).await.map_err(|fault| Progress::Ran(Box::new(denied(fault))))?;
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

    /// Data that happens to equal a secret is masked too, which the user must be able to notice.
    fn note_masks(&self, json: &str) {
        for name in self.batch.spec.settings.secret.iter().filter(|name| json.contains(&mask_of(name))) {
            if self.noted_secrets.lock().insert(name.clone()) {
                let mask = mask_of(name);
                let note =
                    format!("the value of the secret {name} was in a job's result or input, and is stored as {mask}");
                let _ = self.notes.try_send(note);
            }
        }
    }

    pub(super) fn end(&self, claim: &Claim, outcome: Outcome, duration: Duration) -> JobEnd {
        let (spec, masker) = (&self.batch.spec, &self.batch.env.data_masker);
        let is_one_job = matches!(spec.purpose(), Some(Purpose::Service { .. } | Purpose::Session { .. }));
        let cannot_crawl =
            || Fault::new(Code::UNSUPPORTED, "this call is one job, so it cannot enqueue; start a run to crawl");
        let fault = self.fault_of(&outcome).or_else(|| (is_one_job && !outcome.enqueued.is_empty()).then(cannot_crawl));
        let leads_to_a_page =
            |item: &Enqueued| !NOT_PAGES.iter().any(|scheme| item.url().unwrap_or_default().starts_with(scheme));
        let found = outcome.enqueued.into_iter().filter(|item| fault.is_none() && leads_to_a_page(item));
        let skip = fault.as_ref().filter(|_| claim.is_link && spec.kind != RunKind::Check).and_then(|fault| match () {
            () if fault.code == Code::ROBOTS_DENIED && fault.reason == Some(Reason::Forbidden) => Some(Skip::Robots),
            // The guard has refused the link itself, or where it redirects to, and not something else that the script asked for.
            () if fault.code == Code::NET_DENIED && outcome.was_own_page_denied => Some(Skip::Policy),
            () => None,
        });

        let result = outcome.result.filter(|result| result.get() != "null").map(|result| masker.json(result));
        result
            .iter()
            .map(|result| result.get())
            .chain([&*claim.job.input.masked])
            .for_each(|json| self.note_masks(json));
        JobEnd {
            result,
            duration: Some(duration),
            found: found.map(|item| self.batch.intake().found(item, &self.plan.policy)).collect(),
            skip,
            artifacts: outcome.artifacts.iter().map(|path| masker.text(path.to_string_lossy().into()).into()).collect(),
            denied: outcome.denied.into_iter().map(|(address, count)| (masker.text(address), count)).collect(),
            final_url: outcome.final_url.map(|url| masker.text(url)),
            engine: outcome.engine,
            http_status: outcome.http_status,
            could_be_light: outcome.has_only_read
                && outcome.engine.is_some()
                && spec.settings.engine.is_none()
                && obstacle(spec).is_none(),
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
