//! The text of one paragraph, heading or cell.

use super::{DEEPEST, Index, Writer, classes};

/// What is open around a node.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub strong: bool,
    pub emphasis: bool,
    pub struck: bool,
    pub link: bool,
    pub is_heading: bool,
}

/// Text with its white space collapsed. A line feed is a break.
#[derive(Default)]
pub struct Line(String);

impl Line {
    fn space(&mut self) {
        if !self.0.ends_with([' ', '\n']) {
            self.0.push(' ');
        }
    }

    fn line_break(&mut self) {
        self.0.truncate(self.0.trim_end_matches(' ').len());
        self.0.push('\n');
    }

    /// Whatever Markdown would take for its own is escaped.
    fn text(&mut self, text: &str) {
        for (at, character) in text.char_indices() {
            let next = || text[at + 1..].chars().next();
            let is_special = match character {
                ' ' | '\t' | '\n' | '\r' | '\x0c' | '\u{a0}' => {
                    self.space();
                    continue;
                }
                '\u{200b}' | '\u{ad}' | '\u{feff}' => continue,
                '*' | '`' | '[' | ']' => true,
                '\\' => next().is_none_or(|next| next.is_ascii_punctuation()),
                '_' => !(self.0.ends_with(char::is_alphanumeric) && next().is_some_and(char::is_alphanumeric)),
                '~' => next() == Some('~') || self.0.ends_with('~'),
                '<' => next().is_none_or(|next| next.is_ascii_alphabetic() || "/!?".contains(next)),
                '&' => {
                    text[at + 1..].bytes().take(32).find(|byte| !byte.is_ascii_alphanumeric() && *byte != b'#')
                        == Some(b';')
                }
                _ => false,
            };
            self.0.extend(is_special.then_some('\\').into_iter().chain([character]));
        }
    }

    /// White space must stand outside the marks.
    fn wrapped(&mut self, inner: &Line, before: &str, after: &str) {
        let core = inner.trimmed();
        if inner.0.starts_with([' ', '\n']) {
            self.space();
        }
        if !core.is_empty() {
            if before == "[" && self.0.ends_with('!') {
                self.0.insert(self.0.len() - 1, '\\');
            }
            self.0.extend([before, core, after]);
            match inner.0.chars().last() {
                Some('\n') => self.line_break(),
                Some(' ') => self.space(),
                _ => {}
            }
        }
    }

    fn code(&mut self, text: &str) {
        let mut inner = Line::default();
        text.chars()
            .for_each(|character| if character.is_whitespace() { inner.space() } else { inner.0.push(character) });
        let (fence, pad) = ("`".repeat(longest_backticks(text) + 1), if text.contains('`') { " " } else { "" });
        if self.0.ends_with('`') && !inner.trimmed().is_empty() {
            self.space();
        }
        self.wrapped(&inner, &format!("{fence}{pad}"), &format!("{pad}{fence}"));
    }

    pub fn trimmed(&self) -> &str {
        self.0.trim_matches([' ', '\n'])
    }
}

pub fn longest_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

