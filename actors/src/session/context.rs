//! A session's browser context, which is made on first need and again after it is lost.

use std::{sync::Arc, time::Duration};

use actix::{WeakAddr, prelude::*};
use futures_util::{
    FutureExt,
    future::{LocalBoxFuture, Shared},
};
use parking_lot::Mutex;
use tabwarden_browser::{Context as BrowserContext, ContextOptions, Opened, Overseer};
use tabwarden_egress::Guard;
use tabwarden_protocol::{Cause, Code, Cookie, Fault, StorageState};
use tokio::time::timeout;
use tracing::{Instrument, Span};
use url::Url;

use super::{Session, session_failed, tabs::Appeared};
use crate::{
    browser::{OpenContext, lost},
    call::ExecutionId,
    cookies,
    pool::{Admit, Seat},
};

const SEAT_TRIES: u32 = 3;

pub(super) type Ready = Shared<LocalBoxFuture<'static, Result<Arc<BrowserContext>, Fault>>>;

pub(super) struct Stage {
    pub guard: Arc<Guard>,
    pub ready: Ready,
}

impl Stage {
    pub fn context(&self) -> Option<&Arc<BrowserContext>> {
        self.ready.peek()?.as_ref().ok()
    }
}

/// The context keeps this, and with it the guard's port and the seat, until the browser has disposed of it.
struct Keeper {
    guard: Arc<Guard>,
    session: Mutex<WeakAddr<Session>>,
    generation: u64,
    _seat: Seat,
}

impl Overseer for Keeper {
    fn explain(&self, url: &Url) -> Option<Fault> {
        self.guard.failure(url)
    }

    fn opened(&self, opened: Opened) {
        if let Some(session) = self.session.lock().upgrade() {
            session.do_send(Appeared(opened));
        }
    }

    fn lost(&self, why: &Fault) {
        if let Some(session) = self.session.lock().upgrade() {
            session.do_send(Lost { generation: self.generation, why: why.clone() });
        }
    }
}

#[derive(Message)]
#[rtype("()")]
struct Lost {
    generation: u64,
    why: Fault,
}

/// Clears if asked, sets, and gives all cookies. It starts no browser for them.
#[derive(Message, Default)]
#[rtype("Result<Vec<Cookie>, Fault>")]
pub struct ExchangeCookies {
    pub clear: bool,
    pub set: Vec<Cookie>,
}

#[derive(Message)]
#[rtype("Result<StorageState, Fault>")]
pub struct CaptureState;

#[derive(Message)]
#[rtype("Option<Arc<BrowserContext>>")]
pub struct OpenedContext;

impl Session {
    pub(super) fn context_for(
        &mut self,
        who: Option<ExecutionId>,
        span: &Span,
        ctx: &mut Context<Self>,
    ) -> Result<Ready, Fault> {
        self.context_used = true;
        if let Some(member) = who.and_then(|who| self.members.get_mut(&who)) {
            member.uses_browser = true;
        }
        if let Some(stage) = self.stage.as_ref().filter(|stage| !stage.ready.peek().is_some_and(Result::is_err)) {
            return Ok(stage.ready.clone());
        }
        let guard = self.services.egress.guard(self.route.clone(), self.witness());
        let cannot_listen =
            |error| Fault::new(Code::SYS_FAILED, format!("the guard could not listen: {error}")).passing();
        let guard = Arc::new(guard.map_err(cannot_listen)?);
        guard.set_origin_headers(self.origin_headers());
        self.generation += 1;
        let ready = self.open(guard.clone(), span.clone(), ctx.address().downgrade()).boxed_local().shared();
        self.stage = Some(Stage { guard, ready: ready.clone() });
        Ok(ready)
    }

    /// The context, if there is one or if the user's own browser holds what is asked for.
    pub(super) fn existing_context(&mut self, ctx: &mut Context<Self>) -> Result<Option<Ready>, Fault> {
        let exists = self.stage.is_some() || self.services.browser.connect.is_some();
        exists.then(|| self.context_for(None, &Span::none(), ctx)).transpose()
    }

