//! Keeping the values of secrets out of everything that is stored or shown.

use std::{borrow::Cow, collections::BTreeMap, ops::Range};

use aho_corasick::{AhoCorasick, MatchKind};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE},
};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tabwarden_protocol::URI_COMPONENT;
use tabwarden_protocol::json::{Json, to_json};

use crate::{Error, Result};

/// Values by name.
pub type Secrets = BTreeMap<String, String>;

/// The values of the environment variables `names`.
pub fn read_secrets<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<Secrets> {
    let read = |name: &String| match std::env::var(name) {
        Ok(value) if !value.is_empty() => Ok((name.clone(), value)),
        _ if name.contains('=') => Err("--secret takes the name of an environment variable, and no value".to_owned()),
        _ => Err(format!("the secret {name} has no value; set the environment variable {name}")),
    };
    names.into_iter().map(read).collect::<Result<_, _>>().map_err(Error::Refused)
}

const URL_TEXT: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>');
const URL_QUERY: &AsciiSet = &URL_TEXT.add(b'\'');
const URL_PATH: &AsciiSet = &URL_TEXT.add(b'^').add(b'`').add(b'{').add(b'}');
const RFC_3986: &AsciiSet = &URI_COMPONENT.add(b'!').add(b'\'').add(b'(').add(b')').add(b'*');

type Spell = fn(&str) -> String;

/// The ways in which a value turns up. The names are part of the store's format.
const SPELLINGS: &[(&str, Spell)] = &[
    ("plain", str::to_owned),
    ("trimmed", |value| value.trim().to_owned()),
    ("json", escape),
    ("html", html),
    ("html-attribute", |value| html(value).replace('"', "&quot;")),
    ("uri", |value| utf8_percent_encode(value, URI_COMPONENT).to_string()),
    ("uri-strict", |value| utf8_percent_encode(value, RFC_3986).to_string()),
    ("uri-lower", |value| {
        let lower = |part: &str| if part.starts_with('%') { part.to_lowercase() } else { part.to_owned() };
        utf8_percent_encode(value, URI_COMPONENT).map(lower).collect()
    }),
    ("form", |value| url::form_urlencoded::byte_serialize(value.as_bytes()).collect()),
    ("query", |value| utf8_percent_encode(value, URL_QUERY).to_string()),
    ("path", |value| utf8_percent_encode(value, URL_PATH).to_string()),
    ("base64", |value| STANDARD.encode(value)),
    ("base64url", |value| URL_SAFE.encode(value)),
    ("base64-0", |value| base64_inside(value, 0)),
    ("base64-1", |value| base64_inside(value, 1)),
    ("base64-2", |value| base64_inside(value, 2)),
    ("base64url-0", |value| url_safe(&base64_inside(value, 0))),
    ("base64url-1", |value| url_safe(&base64_inside(value, 1))),
    ("base64url-2", |value| url_safe(&base64_inside(value, 2))),
];

/// The characters that `value` alone decides when it is encoded after `offset` other bytes, as in `user:password`.
/// Empty where they are so few that they would turn up by chance.
fn base64_inside(value: &str, offset: usize) -> String {
    let encoded = STANDARD_NO_PAD.encode([&vec![0; offset], value.as_bytes()].concat());
    let decided = (offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6;
    if decided.len() < 6 { String::new() } else { encoded[decided].to_owned() }
}

fn html(value: &str) -> String {
    value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn url_safe(base64: &str) -> String {
    base64.replace('+', "-").replace('/', "_")
}

/// `text` as it stands between the quotes of a JSON string.
fn escape(text: &str) -> String {
    let quoted = to_json(&text);
    quoted.get()[1..quoted.get().len() - 1].to_owned()
}

/// Where a secret was cut out of JSON text. The place is recorded, not searched for, so that a page cannot have a
/// secret put into a link by spelling out its mask.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    pub name: String,
    spelling: String,
    bytes: Range<usize>,
}

/// JSON text with its secrets masked, and what it takes to put them back.
#[derive(Clone, Debug, Default)]
pub struct Sealed {
    pub masked: String,
    pub cuts: Vec<Cut>,
}

impl Sealed {
    pub fn open(&self, secrets: &Secrets) -> Cow<'_, str> {
        if self.cuts.is_empty() {
            return Cow::Borrowed(&self.masked);
        }
        let (mut text, mut copied) = (String::new(), 0);
        for Cut { name, spelling, bytes } in &self.cuts {
            let spell = SPELLINGS.iter().find(|(known, _)| known == spelling);
            if let (Some(before), Some(value), Some((_, spell))) =
                (self.masked.get(copied..bytes.start), secrets.get(name), spell)
            {
                text.extend([before, &escape(&spell(value))]);
                copied = bytes.end;
            }
        }
        Cow::Owned(text + self.masked.get(copied..).unwrap_or_default())
    }
}

/// Fewer characters of a secret than this tell little, and would turn up by chance.
const TELLING_START: usize = 16;

/// A secret of fewer characters turns up in ordinary data, so it is masked only where it stands alone.
const SHORT: usize = 8;

