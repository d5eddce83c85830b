//! `/jobs`.

use std::{fs::File, path::Path as FilePath, time::Duration};

use actix_web::{
    HttpResponse, get, post,
    web::{Data, Json, Path, Query, ReqData},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabwarden_jobs::Job;
use utoipa::{IntoParams, ToSchema};

use super::{files::attachment, openapi::JobSchema};
use crate::{
    Hub, Role,
    hub::has_ended,
    keys::Key,
    refusal::{Refusal, Result},
};

const MOST_LISTED_BYTES: usize = 64 << 20;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct OneJob {
    success: bool,
    #[schema(value_type = JobSchema)]
    job: Job,
    /// Set if a wait ended before the job did.
    #[serde(skip_serializing_if = "Option::is_none")]
    timed_out: Option<bool>,
    /// Why the server can run no job at present.
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked_by: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Jobs {
    success: bool,
    #[schema(value_type = Vec<JobSchema>)]
    jobs: Vec<Job>,
}

#[derive(Serialize, ToSchema)]
struct Cancelled {
    success: bool,
    cancelled: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// 100 by default, and 1000 at most.
    limit: Option<u32>,
    /// A job's id. The list ends just before it.
    before: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Patience {
    /// In seconds: 120 by default, and 300 at most.
    timeout: Option<f64>,
}

impl Patience {
    pub fn checked(&self) -> Result<Duration> {
        let seconds = Some(self.timeout.unwrap_or(120.0)).filter(|seconds| *seconds >= 0.0);
        Ok(Duration::from_secs_f64(seconds.ok_or_else(|| Refusal::bad("`timeout` is a number of seconds"))?.min(300.0)))
    }
}

fn answer(hub: &Hub, job: Result<Job>, has_waited: bool) -> Result<HttpResponse> {
    match job {
        Ok(job) => {
            let is_pending = !has_ended(job.record.status);
            let (timed_out, blocked_by) =
                ((has_waited && is_pending).then_some(true), hub.trouble().filter(|_| is_pending));
            Ok(HttpResponse::Ok().json(OneJob { success: true, job, timed_out, blocked_by }))
        }
        Err(unknown @ Refusal { status: 404, .. }) => Ok(unknown.response_with("job", Value::Null)),
        Err(refusal) => Err(refusal),
    }
}

/// List the latest calls of services, the oldest first
#[utoipa::path(params(Paging), responses((status = 200, body = Jobs)))]
#[get("/api/v1/jobs")]
pub async fn list_jobs(hub: Data<Hub>, key: ReqData<Key>, Query(paging): Query<Paging>) -> Result<Json<Jobs>> {
    let before = if let Some(id) = &paging.before { Some(hub.job(&key, id).await?) } else { None };
    let (owner, most) = ((key.role != Role::Admin).then(|| key.name.clone()), paging.limit.unwrap_or(100).min(1000));
    let jobs = hub
        .stores
        .with(move |store| Ok(store.calls(owner.as_deref(), before.as_ref(), most, MOST_LISTED_BYTES)?))
        .await?;
    Ok(Json(Jobs { success: true, jobs }))
}

/// Read a job
#[utoipa::path(params(("id" = String, Path)), responses((status = 200, body = OneJob)))]
#[get("/api/v1/jobs/{id}")]
pub async fn read_job(hub: Data<Hub>, key: ReqData<Key>, id: Path<String>) -> Result<HttpResponse> {
    answer(&hub, hub.job(&key, &id).await, false)
}

/// Wait for a job to end
#[utoipa::path(params(("id" = String, Path), Patience), responses((status = 200, body = OneJob)))]
#[get("/api/v1/jobs/{id}/wait")]
pub async fn wait_for_job(
    hub: Data<Hub>,
    key: ReqData<Key>,
    id: Path<String>,
    patience: Query<Patience>,
) -> Result<HttpResponse> {
    answer(&hub, hub.wait(&key, &id, patience.checked()?).await, true)
}

/// Cancel a job, queued or running
#[utoipa::path(params(("id" = String, Path)), responses((status = 200, body = Cancelled)))]
#[post("/api/v1/jobs/{id}/cancel")]
pub async fn cancel_job(hub: Data<Hub>, key: ReqData<Key>, id: Path<String>) -> Result<HttpResponse> {
    let cancelled = match hub.job(&key, &id).await {
        Ok(Job { record, run, .. }) if !has_ended(record.status) => {
            hub.command(&run, async |handle| handle.cancel(Some(record.index)).await).await?
        }
        Ok(_) | Err(Refusal { status: 404, .. }) => 0,
        Err(refusal) => return Err(refusal),
    };
    Ok(match cancelled {
        0 => Refusal::bad("there is no such job, or it has already ended").response_with("cancelled", false.into()),
        _ => HttpResponse::Ok().json(Cancelled { success: true, cancelled: true }),
    })
}

/// Download what a job saved
#[utoipa::path(
    path = "/api/v1/jobs/{id}/artifacts/{name}",
    params(("id" = String, Path), ("name" = String, Path, description = "Its path below /artifacts")),
    responses((status = 200, content_type = "application/octet-stream")),
)]
#[get("/api/v1/jobs/{id}/artifacts/{name:.+}")]
pub async fn read_artifact(hub: Data<Hub>, key: ReqData<Key>, path: Path<(String, String)>) -> Result<HttpResponse> {
    let (id, name) = path.into_inner();
    let Job { record, run, .. } = hub.job(&key, &id).await?;
    let file_name = name.rsplit('/').next().unwrap_or_default().to_owned();
    let open = move |store: &mut tabwarden_jobs::Store| {
        // Only what the record lists, so that no name leads anywhere else.
        let folder = store.artifacts_dir(&run).join(record.index.to_string());
        let listed = record.artifacts.iter().find(|path| path.strip_prefix(&folder) == Ok(FilePath::new(&name)));
        listed.and_then(|path| File::open(path).ok()).ok_or_else(|| Refusal::unknown("artifact", &name))
    };
    attachment(hub.stores.with(open).await?, &file_name, "application/octet-stream")
}
