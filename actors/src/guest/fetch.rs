//! `sys.fetch`: from the host through the guard's own dialler, or by the page.

use actix::Addr;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};
use tabwarden_browser::PageBody;
use tabwarden_egress::{Decoded, Request, Response, decode_body};
use tabwarden_protocol::{
    Code, Fault,
    json::to_json,
    syscall::{Fetch, FetchAs, FetchInit, Headers, HttpMethod, TabId},
};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::bytes::Bytes;
use url::Url;

use super::{
    credentials::Credentials,
    dispatch::{Answer, spot},
    execution::Execution,
    files::check_save_to,
};
use crate::{call::CallContext, loads::http_error, session::Session, target::FetchInPage};

/// What Chromium sends when it is given no locale.
const DEFAULT_LANGUAGES: &str = "en-US,en;q=0.9";

/// A body over this size waits for its turn to be read into memory.
const LARGE_BODY_BYTES: usize = 256 << 10;

pub enum Body {
    Host(Box<Response>),
    Page(PageBody),
}

impl Body {
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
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
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn require_success(&self) -> Result<(), Fault> {
        if (200..300).contains(&self.status) { Ok(()) } else { Err(http_error(&self.url, self.status, &self.headers)) }
    }
}

/// The result of `sys.fetch`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    r#as: FetchAs,
    #[serde(flatten)]
    source: Option<Source>,
    #[serde(flatten)]
    content: Content,
    ok: bool,
    status: u16,
    status_text: Option<&'static str>,
    url: String,
    content_type: String,
    headers: Headers,
    #[serde(skip_serializing_if = "Option::is_none")]
    load_id: Option<String>,
}

/// The document whose `fetch` was used.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    tab_id: TabId,
    document_id: String,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Content {
    Saved {
        path: String,
        bytes: u64,
    },
    /// Where the text says it all, there is no `base64`, and the guest makes it if it is read.
    Text {
        text: String,
        charset: &'static str,
        base64: Option<String>,
        bytes: usize,
    },
    /// The guest throws the error if `text` is read.
    Bytes {
        text_error: (Code, String),
        base64: String,
        bytes: usize,
    },
}

/// The request that `init` describes.
fn request_of(url: Url, FetchInit { method, headers, body, base64 }: FetchInit) -> Result<Request, Fault> {
    let as_text = |value: Value| if let Value::String(text) = value { text } else { value.to_string() };
    let mut headers: Vec<_> = headers.into_iter().flatten().map(|(name, value)| (name, as_text(value))).collect();
    let body = match (body, base64) {
        (Some(_), Some(_)) => return Err(Fault::bad_input("give `init.body` or `init.base64`, not both")),
        (None, Some(base64)) => Some(
            BASE64_STANDARD
                .decode(base64)
                .map_err(|why| Fault::bad_input(format!("`init.base64` is not base64: {why}")))?,
        ),
        (Some(json), None) => Some(
            serde_json::from_str::<String>(json.get())
                .unwrap_or_else(|_| {
                    add_missing(&mut headers, "content-type", "application/json");
                    json.get().to_owned()
                })
                .into_bytes(),
        ),
        (None, None) => None,
    };
    let method = method.unwrap_or(HttpMethod::Get);
    let body = body.filter(|body| !body.is_empty()).map(Bytes::from);
    if body.is_some() && matches!(method, HttpMethod::Get | HttpMethod::Head) {
        return Err(Fault::bad_input(format!("a {} cannot have a `body`; add method: 'POST'", method.as_str())));
    }
    Ok(Request { url, method, headers, body })
}

