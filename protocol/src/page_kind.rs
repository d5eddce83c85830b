//! What tells pages apart for `--engine auto`: the scripts that they run, and the names in their markup.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    hash::{Hash, Hasher},
};

use html5gum::{
    Span, Tokenizer,
    emitters::callback::{CallbackEmitter, CallbackEvent},
};
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;
use url::{Position, Url};

const MOST_NAMES: usize = 2000;
const MOST_CHOICES: u8 = 8;
/// Frameworks send a page's data in any number of like scripts.
const MOST_REPEATS: u8 = 3;
/// The handlers that run with nobody at the page.
const UNPROMPTED: [&[u8]; 8] =
    [b"onload", b"onerror", b"onpageshow", b"ontoggle", b"onfocus", b"onanimationstart", b"onanimationend", b"onbegin"];

/// Of all the pages that an attempt loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PageKind {
    /// A hash of each script, with how often it comes in a page.
    scripts: BTreeMap<u64, u8>,
    /// Hashes of the tags, attribute names, classes and inline styles, for which a script or an engine may treat one
    /// page unlike another.
    names: BTreeSet<u32>,
}

/// The same on every machine and in every build.
pub fn stable_hash(value: impl Hash) -> u64 {
    let mut hasher = SipHasher13::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[derive(Default)]
struct OpenTag {
    is_script: bool,
    attribute: Vec<u8>,
    address: Option<String>,
    is_data: bool,
    is_refresh: bool,
    delay: Option<u64>,
    text: Vec<u8>,
}

impl PageKind {
    pub fn id(&self) -> u64 {
        stable_hash(&self.scripts)
    }

    pub fn names(&self) -> impl Iterator<Item = u32> {
        self.names.iter().copied()
    }

    pub fn add_page(&mut self, url: &Url, html: &str) {
        let (mut scripts, mut tag) = (BTreeMap::<u64, u8>::new(), OpenTag::default());
        let mut add_script = |hash| {
            scripts.entry(hash).and_modify(|count| *count = MOST_REPEATS.min(*count + 1)).or_insert(1);
        };
        let mut add_name = |role: u8, name: &[u8]| {
            if self.names.len() < MOST_NAMES {
                // A number in a name is most often the record's.
                let letters = name.iter().filter(|byte| !byte.is_ascii_digit());
                self.names
                    .insert(letters.fold(role.into(), |hash: u32, byte| hash.wrapping_mul(16_777_619) ^ *byte as u32));
            }
        };
        let mut choices = 0;
        // Engines guess an undeclared charset differently.
        add_name(b'?', &[html.is_ascii().into()]);
        let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| -> Option<Infallible> {
            match event {
                CallbackEvent::OpenStartTag { name } => {
                    add_name(b'<', name);
                    (tag.is_script, tag.address, tag.is_data) = (name == b"script", None, false);
                    tag.text.clear();
                }
                CallbackEvent::AttributeName { name } => {
                    add_name(b'=', name);
                    name.clone_into(&mut tag.attribute);
                    // Engines differ on which of a group's several choices holds.
                    if matches!(name, b"checked" | b"selected") {
                        choices = MOST_CHOICES.min(choices + 1);
                        add_name(b'+', &[choices]);
                    }
                }
                CallbackEvent::AttributeValue { value } => match &*tag.attribute {
                    b"class" => value.split(u8::is_ascii_whitespace).for_each(|class| add_name(b'.', class)),
                    b"style" => value.split(|byte| *byte == b';').for_each(|declaration| {
                        let address = declaration.iter().position(|byte| b"(#".contains(byte));
                        add_name(b':', &declaration[..address.unwrap_or(declaration.len())]);
                    }),
                    // A refresh is like a script, and its delay decides what is read.
                    b"content" if value.first().is_some_and(u8::is_ascii_digit) => {
                        tag.delay = Some(stable_hash(value.split(|byte| !byte.is_ascii_digit()).next()));
                    }
                    b"http-equiv" => tag.is_refresh = value.eq_ignore_ascii_case(b"refresh"),
                    b"src" if tag.is_script => tag.address = Some(String::from_utf8_lossy(value).into_owned()),
                    b"type" if tag.is_script => tag.is_data = value.to_ascii_lowercase().ends_with(b"json"),
                    name if UNPROMPTED.contains(&name) => add_script(shape_of(value)),
                    _ => {}
                },
                CallbackEvent::CloseStartTag { .. } => {
                    let is_refresh = std::mem::take(&mut tag.is_refresh);
                    tag.delay.take().filter(|_| is_refresh).into_iter().for_each(&mut add_script);
                }
                CallbackEvent::String { value } if tag.is_script && !tag.is_data => tag.text.extend(value),
                CallbackEvent::EndTag { .. } if std::mem::take(&mut tag.is_script) && !tag.is_data => {
                    let address = tag.address.as_ref().and_then(|address| url.join(address).ok());
                    add_script(
                        address.map_or_else(|| shape_of(&tag.text), |url| stable_hash(&url[..Position::AfterPath])),
                    );
                }
                _ => {}
            }
            None
        });
        emitter.naively_switch_states(true);
        let Ok(()) = Tokenizer::new_with_emitter(html, emitter).finish();
        self.scripts.extend(scripts);
    }
}

