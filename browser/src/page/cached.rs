//! A page's requests under `--cache`: each is answered from the cache, or held again when its response has come.

use std::{collections::VecDeque, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide_cdp::cdp::browser_protocol::{
    fetch::{ContinueRequestParams, FailRequestParams, FulfillRequestParams, GetResponseBodyParams, HeaderEntry},
    network::ErrorReason,
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use tabwarden_protocol::{
    CacheRequest, CachedResponse, Keep, LARGEST_CACHED_BODY, Lookup, ResponseCache, is_cacheable, syscall::Headers,
};

use super::intercept::phrase_of;
use crate::transport::Session;

/// The browser does not report the end of every request, so the oldest are given up.
const MOST_UNDER_WAY: usize = 256;
const MOST_WAITING_BYTES: usize = 2 * LARGEST_CACHED_BODY;
/// The browser hands over a body only once it has ended, and these may never end.
const STREAMS: [&str; 7] = ["event-stream", "ndjson", "stream+json", "multipart/", "grpc", "video/", "audio/"];

/// The answers that one holder's page is waiting to keep.
pub(super) struct Recorder {
    cache: Arc<dyn ResponseCache>,
    under_way: Mutex<VecDeque<Recording>>,
}

/// Its parts come in any order.
struct Recording {
    /// The hops of a redirect share it.
    network_id: String,
    /// This hop's own.
    id: String,
    keep: Keep,
    response: Option<CachedResponse>,
    /// The status and the cookies on the wire. A held response comes without its cookies.
    wire: Option<(u16, Vec<String>)>,
    is_whole: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body {
    body: String,
    base64_encoded: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireHeaders {
    request_id: String,
    status_code: u16,
    headers: Headers,
}

impl Recorder {
    pub fn new(cache: Arc<dyn ResponseCache>) -> Arc<Self> {
        Arc::new(Self { cache, under_way: Mutex::default() })
    }

    pub fn note_write(&self) {
        self.cache.note_write();
    }

    /// Changes the oldest recording that `is_meant`, and stores it if it is then complete.
    fn update(&self, is_meant: impl Fn(&Recording) -> bool, change: impl FnOnce(&mut Recording)) {
        let mut under_way = self.under_way.lock();
        let Some(at) = under_way.iter().position(is_meant) else { return };
        change(&mut under_way[at]);
        if let Recording { response: Some(_), wire: Some(_), is_whole: true, .. } = under_way[at]
            && let Some(Recording { keep, response: Some(mut response), wire: Some((status, cookies)), .. }) =
                under_way.remove(at)
            && status == response.status
        {
            response.headers.retain(|(name, _)| name != "set-cookie");
            response.headers.extend(cookies.into_iter().map(|cookie| ("set-cookie".to_owned(), cookie)));
            keep(response);
        }
        let bytes =
            |all: &VecDeque<Recording>| all.iter().flat_map(|it| &it.response).map(|it| it.body.len()).sum::<usize>();
        while bytes(&under_way) > MOST_WAITING_BYTES {
            under_way.pop_front();
        }
    }

    /// Answers a held request, or lets it go on with `command`.
    pub fn serve(
        self: Arc<Self>,
        session: Session,
        network_id: String,
        request: CacheRequest,
        command: ContinueRequestParams,
    ) {
        let lookup = self.cache.clone().look_up(request);
        tokio::spawn(async move {
            match lookup.await {
                Lookup::Hit(CachedResponse { status, headers, body }) => session.send(FulfillRequestParams {
                    response_headers: Some(
                        headers.into_iter().map(|(name, value)| HeaderEntry::new(name, value)).collect(),
                    ),
                    body: Some(BASE64_STANDARD.encode(body).into()),
                    response_phrase: Some(phrase_of(status).to_owned()),
                    ..FulfillRequestParams::new(command.request_id, status)
                }),
                Lookup::Miss(keep) => {
                    let (id, mut under_way) = (command.request_id.inner().clone(), self.under_way.lock());
                    let excess = under_way.len().saturating_sub(MOST_UNDER_WAY);
                    under_way.drain(..excess);
                    under_way.push_back(Recording {
                        network_id,
                        id,
                        keep,
                        response: None,
                        wire: None,
                        is_whole: false,
                    });
                    session.send(ContinueRequestParams { intercept_response: Some(true), ..command })
                }
                Lookup::Bypass => session.send(command),
            };
        });
    }

    /// Reads a held response, and lets it go on. `status` is `None` if the request has failed.
    pub fn record(self: Arc<Self>, session: Session, id: String, status: Option<u16>, headers: Vec<HeaderEntry>) {
        let header = |name: &str| {
            headers.iter().find(|header| header.name.eq_ignore_ascii_case(name)).map_or("", |it| &it.value)
        };
        let is_stream = STREAMS.iter().any(|kind| header("content-type").contains(kind));
        let is_large = header("content-length").parse().is_ok_and(|bytes: usize| bytes > LARGEST_CACHED_BODY);
        let go_on = ContinueRequestParams::new(id.clone());
        let Some(status) = status.filter(|status| is_cacheable(*status) && !is_stream && !is_large) else {
            self.under_way.lock().retain(|recording| recording.id != id);
            return drop(session.send(go_on));
        };
        tokio::spawn(async move {
            let has_body = status < 300 && status != 204;
            let body = match has_body {
                false => Some(Vec::new()),
                true => match session.send(GetResponseBodyParams::new(id.clone())).decode().await {
                    Ok(Body { body, base64_encoded: true }) => BASE64_STANDARD.decode(body).ok(),
                    Ok(Body { body, .. }) => Some(body.into_bytes()),
                    Err(_) => return drop(session.send(FailRequestParams::new(id, ErrorReason::ConnectionAborted))),
                },
            };
            let headers = headers.into_iter().map(|header| (header.name, header.value));
            let response = body.map(|body| CachedResponse::unpacked(status, headers, body));
            // Only the end of its loading tells whether a body is whole.
            self.update(|recording| recording.id == id, |it| (it.response, it.is_whole) = (response, !has_body));
            session.send(go_on);
        });
    }

    /// `params` are those of `Network.responseReceivedExtraInfo`.
    pub fn hear_wire_headers(&self, params: &RawValue) {
        let Ok(WireHeaders { request_id, status_code, headers }) = serde_json::from_str(params.get()) else { return };
        let cookies = headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("set-cookie"));
        let wire = Some((status_code, cookies.flat_map(|(_, lines)| lines.lines()).map(str::to_owned).collect()));
        self.update(
            |recording| recording.network_id == request_id && recording.wire.is_none(),
            |recording| recording.wire = wire,
        );
    }

    pub fn loading_ended(&self, network_id: &str, is_whole: bool) {
        let is_meant = |recording: &Recording| recording.network_id == network_id && !recording.is_whole;
        match is_whole {
            true => self.update(is_meant, |recording| recording.is_whole = true),
            false => self.under_way.lock().retain(|recording| !is_meant(recording)),
        }
    }
}