fn add_missing(headers: &mut Vec<(String, String)>, name: &str, value: &str) {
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

impl Execution {
    pub async fn fetch(&self, call: Fetch, cx: &CallContext) -> Result<Answer, Fault> {
        call.save_to.as_deref().map(check_save_to).transpose()?;
        let signed_in = self.attempt.identity.state.is_some();
        let by = call.r#as.unwrap_or(if signed_in { FetchAs::Session } else { FetchAs::Extension });
        let base = match by {
            FetchAs::Page => Url::parse(&self.find(call.tab_id).await?.page.url()).ok(),
            FetchAs::Extension | FetchAs::Session => None,
        };
        let request = request_of(http_url(&call.url, base.as_ref())?, call.init.clone().unwrap_or_default())?;
        let (asked, method) = (request.url.clone(), request.method);
        let (mut fetched, source) = match by {
            FetchAs::Page => self.fetch_in_page(request, &call, cx).await?,
            FetchAs::Session => (self.fetch_from_host(request, Some(&self.session_of(call.context_id)?)).await?, None),
            FetchAs::Extension => (self.fetch_from_host(request, None).await?, None),
        };

        let mut held = Vec::new();
        let content = match &call.save_to {
            Some(path) => {
                self.save_file(&asked, &mut fetched, path).await.map(|(path, bytes)| Content::Saved { path, bytes })
            }
            None => self.read_content(&mut fetched, &mut held).await,
        };
        let text =
            content.as_ref().map(|content| if let Content::Text { text, .. } = content { Some(&**text) } else { None });
        let load_id = self.note_fetch(&asked, method, &fetched, text)?;
        if let Ok(Content::Text { text, charset, .. }) = &content {
            self.note_links(&asked, &fetched.url, text, charset);
        }
        let reply = Reply {
            r#as: by,
            source,
            content: content?,
            ok: (200..300).contains(&fetched.status),
            status: fetched.status,
            status_text: StatusCode::from_u16(fetched.status).ok().and_then(|code| code.canonical_reason()),
            content_type: fetched.header("content-type").to_owned(),
            url: fetched.url,
            headers: fetched.headers,
            load_id,
        };
        Ok(Answer { json: to_json(&reply), held, document_id: None })
    }

    async fn fetch_in_page(
        &self,
        request: Request,
        call: &Fetch,
        cx: &CallContext,
    ) -> Result<(Fetched, Option<Source>), Fault> {
        if call.init.as_ref().is_some_and(|init| init.base64.is_some()) {
            return Err(Fault::bad_input("the page's fetch takes no `init.base64`; use as: 'session'"));
        }
        let Request { url, method, headers, body } = request;
        self.loadable(url.as_str())?;
        let tab_id = self.find(call.tab_id).await?.page.id();
        let request = json!({ "url": url, "method": method, "headers": headers, "body": body.as_deref().map(String::from_utf8_lossy) });
        let (head, body) = self.relay(call.tab_id, FetchInPage(request, spot!(call)), cx).await?;
        let fetched = Fetched { url: head.url, status: head.status, headers: head.headers, body: Body::Page(body) };
        Ok((fetched, Some(Source { tab_id, document_id: head.document_id })))
    }

    pub async fn fetch_from_host(
        &self,
        mut request: Request,
        session: Option<&Addr<Session>>,
    ) -> Result<Fetched, Fault> {
        let conditions = &self.attempt.plan.conditions;
        let user_agent = match &conditions.user_agent {
            Some(user_agent) => Some(user_agent),
            None => self.services.user_agent().await,
        };
        let languages = conditions.locale.as_deref().unwrap_or(DEFAULT_LANGUAGES);
        let usual =
            user_agent.map(|value| ("user-agent", &**value)).into_iter().chain([("accept-language", languages)]);
        // `--header` comes before these defaults, where it applies.
        let origin = request.url.origin().ascii_serialization();
        let given = self.tenant.origin_headers.iter().filter(|(to, _)| *to == origin).flat_map(|(_, headers)| headers);
        for (name, value) in usual.filter(|(name, _)| !given.clone().any(|(given, _)| given.eq_ignore_ascii_case(name)))
        {
            add_missing(&mut request.headers, name, value);
        }
        let credentials = Credentials::new(&self.tenant.origin_headers, session);
        let response = self.network.client.fetch(request, &credentials, &self.witness).await?;
        let (url, status, headers) = (response.url.to_string(), response.status, response.headers.clone());
        Ok(Fetched { url, status, headers, body: Body::Host(Box::new(response)) })
    }

    async fn read_content(
        &self,
        fetched: &mut Fetched,
        held: &mut Vec<OwnedSemaphorePermit>,
    ) -> Result<Content, Fault> {
        let body = self.read_body(&mut fetched.body, held).await?;
        let (bytes, base64) = (body.len(), || BASE64_STANDARD.encode(&body));
        Ok(match decode_body(&body, fetched.header("content-type"), self.limits().fetch_bytes()) {
            Ok(Decoded { text, encoding }) => {
                Content::Text { base64: (text.as_bytes() != body).then(base64), text, charset: encoding.name(), bytes }
            }
            Err(fault) => Content::Bytes { text_error: (fault.code, fault.message), base64: base64(), bytes },
        })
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
}
