//! A tab of the html engine.

use std::sync::{Arc, OnceLock};

use futures_util::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tabwarden_browser::{
    Arrival, Brought, DEFAULT_VIEWPORT, Destination, DocumentResponse, EvalTarget, Holder, LoadEvent, Navigate,
    PageBackend, PageCommand, PageFetch, PageInfo, PageOutput, PageStatus,
};
use tabwarden_protocol::{
    Code, Fault, PageEvent, Pending, Reason, ResponseKind, Viewport, challenge, forward_of, is_immediate_refresh,
    markup::{base_href, title_of},
    sign_in,
    syscall::{FrameId, FrameState, Headers, LoadState, PageCall, TabId},
};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use url::{Position, Url};

use super::{
    HtmlSession,
    fetch::{ACCEPT_PAGE, Requester},
    ready, refusal,
};

const MOST_FORWARDS: usize = 20;
const MOST_HISTORY: usize = 50;
const SHEETS_AT_ONCE: usize = 6;
const MOST_SHEETS: usize = 200;
const MOST_EVIDENCE_BYTES: usize = 500_000;

pub struct HtmlPage {
    id: TabId,
    target_id: String,
    session: Arc<HtmlSession>,
    state: Mutex<State>,
    close_reason: OnceLock<Fault>,
    closed: CancellationToken,
}

#[derive(Default)]
struct State {
    holder: Option<Arc<Holder>>,
    is_watched: bool,
    headers: Headers,
    viewport: Option<Viewport>,
    document: Document,
    documents: u64,
    history: Vec<Url>,
    /// In `history`.
    position: usize,
}

#[derive(Default)]
struct Document {
    /// `None` for a blank page.
    url: Option<Url>,
    response: Option<DocumentResponse>,
    html: String,
    charset: &'static str,
    /// Why there is no page.
    error: Option<Fault>,
    /// The holder's guest has the markup.
    is_delivered: bool,
}

impl Document {
    fn url(&self) -> &str {
        self.url.as_ref().map_or("about:blank", Url::as_str)
    }
}

impl HtmlPage {
    pub fn new(id: TabId, session: Arc<HtmlSession>) -> Self {
        let (state, close_reason, closed) = Default::default();
        Self { id, target_id: format!("html-{id}"), session, state, close_reason, closed }
    }

    fn document_id(&self, documents: u64) -> String {
        format!("{}-{documents}", self.target_id)
    }

    fn frame(&self, state: &State) -> FrameState {
        FrameState {
            frame_id: 0,
            parent_frame_id: None,
            name: String::new(),
            url: state.document.url().to_owned(),
            document_id: self.document_id(state.documents),
            load_state: LoadState::Load,
        }
    }

    fn report(&self, state: &State, load: LoadEvent) {
        let Some(holder) = &state.holder else { return };
        let event = match &load {
            LoadEvent::Closed => PageEvent::Closed { tab_id: self.id, crashed: false },
            _ => PageEvent::Frame { tab_id: self.id, frame: self.frame(state) },
        };
        (holder.loads)(self.id, load);
        if state.is_watched {
            (holder.events)(event);
        }
    }

    fn commit(&self, asked: &Url, document: Document) {
        let mut state = self.state.lock();
        let (url, response) = (document.url().to_owned(), document.response.clone());
        if let Some((listener, url)) =
            state.holder.as_ref().and_then(|it| it.markup.as_ref()).zip(document.url.as_ref())
        {
            listener(url, &document.html);
        }
        (state.document, state.documents) = (document, state.documents + 1);
        self.report(&state, LoadEvent::Committed { url, asked: Some(asked.to_string()), is_get: true, response });
    }

    fn requester<'a>(&'a self, holder: Option<&'a Holder>) -> Requester<'a> {
        let origin_headers = holder.map_or(&[][..], |holder| &holder.origin_headers);
        let cache = holder.and_then(|holder| holder.cache.clone());
        Requester { session: &self.session, origin_headers, headers: self.state.lock().headers.clone(), cache }
    }

