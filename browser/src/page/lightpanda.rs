//! Where Lightpanda's events and pages differ from Chromium's.

use chromiumoxide_cdp::cdp::browser_protocol::network::GetResponseBodyParams;
use serde::Deserialize;
use tabwarden_protocol::{Fault, PageEngine, ResponseKind};

use super::{Page, State};

/// Chromium's name for one of Lightpanda's network errors, which are curl's.
pub(super) fn as_chromiums(error: &str) -> String {
    let name = match error {
        "Abort" | "Shutdown" => "ABORTED",
        "CouldntConnect" | "Proxy" => "SOCKS_CONNECTION_FAILED",
        "PeerFailedVerification" => "CERT_INVALID",
        "TooManyRedirects" => "TOO_MANY_REDIRECTS",
        other => return format!("{other:.100}"),
    };
    format!("net::ERR_{name}")
}

impl State {
    /// Lightpanda makes a document of any response, even a download, and ignores `Refresh`.
    pub(super) fn refusal_of_document(&self) -> Option<Fault> {
        let response = self.frames.by_number(0).ok()?.response.as_ref().filter(|response| response.status < 400)?;
        if response.headers.contains_key("refresh") {
            return Some(PageEngine::Lightpanda.refusal("a page with a Refresh header"));
        }
        let is_page = ResponseKind::of(response.status, &response.headers) == ResponseKind::Html;
        (!is_page).then(|| PageEngine::Lightpanda.refusal(&ResponseKind::describe(&response.url, &response.headers)))
    }
}

impl Page {
    /// Shows the main frame's markup to a holder that sorts pages into kinds.
    pub(super) async fn report_markup(&self) {
        #[derive(Deserialize)]
        struct Body {
            body: String,
        }

        let Some(holder) = self.interception().holder().filter(|holder| holder.markup.is_some()) else { return };
        let Some(response) = self.navigation().response().await else { return };
        let body = self.0.session.send(GetResponseBodyParams::new(response.request_id)).decode().await;
        if let (Some(report), Ok(url), Ok(Body { body })) = (&holder.markup, response.url.parse(), body) {
            report(&url, &body);
        }
    }
}
