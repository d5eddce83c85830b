//! A parsed document, numbered so that a node's descendants are the run of numbers after its own.

use std::{
    borrow::Cow,
    cell::{OnceCell, RefCell},
    collections::HashMap,
    ops::Range,
    rc::Rc,
};

use ego_tree::{NodeId, NodeRef, Tree};
use html5ever::{QualName, ns};
use scraper::{ElementRef, Node, node::Element};

use selectors::matching::QuirksMode;

use super::{html, select::Selectors, style::Styles, xml};
use crate::runtime::Charge;

pub type Index = u32;

/// A node's value, its five links and its `Place`.
const NODE_BYTES: usize = size_of::<Node>() + 5 * size_of::<NodeId>() + size_of::<Place>();

/// A name, a value's header and their share of a hash table.
const ATTRIBUTE_BYTES: usize = 96;

/// About what a node takes, beside the source text that it shares.
pub fn weight(node: &Node) -> usize {
    // The HTML parser may repeat an element any number of times, so its values count each time.
    let attributes = node.as_element().into_iter().flat_map(Element::attrs);
    NODE_BYTES + attributes.map(|(_, value)| ATTRIBUTE_BYTES + value.len()).sum::<usize>()
}

pub fn qualified(name: &QualName) -> Cow<'_, str> {
    match &name.prefix {
        Some(prefix) if !prefix.is_empty() => format!("{prefix}:{}", name.local).into(),
        _ => Cow::Borrowed(&name.local),
    }
}

struct Place {
    id: NodeId,
    parent: Option<Index>,
    previous: Option<Index>,
    /// The number after its last descendant.
    end: Index,
}

pub struct Document {
    tree: Tree<Node>,
    places: Vec<Place>,
    /// The content of each `<template>`, which is a tree apart, numbered after the document's.
    templates: HashMap<Index, Index>,
    ids: OnceCell<HashMap<String, Index>>,
    is_xml: bool,
    pub(super) quirks: QuirksMode,
    pub(super) styles: RefCell<Styles>,
    pub(super) charge: Charge,
    pub(super) selectors: Rc<Selectors>,
}

/// A number that is not a node's gives nothing, as an empty node would.
impl Document {
    pub fn new(
        (tree, quirks): (Tree<Node>, QuirksMode),
        is_xml: bool,
        charge: Charge,
        selectors: Rc<Selectors>,
    ) -> Self {
        let (mut places, mut templates) = (Vec::with_capacity(tree.values().len()), HashMap::new());
        let mut roots = vec![(None, tree.root())];
        while let Some((template, root)) = roots.pop() {
            templates.extend(template.map(|template| (template, places.len() as Index)));
            number(root, &mut places, &mut roots);
        }
        Self {
            tree,
            places,
            templates,
            ids: OnceCell::new(),
            is_xml,
            quirks,
            styles: RefCell::default(),
            charge,
            selectors,
        }
    }

