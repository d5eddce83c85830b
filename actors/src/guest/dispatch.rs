//! Gives each syscall its tab and its deadline, as its row of the table says, and passes it to its handler.

use std::{collections::HashSet, rc::Rc, sync::Arc, time::Duration};

use actix::Addr;
use serde_json::{Value, json};
use tabwarden_browser::{PageCommand, PageOutput};
use tabwarden_config::Limits;
use tabwarden_protocol::{Code, Fault, PageEngine, json::Json, syscall::*, wire::CallId};
use tokio::{
    sync::{Mutex, OwnedSemaphorePermit, Semaphore},
    time::{Instant, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::Span;

use super::{
    contexts::Contexts, default_tab::DefaultTab, download::download, enqueue::Enqueuer, execution::Execution,
    fetch::Fetcher, file_calls::FileCalls, files::Files, leases::Leases, navigation::Navigator, tabs::TabCalls,
    transfer::Transfers,
};
use crate::{
    call::CallContext,
    lease::Tab,
    session::{CaptureState, Session, TabPurpose},
    writes::RunningCode,
};

/// The large bodies that one execution reads at once.
const LARGE_BODIES: usize = 4;
const TRIAL_WAIT: Duration = Duration::from_secs(5);
/// A wait in the page may end this much before its deadline.
const TIMER_SLACK: Duration = Duration::from_millis(3);

/// One execution's handlers.
pub struct Dispatcher {
    pub execution: Rc<Execution>,
    pub contexts: Rc<Contexts>,
    pub leases: Rc<Leases>,
    pub navigator: Rc<Navigator>,
    pub default_tab: DefaultTab,
    pub files: Files,
    pub enqueuer: Enqueuer,
    large_bodies: Arc<Semaphore>,
    /// The tabs that hold their writes. The lock is fair, so calls pass it in their order.
    holding_writes: Mutex<HashSet<TabId>>,
}

impl Dispatcher {
    pub fn new(execution: Execution, session: Addr<Session>, kept_tab: Option<Tab>) -> Result<Self, Fault> {
        let files = Files::new(&execution.attempt, execution.services.clone(), execution.holder.id)?;
        let execution = Rc::new(execution);
        let contexts = Rc::new(Contexts::join(execution.clone(), session.clone()));
        let leases = Rc::new(Leases::new(execution.clone(), contexts.clone()));
        let navigator = Rc::new(Navigator { execution: execution.clone(), leases: leases.clone() });
        Ok(Self {
            default_tab: DefaultTab::new(navigator.clone(), session, kept_tab),
            enqueuer: Enqueuer::new(execution.clone(), leases.clone()),
            large_bodies: Arc::new(Semaphore::new(LARGE_BODIES)),
            holding_writes: Mutex::default(),
            execution,
            contexts,
            leases,
            navigator,
            files,
        })
    }

    /// Adds to `permits` those for its result's memory.
    pub async fn serve(
        &self,
        id: CallId,
        Syscall { name, timeout, traits, call }: Syscall,
        what: Arc<str>,
        cancel: CancellationToken,
        permits: &mut Vec<OwnedSemaphorePermit>,
    ) -> Result<Json, Fault> {
        // Whatever a hop still does for this call stops when the call is over.
        let _over = cancel.clone().drop_guard();
        self.refuse_early(&call)?;
        self.check_engine(name, &traits, &call)?;
        // The job's own page loads on its own clock, so that a slow site does not use up a short wait.
        if let Some(TabUse { id: None, need }) = traits.tab {
            self.default_tab.prepare(need).await?;
        }
        let timeout = traits.deadline.timeout(timeout, self.execution.limits());
        let (deadline, keeps_own_time) = (Instant::now() + timeout, traits.deadline.is_kept_by_operation());
        let cx = CallContext { id, deadline, timeout, keeps_own_time, what, cancel, span: Span::current() };
        cx.span.record("call.id", cx.id).record("timeout_ms", timeout.as_millis() as u64);

        let tab = traits.tab.and_then(|tab| tab.id.or_else(|| Some(self.leases.default_tab()?.page.id())));
        let work = std::pin::pin!(cx.bound(async {
            let _running_code = self.watch_for_writes(tab, traits.effect, &cx).await?;
            match call {
                Call::Page(call) => self.leases.run(tab, PageCommand::Call(call), &cx).await,
                Call::Supervisor(call) => self.handle(call, traits.effect, &cx, permits).await,
            }
        }));
        let outcome = match tab.filter(|_| (Effect::Reads..=Effect::Enters).contains(&traits.effect)) {
            Some(tab) => self.within_trial(&cx, self.navigator.on_page(tab, traits.effect, &cx, work)).await,
            None => work.await,
        };
        tab.into_iter().for_each(|tab| self.leases.note_call(tab, outcome.as_ref().err()));
        let is_transient = |fault: &Fault| traits.deadline.is_transient() && fault.code == Code::SYS_TIMEOUT;
        outcome.map(|output| output.json).map_err(|fault| if is_transient(&fault) { fault.transient() } else { fault })
    }

    /// Refuses, before it has any effect, a call that the engine cannot answer or that a trial may not make.
    fn check_engine(&self, name: &str, traits: &Traits, call: &Call) -> Result<(), Fault> {
        let Execution { attempt, has_only_read, .. } = &*self.execution;
        let acts = matches!(traits.effect, Effect::Acts | Effect::Enters) || is_part_of_an_action(call);
        has_only_read.update(|so_far| so_far && !acts && traits.engines != Engines::Rendering);
        match call {
            _ if attempt.is_trial && acts => Err(Fault::trial_would_act(&subject_of(name, call))),
            _ if attempt.engine.is_among(traits.engines) => Ok(()),
            _ => Err(attempt.engine.refusal(&subject_of(name, call))),
        }
    }

    /// What a light engine waits for in vain, Chromium may well find, and sooner than the call's timeout.
    async fn within_trial(
        &self,
        cx: &CallContext,
        work: impl Future<Output = Result<PageOutput, Fault>>,
    ) -> Result<PageOutput, Fault> {
        let attempt = &self.execution.attempt;
        if !attempt.is_trial || attempt.engine != PageEngine::Lightpanda {
            return work.await;
        }
        let outcome = timeout(TRIAL_WAIT, work).await.ok().filter(|_| Instant::now() + TIMER_SLACK < cx.deadline);
        outcome.unwrap_or_else(|| Err(attempt.engine.refusal(&format!("a wait for {}, which did not come", cx.what))))
    }

    /// Holding requests has a cost, so it begins with the first call that could make a page send a write.
    async fn watch_for_writes(
        &self,
        tab: Option<TabId>,
        effect: Effect,
        cx: &CallContext,
    ) -> Result<Option<RunningCode<'_>>, Fault> {
        let (Some(writes), Some(tab)) = (&self.execution.writes, tab) else { return Ok(None) };
        let mut holding = self.holding_writes.lock().await;
        if !(Effect::RunsCode..=Effect::Enters).contains(&effect) {
            return Ok(None);
        }
        if !holding.contains(&tab) {
            self.leases.run(Some(tab), PageCommand::HoldWrites, cx).await?;
            holding.insert(tab);
        }
        writes.act_on(tab);
        Ok((effect == Effect::RunsCode).then(|| writes.run_code()))
    }

    /// Refuses a bad address or bad code before any page is loaded for it.
    fn refuse_early(&self, call: &Call) -> Result<(), Fault> {
        if let Call::Supervisor(
            SupervisorCall::TabsNavigate(TabsNavigate { url, .. })
            | SupervisorCall::PageNavigate(PageNavigate { url: Some(url), .. }),
        ) = call
        {
            if !(url.starts_with("data:") && matches!(call, Call::Supervisor(SupervisorCall::PageNavigate(_)))) {
                self.execution.loadable(url)?;
            }
        } else if let Call::Page(PageCall::Eval(Eval { code, source, .. })) = call {
            let advice = "sys.eval needs `code`: the body of an async function, such as 'return document.title'";
            let code = code.as_ref().or(source.as_ref()).filter(|code| !code.trim().is_empty());
            check_length(code.ok_or_else(|| Fault::bad_input(advice))?, self.execution.limits())?;
        } else if let Call::Page(PageCall::WaitFor(WaitFor { code: Some(code), .. })) = call {
            check_length(code, self.execution.limits())?;
        }
        Ok(())
    }

    /// The handlers of the table's supervisor calls.
    async fn handle(
        &self,
        call: SupervisorCall,
        effect: Effect,
        cx: &CallContext,
        permits: &mut Vec<OwnedSemaphorePermit>,
    ) -> Result<PageOutput, Fault> {
        use SupervisorCall as S;
        let Self { execution, contexts, leases, navigator, files, enqueuer, large_bodies, .. } = self;
        let tabs = TabCalls { navigator, leases, session: &contexts.own, cx };
        let transfers = Transfers { execution, contexts, leases, files };
        let file_calls = FileCalls { execution, files };
        let done = |()| PageOutput::of(json!({ "ok": true }));
        match call {
            S::Capabilities(_) => Ok(PageOutput::of(capabilities(execution.limits()))),
            S::TabsList(_) => tabs.list().await.map(PageOutput::of),
            S::TabsCurrent(call) => tabs.describe(call.tab_id).await.map(PageOutput::of),
            S::TabsFrames(call) => tabs.frames(call.tab_id).await.map(PageOutput::of),
            S::TabsOpen(call) => tabs.open(call).await.map(PageOutput::of),
            S::TabsNavigate(call) => tabs.navigate(call).await.map(PageOutput::of),
            S::TabsReload(call) => tabs.reload(call).await.map(PageOutput::of),
            S::TabsFocus(call) => tabs.focus(call.tab_id).await.map(PageOutput::of),
            S::TabsClose(call) => Ok(PageOutput::of(json!({ "closed": tabs.close(call.tab_id).await? }))),
            S::TabsAcquire(call) => tabs.acquire(call.tab_id).await.map(PageOutput::of),
            S::TabsRelease(call) => {
                let tab = leases.release(call.tab_id).await?;
                self.holding_writes.lock().await.remove(&tab);
                Ok(PageOutput::of(json!({ "released": tab })))
            }
            S::Fetch(call) => {
                if let (Effect::Writes, Ok(url)) = (effect, call.url.parse()) {
                    execution.loads.lock().posted(&url);
                }
                Fetcher { execution, contexts, leases, files, enqueuer, large_bodies, permits, cx }.fetch(call).await
            }
            S::Cdp(call) => tabs.cdp(call).await,
            S::Download(call) => download(execution, &contexts.own, files, call).await.map(PageOutput::of),
            S::Screenshot(call) => transfers.screenshot(call, cx).await.map(PageOutput::of),
            S::Upload(call) => transfers.upload(call, cx).await.map(PageOutput::of),
            S::Enqueue(call) => enqueuer.enqueue(call, cx).await.map(PageOutput::of),
            S::EnqueueSource(_) => Ok(PageOutput::of(enqueuer.source())),
            S::StepDeadline(StepDeadline { message, step, .. }) => {
                sleep_until(cx.deadline).await;
                let fault = Fault::new(Code::SCRIPT_TIMEOUT, format!("{message:.500}"));
                Err(execution.fail(Fault { location: Some(format!("{step:.300}").into()), ..fault }))
            }
            S::TestReport(call) => {
                if let Some(host) = &execution.attempt.plan.test_host {
                    host.report(&execution.attempt.job_id, call.report).await;
                }
                Ok(PageOutput::of(Value::Null))
            }
            S::TestSnapshot(call) => transfers.snapshot(call, cx).await.map(|()| PageOutput::of(Value::Null)),
            S::FsRead(call) => file_calls.read(call).await.map(PageOutput::of),
            S::FsWrite(call) => file_calls.write(call).await.map(PageOutput::of),
            S::FsList(call) => file_calls.list(call).await.map(PageOutput::of),
            S::FsStat(call) => file_calls.stat(call).await.map(PageOutput::of),
            S::FsMkdir(call) => file_calls.make_folder(call).await.map(done),
            S::FsRemove(call) => file_calls.remove(call).await.map(done),
            S::PageNavigate(call) => tabs.navigate_page(call).await.map(PageOutput::of),
            S::PageDownload(call) => transfers.take_download(call).await.map(PageOutput::of),
            S::ContextCookies(call) => contexts.cookies(call).await.map(PageOutput::of),
            S::ContextState(call) => {
                let capture = CaptureState { with_databases: call.with_databases == Some(true) };
                contexts.ask(call.context_id, capture).await?.map(PageOutput::of)
            }
            S::ContextOpen(call) => contexts.open(call).await.map(PageOutput::of),
            S::ContextNewPage(call) => {
                Ok(PageOutput::of(leases.open_blank(call.context_id, TabPurpose::Extra).await?.id()))
            }
            S::ContextClose(call) => {
                contexts.close(call.context_id);
                Ok(PageOutput::of(Value::Null))
            }
        }
    }
}

fn is_part_of_an_action(call: &Call) -> bool {
    matches!(call, Call::Page(PageCall::DomCall(DomCall { library: Library::Actions, op, .. })) if ["aim", "blur", "focus"].contains(&&**op))
}

/// Completes "cannot do …".
fn subject_of(name: &str, call: &Call) -> String {
    match call {
        Call::Page(PageCall::DomCall(DomCall { what: Some(what), .. })) => {
            format!("an action on {what}, or a picture of it")
        }
        Call::Page(PageCall::DomCall(_) | PageCall::PageSend(_)) => "input, pictures or emulation".to_owned(),
        Call::Page(PageCall::PageWatch(watch)) => {
            format!("listeners for {}", Vec::from_iter(watch.kinds.iter().map(|kind| kind.as_str())).join(", "))
        }
        Call::Page(PageCall::PageConfigure(_)) => "an init script, permissions, a position or going offline".to_owned(),
        Call::Supervisor(SupervisorCall::PageNavigate(_)) => "a data: address".to_owned(),
        _ => format!("the call {name}"),
    }
}

fn check_length(code: &str, limits: &Limits) -> Result<(), Fault> {
    let limit = limits.eval_source_chars();
    if code.chars().nth(limit.as_usize()).is_some() { Err(Fault::too_large("`code`", limit)) } else { Ok(()) }
}

fn capabilities(limits: &Limits) -> Value {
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
