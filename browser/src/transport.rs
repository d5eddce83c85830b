//! CDP over a pipe or a WebSocket: commands out, replies routed by id, events routed by session.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    task::{Context, Poll},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide_types::Method;
use dashmap::DashMap;
use futures_util::{SinkExt, Stream, StreamExt};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tabwarden_protocol::{
    Cause, Code, Fault,
    json::{Json, mend_surrogates},
};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::UnixStream,
    sync::{mpsc, oneshot},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{self, client::IntoClientRequest, protocol::WebSocketConfig},
};
use tokio_util::{codec::FramedRead, sync::CancellationToken};
use tracing::{Span, info_span};

use crate::framing::{Incoming, NulDelimited, leading_id};

pub(crate) const MAX_MESSAGE_BYTES: usize = 96 << 20;
const MAX_UNSENT_COMMANDS: usize = 1 << 16;

/// Hears one session. It runs in the reader, so that state is current before any later reply is seen, and it
/// must not wait.
pub(crate) trait Listener: Send + Sync {
    fn event(&self, session: &Session, method: &str, params: &RawValue);
    fn ended(&self, session: &Session, why: &Fault);
}

struct Pending {
    session: Arc<str>,
    reply: oneshot::Sender<Result<Json, Fault>>,
    _span: Span,
}

struct ConnectionInner {
    next_id: AtomicU64,
    unsent: mpsc::Sender<String>,
    pending: DashMap<u64, Pending>,
    listeners: DashMap<Arc<str>, Arc<dyn Listener>>,
    closed: CancellationToken,
}

#[derive(Clone)]
pub(crate) struct Connection(Arc<ConnectionInner>);

/// The browser's own session has the empty id.
#[derive(Clone)]
pub(crate) struct Session {
    connection: Connection,
    pub id: Arc<str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    id: Option<u64>,
    method: Option<&'a str>,
    session_id: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
    data: Option<String>,
}

pub(crate) fn browser_lost() -> Fault {
    Fault::new(Code::BROWSER_LOST, "the browser ended or stopped answering").caused_by(Cause::Lost)
}

fn websocket_config() -> WebSocketConfig {
    let limit = Some(MAX_MESSAGE_BYTES);
    WebSocketConfig::default().read_buffer_size(16 << 10).max_message_size(limit).max_frame_size(limit)
}

impl Connection {
    pub fn over_pipe(pipe: UnixStream) -> Self {
        let (reader, mut writer) = pipe.into_split();
        let incoming = FramedRead::with_capacity(reader, NulDelimited::new(MAX_MESSAGE_BYTES), 64 << 10);
        Self::start(incoming.scan((), |(), message| async { message.ok() }), |mut unsent| async move {
            let mut batch = Vec::new();
            while unsent.recv_many(&mut batch, 64).await > 0 {
                let bytes: String = batch.drain(..).flat_map(|command| [command, "\0".to_owned()]).collect();
                if writer.write_all(bytes.as_bytes()).await.is_err() {
                    break;
                }
            }
        })
    }

    pub async fn over_websocket(url: &str) -> Result<Self, tungstenite::Error> {
        let mut request = url.into_client_request()?;
        if let Some(url) = url::Url::parse(url).ok().filter(|url| !url.username().is_empty()) {
            let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let basic = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&credentials)));
            request.headers_mut().insert("authorization", format!("Basic {basic}").parse()?);
        }
        let (socket, _) = tokio_tungstenite::connect_async_with_config(request, Some(websocket_config()), true).await?;
        Ok(Self::over_messages(socket))
    }

    pub async fn over_local_websocket(stream: UnixStream) -> Result<Self, tungstenite::Error> {
        let opening =
            tokio_tungstenite::client_async_with_config("ws://127.0.0.1:9222/", stream, Some(websocket_config()));
        Ok(Self::over_messages(opening.await?.0))
    }

    fn over_messages(socket: WebSocketStream<impl AsyncRead + AsyncWrite + Send + Unpin + 'static>) -> Self {
        let (mut writer, reader) = socket.split();
        let incoming = reader.scan((), |(), message| async { Some(Incoming::Whole(message.ok()?.into_data().into())) });
        Self::start(incoming, |mut unsent| async move {
            let mut batch = Vec::new();
            while unsent.recv_many(&mut batch, 64).await > 0 {
                let mut commands = futures_util::stream::iter(batch.drain(..).map(|command| Ok(command.into())));
                if writer.send_all(&mut commands).await.is_err() {
                    break;
                }
            }
        })
    }

    fn start<W: Future<Output = ()> + Send + 'static>(
        incoming: impl Stream<Item = Incoming> + Send + 'static,
        write: impl FnOnce(mpsc::Receiver<String>) -> W,
    ) -> Self {
        let (unsent, queue) = mpsc::channel(MAX_UNSENT_COMMANDS);
        let connection = Self(Arc::new(ConnectionInner {
            next_id: AtomicU64::new(1),
            unsent,
            pending: DashMap::new(),
            listeners: DashMap::new(),
            closed: CancellationToken::new(),
        }));
        let (writing, this) = (write(queue), connection.clone());
        tokio::spawn(async move {
            let reading = async {
                let mut incoming = pin!(incoming);
                while let Some(message) = incoming.next().await {
                    this.receive(message);
                }
            };
            tokio::select! {
                () = reading => {}
                () = writing => {}
                () = this.closed() => {}
            }
            this.close();
        });
        connection
    }

    pub fn session(&self, id: &str) -> Session {
        Session { connection: self.clone(), id: id.into() }
    }

    pub async fn closed(&self) {
        self.0.closed.cancelled().await;
    }

    /// Ends every session and fails every call.
    pub fn close(&self) {
        self.0.closed.cancel();
        let sessions: Vec<_> = self.0.listeners.iter().map(|entry| entry.key().clone()).collect();
        for id in sessions {
            self.session(&id).end(&browser_lost());
        }
        self.0.pending.clear();
    }

    fn receive(&self, message: Incoming) {
        let bytes = match &message {
            Incoming::Whole(bytes) => mend_surrogates(bytes),
            Incoming::Oversized(head) => {
                let message = format!("the browser's reply is over {MAX_MESSAGE_BYTES} bytes; ask for less at once");
                return self.settle(leading_id(head), Err(Fault::new(Code::TOO_LARGE, message)));
            }
        };
        match serde_json::from_slice(&bytes) {
            Ok(Envelope { id: None, method: Some(method), session_id, params, .. }) => {
                self.announce(session_id.unwrap_or_default(), method, params.unwrap_or(RawValue::NULL));
            }
            Ok(Envelope { id, error: Some(Refusal { message, data }), .. }) => {
                let message = data.map_or_else(|| message.clone(), |data| format!("{message}: {data}"));
                self.settle(id, Err(crate::cdp_error::fault(message)));
            }
            Ok(Envelope { id, result, .. }) => self.settle(id, Ok(result.unwrap_or(RawValue::NULL).to_owned())),
            Err(error) => self.settle(leading_id(&bytes), Err(unreadable(&error))),
        }
    }

    fn settle(&self, id: Option<u64>, outcome: Result<Json, Fault>) {
        if let Some((_, pending)) = id.and_then(|id| self.0.pending.remove(&id)) {
            let _ = pending.reply.send(outcome);
        }
    }

    fn announce(&self, session_id: &str, method: &str, params: &RawValue) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Detached<'a> {
            session_id: &'a str,
        }

        if method == "Target.detachedFromTarget"
            && let Ok(Detached { session_id }) = serde_json::from_str(params.get())
        {
            return self.session(session_id).end(&Fault::new(Code::TARGET_CHANGED, "the frame went away"));
        }
        // Cloned out of the map, since a listener may add or remove others.
        let Some((id, listener)) = self.0.listeners.get(session_id).map(|at| (at.key().clone(), at.clone())) else {
            return;
        };
        let session = Session { connection: self.clone(), id };
        if catch_unwind(AssertUnwindSafe(|| listener.event(&session, method, params))).is_err() {
            session.end(&Fault::new(Code::TAB_CRASHED, format!("tabwarden failed on the event {method}")).transient());
        }
    }
}

