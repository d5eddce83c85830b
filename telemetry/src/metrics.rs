//! The metrics, counted from spans as they close and read from the sampler. Every label but `monitor` has a fixed set
//! of values.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use opentelemetry::{
    KeyValue,
    metrics::{Counter, Histogram, Meter},
};
use opentelemetry_sdk::metrics::{Instrument, Stream};
use tabwarden_jobs::{Monitor, MonitorGauges};
use tabwarden_protocol::Code;

use crate::{
    recording::Span,
    sampler::{Reading, Sampler},
};

const CALL_SECONDS: &[f64] =
    &[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 120.0];
const JOB_SECONDS: &[f64] = &[0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 600.0];
const QUEUE_SECONDS: &[f64] = &[0.01, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 14_400.0, 86_400.0];

pub struct Metrics {
    jobs: Counter<u64>,
    job_duration: Histogram<f64>,
    queue_wait: Histogram<f64>,
    attempts: Counter<u64>,
    syscall_duration: Histogram<f64>,
    syscall_errors: Counter<u64>,
    lease_wait: Histogram<f64>,
    verdicts: Counter<u64>,
    kills: Counter<u64>,
    browser_starts: Counter<u64>,
    browser_ends: Counter<u64>,
    lost: Counter<u64>,
}

/// Scripts throw codes of their own, which are counted together.
fn code_label(code: Option<&str>) -> KeyValue {
    let known = |code| Code::ALL.iter().map(|(known, _)| *known).find(|known| *known == code).unwrap_or("OTHER");
    KeyValue::new("code", code.map_or("NONE", known))
}

fn status_label(span: &Span) -> KeyValue {
    let status = ["completed", "failed", "cancelled"].into_iter().find(|status| span.text("status") == Some(status));
    KeyValue::new("status", status.unwrap_or("cancelled"))
}

impl Metrics {
    pub fn new(meter: &Meter, sampler: &Arc<Sampler>, export_failures: Arc<AtomicU64>) -> Self {
        let counter = |name, about| meter.u64_counter(name).with_description(about).build();
        let histogram = |name, about, bounds: &[f64]| {
            meter.f64_histogram(name).with_description(about).with_unit("s").with_boundaries(bounds.into()).build()
        };
        let metrics = Self {
            jobs: counter("tabwarden.jobs", "Jobs that ended"),
            job_duration: histogram("tabwarden.job.duration", "From a job's first attempt to its end", JOB_SECONDS),
            queue_wait: histogram("tabwarden.queue.wait", "From a job's storing to its first attempt", QUEUE_SECONDS),
            attempts: counter("tabwarden.attempts", "Attempts that ended"),
            syscall_duration: histogram("tabwarden.syscall.duration", "The time of a script's call", CALL_SECONDS),
            syscall_errors: counter("tabwarden.syscall.errors", "Calls that failed"),
            lease_wait: histogram("tabwarden.lease.wait", "The wait for a tab that another script held", CALL_SECONDS),
            verdicts: counter("tabwarden.guard.verdicts", "Connections and fetches that the guard judged"),
            kills: counter("tabwarden.guest.kills", "Guest processes that were killed, by their attempt's code"),
            browser_starts: counter("tabwarden.browser.starts", "Browsers that were started"),
            browser_ends: counter("tabwarden.browser.ends", "Browsers that ended, and so are replaced on need"),
            lost: counter("tabwarden.telemetry.lost", "Recordings and log lines that were dropped"),
        };
        meter
            .u64_observable_counter("tabwarden.export.failures")
            .with_description("OTLP requests that failed")
            .with_callback(move |counter| counter.observe(export_failures.load(Ordering::Relaxed), &[]))
            .build();
        observe_gauges(meter, sampler);
        observe_monitors(meter, sampler);
        metrics.start_at_zero();
        metrics
    }

    /// Prometheus sees no rise in a series that first appears at 1, so those that alerts read exist from the start.
    fn start_at_zero(&self) {
        for counter in [&self.jobs, &self.attempts] {
            counter.add(0, &[KeyValue::new("status", "completed"), code_label(None)]);
        }
        for code in Code::ALL.iter().map(|(code, _)| *code).chain(["OTHER"]) {
            self.jobs.add(0, &[KeyValue::new("status", "failed"), KeyValue::new("code", code)]);
        }
        for code in ["GUEST_CRASHED", "JOB_TIMEOUT", "MEMORY_LIMIT"] {
            self.kills.add(0, &[KeyValue::new("code", code)]);
        }
        for verdict in ["allowed", "denied", "failed"] {
            self.verdicts.add(0, &[KeyValue::new("verdict", verdict)]);
        }
        for reason in ["crashed", "retired", "silent"] {
            self.browser_ends.add(0, &[KeyValue::new("reason", reason)]);
        }
        self.browser_starts.add(0, &[]);
        self.lost.add(0, &[]);
    }

