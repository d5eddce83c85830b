//! The Lease actor: the only way to one tab's Target, and only for the execution that holds it.

use std::{collections::HashMap, sync::Arc};

use actix::prelude::*;
use parking_lot::Mutex;
use tabwarden_browser::{Holder, PageBackend, PageStatus};
use tabwarden_protocol::{Code, Fault, syscall::TabId};
use tokio::{sync::oneshot, time::timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::{Span, field, info_span};

use crate::{
    call::{CallContext, ExecutionId, aborted, internal},
    ledger::{Grant, Ledger, Token},
    target::{Call, PageOp, Target, Vacate},
};

/// A tab as any execution of its session knows it: it can be read, and asked for.
#[derive(Clone)]
pub struct Tab {
    pub page: Arc<dyn PageStatus>,
    lease: Addr<Lease>,
}

/// A tab whose lease an execution has been granted. Nothing else lets a guest change a page.
#[derive(Clone)]
pub struct HeldTab {
    pub tab: Tab,
    token: Token,
}

impl Tab {
    pub fn new(page: Arc<dyn PageBackend>, target: Addr<Target>, ledger: Arc<Mutex<Ledger>>) -> Self {
        let lease =
            Lease { page: page.clone(), target, ledger, held: CancellationToken::new(), waiters: HashMap::new() };
        Self { page, lease: lease.start() }
    }

    /// `token` is the ledger's proof of the grant.
    pub fn held_with(self, token: Token) -> HeldTab {
        HeldTab { tab: self, token }
    }

    /// With `queues`, it waits behind other executions instead of failing at once.
    pub async fn acquire(self, holder: Arc<Holder>, queues: bool, cx: &CallContext) -> Result<HeldTab, Fault> {
        let (who, (reply, granted)) = (holder.id, oneshot::channel());
        self.lease.do_send(Acquire { holder, queues, span: cx.span.clone(), reply });
        let mut waiting = Waiting { reply: granted, lease: self.lease.clone(), who };
        let still_held = |_| {
            let (id, millis) = (self.page.id(), cx.timeout.as_millis());
            let message = format!("another execution still held tab {id} after {millis} ms; `timeoutMs` allows longer");
            Fault::new(Code::TAB_LEASED, message)
        };
        let token = timeout_at(cx.deadline, &mut waiting.reply).await.map_err(still_held)?;
        let token = token.map_err(|_| self.unanswered())??;
        Ok(self.held_with(token))
    }

    /// Ends whatever an execution has here: its place in the queue, or its lease.
    pub fn release(&self, who: ExecutionId) {
        self.lease.do_send(Release(who));
    }

    /// Why the tab's actors did not answer.
    fn unanswered(&self) -> Fault {
        self.page.close_reason().unwrap_or_else(|| internal(Code::TAB_CRASHED, "lease on the tab"))
    }
}

impl HeldTab {
    pub fn id(&self) -> TabId {
        self.tab.page.id()
    }

    pub async fn run<Op: PageOp>(&self, op: Op, cx: &CallContext) -> Result<Op::Output, Fault> {
        let (reply, outcome) = oneshot::channel();
        self.tab.lease.do_send(Relay { token: self.token, op, cx: cx.clone(), reply });
        outcome.await.map_err(|_| self.tab.unanswered())?
    }

    /// It has no effect once the lease has ended.
    pub fn close(&self) {
        self.tab.lease.do_send(Close(self.token));
    }
}

/// A place in a lease's queue, given up when its call ends.
struct Waiting {
    reply: oneshot::Receiver<Result<Token, Fault>>,
    lease: Addr<Lease>,
    who: ExecutionId,
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.reply.close();
        self.lease.do_send(Withdraw(self.who));
    }
}

struct Lease {
    page: Arc<dyn PageBackend>,
    target: Addr<Target>,
    ledger: Arc<Mutex<Ledger>>,
    /// Cancels the holder's calls.
    held: CancellationToken,
    waiters: HashMap<ExecutionId, Vec<Acquire>>,
}

#[derive(Message)]
#[rtype("()")]
struct Acquire {
    holder: Arc<Holder>,
    queues: bool,
    span: Span,
    reply: oneshot::Sender<Result<Token, Fault>>,
}

/// Takes an execution out of the queue, if none of its calls still waits.
#[derive(Message)]
#[rtype("()")]
struct Withdraw(ExecutionId);

#[derive(Message)]
#[rtype("()")]
struct Release(ExecutionId);

#[derive(Message)]
#[rtype("()")]
struct Close(Token);

struct Relay<Op: PageOp> {
    token: Token,
    op: Op,
    cx: CallContext,
    reply: oneshot::Sender<Result<Op::Output, Fault>>,
}

impl<Op: PageOp> Message for Relay<Op> {
    type Result = ();
}

impl Lease {
    fn is_current(&self, token: Token) -> bool {
        self.ledger.lock().holder(self.page.id()).is_some_and(|(_, current)| current == token)
    }

    fn release(&mut self, who: ExecutionId, ctx: &mut Context<Self>) {
        if !self.ledger.lock().release(self.page.id(), who) {
            return;
        }
        std::mem::take(&mut self.held).cancel();
        ctx.spawn(self.target.send(Vacate).into_actor(self).map(|_, lease, ctx| lease.hand_over(ctx)));
    }

    fn hand_over(&mut self, ctx: &mut Context<Self>) {
        if self.page.close_reason().is_some() {
            return;
        }
        let Some((who, token)) = self.ledger.lock().cleaned(self.page.id()) else { return };
        let waiters = self.waiters.remove(&who).unwrap_or_default();
        self.grant(who, token, waiters, ctx);
    }

    fn grant(&mut self, who: ExecutionId, token: Token, waiters: Vec<Acquire>, ctx: &mut Context<Self>) {
        if let Some(first) = waiters.first() {
            self.page.admit(first.holder.clone(), None);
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
        ctx.spawn(async move { page.closed().await }.into_actor(self).map(|_, _, ctx| ctx.stop()));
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
        let (tab, who) = (self.page.id(), acquire.holder.id);
        acquire.span =
            info_span!(parent: &acquire.span, "lease", tab = tab.0, queues = acquire.queues, queued = field::Empty);
        let answer = self.ledger.lock().request(tab, who, acquire.queues);
        let leased =
            |why: &str| Err(Fault::new(Code::TAB_LEASED, format!("tab {tab} is held by another execution{why}")));
        let outcome = match answer {
            Grant::Granted(token) => return self.grant(who, token, vec![acquire], ctx),
            Grant::Queued => {
                acquire.span.record("queued", true);
                return self.waiters.entry(who).or_default().push(acquire);
            }
            Grant::AlreadyHeld(token) => Ok(token),
            Grant::Refused => leased("; queue for it with sys.tabs.acquire, or open another"),
            Grant::WouldDeadlock => leased(" that waits for a tab which this one holds; release that tab first"),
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
        if self.is_current(token) {
            self.target.do_send(Call { op, cx, held: self.held.clone(), reply });
        } else {
            let _ = reply.send(Err(aborted("the tab's lease ended before the call was sent")));
        }
    }
}

impl Handler<Close> for Lease {
    type Result = ();

    fn handle(&mut self, Close(token): Close, _: &mut Context<Self>) {
        if self.is_current(token) {
            self.page.close();
        }
    }
}
