//! A session's tabs: those that executions open, their popups, and the user's own.

use std::sync::Arc;

use actix::prelude::*;
use tabwarden_browser::{Opened, PageBackend};
use tabwarden_protocol::{Fault, syscall::TabId};
use tracing::{Instrument, Span};

use super::{Session, reuse::Spare};
use crate::{
    call::{ExecutionId, aborted},
    lease::{HeldTab, Tab},
    ledger::Grant,
    target::{TabGone, Target},
};

/// Kept tabs outlive their job's limit, so a session has one too, as a multiple of that.
const SESSION_TABS_PER_JOB_TAB: u64 = 16;

pub(super) struct Entry {
    pub tab: Tab,
    /// The session owns the page, so it may close or recycle it whoever holds it.
    pub page: Arc<dyn PageBackend>,
    opened_by: Option<ExecutionId>,
    pub purpose: TabPurpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TabPurpose {
    Default,
    Extra,
    /// It outlives the execution that opened it.
    Kept,
}

impl Entry {
    pub fn closes_with(&self, who: ExecutionId) -> bool {
        self.opened_by == Some(who) && self.purpose != TabPurpose::Kept
    }
}

/// Opens a blank tab that the execution holds.
#[derive(Message)]
#[rtype("Result<HeldTab, Fault>")]
pub struct OpenTab {
    pub who: ExecutionId,
    pub purpose: TabPurpose,
    pub span: Span,
}

/// Gives the tabs, and which of them is active.
#[derive(Message)]
#[rtype("Result<(Vec<Tab>, Option<TabId>), Fault>")]
pub struct ListTabs(pub ExecutionId);

#[derive(Message)]
#[rtype("()")]
pub struct Focus(pub TabId);

#[derive(Message)]
#[rtype("Option<Tab>")]
pub struct KeptTab;

#[derive(Message)]
#[rtype("()")]
pub struct SetKeptTab(pub TabId);

#[derive(Message)]
#[rtype("()")]
pub(super) struct Appeared(pub Opened);

impl Session {
    fn open_tabs(&self) -> impl Iterator<Item = &Entry> {
        self.tabs.values().filter(|entry| entry.tab.page.close_reason().is_none())
    }

    pub(super) fn forget_tab(&mut self, id: TabId) {
        self.tabs.remove(&id);
        if self.active == Some(id) {
            self.active = self.tabs.keys().next_back().copied();
        }
    }

    fn check_room(&self, who: ExecutionId) -> Result<(), Fault> {
        let opening = self.members.get(&who).map_or(0, |member| member.opening_tabs);
        let open = self.open_tabs().filter(|entry| entry.opened_by == Some(who)).count() as u64;
        let kept = self.open_tabs().filter(|entry| entry.purpose == TabPurpose::Kept).count() as u64;
        let limit = self.limits.tabs();
        if opening + open >= limit.value {
            Err(Fault::too_large("the job's open tabs", limit))
        } else if kept >= limit.value.saturating_mul(SESSION_TABS_PER_JOB_TAB) {
            Err(Fault::too_large(&format!("1/{SESSION_TABS_PER_JOB_TAB} of the session's kept tabs"), limit))
        } else {
            Ok(())
        }
    }

    fn adopt(
        &mut self,
        page: Arc<dyn PageBackend>,
        opened_by: Option<ExecutionId>,
        purpose: TabPurpose,
        ctx: &mut Context<Self>,
    ) -> Tab {
        let target = Target::new(page.clone(), ctx.address().downgrade().recipient()).start();
        let tab = Tab::new(page.clone(), target, self.ledger.clone());
        self.tabs.insert(tab.page.id(), Entry { tab: tab.clone(), page, opened_by, purpose });
        tab
    }

    /// Takes in a page as held by `who` from its first moment, or closes it if `who` has gone.
    fn adopt_for(
        &mut self,
        who: ExecutionId,
        opened: Opened,
        purpose: TabPurpose,
        ctx: &mut Context<Self>,
    ) -> Result<HeldTab, Fault> {
        let Opened { page, opener } = opened;
        let holder = self.members.get(&who).map(|member| member.holder.clone());
        let granted = holder.map(|holder| (holder, self.ledger.lock().request(page.id(), who, false)));
        let Some((holder, Grant::Granted(token))) = granted else {
            page.close();
            return Err(aborted("the execution ended while its tab opened"));
        };
        page.admit(holder, opener.as_deref());
        self.active.get_or_insert(page.id());
        Ok(self.adopt(page, Some(who), purpose, ctx).held_with(token))
    }
}

impl Handler<OpenTab> for Session {
    type Result = ResponseActFuture<Self, Result<HeldTab, Fault>>;

