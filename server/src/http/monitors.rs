//! `/monitors`.

use actix_web::{
    HttpResponse, delete, get, post, put,
    web::{Data, Json, Path, Query, ReqData},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabwarden_jobs::{Monitor, Store, StoredChange, Turn, Undelivered};
use utoipa::{IntoParams, ToSchema};

use super::{DONE, Done, body::Body};
use crate::{
    Hub, Role,
    keys::Key,
    monitors::{Definition, kind_of},
    notices::origin_of,
    refusal::{Refusal, Result},
};

const LISTED_TURNS: u32 = 20;
const SHOWN_TURNS: u32 = 100;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum MonitorState {
    Up,
    Down,
    Paused,
}

/// Times are milliseconds since the epoch.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TurnView {
    due_at: u64,
    started_at: u64,
    /// Unset while it runs.
    ended_at: Option<u64>,
    /// Why it failed.
    error: Option<String>,
    changes: u64,
    /// Not in a list of monitors.
    #[serde(skip_serializing_if = "Option::is_none")]
    run_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Receiver {
    origin: String,
    notices: u64,
    error: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct MonitorView {
    success: bool,
    name: String,
    /// It is `up` until a turn has failed.
    state: MonitorState,
    /// `script`, `service`, `specs` or `check`.
    kind: &'static str,
    /// Its `every`, or its `cron` and time zone.
    schedule: String,
    /// Why its last turn failed.
    error: Option<String>,
    next_at: Option<u64>,
    last_success_at: Option<u64>,
    /// The settings file has it, so it can only be paused and run here.
    from_settings: bool,
    /// The newest first: 100 at most, and 20 in a list.
    turns: Vec<TurnView>,
    /// The notices that have not been taken yet.
    undelivered: Vec<Receiver>,
    /// Left out of a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Definition>)]
    definition: Option<Value>,
}

#[derive(Serialize, ToSchema)]
struct Monitors {
    success: bool,
    monitors: Vec<MonitorView>,
}

#[derive(Serialize, ToSchema)]
struct Changes {
    success: bool,
    /// Each has `id`, `at`, `change`, `key`, `before` and `after`.
    #[schema(value_type = Vec<Object>)]
    changes: Vec<StoredChange>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// 100 by default, and 1000 at most.
    limit: Option<u32>,
    /// A change's `id`. The list starts after it.
    before: Option<i64>,
}

impl MonitorView {
    fn of(hub: &Hub, store: &Store, mut monitor: Monitor, is_listed: bool) -> Result<Self> {
        let turn = |turn: Turn| {
            let run_id = if is_listed { None } else { store.runs_of_turn(&turn)?.into_iter().next().map(|run| run.id) };
            let Turn { due_at, started_at, ended_at, failure, changes, .. } = turn;
            Ok(TurnView { due_at, started_at, ended_at, error: failure, changes, run_id })
        };
        let turns = store.turns(&monitor, if is_listed { LISTED_TURNS } else { SHOWN_TURNS })?;
        let receiver = |Undelivered { url, count, error }| Receiver { origin: origin_of(&url), notices: count, error };
        let field = |name: &str| monitor.definition[name].as_str();
        let cron = || format!("{} ({})", field("cron").unwrap_or_default(), field("timezone").unwrap_or("UTC"));
        let schedule = field("every").map_or_else(cron, |every| format!("every {every}"));
        monitor.definition["paused"] = monitor.is_paused.into();
        Ok(Self {
            success: true,
            state: match monitor.failure {
                _ if monitor.is_paused => MonitorState::Paused,
                Some(_) => MonitorState::Down,
                None => MonitorState::Up,
            },
            kind: kind_of(&monitor.definition),
            schedule,
            next_at: Some(monitor.due_ms).filter(|_| !monitor.is_paused),
            last_success_at: monitor.success_ms,
            from_settings: hub.has_table_for(&monitor),
            turns: turns.into_iter().map(turn).collect::<Result<_>>()?,
            undelivered: store.undelivered(&monitor.subject())?.into_iter().map(receiver).collect(),
            definition: Some(monitor.definition).filter(|_| !is_listed),
            error: monitor.failure,
            name: monitor.name,
        })
    }
}

async fn view(hub: Data<Hub>, monitor: Monitor) -> Result<MonitorView> {
    // Its state and its turns must be of one moment.
    let (stores, gone) = (hub.stores.clone(), Refusal::unknown("monitor", &monitor.name));
    let read = move |store: &Store| MonitorView::of(&hub, store, store.monitor(monitor.key)?.ok_or(gone)?, false);
    stores.with(move |store| store.snapshot(|| Ok(read(store)))?).await
}

/// Make a monitor
#[utoipa::path(request_body = Definition, responses((status = 201, description = "It is stored", body = MonitorView)))]
#[post("/api/v1/monitors")]
pub async fn create_monitor(hub: Data<Hub>, key: ReqData<Key>, mut body: Body) -> Result<HttpResponse> {
    let monitor = hub.create_monitor(&key, body.json().await?).await?;
    Ok(HttpResponse::Created().json(view(hub, monitor).await?))
}

/// List this key's monitors
#[utoipa::path(responses((status = 200, body = Monitors)))]
#[get("/api/v1/monitors")]
pub async fn list_monitors(hub: Data<Hub>, key: ReqData<Key>) -> Result<Json<Monitors>> {
    let (owner, stores) = ((key.role != Role::Admin).then(|| key.name.clone()), hub.stores.clone());
    let list = move |store: &mut Store| {
        store
            .monitors(owner.as_deref())?
            .into_iter()
            .map(|monitor| MonitorView::of(&hub, store, monitor, true))
            .collect()
    };
    Ok(Json(Monitors { success: true, monitors: stores.with(list).await? }))
}

/// Read a monitor, with its latest turns
#[utoipa::path(params(("name" = String, Path)), responses((status = 200, body = MonitorView)))]
#[get("/api/v1/monitors/{name}")]
pub async fn read_monitor(hub: Data<Hub>, key: ReqData<Key>, name: Path<String>) -> Result<Json<MonitorView>> {
    let monitor = hub.monitor(&key, &name).await?;
    view(hub, monitor).await.map(Json)
}

/// Change a monitor: all of it if the body says what to run and when, and otherwise the fields that it has
#[utoipa::path(
    params(("name" = String, Path)),
    request_body(content = Object, example = json!({ "paused": true })),
    responses((status = 200, body = MonitorView)),
)]
#[put("/api/v1/monitors/{name}")]
pub async fn change_monitor(
    hub: Data<Hub>,
    key: ReqData<Key>,
    name: Path<String>,
    mut body: Body,
) -> Result<Json<MonitorView>> {
    let monitor = hub.change_monitor(&key, &name, body.json().await?).await?;
    view(hub, monitor).await.map(Json)
}

