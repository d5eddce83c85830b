//! A session's browser context, which is made on first need and again after it is lost.

use std::{sync::Arc, time::Duration};

use actix::{WeakAddr, prelude::*};
use futures_util::{
    FutureExt,
    future::{LocalBoxFuture, Shared},
};
use parking_lot::Mutex;
use tabwarden_browser::{ContextBackend, ContextHooks, ContextOptions, Opened};
use tabwarden_egress::Guard;
use tabwarden_protocol::{Cause, Code, Cookie, Fault, OriginState, PageEngine, SessionScope, StorageState};
use tokio::time::timeout;
use tracing::{Instrument, Span};
use url::Url;

use super::{Session, session_failed, tabs::Appeared};
use crate::{
    browser::{OpenContext, lost},
    browser_pool::{Admit, ContextPermit},
    call::ExecutionId,
    cookies,
    html::{HtmlContext, HtmlSession},
    lightpanda::LightpandaUse,
};

const OPEN_TRIES: u32 = 3;
/// Past these, the local storage that was saved longest ago is forgotten.
const MOST_SAVED_ORIGINS: usize = 256;
const MOST_SAVED_BYTES: usize = 32 << 20;

pub(super) type Ready = Shared<LocalBoxFuture<'static, Result<Arc<dyn ContextBackend>, Fault>>>;

pub(super) struct LiveContext {
    pub ready: Ready,
}

impl LiveContext {
    pub fn context(&self) -> Option<&Arc<dyn ContextBackend>> {
        self.ready.peek()?.as_ref().ok()
    }
}

/// The context keeps this, and with it the guard's port and its permit, until the browser has disposed of it.
struct SessionHooks {
    guard: Arc<Guard>,
    session: Mutex<WeakAddr<Session>>,
    generation: u64,
    _permit: ContextPermit,
}

impl ContextHooks for SessionHooks {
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

/// Keeps the context's cookies, and the local storage of these origins, for the context after it.
#[derive(Message)]
#[rtype("Result<(), Fault>")]
pub struct SaveState(pub Vec<OriginState>);

#[derive(Message)]
#[rtype("Result<StorageState, Fault>")]
pub struct CaptureState {
    pub with_databases: bool,
}

#[derive(Message)]
#[rtype("Option<Arc<dyn ContextBackend>>")]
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
        if let Some(context) = self.context.as_ref().filter(|context| !context.ready.peek().is_some_and(Result::is_err))
        {
            return Ok(context.ready.clone());
        }
        self.generation += 1;
        let ready = match self.engine {
            PageEngine::Html => self.open_html().boxed_local(),
            _ => self.open(span.clone(), ctx.address().downgrade()).boxed_local(),
        };
        let ready = ready.shared();
        self.context = Some(LiveContext { ready: ready.clone() });
        Ok(ready)
    }

    /// The context, if there is one or if the user's own browser holds what is asked for.
    pub(super) fn existing_context(&mut self, ctx: &mut Context<Self>) -> Result<Option<Ready>, Fault> {
        let exists = self.context.is_some() || self.env.services.browser.connect.is_some();
        exists.then(|| self.context_for(None, &Span::none(), ctx)).transpose()
    }

    fn open_html(&self) -> impl Future<Output = Result<Arc<dyn ContextBackend>, Fault>> + use<> {
        let session = HtmlSession {
            services: self.env.services.clone(),
            network: self.network.clone(),
            link: self.link.clone(),
            sheets: self.sheets.clone(),
            emulation: self.emulation.clone(),
            limits: self.limits.clone(),
            state: Mutex::default(),
        };
        let (context, state) = (HtmlContext::new(session, self.tab_base), self.state.lock().clone());
        async move { context.restore(state).await.map(|()| Arc::new(context) as _) }
    }

    pub(super) fn open(
        &self,
        span: Span,
        session: WeakAddr<Self>,
    ) -> impl Future<Output = Result<Arc<dyn ContextBackend>, Fault>> + use<> {
        let (env, alone, generation, engine) = (self.env.clone(), self.alone, self.generation, self.engine);
        let (route, link) = (self.network.route.clone(), self.link.clone());
        let light = (engine == PageEngine::Lightpanda).then(|| LightpandaUse {
            plan_id: self.plan_id.clone(),
            route: route.clone(),
            emulation: self.emulation.clone(),
        });
        let (emulation, limits, state) = (self.emulation.clone(), self.limits.clone(), self.state.lock().clone());
        let (tab_base, is_wiped) = (self.tab_base, matches!(self.scope, SessionScope::Wiped(_)));
        async move {
            let mut opened = Err(lost());
            // Nothing has happened in a browser that died before we had a context, so another will do as well.
            for _ in 0..OPEN_TRIES {
                let admit = Admit { alone, light: light.clone(), limits: limits.clone() };
                let permit = env.browsers.send(admit).await.map_err(|_| session_failed())??;
                let guard = permit.guard.clone().map_or_else(|| env.services.guard(&route), Ok)?;
                guard.reopen();
                link.set_guard(guard.clone());
                let browser = permit.browser.clone();
                let hooks = Arc::new(SessionHooks {
                    guard: guard.clone(),
                    session: Mutex::new(session.clone()),
                    generation,
                    _permit: permit,
                });
                let options = ContextOptions {
                    emulation: emulation.clone(),
                    limits: limits.clone(),
                    engine,
                    insecure: route.insecure,
                    is_wiped,
                    tab_base,
                    hooks,
                };
                let open = OpenContext { proxy: guard.proxy_rules(), options, span: span.clone() };
                opened = browser.send(open).await.unwrap_or_else(|_| Err(lost()));
                if !opened.as_ref().is_err_and(|fault| fault.cause == Cause::Lost) {
                    break;
                }
            }
            let context = opened?;
            let restoring = context.restore(state).instrument(span);
            let slow = |_| Fault::new(Code::SYS_TIMEOUT, "timed out loading the saved cookies and storage").transient();
            timeout(Duration::from_millis(limits.navigation_ms), restoring).await.map_err(slow)??;
            Ok(context)
        }
    }
}

