//! Tells the load log what the script's calls do, and acts on what the log says.

use std::time::Duration;

use serde::Deserialize;
use tabwarden_browser::{Arrival, Brought, Destination, Until};
use tabwarden_protocol::{
    Cause, Code, Fault, Outcome, PageChecks, PageEngine,
    syscall::{Cdp, Command, DomCall, FrameId, HttpMethod, LoadState, PageSend, Syscall, TabId},
};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tracing::Span;
use url::Url;

use super::{dispatch::Answer, execution::Execution, fetch::Fetched};
use crate::{
    call::CallContext,
    loads::{Answered, Content, Touch},
    target::{Inspect, Navigate},
};

/// A call that has waited this long on a page that fails the attempt is not left to wait for its timeout.
const WAIT_ON_BAD_PAGE: Duration = Duration::from_secs(3);
/// A call with no more time than this may be one that expects to time out, and is left to.
const SHORT_CALL: Duration = Duration::from_secs(5);
const INSPECTION_TIMEOUT: Duration = Duration::from_secs(5);

/// The operations of the in-page libraries that change a page as a person would.
const ACTIONS: [&str; 8] = ["click", "clickWithin", "fill", "paste", "selectOption", "setContent", "setFiles", "type"];

/// What a navigation does when its address is a download or has no content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfNoPage {
    /// As `page.goto` does in Playwright.
    Throw,
    /// The next call that reads the tab fails instead.
    Resolve,
}

/// Ends a navigation in the log, however its call ends.
struct Asking<'a>(&'a Execution, TabId, u64);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0.loads.lock().end_navigation(self.1, self.2);
    }
}

fn touch_of_command(method: &str, params: Option<&str>) -> Option<Touch> {
    #[derive(Deserialize)]
    struct Input<'a> {
        r#type: &'a str,
    }

    let kind = || serde_json::from_str::<Input>(params?).ok().map(|input| input.r#type);
    match method.split_once('.')? {
        ("Input", _) if matches!(kind(), Some("mouseMoved" | "mouseWheel")) => Some(Touch::Reads),
        ("Input", _) | ("Page", "navigate") => Some(Touch::Acts),
        ("Runtime", "evaluate" | "callFunctionOn") => Some(Touch::RunsCode),
        ("DOM" | "Accessibility", _) | ("Page", "captureScreenshot" | "printToPDF") => Some(Touch::Reads),
        _ => None,
    }
}

/// The tab whose page a call works on, and how.
pub fn touch_of(call: &Syscall) -> Option<(Option<TabId>, Touch)> {
    let of_command =
        |Command { method, params }: &Command| touch_of_command(method, params.as_ref().map(|json| json.get()));
    Some(match call {
        Syscall::DomCall(DomCall { tab_id, op, .. }) if ACTIONS.contains(&op.as_str()) => (*tab_id, Touch::Acts),
        Syscall::DomCall(call) => (call.tab_id, Touch::Reads),
        Syscall::DomEvaluate(call) if call.repeat == Some(true) => (call.tab_id, Touch::Reads),
        Syscall::DomEvaluate(call) => (call.tab_id, Touch::RunsCode),
        Syscall::Eval(call) => (call.tab_id, Touch::RunsCode),
        Syscall::WaitFor(call) => (call.tab_id, Touch::Reads),
        Syscall::Screenshot(call) => (call.tab_id, Touch::Reads),
        Syscall::PagePdf(call) => (call.tab_id, Touch::Reads),
        Syscall::Upload(call) => (call.tab_id, Touch::Acts),
        Syscall::PageSend(PageSend { tab_id, commands, .. }) => {
            (*tab_id, commands.iter().filter_map(of_command).max()?)
        }
        Syscall::Cdp(Cdp { tab_id, method: Some(method), params, target_id: None, .. }) => {
            (*tab_id, touch_of_command(method, params.as_ref().map(|json| json.get()))?)
        }
        _ => return None,
    })
}

