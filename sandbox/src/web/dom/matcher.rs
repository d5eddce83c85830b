//! CSS selectors over a parsed tree, with the pseudo-classes that its markup decides.

use std::fmt;

use cssparser::{CowRcStr, ParseError, ToCss};
use html5ever::Namespace;
use scraper::{
    ElementRef,
    selector::{CssLocalName, CssString},
};
use selectors::{
    Element, OpaqueElement, SelectorImpl, SelectorList,
    attr::{AttrSelectorOperation, CaseSensitivity, NamespaceConstraint},
    bloom::BloomFilter,
    matching::{
        ElementSelectorFlags, MatchingContext, MatchingForInvalidation, MatchingMode, NeedsSelectorFlags, QuirksMode,
        SelectorCaches,
    },
    parser::{self, ParseRelative, SelectorParseErrorKind},
};

const CONTROLS: [&str; 7] = ["button", "fieldset", "input", "optgroup", "option", "select", "textarea"];
const FIELDS: [&str; 3] = ["input", "select", "textarea"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Css;

impl SelectorImpl for Css {
    type AttrValue = CssString;
    type Identifier = CssLocalName;
    type LocalName = CssLocalName;
    type NamespacePrefix = CssLocalName;
    type NamespaceUrl = Namespace;
    type BorrowedNamespaceUrl = Namespace;
    type BorrowedLocalName = CssLocalName;
    type NonTSPseudoClass = PseudoClass;
    type PseudoElement = PseudoElement;
    type ExtraMatchingData<'a> = Assumption;
}

/// What to answer for a pseudo-class that the markup does not decide, and whether one was asked about.
#[derive(Default)]
pub struct Assumption {
    pub answer: bool,
    pub was_used: bool,
    pub has_target: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PseudoClass {
    Checked,
    Disabled,
    Enabled,
    Link,
    Optional,
    Required,
    Target,
    /// It needs somebody at the page.
    Never,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PseudoElement {
    Before,
    After,
}

impl parser::NonTSPseudoClass for PseudoClass {
    fn is_active_or_hover(&self) -> bool {
        false
    }

    fn is_user_action_state(&self) -> bool {
        false
    }
}

impl parser::PseudoElement for PseudoElement {}

impl ToCss for PseudoClass {
    fn to_css<W: fmt::Write>(&self, out: &mut W) -> fmt::Result {
        write!(out, ":{self:?}")
    }
}

impl ToCss for PseudoElement {
    fn to_css<W: fmt::Write>(&self, out: &mut W) -> fmt::Result {
        write!(out, "::{self:?}")
    }
}

/// A search refuses what it cannot answer. A style sheet takes it, and is unsure of those rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Search,
    StyleSheet,
}

type Parsed<T> = Result<T, ParseError<SelectorParseErrorKind>>;

fn unsupported<T>() -> Parsed<T> {
    Err(ParseError::custom(SelectorParseErrorKind::UnsupportedPseudoClassOrElement))
}

impl Syntax {
    pub fn parse(self, text: &str) -> Option<SelectorList<Css>> {
        let parse = |input: &mut _| SelectorList::parse(&self, input, ParseRelative::No);
        cssparser::Parser::new(text).parse_entirely(parse).ok()
    }
}

impl<'i> parser::Parser<'i> for Syntax {
    type Impl = Css;
    type Error = SelectorParseErrorKind;

    fn parse_is_and_where(&self) -> bool {
        true
    }

    fn parse_has(&self) -> bool {
        true
    }

    fn parse_nth_child_of(&self) -> bool {
        true
    }

    fn allow_forgiving_selectors(&self) -> bool {
        *self == Self::StyleSheet
    }

    fn parse_non_ts_pseudo_class(&self, name: CowRcStr<'i>) -> Parsed<PseudoClass> {
        Ok(match &*name.to_ascii_lowercase() {
            "checked" => PseudoClass::Checked,
            "disabled" => PseudoClass::Disabled,
            "enabled" => PseudoClass::Enabled,
            "link" | "any-link" => PseudoClass::Link,
            "optional" => PseudoClass::Optional,
            "required" => PseudoClass::Required,
            _ if *self == Self::Search => return unsupported(),
            "target" => PseudoClass::Target,
            "active" | "autofill" | "focus" | "focus-visible" | "focus-within" | "fullscreen" | "host" | "hover"
            | "modal" | "popover-open" | "user-invalid" | "user-valid" | "visited" => PseudoClass::Never,
            name if name.starts_with('-') => PseudoClass::Never,
            _ => PseudoClass::Unknown,
        })
    }

    fn parse_non_ts_functional_pseudo_class(
        &self,
        name: CowRcStr<'i>,
        arguments: &mut cssparser::Parser<'i>,
        _: bool,
    ) -> Parsed<PseudoClass> {
        while arguments.next().is_ok() {}
        self.parse_non_ts_pseudo_class(name).or_else(|_| unsupported())
    }

    fn parse_pseudo_element(&self, name: CowRcStr<'i>) -> Parsed<PseudoElement> {
        match &*name.to_ascii_lowercase() {
            "before" => Ok(PseudoElement::Before),
            "after" => Ok(PseudoElement::After),
            _ => unsupported(),
        }
    }
}

pub fn context(caches: &mut SelectorCaches, mode: MatchingMode, quirks: QuirksMode) -> MatchingContext<'_, Css> {
    MatchingContext::new(mode, None, caches, quirks, NeedsSelectorFlags::No, MatchingForInvalidation::No)
}

#[derive(Clone, Copy, Debug)]
pub struct Subject<'a>(pub ElementRef<'a>);

