//! The SOCKS5 proxy that all of one browser context's traffic passes.

use std::{
    collections::VecDeque,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::FutureExt;
use tabwarden_config::Endpoint;
use tabwarden_protocol::{Code, Fault};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    task::{AbortHandle, JoinSet},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::{
    EgressLog, Reservation,
    dial::{DialError, Dialer, Link},
    lock,
    peer::is_own_user,
    socks::{self, Reply},
    upstream::Upstream,
    websocket::Credentials,
};

/// More than Chromium opens for one context. Further connections wait in the listener's backlog.
const MAX_CONNECTIONS: usize = 512;
const MAX_FAILURES: usize = 256;
pub(crate) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPT_BACK_OFF: Duration = Duration::from_millis(50);
const RELAY_BYTES: usize = 32 * 1024;

type OriginHeaders = Vec<(String, Vec<(String, String)>)>;

/// Dropping it closes the ports and every tunnel.
pub struct Guard {
    address: SocketAddr,
    /// WebSockets come to a port of their own, since nothing else tells `wss:` from `https:`.
    websocket_address: SocketAddr,
    state: Arc<State>,
    serving: AbortHandle,
}

struct State {
    dialer: Mutex<Dialer>,
    log: Mutex<EgressLog>,
    origin_headers: Mutex<OriginHeaders>,
    /// Cancelled while the guard is shut.
    open: Mutex<CancellationToken>,
    /// Chromium reports every SOCKS failure alike, so the reasons are kept here, oldest first.
    failures: Mutex<VecDeque<(Endpoint, Fault)>>,
}

impl Guard {
    pub(crate) fn start(dialer: Dialer, log: EgressLog) -> io::Result<Self> {
        let (web, websockets) = (Port::open(&dialer)?, Port::open(&dialer)?);
        let (address, websocket_address) = (web.listener.local_addr()?, websockets.listener.local_addr()?);
        let state = Arc::new(State {
            dialer: Mutex::new(dialer),
            log: Mutex::new(log),
            origin_headers: Mutex::default(),
            open: Mutex::default(),
            failures: Mutex::default(),
        });
        let serving = tokio::spawn(serve(web, websockets, state.clone())).abort_handle();
        Ok(Self { address, websocket_address, state, serving })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn proxy_url(&self) -> String {
        format!("socks5://{}", self.address)
    }

    /// For Chromium's `proxyServer`, which also needs the bypass list `<-loopback>`. The rule named `socks` is its
    /// fallback, which WebSockets take.
    pub fn proxy_rules(&self) -> String {
        format!("http={0};https={0};socks=socks5://{1}", self.proxy_url(), self.websocket_address)
    }

    /// The headers that later WebSockets get, by `http:` or `https:` origin.
    pub fn set_origin_headers(&self, headers: OriginHeaders) {
        *lock(&self.state.origin_headers) = headers;
    }

    /// Later connections are judged by `route`, for a browser that was started before its owner was known.
    pub fn set_route(&self, route: crate::Route) {
        lock(&self.state.dialer).route = route;
    }

    /// Sends later verdicts to `log`, and lets go of the one before.
    pub fn set_log(&self, log: EgressLog) {
        *lock(&self.state.log) = log;
    }

    /// Cuts every tunnel, and refuses new ones until `reopen`.
    pub fn shut(&self) {
        lock(&self.state.open).cancel();
    }

    pub fn reopen(&self) {
        lock(&self.state.failures).clear();
        *lock(&self.state.open) = CancellationToken::new();
    }

    /// Why the latest connection to this URL's host and port failed, if it did. The browser hears of a failure only
    /// after it can be read here.
    pub fn failure(&self, url: &Url) -> Option<Fault> {
        let endpoint = Endpoint::of(url)?;
        lock(&self.state.failures).iter().find(|(failed, _)| *failed == endpoint).map(|(_, fault)| fault.clone())
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.serving.abort();
        self.set_log(EgressLog::default());
    }
}

struct Port {
    listener: TcpListener,
    _reservation: Reservation,
}

impl Port {
    fn open(dialer: &Dialer) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let _reservation = dialer.egress.reserve(listener.local_addr()?);
        Ok(Self { listener: TcpListener::from_std(listener)?, _reservation })
    }
}

async fn serve(web: Port, websockets: Port, state: Arc<State>) {
    let mut tunnels = JoinSet::new();
    loop {
        let has_room = tunnels.len() < MAX_CONNECTIONS;
        let (accepted, is_websocket) = tokio::select! {
            accepted = web.listener.accept(), if has_room => (accepted, false),
            accepted = websockets.listener.accept(), if has_room => (accepted, true),
            Some(_) = tunnels.join_next() => continue,
        };
        match accepted {
            Ok((browser, _)) => _ = tunnels.spawn(state.clone().tunnel(browser, is_websocket)),
            // Out of descriptors, most likely: the connection stays in the backlog.
            Err(_) => tokio::time::sleep(ACCEPT_BACK_OFF).await,
        }
    }
}

impl State {
    fn dialer(&self) -> Dialer {
        lock(&self.dialer).clone()
    }

    async fn tunnel(self: Arc<Self>, mut browser: TcpStream, is_websocket: bool) -> io::Result<()> {
        if !is_own_user(browser.peer_addr()?, browser.local_addr()?)? {
            return browser.set_zero_linger();
        }
        browser.set_nodelay(true)?;
        let open = lock(&self.open).clone();
        let carrying = async {
            let endpoint = Box::pin(timeout(HANDSHAKE_TIMEOUT, socks::accept(&mut browser))).await??;
            // Boxed, so that an open tunnel does not keep the memory of its handshake.
            let Some(site) = Box::pin(self.open(&mut browser, &endpoint)).await? else { return Ok(()) };
            match is_websocket.then(|| Credentials::at(&endpoint, &lock(&self.origin_headers))).flatten() {
                Some(credentials) => Box::pin(credentials.carry(&mut browser, site, &endpoint, &self.dialer()))
                    .await
                    .inspect_err(|error| {
                        lock(&self.log).begin(&endpoint).broke(&format!("a WebSocket was not opened: {error}"));
                    }),
                None => relay(&mut browser, site).await,
            }
        };
        let carried = open.run_until_cancelled(carrying).await;
        carried.unwrap_or_else(|| browser.set_zero_linger())
    }

    async fn open(&self, browser: &mut TcpStream, endpoint: &Endpoint) -> io::Result<Option<TcpStream>> {
        let report = lock(&self.log).begin(endpoint);
        let error = match self.dialer().connect(endpoint).await {
            Ok(Link { stream, permit }) => {
                report.allowed(&permit);
                self.note(endpoint, None);
                return socks::reply(browser, Reply::Connected).await.map(|()| Some(stream));
            }
            Err(error) => error,
        };
        if error.is_refused_tunnel()
            && endpoint.port != 443
            && let Some((upstream, permit)) = self.dialer().forwarder(endpoint)
        {
            socks::reply(browser, Reply::Connected).await?;
            let forwarded = self.forward(browser, endpoint, &upstream).await;
            self.note(endpoint, forwarded.is_none().then_some(&error));
            match forwarded {
                Some(_) => report.allowed(&permit),
                None => report.failed(&error),
            }
            return Ok(forwarded);
        }
        report.failed(&error);
        self.note(endpoint, Some(&error));
        let reply = if matches!(error, DialError::Denied(_)) { Reply::NotAllowed } else { Reply::Unreachable };
        socks::reply(browser, reply).await.map(|()| None)
    }

    async fn forward(&self, browser: &mut TcpStream, endpoint: &Endpoint, upstream: &Upstream) -> Option<TcpStream> {
        let head = timeout(HANDSHAKE_TIMEOUT, upstream.readdress(browser, endpoint)).await.ok()??;
        let mut proxy = self.dialer().reach(upstream).await.ok()?;
        proxy.write_all(&head).await.ok().map(|()| proxy)
    }

    fn note(&self, endpoint: &Endpoint, error: Option<&DialError>) {
        let mut failures = lock(&self.failures);
        failures.retain(|(failed, _)| failed != endpoint);
        failures.extend(error.map(|error| (endpoint.clone(), error.fault(Code::NAVIGATION_FAILED, endpoint))));
        if failures.len() > MAX_FAILURES {
            failures.pop_front();
        }
    }
}

pub(crate) async fn relay(browser: &mut TcpStream, mut site: TcpStream) -> io::Result<()> {
    let ((from_browser, to_browser), (from_site, to_site)) = (browser.split(), site.split());
    let received = tokio::select! {
        // A browser that closes its half wants no answer. If the site stops reading, its answer may yet come.
        Ok(()) | Err(Broken::Source) = pump(from_browser, to_site) => Ok(()),
        received = pump(from_site, to_browser) => received,
    };
    // Pass a reset on: a body that is cut must not look as if it had ended.
    received.or_else(|_| browser.set_zero_linger())
}

enum Broken {
    Source,
    Sink,
}

/// Holds a buffer only while bytes are passing, since most tunnels are idle.
async fn pump(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>) -> Result<(), Broken> {
    loop {
        from.readable().await.map_err(|_| Broken::Source)?;
        let mut buffer = Vec::with_capacity(RELAY_BYTES);
        // Unlike `try_read_buf`, this takes a short read to mean that nothing is left, which saves a system call.
        match from.read_buf(&mut buffer).now_or_never() {
            Some(Ok(0)) => return Ok(()),
            Some(Ok(_)) => to.write_all(&buffer).await.map_err(|_| Broken::Sink)?,
            Some(Err(_)) => return Err(Broken::Source),
            None => tokio::task::consume_budget().await,
        }
    }
}