    pub fn count(&self, span: &Span) {
        let code = || code_label(span.text("error.type"));
        let label = |name: &'static str| span.text(name).map(|value| KeyValue::new(name, value.to_owned()));
        match span.name.split_once(' ').unwrap_or((&span.name, "")) {
            // A job with no status is still queued, as its run has stopped.
            ("job", _) if span.field("status").is_some() => {
                self.jobs.add(1, &[status_label(span), code()]);
                self.job_duration.record(span.seconds(), &[status_label(span)]);
                span.number("queue_ms").into_iter().for_each(|millis| self.queue_wait.record(millis as f64 / 1e3, &[]));
            }
            ("attempt", _) => self.attempts.add(1, &[status_label(span), code()]),
            ("guest", _) if span.field("killed").is_some() => self.kills.add(1, &[code_label(span.text("killed"))]),
            ("syscall", op) => {
                self.syscall_duration.record(span.seconds(), &[KeyValue::new("op", op.to_owned())]);
                if span.has_failed() {
                    self.syscall_errors.add(1, &[code()]);
                }
            }
            ("lease", _) if span.field("queued").is_some() => self.lease_wait.record(span.seconds(), &[]),
            ("egress", _) => label("verdict").into_iter().for_each(|verdict| self.verdicts.add(1, &[verdict])),
            ("browser", "start") => self.browser_starts.add(1, &[]),
            ("browser", "end") => self.browser_ends.add(1, label("reason").as_slice()),
            _ => {}
        }
    }

    pub fn lost(&self, count: u64) {
        self.lost.add(count, &[]);
    }
}

fn observe_gauges(meter: &Meter, sampler: &Arc<Sampler>) {
    let gauge = |name: &'static str, unit: &'static str, about: &'static str, read: fn(&Reading) -> u64| {
        let (gauge, sampler) =
            (meter.u64_observable_gauge(name).with_description(about).with_unit(unit), sampler.clone());
        gauge.with_callback(move |gauge| gauge.observe(read(&sampler.reading()), &[])).build();
    };
    gauge("tabwarden.queue.depth", "", "Jobs of live runs that wait for a turn", |now| now.queued);
    gauge("tabwarden.queue.oldest_age", "s", "How long the oldest of them has waited", |now| now.oldest_ms / 1000);
    gauge("tabwarden.capacity", "", "Attempts that the machine has room for", |now| now.engine.capacity as u64);
    gauge("tabwarden.guests", "", "Scripts that are running", |now| now.engine.guests.len() as u64);
    gauge("tabwarden.sessions", "", "Open sessions", |now| now.engine.sessions.len() as u64);
    gauge("tabwarden.tabs", "", "Open tabs", |now| now.tabs().count() as u64);
    gauge("tabwarden.lease.waiters", "", "Scripts that queue for a tab", |now| {
        now.tabs().map(|tab| tab.waiters.len() as u64).sum()
    });
    gauge("tabwarden.browsers", "", "Running browsers", |now| now.engine.browsers.len() as u64);
    gauge("tabwarden.browser.memory", "By", "The memory of the browsers, less their pages", |now| {
        now.engine.browsers.iter().filter_map(|browser| browser.bytes).sum()
    });
}

/// The usual limit on a metric's series is lower than that on monitors.
pub fn room_for_monitors(instrument: &Instrument) -> Option<Stream> {
    let is_of_monitors = instrument.name().starts_with("tabwarden.monitor.");
    is_of_monitors.then(|| Stream::builder().with_cardinality_limit(Monitor::MOST as usize).build().ok())?
}

fn observe_monitors(meter: &Meter, sampler: &Arc<Sampler>) {
    let gauge =
        |name: &'static str, unit: &'static str, about: &'static str, read: fn(&MonitorGauges) -> Option<f64>| {
            let (gauge, sampler) =
                (meter.f64_observable_gauge(name).with_description(about).with_unit(unit), sampler.clone());
            let gauge = gauge.with_callback(move |gauge| {
                for monitor in &sampler.reading().monitors {
                    let label = [KeyValue::new("monitor", monitor.name.clone())];
                    read(monitor).into_iter().for_each(|value| gauge.observe(value, &label));
                }
            });
            gauge.build();
        };
    gauge("tabwarden.monitor.up", "", "Whether a monitor's last turn succeeded", |it| Some(it.is_up.into()));
    gauge("tabwarden.monitor.duration", "s", "How long its last turn took", |it| Some(it.duration_ms as f64 / 1e3));
    gauge("tabwarden.monitor.last_success_timestamp", "s", "When its last good turn ended", |it| {
        Some(it.success_ms? as f64 / 1e3)
    });
}
