//! HTML to a tree and back, by html5ever.

use ego_tree::{NodeRef, Tree};
use html5ever::{
    ParseOpts, QualName,
    serialize::{HtmlSerializer, Serialize, SerializeOpts, TraversalScope},
    tendril::TendrilSink,
    tree_builder::{self, TreeBuilderOpts},
};
use rquickjs::{Ctx, Result};
use scraper::{ElementRef, Html, HtmlTreeSink, Node};
use selectors::matching::QuirksMode;

use super::tree::weight;
use crate::runtime::Charge;

/// Deep nesting makes the standard's algorithm quadratic, so time and memory are checked after each small piece.
const PIECE_BYTES: usize = 2048;

/// What `<noscript>` holds is text in a page, and elements for a browser's `DOMParser`.
pub fn parse(ctx: &Ctx, source: &str, is_page: bool, charge: &mut Charge) -> Result<(Tree<Node>, QuirksMode)> {
    let tree_builder = TreeBuilderOpts { scripting_enabled: is_page, ..TreeBuilderOpts::default() };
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
    let html = parser.finish();
    let has_quirks = html.quirks_mode == tree_builder::QuirksMode::Quirks;
    Ok((html.tree, if has_quirks { QuirksMode::Quirks } else { QuirksMode::NoQuirks }))
}

pub fn markup(node: NodeRef<Node>, outer: bool) -> String {
    if let Node::Doctype(doctype) = node.value() {
        let quoted = |id: &str| if id.is_empty() { String::new() } else { format!(" \"{id}\"") };
        let keyword = [(doctype.public_id(), " PUBLIC"), (doctype.system_id(), " SYSTEM")]
            .into_iter()
            .find(|(id, _)| !id.is_empty());
        let ids = [keyword.unwrap_or_default().1, &quoted(doctype.public_id()), &quoted(doctype.system_id())].concat();
        return format!("<!DOCTYPE {}{ids}>", doctype.name());
    }
    let traversal_scope = if outer { TraversalScope::IncludeNode } else { TraversalScope::ChildrenOnly(name_of(node)) };
    // A `<noscript>` that was parsed as text must not have it escaped.
    let is_text_only = |node: NodeRef<Node>| node.children().all(|child| child.value().is_text());
    let mut noscripts = node.descendants().filter(|node| name_of(*node).is_some_and(|name| &*name.local == "noscript"));
    let options =
        SerializeOpts { scripting_enabled: noscripts.all(is_text_only), traversal_scope, ..Default::default() };
    let mut bytes = Vec::new();
    // The serializer needs the parent's name, to know raw text; the tree's walk must not be given one.
    let walked = if outer { TraversalScope::IncludeNode } else { TraversalScope::ChildrenOnly(None) };
    ElementRef::wrap(node).map(|element| element.serialize(&mut HtmlSerializer::new(&mut bytes, options), walked));
    String::from_utf8(bytes).unwrap_or_default()
}

fn name_of(node: NodeRef<Node>) -> Option<QualName> {
    Some(node.value().as_element()?.name.clone())
}
