//! The Guest actor: one execution of a script in a worker process, and its calls in flight.

mod credentials;
mod dispatch;
mod download;
mod enqueue;
mod execution;
mod fetch;
mod files;
mod frames;
mod home;
mod outbox;
mod own_page;
mod tabs;
mod transfer;
mod worker;

use std::{collections::HashMap, panic::AssertUnwindSafe, rc::Rc, sync::Arc, time::Duration};

use actix::prelude::*;
use futures_util::FutureExt;
use tabwarden_egress::Witness;
use tabwarden_protocol::{
    Attempt, Cause, Code, Fault, Outcome,
    inspect::{CallView, GuestView},
    json::Json,
    syscall::Syscall,
    wire::{CallId, Finished},
};
use tokio::{
    sync::{OwnedSemaphorePermit, oneshot},
    time::{Instant, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span, field, info_span};

pub use self::worker::Worker;
use self::{dispatch::Answer, execution::Execution, worker::breach};
use crate::{
    call::{ExecutionId, internal, record_fault},
    pool::Services,
    roster::Listing,
    session::{CaptureState, Leave, Network, Session, Tab, session_failed},
};

/// How long after the deadline a guest has to say where its script was, before it is killed.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// How long a failed job's page has to give its picture and its HTML.
const EVIDENCE_TIMEOUT: Duration = Duration::from_millis(1500);
const SHOWN_CALLS: usize = 5;

pub struct Assignment {
    pub id: ExecutionId,
    pub attempt: Attempt,
    pub services: Arc<Services>,
    pub session: Addr<Session>,
    pub network: Network,
    pub worker: Option<Worker>,
    pub cancel: CancellationToken,
}

pub struct Guest {
    execution: Rc<Execution>,
    in_flight: HashMap<CallId, InFlight>,
    /// What the calls in flight at the deadline were waiting for.
    awaited_at_deadline: Vec<Arc<str>>,
    span: Span,
    began: Instant,
    done: Option<oneshot::Sender<Ended>>,
    _listing: Listing<Self>,
}

/// With the outcome comes a worker that can be used again.
type Ended = (Outcome, Option<Worker>);

struct InFlight {
    op: &'static str,
    began: Instant,
    what: Arc<str>,
    cancel: CancellationToken,
}

#[derive(Message)]
#[rtype("()")]
enum FromWorker {
    Call { id: CallId, op: String, params: Json, site: Option<String>, permits: Vec<OwnedSemaphorePermit> },
    Abandon(CallId),
}

#[derive(Message)]
#[rtype("()")]
struct Settled {
    id: CallId,
    outcome: Result<Json, Fault>,
    permits: Vec<OwnedSemaphorePermit>,
}

#[derive(Message)]
#[rtype("GuestView")]
pub struct DescribeGuest;

/// Runs an attempt, and cleans up after it even if its Guest panics. A worker that can be used again is given back.
pub async fn run(assignment: Assignment) -> (Outcome, Option<Worker>) {
    let (id, session) = (assignment.id, assignment.session.clone());
    let patience = Duration::from_millis(assignment.attempt.plan.limits.navigation_ms);
    let capture_state = assignment.attempt.capture_state;
    let witness = Witness::new(Span::current());
    let (done, ended) = oneshot::channel();
    let home = home::find(&assignment).await;
    let started = std::panic::catch_unwind(AssertUnwindSafe(|| Guest::begin(assignment, home?, witness.clone(), done)));
    let crashed = || (internal(Code::GUEST_CRASHED, "guest").into(), None);
    let (mut outcome, worker) = match started {
        Ok(Ok(execution)) => {
            let (outcome, worker) = ended.await.unwrap_or_else(|_| crashed());
            (with_evidence(&execution, execution.judge_pages(outcome).await).await, worker)
        }
        Ok(Err(fault)) => (fault.into(), None),
        Err(_) => crashed(),
    };
    if capture_state && outcome.fault.as_ref().is_none_or(|fault| fault.cause == Cause::Cancelled) {
        match timeout(patience, session.send(CaptureState)).await {
            Ok(Ok(Ok(state))) => outcome.state = Some(state),
            Ok(Ok(Err(fault))) => outcome.fault = Some(fault),
            _ => outcome.fault = Some(session_failed()),
        }
    }
    session.do_send(Leave(id));
    outcome.denied = witness.take_denied();
    (outcome, worker)
}

async fn with_evidence(execution: &Execution, outcome: Outcome) -> Outcome {
    let is_wanted = || match &outcome.fault {
        Some(fault) => matches!(fault.cause, Cause::Lasting | Cause::Passing { .. } | Cause::Requested { .. }),
        None => execution.attempt.rejects.as_ref().is_some_and(|rejects| rejects(&outcome)),
    };
    let Some(page) = execution.tabs.latest_page().filter(|_| execution.limits().trace_bytes > 0 && is_wanted()) else {
        return outcome;
    };
    let evidence = page.evidence(Instant::now() + EVIDENCE_TIMEOUT).instrument(info_span!("evidence"));
    Outcome { evidence: evidence.await.map(Arc::new), ..outcome }
}

impl Guest {
    fn begin(
        mut assignment: Assignment,
        home: Option<Tab>,
        witness: Witness,
        done: oneshot::Sender<Ended>,
    ) -> Result<Rc<Execution>, Fault> {
        let span = info_span!("guest", reused = assignment.worker.is_some(), killed = field::Empty);
        let mut worker = match assignment.worker.take() {
            Some(worker) => worker,
            None => Worker::spawn(&assignment.services.worker_exe, &assignment.attempt.plan)?,
        };
        let cancel = assignment.cancel.clone();
        let execution = Rc::new(Execution::begin(assignment, home, &worker, witness)?);
        Self::create(|ctx| {
            let execution = execution.clone();
            let guest = Self {
                execution: execution.clone(),
                in_flight: HashMap::new(),
                awaited_at_deadline: Vec::new(),
                span: span.clone(),
                began: Instant::now(),
                done: Some(done),
                _listing: execution.services.guests.list(ctx.address().downgrade()),
            };
            if let Some(deadline) = execution.deadline {
                ctx.spawn(sleep_until(deadline).into_actor(&guest).map(|(), guest, _| guest.time_is_up()));
            }
            let address = ctx.address();
            let reading = async move {
                let cancelled = || Fault::new(Code::SYS_ABORTED, "the job was cancelled").caused_by(Cause::Cancelled);
                let out_of_time = async {
                    match execution.deadline {
                        Some(deadline) => sleep_until(deadline + LAST_WORDS).await,
                        None => std::future::pending().await,
                    }
                };
                let finished = tokio::select! {
                    biased;
                    () = cancel.cancelled() => Err(cancelled()),
                    () = execution.services.stopping.cancelled() => Err(cancelled()),
                    fault = execution.ending.ended() => Err(fault),
                    () = out_of_time => Ok(None),
                    finished = frames::read(&mut worker, &execution, &address, &span) => finished.map(Some),
                };
                (finished, worker)
            };
            ctx.spawn(reading.into_actor(&guest).map(|(finished, worker), guest, ctx| {
                guest.finish(finished, worker);
                ctx.stop();
            }));
            guest
        });
        Ok(execution)
    }

    fn is_late(&self) -> bool {
        self.execution.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The calls are dropped without a reply, so that no `catch` can turn the timeout into a result.
    fn time_is_up(&mut self) {
        self.awaited_at_deadline = self.in_flight.values().take(3).map(|call| call.what.clone()).collect();
        self.execution.close();
    }

    fn finish(&mut self, finished: Result<Option<Finished>, Fault>, worker: Worker) {
        let execution = &self.execution;
        execution.close();
        let mut reusable = false;
        let mut outcome = match finished {
            Err(fault) => fault.into(),
            Ok(Some(finished)) if !self.is_late() => {
                reusable = finished.error.as_ref().is_none_or(|error| error.code != Code::MEMORY_LIMIT);
                execution.outcome_of(finished)
            }
            Ok(finished) => self.timed_out(finished.and_then(|finished| finished.error)).into(),
        };
        outcome.artifacts = execution.files.artifacts();
        if !reusable {
            self.span.record("killed", outcome.fault.as_ref().map(|fault| &*fault.code.0));
        }
        if let Some(done) = self.done.take() {
            let _ = done.send((outcome, reusable.then_some(worker)));
        }
    }

    fn timed_out(&self, said: Option<tabwarden_protocol::wire::ScriptError>) -> Fault {
        let limit = self.execution.attempt.timeout.unwrap_or_default();
        let said = said.filter(|error| error.code == Code::JOB_TIMEOUT).map(|error| format!("{:.2000}", error.message));
        let said = said.unwrap_or_else(|| format!("the job passed its timeout of {limit:?}, which --timeout raises"));
        let message = match self.awaited_at_deadline.as_slice() {
            [] => said,
            awaited => format!("still waiting for {}: {said}", awaited.join(" and ")),
        };
        Fault::new(Code::JOB_TIMEOUT, message).passing()
    }
}

impl Actor for Guest {
    type Context = Context<Self>;
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.execution.close();
    }
}

impl Handler<FromWorker> for Guest {
    type Result = ();

    fn handle(&mut self, frame: FromWorker, ctx: &mut Context<Self>) {
        let (id, op, params, site, mut permits) = match frame {
            FromWorker::Call { id, .. } if self.in_flight.contains_key(&id) => {
                return self.execution.ending.end(breach("a call id came twice"));
            }
            FromWorker::Call { id, op, params, site, permits } => (id, op, params, site, permits),
            FromWorker::Abandon(id) => {
                return self.in_flight.get(&id).into_iter().for_each(|call| call.cancel.cancel());
            }
        };
        let call = match Syscall::decode(&op, &params) {
            Ok(call) => call,
            Err(fault) => return self.execution.outbox.reply(id, Err(fault), permits),
        };
        let name = call.name();
        let (execution, guest) = (self.execution.clone(), ctx.address());
        let (what, cancel) = (execution.awaited_by(&call), execution.closed.child_token());
        let place = site.as_deref().and_then(|site| site.rsplit_once(':'));
        let span = info_span!(
            parent: &self.span,
            "syscall",
            otel.name = %format_args!("syscall {name}"),
            awaits = Some(&*what).filter(|what| !what.ends_with(name)),
            code.file.path = place.map(|(file, _)| file),
            code.line.number = place.and_then(|(_, line)| line.parse::<u32>().ok()),
            call.id = field::Empty,
            timeout_ms = field::Empty,
            cancelled = field::Empty,
            "error.type" = field::Empty,
            error.message = field::Empty,
        );
        self.in_flight
            .insert(id, InFlight { op: name, began: Instant::now(), what: what.clone(), cancel: cancel.clone() });
        let serving = async move {
            let served = AssertUnwindSafe(execution.serve(id, call, what, cancel)).catch_unwind();
            let Some(served) = execution.closed.run_until_cancelled(served).await else {
                Span::current().record("cancelled", true);
                return;
            };
            let outcome =
                served.unwrap_or_else(|_| Err(execution.fail(internal(Code::GUEST_CRASHED, "handling of a call"))));
            if let Err(fault) = &outcome {
                record_fault(&Span::current(), fault);
            }
            let outcome = outcome.map(|Answer { json, held, .. }| {
                permits.extend(held);
                json
            });
            guest.do_send(Settled { id, outcome, permits });
        };
        actix::spawn(serving.instrument(span));
    }
}

impl Handler<Settled> for Guest {
    type Result = ();

    fn handle(&mut self, Settled { id, outcome, permits }: Settled, _: &mut Context<Self>) {
        self.in_flight.remove(&id);
        if let Err(fault) = &outcome {
            self.execution.note(fault);
        }
        if self.execution.ending.fault().is_none() {
            self.execution.outbox.reply(id, outcome, permits);
        }
    }
}

impl Handler<DescribeGuest> for Guest {
    type Result = MessageResult<DescribeGuest>;

    fn handle(&mut self, DescribeGuest: DescribeGuest, _: &mut Context<Self>) -> Self::Result {
        let age_ms = |began: Instant| began.elapsed().as_millis() as u64;
        let mut calls: Vec<_> = self.in_flight.values().collect();
        calls.sort_by_key(|call| call.began);
        let view =
            |call: &InFlight| CallView { op: call.op, awaits: call.what.to_string(), age_ms: age_ms(call.began) };
        MessageResult(GuestView {
            id: self.execution.tenant.id,
            job: self.execution.attempt.job_id.clone(),
            attempt: self.execution.attempt.number,
            age_ms: age_ms(self.began),
            calls: calls.into_iter().take(SHOWN_CALLS).map(view).collect(),
        })
    }
}
