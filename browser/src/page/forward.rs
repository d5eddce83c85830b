//! Pages that send the browser on at once, with a refresh of 0 s. The browser does so only after their `load`.

use crate::PageStatus;
use std::time::Duration;

use chromiumoxide_cdp::cdp::js_protocol::runtime::EvaluateParams;
use serde::Deserialize;
use tabwarden_protocol::{Fault, is_immediate_refresh, syscall::LoadState};
use tokio::time::{Instant, timeout, timeout_at};

use super::{Arrival, Brought, Navigation, NotReady, Until};
use crate::in_page;

/// As many as the redirects that a browser follows.
const MOST_FORWARDS: usize = 20;
/// A page that is too busy to be looked at is taken as it is.
const LOOK_TIMEOUT: Duration = Duration::from_secs(2);
/// A refresh may never begin: the page's CSP can forbid it.
const REFRESH_BEGINS_WITHIN: Duration = Duration::from_secs(2);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct FirstLook {
    refreshes: Vec<String>,
    is_empty: bool,
}

impl Navigation<'_> {
    /// Waits until the main frame, which has just reached `until`, has reached it with a document that stays.
    pub async fn follow_forwards(self, until: Until, deadline: Instant) -> Result<Arrival, Fault> {
        for _ in 0..MOST_FORWARDS {
            let (commits, ended, header) = {
                let state = self.page.state();
                let main = state.frames.by_number(0)?;
                let header = main.response.as_ref().and_then(|response| response.headers.get("refresh").cloned());
                (main.commits, main.navigations_ended, header)
            };
            let look = self.first_look().await;
            if look.refreshes.iter().chain(&header).any(|refresh| is_immediate_refresh(refresh)) {
                self.await_refresh(ended, until, deadline).await?;
            }
            self.loaded(0, until, deadline).await?;
            if self.page.state().frames.by_number(0)?.commits == commits {
                let brought = if look.is_empty { Brought::EmptyDocument } else { Brought::Document };
                return Ok(Arrival { response: self.response().await, brought });
            }
        }
        Err(self.failure(&self.page.url(), "net::ERR_TOO_MANY_REDIRECTS"))
    }

    /// It runs in the page's own world, where it needs no set-up. A page that lies here only misleads about itself.
    async fn first_look(self) -> FirstLook {
        #[derive(Deserialize)]
        struct Evaluation {
            result: ByValue,
        }
        #[derive(Deserialize)]
        struct ByValue {
            value: FirstLook,
        }

        if self.page.state().dialog_open {
            return FirstLook::default();
        }
        let call = EvaluateParams::new(format!("{}()", in_page::FIRST_LOOK.function()));
        let asked =
            self.page.0.session.send(EvaluateParams { return_by_value: Some(true), silent: Some(true), ..call });
        let answer = timeout(LOOK_TIMEOUT, asked.decode::<Evaluation>()).await;
        answer.ok().and_then(Result::ok).map(|evaluation| evaluation.result.value).unwrap_or_default()
    }

    /// Waits for the navigation after the `ended` first ones to begin.
    async fn await_refresh(self, ended: u64, until: Until, deadline: Instant) -> Result<(), Fault> {
        let mut loaded_at = None;
        let begun = self.page.wait_until(|state| {
            let Ok(main) = state.frames.by_number(0) else { return Ok(()) };
            if main.navigating.is_some() || main.navigations_ended > ended {
                return Ok(());
            }
            if main.load_state < LoadState::Load {
                return Err(NotReady::UntilChange);
            }
            let given_up = *loaded_at.get_or_insert_with(Instant::now) + REFRESH_BEGINS_WITHIN;
            if given_up <= Instant::now() { Ok(()) } else { Err(NotReady::Until(given_up)) }
        });
        timeout_at(deadline, begun).await.map_err(|_| self.timed_out(0, until))?
    }
}
