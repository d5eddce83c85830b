//! The cascade, for the properties that `sheet` reads. `None` is a value that only a browser would know.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use html5ever::ns;
use scraper::{ElementRef, node::Element};
use selectors::matching::{MatchingMode, SelectorCaches, matches_selector};
use tabwarden_protocol::Viewport;

use super::{
    matcher::{self, PseudoElement, Subject, attribute},
    sheet::{Declaration, Property, Rules, inline_declarations},
    tree::{Document, Index},
};

/// Chromium nests no element half as deep.
pub const DEEPEST: usize = 1024;

#[rustfmt::skip]
const BLOCKS: &[&str] = &[
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog", "dir", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr",
    "html", "legend", "li", "listing", "main", "menu", "nav", "ol", "optgroup", "option", "p", "pre", "search", "section",
    "summary", "ul", "xmp",
];
#[rustfmt::skip]
const NEVER_SHOWN: &[&str] = &[
    "area", "base", "datalist", "defs", "desc", "head", "link", "meta", "metadata", "noembed", "noframes", "noscript",
    "param", "rp", "script", "style", "symbol", "template", "title",
];
/// What they hold is for other browsers, or is their value.
pub const REPLACED: &[&str] =
    &["audio", "canvas", "embed", "iframe", "img", "input", "meter", "progress", "textarea", "video"];

type Part = (Index, Option<PseudoElement>);
type Value = Option<Rc<str>>;
/// The declarations that may apply, the strongest first, each with whether it surely does.
type Matched = Rc<[(Declaration, bool)]>;

#[derive(Default)]
pub struct Styles {
    rules: Rules,
    has_target: bool,
    caches: RefCell<SelectorCaches>,
    matched: RefCell<HashMap<Part, Matched>>,
    values: RefCell<HashMap<(Part, Property), Value>>,
}

fn is_hidden_until_found(element: &Element) -> bool {
    attribute(element, "hidden").is_some_and(|how| how.eq_ignore_ascii_case("until-found"))
}

fn default_display(element: &Element) -> &'static str {
    let (name, has) = (element.name(), |name| attribute(element, name).is_some());
    match name {
        _ if NEVER_SHOWN.contains(&name) => "none",
        _ if element.name.ns != ns!(html) => match name {
            "svg" | "math" => "inline-block",
            "text" | "foreignObject" => "block",
            _ => "inline",
        },
        _ if has("hidden") && !is_hidden_until_found(element)
            || has("popover")
            || name == "dialog" && !has("open")
            || name == "audio" && !has("controls") =>
        {
            "none"
        }
        "input" if attribute(element, "type").is_some_and(|kind| kind.eq_ignore_ascii_case("hidden")) => "none",
        "button" | "input" | "marquee" | "meter" | "progress" | "select" | "textarea" => "inline-block",
        "slot" => "contents",
        "table" => "table",
        "tbody" | "tfoot" | "thead" => "table-row-group",
        "td" | "th" => "table-cell",
        "tr" => "table-row",
        _ if BLOCKS.contains(&name) => "block",
        _ => "inline",
    }
}

/// What the browser's own style sheet says.
fn browser_value(element: &Element, property: Property) -> Option<&'static str> {
    match (property, element.name()) {
        (Property::Display, _) => Some(default_display(element)),
        (Property::ContentVisibility, _) if is_hidden_until_found(element) => Some("hidden"),
        (Property::WhiteSpace, "listing" | "pre" | "xmp") => Some("pre"),
        (Property::TextTransform, "button" | "select") => Some("none"),
        _ => None,
    }
}

fn initial_value(property: Property) -> &'static str {
    match property {
        Property::Collapsed => "",
        Property::Content | Property::TextTransform => "none",
        Property::ContentVisibility | Property::Visibility => "visible",
        Property::Display => "inline",
        Property::Float | Property::Position => "in-flow",
        Property::Opacity => "1",
        Property::WhiteSpace => "normal",
    }
}