/// Whether `text[range]` is no part of a longer word or number.
fn stands_alone(text: &str, range: Range<usize>) -> bool {
    let (before, found, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    // As in `%3D1234` and `\n1234`, whose last character is no letter of the text.
    let follows_escape = matches!(before.as_bytes(), [.., b'%', _, _] | [.., b'\\', b'n' | b'r' | b't']);
    let is_digit = |c: char| c.is_ascii_digit();
    let is_decimal = found.chars().all(is_digit)
        && (before.strip_suffix('.').is_some_and(|whole| whole.ends_with(is_digit))
            || after.strip_prefix('.').is_some_and(|fraction| fraction.starts_with(is_digit)));
    let joins_before = found.starts_with(is_word) && before.ends_with(is_word) && !follows_escape;
    let joins_after = found.ends_with(is_word) && after.starts_with(is_word);
    !(joins_before || joins_after || is_decimal)
}

pub(crate) fn mask_of(name: &str) -> String {
    format!("[secret:{name}]")
}

struct Pattern {
    secret: String,
    spelling: &'static str,
    mask: String,
    must_stand_alone: bool,
}

/// Replaces each secret with `[secret:NAME]`.
#[derive(Default)]
pub struct Masker {
    finder: Option<AhoCorasick>,
    patterns: Vec<Pattern>,
    /// The patterns again, if their beginnings are masked too.
    cut_short: Vec<String>,
}

impl Masker {
    pub fn new(secrets: &Secrets) -> Self {
        Self { cut_short: Vec::new(), ..Self::with_passwords(secrets, &[]) }
    }

    /// For messages, where masking an ordinary word that is also a password spoils no data. A message may
    /// quote only the start of a long URL or text, so the start of a secret is masked too.
    pub fn with_passwords(secrets: &Secrets, passwords: &[String]) -> Self {
        let passwords = passwords
            .iter()
            .flat_map(|password| [Cow::from(password), percent_decode_str(password).decode_utf8_lossy()])
            .filter(|password| password.len() >= 4)
            .map(|password| ("password", password));
        let (mut spelled, mut patterns) = (Vec::new(), Vec::new());
        for (name, value) in secrets.iter().map(|(name, value)| (name.as_str(), value.into())).chain(passwords) {
            for (spelling, spell) in SPELLINGS {
                let text = spell(&value);
                if !text.is_empty() && !spelled.contains(&text) {
                    spelled.push(text);
                    let must_stand_alone = value.chars().count() < SHORT && !spelling.starts_with("base64");
                    patterns.push(Pattern { secret: name.to_owned(), spelling, mask: mask_of(name), must_stand_alone });
                }
            }
        }
        let finder = (!spelled.is_empty()).then(|| {
            let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&spelled);
            finder.expect("the environment cannot hold the billions of bytes that would overflow a finder")
        });
        Self { finder, patterns, cut_short: spelled }
    }

    fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (Range<usize>, &'a Pattern)> {
        let found = self.finder.iter().flat_map(move |finder| finder.find_iter(text));
        let found = found.map(|found| (found.range(), &self.patterns[found.pattern().as_usize()]));
        found.filter(move |(range, pattern)| !pattern.must_stand_alone || stands_alone(text, range.clone()))
    }

    pub fn text(&self, mut text: String) -> String {
        let (mut masked, mut copied) = (String::new(), 0);
        for (range, pattern) in self.find(&text) {
            masked.extend([&text[copied..range.start], &pattern.mask]);
            copied = range.end;
        }
        if copied > 0 {
            masked.push_str(&text[copied..]);
            text = masked;
        }
        for (spelled, Pattern { mask, .. }) in self.cut_short.iter().zip(&self.patterns) {
            if let Some((end, _)) = spelled.char_indices().nth(TELLING_START) {
                text = self.mask_starts(text, &spelled[..end], mask);
            }
        }
        text
    }

    /// Masks each `start`, with as much of its secret as follows it.
    fn mask_starts(&self, text: String, start: &str, mask: &str) -> String {
        let (mut masked, mut copied) = (String::new(), 0);
        while let Some(at) = text[copied..].find(start).map(|at| copied + at) {
            let shared = |spelled: &String| -> usize {
                text[at..]
                    .chars()
                    .zip(spelled.chars())
                    .take_while(|(one, other)| one == other)
                    .map(|(c, _)| c.len_utf8())
                    .sum()
            };
            masked.extend([&text[copied..at], mask]);
            copied = at + self.cut_short.iter().map(shared).max().unwrap_or(start.len());
        }
        if copied == 0 { text } else { masked + &text[copied..] }
    }

    pub fn json(&self, json: Json) -> Json {
        if self.finder.is_none() {
            return json;
        }
        RawValue::from_string(self.seal(json.get().to_owned()).masked).unwrap_or_default()
    }

    /// Masks the strings of `json`, and any number that is a secret. It does not recurse: results nest without bound.
    pub fn seal(&self, json: String) -> Sealed {
        if self.finder.is_none() {
            return Sealed { masked: json, cuts: Vec::new() };
        }
        let mut sealed = Sealed::default();
        let cut = |sealed: &mut Sealed, Pattern { secret: name, spelling, mask, .. }: &Pattern, quote: &str| {
            let start = sealed.masked.len();
            sealed.masked.extend([quote, &escape(mask), quote]);
            let bytes = start..sealed.masked.len();
            sealed.cuts.push(Cut { name: name.clone(), spelling: (*spelling).to_owned(), bytes });
        };
        let mut rest = json.as_str();
        while !rest.is_empty() {
            let token;
            (token, rest) = rest.split_at(token_length(rest.as_bytes()));
            if token.starts_with('"') {
                let text: String = serde_json::from_str(token).unwrap_or_else(|_| token.to_owned());
                if self.find(&text).next().is_some() {
                    let mut copied = 0;
                    sealed.masked.push('"');
                    for (found, pattern) in self.find(&text) {
                        sealed.masked.push_str(&escape(&text[copied..found.start]));
                        cut(&mut sealed, pattern, "");
                        copied = found.end;
                    }
                    sealed.masked.extend([&escape(&text[copied..]), "\""]);
                    continue;
                }
            } else if token.starts_with(|c: char| c.is_ascii_digit() || c == '-')
                && let Some((_, pattern)) = self.find(token).find(|(found, _)| found.len() == token.len())
            {
                cut(&mut sealed, pattern, "\"");
                continue;
            }
            sealed.masked.push_str(token);
        }
        sealed
    }
}

