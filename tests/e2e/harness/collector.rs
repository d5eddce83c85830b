use serde_json::Value;

use super::{Case, Reply, Site};

/// Takes OTLP as JSON.
pub struct Collector(Site);

impl Collector {
    pub fn new() -> Self {
        Self(Site::new(|_| Reply::new("application/json", "{}")))
    }

    pub fn hears(&self, case: Case) -> Case {
        case.env("OTEL_EXPORTER_OTLP_ENDPOINT", &self.0.origin).env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
    }

    pub fn everything(&self) -> String {
        self.0.requests().iter().map(|request| String::from_utf8_lossy(&request.body).into_owned()).collect()
    }

    pub fn spans(&self) -> Vec<Value> {
        let exports = self.0.requests().into_iter().filter(|request| request.path == "/v1/traces");
        let exports = exports.map(|request| serde_json::from_slice(&request.body).unwrap()).collect();
        let inside =
            |outer: Vec<Value>, name| outer.iter().flat_map(|one| one[name].as_array().unwrap().clone()).collect();
        ["resourceSpans", "scopeSpans", "spans"].into_iter().fold(exports, inside)
    }

    /// For each span of a trace, the names from its topmost ancestor down to it.
    pub fn lines_of_descent(&self, trace: &str) -> Vec<String> {
        let spans: Vec<_> = self.spans().into_iter().filter(|span| span["traceId"] == trace).collect();
        let line = |span| {
            let parent = |child: &&Value| spans.iter().find(|other| other["spanId"] == child["parentSpanId"]);
            let names: Vec<_> =
                std::iter::successors(Some(span), parent).map(|span| span["name"].as_str().unwrap()).collect();
            names.into_iter().rev().collect::<Vec<_>>().join(" > ")
        };
        spans.iter().map(line).collect()
    }
}
