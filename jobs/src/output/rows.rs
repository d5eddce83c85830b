//! A job's result as rows of named values. Only the levels that become rows are parsed: results nest without bound.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

pub(crate) type Field<'a> = (Cow<'a, str>, &'a RawValue);

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's fields, in their order.
struct Fields<'a>(Vec<Field<'a>>);

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Fields(Vec::new()))
    }
}

impl<'de> de::Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some((Name(name), value)) = object.next_entry()? {
            self.0.push((name, value));
        }
        Ok(self)
    }
}

/// The objects of an array that holds some, and nothing else.
fn objects(value: &RawValue) -> Option<Vec<Fields<'_>>> {
    let holds_an_object = value.get().strip_prefix('[')?.trim_start().starts_with('{');
    holds_an_object.then(|| serde_json::from_str(value.get()).ok())?
}

/// Whether a value says anything.
pub fn is_filled(value: &RawValue) -> bool {
    let is_blank = |quoted: &str| {
        let starts_blank = quoted[1..].starts_with(|c: char| c.is_whitespace() || c == '"' || c == '\\');
        starts_blank && serde_json::from_str::<String>(quoted).is_ok_and(|text| text.trim().is_empty())
    };
    !(matches!(value.get(), "null" | "[]" | "{}") || value.get().starts_with('"') && is_blank(value.get()))
}

/// The rows that a table would have for `result`.
pub fn rows_of(result: Option<&RawValue>) -> Vec<Vec<(String, Box<RawValue>)>> {
    let owned = |(name, value): &Field<'_>| (name.to_string(), (*value).to_owned());
    Rows::of(result).iter().map(|row| row.iter().map(owned).collect()).collect()
}

#[derive(Default)]
pub(crate) struct Rows<'a> {
    /// What every row repeats.
    outer: Vec<Field<'a>>,
    /// The name of the array that gave `items`, and its place among `outer`.
    list: Option<(Cow<'a, str>, usize)>,
    items: Vec<Fields<'a>>,
}

impl<'a> Rows<'a> {
    pub fn of(result: Option<&'a RawValue>) -> Self {
        let Some(result) = result.filter(|result| !matches!(result.get(), "null" | "[]" | "{}")) else {
            return Self::default();
        };
        if let Some(items) = objects(result) {
            return Self { items, ..Self::default() };
        }
        let fields = result.get().starts_with('{').then(|| serde_json::from_str(result.get()).ok()).flatten();
        let Some(Fields(mut outer)) = fields else { return Self::single(vec![("result".into(), result)]) };
        let mut lists = outer.iter().enumerate().filter_map(|(at, (_, value))| Some((at, objects(value)?)));
        let (Some((at, mut items)), None) = (lists.next(), lists.next()) else { return Self::single(outer) };
        let (list, _) = outer.remove(at);
        let outer_names: std::collections::HashSet<_> = outer.iter().map(|(name, _)| name).collect();
        for (name, _) in items.iter_mut().flat_map(|item| &mut item.0) {
            if outer_names.contains(name) {
                *name = format!("{list}.{name}").into();
            }
        }
        Self { outer, list: Some((list, at)), items }
    }

    fn single(fields: Vec<Field<'a>>) -> Self {
        Self { items: vec![Fields(fields)], ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn list_name(&self) -> Option<&str> {
        self.list.as_ref().map(|(name, _)| &**name)
    }

    pub fn iter(&self) -> impl Iterator<Item = Cow<'_, [Field<'a>]>> {
        self.items.iter().map(|Fields(item)| match self.list {
            Some((_, at)) => [&self.outer[..at], item, &self.outer[at..]].concat().into(),
            None => item.into(),
        })
    }
}
