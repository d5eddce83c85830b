//! An execution's own HTTP requests, through the guard's dialler.

use actix::Addr;
use tabwarden_browser::BodyStream;
use tabwarden_egress::{Request, Response};
use tabwarden_protocol::{Fault, syscall::Headers};
use tokio_util::bytes::Bytes;
use url::Url;

use super::{credentials::Credentials, execution::Execution};
use crate::{
    loads::http_error,
    network::add_browser_headers,
    session::{Sender, Session},
};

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
    pub set_cookies: Vec<String>,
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

pub fn http_url(text: &str, base: Option<&Url>) -> Result<Url, Fault> {
    match Url::options().base_url(base).parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(url) => Err(Fault::bad_input(format!("{:.40}: URLs cannot be fetched; use http or https", url.scheme()))),
        Err(why) => Err(Fault::bad_input(format!(
            "'{text:.200}' is not a URL ({why}); give one that starts with http:// or https://"
        ))),
    }
}

/// With `session`, it sends and keeps that one's cookies. A `further` context sends in its own way.
pub async fn send(
    execution: &Execution,
    mut request: Request,
    session: Option<&Addr<Session>>,
    further: Option<&Sender>,
) -> Result<Fetched, Fault> {
    let Execution { services, attempt, holder, .. } = execution;
    let (client, emulation) =
        further.map_or((&execution.network.client, &attempt.plan.emulation), |it| (&it.client, &it.emulation));
    add_browser_headers(&mut request, services, emulation, &holder.origin_headers).await;
    let credentials = Credentials::new(holder, session);
    let response = client.fetch(request, &credentials, &execution.log).await?;
    let (url, status, headers) = (response.url.to_string(), response.status, response.headers.clone());
    Ok(Fetched {
        url,
        was_redirected: response.was_redirected,
        status,
        headers,
        set_cookies: response.set_cookies.clone(),
        body: Body::Direct(Box::new(response)),
    })
}
