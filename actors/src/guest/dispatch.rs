//! Gives each syscall its tab and its deadline, and passes it to what serves it.

use std::{rc::Rc, sync::Arc, time::Duration};

use serde::Serialize;
use serde_json::{Value, json};
use tabwarden_browser::{Evaluated, Spot};
use tabwarden_protocol::{
    Fault,
    json::{Json, to_json},
    syscall::*,
    wire::CallId,
};
use tokio::{sync::OwnedSemaphorePermit, time::Instant};
use tokio_util::sync::CancellationToken;
use tracing::Span;

use super::{execution::Execution, own_page::touch_of, tabs::DefaultUse};
use crate::{
    call::CallContext,
    session::{CaptureState, ExchangeCookies, Purpose},
    target::RunCode,
};

const SHORTEST_WAIT: Duration = Duration::from_secs(1);

/// A call's result, with the permits for its memory.
pub struct Answer {
    pub json: Json,
    pub held: Vec<OwnedSemaphorePermit>,
    /// The document that it was read from.
    pub document_id: Option<String>,
}

impl Answer {
    fn read_from(document_id: String, value: impl Serialize) -> Result<Self, Fault> {
        Ok(Self { document_id: Some(document_id), ..answer(value)? })
    }
}

pub fn answer(value: impl Serialize) -> Result<Answer, Fault> {
    Ok(Answer { json: to_json(&value), held: Vec::new(), document_id: None })
}

/// The preconditions of a `sys` call that runs in a frame.
macro_rules! spot {
    ($call:expr) => {
        tabwarden_browser::Spot {
            frame: $call.frame_id.unwrap_or(0),
            document_id: $call.document_id.clone(),
            expected_url: $call.expected_url.clone(),
            injectable: true,
            ..Default::default()
        }
    };
}
pub(super) use spot;