    fn node(&self, index: Index) -> Option<NodeRef<'_, Node>> {
        self.tree.get(self.places.get(index as usize)?.id)
    }

    pub(super) fn element(&self, index: Index) -> Option<ElementRef<'_>> {
        ElementRef::wrap(self.node(index)?)
    }

    pub(super) fn text_node(&self, index: Index) -> Option<&str> {
        self.node(index)?.value().as_text().map(|text| &**text)
    }

    pub(super) fn descendants(&self, index: Index) -> Range<Index> {
        index.saturating_add(1)..self.end(index)
    }

    /// HTML's names are written in any case, and those of XML and SVG exactly.
    pub(super) fn ignores_case(&self, element: &Element) -> bool {
        !self.is_xml && element.name.ns == ns!(html)
    }

    pub fn node_type(&self, index: Index) -> Option<u8> {
        Some(match self.node(index)?.value() {
            Node::Element(_) => 1,
            Node::Text(_) => 3,
            Node::ProcessingInstruction(_) => 7,
            Node::Comment(_) => 8,
            Node::Document => 9,
            Node::Doctype(_) => 10,
            Node::Fragment => 11,
        })
    }

    pub fn name(&self, index: Index) -> Option<String> {
        Some(match self.node(index)?.value() {
            Node::Element(element) if self.ignores_case(element) => element.name().to_ascii_uppercase(),
            Node::Element(element) => qualified(&element.name).into(),
            Node::Text(_) => "#text".into(),
            Node::ProcessingInstruction(instruction) => instruction.target.to_string(),
            Node::Comment(_) => "#comment".into(),
            Node::Document => "#document".into(),
            Node::Doctype(doctype) => doctype.name().into(),
            Node::Fragment => "#document-fragment".into(),
        })
    }

    /// An element's namespace and local name.
    pub fn namespace(&self, index: Index) -> Option<Vec<String>> {
        let name = &self.element(index)?.value().name;
        Some(vec![name.ns.to_string(), name.local.to_string()])
    }

    pub fn end(&self, index: Index) -> Index {
        self.places.get(index as usize).map_or(0, |place| place.end)
    }

    pub fn parent(&self, index: Index) -> Option<Index> {
        self.places.get(index as usize)?.parent
    }

    fn next(&self, index: Index) -> Option<Index> {
        let end = self.end(self.parent(index)?);
        Some(self.end(index)).filter(|next| *next < end)
    }

    pub fn sibling(&self, index: Index, forward: bool, elements_only: bool) -> Option<Index> {
        let step = |&index: &Index| if forward { self.next(index) } else { self.places.get(index as usize)?.previous };
        std::iter::successors(step(&index), step).find(|&sibling| !elements_only || self.element(sibling).is_some())
    }

    pub fn children(&self, index: Index, elements_only: bool) -> Vec<Index> {
        let children = std::iter::successors(self.descendants(index).next(), |&child| self.next(child));
        children.filter(|&child| !elements_only || self.element(child).is_some()).collect()
    }

    pub fn template_content(&self, index: Index) -> Option<Index> {
        self.templates.get(&index).copied()
    }

    pub fn attribute(&self, index: Index, mut name: String) -> Option<String> {
        let element = self.element(index)?.value();
        if self.ignores_case(element) {
            name.make_ascii_lowercase();
        }
        element.attrs.iter().find(|(key, _)| qualified(key) == name).map(|(_, value)| value.to_string())
    }

    /// Pairs of name and value.
    pub fn attributes(&self, index: Index) -> Vec<Vec<String>> {
        let attributes = self.element(index).into_iter().flat_map(|element| &element.value().attrs);
        attributes.map(|(name, value)| vec![qualified(name).into(), value.to_string()]).collect()
    }

    pub fn text(&self, index: Index) -> Option<String> {
        match self.node(index)?.value() {
            Node::Text(text) => Some(text.text.to_string()),
            Node::Comment(comment) => Some(comment.comment.to_string()),
            Node::ProcessingInstruction(instruction) => Some(instruction.data.to_string()),
            Node::Document | Node::Doctype(_) => None,
            Node::Element(_) | Node::Fragment => {
                let texts = self.descendants(index).filter_map(|inner| self.node(inner)?.value().as_text());
                Some(texts.map(|text| &**text).collect())
            }
        }
    }

    pub fn markup(&self, index: Index, outer: bool) -> Option<String> {
        let serialise = if self.is_xml { xml::markup } else { html::markup };
        Some(serialise(self.node(index)?, outer))
    }

    pub fn by_id(&self, id: String) -> Option<Index> {
        // Backwards, so that the first of two elements with one id is the one that stays.
        let with_id = |index| Some((self.element(index)?.value().id().filter(|id| !id.is_empty())?.to_owned(), index));
        self.ids.get_or_init(|| self.descendants(0).rev().filter_map(with_id).collect()).get(&id).copied()
    }
}

/// Adds the places of `root` and its descendants, without recursion. Templates' contents go to `apart`.
fn number<'a>(root: NodeRef<'a, Node>, places: &mut Vec<Place>, apart: &mut Vec<(Option<Index>, NodeRef<'a, Node>)>) {
    // Each open node's number, its children to come, and its latest child.
    let mut open = vec![(places.len() as Index, root.children(), None)];
    places.push(Place { id: root.id(), parent: None, previous: None, end: 0 });
    while let Some((parent, children, latest)) = open.last_mut() {
        let index = places.len() as Index;
        match children.next() {
            Some(child) if child.value().is_fragment() => apart.push((Some(*parent), child)),
            Some(child) => {
                places.push(Place { id: child.id(), parent: Some(*parent), previous: latest.replace(index), end: 0 });
                open.push((index, child.children(), None));
            }
            None => {
                places[*parent as usize].end = index;
                open.pop();
            }
        }
    }
}
