//! The trees behind `DOMParser`. JavaScript knows a node by its number in document order.

mod html;
mod inner_text;
mod select;
mod tree;
mod xml;

use std::rc::Rc;

use rquickjs::{Ctx, Object, Result, function::Func};

use self::{
    select::Selectors,
    tree::{Document, Index},
};
use crate::runtime::{Charge, State};

pub fn install<'js>(native: &Object<'js>) -> Result<()> {
    let selectors = Rc::new(Selectors::default());
    let parse = move |ctx: Ctx<'js>, source: String, is_xml: bool| {
        let mut charge = Charge::new(State::of(&ctx).budget.clone());
        let nodes =
            if is_xml { xml::parse(&ctx, &source, &mut charge) } else { html::parse(&ctx, &source, &mut charge) };
        expose(&ctx, Document::new(nodes?, is_xml, charge, selectors.clone()))
    };
    native.set("parse", Func::from(parse))
}

/// An object of functions over `document`, which lives as long as any of them does.
fn expose<'js>(ctx: &Ctx<'js>, document: Document) -> Result<Object<'js>> {
    let (object, shared) = (Object::new(ctx.clone())?, Rc::new(document));
    macro_rules! methods {
        ($($name:literal => $method:ident($(&$ctx:ident,)? $($argument:ident: $kind:ty),*);)*) => {$(
            let document = shared.clone();
            object.set($name, Func::from(move |$($ctx: Ctx<'js>,)? $($argument: $kind),*| {
                document.$method($(&$ctx,)? $($argument),*)
            }))?;
        )*};
    }
    methods! {
        "type" => node_type(node: Index);
        "name" => name(node: Index);
        "namespace" => namespace(node: Index);
        "end" => end(node: Index);
        "parent" => parent(node: Index);
        "sibling" => sibling(node: Index, forward: bool, elements_only: bool);
        "children" => children(node: Index, elements_only: bool);
        "content" => template_content(node: Index);
        "attribute" => attribute(node: Index, name: String);
        "attributes" => attributes(node: Index);
        "text" => text(node: Index);
        "innerText" => inner_text(node: Index);
        "markup" => markup(node: Index, outer: bool);
        "byId" => by_id(id: String);
        "byTag" => by_tag(&ctx, node: Index, name: String, local: bool);
        "select" => select(&ctx, node: Index, selector: String);
        "first" => first(&ctx, node: Index, selector: String);
        "closest" => closest(&ctx, node: Index, selector: String, climb: bool);
    }
    Ok(object)
}
