//! The HTTP server. With a hub it has the whole API; without one, only the dashboard and the metrics.

mod authoring;
mod body;
mod cdp;
mod dashboard;
mod events;
mod files;
mod gate;
mod jobs;
mod mcp;
mod monitors;
mod openapi;
mod rows;
mod runs;
mod services;
mod sessions;
mod status;

use std::{
    io,
    net::{SocketAddr, TcpListener},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use actix_web::{
    App, HttpRequest, HttpResponse, HttpServer, ResponseError,
    dev::ServerHandle,
    http::{StatusCode, header},
    middleware::{DefaultHeaders, NormalizePath, from_fn},
    web::{self, Data},
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tabwarden_jobs::RunHandle;
use tabwarden_telemetry::LiveStatus;
use utoipa::ToSchema;

use crate::{Hub, Keyring, Refusal, stores::Stores};

const MOST_CONNECTIONS: usize = 4096;
/// Longer than a page's pause between two requests.
const LAST_LOOK: Duration = Duration::from_millis(2200);

/// Who carries out what is asked of a run.
pub enum Control {
    Hub(Arc<Hub>),
    /// The one run of a command, by its id.
    Run(String, RunHandle),
}

pub struct Site {
    pub control: Control,
    pub keys: Keyring,
    pub status: LiveStatus,
    pub data_dir: std::path::PathBuf,
    /// Names that the server goes by, besides its addresses and `localhost`.
    pub hosts: Vec<String>,
}

struct State {
    site: Site,
    stores: Stores,
    is_loopback: bool,
    began: Instant,
    /// When a page last asked about a run.
    last_watched: Mutex<Option<Instant>>,
}

pub struct Listener(ServerHandle, Data<State>);

impl Listener {
    /// Answers on threads of its own, so that no run can make it slow.
    pub fn start(socket: TcpListener, site: Site) -> io::Result<Self> {
        let address: SocketAddr = socket.local_addr()?;
        let hub = if let Control::Hub(hub) = &site.control { Some(hub.clone()) } else { None };
        let stores = hub.as_ref().map_or_else(|| Stores::new(site.data_dir.clone()), |hub| hub.stores.clone());
        let (is_loopback, began) = (address.ip().is_loopback(), Instant::now());
        let state = Data::new(State { site, stores, is_loopback, began, last_watched: Mutex::default() });
        let kept = state.clone();
        let app = move || {
            let refuse = |error: &dyn std::fmt::Display, status| actix_web::Error::from(Refusal::new(status, error));
            let headers = DefaultHeaders::new()
                .add((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
                .add((header::CACHE_CONTROL, "no-store"));
            App::new()
                .app_data(state.clone())
                .app_data(web::QueryConfig::default().error_handler(move |error, _| refuse(&error, 400)))
                .app_data(web::PathConfig::default().error_handler(move |error, _| refuse(&error, 404)))
                .wrap(from_fn(gate::gate))
                .wrap(NormalizePath::trim())
                .wrap(headers)
                .service(status::metrics)
                .configure(dashboard::routes)
                .configure(|routes| {
                    if let Some(hub) = &hub {
                        routes
                            .app_data(Data::from(hub.clone()))
                            .service(rows::read_upload)
                            .configure(authoring::routes)
                            .configure(cdp::routes)
                            .configure(openapi::routes);
                        mcp::mount(routes, hub.clone());
                    }
                })
                .default_service(web::to(not_found))
        };
        let (started, handle) = mpsc::sync_channel(1);
        let serve = async move {
            let server = HttpServer::new(app).workers(2).max_connections(MOST_CONNECTIONS / 2).disable_signals();
            let server =
                server.tcp_nodelay(true).keep_alive(Duration::from_secs(75)).shutdown_timeout(1).listen(socket)?.run();
            let _ = started.send(server.handle());
            server.await
        };
        let thread =
            thread::Builder::new().name("http".into()).spawn(move || actix_web::rt::System::new().block_on(serve))?;
        let failure =
            || thread.join().ok().and_then(Result::err).unwrap_or_else(|| io::Error::other("it did not start"));
        handle.recv().map(|handle| Self(handle, kept)).map_err(|_| failure())
    }

    /// Lets the answers that are under way go out, and a page that watches a command's run read its last counts.
    pub async fn stop(self) {
        let is_watched = self.1.last_watched.lock().is_some_and(|time| time.elapsed() < LAST_LOOK);
        if is_watched && matches!(self.1.site.control, Control::Run(..)) {
            tokio::time::sleep(LAST_LOOK).await;
        }
        self.0.stop(true).await;
    }
}

async fn not_found(request: HttpRequest) -> HttpResponse {
    let (method, url) = (request.method().as_str(), request.uri().to_string());
    HttpResponse::NotFound().json(json!({ "success": false, "httpStatus": 404, "error": "Not found", "method": method, "url": url, "path": request.path() }))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Failure {
    success: bool,
    http_status: u16,
    /// The cause, and what to do.
    error: String,
}

impl Refusal {
    /// With a further field, which Scrapewright's clients look for.
    fn response_with(&self, name: &str, value: serde_json::Value) -> HttpResponse {
        let mut body = json!(self.failure());
        body[name] = value;
        HttpResponse::build(self.status_code()).json(body)
    }

    fn failure(&self) -> Failure {
        Failure { success: false, http_status: self.status, error: self.message.clone() }
    }
}

impl ResponseError for Refusal {
    fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status_code());
        match self.status {
            401 => response.insert_header((header::WWW_AUTHENTICATE, "Bearer")),
            429 | 503 => response.insert_header((header::RETRY_AFTER, "5")),
            _ => &mut response,
        }
        .json(self.failure())
    }
}

#[derive(Serialize, ToSchema)]
struct Done {
    success: bool,
}

const DONE: web::Json<Done> = web::Json(Done { success: true });

fn header_text<'a>(request: &'a HttpRequest, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}

fn trace_parent(request: &HttpRequest) -> Option<String> {
    tabwarden_telemetry::trace_parent(header_text(request, "traceparent")?)
}
