//! One tab. Its state follows the browser's events, and its operations wait on that state.

mod authenticate;
mod backend;
mod cached;
mod capture;
mod conditions;
mod devtools;
mod evaluate;
mod events;
mod forward;
mod frames;
mod holder;
mod intercept;
mod library;
mod lightpanda;
mod loads;
mod navigate;
mod nodes;
mod operations;
mod parts;
mod redirects;
mod relay;
mod reuse;
mod setup;
mod workers;
mod writes;

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use chromiumoxide_cdp::cdp::{
    browser_protocol::target::{ActivateTargetParams, CloseTargetParams, GetTargetInfoParams},
    js_protocol::runtime::{EvaluateParams, RunIfWaitingForDebuggerParams},
};
use parking_lot::{Mutex, MutexGuard};
use serde::Deserialize;
use tabwarden_config::Limits;
use tabwarden_protocol::{Code, Fault, PageEngine, PageEvent, Viewport, syscall::TabId};
use tokio::{
    sync::Notify,
    time::{Instant, timeout, timeout_at},
};
use url::Url;

pub use self::{
    evaluate::{EvalTarget, Evaluated},
    frames::DocumentResponse,
    holder::Holder,
    loads::{Inspection, LoadEvent},
    navigate::{Arrival, Brought, Destination, Until},
    operations::PageResponse,
    writes::{SentRequest, WriteWatcher},
};
use self::{frames::Frames, holder::Holding, parts::*, relay::UnheardConsole};
pub(crate) use self::{
    redirects::Redirects,
    workers::{SERVICE_WORKER, SHARED_WORKER, Workers},
};
use crate::{
    PageStatus,
    cdp_browser::TargetInfo,
    context::ContextState,
    transport::{Reply, Session},
};

pub const DEFAULT_VIEWPORT: Viewport = Viewport { width: 1280, height: 720 };

#[derive(Clone)]
pub(crate) struct Page(Arc<PageInner>);

struct PageInner {
    id: TabId,
    target_id: String,
    session: Session,
    context: Arc<ContextState>,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    frames: Frames,
    /// The sessions of frames that run in other processes.
    frame_sessions: Vec<Session>,
    /// The sessions that report their JavaScript contexts.
    runtimes: Vec<Session>,
    started: bool,
    /// How many executions had this tab as their own before the present one.
    earlier_lives: u32,
    /// It still shows the last of those executions' page.
    stale: bool,
    /// Input has been sent, so the mouse may be somewhere.
    touched: bool,
    users: bool,
    /// Every request gets an empty page in answer.
    offline: bool,
    dialog_open: bool,
    /// The ids of its unanswered requests that are not GET or HEAD.
    unsafe_requests: HashSet<String>,
    /// The latest requests that have been given the context's credentials.
    challenged: VecDeque<String>,
    unheard: UnheardConsole,
    opener: Option<TabId>,
    title: String,
    holding: Option<Holding>,
    gone: Option<Fault>,
}

/// A URL that a tab may be sent to.
pub fn web_url(text: &str) -> Result<Url, Fault> {
    let advice = "give a whole URL that starts with http:// or https://";
    let url =
        Url::parse(text).map_err(|why| Fault::bad_input(format!("'{text:.200}' is not a URL ({why}); {advice}")))?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        _ if url.as_str() == "about:blank" => Ok(url),
        scheme => Err(Fault::bad_input(format!("{scheme:.40}: URLs cannot be loaded; {advice}"))),
    }
}

/// As `web_url`, but it may also hold its page.
pub fn page_url(text: &str) -> Result<Url, Fault> {
    Url::parse(text).ok().filter(|url| url.scheme() == "data").map_or_else(|| web_url(text), Ok)
}

impl Page {
    pub(crate) fn attach(
        context: Arc<ContextState>,
        id: TabId,
        session: Session,
        info: &TargetInfo,
        loading: bool,
    ) -> Self {
        let frames = Frames::new(&info.target_id, &session, &info.url, loading);
        let state = State { frames, title: info.title.clone(), ..State::default() };
        Self::listening(context, id, session, info.target_id.clone(), state)
    }

    fn listening(context: Arc<ContextState>, id: TabId, session: Session, target_id: String, state: State) -> Self {
        let state = Mutex::new(state);
        let page = Self(Arc::new(PageInner { id, target_id, session, context, state, changed: Notify::new() }));
        let sessions = page.sessions(&page.state());
        for session in sessions {
            session.listen(Arc::new(page.clone()));
        }
        page
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }

    pub(crate) fn session(&self) -> &Session {
        &self.0.session
    }

    /// Its own, and those of its frames in other processes.
    fn sessions(&self, state: &State) -> Vec<Session> {
        [&self.0.session].into_iter().chain(&state.frame_sessions).cloned().collect()
    }

    /// Answered by the renderer's main thread, and so not by a frozen page.
    fn ping(&self) -> Reply {
        self.0.session.send(EvaluateParams::new("0"))
    }

    fn limits(&self) -> &Limits {
        &self.0.context.options.limits
    }

