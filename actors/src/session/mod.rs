//! The Session actor: one browser context with its guard, and the executions that use it.

mod context;
mod inspect;
mod reuse;
mod siblings;
mod tabs;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use actix::{WeakAddr, prelude::*};
use parking_lot::Mutex;
use tabwarden_browser::Holder;
use tabwarden_config::Limits;
use tabwarden_egress::EgressLog;
use tabwarden_protocol::{Attempt, Code, Emulation, Fault, PageEngine, SessionScope, StorageState, syscall::TabId};

use self::context::LiveContext;
pub use self::{
    context::{CaptureState, ExchangeCookies, OpenedContext, SaveState},
    inspect::{DescribeSession, Preview},
    siblings::{Sender, Sibling, context_of},
    tabs::{Focus, KeptTab, ListTabs, OpenTab, SetKeptTab, TabPurpose},
};
use crate::{
    browser_pool::BrowserPool,
    call::{AbortSignal, ExecutionId, internal},
    html::SheetCache,
    ledger::Ledger,
    network::{GuardLink, Network},
    registry::{Registration, Registry},
    services::Services,
};

/// What every session of an engine is made with.
#[derive(Clone)]
pub struct SessionEnv {
    pub services: Arc<Services>,
    pub browsers: Addr<BrowserPool>,
    pub registry: Registry<Session>,
}

pub struct Session {
    env: SessionEnv,
    plan_id: String,
    engine: PageEngine,
    network: Network,
    sheets: Arc<SheetCache>,
    link: Arc<GuardLink>,
    emulation: Emulation,
    tab_base: u32,
    limits: Arc<Limits>,
    alone: bool,
    scope: SessionScope,
    /// What a wipe goes back to.
    first_state: Option<Arc<StorageState>>,
    /// The cookies and storage while there is no context, and what a new context starts from.
    state: Arc<Mutex<StorageState>>,
    context: Option<LiveContext>,
    /// Counts contexts, so that news of a lost one is not taken for news of its successor.
    generation: u64,
    /// Whether anything has asked for the context since it was last wiped.
    context_used: bool,
    members: HashMap<ExecutionId, Member>,
    tabs: BTreeMap<TabId, tabs::Entry>,
    spares: Vec<reuse::Spare>,
    active: Option<TabId>,
    /// The default tab of a kept session.
    kept_tab: Option<TabId>,
    ledger: Arc<Mutex<Ledger>>,
    registration: Option<Registration<Self>>,
}

struct Member {
    holder: Arc<Holder>,
    abort: AbortSignal,
    log: EgressLog,
    uses_browser: bool,
    opening_tabs: u64,
    /// Its further contexts, which end with it.
    siblings: Vec<WeakAddr<Session>>,
}

#[derive(Message)]
#[rtype("()")]
pub struct Join {
    pub holder: Arc<Holder>,
    pub abort: AbortSignal,
    pub log: EgressLog,
}

/// Frees an execution's leases, and closes the tabs that it did not ask to keep.
#[derive(Message)]
#[rtype("()")]
pub struct Leave(pub ExecutionId);

impl Session {
    pub fn new(env: SessionEnv, (network, sheets): (Network, Arc<SheetCache>), attempt: &Attempt) -> Self {
        Self {
            // Each session has a connection of its own to the user's browser.
            alone: attempt.alone || env.services.browser.connect.is_some(),
            env,
            plan_id: attempt.plan.id.clone(),
            engine: attempt.engine,
            network,
            sheets,
            link: Arc::default(),
            emulation: attempt.plan.emulation.clone(),
            limits: attempt.plan.limits.clone(),
            scope: attempt.session.clone(),
            first_state: attempt.identity.state.clone(),
            state: Arc::new(attempt.identity.state.as_deref().cloned().unwrap_or_default().into()),
            context: None,
            generation: 0,
            context_used: false,
            members: HashMap::new(),
            tabs: BTreeMap::new(),
            spares: Vec::new(),
            active: None,
            kept_tab: None,
            tab_base: 0,
            ledger: Arc::default(),
            registration: None,
        }
    }

    /// Its cookies and storage as they were last saved.
    pub fn saved_state(&self) -> Arc<Mutex<StorageState>> {
        self.state.clone()
    }

    /// The guard sees connections, not tabs, so in a shared session they count for its newest execution.
    fn log(&self) -> EgressLog {
        self.members.iter().max_by_key(|(id, _)| **id).map(|(_, member)| member.log.clone()).unwrap_or_default()
    }

    /// For the same reason, a WebSocket gets what any of its executions has for that origin, the newest last.
    fn origin_headers(&self) -> Vec<(String, Vec<(String, String)>)> {
        let members: BTreeMap<_, _> = self.members.iter().collect();
        members.values().flat_map(|member| member.holder.origin_headers.clone()).collect()
    }

    fn members_changed(&self) {
        self.link.set_members(self.log(), self.origin_headers());
    }
}

pub fn session_failed() -> Fault {
    internal(Code::SYS_FAILED, "session")
}

impl Actor for Session {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.registration = Some(self.env.registry.register(ctx.address().downgrade()));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.scope.owner().inspect(|owner| owner.report_loss());
        for member in self.members.values() {
            member.abort.end(session_failed());
        }
    }
}

impl Handler<Join> for Session {
    type Result = ();

    fn handle(&mut self, Join { holder, abort, log }: Join, _: &mut Context<Self>) {
        self.members.insert(
            holder.id,
            Member { holder, abort, log, uses_browser: false, opening_tabs: 0, siblings: Vec::new() },
        );
        self.members_changed();
    }
}

impl Handler<Leave> for Session {
    type Result = ();

    fn handle(&mut self, Leave(who): Leave, ctx: &mut Context<Self>) {
        let siblings = self.members.remove(&who).into_iter().flat_map(|member| member.siblings);
        siblings.filter_map(|sibling| sibling.upgrade()).for_each(|sibling| sibling.do_send(Leave(who)));
        self.members_changed();
        if let Some(context) = self.context.as_ref().and_then(LiveContext::context) {
            context.discard_downloads(who);
        }
        match self.scope {
            SessionScope::Fresh => ctx.stop(),
            SessionScope::Wiped(_) => self.wipe(who, ctx),
            SessionScope::Shared(_) | SessionScope::Kept(_) => self.free_tabs(who, ctx),
        }
    }
}
