//! A Chromium tab, as the actors know it.

use std::{any::Any, sync::Arc};

use serde::Serialize;
use serde_json::{Value, json};
use tabwarden_protocol::{
    Fault, Pending,
    json::Json,
    syscall::{Cdp, CdpAction, FrameId, FrameState, LoadState, PageCall, TabId, World},
};
use tokio::time::Instant;

use super::{Arrival, Brought, EvalTarget, Evaluated, Holder, Page, Until};
use crate::{Navigate, PageBackend, PageCommand, PageFetch, PageInfo, PageOutput, PageStatus};

impl PageStatus for Page {
    fn id(&self) -> TabId {
        self.0.id
    }

    fn target_id(&self) -> &str {
        &self.0.target_id
    }

    fn url(&self) -> String {
        self.state().frames.by_number(0).map(|frame| frame.url.clone()).unwrap_or_default()
    }

    fn frames(&self) -> Vec<FrameState> {
        self.state().frames.snapshot()
    }

    fn is_users(&self) -> bool {
        self.state().users
    }

    fn is_stale(&self) -> bool {
        self.state().stale
    }

    fn describe(&self) -> Pending<'_, PageInfo> {
        Box::pin(async {
            let title = self.title().await;
            let http_status = self.navigation().response().await.map(|response| response.status);
            let is_debugged = self.devtools().script_is_attached();
            let state = self.state();
            let main = state.frames.by_number(0);
            let is_loaded = main.is_ok_and(|main| main.navigating.is_none() && main.load_state >= LoadState::Load);
            PageInfo { title, is_loaded, http_status, is_debugged }
        })
    }

    fn attention(&self) -> Pending<'_, u64> {
        Box::pin(self.read_attention())
    }

    fn close_reason(&self) -> Option<Fault> {
        self.state().gone.clone()
    }

    fn closed(&self) -> Pending<'_, Fault> {
        Box::pin(async {
            let Err(why) = self.wait(|_| None::<std::convert::Infallible>).await;
            why
        })
    }
}

impl Page {
    /// `None` for a page of another engine.
    pub(crate) fn behind(page: &dyn PageBackend) -> Option<&Self> {
        (page as &dyn Any).downcast_ref()
    }
}

impl PageBackend for Page {
    fn admit(&self, holder: Arc<Holder>, opener: Option<&dyn PageBackend>) {
        self.handover().admit(holder, opener.and_then(Self::behind));
    }

    fn start(&self) -> Pending<'static, Result<(), Fault>> {
        Box::pin(self.setup().start())
    }

    fn leave_to_user(&self) {
        self.state().users = true;
        self.resume();
    }

    fn vacate(&self) -> Pending<'_, bool> {
        Box::pin(async {
            let answers = self.handover().vacate().await;
            if answers && self.state().stale {
                self.recycling().reset_mouse();
            }
            answers
        })
    }

    fn recycle(&self) -> Option<Arc<dyn PageBackend>> {
        Some(Arc::new(self.recycling().recycle()?))
    }

    fn discard(&self, why: Fault) {
        self.close_with(why);
    }

    fn navigate(&self, navigate: Navigate, deadline: Instant) -> Pending<'_, Result<Arrival, Fault>> {
        let Navigate { frame, to, until, follows_forwards } = navigate;
        Box::pin(async move {
            let arrival = match self.navigation().navigate(frame, to, until, deadline).await? {
                Arrival { brought: Brought::Document, .. } if follows_forwards => {
                    self.navigation().follow_forwards(until, deadline).await?
                }
                arrival => arrival,
            };
            self.report_markup().await;
            Ok(arrival)
        })
    }

    fn run(&self, command: PageCommand, deadline: Instant) -> Pending<'_, Result<PageOutput, Fault>> {
        Box::pin(async move {
            Ok(match command {
                PageCommand::Call(call) => answer(self, call, deadline).await?,
                PageCommand::Cdp(call) => cdp(self, call).await?,
                PageCommand::Screenshot(shot) => PageOutput::of(self.capture().screenshot(&shot).await?),
                PageCommand::Upload(file, eval_target) => self.operations().upload(&file, &eval_target).await?.into(),
                PageCommand::Inspect => self.operations().inspect().await?.into(),
                PageCommand::LinkBase => self.operations().link_base().await?.into(),
                PageCommand::LocalStorage => PageOutput::of(self.operations().own_storage().await?),
                PageCommand::Evidence => PageOutput::of(self.capture().evidence(deadline).await),
                PageCommand::Snapshot => PageOutput::of(self.capture().snapshot(deadline).await),
                PageCommand::Preview => PageOutput::of(self.capture().preview(deadline).await),
                PageCommand::Focus => {
                    self.bring_to_front();
                    PageOutput::of(())
                }
                PageCommand::HoldWrites => {
                    self.handover().hold_writes().await;
                    PageOutput::of(())
                }
                PageCommand::ClearStale => PageOutput::of(self.recycling().leave_stale(deadline).await?),
            })
        })
    }

    fn fetch(
        &self,
        request: Value,
        eval_target: EvalTarget,
        deadline: Instant,
    ) -> Pending<'_, Result<PageFetch, Fault>> {
        Box::pin(async move {
            let (response, body) = self.operations().fetch(&request, &eval_target, deadline).await?;
            Ok(PageFetch { response, body: Box::new(body) })
        })
    }
}

