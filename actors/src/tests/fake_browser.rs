//! A browser with no process, whose pages answer at once or never.

use std::sync::{
    Arc, OnceLock, Weak,
    atomic::{AtomicU32, Ordering},
};

use actix::prelude::*;
use parking_lot::Mutex;
use serde_json::Value;
use tabwarden_browser::{
    Arrival, ContextBackend, ContextOptions, Destination, Doubt, EvalTarget, Holder, Navigate, PageBackend,
    PageCommand, PageFetch, PageInfo, PageOutput, PageStatus,
};
use tabwarden_protocol::{
    Code, Cookie, Fault, Pending, StorageState,
    syscall::{FrameState, PageCall, TabId},
};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::browser::{BrowserHandle, OpenContext, lost};

/// As the `code` of `eval`.
pub const NEVER_ENDS: &str = "never ends";

/// What all fake browsers of a test have made and done.
#[derive(Default)]
pub struct FakeBrowsers {
    running: Mutex<Vec<CancellationToken>>,
    contexts: Mutex<Vec<Weak<FakeContext>>>,
    pages: Mutex<Vec<Weak<FakePage>>>,
    /// What pages were told to do, in order.
    pub log: Mutex<Vec<String>>,
}

impl FakeBrowsers {
    pub fn launch(self: &Arc<Self>) -> BrowserHandle {
        let over = CancellationToken::new();
        self.running.lock().push(over.clone());
        BrowserHandle {
            address: FakeBrowser(self.clone()).start().recipient(),
            process_id: Default::default(),
            guard: None,
            over,
        }
    }

    pub fn kill(&self) {
        self.running.lock().drain(..).for_each(|browser| browser.cancel());
        self.pages.lock().iter().filter_map(Weak::upgrade).for_each(|page| page.discard(lost()));
        self.contexts.lock().iter().filter_map(Weak::upgrade).for_each(|context| context.options.hooks.lost(&lost()));
    }

    /// The contexts and the pages that anything still refers to.
    pub fn alive(&self) -> (usize, usize) {
        let contexts = self.contexts.lock().iter().filter_map(Weak::upgrade).count();
        (contexts, self.pages.lock().iter().filter_map(Weak::upgrade).count())
    }

    pub fn contexts_made(&self) -> usize {
        self.contexts.lock().len()
    }
}

struct FakeBrowser(Arc<FakeBrowsers>);

impl Actor for FakeBrowser {
    type Context = Context<Self>;
}

impl Handler<OpenContext> for FakeBrowser {
    type Result = Result<Arc<dyn ContextBackend>, Fault>;

    fn handle(&mut self, OpenContext { options, .. }: OpenContext, _: &mut Context<Self>) -> Self::Result {
        let (all, last_tab) = (self.0.clone(), options.tab_base.into());
        let context =
            Arc::new(FakeContext { all, options, last_tab, cookies: Mutex::default(), pages: Mutex::default() });
        self.0.contexts.lock().push(Arc::downgrade(&context));
        Ok(context)
    }
}

struct FakeContext {
    all: Arc<FakeBrowsers>,
    options: ContextOptions,
    last_tab: AtomicU32,
    cookies: Mutex<Vec<Cookie>>,
    pages: Mutex<Vec<Weak<FakePage>>>,
}

fn ready<'a, T: Send + 'a>(value: T) -> Pending<'a, T> {
    Box::pin(std::future::ready(value))
}

fn unsupported<'a, T: Send + 'a>() -> Pending<'a, Result<T, Fault>> {
    ready(Err(Fault::new(Code::UNSUPPORTED, "the fake browser cannot do that")))
}

impl Drop for FakeContext {
    fn drop(&mut self) {
        self.pages.lock().iter().filter_map(Weak::upgrade).for_each(|page| (page as Arc<dyn PageBackend>).close());
    }
}

