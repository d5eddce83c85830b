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
use tabwarden_jobs::{JobEnv, Masker};
use tabwarden_protocol::{Attempt, Cause, Code, Executor, Fault, FirstPage, Outcome, Pending, Plan, Program, WriteLog};
use tokio_util::sync::CancellationToken;

use crate::{Error, Result, Say};

/// The guest scripts of this crate, which import each other.
const TOOLS: [(&str, &str); 4] = [
    ("by-example.js", include_str!("../js/guest/by-example.js")),
    ("emit.js", include_str!("../js/guest/emit.js")),
    ("settle.js", include_str!("../js/guest/settle.js")),
    ("survey.js", include_str!("../js/guest/survey.js")),
];

const PAGE_CODE: [&str; 5] = [
    include_str!("../js/page/1-values.js"),
    include_str!("../js/page/2-selectors.js"),
    include_str!("../js/page/3-records.js"),
    include_str!("../js/page/4-next.js"),
    include_str!("../js/page/5-pick.js"),
];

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
    pub say: Say,
}

fn tool_program(entry: &str) -> Program {
    let library = serde_json::json!({ "code": PAGE_CODE.concat(), "style": include_str!("../js/pick.css") });
    let files = TOOLS.iter().map(|(name, source)| (name.to_string(), source.to_string()));
    let files = files.chain([("library.json".to_owned(), library.to_string())]).collect();
    Program::of_files(entry, files)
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
    /// For a script that exists.
    pub fn new(
        env: &JobEnv,
        attempt: Attempt,
        executor: Arc<dyn Executor>,
        cancel: CancellationToken,
        say: Say,
    ) -> Self {
        let (masker, required) = (env.message_masker.clone(), env.settings.require.clone());
        Self { executor, attempt, masker, required, cancel, say }
    }

    /// For a script that is still to be written. With no `url`, the page is the tab that the user is looking at.
    pub fn on_page(
        env: &JobEnv,
        url: Option<&str>,
        executor: Arc<dyn Executor>,
        cancel: CancellationToken,
        say: Say,
    ) -> Self {
        let first_page = if url.is_some() { FirstPage::Input } else { FirstPage::Front };
        let plan = Plan { first_page, ..env.plan("new", tool_program("survey.js")) };
        let input = url.map(|url| ("url".to_owned(), url.into())).into_iter().collect();
        Self::new(env, env.lone_attempt(plan, input, PathBuf::new()), executor, cancel, say)
    }

    /// An error is a reason to try nothing more.
    pub async fn try_on(&self, program: Arc<Program>, like: &Attempt) -> Result<Outcome> {
        static TRIALS: AtomicU64 = AtomicU64::new(0);
        let scratch = tempfile::tempdir().map_err(|error| Error(format!("cannot make a temporary folder: {error}")))?;
        let id = format!("{}-trial-{}", like.plan.id, TRIALS.fetch_add(1, Ordering::Relaxed));
        let plan = Arc::new(Plan { id: id.clone(), program, ..Plan::clone(&like.plan) });
        let writes = like.writes.as_ref().map(|_| Arc::new(RefuseWrites) as _);
        let attempt = Attempt { plan, writes, artifacts_dir: scratch.path().join("artifacts"), ..like.clone() };
        let outcome = self.executor.execute(attempt, self.cancel.child_token()).await;
        self.executor.forget(&id);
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
        attempt.writes = None;
        attempt.timeout = attempt.timeout.filter(|_| is_timed);
        let outcome = self.try_on(Arc::new(tool_program(entry)), &attempt).await?;
        if let Some(fault) = outcome.fault {
            // The line would be one of our own scripts'.
            return Err(Error(self.masker.text(fault.without_location().to_owned())));
        }
        serde_json::from_str(outcome.result.unwrap_or_default().get())
            .map_err(|error| Error(format!("the page could not be read: {error}")))
    }
}
