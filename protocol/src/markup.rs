//! What the supervisor reads in a page's markup, with no tree.

use html5gum::{DefaultEmitter, Token, Tokenizer};

fn tokens(html: &str) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten()
}

pub fn base_href(html: &str) -> Option<String> {
    // Few pages have one, and this search costs far less than tokenizing.
    let opens_base =
        |at: usize| html.as_bytes().get(at + 1..at + 5).is_some_and(|name| name.eq_ignore_ascii_case(b"base"));
    html.match_indices('<').find(|(at, _)| opens_base(*at))?;
    tokens(html).find_map(|token| match token {
        Token::StartTag(tag) if *tag.name == b"base" => {
            Some(String::from_utf8_lossy(tag.attributes.get(&b"href"[..])?).into_owned())
        }
        _ => None,
    })
}

pub fn title_of(html: &str) -> String {
    let mut rest = tokens(html).skip_while(|token| !matches!(token, Token::StartTag(tag) if *tag.name == b"title"));
    let Some(Token::String(text)) = rest.nth(1) else { return String::new() };
    String::from_utf8_lossy(&text).split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}
