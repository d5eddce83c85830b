//! The html engine's half in the supervisor: a context that is a cookie jar, and pages that are fetched text. The guest
//! parses that text, and answers the calls that read it.

mod fetch;
mod page;
mod sheets;

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use parking_lot::Mutex;
use tabwarden_browser::{ContextBackend, Doubt, PageBackend};
use tabwarden_config::Limits;
use tabwarden_protocol::{Cookie, Emulation, Fault, PageEngine, Pending, StorageState, syscall::TabId};

use self::page::HtmlPage;
pub use self::sheets::SheetCache;
use crate::{
    cookies,
    network::{GuardLink, Network},
    services::Services,
};

/// What the pages of one context have in common.
pub struct HtmlSession {
    pub services: Arc<Services>,
    pub network: Network,
    pub link: Arc<GuardLink>,
    pub sheets: Arc<SheetCache>,
    pub emulation: Emulation,
    pub limits: Arc<Limits>,
    /// No script runs, so its local storage stays as it came.
    pub state: Mutex<StorageState>,
}

pub struct HtmlContext {
    session: Arc<HtmlSession>,
    last_tab: AtomicU32,
}

impl HtmlContext {
    pub fn new(session: HtmlSession, tab_base: u32) -> Self {
        Self { session: Arc::new(session), last_tab: tab_base.into() }
    }
}

fn ready<'a, T: Send + 'a>(value: T) -> Pending<'a, T> {
    Box::pin(std::future::ready(value))
}

fn refusal(what: &str) -> Fault {
    PageEngine::Html.refusal(what)
}

impl ContextBackend for HtmlContext {
    fn new_page(&self) -> Pending<'_, Result<Arc<dyn PageBackend>, Fault>> {
        let id = TabId(self.last_tab.fetch_add(1, Ordering::Relaxed) + 1);
        ready(Ok(Arc::new(HtmlPage::new(id, self.session.clone()))))
    }

    fn exchange_cookies(&self, clear: bool, set: Vec<Cookie>) -> Pending<'_, Result<Vec<Cookie>, Fault>> {
        let jar = &mut self.session.state.lock().cookies;
        jar.retain(|_| !clear);
        ready(cookies::store(jar, set).map(|()| jar.clone()))
    }

    fn restore(&self, state: StorageState) -> Pending<'_, Result<(), Fault>> {
        *self.session.state.lock() = StorageState { cookies: Vec::new(), ..state };
        ready(cookies::store(&mut self.session.state.lock().cookies, state.cookies))
    }

    fn storage_state(&self, _: bool) -> Pending<'_, Result<StorageState, Fault>> {
        ready(Ok(self.session.state.lock().clone()))
    }

    fn wipe(&self, _: Arc<dyn PageBackend>) -> Pending<'_, bool> {
        ready(false)
    }

    fn downloaded(&self, _: u64, _: String) -> Pending<'_, Result<PathBuf, Fault>> {
        ready(Err(refusal("a page's download")))
    }

    fn check_browser(&self, _: Doubt) -> Pending<'_, Result<(), Fault>> {
        ready(Ok(()))
    }

    fn discard_downloads(&self, _: u64) {}
}
