//! What a caller may set for a run or a session.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tabwarden_config::{CallerOption, Settings};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{
        RefOr, Schema,
        schema::{AdditionalProperties, ArrayBuilder, ObjectBuilder, Type},
    },
};

use crate::refusal::{Refusal, Result};

const DESCRIPTION: &str =
    "Each is the option of `tabwarden run` with that name. They can narrow the server's own, and never widen them.";
/// Every connection is judged by every rule.
const MOST_BYTES: usize = 64 << 10;

#[derive(Default, Deserialize)]
pub struct Options(Map<String, Value>);

impl Options {
    /// As settings, which `server` is to be narrowed by.
    pub fn checked(&self, server: &Settings) -> Result<Settings> {
        if json!(self.0).to_string().len() > MOST_BYTES {
            return Err(Refusal::new(413, format!("`options` is over {MOST_BYTES} bytes")));
        }
        let mut asked = Settings::default();
        for (name, value) in &self.0 {
            if !Settings::CALLER_OPTIONS.iter().any(|option| option.name == name) {
                let known = Vec::from_iter(Settings::CALLER_OPTIONS.iter().map(|option| option.name)).join(", ");
                return Err(Refusal::bad(format!(
                    "in `options`, unknown field `{name:.100}`, expected one of {known}"
                )));
            }
            if !value.is_null() {
                let setting: Settings = serde_json::from_value(json!({ snake_case(name): value }))
                    .map_err(|error| Refusal::bad(format!("in `options`, {name}: {error}")))?;
                asked = setting.over(asked);
            }
        }
        server.refuse_widening(&asked).map_err(Refusal::bad)?;
        Ok(asked)
    }
}

fn snake_case(name: &str) -> String {
    name.chars()
        .flat_map(|c| c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]))
        .collect()
}

fn schema_like(example: &Value, description: Option<&str>) -> Schema {
    let kind = match example {
        Value::Array(items) => {
            let item = schema_like(items.first().unwrap_or(&Value::Null), None);
            return ArrayBuilder::new()
                .items(RefOr::T(item))
                .description(description)
                .examples([example.clone()])
                .into();
        }
        Value::Null => Type::Null,
        Value::Bool(_) => Type::Boolean,
        Value::Number(_) => Type::Integer,
        Value::String(_) => Type::String,
        Value::Object(_) => Type::Object,
    };
    ObjectBuilder::new().schema_type(kind).description(description).examples([example.clone()]).into()
}

impl PartialSchema for Options {
    fn schema() -> RefOr<Schema> {
        let mut object = ObjectBuilder::new()
            .description(Some(DESCRIPTION))
            .additional_properties(Some(AdditionalProperties::<Schema>::FreeForm(false)));
        for CallerOption { name, description, example } in Settings::CALLER_OPTIONS {
            let example = serde_json::from_str(example).unwrap_or_default();
            object = object.property(*name, schema_like(&example, Some(description)));
        }
        object.into()
    }
}

impl ToSchema for Options {}

#[cfg(test)]
mod tests {
    use super::*;

    fn checked(options: Value, server: Value) -> Result<Settings> {
        serde_json::from_value::<Options>(options).unwrap().checked(&serde_json::from_value(server).unwrap())
    }

    #[test]
    fn every_option_takes_its_example_and_has_an_effect() {
        let (server, unchanged) = (Settings::default(), Settings::default().narrowed(&Settings::default()));
        for CallerOption { name, example, .. } in Settings::CALLER_OPTIONS {
            let mut options = json!({ *name: serde_json::from_str::<Value>(example).unwrap() });
            if *name == "allow" {
                options["only"] = true.into();
            }
            let narrowed = json!(server.narrowed(&checked(options, json!({})).unwrap()));
            assert_ne!(narrowed[snake_case(name)], json!(unchanged)[snake_case(name)], "{name}");
        }
    }

    #[test]
    fn what_gives_authority_or_widens_is_refused_by_name() {
        for (options, expected) in [
            (json!({ "proxy": "a.example:1" }), "unknown field `proxy`"),
            (json!({ "max_jobs": 1 }), "unknown field `max_jobs`"),
            (json!({ "maxJobs": 0 }), "maxJobs: invalid value"),
            (json!({ "retries": 2 }), "`retries` may be 1 at most"),
            (json!({ "timeout": "0s" }), "`timeout` may be 2m at most"),
        ] {
            let refusal = checked(options, json!({ "retries": 1 })).err().unwrap();
            assert!(refusal.status == 400 && refusal.message.contains(expected), "{refusal}");
        }
        assert!(checked(json!({ "retries": null }), json!({})).is_ok());
    }
}