/// Remove a monitor, with its turns, their runs and its changes
#[utoipa::path(params(("name" = String, Path)), responses((status = 200, body = Done)))]
#[delete("/api/v1/monitors/{name}")]
pub async fn remove_monitor(hub: Data<Hub>, key: ReqData<Key>, name: Path<String>) -> Result<Json<Done>> {
    hub.remove_monitor(&key, &name).await.map(|()| DONE)
}

/// Have a turn now, or after the one that is running
#[utoipa::path(params(("name" = String, Path)), responses((status = 202, description = "It is asked for", body = Done)))]
#[post("/api/v1/monitors/{name}/run")]
pub async fn run_monitor(hub: Data<Hub>, key: ReqData<Key>, name: Path<String>) -> Result<HttpResponse> {
    hub.run_monitor(&key, &name).await.map(|()| HttpResponse::Accepted().json(DONE.0))
}

/// List the changes that a monitor has seen, the newest first
#[utoipa::path(params(("name" = String, Path), Paging), responses((status = 200, body = Changes)))]
#[get("/api/v1/monitors/{name}/changes")]
pub async fn list_changes(
    hub: Data<Hub>,
    key: ReqData<Key>,
    name: Path<String>,
    Query(Paging { limit, before }): Query<Paging>,
) -> Result<Json<Changes>> {
    let (monitor, most) = (hub.monitor(&key, &name).await?, limit.unwrap_or(100));
    if most > 1000 {
        return Err(Refusal::bad("`limit` is 1000 at most; go on with `before`"));
    }
    let changes = hub.stores.with(move |store| Ok(store.changes(&monitor, before, most)?)).await?;
    Ok(Json(Changes { success: true, changes }))
}
