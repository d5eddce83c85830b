//! Monitors: making, changing and removing them. Only the key that made one, or an admin, sees it.

mod batch;
mod definition;
mod schedule;
mod scheduler;
mod suite;
mod turn;

use std::{path::Path, sync::Arc};

use serde_json::{Map, Value, json};
use tabwarden_jobs::{Monitor, NewMonitor, Store, now_ms, with_scheme};

use self::definition::{edited, from_table, has_other_rows, has_other_schedule};
pub use self::{
    definition::{Definition, kind_of},
    scheduler::Turns,
};
use crate::{
    Hub, MAIN,
    keys::Key,
    refusal::{Refusal, Result},
};

impl Hub {
    pub(crate) async fn monitor(&self, key: &Key, name: &str) -> Result<Monitor> {
        let wanted = name.to_owned();
        let monitor = self.stores.with(move |store| Ok(store.monitor_named(&wanted)?)).await?;
        monitor.filter(|it| key.sees(Some(&it.owner))).ok_or_else(|| Refusal::unknown("monitor", name))
    }

    /// Refuses now what would fail every turn. It may block.
    fn check_monitor(&self, store: &Store, definition: &Definition, folder: Option<&Path>) -> Result<()> {
        definition.check(folder)?;
        tabwarden_jobs::check_settings(&self.options.settings.narrowed(&self.asked_by(definition)?))
            .map_err(Refusal::bad)?;
        let of = |field: &'static str| move |refusal| Refusal::bad(format!("`{field}`: {refusal}"));
        for url in definition.receivers()? {
            self.notifier.check(&url, folder.is_some()).map_err(of("notify"))?;
        }
        let sitemap = definition.sitemap.as_ref().map(ToString::to_string);
        for (field, address) in [("check", &definition.check), ("url", &definition.url), ("sitemap", &sitemap)] {
            let typed = address.as_deref().filter(|address| !address.contains("{{"));
            if let Some(address) = typed {
                let url = with_scheme(address).parse().map_err(Refusal::bad).map_err(of(field))?;
                self.notifier.check(&url, false).map_err(of(field))?;
            }
        }
        match definition.is_suite() {
            true => suite::check(self, definition, folder),
            false => self.check_batch(store, definition, folder),
        }
    }

    fn save_monitor(
        &self,
        store: &mut Store,
        (owner, folder): (&str, Option<&Path>),
        fields: Value,
        old: Option<&Monitor>,
    ) -> Result<Monitor> {
        let definition = Definition::read(&fields)?;
        self.check_monitor(store, &definition, folder)?;
        if old.is_none() && store.count_monitors()? >= Monitor::MOST {
            return Err(Refusal::new(429, format!("this server has {} monitors; remove some", Monitor::MOST)));
        }
        let starts_afresh = old.is_some_and(|old| has_other_rows(&old.definition, &fields));
        let saved = store.save_monitor(&NewMonitor {
            owner: owner.to_owned(),
            folder: folder.map(|folder| folder.to_string_lossy().into_owned()),
            is_paused: definition.paused,
            due_ms: definition.schedule()?.first(now_ms()),
            is_rescheduled: starts_afresh || old.is_some_and(|old| has_other_schedule(&old.definition, &fields)),
            starts_afresh,
            name: definition.name,
            definition: fields,
        })?;
        if starts_afresh {
            self.turns.stop(saved.key);
        }
        self.turns.wake();
        Ok(saved)
    }

    pub(crate) async fn create_monitor(self: &Arc<Self>, key: &Key, given: Map<String, Value>) -> Result<Monitor> {
        self.check_open()?;
        let (_turn, hub, owner) = (self.editing.lock().await, self.clone(), key.name.clone());
        let fields = edited(&Value::Null, given);
        let create = move |store: &mut Store| {
            if let Some(other) = store.monitor_named(fields["name"].as_str().unwrap_or_default())? {
                return Err(Refusal::new(409, format!("a monitor is named {}; choose another name", other.name)));
            }
            hub.save_monitor(store, (&owner, None), fields, None)
        };
        self.stores.with(create).await
    }

