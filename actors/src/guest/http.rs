//! An execution's own HTTP requests, through the guard's dialler.

use actix::Addr;
use tabwarden_browser::BodyStream;
use tabwarden_egress::{Request, Response};
use tabwarden_protocol::{Fault, syscall::Headers};
use tokio_util::bytes::Bytes;
use url::Url;

use super::{credentials::Credentials, execution::Execution};
use crate::{loads::http_error, session::Session};

/// What Chromium sends when it is given no locale.
const DEFAULT_LANGUAGES: &str = "en-US,en;q=0.9";

pub enum Body {
    Direct(Box<Response>),
    Page(Box<dyn BodyStream>),
}

impl Body {
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        match self {
            Self::Direct(response) => response.chunk().await,
            Self::Page(body) => Ok(body.chunk().await?.map(Bytes::from)),
        }
    }
}

pub struct Fetched {
    pub url: String,
    pub was_redirected: bool,
    pub status: u16,
    pub headers: Headers,
    pub body: Body,
}

impl Fetched {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn require_success(&self) -> Result<(), Fault> {
        if (200..300).contains(&self.status) { Ok(()) } else { Err(http_error(&self.url, self.status, &self.headers)) }
    }
}

pub fn add_missing(headers: &mut Vec<(String, String)>, name: &str, value: &str) {
    if !headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name)) {
        headers.push((name.to_owned(), value.to_owned()));
    }
}

pub fn http_url(text: &str, base: Option<&Url>) -> Result<Url, Fault> {
    match Url::options().base_url(base).parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(url) => Err(Fault::bad_input(format!("{:.40}: URLs cannot be fetched; use http or https", url.scheme()))),
        Err(why) => Err(Fault::bad_input(format!(
            "'{text:.200}' is not a URL ({why}); give one that starts with http:// or https://"
        ))),
    }
}

/// With `session`, it sends and keeps that one's cookies.
pub async fn send(
    execution: &Execution,
    mut request: Request,
    session: Option<&Addr<Session>>,
) -> Result<Fetched, Fault> {
    let emulation = &execution.attempt.plan.emulation;
    let user_agent = match &emulation.user_agent {
        Some(user_agent) => Some(user_agent),
        None => execution.services.user_agent().await,
    };
    let languages = emulation.locale.as_deref().unwrap_or(DEFAULT_LANGUAGES);
    let usual = user_agent.map(|value| ("user-agent", &**value)).into_iter().chain([("accept-language", languages)]);
    // `--header` comes before these defaults, where it applies.
    let origin = request.url.origin().ascii_serialization();
    let given = execution.holder.origin_headers.iter().filter(|(to, _)| *to == origin).flat_map(|(_, headers)| headers);
    for (name, value) in usual.filter(|(name, _)| !given.clone().any(|(given, _)| given.eq_ignore_ascii_case(name))) {
        add_missing(&mut request.headers, name, value);
    }
    let credentials = Credentials::new(&execution.holder.origin_headers, session);
    let response = execution.network.client.fetch(request, &credentials, &execution.log).await?;
    let (url, status, headers) = (response.url.to_string(), response.status, response.headers.clone());
    Ok(Fetched {
        url,
        was_redirected: response.was_redirected,
        status,
        headers,
        body: Body::Direct(Box::new(response)),
    })
}