/// The length of the string, the number or the one other character that valid JSON text starts with.
fn token_length(json: &[u8]) -> usize {
    match json[0] {
        b'"' => {
            let mut at = 1;
            while let Some(&byte) = json.get(at).filter(|&&byte| byte != b'"') {
                at += if byte == b'\\' { 2 } else { 1 };
            }
            json.len().min(at + 1)
        }
        b'-' | b'0'..=b'9' => json.iter().take_while(|byte| b"+-.0123456789Ee".contains(byte)).count(),
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn secrets(value: &str) -> Secrets {
        [("KEY".to_owned(), value.to_owned())].into()
    }

    #[test]
    fn every_spelling_is_masked() {
        let value = "p@ss \"wörd\"/+?>>";
        let masker = Masker::new(&secrets(value));
        let form = "p%40ss+%22w%C3%B6rd%22%2F%2B%3F%3E%3E";
        for spelled in [value, form, &form.replace('+', "%20"), &STANDARD.encode(value), &URL_SAFE.encode(value)] {
            assert_eq!(masker.text(format!("<{spelled}>")), "<[secret:KEY]>");
        }
        for user in ["", "a", "ab"] {
            let masked = masker.text(STANDARD.encode(format!("{user}:{value}!")));
            assert!(masked.contains("[secret:KEY]") && masked.len() <= 20, "{masked}");
        }
    }

    #[test]
    fn a_secret_that_a_message_cut_short_is_masked_and_data_is_left_alone() {
        let secrets = secrets("0123456789abcdefghij/é/klmnopqrstuvwxyz");
        let text = "from ?key=0123456789abcdefghij%2F%C3%A9%2Fkl; and 0123456789abcdefghij/é/k, not 0123456789";
        let masked = "from ?key=[secret:KEY]; and [secret:KEY], not 0123456789";
        assert_eq!(Masker::with_passwords(&secrets, &[]).text(text.into()), masked);
        assert_eq!(Masker::new(&secrets).text(text.into()), text);
    }

    #[test]
    fn sealed_json_stays_json_and_opens_to_what_it_was() {
        for value in ["4711", "true", "n", "a\"b\\c\n", "é"] {
            let original = json!({ "text": format!("\n{value}é{value}"), "pin": 4711, "near": 47110, "ok": true });
            let sealed = Masker::new(&secrets(value)).seal(original.to_string());
            let masked: Value = serde_json::from_str(&sealed.masked).unwrap();
            assert!(masked["text"].as_str().unwrap().starts_with("\n[secret:KEY]"), "{masked}");
            assert_eq!(masked["ok"], true);
            assert_eq!(masked["pin"] == "[secret:KEY]", value == "4711");
            assert_eq!(serde_json::from_str::<Value>(&sealed.open(&secrets(value))).unwrap(), original);
        }
    }

    #[test]
    fn a_short_secret_is_masked_only_where_it_stands_alone() {
        let masker = Masker::new(&secrets("1234"));
        for text in ["A-12345", "x1234", "id_1234", "0.1234", "1234.50"] {
            assert_eq!(masker.text(text.into()), text);
        }
        for text in ["1234", "pin=1234&", "pin%3D1234", "ada:1234@host", "It is 1234.", "暗証番号1234です"] {
            assert_eq!(masker.text(text.into()), text.replace("1234", "[secret:KEY]"));
        }
        assert_eq!(Masker::new(&secrets("12345678")).text("x123456789".into()), "x[secret:KEY]9");
    }

    #[test]
    fn a_mask_that_a_page_wrote_is_not_opened() {
        let text = json!(["https://other.example/[secret:KEY]", "hunter2"]).to_string();
        assert_eq!(Masker::new(&secrets("hunter2")).seal(text.clone()).open(&secrets("hunter2")), text);
    }
}
