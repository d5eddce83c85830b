//! How the server is doing. Nothing here waits for the store.

use actix_web::{
    HttpResponse, get,
    web::{Data, Json},
};
use serde::Serialize;
use utoipa::ToSchema;

use super::{DONE, Done, State};
use crate::{Hub, refusal::Result};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Health {
    /// `ok`, or `degraded` while jobs cannot run.
    status: &'static str,
    /// The same, under Scrapewright's name for it.
    extension_connected: bool,
    /// As of the last second.
    queue_length: u64,
    queue_running: bool,
    /// In seconds.
    uptime: u64,
}

/// Say whether the server is alive
#[utoipa::path(security(()), responses((status = 200, body = Health)))]
#[get("/health")]
pub async fn health(hub: Data<Hub>, state: Data<State>) -> Json<Health> {
    let is_well = hub.trouble().is_none();
    Json(Health {
        status: if is_well { "ok" } else { "degraded" },
        extension_connected: is_well,
        queue_length: state.site.status.queued(),
        queue_running: hub.running() > 0,
        uptime: state.began.elapsed().as_secs(),
    })
}

/// Say whether the server takes work: 503 once it is shutting down
#[utoipa::path(security(()), responses((status = 200, body = Done)))]
#[get("/ready")]
pub async fn ready(hub: Data<Hub>) -> Result<Json<Done>> {
    hub.check_open().map(|()| DONE)
}

/// Read the metrics, in Prometheus's text format
#[utoipa::path(responses((status = 200, content_type = "text/plain")))]
#[get("/metrics")]
pub async fn metrics(state: Data<State>) -> HttpResponse {
    HttpResponse::Ok().content_type("text/plain; version=0.0.4; charset=utf-8").body(state.site.status.metrics())
}
