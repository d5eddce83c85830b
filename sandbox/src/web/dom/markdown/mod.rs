//! A part of a document as Markdown: CommonMark, with GitHub's tables.

mod blocks;
mod code;
mod content;
mod inline;
mod table;

use indexmap::IndexSet;
use scraper::node::Element;
use tabwarden_protocol::{LinkBase, route_of};

use self::content::Content;
use super::tree::{Document, Index};

/// What is nested deeper is given as plain text.
const DEEPEST: usize = 120;

const RULE: &str = "---";

struct Writer<'a> {
    document: &'a Document,
    content: Content,
    base: LinkBase,
}

/// The words of its `class`, as they were written.
fn classes(element: &Element) -> impl Iterator<Item = &str> {
    attribute(element, "class").unwrap_or_default().split_ascii_whitespace()
}

/// Unlike `Element::attr`, it does not intern `name` for each call.
fn attribute<'a>(element: &'a Element, name: &str) -> Option<&'a str> {
    element.attrs().find(|(key, _)| *key == name).map(|(_, value)| value)
}

impl<'a> Writer<'a> {
    fn element(&self, index: Index) -> Option<&'a Element> {
        self.document.element(index).map(|element| element.value())
    }

    fn name(&self, index: Index) -> &'a str {
        self.element(index).map_or("", Element::name)
    }

    fn attribute(&self, index: Index, name: &str) -> Option<&'a str> {
        attribute(self.element(index)?, name)
    }

    fn children(&self, index: Index) -> impl Iterator<Item = Index> {
        self.document.children(index, false).into_iter().filter(|child| self.content.has(*child))
    }

    /// In document order.
    fn descendants(&self, index: Index) -> impl Iterator<Item = Index> {
        self.document.descendants(index).filter(|inner| self.content.has(*inner))
    }
}

impl Document {
    pub fn markdown(&self, node: Index, base: String, charset: String, only_main: bool) -> String {
        let (content, base) = (Content::of(self, node, only_main), LinkBase::new(base.parse().ok(), &charset));
        let writer = Writer { document: self, content, base };
        let blocks = writer.blocks_of(writer.content.roots.iter().copied(), 0);
        // A rule at either end parted the content from a menu.
        let (first, last) =
            (blocks.iter().position(|it| it.text != RULE), blocks.iter().rposition(|it| it.text != RULE));
        first.zip(last).map(|(first, last)| blocks::joined(&blocks[first..=last])).unwrap_or_default()
    }

    /// The web addresses that it links to, each once and without an anchor.
    pub fn links(&self, node: Index, base: String, charset: String, only_main: bool) -> Vec<String> {
        let (base, content) =
            (LinkBase::new(base.parse().ok(), &charset), only_main.then(|| Content::of(self, node, true)));
        let written =
            self.descendants(node).filter(|index| content.as_ref().is_none_or(|it| it.is_within_roots(self, *index)));
        let written = written.filter_map(|index| match self.element(index)?.value() {
            element if matches!(element.name(), "a" | "area") => attribute(element, "href"),
            element if matches!(element.name(), "frame" | "iframe") => attribute(element, "src"),
            _ => None,
        });
        let is_route = |anchor: &str| anchor.starts_with(['/', '!']);
        let bare = |href: &'_ str| {
            href.split_once('#').filter(|(_, anchor)| !is_route(anchor)).map_or(href.len(), |(page, _)| page.len())
        };
        let written: IndexSet<_> = written.map(|href| &href[..bare(href)]).collect();
        let urls = written
            .into_iter()
            .filter_map(|href| base.resolve(href).ok())
            .filter(|url| url.scheme().starts_with("http"));
        let urls = urls.map(|mut url| {
            if route_of(&url).is_none() {
                url.set_fragment(None);
            }
            String::from(url)
        });
        urls.collect::<IndexSet<_>>().into_iter().collect()
    }
}
