//! Applies the browser's events to a page's state. Each is decoded for the few fields that we use.

use crate::PageStatus;
use std::sync::Arc;

use chromiumoxide_cdp::cdp::{
    browser_protocol::page::HandleJavaScriptDialogParams, js_protocol::runtime::RunIfWaitingForDebuggerParams,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use tabwarden_protocol::{
    Code, Fault, PageEngine, PageEvent, Reason,
    syscall::{FrameId, LoadState, TabId, Watch},
};
use tokio::time::Instant;

use super::{
    Events, LoadEvent, Page, State,
    frames::{DocumentRequest, DocumentResponse, Frame, JsContext, JsWorld, Navigating},
    lightpanda,
    writes::is_safe,
};
use crate::{
    cdp_browser::Attached,
    transport::{Listener, Session},
};

const REMEMBERED_LOADERS: usize = 8;
const MOST_UNSAFE_REQUESTS: usize = 1000;

/// The fields of the `Page` and `Runtime` events that we follow.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    frame_id: String,
    parent_frame_id: Option<String>,
    loader_id: String,
    name: String,
    url: String,
    reason: String,
    disposition: String,
    r#type: String,
    message: String,
    default_prompt: String,
    execution_context_unique_id: String,
    frame: Option<FrameInfo>,
    context: Option<ContextInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FrameInfo {
    pub id: String,
    parent_id: Option<String>,
    loader_id: String,
    name: Option<String>,
    url: String,
    url_fragment: Option<String>,
    unreachable_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContextInfo {
    id: i64,
    unique_id: String,
    name: String,
    aux_data: ContextPlace,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContextPlace {
    frame_id: String,
    is_default: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Traffic<'a> {
    request_id: &'a str,
    loader_id: Option<&'a str>,
    frame_id: Option<&'a str>,
    r#type: Option<&'a str>,
    error_text: Option<String>,
    request: Option<Requested>,
    #[serde(borrow)]
    response: Option<&'a RawValue>,
    redirect_response: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Requested {
    url: String,
    method: String,
}

impl Listener for Page {
    fn event(&self, session: &Session, method: &str, params: &RawValue) {
        // An event that does not parse is one that we cannot act on; a wait that needed it has its deadline.
        let _ = match method {
            "Inspector.targetCrashed" => return self.events().crashed(session),
            "Target.attachedToTarget" => parse(params).map(|attached| self.events().frame_attached(session, attached)),
            "Fetch.requestPaused" => parse(params).map(|paused| self.interception().request_paused(session, paused)),
            "Fetch.authRequired" => {
                parse(params).map(|challenged| self.interception().authenticate(session, challenged))
            }
            "Network.requestWillBeSent"
            | "Network.responseReceived"
            | "Network.loadingFinished"
            | "Network.loadingFailed" => parse(params).map(|traffic| self.events().traffic(method, params, traffic)),
            "Network.requestWillBeSentExtraInfo" | "Network.responseReceivedExtraInfo" => {
                let recorder = self.state().recorder().filter(|_| method.starts_with("Network.response"));
                recorder.inspect(|recorder| recorder.hear_wire_headers(params));
                return self.events().relay_wire_headers(method, params);
            }
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded" => {
                return self.events().relay_console(session, method, params);
            }
            _ if method.starts_with("Network.webSocket") => return self.events().relay_socket(method, params),
            _ if method.starts_with("Page.") || method.starts_with("Runtime.execution") => {
                parse(params).map(|fields| self.events().lifecycle(session, method, fields))
            }
            _ => return,
        };
        self.0.changed.notify_waiters();
    }

    fn ended(&self, session: &Session, why: &Fault) {
        if *session == self.0.session {
            return self.end(if why.code == Code::TARGET_CHANGED { self.closed_fault() } else { why.clone() });
        }
        let mut state = self.state();
        state.frame_sessions.retain(|other| other != session);
        state.runtimes.retain(|other| other != session);
        state.frames.all_mut().for_each(|frame| frame.realms.retain(|js_context| js_context.session != *session));
        drop(state);
        self.0.changed.notify_waiters();
    }
}

fn parse<'a, T: Deserialize<'a>>(params: &'a RawValue) -> serde_json::Result<T> {
    serde_json::from_str(params.get())
}

impl Events<'_> {
    fn crashed(self, session: &Session) {
        if *session == self.page.0.session {
            if let Some(limit) = self.page.0.context.health.as_ref().and_then(|health| health.passed_limit()) {
                let what = format!("the memory of {:.200}", self.page.url());
                return self.page.close_with(Fault::too_large(&what, limit).with_reason(Reason::PageMemory));
            }
            let message = format!("tab {} crashed at {:.200}, perhaps out of memory", self.page.id(), self.page.url());
            return self.page.close_with(Fault::new(Code::TAB_CRASHED, message).transient());
        }
        let mut state = self.page.state();
        let lost: Vec<_> =
            state.frames.all().filter(|frame| frame.session == *session).map(|frame| frame.number).collect();
        for number in lost {
            state.detach(self.page.id(), number);
        }
        drop(state);
        session.end(&Fault::new(Code::DOCUMENT_UNAVAILABLE, "the frame's process crashed").transient());
    }

    fn frame_attached(self, parent: &Session, Attached { session_id, target_info }: Attached) {
        let session = parent.sibling(&session_id);
        if target_info.r#type == super::SERVICE_WORKER {
            return drop(tokio::spawn(super::workers::release_script_request(parent.clone(), session)));
        }
        if target_info.r#type == "worker" {
            return self.page.0.context.release_web_worker(&session);
        }
        if target_info.r#type != "iframe" {
            return drop(session.send(RunIfWaitingForDebuggerParams {}));
        }
        session.listen(Arc::new(self.page.clone()));
        let mut state = self.page.state();
        state.frames.ensure(&target_info.target_id, target_info.parent_frame_id.as_deref(), &session);
        state.frame_sessions.push(session.clone());
        self.page.setup().set_up(&mut state, &session);
        drop(state);
        if !target_info.url.is_empty() {
            let page = self.page.clone();
            tokio::spawn(async move { page.setup().learn_frames(&session).await });
        }
    }

    fn lifecycle(self, session: &Session, method: &str, fields: Fields) {
        let tab_id = self.page.id();
        let mut state = self.page.state();
        match method {
            "Page.frameAttached" => {
                let frame = state.frames.ensure(&fields.frame_id, fields.parent_frame_id.as_deref(), session).state();
                state.emit(|| PageEvent::Frame { tab_id, frame });
            }
            // A swap moves the frame to another process, where it lives on.
            "Page.frameDetached" if fields.reason != "swap" => {
                if let Some(number) = state.frames.number_of(&fields.frame_id) {
                    state.detach(tab_id, number);
                }
            }
            "Page.frameNavigated" => {
                if let Some(info) = fields.frame {
                    self.page.0.context.visited(&info.url);
                    state.commit(tab_id, session, info, self.page.is_light());
                }
                if let Some(refusal) = self.page.is_light().then(|| state.refusal_of_document()).flatten() {
                    drop(state);
                    self.page.close_with(refusal);
                }
            }
            "Page.windowOpen" => self.page.0.context.expect_popup(self.page.target_id(), &fields.url),
            "Page.frameRequestedNavigation" if fields.disposition != "currentTab" => {
                self.page.0.context.expect_popup(self.page.target_id(), &fields.url);
            }
            "Page.javascriptDialogOpening" if state.watches(Watch::Dialogs) => {
                state.dialog_open = true;
                let Fields { r#type: kind, message, default_prompt: default_value, .. } = fields;
                if !state.emit(|| PageEvent::Dialog { tab_id, kind, message, default_value }) {
                    session.send(HandleJavaScriptDialogParams::new(false));
                }
            }
            // In the user's own browser, a dialog in a tab that nobody has leased is the user's.
            "Page.javascriptDialogOpening" if state.holding.is_some() || self.page.0.context.id.is_some() => {
                session.send(HandleJavaScriptDialogParams::new(fields.r#type == "beforeunload"));
            }
            "Page.javascriptDialogClosed" => state.dialog_open = false,
            "Runtime.executionContextCreated" => {
                fields.context.into_iter().for_each(|info| state.add_realm(session, info, self.page.engine()))
            }
            "Runtime.executionContextDestroyed" => {
                let gone = fields.execution_context_unique_id;
                state.frames.all_mut().for_each(|frame| frame.realms.retain(|js_context| js_context.unique_id != gone));
            }
            "Runtime.executionContextsCleared" => {
                state
                    .frames
                    .all_mut()
                    .for_each(|frame| frame.realms.retain(|js_context| js_context.session != *session));
            }
            _ => {
                let Some(frame) = state.frames.by_id(&fields.frame_id) else { return };
                if advance(frame, method, fields) {
                    let frame = frame.state();
                    if method == "Page.navigatedWithinDocument" && frame.frame_id == 0 {
                        state.report_load(tab_id, LoadEvent::Moved { url: frame.url.clone() });
                    }
                    state.emit(|| PageEvent::Frame { tab_id, frame });
                }
            }
        }
    }

    fn traffic(self, method: &str, params: &RawValue, traffic: Traffic<'_>) {
        let Traffic { request_id, r#type: kind, .. } = traffic;
        self.page.0.context.look_for_credentials(method, params);
        let mut state = self.page.state();
        let number = traffic.frame_id.and_then(|id| state.frames.number_of(id));
        let is_document = kind == Some("Document");
        if state.wants_traffic(is_document, request_id) {
            self.relay(&state, number, method, params);
        }
        let begins_write = traffic.request.as_ref().is_some_and(|request| !is_safe(&request.method));
        if state.unsafe_requests.remove(request_id) || begins_write {
            self.report_write(&state, params);
        }
        if begins_write && state.unsafe_requests.len() < MOST_UNSAFE_REQUESTS {
            state.unsafe_requests.insert(request_id.to_owned());
        }
        if let Some(recorder) = state.recorder().filter(|_| method.starts_with("Network.loading")) {
            recorder.loading_ended(request_id, method == "Network.loadingFinished");
        }
        let frames = &mut state.frames;
        match (method, traffic.request, traffic.response) {
            ("Network.requestWillBeSent", Some(Requested { url, method }), _) => {
                // A worker's script has no loader, and ends in a session that we do not hear.
                let ends_here = traffic.loader_id.is_some_and(|id| !id.is_empty()) && kind != Some("EventSource");
                if let Some(number) = number.filter(|_| ends_here && !url.ends_with("/favicon.ico")) {
                    frames.request_began(request_id, number, &url, matches!(kind, Some("Script" | "Stylesheet")));
                }
                if let Some(frame) = traffic.frame_id.filter(|_| is_document).and_then(|id| frames.by_id(id)) {
                    let is_get = method == "GET";
                    let asked = match traffic.redirect_response {
                        Some(_) => frame.request.asked.take(),
                        None => is_get.then(|| url.clone()),
                    };
                    let loader_id = request_id.to_owned();
                    frame.request = DocumentRequest { loader_id, url, asked, is_get, ..Default::default() };
                }
            }
            ("Network.responseReceived", _, Some(response)) if is_document => {
                let Some(frame) = traffic.frame_id.and_then(|id| frames.by_id(id)) else { return };
                let Ok(mut response) = parse::<DocumentResponse>(response) else { return };
                response.request_id = request_id.to_owned();
                response.headers =
                    response.headers.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect();
                if frame.loader_id == request_id {
                    frame.response = Some(response.clone());
                }
                request_id.clone_into(&mut frame.request.loader_id);
                frame.request.response = Some(response);
            }
            ("Network.responseReceived", _, Some(response)) => {
                if response.get().contains(r#""mimeType":"text/event-stream""#) {
                    frames.request_ended(request_id);
                }
            }
            _ => {
                frames.request_ended(request_id);
                // Lightpanda gives a failed request the wrong type.
                let error = match self.page.is_light() {
                    true => traffic.error_text.as_deref().map(lightpanda::as_chromiums),
                    false => traffic.error_text.filter(|_| is_document),
                };
                if let Some(error) = error {
                    state.document_failed(self.page.id(), request_id, error);
                }
            }
        }
    }

    /// Whether `frame_id` is one of this page's frames, whose navigation has then ended in a download.
    pub(crate) fn became_download(self, frame_id: &str) -> bool {
        let found = self.page.state().frames.by_id(frame_id).map(Frame::end_navigation).is_some();
        self.page.0.changed.notify_waiters();
        found
    }

    /// A popup that was opened for a download alone closes, so the download counts as its opener's.
    pub(crate) fn download_owner(self) -> TabId {
        let state = self.page.state();
        let never_loaded = state.frames.by_number(0).is_ok_and(|main| main.commits == 0);
        state.opener.filter(|_| never_loaded).unwrap_or(self.page.id())
    }
}

/// Applies an event about one frame, and says whether a watcher would see a difference.
fn advance(frame: &mut Frame, method: &str, fields: Fields) -> bool {
    let before = frame.load_state;
    match method {
        "Page.frameRequestedNavigation" => {
            frame.navigating.get_or_insert(Navigating::Requested(Instant::now()));
        }
        "Page.frameStartedNavigating" => {
            frame.navigating = Some(Navigating::Started);
            if frame.request.loader_id != fields.loader_id {
                frame.request = DocumentRequest { loader_id: fields.loader_id, url: fields.url, ..Default::default() };
            }
        }
        "Page.navigatedWithinDocument" => {
            frame.url = fields.url;
            frame.end_navigation();
            return true;
        }
        "Page.lifecycleEvent" if fields.loader_id == frame.loader_id => match fields.name.as_str() {
            "DOMContentLoaded" => frame.reach(LoadState::DomContentLoaded),
            "load" => frame.reach(LoadState::Load),
            _ => {}
        },
        "Page.frameStoppedLoading" => {
            frame.reach(LoadState::Load);
            if frame.navigating == Some(Navigating::Started) {
                frame.end_navigation();
            }
        }
        _ => {}
    }
    frame.load_state != before
}

impl State {
    fn document_failed(&mut self, tab_id: TabId, request_id: &str, error: String) {
        // That is a page which stops its own loading, or a navigation that another has replaced.
        let is_aborted = error == "net::ERR_ABORTED";
        let is_shown = self.frames.by_number(0).is_ok_and(|main| main.loader_id == request_id && !main.is_error_page);
        if is_shown && !is_aborted {
            self.report_load(tab_id, LoadEvent::CutOff { error: error.clone() });
        }
        let Some(frame) = self.frames.all_mut().find(|frame| frame.request.loader_id == request_id) else { return };
        // Any other error goes on to commit an error page.
        if is_aborted && frame.navigating.is_some() && frame.loader_id != request_id {
            frame.end_navigation();
        }
        frame.request.error = Some(error);
    }

    fn commit(&mut self, tab_id: TabId, session: &Session, mut info: FrameInfo, is_light: bool) {
        // Lightpanda's error pages do not say what they are.
        let request = self.frames.by_id(&info.id).map(|frame| &frame.request);
        if is_light && request.is_some_and(|request| request.loader_id == info.loader_id && request.error.is_some()) {
            info.unreachable_url = Some(info.url.clone());
        }
        let frame = self.describe(session, info);
        frame.load_state = LoadState::Commit;
        frame.parsed_at = None;
        frame.commits += 1;
        frame.loaders.push_front(frame.loader_id.clone());
        frame.loaders.truncate(REMEMBERED_LOADERS);
        frame.end_navigation();
        let committed = (frame.number == 0).then(|| LoadEvent::Committed {
            url: frame.url.clone(),
            asked: frame.request.asked.clone(),
            is_get: frame.request.is_get,
            response: frame.response.clone().filter(|_| frame.error.is_none()),
        });
        let frame = frame.state();
        if let Some(committed) = committed {
            self.unheard.clear();
            self.report_load(tab_id, committed);
        }
        for frame_id in self.frames.empty(frame.frame_id) {
            self.emit(|| PageEvent::FrameDetached { tab_id, frame_id });
        }
        self.emit(|| PageEvent::Frame { tab_id, frame });
    }

    /// Records which document a frame shows.
    pub(super) fn describe(&mut self, session: &Session, info: FrameInfo) -> &mut Frame {
        let frame = self.frames.ensure(&info.id, info.parent_id.as_deref(), session);
        let request = Some(&frame.request).filter(|request| request.loader_id == info.loader_id);
        frame.response = request.and_then(|request| request.response.clone());
        // Chromium shows its own page for an error status with no body, but that is still a response.
        let answered = frame.response.as_ref().is_some_and(|response| response.status >= 400);
        frame.error = (info.unreachable_url.is_some() && !answered)
            .then(|| request.and_then(|request| request.error.clone()).unwrap_or_else(|| "net::ERR_FAILED".to_owned()));
        frame.is_error_page = info.unreachable_url.is_some();
        frame.url = info.unreachable_url.unwrap_or_else(|| info.url + info.url_fragment.as_deref().unwrap_or_default());
        frame.name = info.name.unwrap_or_default();
        frame.loader_id = info.loader_id;
        frame
    }

    fn detach(&mut self, tab_id: TabId, number: FrameId) {
        for frame_id in self.frames.empty(number).into_iter().chain([number]) {
            self.emit(|| PageEvent::FrameDetached { tab_id, frame_id });
        }
        self.frames.remove(number);
    }

    fn add_realm(&mut self, session: &Session, info: ContextInfo, engine: PageEngine) {
        let world = match info.name.as_str() {
            _ if info.aux_data.is_default => JsWorld::Main,
            JsWorld::USER_NAME => JsWorld::User,
            JsWorld::PRIVATE_NAME => JsWorld::Private,
            _ => return,
        };
        if let Some(frame) = self.frames.by_id(&info.aux_data.frame_id) {
            // Lightpanda also announces the blank page's context, after the one that took its place.
            if engine == PageEngine::Lightpanda && frame.realms.iter().any(|it| it.world == world && it.id > info.id) {
                return;
            }
            frame.realms.retain(|js_context| js_context.world != world);
            let ContextInfo { id, unique_id, .. } = info;
            let (libraries, settler) = Default::default();
            frame.realms.push(JsContext { session: session.clone(), world, id, unique_id, libraries, settler });
        }
    }
}
