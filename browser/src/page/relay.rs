//! Passes the browser's own events on to a script that watches for them.

use crate::PageStatus;
use serde::Deserialize;
use serde_json::value::RawValue;
use tabwarden_protocol::{
    PageEvent,
    syscall::{FrameId, Watch},
};

use super::{Events, State};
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

    pub(super) fn relay_console(self, session: &Session, method: &str, params: &RawValue) {
        let state = self.page.state();
        if state.watches(Watch::Console) {
            let context = origin_of(params).execution_context_id;
            let mut frames = state.frames.all().filter(|frame| frame.session == *session);
            let frame = frames.find(|frame| frame.realms.iter().any(|js_context| Some(js_context.id) == context));
            self.relay(&state, frame.map(|frame| frame.number), method, params);
        }
    }
}
