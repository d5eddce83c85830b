//! Reads a guest process's frames, none of which is trusted, and holds it to its limits.

use std::sync::Arc;

use actix::{Message, Recipient};
use tabwarden_protocol::{
    AttemptEvent, Fault,
    json::Json,
    wire::{self, CallId, Finished, GuestFrame, Notice, Start},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tracing::{Span, info};

use super::{
    execution::Execution,
    process::{GuestProcess, breach},
};

/// Room past `console_bytes` for the guest's own notice that it has cut the output.
const CONSOLE_NOTICE_BYTES: usize = 1024;
/// No one call takes more than this of the engine's budget, whatever a run's limits are.
const MAX_CHARGE: usize = 64 << 20;
const MAX_SITE_BYTES: usize = 512;

#[derive(Message)]
#[rtype("()")]
pub enum FromProcess {
    Call { id: CallId, op: String, params: Json, site: Option<String>, permits: Vec<OwnedSemaphorePermit> },
    Abandon(CallId),
}

pub async fn read(
    process: &mut GuestProcess,
    start: Start,
    execution: &Execution,
    guest: &Recipient<FromProcess>,
    span: &Span,
) -> Result<Finished, Fault> {
    process.start(start).await?;
    let limits = execution.limits();
    // One more than a script may use, so that a test that has used them all can still report its end.
    let calls = Arc::new(Semaphore::new(limits.calls_in_flight().as_usize().min(Semaphore::MAX_PERMITS - 1) + 1));
    let own_bytes = Arc::new(Semaphore::new(wire::max_frame_bytes(limits).min(MAX_CHARGE) * 2));
    let mut console_left = limits.console_bytes().as_usize().saturating_add(CONSOLE_NOTICE_BYTES);
    let mut may_abandon = 0u64;
    loop {
        match process.next_frame().await? {
            GuestFrame::Call { id, op, params, site } => {
                let mut permits =
                    vec![calls.clone().try_acquire_owned().map_err(|_| breach("too many calls in flight"))?];
                for budget in [&own_bytes, &execution.services.call_bytes] {
                    permits.extend(budget.clone().acquire_many_owned(params.get().len().min(MAX_CHARGE) as u32).await);
                }
                may_abandon += 1;
                guest.do_send(FromProcess::Call {
                    id,
                    op,
                    params,
                    site: site.filter(|site| site.len() <= MAX_SITE_BYTES),
                    permits,
                });
            }
            GuestFrame::Abandon { id } => {
                may_abandon =
                    may_abandon.checked_sub(1).ok_or_else(|| breach("it abandoned a call that it never made"))?;
                guest.do_send(FromProcess::Abandon(id));
            }
            GuestFrame::Console { level, text } => {
                console_left = console_left.saturating_sub(text.len().max(1));
                if console_left > 0 {
                    info!(name: "console", parent: span, level = ?level, text);
                    let job_id = execution.attempt.job_id.clone();
                    let _ = execution.services.events.send(AttemptEvent::Console { job_id, level, text }).await;
                }
            }
            GuestFrame::Notice(Notice::Read { load_id, part }) => execution.loads.lock().read(&load_id, part),
            GuestFrame::Notice(Notice::Retry { after_ms }) => execution.allow_retry(after_ms),
            GuestFrame::Notice(Notice::Idempotent(is_marked)) => {
                execution.writes.iter().for_each(|writes| writes.mark_idempotent(is_marked));
            }
            GuestFrame::Notice(Notice::NeedsBrowser { what, site }) => {
                return Err(execution
                    .attempt
                    .engine
                    .refusal(&what)
                    .at(site.filter(|site| site.len() <= MAX_SITE_BYTES)));
            }
            GuestFrame::Finished(finished) => return Ok(finished),
            GuestFrame::Scanned(_) | GuestFrame::Checked(_) | GuestFrame::Forked(_) => {
                return Err(breach("it gave an answer that was not asked for"));
            }
        }
    }
}
