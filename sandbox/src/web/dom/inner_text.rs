//! `innerText`, as a page with no style sheet of its own would give it.

use scraper::node::Element;

use super::tree::{Document, Index};

#[rustfmt::skip]
const BLOCKS: &[&str] = &[
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog", "dir", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr",
    "legend", "li", "listing", "main", "menu", "nav", "ol", "optgroup", "option", "pre", "search", "section", "summary",
    "table", "tr", "ul", "xmp",
];
#[rustfmt::skip]
const UNSHOWN: &[&str] = &[
    "audio", "canvas", "datalist", "desc", "head", "iframe", "metadata", "noembed", "noframes", "noscript", "rp", "script",
    "style", "template", "textarea", "title", "video",
];
const PREFORMATTED: &[&str] = &["listing", "pre", "xmp"];

fn is_shown(element: &Element) -> bool {
    let hides = |declaration: &str| {
        declaration.split_once(':').is_some_and(|(name, value)| {
            name.trim().eq_ignore_ascii_case("display") && value.trim().to_ascii_lowercase().starts_with("none")
        })
    };
    !UNSHOWN.contains(&element.name())
        && element.attr("hidden").is_none()
        && !element.attr("style").is_some_and(|style| style.split(';').any(hides))
        && (element.name() != "dialog" || element.attr("open").is_some())
}

fn line_breaks_around(element: &Element) -> usize {
    if element.name() == "p" { 2 } else { BLOCKS.contains(&element.name()).into() }
}

/// Text, with the white space that is due if more follows.
#[derive(Default)]
struct Lines {
    text: String,
    due_breaks: usize,
    is_space_due: bool,
    /// A space would start a line or a cell.
    is_at_start: bool,
}

impl Lines {
    fn push(&mut self, text: &str) {
        if self.due_breaks > 0 && !self.text.is_empty() {
            self.text.extend(std::iter::repeat_n('\n', self.due_breaks));
        } else if self.is_space_due && !self.is_at_start && !self.text.is_empty() {
            self.text.push(' ');
        }
        self.text.push_str(text);
        (self.due_breaks, self.is_space_due, self.is_at_start) = (0, false, false);
    }

    fn push_separator(&mut self, separator: &str) {
        self.is_space_due = false;
        self.push(separator);
        self.is_at_start = true;
    }

    fn push_words(&mut self, text: &str) {
        for (at, word) in text.split(|c: char| c.is_ascii_whitespace()).enumerate() {
            self.is_space_due |= at > 0;
            if !word.is_empty() {
                self.push(word);
            }
        }
    }

    fn break_line(&mut self, count: usize) {
        self.due_breaks = self.due_breaks.max(count);
    }
}

impl Document {
    pub fn inner_text(&self, root: Index) -> Option<String> {
        let element_at = |index| self.element(index).map(|element| element.value());
        if !is_shown(element_at(root)?) {
            return self.text(root);
        }
        let is_preformatted = |element: &Element| PREFORMATTED.contains(&element.name());
        let is_in_pre =
            std::iter::successors(Some(root), |&at| self.parent(at)).filter_map(element_at).any(is_preformatted);
        let (mut lines, mut index, end) = (Lines::default(), root + 1, self.end(root));
        // The end of each open element with its line breaks, and the end of the text that keeps its spaces.
        let (mut open, mut pre_end) = (Vec::new(), if is_in_pre { end } else { 0 });
        while index < end {
            while let Some((_, breaks)) = open.pop_if(|(end, _)| *end <= index) {
                lines.break_line(breaks);
            }
            match element_at(index) {
                Some(element) if !is_shown(element) => index = self.end(index) - 1,
                Some(element) => {
                    match element.name() {
                        "br" => lines.push_separator("\n"),
                        "td" | "th" if self.sibling(index, false, true).is_some() => lines.push_separator("\t"),
                        _ if is_preformatted(element) => pre_end = pre_end.max(self.end(index)),
                        _ => {}
                    }
                    lines.break_line(line_breaks_around(element));
                    open.push((self.end(index), line_breaks_around(element)));
                }
                None if self.node_type(index) != Some(3) => {}
                None if index < pre_end => lines.push(&self.text(index)?),
                None => lines.push_words(&self.text(index)?),
            }
            index += 1;
        }
        Some(lines.text)
    }
}
