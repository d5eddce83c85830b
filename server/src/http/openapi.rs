//! The API's routes, listed once for both the router and the OpenAPI document.

use std::sync::LazyLock;

use actix_web::{HttpRequest, HttpResponse, get, web::ServiceConfig};
use serde::Serialize;
use serde_json::Value;
use utoipa::{
    Modify, OpenApi, ToSchema,
    openapi::{
        self, Content, Ref, RefOr, ResponseBuilder,
        security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::{Failure, events, jobs, monitors, runs, services, sessions, status};
use crate::Refusal;

const FAILURES: [(&str, &str); 8] = [
    ("400", "The request is wrong"),
    ("401", "The key is missing or wrong"),
    ("403", "The key, or the request's origin, may not do this"),
    ("404", "There is no such thing for this key"),
    ("409", "It conflicts with what there is"),
    ("413", "It is too large"),
    ("429", "The server is full; try again after Retry-After"),
    ("503", "The server is shutting down, or cannot run or store jobs"),
];

macro_rules! api {
    ($($module:ident::{$($route:ident),*}),* $(,)?) => {
        #[derive(OpenApi)]
        #[openapi(
            info(title = "tabwarden", description = "Runs untrusted scripts against Chromium: sandboxed, guarded and traced."),
            paths($($($module::$route,)*)* status::metrics),
            components(schemas(Failure)),
            security(("key" = []), ("bearer" = [])),
            modifiers(&Common),
        )]
        struct Api;

        pub fn routes(routes: &mut ServiceConfig) {
            routes.service(document)$($(.service($module::$route))*)*;
        }
    };
}

api! {
    services::{list_services, import_services, remove_service, read_manual, list_versions, restore_version},
    services::{execute, add_step, change_step, remove_step},
    jobs::{list_jobs, read_job, wait_for_job, cancel_job, read_artifact},
    runs::{start_run, list_runs, read_run, read_results, cancel_run, wait_for_run, retry_run, delete_run},
    monitors::{create_monitor, list_monitors, read_monitor, change_monitor, remove_monitor, run_monitor, list_changes},
    events::{follow_run},
    sessions::{open_session, run_in_session, close_session},
    status::{health, ready},
}

/// What every operation has: the ways to give a key, and to fail.
struct Common;

impl Modify for Common {
    fn modify(&self, api: &mut openapi::OpenApi) {
        let components = api.components.get_or_insert_default();
        components.add_security_scheme("key", SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::new("X-API-Key"))));
        components.add_security_scheme("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
        let operations = api
            .paths
            .paths
            .values_mut()
            .flat_map(|path| [&mut path.get, &mut path.post, &mut path.put, &mut path.delete]);
        for responses in operations.flatten().map(|operation| &mut operation.responses.responses) {
            for (status, about) in FAILURES {
                let content = Content::new(Some(Ref::from_schema_name("Failure")));
                responses.insert(
                    status.into(),
                    RefOr::T(ResponseBuilder::new().description(about).content("application/json", content).build()),
                );
            }
        }
    }
}

/// Refuses a query parameter that the route does not declare.
pub fn check_query(request: &HttpRequest) -> Result<(), Refusal> {
    static PATHS: LazyLock<Value> = LazyLock::new(|| serde_json::json!(Api::openapi().paths));
    if request.query_string().is_empty() || !request.match_info().as_str().starts_with("/api/") {
        return Ok(());
    }
    let pattern = request.match_pattern().unwrap_or_default().replace(":.+", "");
    let Some(operation) = PATHS[&pattern].get(request.method().as_str().to_ascii_lowercase()) else { return Ok(()) };
    let parameters = operation["parameters"].as_array().into_iter().flatten();
    let known: Vec<_> = parameters.filter(|it| it["in"] == "query").filter_map(|it| it["name"].as_str()).collect();
    // Clients add `_` to get past caches.
    match url::form_urlencoded::parse(request.query_string().as_bytes())
        .find(|(name, _)| name != "_" && !known.contains(&&**name))
    {
        Some((name, _)) if known.is_empty() => {
            Err(Refusal::bad(format!("this route takes no parameter; remove `{name:.60}`")))
        }
        Some((name, _)) => {
            Err(Refusal::bad(format!("this route has no parameter `{name:.60}`; it has {}", known.join(", "))))
        }
        None => Ok(()),
    }
}

#[get("/openapi.json")]
async fn document() -> HttpResponse {
    static JSON: LazyLock<String> = LazyLock::new(|| Api::openapi().to_json().unwrap_or_default());
    HttpResponse::Ok().content_type("application/json").body(JSON.as_str())
}

#[derive(PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Queued,
    Running,
    Completed,
    Failed,
    Cancelled,
}

/// A job. Times are milliseconds since the epoch, and what is unset is null.
#[derive(ToSchema)]
#[schema(as = Job, rename_all = "camelCase")]
#[expect(dead_code, reason = "it describes tabwarden_jobs::Job, whose crate knows nothing of HTTP")]
pub struct JobSchema {
    id: String,
    index: u64,
    #[schema(value_type = Object)]
    input: Value,
    status: Status,
    result: Value,
    error: Option<String>,
    error_code: Option<String>,
    /// Where the job's own page led, if that is another address.
    final_url: Option<String>,
    /// What loaded its pages, if it used any.
    engine: Option<String>,
    attempts: u32,
    duration_ms: Option<u64>,
    trace_id: Option<String>,
    /// Paths on the server. Each ends with the name by which it can be downloaded.
    artifacts: Vec<String>,
    service_name: Option<String>,
    created_at: u64,
    started_at: Option<u64>,
    completed_at: Option<u64>,
    /// A step service's page records.
    pages: Vec<Value>,
    pages_truncated: u64,
    /// 1 is the next of its run, and 0 is running or ended.
    queue_position: u64,
}
