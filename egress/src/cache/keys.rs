//! Which requests may be given one answer.

use std::collections::HashSet;

use ring::digest::{Context, SHA256};
use tabwarden_protocol::{Attempt, CacheRequest, CachedResponse, json::to_json};

/// They differ by client or by request, and do not choose the answer.
const AMBIENT_HEADERS: [&str; 17] = [
    "accept-encoding",
    "baggage",
    "cache-control",
    "connection",
    "content-length",
    "host",
    "newrelic",
    "pragma",
    "priority",
    "request-id",
    "sentry-trace",
    "traceparent",
    "tracestate",
    "upgrade-insecure-requests",
    "x-correlation-id",
    "x-request-id",
    "x-trace-id",
];
const USUAL_ACCEPTS: [&str; 4] = ["*/*", "text/html,", "text/css,", "image/"];
const USUAL_LANGUAGES: &str = "en-US,en;q=0.9";
/// Analytics scripts make these up anew in each context.
const VISITOR_COOKIES: [&str; 12] =
    ["_ga", "_gid", "_gcl_", "__utm", "_fbp", "_hj", "_pk_", "_uet", "_clck", "_clsk", "ajs_", "_dd_s"];
const STATIC_TYPES: [&str; 5] = ["text/css", "javascript", "image/", "font", "application/wasm"];

pub type Key = [u8; 32];

fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Key {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&part.len().to_le_bytes());
        context.update(part);
    }
    context.finish().as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

/// Who, within one identity, is given an answer again.
#[derive(Clone, Copy)]
pub enum Audience {
    SameCookies,
    /// A style sheet or the like, which its server says is the same for all.
    Anyone,
    /// It sets a cookie, and two rows must not share a session on the site.
    SameRow,
    /// The same answer, for when there is no site.
    AnyRowOffline,
}

impl Audience {
    pub const ALL: [Self; 4] = [Self::SameCookies, Self::Anyone, Self::SameRow, Self::AnyRowOffline];

    pub fn of(response: &CachedResponse) -> &'static [Self] {
        let header = |name: &str| {
            let values = response.headers.iter().filter(|(other, _)| other == name);
            values.map(|(_, value)| value.to_ascii_lowercase()).collect::<String>()
        };
        let control = header("cache-control");
        let is_static = STATIC_TYPES.iter().any(|kind| header("content-type").contains(kind))
            && (control.contains("max-age") || !header("etag").is_empty() || !header("last-modified").is_empty())
            && !(control.contains("private") || control.contains("no-store") || header("vary").contains("cookie"));
        match () {
            () if !header("set-cookie").is_empty() => &[Self::SameRow, Self::AnyRowOffline],
            () if is_static => &[Self::Anyone],
            () => &[Self::SameCookies],
        }
    }
}

/// One attempt.
pub struct Requester {
    identity: Key,
    row: Key,
    /// Those of `--setup`, which are new in each run and stand for the same user.
    sign_in_cookies: HashSet<String>,
}

/// Of one request.
pub struct Keys {
    /// Without what only says where the job has been.
    request: Key,
    history: Key,
    row: Key,
}

impl Requester {
    pub fn of(attempt: &Attempt, owner: &str) -> Self {
        let (identity, emulation) = (&attempt.identity, &attempt.plan.emulation);
        let (signed_in, profile) =
            if identity.is_renewable { (identity.state.as_ref(), None) } else { (None, identity.state.as_ref()) };
        let described = to_json(&(owner, profile, &emulation.locale));
        let cookies = signed_in.iter().flat_map(|state| &state.cookies);
        Self {
            identity: digest([described.get().as_bytes()]),
            row: digest([to_json(&attempt.input).get().as_bytes()]),
            sign_in_cookies: cookies.map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect(),
        }
    }

    pub fn keys(&self, CacheRequest { method, url, headers, body, .. }: &CacheRequest, has_rule: bool) -> Keys {
        let is_page =
            |(name, value): &(String, String)| name.eq_ignore_ascii_case("accept") && value.starts_with("text/html,");
        let is_page = headers.iter().any(is_page);
        let (mut chosen, mut history) = (Vec::new(), Vec::new());
        for (name, value) in headers {
            match &*name.to_ascii_lowercase() {
                "cookie" => history.extend(value.split(';').map(str::trim).filter(|pair| self.tells_anything(pair))),
                "referer" if is_page => {}
                "referer" => history.push(value),
                "accept" if USUAL_ACCEPTS.iter().any(|usual| value.starts_with(usual)) => {}
                "accept-language" if value == USUAL_LANGUAGES => {}
                name if name.starts_with("sec-") || AMBIENT_HEADERS.contains(&name) => {}
                name => chosen.push(format!("{name}: {value}")),
            }
        }
        chosen.sort();
        history.sort_unstable();
        // jQuery adds the time, to get past caches.
        let is_time =
            |pair: &&str| pair.strip_prefix("_=").is_some_and(|it| it.len() >= 13 && it.parse::<u64>().is_ok());
        let query =
            url.query().unwrap_or_default().split('&').filter(|pair| !is_time(pair)).collect::<Vec<_>>().join("&");
        let address = &url[..url::Position::AfterPath];
        let fixed =
            [&self.identity[..], &[has_rule.into()], method.as_bytes(), address.as_bytes(), query.as_bytes(), body];
        Keys {
            request: digest(fixed.into_iter().chain(chosen.iter().map(String::as_bytes))),
            history: digest(history.into_iter().map(str::as_bytes)),
            row: self.row,
        }
    }

    fn tells_anything(&self, cookie: &str) -> bool {
        !self.sign_in_cookies.contains(cookie) && !VISITOR_COOKIES.iter().any(|start| cookie.starts_with(start))
    }
}

impl Keys {
    pub fn of(&self, audience: Audience, is_from_browser: bool, repeat: u32) -> Key {
        let (history, row): (&[u8], &[u8]) = match audience {
            Audience::Anyone => (&[], &[]),
            Audience::SameCookies | Audience::AnyRowOffline => (&self.history, &[]),
            Audience::SameRow => (&self.history, &self.row),
        };
        digest([&self.request[..], history, row, &[audience as u8, is_from_browser.into()], &repeat.to_le_bytes()])
    }
}