fn unreadable(error: &serde_json::Error) -> Fault {
    Fault::new(Code::CDP_FAILED, format!("the browser's reply could not be read: {error}"))
}

impl PartialEq for Session {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Session {
    /// Another session on the same connection.
    pub fn sibling(&self, id: &str) -> Self {
        self.connection.session(id)
    }

    pub fn browser(&self) -> Self {
        self.sibling("")
    }

    pub fn close_connection(&self) {
        self.connection.close();
    }

    pub fn listen(&self, listener: Arc<dyn Listener>) {
        self.connection.0.listeners.insert(self.id.clone(), listener);
    }

    /// Fails the session's calls, which Chromium leaves unanswered after a crash or a close.
    pub fn end(&self, why: &Fault) {
        let ConnectionInner { listeners, pending, .. } = &*self.connection.0;
        if let Some((_, listener)) = listeners.remove(&self.id) {
            listener.ended(self, why);
        }
        let ids: Vec<_> = pending.iter().filter(|call| call.session == self.id).map(|call| *call.key()).collect();
        for id in ids {
            self.connection.settle(Some(id), Err(why.clone()));
        }
    }

    /// Sends at once, whether or not the reply is awaited, so commands can be pipelined.
    pub fn send<C: Method + Serialize>(&self, command: C) -> Reply {
        self.send_raw(&command.identifier(), &command)
    }

    pub fn send_raw(&self, method: &str, params: &impl Serialize) -> Reply {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Outgoing<'a, P> {
            id: u64,
            method: &'a str,
            #[serde(skip_serializing_if = "str::is_empty")]
            session_id: &'a str,
            params: &'a P,
        }

        let shared = &self.connection.0;
        let id = shared.next_id.fetch_add(1, Ordering::Relaxed);
        let (reply, receiver) = oneshot::channel();
        let _span = info_span!("cdp", otel.name = %format_args!("cdp {method}"));
        shared.pending.insert(id, Pending { session: self.id.clone(), reply, _span });
        let text = serde_json::to_string(&Outgoing { id, method, session_id: &self.id, params });
        if shared.closed.is_cancelled() || !text.is_ok_and(|text| shared.unsent.try_send(text).is_ok()) {
            shared.pending.remove(&id);
        }
        Reply { connection: self.connection.clone(), id, receiver }
    }
}

/// A command's result. Dropping it drops the late reply.
pub(crate) struct Reply {
    connection: Connection,
    id: u64,
    receiver: oneshot::Receiver<Result<Json, Fault>>,
}

impl Reply {
    /// Callers name only the fields that they use, so that other Chromium versions still parse.
    pub async fn decode<T: DeserializeOwned>(self) -> Result<T, Fault> {
        serde_json::from_str(self.await?.get()).map_err(|error| unreadable(&error))
    }
}

impl Future for Reply {
    type Output = Result<Json, Fault>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.receiver).poll(cx).map(|sent| sent.unwrap_or_else(|_| Err(browser_lost())))
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.connection.0.pending.remove(&self.id);
    }
}
