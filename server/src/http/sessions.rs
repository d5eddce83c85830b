//! `/sessions`.

use actix_web::{
    HttpRequest, HttpResponse, delete, post,
    web::{Data, Json, Path, ReqData},
};
use serde::{Deserialize, Serialize};
use tabwarden_jobs::Job;
use tabwarden_protocol::Input;
use utoipa::ToSchema;

use super::{DONE, Done, body::Body, openapi::JobSchema, trace_parent};
use crate::{Hub, keys::Key, options::Options, refusal::Result};

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct NewSession {
    options: Option<Options>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Opened {
    success: bool,
    session_id: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `script`")]
struct Script {
    #[schema(example = "return page.url()")]
    script: String,
    /// With a `url`, the session's tab loads that page first.
    #[schema(value_type = Option<Object>)]
    input: Option<Input>,
}

#[derive(Serialize, ToSchema)]
struct Ran {
    #[serde(flatten)]
    #[schema(value_type = JobSchema)]
    job: Job,
    /// What the script logged.
    console: Vec<String>,
}

/// Open a session, which keeps its default tab and cookies between scripts
#[utoipa::path(request_body = Option<NewSession>, responses((status = 201, body = Opened)))]
#[post("/api/v1/sessions")]
pub async fn open_session(hub: Data<Hub>, key: ReqData<Key>, mut body: Body) -> Result<HttpResponse> {
    let asked: Option<NewSession> = if body.bytes.is_empty() { None } else { body.json().await? };
    let settings = asked.and_then(|asked| asked.options).unwrap_or_default().checked(&hub.options.settings)?;
    Ok(HttpResponse::Created().json(Opened { success: true, session_id: hub.open_session(&key, settings, None)? }))
}

/// Run a script in a session, once
#[utoipa::path(params(("id" = String, Path)), request_body = Script, responses((status = 200, description = "It has ended, well or not", body = Ran)))]
#[post("/api/v1/sessions/{id}/run")]
pub async fn run_in_session(
    hub: Data<Hub>,
    key: ReqData<Key>,
    id: Path<String>,
    request: HttpRequest,
    mut body: Body,
) -> Result<Json<Ran>> {
    let Script { script, input } = body.json().await?;
    let (job, console) = hub
        .run_in_session(&key, &id, &script, input.unwrap_or_default(), trace_parent(&request), Default::default())
        .await?;
    Ok(Json(Ran { job, console }))
}

/// End a session, and any script that it is running
#[utoipa::path(params(("id" = String, Path)), responses((status = 200, body = Done)))]
#[delete("/api/v1/sessions/{id}")]
pub async fn close_session(hub: Data<Hub>, key: ReqData<Key>, id: Path<String>) -> Result<Json<Done>> {
    hub.close_session(&key, &id).await.map(|()| DONE)
}
