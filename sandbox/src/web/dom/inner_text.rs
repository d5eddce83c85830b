//! `innerText`, after the HTML standard, from the styles that need no layout.

use std::borrow::Cow;

use super::{
    sheet::Property,
    style::{DEEPEST, REPLACED},
    tree::{Document, Index},
};

enum Piece<'a> {
    Text(Cow<'a, str>),
    /// At least this many line breaks, if there is text on both sides.
    Breaks(usize),
}

/// The line that text is being added to.
#[derive(Clone, Copy, Default)]
struct Line {
    has_content: bool,
    /// The empty piece that becomes a space if more follows on this line.
    space: Option<usize>,
    is_in_word: bool,
}

#[derive(Default)]
struct Pieces<'a> {
    all: Vec<Piece<'a>>,
    line: Line,
}

impl<'a> Pieces<'a> {
    fn add_content(&mut self, text: Cow<'a, str>) {
        if let Some(space) = self.line.space {
            self.all[space] = Piece::Text(" ".into());
        }
        let is_in_word = text.ends_with(|c: char| c.is_alphanumeric() || matches!(c, '\'' | '’' | '_'));
        self.line = Line { has_content: true, space: None, is_in_word };
        self.all.push(Piece::Text(text));
    }

    fn add_space(&mut self) {
        if self.line.has_content && self.line.space.is_none() {
            self.line = Line { has_content: true, space: Some(self.all.len()), is_in_word: false };
            self.all.push(Piece::Text("".into()));
        }
    }

    fn end_line(&mut self, piece: Piece<'a>) {
        self.line = Line::default();
        self.all.push(piece);
    }

    fn transformed(&self, text: &'a str, transform: &str) -> Cow<'a, str> {
        let capitalize = |is_in_word: &mut bool, c: char| {
            let starts_word = !std::mem::replace(is_in_word, c.is_alphanumeric() || *is_in_word && "'’_".contains(c));
            Some(if starts_word { c.to_uppercase().collect() } else { c.to_string() })
        };
        match transform {
            "uppercase" => text.to_uppercase().into(),
            "lowercase" => text.to_lowercase().into(),
            "capitalize" => text.chars().scan(self.line.is_in_word, capitalize).collect::<String>().into(),
            _ => text.into(),
        }
    }

    fn join(self) -> String {
        let (mut whole, mut breaks) = (String::new(), 0);
        for piece in self.all {
            match piece {
                Piece::Breaks(count) => breaks = breaks.max(count),
                Piece::Text(text) if text.is_empty() => {}
                Piece::Text(text) => {
                    whole.extend(std::iter::repeat_n('\n', if whole.is_empty() { 0 } else { breaks }));
                    whole.push_str(&text);
                    breaks = 0;
                }
            }
        }
        whole
    }
}

impl Document {
    /// `None` if a style that it depends on is not known.
    pub fn inner_text(&self, root: Index) -> Option<String> {
        if !self.is_rendered(root)? {
            return self.text(root);
        }
        let mut pieces = Pieces::default();
        self.add_children(root, &mut pieces, 0)?;
        Some(pieces.join())
    }

    fn add_children<'a>(&'a self, parent: Index, pieces: &mut Pieces<'a>, depth: usize) -> Option<()> {
        let part = (parent, None);
        for child in self.children(parent, false) {
            if !self.shows_child(parent, child).filter(|_| depth < DEEPEST)? {
                continue;
            }
            let Some(text) = self.text_node(child) else {
                self.element(child).map_or(Some(()), |_| self.add_element(child, pieces, depth))?;
                continue;
            };
            let (white_space, transform) =
                (self.value(part, Property::WhiteSpace)?, self.value(part, Property::TextTransform)?);
            if &*transform != "none" && self.has_own_case_rules(parent) {
                return None;
            }
            let is_visible = &*self.value(part, Property::Visibility)? == "visible";
            let add = |pieces: &mut Pieces<'a>, text| pieces.add_content(pieces.transformed(text, &transform));
            let keeps_lines = &*white_space != "normal";
            for (number, line) in text.split(|c| c == '\n' && keeps_lines).enumerate() {
                if number > 0 {
                    pieces.end_line(Piece::Text(if is_visible { "\n" } else { "" }.into()));
                }
                let collapses = |c| &*white_space != "pre" && matches!(c, ' ' | '\t' | '\n' | '\r');
                for (number, word) in line.split(collapses).enumerate() {
                    if number > 0 && is_visible {
                        pieces.add_space();
                    }
                    if !word.is_empty() {
                        add(pieces, if is_visible { word } else { "" });
                    }
                }
            }
        }
        Some(())
    }

    fn add_element<'a>(&'a self, index: Index, pieces: &mut Pieces<'a>, depth: usize) -> Option<()> {
        let (part, name) = ((index, None), self.element(index)?.value().name());
        let display = self.display(part)?;
        if &*display == "none" {
            return Some(());
        }
        let is_visible = &*self.value(part, Property::Visibility)? == "visible";
        let separator =
            |text: &'static str, is_due: bool| Piece::Text(if is_visible && is_due { text } else { "" }.into());
        if name == "br" {
            pieces.end_line(separator("\n", true));
            return Some(());
        }
        let is_block = matches!(&*display, "block" | "flex" | "table");
        let breaks = if !is_visible || &*display == "contents" {
            0
        } else if name == "p" {
            2
        } else {
            is_block.into()
        };
        let is_in_line = matches!(&*display, "contents" | "inline") && !REPLACED.contains(&name);
        let is_atomic = !is_in_line && display.starts_with("inline");
        if is_atomic {
            pieces.add_content("".into());
        }
        // The line around such a box goes on after it.
        let outer = (is_atomic || is_block && self.is_out_of_flow(part)?).then_some(pieces.line);
        if !is_in_line {
            pieces.line = Line::default();
        }
        pieces.all.push(Piece::Breaks(breaks));
        self.add_children(index, pieces, depth + 1)?;
        match &*display {
            "table-cell" => pieces.end_line(separator("\t", self.has_later(index, "table-cell")?)),
            "table-row" => pieces.end_line(separator("\n", self.has_later(index, "table-row")?)),
            _ if !is_in_line => pieces.line = outer.unwrap_or_default(),
            _ => {}
        }
        pieces.all.push(Piece::Breaks(breaks));
        Some(())
    }

    /// Whether another cell follows in its row, or another row in its table.
    fn has_later(&self, index: Index, kind: &str) -> Option<bool> {
        let later = |index| std::iter::successors(self.sibling(index, true, true), |at| self.sibling(*at, true, true));
        let is_group = |at: &Index| self.display((*at, None)).as_deref() == Some("table-row-group");
        let groups = self.parent(index).filter(is_group).into_iter().flat_map(later).filter(is_group);
        for other in later(index).chain(groups.flat_map(|group| self.children(group, true))) {
            if &*self.display((other, None))? == kind {
                return Some(true);
            }
        }
        Some(false)
    }
}
