//! The Target actor, which runs operations on one page, and those operations.

use std::panic::AssertUnwindSafe;

use actix::{WeakAddr, prelude::*};
use futures_util::FutureExt;
use serde_json::{Value, json};
use tabwarden_browser::{
    Arrival, Brought, Destination, Evaluated, Inspection, Page, PageBody, PageResponse, Spot, Until,
};
use tabwarden_protocol::{
    Code, Fault, LinkBase,
    json::{Json, to_json},
    syscall::*,
};
use tokio::{sync::oneshot, time::Instant};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span, field::Empty, info_span};

use crate::{
    call::{CallContext, aborted, internal},
    session::{Session, TabGone},
};

pub struct Target {
    page: Page,
    session: WeakAddr<Session>,
}

/// Something that a lease holder can do to a page. Dropping its future stops it.
pub trait PageOp: Send + 'static {
    type Output: Send;

    fn run(self, page: &Page, deadline: Instant) -> impl Future<Output = Result<Self::Output, Fault>>;
}

pub struct Call<Op: PageOp> {
    pub op: Op,
    pub cx: CallContext,
    pub tenure: CancellationToken,
    pub reply: oneshot::Sender<Result<Op::Output, Fault>>,
}

impl<Op: PageOp> Message for Call<Op> {
    type Result = ();
}

/// Removes the last holder's traces, and closes a page that does not answer.
#[derive(Message)]
#[rtype("()")]
pub struct Vacate;

impl Target {
    pub fn new(page: Page, session: WeakAddr<Session>) -> Self {
        Self { page, session }
    }
}

impl Actor for Target {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        let page = self.page.clone();
        ctx.spawn(async move { page.gone().await }.into_actor(self).map(|_, _, ctx| ctx.stop()));
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        self.page.discard(internal(Code::TAB_CRASHED, "hold on the tab"));
        if let Some(session) = self.session.upgrade() {
            session.do_send(TabGone(self.page.clone()));
        }
    }
}

impl<Op: PageOp> Handler<Call<Op>> for Target {
    type Result = ();

    fn handle(&mut self, Call { op, cx, tenure, reply }: Call<Op>, _: &mut Context<Self>) {
        let page = self.page.clone();
        let span = info_span!(parent: &cx.span, "target", tab = page.id().0, url.full = Empty, http.response.status_code = Empty);
        let work = async move {
            let running = AssertUnwindSafe(op.run(&page, cx.deadline)).catch_unwind();
            let outcome = cx.bound(async {
                tokio::select! {
                    biased;
                    () = tenure.cancelled() => Err(aborted("the tab's lease ended during the call")),
                    why = page.gone() => Err(why),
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

/// Makes each type an operation.
macro_rules! page_ops {
    ($($op:ty => $output:ty, |$this:pat_param, $page:ident, $deadline:pat_param| $body:expr;)*) => {$(
        impl PageOp for $op {
            type Output = $output;

            async fn run(self, $page: &Page, $deadline: Instant) -> Result<$output, Fault> {
                let $this = self;
                $body
            }
        }
    )*};
}

pub struct Navigate {
    pub frame: FrameId,
    pub to: Destination,
    pub until: Until,
    pub follows_forwards: bool,
}

impl Navigate {
    async fn arrive(self, page: &Page, deadline: Instant) -> Result<Arrival, Fault> {
        let span = Span::current();
        if let Destination::Url { url, .. } = &self.to {
            span.record("url.full", url.as_str());
        }
        let mut arrival = page.navigate(self.frame, self.to, self.until, deadline).await?;
        if self.follows_forwards && arrival.brought == Brought::Document {
            arrival = page.follow_forwards(self.until, deadline).await?;
        }
        if let Some(response) = &arrival.response {
            span.record("url.full", response.url.as_str()).record("http.response.status_code", response.status);
        }
        Ok(arrival)
    }
}

pub struct RunCode {
    pub code: String,
    pub world: World,
    pub spot: Spot,
}

pub struct Inspect;
pub struct ReadLinkBase;
pub struct FetchInPage(pub Value, pub Spot);
pub struct UploadToPage(pub Value, pub Spot);

page_ops! {
    Navigate => Arrival, |op, page, deadline| op.arrive(page, deadline).await;
    Inspect => Inspection, |Inspect, page, _| page.inspect().await;
    ReadLinkBase => LinkBase, |ReadLinkBase, page, _| page.link_base().await;
    RunCode => Evaluated, |op, page, _| page.eval(&op.code, op.world, &op.spot).await;
    (WaitFor, Spot) => (Evaluated, bool, bool), |(wait, spot), page, deadline| page.wait_for(&wait, &spot, deadline).await;
    FetchInPage => (PageResponse, PageBody), |op, page, deadline| page.fetch(&op.0, &op.1, deadline).await;
    UploadToPage => (Value, String), |op, page, _| page.upload(&op.0, &op.1).await;
    Screenshot => String, |op, page, _| page.screenshot(&op).await;
    PagePdf => String, |op, page, _| page.pdf(op.params.as_deref()).await;
    DomCall => Evaluated, |op, page, deadline| page.call_library(&op, deadline).await;
    DomEvaluate => Evaluated, |op, page, deadline| page.evaluate(&op, deadline).await;
    DomFrameOwner => Value, |op, page, _| page.frame_owner(op.frame_id).await;
    PageWatch => Value, |op, page, _| page.watch(op.kinds).await;
    PageConfigure => (), |op, page, _| page.configure(op).await;
    PageRoute => (), |op, page, _| page.answer_route(op.route_id, op.answer).await;
    PageLoaded => (), |op, page, deadline| page.loaded(op.frame_id.unwrap_or(0), Until::State(op.until), deadline).await;
    PageSend => Vec<Json>, |op, page, _| page.send_commands(op.frame_id.unwrap_or(0), &op.commands, op.settle == Some(true)).await;
    Cdp => Json, |op, page, _| cdp(op, page).await;
}

async fn cdp(call: Cdp, page: &Page) -> Result<Json, Fault> {
    #[derive(serde::Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Envelope<T> {
        tab_id: TabId,
        target_id: (),
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Json>,
        #[serde(skip_serializing_if = "Option::is_none")]
        events: Option<T>,
        #[serde(flatten)]
        rest: Value,
    }

    page.require_web_page()?;
    let (result, events, rest) = match (call.action, call.method) {
        (Some(CdpAction::Attach), _) => (None, None, page.attach_script().await.map(|()| json!({ "attached": true }))?),
        (Some(CdpAction::Detach), _) => {
            (None, None, page.detach_script().await.map(|()| json!({ "attached": false }))?)
        }
        (Some(CdpAction::Events), _) => {
            let (events, dropped) = page.script_events(call.clear == Some(true))?;
            let counts = json!({ "count": events.len(), "dropped": dropped });
            (None, Some(events), counts)
        }
        (_, method) => {
            let result = page.script_command(method.as_deref().unwrap_or_default(), call.params.as_deref()).await?;
            (Some(result), None, json!({ "method": method }))
        }
    };
    Ok(to_json(&Envelope { tab_id: page.id(), target_id: (), result, events, rest }))
}
