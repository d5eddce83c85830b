//! The trees behind `DOMParser` and the html engine. JavaScript knows a node by its number in document order.

mod html;
mod inner_text;
mod markdown;
mod matcher;
mod media;
mod select;
mod sheet;
mod style;
mod tree;
mod xml;

use std::rc::Rc;

use rquickjs::{Ctx, Object, Result, function::Func};
use selectors::matching::QuirksMode;

use self::{
    select::Selectors,
    tree::{Document, Index},
};
use crate::runtime::{Charge, State};

pub fn install<'js>(native: &Object<'js>) -> Result<()> {
    let selectors = Rc::new(Selectors::default());
    let parse = move |ctx: Ctx<'js>, source: String, is_xml: bool, is_page: bool| {
        let mut charge = Charge::new(State::of(&ctx).budget.clone());
        let nodes = match is_xml {
            true => xml::parse(&ctx, &source, &mut charge).map(|tree| (tree, QuirksMode::NoQuirks)),
            false => html::parse(&ctx, &source, is_page, &mut charge),
        };
        expose(&ctx, Document::new(nodes?, is_xml, charge, selectors.clone()))
    };
    native.set("imports", Func::from(sheet::imports))?;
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
        "applyStyles" => apply_styles(sheets: Vec<Vec<String>>, width: u32, height: u32, has_target: bool);
        "style" => style(node: Index, name: String, pseudo_element: Option<String>);
        "isRendered" => is_rendered(node: Index);
        "markup" => markup(node: Index, outer: bool);
        "markdown" => markdown(node: Index, base: String, charset: String, only_main: bool);
        "links" => links(node: Index, base: String, charset: String, only_main: bool);
        "byId" => by_id(id: String);
        "byTag" => by_tag(&ctx, node: Index, name: String, local: bool);
        "select" => select(&ctx, node: Index, selector: String);
        "first" => first(&ctx, node: Index, selector: String);
        "closest" => closest(&ctx, node: Index, selector: String, climb: bool);
    }
    Ok(object)
}