/// What a call needs of the default tab, if that is the tab that it is for.
fn default_use(call: &Syscall) -> Option<DefaultUse> {
    use {DefaultUse::*, Syscall as S};
    let (tab, wanted) = match call {
        S::TabsNavigate(TabsNavigate { tab_id, .. }) | S::PageNavigate(PageNavigate { tab_id, url: Some(_), .. }) => {
            (tab_id, Replace)
        }
        S::PageConfigure(PageConfigure { tab_id, .. })
        | S::PageWatch(PageWatch { tab_id, load: None | Some(false), .. }) => (tab_id, Prepare),
        S::TabsCurrent(TabsCurrent { tab_id, .. })
        | S::TabsFrames(TabsFrames { tab_id, .. })
        | S::TabsReload(TabsReload { tab_id, .. })
        | S::TabsFocus(TabsFocus { tab_id, .. })
        | S::TabsClose(TabsClose { tab_id, .. })
        | S::TabsAcquire(TabsAcquire { tab_id, .. })
        | S::TabsRelease(TabsRelease { tab_id, .. })
        | S::Eval(Eval { tab_id, .. })
        | S::WaitFor(WaitFor { tab_id, .. })
        | S::Upload(Upload { tab_id, .. })
        | S::Fetch(Fetch { tab_id, r#as: Some(FetchAs::Page), .. })
        | S::DomCall(DomCall { tab_id, library: Library::Dollar | Library::DollarMotion, .. }) => (tab_id, WebPage),
        S::Cdp(Cdp { tab_id, target_id: None, action, .. }) if *action != Some(CdpAction::Targets) => (tab_id, WebPage),
        S::Screenshot(Screenshot { tab_id, .. })
        | S::DomCall(DomCall { tab_id, .. })
        | S::DomEvaluate(DomEvaluate { tab_id, .. })
        | S::DomFrameOwner(DomFrameOwner { tab_id, .. })
        | S::PageWatch(PageWatch { tab_id, .. })
        | S::PageNavigate(PageNavigate { tab_id, .. })
        | S::PageLoaded(PageLoaded { tab_id, .. })
        | S::PageSend(PageSend { tab_id, .. })
        | S::PagePdf(PagePdf { tab_id, .. }) => (tab_id, AnyPage),
        _ => return None,
    };
    tab.is_none().then_some(wanted)
}

impl Execution {
    /// Completes "waiting for …".
    pub fn awaited_by(&self, call: &Syscall) -> Arc<str> {
        match call {
            Syscall::DomCall(DomCall { what: Some(what), .. })
            | Syscall::DomEvaluate(DomEvaluate { what: Some(what), .. }) => format!("{what:.300}"),
            Syscall::Fetch(Fetch { url, .. })
            | Syscall::TabsNavigate(TabsNavigate { url, .. })
            | Syscall::TabsOpen(TabsOpen { url: Some(url), .. })
            | Syscall::PageNavigate(PageNavigate { url: Some(url), .. })
            | Syscall::Download(Download { url: Some(url), .. }) => format!("{url:.200}"),
            Syscall::Cdp(Cdp { method: Some(method), .. }) => format!("{method:.80}"),
            Syscall::WaitFor(WaitFor { code: None, selector: Some(selector), .. }) => format!("'{selector:.200}'"),
            Syscall::PageWatch(PageWatch { load: Some(true), .. }) => "its page to load".to_owned(),
            Syscall::TabsAcquire(_) => "another execution to release the tab".to_owned(),
            Syscall::StepDeadline(_) => "a step to end".to_owned(),
            _ => format!("the answer to {}", call.name()),
        }
        .into()
    }

    /// A call's time, and whether the operation keeps it itself.
    fn timeout_of(&self, call: &Syscall) -> (Duration, bool) {
        use Syscall as S;
        let limits = self.limits();
        let or = |millis| call.timeout().unwrap_or(Duration::from_millis(millis));
        match call {
            S::WaitFor(_) => {
                (or(limits.navigation_ms).max(SHORTEST_WAIT).min(Duration::from_millis(limits.wait_ms)), true)
            }
            S::TabsOpen(_)
            | S::TabsNavigate(_)
            | S::TabsReload(_)
            | S::PageNavigate(_)
            | S::PageLoaded(_)
            | S::DomCall(_) => (or(limits.navigation_ms), true),
            S::DomEvaluate(evaluate) => (or(limits.navigation_ms), evaluate.repeat == Some(true)),
            S::TabsAcquire(_) | S::StepDeadline(_) => (or(limits.navigation_ms), true),
            S::PageSend(_) | S::Screenshot(_) | S::PagePdf(_) => (or(limits.navigation_ms), false),
            S::Cdp(_) => (or(limits.cdp_ms), false),
            S::Upload(_) | S::Download(_) | S::PageDownload(_) | S::Fetch(Fetch { save_to: Some(_), .. }) => {
                (or(limits.wait_ms), false)
            }
            _ => (or(limits.call_ms), false),
        }
    }

    pub async fn serve(
        self: &Rc<Self>,
        id: CallId,
        call: Syscall,
        what: Arc<str>,
        cancel: CancellationToken,
    ) -> Result<Answer, Fault> {
        // Whatever a hop still does for this call stops when the call is over.
        let _over = cancel.clone().drop_guard();
        self.check(&call)?;
        // The job's own page loads on its own clock, so that a slow site does not use up a short wait.
        if let Some(wanted) = default_use(&call) {
            self.prepare_default_tab(id, wanted).await?;
        }
        let (timeout, keeps_own_time) = self.timeout_of(&call);
        let cx = CallContext {
            id,
            deadline: Instant::now() + timeout,
            timeout,
            keeps_own_time,
            what,
            cancel,
            span: Span::current(),
        };
        cx.span.record("call.id", cx.id).record("timeout_ms", timeout.as_millis() as u64);
        let crosses_network = matches!(call, Syscall::Fetch(_) | Syscall::Download(_) | Syscall::PageDownload(_));
        let touch = touch_of(&call);
        let work = std::pin::pin!(cx.bound(self.dispatch(call, &cx)));
        let outcome = match touch {
            Some(touch) => self.on_page(touch, &cx, work).await,
            None => work.await,
        };
        outcome.map_err(|fault| {
            if crosses_network && fault.code == tabwarden_protocol::Code::SYS_TIMEOUT { fault.passing() } else { fault }
        })
    }

    /// Refuses what can be refused before any page is loaded for it.
    fn check(&self, call: &Syscall) -> Result<(), Fault> {
        let source = match call {
            Syscall::TabsNavigate(TabsNavigate { url, .. })
            | Syscall::PageNavigate(PageNavigate { url: Some(url), .. }) => {
                return self.loadable(url).map(drop);
            }
            Syscall::Eval(Eval { code, source, .. }) => match code.as_ref().or(source.as_ref()) {
                Some(code) if !code.trim().is_empty() => code,
                _ => {
                    return Err(Fault::bad_input(
                        "sys.eval needs `code`: the body of an async function, such as 'return document.title'",
                    ));
                }
            },
            Syscall::WaitFor(WaitFor { code: Some(code), .. }) => code,
            _ => return Ok(()),
        };
        let limit = self.limits().eval_source_chars();
        if source.chars().nth(limit.as_usize()).is_some() { Err(Fault::too_large("`code`", limit)) } else { Ok(()) }
    }

    async fn dispatch(self: &Rc<Self>, call: Syscall, cx: &CallContext) -> Result<Answer, Fault> {
        use Syscall as S;
        match call {
            S::Capabilities(_) => answer(self.capabilities()),
            S::TabsList(_) => answer(self.list_tabs().await?),
            S::TabsCurrent(call) => answer(self.describe(&self.find(call.tab_id).await?).await?),
            S::TabsFrames(call) => answer(self.frames(call.tab_id).await?),
            S::TabsOpen(call) => answer(self.open(call, cx).await?),
            S::TabsNavigate(call) => answer(self.navigate_tab(call, cx).await?),
            S::TabsReload(call) => answer(self.reload(call, cx).await?),
            S::TabsFocus(call) => answer(self.focus(call.tab_id, cx).await?),
            S::TabsClose(call) => answer(json!({ "closed": self.close_tab(call.tab_id, cx).await? })),
            S::TabsAcquire(call) => answer(self.describe(&self.acquire(call.tab_id, true, cx).await?.0).await?),
            S::TabsRelease(call) => answer(json!({ "released": self.release(call.tab_id).await? })),
            S::Eval(call) => {
                let (world, spot) = (call.world.unwrap_or(World::Main), spot!(call));
                let code = call.code.or(call.source).unwrap_or_default();
                let evaluated = self.relay(call.tab_id, RunCode { code, world, spot }, cx).await?;
                Answer::read_from(
                    evaluated.document_id.clone(),
                    Envelope::new(evaluated, world, call.frame_id, json!({})),
                )
            }
            S::WaitFor(call) => {
                let (began, world, frame) = (Instant::now(), call.world.unwrap_or(World::Main), call.frame_id);
                let spot = Spot { repeat: true, ..spot!(call) };
                let (evaluated, stable, timed_out) = self.relay(call.tab_id, (call, spot), cx).await?;
                let waited =
                    json!({ "waitedMs": began.elapsed().as_millis() as u64, "stable": stable, "timedOut": timed_out });
                Answer::read_from(evaluated.document_id.clone(), Envelope::new(evaluated, world, frame, waited))
            }
            S::Fetch(call) => self.fetch(call, cx).await,
            S::Cdp(Cdp { action: Some(CdpAction::Targets), .. }) => answer(self.list_targets().await?),
            S::Cdp(call) => {
                let tab = match &call.target_id {
                    Some(target) => Some(self.tab_of_target(target).await?),
                    None => call.tab_id,
                };
                answer(self.relay(tab, call, cx).await?)
            }
            S::Download(call) => answer(self.download(call).await?),
            S::Screenshot(call) => answer(self.screenshot(call, cx).await?),
            S::Upload(call) => answer(self.upload(call, cx).await?),
            S::Enqueue(call) => answer(self.enqueue(&call.inputs, cx).await?),
            S::StepDeadline(call) => {
                tokio::time::sleep_until(cx.deadline).await;
                Err(self.fail(Fault::new(tabwarden_protocol::Code::SCRIPT_TIMEOUT, format!("{:.500}", call.message))))
            }
            S::FsRead(call) => answer(self.read_file(call).await?),
            S::FsWrite(call) => answer(self.write_file(call).await?),
            S::FsList(call) => answer(self.files.list(&call.path).await?),
            S::FsStat(call) => answer(self.files.stat(&call.path).await?),
            S::FsMkdir(call) => self.files.make_folder(&call.path).await.and_then(|()| answer(json!({ "ok": true }))),
            S::FsRemove(call) => self.files.remove(&call.path).await.and_then(|()| answer(json!({ "ok": true }))),
            S::DomCall(call) => {
                let evaluated = self.relay(call.tab_id, call, cx).await?;
                Answer::read_from(evaluated.document_id.clone(), evaluated)
            }
            S::DomEvaluate(call) => {
                let evaluated = self.relay(call.tab_id, call, cx).await?;
                Answer::read_from(evaluated.document_id.clone(), evaluated)
            }
            S::DomFrameOwner(call) => answer(self.relay(call.tab_id, call, cx).await?),
            S::PageWatch(call) => answer(self.relay(call.tab_id, call, cx).await?),
            S::PageNavigate(call) => answer(self.navigate_page(call, cx).await?),
            S::PageLoaded(call) => answer(self.relay(call.tab_id, call, cx).await?),
            S::PageSend(call) => answer(self.relay(call.tab_id, call, cx).await?),
            S::PageConfigure(call) => answer(self.relay(call.tab_id, call, cx).await?),
            S::PageRoute(call) => answer(self.relay(Some(call.tab_id), call, cx).await?),
            S::PageDownload(call) => answer(self.take_download(call).await?),
            S::PagePdf(call) => answer(json!({ "base64": self.relay(call.tab_id, call, cx).await? })),
            S::ContextCookies(call) => {
                let exchange = ExchangeCookies { clear: call.clear == Some(true), set: call.set.unwrap_or_default() };
                let mut cookies = self.ask_in(call.context_id, exchange).await??;
                if let Some(urls) = call.urls {
                    let urls: Vec<_> = urls.iter().filter_map(|url| url.parse().ok()).collect();
                    cookies.retain(|cookie| urls.iter().any(|url| crate::cookies::is_sent_to(cookie, url)));
                }
                answer(cookies)
            }
            S::ContextState(call) => answer(self.ask_in(call.context_id, CaptureState).await??),
            S::ContextOpen(call) => answer(self.open_context(call).await?),
            S::ContextNewPage(call) => answer(self.open_blank(call.context_id, Purpose::Extra).await?.0.page.id()),
            S::ContextClose(call) => {
                self.close_context(call.context_id);
                answer(Value::Null)
            }
        }
    }

    fn capabilities(&self) -> Value {
        let limits = self.limits();
        json!({
            "abi": ABI,
            "userScripts": { "available": true, "reason": null },
            "debugger": true,
            "screenshot": true,
            "download": true,
            "limits": {
                "fetchBytes": limits.fetch_bytes,
                "evalChars": limits.eval_result_bytes,
                "cdpChars": limits.cdp_reply_bytes,
                "uploadBytes": limits.fetch_bytes,
            },
            "cancellation": "A timeout or the job's end stops a call's waits; what it had already sent may have had its effect.",
        })
    }
}

/// The result of `eval` and `waitFor`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    world: World,
    tab_id: TabId,
    document_id: String,
    frame_id: FrameId,
    value: Json,
    #[serde(flatten)]
    rest: Value,
}

impl Envelope {
    fn new(
        Evaluated { tab_id, document_id, value }: Evaluated,
        world: World,
        frame: Option<FrameId>,
        rest: Value,
    ) -> Self {
        Self { world, tab_id, document_id, frame_id: frame.unwrap_or(0), value, rest }
    }
}
