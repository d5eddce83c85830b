//! Whether a job runs again after an attempt, and when.

use std::time::Duration;

use tabwarden_protocol::{Cause, Outcome};

use crate::queue::Tally;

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
        Cause::Transient { .. } => tally.after_retry(retries).map_or(Next::End, later),
        Cause::Requested { after } => {
            let after = after.min(LONGEST_HOLD);
            let wait = |tally: Tally| if after.is_zero() { later(tally) } else { Next::Again { after, tally } };
            tally.after_retry(retries).map_or(Next::End, wait)
        }
        Cause::Permanent => Next::End,
    }
}

/// The wait before retry `number`, from 1. The jitter spreads out jobs that failed together.
pub(super) fn back_off(number: u32) -> Duration {
    let doubled = FIRST_BACK_OFF.saturating_mul(2u32.saturating_pow(number.saturating_sub(1)));
    doubled.min(LONGEST_BACK_OFF).mul_f64(1.0 + fastrand::f64() / 2.0)
}

pub(super) fn hold(outcome: &Outcome) -> Option<Duration> {
    match outcome.fault.as_ref()?.cause {
        Cause::Transient { retry_after } => Some(retry_after?.min(LONGEST_HOLD)),
        _ => None,
    }
}
