//! A body as text.

use encoding_rs::{Encoding, UTF_8};
use html5gum::{Token, Tokenizer};

/// The standard looks at 1024 bytes, but browsers also obey a `<meta>` that comes later in the head.
const SCANNED_BYTES: usize = 16 * 1024;

pub fn decode_text(bytes: &[u8], content_type: &str) -> String {
    decode_with_encoding(bytes, content_type).0
}

/// Decodes by the byte-order mark, else `content_type`'s charset, else an HTML `<meta>`, else as UTF-8.
pub fn decode_with_encoding(bytes: &[u8], content_type: &str) -> (String, &'static Encoding) {
    let content_type = content_type.to_ascii_lowercase();
    let is_html = content_type.is_empty() || content_type.contains("html");
    let encoding = charset_in(&content_type).or_else(|| is_html.then(|| declared_in_meta(bytes))?);
    let (text, encoding, _) = encoding.unwrap_or(UTF_8).decode(bytes);
    (text.into_owned(), encoding)
}

fn charset_in(content_type: &str) -> Option<&'static Encoding> {
    let value = content_type.split_once("charset")?.1.trim_start().strip_prefix('=')?;
    let label = value.split([' ', '"', '\'', ';', ',']).find(|label| !label.is_empty())?;
    Encoding::for_label(label.as_bytes())
}

fn declared_in_meta(html: &[u8]) -> Option<&'static Encoding> {
    let tokens = Tokenizer::new(&html[..html.len().min(SCANNED_BYTES)]).flatten();
    let mut tags = tokens.filter_map(|token| if let Token::StartTag(tag) = token { Some(tag) } else { None });
    let declared = tags.find_map(|tag| {
        let attribute = |name: &str| Some(String::from_utf8_lossy(tag.attributes.get(name.as_bytes())?).to_lowercase());
        match (tag.name.as_slice(), attribute("charset"), attribute("http-equiv").as_deref()) {
            (b"meta", Some(label), _) => Encoding::for_label(label.as_bytes()),
            (b"meta", None, Some("content-type")) => charset_in(&attribute("content")?),
            _ => None,
        }
    });
    // A page whose tags could be read as ASCII is not in UTF-16, whatever it says.
    declared.map(Encoding::output_encoding)
}
