//! The one way to a socket: judge, resolve once, judge again, and dial what was judged.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tabwarden_config::{Denial, Endpoint, Permit, Refusal, Verdict};
use tabwarden_protocol::{Code, Fault, ProxyFailure, Reason};
use tokio::{net::TcpStream, time::timeout};
use url::Host;

use crate::{
    Egress, Route,
    resolver::{LOCALHOST, is_localhost},
    upstream::{ProxyError, Upstream},
};

/// Below Chromium's 30 s for a SOCKS handshake and the default navigation deadline, so that the cause is known.
pub(crate) const DIAL_TIMEOUT: Duration = Duration::from_secs(25);

/// How long one address has to itself before the next is tried too (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

/// Of each family.
const MAX_ADDRESSES: usize = 4;

#[derive(Debug, thiserror::Error)]
pub(crate) enum DialError {
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error("DNS did not resolve the name ({0}); check its spelling")]
    Dns(io::Error),
    #[error("the connection was refused; check that a server listens there")]
    Refused,
    #[error("the connection timed out")]
    TimedOut,
    #[error("the connection failed: {0}")]
    Failed(io::Error),
    #[error("the proxy {0} {1}")]
    Proxy(Endpoint, ProxyError),
    #[error("the proxy is not an http:// or socks5:// URL; check --proxy")]
    BadProxy,
    #[error("--offline connects to nothing; run once with --cache 1d, and the same options")]
    Offline,
}

impl DialError {
    /// Many HTTP proxies give tunnels to port 443 alone, and expect plain requests whole.
    pub fn is_refused_tunnel(&self) -> bool {
        matches!(self, Self::Proxy(_, ProxyError::Status(400 | 403 | 405 | 501)))
    }

    pub fn proxy_failure(&self) -> Option<ProxyFailure> {
        let Self::Proxy(_, error) = self else { return None };
        Some(match error {
            ProxyError::Unreachable(_) | ProxyError::Credentials | ProxyError::Garbled(_) => ProxyFailure::Down,
            ProxyError::Status(_) | ProxyError::Socks(_) | ProxyError::TimedOut => ProxyFailure::NoTunnel,
        })
    }

    /// `code` is for any failure but a denial.
    pub fn fault(&self, code: Code, endpoint: &Endpoint) -> Fault {
        match self {
            Self::Denied(denial) => denied(denial),
            Self::Offline => Fault::new(
                Code::NOT_CACHED,
                format!("the cache has no answer to this request to {endpoint}, and {self}"),
            ),
            Self::BadProxy => Fault::bad_input(self.to_string()),
            _ => Fault::new(code, format!("could not reach {endpoint}: {self}"))
                .with_reason(Reason::NoConnection)
                .transient(),
        }
    }
}

pub(crate) fn denied(denial: &Denial) -> Fault {
    Fault::new(Code::NET_DENIED, format!("NET_DENIED: {denial}"))
}

/// A connection to an endpoint that the policy allowed.
pub(crate) struct Link {
    pub stream: TcpStream,
    pub permit: Permit,
}

#[derive(Clone)]
pub(crate) struct Dialer {
    pub egress: Egress,
    pub route: Route,
}

impl Dialer {
    /// The verdict before any look-up. There is no permit yet if the address decides.
    pub fn screen(&self, endpoint: &Endpoint) -> Result<Option<Permit>, Denial> {
        match endpoint.host() {
            Host::Domain(name) if is_localhost(name) => {
                LOCALHOST.iter().try_for_each(|ip| self.not_ours(endpoint, *ip))
            }
            _ => endpoint.address().map_or(Ok(()), |address| self.not_ours(endpoint, address)),
        }?;
        match self.route.policy.judge(endpoint) {
            Verdict::Allowed(permit) => Ok(Some(permit)),
            Verdict::DependsOnAddress => Ok(None),
            Verdict::Denied(denial) => Err(denial),
        }
    }

    pub async fn connect(&self, endpoint: &Endpoint) -> Result<Link, DialError> {
        let permit = self.screen(endpoint)?;
        if self.route.is_offline {
            return Err(DialError::Offline);
        }
        let Some(upstream) = self.upstream()? else {
            return within_deadline(async {
                let (addresses, permit) = self.judged_addresses(endpoint).await?;
                Ok(Link { stream: first_to_answer(addresses, endpoint.port).await?, permit })
            })
            .await;
        };
        let (target, permit) = match permit {
            Some(permit) => (endpoint.host().clone(), permit),
            None => {
                let (addresses, permit) = within_deadline(self.judged_addresses(endpoint)).await?;
                (host_of(addresses[0]), permit)
            }
        };
        let stream = self.reach(&upstream).await?;
        let tunnel = timeout(DIAL_TIMEOUT, upstream.tunnel(stream, &target, endpoint.port)).await;
        let stream = tunnel.unwrap_or(Err(ProxyError::TimedOut)).map_err(|error| upstream.failure(error))?;
        Ok(Link { stream, permit })
    }

