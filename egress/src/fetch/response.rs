//! A response whose body is still to be read.

use std::{
    collections::BTreeMap,
    error::Error,
    io,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use futures_util::TryStreamExt;
use http::{HeaderValue, header};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use percent_encoding::{CONTROLS, percent_encode};
use tabwarden_config::Limit;
use tabwarden_protocol::{CachedResponse, Code, Fault, Keep, LARGEST_CACHED_BODY, Reason};
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;
use url::Url;

use super::{
    coding::{Coding, Reader, codings_of, unpack},
    root_cause,
};

pub struct Response {
    /// After all redirects.
    pub url: Url,
    pub was_redirected: bool,
    pub status: u16,
    /// With lower-case names, and without `set-cookie`. Repeated headers are joined.
    pub headers: BTreeMap<String, String>,
    pub set_cookies: Vec<String>,
    pub(super) location: Option<String>,
    pub(super) body: Body,
    /// For the cache, with as much of the body as has been read.
    pub(super) recording: Option<(Keep, Vec<u8>)>,
}

pub(super) enum Body {
    Plain(Incoming),
    Packed(Incoming, Vec<Coding>),
    Unpacking(Reader),
    Cached(Bytes),
    /// A read failed or was abandoned before the decoders were ready.
    Lost,
}

impl Response {
    pub(super) fn new(url: Url, response: http::Response<Incoming>, keep: Option<Keep>) -> Self {
        let (head, body) = response.into_parts();
        let joined = |name| head.headers.get_all(name).iter().map(text_of).collect::<Vec<_>>().join(", ");
        let names = head.headers.keys().filter(|name| **name != header::SET_COOKIE);
        let headers: BTreeMap<_, _> = names.map(|name| (name.to_string(), joined(name))).collect();
        let codings = headers.get("content-encoding").map(|header| codings_of(header)).unwrap_or_default();
        let location = head.headers.get(header::LOCATION).filter(|to| !to.is_empty());
        Self {
            url,
            was_redirected: false,
            status: head.status.as_u16(),
            headers,
            set_cookies: head.headers.get_all(header::SET_COOKIE).iter().map(text_of).collect(),
            // The bytes go back as they came, whatever their encoding.
            location: location.map(|to| percent_encode(to.as_bytes(), CONTROLS).to_string()),
            body: if codings.is_empty() { Body::Plain(body) } else { Body::Packed(body, codings) },
            recording: keep.map(|keep| (keep, Vec::new())),
        }
    }

    pub(super) fn cached(url: Url, CachedResponse { status, headers, body }: CachedResponse) -> Self {
        let (cookies, others): (Vec<_>, Vec<_>) = headers.into_iter().partition(|(name, _)| name == "set-cookie");
        let headers = BTreeMap::from_iter(others);
        let (set_cookies, location) =
            (cookies.into_iter().map(|(_, value)| value).collect(), headers.get("location").cloned());
        let body = Body::Cached(body.into());
        Self { url, was_redirected: false, status, headers, set_cookies, location, body, recording: None }
    }

    /// Hands the cache what has been read.
    pub(super) fn keep(&mut self) {
        let Some((keep, body)) = self.recording.take() else { return };
        let mut headers = self.headers.clone();
        headers.extend(self.location.clone().map(|to| ("location".to_owned(), to)));
        let cookies = self.set_cookies.iter().map(|cookie| ("set-cookie".to_owned(), cookie.clone()));
        keep(CachedResponse::unpacked(self.status, headers.into_iter().chain(cookies), body));
    }

    /// The next part of the decompressed body. A body that is cut short is an error.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        // A few compressed bytes can give chunks for a long time without touching a socket.
        tokio::task::consume_budget().await;
        let chunk = self.body.chunk().await.map_err(|error| {
            let (host, cause) = (self.url.host_str().unwrap_or(""), root_cause(&*error));
            let message = format!("the response from {host} is cut or damaged: {cause}");
            Fault::new(Code::FETCH_FAILED, message).with_reason(Reason::CutOff).transient()
        });
        match (&chunk, &mut self.recording) {
            (Ok(None), _) => self.keep(),
            (Ok(Some(bytes)), Some((_, body))) if body.len() < LARGEST_CACHED_BODY => body.extend_from_slice(bytes),
            _ => self.recording = None,
        }
        chunk
    }

    /// The rest of the body. It stops reading as soon as the body is known to pass `limit`.
    pub async fn bytes(&mut self, limit: Limit) -> Result<Vec<u8>, Fault> {
        let too_large = || Fault::too_large("the response's body (`saveTo` streams it to a file instead)", limit);
        if matches!(&self.body, Body::Plain(body) if body.size_hint().lower() > limit.value) {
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

impl Body {
    async fn chunk(&mut self) -> Result<Option<Bytes>, Box<dyn Error + Send + Sync>> {
        if matches!(self, Self::Packed(..))
            && let Self::Packed(body, codings) = std::mem::replace(self, Self::Lost)
        {
            let packed = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
            *self = Self::Unpacking(unpack(Box::pin(packed), &codings).await?);
        }
        match self {
            Self::Plain(body) => {
                while let Some(frame) = body.frame().await {
                    if let Ok(bytes) = frame?.into_data() {
                        return Ok(Some(bytes));
                    }
                }
                Ok(None)
            }
            Self::Unpacking(reader) => {
                let bytes = Bytes::copy_from_slice(reader.fill_buf().await?);
                reader.consume(bytes.len());
                Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
            }
            Self::Cached(bytes) => Ok(Some(std::mem::take(bytes)).filter(|bytes| !bytes.is_empty())),
            Self::Packed(..) | Self::Lost => Err("an earlier read failed".into()),
        }
    }
}

pub(super) fn text_of(value: &HeaderValue) -> String {
    let bytes = value.as_bytes();
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::mem::decode_latin1(bytes).into_owned(), str::to_owned)
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
pub fn retry_after(header: &str) -> Option<Duration> {
    let header = header.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    // With 32 bits, the sum with any instant cannot overflow.
    let seconds = header.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()));
    seconds.or_else(|| httpdate::parse_http_date(header).ok().map(until))
}
