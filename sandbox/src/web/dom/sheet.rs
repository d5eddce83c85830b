//! Style sheets, read for the few properties that decide what is shown and what its text is.

use std::{collections::HashMap, rc::Rc};

use cssparser::{ParseError, Parser, ToCss, Token};
use selectors::parser::{Component, Selector};
use tabwarden_protocol::Viewport;

use super::{
    matcher::{Css, Syntax},
    media,
};

/// Nested selectors are written out, which could double their length at each level.
const LONGEST_SELECTOR: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Property {
    Content,
    ContentVisibility,
    Display,
    Float,
    Opacity,
    Position,
    TextTransform,
    Visibility,
    WhiteSpace,
    /// Not of CSS: some rule gives it no width or no height.
    Collapsed,
}

#[derive(Clone)]
pub struct Declaration {
    pub property: Property,
    /// Values that differ in nothing that we use are one. `None` if it depends on a variable.
    pub value: Option<Rc<str>>,
    pub is_important: bool,
}

pub struct Rule {
    pub selector: Selector<Css>,
    pub declarations: Rc<[Declaration]>,
    /// False under a condition that cannot be judged.
    pub is_certain: bool,
    /// Later layers have higher numbers.
    pub layer: usize,
}

#[derive(Default)]
pub struct Rules {
    pub all: Vec<Rule>,
    /// The positions in `all` of the rules that need an id (`#a`), a class (`.a`), a tag, or none of these (``).
    pub by_key: HashMap<String, Vec<usize>>,
    layers: Vec<String>,
}

/// What holds for the rules of a block.
#[derive(Clone)]
struct Scope {
    viewport: Viewport,
    selectors: Option<String>,
    is_certain: bool,
    layer: usize,
}

/// Gives each statement's text, and its block if it has one.
fn statements<'i>(input: &mut Parser<'i>, mut each: impl FnMut(&'i str, Option<&mut Parser<'i>>)) {
    loop {
        input.skip_whitespace();
        let start = input.position();
        loop {
            match input.next() {
                Ok(Token::CDO | Token::CDC) => break,
                Ok(Token::Semicolon) => break each(input.slice_from(start).trim_end_matches(';'), None),
                Ok(Token::CurlyBracketBlock) => {
                    let text = input.slice_from(start).trim_end_matches('{');
                    let _ = input.parse_nested_block(|block| {
                        each(text, Some(block));
                        Ok::<_, ParseError<()>>(())
                    });
                    break;
                }
                Ok(_) => {}
                Err(_) => return each(input.slice_from(start), None),
            }
        }
    }
}

pub fn inline_declarations(style: &str) -> Vec<Declaration> {
    let mut found = Vec::new();
    statements(&mut Parser::new(style), |text, _| found.extend(declaration(text)));
    found
}

/// The address of each `@import`, with the text of its conditions.
pub fn imports(sheet: String) -> Vec<Vec<String>> {
    let (mut input, mut found) = (Parser::new(&sheet), Vec::new());
    while let Ok(token) = input.next() {
        match token {
            Token::CurlyBracketBlock => break,
            Token::AtKeyword(name) if name.eq_ignore_ascii_case("import") => {
                let Ok(address) = input.expect_url_or_string() else { continue };
                let start = input.position();
                while input.next().is_ok_and(|token| *token != Token::Semicolon) {}
                found.push(vec![address.to_string(), input.slice_from(start).trim_end_matches(';').to_owned()]);
            }
            _ => {}
        }
    }
    found
}

impl Rules {
    pub fn add_sheet(&mut self, text: &str, conditions: &[String], viewport: Viewport) {
        let holds = conditions.iter().map(|queries| media::holds(queries, viewport)).fold(Some(true), media::and);
        let scope = Scope { viewport, selectors: None, is_certain: holds.is_some(), layer: usize::MAX };
        if holds != Some(false) {
            self.add_block(&mut Parser::new(text), &scope);
        }
    }

