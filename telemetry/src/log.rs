//! `--log`: one JSON object a line for each span of the chosen level or above, as it closes.

use std::time::SystemTime;

use serde_json::{Map, json};
use tabwarden_jobs::Masker;
use tracing::{Level, level_filters::LevelFilter};

use crate::{recorder::Job, recording::Span};

pub struct Log(pub LevelFilter);

fn level_of(span: &Span) -> Level {
    match span.name.split(' ').next() {
        Some("job") if span.has_failed() => Level::ERROR,
        Some("attempt" | "egress") if span.has_failed() => Level::WARN,
        Some("browser") if span.text("reason").is_some_and(|reason| reason != "retired") => Level::WARN,
        Some("job" | "attempt" | "browser") => Level::INFO,
        Some("cdp" | "lease" | "target") => Level::TRACE,
        _ => Level::DEBUG,
    }
}

impl Log {
    /// `salt` is that of the span's attempt.
    pub fn line(&self, span: &Span, job: Option<&Job>, salt: u64) -> Option<String> {
        let level = (self.0 != LevelFilter::OFF).then(|| level_of(span)).filter(|level| *level <= self.0)?;
        let mut span = span.clone();
        span.redact(job.map_or(&Masker::default(), Job::masker));
        let mut line = Map::new();
        let mut add = |name: &str, value| line.insert(name.to_owned(), value);
        add("time", json!(humantime::format_rfc3339_millis(SystemTime::now()).to_string()));
        add("level", json!(level.as_str().to_lowercase()));
        add("name", json!(span.name));
        add("duration_ms", json!(span.length as f64 / 1000.0));
        if let Some(job) = job {
            add("trace_id", json!(job.trace_id.to_string()));
            add("span_id", json!(job.public_id(salt, span.id).to_string()));
            add("job.id", json!(job.id));
        }
        for (name, value) in &span.fields {
            add(name, json!(value));
        }
        Some(serde_json::Value::Object(line).to_string())
    }
}
