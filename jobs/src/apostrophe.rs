//! The apostrophe that keeps a spreadsheet from running a CSV cell as a formula. Reading undoes what writing does.

use std::borrow::Cow;

/// Also behind apostrophes of its own, so that each text has one written form.
fn starts_like_a_formula(text: &str) -> bool {
    text.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@'])
}

/// Such as `-1.5`, `-20%`, `-$5.00` or `-1 200,50 €`. With no letter, bracket or operator, it can call or refer to nothing.
fn is_negative_amount(text: &str) -> bool {
    let is_unit = |c: char| matches!(c, '%' | '$' | '¢'..='¥' | '\u{20a0}'..='\u{20c0}');
    let is_numeric = |c: char| c.is_ascii_digit() || matches!(c, '.' | ',' | ' ' | '\u{a0}' | '\u{202f}');
    let Some(amount) = text.strip_prefix('-') else { return false };
    let number = amount.strip_prefix(is_unit).or_else(|| amount.strip_suffix(is_unit)).unwrap_or(amount);
    number.chars().all(is_numeric)
}

pub(crate) fn add(text: &str) -> Cow<'_, str> {
    if starts_like_a_formula(text) && !is_negative_amount(text) { format!("'{text}").into() } else { text.into() }
}

pub(crate) fn remove(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| starts_like_a_formula(text)).unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_be_a_formula_gets_one_and_reading_takes_it_off() {
        let plain = ["-5", "-20%", "-$5.00", "-1 200,50 €", "-£3", "-", "a=b", "'tis", "'", ""];
        let guarded =
            ["=1", " @A1", "\t+1", "\r=1", "-1+1", "-$A$1", "-A1", "-2%+cmd|x!A0", "+44 20", "'=1", "''-5", "-5 kg"];
        for text in plain {
            assert_eq!((&*add(text), remove(text)), (text, text));
        }
        for text in guarded {
            assert_eq!(add(text), format!("'{text}"));
            assert_eq!(remove(&add(text)), text);
        }
    }
}
