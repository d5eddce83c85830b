//! Replies and events on their way to one execution. A guest that does not read costs a bounded amount of memory.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use tabwarden_config::Limit;
use tabwarden_protocol::{
    Fault, PageEvent,
    json::{Json, to_json},
    wire::{self, CallId, SupervisorFrame},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::process::Outgoing;

const EVENT_BYTES: usize = 16 << 20;

pub struct Outbox {
    outgoing: mpsc::UnboundedSender<Outgoing>,
    /// What the guest's heap could not hold is not worth queueing.
    heap: Limit,
    reply_bytes: Arc<Semaphore>,
    event_bytes: Arc<Semaphore>,
    dropped_events: AtomicU64,
}

impl Outbox {
    pub fn new(outgoing: mpsc::UnboundedSender<Outgoing>, heap: Limit) -> Self {
        Self {
            outgoing,
            heap,
            reply_bytes: Arc::new(Semaphore::new(heap.as_usize().min(Semaphore::MAX_PERMITS))),
            event_bytes: Arc::new(Semaphore::new(EVENT_BYTES)),
            dropped_events: AtomicU64::new(0),
        }
    }

    pub fn close(&self) {
        self.reply_bytes.close();
        self.event_bytes.close();
    }

    pub fn reply(&self, id: CallId, outcome: Result<Json, Fault>, mut permits: Vec<OwnedSemaphorePermit>) {
        if !self.push(&SupervisorFrame::Reply { id, outcome }, &self.reply_bytes, &mut permits)
            && !self.reply_bytes.is_closed()
        {
            let outcome = Err(Fault::too_large("the replies that the script has yet to read", self.heap));
            let bytes = wire::encode(&SupervisorFrame::Reply { id, outcome }).unwrap_or_default();
            let _ = self.outgoing.send(Outgoing { bytes, _permits: permits });
        }
    }

    pub fn event(&self, event: &PageEvent) -> bool {
        let push =
            |event: &PageEvent| self.push(&SupervisorFrame::Event(to_json(event)), &self.event_bytes, &mut Vec::new());
        let dropped = self.dropped_events.load(Ordering::Relaxed);
        if dropped > 0 && push(&PageEvent::Overflow { dropped }) {
            self.dropped_events.store(0, Ordering::Relaxed);
        }
        let sent = push(event);
        self.dropped_events.fetch_add(u64::from(!sent), Ordering::Relaxed);
        sent
    }

    fn push(&self, frame: &SupervisorFrame, budget: &Arc<Semaphore>, permits: &mut Vec<OwnedSemaphorePermit>) -> bool {
        let Ok(bytes) = wire::encode(frame) else { return false };
        let Ok(room) = budget.clone().try_acquire_many_owned(u32::try_from(bytes.len()).unwrap_or(u32::MAX)) else {
            return false;
        };
        permits.push(room);
        self.outgoing.send(Outgoing { bytes, _permits: std::mem::take(permits) }).is_ok()
    }
}
