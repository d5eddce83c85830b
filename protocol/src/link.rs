//! Links: resolved as a browser resolves them, and told apart by the page that they lead to.

use encoding_rs::Encoding;
use url::{ParseError, Position, Url};

/// Parameters that carry a session or a campaign, and never choose a page.
const VISITOR_PARAMETERS: [&str; 11] =
    ["jsessionid", "phpsessid", "cfid", "cftoken", "oscsid", "zenid", "gclid", "fbclid", "msclkid", "mc_eid", "_ga"];
const VISITOR_PREFIXES: [&str; 2] = ["aspsessionid", "utm_"];
/// These may also name a story or a talk, so they count only with a value as long as a session's.
const AMBIGUOUS_PARAMETERS: [&str; 4] = ["sid", "sessid", "sessionid", "session_id"];
const SESSION_ID_CHARS: usize = 26;

/// What the links of a document are relative to.
#[derive(Clone)]
pub struct LinkBase {
    pub url: Option<Url>,
    /// The document's, in which a link's query is sent.
    pub encoding: &'static Encoding,
}

impl LinkBase {
    /// An unknown `charset` counts as UTF-8.
    pub fn new(url: Option<Url>, charset: &str) -> Self {
        Self { url, encoding: Encoding::for_label(charset.as_bytes()).unwrap_or(encoding_rs::UTF_8) }
    }

    pub fn resolve(&self, link: &str) -> Result<Url, ParseError> {
        Url::options()
            .base_url(self.url.as_ref())
            .encoding_override(Some(&|query| self.encoding.encode(query).0))
            .parse(link)
    }
}

/// The fragment, if it is the route of a single-page application and not an anchor.
pub fn route_of(url: &Url) -> Option<&str> {
    url.fragment().filter(|route| route.starts_with(['/', '!']) && !route.trim_start_matches(['/', '!']).is_empty())
}

/// One spelling of percent-encoded text: unreserved characters stand for themselves, and escapes are in upper case.
pub fn normalize_escapes(text: &str) -> String {
    let (mut normal, mut rest) = (String::with_capacity(text.len()), text.as_bytes());
    while let [first, after @ ..] = rest {
        let digits = after.get(..2).filter(|digits| *first == b'%' && digits.iter().all(u8::is_ascii_hexdigit));
        let escaped = digits.and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
        let byte = escaped.unwrap_or(*first);
        let is_delimiter = escaped.is_none() && b":/?#[]@!$&()*+,;=".contains(&byte);
        if is_delimiter || byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            normal.push(byte.into());
        } else {
            normal += percent_encoding::percent_encode_byte(byte);
        }
        rest = if escaped.is_some() { &after[2..] } else { after };
    }
    normal
}

fn is_about_the_visitor(pair: &str) -> bool {
    let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
    let name = name.to_ascii_lowercase();
    let is_token = value.len() >= SESSION_ID_CHARS && value.bytes().all(|byte| byte.is_ascii_alphanumeric());
    VISITOR_PARAMETERS.contains(&&*name)
        || VISITOR_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || is_token && AMBIGUOUS_PARAMETERS.contains(&&*name)
}

/// The same for two spellings of one page's address. It is for comparing, not for loading.
pub fn page_identity(url: &Url) -> String {
    let without_session = |segment: &str| {
        let mut parts = segment.split(';');
        let name = parts.next().into_iter();
        name.chain(parts.filter(|part| !is_about_the_visitor(part))).collect::<Vec<_>>().join(";")
    };
    // ASP.NET keeps a session in a segment of its own.
    let is_session = |segment: &&str| segment.starts_with("(S(") && segment.ends_with("))");
    let path = normalize_escapes(url.path());
    let path: Vec<_> = path.split('/').filter(|segment| !is_session(segment)).map(without_session).collect();
    let query = normalize_escapes(url.query().unwrap_or_default()).replace("%20", "+");
    let query =
        query.replace("%5B", "[").replace("%5D", "]").replace("%2F", "/").replace("%3A", ":").replace("%2C", ",");
    let mut pairs: Vec<_> = query.split('&').filter(|pair| !pair.is_empty() && !is_about_the_visitor(pair)).collect();
    // The order of one name's values can matter.
    pairs.sort_by_key(|pair| pair.split('=').next());
    let route = route_of(url).map(normalize_escapes).unwrap_or_default();
    let (host, port) =
        (url[..Position::AfterHost].trim_end_matches('.'), &url[Position::AfterHost..Position::AfterPort]);
    format!("{host}{port}{}?{}#{route}", path.join("/"), pairs.join("&"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_address_are_one_page_and_no_others() {
        let identity = |path: &str| page_identity(&Url::parse("http://a.test/").unwrap().join(path).unwrap());
        for (one, other) in [
            ("/~a/%c3%a9", "HTTP://A.test.:80/%7Ea/é?#top"),
            ("/?a=1&b=x+y", "/?b=x%20y&&a=1"),
            ("/?a[]=/b", "/?a%5B%5D=%2fb"),
            ("/a/b?c=1", "/a;JSESSIONID=S1/b;jsessionid=2?c=1&PHPSESSID=x&utm_source=mail"),
            ("/a", "/(S(lit3py55t21z5v55vlm25s55))/a?sid=0123456789abcdef0123456789abcdef"),
            ("/", "/#/"),
        ] {
            assert_eq!(identity(one), identity(other));
        }
        for (one, other) in [
            ("/a", "/a/"),
            ("/a", "/A"),
            ("/a/b", "/a%2Fb"),
            ("/a+b", "/a%20b"),
            ("/?a=1&b=2", "/?a=1%26b=2"),
            ("/?a=%2B", "/?a=+"),
            ("/?a=1&a=2", "/?a=2&a=1"),
            ("/?sid=17", "/?sid=18"),
            ("/a;v=1", "/a;v=2"),
            ("/#/a", "/#/b"),
            ("/#!/a", "/"),
        ] {
            assert_ne!(identity(one), identity(other));
        }
    }

    #[test]
    fn only_a_query_is_sent_in_the_encoding_of_its_page() {
        let base = LinkBase::new("http://a.test/b/".parse().ok(), "windows-1251");
        assert_eq!(base.resolve("я?q=чай#я").unwrap().as_str(), "http://a.test/b/%D1%8F?q=%F7%E0%E9#%D1%8F");
    }
}
