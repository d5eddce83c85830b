//! An execution's tabs: the default one, the leases that it holds, and the `tabs.*` calls.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    time::Duration,
};

use actix::Addr;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tabwarden_browser::{Destination, Page, Until, web_url};
use tabwarden_protocol::{Code, Fault, syscall::*, wire::CallId};
use tokio::{
    sync::{Mutex, oneshot},
    time::{Instant, timeout_at},
};
use tracing::Span;
use url::Url;

use super::{execution::Execution, own_page::IfNoPage};
use crate::{
    call::{CallContext, ExecutionId, internal},
    lease::{Acquire, Lease, Relay, Release, Withdraw},
    ledger::Token,
    session::{Focus, ListTabs, OpenTab, Purpose, SetHome, Tab, context_of},
    target::PageOp,
};

/// What a call needs of the default tab.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefaultUse {
    /// It sets the tab up for what is loaded later.
    Prepare,
    /// It loads a page of its own instead of `input.url`.
    Replace,
    AnyPage,
    /// A blank tab is of no use to it.
    WebPage,
}

#[derive(Default)]
pub struct Tabs {
    default: RefCell<Option<Tab>>,
    /// What a kept session has for a default tab, until a call needs it.
    home: RefCell<Option<Tab>>,
    /// Whether the default tab has had its first page. The lock is fair, so calls pass it in their order.
    default_begun: Mutex<bool>,
    held: RefCell<HashMap<TabId, (Tab, Token)>>,
    were_used: Cell<bool>,
}

impl Tabs {
    pub fn with_home(home: Option<Tab>) -> Self {
        Self { home: home.into(), ..Self::default() }
    }

    pub fn default_page(&self) -> Option<Page> {
        self.default.borrow().as_ref().map(|tab| tab.page.clone())
    }

    /// The page that a failure most likely concerns: the newest that the execution holds.
    pub fn latest_page(&self) -> Option<Page> {
        let held = self.held.borrow();
        let shown = held.values().filter(|(tab, _)| tab.page.fate().is_none() && tab.page.url().starts_with("http"));
        shown.max_by_key(|(tab, _)| tab.page.id()).map(|(tab, _)| tab.page.clone())
    }

    pub fn default_crash(&self) -> Option<Fault> {
        self.default_page()?.fate().filter(|fault| fault.code == Code::TAB_CRASHED)
    }

    pub fn holds(&self, id: TabId) -> bool {
        self.held.borrow().contains_key(&id)
    }

    pub fn held_ids(&self) -> Vec<TabId> {
        self.held.borrow().keys().copied().collect()
    }

    pub fn were_used(&self) -> bool {
        self.were_used.get()
    }

    fn hold(&self, tab: Tab, token: Token) -> (Tab, Token) {
        self.were_used.set(true);
        let mut held = self.held.borrow_mut();
        held.retain(|_, (tab, _)| tab.page.fate().is_none());
        held.insert(tab.page.id(), (tab.clone(), token));
        (tab, token)
    }
}

/// A place in a lease's queue, given up when its call ends.
struct Waiting<'a> {
    reply: oneshot::Receiver<Result<Token, Fault>>,
    lease: &'a Addr<Lease>,
    who: ExecutionId,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.reply.close();
        self.lease.do_send(Withdraw(self.who));
    }
}

/// Closes a new tab that the script will never be told of.
struct Unannounced<'a>(Option<&'a Page>);

impl Drop for Unannounced<'_> {
    fn drop(&mut self) {
        self.0.map(Page::close);
    }
}

/// Why a tab's actors did not answer.
fn silenced(page: &Page) -> Fault {
    page.fate().unwrap_or_else(|| internal(Code::TAB_CRASHED, "lease on the tab"))
}

impl Execution {
    pub fn loadable(&self, url: &str) -> Result<Url, Fault> {
        let url = web_url(url)?;
        if url.has_host() {
            self.services.egress.check(&self.network.route, &url, &self.witness)?;
        }
        Ok(url)
    }

