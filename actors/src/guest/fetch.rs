//! `sys.fetch`: by the supervisor, or by the page.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};
use tabwarden_browser::{EvalTarget, PageFetch, PageOutput, WriteWatcher};
use tabwarden_egress::{Decoded, Request, decode_body};
use tabwarden_protocol::{
    Code, Fault, Reason, forward_of, is_graphql_query,
    syscall::{Fetch, FetchAs, FetchInit, Headers, HttpMethod, TabId},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::bytes::Bytes;
use url::{Position, Url};

use super::{
    contexts::Contexts,
    download::save_response,
    enqueue::Enqueuer,
    execution::Execution,
    files::{Files, check_save_to},
    http::{Body, Fetched, http_url, send},
    leases::Leases,
};
use crate::{call::CallContext, network::add_missing, target::FetchInPage};

/// A body over this size waits for its turn to be read into memory.
const LARGE_BODY_BYTES: usize = 256 << 10;
const MOST_FORWARDS: usize = 5;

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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    set_cookies: Vec<String>,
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
    Ok(Request { method, headers, body, ..Request::get(url) })
}

impl Content {
    fn text(&self) -> Option<&str> {
        if let Self::Text { text, .. } = self { Some(text) } else { None }
    }
}

/// One call.
pub struct Fetcher<'a> {
    pub execution: &'a Execution,
    pub contexts: &'a Contexts,
    pub leases: &'a Leases,
    pub files: &'a Files,
    pub enqueuer: &'a Enqueuer,
    /// The execution's own turns to read a large body.
    pub large_bodies: &'a Arc<Semaphore>,
    /// The turns that this call has taken, which last until the guest has its result.
    pub permits: &'a mut Vec<OwnedSemaphorePermit>,
    pub cx: &'a CallContext,
}

