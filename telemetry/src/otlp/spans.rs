//! Recorded spans as OpenTelemetry's, made off the threads that run jobs and only for a trace that is sampled.

use std::{
    borrow::Cow,
    collections::HashMap,
    time::{Duration, SystemTime},
};

use opentelemetry::{
    Context, InstrumentationScope, KeyValue,
    propagation::TextMapPropagator,
    trace::{SpanContext, SpanId, SpanKind, Status, TraceContextExt, TraceFlags, TraceState},
};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    propagation::TraceContextPropagator,
    trace::{BatchConfigBuilder, BatchSpanProcessor, Config, SamplingDecision, ShouldSample, SpanData, SpanProcessor},
};

use super::{Client, Destination, refused, variable};
use crate::{
    Result,
    recorder::Job,
    recording::{Span, Value},
};

/// Spans come an attempt at a time, so the SDK's usual 2,048 would not hold one long attempt.
const QUEUED_SPANS: usize = 16_384;
/// The namespaces of the semantic conventions that our fields use. Any other field goes under `tabwarden.`.
const CONVENTIONAL: [&str; 5] = ["code.", "error.type", "http.", "server.", "url."];

pub fn context_of(header: &str) -> Context {
    TraceContextPropagator::new().extract(&HashMap::from([("traceparent".to_owned(), header.to_owned())]))
}

/// A W3C `traceparent` in its one spelling, if it is valid.
pub fn trace_parent(header: &str) -> Option<String> {
    let mut headers = HashMap::new();
    TraceContextPropagator::new().inject_context(&context_of(header), &mut headers);
    headers.remove("traceparent")
}

pub struct SpanExport {
    processor: BatchSpanProcessor,
    sampler: Box<dyn ShouldSample>,
    scope: InstrumentationScope,
}

impl SpanExport {
    pub fn start(destination: &Destination, client: Client, resource: &Resource) -> Result<Self> {
        let exporter = SpanExporter::builder().with_http().with_protocol(destination.protocol).with_http_client(client);
        let mut batches = BatchConfigBuilder::default();
        if variable("OTEL_BSP_MAX_QUEUE_SIZE").is_none() {
            batches = batches.with_max_queue_size(QUEUED_SPANS);
        }
        let processor = BatchSpanProcessor::builder(exporter.build().map_err(refused)?);
        let mut processor = processor.with_batch_config(batches.build()).build();
        processor.set_resource(resource);
        let scope = InstrumentationScope::builder("tabwarden").with_version(env!("CARGO_PKG_VERSION")).build();
        Ok(Self { processor, sampler: Config::default().sampler, scope })
    }

    /// Every sampler decides by the trace id and the caller's flag, so all parts of a job get the same verdict.
    pub fn send(&self, job: &Job, salt: u64, spans: impl IntoIterator<Item = Span>) {
        let caller = job.trace_parent.as_deref().map_or_else(Context::new, context_of);
        let sampling = self.sampler.should_sample(Some(&caller), job.trace_id, "job", &SpanKind::Consumer, &[], &[]);
        if sampling.decision == SamplingDecision::RecordAndSample {
            let caller = caller.span().span_context().span_id();
            spans.into_iter().for_each(|span| self.processor.on_end(self.convert(job, caller, salt, span)));
        }
    }

    fn convert(&self, job: &Job, caller: SpanId, salt: u64, mut span: Span) -> SpanData {
        let status = match span.has_failed() {
            true => Status::error(
                span.take_text("error.message").or(span.text("rule").map(str::to_owned)).unwrap_or_default(),
            ),
            false => Status::Unset,
        };
        let mut attributes: Vec<_> = span.fields.into_iter().map(attribute).collect();
        let span_kind = match span.name.split_once(' ') {
            Some(("cdp", method)) => {
                attributes
                    .extend([KeyValue::new("rpc.system.name", "cdp"), KeyValue::new("rpc.method", method.to_owned())]);
                SpanKind::Client
            }
            Some(("egress", host)) => {
                attributes.push(KeyValue::new("server.address", host.to_owned()));
                SpanKind::Client
            }
            _ if span.id == 0 => SpanKind::Consumer,
            _ => SpanKind::Internal,
        };
        let (id, start_time) =
            (job.public_id(salt, span.id), SystemTime::UNIX_EPOCH + Duration::from_micros(job.epoch + span.start));
        SpanData {
            span_context: SpanContext::new(job.trace_id, id, TraceFlags::SAMPLED, false, TraceState::NONE),
            parent_span_id: if span.id == 0 { caller } else { job.public_id(salt, span.parent) },
            parent_span_is_remote: span.id == 0 && caller != SpanId::INVALID,
            span_kind,
            name: span.name,
            start_time,
            end_time: start_time + Duration::from_micros(span.length),
            attributes,
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status,
            instrumentation_scope: self.scope.clone(),
        }
    }

    pub fn flush(self, patience: Duration) {
        let _ = self.processor.shutdown_with_timeout(patience);
    }
}

fn attribute((name, value): (Cow<'static, str>, Value)) -> KeyValue {
    let is_conventional = CONVENTIONAL.iter().any(|start| name.starts_with(start));
    let name = if is_conventional { name } else { format!("tabwarden.{name}").into() };
    match value {
        Value::Flag(flag) => KeyValue::new(name, flag),
        Value::Number(number) => KeyValue::new(name, number.try_into().unwrap_or(i64::MAX)),
        Value::Text(text) => KeyValue::new(name, text),
    }
}
