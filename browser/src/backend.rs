//! What the actors know of a page and of a context. An engine, or a fake for tests, plugs in here.

use std::{any::Any, path::PathBuf, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tabwarden_protocol::{
    Code, Cookie, Fault, Pending, StorageState,
    json::{Json, to_json},
    syscall::{Cdp, FrameId, FrameState, PageCall, Screenshot, TabId},
};
use tokio::time::Instant;

use crate::{Arrival, Destination, Doubt, EvalTarget, Holder, PageResponse, Until};

/// What anyone in its session may read of a page.
pub trait PageStatus: Send + Sync {
    fn id(&self) -> TabId;
    fn target_id(&self) -> &str;
    fn url(&self) -> String;
    /// The main one first.
    fn frames(&self) -> Vec<FrameState>;
    /// It is a tab of the user's own browser, which is never closed.
    fn is_users(&self) -> bool;
    /// It has been recycled, and still shows the last execution's page.
    fn is_stale(&self) -> bool;
    fn describe(&self) -> Pending<'_, PageInfo>;
    /// The higher, the likelier that a person is looking at it.
    fn attention(&self) -> Pending<'_, u64>;
    /// Why it is gone, if it is.
    fn close_reason(&self) -> Option<Fault>;
    fn closed(&self) -> Pending<'_, Fault>;
}

#[derive(Default)]
pub struct PageInfo {
    pub title: String,
    pub is_loaded: bool,
    pub http_status: Option<u16>,
    /// A script has a DevTools session on it.
    pub is_debugged: bool,
}

/// What changes a page. Only its session and the actors of its tab have this; a guest has its lease.
pub trait PageBackend: PageStatus + Any {
    /// Hands it to a new holder. A popup takes over what the holder has set on its `opener`.
    fn admit(&self, holder: Arc<Holder>, opener: Option<&dyn PageBackend>);
    /// Sets it up, once, and lets it run. That has begun when this returns.
    fn start(&self) -> Pending<'static, Result<(), Fault>>;
    /// Marks it as the user's own, and lets it run untouched until it is leased.
    fn leave_to_user(&self);
    /// Removes all that the holder added, and says whether it then answers.
    fn vacate(&self) -> Pending<'_, bool>;
    /// Closes it for all who know it, and gives its tab as a page that has yet to be vacated, if that is worth keeping.
    fn recycle(&self) -> Option<Arc<dyn PageBackend>>;
    /// `why` is then the error of every call on it.
    fn discard(&self, why: Fault);

    fn navigate(&self, navigate: Navigate, deadline: Instant) -> Pending<'_, Result<Arrival, Fault>>;
    fn run(&self, command: PageCommand, deadline: Instant) -> Pending<'_, Result<PageOutput, Fault>>;
    /// The page's own `fetch`.
    fn fetch(
        &self,
        request: Value,
        eval_target: EvalTarget,
        deadline: Instant,
    ) -> Pending<'_, Result<PageFetch, Fault>>;
}

impl dyn PageBackend {
    pub fn close(&self) {
        self.discard(closed_fault(self.id()));
    }
}

pub(crate) fn closed_fault(id: TabId) -> Fault {
    Fault::new(Code::NEED_PAGE, format!("tab {id} has been closed"))
}

pub struct Navigate {
    pub frame: FrameId,
    pub to: Destination,
    pub until: Until,
    pub follows_forwards: bool,
}

/// Each comment says what the command gives, where that is anything.
pub enum PageCommand {
    /// The syscall's result.
    Call(PageCall),
    /// The syscall's result.
    Cdp(Cdp),
    /// The picture, in base64.
    Screenshot(Screenshot),
    /// What `upload.js` gives for this file.
    Upload(Value, EvalTarget),
    /// An `Inspection`.
    Inspect,
    /// The document's base URL and its charset.
    LinkBase,
    /// The `OriginState` of its main frame.
    LocalStorage,
    /// As much `Evidence` as it gives by the deadline, or null.
    Evidence,
    /// As `Evidence`, whatever its address.
    Snapshot,
    /// The viewport as a small JPEG in base64, or null.
    Preview,
    Focus,
    /// From now on its requests that are not GET or HEAD wait for the holder's `WriteWatcher`.
    HoldWrites,
    /// Makes sure that a recycled tab does not show the last execution's page.
    ClearStale,
}

pub struct PageOutput {
    pub json: Json,
    /// The document that it was read from.
    pub document_id: Option<String>,
}

impl PageOutput {
    pub fn of(value: impl Serialize) -> Self {
        Self { json: to_json(&value), document_id: None }
    }

    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        serde_json::from_str(self.json.get())
            .map_err(|why| Fault::new(Code::EVAL_FAILED, format!("the page gave an unexpected value: {why}")))
    }
}

pub struct PageFetch {
    pub response: PageResponse,
    pub body: Box<dyn BodyStream>,
}

/// Dropping it aborts the request.
pub trait BodyStream: Send {
    fn chunk(&mut self) -> Pending<'_, Result<Option<Vec<u8>>, Fault>>;
}

/// A browser context. Dropping it disposes of it.
pub trait ContextBackend: Send + Sync {
    /// A blank page, not yet started. Run it to its end: if it is dropped early, the page goes to the context's hooks.
    fn new_page(&self) -> Pending<'_, Result<Arc<dyn PageBackend>, Fault>>;
    /// Clears if asked, sets, and gives all cookies.
    fn exchange_cookies(&self, clear: bool, set: Vec<Cookie>) -> Pending<'_, Result<Vec<Cookie>, Fault>>;
    fn restore(&self, state: StorageState) -> Pending<'_, Result<(), Fault>>;
    fn storage_state(&self, with_databases: bool) -> Pending<'_, Result<StorageState, Fault>>;
    /// Leaves `page` blank and alone in an empty context, and says whether it could show that.
    fn wipe(&self, page: Arc<dyn PageBackend>) -> Pending<'_, bool>;
    /// Waits for the end of one of the holder's downloads, and gives its file.
    fn downloaded(&self, holder: u64, id: String) -> Pending<'_, Result<PathBuf, Fault>>;
    /// Fails, and has the browser replaced, if that is of no more use.
    fn check_browser(&self, doubt: Doubt) -> Pending<'_, Result<(), Fault>>;
    fn discard_downloads(&self, holder: u64);
}
