//! The rules of a robots.txt for one agent, by RFC 9309.

use tabwarden_protocol::normalize_escapes;
use url::{Position, Url};

#[derive(Default)]
pub(crate) struct RobotsTxt {
    rules: Vec<Rule>,
    /// `Crawl-delay`, in seconds.
    pub delay: Option<f32>,
}

struct Rule {
    pattern: String,
    allows: bool,
}

impl Rule {
    fn matches(&self, target: &str) -> bool {
        let (pattern, is_anchored) =
            self.pattern.strip_suffix('$').map_or((&*self.pattern, false), |rest| (rest, true));
        let mut parts = pattern.split('*');
        let Some(mut rest) = target.strip_prefix(parts.next().unwrap_or_default()) else { return false };
        let Some(last) = parts.next_back() else { return !is_anchored || rest.is_empty() };
        for part in parts {
            let Some((_, after)) = rest.split_once(part) else { return false };
            rest = after;
        }
        if is_anchored { rest.ends_with(last) } else { rest.contains(last) }
    }
}

/// A pattern writes a literal `*` or `$` as an escape, so a path is compared in that form.
fn pattern_of(value: &str) -> String {
    let (literal, anchor) = value.strip_suffix('$').map_or((value, ""), |literal| (literal, "$"));
    normalize_escapes(literal).replace('$', "%24") + anchor
}

impl RobotsTxt {
    /// Merges the groups that name `agent`, or if there is none, those for every agent.
    pub fn parse(text: &str, agent: &str) -> Self {
        let (mut own, mut common, mut is_named) = (Self::default(), Self::default(), false);
        let (mut is_own, mut is_common, mut has_rules) = (false, false, false);
        for line in text.trim_start_matches('\u{feff}').split(['\n', '\r']) {
            let Some((name, value)) = line.split('#').next().and_then(|line| line.split_once(':')) else { continue };
            let (name, value) = (name.trim().to_ascii_lowercase(), value.trim());
            if name == "user-agent" {
                if std::mem::take(&mut has_rules) {
                    (is_own, is_common) = (false, false);
                }
                let token = value.split(|c: char| !c.is_ascii_alphabetic() && c != '-' && c != '_').next();
                is_own |= token.is_some_and(|token| token.eq_ignore_ascii_case(agent));
                is_common |= value.split_whitespace().next() == Some("*");
                is_named |= is_own;
                continue;
            }
            has_rules |= name == "allow" || name == "disallow";
            for (group, _) in [(&mut own, is_own), (&mut common, is_common)].into_iter().filter(|(_, applies)| *applies)
            {
                match &*name {
                    "allow" | "disallow" if !value.is_empty() => {
                        group.rules.push(Rule { pattern: pattern_of(value), allows: name == "allow" });
                    }
                    "crawl-delay" => group.delay = group.delay.or(value.parse().ok().filter(|delay| *delay >= 0.0)),
                    _ => {}
                }
            }
        }
        if is_named { own } else { common }
    }

    /// The longest rule that matches decides, and of two as long, the one that allows.
    pub fn allows(&self, url: &Url) -> bool {
        let target = normalize_escapes(&url[Position::BeforePath..Position::AfterQuery]);
        let target = target.replace('*', "%2A").replace('$', "%24");
        let decisive = self.rules.iter().filter(|rule| rule.matches(&target));
        target == "/robots.txt"
            || decisive.max_by_key(|rule| (rule.pattern.len(), rule.allows)).is_none_or(|rule| rule.allows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_are_read_as_the_standard_says() {
        for (text, allowed, forbidden) in [
            (
                "User-agent: *\nDisallow: /a\n\nUser-agent: x\nDisallow: /c\n\nUser-agent: *\nDisallow: /b",
                "/c",
                "/a /b",
            ),
            ("User-agent: tabwarden\nDisallow:\nUser-agent: *\nDisallow: /", "/ /a", ""),
            ("User-agent: *\nDisallow:\nDisallow: /a", "/b", "/a"),
            ("\u{feff}USER-AGENT : TabWarden/1.2\rDISALLOW:/a # no\rUser-agent: *\rDisallow: /b", "/b", "/a"),
            ("User-agent: tabwarden-images\nDisallow: /\nUser-agent: tab\nDisallow: /", "/a", ""),
            ("User-agent: tabwarden\nSitemap: /s\n\nUser-agent: x\nDisallow: /a", "/b", "/a"),
            (
                "Disallow: /a\nUser-agent: *\nDisallow: /*.pdf$",
                "/a /b.pdf?x /b.pdfs",
                "/b.pdf /b.pdf#page=2 /a.pdf.pdf",
            ),
            ("User-agent: *\nDisallow: /%7ea\nDisallow: /é\nDisallow: /x%2fy", "/x/y", "/~a /%7Ea /%c3%a9 /x%2Fy"),
            ("User-agent: *\nDisallow: /a%2A\nDisallow: /b$c\nDisallow: /*?*s=", "/ab /b /?t=1", "/a* /b$c /d?a&s=1"),
            (
                "User-agent: *\nDisallow: /\nAllow: /$\nAllow: /a\nDisallow: /a\nDisallow: /a/b",
                "/ /a /robots.txt",
                "/b /a/b",
            ),
        ] {
            let robots = RobotsTxt::parse(text, "tabwarden");
            for (paths, expected) in [(allowed, true), (forbidden, false)] {
                for path in paths.split_whitespace() {
                    let url = format!("http://a.test{path}").parse().unwrap();
                    assert_eq!(robots.allows(&url), expected, "{path} under {text:?}");
                }
            }
        }
    }
}
