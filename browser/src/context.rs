//! A browser context and the pages that appear in it.

use crate::PageStatus;
use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use chromiumoxide_cdp::cdp::browser_protocol::{
    browser::{BrowserContextId, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams},
    target::{CreateTargetParams, DisposeBrowserContextParams},
};
use parking_lot::Mutex;
use serde::Deserialize;
use tabwarden_config::Limits;
use tabwarden_protocol::{Code, Cookie, Emulation, Fault, PageEngine, Pending, StorageState, syscall::TabId};
use tokio::time::timeout;
use url::Url;

use crate::{
    ContextBackend, Page, PageBackend,
    cdp_browser::{Contexts, TargetInfo},
    downloads::Downloads,
    health::{Doubt, Health},
    page::{Redirects, Workers},
    transport::Session,
};

const MAX_REMEMBERED_ORIGINS: usize = 256;

/// What a context needs from the session that owns it. No method may wait.
pub trait ContextHooks: Send + Sync {
    /// Why the guard did not connect to `url`, which the browser is never told.
    fn explain(&self, url: &Url) -> Option<Fault>;
    /// A page appeared that `new_page` did not ask for. It is held until `Page::start`, `leave_to_user` or `close`.
    fn opened(&self, opened: Opened);
    /// The browser went away.
    fn lost(&self, why: &Fault);
}

pub struct Opened {
    pub page: Arc<dyn PageBackend>,
    pub opener: Option<Arc<dyn PageBackend>>,
}

pub struct ContextOptions {
    pub engine: PageEngine,
    pub emulation: Emulation,
    pub limits: Arc<Limits>,
    pub insecure: bool,
    /// It will be wiped for another job.
    pub is_wiped: bool,
    /// Its tabs are numbered from the one after this.
    pub tab_base: u32,
    /// Kept until the context is gone from the browser, and with it whatever it owns, such as the guard's port.
    pub hooks: Arc<dyn ContextHooks>,
}

#[derive(Default)]
struct Pages {
    by_target: HashMap<String, Page>,
    last_id: u32,
    /// How many `new_page` calls await the id of their target, and the pages that may be theirs.
    creating: usize,
    unclaimed: Vec<Page>,
    /// The page that last asked for a new tab, and whether for a URL. Chromium names no opener for a Ctrl-click.
    last_opener: Option<(String, bool)>,
}

pub(crate) struct ContextState {
    pub browser: Session,
    /// `None` for the user's own context.
    pub id: Option<BrowserContextId>,
    pub options: ContextOptions,
    pub health: Option<Arc<Health>>,
    pub downloads: Downloads,
    pub origins: Mutex<BTreeSet<String>>,
    /// The browser may hold what a wipe would leave: HTTP credentials, or permissions.
    pub is_unwipeable: AtomicBool,
    pub workers: Mutex<Workers>,
    pub redirects: Mutex<Redirects>,
    pages: Mutex<Pages>,
}

/// Dropping it disposes of the context, which also stops a page that is stuck in a loop.
pub(crate) struct Context {
    pub(crate) state: Arc<ContextState>,
    registry: Arc<Contexts>,
}

impl Context {
    pub(crate) fn new(
        browser: Session,
        registry: Arc<Contexts>,
        id: Option<String>,
        folder: Option<&Path>,
        health: Option<Arc<Health>>,
        options: ContextOptions,
    ) -> Self {
        let key = id.clone().unwrap_or_default();
        let id = id.map(BrowserContextId::from);
        if let Some(folder) = folder {
            browser.send(SetDownloadBehaviorParams {
                browser_context_id: id.clone(),
                download_path: Some(folder.to_string_lossy().into_owned()),
                events_enabled: Some(true),
                ..SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::AllowAndName)
            });
        }
        let downloads = Downloads::new(folder.map(Path::to_owned).unwrap_or_default());
        let pages = Mutex::new(Pages { last_id: options.tab_base, ..Pages::default() });
        let state = Arc::new(ContextState {
            browser,
            id,
            options,
            health,
            downloads,
            origins: Mutex::default(),
            is_unwipeable: AtomicBool::new(false),
            workers: Mutex::default(),
            redirects: Mutex::default(),
            pages,
        });
        registry.0.insert(key, Arc::downgrade(&state));
        Self { state, registry }
    }

    pub async fn new_page(&self) -> Result<Page, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Created {
            target_id: String,
        }

        let state = &self.state;
        if state.options.engine != PageEngine::Chromium && state.pages.lock().last_id > state.options.tab_base {
            return Err(state.options.engine.refusal("a second tab, or the local storage of a profile"));
        }
        state.pages.lock().creating += 1;
        let _creating = Creating(state);
        let create =
            CreateTargetParams { browser_context_id: state.id.clone(), ..CreateTargetParams::new("about:blank") };
        let Created { target_id } = state.browser.send(create).decode().await?;
        let mut pages = state.pages.lock();
        let position = pages.unclaimed.iter().position(|page| page.target_id() == target_id);
        let page = position.map(|position| pages.unclaimed.swap_remove(position));
        page.ok_or_else(|| Fault::new(Code::TAB_CRASHED, "a new tab went away at once").transient())
    }
}

