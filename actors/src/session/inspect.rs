//! What a session tells an onlooker. The user's own tabs are shown only while a script holds them.

use actix::prelude::*;
use tabwarden_browser::Page;
use tabwarden_protocol::{
    inspect::{SessionView, TabView},
    syscall::TabId,
};

use super::Session;

/// The view's `id` is left to the asker.
#[derive(Message)]
#[rtype("SessionView")]
pub struct DescribeSession;

#[derive(Message)]
#[rtype("Option<Page>")]
pub struct PageOf(pub TabId);

impl Session {
    fn shown_pages(&self) -> impl Iterator<Item = &Page> {
        let is_shown = |page: &&Page| !page.is_users() || self.ledger.lock().holder(page.id()).is_some();
        self.tabs.values().map(|entry| &entry.tab.page).filter(is_shown)
    }
}

impl Handler<DescribeSession> for Session {
    type Result = MessageResult<DescribeSession>;

    fn handle(&mut self, DescribeSession: DescribeSession, _: &mut Context<Self>) -> Self::Result {
        let view = |page: &Page| {
            let (id, url, ledger) = (page.id(), page.url(), self.ledger.lock());
            TabView { id, url, holder: ledger.holder(id).map(|(who, _)| who), waiters: ledger.waiters(id) }
        };
        let mut guests: Vec<_> = self.members.keys().copied().collect();
        guests.sort_unstable();
        let tabs = self.shown_pages().map(view).collect();
        MessageResult(SessionView { id: 0, isolation: self.isolation, guests, tabs })
    }
}

impl Handler<PageOf> for Session {
    type Result = Option<Page>;

    fn handle(&mut self, PageOf(tab): PageOf, _: &mut Context<Self>) -> Self::Result {
        self.shown_pages().find(|page| page.id() == tab).cloned()
    }
}
