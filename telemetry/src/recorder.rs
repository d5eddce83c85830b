//! The `tracing` layer. It gathers each attempt's spans and leaves them in the backlog, so that the threads which
//! run jobs do no masking, encoding or I/O for a trace.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU32, Ordering},
    },
    time::Instant,
};

use opentelemetry::trace::{SpanId, TraceId};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tabwarden_jobs::Masker;
use tracing::{
    Event, Metadata,
    field::{Field, Visit},
    span::{Attributes, Id, Record},
    subscriber::Interest,
};
use tracing_subscriber::{
    Layer, Registry,
    layer::Context,
    registry::{Extensions, SpanRef},
};

use crate::{
    backlog::{Backlog, Item},
    epoch_micros,
    log::Log,
    metrics::Metrics,
    recording::{Recording, Span, Value},
    remote::{Handed, Handoff},
    sampler::Sampler,
};

const ATTEMPT_ID: u32 = 1;

/// What all spans of a job have in common.
pub struct Job {
    pub id: String,
    pub trace_id: TraceId,
    pub span_id: SpanId,
    /// The caller's W3C `traceparent`.
    pub trace_parent: Option<String>,
    /// When it started, in microseconds since the epoch.
    pub epoch: u64,
    queue_ms: Option<u64>,
    began: Instant,
    masker: OnceLock<Arc<Masker>>,
    /// Set where the job is another process's.
    handoff: OnceLock<Arc<Handoff>>,
}

impl Job {
    fn of(span: &mut Span, began: Instant) -> Option<Self> {
        let Some(Value::Number(span_id)) = span.take("span_id") else { return None };
        Some(Self {
            id: span.text("job.id")?.to_owned(),
            trace_id: TraceId::from_hex(&span.take_text("trace_id")?).ok()?,
            span_id: span_id.into(),
            trace_parent: span.take_text("trace_parent"),
            epoch: epoch_micros(),
            queue_ms: span.number("queue_ms"),
            began,
            masker: OnceLock::new(),
            handoff: OnceLock::new(),
        })
    }

    pub fn masker(&self) -> &Masker {
        self.masker.get_or_init(Arc::default)
    }

    /// The id by which others know a span. `salt` is its attempt's.
    pub fn public_id(&self, salt: u64, id: u32) -> SpanId {
        if id == 0 { self.span_id } else { (salt + u64::from(id)).into() }
    }

    fn micros_until(&self, time: Instant) -> u64 {
        (time - self.began).as_micros() as u64
    }
}

struct Attempt {
    salt: u64,
    last_id: AtomicU32,
    recording: Mutex<Recording>,
}

/// A span that has not closed. One that belongs to no job, such as a browser's start, is only logged and counted.
struct Open {
    span: Span,
    began: Instant,
    /// Recording a `status` ends a span, though it closes only with the last of its children.
    ended: Option<Instant>,
    job: Option<Arc<Job>>,
    attempt: Option<Arc<Attempt>>,
}

pub struct Recorder {
    pub backlog: Arc<Backlog>,
    pub log: Log,
    pub metrics: Option<Arc<Metrics>>,
    pub sampler: Option<Arc<Sampler>>,
    pub exports: bool,
}

impl Recorder {
    /// The job and the attempt of a span's children, and its id. A job's masker is put on its span after its making.
    fn lineage(&self, extensions: &Extensions<'_>) -> Option<(Arc<Job>, Option<Arc<Attempt>>, u32)> {
        let open = extensions.get::<Open>()?;
        let job = open.job.clone()?;
        if job.masker.get().is_none()
            && let Some(masker) = extensions.get::<Arc<Masker>>()
        {
            job.masker.get_or_init(|| masker.clone());
            extensions.get::<Arc<Handoff>>().map(|handoff| job.handoff.get_or_init(|| handoff.clone()));
            self.sampler.iter().for_each(|sampler| sampler.mask_with(masker));
        }
        Some((job, open.attempt.clone(), open.span.id))
    }

    fn end_attempt(&self, job: Arc<Job>, salt: u64, mut recording: Recording) {
        (recording.epoch, recording.queue_ms) = (job.epoch, job.queue_ms);
        if let Some(submitter) = job.handoff.get().and_then(|handoff| handoff.0.lock().take()) {
            let mut recording = recording.clone();
            recording.redact(job.masker());
            let _ = submitter.send(Handed { recording, salt, is_exported: self.exports });
        }
        self.backlog.add(Item::Attempt { job, salt, recording, is_exported: false });
    }

    fn adopt(&self, job: Arc<Job>, Handed { mut recording, salt, is_exported }: Handed) {
        // The two machines' clocks may differ, so its end is taken to be now.
        let end = recording.spans.kept.back().map_or(0, |attempt| attempt.start.saturating_add(attempt.length));
        recording.delay(job.micros_until(Instant::now()).saturating_sub(end));
        (recording.epoch, recording.queue_ms) = (job.epoch, job.queue_ms);
        self.metrics.iter().for_each(|metrics| recording.spans.kept.iter().for_each(|span| metrics.count(span)));
        self.backlog.expect_attempt();
        self.backlog.add(Item::Attempt { job, salt, recording, is_exported });
    }