    async fn load(&self, asked: &Url, referer: Option<&str>) -> Result<Arrival, Fault> {
        if !asked.has_host() {
            self.commit(asked, Document::default());
            return Ok(Arrival { response: None, brought: Brought::Document });
        }
        let holder = self.state.lock().holder.clone();
        let requester = self.requester(holder.as_deref());
        let mut answer = requester.get(asked.clone(), ACCEPT_PAGE, referer).await.map_err(|fault| {
            let fault =
                if fault.code == Code::FETCH_FAILED { Fault { code: Code::NAVIGATION_FAILED, ..fault } } else { fault };
            self.commit(
                asked,
                Document { url: Some(asked.clone()), error: Some(fault.clone()), ..Document::default() },
            );
            fault
        })?;
        let mut url = answer.url.clone();
        url.set_fragment(answer.url.fragment().or(asked.fragment()));
        let response = Some(DocumentResponse {
            request_id: self.document_id(self.state.lock().documents + 1),
            url: url[..Position::AfterQuery].to_owned(),
            status: answer.status,
            status_text: StatusCode::from_u16(answer.status)
                .ok()
                .and_then(|it| it.canonical_reason())
                .unwrap_or("")
                .into(),
            headers: answer.headers.clone(),
        });
        match ResponseKind::of(answer.status, &answer.headers) {
            ResponseKind::NoContent => return Ok(Arrival { response, brought: Brought::NoContent }),
            ResponseKind::Download => return Ok(Arrival { response, brought: Brought::Download }),
            ResponseKind::Other if answer.status < 300 => {
                return Err(refusal(&ResponseKind::describe(url.as_str(), &answer.headers)));
            }
            _ if answer.headers.get("refresh").is_some_and(|refresh| !is_immediate_refresh(refresh)) => {
                return Err(refusal("a page with a Refresh header"));
            }
            ResponseKind::Html | ResponseKind::Other => {}
        }
        let document = Document { url: Some(url), response: response.clone(), ..Document::default() };
        match requester.text_of(&mut answer).await {
            Ok(decoded) => {
                let brought = if decoded.text.trim().is_empty() { Brought::EmptyDocument } else { Brought::Document };
                self.commit(asked, Document { html: decoded.text, charset: decoded.encoding.name(), ..document });
                Ok(Arrival { response, brought })
            }
            Err(fault) if fault.code == Code::TOO_LARGE => Err(refusal(&format!("a page of this size ({fault})"))),
            Err(fault) => {
                self.commit(asked, Document { error: Some(fault.clone()), ..document });
                self.report(&self.state.lock(), LoadEvent::CutOff { error: fault.message });
                Ok(Arrival { response, brought: Brought::Document })
            }
        }
    }

    /// Where a refresh of 0 s leads.
    fn forward(&self) -> Option<Url> {
        let Document { url, response, html, .. } = &self.state.lock().document;
        let target = forward_of(response.as_ref()?.headers.get("refresh").map_or("", String::as_str), html)?;
        url.as_ref()?.join(&target).ok().filter(|url| url.scheme().starts_with("http"))
    }

    async fn go(&self, to: Destination) -> Result<Arrival, Fault> {
        let (url, referer) = {
            let state = &mut *self.state.lock();
            let shown = state.document.url.clone();
            match to {
                Destination::Reload { .. } => (shown, None),
                Destination::History { delta } => {
                    let position =
                        state.position.checked_add_signed(delta as isize).filter(|at| *at < state.history.len());
                    state.position = position.unwrap_or(state.position);
                    (position.map(|at| state.history[at].clone()), None)
                }
                Destination::Url { url, referer } => {
                    state.history.truncate(state.position + 1);
                    state.history.drain(..state.history.len().saturating_sub(MOST_HISTORY));
                    state.position = state.history.len();
                    state.history.push(url.clone());
                    if url.fragment().is_some()
                        && shown.is_some_and(|it| it[..Position::AfterQuery] == url[..Position::AfterQuery])
                    {
                        state.document.url = Some(url.clone());
                        self.report(state, LoadEvent::Moved { url: url.into() });
                        return Ok(Arrival::default());
                    }
                    (Some(url), referer)
                }
            }
        };
        let Some(url) = url else { return Ok(Arrival::default()) };
        let mut arrival = self.load(&url, referer.as_deref()).await?;
        for _ in 0..MOST_FORWARDS {
            let Some(target) = self.forward().filter(|_| arrival.brought == Brought::Document) else {
                return Ok(arrival);
            };
            match self.load(&target, None).await? {
                Arrival { brought: Brought::Download | Brought::NoContent, .. } => return Ok(arrival),
                next => arrival = next,
            }
        }
        Err(Fault::new(Code::NAVIGATION_FAILED, format!("{url:.200} forwards in a circle"))
            .with_reason(Reason::RedirectLoop))
    }

