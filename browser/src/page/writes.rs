//! Tells a page's holder of the requests that may change something on a site, and of what became of them.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;
use tabwarden_protocol::{
    Pending,
    json::Json,
    syscall::{TabId, Watch},
};

use super::{Events, State};
use crate::PageStatus;

/// The kinds of request that are held. Beacons and pings are of another.
pub(super) const HELD_TYPES: [&str; 3] = ["Document", "XHR", "Fetch"];
/// The starts of the browser's errors after which nothing has been sent.
const NEVER_SENT: [&str; 7] = [
    "SOCKS_CONNECTION_",
    "PROXY_CONNECTION_",
    "CONNECTION_REFUSED",
    "NAME_NOT_RESOLVED",
    "CERT_",
    "SSL_VERSION",
    "UNSAFE_PORT",
];

/// A request of a page that is not a GET or a HEAD.
#[derive(Clone)]
pub struct SentRequest {
    pub id: String,
    pub tab: TabId,
    pub method: String,
    pub url: String,
    pub body: Vec<u8>,
    /// It navigates a frame.
    pub is_form: bool,
    pub is_main_frame: bool,
    /// What the tab and the request's frame show.
    pub sender_urls: Vec<String>,
}

/// No method may wait, or call back into the page.
pub trait WriteWatcher: Send + Sync {
    /// The page has begun the request. Unless it `is_held`, it may leave with no call of `admit`.
    fn began(self: Arc<Self>, request: &SentRequest, is_held: bool);
    /// The request is about to leave. With a future, it does so once that gives `true`.
    fn admit(self: Arc<Self>, request: &SentRequest) -> Option<Pending<'static, bool>>;
    /// It was answered, or has failed.
    fn ended(self: Arc<Self>, id: &str, may_have_effect: bool);
}

pub(super) fn is_safe(method: &str) -> bool {
    matches!(method, "GET" | "HEAD")
}

pub(super) fn body_of(post_data_entries: Option<&RawValue>) -> Vec<u8> {
    #[derive(Deserialize)]
    struct Entry {
        bytes: String,
    }

    let entries = post_data_entries.and_then(|entries| serde_json::from_str::<Vec<Entry>>(entries.get()).ok());
    entries.into_iter().flatten().flat_map(|entry| BASE64_STANDARD.decode(entry.bytes).unwrap_or_default()).collect()
}

impl State {
    pub(super) fn write_watcher(&self) -> Option<Arc<dyn WriteWatcher>> {
        self.holding.as_ref()?.holder.writes.clone()
    }

    /// With no method, URL or body yet.
    pub(super) fn request_from(&self, tab: TabId, id: &str, frame_id: Option<&str>, kind: &str) -> SentRequest {
        let frame = frame_id.and_then(|id| self.frames.number_of(id));
        let url_of = |number| Some(self.frames.by_number(number).ok()?.url.clone());
        SentRequest {
            id: id.to_owned(),
            tab,
            method: String::new(),
            url: String::new(),
            body: Vec::new(),
            is_form: kind == "Document",
            is_main_frame: frame == Some(0),
            sender_urls: [Some(0), frame].into_iter().flatten().filter_map(url_of).collect(),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Traffic {
    request_id: String,
    frame_id: Option<String>,
    #[serde(default)]
    r#type: String,
    request: Option<Request>,
    response: Option<Response>,
    redirect_response: Option<Response>,
    error_text: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    url: String,
    method: String,
    post_data_entries: Option<Json>,
}

#[derive(Deserialize)]
struct Response {
    status: u16,
}

impl Events<'_> {
    /// `params` are those of a `Network` event about a request that is not a GET or a HEAD.
    pub(super) fn report_write(self, state: &State, params: &RawValue) {
        let (Some(watcher), Ok(traffic)) = (state.write_watcher(), serde_json::from_str(params.get())) else { return };
        let Traffic { request_id, frame_id, r#type: kind, request, response, redirect_response, error_text } = traffic;
        if let Some(Response { status }) = response.or(redirect_response) {
            watcher.ended(&request_id, status != 429);
        } else if let Some(error) = error_text {
            let error = error.trim_start_matches("net::ERR_");
            watcher.ended(&request_id, !NEVER_SENT.iter().any(|start| error.starts_with(start)));
        } else if let Some(Request { url, method, post_data_entries }) =
            request.filter(|_| HELD_TYPES.contains(&&*kind))
        {
            let body = body_of(post_data_entries.as_deref());
            let sender = state.request_from(self.page.id(), &request_id, frame_id.as_deref(), &kind);
            // Chromium can send a page's first write before the order to hold it has reached that page's process, and in
            // the user's own browser a service worker may send it. So there it counts at once, unless it may be answered here.
            let is_held = state.watches(Watch::Routes)
                || self.page.interception().holds(state, &kind) && (self.page.is_light() || state.offline);
            watcher.began(&SentRequest { method, url, body, ..sender }, is_held);
        }
    }
}