    fn engine(&self) -> PageEngine {
        self.0.context.options.engine
    }

    /// It is in Lightpanda.
    fn is_light(&self) -> bool {
        self.engine() != PageEngine::Chromium
    }

    /// The title; or the last one seen, of a page that is busy.
    async fn title(&self) -> String {
        #[derive(Deserialize)]
        struct Evaluation {
            result: Text,
        }
        #[derive(Deserialize)]
        struct Text {
            value: String,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Info {
            target_info: TargetInfo,
        }

        // A tab of the user's is left alone until it is leased, so only the browser knows where it is.
        if !self.state().started {
            if let Ok(Info { target_info }) = self.0.session.send(GetTargetInfoParams::default()).decode().await {
                let mut state = self.state();
                state.title = target_info.title;
                state.frames.set_main_url(target_info.url);
            }
        } else if !self.state().dialog_open {
            let asked = self.0.session.send(EvaluateParams::new("`${document.title}`.slice(0, 4096)")).decode();
            if let Ok(Ok(Evaluation { result })) = timeout(Duration::from_secs(1), asked).await {
                self.state().title = result.value;
            }
        }
        self.state().title.clone()
    }

    /// Once it is started, any tab seems to be in front.
    async fn read_attention(&self) -> u64 {
        let asked = self.0.session.send(EvaluateParams::new(crate::in_page::ATTENTION)).decode::<serde_json::Value>();
        let answer = timeout(Duration::from_secs(1), asked).await.ok().and_then(Result::ok);
        answer.and_then(|answer| answer["result"]["value"].as_u64()).unwrap_or(0)
    }

    /// Ends at once for everyone who uses the page; the browser follows.
    pub(crate) fn close(&self) {
        self.close_with(self.closed_fault());
    }

    /// A tab of the user's is only let go.
    fn close_with(&self, why: Fault) {
        if self.close_reason().is_none() && !self.is_users() {
            // A popup that is still held would keep its opener's process waiting.
            self.resume();
            self.0.session.browser().send(CloseTargetParams::new(self.0.target_id.clone()));
        }
        self.end(why);
    }

    fn resume(&self) {
        self.0.session.send(RunIfWaitingForDebuggerParams {});
    }

    fn bring_to_front(&self) {
        self.0.session.browser().send(ActivateTargetParams::new(self.0.target_id.clone()));
    }

    fn check_web_page(&self, url: &str) -> Result<(), Fault> {
        if url.starts_with("http") {
            return Ok(());
        }
        let advice = "load one with sys.tabs.navigate, and save a download with sys.download";
        Err(Fault::new(Code::NEED_PAGE, format!("tab {} shows {url:.200}, not a web page; {advice}", self.id())))
    }

    fn closed_fault(&self) -> Fault {
        crate::backend::closed_fault(self.0.id)
    }

    pub(crate) fn end(&self, why: Fault) {
        let mut state = self.state();
        if state.gone.is_some() {
            return;
        }
        state.emit(|| PageEvent::Closed { tab_id: self.0.id, crashed: why.is_tab_crash() });
        state.report_load(self.0.id, LoadEvent::Closed);
        state.gone = Some(why.clone());
        state.fail_held_requests();
        state.holding = None;
        let frame_sessions = std::mem::take(&mut state.frame_sessions);
        drop(state);
        self.0.changed.notify_waiters();
        self.0.context.forget(&self.0.target_id);
        for session in frame_sessions.iter().chain([&self.0.session]) {
            session.end(&why);
        }
    }

    /// Waits until `probe` gives something, or the page is gone.
    async fn wait<T>(&self, mut probe: impl FnMut(&State) -> Option<T>) -> Result<T, Fault> {
        self.wait_until(|state| probe(state).ok_or(NotReady::UntilChange)).await
    }

    /// As `wait`, for a `probe` that can fail, or whose answer may change with time.
    async fn wait_until<T>(&self, mut probe: impl FnMut(&State) -> Result<T, NotReady>) -> Result<T, Fault> {
        loop {
            let changed = self.0.changed.notified();
            let answer = {
                let state = self.state();
                if let Some(why) = &state.gone {
                    return Err(why.clone());
                }
                probe(&state)
            };
            match answer {
                Ok(value) => return Ok(value),
                Err(NotReady::Failed(fault)) => return Err(fault),
                Err(NotReady::Until(again)) => drop(timeout_at(again, changed).await),
                Err(NotReady::UntilChange) => changed.await,
            }
        }
    }
}

/// Why a wait on a page's state has no value.
enum NotReady {
    Failed(Fault),
    /// Ask again after the next event.
    UntilChange,
    /// Ask again then, if no event comes first.
    Until(Instant),
}

impl From<Fault> for NotReady {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

/// Runs its action when dropped, unless it is disarmed. Dropping a future does not stop Chromium, so this does.
struct OnDrop<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> OnDrop<F> {
    fn new(action: F) -> Self {
        Self(Some(action))
    }

    fn disarm(mut self) {
        self.0 = None;
    }
}

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}
