//! What a session tells the dashboard. The user's own tabs are shown only while a script holds them.

use std::{sync::Arc, time::Duration};

use actix::prelude::*;
use tabwarden_browser::{PageBackend, PageCommand};
use tabwarden_protocol::{
    inspect::{SessionView, TabView},
    syscall::TabId,
};
use tokio::time::Instant;

use super::Session;

const PREVIEW_TIMEOUT: Duration = Duration::from_secs(3);

/// The view's `id` is left to the asker.
#[derive(Message)]
#[rtype("SessionView")]
pub struct DescribeSession;

/// A picture of a tab, as a JPEG in base64.
#[derive(Message)]
#[rtype("Option<String>")]
pub struct Preview(pub TabId);

impl Session {
    fn shown_pages(&self) -> impl Iterator<Item = &Arc<dyn PageBackend>> {
        let is_shown =
            |page: &&Arc<dyn PageBackend>| !page.is_users() || self.ledger.lock().holder(page.id()).is_some();
        self.tabs.values().map(|entry| &entry.page).filter(is_shown)
    }
}

impl Handler<DescribeSession> for Session {
    type Result = MessageResult<DescribeSession>;

    fn handle(&mut self, DescribeSession: DescribeSession, _: &mut Context<Self>) -> Self::Result {
        let view = |page: &Arc<dyn PageBackend>| {
            let (id, url, ledger) = (page.id(), page.url(), self.ledger.lock());
            TabView { id, url, holder: ledger.holder(id).map(|(who, _)| who), waiters: ledger.waiters(id) }
        };
        let mut guests: Vec<_> = self.members.keys().copied().collect();
        guests.sort_unstable();
        let tabs = self.shown_pages().map(view).collect();
        MessageResult(SessionView { id: 0, isolation: self.scope.isolation(), guests, tabs })
    }
}

impl Handler<Preview> for Session {
    type Result = ResponseFuture<Option<String>>;

    fn handle(&mut self, Preview(tab): Preview, _: &mut Context<Self>) -> Self::Result {
        let page = self.shown_pages().find(|page| page.id() == tab).cloned();
        Box::pin(
            async move { page?.run(PageCommand::Preview, Instant::now() + PREVIEW_TIMEOUT).await.ok()?.decode().ok()? },
        )
    }
}
