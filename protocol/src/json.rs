//! JSON that passes through the host unparsed.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;

/// JSON text. Values from pages and scripts stay in this form: they may be large, and nested without bound.
pub type Json = Box<RawValue>;

/// `value` as JSON text. The host's own types have string keys only, so this cannot fail for them.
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

#[cfg(test)]
mod tests {
    use super::*;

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
