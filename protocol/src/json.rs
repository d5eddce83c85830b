//! JSON that passes through the supervisor unparsed.

use std::borrow::Cow;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

/// JSON text. Values from pages and scripts stay in this form: they may be large, and nested without bound.
pub type Json = Box<RawValue>;

/// `value` as JSON text. The supervisor's own types have string keys only, so this cannot fail for them.
pub fn to_json(value: &impl Serialize) -> Json {
    serde_json::value::to_raw_value(value).unwrap_or_default()
}

/// Replaces each escaped half of a surrogate pair with U+FFFD. JavaScript writes them, and Rust strings cannot hold them.
pub fn mend_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    const ESCAPE_LENGTH: usize = br"\ud800".len();
    let unit_at = |at: usize| {
        let digits = json.get(at..at + ESCAPE_LENGTH)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        at += match unit_at(at) {
            Some(0xD800..0xDC00) if matches!(unit_at(at + ESCAPE_LENGTH), Some(0xDC00..0xE000)) => 2 * ESCAPE_LENGTH,
            Some(0xD800..0xE000) => {
                mended.to_mut()[at..at + ESCAPE_LENGTH].copy_from_slice(br"\ufffd");
                ESCAPE_LENGTH
            }
            _ => 2,
        };
    }
    mended
}

/// Whether `text` is an integer that JavaScript would round.
pub fn is_long_integer(text: &str) -> bool {
    const LARGEST_SAFE: u64 = (1 << 53) - 1;
    let digits = text.strip_prefix('-').unwrap_or(text);
    digits.starts_with(|c: char| matches!(c, '1'..='9'))
        && digits.bytes().all(|byte| byte.is_ascii_digit())
        && !digits.parse::<u64>().is_ok_and(|number| number <= LARGEST_SAFE)
}

/// Parses a value that is meant for a script. An integer that JavaScript would round, such as an id, becomes text.
pub fn parse_exactly<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    let bytes = json.as_bytes();
    let (mut quoted, mut copied, mut at, mut is_in_text) = (String::new(), 0, 0, false);
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => is_in_text = !is_in_text,
            b'\\' => at += 1,
            b'-' | b'0'..=b'9' if !is_in_text => {
                at += bytes[at..].iter().take_while(|byte| b"0123456789.eE+-".contains(byte)).count();
                if is_long_integer(&json[start..at]) {
                    quoted.extend([&json[copied..start], "\"", &json[start..at], "\""]);
                    copied = at;
                }
            }
            _ => {}
        }
    }
    let json = if copied == 0 { Cow::Borrowed(json) } else { Cow::Owned(quoted + &json[copied..]) };
    serde_json::from_slice(&mend_surrogates(json.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_integers_that_would_be_rounded_become_text() {
        let json = r#"[9007199254740991, 9007199254740992, {"a": -123456789012345678901234567890},
            "é\" 1234567890123456789", 0.1234567890123456789, 1e21]"#;
        let expected = r#"[9007199254740991, "9007199254740992", {"a": "-123456789012345678901234567890"},
            "é\" 1234567890123456789", 0.1234567890123456789, 1e21]"#;
        let expected: serde_json::Value = serde_json::from_str(expected).unwrap();
        assert_eq!(parse_exactly::<serde_json::Value>(json).unwrap(), expected);
    }

    #[test]
    fn only_lone_halves_are_replaced() {
        for (json, expected) in [
            (r#""\ud83d\ude42""#, "🙂"),
            (r#""a\ud83db""#, "a\u{fffd}b"),
            (r#""\uDE42\ud83d""#, "\u{fffd}\u{fffd}"),
            (r#""\ud83d\ud83d\ude42""#, "\u{fffd}🙂"),
            (r#""\\ud83d \u00e9""#, r"\ud83d é"),
        ] {
            assert_eq!(serde_json::from_slice::<String>(&mend_surrogates(json.as_bytes())).unwrap(), expected);
        }
    }
}
