//! A service's `inputSchema`: the types of its cells, and which are required.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Fault, Input,
    json::{is_long_integer, parse_exactly},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "a schema, as an object")]
pub struct InputSchema {
    required: Vec<String>,
    properties: Map<String, Value>,
}

impl InputSchema {
    /// A cell that cannot be read as its type stays text, which fails the row if the key is required.
    pub fn convert_cells(&self, input: &mut Input) {
        input.retain(|key, value| {
            let (Some(kind), Value::String(cell)) = (self.type_of(key).filter(|kind| *kind != "string"), &*value)
            else {
                return true;
            };
            let cell = cell.trim();
            if cell.is_empty() {
                return false;
            }
            let read = match kind {
                "number" | "integer" if is_long_integer(cell) => Some(cell.into()),
                "number" | "integer" => number_in(cell),
                // Spreadsheets write TRUE and FALSE.
                "boolean" => cell.to_ascii_lowercase().parse::<bool>().ok().map(Value::from),
                _ => parse_exactly(cell).ok(),
            };
            if let Some(read) = read.filter(|read| is_a(kind, read)) {
                *value = read;
            }
            true
        });
    }

    /// `advise` says how to give a key that is missing.
    pub fn check(&self, input: &Input, advise: fn(&str) -> String) -> Result<(), Fault> {
        for key in &self.required {
            let problem = match (input.get(key).filter(|value| !value.is_null() && *value != ""), self.type_of(key)) {
                (None, _) => format!("is required; {}", advise(key)),
                (Some(value), Some(kind)) if !is_a(kind, value) => {
                    format!("must be of type {kind}, as `inputSchema` says, but is {:.80}", value.to_string())
                }
                _ => continue,
            };
            return Err(Fault::bad_input(format!("the input '{key}' {problem}")));
        }
        Ok(())
    }

    /// Only the types that are checked.
    fn type_of(&self, key: &str) -> Option<&str> {
        let kind = self.properties.get(key)?["type"].as_str()?;
        ["string", "number", "integer", "boolean", "object", "array"].contains(&kind).then_some(kind)
    }
}

fn number_in(cell: &str) -> Option<Value> {
    cell.parse::<i64>().map(Value::from).or_else(|_| cell.parse::<f64>().map(Value::from)).ok()
}

fn is_a(kind: &str, value: &Value) -> bool {
    match kind {
        "string" => value.is_string(),
        "number" | "integer" if value.as_str().is_some_and(is_long_integer) => true,
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => value.is_boolean(),
        "object" => value.is_object(),
        _ => value.is_array(),
    }
}
