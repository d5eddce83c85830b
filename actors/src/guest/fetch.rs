//! `sys.fetch`: from the host through the guard's own dialler, or by the page.

use actix::Addr;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::StatusCode;
use serde_json::{Value, json};
use tabwarden_browser::PageBody;
use tabwarden_egress::{Hops, Request, Response, decode_text};
use tabwarden_protocol::{
    Fault,
    json::to_json,
    syscall::{Fetch, FetchAs, FetchInit, Headers, HttpMethod},
};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::bytes::Bytes;
use url::Url;

use super::{
    dispatch::{Answer, spot},
    execution::{Execution, http_error},
    files::check_save_to,
};
use crate::{
    call::CallContext,
    session::{ExchangeCookies, Session, cookie_header, parse_set_cookie, session_failed},
    target::FetchInPage,
};

/// A body over this size waits for its turn to be read into memory.
const LARGE_BODY_BYTES: usize = 256 << 10;

pub enum Body {
    Host(Box<Response>),
    Page(PageBody),
}

impl Body {
    async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        match self {
            Self::Host(response) => response.chunk().await,
            Self::Page(body) => Ok(body.chunk().await?.map(Bytes::from)),
        }
    }
}

pub struct Fetched {
    pub url: String,
    pub status: u16,
    pub headers: Headers,
    pub body: Body,
}

impl Fetched {
    pub fn require_success(&self) -> Result<(), Fault> {
        if (200..300).contains(&self.status) { Ok(()) } else { Err(http_error(&self.url, self.status, &self.headers)) }
    }
}

/// Adds what belongs to each hop of a request: its origin's headers and, for the session, its cookies.
struct Credentials<'a> {
    origin_headers: &'a [(String, Vec<(String, String)>)],
    session: Option<&'a Addr<Session>>,
}