    pub fn upstream(&self) -> Result<Option<Upstream>, DialError> {
        self.route.upstream.as_ref().map(|url| Upstream::parse(url).ok_or(DialError::BadProxy)).transpose()
    }

    /// The upstream proxy, if it can be sent plain HTTP requests for `endpoint` whole, with no tunnel.
    /// It then resolves the name itself, so the verdict must not depend on the address.
    pub fn forwarder(&self, endpoint: &Endpoint) -> Option<(Upstream, Permit)> {
        let upstream = self.upstream().ok()?.filter(|upstream| upstream.is_http() && !self.route.is_offline)?;
        Some((upstream, self.screen(endpoint).ok()??))
    }

    /// Connects to the proxy itself. The user named it, so it needs no rule.
    pub async fn reach(&self, upstream: &Upstream) -> Result<TcpStream, DialError> {
        let proxy = &upstream.endpoint;
        let reached = within_deadline(async { first_to_answer(self.resolve(proxy).await?, proxy.port).await }).await;
        reached.map_err(|error| upstream.failure(ProxyError::Unreachable(Box::new(error))))
    }

    fn not_ours(&self, endpoint: &Endpoint, address: IpAddr) -> Result<(), Denial> {
        if self.egress.listeners.would_answer(SocketAddr::new(address, endpoint.port)) {
            return Err(Denial { endpoint: endpoint.clone(), resolved: None, refusal: Refusal::OwnListener });
        }
        Ok(())
    }

    async fn resolve(&self, endpoint: &Endpoint) -> Result<Vec<IpAddr>, DialError> {
        match endpoint.host() {
            Host::Domain(name) => self.egress.resolver.resolve(name).await.map_err(DialError::Dns),
            _ => Ok(Vec::from_iter(endpoint.address())),
        }
    }

    /// The addresses that passed, of which there is at least one, and the permit of the first.
    async fn judged_addresses(&self, endpoint: &Endpoint) -> Result<(Vec<IpAddr>, Permit), DialError> {
        let (mut passed, mut first_permit, mut first_denial) = (Vec::new(), None, None);
        for address in self.resolve(endpoint).await?.iter().map(IpAddr::to_canonical) {
            match self.not_ours(endpoint, address).and_then(|()| self.route.policy.judge_resolved(endpoint, address)) {
                Ok(permit) => {
                    passed.push(address);
                    first_permit.get_or_insert(permit);
                }
                Err(denial) => _ = first_denial.get_or_insert(denial),
            }
        }
        let permit = first_permit.ok_or_else(|| first_denial.map_or_else(no_address, DialError::Denied))?;
        Ok((passed, permit))
    }
}

fn no_address() -> DialError {
    DialError::Dns(io::Error::other("it has no address"))
}

fn host_of(address: IpAddr) -> Host {
    match address {
        IpAddr::V4(address) => Host::Ipv4(address),
        IpAddr::V6(address) => Host::Ipv6(address),
    }
}

async fn within_deadline<T>(work: impl Future<Output = Result<T, DialError>>) -> Result<T, DialError> {
    timeout(DIAL_TIMEOUT, work).await.unwrap_or(Err(DialError::TimedOut))
}

/// Tries the families in turn, so that a broken IPv6 route costs one head start.
async fn first_to_answer(addresses: Vec<IpAddr>, port: u16) -> Result<TcpStream, DialError> {
    let leads_with_v4 = addresses.first().is_some_and(IpAddr::is_ipv4);
    let (leading, other): (Vec<_>, Vec<_>) = addresses.into_iter().partition(|ip| ip.is_ipv4() == leads_with_v4);
    let in_turn: Vec<_> = (0..MAX_ADDRESSES).flat_map(|at| [leading.get(at), other.get(at)]).flatten().collect();
    let mut waiting = in_turn.into_iter();
    let mut dialling = FuturesUnordered::new();
    let mut first_error = None;
    loop {
        dialling.extend(waiting.next().map(|address| TcpStream::connect((*address, port))));
        tokio::select! {
            dialled = dialling.next() => match dialled {
                Some(Ok(stream)) => return stream.set_nodelay(true).map(|()| stream).map_err(DialError::Failed),
                Some(Err(error)) => _ = first_error.get_or_insert(error),
                None => break,
            },
            () = tokio::time::sleep(HEAD_START), if waiting.len() > 0 => {}
        }
    }
    Err(first_error.map_or_else(no_address, |error| match error.kind() {
        io::ErrorKind::ConnectionRefused => DialError::Refused,
        io::ErrorKind::TimedOut => DialError::TimedOut,
        _ => DialError::Failed(error),
    }))
}
