//! Whether a job runs again after an attempt, and when.

use std::time::Duration;

use tabwarden_protocol::{Cause, Code, Fault, Outcome, ProxyFailure, Reason};

use crate::queue::{Contact, Tally};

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
        _ if is_stopping || outcome.has_next_proxy => at_once(tally),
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

/// Whether the script itself has asked to run again, which it may even after a write.
pub(super) fn is_asked_for(fault: &Fault) -> bool {
    let is_own_sign_in = fault.code == Code::LOGIN_REQUIRED && fault.reason != Some(Reason::SignInPage);
    is_own_sign_in || matches!(fault.cause, Cause::Requested { .. })
}

pub(super) fn contact(outcome: &Outcome) -> Contact {
    const NO_ANSWER: [Code; 5] =
        [Code::FETCH_FAILED, Code::JOB_TIMEOUT, Code::NAVIGATION_FAILED, Code::SYS_TIMEOUT, Code::WAIT_TIMEOUT];
    let is_proxys_doing = outcome.has_next_proxy || outcome.proxy_failure == Some(ProxyFailure::Down);
    match &outcome.fault {
        Some(_) if outcome.was_answered => Contact::Answered,
        None => Contact::Answered,
        Some(Fault { code, cause: Cause::Transient { .. }, .. }) if NO_ANSWER.contains(code) && !is_proxys_doing => {
            Contact::Failed
        }
        Some(_) => Contact::Unknown,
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
