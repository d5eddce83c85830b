//! Adds an origin's headers to the handshake of a WebSocket, which the browser lets nobody intercept. For `wss:` the
//! guard ends the browser's TLS and makes its own to the site. No other connection is read.

use std::{io, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::PublicKeyData;
use ring::digest::{SHA256, digest};
use rustls::ServerConfig;
use tabwarden_config::Endpoint;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, copy_bidirectional},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::TlsAcceptor;
use url::Url;

use crate::{
    crypto,
    dial::Dialer,
    guard::{HANDSHAKE_TIMEOUT, relay},
    upstream::read_head,
};

const TLS_HANDSHAKE_RECORD: u8 = 0x16;
const MAX_HEADERS: usize = 256;

type Headers = Vec<(String, String)>;

/// What the guards show to this process's browsers. Its key is never stored.
pub(crate) struct Certificate {
    acceptor: TlsAcceptor,
    /// The SHA-256 of the public key, in base64.
    pub pin: String,
}

impl Certificate {
    pub fn generate() -> io::Result<Self> {
        let made = rcgen::generate_simple_self_signed(["tabwarden.invalid".to_owned()]).map_err(io::Error::other)?;
        let pin = BASE64_STANDARD.encode(digest(&SHA256, &made.signing_key.subject_public_key_info()));
        let config = ServerConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], made.signing_key.into())
            })
            .map_err(io::Error::other)?;
        Ok(Self { acceptor: Arc::new(config).into(), pin })
    }
}

/// The headers for one host and port. Its `http:` and `https:` origins are two, and neither gets the other's.
#[derive(Default)]
pub(crate) struct Credentials {
    plain: Headers,
    secure: Headers,
}

impl Credentials {
    /// `None` if no origin is at `endpoint`. Of two headers with one name, the later counts.
    pub fn at(endpoint: &Endpoint, origins: &[(String, Headers)]) -> Option<Self> {
        let mut found = None::<Self>;
        for (origin, headers) in origins {
            let Some(url) = Url::parse(origin).ok().filter(|url| Endpoint::of(url).as_ref() == Some(endpoint)) else {
                continue;
            };
            let Self { plain, secure } = found.get_or_insert_default();
            let kept = if url.scheme() == "https" { secure } else { plain };
            for header in headers {
                kept.retain(|(name, _)| !name.eq_ignore_ascii_case(&header.0));
                kept.push(header.clone());
            }
        }
        found
    }

    /// Carries one WebSocket. An error says why its handshake was not sent.
    pub async fn carry(
        self,
        browser: &mut TcpStream,
        mut site: TcpStream,
        endpoint: &Endpoint,
        dialer: &Dialer,
    ) -> io::Result<()> {
        let mut first = [0];
        if timeout(HANDSHAKE_TIMEOUT, browser.peek(&mut first)).await?? == 0 {
            return Ok(());
        }
        let is_tls = first[0] == TLS_HANDSHAKE_RECORD;
        if is_tls && !self.secure.is_empty() {
            let securing = dialer.egress.tls.secure_http1(site, endpoint, dialer.route.insecure);
            let mut site = securing.await.map_err(|fault| io::Error::other(fault.message))?;
            let accepting = dialer.egress.certificate()?.acceptor.accept(browser);
            let mut browser = timeout(HANDSHAKE_TIMEOUT, accepting).await??;
            send_handshake(&mut browser, &mut site, &self.secure).await?;
            let _ = copy_bidirectional(&mut browser, &mut site).await;
            return Ok(());
        }
        if !is_tls {
            send_handshake(browser, &mut site, &self.plain).await?;
        }
        relay(browser, site).await
    }
}

async fn send_handshake(
    browser: &mut (impl AsyncRead + Unpin),
    site: &mut (impl AsyncWrite + Unpin),
    added: &Headers,
) -> io::Result<()> {
    let sending = async {
        site.write_all(&with_headers(&read_head(browser).await?, added)?).await?;
        site.flush().await
    };
    timeout(HANDSHAKE_TIMEOUT, sending).await?
}

fn with_headers(head: &[u8], added: &Headers) -> io::Result<Vec<u8>> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(head).map_err(io::Error::other)?;
    let upgrades = request.headers.iter().any(|header| header.name.eq_ignore_ascii_case("sec-websocket-key"));
    let (Some("GET"), Some(path), true) = (request.method, request.path, upgrades) else {
        return Err(io::Error::other("the request is not a WebSocket's handshake"));
    };
    let own = request.headers.iter().map(|header| (header.name, header.value));
    let kept = own.filter(|(name, _)| !added.iter().any(|(other, _)| other.eq_ignore_ascii_case(name)));
    let mut rewritten = format!("GET {path} HTTP/1.1\r\n").into_bytes();
    for (name, value) in kept.chain(added.iter().map(|(name, value)| (name.as_str(), value.as_bytes()))) {
        rewritten.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
    }
    rewritten.extend(b"\r\n");
    Ok(rewritten)
}
