//! The tab that a missing `tabId` means. It is opened, and given the job's page, when a call first needs that.

use std::{cell::RefCell, rc::Rc, sync::Arc};

use actix::Addr;
use futures_util::future::join_all;
use tabwarden_browser::{Destination, PageCommand, PageStatus, Until};
use tabwarden_protocol::{Attempt, Code, Fault, FirstPage, syscall::TabNeed};
use tokio::sync::Mutex;
use url::Url;

use super::navigation::{IfNoPage, Navigator};
use crate::{
    call::{CallContext, ExecutionId},
    lease::Tab,
    session::{KeptTab, ListTabs, Session, SetKeptTab, TabPurpose, session_failed},
};

pub struct DefaultTab {
    navigator: Rc<Navigator>,
    session: Addr<Session>,
    /// What a kept session has for a default tab, until a call needs it.
    kept: RefCell<Option<Tab>>,
    /// Whether it has had its first page. The lock is fair, so calls pass it in their order.
    has_begun: Mutex<bool>,
}

/// The tab that a kept session gives each of its scripts as the default one.
pub async fn find_kept(who: ExecutionId, attempt: &Attempt, session: &Addr<Session>) -> Result<Option<Tab>, Fault> {
    if !attempt.session.is_kept() {
        return Ok(None);
    }
    let kept = session.send(KeptTab).await.map_err(|_| session_failed())?;
    if kept.is_some() || attempt.plan.first_page != FirstPage::Front {
        return Ok(kept);
    }
    let (mut tabs, _) = session.send(ListTabs(who)).await.map_err(|_| session_failed())??;
    tabs.retain(|tab| tab.page.url().starts_with("http"));
    let attention = join_all(tabs.iter().map(|tab| tab.page.attention())).await;
    let front = tabs.into_iter().zip(attention).max_by_key(|(_, attention)| *attention);
    let no_page = || Fault::new(Code::NEED_PAGE, "the browser shows no web page; open one there, or give --url");
    front.map(|(tab, _)| Some(tab)).ok_or_else(no_page)
}

impl DefaultTab {
    pub fn new(navigator: Rc<Navigator>, session: Addr<Session>, kept: Option<Tab>) -> Self {
        Self { navigator, session, kept: kept.into(), has_begun: Mutex::default() }
    }

    /// A failure ends the attempt, since a script that caught it would report an empty page as data.
    pub async fn prepare(&self, need: TabNeed) -> Result<(), Fault> {
        let Navigator { execution, leases } = &*self.navigator;
        let mut has_begun = self.has_begun.lock().await;
        let loads = !*has_begun && matches!(need, TabNeed::AnyPage | TabNeed::WebPage);
        let is_wanted =
            |url: &&str| loads && execution.attempt.plan.first_page != FirstPage::Blank && !url.trim().is_empty();
        let url = execution.page.url.as_deref().filter(is_wanted).map(|url| execution.loadable(url));
        let url = url.transpose().map_err(|fault| execution.fail(fault))?;
        if leases.default_tab().is_none() {
            if need == TabNeed::WebPage && url.is_none() && self.kept.borrow().is_none() {
                let advice = "give the job a URL with --url or a `url` column, or call sys.tabs.navigate first";
                return Err(Fault::new(Code::NEED_PAGE, format!("there is no page to work on; {advice}")));
            }
            self.open().await.map_err(|fault| execution.fail(fault))?;
        }
        *has_begun |= need != TabNeed::Prepare;
        self.show(url).await.map_err(|fault| execution.fail(fault))
    }

    fn context(&self, what: &str) -> CallContext {
        let execution = &self.navigator.execution;
        CallContext::internal(what, execution.page.load_timeout, execution.closed.clone())
    }

    async fn open(&self) -> Result<(), Fault> {
        let Navigator { execution, leases } = &*self.navigator;
        let is_kept = execution.attempt.session.is_kept();
        let held = match self.kept.take() {
            Some(kept) => leases.acquire(Some(kept.page.id()), true, &self.context("the session's tab")).await?,
            None => leases.open_blank(None, if is_kept { TabPurpose::Kept } else { TabPurpose::Default }).await?,
        };
        if is_kept {
            self.session.do_send(SetKeptTab(held.id()));
        }
        self.end_on_crash(held.tab.page.clone());
        leases.default.replace(Some(held.tab));
        Ok(())
    }

    /// Loads `url`, or with none makes sure that a recycled tab does not show the last execution's page.
    async fn show(&self, url: Option<Url>) -> Result<(), Fault> {
        let leases = &self.navigator.leases;
        if let Some(url) = url {
            let cx = self.context(url.as_str());
            let navigation = (0, Destination::Url { url, referer: None }, Until::Ready);
            self.navigator.load(None, navigation, IfNoPage::Resolve, &cx).await.map_err(|fault| {
                if fault.code == Code::WAIT_TIMEOUT { Fault { code: Code::NAVIGATION_FAILED, ..fault } } else { fault }
            })?;
        }
        if leases.default_tab().is_some_and(|tab| tab.page.is_stale()) {
            leases.run(None, PageCommand::ClearStale, &self.context("a blank page")).await?;
        }
        Ok(())
    }

    pub fn crash(&self) -> Option<Fault> {
        self.navigator.leases.default_tab()?.page.close_reason().filter(Fault::is_tab_crash)
    }

    fn end_on_crash(&self, page: Arc<dyn PageStatus>) {
        let execution = &self.navigator.execution;
        let (abort, closed) = (execution.abort.clone(), execution.closed.clone());
        actix::spawn(async move {
            if let Some(fault) = closed.run_until_cancelled(page.closed()).await.filter(Fault::is_tab_crash) {
                abort.end(fault);
            }
        });
    }
}