    fn add_block(&mut self, input: &mut Parser<'_>, scope: &Scope) {
        let mut declarations = Vec::new();
        statements(input, |text, block| match (text.strip_prefix('@'), block) {
            (None, None) => declarations.extend(declaration(text)),
            (at_rule, block) => {
                self.add_rules(scope, std::mem::take(&mut declarations));
                let inner = at_rule.map_or_else(|| scope.nested(text), |at_rule| self.scope_of(at_rule, scope));
                inner.zip(block).into_iter().for_each(|(inner, block)| self.add_block(block, &inner));
            }
        });
        self.add_rules(scope, declarations);
    }

    fn scope_of(&mut self, at_rule: &str, outer: &Scope) -> Option<Scope> {
        let (name, rest) = at_rule.split_at(at_rule.find([' ', '(', '\n', '\t']).unwrap_or(at_rule.len()));
        let holds = match &*name.to_ascii_lowercase() {
            "media" => media::holds(rest, outer.viewport),
            "container" | "scope" | "supports" => None,
            "layer" => {
                let layer = rest.split(',').map(|name| self.layer(name.trim())).last()?;
                return Some(Scope {
                    layer: if outer.layer == usize::MAX { layer } else { outer.layer },
                    ..outer.clone()
                });
            }
            _ => Some(false),
        };
        (holds != Some(false)).then(|| Scope { is_certain: outer.is_certain && holds.is_some(), ..outer.clone() })
    }

    fn layer(&mut self, name: &str) -> usize {
        self.layers.iter().position(|known| known == name && !name.is_empty()).unwrap_or_else(|| {
            self.layers.push(name.to_owned());
            self.layers.len() - 1
        })
    }

    fn add_rules(&mut self, scope: &Scope, declarations: Vec<Declaration>) {
        let Some(text) = scope.selectors.as_ref().filter(|_| !declarations.is_empty()) else { return };
        let declarations: Rc<[_]> = declarations.into();
        // One by one, since a list may also name pseudo-elements that are nothing to us.
        for text in split_list(text) {
            // A change of case in a part of the text makes that of the whole unknown.
            let whole = [":first-letter", ":first-line"].iter().find_map(|part| text.trim_end().strip_suffix(part));
            let transforms = || declarations.iter().filter(|it| it.property == Property::TextTransform).cloned();
            let declarations = whole.map_or_else(|| declarations.clone(), |_| transforms().collect());
            let Some(list) = Syntax::StyleSheet.parse(whole.map_or(text, |it| it.trim_end_matches(':'))) else {
                continue;
            };
            for selector in list.slice().iter().cloned() {
                self.by_key.entry(key_of(&selector)).or_default().push(self.all.len());
                let (is_certain, layer) = (scope.is_certain && whole.is_none(), scope.layer);
                self.all.push(Rule { selector, declarations: declarations.clone(), is_certain, layer });
            }
        }
    }
}

impl Scope {
    fn nested(&self, selectors: &str) -> Option<Self> {
        let within = |outer: &String| {
            let parent = format!(":is({outer})");
            let whole =
                |part: &str| if part.contains('&') { part.replace('&', &parent) } else { format!("{parent} {part}") };
            split_list(selectors).into_iter().map(whole).collect::<Vec<_>>().join(",")
        };
        let is_short =
            |outer: &String| outer.len() * selectors.len() <= LONGEST_SELECTOR * 64 && outer.len() < LONGEST_SELECTOR;
        let selectors =
            self.selectors.as_ref().map_or(Some(selectors.to_owned()), |it| is_short(it).then(|| within(it)));
        Some(Self { selectors: Some(selectors?), ..self.clone() })
    }
}

fn split_list(text: &str) -> Vec<&str> {
    Parser::new(text).parse_comma_separated_ignoring_errors(|input| {
        let start = input.position();
        while input.next().is_ok() {}
        Ok::<_, ParseError<()>>(input.slice_from(start))
    })
}

