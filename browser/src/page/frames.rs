//! A page's frames: their documents, navigations, JavaScript contexts and requests in flight.

use super::NotReady;
use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use chromiumoxide_cdp::cdp::js_protocol::runtime::RemoteObjectId;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tabwarden_protocol::{
    Code, Fault,
    syscall::{FrameId, FrameState, Library, LoadState},
};
use tokio::time::Instant;

use crate::transport::{Reply, Session};

/// A page asks for navigations that never start, such as one to a `mailto:` link.
const START_GRACE: Duration = Duration::from_secs(1);
const MAX_TRACKED_REQUESTS: usize = 4096;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DocumentResponse {
    #[serde(default)]
    pub request_id: String,
    pub url: String,
    pub status: u16,
    pub status_text: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum JsWorld {
    Main,
    User,
    /// Ours alone: neither the page nor `eval` reaches it.
    Private,
}

impl JsWorld {
    pub const USER_NAME: &str = "tabwarden-user";
    pub const PRIVATE_NAME: &str = "tabwarden-private";
}

/// A JavaScript context.
#[derive(Clone)]
pub(super) struct JsContext {
    pub session: Session,
    pub world: JsWorld,
    pub id: i64,
    /// Unlike `id`, it is never reused by the next process.
    pub unique_id: String,
    pub libraries: Vec<Library>,
    pub settler: Arc<Mutex<Settler>>,
}

/// `settle.js` travels with each evaluation, until a second one shows that the context is worth a copy of its own.
#[derive(Default)]
pub(super) enum Settler {
    #[default]
    Unneeded,
    Wanted,
    Asked(Reply),
    Kept(RemoteObjectId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Navigating {
    Requested(Instant),
    Started,
}

/// The latest request for a frame's document, whether or not it has committed.
#[derive(Clone, Default)]
pub(super) struct DocumentRequest {
    pub loader_id: String,
    /// Of the last redirect hop.
    pub url: String,
    pub is_get: bool,
    /// The address of the first hop, if that was a GET.
    pub asked: Option<String>,
    pub response: Option<DocumentResponse>,
    pub error: Option<String>,
}

pub(super) struct Frame {
    pub id: String,
    pub number: FrameId,
    pub parent: Option<FrameId>,
    pub session: Session,
    pub name: String,
    pub url: String,
    pub loader_id: String,
    /// The loaders of the last few documents, the newest first.
    pub loaders: VecDeque<String>,
    pub load_state: LoadState,
    pub parsed_at: Option<Instant>,
    pub response: Option<DocumentResponse>,
    /// The network error that the frame shows instead of a page.
    pub error: Option<String>,
    /// The document is one that the browser made, for `error` or for an error status.
    pub is_error_page: bool,
    pub request: DocumentRequest,
    pub navigating: Option<Navigating>,
    /// Counts new documents; and those with moves within a document and navigations that came to nothing.
    pub commits: u64,
    pub navigations_ended: u64,
    pub realms: Vec<JsContext>,
}

impl Frame {
    pub fn state(&self) -> FrameState {
        FrameState {
            frame_id: self.number,
            parent_frame_id: self.parent,
            name: self.name.clone(),
            url: self.url.clone(),
            document_id: self.document_id().to_owned(),
            load_state: self.load_state,
        }
    }

    /// A frame's first, empty document has no loader that we are told of.
    pub fn document_id(&self) -> &str {
        if self.loader_id.is_empty() { &self.id } else { &self.loader_id }
    }

    pub fn reach(&mut self, state: LoadState) {
        self.load_state = self.load_state.max(state);
        self.parsed_at.get_or_insert_with(Instant::now);
    }

    pub fn end_navigation(&mut self) {
        self.navigating = None;
        self.navigations_ended += 1;
    }

    /// `Ok` when no navigation is under way.
    pub(super) fn at_rest(&self) -> Result<(), NotReady> {
        match self.navigating {
            Some(Navigating::Started) => Err(NotReady::UntilChange),
            Some(Navigating::Requested(at)) if at.elapsed() < START_GRACE => Err(NotReady::Until(at + START_GRACE)),
            _ => Ok(()),
        }
    }
}

struct InFlight {
    frame: FrameId,
    url: String,
    /// It is a script or a style sheet.
    is_code: bool,
}

#[derive(Default)]
pub(super) struct Frames {
    by_number: BTreeMap<FrameId, Frame>,
    numbers: HashMap<String, FrameId>,
    next_number: FrameId,
    requests: HashMap<String, InFlight>,
    last_traffic: Option<Instant>,
    /// When a script or a style sheet last arrived.
    pub last_code: Option<Instant>,
}

impl Frames {
    /// The main frame has its target's id.
    pub fn new(target_id: &str, session: &Session, url: &str, loading: bool) -> Self {
        let mut frames = Self::default();
        let main = frames.ensure(target_id, None, session);
        if !loading && !url.is_empty() {
            url.clone_into(&mut main.url);
        }
        main.navigating = loading.then_some(Navigating::Started);
        frames
    }

    /// The frame with Chromium's `id`, made if it is new, and now known to run in `session`.
    pub fn ensure(&mut self, id: &str, parent_id: Option<&str>, session: &Session) -> &mut Frame {
        let parent = parent_id.and_then(|id| self.number_of(id));
        let number = *self.numbers.entry(id.to_owned()).or_insert_with(|| {
            self.next_number += 1;
            self.next_number - 1
        });
        let frame = self.by_number.entry(number).or_insert_with(|| Frame {
            id: id.to_owned(),
            number,
            parent,
            session: session.clone(),
            name: String::new(),
            url: "about:blank".to_owned(),
            loader_id: String::new(),
            loaders: VecDeque::new(),
            load_state: LoadState::Load,
            parsed_at: None,
            response: None,
            error: None,
            is_error_page: false,
            request: DocumentRequest::default(),
            navigating: None,
            commits: 0,
            navigations_ended: 0,
            realms: Vec::new(),
        });
        frame.parent = frame.parent.or(parent);
        frame.session = session.clone();
        frame.realms.retain(|js_context| js_context.session == *session);
        frame
    }

    pub fn number_of(&self, id: &str) -> Option<FrameId> {
        self.numbers.get(id).copied()
    }

    pub fn by_id(&mut self, id: &str) -> Option<&mut Frame> {
        self.by_number.get_mut(self.numbers.get(id)?)
    }

    pub fn by_number(&self, number: FrameId) -> Result<&Frame, Fault> {
        self.by_number.get(&number).ok_or_else(|| {
            let message = format!("there is no frame {number} in this tab now; sys.tabs.frames() lists its frames");
            Fault::new(Code::DOCUMENT_UNAVAILABLE, message)
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Frame> {
        self.by_number.values()
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Frame> {
        self.by_number.values_mut()
    }

    pub fn snapshot(&self) -> Vec<FrameState> {
        self.all().map(Frame::state).collect()
    }

    pub fn set_main_url(&mut self, url: String) {
        if let Some(main) = self.by_number.get_mut(&0) {
            main.url = url;
        }
    }

    /// Forgets what belonged to a frame's document: its requests and the frames below it, whose numbers it gives.
    pub fn empty(&mut self, number: FrameId) -> Vec<FrameId> {
        // A frame's number is higher than its parent's, so one pass finds them all, in order.
        let mut emptied = vec![number];
        for frame in self.by_number.range(number + 1..).map(|(_, frame)| frame) {
            if frame.parent.is_some_and(|parent| emptied.binary_search(&parent).is_ok()) {
                emptied.push(frame.number);
            }
        }
        self.requests.retain(|_, request| emptied.binary_search(&request.frame).is_err());
        self.last_traffic = Some(Instant::now());
        let removed = emptied.split_off(1);
        for number in &removed {
            self.remove(*number);
        }
        removed
    }

    pub fn remove(&mut self, number: FrameId) {
        if let Some(frame) = self.by_number.remove(&number) {
            self.numbers.remove(&frame.id);
        }
    }

    pub fn request_began(&mut self, request_id: &str, frame: FrameId, url: &str, is_code: bool) {
        if self.requests.len() < MAX_TRACKED_REQUESTS {
            self.requests.insert(request_id.to_owned(), InFlight { frame, url: format!("{url:.200}"), is_code });
        }
    }

    pub fn request_ended(&mut self, request_id: &str) {
        if let Some(request) = self.requests.remove(request_id) {
            self.last_traffic = Some(Instant::now());
            if request.is_code {
                self.last_code = self.last_traffic;
            }
        }
    }

    pub fn requests_in_flight(&self) -> impl Iterator<Item = &str> {
        self.requests.values().map(|request| request.url.as_str())
    }

    /// The addresses of the scripts and style sheets that a frame waits for.
    pub fn code_in_flight(&self, frame: FrameId) -> impl Iterator<Item = &str> {
        let code = self.requests.values().filter(move |request| request.is_code && request.frame == frame);
        code.map(|request| request.url.as_str())
    }

    /// `Ok` once nothing has been in flight for `quiet`.
    pub(super) fn idle_for(&self, quiet: Duration) -> Result<(), NotReady> {
        match self.last_traffic {
            _ if !self.requests.is_empty() => Err(NotReady::UntilChange),
            Some(at) if at.elapsed() < quiet => Err(NotReady::Until(at + quiet)),
            _ => Ok(()),
        }
    }
}
