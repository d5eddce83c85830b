//! Connections of other people's DevTools clients. Each is a run of one job, which waits its turn as any does.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tabwarden_config::Settings;
use tabwarden_gateway::{Connection, Relay};
use tabwarden_jobs::{Caller, Purpose, Run, RunSpec, Source};
use tabwarden_protocol::{Input, Program, SessionOwner, SessionRef, json::to_json};
use tokio::time::timeout;

use super::Hub;
use crate::{
    keys::{Key, random_text},
    refusal::{Refusal, Result},
};

const SOURCE: &str = "// The program is the client's own. The trace has its commands.";

struct Open {
    owner: String,
    connection: Arc<Connection>,
    session: SessionOwner,
}

#[derive(Default)]
pub(super) struct Connections(Mutex<HashMap<String, Open>>);

impl Connections {
    pub fn find(&self, id: &str) -> Option<(SessionRef, Arc<Connection>)> {
        self.0.lock().get(id).map(|open| (open.session.reference(), open.connection.clone()))
    }
}

impl Hub {
    /// Gives the run, and its browser once there is room.
    pub(crate) async fn connect(
        self: &Arc<Self>,
        key: &Key,
        name: String,
        trace_parent: Option<String>,
    ) -> Result<(Run, Relay)> {
        self.check_open()?;
        if self.options.settings.offline == Some(true) {
            return Err(Refusal::new(409, "this server is offline, and a client's browser has no cache"));
        }
        let id = random_text();
        let (connection, mut relay) = Connection::new(self.options.gateway.clone(), self.options.local.clone());
        {
            let mut open = self.connections.0.lock();
            if open.values().filter(|open| open.owner == key.name).count() as u64 >= self.limits.sessions {
                return Err(Refusal::new(429, self.limits.sessions().exceeded("this key's connections would have")));
            }
            open.insert(
                id.clone(),
                Open { owner: key.name.clone(), connection: connection.clone(), session: Default::default() },
            );
        }
        let caller = Caller {
            key: key.name.clone(),
            grants: key.grants.clone(),
            purpose: Purpose::Connection { id: id.clone() },
        };
        let program = Program::script("DevTools connection", SOURCE);
        let spec = RunSpec { caller: Some(caller), trace_parent, ..RunSpec::new(program, Settings::default()) };
        let (hub, (stored, run)) = (self.clone(), tokio::sync::oneshot::channel());
        self.spawn(async move {
            let (own, source) = (hub.clone(), Source::Rows(vec![to_json(&Input::new())]));
            let run = hub.stores.with(move |store| own.store_run(store, &spec, Some(&name), source)).await;
            let driven = run.as_ref().ok().cloned();
            drop(stored.send(run));
            if let Some(run) = driven {
                hub.drive_now(&run).await;
            }
            hub.connections.0.lock().remove(&id);
        });
        let run = run.await.map_err(Refusal::unavailable)??;
        let (limit, connection) = (self.limits.connection_wait_ms(), Arc::downgrade(&{ connection }));
        let handed = match timeout(Duration::from_millis(limit.value), &mut relay).await {
            Ok(handed) => handed,
            Err(_) if connection.upgrade().is_none_or(|connection| connection.has_begun()) => relay.await,
            Err(_) => {
                self.command(&run, async |handle| handle.cancel(None).await).await?;
                return Err(Refusal::new(429, limit.exceeded("the wait for a free browser")));
            }
        };
        let why = || self.trouble().unwrap_or_else(|| format!("run {} has ended before it had a browser", run.id));
        let relay = handed.map_err(|_| Refusal::unavailable(why()))?.map_err(Refusal::unavailable)?;
        Ok((run, relay))
    }
}
