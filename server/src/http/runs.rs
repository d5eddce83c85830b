//! `/runs`.

use std::collections::BTreeMap;

use actix_web::{
    HttpRequest, HttpResponse, delete, get, post,
    web::{Data, Json, Path, Query, ReqData},
};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use tabwarden_jobs::{Run, Store, queue::Skipped};
use tabwarden_protocol::json::{self, to_json};
use url::Url;
use utoipa::ToSchema;

use super::{
    DONE, Done,
    body::Body,
    files::{self, Wanted},
    header_text,
    jobs::Patience,
    openapi::Status,
    trace_parent,
};
use crate::{
    Hub,
    hub::{Code, Inputs, NewRun},
    keys::{Key, sha256},
    options::Options,
    refusal::{Refusal, Result},
};

const LONGEST_LABEL: usize = 255;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `script`")]
struct Batch {
    /// JavaScript or TypeScript source.
    #[schema(example = "return input.n * 2")]
    script: Option<String>,
    /// In place of `script`: the name of a service, whose latest version runs.
    #[schema(example = json!(null))]
    service: Option<String>,
    /// The files that the script imports, by their paths from its own folder.
    #[serde(default)]
    #[schema(example = json!({}))]
    files: BTreeMap<String, String>,
    /// In place of `inputs`: a job for each page of this sitemap, sitemap index or site.
    #[schema(value_type = Option<String>, example = json!(null))]
    sitemap: Option<Url>,
    /// Leaves out a sitemap's pages that last changed before this date, or longer ago than `7d`.
    #[schema(example = json!(null))]
    since: Option<String>,
    /// An object for each job. Without it there is one job.
    #[schema(value_type = Option<Vec<Object>>, example = json!([{ "n": 1 }]))]
    inputs: Option<Vec<json::Json>>,
    options: Option<Options>,
    name: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Accepted {
    success: bool,
    run_id: String,
    /// What was left out of the inputs, and each sitemap that could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(PartialEq, Serialize, ToSchema)]
struct Counts {
    total: u64,
    queued: u64,
    running: u64,
    completed: u64,
    failed: u64,
    cancelled: u64,
}

#[derive(PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunView {
    success: bool,
    run_id: String,
    name: Option<String>,
    /// Once every job has ended: `cancelled` if any was, else `failed` if any did, else `completed`.
    status: Status,
    counts: Counts,
    /// The links that were not followed, by the reason: `scope`, `excluded`, `policy` or `robots`.
    #[serde(skip_serializing_if = "Skipped::is_empty")]
    #[schema(value_type = Option<Object>)]
    skipped_links: Skipped,
    /// Set if a wait ended before the run did.
    #[serde(skip_serializing_if = "Option::is_none")]
    timed_out: Option<bool>,
    created_at: u64,
    updated_at: u64,
}

#[derive(Serialize, ToSchema)]
struct Runs {
    success: bool,
    runs: Vec<RunView>,
}

impl RunView {
    pub fn of(store: &Store, run: &Run) -> Result<Self> {
        let Run { id, name, counts, created_at, updated_at, .. } = store.refresh(run)?;
        let running = store.running(run)?.min(counts.unfinished());
        let tabwarden_jobs::Counts { total, completed, failed, cancelled, skipped, .. } = counts;
        let status = match counts.unfinished() {
            0 if cancelled > 0 => Status::Cancelled,
            0 if failed > 0 => Status::Failed,
            0 => Status::Completed,
            _ if running + counts.finished() > 0 => Status::Running,
            _ => Status::Queued,
        };
        let counts = Counts { total, queued: counts.unfinished() - running, running, completed, failed, cancelled };
        Ok(Self {
            success: true,
            run_id: id,
            name,
            status,
            counts,
            skipped_links: skipped,
            timed_out: None,
            created_at,
            updated_at,
        })
    }

    pub fn has_ended(&self) -> bool {
        self.counts.queued + self.counts.running == 0
    }
}

pub async fn view(hub: &Hub, run: Run) -> Result<RunView> {
    hub.stores.with(move |store| RunView::of(store, &run)).await
}

/// Start a batch
#[utoipa::path(
    request_body = Batch,
    params(("Idempotency-Key" = Option<String>, Header, description = "A repeated request gives the first one's run")),
    responses((status = 202, description = "It is stored", body = Accepted)),
)]
#[post("/api/v1/runs")]
pub async fn start_run(
    hub: Data<Hub>,
    key: ReqData<Key>,
    request: HttpRequest,
    mut body: Body,
) -> Result<HttpResponse> {
    let repeat = header_text(&request, "idempotency-key").filter(|repeat| !repeat.is_empty());
    let idempotency = repeat.map(|repeat| (repeat.to_owned(), BASE64_STANDARD.encode(sha256(&body.bytes))));
    let Batch { script, service, files, sitemap, since, inputs, options, name } = body.json().await?;
    if repeat.into_iter().chain(name.as_deref()).any(|label| label.len() > LONGEST_LABEL) {
        return Err(Refusal::bad(format!("`name` and Idempotency-Key may have {LONGEST_LABEL} bytes at most")));
    }
    let settings = options.unwrap_or_default().checked(&hub.options.settings)?;
    let since = since.map(|since| since.parse()).transpose().map_err(|why| Refusal::bad(format!("`since`: {why}")))?;
    let inputs = match (inputs, sitemap) {
        (Some(_), Some(_)) => return Err(Refusal::bad("give `inputs` or `sitemap`, not both")),
        (None, Some(url)) => Inputs::Sitemap(url, since),
        _ if since.is_some() => return Err(Refusal::bad("`since` needs a `sitemap`")),
        (inputs, None) => Inputs::Rows(inputs.unwrap_or_else(|| vec![to_json(&serde_json::Map::new())])),
    };
    let code = match (script, service) {
        (Some(script), None) => Code::Script(script, files),
        (None, Some(service)) if files.is_empty() => Code::Service(service),
        _ => return Err(Refusal::bad("give a `script`, with its `files` if it has any, or a `service`")),
    };
    let asked = NewRun { code, inputs, settings, name, trace_parent: trace_parent(&request), idempotency };
    let (run, warnings) = hub.submit(&key, asked).await?;
    Ok(HttpResponse::Accepted().json(Accepted { success: true, run_id: run.id, warnings }))
}

