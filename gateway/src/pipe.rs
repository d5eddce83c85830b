//! A browser's pipe before any client has it, when one command is sent at a time.

use std::borrow::Cow;

use bytes::BytesMut;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tabwarden_browser::{Incoming, NulDelimited};
use tabwarden_protocol::{Code, Fault};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
};
use tokio_util::codec::Decoder;

const LARGEST_REPLY: usize = 1 << 20;

/// What is read of every message from the browser.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message<'a> {
    pub id: Option<i32>,
    pub method: Option<&'a str>,
    pub session_id: Option<&'a str>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    #[serde(borrow)]
    pub result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub error: Option<Refusal<'a>>,
}

#[derive(Deserialize)]
pub struct Refusal<'a> {
    #[serde(borrow)]
    pub message: Cow<'a, str>,
}

pub fn parsed(json: Option<&RawValue>) -> Value {
    let mended = json.map(|json| tabwarden_protocol::json::mend_surrogates(json.get().as_bytes()));
    mended.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub fn browser_lost() -> Fault {
    Fault::new(Code::BROWSER_LOST, "the connection's browser has ended")
}

/// With the NUL that ends it.
pub fn encode(id: i32, session: Option<&str>, method: &str, params: Value) -> Vec<u8> {
    let mut command = json!({ "id": id, "method": method, "params": params });
    session.into_iter().for_each(|session| command["sessionId"] = session.into());
    format!("{command}\0").into_bytes()
}

pub struct Pipe {
    pub stream: UnixStream,
    /// What has been read of later messages.
    pub unread: BytesMut,
    /// Our own session with the browser. The client gets the pipe's, so neither can undo what the other has set.
    pub session: String,
    pub last_id: i32,
}

impl Pipe {
    pub async fn greet(stream: UnixStream) -> Result<Self, Fault> {
        let mut pipe = Self { stream, unread: BytesMut::new(), session: String::new(), last_id: 0 };
        let attached = pipe.call_in(None, "Target.attachToBrowserTarget", json!({})).await?;
        pipe.session = attached["sessionId"].as_str().ok_or_else(browser_lost)?.to_owned();
        Ok(pipe)
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value, Fault> {
        self.call_in(Some(&self.session.clone()), method, params).await
    }

    /// A request that `session` holds meanwhile gets an empty page.
    pub async fn call_in(&mut self, session: Option<&str>, method: &str, params: Value) -> Result<Value, Fault> {
        let id = self.send(session, method, params).await?;
        let mut frames = NulDelimited::new(LARGEST_REPLY);
        loop {
            let Ok(Some(frame)) = frames.decode(&mut self.unread) else {
                self.stream.read_buf(&mut self.unread).await.ok().filter(|read| *read > 0).ok_or_else(browser_lost)?;
                continue;
            };
            let Incoming::Whole(bytes) = frame else { continue };
            match serde_json::from_slice::<Message<'_>>(&bytes) {
                Ok(Message { id: Some(own), error: Some(refusal), .. }) if own == id => {
                    return Err(Fault::new(Code::CDP_FAILED, format!("{method} failed: {}", refusal.message)));
                }
                Ok(Message { id: Some(own), result, .. }) if own == id => return Ok(parsed(result)),
                Ok(Message { method: Some("Fetch.requestPaused"), session_id, params, .. }) => {
                    let headers = [json!({ "name": "content-type", "value": "text/html" })];
                    let empty = json!({ "requestId": parsed(params)["requestId"], "responseCode": 200, "responseHeaders": headers, "body": "" });
                    self.send(session_id, "Fetch.fulfillRequest", empty).await?;
                }
                _ => {}
            }
        }
    }

    async fn send(&mut self, session: Option<&str>, method: &str, params: Value) -> Result<i32, Fault> {
        self.last_id += 1;
        self.stream.write_all(&encode(self.last_id, session, method, params)).await.map_err(|_| browser_lost())?;
        Ok(self.last_id)
    }
}
