//! What the attempts of one run have in common: idle workers, pooled connections and shared sessions.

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
/// A shared run has a session for each proxy and saved state that its attempts bring.
const MAX_SHARED_SESSIONS: usize = 64;

struct SharedSession {
    route: Route,
    state: Option<Arc<StorageState>>,
    address: Addr<Session>,
}

#[derive(Default)]
pub struct Run {
    workers: Vec<(Worker, Instant)>,
    clients: HashMap<Route, (Client, Instant)>,
    /// The least recently used comes first.
    shared: Vec<SharedSession>,
}

impl Run {
    pub fn session_for(
        &mut self,
        attempt: &Attempt,
        services: &Arc<Services>,
        pool: WeakAddr<Pool>,
    ) -> (Addr<Session>, Network) {
        let Attempt { plan, identity, .. } = attempt;
        let route = Route { policy: plan.policy.clone(), upstream: identity.proxy.clone(), insecure: plan.insecure };
        let new_client = || (services.egress.client(route.clone()), Instant::now());
        let (client, last_used) = self.clients.entry(route.clone()).or_insert_with(new_client);
        *last_used = Instant::now();
        let network = Network { route: route.clone(), client: client.clone() };

        let lasting = services.browser.connect.is_some() || plan.isolation == Isolation::Shared && !attempt.alone;
        let start = || Session::new(services.clone(), pool, route.clone(), attempt, lasting).start();
        if !lasting {
            return (start(), network);
        }
        self.shared.retain(|session| session.address.connected());
        let session =
            match self.shared.iter().position(|session| session.route == route && session.state == identity.state) {
                Some(position) => self.shared.remove(position),
                None => SharedSession { address: start(), route, state: identity.state.clone() },
            };
        let address = session.address.clone();
        self.shared.push(session);
        if self.shared.len() > MAX_SHARED_SESSIONS {
            self.shared.remove(0);
        }
        (address, network)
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
        !(self.workers.is_empty() && self.clients.is_empty() && self.shared.is_empty())
    }
}