impl Hops for Credentials<'_> {
    async fn headers_for(&self, url: &Url) -> Result<Vec<(String, String)>, Fault> {
        let own = self.origin_headers.iter().filter(|(origin, _)| *origin == url.origin().ascii_serialization());
        let mut headers: Vec<_> = own.flat_map(|(_, headers)| headers.clone()).collect();
        if let Some(session) = self.session {
            let cookies = session.send(ExchangeCookies::default()).await.map_err(|_| session_failed())??;
            headers.extend(cookie_header(&cookies, url).map(|value| ("cookie".to_owned(), value)));
        }
        Ok(headers)
    }

    async fn received(&self, url: &Url, set_cookies: Vec<String>) {
        let Some(session) = self.session else { return };
        // One at a time, since the browser refuses a whole list for one bad cookie.
        for cookie in set_cookies.iter().filter_map(|header| parse_set_cookie(header, url)) {
            let _ = session.send(ExchangeCookies { clear: false, set: vec![cookie] }).await;
        }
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

impl Execution {
    pub async fn fetch(&self, call: Fetch, cx: &CallContext) -> Result<Answer, Fault> {
        call.save_to.as_deref().map(check_save_to).transpose()?;
        let signed_in = self.attempt.identity.state.is_some();
        let by = call.r#as.unwrap_or(if signed_in { FetchAs::Session } else { FetchAs::Extension });
        let FetchInit { method, headers, body, base64 } = call.init.clone().unwrap_or_default();
        let method = method.unwrap_or(HttpMethod::Get);
        let as_text = |value: Value| if let Value::String(text) = value { text } else { value.to_string() };
        let headers: Vec<_> = headers.into_iter().flatten().map(|(name, value)| (name, as_text(value))).collect();
        let body = body.filter(|_| !matches!(method, HttpMethod::Get | HttpMethod::Head));
        let body = body.map(|json| serde_json::from_str(json.get()).unwrap_or_else(|_| json.get().to_owned()));
        let bytes = base64.map(|base64| BASE64_STANDARD.decode(base64)).transpose();
        let bytes = bytes.map_err(|why| Fault::bad_input(format!("`init.base64` is not base64: {why}")))?;
        if bytes.is_some() && by == FetchAs::Page {
            return Err(Fault::bad_input("the page's fetch takes no `init.base64`; use as: 'session'"));
        }

        let mut result = json!({ "as": by });
        let (url, mut fetched) = if by == FetchAs::Page {
            let page = self.find(call.tab_id).await?.page;
            let url = http_url(&call.url, Url::parse(&page.url()).ok().as_ref())?;
            self.loadable(url.as_str())?;
            let request = json!({ "url": url, "method": method, "headers": headers, "body": body });
            let (head, body) = self.relay(call.tab_id, FetchInPage(request, spot!(call)), cx).await?;
            (result["tabId"], result["documentId"]) = (json!(page.id()), json!(head.document_id));
            (url, Fetched { url: head.url, status: head.status, headers: head.headers, body: Body::Page(body) })
        } else {
            let url = http_url(&call.url, None)?;
            let request = Request {
                url: url.clone(),
                method,
                headers,
                body: bytes.or(body.map(String::into_bytes)).map(Bytes::from),
            };
            let session = (by == FetchAs::Session).then(|| self.session_of(call.context_id)).transpose()?;
            (url, self.fetch_from_host(request, session.as_ref()).await?)
        };
        if self.is_own_url(&url) {
            self.judge_own_page(&fetched.url, fetched.status, &fetched.headers, true)?;
            self.fetched_url.replace(Url::parse(&fetched.url).ok());
        }

        let content_type = fetched.headers.get("content-type").cloned().unwrap_or_default();
        let mut held = Vec::new();
        if let Some(path) = &call.save_to {
            fetched.require_success()?;
            let (path, bytes) = self.save_body(&mut fetched.body, path, false).await?;
            (result["path"], result["bytes"]) = (path.into(), bytes.into());
        } else {
            let bytes = self.read_body(&mut fetched.body, &mut held).await?;
            let text = decode_text(&bytes, &content_type);
            // Where the text says it all, the guest makes the base64 if it is read.
            let base64 = (text.as_bytes() != bytes).then(|| BASE64_STANDARD.encode(&bytes));
            (result["text"], result["base64"], result["bytes"]) = (text.into(), base64.into(), bytes.len().into());
        }
        (result["ok"], result["status"]) = (fetched.require_success().is_ok().into(), fetched.status.into());
        result["statusText"] =
            StatusCode::from_u16(fetched.status).ok().and_then(|code| code.canonical_reason()).into();
        (result["url"], result["contentType"], result["headers"]) =
            (fetched.url.into(), content_type.into(), json!(fetched.headers));
        Ok(Answer { json: to_json(&result), held })
    }

    pub async fn fetch_from_host(
        &self,
        mut request: Request,
        session: Option<&Addr<Session>>,
    ) -> Result<Fetched, Fault> {
        let conditions = &self.attempt.plan.conditions;
        for (name, value) in [("user-agent", &conditions.user_agent), ("accept-language", &conditions.locale)] {
            if let Some(value) =
                value.as_ref().filter(|_| !request.headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name)))
            {
                request.headers.push((name.to_owned(), value.clone()));
            }
        }
        let credentials = Credentials { origin_headers: &self.tenant.origin_headers, session };
        let response = self.network.client.fetch(request, &credentials, &self.witness).await?;
        let (url, status, headers) = (response.url.to_string(), response.status, response.headers.clone());
        Ok(Fetched { url, status, headers, body: Body::Host(Box::new(response)) })
    }

    async fn read_body(&self, body: &mut Body, held: &mut Vec<OwnedSemaphorePermit>) -> Result<Vec<u8>, Fault> {
        let limit = self.limits().fetch_bytes();
        let mut bytes = Vec::new();
        while let Some(chunk) = body.chunk().await? {
            if bytes.len() + chunk.len() > limit.as_usize() {
                return Err(Fault::too_large("the response's body (which `saveTo` would stream to a file)", limit));
            }
            if bytes.len() + chunk.len() > LARGE_BODY_BYTES && held.is_empty() {
                for turns in [&self.large_bodies, &self.services.large_bodies] {
                    held.extend(turns.clone().acquire_owned().await);
                }
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    /// Streams a body into a file, and gives its guest path and size.
    pub async fn save_body(&self, body: &mut Body, path: &str, unique: bool) -> Result<(String, u64), Fault> {
        let mut draft = self.files.draft(path)?;
        while let Some(chunk) = body.chunk().await? {
            draft.write(&chunk).await?;
        }
        draft.keep(unique).await
    }
}
