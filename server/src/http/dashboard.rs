//! The dashboard's page, and what it asks for. These routes belong to that page, and are no stable API.

use std::time::Instant;

use actix_web::{
    HttpResponse, get,
    http::{StatusCode, header},
    post,
    web::{Data, Json, Path, Query, ServiceConfig},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tabwarden_dashboards::Page;
use tabwarden_jobs::{Error, Run, RunGroup, RunHandle, RunState, Search, Store};
use tabwarden_protocol::syscall::TabId;
use tabwarden_telemetry::JobDetail;

use super::{
    Control, State,
    files::{self, Wanted},
};
use crate::refusal::{Refusal, Result};

const PAGE_OF_RUNS: u32 = 30;
const PAGE_OF_JOBS: usize = 50;

pub fn routes(routes: &mut ServiceConfig) {
    routes.service((index, overview, runs, one_run, rows, export, act, job, picture));
}

pub fn page(status: StatusCode) -> HttpResponse {
    let Page { html, policy } = Page::dashboard();
    HttpResponse::build(status)
        .content_type("text/html; charset=utf-8")
        .insert_header((header::CONTENT_SECURITY_POLICY, format!("{policy}; frame-ancestors 'none'")))
        .insert_header((header::REFERRER_POLICY, "no-referrer"))
        .body(html)
}

#[get("/")]
async fn index() -> HttpResponse {
    page(StatusCode::OK)
}

#[derive(Deserialize)]
struct Since {
    after: u64,
}

#[get("/dashboard/overview")]
async fn overview(state: Data<State>, since: Query<Since>) -> Json<Value> {
    let mut overview = state.site.status.overview(since.after);
    if let Control::Hub(hub) = &state.site.control {
        overview["server"] = json!({ "trouble": hub.trouble(), "hasModel": hub.options.model.is_some() });
    }
    Json(overview)
}

fn describe(state: &State, store: &Store, run: &Run) -> Result<Value> {
    *state.last_watched.lock() = Some(Instant::now());
    let (mut fields, running, counts) = (json!(run), store.running(run)?, run.counts);
    fields["state"] = match store.state(run) {
        RunState::Finished if counts.cancelled > 0 => "cancelled".into(),
        RunState::Finished if counts.failed > 0 && counts.completed == 0 => "failed".into(),
        RunState::Finished if counts.failed > 0 => "partly failed".into(),
        RunState::Finished => "completed".into(),
        // A server takes it up by itself.
        RunState::Stopped if run.owner.is_some() && matches!(state.site.control, Control::Hub(_)) => "queued".into(),
        other => other.to_string().into(),
    };
    fields["isControlledHere"] = match &state.site.control {
        Control::Hub(_) => run.owner.is_some(),
        Control::Run(own, _) => *own == run.id && counts.unfinished() > 0,
    }
    .into();
    (fields["running"], fields["busyMs"]) = (running.into(), run.busy_ms.into());
    fields["owner"] = run.owner.clone().into();
    Ok(fields)
}

fn find(store: &Store, id: &str) -> Result<Run> {
    store.run(id)?.ok_or_else(|| Refusal::unknown("run", id))
}

#[derive(Deserialize)]
struct Older {
    before: Option<String>,
    #[serde(default)]
    group: RunGroup,
}

#[get("/dashboard/runs")]
async fn runs(state: Data<State>, Query(older): Query<Older>) -> Result<Json<Vec<Value>>> {
    let stores = state.stores.clone();
    let list = move |store: &mut Store| {
        let found = store.recent_runs(older.group, older.before.as_deref(), PAGE_OF_RUNS)?;
        found.iter().map(|run| describe(&state, store, run)).collect()
    };
    stores.with(list).await.map(Json)
}

#[get("/dashboard/runs/{id}")]
async fn one_run(state: Data<State>, id: Path<String>) -> Result<Json<Value>> {
    let stores = state.stores.clone();
    let read = move |store: &mut Store| {
        let found = find(store, &id)?;
        Ok(json!({
            "run": describe(&state, store, &found)?,
            "causes": store.causes(&found)?,
            "engines": store.engine_use(&found)?,
            "filling": store.filling(&found)?,
            "canRetry": store.masked_spec(&found)?.check_repeatable().is_ok(),
        }))
    };
    stores.with(read).await.map(Json)
}

#[get("/dashboard/runs/{id}/jobs")]
async fn rows(state: Data<State>, id: Path<String>, Query(search): Query<Search>) -> Result<Json<Value>> {
    state
        .stores
        .with(move |store| {
            let found = store.search(&find(store, &id)?, &search, PAGE_OF_JOBS, super::rows::brief);
            found.map(|page| json!(page)).map_err(Refusal::bad)
        })
        .await
        .map(Json)
}

#[get("/dashboard/runs/{id}/results")]
async fn export(state: Data<State>, id: Path<String>, wanted: Query<Wanted>) -> Result<HttpResponse> {
    files::results(&state.stores, state.stores.with(move |store| find(store, &id)).await?, &wanted).await
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Cancel,
    Retry,
}

#[post("/dashboard/runs/{id}/{action}")]
async fn act(state: Data<State>, path: Path<(String, Action)>) -> Result<Json<u64>> {
    let (id, action) = path.into_inner();
    let find_run = move |store: &mut Store| {
        let found = find(store, &id)?;
        if matches!(action, Action::Retry) {
            store.masked_spec(&found)?.check_repeatable().map_err(|error| Refusal::new(409, error))?;
        }
        Ok(found)
    };
    let found = state.stores.with(find_run).await?;
    let give = async |handle: &RunHandle| match action {
        Action::Cancel => handle.cancel(None).await,
        Action::Retry => handle.retry_failed().await,
    };
    let given = match &state.site.control {
        Control::Hub(hub) => return hub.command(&found, give).await.map(Json),
        Control::Run(own, handle) if *own == found.id => give(handle).await,
        Control::Run(..) => Err(Error::Stopped),
    };
    given
        .map(Json)
        .map_err(|_| Refusal::new(409, format!("this run is not running here; use `tabwarden resume {}`", found.id)))
}

#[get("/dashboard/jobs/{id}")]
async fn job(state: Data<State>, id: Path<String>) -> Result<Json<JobDetail>> {
    let read = move |store: &mut Store| {
        let found = store.job(&id)?.ok_or_else(|| Refusal::unknown("job", &id))?;
        JobDetail::of(store, found).map_err(Refusal::unavailable)
    };
    state.stores.with(read).await.map(Json)
}

#[get("/dashboard/sessions/{session}/tabs/{tab}")]
async fn picture(state: Data<State>, path: Path<(u64, u32)>) -> Json<Option<String>> {
    Json(state.site.status.picture(path.0, TabId(path.1)).await)
}
