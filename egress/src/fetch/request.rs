//! A request, and what the Fetch standard makes of it on a redirect.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use http_body_util::Full;
use tabwarden_protocol::{Code, Fault, syscall::HttpMethod};
use url::{Position, Url};

use super::coding;
use crate::upstream::Credentials;

const USER_AGENT: &str = concat!("Mozilla/5.0 (compatible; tabwarden/", env!("CARGO_PKG_VERSION"), ")");

/// These would change how the connection works, which is ours.
const REFUSED_HEADERS: &[&str] =
    &["expect", "proxy-authorization", "proxy-connection", "trailer", "transfer-encoding", "upgrade"];
/// These are made for each request of a redirect chain.
const DERIVED_HEADERS: &[&str] = &["content-length", "host"];
const BODY_HEADERS: &[&str] = &["content-encoding", "content-language", "content-location", "content-type"];
const CREDENTIAL_HEADERS: &[&str] = &["authorization", "cookie"];

pub struct Request {
    pub url: Url,
    pub method: HttpMethod,
    pub headers: Vec<(String, String)>,
    /// Refused with GET or HEAD.
    pub body: Option<Bytes>,
    /// With 0, a redirect is the response.
    pub max_redirects: Option<u32>,
}

impl Request {
    pub fn get(url: Url) -> Self {
        Self { url, method: HttpMethod::Get, headers: Vec::new(), body: None, max_redirects: None }
    }

    pub(super) fn refuse_ignored(&self) -> Result<(), Fault> {
        let body_bytes = self.body.as_ref().map_or(0, Bytes::len);
        if body_bytes > 0 && !self.takes_body() {
            return Err(Fault::bad_input(format!("a {} has no body; add method: 'POST'", self.method.as_str())));
        }
        for (name, value) in &self.headers {
            let is_kept = match &*name.to_ascii_lowercase() {
                "host" => value.trim().eq_ignore_ascii_case(&self.url[Position::BeforeHost..Position::AfterPort]),
                "content-length" => value.trim().parse() == Ok(body_bytes),
                name => !REFUSED_HEADERS.contains(&name),
            };
            if !is_kept {
                let why = "it follows from the URL, the body and the connection";
                return Err(Fault::bad_input(format!("the header {name} cannot be set, since {why}; remove it")));
            }
        }
        Ok(())
    }

    pub(super) fn own_cookies(&self) -> Option<String> {
        let own = self.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("cookie"));
        own.map(|(_, value)| value.clone()).reduce(|first, next| format!("{first}; {next}"))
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
        let cookies: Vec<_> = headers.get_all(header::COOKIE).iter().map(HeaderValue::as_bytes).collect();
        let cookies = cookies.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&b"; "[..]);
        headers.extend(own);
        headers.remove(header::COOKIE);
        if let Some(cookies) = HeaderValue::try_from(cookies).ok().filter(|cookies| !cookies.is_empty()) {
            headers.insert(header::COOKIE, cookies);
        }
        headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        // A part of a compressed body could not be decompressed.
        let accepted = if headers.contains_key(header::RANGE) { "identity" } else { coding::ACCEPTED };
        headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static(accepted));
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

    pub(super) fn takes_body(&self) -> bool {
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
        if ![REFUSED_HEADERS, DERIVED_HEADERS].iter().any(|names| names.contains(&name.as_str())) {
            map.append(name, value);
        }
    }
    Ok(map)
}