    /// Opens the default tab and loads `input.url` in it, as far as the call needs. A failure ends the attempt, since
    /// a script that caught it would report an empty page as data.
    pub async fn prepare_default_tab(&self, id: CallId, wanted: DefaultUse) -> Result<(), Fault> {
        let mut begun = self.tabs.default_begun.lock().await;
        let loads = !*begun && matches!(wanted, DefaultUse::AnyPage | DefaultUse::WebPage);
        let own_url = self.page.url.as_deref().filter(|url| loads && !url.trim().is_empty());
        let url = own_url.map(|url| self.loadable(url)).transpose().map_err(|fault| self.fail(fault))?;
        let timeout = self.page.load_timeout;
        let context = |what: &str| {
            let (deadline, what, cancel) = (Instant::now() + timeout, what.into(), self.closed.clone());
            CallContext { id, deadline, timeout, keeps_own_time: true, what, cancel, span: Span::current() }
        };
        if self.tabs.default_page().is_none() {
            let is_kept = self.attempt.plan.session.is_some();
            let opened = match self.tabs.home.take() {
                Some(home) => self.acquire(Some(home.page.id()), true, &context("the session's tab")).await,
                None if wanted == DefaultUse::WebPage && url.is_none() => {
                    let advice = "give the job a URL with --url or a `url` column, or call sys.tabs.navigate first";
                    return Err(Fault::new(Code::NEED_PAGE, format!("there is no page to work on; {advice}")));
                }
                None => self.open_blank(None, if is_kept { Purpose::Kept } else { Purpose::Default }).await,
            };
            let (tab, _) = opened.map_err(|fault| self.fail(fault))?;
            if is_kept {
                self.session.do_send(SetHome(tab.page.id()));
            }
            self.end_on_crash(tab.page.clone());
            self.tabs.default.replace(Some(tab));
        }
        *begun |= wanted != DefaultUse::Prepare;
        let deadline = Instant::now() + timeout;
        if let Some(url) = url {
            let cx = context(url.as_str());
            self.load_own_page(url, &cx).await?;
        }
        let Some(page) = self.tabs.default_page() else { return Ok(()) };
        page.leave_stale(deadline).await.map_err(|fault| self.fail(fault))
    }

    async fn load_own_page(&self, url: Url, cx: &CallContext) -> Result<(), Fault> {
        let navigation = (0, Destination::Url { url, referer: None }, Until::Ready);
        self.load(None, navigation, IfNoPage::Resolve, cx).await.map(drop).map_err(|fault| {
            self.fail(if fault.code == Code::WAIT_TIMEOUT {
                Fault { code: Code::NAVIGATION_FAILED, ..fault }
            } else {
                fault
            })
        })
    }

    fn end_on_crash(&self, page: Page) {
        let (ending, closed) = (self.ending.clone(), self.closed.clone());
        actix::spawn(async move {
            if let Some(fault) =
                closed.run_until_cancelled(page.gone()).await.filter(|fault| fault.code == Code::TAB_CRASHED)
            {
                ending.end(fault);
            }
        });
    }

    pub async fn open_blank(&self, context: Option<u32>, purpose: Purpose) -> Result<(Tab, Token), Fault> {
        let (tab, token) =
            self.ask_in(context, OpenTab { who: self.tenant.id, purpose, span: Span::current() }).await??;
        let deadline = Instant::now() + Duration::from_millis(self.limits().navigation_ms);
        let mut unannounced = Unannounced(Some(&tab.page));
        let silent =
            |_| Fault::new(Code::TAB_CRASHED, "a new tab did not answer; the machine may be overloaded").passing();
        timeout_at(deadline, tab.page.start()).await.map_err(silent)??;
        unannounced.0 = None;
        Ok(self.tabs.hold(tab.clone(), token))
    }

    /// A tab of this session, leased or not.
    pub async fn find(&self, id: Option<TabId>) -> Result<Tab, Fault> {
        let own = match id {
            Some(id) => self.tabs.held.borrow().get(&id).map(|(tab, _)| tab.clone()),
            None => self.tabs.default.borrow().clone(),
        };
        let tab = match own {
            Some(tab) => Some(tab),
            None => self
                .ask_in(id.and_then(context_of), ListTabs(self.tenant.id))
                .await??
                .0
                .into_iter()
                .find(|tab| Some(tab.page.id()) == id),
        };
        let unknown = || format!("this session has no tab {}; sys.tabs.list() gives its tabs", id.unwrap_or(TabId(0)));
        let tab = tab.ok_or_else(|| Fault::new(Code::NEED_PAGE, unknown()))?;
        tab.page.fate().map_or(Ok(tab), Err)
    }

