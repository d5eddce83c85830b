//! What the attempts of one plan have in common: idle guest processes and pooled connections.

use std::{collections::HashMap, time::Duration};

use tabwarden_egress::{Client, Egress, Route};
use tokio::time::Instant;

use crate::guest::GuestProcess;

pub const IDLE_LIFETIME: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct PlanCache {
    processes: Vec<(GuestProcess, Instant)>,
    clients: HashMap<Route, (Client, Instant)>,
}

impl PlanCache {
    pub fn client(&mut self, route: &Route, egress: &Egress) -> Client {
        let new_client = || (egress.client(route.clone()), Instant::now());
        let (client, last_used) = self.clients.entry(route.clone()).or_insert_with(new_client);
        *last_used = Instant::now();
        client.clone()
    }

    pub fn take_process(&mut self) -> Option<GuestProcess> {
        std::iter::from_fn(|| self.processes.pop()).find_map(|(mut process, _)| process.is_alive().then_some(process))
    }

    pub fn keep_process(&mut self, process: GuestProcess) {
        self.processes.push((process, Instant::now()));
    }

    /// Drops what has lain idle, and says whether anything is left.
    pub fn drop_idle(&mut self) -> bool {
        self.processes.retain(|(_, since)| since.elapsed() < IDLE_LIFETIME);
        self.clients.retain(|_, (_, since)| since.elapsed() < IDLE_LIFETIME);
        !(self.processes.is_empty() && self.clients.is_empty())
    }
}
