//! Decides which of an execution's requests are writes, and has each recorded before it leaves.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tabwarden_browser::{SentRequest, WriteWatcher};
use tabwarden_protocol::{Fault, Pending, WriteLog, is_graphql_query, same_site, syscall::TabId};
use tokio::{sync::Notify, time::timeout};
use url::{Position, Url};

use crate::call::AbortSignal;

/// How long a script that has ended waits for its last writes to be answered, since its context then closes.
const LAST_WRITES: Duration = Duration::from_millis(500);
/// Past this many unanswered writes, one is taken to have had its effect.
const MOST_UNANSWERED: usize = 256;

/// What the script last did to a tab's page.
#[derive(Clone, Copy, Default, PartialEq)]
enum Action {
    #[default]
    None,
    Idempotent,
    Other,
}

#[derive(Default)]
struct State {
    actions: HashMap<TabId, Action>,
    /// In any tab. It holds for a popup.
    last_action: Action,
    /// The tabs whose next page the script has asked for.
    navigating: HashSet<TabId>,
    is_marked_idempotent: bool,
    /// How many calls are running the script's own code in a page.
    running_code: usize,
    /// Writes that a page has begun and that have no answer yet, whether or not they have left.
    awaited: HashSet<String>,
    /// Writes that may yet turn out to have had no effect, by id.
    unanswered: BTreeMap<String, String>,
    answered: Option<String>,
    /// The attempt has failed, so nothing more may leave.
    is_closed: bool,
}

pub struct WriteTracker {
    log: Arc<dyn WriteLog>,
    abort: AbortSignal,
    state: Mutex<State>,
    changed: Notify,
    /// Whether the log holds a write. Locked while it is being told.
    is_stored: tokio::sync::Mutex<bool>,
}

/// While it lives, the script's own code runs in a page.
pub struct RunningCode<'a>(&'a WriteTracker);

impl Drop for RunningCode<'_> {
    fn drop(&mut self) {
        self.0.state.lock().running_code -= 1;
    }
}

impl State {
    fn is_write(&self, request: &SentRequest) -> bool {
        let action = self.actions.get(&request.tab).copied().unwrap_or(self.last_action);
        let is_own_site = || {
            let mut senders = request.sender_urls.iter().filter_map(|url| Url::parse(url).ok());
            Url::parse(&request.url).is_ok_and(|url| senders.any(|sender| same_site(&sender, &url)))
        };
        match action {
            Action::None => request.is_form && request.is_main_frame,
            Action::Idempotent => false,
            Action::Other if request.is_form => true,
            Action::Other => (self.running_code > 0 || is_own_site()) && !is_graphql_query(&request.body),
        }
    }

    fn add(&mut self, id: &str, method: &str, url: &str) {
        // A query may hold a credential.
        let address = Url::parse(url).map(|url| {
            format!("{}{}", url.origin().ascii_serialization(), &url[Position::BeforePath..Position::AfterPath])
        });
        let write = format!("{method:.20} {:.200}", address.unwrap_or_default());
        if self.unanswered.len() < MOST_UNANSWERED {
            self.unanswered.insert(id.to_owned(), write);
        } else {
            self.answered.get_or_insert(write);
        }
    }
}

impl WriteTracker {
    pub fn new(log: Arc<dyn WriteLog>, abort: AbortSignal) -> Self {
        Self { log, abort, state: Mutex::default(), changed: Notify::new(), is_stored: false.into() }
    }

    pub fn mark_idempotent(&self, is_marked: bool) {
        self.state.lock().is_marked_idempotent = is_marked;
    }

    pub fn act_on(&self, tab: TabId) {
        let mut state = self.state.lock();
        let action = if state.is_marked_idempotent { Action::Idempotent } else { Action::Other };
        state.last_action = action;
        state.actions.insert(tab, action);
        state.navigating.remove(&tab);
    }

    pub fn run_code(&self) -> RunningCode<'_> {
        self.state.lock().running_code += 1;
        RunningCode(self)
    }

    pub fn begin_navigation(&self, tab: TabId) {
        self.state.lock().navigating.insert(tab);
    }

    /// A page that the script has loaded by its address is no result of an action.
    pub fn committed(&self, tab: TabId) {
        let mut state = self.state.lock();
        if state.navigating.remove(&tab) {
            state.actions.insert(tab, Action::None);
        }
    }

    /// Records a request of the script's own, which may be sent once this has returned.
    pub async fn record(&self, id: &str, method: &str, url: &str) -> Result<(), Fault> {
        self.state.lock().add(id, method, url);
        let stored = self.store().await;
        if stored.is_err() {
            self.state.lock().unanswered.remove(id);
        }
        stored
    }

    /// Makes the log say whether there is a write. If it cannot, the attempt ends.
    async fn store(&self) -> Result<(), Fault> {
        let mut is_stored = self.is_stored.lock().await;
        let write = {
            let state = self.state.lock();
            state.answered.as_ref().or(state.unanswered.values().next()).cloned()
        };
        if write.is_some() != *is_stored {
            let has_write = write.is_some();
            self.log.store(write).await.inspect_err(|fault| self.abort.end(fault.clone()))?;
            *is_stored = has_write;
        }
        Ok(())
    }

    fn store_later(self: Arc<Self>) {
        tokio::spawn(async move { self.store().await });
    }

    /// After this, the log has the last word on the attempt.
    pub async fn finish(&self, has_completed: bool) {
        self.state.lock().is_closed = !has_completed;
        let all_answered = async {
            loop {
                let changed = self.changed.notified();
                if self.state.lock().awaited.is_empty() {
                    break;
                }
                changed.await;
            }
        };
        if has_completed {
            let _ = timeout(LAST_WRITES, all_answered).await;
        }
        let _ = self.store().await;
    }
}

impl WriteWatcher for WriteTracker {
    fn began(self: Arc<Self>, request: &SentRequest, is_held: bool) {
        let mut state = self.state.lock();
        if !state.is_write(request) {
            return;
        }
        if state.awaited.len() < MOST_UNANSWERED {
            state.awaited.insert(request.id.clone());
        }
        if !is_held {
            state.add(&request.id, &request.method, &request.url);
            drop(state);
            self.store_later();
        }
    }

    fn admit(self: Arc<Self>, request: &SentRequest) -> Option<Pending<'static, bool>> {
        let mut state = self.state.lock();
        // The call that began it may have ended since.
        if !state.awaited.contains(&request.id) && !state.is_write(request) {
            return None;
        }
        if state.is_closed {
            return Some(Box::pin(std::future::ready(false)));
        }
        state.add(&request.id, &request.method, &request.url);
        drop(state);
        Some(Box::pin(async move { self.store().await.is_ok() }))
    }

    fn ended(self: Arc<Self>, id: &str, may_have_effect: bool) {
        let mut state = self.state.lock();
        state.awaited.remove(id);
        self.changed.notify_waiters();
        let Some(write) = state.unanswered.remove(id) else { return };
        if may_have_effect {
            state.answered.get_or_insert(write);
        } else {
            drop(state);
            self.store_later();
        }
    }
}