impl Document {
    /// Each sheet is its text, and then the media queries that it is under.
    pub fn apply_styles(&self, sheets: Vec<Vec<String>>, width: u32, height: u32, has_target: bool) {
        let mut styles = Styles { has_target, ..Styles::default() };
        for (text, conditions) in sheets.iter().filter_map(|sheet| sheet.split_first()) {
            styles.rules.add_sheet(text, conditions, Viewport { width, height });
        }
        self.styles.replace(styles);
    }

    pub fn style(&self, index: Index, name: String, pseudo_element: Option<String>) -> Option<String> {
        let pseudo_element =
            pseudo_element.map(|it| if it.ends_with("after") { PseudoElement::After } else { PseudoElement::Before });
        let property = match &*name {
            "collapsed" => Property::Collapsed,
            "content" => Property::Content,
            "display" => return self.display((index, pseudo_element)).map(|display| display.to_string()),
            "opacity" => Property::Opacity,
            "out-of-flow" => return self.is_out_of_flow((index, None)).map(|is| if is { "yes" } else { "" }.into()),
            "visibility" => Property::Visibility,
            _ => return None,
        };
        self.value((index, pseudo_element), property).map(|value| value.to_string())
    }

    pub(super) fn value(&self, part: Part, property: Property) -> Value {
        self.value_below(part, property, 0)
    }

    fn value_below(&self, part: Part, property: Property, depth: usize) -> Value {
        let styles = self.styles.borrow();
        if let Some(known) = styles.values.borrow().get(&(part, property)) {
            return known.clone();
        }
        let element = self.element(part.0).filter(|_| depth < DEEPEST)?;
        let parent = if part.1.is_some() { Some(part.0) } else { self.parent_element(part.0) };
        let initial = || Some(Rc::from(initial_value(property)));
        let inherited = || parent.map_or_else(initial, |parent| self.value_below((parent, None), property, depth + 1));
        let inherits = matches!(property, Property::TextTransform | Property::Visibility | Property::WhiteSpace);
        let unset = || if inherits { inherited() } else { initial() };
        let resolve = |value: &str| match value {
            "inherit" => inherited(),
            "initial" => initial(),
            "unset" => unset(),
            "revert" => {
                browser_value(element.value(), property).filter(|_| part.1.is_none()).map(Rc::from).or_else(unset)
            }
            value => Some(Rc::from(value)),
        };
        let (matched, mut possible) = (self.matched(&styles, element, part), Vec::new());
        let mut declared = matched.iter().filter(|(declaration, _)| declaration.property == property);
        let is_settled = declared.any(|(declaration, is_certain)| {
            possible.push(declaration.value.as_deref().and_then(resolve));
            *is_certain
        });
        possible.extend((!is_settled).then(|| resolve("revert")));
        let value = possible.iter().all(|value| *value == possible[0]).then(|| possible[0].clone()).flatten();
        styles.values.borrow_mut().insert((part, property), value.clone());
        value
    }

    fn matched(&self, styles: &Styles, element: ElementRef<'_>, part: Part) -> Matched {
        let mut matched = styles.matched.borrow_mut();
        let find = || {
            let own = |name| attribute(element.value(), name).unwrap_or_default();
            let classes = own("class").split_ascii_whitespace().map(|class| format!(".{class}"));
            let keys = classes.chain([format!("#{}", own("id")), element.value().name().to_owned(), String::new()]);
            let candidates = keys.filter_map(|key| styles.rules.by_key.get(&key.to_ascii_lowercase())).flatten();
            let mode = part.1.map_or(MatchingMode::Normal, |_| MatchingMode::ForStatelessPseudoElement);
            let mut caches = styles.caches.borrow_mut();
            let (mut context, mut found) = (matcher::context(&mut caches, mode, self.quirks), Vec::new());
            for (order, rule) in candidates.map(|order| (*order, &styles.rules.all[*order])) {
                if rule.selector.pseudo_element() != part.1.as_ref() {
                    continue;
                }
                let mut assuming = |answer| {
                    context.extra_data = matcher::Assumption { answer, was_used: false, has_target: styles.has_target };
                    (
                        matches_selector(&rule.selector, 0, None, &Subject(element), &mut context),
                        context.extra_data.was_used,
                    )
                };
                let (first, has_assumed) = assuming(true);
                let second = if has_assumed { assuming(false).0 } else { first };
                for declaration in rule.declarations.iter().filter(|_| first || second) {
                    let layer = if declaration.is_important { usize::MAX - rule.layer } else { rule.layer };
                    let strength = (declaration.is_important, false, layer, rule.selector.specificity(), order);
                    found.push((strength, declaration.clone(), rule.is_certain && first && second));
                }
            }
            let inline = inline_declarations(if part.1.is_none() { own("style") } else { "" });
            found.extend(inline.into_iter().map(|it| ((it.is_important, true, 0, 0, 0), it, true)));
            found.sort_by_key(|(strength, ..)| *strength);
            found.into_iter().rev().map(|(_, declaration, is_certain)| (declaration, is_certain)).collect()
        };
        matched.entry(part).or_insert_with(find).clone()
    }

