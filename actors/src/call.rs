//! What travels with a call through every hop, and the way to end an execution from outside.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use tabwarden_protocol::{Code, Fault, wire::CallId};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use tracing::Span;

/// The time that an operation which keeps its own deadline has to report on it.
const GRACE: Duration = Duration::from_millis(500);

pub type ExecutionId = u64;

#[derive(Clone)]
pub struct CallContext {
    pub id: CallId,
    /// Fixed once, so that time spent in a queue is spent.
    pub deadline: Instant,
    pub timeout: Duration,
    /// The operation notices the deadline itself, and has a better error to give than we do.
    pub keeps_own_time: bool,
    /// Completes "waiting for …".
    pub what: Arc<str>,
    pub cancel: CancellationToken,
    pub span: Span,
}

impl CallContext {
    /// For work that the supervisor does by itself, and that keeps its own time.
    pub fn internal(what: &str, timeout: Duration, cancel: CancellationToken) -> Self {
        let (deadline, span) = (Instant::now() + timeout, Span::current());
        Self { id: 0, deadline, timeout, keeps_own_time: true, what: what.into(), cancel, span }
    }

    /// Runs `work` until the call is cancelled or out of time. Work for a call that is over is never begun.
    pub async fn bound<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(aborted("the call was cancelled")),
            () = sleep_until(self.deadline + if self.keeps_own_time { GRACE } else { Duration::ZERO }) => Err(self.timed_out()),
            outcome = work => outcome,
        }
    }

    fn timed_out(&self) -> Fault {
        let (what, millis) = (&self.what, self.timeout.as_millis());
        let advice =
            if self.keeps_own_time { "the page is frozen or still loading" } else { "`timeoutMs` allows longer" };
        Fault::new(Code::SYS_TIMEOUT, format!("timed out after {millis} ms waiting for {what}; {advice}"))
    }
}

pub fn record_fault(span: &Span, fault: &Fault) {
    span.record("error.type", &*fault.code.0).record("error.message", fault.message.as_str());
    span.record("error.location", fault.location.as_deref());
}

pub fn aborted(why: &str) -> Fault {
    Fault::new(Code::SYS_ABORTED, why)
}

/// The fault for a panic in the supervisor, which costs the job that it happened in.
pub fn internal(code: Code, part: &str) -> Fault {
    Fault::new(code, format!("tabwarden's {part} failed, which is a bug in tabwarden; its message is on stderr"))
        .transient()
}

/// Ends an execution with a fault that its script cannot catch. The first fault stands.
#[derive(Clone, Default)]
pub struct AbortSignal {
    fault: Arc<OnceLock<Fault>>,
    ended: CancellationToken,
}

impl AbortSignal {
    pub fn end(&self, fault: Fault) {
        let _ = self.fault.set(fault);
        self.ended.cancel();
    }

    pub fn fault(&self) -> Option<Fault> {
        self.fault.get().cloned()
    }

    pub async fn ended(&self) -> Fault {
        self.ended.cancelled().await;
        self.fault().unwrap_or_else(|| aborted("the execution ended"))
    }
}
