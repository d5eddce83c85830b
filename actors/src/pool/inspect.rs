//! Answers for an onlooker: a snapshot of the actors, and a look at a tab.

use std::{sync::atomic::Ordering, time::Duration};

use actix::prelude::*;
use futures_util::future::join_all;
use tabwarden_protocol::{
    inspect::{SessionView, Snapshot},
    syscall::TabId,
};
use tokio::time::Instant;

use super::Pool;
use crate::{
    guest::DescribeGuest,
    session::{DescribeSession, PageOf},
};

const PICTURE_TIMEOUT: Duration = Duration::from_secs(3);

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
        let (capacity, browsers) = (self.capacity.load(Ordering::Relaxed), self.browsers.views());
        let sessions = self
            .services
            .sessions
            .all()
            .into_iter()
            .map(async |(id, session)| Some(SessionView { id, ..session.send(DescribeSession).await.ok()? }));
        let sessions = join_all(sessions);
        let guests = join_all(self.services.guests.all().into_iter().map(|(_, guest)| guest.send(DescribeGuest)));
        Box::pin(async move {
            let (sessions, guests) = tokio::join!(sessions, guests);
            let (sessions, guests) = (sessions.into_iter().flatten().collect(), guests.into_iter().flatten().collect());
            Snapshot { capacity, browsers, sessions, guests, workers: Vec::new() }
        })
    }
}

impl Handler<TakePicture> for Pool {
    type Result = ResponseFuture<Option<String>>;

    fn handle(&mut self, TakePicture { session, tab }: TakePicture, _: &mut Context<Self>) -> Self::Result {
        let page = self.services.sessions.find(session).map(|session| session.send(PageOf(tab)));
        Box::pin(async move { page?.await.ok()??.glimpse(Instant::now() + PICTURE_TIMEOUT).await })
    }
}
