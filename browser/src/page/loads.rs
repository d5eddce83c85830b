//! What a tab's main frame loads, as its lease holder is told and can ask.

use crate::PageStatus;
use std::time::Duration;

use serde::Deserialize;
use tabwarden_protocol::syscall::TabId;
use tokio::time::timeout;

use super::{DocumentResponse, Navigation, State};

const STATUS_TIMEOUT: Duration = Duration::from_secs(1);

pub enum LoadEvent {
    /// A new document. A blank page or a network error has no `response`.
    Committed {
        /// With its fragment.
        url: String,
        /// The address before any redirect, if it was asked for with GET.
        asked: Option<String>,
        /// Whether the last request was a GET.
        is_get: bool,
        response: Option<DocumentResponse>,
    },
    /// The document has a new address.
    Moved {
        url: String,
    },
    /// The document's body ended early or did not unpack, with this error of the browser's.
    CutOff {
        error: String,
    },
    Closed,
}

/// What shows whether a document stands in for the page that was asked for.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    pub has_password_field: bool,
    /// The start of its markup.
    pub html: String,
}

impl State {
    pub(super) fn report_load(&self, tab_id: TabId, event: LoadEvent) {
        if let Some(holding) = &self.holding {
            (holding.holder.loads)(tab_id, event);
        }
    }
}

impl Navigation<'_> {
    /// The response that brought the main frame's document. If that came before we listened, as in a tab of the
    /// user's, the document is asked, which knows the status alone.
    pub async fn response(self) -> Option<DocumentResponse> {
        let (url, commits) = {
            let state = self.page.state();
            let main = state.frames.by_number(0).ok()?;
            let unheard = main.response.is_none() && main.error.is_none() && main.url.starts_with("http");
            if !unheard || !state.started || state.dialog_open || main.at_rest().is_err() {
                return main.response.clone();
            }
            (main.url.clone(), main.commits)
        };
        let status = timeout(STATUS_TIMEOUT, self.page.operations().document_status()).await.ok()?.ok();
        let mut state = self.page.state();
        let main = state.frames.by_id(self.page.target_id())?;
        if main.commits == commits && main.response.is_none() {
            main.response = status.filter(|status| *status > 0).map(|status| DocumentResponse {
                url,
                status,
                ..Default::default()
            });
        }
        main.response.clone()
    }
}
