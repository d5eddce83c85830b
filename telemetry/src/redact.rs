//! Keeping credentials out of traces and logs.

use tabwarden_jobs::Masker;

/// A page number or a language stays readable, and no password is so short.
const LONGEST_SHOWN_VALUE: usize = 3;
const HIDDEN: &str = "REDACTED";

/// Masks the secrets, and the parts of any URL that can hold what a form sent or a server handed out: the user
/// and password, the values of the query, and those of the fragment.
pub fn text(text: String, masker: &Masker) -> String {
    let text = masker.text(text);
    if !text.contains("://") || !text.contains(['@', '=']) {
        return text;
    }
    let mut clean = String::with_capacity(text.len());
    for word in text.split_inclusive(char::is_whitespace) {
        let (bare, space) = word.split_at(word.trim_end().len());
        match bare.split_once("://") {
            Some((scheme, rest)) => {
                clean.extend([scheme, "://"]);
                push_url(&mut clean, rest);
            }
            None => clean.push_str(bare),
        }
        clean.push_str(space);
    }
    clean
}

/// `url` starts after its scheme, and may end with the punctuation of a sentence.
fn push_url(clean: &mut String, url: &str) {
    let (place, parameters) = url.split_at(url.find(['?', '#', ';']).unwrap_or(url.len()));
    match place[..place.find('/').unwrap_or(place.len())].rfind('@') {
        Some(at) => clean.extend([HIDDEN, &place[at..]]),
        None => clean.push_str(place),
    }
    for pair in parameters.split_inclusive('&') {
        let Some((name, value)) = pair.split_once('=') else {
            clean.push_str(pair);
            continue;
        };
        let (value, end) = value.split_at(value.strip_suffix(['&', ';', ',', ')', '\'', '"']).unwrap_or(value).len());
        clean.extend([name, "=", if value.len() > LONGEST_SHOWN_VALUE { HIDDEN } else { value }, end]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_what_could_be_a_credential() {
        let masker = Masker::new(&[("KEY".to_owned(), "two words".to_owned())].into());
        for (given, expected) in [
            ("https://a.example/x?page=12&p=hunter2&flag", "https://a.example/x?page=12&p=REDACTED&flag"),
            ("http://me:pw@a.example/@you", "http://REDACTED@a.example/@you"),
            ("https://a.example/#access_token=abcdef", "https://a.example/#access_token=REDACTED"),
            ("https://a.example/x;jsessionid=abcdef", "https://a.example/x;jsessionid=REDACTED"),
            ("HTTP 404 from http://a.example/?q=shoes; a=bcdef", "HTTP 404 from http://a.example/?q=REDACTED; a=bcdef"),
            ("http://a.example/two words/é?", "http://a.example/[secret:KEY]/é?"),
            ("a[href='?q=shoes']", "a[href='?q=shoes']"),
        ] {
            assert_eq!(text(given.to_owned(), &masker), expected);
        }
    }
}
