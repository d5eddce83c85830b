//! What follows from an attempt's outcome.

use std::{sync::Arc, time::Duration};

use serde_json::value::RawValue;
use tabwarden_protocol::{Cause, Code, Fault, Outcome, Rejects};

use crate::{
    output::{Rows, is_filled, lists_in},
    queue::Tally,
};

const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
/// A host that asks for more is asked again after this long.
const LONGEST_HOLD: Duration = Duration::from_secs(3600);

#[derive(Debug, PartialEq)]
pub(super) enum Next {
    End,
    Again {
        after: Duration,
        tally: Tally,
    },
    /// Stop the run, and leave the job queued.
    Halt,
}

pub(super) fn next(outcome: &Outcome, tally: Tally, retries: u32, is_stopping: bool) -> Next {
    let at_once = |tally| Next::Again { after: Duration::ZERO, tally };
    let later = |tally: Tally| Next::Again { after: back_off(tally.retries), tally };
    let Some(fault) = &outcome.fault else { return Next::End };
    match fault.cause {
        Cause::Fatal => Next::Halt,
        // What stopped the run may be what failed the job: a signal reaches the browser too.
        _ if is_stopping => at_once(tally),
        Cause::Lost | Cause::Cancelled => tally.after_loss(retries).map_or(Next::End, at_once),
        Cause::Passing { .. } => tally.after_retry(retries).map_or(Next::End, later),
        Cause::Requested { after } => {
            let after = after.min(LONGEST_HOLD);
            let wait = |tally: Tally| if after.is_zero() { later(tally) } else { Next::Again { after, tally } };
            tally.after_retry(retries).map_or(Next::End, wait)
        }
        Cause::Lasting => Next::End,
    }
}

/// The wait before retry `number`, from 1. The jitter spreads out jobs that failed together.
pub(super) fn back_off(number: u32) -> Duration {
    let doubled = FIRST_BACK_OFF.saturating_mul(2u32.saturating_pow(number.saturating_sub(1)));
    doubled.min(LONGEST_BACK_OFF).mul_f64(1.0 + fastrand::f64() / 2.0)
}

pub(super) fn hold(outcome: &Outcome) -> Option<Duration> {
    match outcome.fault.as_ref()?.cause {
        Cause::Passing { retry_after } => Some(retry_after?.min(LONGEST_HOLD)),
        _ => None,
    }
}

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
