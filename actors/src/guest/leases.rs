//! The tabs that an execution holds, and how it finds and takes others.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
    time::Duration,
};

use tabwarden_protocol::{Code, Fault, syscall::TabId};
use tracing::Span;

use super::{contexts::Contexts, execution::Execution};
use crate::{
    call::CallContext,
    lease::{HeldTab, Tab},
    session::{ListTabs, OpenTab, TabPurpose, context_of},
    target::{PageOp, Start},
};

pub struct Leases {
    execution: Rc<Execution>,
    contexts: Rc<Contexts>,
    /// What a missing `tabId` means.
    pub default: RefCell<Option<Tab>>,
    held: RefCell<HashMap<TabId, HeldTab>>,
    were_used: Cell<bool>,
    /// The tab of the last call that ended, and that of the last one that failed, with its code.
    last_used: Cell<Option<TabId>>,
    last_failed: RefCell<Option<(TabId, Code)>>,
}

/// Closes a new tab that the script will never be told of.
pub struct CloseOnDrop<'a>(pub Option<&'a HeldTab>);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.map(HeldTab::close);
    }
}

impl Leases {
    pub fn new(execution: Rc<Execution>, contexts: Rc<Contexts>) -> Self {
        let (default, held, were_used, last_used, last_failed) = Default::default();
        Self { execution, contexts, default, held, were_used, last_used, last_failed }
    }

    pub fn default_tab(&self) -> Option<Tab> {
        self.default.borrow().clone()
    }

    pub fn held(&self, id: TabId) -> Option<HeldTab> {
        self.held.borrow().get(&id).cloned()
    }

    /// Those that show a web page, the oldest first.
    pub fn held_pages(&self) -> Vec<HeldTab> {
        let is_shown =
            |held: &&HeldTab| held.tab.page.close_reason().is_none() && held.tab.page.url().starts_with("http");
        let mut tabs: Vec<_> = self.held.borrow().values().filter(is_shown).cloned().collect();
        tabs.sort_by_key(HeldTab::id);
        tabs
    }

    pub fn note_call(&self, tab: TabId, fault: Option<&Fault>) {
        self.last_used.set(Some(tab));
        if let Some(fault) = fault {
            self.last_failed.replace(Some((tab, fault.code.clone())));
        }
    }

    /// The page on which a call failed with this code, or else the one that was used last.
    pub fn page_to_blame(&self, code: Option<&Code>) -> Option<HeldTab> {
        let failed = self.last_failed.borrow().as_ref().filter(|(_, own)| Some(own) == code).map(|(tab, _)| *tab);
        let suspicion = |tab: &HeldTab| (Some(tab.id()) == failed, Some(tab.id()) == self.last_used.get());
        self.held_pages().into_iter().max_by_key(suspicion)
    }

    pub fn were_used(&self) -> bool {
        self.were_used.get()
    }

    fn hold(&self, tab: HeldTab) -> HeldTab {
        self.were_used.set(true);
        let mut held = self.held.borrow_mut();
        held.retain(|_, held| held.tab.page.close_reason().is_none());
        held.insert(tab.id(), tab.clone());
        tab
    }

    /// The tabs of a context, and which of them is active.
    pub async fn list(&self, context: Option<u32>) -> Result<(Vec<Tab>, Option<TabId>), Fault> {
        self.contexts.ask(context, ListTabs(self.execution.holder.id)).await?
    }

    pub async fn open_blank(&self, context: Option<u32>, purpose: TabPurpose) -> Result<HeldTab, Fault> {
        let open = OpenTab { who: self.execution.holder.id, purpose, span: Span::current() };
        let tab = self.contexts.ask(context, open).await??;
        let mut unannounced = CloseOnDrop(Some(&tab));
        let timeout = Duration::from_millis(self.execution.limits().navigation_ms);
        let cx = CallContext::internal("a new tab", timeout, self.execution.closed.clone());
        tab.run(Start, &cx).await.map_err(|fault| match fault.code == Code::SYS_TIMEOUT {
            true => {
                Fault::new(Code::TAB_CRASHED, "a new tab did not answer; the machine may be overloaded").transient()
            }
            false => fault,
        })?;
        unannounced.0 = None;
        Ok(self.hold(tab.clone()))
    }

    /// A tab of this session, leased or not.
    pub async fn find(&self, id: Option<TabId>) -> Result<Tab, Fault> {
        let tab = match id.map_or_else(|| self.default_tab(), |id| Some(self.held(id)?.tab)) {
            Some(tab) => Some(tab),
            None => self.list(id.and_then(context_of)).await?.0.into_iter().find(|tab| Some(tab.page.id()) == id),
        };
        let unknown = || format!("this session has no tab {}; sys.tabs.list() gives its tabs", id.unwrap_or(TabId(0)));
        let tab = tab.ok_or_else(|| Fault::new(Code::NEED_PAGE, unknown()))?;
        tab.page.close_reason().map_or(Ok(tab), Err)
    }

    /// With `queues`, it waits for a tab that another execution holds.
    pub async fn acquire(&self, id: Option<TabId>, queues: bool, cx: &CallContext) -> Result<HeldTab, Fault> {
        let tab = self.find(id).await?;
        if let Some(held) = self.held(tab.page.id()) {
            return Ok(held);
        }
        let tab = tab.acquire(self.execution.holder.clone(), queues, cx).await?;
        tab.run(Start, cx).await?;
        Ok(self.hold(tab))
    }

    /// Runs an operation through the tab's lease, which it takes if it is free.
    pub async fn run<Op: PageOp>(&self, id: Option<TabId>, op: Op, cx: &CallContext) -> Result<Op::Output, Fault> {
        self.acquire(id, false, cx).await?.run(op, cx).await
    }

    pub async fn release(&self, id: Option<TabId>) -> Result<TabId, Fault> {
        let tab = self.find(id).await?;
        self.held.borrow_mut().remove(&tab.page.id());
        tab.release(self.execution.holder.id);
        Ok(tab.page.id())
    }
}
