//! What a lease holder adds to a page, and its removal before the next holder comes.

use crate::PageStatus;
use std::{collections::HashMap, sync::Arc, time::Duration};

use chromiumoxide_cdp::cdp::browser_protocol::{
    emulation::ClearDeviceMetricsOverrideParams,
    log,
    network::{self, SetExtraHttpHeadersParams},
    page::{
        AddScriptToEvaluateOnNewDocumentParams, HandleJavaScriptDialogParams, RemoveScriptToEvaluateOnNewDocumentParams,
    },
};
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tabwarden_protocol::{
    Code, Fault, PageEvent, ResponseCache, Viewport,
    syscall::{Headers, PageConfigure, TabId, Watch},
};
use tokio::time::timeout;
use url::Url;

use super::{
    DEFAULT_VIEWPORT, Handover, LoadEvent, Page, State, WriteWatcher,
    cached::Recorder,
    conditions::Conditions,
    devtools::ScriptSession,
    intercept::{HeldRequest, bypass_cache},
};
use crate::{
    allow_list::MAX_VIEWPORT_SIDE,
    transport::{Reply, Session},
};

const HANDOVER_TIMEOUT: Duration = Duration::from_secs(2);

/// An execution, as the pages that it holds know it.
pub struct Holder {
    pub id: u64,
    /// Headers that go to one origin each.
    pub origin_headers: Vec<(String, Vec<(String, String)>)>,
    /// Takes an event without waiting, and says whether there was room for it.
    pub events: Box<dyn Fn(PageEvent) -> bool + Send + Sync>,
    /// Hears what the main frame of each of its tabs loads. It must not call back into the page.
    pub loads: Box<dyn Fn(TabId, LoadEvent) + Send + Sync>,
    pub writes: Option<Arc<dyn WriteWatcher>>,
    pub cache: Option<Arc<dyn ResponseCache>>,
    /// Hears the markup of each page that it navigates to in a light engine.
    pub markup: Option<MarkupListener>,
}

impl Holder {
    fn needs_interception(&self) -> bool {
        !self.origin_headers.is_empty() || self.cache.is_some()
    }
}

pub type MarkupListener = Box<dyn Fn(&Url, &str) + Send + Sync>;

/// What a popup takes over from its opener.
#[derive(Clone, Default)]
pub(super) struct PageOverrides {
    watch: Option<Vec<Watch>>,
    init_scripts: Vec<String>,
    headers: Option<Headers>,
    viewport: Option<Viewport>,
    conditions: Conditions,
    holds_writes: bool,
}

pub(super) struct Holding {
    pub holder: Arc<Holder>,
    overrides: PageOverrides,
    /// The reply to each init script's installation, which names it for removal.
    installed: Vec<(Session, Reply)>,
    pub held_requests: HashMap<String, HeldRequest>,
    pub script_session: Arc<ScriptSession>,
    pub recorder: Option<Arc<Recorder>>,
}

impl State {
    fn overrides(&self) -> Option<&PageOverrides> {
        self.holding.as_ref().map(|holding| &holding.overrides)
    }

    pub(super) fn watches(&self, kind: Watch) -> bool {
        self.overrides().and_then(|overrides| overrides.watch.as_ref()).is_some_and(|kinds| kinds.contains(&kind))
    }

    pub(super) fn recorder(&self) -> Option<Arc<Recorder>> {
        self.holding.as_ref()?.recorder.clone()
    }

    pub(super) fn holds_writes(&self) -> bool {
        self.overrides().is_some_and(|overrides| overrides.holds_writes)
    }

    pub(super) fn watcher(&self) -> Option<&Arc<Holder>> {
        self.holding.as_ref().filter(|holding| holding.overrides.watch.is_some()).map(|holding| &holding.holder)
    }

    /// Whether a watcher took the event.
    pub(super) fn emit(&self, event: impl FnOnce() -> PageEvent) -> bool {
        self.watcher().is_some_and(|holder| (holder.events)(event()))
    }

    fn hear_console(&mut self, session: &Session) {
        self.enable_runtime(session);
        session.send(log::EnableParams {});
    }

