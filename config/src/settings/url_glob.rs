//! The patterns of `--exclude`.

use std::{fmt, str::FromStr};

use percent_encoding::percent_decode_str;
use regex_lite::Regex;

/// It matches addresses much as a line of `.gitignore` matches paths: with all that is below them.
#[derive(Clone)]
pub struct UrlGlob {
    text: String,
    expression: Regex,
}

impl UrlGlob {
    pub fn matches(&self, url: &str) -> bool {
        self.expression.is_match(url) || self.expression.is_match(&percent_decode_str(url).decode_utf8_lossy())
    }
}

impl FromStr for UrlGlob {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.is_empty() {
            return Err("expected a pattern, such as '/blog' or '*.pdf'".into());
        }
        let is_whole = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '=']));
        let mut source = String::from(match text {
            _ if is_whole => "^",
            _ if text.starts_with('/') => "^[^/]*//[^/]*",
            _ if text.starts_with('?') => "",
            _ => "(?:^|[/?&])",
        });
        let (mut rest, mut depth) = (text, 0_u32);
        while let Some(first) = rest.chars().next() {
            let mut literal = [0; 4];
            let (length, part) = match first {
                _ if rest.starts_with("**/") => (3, "(?:.*/)?".into()),
                _ if rest.starts_with("**") => (2, ".*".into()),
                '*' => (1, "[^/]*".into()),
                '{' => (1, "(?:".into()),
                ',' if depth > 0 => (1, "|".into()),
                '}' if depth > 0 => (1, ")".into()),
                // A parameter may stand anywhere in the query.
                '?' => (1, r"\?(?:.*&)?".into()),
                _ => (first.len_utf8(), regex_lite::escape(first.encode_utf8(&mut literal))),
            };
            depth = (depth + u32::from(first == '{')).saturating_sub(u32::from(first == '}'));
            source += &part;
            rest = &rest[length..];
        }
        if !text.ends_with(['/', '=', '?']) {
            source += "(?:$|[/?#&;=])";
        }
        let expression = Regex::new(&source).map_err(|_| "a `{` is not closed, or the pattern is too long")?;
        Ok(Self { text: text.to_owned(), expression })
    }
}

impl fmt::Display for UrlGlob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_takes_an_address_and_all_below_it() {
        for (glob, taken, left) in [
            ("/blog", "/blog /blog/ /blog/a/b /blog?p=2", "/blogs /a/blog /"),
            ("/blog/**", "/blog/ /blog/a/b", "/blogs/a"),
            ("**/print", "/print /a/b/print /a/print?x", "/a/printer /reprint"),
            ("*.{pdf,zip}", "/a.pdf /a/b.zip?v=1", "/a.pdfs /pdf"),
            ("*/logout*", "/logout /a/logout.php?x=1", "/a/no-logout"),
            ("?sort=", "/a?sort=up /a?b=1&sort=up", "/a?resort=1 /sort=1"),
            ("*?sort=*", "/a/b?sort=up", "/a?b=1"),
            ("http://a.test/a/*.html", "/a/b.html", "/a/b/c.html /b/a/b.html"),
            ("a.test/x", "/x /x/y", "/xy /y/x"),
            ("/über", "/%C3%BCber/uns", "/uber"),
        ] {
            let pattern: UrlGlob = glob.parse().unwrap();
            for (paths, expected) in [(taken, true), (left, false)] {
                for path in paths.split(' ') {
                    assert_eq!(pattern.matches(&format!("http://a.test{path}")), expected, "{glob} on {path}");
                }
            }
        }
        assert!("*.{pdf".parse::<UrlGlob>().is_err());
    }
}
