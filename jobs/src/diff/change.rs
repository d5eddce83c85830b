//! One difference, and how values compare.

use std::{borrow::Cow, fmt};

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, value::RawValue};
use tabwarden_protocol::json::{Json, to_json};

use crate::{Error, Result, output::Cell};

type Named<'a> = IndexMap<Cow<'a, str>, &'a RawValue>;

/// A row: its job's input, and its own fields.
#[derive(Clone)]
pub struct Fields<'a>(pub(super) Named<'a>, pub(super) Named<'a>);

impl<'a> Fields<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self> {
        serde_json::from_str(text).map(|(input, result)| Self(input, result)).map_err(Error::Damaged)
    }

    pub(super) fn stored(&self) -> Json {
        to_json(&(&self.0, &self.1))
    }

    /// By a table's name for it, in which the input comes first.
    pub(super) fn get(&self, name: &str) -> Option<&'a RawValue> {
        self.0.get(name).copied().or_else(|| self.own(name))
    }

    /// The row's own field comes first here, since an input does not change.
    pub(super) fn watched(&self, name: &str) -> Option<&'a RawValue> {
        self.own(name).or_else(|| self.0.get(name).copied())
    }

    fn own(&self, name: &str) -> Option<&'a RawValue> {
        self.1.get(name).or_else(|| self.1.get(name.strip_prefix("result.")?)).copied()
    }

    pub(super) fn names_of_result(&self) -> impl Iterator<Item = &str> {
        self.1.keys().map(|name| &**name)
    }

    pub(super) fn agrees(&self, other: &Self, name: &str) -> bool {
        are_alike(self.watched(name), other.watched(name))
    }

    /// Each with the name that a table would give it.
    fn columns(&self) -> impl Iterator<Item = (Cow<'_, str>, &'a RawValue)> {
        let own = self.1.iter().filter_map(|(name, value)| match self.0.get(name) {
            None => Some((Cow::from(&**name), *value)),
            given if are_alike(given.copied(), Some(value)) => None,
            Some(_) => Some((format!("result.{name}").into(), *value)),
        });
        self.0.iter().map(|(name, value)| (Cow::from(&**name), *value)).chain(own)
    }
}

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.columns())
    }
}

pub(super) fn text_of(value: Option<&RawValue>) -> String {
    value.map(|value| Cell::of_json(value).text().to_owned()).unwrap_or_default()
}

/// The part of a long text around its character `at`, with each cut marked.
fn shortened(text: &str, at: usize) -> String {
    const LONGEST: usize = 60;
    let length = text.chars().count();
    let start = if length > LONGEST && at > LONGEST / 2 { at - LONGEST / 3 } else { 0 };
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    let part = String::from_iter(text.chars().skip(start).take(LONGEST));
    format!("{}{part}{}", mark(start > 0), mark(length > start + LONGEST))
}

/// As a table would show them, so that `5` is `"5"` and nothing is `null`. The order of an object's fields is ignored.
fn are_alike(one: Option<&RawValue>, other: Option<&RawValue>) -> bool {
    let nested = |value: Option<&RawValue>| {
        serde_json::from_str::<Value>(value.map(RawValue::get).filter(|json| json.starts_with(['{', '[']))?).ok()
    };
    text_of(one) == text_of(other) || nested(one).zip(nested(other)).is_some_and(|(one, other)| one == other)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Removed,
    Changed,
    /// The job that gives the row has failed on one side, or was never reached.
    Unknown,
}

#[derive(Serialize)]
pub struct Change<'a> {
    pub change: ChangeKind,
    key: Named<'a>,
    before: Option<Fields<'a>>,
    after: Option<Fields<'a>>,
}

impl<'a> Change<'a> {
    /// `key` holds texts, which the row has with their own types.
    pub(super) fn new(
        change: ChangeKind,
        mut key: Named<'a>,
        before: Option<Fields<'a>>,
        after: Option<Fields<'a>>,
    ) -> Self {
        for (name, value) in &mut key {
            *value = after.as_ref().or(before.as_ref()).and_then(|row| row.get(name)).unwrap_or(value);
        }
        Self { change, key, before, after }
    }

    /// As a table's row: each field but the key's has a column for before, and one for after.
    pub fn flat(&self) -> Json {
        let kind = to_json(&self.change);
        let mut row = IndexMap::from([("change".to_owned(), Some(&*kind))]);
        for (name, value) in &self.key {
            row.insert(if name == "change" { "key.change".into() } else { name.to_string() }, Some(*value));
        }
        let sides = [("before", &self.before), ("after", &self.after)];
        for (side, fields) in sides {
            for (name, value) in
                fields.iter().flat_map(Fields::columns).filter(|(name, _)| !self.key.contains_key(name))
            {
                for (other, _) in sides {
                    row.entry(format!("{other}.{name}")).or_default();
                }
                row[&format!("{side}.{name}")] = Some(value);
            }
        }
        to_json(&row)
    }

    /// In a few words, with `watched` fields alone if there are any.
    pub fn describe(&self, watched: &[String]) -> String {
        let key = Vec::from_iter(self.key.values().map(|value| shortened(&text_of(Some(value)), 0))).join(" ");
        let what = match (self.change, &self.before, &self.after) {
            (ChangeKind::Changed, Some(before), Some(after)) => {
                let all = indexmap::IndexSet::<_>::from_iter(after.names_of_result().chain(before.names_of_result()));
                let names = if watched.is_empty() { all } else { watched.iter().map(String::as_str).collect() };
                let told = names.into_iter().filter(|name| !before.agrees(after, name)).take(2).map(|name| {
                    let [before, after] = [before, after].map(|row| text_of(row.watched(name)));
                    let [before, after] = [&before, &after].map(|text| if text.is_empty() { "nothing" } else { text });
                    let shared = before.chars().zip(after.chars()).take_while(|(one, other)| one == other).count();
                    format!("{} {} → {}", shortened(name, 0), shortened(before, shared), shortened(after, shared))
                });
                Vec::from_iter(told).join(", ")
            }
            (kind, ..) => text_of(Some(&to_json(&kind))),
        };
        format!("{key} {what}").trim().to_owned()
    }
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Tally {
    pub added: u64,
    pub removed: u64,
    pub changed: u64,
    pub unknown: u64,
}

impl Tally {
    pub fn count(&mut self, kind: ChangeKind) {
        *match kind {
            ChangeKind::Added => &mut self.added,
            ChangeKind::Removed => &mut self.removed,
            ChangeKind::Changed => &mut self.changed,
            ChangeKind::Unknown => &mut self.unknown,
        } += 1;
    }

    pub fn total(&self) -> u64 {
        self.added + self.removed + self.changed + self.unknown
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts =
            [(self.changed, "changed"), (self.added, "added"), (self.removed, "removed"), (self.unknown, "unknown")];
        let said = parts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
        f.write_str(&if self.total() == 0 { "no difference".into() } else { Vec::from_iter(said).join(", ") })
    }
}
