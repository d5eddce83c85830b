//! A response whose body is still to be read.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use http::{HeaderValue, header};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tabwarden_config::Limit;
use tabwarden_protocol::{Code, Fault};
use tower_http::decompression::DecompressionBody;
use url::Url;

use super::root_cause;

pub(super) type Body = DecompressionBody<Incoming>;

pub struct Response {
    /// After all redirects.
    pub url: Url,
    pub status: u16,
    /// With lower-case names, and without `set-cookie`. Repeated headers are joined.
    pub headers: BTreeMap<String, String>,
    body: Body,
}

impl Response {
    pub(super) fn new(url: Url, response: http::Response<Body>) -> Self {
        let (head, body) = response.into_parts();
        let joined = |name| head.headers.get_all(name).iter().map(text_of).collect::<Vec<_>>().join(", ");
        let names = head.headers.keys().filter(|name| **name != header::SET_COOKIE);
        let headers = names.map(|name| (name.to_string(), joined(name))).collect();
        Self { url, status: head.status.as_u16(), headers, body }
    }

    /// The next part of the decompressed body. A body that is cut short is an error.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        // A few compressed bytes can give chunks for a long time without touching a socket.
        tokio::task::consume_budget().await;
        while let Some(frame) = self.body.frame().await {
            let frame = frame.map_err(|error| {
                let (host, cause) = (self.url.host_str().unwrap_or(""), root_cause(&*error));
                Fault::new(Code::FETCH_FAILED, format!("the response from {host} is cut or damaged: {cause}")).passing()
            })?;
            if let Ok(bytes) = frame.into_data() {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }

    /// The rest of the body. It stops reading as soon as the body is known to pass `limit`.
    pub async fn bytes(&mut self, limit: Limit) -> Result<Vec<u8>, Fault> {
        let too_large = || Fault::too_large("the response's body (`saveTo` streams it to a file instead)", limit);
        if self.body.size_hint().lower() > limit.value {
            return Err(too_large());
        }
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if body.len() + chunk.len() > limit.as_usize() {
                return Err(too_large());
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }
}

pub(super) fn text_of(value: &HeaderValue) -> String {
    String::from_utf8_lossy(value.as_bytes()).into_owned()
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
pub fn retry_after(header: &str) -> Option<Duration> {
    let header = header.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    // With 32 bits, the sum with any instant cannot overflow.
    let seconds = header.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()));
    seconds.or_else(|| httpdate::parse_http_date(header).ok().map(until))
}
