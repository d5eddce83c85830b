//! The user's own HTTP or SOCKS5 proxy.

use std::io::{self, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tabwarden_config::Endpoint;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_socks::{IntoTargetAddr, tcp::Socks5Stream};
use url::{Host, Url};

use crate::dial::DialError;

const MAX_HEAD_BYTES: usize = 64 * 1024;
const MAX_HEADERS: usize = 128;

/// Completes "the proxy HOST:PORT …", and never holds the credentials.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ProxyError {
    #[error("cannot be reached: {0}")]
    Unreachable(Box<DialError>),
    #[error("refused the credentials; give its user and password in --proxy, percent-encoded")]
    Credentials,
    #[error("answered CONNECT with status {0}")]
    Status(u16),
    #[error("gave no tunnel ({0})")]
    Socks(tokio_socks::Error),
    #[error("gave no proper answer ({0}); check the scheme and port in --proxy")]
    Garbled(#[from] io::Error),
    #[error("timed out")]
    TimedOut,
}

pub(crate) struct Credentials {
    user: String,
    password: String,
}

impl Credentials {
    pub fn of(url: &Url) -> Option<Self> {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = (decoded(url.username()), decoded(url.password().unwrap_or("")));
        (!user.is_empty() || !password.is_empty()).then_some(Self { user, password })
    }

    pub fn basic(&self) -> String {
        format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", self.user, self.password)))
    }
}

/// The proxy that `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY` name for `url`, as curl reads them.
pub fn proxy_from_environment(url: &Url) -> Option<Url> {
    let found = Matcher::from_env().intercept(&url.origin().ascii_serialization().parse().ok()?)?;
    let mut proxy = Url::parse(&found.uri().to_string()).ok()?;
    let basic =
        found.basic_auth().and_then(|header| BASE64_STANDARD.decode(header.as_bytes().strip_prefix(b"Basic ")?).ok());
    let basic = basic.and_then(|bytes| String::from_utf8(bytes).ok());
    if let Some((user, password)) = found.raw_auth().or_else(|| basic.as_deref()?.split_once(':')) {
        let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        proxy.set_username(&encoded(user)).and(proxy.set_password(Some(&encoded(password)))).ok()?;
    }
    Some(proxy)
}

pub(crate) struct Upstream {
    pub endpoint: Endpoint,
    pub credentials: Option<Credentials>,
    is_http: bool,
}

impl Upstream {
    pub fn parse(url: &Url) -> Option<Self> {
        let (is_http, default_port) = match url.scheme() {
            "http" => (true, 80),
            "socks5" | "socks5h" => (false, 1080),
            _ => return None,
        };
        let endpoint = Endpoint::parse(url.host_str()?, url.port().unwrap_or(default_port))?;
        Some(Self { endpoint, credentials: Credentials::of(url), is_http })
    }

    pub fn is_http(&self) -> bool {
        self.is_http
    }

    pub fn failure(&self, error: ProxyError) -> DialError {
        DialError::Proxy(self.endpoint.clone(), error)
    }

    /// Asks the proxy at the other end of `stream` for a tunnel.
    pub async fn tunnel(&self, mut stream: TcpStream, host: &Host, port: u16) -> Result<TcpStream, ProxyError> {
        if !self.is_http {
            return self.socks_tunnel(stream, host, port).await.map_err(|error| match error {
                tokio_socks::Error::PasswordAuthFailure(_)
                | tokio_socks::Error::NoAcceptableAuthMethods
                | tokio_socks::Error::InvalidAuthValues(_)
                | tokio_socks::Error::AuthorizationRequired => ProxyError::Credentials,
                tokio_socks::Error::Io(error) => ProxyError::Garbled(error),
                error => ProxyError::Socks(error),
            });
        }
        let request = format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{}\r\n", self.authorization());
        stream.write_all(request.as_bytes()).await?;
        let head = read_head(&mut stream).await?;
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        response.parse(&head).map_err(io::Error::other)?;
        match response.code.unwrap_or_default() {
            200..300 => Ok(stream),
            401 | 407 => Err(ProxyError::Credentials),
            status => Err(ProxyError::Status(status)),
        }
    }

    async fn socks_tunnel(&self, stream: TcpStream, host: &Host, port: u16) -> tokio_socks::Result<TcpStream> {
        let target = format!("{host}:{port}").into_target_addr()?;
        let tunnel = match &self.credentials {
            Some(Credentials { user, password }) => {
                Socks5Stream::connect_with_password_and_socket(stream, target, user, password).await?
            }
            None => Socks5Stream::connect_with_socket(stream, target).await?,
        };
        Ok(tunnel.into_inner())
    }

    /// Reads the head of a plain HTTP request for `endpoint`, and rewrites it for the proxy. Later requests would
    /// pass as they are, so this one asks for the connection to close. `None` for TLS and WebSockets.
    pub async fn readdress(&self, browser: &mut TcpStream, endpoint: &Endpoint) -> Option<Vec<u8>> {
        let mut first = [0];
        browser.peek(&mut first).await.ok().filter(|_| first[0].is_ascii_alphabetic())?;
        let head = read_head(browser).await.ok()?;
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head).ok()?;
        let (method, path) = (request.method?, request.path.filter(|path| path.starts_with('/'))?);
        let mut rewritten = format!("{method} http://{endpoint}{path} HTTP/1.1\r\n").into_bytes();
        for header in request.headers {
            match header.name.to_ascii_lowercase().as_str() {
                "upgrade" => return None,
                "connection" => {}
                _ => rewritten.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat()),
            }
        }
        write!(rewritten, "{}Connection: close\r\n\r\n", self.authorization()).ok()?;
        Some(rewritten)
    }

    fn authorization(&self) -> String {
        let line = |credentials: &Credentials| format!("Proxy-Authorization: {}\r\n", credentials.basic());
        self.credentials.as_ref().map(line).unwrap_or_default()
    }
}

/// Reads up to the blank line and not a byte further, since what follows belongs to the tunnel.
pub(crate) async fn read_head(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if head.len() == MAX_HEAD_BYTES {
            return Err(io::Error::other("its headers do not end"));
        }
        head.push(stream.read_u8().await?);
    }
    Ok(head)
}
