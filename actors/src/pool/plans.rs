//! What the attempts of one plan have in common: the template of their guests, pooled connections and style sheets.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tabwarden_egress::{Egress, Route};
use tokio::time::Instant;

use crate::{guest::Template, html::SheetCache, network::Network};

pub const IDLE_LIFETIME: Duration = Duration::from_secs(20);

/// For one route.
pub type PlanEgress = (Network, Arc<SheetCache>);

#[derive(Default)]
pub struct PlanCache {
    pub template: Option<Arc<Template>>,
    routes: HashMap<Route, (PlanEgress, Instant)>,
}

impl PlanCache {
    pub fn egress(&mut self, route: Route, egress: &Egress) -> PlanEgress {
        let new = || {
            ((Network { client: egress.client(route.clone()), route: route.clone() }, Arc::default()), Instant::now())
        };
        let (found, last_used) = self.routes.entry(route.clone()).or_insert_with(new);
        *last_used = Instant::now();
        found.clone()
    }

    /// Drops what has lain idle, and says whether anything is left.
    pub fn drop_idle(&mut self) -> bool {
        self.routes.retain(|_, (_, since)| since.elapsed() < IDLE_LIFETIME);
        !self.routes.is_empty() || self.template.as_ref().is_some_and(|template| Arc::strong_count(template) > 1)
    }
}