impl Subject<'_> {
    fn name(&self) -> &str {
        self.0.value().name()
    }

    fn has(&self, name: &str) -> bool {
        attribute(self.0.value(), name).is_some()
    }

    fn ancestors(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent_element(), Self::parent_element)
    }

    fn is_disabled(&self) -> bool {
        let mut line = [*self].into_iter().chain(self.ancestors()).zip(self.ancestors());
        let disables = |(child, parent): (Self, Self)| {
            let holder = if self.name().starts_with("opt") { "optgroup" } else { "fieldset" };
            parent.name() == holder && parent.has("disabled") && child.name() != "legend"
        };
        self.has("disabled") || line.any(disables)
    }

    fn is_checked(&self) -> bool {
        if self.name() != "option" {
            let is_kind = |kind: &str| self.0.attr("type").is_some_and(|own| own.eq_ignore_ascii_case(kind));
            return self.name() == "input" && (is_kind("checkbox") || is_kind("radio")) && self.has("checked");
        }
        let select = self.ancestors().find(|it| it.name() == "select").filter(|select| !select.has("multiple"));
        let Some(select) = select else { return self.has("selected") };
        let options = || select.0.descendent_elements().map(Subject).filter(|it| it.name() == "option");
        let chosen =
            options().filter(|it| it.has("selected")).last().or_else(|| options().find(|it| !it.is_disabled()));
        chosen.is_some_and(|chosen| chosen.0 == self.0)
    }
}

/// Faster than the library's own, which interns the name first.
pub fn attribute<'a>(element: &'a scraper::node::Element, name: &str) -> Option<&'a str> {
    element.attrs.iter().find(|(key, _)| *key.local == *name).map(|(_, value)| &**value)
}

macro_rules! as_the_element_says {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($argument: $kind),*) -> $result {
            Element::$name(&self.0, $($argument),*)
        })*
    };
}

impl Element for Subject<'_> {
    type Impl = Css;

    as_the_element_says! {
        opaque() -> OpaqueElement;
        parent_node_is_shadow_root() -> bool;
        is_pseudo_element() -> bool;
        is_part(name: &CssLocalName) -> bool;
        imported_part(name: &CssLocalName) -> Option<CssLocalName>;
        is_html_element_in_html_document() -> bool;
        has_local_name(name: &CssLocalName) -> bool;
        has_namespace(namespace: &Namespace) -> bool;
        attr_matches(
            namespace: &NamespaceConstraint<&Namespace>, name: &CssLocalName, test: &AttrSelectorOperation<&CssString>
        ) -> bool;
        is_link() -> bool;
        is_html_slot_element() -> bool;
        has_id(id: &CssLocalName, case: CaseSensitivity) -> bool;
        has_custom_state(name: &CssLocalName) -> bool;
        is_empty() -> bool;
        is_root() -> bool;
        apply_selector_flags(flags: ElementSelectorFlags) -> ();
        add_element_unique_hashes(filter: &mut BloomFilter) -> bool;
    }

    fn parent_element(&self) -> Option<Self> {
        self.0.parent_element().map(Self)
    }

    fn containing_shadow_host(&self) -> Option<Self> {
        None
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.0.prev_sibling_element().map(Self)
    }

    fn next_sibling_element(&self) -> Option<Self> {
        self.0.next_sibling_element().map(Self)
    }

    fn first_element_child(&self) -> Option<Self> {
        self.0.first_element_child().map(Self)
    }

    fn is_same_type(&self, other: &Self) -> bool {
        self.0.is_same_type(&other.0)
    }

    fn has_class(&self, name: &CssLocalName, case: CaseSensitivity) -> bool {
        let classes = attribute(self.0.value(), "class").unwrap_or_default();
        classes.split_ascii_whitespace().any(|class| case.eq(class.as_bytes(), name.0.as_bytes()))
    }

    fn match_non_ts_pseudo_class(&self, class: &PseudoClass, context: &mut MatchingContext<'_, Css>) -> bool {
        let (is_control, is_field) = (CONTROLS.contains(&self.name()), FIELDS.contains(&self.name()));
        match class {
            PseudoClass::Checked => self.is_checked(),
            PseudoClass::Disabled => is_control && self.is_disabled(),
            PseudoClass::Enabled => is_control && !self.is_disabled(),
            PseudoClass::Link => matches!(self.name(), "a" | "area") && self.has("href"),
            PseudoClass::Optional => is_field && !self.has("required"),
            PseudoClass::Required => is_field && self.has("required"),
            PseudoClass::Target if !context.extra_data.has_target => false,
            PseudoClass::Never => false,
            PseudoClass::Target | PseudoClass::Unknown => {
                context.extra_data.was_used = true;
                context.extra_data.answer
            }
        }
    }

    fn match_pseudo_element(&self, _: &PseudoElement, _: &mut MatchingContext<'_, Css>) -> bool {
        false
    }
}
