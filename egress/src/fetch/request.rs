//! A request, and what the Fetch standard makes of it on a redirect.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use http_body_util::Full;
use tabwarden_protocol::{Code, Fault, syscall::HttpMethod};
use url::Url;

use crate::upstream::Credentials;

const USER_AGENT: &str = concat!("Mozilla/5.0 (compatible; tabwarden/", env!("CARGO_PKG_VERSION"), ")");

/// These describe the connection, which is ours. As in a browser, a caller's are ignored.
const TRANSPORT_HEADERS: &[&str] = &[
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
const BODY_HEADERS: &[&str] = &["content-encoding", "content-language", "content-location", "content-type"];
const CREDENTIAL_HEADERS: &[&str] = &["authorization", "cookie"];

pub struct Request {
    pub url: Url,
    pub method: HttpMethod,
    pub headers: Vec<(String, String)>,
    /// Not sent with GET or HEAD.
    pub body: Option<Bytes>,
}

impl Request {
    pub fn get(url: Url) -> Self {
        Self { url, method: HttpMethod::Get, headers: Vec::new(), body: None }
    }

    /// Leaves the URL as it is sent: with no user, password or fragment.
    pub(super) fn take_credentials_from_url(&mut self) {
        if let Some(credentials) = Credentials::of(&self.url) {
            if !self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
                self.headers.push(("authorization".into(), credentials.basic()));
            }
            // These fail only for a URL with no host, which has no credentials.
            _ = (self.url.set_username(""), self.url.set_password(None));
        }
        self.url.set_fragment(None);
    }

    pub(super) fn redirect(&mut self, status: u16, location: &str) -> Result<(), Fault> {
        let next =
            self.url.join(location).ok().filter(|url| !matches!(url.scheme(), "ws" | "wss")).ok_or_else(|| {
                let host = self.url.host_str().unwrap_or("");
                Fault::new(
                    Code::FETCH_FAILED,
                    format!("{host} redirected to '{location:.200}', which cannot be fetched"),
                )
            })?;
        if matches!(status, 301 | 302) && self.method == HttpMethod::Post || status == 303 && self.takes_body() {
            (self.method, self.body) = (HttpMethod::Get, None);
            self.remove(BODY_HEADERS);
        }
        if next.origin() != self.url.origin() {
            self.remove(CREDENTIAL_HEADERS);
        }
        self.url = next;
        Ok(())
    }

    pub(super) fn message(&self, added: Vec<(String, String)>) -> Result<http::Request<Full<Bytes>>, Fault> {
        let own = header_map(&self.headers)?;
        let mut headers = header_map(&added)?;
        let cookies = headers.get_all(header::COOKIE).iter().chain(own.get_all(header::COOKIE));
        let cookies = cookies.map(HeaderValue::as_bytes).collect::<Vec<_>>().join(&b"; "[..]);
        headers.extend(own);
        if let Some(cookies) = HeaderValue::try_from(cookies).ok().filter(|cookies| !cookies.is_empty()) {
            headers.insert(header::COOKIE, cookies);
        }
        headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        // A part of a compressed body could not be decompressed.
        if headers.contains_key(header::RANGE) {
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        let body = self.body.clone().filter(|_| self.takes_body()).unwrap_or_default();
        if matches!(self.method, HttpMethod::Post | HttpMethod::Put | HttpMethod::Patch) {
            headers.insert(header::CONTENT_LENGTH, body.len().into());
        }
        let message = http::Request::builder().method(self.method.as_str()).uri(self.url.as_str());
        let mut message = message
            .body(Full::new(body))
            .map_err(|error| Fault::bad_input(format!("the URL {:.200} cannot be sent: {error}", self.url.as_str())))?;
        *message.headers_mut() = headers;
        Ok(message)
    }

    fn takes_body(&self) -> bool {
        !matches!(self.method, HttpMethod::Get | HttpMethod::Head)
    }

    fn remove(&mut self, names: &[&str]) {
        self.headers.retain(|(name, _)| !names.iter().any(|removed| removed.eq_ignore_ascii_case(name)));
    }
}

fn header_map(headers: &[(String, String)]) -> Result<HeaderMap, Fault> {
    /// Far below the number at which a `HeaderMap` panics.
    const MAX_HEADERS: usize = 1000;
    if headers.len() > MAX_HEADERS {
        return Err(Fault::bad_input(format!("a request has at most {MAX_HEADERS} headers")));
    }
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let name = HeaderName::try_from(name).map_err(|_| {
            Fault::bad_input(format!("'{name:.60}' is not a header name; use letters, digits and hyphens"))
        })?;
        // The value may be a secret, so the error leaves it out.
        let value = HeaderValue::try_from(value.trim_ascii()).map_err(|_| {
            Fault::bad_input(format!("the header {name} holds a line break or a control character; remove it"))
        })?;
        if !TRANSPORT_HEADERS.contains(&name.as_str()) {
            map.append(name, value);
        }
    }
    Ok(map)
}