    pub(super) fn apply_overrides_to(&mut self, session: &Session) {
        if self.watches(Watch::Console) {
            self.hear_console(session);
        }
        if self.watches(Watch::Routes) {
            bypass_cache(session, true);
        }
        let Some(Holding { overrides, installed, .. }) = &mut self.holding else { return };
        for source in &overrides.init_scripts {
            installed.push((session.clone(), session.send(AddScriptToEvaluateOnNewDocumentParams::new(source))));
        }
        if let Some(headers) = &overrides.headers {
            set_headers(session, headers);
        }
        overrides.conditions.apply_to(session);
    }
}

fn set_headers(session: &Session, headers: &Headers) -> Reply {
    session.send(SetExtraHttpHeadersParams::new(network::Headers::new(json!(headers))))
}

impl Handover<'_> {
    pub(crate) fn watcher(self) -> Option<Arc<Holder>> {
        self.page.state().watcher().cloned()
    }

    /// Hands the page to a new holder. A popup, which has not started yet, takes its opener's overrides.
    pub fn admit(self, holder: Arc<Holder>, opener: Option<&Page>) {
        let overrides = opener.and_then(|opener| {
            let state = opener.state();
            state.emit(|| PageEvent::Popup { tab_id: opener.id(), popup_id: self.page.id() });
            state.overrides().cloned()
        });
        let overrides = overrides.unwrap_or_default();
        let viewport = overrides.viewport;
        let needs_interception = holder.needs_interception();
        let mut state = self.page.state();
        state.opener = state.opener.or(opener.map(Page::id));
        state.holding = Some(Holding {
            recorder: holder.cache.clone().map(Recorder::new),
            holder,
            overrides,
            installed: Vec::new(),
            held_requests: HashMap::new(),
            script_session: Arc::default(),
        });
        if state.started && needs_interception {
            for session in self.page.sessions(&state) {
                self.page.interception().intercept(&state, &session);
            }
        }
        viewport.map(|viewport| self.page.setup().resize(viewport));
    }

    /// Starts the holder's events, and gives the state that they go on from.
    pub async fn watch(self, kinds: Vec<Watch>) -> Result<Value, Fault> {
        let (replies, released) = {
            let mut state = self.page.state();
            let routed = state.watches(Watch::Routes);
            if let Some(holding) = &mut state.holding {
                let listener = kinds.contains(&Watch::DevTools).then(|| (holding.holder.clone(), self.page.id()));
                holding.script_session.forward_to(listener);
                holding.overrides.watch = Some(kinds);
            }
            let sessions = self.page.sessions(&state);
            if state.watches(Watch::Console) {
                self.page.events().relay_unheard(&mut state);
                sessions.iter().for_each(|session| state.hear_console(session));
            }
            let routes = state.watches(Watch::Routes);
            let mut replies = if routes { self.page.0.context.intercept_workers() } else { Vec::new() };
            for session in sessions.iter().filter(|_| routed != routes) {
                bypass_cache(session, routes);
                replies.push(self.page.interception().intercept(&state, session));
            }
            (replies, routed && !routes)
        };
        if released {
            self.page.interception().release_held_requests();
        }
        join_all(replies).await;
        let state = self.page.state();
        let viewport = state.overrides().and_then(|overrides| overrides.viewport).or(self
            .page
            .0
            .context
            .options
            .emulation
            .viewport);
        Ok(
            json!({ "tabId": self.page.id(), "frames": state.frames.snapshot(), "viewport": viewport.unwrap_or(DEFAULT_VIEWPORT) }),
        )
    }

    pub async fn hold_writes(self) {
        let replies: Vec<_> = {
            let mut state = self.page.state();
            let Some(holding) = &mut state.holding else { return };
            holding.overrides.holds_writes = true;
            let of_workers = self.page.0.context.intercept_workers();
            let sessions = self.page.sessions(&state).into_iter();
            sessions.map(|session| self.page.interception().intercept(&state, &session)).chain(of_workers).collect()
        };
        // One of its frames may be frozen.
        let _ = timeout(HANDOVER_TIMEOUT, join_all(replies)).await;
    }

    pub async fn configure(self, change: PageConfigure) -> Result<(), Fault> {
        let sides = 1..=MAX_VIEWPORT_SIDE;
        if change.viewport.is_some_and(|size| !sides.contains(&size.width) || !sides.contains(&size.height)) {
            return Err(Fault::bad_input(format!("a viewport's width and height are from 1 to {MAX_VIEWPORT_SIDE}")));
        }
        let mut replies = change.permissions.map_or(Ok(Vec::new()), |grants| self.page.0.context.grant(&grants))?;
        {
            let mut state = self.page.state();
            let sessions = self.page.sessions(&state);
            let Some(Holding { overrides, installed, .. }) = &mut state.holding else { return Ok(()) };
            if let Some(source) = change.init_script {
                let limit = self.page.limits().source_bytes();
                if overrides.init_scripts.iter().chain([&source]).map(|source| source.len() + 64).sum::<usize>()
                    > limit.as_usize()
                {
                    return Err(Fault::too_large("the tab's init scripts", limit));
                }
                let add = AddScriptToEvaluateOnNewDocumentParams::new(&source);
                installed.extend(sessions.iter().map(|session| (session.clone(), session.send(add.clone()))));
                overrides.init_scripts.push(source);
                // Its answer shows that the renderer has the script.
                replies.push(self.page.ping());
            }
            if let Some(headers) = change.headers {
                replies.extend(sessions.iter().map(|session| set_headers(session, &headers)));
                overrides.headers = Some(headers);
            }
            if let Some(viewport) = change.viewport {
                replies.push(self.page.setup().resize(viewport));
                overrides.viewport = Some(viewport);
            }
            let conditions = Conditions { geolocation: change.geolocation, offline: change.offline };
            replies.extend(sessions.iter().flat_map(|session| conditions.apply_to(session)));
            overrides.conditions = conditions.over(overrides.conditions);
        }
        // A frame in another process may be gone by now.
        let mut faults =
            join_all(replies).await.into_iter().enumerate().filter_map(|(at, reply)| Some((at, reply.err()?)));
        faults.find(|(at, fault)| *at == 0 || fault.code == Code::CDP_FAILED).map_or(Ok(()), |(_, fault)| Err(fault))
    }

    /// Removes all that the holder added, and says whether the page then answers.
    pub async fn vacate(self) -> bool {
        #[derive(Deserialize)]
        struct Installed {
            identifier: String,
        }

        self.page.interception().release_held_requests();
        let Some(Holding { holder, overrides, installed, script_session, .. }) = self.page.state().holding.take()
        else {
            return self.page.close_reason().is_none();
        };
        let intercepted = overrides.watch.is_some() || overrides.holds_writes || holder.needs_interception();
        let routed = overrides.watch.as_ref().is_some_and(|kinds| kinds.contains(&Watch::Routes));
        let cleaning = async {
            if self.page.state().dialog_open {
                self.page.0.session.send(HandleJavaScriptDialogParams::new(false));
            }
            script_session.detach().await;
            for (session, reply) in installed {
                if let Ok(Installed { identifier }) = reply.decode().await {
                    session.send(RemoveScriptToEvaluateOnNewDocumentParams::new(identifier));
                }
            }
            {
                let state = self.page.state();
                for session in self.page.sessions(&state) {
                    intercepted.then(|| self.page.interception().intercept(&state, &session));
                    routed.then(|| bypass_cache(&session, false));
                    overrides.conditions.remove_from(&session);
                    overrides.headers.as_ref().map(|_| set_headers(&session, &Headers::new()));
                }
            }
            match self.page.0.context.options.emulation.viewport {
                Some(viewport) => drop(self.page.setup().resize(viewport)),
                None if overrides.viewport.is_some() => {
                    drop(self.page.0.session.send(ClearDeviceMetricsOverrideParams {}))
                }
                None => {}
            }
            self.page.ping().await
        };
        timeout(HANDOVER_TIMEOUT, cleaning).await.is_ok() && self.page.close_reason().is_none()
    }
}
