//! The Guest actor: a script while it runs in its guest process, and its calls in flight.

use std::{collections::HashMap, panic::AssertUnwindSafe, rc::Rc, sync::Arc, time::Duration};

use actix::prelude::*;
use futures_util::FutureExt;
use tabwarden_protocol::{
    Cause, Code, Fault, Outcome,
    inspect::{CallView, GuestView},
    json::Json,
    syscall::Syscall,
    wire::{CallId, Finished, Start},
};
use tokio::{
    sync::{OwnedSemaphorePermit, oneshot},
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span, field, info_span};

use super::{
    dispatch::Dispatcher,
    execution::Execution,
    frames::{self, FromProcess},
    process::{GuestProcess, breach},
};
use crate::{
    call::{internal, record_fault},
    registry::{Registration, Registry},
};

/// How long after the deadline a guest has to say where its script was, before it is killed.
const REPORT_GRACE: Duration = Duration::from_millis(500);
const SHOWN_CALLS: usize = 5;

pub struct Guest {
    execution: Rc<Execution>,
    calls: Rc<Dispatcher>,
    in_flight: HashMap<CallId, InFlight>,
    /// What the calls in flight at the deadline were waiting for.
    awaited_at_deadline: Vec<Arc<str>>,
    span: Span,
    began: Instant,
    done: Option<oneshot::Sender<Outcome>>,
    _registration: Registration<Self>,
}

struct InFlight {
    op: &'static str,
    began: Instant,
    what: Arc<str>,
    cancel: CancellationToken,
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

impl Guest {
    /// Serves the process's calls until its script ends. `None` if the actor panicked.
    pub(super) async fn run(
        calls: Rc<Dispatcher>,
        (mut process, start): (GuestProcess, Start),
        cancel: CancellationToken,
        registry: &Registry<Self>,
    ) -> Option<Outcome> {
        let span = info_span!("guest", killed = field::Empty);
        let (execution, (done, ended)) = (calls.execution.clone(), oneshot::channel());
        Self::create(|ctx| {
            let guest = Self {
                execution: execution.clone(),
                in_flight: HashMap::new(),
                awaited_at_deadline: Vec::new(),
                span: span.clone(),
                began: Instant::now(),
                done: Some(done),
                calls,
                _registration: registry.register(ctx.address().downgrade()),
            };
            if let Some(deadline) = execution.deadline {
                ctx.spawn(sleep_until(deadline).into_actor(&guest).map(|(), guest, _| guest.time_is_up()));
            }
            let address = ctx.address().recipient();
            let reading = async move {
                let cancelled = || Fault::new(Code::SYS_ABORTED, "the job was cancelled").caused_by(Cause::Cancelled);
                let out_of_time = async {
                    match execution.deadline {
                        Some(deadline) => sleep_until(deadline + REPORT_GRACE).await,
                        None => std::future::pending().await,
                    }
                };
                tokio::select! {
                    biased;
                    () = cancel.cancelled() => Err(cancelled()),
                    () = execution.services.stopping.cancelled() => Err(cancelled()),
                    fault = execution.abort.ended() => Err(fault),
                    () = out_of_time => Ok(None),
                    finished = frames::read(&mut process, start, &execution, &address, &span) => finished.map(Some),
                }
            };
            ctx.spawn(reading.into_actor(&guest).map(|finished, guest, ctx| {
                guest.finish(finished);
                ctx.stop();
            }));
            guest
        });
        ended.await.ok()
    }

