//! Pages that send the browser on at once, with a refresh of 0 s.

use html5gum::{DefaultEmitter, Token, Tokenizer};

/// A page that only forwards is small.
const SEARCHED_BYTES: usize = 32 << 10;

/// Whether the value of a `Refresh` header or meta tag asks for no delay. Browsers drop a fraction of a second.
pub fn is_immediate_refresh(refresh: &str) -> bool {
    let delay = refresh.trim_start().split([';', ',', ' ', '\t']).next().unwrap_or_default();
    let seconds = delay.split('.').next().unwrap_or_default();
    !delay.is_empty() && delay.chars().all(|c| c.is_ascii_digit() || c == '.') && seconds.chars().all(|c| c == '0')
}

/// Where a page forwards to, by its `Refresh` header or its markup. What `<noscript>` holds is for other browsers.
pub fn forward_of(header: &str, html: &str) -> Option<String> {
    let html = &html.as_bytes()[..html.len().min(SEARCHED_BYTES)];
    let in_markup = || {
        memchr::memchr2_iter(b'r', b'R', html)
            .find(|at| html[*at..].get(..7).is_some_and(|word| word.eq_ignore_ascii_case(b"refresh")))?;
        let mut emitter = DefaultEmitter::default();
        emitter.naively_switch_states(true);
        Tokenizer::new_with_emitter(html, emitter).flatten().find_map(|token| {
            let Token::StartTag(tag) = token else { return None };
            let attribute =
                |name: &str| Some(String::from_utf8_lossy(tag.attributes.get(name.as_bytes())?).into_owned());
            attribute("http-equiv").filter(|name| *tag.name == b"meta" && name.eq_ignore_ascii_case("refresh"))?;
            attribute("content")
        })
    };
    let refresh = Some(header.to_owned()).filter(|header| !header.is_empty()).or_else(in_markup)?;
    let target = refresh.trim_start().split_once([';', ',', ' '])?.1.trim_start_matches([';', ',', ' ']);
    let target = target
        .split_once('=')
        .filter(|(name, _)| name.trim().eq_ignore_ascii_case("url"))
        .map_or(target, |(_, url)| url);
    is_immediate_refresh(&refresh).then(|| target.trim().trim_matches(['"', '\'']).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refresh_with_no_delay_is_a_forward() {
        for refresh in ["0", "0;url=/a", " 00 ; URL='/a'", "0,/a", "0.5; url=/a", "0 url=/a"] {
            assert!(is_immediate_refresh(refresh), "{refresh}");
        }
        for refresh in ["", "null", "1;url=/a", "30", "010", "url=/a", "0x"] {
            assert!(!is_immediate_refresh(refresh), "{refresh}");
        }
    }

    #[test]
    fn a_forward_names_its_target() {
        let meta = |content: &str| format!("<META HTTP-EQUIV=Refresh content=\"{content}\">");
        assert_eq!(forward_of("", &meta("0; URL='/a?b=c'")).as_deref(), Some("/a?b=c"));
        assert_eq!(forward_of("0;/a?b=c", "").as_deref(), Some("/a?b=c"));
        assert_eq!(forward_of("", &meta("5; url=/a")), None);
        assert_eq!(forward_of("", &format!("<noscript>{}</noscript>", meta("0; url=/a"))), None);
    }
}
