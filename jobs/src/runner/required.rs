//! The check of `--require`.

use std::sync::Arc;

use serde_json::value::RawValue;
use tabwarden_protocol::{Code, Fault, Outcome, Rejects};

use crate::output::{Rows, is_filled, lists_in};

/// Lets the engine see a missing field coming, while it still has the page.
pub(super) fn rejecting(required: &[String]) -> Option<Rejects> {
    let required = Some(required).filter(|required| !required.is_empty())?.to_vec();
    Some(Arc::new(move |outcome: &Outcome| {
        check_required(&required, outcome.result.as_deref(), !outcome.enqueued.is_empty()).is_some()
    }))
}

/// The fault of a result in which a row lacks one of the `required` fields.
pub fn check_required(required: &[String], result: Option<&RawValue>, has_enqueued: bool) -> Option<Fault> {
    if required.is_empty() {
        return None;
    }
    // The run's shape is not known yet, so of several lists, the one with the required fields counts.
    let lists = lists_in(result);
    let is_required = |name: &str| required.iter().any(|required| required.trim() == name);
    let found = |rows: &Rows| rows.iter().next().map(|row| row.iter().filter(|(name, _)| is_required(name)).count());
    let shapes = lists.iter().map(|list| Some(&**list)).chain([None]).map(|list| Rows::of(result, list));
    let rows = shapes.max_by_key(found).unwrap_or_default();
    let fault = |missing: Vec<&str>, place: String| {
        let missing = missing.join(", ");
        let message =
            format!("missing [{missing}] {place}; the page may have changed, so check the script's selectors");
        Fault::new(Code::REQUIRED_OUTPUT_MISSING, message)
    };
    let required = || required.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
    if rows.is_empty() {
        return (!has_enqueued).then(|| fault(required().collect(), "as the result is empty".into()));
    }
    rows.iter().enumerate().find_map(|(at, row)| {
        let has = |name: &&str| {
            rows.list_name() == Some(name) || row.iter().any(|(own, value)| own == name && is_filled(value))
        };
        let missing: Vec<_> = required().filter(|name| !has(name)).collect();
        (!missing.is_empty()).then(|| fault(missing, format!("in row {} of {}", at + 1, rows.len())))
    })
}
