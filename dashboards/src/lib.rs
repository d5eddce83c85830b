//! The web pages. Each is one file that asks no other site for anything, and whose policy lets only its own script
//! run. Data reaches it as JSON, and it builds its elements from text.
//!
//! Internal to tabwarden: this crate has no stable API.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use serde::Serialize;
use tabwarden_protocol::json::to_json;
use tabwarden_telemetry::JobDetail;

macro_rules! scripts {
    ($($name:literal),*) => { concat!("'use strict';\n", $(include_str!(concat!("../web/", $name, ".js"))),*) };
}

pub struct Page {
    pub html: String,
    /// Its Content-Security-Policy, which it also holds itself.
    pub policy: String,
}

impl Page {
    pub fn dashboard() -> Self {
        let script = scripts!(
            "elements",
            "waterfall",
            "steps",
            "job",
            "api",
            "forms",
            "charts",
            "runs",
            "overview",
            "rows",
            "run",
            "live",
            "inputs",
            "services",
            "monitors",
            "monitor",
            "monitor-form",
            "author-picture",
            "author-preview",
            "author",
            "app"
        );
        Self::new(script, &(), "connect-src 'self'; img-src data:")
    }

    pub fn trace(detail: &JobDetail) -> Self {
        Self::new(scripts!("elements", "waterfall", "steps", "job", "trace"), detail, "img-src data:")
    }

    /// The report of `test` or `check`, as `web/report.js` describes it. Its pictures lie beside it.
    pub fn report(report: &impl Serialize) -> Self {
        Self::new(scripts!("elements", "report"), report, "img-src data: file: 'self'")
    }

    fn new(script: &str, data: &impl Serialize, sources: &str) -> Self {
        let hash = BASE64_STANDARD.encode(digest(&SHA256, script.as_bytes()));
        let policy = format!(
            "default-src 'none'; script-src 'sha256-{hash}'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; {sources}"
        );
        let data = to_json(data).get().replace('<', r"\u003c");
        let values = [&*policy, include_str!("../web/style.css"), &data, script, ""];
        let html = include_str!("../web/page.html")
            .split("{{}}")
            .zip(values)
            .flat_map(|(part, value)| [part, value])
            .collect();
        Self { html, policy }
    }
}