    fn pass_on(&self, span: &Span, job: Option<&Job>, salt: u64) {
        self.metrics.iter().for_each(|metrics| metrics.count(span));
        if let Some(line) = self.log.line(span, job, salt) {
            self.backlog.add(Item::Line(line));
        }
    }
}

fn is_ours(metadata: &Metadata<'_>) -> bool {
    metadata.target().starts_with("tabwarden")
}

impl Layer<Registry> for Recorder {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if is_ours(metadata) { Interest::always() } else { Interest::never() }
    }

    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, Registry>) -> bool {
        is_ours(metadata)
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, Registry>) {
        let Some(own) = context.span(id) else { return };
        let (began, name) = (Instant::now(), attributes.metadata().name());
        let mut span = Span { name: name.into(), ..Span::default() };
        attributes.record(&mut span);
        let (job, attempt) = match own.parent().and_then(|parent| self.lineage(&parent.extensions())) {
            Some((job, attempt, parent)) => {
                let begin = || {
                    self.backlog.expect_attempt();
                    Attempt { salt: fastrand::u64(..1 << 63), last_id: 0.into(), recording: Mutex::default() }
                };
                let attempt = attempt.unwrap_or_else(|| Arc::new(begin()));
                span.id = attempt.last_id.fetch_add(1, Ordering::Relaxed) + 1;
                (span.parent, span.start) = (parent, job.micros_until(began));
                (Some(job), Some(attempt))
            }
            None if name == "job" => (Job::of(&mut span, began).map(Arc::new), None),
            None => (None, None),
        };
        own.extensions_mut().insert(Open { span, began, ended: None, job, attempt });
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, Registry>) {
        let Some(own) = context.span(id) else { return };
        if let Some(open) = own.extensions_mut().get_mut::<Open>() {
            values.record(&mut open.span);
            open.ended = open.ended.or_else(|| open.span.field("status").map(|_| Instant::now()));
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, Registry>) {
        let lineage = context.event_span(event).and_then(|parent: SpanRef<'_, _>| self.lineage(&parent.extensions()));
        let name = event.metadata().name();
        let told = || {
            let mut span = Span { name: name.into(), ..Span::default() };
            event.record(&mut span);
            span
        };
        match (name, lineage) {
            ("console", Some((job, Some(attempt), parent))) => {
                attempt.recording.lock().add_line(Span { parent, start: job.micros_until(Instant::now()), ..told() });
            }
            ("evidence", Some((_, Some(attempt), _))) => {
                attempt.recording.lock().evidence = json_of(event);
            }
            ("step", Some((_, Some(attempt), _))) => {
                json_of(event).into_iter().for_each(|step| attempt.recording.lock().add_step(step));
            }
            ("recording", Some((job, None, _))) => {
                json_of(event).into_iter().for_each(|handed| self.adopt(job.clone(), handed))
            }
            // Without a job there is no masker for what a script or a page said.
            ("console" | "evidence" | "step" | "recording", _) => {}
            (_, lineage) => self.pass_on(&told(), lineage.as_ref().map(|(job, ..)| &**job), 0),
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, Registry>) {
        let Some(own) = context.span(&id) else { return };
        if own.name() == "job" {
            self.lineage(&own.extensions());
        }
        let Some(Open { mut span, began, ended, job, attempt }) = own.extensions_mut().remove() else { return };
        span.length = (ended.unwrap_or_else(Instant::now) - began).as_micros() as u64;
        self.pass_on(&span, job.as_deref(), attempt.as_ref().map_or(0, |attempt| attempt.salt));
        match (job, attempt) {
            (Some(job), Some(attempt)) => {
                let (mut recording, is_last) = (attempt.recording.lock(), span.id == ATTEMPT_ID);
                recording.add_span(span);
                if is_last {
                    self.end_attempt(job, attempt.salt, std::mem::take(&mut recording));
                }
            }
            (Some(job), None) if job.handoff.get().is_some() => {}
            (Some(job), None) => {
                self.sampler.iter().for_each(|sampler| sampler.count(&span));
                self.backlog.add(Item::Job { job, span });
            }
            (None, _) => {}
        }
    }
}

/// Reads an event whose one field is JSON text.
fn json_of<T: DeserializeOwned>(event: &Event<'_>) -> Option<T> {
    struct Reader<T>(Option<T>);

    impl<T: DeserializeOwned> Visit for Reader<T> {
        fn record_str(&mut self, _: &Field, json: &str) {
            self.0 = serde_json::from_str(json).ok();
        }

        fn record_debug(&mut self, _: &Field, _: &dyn std::fmt::Debug) {}
    }

    let mut reader = Reader(None);
    event.record(&mut reader);
    reader.0
}
