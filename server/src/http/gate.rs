//! What every request must pass before it is routed: where it comes from, and its key.

use std::net::IpAddr;

use actix_web::{
    Error, HttpMessage, HttpRequest,
    body::{BoxBody, MessageBody},
    dev::{ServiceRequest, ServiceResponse},
    http::{Method, StatusCode},
    middleware::Next,
    web::Data,
};
use url::{Host, Url};

use super::{State, cdp, dashboard, header_text};
use crate::{
    Role,
    refusal::{Refusal, Result},
};

pub async fn gate(
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> std::result::Result<ServiceResponse<BoxBody>, Error> {
    let is_for_page = request.method() == Method::GET && request.path() == "/";
    match admit(request.request()).await {
        Ok(()) => Ok(next.call(request).await?.map_into_boxed_body()),
        // The page holds no data. It asks for the key, which a browser cannot send with a navigation.
        Err(Refusal { status: 401, .. }) if is_for_page => {
            Ok(request.into_response(dashboard::page(StatusCode::UNAUTHORIZED)))
        }
        Err(refusal) => Ok(request.error_response(refusal)),
    }
}

async fn admit(request: &HttpRequest) -> Result<()> {
    let state = request.app_data::<Data<State>>().ok_or_else(|| Refusal::unavailable("the server is starting"))?;
    check_source(request, state)?;
    // As the router reads it, with its escapes undone.
    let path = request.match_info().as_str();
    if matches!(path, "/health" | "/ready") {
        return Ok(());
    }
    let bearer = || {
        header_text(request, "authorization")?
            .split_once(' ')
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
    };
    let offered = header_text(request, "x-api-key").or_else(|| Some(bearer()?.1.trim()));
    // Those clients take nothing but an address.
    let (is_of_client, mut query) = (cdp::has(path), url::form_urlencoded::parse(request.query_string().as_bytes()));
    let token = query.find(|(name, _)| is_of_client && name == "token").map(|(_, token)| token);
    let offered = offered.or(token.as_deref());
    let key = if let Some(offered) = offered { state.site.keys.identify(offered).await? } else { None };
    let key = key.ok_or_else(|| Refusal::new(401, "Unauthorized"))?;
    let may_pass = match key.role {
        Role::Admin => true,
        Role::User => is_of_client || path.starts_with("/api/") || matches!(path, "/mcp" | "/openapi.json"),
        Role::Metrics => path == "/metrics",
    };
    if !may_pass {
        return Err(Refusal::new(403, format!("the role of the key {} does not allow this", key.name)));
    }
    request.extensions_mut().insert(key);
    super::openapi::check_query(request)
}

/// Keeps out pages in the user's browser: another site's, and one whose name has been pointed at this machine.
fn check_source(request: &HttpRequest, state: &State) -> Result<()> {
    let (host, names) = (header_text(request, "host").unwrap_or("localhost"), &state.site.hosts);
    let is_named =
        |url: &Url| names.iter().any(|name| url.host_str().is_some_and(|host| host.eq_ignore_ascii_case(name)));
    let is_own = |url: &Url| match url.host() {
        _ if is_named(url) => true,
        Some(Host::Domain(name)) => name == "localhost" || !state.is_loopback && names.is_empty(),
        Some(Host::Ipv4(address)) => !state.is_loopback || IpAddr::from(address).is_loopback(),
        Some(Host::Ipv6(address)) => !state.is_loopback || IpAddr::from(address).to_canonical().is_loopback(),
        None => false,
    };
    let Some(own) = Url::parse(&format!("http://{host}")).ok().filter(is_own) else {
        return Err(Refusal::new(
            403,
            format!("this server does not go by the name {host:.100}; start it with --host NAME"),
        ));
    };
    let is_same = |origin: Url| is_named(&origin) || (origin.host(), origin.port()) == (own.host(), own.port());
    match header_text(request, "origin") {
        Some(origin) if !Url::parse(origin).is_ok_and(is_same) => {
            Err(Refusal::new(403, "pages of other origins may not call this server"))
        }
        _ => Ok(()),
    }
}
