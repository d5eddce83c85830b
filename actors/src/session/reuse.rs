//! What a session that outlives an execution makes of its tabs: the default one is kept for the next execution.

use std::{sync::Arc, time::Duration};

use actix::prelude::*;
use futures_util::{
    FutureExt,
    future::{LocalBoxFuture, Shared},
};
use tabwarden_browser::PageBackend;
use tokio::time::timeout;
use tracing::Span;

use super::{Session, TabPurpose, context::LiveContext};
use crate::call::ExecutionId;

/// The last job's page goes on running in a shared session's spare tab, so it is not kept long.
const SPARE_LIFETIME: Duration = Duration::from_secs(1);

/// A tab that no execution knows, and whether it came out of its cleaning fit for use.
pub(super) struct Spare {
    pub page: Arc<dyn PageBackend>,
    pub fit: Shared<LocalBoxFuture<'static, bool>>,
}

impl Session {
    fn inherit_default_tab(&mut self, who: ExecutionId) -> Option<Arc<dyn PageBackend>> {
        let (&id, entry) =
            self.tabs.iter().find(|(_, entry)| entry.closes_with(who) && entry.purpose == TabPurpose::Default)?;
        let in_others_hands = self.ledger.lock().holder(id).is_some_and(|(holder, _)| holder != who);
        if in_others_hands || self.env.services.browser.connect.is_some() {
            return None;
        }
        let page = entry.page.recycle()?;
        self.forget_tab(id);
        Some(page)
    }

    pub(super) fn free_tabs(&mut self, who: ExecutionId, ctx: &mut Context<Self>) {
        if let Some(page) = self.inherit_default_tab(who) {
            let (cleaned, id) = (page.clone(), page.id());
            let cleaning = async move {
                let fit = cleaned.vacate().await;
                if !fit {
                    cleaned.close();
                }
                fit
            };
            self.keep_spare(page, cleaning.boxed_local().shared());
            ctx.run_later(SPARE_LIFETIME, move |session, _| {
                session.spares.extract_if(.., |spare| spare.page.id() == id).for_each(|spare| spare.page.close());
            });
        }
        for entry in self.tabs.values() {
            match entry.closes_with(who) {
                true => entry.page.close(),
                false => entry.tab.release(who),
            }
        }
    }

    fn keep_spare(&mut self, page: Arc<dyn PageBackend>, fit: Shared<LocalBoxFuture<'static, bool>>) {
        actix::spawn(fit.clone());
        self.spares.push(Spare { page, fit });
    }

    /// The next execution waits for the wipe as it would for a new context, and gets one if the wipe fails.
    pub(super) fn wipe(&mut self, who: ExecutionId, ctx: &mut Context<Self>) {
        *self.state.lock() = self.first_state.as_deref().cloned().unwrap_or_default();
        if !std::mem::take(&mut self.context_used) {
            return;
        }
        let page = self.inherit_default_tab(who);
        self.spares.clear();
        self.tabs.clear();
        self.active = None;
        let context = self.context.take().and_then(|context| context.context().cloned());
        let (Some(page), Some(context), Some(guard)) = (page, context, self.link.guard()) else {
            self.ledger = Arc::default();
            return;
        };

        guard.shut();
        let (state, patience) = (self.state.lock().clone(), Duration::from_millis(self.limits.navigation_ms));
        let (wiped, kept, reopened) = (context.clone(), page.clone(), guard);
        let wiping = async move {
            let clean = wiped.wipe(kept).await;
            reopened.reopen();
            clean && matches!(timeout(patience, wiped.restore(state)).await, Ok(Ok(())))
        };
        let fit = wiping.boxed_local().shared();
        self.keep_spare(page, fit.clone());
        let another = self.open(Span::none(), ctx.address().downgrade());
        let ready = async move {
            if fit.await {
                return Ok(context);
            }
            drop(context);
            another.await
        };
        self.context = Some(LiveContext { ready: ready.boxed_local().shared() });
    }
}
