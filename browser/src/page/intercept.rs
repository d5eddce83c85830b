//! Requests that are held for blocking, for one origin's headers, for a script's routes, for the cache, or until a write
//! has been recorded. Whatever goes on from here still passes the guard.

use crate::PageStatus;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide_cdp::cdp::browser_protocol::{
    fetch::{
        ContinueRequestParams, DisableParams, EnableParams, FailRequestParams, FulfillRequestParams, HeaderEntry,
        RequestPattern,
    },
    network::{ErrorReason, ResourceType, SetBypassServiceWorkerParams, SetCacheDisabledParams},
};
use http::StatusCode;
use serde::Deserialize;
use tabwarden_protocol::{
    Blocked, CacheRequest, Code, Fault, PageEvent, Reason,
    json::Json,
    syscall::{Headers, RouteAnswer, Watch},
};
use url::Url;

use super::{
    Holder, Interception, SentRequest, State, WriteWatcher,
    cached::Recorder,
    redirects::{HeaderChanges, Hop},
    web_url,
    writes::{HELD_TYPES, body_of, is_safe},
};
use crate::{
    context::ContextState,
    transport::{Reply, Session},
};

const MAX_HELD_REQUESTS: usize = 4096;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Paused {
    request_id: String,
    network_id: Option<String>,
    redirected_request_id: Option<String>,
    frame_id: Option<String>,
    resource_type: String,
    request: Request,
    /// These three are set where it is held for the second time, with its response or its failure.
    response_status_code: Option<u16>,
    response_error_reason: Option<String>,
    #[serde(default)]
    response_headers: Vec<HeaderEntry>,
}

impl Paused {
    pub fn url(&self) -> &str {
        &self.request.url
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    url: String,
    method: String,
    headers: Headers,
    #[serde(default)]
    has_post_data: bool,
    post_data_entries: Option<Json>,
}

#[derive(Clone)]
pub(super) struct HeldRequest {
    session: Session,
    id: String,
    url: String,
    method: String,
    headers: Headers,
    /// Those whose credentials it may get: a page's holder, or for a worker the holders of the context's pages.
    holders: Vec<Arc<Holder>>,
    /// Set for a kind of request that can be a write, in a page whose holder watches for those.
    watched: Option<(Arc<dyn WriteWatcher>, SentRequest)>,
    cached: Option<Cached>,
}

/// What the cache needs to know of a held request.
#[derive(Clone)]
struct Cached {
    recorder: Arc<Recorder>,
    network_id: String,
    may_change: bool,
    /// All that it sends can be seen.
    is_known: bool,
}

pub(super) fn origin_of(url: &str) -> String {
    Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
}

/// What a renderer has in its memory cache is never requested, so no route would see it. Disabling the cache also
/// empties it, which at the end keeps what a route made up from those who come later.
pub(super) fn bypass_cache(session: &Session, bypass: bool) {
    session.send(SetCacheDisabledParams::new(true));
    if !bypass {
        session.send(SetCacheDisabledParams::new(false));
    }
}

fn resource_type(blocked: Blocked) -> ResourceType {
    match blocked {
        Blocked::Images => ResourceType::Image,
        Blocked::Fonts => ResourceType::Font,
        Blocked::Media => ResourceType::Media,
    }
}

pub(super) fn phrase_of(status: u16) -> &'static str {
    StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason()).unwrap_or("Unknown")
}

fn entries(headers: Headers) -> Vec<HeaderEntry> {
    // Chromium itself joins a repeated header with line feeds.
    headers
        .iter()
        .flat_map(|(name, values)| values.split('\n').map(move |value| HeaderEntry::new(name, value)))
        .collect()
}

