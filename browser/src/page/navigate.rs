//! Navigations, and waiting for a document to load.

use crate::PageStatus;
use std::time::Duration;

use chromiumoxide_cdp::cdp::browser_protocol::page::{
    GetNavigationHistoryParams, NavigateParams, NavigateToHistoryEntryParams, ReferrerPolicy, ReloadParams,
    StopLoadingParams,
};
use serde::Deserialize;
use tabwarden_protocol::{
    Code, Fault, Reason, same_site,
    syscall::{FrameId, LoadState},
};
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::{
    Navigation, NotReady, OnDrop, State,
    frames::{DocumentResponse, Frame, Frames},
};

/// How long after `DOMContentLoaded` a page counts as ready without `load`.
const READY_AFTER: Duration = Duration::from_secs(3);
/// How long after it a script or a style sheet of another site can keep the page from being ready.
const OTHER_SITES_WAIT: Duration = Duration::from_secs(10);
/// The time that a script which has just arrived gets to run.
const CODE_RUNS_WITHIN: Duration = Duration::from_millis(250);
const RESPONSE_REPORTED_WITHIN: Duration = Duration::from_millis(250);
const NETWORK_QUIET: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub enum Destination {
    Url { url: Url, referer: Option<String> },
    Reload { bypass_cache: bool },
    History { delta: i32 },
}

#[derive(Clone, Copy)]
pub enum Until {
    /// `load`, or a while after `DOMContentLoaded` if no script or style sheet is still to come.
    Ready,
    State(LoadState),
}

