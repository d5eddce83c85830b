//! A tab's next life, as another execution's own tab. A new tab costs a new renderer process.

use chromiumoxide_cdp::cdp::{
    browser_protocol::{
        emulation::SetScriptExecutionDisabledParams,
        input::{DispatchMouseEventParams, DispatchMouseEventType, MouseButton},
        page::ResetNavigationHistoryParams,
    },
    js_protocol::runtime::EvaluateParams,
};
use futures_util::future::join_all;
use tabwarden_protocol::{Code, Fault, syscall::LoadState};
use tokio::time::Instant;
use url::{Position, Url};

use super::{Arrival, Destination, Page, State, Until, web_url};

/// A renderer grows with the pages that it has shown.
const MAX_LIVES: u32 = 250;

impl Page {
    /// Closes this page for all who know it, and gives its tab as a page that nobody knows, which has yet to be
    /// vacated. A tab that is not worth keeping is left as it is.
    pub fn succeed(&self) -> Option<Page> {
        let inherited = {
            let mut state = self.state();
            if state.gone.is_some() || state.users || !state.started || state.earlier_lives >= MAX_LIVES {
                return None;
            }
            std::mem::replace(&mut *state, State { gone: Some(self.closed_fault()), ..State::default() })
        };
        self.0.changed.notify_waiters();
        let state =
            State { earlier_lives: inherited.earlier_lives + 1, stale: true, title: String::new(), ..inherited };
        let (context, session, target_id) = (self.0.context.clone(), self.0.session.clone(), self.0.target_id.clone());
        Some(self.0.context.replace(|id| Self::listening(context, id, session, target_id, state)))
    }

    /// Makes sure that the last execution's page is not seen. A navigation does so itself, at less cost.
    pub async fn leave_stale(&self, deadline: Instant) -> Result<(), Fault> {
        if std::mem::take(&mut self.state().stale) { self.blank(deadline).await } else { Ok(()) }
    }

    /// Goes straight from the last execution's page, unless that page could stay or get in the way.
    pub(super) async fn replace_stale(
        &self,
        to: Destination,
        until: Until,
        deadline: Instant,
    ) -> Result<Arrival, Fault> {
        let unmarked = |url: &Url| url[..Position::AfterQuery].to_owned();
        let shown = Url::parse(&self.url()).ok().as_ref().map(unmarked);
        let leaves =
            matches!(&to, Destination::Url { url, .. } if url.fragment().is_none() || Some(unmarked(url)) != shown);
        let (quiet, commits) = self.state().frames.by_number(0).map(|main| (main.at_rest().is_ok(), main.commits))?;
        // At the commit, the browser may not have the new history entry yet, and a reset would keep the old one.
        if leaves && quiet && !matches!(until, Until::State(LoadState::Commit)) {
            // Whatever ends this early, the old page must not be taken for the new one.
            let restore = super::OnDrop::new(|| {
                let mut state = self.state();
                state.stale = state.frames.by_number(0).is_ok_and(|main| main.commits == commits);
            });
            let arrival = self.navigate(0, to.clone(), until, deadline).await;
            let displaced =
                |fault: &Fault| fault.code == Code::NAVIGATION_FAILED && fault.message.contains("ERR_ABORTED");
            if !arrival.as_ref().is_err_and(displaced) {
                drop(restore);
                if !self.state().stale {
                    self.0.session.send(ResetNavigationHistoryParams {});
                }
                return arrival;
            }
            restore.disarm();
        }
        self.blank(deadline).await?;
        self.navigate(0, to, until, deadline).await
    }

    /// Leaves the tab as a new one is, but for its session storage.
    async fn blank(&self, deadline: Instant) -> Result<(), Fault> {
        let to = Destination::Url { url: web_url("about:blank")?, referer: None };
        self.navigate(0, to, Until::State(LoadState::Commit), deadline).await?;
        // This is answered only once the browser has the new entry. An earlier reset would keep the old one.
        self.0.session.send(EvaluateParams::new("name = ''")).await?;
        self.0.session.send(ResetNavigationHistoryParams {}).await.map(drop)
    }

    /// Lets go of the buttons, and takes the mouse off the page.
    pub fn reset_mouse(&self) {
        if std::mem::take(&mut self.state().touched) {
            let outside = |kind| DispatchMouseEventParams::new(kind, -1.0, -1.0);
            let release = outside(DispatchMouseEventType::MouseReleased);
            self.0.session.send(DispatchMouseEventParams { button: Some(MouseButton::Left), ..release });
            self.0.session.send(outside(DispatchMouseEventType::MouseMoved));
        }
    }

    /// Stops the page's scripts for good, so that no handler for its leaving stores anything.
    pub(crate) async fn silence(&self) {
        let sessions = self.sessions(&self.state());
        join_all(sessions.iter().map(|session| session.send(SetScriptExecutionDisabledParams::new(true)))).await;
    }

    /// Empties a silenced tab, and lets scripts run in it again.
    pub(crate) async fn empty(&self, deadline: Instant) -> Result<(), Fault> {
        self.leave_stale(deadline).await?;
        self.0.session.send(SetScriptExecutionDisabledParams::new(false)).await.map(drop)
    }

    pub(crate) fn session(&self) -> &crate::transport::Session {
        &self.0.session
    }
}