    pub(crate) async fn change_monitor(
        self: &Arc<Self>,
        key: &Key,
        name: &str,
        given: Map<String, Value>,
    ) -> Result<Monitor> {
        let (_turn, hub) = (self.editing.lock().await, self.clone());
        let mut old = self.monitor(key, name).await?;
        if let (1, Some(&Value::Bool(is_paused))) = (given.len(), given.get("paused"))
            && (old.folder.is_none() || self.has_table_for(&old))
        {
            let pause = move |store: &mut Store| {
                store.pause_monitor(&old, is_paused)?;
                hub.turns.wake();
                Ok(Monitor { is_paused, ..old })
            };
            return self.stores.with(pause).await;
        }
        if old.folder.is_some() {
            return Err(from_settings_file(&old));
        }
        if given.get("name").is_some_and(|new| new != name) {
            return Err(Refusal::bad("a monitor keeps its `name`; make another, and remove this one"));
        }
        old.definition["paused"] = old.is_paused.into();
        let fields = edited(&old.definition, given);
        self.stores.with(move |store| hub.save_monitor(store, (&old.owner, None), fields, Some(&old))).await
    }

    pub(crate) async fn remove_monitor(&self, key: &Key, name: &str) -> Result<()> {
        let _turn = self.editing.lock().await;
        let monitor = self.monitor(key, name).await?;
        if self.has_table_for(&monitor) {
            return Err(from_settings_file(&monitor));
        }
        let removed = monitor.key;
        self.stores.with(move |store| Ok(store.remove_monitor(&monitor)?)).await?;
        self.turns.stop(removed);
        Ok(())
    }

    /// The turn comes as soon as none is running, paused or not.
    pub(crate) async fn run_monitor(&self, key: &Key, name: &str) -> Result<()> {
        self.check_open()?;
        let monitor = self.monitor(key, name).await?;
        self.stores.with(move |store| Ok(store.ask_for_turn(&monitor)?)).await?;
        self.turns.wake();
        Ok(())
    }

    pub(crate) fn has_table_for(&self, monitor: &Monitor) -> bool {
        monitor.folder.is_some() && self.options.settings.monitor.contains_key(&monitor.name)
    }

    /// Stores the monitors of the settings file. One that it no longer has is paused, so that its history stays.
    pub fn load_monitors(&self, store: &mut Store) -> Result<()> {
        for (name, table) in &self.options.settings.monitor {
            let (mut fields, old) = (from_table(name, json!(table.fields)), store.monitor_named(name)?);
            if old.as_ref().is_some_and(|old| old.folder.is_none()) {
                return Err(Refusal::bad(format!(
                    "[monitor.{name}]: the API has made one of that name; choose another"
                )));
            }
            fields["paused"] = fields.get("paused").cloned().unwrap_or(false.into());
            let by_hand =
                old.as_ref().filter(|old| old.definition["paused"] == fields["paused"]).map(|it| it.is_paused);
            let saved = self.save_monitor(store, (MAIN, Some(&table.folder)), fields, old.as_ref());
            let saved = saved.map_err(|refusal| Refusal::bad(format!("[monitor.{name}]: {refusal}")))?;
            by_hand.map(|is_paused| store.pause_monitor(&saved, is_paused)).transpose()?;
        }
        let is_withdrawn =
            |it: &Monitor| it.folder.is_some() && !self.has_table_for(it) && it.definition["paused"] != true;
        for Monitor { name, owner, folder, mut definition, due_ms, .. } in
            store.monitors(Some(MAIN))?.into_iter().filter(is_withdrawn)
        {
            (self.options.say)(&format!("note: the settings no longer have [monitor.{name}], so it is paused"));
            definition["paused"] = true.into();
            let folder = folder.map(|folder| folder.to_string_lossy().into_owned());
            let (is_paused, is_rescheduled, starts_afresh) = (true, false, false);
            store.save_monitor(&NewMonitor {
                name,
                owner,
                folder,
                definition,
                is_paused,
                due_ms,
                is_rescheduled,
                starts_afresh,
            })?;
        }
        Ok(())
    }
}

fn from_settings_file(Monitor { name, .. }: &Monitor) -> Refusal {
    Refusal::new(409, format!("this monitor comes from the settings file; change [monitor.{name}] there, and restart"))
}
