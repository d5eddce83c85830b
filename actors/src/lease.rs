//! The Lease actor: the only way to one tab's Target, and only for the execution that holds it.

use std::{collections::HashMap, sync::Arc};

use actix::prelude::*;
use parking_lot::Mutex;
use tabwarden_browser::{Page, Tenant};
use tabwarden_protocol::{Code, Fault};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tracing::{Span, field, info_span};

use crate::{
    call::{CallContext, ExecutionId, aborted, internal},
    ledger::{Answer, Ledger, Token},
    target::{Call, PageOp, Target, Vacate},
};

pub struct Lease {
    page: Page,
    target: Addr<Target>,
    ledger: Arc<Mutex<Ledger>>,
    /// Cancels the holder's calls.
    tenure: CancellationToken,
    waiters: HashMap<ExecutionId, Vec<Acquire>>,
}

#[derive(Message)]
#[rtype("()")]
pub struct Acquire {
    pub tenant: Arc<Tenant>,
    /// Queue behind other executions, instead of failing at once.
    pub patient: bool,
    pub span: Span,
    pub reply: oneshot::Sender<Result<Token, Fault>>,
}

/// Takes an execution out of the queue, if none of its calls still waits.
#[derive(Message)]
#[rtype("()")]
pub struct Withdraw(pub ExecutionId);

/// Ends whatever an execution has here: its place in the queue, or its tenure.
#[derive(Message)]
#[rtype("()")]
pub struct Release(pub ExecutionId);

pub struct Relay<Op: PageOp> {
    pub token: Token,
    pub op: Op,
    pub cx: CallContext,
    pub reply: oneshot::Sender<Result<Op::Output, Fault>>,
}

impl<Op: PageOp> Message for Relay<Op> {
    type Result = ();
}

impl Lease {
    pub fn new(page: Page, target: Addr<Target>, ledger: Arc<Mutex<Ledger>>) -> Self {
        Self { page, target, ledger, tenure: CancellationToken::new(), waiters: HashMap::new() }
    }

    fn release(&mut self, who: ExecutionId, ctx: &mut Context<Self>) {
        if !self.ledger.lock().release(self.page.id(), who) {
            return;
        }
        std::mem::take(&mut self.tenure).cancel();
        ctx.spawn(self.target.send(Vacate).into_actor(self).map(|_, lease, ctx| lease.hand_over(ctx)));
    }

    fn hand_over(&mut self, ctx: &mut Context<Self>) {
        if self.page.fate().is_some() {
            return;
        }
        let Some((who, token)) = self.ledger.lock().cleaned(self.page.id()) else { return };
        let waiters = self.waiters.remove(&who).unwrap_or_default();
        self.grant(who, token, waiters, ctx);
    }

    fn grant(&mut self, who: ExecutionId, token: Token, waiters: Vec<Acquire>, ctx: &mut Context<Self>) {
        if let Some(first) = waiters.first() {
            self.page.admit(first.tenant.clone(), None);
        }
        if waiters.into_iter().filter_map(|waiter| waiter.reply.send(Ok(token)).ok()).count() == 0 {
            self.release(who, ctx);
        }
    }
}

impl Actor for Lease {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        let page = self.page.clone();
        ctx.spawn(async move { page.gone().await }.into_actor(self).map(|_, _, ctx| ctx.stop()));
    }
}

/// Waiters see their replies dropped, and learn the reason from the page.
impl Drop for Lease {
    fn drop(&mut self) {
        self.page.discard(internal(Code::TAB_CRASHED, "lease on the tab"));
        self.ledger.lock().forget(self.page.id());
    }
}

impl Handler<Acquire> for Lease {
    type Result = ();

    fn handle(&mut self, mut acquire: Acquire, ctx: &mut Context<Self>) {
        let (tab, who) = (self.page.id(), acquire.tenant.id);
        acquire.span =
            info_span!(parent: &acquire.span, "lease", tab = tab.0, patient = acquire.patient, queued = field::Empty);
        let answer = self.ledger.lock().request(tab, who, acquire.patient);
        let leased =
            |why: &str| Err(Fault::new(Code::TAB_LEASED, format!("tab {tab} is held by another execution{why}")));
        let outcome = match answer {
            Answer::Granted(token) => return self.grant(who, token, vec![acquire], ctx),
            Answer::Queued => {
                acquire.span.record("queued", true);
                return self.waiters.entry(who).or_default().push(acquire);
            }
            Answer::AlreadyHeld(token) => Ok(token),
            Answer::Refused => leased("; queue for it with sys.tabs.acquire, or open another"),
            Answer::WouldDeadlock => leased(" that waits for a tab which this one holds; release that tab first"),
        };
        let _ = acquire.reply.send(outcome);
    }
}

impl Handler<Withdraw> for Lease {
    type Result = ();

    fn handle(&mut self, Withdraw(who): Withdraw, _: &mut Context<Self>) {
        let Some(waiters) = self.waiters.get_mut(&who) else { return };
        waiters.retain(|waiter| !waiter.reply.is_closed());
        if waiters.is_empty() {
            self.waiters.remove(&who);
            self.ledger.lock().withdraw(self.page.id(), who);
        }
    }
}

impl Handler<Release> for Lease {
    type Result = ();

    fn handle(&mut self, Release(who): Release, ctx: &mut Context<Self>) {
        for waiter in self.waiters.remove(&who).into_iter().flatten() {
            let _ = waiter.reply.send(Err(aborted("the tab was released while this call waited for it")));
        }
        self.ledger.lock().withdraw(self.page.id(), who);
        self.release(who, ctx);
    }
}

impl<Op: PageOp> Handler<Relay<Op>> for Lease {
    type Result = ();

    fn handle(&mut self, Relay { token, op, cx, reply }: Relay<Op>, _: &mut Context<Self>) {
        let _span = info_span!(parent: &cx.span, "lease", tab = self.page.id().0);
        if self.ledger.lock().holder(self.page.id()).is_some_and(|(_, current)| current == token) {
            self.target.do_send(Call { op, cx, tenure: self.tenure.clone(), reply });
        } else {
            let _ = reply.send(Err(aborted("the tab's lease ended before the call was sent")));
        }
    }
}