/// How a navigation ended.
#[derive(Default)]
pub struct Arrival {
    pub response: Option<DocumentResponse>,
    pub brought: Brought,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Brought {
    /// It moved within the document, or there was no such entry in the history.
    #[default]
    NoChange,
    Document,
    /// A document with nothing in it.
    EmptyDocument,
    /// The tab shows what it showed before, as it does after `NoContent`.
    Download,
    NoContent,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Began {
    loader_id: Option<String>,
    error_text: Option<String>,
    is_download: bool,
}

impl Navigation<'_> {
    /// A timeout is `WAIT_TIMEOUT`, and names what the page still waits for.
    pub async fn navigate(
        self,
        number: FrameId,
        to: Destination,
        until: Until,
        deadline: Instant,
    ) -> Result<Arrival, Fault> {
        if std::mem::take(&mut self.page.state().stale) {
            return Box::pin(self.page.recycling().replace_stale(to, until, deadline)).await;
        }
        // Until a navigation commits, Chromium holds back every command for the page.
        let stop = OnDrop::new(|| drop(self.page.0.session.send(StopLoadingParams {})));
        let committed = timeout_at(deadline, self.commit(number, to)).await;
        let mut arrival = committed.map_err(|_| self.timed_out(number, until)).inspect(|_| stop.disarm())??;
        if arrival.brought == Brought::Document {
            self.loaded(number, until, deadline).await?;
            // The page may have sent itself elsewhere while it loaded.
            let latest = match number {
                0 => self.response().await,
                _ => self.page.state().frames.by_number(number)?.response.clone(),
            };
            arrival.response = latest.or(arrival.response);
        }
        Ok(arrival)
    }

    async fn commit(self, number: FrameId, to: Destination) -> Result<Arrival, Fault> {
        let (id, session, commits, ended) = {
            let state = self.page.state();
            let frame = state.frames.by_number(number)?;
            (frame.id.clone(), frame.session.clone(), frame.commits, frame.navigations_ended)
        };
        let mut began = Began::default();
        let mut asked = self.page.url();
        match to {
            Destination::Url { url, referer } => {
                asked = url.into();
                let navigate = NavigateParams {
                    frame_id: Some(id.into()),
                    referrer_policy: referer.as_ref().map(|_| ReferrerPolicy::UnsafeUrl),
                    referrer: referer,
                    ..NavigateParams::new(&asked)
                };
                began = match session.send(navigate).decode().await {
                    // The frame has moved to another process, which is the navigation's doing.
                    Err(fault) if fault.code == Code::TARGET_CHANGED => began,
                    outcome => outcome?,
                };
            }
            Destination::Reload { bypass_cache } => {
                self.page
                    .0
                    .session
                    .send(ReloadParams { ignore_cache: Some(bypass_cache), ..Default::default() })
                    .await?;
            }
            Destination::History { delta } => {
                let Some(entry) = self.history_entry(delta).await? else { return Ok(Arrival::default()) };
                self.page.0.session.send(NavigateToHistoryEntryParams::new(entry)).await?;
            }
        }

        let own_response = |frame: &Frame| {
            let own = began.loader_id.as_ref().is_none_or(|id| *id == frame.request.loader_id);
            frame.request.response.clone().filter(|_| own)
        };
        if began.error_text.as_deref() == Some("net::ERR_ABORTED") || began.is_download {
            // The response is reported a moment after the refusal to show it.
            let answered = self.page.wait(|state| own_response(state.frames.by_number(number).ok()?));
            return match timeout(RESPONSE_REPORTED_WITHIN, answered).await.ok().transpose()? {
                response if began.is_download => Ok(Arrival { response, brought: Brought::Download }),
                response @ Some(_) => Ok(Arrival { response, brought: Brought::NoContent }),
                None => Err(self.failure(&asked, "net::ERR_ABORTED")),
            };
        }
        // The old page may have sent itself somewhere just before we did.
        let is_ours = |frame: &Frame| {
            let known = |id| frame.loaders.contains(id) || frame.commits - commits > 1 && frame.at_rest().is_ok();
            began.error_text.is_some() || began.loader_id.as_ref().is_none_or(known)
        };
        let arrived = |state: &State| match state.frames.by_number(number)? {
            frame if frame.commits > commits && is_ours(frame) => {
                Ok(Arrival { response: frame.response.clone(), brought: Brought::Document })
            }
            frame if began.loader_id.is_none() && frame.navigations_ended > ended => Ok(Arrival::default()),
            _ => Err(NotReady::UntilChange),
        };
        if self.page.wait_until(arrived).await?.brought != Brought::Document {
            // The browser may say that loading has stopped before the renderer has said where it now is.
            let _ = self.page.ping().await;
        }
        self.page.wait_until(arrived).await
    }

    async fn history_entry(self, delta: i32) -> Result<Option<i64>, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct History {
            current_index: usize,
            entries: Vec<Entry>,
        }
        #[derive(Deserialize)]
        struct Entry {
            id: i64,
            url: String,
        }

        let History { current_index, entries } =
            self.page.0.session.send(GetNavigationHistoryParams {}).decode().await?;
        let entry = current_index.checked_add_signed(delta as isize).and_then(|index| entries.get(index));
        // The user's own tab may have been at a file or a settings page.
        entry.map(|entry| super::page_url(&entry.url).map(|_| entry.id)).transpose()
    }

    /// Waits until no navigation is under way and the document has loaded. An error page is an error.
    pub async fn loaded(self, number: FrameId, until: Until, deadline: Instant) -> Result<(), Fault> {
        let waiting = self.page.wait_until(|state| {
            let frame = state.frames.by_number(number)?;
            frame.at_rest()?;
            if let Some(error) = &frame.error {
                return Err(self.failure(&frame.url, error).into());
            }
            match until {
                Until::State(LoadState::NetworkIdle) if frame.load_state >= LoadState::Load => {
                    state.frames.idle_for(NETWORK_QUIET)?
                }
                Until::State(wanted) if frame.load_state >= wanted => {}
                Until::State(_) => return Err(NotReady::UntilChange),
                Until::Ready if frame.load_state >= LoadState::Load => {}
                Until::Ready => ready_without_load(&state.frames, frame)?,
            }
            Ok(())
        });
        timeout_at(deadline, waiting).await.map_err(|_| self.timed_out(number, until))?
    }

