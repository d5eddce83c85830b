//! What a proof compares of an outcome: a hash for each field, with the items of a list counted as one field.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tabwarden_protocol::stable_hash;

use crate::queue::{Found, JobEnd};

/// Keys may be data, so further fields count as one.
const MOST_FIELDS: usize = 200;
const LONGEST_PATH: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Field {
    Result(String),
    OtherResults,
    Enqueued,
    Files,
    FinalUrl,
    Status,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Content {
    hash: u64,
    is_filled: bool,
}

#[derive(Default)]
pub struct Digest(BTreeMap<Field, Content>);

impl Digest {
    /// `files` has a hash of each artifact's name and bytes.
    pub fn of(end: &JobEnd, files: &[u64]) -> Self {
        let mut digest = Self::default();
        match end.result.as_ref().map(|json| serde_json::from_str(json.get()).map_err(|_| json)) {
            Some(Ok(result)) => digest.add_value(&mut String::new(), 0, &result),
            Some(Err(too_deep)) => digest.add(Field::OtherResults, stable_hash(too_deep.get()), true),
            None => {}
        }
        let found = end.found.iter().filter_map(Found::content);
        found.for_each(|job| digest.add(Field::Enqueued, stable_hash(job), true));
        files.iter().for_each(|file| digest.add(Field::Files, *file, true));
        digest.add(Field::FinalUrl, stable_hash(&end.final_url), false);
        digest.add(Field::Status, stable_hash(end.http_status), false);
        digest
    }

    fn add(&mut self, field: Field, hash: u64, is_filled: bool) {
        let is_one_too_many = matches!(field, Field::Result(_)) && self.0.len() >= MOST_FIELDS;
        let field = if is_one_too_many && !self.0.contains_key(&field) { Field::OtherResults } else { field };
        let content = self.0.entry(field).or_default();
        *content = Content { hash: stable_hash((content.hash, hash)), is_filled: content.is_filled || is_filled };
    }

    /// `place` stands for the keys and indexes that lead to the value.
    fn add_value(&mut self, path: &mut String, place: u64, value: &Value) {
        let length = path.len();
        match value {
            Value::Array(items) if !items.is_empty() => {
                path.push_str("[]");
                for (at, item) in items.iter().enumerate() {
                    self.add_value(path, stable_hash((place, at)), item);
                }
            }
            Value::Object(fields) if !fields.is_empty() => {
                for (name, field) in fields {
                    path.truncate(length);
                    path.extend((length > 0).then_some('.').into_iter().chain(name.chars()));
                    self.add_value(path, stable_hash((place, name)), field);
                }
            }
            _ => {
                let is_filled = match value {
                    Value::String(text) => !text.trim().is_empty(),
                    Value::Number(number) => number.as_f64() != Some(0.0),
                    _ => *value == Value::Bool(true),
                };
                let field = if length > LONGEST_PATH { Field::OtherResults } else { Field::Result(path.clone()) };
                self.add(field, stable_hash((place, value.to_string())), is_filled);
            }
        }
        path.truncate(length);
    }

    pub fn filled(&self) -> impl Iterator<Item = &Field> {
        self.0.iter().filter(|(_, content)| content.is_filled).map(|(field, _)| field)
    }

    pub fn has(&self, field: &Field) -> bool {
        self.0.get(field).is_some_and(|content| content.is_filled)
    }

    pub fn differences(&self, other: &Self) -> BTreeSet<Field> {
        self.0.keys().chain(other.0.keys()).filter(|field| self.0.get(field) != other.0.get(field)).cloned().collect()
    }

    pub fn bytes(&self) -> usize {
        self.0.len() * 100
    }
}

impl std::fmt::Display for Field {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Result(path) if !["", "[]"].contains(&&**path) => {
                write!(f, "the field {:?}", path.trim_start_matches("[]."))
            }
            Self::Result(_) | Self::OtherResults => f.write_str("the result"),
            Self::Enqueued => f.write_str("what was enqueued"),
            Self::Files => f.write_str("the files"),
            Self::FinalUrl => f.write_str("the page's final address"),
            Self::Status => f.write_str("the page's status"),
        }
    }
}
