//! Media queries, as a desktop browser with a given viewport answers them. `None` is an answer that is not known.

use cssparser::{ParseError, Parser, Token};
use tabwarden_protocol::Viewport;

const PIXELS_IN_AN_EM: f32 = 16.0;
/// The features that have one value, whatever the viewport.
const FIXED: [(&str, &str); 10] = [
    ("any-hover", "hover"),
    ("any-pointer", "fine"),
    ("display-mode", "browser"),
    ("forced-colors", "none"),
    ("hover", "hover"),
    ("pointer", "fine"),
    ("prefers-color-scheme", "light"),
    ("prefers-contrast", "no-preference"),
    ("prefers-reduced-motion", "no-preference"),
    ("scripting", "enabled"),
];

pub fn and(one: Option<bool>, other: Option<bool>) -> Option<bool> {
    if one == Some(false) || other == Some(false) { Some(false) } else { one.and(other) }
}

fn or(one: Option<bool>, other: Option<bool>) -> Option<bool> {
    not(and(not(one), not(other)))
}

fn not(answer: Option<bool>) -> Option<bool> {
    answer.map(|answer| !answer)
}

pub fn holds(queries: &str, viewport: Viewport) -> Option<bool> {
    queries.split(',').map(|query| condition(&mut Parser::new(query), viewport)).fold(Some(false), or)
}

fn condition(input: &mut Parser<'_>, viewport: Viewport) -> Option<bool> {
    let (mut answer, mut is_negated, mut is_either) = (Some(true), false, false);
    while let Ok(token) = input.next().cloned() {
        let part = match token {
            Token::Ident(word) => match &*word.to_ascii_lowercase() {
                "all" | "screen" | "only" | "and" => Some(true),
                "not" => {
                    is_negated = true;
                    continue;
                }
                "or" => {
                    is_either = true;
                    continue;
                }
                _ => Some(false),
            },
            Token::ParenthesisBlock => {
                input.parse_nested_block(|inner| Ok::<_, ParseError<()>>(in_brackets(inner, viewport))).ok().flatten()
            }
            _ => None,
        };
        answer = if is_either { or(answer, part) } else { and(answer, part) };
    }
    if is_negated { not(answer) } else { answer }
}

fn in_brackets(input: &mut Parser<'_>, viewport: Viewport) -> Option<bool> {
    let start = input.state();
    let tokens: Vec<_> = std::iter::from_fn(|| input.next().ok().cloned()).collect();
    if tokens.contains(&Token::ParenthesisBlock) {
        input.reset(&start);
        return condition(input, viewport);
    }
    let pixels = |token: &Token<'_>| match token {
        Token::Ident(name) if name.ends_with("width") => Some(viewport.width as f32),
        Token::Ident(name) if name.ends_with("height") => Some(viewport.height as f32),
        Token::Number { value: 0.0, .. } => Some(0.0),
        Token::Dimension { value, unit, .. } if *unit == "px" => Some(*value),
        Token::Dimension { value, unit, .. } if *unit == "em" || *unit == "rem" => Some(value * PIXELS_IN_AN_EM),
        _ => None,
    };
    match &tokens[..] {
        [Token::Ident(name), ..] if name.starts_with("-ms-") || name.contains("-moz-") => Some(false),
        [Token::Ident(name)] => Some(!matches!(FIXED.iter().find(|it| *name == it.0)?.1, "none" | "no-preference")),
        [Token::Ident(name), Token::Colon, Token::Ident(value)] if *name == "orientation" => {
            Some((*value == "landscape") == (viewport.width > viewport.height))
        }
        [Token::Ident(name), Token::Colon, Token::Ident(value)] => {
            Some(*value == FIXED.iter().find(|it| *name == it.0)?.1)
        }
        [feature @ Token::Ident(name), Token::Colon, value] => {
            let (own, given) = (pixels(feature)?, pixels(value)?);
            Some(match name.get(..4) {
                Some("min-") => own >= given,
                Some("max-") => own <= given,
                _ => own == given,
            })
        }
        // A range, such as `40em <= width < 60em`.
        [first, rest @ ..] => {
            let (mut left, mut operators, mut answer) = (pixels(first)?, Vec::new(), true);
            for token in rest {
                if let Token::Delim(operator) = token {
                    operators.push(*operator);
                    continue;
                }
                let right = pixels(token)?;
                answer &= operators
                    .drain(..)
                    .any(|it| [('<', left < right), ('=', left == right), ('>', left > right)].contains(&(it, true)));
                left = right;
            }
            Some(answer)
        }
        [] => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_holds_or_fails_or_is_not_known() {
        for (query, answer) in [
            ("", Some(true)),
            ("print", Some(false)),
            ("only screen and (min-width: 48em) and (max-width:1279.98px)", Some(false)),
            ("print, (min-width: 1280px)", Some(true)),
            ("not all and (min-width: 640px)", Some(false)),
            ("(600px < width <= 80rem)", Some(true)),
            ("((hover: none) or (height >= 721px))", Some(false)),
            ("(prefers-reduced-motion)", Some(false)),
            ("(min-resolution: 2dppx)", None),
            ("print and (min-width: calc(1px + 1em))", Some(false)),
        ] {
            assert_eq!(holds(query, Viewport { width: 1280, height: 720 }), answer, "{query}");
        }
    }
}
