//! Cookies on the host's side: for requests that no page makes, and for a session that has no browser yet.

use std::{
    cmp::Reverse,
    time::{SystemTime, UNIX_EPOCH},
};

use tabwarden_protocol::{Cookie, Fault};
use url::{Host, Url};

/// Chromium's own limits.
const MAX_COOKIES: usize = 3300;
const MAX_COOKIE_BYTES: usize = 4096;

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

fn is_live(cookie: &Cookie) -> bool {
    cookie.expires.is_none_or(|expires| expires < 0.0 || expires > now())
}

/// A domain with a leading dot takes in its subdomains; one without is that host alone.
fn covers(domain: &str, host: &str) -> bool {
    host == domain.trim_start_matches('.') || domain.starts_with('.') && host.ends_with(domain)
}

fn folder_of(url: &Url) -> String {
    url.path().rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty()).unwrap_or("/").to_owned()
}

fn is_secure(url: &Url) -> bool {
    url.scheme() == "https"
        || match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
}

pub fn cookie_header(cookies: &[Cookie], url: &Url) -> Option<String> {
    let host = url.host_str()?;
    let path_of = |cookie: &Cookie| cookie.path.clone().unwrap_or_else(|| "/".to_owned());
    let applies = |cookie: &&Cookie| {
        let path = path_of(cookie);
        is_live(cookie)
            && (!cookie.secure || is_secure(url))
            && cookie.domain.as_deref().is_some_and(|domain| covers(domain, host))
            && url
                .path()
                .strip_prefix(&path)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || path.ends_with('/'))
    };
    let mut sent: Vec<_> = cookies.iter().filter(applies).collect();
    sent.sort_by_key(|cookie| Reverse(path_of(cookie).len()));
    let pairs: Vec<_> = sent.iter().map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect();
    (!pairs.is_empty()).then(|| pairs.join("; "))
}

/// The cookie that a response from `url` sets, unless a browser would refuse it.
pub fn parse_set_cookie(header: &str, url: &Url) -> Option<Cookie> {
    let parsed = cookie::Cookie::parse(header).ok()?;
    let host = url.host_str()?;
    let domain = match parsed.domain().map(str::to_ascii_lowercase).filter(|domain| !domain.is_empty()) {
        Some(domain) if url.domain().is_some() && psl::domain_str(&domain).is_some() => format!(".{domain}"),
        Some(domain) if domain != host => return None,
        _ => host.to_owned(),
    };
    let by_age = parsed.max_age().map(|age| now() + age.as_seconds_f64());
    let expires = by_age.or_else(|| Some(parsed.expires_datetime()?.unix_timestamp() as f64));
    let secure = parsed.secure() == Some(true);
    let fits = parsed.name().len() + parsed.value().len() <= MAX_COOKIE_BYTES;
    (fits && covers(&domain, host) && (!secure || is_secure(url))).then(|| Cookie {
        name: parsed.name().to_owned(),
        value: parsed.value().to_owned(),
        url: None,
        domain: Some(domain),
        path: Some(parsed.path().filter(|path| path.starts_with('/')).map_or_else(|| folder_of(url), str::to_owned)),
        // Zero and below would mean a cookie for the session, not one that is over.
        expires: expires.map(|seconds| seconds.max(1.0)),
        http_only: parsed.http_only() == Some(true),
        secure,
        same_site: parsed.same_site().map(|same_site| same_site.to_string()),
    })
}

/// Adds cookies to a jar, as the browser would.
pub(super) fn store(jar: &mut Vec<Cookie>, cookies: Vec<Cookie>) -> Result<(), Fault> {
    for mut cookie in cookies {
        if let Some(url) = cookie.url.take().and_then(|url| Url::parse(&url).ok()) {
            cookie.domain = url.host_str().map(str::to_owned);
            cookie.path.get_or_insert_with(|| folder_of(&url));
            cookie.secure |= url.scheme() == "https";
        }
        let text = format!("{}{}", cookie.name, cookie.value);
        if cookie.domain.is_none()
            || text.len() > MAX_COOKIE_BYTES
            || text.contains(|c: char| c == ';' || c.is_control())
        {
            let rule =
                "needs a url, or a domain and a path, and at most 4096 bytes with no semicolon or control character";
            return Err(Fault::bad_input(format!("the cookie '{:.100}' {rule}", cookie.name)));
        }
        cookie.path.get_or_insert_with(|| "/".to_owned());
        cookie.expires.get_or_insert(-1.0);
        cookie.same_site.get_or_insert_with(|| "Lax".to_owned());
        jar.retain(|other| (&other.name, &other.domain, &other.path) != (&cookie.name, &cookie.domain, &cookie.path));
        if jar.len() >= MAX_COOKIES {
            jar.remove(0);
        }
        jar.push(cookie);
    }
    jar.retain(is_live);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cookies_go_only_where_a_browser_would_send_them() {
        const SHOP: &str = "https://www.shop.co.uk/cart/view";
        for (set, asked, expected) in [
            (&["a=1"][..], "https://www.shop.co.uk/cart/pay", Some("a=1")),
            (&["a=1"], "https://www.shop.co.uk/cartel", None),
            (&["a=1; Path=/"], "https://sub.www.shop.co.uk/", None),
            (&["a=1; Path=/; Domain=Shop.co.uk"], "https://api.shop.co.uk/", Some("a=1")),
            (&["a=1; Path=/; Domain=shop.co.uk"], "https://myshop.co.uk/", None),
            (&["a=1; Path=/; Domain=co.uk"], "https://other.co.uk/", None),
            (&["a=1; Path=/; Domain=other.co.uk"], "https://other.co.uk/", None),
            (&["a=1; Secure"], "http://www.shop.co.uk/cart", None),
            (&["a=1; Path=/", "b=2"], SHOP, Some("b=2; a=1")),
            (&["a=1", "a=2"], SHOP, Some("a=2")),
            (&["a=1", "a=; Max-Age=0"], SHOP, None),
            (&["a=1", "a=; Expires=Thu, 01 Jan 1970 00:00:00 GMT"], SHOP, None),
        ] {
            let mut jar = Vec::new();
            store(&mut jar, set.iter().filter_map(|header| parse_set_cookie(header, &SHOP.parse().unwrap())).collect())
                .unwrap();
            assert_eq!(cookie_header(&jar, &asked.parse().unwrap()).as_deref(), expected, "{set:?} to {asked}");
        }
    }
}
