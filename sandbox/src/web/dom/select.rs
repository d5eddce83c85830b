//! Searches of a document, in document order and within the job's time.

use std::{cell::RefCell, collections::HashMap, iter};

use rquickjs::{Ctx, Exception, Result};
use scraper::ElementRef;
use selectors::{
    Element, SelectorList,
    matching::{MatchingMode, SelectorCaches, matches_selector_list},
};

use super::{
    matcher::{self, Css, Subject, Syntax},
    tree::{Document, Index, qualified},
};

const CACHED_SELECTORS: usize = 256;

/// Selectors are parsed and matched by recursion, which this keeps within the stack.
const SELECTOR_BYTES: usize = 16 * 1024;

const NODES_BETWEEN_CLOCK_READINGS: usize = 256;

/// Parsed selectors. A script tends to use a few, once for each row.
#[derive(Default)]
pub struct Selectors(RefCell<HashMap<String, SelectorList<Css>>>);

impl Selectors {
    fn parse(&self, ctx: &Ctx, text: String) -> Result<SelectorList<Css>> {
        if let Some(list) = self.0.borrow().get(&text) {
            return Ok(list.clone());
        }
        if text.len() > SELECTOR_BYTES {
            return Err(Exception::throw_range(ctx, &format!("a selector may have {SELECTOR_BYTES} bytes at most")));
        }
        let list = Syntax::Search.parse(&text).ok_or_else(|| {
            let advice = "DOMParser takes CSS, less the pseudo-classes that markup does not decide, such as :hover";
            Exception::throw_syntax(ctx, &format!("'{text:.100}' is not a valid selector; {advice}"))
        })?;
        let mut cache = self.0.borrow_mut();
        if cache.len() == CACHED_SELECTORS {
            cache.clear();
        }
        cache.insert(text, list.clone());
        Ok(list)
    }
}

impl Document {
    pub fn select(&self, ctx: &Ctx, root: Index, selector: String) -> Result<Vec<Index>> {
        self.matching(ctx, root, selector, self.descendants(root), false)
    }

    pub fn first(&self, ctx: &Ctx, root: Index, selector: String) -> Result<Option<Index>> {
        Ok(self.matching(ctx, root, selector, self.descendants(root), true)?.pop())
    }

    /// The node if it matches, or with `climb` its nearest ancestor that does.
    pub fn closest(&self, ctx: &Ctx, node: Index, selector: String, climb: bool) -> Result<Option<Index>> {
        let line = iter::successors(Some(node), |&node| self.parent(node).filter(|_| climb));
        Ok(self.matching(ctx, node, selector, line, true)?.pop())
    }

    /// `name` is a qualified name or, with `local`, one without its prefix.
    pub fn by_tag(&self, ctx: &Ctx, root: Index, name: String, local: bool) -> Result<Vec<Index>> {
        let lower = name.to_ascii_lowercase();
        self.filter(ctx, self.descendants(root), false, |element| {
            let element = element.value();
            let wanted = if self.ignores_case(element) { &lower } else { &name };
            name == "*" || if local { element.name() == name } else { qualified(&element.name) == **wanted }
        })
    }

    fn matching(
        &self,
        ctx: &Ctx,
        scope: Index,
        selector: String,
        nodes: impl Iterator<Item = Index>,
        first_only: bool,
    ) -> Result<Vec<Index>> {
        let list = self.selectors.parse(ctx, selector)?;
        // Shared by the whole search, these keep :nth-child and :has from being quadratic.
        let mut caches = SelectorCaches::default();
        let mut context = matcher::context(&mut caches, MatchingMode::Normal, self.quirks);
        context.scope_element = self.element(scope).map(|element| element.opaque());
        self.filter(ctx, nodes, first_only, |element| matches_selector_list(&list, &Subject(element), &mut context))
    }

    fn filter<'a>(
        &'a self,
        ctx: &Ctx,
        nodes: impl Iterator<Item = Index>,
        first_only: bool,
        mut wanted: impl FnMut(ElementRef<'a>) -> bool,
    ) -> Result<Vec<Index>> {
        let mut found = Vec::new();
        for (count, index) in nodes.enumerate() {
            if (count + 1) % NODES_BETWEEN_CLOCK_READINGS == 0 {
                self.charge.budget().ensure_left(ctx)?;
            }
            if self.element(index).is_some_and(&mut wanted) {
                found.push(index);
                if first_only {
                    break;
                }
            }
        }
        Ok(found)
    }
}
