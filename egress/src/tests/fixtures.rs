use std::{
    collections::VecDeque,
    net::{IpAddr, SocketAddr},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use rustls::{ServerConfig, pki_types::CertificateDer};
use tabwarden_config::{Limits, Policy};
use tabwarden_protocol::Fault;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::TlsAcceptor;
use tokio_socks::{TargetAddr, tcp::Socks5Stream};
use url::Url;

use crate::{Client, Egress, EgressLog, Guard, Request, Resolver, Resolving, Route, decode_text, fetch::crypto};

type Handler = Arc<dyn Fn(&str) -> Vec<u8> + Send + Sync>;

/// Answers each request, given as text, with the handler's bytes. It hangs up after a `connection: close`.
pub struct Site {
    pub address: SocketAddr,
    scheme: &'static str,
    connections: Arc<AtomicUsize>,
}

impl Site {
    pub async fn start(handler: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::bind("127.0.0.1:0", Arc::new(handler), None).await
    }

    pub async fn saying(address: &str, text: &'static str) -> Self {
        Self::bind(address, Arc::new(move |_| ok(text)), None).await
    }

    /// Its certificate is for `site.example`.
    pub async fn secure(text: &'static str) -> (Self, CertificateDer<'static>) {
        let made = rcgen::generate_simple_self_signed(["site.example".into()]).unwrap();
        let builder = ServerConfig::builder_with_provider(crypto());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = builder.with_single_cert(vec![made.cert.der().clone()], made.signing_key.into()).unwrap();
        let site = Self::bind("127.0.0.1:0", Arc::new(move |_| ok(text)), Some(Arc::new(config).into())).await;
        (site, made.cert.der().clone())
    }

    async fn bind(address: &str, handler: Handler, tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind(address).await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let site = Self { address: listener.local_addr().unwrap(), scheme, connections: Arc::default() };
        let connections = site.connections.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                connections.fetch_add(1, Ordering::SeqCst);
                let (handler, tls) = (handler.clone(), tls.clone());
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => answer(tls.accept(stream).await.ok()?, handler).await,
                        None => answer(stream, handler).await,
                    }
                });
            }
        });
        site
    }

    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.address)
    }

    pub fn named(&self, host: &str) -> String {
        format!("{}://{host}:{}", self.scheme, self.address.port())
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, handler: Handler) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") {
            stream.read_line(&mut request).await.ok().filter(|length| *length > 0)?;
        }
        let length = request.lines().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
        (&mut stream).take(length.unwrap_or(0)).read_to_string(&mut request).await.ok()?;
        let response = handler(&request);
        stream.write_all(&response).await.ok()?;
        stream.flush().await.ok()?;
        if (request + &String::from_utf8_lossy(&response)).to_lowercase().contains("connection: close") {
            return stream.shutdown().await.ok();
        }
    }
}

pub fn response(status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

pub fn ok(text: &str) -> Vec<u8> {
    response(200, "", text.as_bytes())
}

/// Gives its answers in turn, whatever the name, and then no address.
struct Answers(Mutex<VecDeque<Vec<IpAddr>>>);

impl Resolver for Answers {
    fn resolve<'a>(&'a self, _: &'a str) -> Resolving<'a> {
        Box::pin(async { Ok(self.0.lock().unwrap().pop_front().unwrap_or_default()) })
    }
}

/// Each answer is a list of addresses, separated by spaces.
pub fn resolving(answers: &[&str]) -> Egress {
    let answers = answers.iter().map(|answer| answer.split_whitespace().map(|ip| ip.parse().unwrap()).collect());
    Egress::new(Arc::new(Answers(Mutex::new(answers.collect()))))
}

pub fn allowing(rules: &[&str]) -> Route {
    let allow = rules.iter().map(|rule| rule.parse().unwrap()).collect();
    Route { policy: Arc::new(Policy { allow, ..Policy::default() }), ..Route::default() }
}

pub async fn send(client: &Client, request: Request) -> Result<String, Fault> {
    let mut response = client.fetch(request, &(), &EgressLog::default()).await?;
    Ok(decode_text(&response.bytes(Limits::default().fetch_bytes()).await?, ""))
}

pub async fn get(client: &Client, url: &str) -> Result<String, Fault> {
    send(client, Request::get(url.parse().unwrap())).await
}

/// Sends the host as a name, even an address, as Chromium does.
pub async fn tunnel(guard: &Guard, host: &str, port: u16) -> Option<TcpStream> {
    let proxy = guard.proxy_url().replace("socks5://", "");
    let target = TargetAddr::Domain(host.into(), port);
    Socks5Stream::connect(proxy.as_str(), target).await.ok().map(Socks5Stream::into_inner)
}

pub async fn body_from(mut stream: impl AsyncRead + AsyncWrite + Unpin) -> String {
    stream.write_all(b"GET / HTTP/1.1\r\nHost: site\r\nConnection: close\r\n\r\n").await.unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).await.unwrap();
    response.split_once("\r\n\r\n").unwrap().1.to_owned()
}

pub async fn get_through(guard: &Guard, url: &str) -> Result<String, Fault> {
    let url: Url = url.parse().unwrap();
    match tunnel(guard, url.host_str().unwrap(), url.port().unwrap()).await {
        Some(stream) => Ok(body_from(stream).await),
        None => Err(guard.failure(&url).expect("the reason is known before the reply")),
    }
}

/// An address that refuses connections for as long as the socket lives.
pub fn closed_port() -> (tokio::net::TcpSocket, SocketAddr) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}
