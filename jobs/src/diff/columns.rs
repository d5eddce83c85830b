//! The columns that each side has, to tell one that is mistyped, renamed or suddenly blank.

use indexmap::{IndexMap, IndexSet};

use super::{DiffOptions, NEW, OLD, change::Fields};
use crate::{Error, Result, is_filled};

const LISTED_NAMES: usize = 30;
const COUNTED_NAMES: usize = 1000;

#[derive(Default)]
pub(super) struct Columns([Side; 2]);

#[derive(Default)]
struct Side {
    names: IndexSet<String>,
    /// Those of the key and the watched ones that some row has.
    wanted: IndexSet<String>,
    /// The rows that have a result.
    rows: u64,
    /// How many of them have a value in each of the result's columns.
    filled: IndexMap<String, u64>,
}

impl Columns {
    pub fn note(&mut self, side: u8, row: &Fields<'_>, DiffOptions { key, watch, .. }: &DiffOptions) {
        let side = &mut self.0[usize::from(side)];
        for name in key.iter().chain(watch) {
            if !side.wanted.contains(name) && row.get(name).is_some() {
                side.wanted.insert(name.clone());
            }
        }
        for name in row.0.keys().chain(row.1.keys()) {
            if side.names.len() < COUNTED_NAMES && !side.names.contains(&**name) {
                side.names.insert(name.to_string());
            }
        }
        side.rows += u64::from(!row.1.is_empty());
        for (name, _) in row.1.iter().filter(|(_, value)| is_filled(value)) {
            if let Some(count) = side.filled.get_mut(&**name) {
                *count += 1;
            } else if side.filled.len() < COUNTED_NAMES {
                side.filled.insert(name.to_string(), 1);
            }
        }
    }

    /// Refuses a name that no row has. Rows that are merely empty now have lost no column.
    pub fn check(&self, DiffOptions { key, watch, .. }: &DiffOptions) -> Result<()> {
        let [old, new] = &self.0;
        let is_reshaped = new.rows > 1 && new.filled.keys().any(|name| !old.names.contains(name));
        let known = if new.names.is_empty() { &old.names } else { &new.names };
        let is_lacking = |name: &&String| !new.wanted.contains(*name) && (is_reshaped || !old.wanted.contains(*name));
        match key.iter().chain(watch).find(is_lacking).filter(|_| !known.is_empty()) {
            Some(name) => {
                let known = Vec::from_iter(known.iter().take(LISTED_NAMES).map(String::as_str)).join(", ");
                Err(Error::Refused(format!("no row has the column `{name}`; the columns are {known:.1000}")))
            }
            None => Ok(()),
        }
    }

    /// A watched column that most rows had, and none of several has now, as when its selector has broken.
    pub fn blanked(&self, DiffOptions { watch, .. }: &DiffOptions) -> Option<&str> {
        let [old, new] = [OLD, NEW].map(|side| &self.0[usize::from(side)]);
        let is_watched = |name: &str| {
            watch.is_empty() || watch.iter().any(|it| it == name || it.strip_prefix("result.") == Some(name))
        };
        let is_blanked = |(name, count): &(&String, &u64)| {
            **count > (old.rows / 2).max(1) && is_watched(name) && !new.filled.contains_key(*name)
        };
        old.filled.iter().find(is_blanked).filter(|_| new.rows > 1).map(|(name, _)| name.as_str())
    }
}
