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

fn fields_of(value: &RawValue) -> Option<Vec<Field<'_>>> {
    value.get().starts_with('{').then(|| serde_json::from_str(value.get()).ok())?.map(|Fields(fields)| fields)
}

fn items_of(value: &RawValue) -> Option<Vec<&RawValue>> {
    value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok())?
}

/// A row for each item. One that is no object is the value of the column `name`.
fn rows_from<'a>(items: Vec<&'a RawValue>, name: &Cow<'a, str>) -> Vec<Vec<Field<'a>>> {
    let lone = |item: &'a RawValue| if item.get() == "null" { Vec::new() } else { vec![(name.clone(), item)] };
    items.into_iter().map(|item| fields_of(item).unwrap_or_else(|| lone(item))).collect()
}

fn holds_objects(value: &RawValue) -> bool {
    value.get().contains('{')
        && items_of(value).is_some_and(|items| items.iter().any(|item| item.get().starts_with('{')))
}

/// The fields of a result that are arrays of objects.
pub(crate) fn lists_in(result: Option<&RawValue>) -> Vec<Cow<'_, str>> {
    let fields = result.and_then(fields_of).into_iter().flatten();
    fields.filter(|(_, value)| holds_objects(value)).map(|(name, _)| name).collect()
}

/// Whether a value says anything.
pub fn is_filled(value: &RawValue) -> bool {
    let is_blank = |quoted: &str| {
        let starts_blank = quoted[1..].starts_with(|c: char| c.is_whitespace() || c == '"' || c == '\\');
        starts_blank && serde_json::from_str::<String>(quoted).is_ok_and(|text| text.trim().is_empty())
    };
    !(matches!(value.get(), "null" | "[]" | "{}") || value.get().starts_with('"') && is_blank(value.get()))
}

/// The rows that a table would have for `result`, if it were the only one.
pub fn rows_of(result: Option<&RawValue>) -> Vec<Vec<(String, Box<RawValue>)>> {
    let owned = |(name, value): &Field<'_>| (name.to_string(), (*value).to_owned());
    let lists = lists_in(result);
    Rows::of(result, lists.first().filter(|_| lists.len() == 1).map(|name| &**name))
        .iter()
        .map(|row| row.iter().map(owned).collect())
        .collect()
}

#[derive(Default)]
pub(crate) struct Rows<'a> {
    /// What every row repeats.
    outer: Vec<Field<'a>>,
    /// The name of the array that gave `items`, and its place among `outer`.
    list: Option<(Cow<'a, str>, usize)>,
    items: Vec<Vec<Field<'a>>>,
}

impl<'a> Rows<'a> {
    /// `exploded` names the field whose items become rows.
    pub fn of(result: Option<&'a RawValue>, exploded: Option<&str>) -> Self {
        let Some(result) = result.filter(|result| !matches!(result.get(), "null" | "[]" | "{}")) else {
            return Self::default();
        };
        if let Some(items) = items_of(result) {
            return Self { items: rows_from(items, &"result".into()), ..Self::default() };
        }
        let Some(mut outer) = fields_of(result) else { return Self::single(vec![("result".into(), result)]) };
        let Some(at) = outer.iter().position(|(name, _)| Some(&**name) == exploded) else { return Self::single(outer) };
        let Some(items) = items_of(outer[at].1).or((outer[at].1.get() == "null").then(Vec::new)) else {
            return Self::single(outer);
        };
        let (list, _) = outer.remove(at);
        if items.is_empty() {
            return Self::single(outer);
        }
        let mut items = rows_from(items, &list);
        let outer_names: std::collections::HashSet<_> = outer.iter().map(|(name, _)| name).collect();
        for (name, _) in items.iter_mut().flatten().filter(|(name, _)| outer_names.contains(name)) {
            *name = format!("{list}.{name}").into();
        }
        Self { outer, list: Some((list, at)), items }
    }

    fn single(fields: Vec<Field<'a>>) -> Self {
        Self { items: vec![fields], ..Self::default() }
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
        self.items.iter().map(|item| match self.list {
            Some((_, at)) => [&self.outer[..at], item, &self.outer[at..]].concat().into(),
            None => item.into(),
        })
    }
}