    /// What the guest needs to answer a call in the document.
    fn shown(
        &self,
        EvalTarget { frame, document_id, expected_url, injectable, .. }: EvalTarget,
    ) -> Result<PageOutput, Fault> {
        let state = &mut *self.state.lock();
        let (id, document) = (self.document_id(state.documents), &mut state.document);
        check_frame(frame)?;
        document.error.clone().map_or(Ok(()), Err)?;
        if injectable && document.url.is_none() {
            return Err(Fault::new(
                Code::NEED_PAGE,
                format!("tab {} shows no web page; load one with sys.tabs.navigate", self.id),
            ));
        }
        if document_id.is_some_and(|wanted| wanted != id) || expected_url.is_some_and(|url| url != document.url()) {
            return Err(Fault::new(Code::TARGET_CHANGED, "the frame has navigated: it shows another document"));
        }
        let emulation = &self.session.emulation;
        let Viewport { width, height } = state.viewport.or(emulation.viewport).unwrap_or(DEFAULT_VIEWPORT);
        let is_delivered = std::mem::replace(&mut document.is_delivered, true);
        let shown = json!({
            "tabId": self.id, "documentId": id, "url": document.url(), "width": width, "height": height,
            "charset": if document.charset.is_empty() { "UTF-8" } else { document.charset },
            "isEmulated": emulation.locale.is_some() || emulation.timezone.is_some(),
            "html": (!is_delivered).then_some(&document.html),
        });
        Ok(PageOutput { document_id: Some(id), ..PageOutput::of(shown) })
    }

    async fn sheets(&self, urls: Vec<String>) -> Result<Vec<Option<Arc<str>>>, Fault> {
        if urls.len() > MOST_SHEETS {
            return Err(refusal("a page with so many style sheets"));
        }
        let holder = self.state.lock().holder.clone();
        let requester = &self.requester(holder.as_deref());
        let sheets = stream::iter(urls).map(|url| async move { self.session.sheets.get(requester, &url).await });
        sheets.buffered(SHEETS_AT_ONCE).try_collect().await
    }

    async fn answer(&self, call: PageCall) -> Result<PageOutput, Fault> {
        let anywhere =
            |frame, document_id| EvalTarget { injectable: false, ..EvalTarget::of(frame, document_id, None) };
        match call {
            PageCall::Eval(call) => self.shown(EvalTarget::of(call.frame_id, call.document_id, call.expected_url)),
            PageCall::WaitFor(call) => self.shown(EvalTarget::of(call.frame_id, call.document_id, call.expected_url)),
            PageCall::DomCall(call) => self.shown(anywhere(call.frame_id, call.document_id)),
            PageCall::DomEvaluate(call) => self.shown(anywhere(call.frame_id, call.document_id)),
            PageCall::DomStyles(call) => self.sheets(call.urls).await.map(PageOutput::of),
            PageCall::PageWatch(_) => {
                let mut state = self.state.lock();
                state.is_watched = true;
                let viewport = state.viewport.or(self.session.emulation.viewport).unwrap_or(DEFAULT_VIEWPORT);
                Ok(PageOutput::of(json!({ "tabId": self.id, "frames": [self.frame(&state)], "viewport": viewport })))
            }
            PageCall::PageLoaded(_) => self.state.lock().document.error.clone().map_or(Ok(PageOutput::of(())), Err),
            PageCall::PageConfigure(change) => {
                let state = &mut *self.state.lock();
                state.viewport = change.viewport.or(state.viewport);
                state.headers = change.headers.unwrap_or(std::mem::take(&mut state.headers));
                Ok(PageOutput::of(()))
            }
            // The table lets only `Network.getResponseBody` come this far.
            PageCall::PageSend(call) => {
                let state = self.state.lock();
                let wanted = json!({ "requestId": self.document_id(state.documents) }).to_string();
                match call.commands.iter().all(|it| it.params.as_ref().is_some_and(|params| params.get() == wanted)) {
                    true => Ok(PageOutput::of([json!({ "body": state.document.html, "base64Encoded": false })])),
                    false => Err(Fault::new(Code::CDP_FAILED, "the tab has left that page")),
                }
            }
            PageCall::DomFrameOwner(_) | PageCall::PagePdf(_) | PageCall::PageRoute(_) => Err(refusal("that call")),
        }
    }

