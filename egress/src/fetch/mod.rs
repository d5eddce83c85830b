//! HTTP requests from the supervisor, under the same policy as the browser's.

mod coding;
mod connector;
mod request;
mod response;
mod text;
mod tls;

use std::{
    error::Error,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use http::{StatusCode, header};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::{
    client::legacy,
    rt::{TokioExecutor, TokioTimer},
};
pub use request::Request;
pub use response::{Response, retry_after};
use tabwarden_config::{Endpoint, Permit};
use tabwarden_protocol::{CacheRequest, Code, Fault, Lookup, Reason, ResponseCache};
pub use text::{Decoded, decode_body, decode_text};
pub(crate) use tls::Tls;
pub use tls::crypto;
use url::Url;

use self::connector::Connector;
use crate::{
    EgressLog,
    dial::{DialError, Dialer, denied},
    endpoint_of,
    log::Report,
    upstream::{ProxyError, Upstream},
};

const MAX_REDIRECTS: u32 = 20;

/// Short, so that a crawl over many hosts holds few sockets, and ours close before a server's usual 5 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_IDLE_PER_HOST: usize = 128;

/// What an HTTP/2 server may send ahead of the reader.
const STREAM_WINDOW_BYTES: u32 = 512 * 1024;

/// Chromium's limit on a response's head, and more lines than a real one has.
const MAX_HEADER_BYTES: u32 = 256 * 1024;
const MAX_HEADER_LINES: usize = 2000;

/// What the caller adds to each request of a redirect chain, and learns from each response.
pub trait Hops: Sync {
    /// Headers for `url` alone. The request's own win, but for its `cookie` header, which is `own_cookies` here.
    fn headers_for(
        &self,
        url: &Url,
        own_cookies: Option<String>,
    ) -> impl Future<Output = Result<Vec<(String, String)>, Fault>> + Send;

    /// Called for each response that sets cookies, before the next request.
    fn received(&self, url: &Url, set_cookies: Vec<String>) -> impl Future<Output = ()> + Send;

    fn cache(&self) -> Option<Arc<dyn ResponseCache>> {
        None
    }
}

impl Hops for () {
    async fn headers_for(&self, _: &Url, own_cookies: Option<String>) -> Result<Vec<(String, String)>, Fault> {
        Ok(own_cookies.map(|cookies| ("cookie".to_owned(), cookies)).into_iter().collect())
    }

    async fn received(&self, _: &Url, _: Vec<String>) {}
}

/// Clones share one pool of connections, all judged by one route.
#[derive(Clone)]
pub struct Client {
    dialer: Dialer,
    tunnelled: Pool,
    /// Connections to an upstream HTTP proxy that takes plain requests whole.
    forwarded: Pool,
    /// The upstream proxy has refused a tunnel for plain HTTP, so it is not asked again.
    must_forward: Arc<AtomicBool>,
}

type Pool = legacy::Client<Connector, Full<Bytes>>;

fn pool(connector: Connector) -> Pool {
    legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(MAX_IDLE_PER_HOST)
        .http1_title_case_headers(true)
        .http1_allow_obsolete_multiline_headers_in_responses(true)
        .http1_allow_spaces_after_header_name_in_responses(true)
        .http1_ignore_invalid_headers_in_responses(true)
        .http2_initial_stream_window_size(STREAM_WINDOW_BYTES)
        .http1_max_headers(MAX_HEADER_LINES)
        .http2_max_header_list_size(MAX_HEADER_BYTES)
        .build(connector)
}

impl Client {
    pub(crate) fn new(dialer: Dialer) -> Self {
        let pool = |forwards| pool(Connector { dialer: dialer.clone(), forwards });
        Self { tunnelled: pool(false), forwarded: pool(true), must_forward: Arc::default(), dialer }
    }

    /// Follows redirects, judging each, up to the head of the last response. Dropping the future ends the request.
    pub async fn fetch(&self, mut request: Request, hops: &impl Hops, log: &EgressLog) -> Result<Response, Fault> {
        if !matches!(request.url.scheme(), "http" | "https") {
            return Err(Fault::bad_input(format!(
                "fetch takes an http or https URL, not {:.40}:",
                request.url.scheme()
            )));
        }
        request.refuse_ignored()?;
        let may_write = request.takes_body();
        let most = request.max_redirects.map_or(MAX_REDIRECTS, |most| most.min(MAX_REDIRECTS));
        for redirects in 0..=most {
            request.take_credentials_from_url();
            let response = self.exchange(&request, hops, log).await;
            // A reason would say that a write was never sent, though its first request was.
            let has_sent_write = may_write && redirects > 0;
            let mut response =
                response.map_err(|fault| Fault { reason: fault.reason.filter(|_| !has_sent_write), ..fault })?;
            if !response.set_cookies.is_empty() {
                hops.received(&request.url, response.set_cookies.clone()).await;
            }
            match (response.status, response.location.clone()) {
                (status @ (301..=303 | 307 | 308), Some(to)) if most > 0 => {
                    response.keep();
                    request.redirect(status, &to)?;
                }
                _ => return Ok(Response { was_redirected: redirects > 0, ..response }),
            }
        }
        let host = request.url.host_str().unwrap_or("");
        Err(Fault::new(Code::FETCH_FAILED, format!("{host} redirected more than {most} times"))
            .with_reason(Reason::RedirectLoop))
    }

    async fn exchange(&self, request: &Request, hops: &impl Hops, log: &EgressLog) -> Result<Response, Fault> {
        let endpoint = endpoint_of(&request.url)?;
        if let Err(denial) = self.dialer.screen(&endpoint) {
            log.begin(&endpoint).denied(&denial);
            return Err(denied(&denial));
        }
        let message = request.message(hops.headers_for(&request.url, request.own_cookies()).await?)?;
        let lookup = match hops.cache() {
            Some(cache) => cache.look_up(cache_request(request, &message)).await,
            None => Lookup::Bypass,
        };
        let keep = match lookup {
            Lookup::Hit(cached) => return Ok(Response::cached(request.url.clone(), cached)),
            Lookup::Miss(keep) => Some(keep),
            Lookup::Bypass => None,
        };
        let report = log.begin(&endpoint).of_request(message.method().as_str(), &request.url);
        let sent = match self.dialer.forwarder(&endpoint).filter(|_| request.url.scheme() == "http") {
            Some((upstream, _)) => self.tunnel_or_forward(message, &upstream).await,
            None => self.tunnelled.request(message).await.map_err(Into::into),
        };
        match sent {
            Ok(response) => {
                report
                    .answered(response.status().as_u16())
                    .allowed(response.extensions().get().unwrap_or(&Permit::Public));
                Ok(Response::new(request.url.clone(), response, keep))
            }
            Err(error) => Err(explain(&*error, &endpoint, report)),
        }
    }

    /// A tunnel comes first, since in one the proxy's own errors cannot be taken for the site's.
    async fn tunnel_or_forward(
        &self,
        mut message: http::Request<Full<Bytes>>,
        upstream: &Upstream,
    ) -> Result<http::Response<Incoming>, AnyError> {
        if !self.must_forward.load(Ordering::Relaxed) {
            match self.tunnelled.request(message.clone()).await {
                Err(error) if cause_of(&error).is_some_and(DialError::is_refused_tunnel) => {}
                sent => return Ok(sent?),
            }
            self.must_forward.store(true, Ordering::Relaxed);
        }
        if let Some(credentials) = &upstream.credentials {
            message.headers_mut().insert(header::PROXY_AUTHORIZATION, credentials.basic().try_into()?);
        }
        let response = self.forwarded.request(message).await?;
        if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            return Err(upstream.failure(ProxyError::Credentials).into());
        }
        Ok(response)
    }
}

fn cache_request(request: &Request, message: &http::Request<Full<Bytes>>) -> CacheRequest {
    let accept = message.headers().get(header::ACCEPT).map(response::text_of).unwrap_or_default();
    CacheRequest {
        method: message.method().to_string(),
        url: request.url.clone(),
        headers: message.headers().iter().map(|(name, value)| (name.to_string(), response::text_of(value))).collect(),
        body: request.body.as_deref().unwrap_or_default().to_vec(),
        is_from_browser: false,
        may_change: !accept.starts_with("text/css"),
    }
}

type AnyError = Box<dyn Error + Send + Sync>;

fn cause_of<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// The outer errors only name the layers that the cause passed through.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

fn explain(error: &(dyn Error + 'static), endpoint: &Endpoint, report: Report) -> Fault {
    if let Some(error) = cause_of::<DialError>(error) {
        report.failed(error);
        return error.fault(Code::FETCH_FAILED, endpoint);
    }
    let fault = cause_of::<Fault>(error).cloned().unwrap_or_else(|| {
        Fault::new(Code::FETCH_FAILED, format!("{endpoint} gave no response: {}", root_cause(error))).transient()
    });
    report.broke(&fault.message);
    fault
}