    /// Whether its language changes case by rules of its own.
    pub(super) fn has_own_case_rules(&self, index: Index) -> bool {
        let mut line = std::iter::successors(Some(index), |at| self.parent_element(*at));
        let tag = line.find_map(|at| attribute(self.element(at)?.value(), "lang")).unwrap_or_default();
        ["az", "el", "lt", "nl", "tr"].iter().any(|code| tag.get(..2).is_some_and(|it| it.eq_ignore_ascii_case(code)))
    }

    fn parent_element(&self, index: Index) -> Option<Index> {
        self.parent(index).filter(|parent| self.element(*parent).is_some())
    }

    pub(super) fn is_out_of_flow(&self, part: Part) -> Option<bool> {
        Some(
            &*self.value(part, Property::Position)? == "out-of-flow"
                || &*self.value(part, Property::Float)? == "out-of-flow",
        )
    }

    /// What floats, or is an item of a flex or grid container, is a block whatever it says.
    pub(super) fn display(&self, part: Part) -> Value {
        let own = self.value(part, Property::Display)?;
        if matches!(&*own, "block" | "contents" | "flex" | "none" | "table") {
            return Some(own);
        }
        let parent = if part.1.is_some() { Some(part.0) } else { self.parent_element(part.0) };
        let mut outer = std::iter::successors(parent, |at| self.parent_element(*at))
            .map(|at| self.value((at, None), Property::Display));
        let container = outer.find(|display| display.as_deref() != Some("contents")).unwrap_or(Some("block".into()))?;
        let is_block = container.ends_with("flex") || self.is_out_of_flow(part)?;
        Some(if is_block { if own.ends_with("flex") { "flex" } else { "block" }.into() } else { own })
    }

    /// Whether `parent`, if it is rendered, renders this child of its own.
    pub(super) fn shows_child(&self, parent: Index, child: Index) -> Option<bool> {
        let name_of = |index| self.element(index).map(|element| element.value().name());
        let Some(element) = self.element(parent).map(|element| element.value()) else { return Some(true) };
        match &*self.value((parent, None), Property::ContentVisibility)? {
            "hidden" => Some(false),
            "auto" => None,
            _ if element.name() == "details" && attribute(element, "open").is_none() => {
                Some(name_of(child) == Some("summary"))
            }
            _ => Some(!REPLACED.contains(&element.name())),
        }
    }

    /// Whether no `display: none`, closed `<details>` or the like keeps it from the page.
    pub fn is_rendered(&self, index: Index) -> Option<bool> {
        let line = std::iter::successors(Some(index), |at| self.parent_element(*at)).take(DEEPEST);
        let is_shown = |at| {
            let has_box = self.value((at, None), Property::Display).map(|display| &*display != "none");
            super::media::and(has_box, self.parent(at).map_or(Some(false), |parent| self.shows_child(parent, at)))
        };
        line.map(is_shown).fold(Some(true), super::media::and)
    }
}