/// A hash of code, less its strings, its numbers and the length of its lists: which tokens follow which.
fn shape_of(mut code: &[u8]) -> u64 {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let (mut pairs, mut previous) = (BTreeSet::new(), &b""[..]);
    while let Some(first) = code.first() {
        let (length, is_literal) = match first {
            b'"' | b'\'' | b'`' => (quoted_length(code), true),
            _ if is_word(first) => (code.iter().take_while(|byte| is_word(byte)).count(), first.is_ascii_digit()),
            _ => (1, first.is_ascii_whitespace() || b",:[]{}.-".contains(first)),
        };
        let token;
        (token, code) = code.split_at(length);
        // A constant is a key's value in data, but decides what code does.
        let is_constant = [&b"true"[..], b"false", b"null"].contains(&token);
        if !(is_literal || is_constant && code.first().is_some_and(|next| b",]}".contains(next))) {
            pairs.insert(stable_hash((std::mem::replace(&mut previous, token), token)));
        }
    }
    stable_hash(pairs)
}

/// A quote with no end on its line is in a comment or a regular expression, and stands alone.
fn quoted_length(code: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = code.get(at).filter(|byte| **byte != b'\n' || code[0] == b'`') {
        if byte == code[0] {
            return at + 1;
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(html: &str) -> PageKind {
        let mut kind = PageKind::default();
        kind.add_page(&"http://shop.test/a/".parse().unwrap(), html);
        kind
    }

    #[test]
    fn pages_are_of_one_kind_if_their_scripts_differ_in_literals_alone() {
        for (one, other, is_same) in [
            ("<script src='../app.js?v=1'></script>", "<SCRIPT SRC='/app.js?v=2'></SCRIPT>", true),
            ("<script src=a.js></script>", "<script src=b.js></script>", false),
            ("<script>show(1.5, 'a\\'b')</script>", "<script>show(-20, \"<p>\")</script>", true),
            ("<script>data = [{\"a\":1},{\"b\":null}]</script>", "<script>data = [{\"c\":true}]</script>", true),
            ("<script>sale = true;</script>", "<script>sale = false;</script>", false),
            ("<script>// it's\nshow(1)</script>", "<script>// it's\nhide(1)</script>", false),
            ("<script>set('a')</script>", "<script>set('a')</script><script>set('b')</script>", false),
            ("<p>", "<script type=application/ld+json>{}</script><a onclick=go()>", true),
            ("<meta content='1;url=a' http-equiv=refresh>", "<meta content=600 http-equiv=refresh>", false),
            ("<meta content=1 name=price>", "<meta content=2 name=price>", true),
            ("<p>", "<img onerror=go()>", false),
        ] {
            assert_eq!(kind(one).id() == kind(other).id(), is_same, "{one} and {other}");
        }
    }

    #[test]
    fn names_tell_markup_apart_but_not_data() {
        let names = |html: &str| Vec::from_iter(kind(html).names());
        assert_eq!(names("<p class='item post-1'>"), names("<p class='post-22 item'>a"));
        assert_ne!(names("<p class=item>"), names("<p class='item sale'>"));
        assert_ne!(names("<p>"), names("<p data-now=1>"));
        assert_ne!(names("<b style='display:block'>"), names("<b style='display:inline'>"));
        assert_eq!(names("<b style='width:1%;background:url(a)'>"), names("<b style='width:20%;background:url(b)'>"));
        assert_ne!(names("<input checked><input>"), names("<input checked><input checked>"));
        assert_ne!(names("<p>Cafe"), names("<p>Café"));
    }
}
