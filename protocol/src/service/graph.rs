//! The steps of a service, and the checks on their edges.

use std::collections::HashMap;

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::Value;

const TERMINATE: &str = "TERMINATE";
const LEGACY_SELF: &str = "SELF";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a step, as an object with `id` and `script`")]
pub(super) struct Step {
    #[serde(deserialize_with = "step_id")]
    id: String,
    name: Option<String>,
    script: String,
    condition: Option<String>,
    #[serde(default, deserialize_with = "step_id")]
    on_success: String,
    #[serde(default, deserialize_with = "step_id")]
    on_failure: String,
    #[serde(default)]
    max_iterations: u32,
}

/// Ids are mostly digits, so people leave the quotes off.
fn step_id<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(id) => Ok(id),
        Value::Number(id) => Ok(id.to_string()),
        _ => Err(D::Error::custom("expected a step's id, as a string")),
    }
}

/// Fills in defaults, rewrites legacy edges, checks the graph, and lets the steps of each loop repeat.
pub(super) fn prepare(steps: &mut [Step], max_step_iterations: u32) -> Result<(), String> {
    if steps.is_empty() {
        return Err("`steps` is empty; add a step with `id` and `script`".to_owned());
    }
    steps.iter_mut().for_each(Step::normalise);
    let edges = edges_of(steps)?;
    if let Some(at) = first_unreachable(&edges) {
        let id = &steps[at].id;
        return Err(format!("`steps[{at}]` ('{id:.80}') is unreachable; name it in an `onSuccess` or `onFailure`"));
    }
    // From the last step backwards, the earliest step to which a later `onSuccess` returns.
    let mut loop_start = usize::MAX;
    for (at, (step, [on_success, _])) in steps.iter_mut().zip(edges).enumerate().rev() {
        loop_start = on_success.filter(|to| *to < at).map_or(loop_start, |to| to.min(loop_start));
        if at >= loop_start && step.max_iterations == 1 {
            step.max_iterations = max_step_iterations;
        }
    }
    Ok(())
}

impl Step {
    fn normalise(&mut self) {
        if self.on_failure.is_empty() || self.on_failure == LEGACY_SELF {
            TERMINATE.clone_into(&mut self.on_failure);
        }
        match self.on_success.as_str() {
            "" => TERMINATE.clone_into(&mut self.on_success),
            // It meant "poll, and leave through `onFailure` once done".
            LEGACY_SELF => self.on_success.clone_from(&self.on_failure),
            _ => {}
        }
        self.condition.take_if(|condition| condition.trim().is_empty());
        self.max_iterations = self.max_iterations.max(1);
    }
}

/// For each step, the positions to which `onSuccess` and `onFailure` lead.
fn edges_of(steps: &[Step]) -> Result<Vec<[Option<usize>; 2]>, String> {
    let mut positions = HashMap::new();
    for (at, Step { id, .. }) in steps.iter().enumerate() {
        if ["", TERMINATE, LEGACY_SELF].contains(&id.as_str()) {
            return Err(format!("`steps[{at}].id` cannot be '{id}'; choose another"));
        }
        if let Some(earlier) = positions.insert(id.as_str(), at) {
            return Err(format!("`steps[{at}].id` '{id:.80}' is a duplicate of `steps[{earlier}].id`; choose another"));
        }
    }
    let follow = |at: usize, field: &str, to: &str| match positions.get(to) {
        None if to != TERMINATE => {
            let ids = steps.iter().map(|step| step.id.as_str()).collect::<Vec<_>>().join(", ");
            Err(format!("`steps[{at}].{field}` names no step ('{to:.80}'); use {TERMINATE} or one of: {ids:.300}"))
        }
        position => Ok(position.copied()),
    };
    let both = |(at, step): (usize, &Step)| {
        Ok([follow(at, "onSuccess", &step.on_success)?, follow(at, "onFailure", &step.on_failure)?])
    };
    steps.iter().enumerate().map(both).collect()
}

fn first_unreachable(edges: &[[Option<usize>; 2]]) -> Option<usize> {
    let (mut reached, mut frontier) = (vec![false; edges.len()], vec![0]);
    while let Some(at) = frontier.pop() {
        if !std::mem::replace(&mut reached[at], true) {
            frontier.extend(edges[at].into_iter().flatten());
        }
    }
    reached.iter().position(|is_reached| !is_reached)
}
