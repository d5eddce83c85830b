//! A body as text.

use std::io::Read;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::MultiGzDecoder;
use html5gum::{DefaultEmitter, Token, Tokenizer};
use tabwarden_config::Limit;
use tabwarden_protocol::{Code, Fault};

/// The standard looks at 1024 bytes, but browsers also obey a `<meta>` that comes later in the head.
const SCANNED_BYTES: usize = 256 << 10;
const SCANNED_TAGS: usize = 300;
/// From the first byte that is not ASCII. Guessing is slow, and more text does not change its mind.
const GUESSED_BYTES: usize = 32 << 10;

pub struct Decoded {
    pub text: String,
    pub encoding: &'static Encoding,
}

/// As `decode_text`, but a gzip file is unpacked first, up to `limit`.
pub fn decode_body(bytes: &[u8], content_type: &str, limit: Limit) -> Result<Decoded, Fault> {
    if !bytes.starts_with(&[0x1f, 0x8b, 8]) {
        return Ok(decode(bytes, content_type));
    }
    let mut unpacked = Vec::new();
    MultiGzDecoder::new(bytes).take(limit.value.saturating_add(1)).read_to_end(&mut unpacked).map_err(|error| {
        Fault::new(Code::FETCH_FAILED, format!("the gzip file does not unpack ({error}); `base64` has its bytes"))
    })?;
    if unpacked.len() > limit.as_usize() {
        return Err(Fault::too_large("the unpacked text of the gzip file", limit));
    }
    Ok(decode(&unpacked, if content_type.contains("zip") { "" } else { content_type }))
}

pub fn decode_text(bytes: &[u8], content_type: &str) -> String {
    decode(bytes, content_type).text
}

/// Decodes by the byte-order mark, else `content_type`'s charset, else what the document declares, else by a guess.
fn decode(bytes: &[u8], content_type: &str) -> Decoded {
    let content_type = content_type.to_ascii_lowercase();
    let is = |kind: &str| content_type.is_empty() || content_type.contains(kind);
    let encoding = charset_in(&content_type)
        .or_else(|| is("html").then(|| declared_in_meta(bytes))?)
        .or_else(|| declared_in_xml(bytes))
        .or_else(|| (is("text/") || is("xml") || is("csv") || is("javascript")).then(|| guess(bytes)));
    let (text, encoding, _) = encoding.unwrap_or(UTF_8).decode(bytes);
    Decoded { text: text.into_owned(), encoding }
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let start = Encoding::ascii_valid_up_to(bytes).saturating_sub(2);
    let end = bytes.len().min(start + GUESSED_BYTES);
    // Most pages are in UTF-8, which takes a hundredth of the time to check.
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[start..end], end == bytes.len());
    detector.guess(None, Utf8Detection::Allow)
}

fn declared_in_xml(xml: &[u8]) -> Option<&'static Encoding> {
    let rest = xml.trim_ascii_start().strip_prefix(b"<?xml")?;
    let declaration = str::from_utf8(&rest[..rest.iter().take(1024).position(|byte| *byte == b'>')?]).ok()?;
    let label = declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}

fn charset_in(content_type: &str) -> Option<&'static Encoding> {
    let value = content_type.split_once("charset")?.1.trim_start().strip_prefix('=')?;
    let label = value.split([' ', '"', '\'', ';', ',']).find(|label| !label.is_empty())?;
    Encoding::for_label(label.as_bytes())
}

fn declared_in_meta(html: &[u8]) -> Option<&'static Encoding> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let tokens = Tokenizer::new_with_emitter(&html[..html.len().min(SCANNED_BYTES)], emitter).flatten();
    let mut tags = tokens.filter_map(|token| if let Token::StartTag(tag) = token { Some(tag) } else { None });
    let declared = tags.by_ref().take(SCANNED_TAGS).find_map(|tag| {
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
