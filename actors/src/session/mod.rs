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
use tabwarden_browser::Tenant;
use tabwarden_config::Limits;
use tabwarden_egress::{Client, Route, Witness};
use tabwarden_protocol::{Attempt, Code, Conditions, Fault, Isolation, StorageState, syscall::TabId};

use self::context::Stage;
pub use self::{
    context::{CaptureState, ExchangeCookies, OpenedContext},
    inspect::{DescribeSession, PageOf},
    siblings::{Sibling, context_of},
    tabs::{Focus, Home, ListTabs, OpenTab, Purpose, SetHome, Tab, TabGone},
};
use crate::{
    call::{Ending, ExecutionId, internal},
    ledger::Ledger,
    pool::{Pool, Services},
    roster::Listing,
};

/// How an execution's own requests leave.
pub struct Network {
    pub route: Route,
    pub client: Client,
}

pub struct Session {
    services: Arc<Services>,
    pool: WeakAddr<Pool>,
    route: Route,
    conditions: Conditions,
    tab_base: u32,
    limits: Arc<Limits>,
    alone: bool,
    /// All but a fresh session outlive their executions.
    isolation: Isolation,
    /// What a wipe goes back to.
    first_state: Option<Arc<StorageState>>,
    /// The cookies and storage while there is no context, and what a new context starts from.
    state: StorageState,
    stage: Option<Stage>,
    /// Counts contexts, so that news of a lost one is not taken for news of its successor.
    generation: u64,
    /// Whether anything has asked for the context since it was last wiped.
    context_used: bool,
    members: HashMap<ExecutionId, Member>,
    tabs: BTreeMap<TabId, tabs::Entry>,
    spares: Vec<reuse::Spare>,
    active: Option<TabId>,
    /// The default tab of a kept session.
    home: Option<TabId>,
    ledger: Arc<Mutex<Ledger>>,
    listing: Option<Listing<Self>>,
}

struct Member {
    tenant: Arc<Tenant>,
    ending: Ending,
    witness: Witness,
    uses_browser: bool,
    opening_tabs: u64,
    /// Its further contexts, which end with it.
    siblings: Vec<WeakAddr<Session>>,
}

#[derive(Message)]
#[rtype("()")]
pub struct Join {
    pub tenant: Arc<Tenant>,
    pub ending: Ending,
    pub witness: Witness,
}

/// Frees an execution's leases, and closes the tabs that it did not ask to keep.
#[derive(Message)]
#[rtype("()")]
pub struct Leave(pub ExecutionId);

impl Session {
    pub fn new(
        services: Arc<Services>,
        pool: WeakAddr<Pool>,
        route: Route,
        attempt: &Attempt,
        isolation: Isolation,
    ) -> Self {
        Self {
            // Each session has a connection of its own to the user's browser.
            alone: attempt.alone || services.browser.connect.is_some(),
            services,
            pool,
            route,
            conditions: attempt.plan.conditions.clone(),
            limits: attempt.plan.limits.clone(),
            isolation,
            first_state: attempt.identity.state.clone(),
            state: attempt.identity.state.as_deref().cloned().unwrap_or_default(),
            stage: None,
            generation: 0,
            context_used: false,
            members: HashMap::new(),
            tabs: BTreeMap::new(),
            spares: Vec::new(),
            active: None,
            home: None,
            tab_base: 0,
            ledger: Arc::default(),
            listing: None,
        }
    }

    /// The guard sees connections, not tabs, so in a shared session they count for its newest execution.
    fn witness(&self) -> Witness {
        self.members.iter().max_by_key(|(id, _)| **id).map(|(_, member)| member.witness.clone()).unwrap_or_default()
    }

    /// For the same reason, a WebSocket gets what any of its executions has for that origin, the newest last.
    fn origin_headers(&self) -> Vec<(String, Vec<(String, String)>)> {
        let members: BTreeMap<_, _> = self.members.iter().collect();
        members.values().flat_map(|member| member.tenant.origin_headers.clone()).collect()
    }

    fn members_changed(&self) {
        if let Some(stage) = &self.stage {
            stage.guard.set_witness(self.witness());
            stage.guard.set_origin_headers(self.origin_headers());
        }
    }
}

pub fn session_failed() -> Fault {
    internal(Code::SYS_FAILED, "session")
}

impl Actor for Session {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.listing = Some(self.services.sessions.list(ctx.address().downgrade()));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        for member in self.members.values() {
            member.ending.end(session_failed());
        }
    }
}

impl Handler<Join> for Session {
    type Result = ();

    fn handle(&mut self, Join { tenant, ending, witness }: Join, _: &mut Context<Self>) {
        self.members.insert(
            tenant.id,
            Member { tenant, ending, witness, uses_browser: false, opening_tabs: 0, siblings: Vec::new() },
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
        if let Some(context) = self.stage.as_ref().and_then(Stage::context) {
            context.discard_downloads(who);
        }
        match self.isolation {
            Isolation::Fresh => ctx.stop(),
            Isolation::Wiped => self.wipe(who, ctx),
            Isolation::Shared => self.free_tabs(who, ctx),
        }
    }
}
