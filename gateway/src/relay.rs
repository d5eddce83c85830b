//! Carrying messages between a client and its browser. Neither direction has a queue: what cannot be written yet is
//! not read.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::BytesMut;
use futures_util::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use serde_json::{Value, json};
use tabwarden_browser::{Incoming, NulDelimited, leading_id};
use tabwarden_config::Limit;
use tabwarden_protocol::{Cause, Code, Fault, Plan};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::{Mutex, mpsc, oneshot},
    time::{sleep, timeout},
};
pub use tokio_tungstenite::tungstenite::handshake::derive_accept_key as accept_key;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error, Message as Frame, Utf8Bytes,
        protocol::{CloseFrame, Role, WebSocketConfig, frame::coding::CloseCode},
    },
};
use tokio_util::{codec::FramedRead, sync::CancellationToken};
use tracing::{Span, field::Empty, info_span};

use crate::{
    filter::{Command, Filter},
    pipe::{Message, browser_lost, parsed},
    supervision::Supervision,
    view::{PictureRequest, View},
};

const MOST_UNANSWERED: usize = 10_000;
const TICK: Duration = Duration::from_millis(250);
const SILENT_BROWSER: Duration = Duration::from_secs(60);
const GOODBYE: Duration = Duration::from_secs(1);
/// JSON-RPC's code for an error of the server's own.
const REFUSED: i32 = -32000;

/// A browser that is ready for its client. It may move to another thread.
pub struct Relay {
    pub(crate) pipe: std::os::unix::net::UnixStream,
    pub(crate) unread: BytesMut,
    pub(crate) supervision: Supervision,
    pub(crate) plan: Arc<Plan>,
    pub(crate) view: Arc<View>,
    pub(crate) pictures: mpsc::Receiver<PictureRequest>,
    pub(crate) span: Span,
    pub(crate) cancel: CancellationToken,
    pub(crate) ended: oneshot::Sender<Ending>,
}

pub(crate) struct Ending {
    /// How the client left, or why it was sent away.
    pub how: Result<&'static str, Fault>,
    pub commands: u64,
    pub refused: u64,
    pub supervision: Supervision,
}

/// It ends the connection.
type Flow<T = ()> = Result<T, Result<&'static str, Fault>>;

struct Unanswered {
    /// Only for the few whose answers, or whose number, matter to us.
    method: Option<&'static str>,
    span: Span,
}

struct Carrier<'a, S> {
    to_client: Mutex<SplitSink<WebSocketStream<S>, Frame>>,
    to_browser: Mutex<OwnedWriteHalf>,
    supervision: RefCell<Supervision>,
    /// By session and id.
    unanswered: RefCell<HashMap<(String, i32), Unanswered>>,
    plan: &'a Plan,
    view: &'a View,
    span: &'a Span,
    last_heard: Cell<Instant>,
    last_command: Cell<Instant>,
    commands: Cell<u64>,
    refused: Cell<u64>,
}

fn length(limit: Limit) -> Duration {
    Duration::from_millis(limit.value)
}

fn timed_out(limit: Limit, what: &str) -> Result<&'static str, Fault> {
    Err(Fault::new(Code::JOB_TIMEOUT, limit.exceeded(what)))
}

