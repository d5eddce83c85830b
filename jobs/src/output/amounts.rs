//! Texts such as `$1,299.00` and `12,50 €`, which a workbook can hold as numbers that look the same.

/// A number, with what stands before and after it.
#[derive(Clone, PartialEq)]
struct Shape {
    before: String,
    after: String,
}

/// What a column's texts have in common, while all of them may be amounts.
#[derive(Clone)]
pub(super) struct Amounts {
    shape: Option<Shape>,
    /// Whether a point, and a comma, can be the decimal mark in all of them.
    fits: [bool; 2],
    decimals: [usize; 2],
    is_grouped: [bool; 2],
}

const MARKS: [char; 2] = ['.', ','];
const MINUSES: [char; 2] = ['-', '−'];
const MOST_DIGITS: usize = 11;

fn split(text: &str) -> Option<(Shape, &str)> {
    let start = text.find(|c: char| c.is_ascii_digit() || MINUSES.contains(&c))?;
    let end = text.rfind(|c: char| c.is_ascii_digit()).filter(|last| *last >= start)? + 1;
    let (before, after) = (&text[..start], &text[end..]);
    let is_currency = |word: &str| {
        let word = word.trim();
        word.chars().count() <= 3 && word.contains(|c| "$€£¥₹₽₩₺₪฿".contains(c)) && !word.contains(['"', '\\'])
            || ["", "USD", "EUR", "GBP", "CHF", "kr", "zł", "Kč"].contains(&word)
    };
    (is_currency(before) && is_currency(after))
        .then(|| (Shape { before: before.into(), after: after.into() }, &text[start..end]))
}

/// The number, how many decimals it shows, and whether its thousands are set apart.
fn parse(digits: &str, mark: char) -> Option<(f64, usize, bool)> {
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let groups =
        Vec::from_iter(whole.strip_prefix(MINUSES).unwrap_or(whole).split(['.', ',', '\'', ' ', '\u{a0}', '\u{202f}']));
    let is_well_grouped = groups.len() == 1 || groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3);
    let plain = groups.concat();
    // A leading zero makes it a code.
    let is_code = plain.is_empty() || plain.len() > 1 && plain.starts_with('0') || plain.len() > MOST_DIGITS;
    if !is_well_grouped || is_code || !plain.chars().chain(fraction.chars()).all(|c| c.is_ascii_digit()) {
        return None;
    }
    let number: f64 = format!("{plain}.{fraction}0").parse().ok()?;
    Some((if whole.starts_with(MINUSES) { -number } else { number }, fraction.len(), groups.len() > 1))
}

impl Amounts {
    pub fn new() -> Self {
        Self { shape: None, fits: [true; 2], decimals: [0; 2], is_grouped: [false; 2] }
    }

    /// A word such as "Free" stays text among the numbers.
    pub fn add(&mut self, text: &str) {
        if !text.contains(|c: char| c.is_ascii_digit()) {
            return;
        }
        let own = split(text).filter(|(shape, _)| *self.shape.get_or_insert_with(|| shape.clone()) == *shape);
        for (at, mark) in MARKS.into_iter().enumerate() {
            match own.as_ref().and_then(|(_, digits)| parse(digits, mark)) {
                Some((_, decimals, is_grouped)) => {
                    self.decimals[at] = self.decimals[at].max(decimals);
                    self.is_grouped[at] |= is_grouped;
                }
                None => self.fits[at] = false,
            }
        }
    }

    /// `1,299` may be either of two numbers, so a column of only such stays text.
    fn mark(&self) -> Option<usize> {
        match self.fits {
            [true, true] => (self.decimals == [0, 0]).then_some(0),
            fits => fits.iter().position(|fits| *fits),
        }
    }

    /// The number format of the column, if it is one of amounts.
    pub fn format(&self) -> Option<String> {
        let (Shape { before, after }, at) = (self.shape.as_ref()?, self.mark()?);
        let quoted = |text: &str| if text.is_empty() { String::new() } else { format!("\"{text}\"") };
        let (whole, decimals) = (if self.is_grouped[at] { "#,##0" } else { "0" }, "0".repeat(self.decimals[at]));
        Some(format!(
            "{}{whole}{}{decimals}{}",
            quoted(before),
            if decimals.is_empty() { "" } else { "." },
            quoted(after)
        ))
    }

    pub fn value(&self, text: &str) -> Option<f64> {
        Some(parse(split(text)?.1, MARKS[self.mark()?])?.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(texts: &[&str]) -> Option<(String, Vec<Option<f64>>)> {
        let mut amounts = Amounts::new();
        texts.iter().for_each(|text| amounts.add(text));
        Some((amounts.format()?, texts.iter().map(|text| amounts.value(text)).collect()))
    }

    #[test]
    fn a_column_is_numbers_only_if_all_of_it_reads_one_way() {
        assert_eq!(
            column(&["$1,299", "$9.50", "Free"]),
            Some((r##""$"#,##0.00"##.into(), vec![Some(1299.0), Some(9.5), None]))
        );
        assert_eq!(column(&["1.299,00 €", "-3,5 €"]), Some((r#"#,##0.00" €""#.into(), vec![Some(1299.0), Some(-3.5)])));
        assert_eq!(column(&["1.25", "−0.40"]).map(|(_, values)| values), Some(vec![Some(1.25), Some(-0.4)]));
        for texts in [
            &["1,299", "2,500"][..],
            &["$5", "€5"],
            &["01234"],
            &["2026-03-01"],
            &["1.2.3"],
            &["5 kg"],
            &["4006381333931"],
        ] {
            assert_eq!(column(texts), None, "{texts:?}");
        }
    }
}
