//! A result as a table of text: what is checked, previewed and put in documents.

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::value::RawValue;
use tabwarden_jobs::{is_filled, rows_of};
use unicode_normalization::UnicodeNormalization;

use crate::Example;

const PREVIEWED_ROWS: usize = 8;
const PREVIEWED_CHARS: usize = 40;
/// A result with more is a mistake, such as a record's text used as a key.
const MOST_COLUMNS: usize = 200;
/// Words such as "Free" and "Sold out", in a column of numbers.
const MOST_PLACEHOLDERS: usize = 3;

#[derive(Default, Serialize)]
pub struct Rows {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many there are. `rows` may hold only the first.
    pub count: usize,
}

/// As people type it: in any case, with plain quotes and dashes, and without every space.
fn folded(text: &str) -> String {
    let plain = |c: char| match c {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '‐' | '–' | '—' | '−' => '-',
        c => c,
    };
    text.nfkc().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase).map(plain).collect()
}

/// A number may have lost its last zeros.
fn comparable(value: &str) -> String {
    value.parse::<f64>().map_or_else(|_| folded(value), |number| number.to_string())
}

impl Rows {
    pub fn of(result: Option<&RawValue>) -> Self {
        let fields = rows_of(result);
        let names: IndexSet<_> = fields.iter().flatten().map(|(name, _)| name.clone()).collect();
        let text = |value: &RawValue| serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
        let cells = |row: &Vec<(String, Box<RawValue>)>| {
            let mut cells = vec![String::new(); names.len().min(MOST_COLUMNS + 1)];
            for (name, value) in row.iter().filter(|(_, value)| is_filled(value)) {
                names
                    .get_index_of(name)
                    .and_then(|at| cells.get_mut(at))
                    .into_iter()
                    .for_each(|cell| *cell = text(value));
            }
            cells
        };
        let (rows, count) = (fields.iter().map(cells).collect(), fields.len());
        Self { rows, count, columns: names.into_iter().take(MOST_COLUMNS + 1).collect() }
    }

    /// The columns that have a value in some row.
    pub(crate) fn filled_columns(&self) -> impl Iterator<Item = &String> {
        let is_used = |at: usize| self.rows.iter().any(|row| !row[at].is_empty());
        self.columns.iter().enumerate().filter(move |(at, _)| is_used(*at)).map(|(_, name)| name)
    }

    /// Why these cannot be what was wanted.
    pub fn flaw(&self) -> Option<String> {
        if self.rows.is_empty() || self.columns.is_empty() {
            return Some("it returned no rows".into());
        }
        if self.columns.len() > MOST_COLUMNS {
            return Some(format!("its rows have over {MOST_COLUMNS} different fields"));
        }
        let filled: Vec<_> = self.filled_columns().collect();
        if let Some(empty) = self.columns.iter().find(|name| !filled.contains(name)) {
            return Some(format!("the field `{empty:.80}` is empty in every row"));
        }
        let are_alike = self.rows.len() > 1 && self.rows.iter().all(|row| *row == self.rows[0]);
        are_alike.then(|| format!("all {} rows are the same", self.rows.len()))
    }

    /// Whether one row has exactly these fields.
    pub(crate) fn has(&self, example: &[Example]) -> bool {
        let place = |name: &String| self.columns.iter().position(|own| own == name);
        let fits = |row: &Vec<String>| {
            example.iter().all(|(name, value)| place(name).is_some_and(|at| comparable(&row[at]) == comparable(value)))
        };
        self.rows.iter().any(fits)
    }

    /// The first row that has every field.
    pub(crate) fn example(&self) -> Option<Vec<Example>> {
        let whole = self.rows.iter().find(|row| row.iter().all(|value| !value.is_empty()))?;
        Some(self.columns.iter().cloned().zip(whole.iter().cloned()).collect())
    }

