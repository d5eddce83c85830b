//! Gives the HTTP client its connections, so that it has no other way out than the dialer.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
};

use http::{Uri, uri::Scheme};
use hyper_util::{
    client::legacy::connect::{Connected, Connection},
    rt::TokioIo,
};
use tabwarden_config::{Endpoint, Permit};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tower_service::Service;

use super::{AnyError, tls::HTTP2};
use crate::dial::{Dialer, Link};

#[derive(Clone)]
pub(super) struct Connector {
    pub dialer: Dialer,
    /// Connect to the upstream proxy, and ask it for no tunnel.
    pub forwards: bool,
}

impl Service<Uri> for Connector {
    type Response = TokioIo<Stream>;
    type Error = AnyError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, AnyError>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), AnyError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async move { connect(connector, uri).await.map(TokioIo::new) })
    }
}

async fn connect(Connector { dialer, forwards }: Connector, uri: Uri) -> Result<Stream, AnyError> {
    let is_secure = uri.scheme() == Some(&Scheme::HTTPS);
    let port = uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
    let endpoint = uri.host().and_then(|host| Endpoint::parse(host, port)).ok_or("the URL has no valid host")?;
    if forwards {
        let (upstream, permit) = dialer.forwarder(&endpoint).ok_or("the policy no longer allows it")?;
        let socket = Box::new(dialer.reach(&upstream).await?);
        return Ok(Stream { socket, permit, is_proxy: true, is_http2: false });
    }
    let Link { stream, permit } = dialer.connect(&endpoint).await?;
    if !is_secure {
        return Ok(Stream { socket: Box::new(stream), permit, is_proxy: false, is_http2: false });
    }
    let secured = dialer.egress.tls.secure(stream, &endpoint, dialer.route.insecure).await?;
    let is_http2 = secured.get_ref().1.alpn_protocol() == Some(HTTP2);
    Ok(Stream { socket: Box::new(secured), permit, is_proxy: false, is_http2 })
}

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub(super) struct Stream {
    socket: Box<dyn Socket>,
    permit: Permit,
    is_proxy: bool,
    is_http2: bool,
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        let connected = Connected::new().proxy(self.is_proxy).extra(self.permit.clone());
        if self.is_http2 { connected.negotiated_h2() } else { connected }
    }
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        // Many servers close without TLS's farewell, and browsers accept that. HTTP's framing still shows a cut.
        Pin::new(&mut self.socket).poll_read(cx, buffer).map(|read| match read {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
            read => read,
        })
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