    /// Waits out any navigation that input has just begun.
    pub(super) async fn settle(self) -> Result<(), Fault> {
        // The request for a navigation is reported before this is answered, or else ends it.
        let _ = self.page.ping().await;
        self.page.wait_until(|state| state.frames.by_number(0).map_or(Ok(()), Frame::at_rest)).await
    }

    pub(super) fn timed_out(self, number: FrameId, until: Until) -> Fault {
        let state = self.page.state();
        let awaited = match (state.frames.by_number(number), until) {
            (Ok(frame), _) if frame.navigating.is_some() => format!("a response from {:.200}", frame.request.url),
            (Ok(frame), until) => {
                let event = if let Until::State(state) = until { state.as_str() } else { "load" };
                let pending: Vec<_> = state.frames.requests_in_flight().take(3).collect();
                let pending =
                    if pending.is_empty() { String::new() } else { format!("; still loading {}", pending.join(", ")) };
                format!("'{event}' of {:.200}{pending}", frame.url)
            }
            (Err(fault), _) => return fault,
        };
        Fault::new(Code::WAIT_TIMEOUT, format!("timed out waiting for {awaited}")).transient()
    }

    /// Why `url` shows no page. The browser knows only that its proxy would not connect; the guard knows why.
    pub(super) fn failure(self, url: &str, error: &str) -> Fault {
        let explained = || self.page.0.context.options.hooks.explain(&Url::parse(url).ok()?);
        let failed =
            |advice: &str| Fault::new(Code::NAVIGATION_FAILED, format!("could not load {url:.200}: {error}{advice}"));
        match error.trim_start_matches("net::ERR_") {
            "SOCKS_CONNECTION_FAILED" | "SOCKS_CONNECTION_HOST_UNREACHABLE" | "FAILED" => {
                explained().unwrap_or_else(|| failed("").transient())
            }
            // A load that dies with its renderer ends this way too.
            "ABORTED" => failed("; another navigation took its place, or it was stopped")
                .with_reason(Reason::Aborted)
                .transient(),
            "UNSAFE_PORT" => failed("; Chromium never connects to this port"),
            "TOO_MANY_REDIRECTS" => failed("").with_reason(Reason::RedirectLoop),
            "SSL_VERSION_OR_CIPHER_MISMATCH" => failed("").with_reason(Reason::TlsHandshake),
            name if name.starts_with("CERT_") => {
                failed("; pass --insecure to accept the certificate").with_reason(Reason::Certificate)
            }
            name if PERMANENT.iter().any(|prefix| name.starts_with(prefix)) => failed(""),
            _ => failed("").transient(),
        }
    }
}

/// `Ok` if a page whose `load` has not come is ready all the same.
fn ready_without_load(frames: &Frames, frame: &Frame) -> Result<(), NotReady> {
    let parsed = frame.parsed_at.ok_or(NotReady::UntilChange)?;
    let page = Url::parse(&frame.url).ok();
    let mut ready = parsed + READY_AFTER;
    for url in frames.code_in_flight(frame.number) {
        if page.as_ref().zip(Url::parse(url).ok()).is_some_and(|(page, url)| same_site(page, &url)) {
            return Err(NotReady::UntilChange);
        }
        ready = parsed + OTHER_SITES_WAIT;
    }
    // Capped, or a page that loads one script after another would never be ready.
    let has_run = frames.last_code.map(|arrived| (arrived + CODE_RUNS_WITHIN).min(parsed + OTHER_SITES_WAIT * 2));
    let ready = ready.max(has_run.unwrap_or(ready));
    if ready <= Instant::now() { Ok(()) } else { Err(NotReady::Until(ready)) }
}

const PERMANENT: &[&str] = &["BLOCKED_", "INVALID_", "UNSAFE_", "UNKNOWN_URL", "SSL_VERSION", "BAD_SSL"];