    pub async fn acquire(&self, id: Option<TabId>, patient: bool, cx: &CallContext) -> Result<(Tab, Token), Fault> {
        let tab = self.find(id).await?;
        if let Some(held) = self.tabs.held.borrow().get(&tab.page.id()) {
            return Ok(held.clone());
        }
        let (reply, granted) = oneshot::channel();
        tab.lease.do_send(Acquire { tenant: self.tenant.clone(), patient, span: cx.span.clone(), reply });
        let mut waiting = Waiting { reply: granted, lease: &tab.lease, who: self.tenant.id };
        let still_held = |_| {
            let (id, millis) = (tab.page.id(), cx.timeout.as_millis());
            Fault::new(
                Code::TAB_LEASED,
                format!("another execution still held tab {id} after {millis} ms; `timeoutMs` allows longer"),
            )
        };
        let token = timeout_at(cx.deadline, &mut waiting.reply)
            .await
            .map_err(still_held)?
            .map_err(|_| silenced(&tab.page))??;
        tab.page.start().await?;
        Ok(self.tabs.hold(tab.clone(), token))
    }

    /// Sends an operation through the tab's lease, which it takes if it is free.
    pub async fn relay<Op: PageOp>(&self, id: Option<TabId>, op: Op, cx: &CallContext) -> Result<Op::Output, Fault> {
        let (tab, token) = self.acquire(id, false, cx).await?;
        let (reply, outcome) = oneshot::channel();
        tab.lease.do_send(Relay { token, op, cx: cx.clone(), reply });
        outcome.await.map_err(|_| silenced(&tab.page))?
    }

    pub async fn release(&self, id: Option<TabId>) -> Result<TabId, Fault> {
        let tab = self.find(id).await?;
        self.tabs.held.borrow_mut().remove(&tab.page.id());
        tab.lease.do_send(Release(self.tenant.id));
        Ok(tab.page.id())
    }

    pub async fn close_tab(&self, id: Option<TabId>, cx: &CallContext) -> Result<TabId, Fault> {
        let (Tab { page, .. }, _) = self.acquire(id, false, cx).await?;
        if page.is_users() {
            return Err(Fault::bad_input(format!(
                "tab {} is the user's own, and is never closed; release it instead",
                page.id()
            )));
        }
        page.close();
        Ok(page.id())
    }

    pub async fn focus(&self, id: Option<TabId>, cx: &CallContext) -> Result<Value, Fault> {
        let (tab, _) = self.acquire(id, false, cx).await?;
        tab.page.bring_to_front();
        self.session.do_send(Focus(tab.page.id()));
        self.describe(&tab).await
    }

    pub async fn open(&self, call: TabsOpen, cx: &CallContext) -> Result<Value, Fault> {
        let url = self.loadable(call.url.as_deref().filter(|url| !url.is_empty()).unwrap_or("about:blank"))?;
        let (tab, _) =
            self.open_blank(None, if call.keep == Some(true) { Purpose::Kept } else { Purpose::Extra }).await?;
        let mut unannounced = Unannounced(Some(&tab.page));
        if url.has_host() {
            self.navigate(Some(tab.page.id()), Destination::Url { url, referer: None }, cx).await?;
        }
        if call.active != Some(false) {
            self.session.do_send(Focus(tab.page.id()));
        }
        let described = self.describe(&tab).await?;
        unannounced.0 = None;
        Ok(described)
    }

    /// A navigation of the `tabs.*` calls.
    async fn navigate(&self, id: Option<TabId>, to: Destination, cx: &CallContext) -> Result<(), Fault> {
        self.load(id, (0, to, Until::Ready), IfNoPage::Resolve, cx).await.map(drop).map_err(|fault| {
            if fault.code == Code::WAIT_TIMEOUT { Fault { code: Code::SYS_TIMEOUT, ..fault } } else { fault }
        })
    }

