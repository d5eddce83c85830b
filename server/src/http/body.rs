//! Reading a request's body, within its limit, a deadline, and the memory that all bodies may take together.

use std::time::Duration;

use actix_web::{FromRequest, HttpRequest, dev::Payload, web::Data};
use futures_util::{StreamExt, future::LocalBoxFuture};
use serde::de::DeserializeOwned;
use tabwarden_protocol::json::mend_surrogates;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    task::spawn_blocking,
    time::timeout,
};

use super::header_text;
use crate::{
    Hub,
    refusal::{Refusal, Result},
};

static ROOM: Semaphore = Semaphore::const_new(256 << 20);
/// So much of each body takes no room, so that large uploads never keep out a small call.
const FREE_BYTES: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Body {
    pub bytes: Vec<u8>,
    _room: Vec<SemaphorePermit<'static>>,
}

impl FromRequest for Body {
    type Error = Refusal;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let limit = request.app_data::<Data<Hub>>().map(|hub| hub.limits.clone()).unwrap_or_default().request_bytes();
        let declared = header_text(request, "content-length").and_then(|length| length.parse().ok()).unwrap_or(0u64);
        let (mut payload, too_large) =
            (payload.take(), move || Refusal::new(413, limit.exceeded("the request's body")));
        let reading = async move {
            if declared > limit.value {
                return Err(too_large());
            }
            let (mut bytes, mut room) = (Vec::new(), Vec::new());
            while let Some(chunk) = payload.next().await.transpose().map_err(Refusal::bad)? {
                bytes.extend_from_slice(&chunk);
                if bytes.len() > limit.as_usize() {
                    return Err(too_large());
                }
                if bytes.len() > FREE_BYTES {
                    let full = |_| Refusal::new(429, "the server is busy with other large requests; try again");
                    room.push(ROOM.try_acquire_many(chunk.len() as u32).map_err(full)?);
                }
            }
            Ok(Self { bytes, _room: room })
        };
        Box::pin(async move {
            timeout(PATIENCE, reading).await.map_err(|_| Refusal::bad("the body took too long to arrive"))?
        })
    }
}

impl Body {
    /// The room stays taken while this lives, as the parsed value takes as much.
    pub async fn json<T: DeserializeOwned + Send + 'static>(&mut self) -> Result<T> {
        let bytes = std::mem::take(&mut self.bytes);
        let is_large = bytes.len() > FREE_BYTES;
        let parse = move || {
            let bytes = mend_surrogates(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
            let mut parser = serde_json::Deserializer::from_slice(&bytes);
            let wrong = |why: &dyn std::fmt::Display| {
                Refusal::bad(format!("the body is not the JSON that this route takes: {:.1000}", why.to_string()))
            };
            let value = serde_path_to_error::deserialize(&mut parser).map_err(|error| wrong(&error))?;
            parser.end().map(|()| value).map_err(|error| wrong(&error))
        };
        if is_large { spawn_blocking(parse).await.map_err(Refusal::unavailable)? } else { parse() }
    }
}
