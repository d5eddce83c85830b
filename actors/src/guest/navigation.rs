//! An execution's navigations: tells the load log what the script's calls do, and acts on what the log says.

use std::{rc::Rc, time::Duration};

use tabwarden_browser::{Arrival, Brought, Destination, DocumentResponse, Navigate, PageCommand, PageOutput, Until};
use tabwarden_protocol::{
    Cause, Code, Fault, Outcome, PageChecks, Reason,
    syscall::{Effect, FrameId, LoadState, TabId},
};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{execution::Execution, leases::Leases};
use crate::{
    call::CallContext,
    loads::{Answered, Content},
};

/// A call that has waited this long on a page that fails the attempt is not left to wait for its timeout.
const WAIT_ON_BAD_PAGE: Duration = Duration::from_secs(3);
/// A call with no more time than this may be one that expects to time out, and is left to.
const SHORT_CALL: Duration = Duration::from_secs(5);
const INSPECTION_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a page whose address says that it is for signing in has to show its form.
const SIGN_IN_FORM_APPEARS_WITHIN: Duration = Duration::from_secs(2);
const LOOK_AGAIN: Duration = Duration::from_millis(200);

/// What a navigation does when its address is a download or has no content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfNoPage {
    /// As `page.goto` does in Playwright.
    Throw,
    /// The next call that reads the tab fails instead.
    Resolve,
}

/// Ends a navigation in the log, however its call ends.
struct Navigating<'a>(&'a Execution, TabId, u64);

impl Drop for Navigating<'_> {
    fn drop(&mut self) {
        self.0.loads.lock().end_navigation(self.1, self.2);
    }
}

pub struct Navigator {
    pub execution: Rc<Execution>,
    pub leases: Rc<Leases>,
}

impl Navigator {
    /// Runs a call that works on a tab's page.
    pub async fn on_page(
        &self,
        tab: TabId,
        effect: Effect,
        cx: &CallContext,
        work: impl Future<Output = Result<PageOutput, Fault>>,
    ) -> Result<PageOutput, Fault> {
        let (execution, loads) = (&self.execution, &self.execution.loads);
        let admitted = loads.lock().touch(tab, effect);
        admitted.map_err(|fault| execution.fail(fault))?;
        let in_vain = async {
            loop {
                sleep(WAIT_ON_BAD_PAGE).await;
                loads.lock().touched(tab, None);
                self.inspect(tab).await;
                if let Some(fault) = loads.lock().hopeless(tab) {
                    return fault;
                }
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = work => outcome,
            fault = in_vain, if cx.timeout > SHORT_CALL => Err(execution.fail(fault)),
        };
        loads.lock().touched(tab, outcome.as_ref().ok().and_then(|output| output.document_id.as_deref()));
        outcome
    }

    /// Looks at a tab's page, if its verdict depends on that. A page that does not answer stays as it was judged.
    async fn inspect(&self, tab: TabId) {
        let Some(tab) = self.leases.held(tab).filter(|_| self.execution.loads.lock().needs_inspection(tab)) else {
            return;
        };
        let cx = CallContext::internal("a look at the page", INSPECTION_TIMEOUT, CancellationToken::new());
        if let Ok(output) = tab.run(PageCommand::Inspect, &cx).await
            && let (Ok(inspection), Some(document_id)) = (output.decode(), &output.document_id)
        {
            self.execution.loads.lock().inspected(document_id, inspection);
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
        let held = self.leases.acquire(tab, false, cx).await?;
        let tab = held.id();
        let (asked, is_new_address) = match &to {
            Destination::Url { url, .. } => (Some(url.clone()), true),
            Destination::Reload { .. } => (self.execution.loads.lock().first_url(tab), false),
            Destination::History { .. } => (None, false),
        };
        let _navigating = (frame == 0).then(|| {
            Navigating(&self.execution, tab, self.execution.loads.lock().begin_navigation(tab, asked.clone()))
        });
        if let Some(writes) = self.execution.writes.as_ref().filter(|_| frame == 0 && is_new_address) {
            writes.begin_navigation(tab);
        }
        let follows_forwards = frame == 0
            && self.execution.attempt.plan.page_checks != PageChecks::Off
            && !matches!(until, Until::State(LoadState::Commit))
            && (!is_new_address || asked.as_ref().is_some_and(Url::has_host));
        let arrival = held.run(Navigate { frame, to, until, follows_forwards }, cx).await;
        let arrival =
            arrival.inspect_err(|fault| asked.iter().for_each(|url| self.execution.note_failed_load(url, fault)))?;
        match (arrival.brought, asked) {
            (Brought::Download | Brought::NoContent, Some(asked)) => {
                self.brought_no_page((frame == 0).then_some(tab), asked, &arrival, if_no_page)?;
            }
            (Brought::EmptyDocument, _) => self.execution.loads.lock().shows_nothing(tab),
            _ => {}
        }
        if frame == 0 {
            if !matches!(until, Until::State(LoadState::Commit)) {
                self.inspect(tab).await;
            }
            let slow_down = self.execution.loads.lock().slow_down();
            slow_down.map_or(Ok(()), |fault| Err(self.execution.fail(fault)))?;
            self.execution.loads.lock().cut_off(tab).map_or(Ok(()), Err)?;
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
        let response = response.clone().unwrap_or_else(|| DocumentResponse {
            request_id: self.execution.loads.lock().new_id(),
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
        let mut loads = self.execution.loads.lock();
        if let Some(tab) = tab.filter(|_| !throws || loads.is_own(&asked)) {
            loads.not_shown(tab, asked.clone(), answered());
        }
        if !throws {
            return Ok(());
        }
        let fault = loads.no_page(asked, answered());
        Err(Fault { message: format!("{playwright_says}: {fault}"), ..fault })
    }

    /// Puts the verdict on the attempt's pages in the place of its result, or of a fault that those pages explain.
    pub async fn judge_pages(&self, mut outcome: Outcome) -> Outcome {
        let may_be_explained = outcome.fault.as_ref().is_none_or(|fault| {
            let is_crash = fault.is_tab_crash() || [Code::GUEST_CRASHED, Code::MEMORY_LIMIT].contains(&fault.code);
            matches!(fault.cause, Cause::Permanent | Cause::Transient { .. })
                && !is_crash
                && fault.code != Code::LOGIN_REQUIRED
                && fault.reason != Some(Reason::Action)
        });
        if may_be_explained {
            let given_up = Instant::now() + SIGN_IN_FORM_APPEARS_WITHIN;
            for tab in self.leases.held_pages() {
                self.inspect(tab.id()).await;
                while self.execution.loads.lock().awaits_sign_in_form(tab.id()) && Instant::now() < given_up {
                    sleep(LOOK_AGAIN).await;
                    self.inspect(tab.id()).await;
                }
            }
            if let Some(fault) = self.execution.loads.lock().verdict() {
                outcome = Outcome { result: None, fault: Some(fault), enqueued: Vec::new(), ..outcome };
            }
        }
        let loads = self.execution.loads.lock();
        let engine = self.leases.were_used().then_some(self.execution.attempt.engine);
        let was_answered = loads.own_url().is_some();
        let (http_status, final_url) = (loads.error_status(), loads.final_url());
        let was_own_page_denied = self.execution.was_own_page_denied.get();
        Outcome { was_answered, was_own_page_denied, http_status, final_url, engine, ..outcome }
    }
}