    pub async fn navigate_tab(&self, call: TabsNavigate, cx: &CallContext) -> Result<Value, Fault> {
        let url = web_url(&call.url)?;
        self.navigate(call.tab_id, Destination::Url { url, referer: None }, cx).await?;
        self.describe(&self.find(call.tab_id).await?).await
    }

    pub async fn reload(&self, call: TabsReload, cx: &CallContext) -> Result<Value, Fault> {
        let reload = Destination::Reload { bypass_cache: call.bypass_cache == Some(true) };
        self.navigate(call.tab_id, reload, cx).await?;
        self.describe(&self.find(call.tab_id).await?).await
    }

    pub async fn navigate_page(&self, call: PageNavigate, cx: &CallContext) -> Result<Value, Fault> {
        let to = match (call.url, call.delta) {
            (Some(url), _) => Destination::Url { url: web_url(&url)?, referer: call.referer },
            (None, Some(delta)) => Destination::History { delta },
            (None, None) => Destination::Reload { bypass_cache: false },
        };
        let navigation = (call.frame_id.unwrap_or(0), to, Until::State(call.until));
        let arrival = self.load(call.tab_id, navigation, IfNoPage::Throw, cx).await?;
        Ok(json!({ "tabId": self.find(call.tab_id).await?.page.id(), "response": arrival.response }))
    }

    pub async fn describe(&self, tab: &Tab) -> Result<Value, Fault> {
        let (_, active) = self.ask(ListTabs(self.tenant.id)).await??;
        Ok(self.describe_page(&tab.page, active).await)
    }

    async fn describe_page(&self, page: &Page, active: Option<TabId>) -> Value {
        let mut described = describe(page, active).await;
        if let Some(id) = self.loads.lock().id_for_reads(page.id()) {
            described["loadId"] = id.into();
        }
        described
    }

    pub async fn list_tabs(&self) -> Result<Vec<Value>, Fault> {
        let (tabs, active) = self.ask(ListTabs(self.tenant.id)).await??;
        Ok(join_all(tabs.iter().map(|tab| self.describe_page(&tab.page, active))).await)
    }

    pub async fn list_targets(&self) -> Result<Vec<Value>, Fault> {
        let (tabs, _) = self.ask(ListTabs(self.tenant.id)).await??;
        let target = async |page: &Page| {
            let title = page.title().await;
            let attached = page.script_is_attached();
            json!({ "attached": attached, "type": "page", "title": title, "url": page.url(), "tabId": page.id(), "targetId": page.target_id() })
        };
        Ok(join_all(tabs.iter().map(|tab| target(&tab.page))).await)
    }

    pub async fn tab_of_target(&self, target_id: &str) -> Result<TabId, Fault> {
        let (tabs, _) = self.ask(ListTabs(self.tenant.id)).await??;
        let tab = tabs.iter().find(|tab| tab.page.target_id() == target_id).map(|tab| tab.page.id());
        tab.ok_or_else(|| {
            Fault::new(Code::NEED_PAGE, "`targetId` names no tab of this session; the action 'targets' lists them")
        })
    }

    pub async fn frames(&self, id: Option<TabId>) -> Result<Vec<Value>, Fault> {
        let describe = |frame: FrameState| {
            json!({
                "frameId": frame.frame_id,
                "parentFrameId": frame.parent_frame_id.map_or(-1, i64::from),
                "url": frame.url,
                "documentId": frame.document_id,
                "documentLifecycle": "active",
                "injectable": frame.url.starts_with("http"),
            })
        };
        Ok(self.find(id).await?.page.frames().into_iter().map(describe).collect())
    }
}

async fn describe(page: &Page, active: Option<TabId>) -> Value {
    let title = page.title().await;
    let url = page.url();
    json!({
        "id": page.id(),
        "windowId": 1,
        "groupId": -1,
        "url": url,
        "title": title,
        "active": active == Some(page.id()),
        "audible": false,
        "muted": false,
        "discarded": false,
        "pinned": false,
        "status": if page.is_loaded() { "complete" } else { "loading" },
        "injectable": url.starts_with("http"),
        "httpStatus": page.response().await.map(|response| response.status),
    })
}