    fn look(&self, command: PageCommand) -> Result<PageOutput, Fault> {
        let state = self.state.lock();
        let Document { url, html, charset, .. } = &state.document;
        let start = |bytes| &html[..html.floor_char_boundary(bytes)];
        let value = match command {
            PageCommand::Inspect => {
                json!({ "hasPasswordField": sign_in::has_password_field(html), "html": start(challenge::SEARCHED_BYTES) })
            }
            PageCommand::LinkBase => {
                let base = base_href(html).and_then(|href| url.as_ref()?.join(&href).ok());
                json!([base.as_ref().map_or(state.document.url(), Url::as_str), charset])
            }
            PageCommand::Evidence | PageCommand::Snapshot => {
                json!({ "url": state.document.url(), "html": start(MOST_EVIDENCE_BYTES) })
            }
            PageCommand::ClearStale | PageCommand::Focus | PageCommand::HoldWrites => Value::Null,
            PageCommand::LocalStorage | PageCommand::Preview => Value::Null,
            PageCommand::Call(_) | PageCommand::Cdp(_) | PageCommand::Screenshot(_) | PageCommand::Upload(..) => {
                return Err(refusal("that call"));
            }
        };
        Ok(PageOutput { document_id: Some(self.document_id(state.documents)), ..PageOutput::of(value) })
    }
}

fn check_frame(frame: FrameId) -> Result<(), Fault> {
    if frame == 0 { Ok(()) } else { Err(refusal("a frame")) }
}

impl PageStatus for HtmlPage {
    fn id(&self) -> TabId {
        self.id
    }

    fn target_id(&self) -> &str {
        &self.target_id
    }

    fn url(&self) -> String {
        self.state.lock().document.url().to_owned()
    }

    fn frames(&self) -> Vec<FrameState> {
        vec![self.frame(&self.state.lock())]
    }

    fn is_users(&self) -> bool {
        false
    }

    fn is_stale(&self) -> bool {
        false
    }

    fn describe(&self) -> Pending<'_, PageInfo> {
        let Document { html, response, .. } = &self.state.lock().document;
        let http_status = response.as_ref().map(|response| response.status);
        ready(PageInfo { title: title_of(html), is_loaded: true, http_status, is_debugged: false })
    }

    fn attention(&self) -> Pending<'_, u64> {
        ready(0)
    }

    fn close_reason(&self) -> Option<Fault> {
        self.close_reason.get().cloned()
    }

    fn closed(&self) -> Pending<'_, Fault> {
        Box::pin(async {
            self.closed.cancelled().await;
            self.close_reason().unwrap_or_else(|| refusal("a closed tab"))
        })
    }
}

impl PageBackend for HtmlPage {
    fn admit(&self, holder: Arc<Holder>, _: Option<&dyn PageBackend>) {
        self.state.lock().holder = Some(holder);
    }

    fn start(&self) -> Pending<'static, Result<(), Fault>> {
        ready(Ok(()))
    }

    fn leave_to_user(&self) {}

    fn vacate(&self) -> Pending<'_, bool> {
        let state = &mut *self.state.lock();
        (state.holder, state.is_watched, state.headers, state.viewport, state.document.is_delivered) =
            Default::default();
        ready(true)
    }

    fn recycle(&self) -> Option<Arc<dyn PageBackend>> {
        None
    }

    fn discard(&self, why: Fault) {
        if self.close_reason.set(why).is_ok() {
            let state = std::mem::take(&mut *self.state.lock());
            self.report(&state, LoadEvent::Closed);
            self.closed.cancel();
        }
    }

    fn navigate(&self, Navigate { frame, to, .. }: Navigate, deadline: Instant) -> Pending<'_, Result<Arrival, Fault>> {
        Box::pin(async move {
            check_frame(frame)?;
            let timed_out = |_| Fault::new(Code::WAIT_TIMEOUT, "timed out waiting for the page's response").transient();
            timeout_at(deadline, self.go(to)).await.map_err(timed_out)?
        })
    }

    fn run(&self, command: PageCommand, _: Instant) -> Pending<'_, Result<PageOutput, Fault>> {
        match command {
            PageCommand::Call(call) => Box::pin(self.answer(call)),
            command => ready(self.look(command)),
        }
    }

    fn fetch(&self, _: Value, _: EvalTarget, _: Instant) -> Pending<'_, Result<PageFetch, Fault>> {
        ready(Err(refusal("the page's own fetch")))
    }
}