    fn is_late(&self) -> bool {
        self.execution.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The calls are dropped without a reply, so that no `catch` can turn the timeout into a result.
    fn time_is_up(&mut self) {
        self.awaited_at_deadline = self.in_flight.values().take(3).map(|call| call.what.clone()).collect();
        self.execution.close();
    }

    fn finish(&mut self, finished: Result<Option<Finished>, Fault>) {
        let execution = &self.execution;
        execution.close();
        let has_ended_by_itself = matches!(finished, Ok(Some(_))) && !self.is_late();
        let mut outcome = match finished {
            Err(fault) => fault.into(),
            Ok(Some(finished)) if has_ended_by_itself => self.outcome_of(finished).unwrap_or_else(Outcome::from),
            Ok(finished) => self.timed_out(finished.and_then(|finished| finished.error)).into(),
        };
        outcome.artifacts = self.calls.files.artifacts();
        if !has_ended_by_itself {
            self.span.record("killed", outcome.fault.as_ref().map(|fault| &*fault.code.0));
        }
        if let Some(done) = self.done.take() {
            let _ = done.send(outcome);
        }
    }

    fn outcome_of(&self, Finished { result, error, pages }: Finished) -> Result<Outcome, Fault> {
        let limit = self.execution.limits().result_bytes();
        if result.as_ref().is_some_and(|result| result.get().len() > limit.as_usize()) {
            return Err(Fault::too_large("the job's result", limit));
        }
        let fault = error.map(|error| self.execution.fault_of(error));
        let enqueued = if fault.is_none() { self.calls.enqueuer.take()? } else { Vec::new() };
        Ok(Outcome { result, fault, enqueued, pages, ..Outcome::default() })
    }

    fn timed_out(&self, said: Option<tabwarden_protocol::wire::ScriptError>) -> Fault {
        let limit = self.execution.attempt.timeout.unwrap_or_default();
        let said = said.filter(|error| error.code == Code::JOB_TIMEOUT).map(|error| format!("{:.2000}", error.message));
        let said = said.unwrap_or_else(|| format!("the job passed its timeout of {limit:?}, which --timeout raises"));
        let message = match self.awaited_at_deadline.as_slice() {
            [] => said,
            awaited => format!("still waiting for {}: {said}", awaited.join(" and ")),
        };
        Fault::new(Code::JOB_TIMEOUT, message).transient()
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

impl Handler<FromProcess> for Guest {
    type Result = ();

    fn handle(&mut self, frame: FromProcess, ctx: &mut Context<Self>) {
        let (id, op, params, site, mut permits) = match frame {
            FromProcess::Call { id, .. } if self.in_flight.contains_key(&id) => {
                return self.execution.abort.end(breach("a call id came twice"));
            }
            FromProcess::Call { id, op, params, site, permits } => (id, op, params, site, permits),
            FromProcess::Abandon(id) => {
                return self.in_flight.get(&id).into_iter().for_each(|call| call.cancel.cancel());
            }
        };
        let call = match Syscall::decode(&op, &params) {
            Ok(call) => call,
            Err(fault) => return self.execution.outbox.reply(id, Err(fault), permits),
        };
        let name = call.name;
        let (calls, guest) = (self.calls.clone(), ctx.address());
        let what: Arc<str> = call.traits.awaits.clone().unwrap_or_else(|| format!("the answer to {name}")).into();
        let cancel = self.execution.closed.child_token();
        let place = site.as_deref().and_then(|site| site.rsplit_once(':'));
        let span = info_span!(
            parent: &self.span,
            "syscall",
            otel.name = %format_args!("syscall {name}"),
            awaits = call.traits.awaits.as_deref(),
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
            let mut held = Vec::new();
            let execution = &calls.execution;
            let served = AssertUnwindSafe(calls.serve(id, call, what, cancel, &mut held)).catch_unwind();
            let Some(served) = execution.closed.run_until_cancelled(served).await else {
                Span::current().record("cancelled", true);
                return;
            };
            let outcome =
                served.unwrap_or_else(|_| Err(execution.fail(internal(Code::GUEST_CRASHED, "handling of a call"))));
            let outcome =
                outcome.map_err(|fault| if fault.code == Code::NEEDS_BROWSER { fault.at(site) } else { fault });
            if let Err(fault) = &outcome {
                record_fault(&Span::current(), fault);
            }
            permits.extend(held);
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
            if let Some(crash) = self.calls.default_tab.crash() {
                self.execution.fail(crash);
            }
        }
        if self.execution.abort.fault().is_none() {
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
            id: self.execution.holder.id,
            job: self.execution.attempt.job_id.clone(),
            attempt: self.execution.attempt.number,
            age_ms: age_ms(self.began),
            calls: calls.into_iter().take(SHOWN_CALLS).map(view).collect(),
        })
    }
}