impl From<Evaluated> for PageOutput {
    fn from(Evaluated { document_id, value, .. }: Evaluated) -> Self {
        Self { json: value, document_id: Some(document_id) }
    }
}

/// The result of a call that ran in a document.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InDocument {
    #[serde(skip_serializing_if = "Option::is_none")]
    world: Option<World>,
    tab_id: TabId,
    document_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    frame_id: Option<FrameId>,
    value: Json,
    #[serde(flatten)]
    waited: Option<Waited>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Waited {
    waited_ms: u64,
    stable: bool,
    timed_out: bool,
}

fn in_document(evaluated: Evaluated, place: Option<(World, FrameId)>, waited: Option<Waited>) -> PageOutput {
    let (Evaluated { tab_id, document_id, value }, (world, frame_id)) = (evaluated, place.unzip());
    let result = InDocument { world, tab_id, document_id: document_id.clone(), frame_id, value, waited };
    PageOutput { document_id: Some(document_id), ..PageOutput::of(result) }
}

/// The handlers of the table's page calls.
async fn answer(page: &Page, call: PageCall, deadline: Instant) -> Result<PageOutput, Fault> {
    Ok(match call {
        PageCall::Eval(call) => {
            let (world, eval_target) =
                (call.world.unwrap_or(World::Main), EvalTarget::of(call.frame_id, call.document_id, call.expected_url));
            let evaluated =
                page.operations().eval(&call.code.or(call.source).unwrap_or_default(), world, &eval_target).await?;
            in_document(evaluated, Some((world, eval_target.frame)), None)
        }
        PageCall::WaitFor(call) => {
            let eval_target = EvalTarget {
                repeat: true,
                ..EvalTarget::of(call.frame_id, call.document_id.clone(), call.expected_url.clone())
            };
            let began = Instant::now();
            let (evaluated, stable, timed_out) = page.operations().wait_for(&call, &eval_target, deadline).await?;
            let waited = Waited { waited_ms: began.elapsed().as_millis() as u64, stable, timed_out };
            in_document(evaluated, Some((call.world.unwrap_or(World::Main), eval_target.frame)), Some(waited))
        }
        PageCall::DomCall(call) => in_document(page.realms().call_library(&call, deadline).await?, None, None),
        PageCall::DomEvaluate(call) => in_document(page.operations().evaluate(&call, deadline).await?, None, None),
        PageCall::DomStyles(_) => return Err(Fault::bad_input("a browser loads its own style sheets")),
        PageCall::DomFrameOwner(call) => PageOutput::of(page.realms().frame_owner(call.frame_id).await?),
        PageCall::PageWatch(call) => PageOutput::of(page.handover().watch(call.kinds).await?),
        PageCall::PageConfigure(call) => PageOutput::of(page.handover().configure(call).await?),
        PageCall::PageRoute(call) => {
            PageOutput::of(page.interception().answer_route(call.route_id, call.answer).await?)
        }
        PageCall::PageLoaded(call) => PageOutput::of(
            page.navigation().loaded(call.frame_id.unwrap_or(0), Until::State(call.until), deadline).await?,
        ),
        PageCall::PageSend(call) => {
            let (frame, settles) = (call.frame_id.unwrap_or(0), call.settle == Some(true));
            PageOutput::of(page.devtools().send_commands(frame, &call.commands, settles).await?)
        }
        PageCall::PagePdf(call) => {
            PageOutput::of(json!({ "base64": page.capture().pdf(call.params.as_deref()).await? }))
        }
    })
}

async fn cdp(page: &Page, call: Cdp) -> Result<PageOutput, Fault> {
    #[derive(Serialize)]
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

    if call.action != Some(CdpAction::Detach) {
        page.check_web_page(&page.url())?;
    }
    let devtools = page.devtools();
    let (result, events, rest) = match (call.action, call.method) {
        (Some(CdpAction::Attach), _) => {
            (None, None, devtools.attach_script().await.map(|()| json!({ "attached": true }))?)
        }
        (Some(CdpAction::Detach), _) => {
            (None, None, devtools.detach_script().await.map(|()| json!({ "attached": false }))?)
        }
        (Some(CdpAction::Events), _) => {
            let (events, dropped) = devtools.script_events(call.clear == Some(true))?;
            let counts = json!({ "count": events.len(), "dropped": dropped });
            (None, Some(events), counts)
        }
        (_, method) => {
            let result = devtools.script_command(method.as_deref().unwrap_or_default(), call.params.as_deref()).await?;
            (Some(result), None, json!({ "method": method }))
        }
    };
    Ok(PageOutput::of(Envelope { tab_id: page.id(), target_id: (), result, events, rest }))
}
