//! A job's span, which lasts over all of its attempts.

use std::sync::Arc;

use tabwarden_protocol::JobRecord;
use tracing::{Span, field::Empty, info_span};
use tracing_subscriber::{Registry, registry::LookupSpan};

use crate::{Masker, Run, queue::Claim};

#[derive(Clone)]
pub(super) struct JobSpan {
    pub span: Span,
    id: u64,
}

impl JobSpan {
    /// The span carries `masker` as an extension, for whoever records it and its children.
    pub fn begin(run: &str, claim: &Claim, masker: &Arc<Masker>) -> Self {
        let id = fastrand::u64(1..);
        let span = info_span!(
            parent: None,
            "job",
            job.id = Run::job_id(run, claim.index),
            run.id = run,
            server.address = Some(claim.job.host.as_str()).filter(|host| !host.is_empty()),
            trace_id = claim.trace_id,
            span_id = id,
            trace_parent = claim.job.trace_parent,
            queue_ms = claim.started_at.zip(claim.created_at).map(|(started, created)| started.saturating_sub(created)),
            "error.type" = Empty,
            error.message = Empty,
            status = Empty,
        );
        span.with_subscriber(|(id, subscriber)| {
            subscriber.downcast_ref::<Registry>()?.span(id)?.extensions_mut().replace(masker.clone())
        });
        Self { span, id }
    }

    pub fn trace_parent(&self, claim: &Claim) -> String {
        let flags = claim.job.trace_parent.as_deref().and_then(|caller| caller.rsplit('-').next());
        format!("00-{}-{:016x}-{}", claim.trace_id, self.id, flags.unwrap_or("01"))
    }

    pub fn cancel(self) {
        self.span.record("status", "cancelled");
    }

    pub fn end(self, record: &JobRecord) {
        if let Some(code) = &record.error_code {
            self.span.record("error.type", &*code.0).record("error.message", record.error.as_deref());
        }
        self.span.record("status", if record.error_code.is_some() { "failed" } else { "completed" });
    }
}