impl Execution {
    /// Runs a call that works on a tab's page.
    pub async fn on_page(
        &self,
        (tab, touch): (Option<TabId>, Touch),
        cx: &CallContext,
        work: impl Future<Output = Result<Answer, Fault>>,
    ) -> Result<Answer, Fault> {
        let Some(tab) = tab.or_else(|| self.tabs.default_page().map(|page| page.id())) else { return work.await };
        let admitted = self.loads.lock().touch(tab, touch);
        admitted.map_err(|fault| self.fail(fault))?;
        let in_vain = async {
            loop {
                sleep(WAIT_ON_BAD_PAGE).await;
                self.loads.lock().touched(tab, None);
                self.inspect(tab).await;
                if let Some(fault) = self.loads.lock().hopeless(tab) {
                    return fault;
                }
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = work => outcome,
            fault = in_vain, if cx.timeout > SHORT_CALL => Err(self.fail(fault)),
        };
        self.loads.lock().touched(tab, outcome.as_ref().ok().and_then(|answer| answer.document_id.as_deref()));
        outcome
    }

    /// Looks at a tab's page, if its verdict depends on that. A page that does not answer stays as it was judged.
    async fn inspect(&self, tab: TabId) {
        if !self.loads.lock().needs_inspection(tab) || !self.tabs.holds(tab) {
            return;
        }
        let cx = CallContext {
            id: 0,
            deadline: Instant::now() + INSPECTION_TIMEOUT,
            timeout: INSPECTION_TIMEOUT,
            keeps_own_time: false,
            what: "a look at the page".into(),
            cancel: CancellationToken::new(),
            span: Span::current(),
        };
        if let Ok(inspection) = self.relay(Some(tab), Inspect, &cx).await {
            self.loads.lock().inspected(inspection);
        }
    }

    /// Every navigation that the script asks for, or that is made for it.
    pub async fn load(
        &self,
        tab: Option<TabId>,
        (frame, to, until): (FrameId, Destination, Until),
        if_no_page: IfNoPage,
        cx: &CallContext,
    ) -> Result<Arrival, Fault> {
        let tab = self.acquire(tab, false, cx).await?.0.page.id();
        let (asked, is_new_address) = match &to {
            Destination::Url { url, .. } => (Some(url.clone()), true),
            Destination::Reload { .. } => (self.loads.lock().first_url(tab), false),
            Destination::History { .. } => (None, false),
        };
        let _asking = (frame == 0).then(|| Asking(self, tab, self.loads.lock().begin_navigation(tab, asked.clone())));
        let follows_forwards = frame == 0
            && self.attempt.plan.page_checks != PageChecks::Off
            && !matches!(until, Until::State(LoadState::Commit))
            && (!is_new_address || asked.as_ref().is_some_and(Url::has_host));
        let arrival = self.relay(Some(tab), Navigate { frame, to, until, follows_forwards }, cx).await?;
        match (arrival.brought, asked) {
            (Brought::Download | Brought::NoContent, Some(asked)) => {
                self.brought_no_page((frame == 0).then_some(tab), asked, &arrival, if_no_page)?;
            }
            (Brought::EmptyDocument, _) => self.loads.lock().shows_nothing(tab),
            _ => {}
        }
        if frame == 0 {
            if !matches!(until, Until::State(LoadState::Commit)) {
                self.inspect(tab).await;
            }
            self.heed_slow_down()?;
            self.loads.lock().cut_off(tab).map_or(Ok(()), Err)?;
        }
        Ok(arrival)
    }

    /// `tab` is `None` for a frame below the main one.
    fn brought_no_page(
        &self,
        tab: Option<TabId>,
        asked: Url,
        Arrival { response, brought }: &Arrival,
        if_no_page: IfNoPage,
    ) -> Result<(), Fault> {
        let response = response.clone().unwrap_or_else(|| tabwarden_browser::DocumentResponse {
            request_id: self.new_load_id(),
            status: 200,
            ..Default::default()
        });
        let (url, is_error) = (Url::parse(&response.url).unwrap_or_else(|_| asked.clone()), response.status >= 400);
        // Programs written for Playwright look for its words.
        let (content, playwright_says) = match brought {
            Brought::Download => (Content::File, "Download is starting"),
            _ => (Content::Empty, "net::ERR_ABORTED"),
        };
        let answered = || Answered::of(response.clone(), url.clone(), content);
        let throws = if_no_page == IfNoPage::Throw && !is_error;
        let mut loads = self.loads.lock();
        if let Some(tab) = tab.filter(|_| !throws || loads.is_own(&asked)) {
            loads.not_shown(tab, asked.clone(), answered());
        }
        if !throws {
            return Ok(());
        }
        let fault = loads.no_page(asked, answered());
        Err(Fault { message: format!("{playwright_says}: {fault}"), ..fault })
    }

    fn new_load_id(&self) -> String {
        self.unnamed_loads.update(|count| count + 1);
        format!("load-{}", self.unnamed_loads.get())
    }

    fn heed_slow_down(&self) -> Result<(), Fault> {
        let asked = self.loads.lock().slow_down();
        asked.map_or(Ok(()), |fault| Err(self.fail(fault)))
    }

    /// Takes note of a fetch. `body` is its text, unless it went to a file. Gives the `loadId` under which the guest is
    /// to report what the script reads of it, if that can matter.
    pub fn note_fetch(
        &self,
        asked: &Url,
        method: HttpMethod,
        fetched: &Fetched,
        body: Result<Option<&str>, &Fault>,
    ) -> Result<Option<String>, Fault> {
        let url = Url::parse(&fetched.url).unwrap_or_else(|_| asked.clone());
        let mut loads = self.loads.lock();
        if !matches!(method, HttpMethod::Get | HttpMethod::Head) {
            loads.posted(asked);
        }
        let is_load = method == HttpMethod::Get || matches!(fetched.status, 429 | 503);
        if !is_load || !loads.is_own(asked) {
            return Ok(None);
        }
        let (id, status, headers) = (self.new_load_id(), fetched.status, fetched.headers.clone());
        let answered = Answered { id: id.clone(), url, status, headers, content: Content::Page };
        let depends_on_reads = loads.fetched(asked.clone(), answered, body);
        drop(loads);
        self.heed_slow_down()?;
        Ok(depends_on_reads.then_some(id))
    }

    /// Puts the verdict on the attempt's pages in the place of its result, or of a fault that those pages explain.
    pub async fn judge_pages(&self, mut outcome: Outcome) -> Outcome {
        let may_be_explained = outcome.fault.as_ref().is_none_or(|fault| {
            let is_crash = [Code::GUEST_CRASHED, Code::TAB_CRASHED, Code::MEMORY_LIMIT].contains(&fault.code);
            matches!(fault.cause, Cause::Lasting | Cause::Passing { .. })
                && !is_crash
                && fault.code != Code::LOGIN_REQUIRED
        });
        if may_be_explained {
            for tab in self.tabs.held_ids() {
                self.inspect(tab).await;
            }
            if let Some(fault) = self.loads.lock().verdict() {
                outcome = Outcome { result: None, fault: Some(fault), enqueued: Vec::new(), ..outcome };
            }
        }
        let loads = self.loads.lock();
        let engine = self.tabs.were_used().then_some(PageEngine::Chromium);
        Outcome { http_status: loads.error_status(), final_url: loads.final_url(), engine, ..outcome }
    }
}
