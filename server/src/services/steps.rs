//! Edits to a step service's list of steps, which keep its edges whole.

use serde_json::{Map, Value, json};

use crate::refusal::{Refusal, Result};

const TERMINATE: &str = "TERMINATE";

pub enum Edit {
    Add(Map<String, Value>),
    Change(String, Map<String, Value>),
    Remove(String),
}

fn terminates(edge: &Value) -> bool {
    edge.is_null() || edge == TERMINATE
}

impl Edit {
    /// Gives the step that it concerns. `steps` have passed the graph check, so each is an object.
    pub(super) fn apply(self, steps: &mut Vec<Value>) -> Result<Value> {
        let place = |steps: &[Value], id: &str| {
            let is_it = |step: &Value| step["id"].as_str().map_or_else(|| step["id"].to_string(), str::to_owned) == id;
            steps.iter().position(is_it).ok_or_else(|| Refusal::unknown("step", id))
        };
        let overwrite = |step: &mut Value, fields| step.as_object_mut().map(|step| step.extend(fields));
        match self {
            Self::Add(mut fields) => {
                let id = format!("step-{}", steps.len() + 1);
                let mut step = json!({
                    "id": id, "name": "New Step", "script": "", "onSuccess": TERMINATE, "onFailure": TERMINATE, "maxIterations": 1,
                });
                fields.retain(|_, value| !value.is_null());
                overwrite(&mut step, fields);
                if let Some(last) = steps.last_mut().filter(|last| last.is_object() && terminates(&last["onSuccess"])) {
                    last["onSuccess"] = step["id"].clone();
                }
                steps.push(step.clone());
                Ok(step)
            }
            Self::Change(id, fields) => {
                let at = place(steps, &id)?;
                overwrite(&mut steps[at], fields);
                Ok(steps[at].clone())
            }
            Self::Remove(id) => {
                let removed = steps.remove(place(steps, &id)?);
                let leads_on = |edge: &&Value| !terminates(edge) && **edge != removed["id"] && *edge != "SELF";
                let onward = [&removed["onSuccess"], &removed["onFailure"]].into_iter().find(leads_on);
                let fields = steps.iter_mut().filter_map(Value::as_object_mut).flatten();
                for (_, edge) in fields.filter(|(name, edge)| {
                    matches!(name.as_str(), "onSuccess" | "onFailure") && **edge == removed["id"]
                }) {
                    *edge = onward.cloned().unwrap_or(TERMINATE.into());
                }
                Ok(removed)
            }
        }
    }
}
