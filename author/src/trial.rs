//! Where scripts are tried: with the policy, identity and input of the job that they are for, and nothing stored.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tabwarden_jobs::{Admission, Masker, RepairRequest};
use tabwarden_protocol::{Attempt, Cause, Code, Executor, Fault, FirstPage, Outcome, Pending, Plan, Program, WriteLog};
use tokio_util::sync::CancellationToken;

use crate::{Error, Result, tools};

const RETRY_PAUSE: std::time::Duration = std::time::Duration::from_secs(1);
const SIGN_IN_ADVICE: &str = "sign in with `tabwarden login` and pass --profile, or pass --setup";

#[derive(Clone)]
pub struct Trials {
    pub executor: Arc<dyn Executor>,
    /// Each trial is like this one, with its own program.
    pub attempt: Attempt,
    /// For all that goes to the model or the user.
    pub masker: Arc<Masker>,
    /// The fields that every row must have.
    pub required: Vec<String>,
    pub cancel: CancellationToken,
    /// Tells the user of progress.
    pub say: Arc<dyn Fn(&str) + Send + Sync>,
    /// What to do about a page that wants a sign-in.
    pub sign_in_advice: &'static str,
    /// `None` where the attempt is that of a running job, which has been through all that.
    admission: Option<Arc<Admission>>,
}

/// A repair is tried several times, on inputs that have run or will run.
pub(crate) struct RefuseWrites;

impl WriteLog for RefuseWrites {
    fn store(&self, request: Option<String>) -> Pending<'_, std::result::Result<(), Fault>> {
        let refusal = |request| {
            let message = format!("a trial would send {request}; if that does no harm twice, pass --retry-writes");
            Err(Fault::new(Code::SYS_ABORTED, message).caused_by(Cause::Fatal))
        };
        Box::pin(std::future::ready(request.map_or(Ok(()), refusal)))
    }
}

impl Trials {
    /// For a script that exists. Its tries sign in, wait and obey robots.txt as the batch's jobs would.
    pub fn new(admission: Admission, attempt: Attempt, say: Arc<dyn Fn(&str) + Send + Sync>) -> Self {
        let (env, executor, cancel) = (admission.env(), admission.executor(), admission.stop());
        let (masker, required) = (env.message_masker.clone(), env.settings.require.clone());
        let admission = Some(Arc::new(admission));
        Self { executor, attempt, masker, required, cancel, say, sign_in_advice: SIGN_IN_ADVICE, admission }
    }

    /// For a script that is still to be written. With no `url`, the page is the tab that the user is looking at.
    pub fn on_page(admission: Admission, url: Option<&str>, say: Arc<dyn Fn(&str) + Send + Sync>) -> Self {
        let (env, first_page) = (admission.env(), if url.is_some() { FirstPage::Input } else { FirstPage::Front });
        let plan = Plan { first_page, ..env.plan("new", tools::program("survey.js")) };
        let input = url.map(|url| ("url".to_owned(), url.into())).into_iter().collect();
        let attempt = env.lone_attempt(plan, input, PathBuf::new());
        Self::new(admission, attempt, say)
    }

    /// For the script of a job that is running.
    pub(crate) fn within_run(request: &RepairRequest, executor: Arc<dyn Executor>, say: fn(&str)) -> Self {
        let (attempt, masker, required) = (request.attempt.clone(), request.masker.clone(), request.required.clone());
        let (cancel, say) = (CancellationToken::new(), Arc::new(say));
        Self { executor, attempt, masker, required, cancel, say, sign_in_advice: SIGN_IN_ADVICE, admission: None }
    }

    pub(crate) fn on(&self, attempt: Attempt) -> Self {
        Self { attempt, ..self.clone() }
    }

    /// An error is a reason to try nothing more.
    pub async fn try_on(&self, program: Arc<Program>, like: &Attempt) -> Result<Outcome> {
        static TRIALS: AtomicU64 = AtomicU64::new(0);
        let scratch = tempfile::tempdir().map_err(|error| Error(format!("cannot make a temporary folder: {error}")))?;
        let id = format!("{}-trial-{}", like.plan.id, TRIALS.fetch_add(1, Ordering::Relaxed));
        let plan = Arc::new(Plan { id: id.clone(), program, ..Plan::clone(&like.plan) });
        let writes = like.writes.as_ref().map(|_| Arc::new(RefuseWrites) as _);
        let mut attempt = Attempt { plan, writes, artifacts_dir: scratch.path().join("artifacts"), ..like.clone() };
        if let Some(admission) = &self.admission {
            admission.admit(&mut attempt).await.map_err(|fault| self.explain(&fault))?;
        }
        let outcome = self.executor.execute(attempt, self.cancel.child_token()).await;
        self.executor.forget(&id);
        self.admission.iter().for_each(|admission| admission.note_end());
        match &outcome.fault {
            Some(fault) if matches!(fault.cause, Cause::Fatal | Cause::Cancelled) => Err(self.explain(fault)),
            _ => Ok(outcome),
        }
    }

    pub(crate) fn explain(&self, fault: &Fault) -> Error {
        Error(self.masker.text(fault.message.clone()))
    }

    /// Runs one of our own scripts on the job's page. `extra` is added to its input.
    pub(crate) async fn tool<T: DeserializeOwned>(&self, entry: &str, extra: Value, is_timed: bool) -> Result<T> {
        let mut attempt = self.attempt.clone();
        let url = attempt.page().map_err(|fault| self.explain(&fault))?.url;
        attempt.input = url.map(|url| ("url".to_owned(), url.into())).into_iter().collect();
        attempt.input.extend(extra.as_object().cloned().unwrap_or_default());
        let delay = self.admission.as_ref().map(|admission| admission.delay(&attempt)).unwrap_or_default();
        attempt.input.insert("delayMs".into(), (delay.as_millis() as u64).into());
        attempt.writes = None;
        attempt.timeout = attempt.timeout.filter(|_| is_timed).map(|timeout| timeout + 4 * delay);
        let mut retries = self.admission.as_ref().filter(|_| is_timed).map_or(0, |admission| admission.retries());
        let outcome = loop {
            let outcome = self.try_on(Arc::new(tools::program(entry)), &attempt).await?;
            let Some(fault) = &outcome.fault else { break outcome };
            if retries == 0 || !matches!(fault.cause, Cause::Transient { .. }) || fault.code == Code::JOB_TIMEOUT {
                // The line would be one of our own scripts'.
                let why = self.masker.text(fault.without_location().to_owned());
                let cause = why.split("; ").next().filter(|_| fault.code == Code::LOGIN_REQUIRED);
                return Err(Error(cause.map_or(why.clone(), |cause| format!("{cause}; {}", self.sign_in_advice))));
            }
            retries -= 1;
            tokio::time::sleep(RETRY_PAUSE).await;
        };
        serde_json::from_str(outcome.result.unwrap_or_default().get())
            .map_err(|error| Error(format!("the page could not be read: {error}")))
    }
}
