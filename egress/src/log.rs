//! Where verdicts are reported: a span each, and counts of the denials.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use tabwarden_config::{Denial, Endpoint, Permit};
use tabwarden_protocol::ProxyFailure;
use tracing::{Span, field, info_span};
use url::Url;

use crate::{dial::DialError, lock};

/// A page can make up names without end. Those past this many are counted together.
const MAX_DENIED_ENDPOINTS: usize = 100;
const OTHERS: &str = "(others)";

/// Clones share their counts.
#[derive(Clone)]
pub struct EgressLog {
    span: Span,
    denied: Arc<Mutex<BTreeMap<String, u64>>>,
    proxy: Arc<Mutex<ProxyRecord>>,
}

#[derive(Default)]
struct ProxyRecord {
    worst_failure: Option<ProxyFailure>,
    has_begun: bool,
    has_connected: bool,
}

impl Default for EgressLog {
    fn default() -> Self {
        Self::new(Span::none())
    }
}

impl EgressLog {
    /// Verdicts become children of `span`, which stays open while a clone of the log lives.
    pub fn new(span: Span) -> Self {
        Self { span, denied: Arc::default(), proxy: Arc::default() }
    }

    /// How the upstream proxy has failed, if there is one. Short of being down, it has failed only if nothing at all
    /// came through it.
    pub fn proxy_failure(&self) -> Option<ProxyFailure> {
        let ProxyRecord { worst_failure, has_begun, has_connected } = *lock(&self.proxy);
        let never_connected = (has_begun && !has_connected).then_some(ProxyFailure::NoTunnel);
        worst_failure.filter(|failure| *failure == ProxyFailure::Down).or(never_connected)
    }

    /// The denials since the last call, by `host:port`.
    pub fn take_denied(&self) -> BTreeMap<String, u64> {
        std::mem::take(&mut lock(&self.denied))
    }

    pub(crate) fn begin(&self, endpoint: &Endpoint) -> Report {
        lock(&self.proxy).has_begun = true;
        let span = if self.span.is_none() {
            Span::none()
        } else {
            info_span!(
                parent: &self.span,
                "egress",
                otel.name = %format_args!("egress {}", endpoint.host()),
                server.port = endpoint.port,
                http.request.method = field::Empty,
                url.full = field::Empty,
                http.response.status_code = field::Empty,
                verdict = field::Empty,
                rule = field::Empty,
                error.message = field::Empty,
            )
        };
        Report(Self { span, ..self.clone() })
    }
}

/// One connection's span, which ends with its verdict.
pub(crate) struct Report(EgressLog);

impl Report {
    /// For a fetch from the supervisor. Of a browser's requests the guard sees only the connections.
    pub fn of_request(self, method: &str, url: &Url) -> Self {
        self.0.span.record("http.request.method", method).record("url.full", url.as_str());
        self
    }

    pub fn answered(self, status: u16) -> Self {
        self.0.span.record("http.response.status_code", status);
        self
    }

    pub fn allowed(self, permit: &Permit) {
        lock(&self.0.proxy).has_connected = true;
        self.0.span.record("verdict", "allowed").record("rule", field::display(permit));
    }

    pub fn denied(self, denial: &Denial) {
        self.0.span.record("verdict", "denied").record("rule", field::display(&denial.refusal));
        let mut counts = lock(&self.0.denied);
        let endpoint = denial.endpoint.to_string();
        let has_room = counts.len() < MAX_DENIED_ENDPOINTS || counts.contains_key(&endpoint);
        *counts.entry(if has_room { endpoint } else { OTHERS.into() }).or_default() += 1;
    }

    pub fn failed(self, error: &DialError) {
        let mut proxy = lock(&self.0.proxy);
        proxy.worst_failure = proxy.worst_failure.max(error.proxy_failure());
        drop(proxy);
        match error {
            DialError::Denied(denial) => self.denied(denial),
            error => self.broke(&error.to_string()),
        }
    }

    pub fn broke(self, error: &str) {
        self.0.span.record("verdict", "failed").record("error.message", error);
    }
}
