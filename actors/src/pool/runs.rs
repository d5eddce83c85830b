//! What the attempts of one run have in common: idle workers, pooled connections and kept sessions.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use actix::{Actor, Addr, WeakAddr};
use tabwarden_egress::{Client, Route};
use tabwarden_protocol::{Attempt, Isolation, StorageState};

use super::{Pool, Services};
use crate::{
    guest::Worker,
    session::{Network, Session},
};

const IDLE_LIFETIME: Duration = Duration::from_secs(20);
/// A run has sessions for each proxy and saved state that its attempts bring.
const MAX_KEPT_SESSIONS: usize = 64;

/// A session that outlives its executions, with what an attempt must have in common with it.
#[derive(Clone)]
pub struct KeptSession {
    route: Route,
    state: Option<Arc<StorageState>>,
    address: Addr<Session>,
}

/// Where an attempt runs.
pub struct Venue {
    pub session: Addr<Session>,
    pub network: Network,
    /// A wiped session, which is to be given back.
    pub borrowed: Option<KeptSession>,
}

#[derive(Default)]
pub struct Run {
    workers: Vec<(Worker, Instant)>,
    clients: HashMap<Route, (Client, Instant)>,
    /// The shared sessions, and the wiped ones that no attempt has. The least recently used comes first.
    shared: Vec<KeptSession>,
    wiped: Vec<(KeptSession, Instant)>,
}

impl Run {
    pub fn venue_for(&mut self, attempt: &Attempt, services: &Arc<Services>, pool: WeakAddr<Pool>) -> Venue {
        let Attempt { plan, identity, .. } = attempt;
        let route = Route { policy: plan.policy.clone(), upstream: identity.proxy.clone(), insecure: plan.insecure };
        let new_client = || (services.egress.client(route.clone()), Instant::now());
        let (client, last_used) = self.clients.entry(route.clone()).or_insert_with(new_client);
        *last_used = Instant::now();
        let network = Network { route: route.clone(), client: client.clone() };

        let isolation = match plan.isolation {
            _ if services.browser.connect.is_some() || plan.session.is_some() => Isolation::Shared,
            _ if attempt.alone => Isolation::Fresh,
            isolation => isolation,
        };
        let start = || {
            let address = Session::new(services.clone(), pool, route.clone(), attempt, isolation).start();
            KeptSession { address, route: route.clone(), state: identity.state.clone() }
        };
        let suits = |kept: &KeptSession| {
            kept.address.connected() && (plan.session.is_some() || kept.route == route && kept.state == identity.state)
        };
        let kept = match isolation {
            Isolation::Fresh => start(),
            Isolation::Wiped => {
                let found = self.wiped.iter().position(|(kept, _)| suits(kept));
                found.map_or_else(start, |position| self.wiped.remove(position).0)
            }
            Isolation::Shared => {
                let found = self.shared.iter().position(suits);
                let kept = found.map_or_else(start, |position| self.shared.remove(position));
                self.shared.push(kept.clone());
                self.shared.drain(..self.shared.len().saturating_sub(MAX_KEPT_SESSIONS));
                kept
            }
        };
        Venue { session: kept.address.clone(), network, borrowed: (isolation == Isolation::Wiped).then_some(kept) }
    }

    pub fn keep_session(&mut self, session: KeptSession) {
        self.wiped.push((session, Instant::now()));
        self.wiped.drain(..self.wiped.len().saturating_sub(MAX_KEPT_SESSIONS));
    }

    pub fn take_worker(&mut self) -> Option<Worker> {
        std::iter::from_fn(|| self.workers.pop()).find_map(|(mut worker, _)| worker.is_alive().then_some(worker))
    }

    pub fn keep_worker(&mut self, worker: Worker) {
        self.workers.push((worker, Instant::now()));
    }

    /// Drops what has lain idle, and says whether anything is left.
    pub fn tidy(&mut self) -> bool {
        self.workers.retain(|(_, since)| since.elapsed() < IDLE_LIFETIME);
        self.clients.retain(|_, (_, since)| since.elapsed() < IDLE_LIFETIME);
        self.wiped.retain(|(_, since)| since.elapsed() < IDLE_LIFETIME);
        !(self.workers.is_empty() && self.clients.is_empty() && self.shared.is_empty() && self.wiped.is_empty())
    }
}
