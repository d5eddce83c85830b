//! `/services`.

use actix_web::{
    HttpRequest, HttpResponse, delete, get, post, put,
    web::{Data, Json, Path, ReqData},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabwarden_jobs::{Run, SavedService};
use tabwarden_protocol::Input;
use utoipa::ToSchema;

use super::{DONE, Done, body::Body, openapi::Status, trace_parent};
use crate::{
    Hub,
    keys::Key,
    refusal::{Refusal, Result},
    services::{Edit, is_enabled, manual},
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Listed {
    name: String,
    display_name: String,
    target_url: Option<String>,
    enabled: bool,
    input_schema: Value,
    output_schema: Value,
    version: u64,
}

#[derive(Serialize, ToSchema)]
struct Services {
    success: bool,
    services: Vec<Listed>,
}

#[derive(Serialize, ToSchema)]
struct Saved {
    name: String,
    version: u64,
}

#[derive(Serialize, ToSchema)]
struct Skipped {
    /// The entry's place in the export, from 0.
    index: usize,
    error: String,
}

#[derive(Serialize, ToSchema)]
struct Imported {
    success: bool,
    imported: Vec<Saved>,
    skipped: Vec<Skipped>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Version {
    version: u64,
    /// `api`, `new`, `fix`, `heal`, or `file` and a file's name.
    origin: String,
    saved_at: u64,
    /// As it would be exported.
    service: Value,
}

#[derive(Serialize, ToSchema)]
struct Versions {
    success: bool,
    versions: Vec<Version>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct Call {
    #[schema(value_type = Option<Object>)]
    input: Option<Input>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Queued {
    success: bool,
    job_id: String,
    status: Status,
    queue_position: u64,
}

#[derive(Serialize, ToSchema)]
struct Steps {
    success: bool,
    step: Value,
    steps: Value,
}

async fn edit(hub: &Data<Hub>, key: &Key, name: &str, edit: Edit) -> Result<Steps> {
    hub.edit_steps(key, name, edit).await.map(|(step, steps)| Steps { success: true, step, steps })
}

/// List the services
#[utoipa::path(responses((status = 200, body = Services)))]
#[get("/api/v1/services")]
pub async fn list_services(hub: Data<Hub>) -> Result<Json<Services>> {
    let list = |service: SavedService| Listed {
        display_name: service.definition["displayName"].as_str().unwrap_or(&service.name).to_owned(),
        target_url: service.definition["targetUrl"].as_str().map(Into::into),
        enabled: is_enabled(&service),
        input_schema: service.definition["inputSchema"].clone(),
        output_schema: service.definition["outputSchema"].clone(),
        version: service.version,
        name: service.name,
    };
    let services = hub.stores.with(move |store| Ok(store.services()?.into_iter().map(list).collect())).await?;
    Ok(Json(Services { success: true, services }))
}

/// Import an export file: one service, or an array of them. Each has `steps`, or a plain `script`
#[utoipa::path(
    request_body(content = Value, example = json!({ "name": "title", "script": "return page.title()" })),
    responses((status = 201, description = "At least one was stored", body = Imported)),
)]
#[post("/api/v1/services")]
pub async fn import_services(hub: Data<Hub>, key: ReqData<Key>, mut body: Body) -> Result<HttpResponse> {
    let entries = match body.json().await? {
        Value::Array(entries) => entries,
        entry => vec![entry],
    };
    let (mut imported, mut refusals) = (Vec::new(), Vec::new());
    for (index, outcome) in hub.import(&key, entries).await?.into_iter().enumerate() {
        match outcome {
            Ok((name, version)) => imported.push(Saved { name, version }),
            Err(refusal) => refusals.push((index, refusal)),
        }
    }
    if imported.is_empty() {
        return Err(refusals.swap_remove(0).1);
    }
    let skipped = refusals.into_iter().map(|(index, refusal)| Skipped { index, error: refusal.message }).collect();
    Ok(HttpResponse::Created().json(Imported { success: true, imported, skipped }))
}

/// Remove a service
#[utoipa::path(params(("name" = String, Path)), responses((status = 200, body = Done)))]
#[delete("/api/v1/services/{name}")]
pub async fn remove_service(hub: Data<Hub>, key: ReqData<Key>, name: Path<String>) -> Result<Json<Done>> {
    hub.remove_service(&key, &name).await.map(|()| DONE)
}

/// Read the page that tells a caller how to use a service
#[utoipa::path(params(("name" = String, Path)), responses((status = 200, content_type = "text/markdown")))]
#[get("/api/v1/services/{name}/docs")]
pub async fn read_manual(hub: Data<Hub>, name: Path<String>, request: HttpRequest) -> Result<HttpResponse> {
    let api = format!("{}/api/v1", request.full_url().origin().ascii_serialization());
    Ok(HttpResponse::Ok().content_type("text/markdown; charset=utf-8").body(manual(&hub.service(&name).await?, &api)))
}

/// List a service's latest 50 versions, the newest first
#[utoipa::path(params(("name" = String, Path)), responses((status = 200, body = Versions)))]
#[get("/api/v1/services/{name}/versions")]
pub async fn list_versions(hub: Data<Hub>, key: ReqData<Key>, name: Path<String>) -> Result<Json<Versions>> {
    let name = hub.service(&name).await?.name;
    let mut versions = hub.stores.with(move |store| Ok(store.service_versions(&name, 50)?)).await?;
    versions.retain(|version| key.sees(Some(&version.owner)));
    if versions.is_empty() {
        return Err(Refusal::new(403, "a service's source is shown to the key that made it"));
    }
    let describe = |SavedService { version, origin, saved_at, definition, .. }| Version {
        version,
        origin,
        saved_at,
        service: definition,
    };
    Ok(Json(Versions { success: true, versions: versions.into_iter().map(describe).collect() }))
}

/// Make an earlier version the newest
#[utoipa::path(params(("name" = String, Path), ("version" = u32, Path)), responses((status = 201, body = Saved)))]
#[post("/api/v1/services/{name}/versions/{version}/restore")]
pub async fn restore_version(hub: Data<Hub>, key: ReqData<Key>, path: Path<(String, u32)>) -> Result<HttpResponse> {
    let (name, version) = path.into_inner();
    Ok(HttpResponse::Created().json(Saved { version: hub.restore_service(&key, &name, version).await?, name }))
}

/// Call a service
#[utoipa::path(params(("name" = String, Path)), request_body = Call, responses((status = 202, description = "The job is stored", body = Queued)))]
#[post("/api/v1/services/{name}/execute")]
pub async fn execute(
    hub: Data<Hub>,
    key: ReqData<Key>,
    name: Path<String>,
    request: HttpRequest,
    mut body: Body,
) -> Result<HttpResponse> {
    let Call { input } = body.json().await?;
    let (run, index) = hub.call(&key, &name, input.unwrap_or_default(), trace_parent(&request)).await?;
    let job_id = Run::job_id(&run.id, index);
    // The job is stored, so nothing may turn this answer into an error.
    let queue_position = hub.stores.with(move |store| Ok(store.queue_position(&run, index)?)).await.unwrap_or(0);
    Ok(HttpResponse::Accepted().json(Queued { success: true, job_id, status: Status::Queued, queue_position }))
}

/// Add a step at the end
#[utoipa::path(params(("name" = String, Path)), request_body = Object, responses((status = 201, body = Steps)))]
#[post("/api/v1/services/{name}/steps")]
pub async fn add_step(hub: Data<Hub>, key: ReqData<Key>, name: Path<String>, mut body: Body) -> Result<HttpResponse> {
    Ok(HttpResponse::Created().json(edit(&hub, &key, &name, Edit::Add(body.json().await?)).await?))
}

/// Overwrite fields of a step
#[utoipa::path(params(("name" = String, Path), ("step" = String, Path)), request_body = Object, responses((status = 200, body = Steps)))]
#[put("/api/v1/services/{name}/steps/{step}")]
pub async fn change_step(
    hub: Data<Hub>,
    key: ReqData<Key>,
    path: Path<(String, String)>,
    mut body: Body,
) -> Result<Json<Steps>> {
    let (name, step) = path.into_inner();
    edit(&hub, &key, &name, Edit::Change(step, body.json().await?)).await.map(Json)
}

/// Remove a step, and lead its incoming edges past it
#[utoipa::path(params(("name" = String, Path), ("step" = String, Path)), responses((status = 200, body = Steps)))]
#[delete("/api/v1/services/{name}/steps/{step}")]
pub async fn remove_step(hub: Data<Hub>, key: ReqData<Key>, path: Path<(String, String)>) -> Result<Json<Steps>> {
    let (name, step) = path.into_inner();
    edit(&hub, &key, &name, Edit::Remove(step)).await.map(Json)
}