impl Fetcher<'_> {
    pub async fn fetch(mut self, call: Fetch) -> Result<PageOutput, Fault> {
        call.save_to.as_deref().map(check_save_to).transpose()?;
        let signed_in = self.execution.attempt.identity.state.is_some();
        let by = call.r#as.unwrap_or(if signed_in { FetchAs::Session } else { FetchAs::Extension });
        let base = match by {
            FetchAs::Page => Url::parse(&self.leases.find(call.tab_id).await?.page.url()).ok(),
            FetchAs::Extension | FetchAs::Session => None,
        };
        let request = request_of(http_url(&call.url, base.as_ref())?, call.init.clone().unwrap_or_default())?;
        let request = Request { max_redirects: call.max_redirects, ..request };
        let (asked, method) = (request.url.clone(), request.method);
        let is_own_page = method == HttpMethod::Get && self.execution.loads.lock().is_own(&asked);
        let sent = self.send_recording_writes(request, by, &call).await;
        let (mut fetched, source) = sent.inspect_err(|fault| self.execution.note_failed_load(&asked, fault))?;
        let mut content = match &call.save_to {
            Some(path) => {
                let saved = save_response(self.files, &asked, &mut fetched, (path, path), false).await;
                saved.map(|(path, bytes)| Content::Saved { path, bytes })
            }
            None => self.read_content(&mut fetched).await,
        };
        for _ in (0..MOST_FORWARDS).take_while(|_| is_own_page && by != FetchAs::Page && call.max_redirects != Some(0))
        {
            let Some(next) = self.follow_forward(&fetched, &content, by, &call).await? else { break };
            (fetched, content) = next;
        }
        let load_id = self.note_load(&asked, method, &fetched, content.as_ref().map(Content::text))?;
        if let (true, Ok(Content::Text { text, charset, .. })) = (is_own_page, &content) {
            self.enqueuer.note_own_page(&fetched.url, text, charset);
        }
        Ok(PageOutput::of(Reply {
            r#as: by,
            source,
            content: content?,
            ok: (200..300).contains(&fetched.status),
            status: fetched.status,
            status_text: StatusCode::from_u16(fetched.status).ok().and_then(|code| code.canonical_reason()),
            content_type: fetched.header("content-type").to_owned(),
            url: fetched.url,
            headers: fetched.headers,
            set_cookies: fetched.set_cookies,
            load_id,
        }))
    }

    async fn send_recording_writes(
        &self,
        request: Request,
        by: FetchAs,
        call: &Fetch,
    ) -> Result<(Fetched, Option<Source>), Fault> {
        let is_write = !matches!(request.method, HttpMethod::Get | HttpMethod::Head)
            && call.idempotent != Some(true)
            && !request.body.as_deref().is_some_and(is_graphql_query);
        let Some(writes) = self.execution.writes.clone().filter(|_| is_write) else {
            return self.send(request, by, call).await;
        };
        let (id, asked) = (format!("call-{}", self.cx.id), request.url.clone());
        self.execution.loadable(asked.as_str())?;
        self.execution.holder.cache.iter().for_each(|cache| cache.note_write());
        writes.record(&id, request.method.as_str(), asked.as_str()).await?;
        let sent = self.send(request, by, call).await;
        let had_no_effect = match &sent {
            Ok((fetched, _)) => fetched.status == 429 && !fetched.was_redirected,
            Err(fault) => {
                matches!(fault.reason, Some(Reason::NoConnection | Reason::Certificate | Reason::TlsHandshake))
                    || fault.code == Code::BAD_INPUT
            }
        };
        writes.ended(&id, !had_no_effect);
        sent
    }

    async fn send(&self, request: Request, by: FetchAs, call: &Fetch) -> Result<(Fetched, Option<Source>), Fault> {
        let session = match by {
            FetchAs::Page => return self.send_from_page(request, call).await,
            FetchAs::Session => Some(self.contexts.session(call.context_id)?),
            FetchAs::Extension => None,
        };
        let further = call.context_id.and_then(|id| self.contexts.sender_of(id));
        Ok((send(self.execution, request, session.as_ref(), further.as_ref()).await?, None))
    }

    async fn send_from_page(&self, request: Request, call: &Fetch) -> Result<(Fetched, Option<Source>), Fault> {
        if call.init.as_ref().is_some_and(|init| init.base64.is_some()) {
            return Err(Fault::bad_input("the page's fetch takes no `init.base64`; use as: 'session'"));
        }
        let Request { url, method, headers, body, .. } = request;
        self.execution.loadable(url.as_str())?;
        let body = body.as_deref().map(String::from_utf8_lossy);
        let request = json!({ "url": url, "method": method, "headers": headers, "body": body });
        let eval_target = EvalTarget::of(call.frame_id, call.document_id.clone(), call.expected_url.clone());
        let tab = self.leases.acquire(call.tab_id, false, self.cx).await?;
        let PageFetch { response: head, body } = tab.run(FetchInPage(request, eval_target), self.cx).await?;
        let was_redirected = head.url != url[..Position::AfterQuery];
        let fetched = Fetched {
            was_redirected,
            url: head.url,
            status: head.status,
            headers: head.headers,
            set_cookies: Vec::new(),
            body: Body::Page(body),
        };
        Ok((fetched, Some(Source { tab_id: tab.id(), document_id: head.document_id })))
    }

    /// The page that a refresh of 0 s leads to. As in a tab, a download or an empty reply leaves the first page.
    async fn follow_forward(
        &mut self,
        from: &Fetched,
        content: &Result<Content, Fault>,
        by: FetchAs,
        call: &Fetch,
    ) -> Result<Option<(Fetched, Result<Content, Fault>)>, Fault> {
        let is_page = |fetched: &Fetched| fetched.header("content-type").to_ascii_lowercase().contains("html");
        let html = content.as_ref().ok().and_then(Content::text).filter(|_| is_page(from) && from.status == 200);
        let Some((html, base)) = html.zip(Url::parse(&from.url).ok()) else { return Ok(None) };
        let target = forward_of(from.header("refresh"), html).and_then(|target| http_url(&target, Some(&base)).ok());
        let Some(target) = target.filter(|target| *target != base) else { return Ok(None) };
        // The script's headers may be credentials.
        let init =
            call.init.clone().filter(|_| http_url(&call.url, None).is_ok_and(|url| url.origin() == target.origin()));
        let (mut fetched, _) = self.send(request_of(target, init.unwrap_or_default())?, by, call).await?;
        if fetched.status < 400 && (fetched.status == 204 || !is_page(&fetched)) {
            return Ok(None);
        }
        let content = self.read_content(&mut fetched).await;
        Ok(Some((fetched, content)))
    }

    /// `body` is its text, unless it has none. Gives the `loadId` under which the guest is to report what the script
    /// reads of it, if that can matter.
    fn note_load(
        &self,
        asked: &Url,
        method: HttpMethod,
        fetched: &Fetched,
        body: Result<Option<&str>, &Fault>,
    ) -> Result<Option<String>, Fault> {
        let mut loads = self.execution.loads.lock();
        let is_load = method == HttpMethod::Get || matches!(fetched.status, 429 | 503);
        if !is_load || !loads.is_own(asked) {
            return Ok(None);
        }
        let (id, url) = (loads.new_id(), Url::parse(&fetched.url).unwrap_or_else(|_| asked.clone()));
        let (status, headers, content) = (fetched.status, fetched.headers.clone(), crate::loads::Content::Page);
        let answered = crate::loads::Answered { id: id.clone(), url, status, headers, content };
        let depends_on_reads = loads.fetched(asked.clone(), answered, body);
        match loads.slow_down() {
            Some(fault) => Err(self.execution.fail(fault)),
            None => Ok(depends_on_reads.then_some(id)),
        }
    }

    async fn read_content(&mut self, fetched: &mut Fetched) -> Result<Content, Fault> {
        let body = self.read_body(&mut fetched.body).await?;
        let (bytes, base64) = (body.len(), || BASE64_STANDARD.encode(&body));
        Ok(match decode_body(&body, fetched.header("content-type"), self.execution.limits().fetch_bytes()) {
            Ok(Decoded { text, encoding }) => {
                Content::Text { base64: (text.as_bytes() != body).then(base64), text, charset: encoding.name(), bytes }
            }
            Err(fault) => Content::Bytes { text_error: (fault.code, fault.message), base64: base64(), bytes },
        })
    }

    async fn read_body(&mut self, body: &mut Body) -> Result<Vec<u8>, Fault> {
        let limit = self.execution.limits().fetch_bytes();
        let mut bytes = Vec::new();
        while let Some(chunk) = body.chunk().await? {
            if bytes.len() + chunk.len() > limit.as_usize() {
                return Err(Fault::too_large("the response's body (which `saveTo` would stream to a file)", limit));
            }
            if bytes.len() + chunk.len() > LARGE_BODY_BYTES && self.permits.is_empty() {
                for turns in [self.large_bodies, &self.execution.services.large_bodies] {
                    self.permits.extend(turns.clone().acquire_owned().await);
                }
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}