impl ContextBackend for Context {
    fn new_page(&self) -> Pending<'_, Result<Arc<dyn PageBackend>, Fault>> {
        Box::pin(async { Ok(Arc::new(self.new_page().await?) as _) })
    }

    fn exchange_cookies(&self, clear: bool, set: Vec<Cookie>) -> Pending<'_, Result<Vec<Cookie>, Fault>> {
        Box::pin(async move {
            if clear {
                self.clear_cookies().await?;
            }
            self.set_cookies(&set).await?;
            self.cookies().await
        })
    }

    fn restore(&self, state: StorageState) -> Pending<'_, Result<(), Fault>> {
        Box::pin(async move { self.restore(&state.cookies, &state.origins).await })
    }

    fn storage_state(&self, with_databases: bool) -> Pending<'_, Result<StorageState, Fault>> {
        Box::pin(self.storage_state(with_databases))
    }

    fn wipe(&self, page: Arc<dyn PageBackend>) -> Pending<'_, bool> {
        Box::pin(async move {
            let Some(page) = Page::behind(&*page) else { return false };
            self.wipe(page).await
        })
    }

    fn downloaded(&self, holder: u64, id: String) -> Pending<'_, Result<PathBuf, Fault>> {
        Box::pin(async move { self.downloaded(holder, &id).await })
    }

    fn check_browser(&self, doubt: Doubt) -> Pending<'_, Result<(), Fault>> {
        Box::pin(async move {
            let Some(health) = &self.state.health else { return Ok(()) };
            health.check(doubt).await
        })
    }

    fn discard_downloads(&self, holder: u64) {
        self.discard_downloads(holder);
    }
}

struct Creating<'a>(&'a ContextState);

impl Drop for Creating<'_> {
    fn drop(&mut self) {
        let mut pages = self.0.pages.lock();
        pages.creating -= 1;
        let strays = if pages.creating == 0 { std::mem::take(&mut pages.unclaimed) } else { Vec::new() };
        drop(pages);
        for page in strays {
            self.0.options.hooks.opened(Opened { page: Arc::new(page), opener: None });
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let state = self.state.clone();
        self.registry.0.remove(state.id.as_ref().map_or("", |id| id.as_ref()));
        let disposed = state.id.clone().map(|id| state.browser.send(DisposeBrowserContextParams::new(id)));
        state.end_pages(&Fault::new(Code::NEED_PAGE, "the tab's session has ended"));
        if let (Some(disposed), Ok(runtime)) = (disposed, tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move {
                // A Chromium that takes longer is killed for not answering. A Lightpanda is stuck in this very page.
                let is_light = state.options.engine != PageEngine::Chromium;
                let is_gone = timeout(Duration::from_secs(if is_light { 2 } else { 60 }), disposed).await;
                if is_light && !matches!(is_gone, Ok(Ok(_))) {
                    state.browser.close_connection();
                }
                state.downloads.discard(&state, |_| true);
            });
        }
    }
}

impl ContextState {
    pub fn attached(self: &Arc<Self>, session: Session, info: TargetInfo) {
        let mut pages = self.pages.lock();
        // A script's own session on a page is announced too.
        if pages.by_target.contains_key(&info.target_id) {
            return;
        }
        let ours = info.opener_id.is_none() && pages.creating > 0 && matches!(info.url.as_str(), "" | "about:blank");
        let (last_opener, loading) = if ours { None } else { pages.last_opener.take() }.unzip();
        let opener = info.opener_id.clone().or(last_opener).and_then(|id| pages.by_target.get(&id).cloned());
        pages.last_id += 1;
        let page = Page::attach(self.clone(), TabId(pages.last_id), session, &info, loading.unwrap_or(false));
        pages.by_target.insert(info.target_id, page.clone());
        if ours {
            return pages.unclaimed.push(page);
        }
        drop(pages);
        self.options.hooks.opened(Opened { page: Arc::new(page), opener: opener.map(|opener| Arc::new(opener) as _) });
    }

    /// Puts a page with a new id in the place of the one that had its tab.
    pub fn replace(&self, make: impl FnOnce(TabId) -> Page) -> Page {
        let mut pages = self.pages.lock();
        pages.last_id += 1;
        let page = make(TabId(pages.last_id));
        pages.by_target.insert(page.target_id().to_owned(), page.clone());
        page
    }

    pub fn expect_popup(&self, opener: &str, url: &str) {
        self.pages.lock().last_opener = Some((opener.to_owned(), url.starts_with("http")));
    }

    pub fn visited(&self, url: &str) {
        let mut origins = self.origins.lock();
        if let Ok(url) = crate::web_url(url)
            && url.has_host()
            && origins.len() < MAX_REMEMBERED_ORIGINS
        {
            origins.insert(url.origin().ascii_serialization());
        }
    }

    pub fn pages(&self) -> Vec<Page> {
        self.pages.lock().by_target.values().cloned().collect()
    }

    pub fn forget(&self, target_id: &str) {
        self.pages.lock().by_target.remove(target_id);
    }

    pub fn lose(&self, why: &Fault) {
        self.end_pages(why);
        self.options.hooks.lost(why);
    }

    fn end_pages(&self, why: &Fault) {
        for page in self.pages() {
            page.end(why.clone());
        }
    }
}
