//! The Target actor, which runs operations on one page, and those operations.

use std::{panic::AssertUnwindSafe, sync::Arc};

use actix::{WeakRecipient, prelude::*};
use futures_util::FutureExt;
use serde_json::Value;
use tabwarden_browser::{
    Arrival, Destination, EvalTarget, Navigate, PageBackend, PageCommand, PageFetch, PageOutput, PageStatus,
};
use tabwarden_protocol::{Code, Fault};
use tokio::{sync::oneshot, time::Instant};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span, field::Empty, info_span};

use crate::call::{CallContext, aborted, internal};

pub struct Target {
    page: Arc<dyn PageBackend>,
    session: WeakRecipient<TabGone>,
}

/// Something that a lease holder can do to a page. Dropping its future stops it.
pub trait PageOp: Send + 'static {
    type Output: Send;

    fn run(self, page: &dyn PageBackend, deadline: Instant) -> impl Future<Output = Result<Self::Output, Fault>>;
}

pub struct Call<Op: PageOp> {
    pub op: Op,
    pub cx: CallContext,
    /// Cancelled when the caller's lease ends.
    pub held: CancellationToken,
    pub reply: oneshot::Sender<Result<Op::Output, Fault>>,
}

impl<Op: PageOp> Message for Call<Op> {
    type Result = ();
}

/// Removes the last holder's traces, and closes a page that does not answer.
#[derive(Message)]
#[rtype("()")]
pub struct Vacate;

#[derive(Message)]
#[rtype("()")]
pub struct TabGone(pub Arc<dyn PageStatus>);

impl Target {
    pub fn new(page: Arc<dyn PageBackend>, session: WeakRecipient<TabGone>) -> Self {
        Self { page, session }
    }
}

impl Actor for Target {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        let page = self.page.clone();
        ctx.spawn(async move { page.closed().await }.into_actor(self).map(|_, _, ctx| ctx.stop()));
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        self.page.discard(internal(Code::TAB_CRASHED, "actor for the tab"));
        if let Some(session) = self.session.upgrade() {
            session.do_send(TabGone(self.page.clone()));
        }
    }
}

impl<Op: PageOp> Handler<Call<Op>> for Target {
    type Result = ();

    fn handle(&mut self, Call { op, cx, held, reply }: Call<Op>, _: &mut Context<Self>) {
        let page = self.page.clone();
        let span = info_span!(parent: &cx.span, "target", tab = page.id().0, url.full = Empty, http.response.status_code = Empty);
        let work = async move {
            let running = AssertUnwindSafe(op.run(&*page, cx.deadline)).catch_unwind();
            let outcome = cx.bound(async {
                tokio::select! {
                    biased;
                    () = held.cancelled() => Err(aborted("the tab's lease ended during the call")),
                    why = page.closed() => Err(why),
                    outcome = running => outcome.unwrap_or_else(|_| {
                        page.discard(internal(Code::TAB_CRASHED, "operation on the tab"));
                        Err(internal(Code::TAB_CRASHED, "operation on the tab"))
                    }),
                }
            });
            let _ = reply.send(outcome.await);
        };
        // Tasks are first polled in the order of their spawning, so commands reach the page in the order of their calls.
        actix::spawn(work.instrument(span));
    }
}

impl Handler<Vacate> for Target {
    type Result = ResponseFuture<()>;

    fn handle(&mut self, Vacate: Vacate, _: &mut Context<Self>) -> Self::Result {
        let page = self.page.clone();
        Box::pin(async move {
            if !page.vacate().await && !page.is_users() {
                page.close();
            }
        })
    }
}

impl PageOp for PageCommand {
    type Output = PageOutput;

    async fn run(self, page: &dyn PageBackend, deadline: Instant) -> Result<PageOutput, Fault> {
        page.run(self, deadline).await
    }
}

impl PageOp for Navigate {
    type Output = Arrival;

    async fn run(self, page: &dyn PageBackend, deadline: Instant) -> Result<Arrival, Fault> {
        let span = Span::current();
        if let Destination::Url { url, .. } = &self.to {
            span.record("url.full", url.as_str());
        }
        let arrival = page.navigate(self, deadline).await?;
        if let Some(response) = &arrival.response {
            span.record("url.full", response.url.as_str()).record("http.response.status_code", response.status);
        }
        Ok(arrival)
    }
}

pub struct FetchInPage(pub Value, pub EvalTarget);

impl PageOp for FetchInPage {
    type Output = PageFetch;

    async fn run(self, page: &dyn PageBackend, deadline: Instant) -> Result<PageFetch, Fault> {
        page.fetch(self.0, self.1, deadline).await
    }
}

pub struct Start;

impl PageOp for Start {
    type Output = ();

    async fn run(self, page: &dyn PageBackend, _: Instant) -> Result<(), Fault> {
        page.start().await
    }
}
