//! Setting up what listens to the process's spans, and flushing it at the end.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicU64, mpsc},
    thread,
    time::{Duration, Instant},
};

use opentelemetry::metrics::MeterProvider;
use opentelemetry_prometheus_text_exporter::PrometheusExporter;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use tabwarden_protocol::inspect::Inspect;
use tokio::runtime::{Builder, Handle};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;

use crate::{
    Error, Result,
    backlog::{Backlog, TraceWriter},
    log::Log,
    metrics::{Metrics, room_for_monitors},
    otlp::{self, Client, Destination, SpanExport},
    recorder::Recorder,
    sampler::Sampler,
};

const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

pub struct TelemetryOptions {
    pub data_dir: PathBuf,
    /// The bytes of traces that the data folder keeps.
    pub budget: u64,
    pub log: LevelFilter,
    /// A dashboard or `/metrics` will be served.
    pub is_watched: bool,
    /// Attempts are recorded for another process, whatever this one keeps.
    pub is_worker: bool,
    /// Writes a line to stderr.
    pub say: fn(&str),
}

/// A process has one. With nothing to store, export, log or show it sets no subscriber, and spans cost nothing.
/// Dropping it flushes, for 2 s at most.
#[derive(Default)]
pub struct Telemetry {
    backlog: Arc<Backlog>,
    /// Each hangs up when its flush is done.
    flushes: Vec<mpsc::Receiver<()>>,
    meters: Option<SdkMeterProvider>,
    runtime: Option<Handle>,
    pub(crate) data_dir: PathBuf,
    pub(crate) sampler: Arc<Sampler>,
    pub(crate) prometheus: PrometheusExporter,
}

impl Telemetry {
    pub fn start(options: TelemetryOptions) -> Result<Self> {
        let TelemetryOptions { data_dir, budget, log, is_watched, is_worker, say } = options;
        let traces_to = or_go_without("traces", say, Destination::of("TRACES"));
        let metrics_to = or_go_without("metrics", say, Destination::of("METRICS"));
        let is_measured = is_watched || metrics_to.is_some();
        let mut telemetry = Self::default();
        telemetry.data_dir.clone_from(&data_dir);
        let (mut export, mut metrics) = (None, None);
        if is_measured || traces_to.is_some() {
            let (runtime, resource, failures) = (background()?, otlp::resource(), Arc::<AtomicU64>::default());
            let client = |to: &Destination| Client::new(runtime.clone(), to, failures.clone(), say);
            let started = traces_to.map(|to| SpanExport::start(&to, client(&to)?, &resource));
            export = or_go_without("traces", say, started.transpose());
            if is_measured {
                telemetry.prometheus = PrometheusExporter::builder().without_scope_info().build();
                let mut meters = SdkMeterProvider::builder().with_resource(resource).with_view(room_for_monitors);
                if is_watched {
                    meters = meters.with_reader(telemetry.prometheus.clone());
                }
                let exporter = metrics_to.map(|to| to.metric_exporter(client(&to)?));
                if let Some(exporter) = or_go_without("metrics", say, exporter.transpose()) {
                    meters = meters.with_periodic_exporter(exporter);
                }
                let meter = telemetry.meters.insert(meters.build()).meter("tabwarden");
                metrics = Some(Arc::new(Metrics::new(&meter, &telemetry.sampler, failures)));
                telemetry.runtime = Some(runtime);
            }
        } else if budget == 0 && log == LevelFilter::OFF && !is_worker {
            return Ok(telemetry);
        }

        let backlog = telemetry.backlog.clone();
        let sampler = is_watched.then(|| telemetry.sampler.clone());
        let recorder = Recorder {
            backlog: backlog.clone(),
            log: Log(log),
            metrics: metrics.clone(),
            sampler,
            exports: export.is_some(),
        };
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(recorder))
            .map_err(|error| Error::Refused(error.to_string()))?;
        let writer = TraceWriter { data_dir, budget, export, metrics, say };
        telemetry.flush_by("traces", move || {
            writer.work(&backlog).into_iter().for_each(|export| export.flush(FLUSH_TIMEOUT));
        })?;
        Ok(telemetry)
    }

    /// Names the engine that the gauges and the dashboard look at.
    pub fn watch(&self, engine: Arc<dyn Inspect>) {
        if let Some(runtime) = &self.runtime
            && self.sampler.engine.set(engine).is_ok()
        {
            runtime.spawn(self.sampler.clone().keep(self.data_dir.clone()));
        }
    }

    /// Gives a function that blocks, for 5 s at most, until the trace of every attempt so far can be read.
    pub fn trace_flush(&self) -> Arc<dyn Fn() + Send + Sync> {
        let backlog = self.backlog.clone();
        Arc::new(move || backlog.wait_until_stored())
    }

    fn flush_by(&mut self, name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
        let (working, done) = mpsc::channel();
        thread::Builder::new().name(name.to_owned()).spawn(move || {
            work();
            drop(working);
        })?;
        self.flushes.push(done);
        Ok(())
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        let deadline = Instant::now() + FLUSH_TIMEOUT;
        self.backlog.close();
        if let Some(meters) = self.meters.take() {
            let _ = self.flush_by("metrics", move || drop(meters.shutdown()));
        }
        for done in &self.flushes {
            let _ = done.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        }
    }
}

/// The `OTEL_*` variables may be meant for another program, so a fault in them stops no job.
fn or_go_without<T>(signal: &str, say: fn(&str), export: Result<Option<T>>) -> Option<T> {
    export.inspect_err(|error| say(&format!("note: no {signal} are exported: {error}"))).ok()?
}

/// A runtime for the exporters' connections and the sampler, which lasts as long as the process.
fn background() -> Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().name("telemetry".into()).spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(handle)
}
