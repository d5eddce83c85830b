//! Whether a page's requests are reported to us. Reports cost the browser a third of a light page's time, so a tab
//! that nobody watches has them only while its main frame navigates.

use std::time::Duration;

use chromiumoxide_cdp::cdp::browser_protocol::network::{DisableParams, EnableParams};
use tokio::time::timeout;

use super::{DocumentResponse, Page, State};

const STATUS_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Reporting {
    #[default]
    Always,
    WhileNavigating {
        on: bool,
    },
}

impl Page {
    /// Stops the reports until something needs them. `networkidle` knows nothing of a request begun meanwhile.
    pub fn ignore_traffic(&self) {
        let mut state = self.state();
        if state.reporting == Reporting::Always {
            state.reporting = Reporting::WhileNavigating { on: state.started };
        }
    }

    pub fn follow_traffic(&self) {
        let mut state = self.state();
        if std::mem::take(&mut state.reporting) != Reporting::Always && state.started {
            for session in self.sessions(&state) {
                session.send(EnableParams::default());
            }
        }
    }

    pub(super) fn report_navigation(&self, state: &mut State, on: bool) {
        if state.reporting == (Reporting::WhileNavigating { on: !on }) {
            state.reporting = Reporting::WhileNavigating { on };
            match on {
                true => self.0.session.send(EnableParams::default()),
                false => self.0.session.send(DisableParams {}),
            };
        }
    }

    /// The response that brought the main frame's document. A navigation that the page began can outrun the start of
    /// the reports, and then the document is asked, which knows the status alone.
    pub async fn response(&self) -> Option<DocumentResponse> {
        let (url, commits) = {
            let state = self.state();
            let main = state.frames.by_number(0).ok()?;
            let unheard = main.response.is_none() && main.error.is_none() && main.url.starts_with("http");
            if !unheard || !state.started || state.dialog_open || main.at_rest().is_err() {
                return main.response.clone();
            }
            (main.url.clone(), main.commits)
        };
        let status = timeout(STATUS_TIMEOUT, self.document_status()).await.ok()?.ok();
        let mut state = self.state();
        let main = state.frames.by_id(self.target_id())?;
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
