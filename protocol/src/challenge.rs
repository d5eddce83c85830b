//! Recognises the pages with which bot-protection services answer in place of a site.

use crate::syscall::Headers;

/// A provider, one of its headers, and the values that mean a challenge. With none, any value does.
const HEADERS: &[(&str, &str, &[&str])] = &[
    ("Cloudflare", "cf-mitigated", &["challenge"]),
    ("AWS WAF", "x-amzn-waf-action", &["challenge", "captcha"]),
    ("Vercel", "x-vercel-mitigated", &["challenge", "deny"]),
    ("SiteGround", "sg-captcha", &["challenge"]),
    ("Bunny Shield", "cdn-challenge", &["true"]),
    ("DataDome", "x-dd-b", &[]),
];

/// Lower-case markup of each provider's interstitial. The scripts that they add to ordinary pages are left out.
const MARKERS: &[(&str, &[&str])] = &[
    ("Cloudflare", &["_cf_chl_opt", "cf-browser-verification", "attention required! | cloudflare", "cf-error-details"]),
    ("DataDome", &["captcha-delivery.com"]),
    ("HUMAN", &["px-captcha", "captcha.px-cdn.net"]),
    ("Imperva", &["incapsula incident id", "_incapsula_resource?cwudnsai", "pardon our interruption"]),
    ("AWS WAF", &["awswafcookiedomainlist", "window.gokuprops", "captcha.awswaf.com"]),
    (
        "Akamai",
        &["errors.edgesuite.net", "errors&#46;edgesuite&#46;net", "sec-if-cpt-container", "/_sec/cp_challenge/"],
    ),
    ("DDoS-Guard", &["/.well-known/ddos-guard/", "<title>ddos-guard</title>"]),
    ("Vercel", &["vercel security checkpoint"]),
    ("Kasada", &["window.kpsdk"]),
    ("Sucuri", &["sucuri_cloudproxy_js", "sucuri website firewall - access denied"]),
    ("SiteGround", &["/.well-known/sgcaptcha/"]),
    ("Fastly", &["<title>client challenge</title>"]),
    ("Anubis", &["id=\"anubis_challenge\""]),
];

/// How much of a body is searched.
pub const SEARCHED_BYTES: usize = 128 << 10;

/// Whether the body of a response with this status can show it to be a challenge. A page that answers 200 and only
/// mentions a provider is none.
pub fn body_matters(status: u16) -> bool {
    matches!(status, 202 | 403 | 429 | 503)
}

/// Whose challenge the response is, if it is one. Header names are in lower case.
pub fn provider(status: u16, headers: &Headers, body: Option<&str>) -> Option<&'static str> {
    let says_so = |name: &str, values: &[&str]| {
        headers.get(name).is_some_and(|given| {
            values.is_empty() || values.iter().any(|value| given.trim().eq_ignore_ascii_case(value))
        })
    };
    if let Some((provider, ..)) = HEADERS.iter().find(|(_, name, values)| says_so(name, values)) {
        return Some(provider);
    }
    let body = body.filter(|_| body_matters(status))?;
    let start = body[..body.floor_char_boundary(SEARCHED_BYTES)].to_ascii_lowercase();
    MARKERS.iter().find(|(_, markers)| markers.iter().any(|marker| start.contains(marker))).map(|(name, _)| *name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_counts_with_any_status_and_markup_only_with_a_refusal() {
        let header = |name: &str, value: &str| Headers::from([(name.to_owned(), value.to_owned())]);
        let (none, interstitial) = (Headers::new(), Some("<script>window._cf_chl_opt = {}</script>"));
        assert_eq!(provider(200, &header("cf-mitigated", "Challenge"), None), Some("Cloudflare"));
        assert_eq!(provider(405, &header("x-amzn-waf-action", "captcha"), None), Some("AWS WAF"));
        assert_eq!(provider(403, &header("server", "cloudflare"), Some("<h1>Members only</h1>")), None);
        assert_eq!(provider(403, &none, interstitial), Some("Cloudflare"));
        assert_eq!(provider(200, &none, interstitial), None);
        assert_eq!(provider(404, &none, interstitial), None);
    }
}
