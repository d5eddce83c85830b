//! `/cdp`, where Playwright and Puppeteer connect, `/json/version`, where they may ask for that address, and their
//! downloads.

use std::fs::File;

use actix_web::{
    HttpRequest, HttpResponse,
    body::BodyStream,
    get,
    http::header,
    web::{Data, Json, Path, Payload, Query, ReqData, ServiceConfig},
};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tabwarden_gateway::accept_key;
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;

use super::{files::attachment, header_text, trace_parent};
use crate::{
    Hub,
    keys::Key,
    refusal::{Refusal, Result},
};

const BUFFER_BYTES: usize = 64 << 10;
const LONGEST_NAME: usize = 255;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Asked {
    /// The gate has read it.
    #[serde(rename = "token")]
    _token: Option<String>,
    /// That of the run.
    name: Option<String>,
}

pub fn routes(routes: &mut ServiceConfig) {
    routes.service((version, connect, download));
}

pub fn has(path: &str) -> bool {
    matches!(path, "/cdp" | "/json/version") || path.starts_with("/cdp/downloads/")
}

#[get("/cdp/downloads/{guid}")]
async fn download(hub: Data<Hub>, key: ReqData<Key>, guid: Path<String>) -> Result<HttpResponse> {
    let unknown =
        || Refusal::new(404, "no open connection has that whole download; a closed one has it as an artifact");
    let (job, file) = hub.options.gateway.download(&guid).ok_or_else(unknown)?;
    hub.job(&key, &job).await.map_err(|_| unknown())?;
    attachment(File::open(file).map_err(|_| unknown())?, &guid, "application/octet-stream")
}

#[get("/json/version")]
async fn version(request: HttpRequest, _: Query<Asked>) -> Json<Value> {
    let (info, query) = (request.connection_info(), request.query_string());
    let (scheme, mark) = (if info.scheme() == "https" { "wss" } else { "ws" }, if query.is_empty() { "" } else { "?" });
    Json(json!({
        "Browser": concat!("tabwarden/", env!("CARGO_PKG_VERSION")),
        "Protocol-Version": "1.3",
        "webSocketDebuggerUrl": format!("{scheme}://{}/cdp{mark}{query}", info.host()),
    }))
}

#[get("/cdp")]
async fn connect(
    hub: Data<Hub>,
    key: ReqData<Key>,
    request: HttpRequest,
    Query(asked): Query<Asked>,
    mut incoming: Payload,
) -> Result<HttpResponse> {
    if request.headers().contains_key(header::ORIGIN) {
        return Err(Refusal::new(403, "no web page may open this socket; connect without an Origin header"));
    }
    let is_upgrade = request.head().upgrade()
        && header_text(&request, "upgrade").is_some_and(|to| to.eq_ignore_ascii_case("websocket"));
    let Some(nonce) = header_text(&request, "sec-websocket-key").filter(|_| is_upgrade) else {
        return Err(Refusal::bad("this is a WebSocket, for Playwright's connectOverCDP or Puppeteer's connect"));
    };
    let name = asked.name.unwrap_or_else(|| "connection".into());
    if name.len() > LONGEST_NAME {
        return Err(Refusal::bad(format!("`name` may have {LONGEST_NAME} bytes at most")));
    }
    let (run, relay) = hub.connect(&key, name, trace_parent(&request)).await?;

    // The relay stays on this thread, so that a command crosses no other.
    let (ours, theirs) = tokio::io::duplex(BUFFER_BYTES);
    let (outgoing, mut to_relay) = tokio::io::split(ours);
    actix_web::rt::spawn(async move {
        let reading = async {
            while let Some(Ok(bytes)) = incoming.next().await
                && to_relay.write_all(&bytes).await.is_ok()
            {}
            let _ = to_relay.shutdown().await;
            std::future::pending().await
        };
        tokio::select! { () = relay.carry(theirs) => {}, () = reading => {} }
    });
    let mut response = HttpResponse::SwitchingProtocols();
    response.upgrade("websocket").insert_header((header::SEC_WEBSOCKET_ACCEPT, accept_key(nonce.as_bytes())));
    let body = BodyStream::new(ReaderStream::with_capacity(outgoing, BUFFER_BYTES));
    let response =
        response.insert_header(("tabwarden-run", run.id)).message_body(body).map_err(Refusal::unavailable)?;
    Ok(response.map_into_boxed_body())
}
