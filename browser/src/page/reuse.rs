//! A tab's next life, as another execution's own tab. A new tab costs a new renderer process.

use crate::PageStatus;
use chromiumoxide_cdp::cdp::{
    browser_protocol::{
        emulation::SetScriptExecutionDisabledParams,
        input::{DispatchMouseEventParams, DispatchMouseEventType, MouseButton},
        page::ResetNavigationHistoryParams,
    },
    js_protocol::runtime::EvaluateParams,
};
use futures_util::future::join_all;
use tabwarden_protocol::{Fault, Reason, syscall::LoadState};
use tokio::time::Instant;
use url::{Position, Url};

use super::{Arrival, Destination, Page, Recycling, State, Until, web_url};

/// A renderer grows with the pages that it has shown.
const MAX_LIVES: u32 = 250;

impl Recycling<'_> {
    /// Closes this page for all who know it, and gives its tab as a page that nobody knows, which has yet to be
    /// vacated. A tab that is not worth keeping is left as it is.
    pub fn recycle(self) -> Option<Page> {
        let inherited = {
            let mut state = self.page.state();
            if state.gone.is_some() || state.users || !state.started || state.earlier_lives >= MAX_LIVES {
                return None;
            }
            std::mem::replace(&mut *state, State { gone: Some(self.page.closed_fault()), ..State::default() })
        };
        self.page.0.changed.notify_waiters();
        let state = State {
            earlier_lives: inherited.earlier_lives + 1,
            stale: true,
            title: String::new(),
            unheard: Default::default(),
            ..inherited
        };
        let (context, session, target_id) =
            (self.page.0.context.clone(), self.page.0.session.clone(), self.page.0.target_id.clone());
        Some(self.page.0.context.replace(|id| Page::listening(context, id, session, target_id, state)))
    }

    /// Makes sure that the last execution's page is not seen. A navigation does so itself, at less cost.
    pub async fn leave_stale(self, deadline: Instant) -> Result<(), Fault> {
        if std::mem::take(&mut self.page.state().stale) { self.blank(deadline).await } else { Ok(()) }
    }

    /// Goes straight from the last execution's page, unless that page could stay or get in the way.
    pub(super) async fn replace_stale(
        self,
        to: Destination,
        until: Until,
        deadline: Instant,
    ) -> Result<Arrival, Fault> {
        let unmarked = |url: &Url| url[..Position::AfterQuery].to_owned();
        let shown = Url::parse(&self.page.url()).ok().as_ref().map(unmarked);
        let leaves =
            matches!(&to, Destination::Url { url, .. } if url.fragment().is_none() || Some(unmarked(url)) != shown);
        let (quiet, commits) =
            self.page.state().frames.by_number(0).map(|main| (main.at_rest().is_ok(), main.commits))?;
        // At the commit, the browser may not have the new history entry yet, and a reset would keep the old one.
        if leaves && quiet && !matches!(until, Until::State(LoadState::Commit)) {
            // Whatever ends this early, the old page must not be taken for the new one.
            let restore = super::OnDrop::new(|| {
                let mut state = self.page.state();
                state.stale = state.frames.by_number(0).is_ok_and(|main| main.commits == commits);
            });
            let arrival = self.page.navigation().navigate(0, to.clone(), until, deadline).await;
            if !arrival.as_ref().is_err_and(|fault| fault.reason == Some(Reason::Aborted)) {
                drop(restore);
                if !self.page.state().stale {
                    self.page.0.session.send(ResetNavigationHistoryParams {});
                }
                return arrival;
            }
            restore.disarm();
        }
        self.blank(deadline).await?;
        self.page.navigation().navigate(0, to, until, deadline).await
    }

    /// Leaves the tab as a new one is, but for its session storage.
    async fn blank(self, deadline: Instant) -> Result<(), Fault> {
        let to = Destination::Url { url: web_url("about:blank")?, referer: None };
        self.page.navigation().navigate(0, to, Until::State(LoadState::Commit), deadline).await?;
        // This is answered only once the browser has the new entry. An earlier reset would keep the old one.
        self.page.0.session.send(EvaluateParams::new("name = ''")).await?;
        self.page.0.session.send(ResetNavigationHistoryParams {}).await.map(drop)
    }

    /// Lets go of the buttons, and takes the mouse off the page.
    pub fn reset_mouse(self) {
        if std::mem::take(&mut self.page.state().touched) {
            let outside = |kind| DispatchMouseEventParams::new(kind, -1.0, -1.0);
            let release = outside(DispatchMouseEventType::MouseReleased);
            self.page.0.session.send(DispatchMouseEventParams { button: Some(MouseButton::Left), ..release });
            self.page.0.session.send(outside(DispatchMouseEventType::MouseMoved));
        }
    }

    /// Stops the page's scripts for good, so that no handler for its leaving stores anything.
    pub(crate) async fn silence(self) {
        let sessions = self.page.sessions(&self.page.state());
        join_all(sessions.iter().map(|session| session.send(SetScriptExecutionDisabledParams::new(true)))).await;
    }

    /// Empties a silenced tab, and lets scripts run in it again.
    pub(crate) async fn empty(self, deadline: Instant) -> Result<(), Fault> {
        self.leave_stale(deadline).await?;
        self.page.0.session.send(SetScriptExecutionDisabledParams::new(false)).await.map(drop)
    }
}
