//! Requests that are held for blocking, for one origin's headers, or for a script's routes. Whatever goes on from
//! here still passes the guard.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide_cdp::cdp::browser_protocol::{
    fetch::{
        ContinueRequestParams, DisableParams, EnableParams, FailRequestParams, FulfillRequestParams, HeaderEntry,
        RequestPattern,
    },
    network::{ErrorReason, ResourceType},
};
use serde::Deserialize;
use tabwarden_protocol::{
    Blocked, Code, Fault, PageEvent,
    json::Json,
    syscall::{Headers, RouteAnswer, Watch},
};
use url::Url;

use super::{Page, State, web_url};
use crate::transport::{Reply, Session};

const MAX_HELD_REQUESTS: usize = 4096;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Paused {
    request_id: String,
    network_id: Option<String>,
    frame_id: Option<String>,
    resource_type: String,
    request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    url: String,
    method: String,
    headers: Headers,
    post_data_entries: Option<Json>,
}

#[derive(Clone)]
pub(super) struct HeldRequest {
    session: Session,
    url: String,
    headers: Headers,
}

fn resource_type(blocked: Blocked) -> ResourceType {
    match blocked {
        Blocked::Images => ResourceType::Image,
        Blocked::Fonts => ResourceType::Font,
        Blocked::Media => ResourceType::Media,
    }
}

fn entries(headers: Headers) -> Vec<HeaderEntry> {
    // Chromium itself joins a repeated header with line feeds.
    headers
        .iter()
        .flat_map(|(name, values)| values.split('\n').map(move |value| HeaderEntry::new(name, value)))
        .collect()
}

impl Page {
    pub(super) fn interception_patterns(&self, state: &State) -> Vec<RequestPattern> {
        if state.offline || state.watches(Watch::Routes) {
            return vec![RequestPattern::default()];
        }
        let blocked = self.0.context.options.conditions.block.iter();
        let by_type =
            blocked.map(|kind| RequestPattern { resource_type: Some(resource_type(*kind)), ..Default::default() });
        let origins = state.tenancy.iter().flat_map(|tenancy| &tenancy.tenant.origin_headers);
        let by_origin = origins
            .map(|(origin, _)| RequestPattern { url_pattern: Some(format!("{origin}/*")), ..Default::default() });
        by_type.chain(by_origin).collect()
    }

    /// Holds the requests that need it now, and no others.
    pub(super) fn intercept(&self, state: &State, session: &Session) -> Reply {
        match self.interception_patterns(state) {
            patterns if patterns.is_empty() => session.send(DisableParams {}),
            patterns => session.send(EnableParams { patterns: Some(patterns), handle_auth_requests: None }),
        }
    }

    pub(super) fn request_paused(&self, session: &Session, paused: Paused) {
        let Paused { request_id: id, network_id, frame_id, resource_type: kind, request } = paused;
        let mut state = self.state();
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
        if self.0.context.options.conditions.block.iter().any(|blocked| resource_type(*blocked).as_ref() == kind) {
            session.send(FailRequestParams::new(id, ErrorReason::BlockedByClient));
            return;
        }
        let held = HeldRequest { session: session.clone(), url: request.url.clone(), headers: request.headers.clone() };
        if !state.watches(Watch::Routes) {
            return drop(proceed(&state, ContinueRequestParams::new(id), held, false));
        }
        let Request { url, method, headers, post_data_entries } = request;
        let route = || PageEvent::Route {
            tab_id: self.id(),
            route_id: id.clone(),
            request_id: network_id,
            frame_id: frame_id.and_then(|id| state.frames.number_of(&id)),
            resource_type: kind,
            url,
            method,
            headers,
            post_data_entries,
        };
        let has_room = state.tenancy.as_ref().is_some_and(|tenancy| tenancy.held_requests.len() < MAX_HELD_REQUESTS);
        if has_room
            && state.emit(route)
            && let Some(tenancy) = &mut state.tenancy
        {
            tenancy.held_requests.insert(id, held);
        } else {
            // The script may have meant to stop it, so it does not go through unseen.
            session.send(FailRequestParams::new(id, ErrorReason::Failed));
        }
    }

    pub async fn answer_route(&self, id: String, answer: RouteAnswer) -> Result<(), Fault> {
        let reply = {
            let mut state = self.state();
            let held = state.tenancy.as_ref().and_then(|tenancy| tenancy.held_requests.get(&id).cloned());
            let Some(mut held) = held else { return Ok(()) };
            let reply = match answer {
                RouteAnswer::Abort { reason } => {
                    let unknown = |_| Fault::bad_input(format!("'{reason:.40}' is no reason to abort; use 'failed'"));
                    held.session
                        .send(FailRequestParams::new(id.clone(), reason.parse::<ErrorReason>().map_err(unknown)?))
                }
                RouteAnswer::Fulfill { status, headers, base64 } => held.session.send(FulfillRequestParams {
                    response_headers: Some(entries(headers)),
                    body: Some(base64.into()),
                    // Chromium refuses a status that it has no phrase for.
                    response_phrase:
                        (!matches!(status, 200..=206 | 300..=304 | 307 | 308 | 400..=417 | 429 | 500..=505))
                            .then(|| " ".to_owned()),
                    ..FulfillRequestParams::new(id.clone(), status)
                }),
                RouteAnswer::Continue { url, method, headers, base64 } => {
                    let url = url.map(|url| web_url(&url).map(String::from)).transpose()?;
                    let replaced = headers.is_some();
                    held.url = url.clone().unwrap_or(held.url);
                    held.headers = headers.unwrap_or(held.headers);
                    let post_data = base64.map(Into::into);
                    let command =
                        ContinueRequestParams { url, method, post_data, ..ContinueRequestParams::new(id.clone()) };
                    proceed(&state, command, held, replaced)
                }
            };
            state.tenancy.as_mut().map(|tenancy| tenancy.held_requests.remove(&id));
            reply
        };
        match reply.await {
            // The page gave the request up meanwhile.
            Err(fault) if fault.code == Code::TARGET_CHANGED || fault.message.contains("InterceptionId") => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    pub(super) fn release_held_requests(&self) {
        let mut state = self.state();
        let held = state.tenancy.as_mut().map(|tenancy| std::mem::take(&mut tenancy.held_requests));
        for (id, request) in held.into_iter().flatten() {
            proceed(&state, ContinueRequestParams::new(id), request, false);
        }
    }
}

/// Lets a request go on, with its origin's headers. Chromium does not carry these over a redirect.
fn proceed(state: &State, command: ContinueRequestParams, held: HeldRequest, mut changed: bool) -> Reply {
    let HeldRequest { session, url, mut headers } = held;
    let origin = Url::parse(&url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let origins = state.tenancy.iter().flat_map(|tenancy| &tenancy.tenant.origin_headers);
    for (name, value) in origins.filter(|(other, _)| *other == origin).flat_map(|(_, added)| added) {
        headers.retain(|other, _| !other.eq_ignore_ascii_case(name));
        headers.insert(name.clone(), value.clone());
        changed = true;
    }
    session.send(ContinueRequestParams { headers: changed.then(|| entries(headers)), ..command })
}
