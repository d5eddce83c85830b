//! Passes the browser's own events on to a script that watches for them.

use crate::PageStatus;
use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::value::RawValue;
use tabwarden_protocol::{
    PageEvent,
    json::Json,
    syscall::{FrameId, Watch},
};

use super::{Events, State, frames::Frame};
use crate::transport::Session;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Origin<'a> {
    request_id: &'a str,
    execution_context_id: Option<i64>,
}

fn origin_of(params: &RawValue) -> Origin<'_> {
    serde_json::from_str(params.get()).unwrap_or_default()
}

const MOST_UNHEARD: usize = 200;
const LARGEST_UNHEARD_BYTES: usize = 32 << 10;

/// The latest console events of the page's document, for a holder who asks for them afterwards.
pub(super) type UnheardConsole = VecDeque<(Option<FrameId>, String, Json)>;

impl State {
    /// A document's request is always reported, since a navigation gives its response.
    pub(super) fn wants_traffic(&self, is_document: bool, request_id: &str) -> bool {
        is_document
            || self.watches(Watch::Network)
            || self.frames.all().any(|frame| frame.request.loader_id == request_id)
    }
}

impl Events<'_> {
    pub(super) fn relay(self, state: &State, frame_id: Option<FrameId>, method: &str, params: &RawValue) {
        state.emit(|| PageEvent::Cdp {
            tab_id: self.page.id(),
            frame_id,
            method: method.into(),
            params: params.to_owned(),
        });
    }

    pub(super) fn relay_wire_headers(self, method: &str, params: &RawValue) {
        let state = self.page.state();
        if state.watcher().is_some() && state.wants_traffic(false, origin_of(params).request_id) {
            self.relay(&state, None, method, params);
        }
    }

    pub(super) fn relay_socket(self, method: &str, params: &RawValue) {
        let state = self.page.state();
        if state.watches(Watch::Sockets) {
            self.relay(&state, None, method, params);
        }
    }

    pub(super) fn relay_console(self, session: &Session, method: &str, params: &RawValue) {
        let mut state = self.page.state();
        let context = origin_of(params).execution_context_id;
        let has_context = |frame: &&Frame| frame.realms.iter().any(|js_context| Some(js_context.id) == context);
        let frame = state.frames.all().filter(|frame| frame.session == *session).find(has_context).map(|it| it.number);
        if state.watches(Watch::Console) {
            self.relay(&state, frame, method, params);
        } else if !state.stale && params.get().len() <= LARGEST_UNHEARD_BYTES {
            state.unheard.push_front((frame, method.to_owned(), params.to_owned()));
            state.unheard.truncate(MOST_UNHEARD);
        }
    }

    pub(super) fn relay_unheard(self, state: &mut State) {
        while let Some((frame, method, params)) = state.unheard.pop_back() {
            self.relay(state, frame, &method, &params);
        }
    }
}