    fn handle(&mut self, OpenTab { who, purpose, span }: OpenTab, ctx: &mut Context<Self>) -> Self::Result {
        let ready = self.check_room(who).and_then(|()| self.context_for(Some(who), &span, ctx));
        self.members.entry(who).and_modify(|member| member.opening_tabs += 1);
        let spare = self.spares.pop_if(|_| purpose == TabPurpose::Default && ready.is_ok());
        let creating = async move {
            let context = ready?.await?;
            match spare {
                Some(Spare { page, fit }) if fit.clone().await && page.close_reason().is_none() => Ok(page),
                _ => context.new_page().await,
            }
        };
        let creating = creating.instrument(span);
        Box::pin(creating.into_actor(self).map(move |page, session, ctx| {
            session.members.entry(who).and_modify(|member| member.opening_tabs -= 1);
            session.adopt_for(who, Opened { page: page?, opener: None }, purpose, ctx)
        }))
    }
}

impl Handler<Appeared> for Session {
    type Result = ();

    fn handle(&mut self, Appeared(opened): Appeared, ctx: &mut Context<Self>) {
        let page = opened.page.clone();
        let holder = opened.opener.as_ref().and_then(|opener| self.ledger.lock().holder(opener.id()));
        let has_user = self.env.services.browser.has_user();
        match holder {
            Some((who, _)) if self.check_room(who).is_ok() => {
                if self.adopt_for(who, opened, TabPurpose::Extra, ctx).is_ok() {
                    drop(page.start());
                }
            }
            None if has_user => {
                page.leave_to_user();
                self.adopt(page, None, TabPurpose::Extra, ctx);
            }
            _ => page.close(),
        }
    }
}

impl Handler<ListTabs> for Session {
    type Result = ResponseActFuture<Self, Result<(Vec<Tab>, Option<TabId>), Fault>>;

    fn handle(&mut self, ListTabs(who): ListTabs, ctx: &mut Context<Self>) -> Self::Result {
        let (ready, session) = (self.existing_context(ctx), ctx.address());
        let known = self.context.as_ref().is_some_and(|context| context.context().is_some());
        let learning = async move {
            if let Some(ready) = ready?.filter(|_| !known) {
                ready.await?;
                // The user's tabs were announced while the context opened, and are ahead of this in the mailbox.
                let _ = session.send(super::OpenedContext).await;
            }
            Ok(())
        };
        Box::pin(learning.into_actor(self).map(move |learnt: Result<(), Fault>, session, _| {
            let tabs: Vec<_> = session.open_tabs().map(|entry| entry.tab.clone()).collect();
            session.members.entry(who).and_modify(|member| member.uses_browser |= !tabs.is_empty());
            learnt.map(|()| (tabs, session.active))
        }))
    }
}

impl Handler<Focus> for Session {
    type Result = ();

    fn handle(&mut self, Focus(tab): Focus, _: &mut Context<Self>) {
        self.active = Some(tab);
    }
}

impl Handler<KeptTab> for Session {
    type Result = Option<Tab>;

    fn handle(&mut self, KeptTab: KeptTab, _: &mut Context<Self>) -> Option<Tab> {
        self.open_tabs().map(|entry| &entry.tab).find(|tab| Some(tab.page.id()) == self.kept_tab).cloned()
    }
}

impl Handler<SetKeptTab> for Session {
    type Result = ();

    fn handle(&mut self, SetKeptTab(tab): SetKeptTab, _: &mut Context<Self>) {
        self.kept_tab = Some(tab);
    }
}

impl Handler<TabGone> for Session {
    type Result = ();

    fn handle(&mut self, TabGone(page): TabGone, _: &mut Context<Self>) {
        // A new context counts its tabs from the start again.
        if self.tabs.get(&page.id()).is_some_and(|entry| entry.tab.page.target_id() == page.target_id()) {
            self.forget_tab(page.id());
        }
    }
}