    /// Tells of the rows that the page has `listed` and these lack.
    pub(crate) fn shortfall(&self, listed: &Rows) -> Option<String> {
        let key = |row: &Vec<String>| Vec::from_iter(row.iter().map(|value| comparable(value)));
        let own = IndexSet::<_>::from_iter(self.rows.iter().map(key));
        let lacking = Vec::from_iter(listed.rows.iter().filter(|row| !own.contains(&key(row))));
        Some(format!(
            "the page's list, with its further pages, has {} row(s) that the script does not give in the same words, \
             such as \"{:.80}\"",
            lacking.len(),
            lacking.first()?.join(", "),
        ))
    }

    /// Why these rows, though they came without an error, are likely to be wrong. `struck` is the page's struck-out texts.
    pub(crate) fn doubt(&self, struck: &[String]) -> Option<String> {
        for (at, name) in self.columns.iter().enumerate() {
            let values =
                IndexSet::<_>::from_iter(self.rows.iter().map(|row| &row[at]).filter(|value| !value.is_empty()));
            let has_old = |value: &str, old: &str| {
                value.split_whitespace().any(|word| word == old) || folded(value) == folded(old)
            };
            if let Some(value) = values.iter().find(|value| struck.iter().any(|old| has_old(value, old))) {
                return Some(format!("`{name:.80}` has the text {value:.80}, which the page strikes out"));
            }
            let is_number =
                |value: &&String| value.contains(|c: char| c.is_ascii_digit()) && !value.contains(char::is_alphabetic);
            let words = Vec::from_iter(values.iter().filter(|value| !value.contains(|c: char| c.is_ascii_digit())));
            if words.len() > MOST_PLACEHOLDERS && values.iter().copied().filter(is_number).count() >= words.len() {
                return Some(format!(
                    "`{name:.80}` has numbers in some rows and words in others, such as {:.80}",
                    words[0]
                ));
            }
        }
        let repeats = self.rows.len() - IndexSet::<_>::from_iter(&self.rows).len();
        let is_suspect = self.columns.len() > 1 && repeats > 2 && repeats * 4 >= self.rows.len();
        is_suspect.then(|| format!("{repeats} of its {} rows repeat an earlier one", self.rows.len()))
    }

    /// The first rows, and the number of all.
    pub fn preview(&self) -> String {
        format!("{}({} {})", self.table(), self.count, if self.count == 1 { "row" } else { "rows" })
    }

    /// The first rows, in columns.
    pub fn table(&self) -> String {
        let shorten = |text: &String| {
            let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
            let end = if text.chars().nth(PREVIEWED_CHARS).is_some() { "…" } else { "" };
            format!("{text:.PREVIEWED_CHARS$}{end}")
        };
        let shown = std::iter::once(&self.columns).chain(self.rows.iter().take(PREVIEWED_ROWS));
        let mut lines: Vec<Vec<_>> = shown.map(|row| row.iter().take(12).map(shorten).collect()).collect();
        let width = |at: usize| lines.iter().map(|line| line[at].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..lines[0].len()).map(width).collect();
        lines.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
        let align = |line: &Vec<String>| {
            let cells: String = line.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            cells.trim_end().to_owned() + "\n"
        };
        lines.iter().map(align).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tabwarden_protocol::json::to_json;

    use super::*;

    #[test]
    fn rows_are_flawed_when_empty_unfilled_or_all_alike() {
        for (result, flaw) in [
            (json!([]), Some("it returned no rows")),
            (json!([{ "a": 1, "b": " " }, { "a": 2, "b": null }]), Some("the field `b` is empty in every row")),
            (json!([{ "a": 1 }, { "a": 1 }]), Some("all 2 rows are the same")),
            (json!([{ "a": 1, "b": "x" }, { "a": 2 }]), None),
            (json!({ "title": "one record" }), None),
        ] {
            assert_eq!(Rows::of(Some(&to_json(&result))).flaw().as_deref(), flaw, "{result}");
        }
    }
}
