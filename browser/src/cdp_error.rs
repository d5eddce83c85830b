//! The browser's refusal of a command, as a fault. It has one code for them all, so its words are read here, once.

use tabwarden_protocol::{Code, Fault, Reason};

const REASONS: [(&str, Reason); 10] = [
    ("Cannot find context", Reason::NoContext),
    ("uniqueContextId not found", Reason::NoContext),
    ("Session with given id", Reason::NoContext),
    ("was destroyed", Reason::ContextDestroyed),
    ("navigated or closed", Reason::ContextDestroyed),
    ("find object", Reason::ContextDestroyed),
    ("Promise was collected", Reason::PromiseCollected),
    ("No node with given id", Reason::NoNode),
    ("does not belong to the document", Reason::NoNode),
    ("InterceptionId", Reason::NoRequest),
];

pub(crate) fn fault(message: String) -> Fault {
    let reason = REASONS.iter().find(|(words, _)| message.contains(words)).map(|(_, reason)| *reason);
    Fault { reason, ..Fault::new(Code::CDP_FAILED, message) }
}
