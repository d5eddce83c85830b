//! HTML to a tree and back, by html5ever.

use ego_tree::{NodeRef, Tree};
use html5ever::{ParseOpts, tendril::TendrilSink, tree_builder::TreeBuilderOpts};
use rquickjs::{Ctx, Result};
use scraper::{ElementRef, Html, HtmlTreeSink, Node};

use super::tree::weight;
use crate::runtime::Charge;

/// Deep nesting makes the standard's algorithm quadratic, so time and memory are checked after each small piece.
const PIECE_BYTES: usize = 2048;

pub fn parse(ctx: &Ctx, source: &str, charge: &mut Charge) -> Result<Tree<Node>> {
    // As in a browser's DOMParser, what <noscript> holds is elements.
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let options = ParseOpts { tree_builder, ..ParseOpts::default() };
    let mut parser = html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), options);
    let (mut rest, mut weighed) = (source, 0);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        parser.process(piece.into());
        let html = parser.tokenizer.sink.sink.0.borrow();
        let nodes = html.tree.values();
        let new = nodes.len() - weighed;
        weighed += new;
        charge.add(ctx, piece.len() + nodes.rev().take(new).map(weight).sum::<usize>())?;
    }
    Ok(parser.finish().tree)
}

pub fn markup(node: NodeRef<Node>, outer: bool) -> String {
    ElementRef::wrap(node).map(|element| if outer { element.html() } else { element.inner_html() }).unwrap_or_default()
}
