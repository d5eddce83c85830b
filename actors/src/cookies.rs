//! Cookies on the host's side: for requests that no page makes, and for a session that has no browser yet.

use std::{
    cmp::Reverse,
    time::{SystemTime, UNIX_EPOCH},
};

use cookie_store::{CookieDomain, CookiePath, RawCookie};
use tabwarden_protocol::{Cookie, Fault};
use time::{Date, Month};
use url::Url;

/// Chromium's own limits.
const MAX_COOKIES: usize = 3300;
const MAX_COOKIE_BYTES: usize = 4096;
const MAX_AGE_SECONDS: f64 = 400.0 * 86_400.0;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

fn is_live(cookie: &Cookie) -> bool {
    cookie.expires.is_none_or(|expires| expires < 0.0 || expires > now())
}

pub fn is_sent_to(cookie: &Cookie, url: &Url) -> bool {
    // A domain with a leading dot takes in its subdomains; one without is that host alone.
    let domain = cookie.domain.as_deref().unwrap_or_default().to_ascii_lowercase();
    let domain = match domain.strip_prefix('.') {
        Some(suffix) => CookieDomain::Suffix(suffix.to_owned()),
        None => CookieDomain::HostOnly(domain),
    };
    let raw = RawCookie::build(("", "")).secure(cookie.secure).path(cookie.path.as_deref().unwrap_or("/")).build();
    is_live(cookie)
        && domain.matches(url)
        && cookie_store::Cookie::try_from_raw_cookie(&raw, url).is_ok_and(|cookie| cookie.matches(url))
}

pub fn cookie_header(cookies: &[Cookie], url: &Url) -> Option<String> {
    let mut sent: Vec<_> = cookies.iter().filter(|cookie| is_sent_to(cookie, url)).collect();
    sent.sort_by_key(|cookie| Reverse(cookie.path.as_ref().map_or(1, String::len)));
    let pair = |cookie: &&Cookie| match &*cookie.name {
        "" => cookie.value.clone(),
        name => format!("{name}={}", cookie.value),
    };
    (!sent.is_empty()).then(|| sent.iter().map(pair).collect::<Vec<_>>().join("; "))
}

/// The cookie that a response from `url` sets, unless a browser would refuse it.
pub fn parse_set_cookie(header: &str, url: &Url) -> Option<Cookie> {
    let parsed = cookie_store::Cookie::parse(header, url).ok()?;
    let host = url.host_str()?;
    let domain = match &parsed.domain {
        CookieDomain::Suffix(domain) if url.domain().is_some() && psl::domain_str(domain).is_some() => {
            format!(".{domain}")
        }
        CookieDomain::Suffix(domain) if domain != host => return None,
        _ => host.to_owned(),
    };
    let mut attributes = header.split(';').skip(1).filter_map(|attribute| attribute.split_once('='));
    let by_date = attributes.by_ref().filter(|(name, _)| name.trim().eq_ignore_ascii_case("expires"));
    let by_date = by_date.filter_map(|(_, date)| parse_date(date)).last();
    let expires = parsed.max_age().map(|age| now() + age.as_seconds_f64()).or(by_date);
    let cookie = Cookie {
        name: parsed.name().to_owned(),
        value: parsed.value().to_owned(),
        url: None,
        domain: Some(domain),
        path: Some("/".to_owned()),
        expires: None,
        http_only: parsed.http_only() == Some(true),
        secure: parsed.secure() == Some(true),
        same_site: parsed.same_site().map(|same_site| same_site.to_string()),
        ..Cookie::default()
    };
    // Only a secure address may set a secure cookie.
    let is_allowed = cookie.name.len() + cookie.value.len() <= MAX_COOKIE_BYTES && is_sent_to(&cookie, url);
    let is_allowed = is_allowed && (cookie.secure || cookie.same_site.as_deref() != Some("None"));
    // Zero and below would mean a cookie for the session, not one that is over.
    let expires = expires.map(|seconds| seconds.clamp(1.0, now() + MAX_AGE_SECONDS));
    is_allowed.then(|| Cookie { path: Some(String::from(&parsed.path)), expires, ..cookie })
}

/// Seconds since 1970, by section 5.1.1 of RFC 6265. The library knows only four fixed forms.
fn parse_date(text: &str) -> Option<f64> {
    fn number(token: &str, digits: std::ops::RangeInclusive<usize>) -> Option<u16> {
        let end = token.find(|c: char| !c.is_ascii_digit()).unwrap_or(token.len());
        token[..end].parse().ok().filter(|_| digits.contains(&end))
    }
    let clock = |token: &str| {
        let mut fields = token.splitn(3, ':').map(|field| Some(number(field, 1..=2)? as u8));
        Some((fields.next()??, fields.next()??, fields.next()??))
    };
    let month_of = |token: &str| MONTHS.iter().position(|name| token.to_ascii_lowercase().starts_with(name));
    let (mut time, mut day, mut month, mut year) = (None, None, None, None);
    for token in text.split(|c: char| !c.is_ascii_alphanumeric() && c != ':') {
        if time.is_none() && clock(token).is_some() {
            time = clock(token);
        } else if day.is_none() && number(token, 1..=2).is_some() {
            day = number(token, 1..=2);
        } else if month.is_none() && month_of(token).is_some() {
            month = month_of(token);
        } else if year.is_none() {
            year = number(token, 2..=4);
        }
    }
    let year = match year? {
        year @ ..70 => year + 2000,
        year @ ..100 => year + 1900,
        year => year,
    };
    let date = Date::from_calendar_date(year.into(), Month::try_from(month? as u8 + 1).ok()?, day? as u8).ok()?;
    let (hour, minute, second) = time?;
    Some(date.with_hms(hour, minute, second).ok()?.assume_utc().unix_timestamp() as f64)
}

/// A cookie replaces the one that has the same.
fn identity_of(cookie: &Cookie) -> impl PartialEq {
    (&cookie.name, &cookie.domain, &cookie.path, &cookie.partition_key)
}

/// Adds cookies to a jar, as the browser would.
pub fn store(jar: &mut Vec<Cookie>, cookies: Vec<Cookie>) -> Result<(), Fault> {
    for mut cookie in cookies {
        if let Some(url) = cookie.url.take().and_then(|url| Url::parse(&url).ok()) {
            cookie.domain = url.host_str().map(str::to_owned);
            cookie.path.get_or_insert_with(|| CookiePath::default_path(&url).into());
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
        jar.retain(|other| identity_of(other) != identity_of(&cookie));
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
            (&["a=1", "a=; expires=Sunday, 06-Nov-1994 08:49:37 UTC"], SHOP, None),
            (&["a=1", "a=; Expires=Nov 6 94 8:49:37"], SHOP, None),
            (&["a=1", "a=2; Expires=Mon,1 January 2069 00:00:00 +0000"], SHOP, Some("a=2")),
            (&["a=1", "a=2; Expires=Thu, 31 Feb 1970 00:00:00 GMT"], SHOP, Some("a=2")),
            (&["a=1; Max-Age=99999999999999999999; Expires=Thu, 01 Jan 1970 00:00:00 GMT"], SHOP, Some("a=1")),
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