impl ContextBackend for FakeContext {
    fn new_page(&self) -> Pending<'_, Result<Arc<dyn PageBackend>, Fault>> {
        let id = TabId(self.last_tab.fetch_add(1, Ordering::Relaxed) + 1);
        let mut all_pages = self.all.pages.lock();
        let page = Arc::new(FakePage {
            all: self.all.clone(),
            id,
            target_id: all_pages.len().to_string(),
            url: Mutex::new("about:blank".into()),
            close_reason: OnceLock::new(),
            closed: CancellationToken::new(),
        });
        all_pages.push(Arc::downgrade(&page));
        self.pages.lock().push(Arc::downgrade(&page));
        ready(Ok(page))
    }

    fn exchange_cookies(&self, clear: bool, set: Vec<Cookie>) -> Pending<'_, Result<Vec<Cookie>, Fault>> {
        let mut cookies = self.cookies.lock();
        cookies.retain(|_| !clear);
        cookies.extend(set);
        ready(Ok(cookies.clone()))
    }

    fn restore(&self, state: StorageState) -> Pending<'_, Result<(), Fault>> {
        *self.cookies.lock() = state.cookies;
        ready(Ok(()))
    }

    fn storage_state(&self, _: bool) -> Pending<'_, Result<StorageState, Fault>> {
        ready(Ok(StorageState { cookies: self.cookies.lock().clone(), origins: Vec::new() }))
    }

    fn wipe(&self, _: Arc<dyn PageBackend>) -> Pending<'_, bool> {
        ready(false)
    }

    fn downloaded(&self, _: u64, _: String) -> Pending<'_, Result<std::path::PathBuf, Fault>> {
        unsupported()
    }

    fn check_browser(&self, _: Doubt) -> Pending<'_, Result<(), Fault>> {
        ready(Ok(()))
    }

    fn discard_downloads(&self, _: u64) {}
}

struct FakePage {
    all: Arc<FakeBrowsers>,
    id: TabId,
    target_id: String,
    url: Mutex<String>,
    close_reason: OnceLock<Fault>,
    closed: CancellationToken,
}

/// Logs the end of an operation that was stopped.
struct Unfinished<'a>(&'a FakePage);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.0.log("stopped");
    }
}

impl FakePage {
    fn log(&self, what: &str) {
        self.all.log.lock().push(format!("tab {}: {what}", self.id));
    }
}

impl PageStatus for FakePage {
    fn id(&self) -> TabId {
        self.id
    }

    fn target_id(&self) -> &str {
        &self.target_id
    }

    fn url(&self) -> String {
        self.url.lock().clone()
    }

    fn frames(&self) -> Vec<FrameState> {
        Vec::new()
    }

    fn is_users(&self) -> bool {
        false
    }

    fn is_stale(&self) -> bool {
        false
    }

    fn describe(&self) -> Pending<'_, PageInfo> {
        ready(PageInfo::default())
    }

    fn attention(&self) -> Pending<'_, u64> {
        ready(0)
    }

    fn close_reason(&self) -> Option<Fault> {
        self.close_reason.get().cloned()
    }

    fn closed(&self) -> Pending<'_, Fault> {
        Box::pin(async {
            self.closed.cancelled().await;
            self.close_reason().unwrap()
        })
    }
}

impl PageBackend for FakePage {
    fn admit(&self, _: Arc<Holder>, _: Option<&dyn PageBackend>) {}

    fn start(&self) -> Pending<'static, Result<(), Fault>> {
        ready(Ok(()))
    }

    fn leave_to_user(&self) {}

    fn vacate(&self) -> Pending<'_, bool> {
        self.log("vacated");
        ready(true)
    }

    fn recycle(&self) -> Option<Arc<dyn PageBackend>> {
        None
    }

    fn discard(&self, why: Fault) {
        let _ = self.close_reason.set(why);
        self.closed.cancel();
    }

    fn navigate(&self, navigate: Navigate, _: Instant) -> Pending<'_, Result<Arrival, Fault>> {
        if let Destination::Url { url, .. } = navigate.to {
            self.log(url.as_str());
            *self.url.lock() = url.into();
        }
        ready(Ok(Arrival { response: None, brought: Default::default() }))
    }

    fn run(&self, command: PageCommand, _: Instant) -> Pending<'_, Result<PageOutput, Fault>> {
        let code = match command {
            PageCommand::Call(PageCall::Eval(eval)) => eval.code.unwrap_or_default(),
            PageCommand::Focus => "focus".to_owned(),
            PageCommand::Screenshot(_) => "screenshot".to_owned(),
            _ => return unsupported(),
        };
        Box::pin(async move {
            self.log(&code);
            if code == NEVER_ENDS {
                let _unfinished = Unfinished(self);
                std::future::pending::<()>().await;
            }
            Ok(PageOutput::of(self.url()))
        })
    }

    fn fetch(&self, _: Value, _: EvalTarget, _: Instant) -> Pending<'_, Result<PageFetch, Fault>> {
        unsupported()
    }
}
