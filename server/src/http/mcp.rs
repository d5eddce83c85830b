//! MCP over streamable HTTP. rmcp speaks another version of the `http` types than actix-web does.

use std::sync::Arc;

use actix_web::{
    HttpRequest, HttpResponse,
    http::StatusCode,
    web::{self, Data, ReqData, ServiceConfig},
};
use http_body_util::{BodyExt, Full};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};

use super::body::Body;
use crate::{
    Hub,
    keys::Key,
    mcp::Tools,
    refusal::{Refusal, Result},
};

type Service = StreamableHttpService<Tools, NeverSessionManager>;

pub fn mount(routes: &mut ServiceConfig, hub: Arc<Hub>) {
    // Browser sessions go by key and name, so the transport needs none. The gate has checked the host and the origin.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(hub.limits.request_bytes().as_usize())
        .disable_allowed_hosts()
        .disable_allowed_origins();
    let service = Service::new(move || Ok(Tools(hub.clone())), Arc::default(), config);
    routes.app_data(Data::new(service)).route("/mcp", web::to(answer));
}

async fn answer(
    service: Data<Service>,
    key: ReqData<Key>,
    request: HttpRequest,
    mut body: Body,
) -> Result<HttpResponse> {
    let asked = http::Request::builder().method(request.method().as_str()).uri("/mcp").extension(key.into_inner());
    let asked =
        request.headers().iter().fold(asked, |asked, (name, value)| asked.header(name.as_str(), value.as_bytes()));
    let asked = asked.body(Full::new(web::Bytes::from(std::mem::take(&mut body.bytes)))).map_err(Refusal::bad)?;
    let (head, body) = service.handle(asked).await.into_parts();
    let mut response = HttpResponse::build(StatusCode::from_u16(head.status.as_u16()).map_err(Refusal::unavailable)?);
    for (name, value) in &head.headers {
        response.append_header((name.as_str(), value.as_bytes()));
    }
    Ok(response.streaming(body.into_data_stream()))
}
