//! What the supervisor tells a guest about a tab that it watches (`page.watch`).

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    json::Json,
    syscall::{FrameId, FrameState, TabId},
};

/// Events and replies reach the guest in the order in which they happened.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum PageEvent {
    /// A frame appeared, navigated or reached a load state. A new document has a new `documentId`.
    Frame {
        tab_id: TabId,
        frame: FrameState,
    },
    FrameDetached {
        tab_id: TabId,
        frame_id: FrameId,
    },
    /// The tab opened another. The execution holds the new tab, and watches it for what it watches in the opener.
    Popup {
        tab_id: TabId,
        popup_id: TabId,
    },
    Closed {
        tab_id: TabId,
        crashed: bool,
    },
    /// A download began; `page.download` waits for its end.
    Download {
        tab_id: TabId,
        download_id: String,
        url: String,
        suggested_filename: String,
    },
    /// With `Watch::Dialogs`. The page is blocked until `Page.handleJavaScriptDialog` answers.
    Dialog {
        tab_id: TabId,
        kind: String,
        message: String,
        default_value: String,
    },
    /// With `Watch::Routes`. The request is held until `page.route` answers.
    Route {
        tab_id: TabId,
        route_id: String,
        /// The `requestId` of its `Network` events.
        request_id: Option<String>,
        frame_id: Option<FrameId>,
        resource_type: String,
        url: String,
        method: String,
        headers: BTreeMap<String, String>,
        /// CDP's `Network.PostDataEntry` list.
        post_data_entries: Option<Json>,
    },
    /// With `Watch::Network`, and always for a document: `Network.requestWillBeSent`, `responseReceived`, their
    /// `…ExtraInfo`, `loadingFinished` and `loadingFailed`.
    /// With `Watch::Sockets`: `Network.webSocket…`.
    /// With `Watch::Console`: `Runtime.consoleAPICalled`, `Runtime.exceptionThrown` and `Log.entryAdded`.
    Cdp {
        tab_id: TabId,
        frame_id: Option<FrameId>,
        method: String,
        params: Json,
    },
    /// With `Watch::DevTools`: an event of the script's own session on the tab.
    DevTools {
        tab_id: TabId,
        method: String,
        params: Json,
    },
    /// The guest read too slowly, and this many events were dropped.
    Overflow {
        dropped: u64,
    },
}