/// List this key's latest 100 batches, the newest first
#[utoipa::path(responses((status = 200, body = Runs)))]
#[get("/api/v1/runs")]
pub async fn list_runs(hub: Data<Hub>, key: ReqData<Key>) -> Result<Json<Runs>> {
    let owner = key.name.clone();
    let runs = hub
        .stores
        .with(move |store| store.batches_of(&owner, 100)?.iter().map(|run| RunView::of(store, run)).collect())
        .await?;
    Ok(Json(Runs { success: true, runs }))
}

/// Read a run's status and counts
#[utoipa::path(params(("id" = String, Path)), responses((status = 200, body = RunView)))]
#[get("/api/v1/runs/{id}")]
pub async fn read_run(hub: Data<Hub>, key: ReqData<Key>, id: Path<String>) -> Result<Json<RunView>> {
    view(&hub, hub.run(&key, &id).await?).await.map(Json)
}

/// Download a run's results as they stand, in input order
#[utoipa::path(
    params(("id" = String, Path), Wanted),
    responses((status = 200, content(
        ("application/x-ndjson"), ("application/json"), ("text/csv"), ("text/tab-separated-values"),
        ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"), ("application/vnd.sqlite3"),
    ))),
)]
#[get("/api/v1/runs/{id}/results")]
pub async fn read_results(
    hub: Data<Hub>,
    key: ReqData<Key>,
    id: Path<String>,
    wanted: Query<Wanted>,
) -> Result<HttpResponse> {
    files::results(&hub.stores, hub.run(&key, &id).await?, &wanted).await
}

/// Cancel every job of a run that has not ended
#[utoipa::path(params(("id" = String, Path)), responses((status = 200, body = RunView)))]
#[post("/api/v1/runs/{id}/cancel")]
pub async fn cancel_run(hub: Data<Hub>, key: ReqData<Key>, id: Path<String>) -> Result<Json<RunView>> {
    let run = hub.run(&key, &id).await?;
    if run.counts.unfinished() > 0 {
        hub.command(&run, async |handle| handle.cancel(None).await).await?;
    }
    view(&hub, run).await.map(Json)
}

/// Wait for every job of a run to end
#[utoipa::path(params(("id" = String, Path), Patience), responses((status = 200, body = RunView)))]
#[get("/api/v1/runs/{id}/wait")]
pub async fn wait_for_run(
    hub: Data<Hub>,
    key: ReqData<Key>,
    id: Path<String>,
    patience: Query<Patience>,
) -> Result<Json<RunView>> {
    let view = view(&hub, hub.wait_for_run(&key, &id, patience.checked()?).await?).await?;
    Ok(Json(RunView { timed_out: (!view.has_ended()).then_some(true), ..view }))
}

/// Run the failed jobs of a run again, each with all of its retries
#[utoipa::path(params(("id" = String, Path)), responses((status = 200, body = RunView)))]
#[post("/api/v1/runs/{id}/retry")]
pub async fn retry_run(hub: Data<Hub>, key: ReqData<Key>, id: Path<String>) -> Result<Json<RunView>> {
    let run = hub.run(&key, &id).await?;
    if run.counts.failed > 0 {
        let failed = run.clone();
        let check = move |store: &mut Store| Ok(store.masked_spec(&failed)?.check_repeatable());
        hub.stores.with(check).await?.map_err(|error| Refusal::new(409, error))?;
        hub.command(&run, async |handle| handle.retry_failed().await).await?;
    }
    view(&hub, run).await.map(Json)
}

/// Delete a run that has ended, with its results, files and traces
#[utoipa::path(params(("id" = String, Path)), responses((status = 200, body = Done)))]
#[delete("/api/v1/runs/{id}")]
pub async fn delete_run(hub: Data<Hub>, key: ReqData<Key>, id: Path<String>) -> Result<Json<Done>> {
    hub.delete(hub.run(&key, &id).await?).await.map(|()| DONE)
}
