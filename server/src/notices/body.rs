//! What a notice says.

use serde::Serialize;
use serde_json::json;

const LONGEST_TEXT: usize = 500;

/// `text` may quote pages, so nothing in it can be a mention, a link or markup in a chat.
pub fn notice_body(kind: &str, text: &str, data: impl Serialize) -> String {
    json!({ "type": kind, "timestamp": jiff::Timestamp::now().to_string(), "text": inert(text), "data": data })
        .to_string()
}

/// One line, in which each character that a chat acts on has become its full-width form.
fn inert(text: &str) -> String {
    let is_invisible =
        |c: &char| matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line: Vec<char> = words.flat_map(|word| word.chars().chain([' '])).filter(|c| !is_invisible(c)).collect();
    let line = &line[..line.len().saturating_sub(1)];
    let is = |at: Option<usize>, test: fn(&char) -> bool| at.and_then(|at| line.get(at)).is_some_and(test);
    let shown = line.iter().enumerate().take(LONGEST_TEXT).map(|(at, &c)| {
        let (before, after) = (at.checked_sub(1), Some(at + 1));
        let acts = match c {
            '_' => !(is(before, |c| c.is_alphanumeric()) && is(after, |c| c.is_alphanumeric())),
            // An address, or an emoji's name.
            ':' => is(after, |c| *c == '/' || c.is_alphabetic()),
            '.' if line[..at].ends_with(&['w'; 3]) => true,
            _ => "<>@#&*~`[]|\\".contains(c),
        };
        if acts { char::from_u32(c as u32 + 0xfee0).unwrap_or(' ') } else { c }
    });
    shown.chain((line.len() > LONGEST_TEXT).then_some('…')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn page_text_cannot_mention_link_or_format() {
        let said = inert("<!channel> @everyone\n*a* _b_ [c](https://d.test) `e` :boom: \u{202e}HTTP_ERROR: 5 → 4.50");
        assert_eq!(
            said,
            "＜!channel＞ ＠everyone ＊a＊ ＿b＿ ［c］(https：//d.test) ｀e｀ ：boom: HTTP_ERROR: 5 → 4.50"
        );
        assert_eq!(inert(&"é".repeat(9999)).chars().count(), LONGEST_TEXT + 1);
        assert_eq!(inert("www.a.test"), "www．a.test");
        assert_eq!(inert(" \n"), "");
    }
}