impl Handler<Lost> for Session {
    type Result = ();

    fn handle(&mut self, Lost { generation, why }: Lost, _: &mut Context<Self>) {
        if generation != self.generation {
            return;
        }
        self.scope.owner().inspect(|owner| owner.report_loss());
        (self.context, self.kept_tab) = (None, None);
        self.tabs.clear();
        self.spares.clear();
        self.ledger = Arc::default();
        for member in self.members.values().filter(|member| member.uses_browser) {
            member.abort.end(why.clone());
        }
    }
}

impl Handler<ExchangeCookies> for Session {
    type Result = ResponseFuture<Result<Vec<Cookie>, Fault>>;

    fn handle(&mut self, ExchangeCookies { clear, set }: ExchangeCookies, ctx: &mut Context<Self>) -> Self::Result {
        match self.existing_context(ctx).transpose() {
            Some(ready) => Box::pin(async move { ready?.await?.exchange_cookies(clear, set).await }),
            None => {
                let jar = &mut self.state.lock().cookies;
                if clear {
                    jar.clear();
                }
                Box::pin(std::future::ready(cookies::store(jar, set).map(|()| jar.clone())))
            }
        }
    }
}

impl Handler<SaveState> for Session {
    type Result = ResponseFuture<Result<(), Fault>>;

    fn handle(&mut self, SaveState(origins): SaveState, _: &mut Context<Self>) -> Self::Result {
        let (context, state) = (self.context.as_ref().and_then(LiveContext::context).cloned(), self.state.clone());
        Box::pin(async move {
            let Some(context) = context else { return Ok(()) };
            let cookies = context.exchange_cookies(false, Vec::new()).await?;
            let mut state = state.lock();
            state.cookies = cookies;
            for origin in origins {
                let earlier = state.origins.extract_if(.., |other| other.origin == origin.origin);
                let databases = earlier.flat_map(|earlier| earlier.databases).collect();
                state.origins.extend(Some(OriginState { databases, ..origin }).filter(|origin| !origin.is_empty()));
            }
            let size = |origin: &OriginState| {
                origin.local_storage.iter().map(|item| item.name.len() + item.value.len()).sum::<usize>()
            };
            while state.origins.len() > MOST_SAVED_ORIGINS
                || state.origins.iter().map(size).sum::<usize>() > MOST_SAVED_BYTES
            {
                state.origins.remove(0);
            }
            Ok(())
        })
    }
}

impl Handler<CaptureState> for Session {
    type Result = ResponseFuture<Result<StorageState, Fault>>;

    fn handle(&mut self, CaptureState { with_databases }: CaptureState, ctx: &mut Context<Self>) -> Self::Result {
        match self.existing_context(ctx).transpose() {
            Some(ready) => Box::pin(async move { ready?.await?.storage_state(with_databases).await }),
            None => Box::pin(std::future::ready(Ok(self.state.lock().clone()))),
        }
    }
}

impl Handler<OpenedContext> for Session {
    type Result = Option<Arc<dyn ContextBackend>>;

    fn handle(&mut self, OpenedContext: OpenedContext, _: &mut Context<Self>) -> Self::Result {
        self.context.as_ref()?.context().cloned()
    }
}