/// In lower case, since an old page's classes match in any.
fn key_of(selector: &Selector<Css>) -> String {
    let mut parts = selector.iter();
    if selector.has_pseudo_element() {
        parts.by_ref().count();
        parts.next_sequence();
    }
    let keys = parts.filter_map(|part| match part {
        Component::ID(name) => Some(format!("#{}", name.0)),
        Component::Class(name) => Some(format!(".{}", name.0)),
        Component::LocalName(name) => Some(name.name.0.to_string()),
        _ => None,
    });
    keys.min().unwrap_or_default().to_ascii_lowercase()
}

fn declaration(text: &str) -> Option<Declaration> {
    use Property::*;
    let (name, written) = text.split_once(':')?;
    let property = match &*name.trim().to_ascii_lowercase() {
        "all" | "display" => Display,
        "content" => Content,
        "content-visibility" => ContentVisibility,
        "float" => Float,
        "height" | "max-height" | "max-width" | "scale" | "transform" | "width" => Collapsed,
        "opacity" => Opacity,
        "position" => Position,
        "text-transform" => TextTransform,
        "visibility" => Visibility,
        "white-space" | "white-space-collapse" => WhiteSpace,
        _ => return None,
    };
    let mut input = Parser::new(written);
    let mut tokens: Vec<_> = std::iter::from_fn(|| input.next().ok().cloned()).collect();
    let is_important = matches!(tokens[..], [.., Token::Delim('!'), Token::Ident(_)]);
    tokens.truncate(tokens.len() - 2 * usize::from(is_important));
    let is_zero = matches!(
        tokens[..],
        [Token::Number { value: 0.0, .. }
            | Token::Dimension { value: 0.0, .. }
            | Token::Percentage { unit_value: 0.0, .. }]
    );
    let words = || tokens.iter().map(ToCss::to_css_string).collect::<Vec<_>>().join(" ");
    let depends =
        |token: &Token<'_>| matches!(token, Token::Function(name) if ["var", "attr", "calc"].contains(&&**name));
    let value = match property {
        Collapsed if is_zero || ["scale(0)", "scaleX(0)", "scaleY(0)"].iter().any(|it| written.contains(it)) => {
            Some("yes".into())
        }
        Collapsed => return None,
        _ if tokens.iter().any(depends) => None,
        Content => Some(words().into()),
        Opacity if !matches!(tokens[..], [Token::Ident(_)]) => Some(if is_zero { "0" } else { "1" }.into()),
        _ => Some(keyword(property, &words().to_ascii_lowercase())?.into()),
    };
    Some(Declaration { property, value, is_important })
}

/// `None` for a value that Chromium does not know.
fn keyword(property: Property, value: &str) -> Option<&str> {
    use Property::*;
    Some(match (property, value) {
        (_, "inherit" | "initial" | "revert" | "unset") => value,
        (Display, "none" | "contents" | "inline" | "inline-block" | "table" | "table-cell" | "table-row") => value,
        (Display, "block" | "flow-root" | "list-item" | "table-caption" | "-webkit-box") => "block",
        (Display, "flex" | "grid" | "-webkit-flex") => "flex",
        (Display, "inline-flex" | "inline-grid" | "-webkit-inline-flex") => "inline-flex",
        (Display, "inline-table" | "-webkit-inline-box") => "inline-block",
        (Display, "table-footer-group" | "table-header-group" | "table-row-group") => "table-row-group",
        (Float, "none") | (Position, "relative" | "static" | "sticky") => "in-flow",
        (Float, "inline-end" | "inline-start" | "left" | "right") | (Position, "absolute" | "fixed") => "out-of-flow",
        (Visibility, "collapse") => "hidden",
        (Visibility | ContentVisibility, "hidden" | "visible") | (ContentVisibility, "auto") => value,
        (TextTransform, "capitalize" | "lowercase" | "none" | "uppercase") => value,
        (WhiteSpace, "collapse" | "normal" | "nowrap") => "normal",
        (WhiteSpace, "break-spaces" | "pre" | "pre-wrap" | "preserve") => "pre",
        (WhiteSpace, "pre-line" | "preserve-breaks") => "pre-line",
        _ => return None,
    })
}
