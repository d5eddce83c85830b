//! A page's requests under `--cache`: each is answered from the cache, or held again when its response has come.

use std::{collections::VecDeque, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide_cdp::cdp::browser_protocol::{
    fetch::{ContinueRequestParams, FailRequestParams, FulfillRequestParams, GetResponseBodyParams, HeaderEntry},
    network::ErrorReason,
};
use parking_lot::Mutex;
use serde::Deserialize;
use tabwarden_protocol::{
    CacheRequest, CachedResponse, Keep, LARGEST_CACHED_BODY, Lookup, ResponseCache, is_cacheable,
};

use super::intercept::phrase_of;
use crate::transport::Session;

/// The browser does not report the end of every request, so the oldest are given up.
const MOST_UNDER_WAY: usize = 256;
const MOST_WAITING_BYTES: usize = 2 * LARGEST_CACHED_BODY;
/// The browser hands over a body only once it has ended, and these may never end.
const STREAMS: [&str; 7] = ["event-stream", "ndjson", "stream+json", "multipart/", "grpc", "video/", "audio/"];

/// The answers that one holder's page is waiting to keep, by the browser's id of their requests.
pub(super) struct Recorder {
    cache: Arc<dyn ResponseCache>,
    under_way: Mutex<VecDeque<(String, Keep, Option<CachedResponse>)>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body {
    body: String,
    base64_encoded: bool,
}

impl Recorder {
    pub fn new(cache: Arc<dyn ResponseCache>) -> Arc<Self> {
        Arc::new(Self { cache, under_way: Mutex::default() })
    }

    pub fn note_write(&self) {
        self.cache.note_write();
    }

    fn remember(&self, entry: (String, Keep, Option<CachedResponse>)) {
        let mut under_way = self.under_way.lock();
        under_way.push_back(entry);
        let bytes = |all: &VecDeque<(_, _, Option<CachedResponse>)>| {
            all.iter().flat_map(|it| &it.2).map(|it| it.body.len()).sum::<usize>()
        };
        while under_way.len() > MOST_UNDER_WAY || bytes(&under_way) > MOST_WAITING_BYTES {
            under_way.pop_front();
        }
    }

    fn take(&self, network_id: &str) -> Option<(String, Keep, Option<CachedResponse>)> {
        let mut under_way = self.under_way.lock();
        under_way.iter().position(|(id, ..)| id == network_id).and_then(|at| under_way.remove(at))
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
                    self.remember((network_id, keep, None));
                    session.send(ContinueRequestParams { intercept_response: Some(true), ..command })
                }
                Lookup::Bypass => session.send(command),
            };
        });
    }

    /// Reads a held response, and lets it go on. `status` is `None` if the request has failed.
    pub fn record(
        self: Arc<Self>,
        session: Session,
        id: String,
        network_id: &str,
        status: Option<u16>,
        headers: Vec<HeaderEntry>,
    ) {
        let header = |name: &str| {
            headers.iter().find(|header| header.name.eq_ignore_ascii_case(name)).map_or("", |it| &it.value)
        };
        let is_stream = STREAMS.iter().any(|kind| header("content-type").contains(kind));
        let is_large = header("content-length").parse().is_ok_and(|bytes: usize| bytes > LARGEST_CACHED_BODY);
        let status = status.filter(|status| is_cacheable(*status) && !is_stream && !is_large);
        let go_on = ContinueRequestParams::new(id.clone());
        let (Some((network_id, keep, _)), Some(status)) = (self.take(network_id), status) else {
            return drop(session.send(go_on));
        };
        let response =
            move |body| CachedResponse::unpacked(status, headers.into_iter().map(|it| (it.name, it.value)), body);
        if status >= 300 || status == 204 {
            keep(response(Vec::new()));
            return drop(session.send(go_on));
        }
        tokio::spawn(async move {
            let Ok(Body { body, base64_encoded }) = session.send(GetResponseBodyParams::new(id.clone())).decode().await
            else {
                return drop(session.send(FailRequestParams::new(id, ErrorReason::ConnectionAborted)));
            };
            let body = if base64_encoded { BASE64_STANDARD.decode(body).ok() } else { Some(body.into_bytes()) };
            // Only the end of its loading tells whether it is whole.
            self.remember((network_id, keep, body.map(response)));
            session.send(go_on);
        });
    }

    pub fn loading_ended(&self, network_id: &str, is_whole: bool) {
        if let Some((_, keep, Some(response))) = self.take(network_id).filter(|_| is_whole) {
            keep(response);
        }
    }
}
