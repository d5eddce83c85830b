//! Services: step services and plain scripts that callers run by name. Any key may call one; only the key that made
//! it, or an admin, may change it.

mod folder;
mod manual;
mod steps;

use std::sync::Arc;

pub use folder::Folder;
pub use manual::manual;
use serde_json::{Value, json};
pub use steps::Edit;
use tabwarden_jobs::{NewService, SavedService, Store};
use tabwarden_protocol::{Input, InputSchema, Program, Service};

use crate::{
    Hub,
    keys::Key,
    refusal::{Refusal, Result},
};

const MOST_OF_A_KEY: u64 = 1000;

/// A plain script as a service's definition. Without a `url` in its input, a call opens `target_url`.
pub fn script_service(name: &str, script: &str, target_url: Option<&str>, description: Option<&str>) -> Value {
    let comment =
        script.lines().map_while(|line| line.trim().strip_prefix("//")).map(str::trim).collect::<Vec<_>>().join(" ");
    json!({ "name": name, "userDescription": description.unwrap_or(&comment), "targetUrl": target_url, "script": script })
}

pub fn is_enabled(service: &SavedService) -> bool {
    service.definition["config"]["enabled"] != false
}

fn input_schema(definition: &Value) -> Result<InputSchema> {
    let schema = serde_json::from_value::<Option<_>>(definition["inputSchema"].clone());
    schema.map(Option::unwrap_or_default).map_err(|error| Refusal::bad(format!("`inputSchema`: {error}")))
}

pub fn check_enabled(service: &SavedService) -> Result<()> {
    let refusal = || Refusal::new(409, format!("the service {} is disabled by its `config.enabled`", service.name));
    is_enabled(service).then_some(()).ok_or_else(refusal)
}

pub fn check_call(service: &SavedService, input: &Input) -> Result<()> {
    check_enabled(service)?;
    Ok(input_schema(&service.definition)?.check(input, |_| "give it in `input`".to_owned())?)
}

fn check_owner(key: &Key, service: &SavedService) -> Result<()> {
    let refusal = || Refusal::new(403, format!("the service {} belongs to another key", service.name));
    key.sees(Some(&service.owner)).then_some(()).ok_or_else(refusal)
}

impl Hub {
    pub(crate) async fn service(&self, name: &str) -> Result<SavedService> {
        let wanted = name.to_owned();
        self.stores
            .with(move |store| Ok(store.service(&wanted)?))
            .await?
            .ok_or_else(|| Refusal::unknown("service", name))
    }

    /// Checks one entry of an export. It may block.
    fn read_service(&self, definition: Value, owner: &str, origin: &str) -> Result<NewService> {
        let Some(name) = definition["name"].as_str().map(str::to_owned) else {
            return Err(Refusal::bad("a service is an object with a `name`, and `steps` or a `script`"));
        };
        NewService::check_name(&name).map_err(Refusal::bad)?;
        input_schema(&definition)?;
        let program: Program = match (definition["script"].as_str(), &definition["steps"]) {
            (Some(script), Value::Null) => self.checked_program(script)?,
            _ => {
                self.program(&definition["steps"].to_string())?;
                Service::from_value(definition.clone())?.program()
            }
        };
        Ok(NewService { name, owner: owner.into(), origin: origin.into(), definition, program: program.into() })
    }

    /// An entry replaces the service that has its `id` or, if neither has an `id`, its name.
    fn import_one(&self, store: &Store, key: &Key, entry: Value) -> Result<(String, u64)> {
        let mut service = self.read_service(entry, &key.name, "api")?;
        let id = service.definition["id"].as_str();
        if store.service_named(&service.name)?.is_some_and(|namesake| namesake.definition["id"].as_str() != id) {
            return Err(Refusal::new(
                409,
                format!("another service is named {}; give its `id`, or remove it", service.name),
            ));
        }
        let replaced = id.map_or_else(|| store.service_named(&service.name), |id| store.service_with_id(id))?;
        match &replaced {
            Some(old) => check_owner(key, old).map(|()| service.owner.clone_from(&old.owner))?,
            None if store.count_services(&key.name)? >= MOST_OF_A_KEY => {
                return Err(Refusal::new(429, format!("this key has {MOST_OF_A_KEY} services; remove some")));
            }
            None => {}
        }
        let version = store.save_service(&service)?;
        replaced.filter(|old| old.name != service.name).map(|old| store.remove_service(&old, "api")).transpose()?;
        Ok((service.name, version))
    }

    /// Gives each entry's name and version, or why it was left out.
    pub(crate) async fn import(self: &Arc<Self>, key: &Key, entries: Vec<Value>) -> Result<Vec<Result<(String, u64)>>> {
        if !(1..=MOST_OF_A_KEY).contains(&(entries.len() as u64)) {
            return Err(Refusal::bad(format!("an export holds 1 to {MOST_OF_A_KEY} services")));
        }
        let (_turn, hub, key) = (self.editing.lock().await, self.clone(), key.clone());
        self.stores
            .at_length(move |store| Ok(entries.into_iter().map(|entry| hub.import_one(store, &key, entry)).collect()))
            .await
    }

    async fn change_service<T: Send + 'static>(
        self: &Arc<Self>,
        key: &Key,
        name: &str,
        change: impl FnOnce(&Self, &Store, SavedService) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _turn = self.editing.lock().await;
        let (hub, service) = (self.clone(), self.service(name).await?);
        check_owner(key, &service)?;
        self.stores.with(move |store| change(&hub, store, service)).await
    }

    pub(crate) async fn remove_service(self: &Arc<Self>, key: &Key, name: &str) -> Result<()> {
        self.change_service(key, name, |_, store, service| Ok(store.remove_service(&service, "api")?)).await
    }

    /// Makes an earlier version the newest, and gives its new number.
    pub(crate) async fn restore_service(self: &Arc<Self>, key: &Key, name: &str, version: u32) -> Result<u64> {
        let restore = move |_: &Self, store: &Store, SavedService { name, owner, .. }| {
            let old = store.service_version(&name, version)?.filter(|old| old.owner == owner);
            let SavedService { definition, program, .. } =
                old.ok_or_else(|| Refusal::unknown("version", &version.to_string()))?;
            Ok(store.save_service(&NewService { name, owner, origin: "api".into(), definition, program })?)
        };
        self.change_service(key, name, restore).await
    }

    /// Gives the step that was added or changed, and all steps.
    pub(crate) async fn edit_steps(self: &Arc<Self>, key: &Key, name: &str, edit: Edit) -> Result<(Value, Value)> {
        let change = |hub: &Self, store: &Store, SavedService { mut definition, owner, .. }| {
            let steps = definition["steps"].as_array_mut();
            let step =
                edit.apply(steps.ok_or_else(|| Refusal::bad("this service is a plain script, and has no steps"))?)?;
            let edited = hub.read_service(definition, &owner, "api")?;
            store.save_service(&edited)?;
            Ok((step, edited.definition["steps"].clone()))
        };
        self.change_service(key, name, change).await
    }
}
