//! How a session's traffic leaves, and who hears of it.

use std::sync::Arc;

use parking_lot::Mutex;
use tabwarden_egress::{Client, EgressLog, Guard, Request, Route};
use tabwarden_protocol::Emulation;
use url::Url;

use crate::services::Services;

/// What Chromium sends when it is given no locale.
const DEFAULT_LANGUAGES: &str = "en-US,en;q=0.9";

/// Headers that go to one origin each.
pub type OriginHeaders = [(String, Vec<(String, String)>)];

#[derive(Clone)]
pub struct Network {
    pub route: Route,
    /// For the supervisor's own requests.
    pub client: Client,
}

/// Keeps a session's guard, whenever it has one, told of the session's executions.
#[derive(Default)]
pub struct GuardLink(Mutex<LinkState>);

#[derive(Default)]
struct LinkState {
    guard: Option<Arc<Guard>>,
    log: EgressLog,
    origin_headers: Vec<(String, Vec<(String, String)>)>,
}

impl GuardLink {
    pub fn guard(&self) -> Option<Arc<Guard>> {
        self.0.lock().guard.clone()
    }

    pub fn log(&self) -> EgressLog {
        self.0.lock().log.clone()
    }

    pub fn set_guard(&self, guard: Arc<Guard>) {
        let mut state = self.0.lock();
        state.guard = Some(guard);
        state.tell_guard();
    }

    pub fn set_members(&self, log: EgressLog, origin_headers: Vec<(String, Vec<(String, String)>)>) {
        let mut state = self.0.lock();
        (state.log, state.origin_headers) = (log, origin_headers);
        state.tell_guard();
    }
}

impl LinkState {
    fn tell_guard(&self) {
        if let Some(guard) = &self.guard {
            guard.set_log(self.log.clone());
            guard.set_origin_headers(self.origin_headers.clone());
        }
    }
}

pub fn headers_for<'a>(
    all: &'a OriginHeaders,
    url: &Url,
) -> impl Iterator<Item = &'a (String, String)> + Clone + use<'a> {
    let origin = url.origin().ascii_serialization();
    all.iter().filter(move |(to, _)| *to == origin).flat_map(|(_, headers)| headers)
}

pub fn add_missing(headers: &mut Vec<(String, String)>, name: &str, value: &str) {
    if !headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name)) {
        headers.push((name.to_owned(), value.to_owned()));
    }
}

/// Adds the browser's user agent and languages. `--header` comes before those, where it applies.
pub async fn add_browser_headers(
    request: &mut Request,
    services: &Services,
    emulation: &Emulation,
    given: &OriginHeaders,
) {
    let user_agent = match &emulation.user_agent {
        Some(user_agent) => Some(user_agent),
        None => services.user_agent().await,
    };
    let languages = emulation.locale.as_deref().unwrap_or(DEFAULT_LANGUAGES);
    let usual = user_agent.map(|value| ("user-agent", &**value)).into_iter().chain([("accept-language", languages)]);
    let given = headers_for(given, &request.url);
    for (name, value) in usual.filter(|(name, _)| !given.clone().any(|(given, _)| given.eq_ignore_ascii_case(name))) {
        add_missing(&mut request.headers, name, value);
    }
}
