//! Paragraphs, headings, lists and quotations.

use super::{DEEPEST, Index, Writer, inline::Marks};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Paragraph,
    /// With the length of its `#` marks and their space.
    Heading(usize),
    List,
    Other,
}

pub struct Block {
    pub kind: Kind,
    pub text: String,
}

pub fn joined(blocks: &[Block]) -> String {
    blocks.iter().map(|block| &*block.text).collect::<Vec<_>>().join("\n\n")
}

/// A line of text must not look like the start of another kind of block.
fn with_plain_start(line: &str) -> String {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let ends_mark = |at: usize| line.as_bytes().get(at).is_none_or(|byte| *byte == b' ');
    let marks = line.bytes().take_while(|byte| line.as_bytes().first() == Some(byte)).count();
    let at = match line.as_bytes().get(digits) {
        Some(b'.' | b')') if digits > 0 && ends_mark(digits + 1) => digits,
        Some(b'#' | b'+' | b'-' | b'=') if digits == 0 && ends_mark(marks) => 0,
        Some(b'>' | b'|') if digits == 0 => 0,
        _ => return line.to_owned(),
    };
    format!("{}\\{}", &line[..at], &line[at..])
}

/// Two breaks in a row part paragraphs.
fn paragraphs(text: &str) -> impl Iterator<Item = Block> {
    let lines = |part: &str| {
        part.split('\n').filter(|line| !line.is_empty()).map(with_plain_start).collect::<Vec<_>>().join("  \n")
    };
    text.split("\n\n").map(lines).filter(|text| !text.is_empty()).map(|text| Block { kind: Kind::Paragraph, text })
}

/// `text`, with `first` before its first line and `rest` before the others.
fn prefixed(text: &str, first: &str, rest: &str) -> String {
    let line = |(number, line): (usize, &str)| match if number == 0 { first } else { rest } {
        prefix if line.is_empty() => prefix.trim_end().to_owned(),
        prefix => format!("{prefix}{line}"),
    };
    text.split('\n').enumerate().map(line).collect::<Vec<_>>().join("\n")
}

impl Writer<'_> {
    pub(super) fn blocks_of(&self, nodes: impl Iterator<Item = Index>, depth: usize) -> Vec<Block> {
        let (mut blocks, mut run) = (Vec::new(), Vec::new());
        for node in nodes.map(Some).chain([None]) {
            match node {
                Some(node) if !self.content.has_block(node) && node != 0 || depth > DEEPEST => run.push(node),
                _ => {
                    blocks.extend(paragraphs(self.line_of(run.drain(..), Marks::default(), depth).trimmed()));
                    blocks.extend(
                        node.into_iter()
                            .flat_map(|node| self.block(node, depth + 1))
                            .filter(|block| !block.text.is_empty()),
                    );
                }
            }
        }
        blocks
    }

    fn block(&self, index: Index, depth: usize) -> Vec<Block> {
        let (inner, other) =
            (|| self.blocks_of(self.children(index), depth), |text| vec![Block { kind: Kind::Other, text }]);
        match self.name(index) {
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                let line = self.line_of(self.children(index), Marks { is_heading: true, ..Marks::default() }, depth);
                let (level, words) = (usize::from(name.as_bytes()[1] - b'0'), line.trimmed().split(['\n', ' ']));
                let title = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
                let title = title.strip_suffix(" #").map_or(title.clone(), |start| format!("{start} \\#"));
                let heading = Block { kind: Kind::Heading(level + 1), text: format!("{} {title}", "#".repeat(level)) };
                Vec::from_iter((!title.is_empty()).then_some(heading))
            }
            "pre" => other(self.fenced(index)),
            "table" => self.table(index, depth),
            "hr" => other(super::RULE.into()),
            "ul" | "ol" | "menu" => vec![Block { kind: Kind::List, text: self.list(index, depth) }],
            "blockquote" => other(
                Some(joined(&inner()))
                    .filter(|text| !text.is_empty())
                    .map(|text| prefixed(&text, "> ", "> "))
                    .unwrap_or_default(),
            ),
            "dt" | "summary" | "legend" => {
                let mut blocks = inner();
                // A term stands out from what explains it.
                if let [Block { kind: Kind::Paragraph, text }] = &mut blocks[..]
                    && !text.contains(['*', '\n', '`', '['])
                {
                    *text = format!("**{text}**");
                }
                blocks
            }
            "a" if let Some(url) = self
                .attribute(index, "href")
                .filter(|href| !href.starts_with('#'))
                .and_then(|href| self.destination(href)) =>
            {
                let mut blocks = inner();
                let can_link =
                    |block: &Block| block.kind != Kind::List && block.kind != Kind::Other && !block.text.contains('\n');
                let heading = blocks.iter().position(|block| matches!(block.kind, Kind::Heading(_)));
                match heading.or_else(|| blocks.iter().position(can_link)).map(|at| &mut blocks[at]) {
                    Some(Block { kind, text }) => {
                        let (marks, label) = text.split_at(if let Kind::Heading(length) = kind { *length } else { 0 });
                        *text = format!("{marks}[{label}]({url})");
                    }
                    None => blocks.push(Block { kind: Kind::Paragraph, text: format!("<{url}>") }),
                }
                blocks
            }
            _ => inner(),
        }
    }

    fn list(&self, list: Index, depth: usize) -> String {
        let mut items: Vec<(Option<i64>, Vec<Block>)> = Vec::new();
        let number_in =
            |index, name| self.attribute(index, name).and_then(|text| text.trim().parse::<i32>().ok()).map(i64::from);
        for child in self.children(list) {
            let blocks = self.blocks_of([child].into_iter(), depth);
            match items.last_mut() {
                _ if blocks.is_empty() => {}
                // A list within a list belongs to the item before it.
                Some((_, last)) if matches!(self.name(child), "ul" | "ol") => last.extend(blocks),
                _ => items.push((number_in(child, "value"), blocks)),
            }
        }
        let is_tight = |blocks: &[Block]| {
            blocks.iter().skip(1).all(|block| block.kind == Kind::List) && blocks[0].kind != Kind::Other
        };
        let gap = if items.iter().all(|(_, blocks)| is_tight(blocks)) { "\n" } else { "\n\n" };
        let mut next = number_in(list, "start").unwrap_or(1);
        let item = |(own, blocks): &(Option<i64>, Vec<Block>)| {
            let number = own.unwrap_or(next).max(0);
            next = number + 1;
            let marker = if self.name(list) == "ol" { format!("{number}. ") } else { "- ".to_owned() };
            let text = blocks.iter().map(|block| &*block.text).collect::<Vec<_>>().join(gap);
            prefixed(&text, &marker, &" ".repeat(marker.len()))
        };
        items.iter().map(item).collect::<Vec<_>>().join(gap)
    }
}
