//! Answers for the dashboard: a snapshot of the actors, and a look at a tab.

use std::sync::atomic::Ordering;

use actix::prelude::*;
use futures_util::future::join_all;
use tabwarden_protocol::{
    inspect::{SessionView, Snapshot},
    syscall::TabId,
};

use super::Pool;
use crate::{
    browser_pool::DescribeBrowsers,
    guest::DescribeGuest,
    session::{DescribeSession, Preview},
};

#[derive(Message)]
#[rtype("Snapshot")]
pub struct TakeSnapshot;

#[derive(Message)]
#[rtype("Option<String>")]
pub struct TakePicture {
    pub session: u64,
    pub tab: TabId,
}

impl Handler<TakeSnapshot> for Pool {
    type Result = ResponseFuture<Snapshot>;

    fn handle(&mut self, TakeSnapshot: TakeSnapshot, _: &mut Context<Self>) -> Self::Result {
        let (capacity, browsers) = (self.capacity.load(Ordering::Relaxed), self.env.browsers.send(DescribeBrowsers));
        let sessions = self
            .env
            .registry
            .all()
            .into_iter()
            .map(async |(id, session)| Some(SessionView { id, ..session.send(DescribeSession).await.ok()? }));
        let sessions = join_all(sessions);
        let guests = join_all(self.guests.all().into_iter().map(|(_, guest)| guest.send(DescribeGuest)));
        Box::pin(async move {
            let (sessions, guests) = tokio::join!(sessions, guests);
            let (sessions, guests) = (sessions.into_iter().flatten().collect(), guests.into_iter().flatten().collect());
            Snapshot { capacity, browsers: browsers.await.unwrap_or_default(), sessions, guests, workers: Vec::new() }
        })
    }
}

impl Handler<TakePicture> for Pool {
    type Result = ResponseFuture<Option<String>>;

    fn handle(&mut self, TakePicture { session, tab }: TakePicture, _: &mut Context<Self>) -> Self::Result {
        let picture = self.env.registry.find(session).map(|session| session.send(Preview(tab)));
        Box::pin(async move { picture?.await.ok()? })
    }
}