impl Relay {
    /// Runs until the connection ends. `socket` has just been upgraded to a WebSocket.
    pub async fn carry(self, socket: impl AsyncRead + AsyncWrite + Unpin) {
        let Self { pipe, unread, mut supervision, plan, view, pictures, span, cancel, ended } = self;
        let Ok((from_browser, to_browser)) = UnixStream::from_std(pipe).map(UnixStream::into_split) else { return };
        let most = Some(plan.limits.connection_message_bytes().as_usize());
        let config = WebSocketConfig::default().read_buffer_size(16 << 10).max_message_size(most).max_frame_size(most);
        let (to_client, from_client) =
            WebSocketStream::from_raw_socket(socket, Role::Server, Some(config)).await.split();
        let opening = supervision.begin(&plan.emulation.block);
        let carrier = Carrier {
            to_client: to_client.into(),
            to_browser: to_browser.into(),
            supervision: supervision.into(),
            unanswered: RefCell::default(),
            plan: &plan,
            view: &view,
            span: &span,
            last_heard: Instant::now().into(),
            last_command: Instant::now().into(),
            commands: Cell::default(),
            refused: Cell::default(),
        };
        let flow: Flow = tokio::select! {
            biased;
            flow = async { carrier.tell_browser(&opening).await?; carrier.read_client(from_client).await } => flow,
            flow = carrier.read_browser(from_browser, unread) => flow,
            flow = carrier.watch(pictures) => flow,
            () = cancel.cancelled() => Err(Err(Fault::new(Code::SYS_ABORTED, "the connection was cancelled").caused_by(Cause::Cancelled))),
        };
        let how = flow.err().unwrap_or(Ok("closed"));
        let why = how.as_ref().err().map_or("", |fault| &fault.message[..fault.message.floor_char_boundary(120)]);
        let frame =
            CloseFrame { code: if how.is_ok() { CloseCode::Normal } else { CloseCode::Error }, reason: why.into() };
        let Carrier { to_client, supervision, commands, refused, unanswered, .. } = carrier;
        drop(unanswered);
        let _ = ended.send(Ending {
            how,
            commands: commands.get(),
            refused: refused.get(),
            supervision: supervision.into_inner(),
        });
        drop(span);
        let mut to_client = to_client.into_inner();
        let _ = timeout(GOODBYE, async { (to_client.send(Frame::Close(Some(frame))).await, to_client.close().await) })
            .await;
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Carrier<'_, S> {
    async fn tell_browser(&self, bytes: &[u8]) -> Flow {
        match timeout(SILENT_BROWSER, async { self.to_browser.lock().await.write_all(bytes).await }).await {
            Ok(Ok(())) => Ok(()),
            _ => Err(Err(browser_lost())),
        }
    }

    async fn tell_client(&self, frame: Frame) -> Flow {
        let limit = self.plan.limits.connection_silence_ms();
        match timeout(length(limit), async { self.to_client.lock().await.send(frame).await }).await {
            Ok(sent) => sent.map_err(|_| Ok("dropped")),
            Err(_) => Err(timed_out(limit, "the client's wait to read a message")),
        }
    }

    async fn answer(&self, id: i32, session: Option<&str>, name: &str, value: Value) -> Flow {
        let mut answer = json!({ "id": id, name: value });
        session.into_iter().for_each(|session| answer["sessionId"] = session.into());
        self.tell_client(Frame::text(answer.to_string())).await
    }

    async fn read_client(&self, mut frames: SplitStream<WebSocketStream<S>>) -> Flow {
        loop {
            let frame = frames.next().await;
            self.last_heard.set(Instant::now());
            match frame {
                Some(Ok(frame @ (Frame::Text(_) | Frame::Binary(_)))) => self.pass_on(&frame.into_data()).await?,
                Some(Ok(Frame::Close(_))) => return Err(Ok("closed")),
                Some(Ok(_)) => {}
                Some(Err(Error::Capacity(_))) => {
                    return Err(Err(Fault::too_large(
                        "the client's message",
                        self.plan.limits.connection_message_bytes(),
                    )));
                }
                Some(Err(_)) | None => return Err(Ok("dropped")),
            }
        }
    }

    fn admit(&self, command: &mut Command<'_>) -> Result<(), String> {
        let (mut supervision, unanswered) = (self.supervision.borrow_mut(), self.unanswered.borrow());
        let session = command.session_id.as_deref();
        if supervision.owns(session) {
            return Err("it names another's session".into());
        }
        if unanswered.len() >= MOST_UNANSWERED
            || unanswered.contains_key(&(session.unwrap_or_default().into(), command.id))
        {
            return Err(format!("its id is in use, or {MOST_UNANSWERED} commands have no answer yet"));
        }
        Filter { limits: &self.plan.limits, downloads: &supervision.folder }.admit(command)?;
        let making = || unanswered.values().filter(|it| it.method == Some(&command.method)).count();
        supervision.refuse(&command.method, || parsed(command.params.as_deref()), making).map_or(Ok(()), Err)
    }

    async fn pass_on(&self, text: &[u8]) -> Flow {
        let malformed =
            |error| Err(Fault::bad_input(format!("the client sent what is no DevTools command: {error:.200}")));
        let mut command: Command<'_> = serde_json::from_slice(text).map_err(|error| malformed(error.to_string()))?;
        let (method, now) = (format!("{:.80}", command.method), Instant::now());
        self.last_command.set(now);
        self.commands.update(|count| count + 1);
        let span = info_span!(parent: self.span, "cdp", otel.name = %format_args!("cdp {method}"), url.full = Empty, "error.type" = Empty, error.message = Empty);
        let admitted = self.admit(&mut command);
        if method == "Page.navigate" {
            span.record(
                "url.full",
                format!("{:.2000}", parsed(command.params.as_deref())["url"].as_str().unwrap_or_default()),
            );
        }
        let (id, session) = (command.id, command.session_id.as_deref());
        if let Err(why) = admitted {
            let message = format!("{method} is refused: {why}");
            span.record("error.type", &*Code::CDP_DENIED.0).record("error.message", &message);
            self.refused.update(|count| count + 1);
            return self.answer(id, session, "error", json!({ "code": REFUSED, "message": message })).await;
        }
        if method == "Browser.close" {
            return self.answer(id, session, "result", json!({})).await.and(Err(Ok("closed")));
        }
        let noted = ["Target.createTarget", "Target.createBrowserContext"].into_iter().find(|noted| *noted == method);
        self.unanswered
            .borrow_mut()
            .insert((session.unwrap_or_default().to_owned(), id), Unanswered { method: noted, span });
        *self.view.latest.lock() = Some((method, now));
        let mut bytes = serde_json::to_vec(&command).unwrap_or_default();
        bytes.push(0);
        self.tell_browser(&bytes).await
    }

    async fn read_browser(&self, pipe: OwnedReadHalf, unread: BytesMut) -> Flow {
        let limit = self.plan.limits.connection_message_bytes();
        let pipe = tokio::io::AsyncReadExt::chain(&unread[..], pipe);
        let mut messages = FramedRead::with_capacity(pipe, NulDelimited::new(limit.as_usize()), 64 << 10);
        while let Some(Ok(incoming)) = messages.next().await {
            match incoming {
                Incoming::Whole(bytes) => self.pass_back(bytes).await?,
                // An event of that size is left out.
                Incoming::Oversized(head) => {
                    let is_its_own =
                        |(_, id): &(String, i32), _: &mut Unanswered| u64::try_from(*id).ok() == leading_id(&head);
                    let asked = self.unanswered.borrow_mut().extract_if(is_its_own).next();
                    if let Some(((session, id), _)) = asked {
                        let error = json!({ "code": REFUSED, "message": limit.exceeded("the answer") });
                        self.answer(id, Some(&*session).filter(|it| !it.is_empty()), "error", error).await?;
                    }
                }
            }
        }
        Err(Err(browser_lost()))
    }

    async fn pass_back(&self, bytes: BytesMut) -> Flow {
        let Ok(message) = serde_json::from_slice::<Message<'_>>(&bytes) else { return Ok(()) };
        if self.supervision.borrow().owns(message.session_id) {
            let commands = self.supervision.borrow_mut().hear(message);
            return self.tell_browser(&commands).await;
        }
        if message.method == Some("Target.detachedFromTarget") {
            // Chromium never answers what was sent to a session that has gone.
            let gone = parsed(message.params);
            self.unanswered.borrow_mut().retain(|(session, _), _| gone["sessionId"] != **session);
        }
        let session = message.session_id.unwrap_or_default();
        let asked = message.id.and_then(|id| self.unanswered.borrow_mut().remove(&(session.to_owned(), id)));
        if let Some(Unanswered { method, span }) = asked {
            if let Some(refusal) = &message.error {
                span.record("error.type", &*Code::CDP_FAILED.0)
                    .record("error.message", format!("{:.500}", refusal.message));
            } else if method == Some("Target.createBrowserContext") {
                let commands = self.supervision.borrow_mut().adopt_context(parsed(message.result));
                self.tell_browser(&commands).await?;
            }
        }
        let Ok(text) = Utf8Bytes::try_from(bytes) else { return Ok(()) };
        self.tell_client(Frame::Text(text)).await
    }

    /// Keeps the connection's times, and takes the dashboard's pictures.
    async fn watch(&self, mut pictures: mpsc::Receiver<PictureRequest>) -> Flow {
        let (limits, began) = (&self.plan.limits, Instant::now());
        let (mut last_ping, mut last_sample) = (began, began);
        loop {
            let commands = tokio::select! {
                Some(request) = pictures.recv() => Some(self.supervision.borrow_mut().take_picture(request)),
                () = sleep(TICK) => self.supervision.borrow_mut().sample().inspect(|_| last_sample = Instant::now()),
            };
            self.tell_browser(&commands.unwrap_or_default()).await?;
            let times = [
                (began, limits.connection_ms(), "the connection"),
                (self.last_command.get(), limits.connection_idle_ms(), "the time without a command"),
                (self.last_heard.get(), limits.connection_silence_ms(), "the client's silence"),
            ];
            if let Some((_, limit, what)) = times.into_iter().find(|(since, limit, _)| since.elapsed() > length(*limit))
            {
                return Err(timed_out(limit, what));
            }
            // While a slow client holds up the pipe, the browser cannot be heard.
            if last_sample.elapsed() > SILENT_BROWSER + length(limits.connection_silence_ms()) {
                return Err(Err(Fault::new(Code::BROWSER_LOST, "the connection's browser has stopped answering")));
            }
            if last_ping.elapsed() > length(limits.connection_silence_ms()) / 4 {
                last_ping = Instant::now();
                self.tell_client(Frame::Ping(Default::default())).await?;
            }
        }
    }
}
