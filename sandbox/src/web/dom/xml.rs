//! XML to the same tree as HTML's, and back. No DTD is read, so no entity can expand or fetch anything.

use std::borrow::Cow;

use ego_tree::{NodeId, NodeRef, Tree, iter::Edge};
use html5ever::{Attribute, QualName, data::NAMED_ENTITIES, ns};
use quick_xml::{
    NsReader, XmlVersion,
    escape::{escape, partial_escape},
    events::{BytesRef, BytesStart, Event},
    name::ResolveResult,
};
use rquickjs::{Ctx, Exception, Result};
use scraper::{
    Node,
    node::{Comment, Element, Text},
};

use super::tree::{qualified, weight};
use crate::runtime::Charge;

pub fn parse(ctx: &Ctx, source: &str, charge: &mut Charge) -> Result<Tree<Node>> {
    let mut reader = NsReader::from_str(source);
    reader.config_mut().expand_empty_elements = true;
    // Feeds are full of bare ampersands, and their meaning is plain.
    reader.config_mut().allow_dangling_amp = true;
    let mut builder = Builder::new();
    charge.add(ctx, source.len())?;
    loop {
        let offset = reader.buffer_position() as usize;
        let event = reader.read_resolved_event().map_err(|error| error.to_string());
        let finished = matches!(event, Ok((_, Event::Eof)));
        match event.and_then(|(namespace, event)| builder.take(namespace, event)) {
            Ok(_) if finished => return Ok(builder.tree),
            Ok(bytes) => charge.add(ctx, bytes)?,
            Err(reason) => {
                let line = source.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
                let message = format!("line {line} of the XML is malformed: {reason:.120}; 'text/html' takes any text");
                return Err(Exception::throw_syntax(ctx, &message));
            }
        }
    }
}

struct Builder {
    tree: Tree<Node>,
    open: Vec<NodeId>,
    has_root: bool,
}

impl Builder {
    fn new() -> Self {
        Self { tree: Tree::new(Node::Document), open: Vec::new(), has_root: false }
    }

    /// The bytes that the event added, or why it cannot come here.
    fn take(&mut self, namespace: ResolveResult, event: Event) -> std::result::Result<usize, String> {
        match event {
            Event::Start(_) if self.open.is_empty() && self.has_root => Err("a second root element".into()),
            Event::Start(start) => {
                let (id, bytes) = self.append(Node::Element(element(namespace, &start)?));
                self.open.push(id);
                self.has_root = true;
                Ok(bytes)
            }
            Event::End(_) => {
                self.open.pop();
                Ok(0)
            }
            Event::Text(text) => self.text(&text.xml10_content()),
            Event::CData(text) => self.text(&text.xml10_content()),
            Event::GeneralRef(reference) => self.text(&resolve(&reference)),
            Event::Comment(text) => {
                Ok(self.append(Node::Comment(Comment { comment: (&*text.xml10_content()).into() })).1)
            }
            Event::Eof if !self.open.is_empty() => Err("it ends inside an element".into()),
            Event::Eof if !self.has_root => Err("it has no root element".into()),
            _ => Ok(0),
        }
    }

    fn parent(&mut self) -> ego_tree::NodeMut<'_, Node> {
        let id = self.open.last().copied().unwrap_or(self.tree.root().id());
        self.tree.get_mut(id).expect("the tree gave out this id")
    }

    fn append(&mut self, node: Node) -> (NodeId, usize) {
        let bytes = weight(&node);
        (self.parent().append(node).id(), bytes)
    }

    fn text(&mut self, text: &str) -> std::result::Result<usize, String> {
        if self.open.is_empty() {
            let blank = text.trim_start_matches('\u{feff}').trim().is_empty();
            return if blank { Ok(0) } else { Err("text outside the root element".into()) };
        }
        if let Some(mut last) = self.parent().last_child()
            && let Node::Text(last) = last.value()
        {
            last.text.push_slice(text);
            return Ok(0);
        }
        Ok(self.append(Node::Text(Text { text: text.into() })).1)
    }
}

fn element(namespace: ResolveResult, start: &BytesStart) -> std::result::Result<Element, String> {
    let (local, prefix) = start.name().decompose();
    let namespace = if let ResolveResult::Bound(url) = namespace { url.into_inner().into() } else { ns!() };
    let name = QualName::new(prefix.map(|prefix| prefix.into_inner().into()), namespace, local.into_inner().into());
    let mut attributes = Vec::new();
    // The check for repeated names is quadratic.
    for attribute in start.attributes().with_checks(false) {
        let attribute = attribute.map_err(|error| error.to_string())?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0).unwrap_or(Cow::Borrowed(&attribute.value));
        let name = QualName::new(None, ns!(), attribute.key.into_inner().into());
        attributes.push(Attribute { name, value: (&*value).into() });
    }
    Ok(Element::new(name, attributes))
}

/// HTML's names are a superset of XML's five, and feeds use them. One that is unknown stays as it was written.
fn resolve(reference: &BytesRef) -> String {
    if let Ok(Some(character)) = reference.resolve_char_ref() {
        return character.into();
    }
    let name = format!("{};", reference.xml10_content());
    match NAMED_ENTITIES.get(&name) {
        Some(&(first, second)) => {
            [first, second].into_iter().filter(|code| *code != 0).filter_map(char::from_u32).collect()
        }
        None => format!("&{name}"),
    }
}

pub fn markup(root: NodeRef<Node>, outer: bool) -> String {
    let mut text = String::new();
    for edge in root.traverse() {
        let (Edge::Open(node) | Edge::Close(node)) = edge;
        match (edge, node.value()) {
            _ if node == root && !outer => {}
            (Edge::Open(_), Node::Element(element)) => {
                text.extend(["<", &qualified(&element.name)]);
                for (name, value) in &element.attrs {
                    text.extend([" ", &qualified(name), "=\"", &escape(&**value), "\""]);
                }
                text += if node.has_children() { ">" } else { "/>" };
            }
            (Edge::Close(_), Node::Element(element)) if node.has_children() => {
                text.extend(["</", &qualified(&element.name), ">"]);
            }
            (Edge::Open(_), Node::Text(data)) => text += &partial_escape(&**data),
            (Edge::Open(_), Node::Comment(data)) => text.extend(["<!--", data, "-->"]),
            _ => {}
        }
    }
    text
}
