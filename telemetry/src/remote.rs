//! One trace over two machines. A worker records an attempt under a stand-in for its job's span, and hands the
//! recording to the submitter, which stores it as its own.

use std::sync::Arc;

use opentelemetry::trace::TraceContextExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tabwarden_jobs::Masker;
use tabwarden_protocol::json::Json;
use tokio::sync::oneshot;
use tracing::{Span, info, info_span};
use tracing_subscriber::{Registry, registry::LookupSpan};

use crate::{otlp::context_of, recording::Recording};

/// An extension of a stand-in's span.
pub(crate) struct Handoff(pub Mutex<Option<oneshot::Sender<Handed>>>);

#[derive(Serialize, Deserialize)]
pub(crate) struct Handed {
    pub recording: Recording,
    pub salt: u64,
    /// The worker has a collector of its own, so the submitter must not send the spans again.
    pub is_exported: bool,
}

pub struct RemoteJob {
    pub span: Span,
    recorded: oneshot::Receiver<Handed>,
}

impl RemoteJob {
    /// `trace_parent` names the real span.
    pub fn begin(job_id: &str, trace_parent: &str, masker: &Arc<Masker>) -> Self {
        let parent = context_of(trace_parent).span().span_context().clone();
        let (trace_id, span_id) = (parent.trace_id().to_string(), u64::from_be_bytes(parent.span_id().to_bytes()));
        let span = info_span!(parent: None, "job", job.id = job_id, trace_id, span_id, trace_parent);
        let (handoff, recorded) = oneshot::channel();
        span.with_subscriber(|(id, subscriber)| {
            let span = subscriber.downcast_ref::<Registry>()?.span(id)?;
            span.extensions_mut().replace(masker.clone());
            span.extensions_mut().replace(Arc::new(Handoff(Mutex::new(Some(handoff)))))
        });
        Self { span, recorded }
    }

    /// It is ready once the attempt's last span has closed.
    pub async fn recording(self) -> Option<Json> {
        drop(self.span);
        serde_json::value::to_raw_value(&self.recorded.await.ok()?).ok()
    }
}

/// Takes a worker's recording as an attempt of the current job.
pub fn adopt_recording(recording: &Json) {
    info!(name: "recording", json = recording.get());
}
