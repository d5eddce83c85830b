//! Recognises a redirect to a sign-in page, by its address and its markup.

use html5gum::{Token, Tokenizer};
use url::{Position, Url, form_urlencoded};

/// Names of sign-in pages, in lower case and without their separators.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "login", "logon", "signin", "signon", "sso", "auth", "authn", "authenticate", "authentication", "authorize", "oauth",
    "oauth2", "openid", "saml", "saml2", "adfs", "idp", "cas", "password",
    "anmelden", "anmeldung", "connexion", "identification", "iniciarsesion", "acceso", "ingresar", "accedi", "entrar",
    "inloggen", "aanmelden", "loggain", "logginn", "logind", "kirjaudu", "logowanie", "zaloguj", "prihlaseni", "giris",
];

/// These also count at either end of a word, as in `ServiceLogin`.
const AFFIXES: [&str; 3] = ["login", "logon", "signin"];

const MOST_WORDS: usize = 4;

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn mentions_sign_in(text: &str) -> bool {
    let words = words(text);
    // That is the title of an article.
    if words.len() > MOST_WORDS {
        return false;
    }
    let is_name = |word: &str| NAMES.contains(&word);
    let has_affix = |word: &str| AFFIXES.iter().any(|affix| word.ends_with(affix) || word.starts_with(affix));
    words.iter().any(|word| is_name(word) || has_affix(word) && !word.starts_with("signing"))
        || words.windows(2).any(|pair| is_name(&pair.concat()))
}

/// The path, with the route of an application that keeps one in the query or the fragment.
fn route(url: &Url) -> String {
    const ROUTE_PARAMETERS: [&str; 10] =
        ["action", "controller", "do", "mode", "p", "page", "r", "route", "title", "view"];
    let in_query = url.query_pairs().filter(|(name, _)| ROUTE_PARAMETERS.contains(&&**name)).map(|(_, value)| value);
    let in_fragment = url.fragment().and_then(|fragment| fragment.split('?').next()).map(Into::into);
    [url.path().into()].into_iter().chain(in_query).chain(in_fragment).collect::<Vec<_>>().join("/")
}

fn is_sign_in_host(url: &Url) -> bool {
    url.domain().and_then(|domain| domain.split('.').next()).is_some_and(|label| NAMES.contains(&label))
}

/// Stricter than `mentions_sign_in`, since an article about signing in can be behind a sign-in too.
pub fn is_sign_in_page(url: &Url) -> bool {
    let route = route(url);
    let last = route.rsplit('/').find(|segment| !segment.is_empty()).unwrap_or_default();
    let name = words(last.split('.').next().unwrap_or_default()).concat();
    is_sign_in_host(url) || NAMES.contains(&name.as_str()) || AFFIXES.iter().any(|affix| name.ends_with(affix))
}

fn carries(url: &Url, first: &Url) -> bool {
    let in_fragment = url.fragment().and_then(|fragment| Some(fragment.split_once('?')?.1));
    let mut pairs =
        url.query().into_iter().chain(in_fragment).flat_map(|query| form_urlencoded::parse(query.as_bytes()));
    pairs.any(|(_, value)| {
        let named = first.join(&value).ok().filter(|_| value.contains('/'));
        named.is_some_and(|named| named[..Position::AfterPath] == first[..Position::AfterPath])
    })
}

/// Whether `url` looks like a sign-in page that stands in for `asked`.
pub fn is_redirect_to_it(asked: &Url, url: &Url) -> bool {
    let has_moved = asked.host() != url.host() || words(&route(asked)) != words(&route(url));
    let says_so = || {
        route(url).split('/').any(mentions_sign_in)
            || ["/session/new", "/sessions/new"].iter().any(|end| url.path().ends_with(end))
            || is_sign_in_host(url)
            || carries(url, asked)
    };
    has_moved && says_so() && !is_sign_in_page(asked)
}

/// Style sheets are not known here, so only the field's own attributes can hide it.
pub fn has_password_field(html: &str) -> bool {
    let mut emitter = html5gum::DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten().any(|token| {
        let Token::StartTag(tag) = token else { return false };
        let attribute = |name: &str| {
            tag.attributes
                .get(name.as_bytes())
                .map(|value| String::from_utf8_lossy(value).to_lowercase().replace(' ', ""))
        };
        *tag.name == b"input"
            && attribute("type").is_some_and(|kind| kind == "password")
            && attribute("hidden").is_none()
            && !attribute("style").is_some_and(|style| style.contains("display:none"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_in_page_is_known_by_its_route_or_by_the_address_that_it_carries() {
        let asked: Url = "https://shop.test/index.php?route=account/orders".parse().unwrap();
        for (led_to, expected) in [
            ("/users/sign_in", true),
            ("/sessions/new", true),
            ("/index.php?route=account/login", true),
            ("/w?title=Special:UserLogin", true),
            ("/#/login", true),
            ("/enter?next=%2Findex.php", true),
            ("https://sso.shop.test/", true),
            ("/blog/how-to-build-a-login-form", false),
            ("/book-signing", false),
            ("/orders?from=login", false),
        ] {
            assert_eq!(is_redirect_to_it(&asked, &asked.join(led_to).unwrap()), expected, "{led_to}");
        }
    }
}
