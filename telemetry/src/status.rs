//! What a server shows of the process as it is now.

use std::sync::Arc;

use opentelemetry_prometheus_text_exporter::PrometheusExporter;
use serde_json::{Value, json};
use tabwarden_protocol::syscall::TabId;

use crate::{Telemetry, sampler::Sampler};

pub struct LiveStatus {
    sampler: Arc<Sampler>,
    prometheus: PrometheusExporter,
}

impl Telemetry {
    pub fn status(&self) -> LiveStatus {
        LiveStatus { sampler: self.sampler.clone(), prometheus: self.prometheus.clone() }
    }
}

impl LiveStatus {
    /// The latest reading, and the beats since `after`, in milliseconds since the epoch.
    pub fn overview(&self, after: u64) -> Value {
        json!({ "now": *self.sampler.reading(), "beats": self.sampler.beats_after(after) })
    }

    pub fn queued(&self) -> u64 {
        self.sampler.reading().queued
    }

    /// In Prometheus's text format.
    pub fn metrics(&self) -> Vec<u8> {
        let mut text = Vec::new();
        // It fails only once the process is ending, when there is nothing to tell.
        let _ = self.prometheus.export(&mut text);
        text
    }

    /// As a JPEG in base64.
    pub async fn picture(&self, session: u64, tab: TabId) -> Option<String> {
        self.sampler.engine.get()?.picture(session, tab).await
    }
}