impl Writer<'_> {
    /// As it stands between the brackets of a link. `None` for one that would run code, or holds its own data.
    pub(super) fn destination(&self, written: &str) -> Option<String> {
        let url = match self.base.resolve(written) {
            Ok(url) if ["javascript", "vbscript", "data", "blob", "about"].contains(&url.scheme()) => return None,
            Ok(url) => url.into(),
            Err(url::ParseError::RelativeUrlWithoutBase | url::ParseError::RelativeUrlWithCannotBeABaseBase) => {
                written.trim().to_owned()
            }
            Err(_) => return None,
        };
        let is_unsafe = |character: char| " ()<>\\|`".contains(character) || character.is_ascii_control();
        let escaped =
            |character: char| if is_unsafe(character) { format!("%{:02X}", character as u8) } else { character.into() };
        Some(if url.contains(is_unsafe) { url.chars().map(escaped).collect() } else { url })
    }

    pub(super) fn plain_text(&self, index: Index) -> String {
        let piece = |inner| self.document.text_node(inner).unwrap_or(if self.name(inner) == "br" { " " } else { "" });
        self.descendants(index).map(piece).collect()
    }

    pub(super) fn line_of(&self, nodes: impl Iterator<Item = Index>, marks: Marks, depth: usize) -> Line {
        let mut line = Line::default();
        nodes.for_each(|node| self.add_inline(&mut line, node, marks, depth + 1));
        line
    }

    fn add_inline(&self, line: &mut Line, index: Index, marks: Marks, depth: usize) {
        if let Some(text) = self.document.text_node(index) {
            return line.text(text);
        }
        let Some(element) = self.element(index) else { return };
        let inner = |marks| self.line_of(self.children(index), marks, depth);
        match element.name() {
            _ if depth > DEEPEST => line.text(&self.plain_text(index)),
            "br" => line.line_break(),
            "img" => self.add_image(line, index),
            "a" if !marks.link => self.add_link(line, index, &inner(Marks { link: true, ..marks }), marks),
            "b" | "strong" if !marks.strong && !marks.is_heading => {
                line.wrapped(&inner(Marks { strong: true, ..marks }), "**", "**")
            }
            "em" | "i" | "cite" | "dfn" | "var" if !marks.emphasis => {
                line.wrapped(&inner(Marks { emphasis: true, ..marks }), "*", "*")
            }
            "del" | "s" | "strike" if !marks.struck => {
                line.wrapped(&inner(Marks { struck: true, ..marks }), "~~", "~~")
            }
            "code" | "kbd" | "samp" | "tt" | "pre" => self.add_code(line, index, marks),
            name @ ("sub" | "sup") => line.wrapped(&inner(marks), &format!("<{name}>"), &format!("</{name}>")),
            "q" => line.wrapped(&inner(marks), "“", "”"),
            "input"
                if self.attribute(index, "type") == Some("checkbox")
                    && self.document.parent(index).is_some_and(|it| matches!(self.name(it), "li" | "p" | "td")) =>
            {
                line.0 += if self.attribute(index, "checked").is_some() { "[x] " } else { "[ ] " };
            }
            "math" if let Some(tex) = self.tex_of(index) => {
                line.0 += &format!("${}$", tex.split_whitespace().collect::<Vec<_>>().join(" "))
            }
            // It repeats the formula beside it, in pieces.
            _ if classes(element).any(|name| name == "katex-html") => {}
            _ if self.content.has_block(index) => {
                line.line_break();
                self.children(index).for_each(|child| self.add_inline(line, child, marks, depth + 1));
                line.line_break();
            }
            _ => self.children(index).for_each(|child| self.add_inline(line, child, marks, depth + 1)),
        }
    }

    fn tex_of(&self, math: Index) -> Option<String> {
        let annotation =
            self.descendants(math).find(|inner| self.attribute(*inner, "encoding") == Some("application/x-tex"));
        let tex =
            annotation.map(|it| self.plain_text(it)).or_else(|| self.attribute(math, "alttext").map(str::to_owned))?;
        Some(tex.replace('<', "< ").replace("](", "] ("))
    }

    /// Code that is one link stays one. Markdown has no links within code.
    fn add_code(&self, line: &mut Line, index: Index, marks: Marks) {
        let (text, mut code) = (self.plain_text(index), Line::default());
        let link = self.descendants(index).find(|inner| self.name(*inner) == "a" && !marks.link);
        match link.filter(|link| self.plain_text(*link) == text) {
            Some(link) => {
                code.code(&text);
                self.add_link(line, link, &code, marks);
            }
            None => line.code(&text),
        }
    }

    fn add_link(&self, line: &mut Line, index: Index, label: &Line, marks: Marks) {
        let href = self.attribute(index, "href");
        let is_within_page = href.is_some_and(|href| href.starts_with('#') && !href.starts_with("#/"));
        // The sign beside a heading, which copies its address.
        let is_sign = !label.trimmed().contains(|character: char| character.is_alphanumeric() && character != 'ⓘ');
        if is_sign
            && (is_within_page || marks.is_heading && label.trimmed().chars().count() <= 1)
            && label.trimmed().chars().count() <= 2
        {
            return;
        }
        match href
            .filter(|href| !(is_within_page && marks.is_heading) && *href != "#")
            .and_then(|href| self.destination(href))
        {
            Some(url) => line.wrapped(&Line(label.0.replace('\n', " ")), "[", &format!("]({url})")),
            None => line.wrapped(label, "", ""),
        }
    }

    fn add_image(&self, line: &mut Line, index: Index) {
        // A lazy one shows a stand-in until it is in view.
        let sources = ["data-src", "data-lazy-src", "src", "srcset"].into_iter().filter_map(|name| {
            let value = self.attribute(index, name)?.trim();
            if name == "srcset" {
                value.split_whitespace().next().map(|first| first.trim_end_matches(','))
            } else {
                Some(value)
            }
        });
        let mut label = Line::default();
        label.text(self.attribute(index, "alt").unwrap_or_default());
        match sources.filter(|source| !source.is_empty()).find_map(|source| self.destination(source)) {
            _ if matches!(self.attribute(index, "width"), Some("0" | "1")) => {}
            Some(url) => line.0 += &format!("![{}]({url})", label.trimmed()),
            None => line.wrapped(&label, "", ""),
        }
    }
}