    pub(super) fn open(
        &self,
        guard: Arc<Guard>,
        span: Span,
        session: WeakAddr<Self>,
    ) -> impl Future<Output = Result<Arc<BrowserContext>, Fault>> + use<> {
        let (pool, alone, generation, insecure) = (self.pool.clone(), self.alone, self.generation, self.route.insecure);
        let (conditions, limits, state) = (self.conditions.clone(), self.limits.clone(), self.state.clone());
        let tab_base = self.tab_base;
        async move {
            let mut opened = Err(lost());
            // Nothing has happened in a browser that died before we had a context, so another will do as well.
            for _ in 0..SEAT_TRIES {
                let admit = Admit { alone, limits: limits.clone() };
                let seat =
                    pool.upgrade().ok_or_else(session_failed)?.send(admit).await.map_err(|_| session_failed())?;
                let browser = seat.browser.clone();
                let overseer = Arc::new(Keeper {
                    guard: guard.clone(),
                    session: Mutex::new(session.clone()),
                    generation,
                    _seat: seat,
                });
                let options = ContextOptions {
                    conditions: conditions.clone(),
                    limits: limits.clone(),
                    insecure,
                    tab_base,
                    overseer,
                };
                let open = OpenContext { proxy: guard.proxy_rules(), options, span: span.clone() };
                opened = browser.send(open).await.unwrap_or_else(|_| Err(lost()));
                if !opened.as_ref().is_err_and(|fault| fault.cause == Cause::Lost) {
                    break;
                }
            }
            let context = opened?;
            let restoring = context.restore(&state.cookies, &state.origins).instrument(span);
            let slow = |_| Fault::new(Code::SYS_TIMEOUT, "timed out loading the saved cookies and storage").passing();
            timeout(Duration::from_millis(limits.navigation_ms), restoring).await.map_err(slow)??;
            Ok(Arc::new(context))
        }
    }
}

impl Handler<Lost> for Session {
    type Result = ();

    fn handle(&mut self, Lost { generation, why }: Lost, _: &mut Context<Self>) {
        if generation != self.generation {
            return;
        }
        (self.stage, self.home) = (None, None);
        self.tabs.clear();
        self.spares.clear();
        self.ledger = Arc::default();
        for member in self.members.values().filter(|member| member.uses_browser) {
            member.ending.end(why.clone());
        }
    }
}

impl Handler<ExchangeCookies> for Session {
    type Result = ResponseFuture<Result<Vec<Cookie>, Fault>>;

    fn handle(&mut self, ExchangeCookies { clear, set }: ExchangeCookies, ctx: &mut Context<Self>) -> Self::Result {
        match self.existing_context(ctx).transpose() {
            Some(ready) => Box::pin(async move {
                let context = ready?.await?;
                if clear {
                    context.clear_cookies().await?;
                }
                context.set_cookies(&set).await?;
                context.cookies().await
            }),
            None => {
                if clear {
                    self.state.cookies.clear();
                }
                let stored = cookies::store(&mut self.state.cookies, set).map(|()| self.state.cookies.clone());
                Box::pin(std::future::ready(stored))
            }
        }
    }
}

impl Handler<CaptureState> for Session {
    type Result = ResponseFuture<Result<StorageState, Fault>>;

    fn handle(&mut self, CaptureState: CaptureState, ctx: &mut Context<Self>) -> Self::Result {
        match self.existing_context(ctx).transpose() {
            Some(ready) => Box::pin(async move { ready?.await?.storage_state().await }),
            None => Box::pin(std::future::ready(Ok(self.state.clone()))),
        }
    }
}

impl Handler<OpenedContext> for Session {
    type Result = Option<Arc<BrowserContext>>;

    fn handle(&mut self, OpenedContext: OpenedContext, _: &mut Context<Self>) -> Self::Result {
        self.stage.as_ref()?.context().cloned()
    }
}