impl Interception<'_> {
    pub(super) fn interception_patterns(self, state: &State) -> Vec<RequestPattern> {
        if state.offline || state.watches(Watch::Routes) || state.recorder().is_some() || self.answers_challenges() {
            return vec![RequestPattern::default()];
        }
        let blocked = self.page.0.context.options.emulation.block.iter();
        let by_type =
            blocked.map(|kind| RequestPattern { resource_type: Some(resource_type(*kind)), ..Default::default() });
        let origins = state.holding.iter().flat_map(|holding| &holding.holder.origin_headers);
        let by_origin = origins
            .map(|(origin, _)| RequestPattern { url_pattern: Some(format!("{origin}/*")), ..Default::default() });
        let may_write = HELD_TYPES.iter().filter(|kind| self.holds(state, kind));
        let may_write = may_write.map(|kind| RequestPattern { resource_type: kind.parse().ok(), ..Default::default() });
        by_type.chain(by_origin).chain(may_write).collect()
    }

    /// The browser reports only the challenges to requests that it has held.
    fn answers_challenges(self) -> bool {
        self.page.0.context.options.emulation.features.http_credentials.is_some()
    }

    /// Whether requests of a kind are held in case they are writes. A job in Lightpanda may run again in Chromium, so
    /// there a form that the page posts by itself is held too.
    pub(super) fn holds(self, state: &State, kind: &str) -> bool {
        state.holds_writes() || self.page.is_light() && kind == "Document" && state.write_watcher().is_some()
    }

    /// Holds the requests that need it now, and no others.
    pub(super) fn intercept(self, state: &State, session: &Session) -> Reply {
        let has_credentials = state.holding.as_ref().is_some_and(|holding| !holding.holder.origin_headers.is_empty());
        let concerns_workers = has_credentials || state.watches(Watch::Routes);
        if self.page.0.context.id.is_none() {
            // The user's own workers serve the user's tabs too, so they are left alone.
            session.send(SetBypassServiceWorkerParams::new(concerns_workers || state.offline));
        } else if concerns_workers {
            self.page.0.context.intercept_workers();
        }
        if state.recorder().is_some() {
            // What a service worker or the browser's own cache answers could not be kept.
            session.send(SetBypassServiceWorkerParams::new(true));
            bypass_cache(session, true);
        }
        match self.interception_patterns(state) {
            patterns if patterns.is_empty() => session.send(DisableParams {}),
            patterns => session.send(EnableParams {
                patterns: Some(patterns),
                handle_auth_requests: self.answers_challenges().then_some(true),
            }),
        }
    }

    pub(super) fn request_paused(self, session: &Session, paused: Paused) {
        self.decide(HeldRequest::new(session, &paused, Vec::from_iter(self.holder())), paused);
    }

    pub(crate) fn holder(self) -> Option<Arc<Holder>> {
        self.page.state().holding.as_ref().map(|holding| holding.holder.clone())
    }

    pub(super) fn decide(self, mut held: HeldRequest, paused: Paused) {
        let (session, id) = (held.session.clone(), held.id.clone());
        let mut state = self.page.state();
        let (recorder, network_id) = (state.recorder(), paused.network_id.clone().unwrap_or_else(|| id.clone()));
        if paused.response_status_code.is_some() || paused.response_error_reason.is_some() {
            return match recorder {
                Some(recorder) => recorder.record(session, id, paused.response_status_code, paused.response_headers),
                None => drop(session.send(ContinueRequestParams::new(id))),
            };
        }
        if state.offline {
            let page = Some(BASE64_STANDARD.encode("<!doctype html>").into());
            let headers = Some(vec![HeaderEntry::new("content-type", "text/html")]);
            session.send(FulfillRequestParams {
                body: page,
                response_headers: headers,
                ..FulfillRequestParams::new(id, 200)
            });
            return;
        }
        let mut blocked = self.page.0.context.options.emulation.block.iter();
        if blocked.any(|blocked| resource_type(*blocked).as_ref() == paused.resource_type) {
            session.send(FailRequestParams::new(id, ErrorReason::BlockedByClient));
            return;
        }
        let is_data = HELD_TYPES.contains(&&*paused.resource_type);
        // The browser leaves out a body that is a file or a stream.
        let is_known = is_safe(&held.method)
            || is_data && (!paused.request.has_post_data || paused.request.post_data_entries.is_some());
        held.cached =
            recorder.map(|recorder| Cached { recorder, network_id: network_id.clone(), may_change: is_data, is_known });
        if let Some(watcher) = state.write_watcher().filter(|_| is_data) {
            let sender =
                state.request_from(self.page.id(), &network_id, paused.frame_id.as_deref(), &paused.resource_type);
            held.watched =
                Some((watcher, SentRequest { body: body_of(paused.request.post_data_entries.as_deref()), ..sender }));
        }
        // As in Playwright, a route sees the first request of a chain of redirects alone.
        if !state.watches(Watch::Routes) || paused.redirected_request_id.is_some() {
            return held.proceed_unrouted(&self.page.0.context, &paused);
        }
        let Paused { network_id, frame_id, resource_type: kind, request, .. } = paused;
        let Request { url, method, headers, post_data_entries, .. } = request;
        let route = || PageEvent::Route {
            tab_id: self.page.id(),
            route_id: id.clone(),
            request_id: network_id,
            frame_id: frame_id.and_then(|id| state.frames.number_of(&id)),
            resource_type: kind,
            url,
            method,
            headers,
            post_data_entries,
        };
        let has_room = state.holding.as_ref().is_some_and(|holding| holding.held_requests.len() < MAX_HELD_REQUESTS);
        if has_room
            && state.emit(route)
            && let Some(holding) = &mut state.holding
        {
            holding.held_requests.insert(id, held);
        } else {
            // The script may have meant to stop it, so it does not go through unseen.
            session.send(FailRequestParams::new(id, ErrorReason::Failed));
        }
    }

    pub async fn answer_route(self, id: String, answer: RouteAnswer) -> Result<(), Fault> {
        let reply = {
            let mut state = self.page.state();
            let held = state.holding.as_ref().and_then(|holding| holding.held_requests.get(&id).cloned());
            let Some(mut held) = held else { return Ok(()) };
            let reply = match answer {
                RouteAnswer::Abort { reason } => {
                    let unknown = |_| Fault::bad_input(format!("'{reason:.40}' is no reason to abort; use 'failed'"));
                    Some(
                        held.session
                            .send(FailRequestParams::new(id.clone(), reason.parse::<ErrorReason>().map_err(unknown)?)),
                    )
                }
                RouteAnswer::Fulfill { status, headers, base64 } => Some(held.session.send(FulfillRequestParams {
                    response_headers: Some(entries(headers)),
                    body: Some(base64.into()),
                    // Chromium refuses a status that it has no phrase for.
                    response_phrase: Some(phrase_of(status).to_owned()),
                    ..FulfillRequestParams::new(id.clone(), status)
                })),
                RouteAnswer::Continue { url, method, headers, base64 } => {
                    let url = url.map(|url| web_url(&url).map(String::from)).transpose()?;
                    let changes = headers.map(|headers| HeaderChanges::between(&held.headers, &headers));
                    held.url = url.clone().unwrap_or(held.url);
                    held.method = method.clone().unwrap_or(held.method);
                    if let (Some((_, request)), Some(body)) = (&mut held.watched, &base64) {
                        request.body = BASE64_STANDARD.decode(body).unwrap_or_default();
                    }
                    let post_data = base64.map(Into::into);
                    let command =
                        ContinueRequestParams { url, method, post_data, ..ContinueRequestParams::new(id.clone()) };
                    held.proceed(&self.page.0.context, command, changes.unwrap_or_default())
                }
            };
            state.holding.as_mut().map(|holding| holding.held_requests.remove(&id));
            reply
        };
        let Some(reply) = reply else { return Ok(()) };
        match reply.await {
            // The page gave the request up meanwhile.
            Err(fault) if fault.code == Code::TARGET_CHANGED || fault.reason == Some(Reason::NoRequest) => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    pub(super) fn release_held_requests(self) {
        let mut state = self.page.state();
        let held = state.holding.as_mut().map(|holding| std::mem::take(&mut holding.held_requests));
        for (id, request) in held.into_iter().flatten() {
            request.proceed(&self.page.0.context, ContinueRequestParams::new(id), HeaderChanges::default());
        }
    }
}

impl State {
    /// A worker outlives the page, and would wait for ever.
    pub(super) fn fail_held_requests(&self) {
        for (id, held) in self.holding.iter().flat_map(|holding| &holding.held_requests) {
            held.session.send(FailRequestParams::new(id.clone(), ErrorReason::Aborted));
        }
    }
}

impl HeldRequest {
    pub fn new(session: &Session, paused: &Paused, holders: Vec<Arc<Holder>>) -> Self {
        let Request { url, method, headers, .. } = &paused.request;
        let (session, id) = (session.clone(), paused.request_id.clone());
        Self {
            session,
            id,
            url: url.clone(),
            method: method.clone(),
            headers: headers.clone(),
            holders,
            watched: None,
            cached: None,
        }
    }

    /// Lets it go on, with what a route changed in the headers of the hop before it.
    pub fn proceed_unrouted(self, context: &ContextState, paused: &Paused) {
        let follow = |previous| context.redirects.lock().follow(previous, &origin_of(&self.url), &self.method);
        let changes = paused.redirected_request_id.as_deref().map(follow).unwrap_or_default();
        let command = ContinueRequestParams::new(self.id.clone());
        self.proceed(context, command, changes);
    }

    /// Lets it go on, with its origin's headers. Chromium does not carry these over a redirect. A write goes on later,
    /// and has no reply yet.
    fn proceed(self, context: &ContextState, command: ContinueRequestParams, changes: HeaderChanges) -> Option<Reply> {
        let Self { session, id, url, method, mut headers, mut holders, watched, cached } = self;
        let body = watched.as_ref().filter(|_| cached.is_some()).map(|(_, request)| request.body.clone());
        let admission = watched.filter(|_| !is_safe(&method)).and_then(|(watcher, request)| {
            watcher.admit(&SentRequest { url: url.clone(), method: method.clone(), ..request })
        });
        let (origin, mut changed) = (origin_of(&url), !changes.is_empty());
        changes.apply_to(&mut headers);
        holders.sort_by_key(|holder| holder.id);
        let origins = holders.iter().flat_map(|holder| &holder.origin_headers);
        for (name, value) in origins.filter(|(other, _)| *other == origin).flat_map(|(_, added)| added) {
            headers.retain(|other, _| !other.eq_ignore_ascii_case(name));
            headers.insert(name.clone(), value.clone());
            changed = true;
        }
        context.redirects.lock().remember(Hop { id, origin, method: method.clone(), changes });
        let command = ContinueRequestParams { headers: changed.then(|| entries(headers.clone())), ..command };
        if let Some(Cached { recorder, network_id, may_change, is_known }) = cached {
            if admission.is_some() {
                recorder.note_write();
            } else if let (true, Ok(url)) = (is_known, Url::parse(&url)) {
                let (headers, body) = (headers.into_iter().collect(), body.unwrap_or_default());
                let request = CacheRequest { method, url, headers, body, is_from_browser: true, may_change };
                recorder.serve(session, network_id, request, command);
                return None;
            }
        }
        let Some(admission) = admission else { return Some(session.send(command)) };
        tokio::spawn(async move {
            match admission.await {
                true => drop(session.send(command)),
                false => drop(session.send(FailRequestParams::new(command.request_id, ErrorReason::Aborted))),
            }
        });
        None
    }
}
