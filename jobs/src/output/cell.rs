//! A value in a table.

use std::borrow::Cow;

use serde_json::{Value, value::RawValue};

#[derive(Clone)]
pub(crate) enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>),
    /// As JSON writes it.
    Number(Cow<'a, str>),
    Bool(bool),
    /// An array or an object.
    Json(Cow<'a, str>),
}

impl<'a> Cell<'a> {
    pub fn of_json(json: &'a RawValue) -> Self {
        let json = json.get();
        match json.as_bytes().first() {
            Some(b'"') if !json.contains('\\') => Self::Text(json[1..json.len() - 1].into()),
            Some(b'"') => Self::Text(serde_json::from_str::<String>(json).map_or(json.into(), Cow::Owned)),
            Some(b'[' | b'{') => Self::Json(json.into()),
            Some(b't' | b'f') => Self::Bool(json == "true"),
            Some(b'n') | None => Self::Empty,
            Some(_) => Self::Number(json.into()),
        }
    }

    pub fn of_value(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Empty,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => Self::Number(number.to_string().into()),
            Value::String(text) => Self::Text(text.into()),
            deeper => Self::Json(deeper.to_string().into()),
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Empty => "",
            Self::Text(text) | Self::Number(text) | Self::Json(text) => text,
            Self::Bool(true) => "true",
            Self::Bool(false) => "false",
        }
    }
}

/// Which kinds of value a column has.
#[derive(Clone, Copy, Default)]
pub(super) struct Kinds {
    whole: bool,
    real: bool,
    truth: bool,
    text: bool,
}

impl Kinds {
    pub fn add(&mut self, cell: &Cell<'_>) {
        match cell {
            Cell::Empty => {}
            Cell::Number(digits) if digits.parse::<i64>().is_ok() => self.whole = true,
            Cell::Number(_) => self.real = true,
            Cell::Bool(_) => self.truth = true,
            Cell::Text(_) | Cell::Json(_) => self.text = true,
        }
    }

    /// With none, SQLite keeps each value as it comes.
    pub fn sql_type(self) -> &'static str {
        match (self.whole || self.real, self.truth, self.text) {
            (true, false, false) if self.real => "REAL",
            (true, false, false) => "INTEGER",
            (false, true, false) => "BOOLEAN",
            (false, false, true) => "TEXT",
            _ => "",
        }
    }
}
