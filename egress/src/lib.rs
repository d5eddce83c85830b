//! Every connection that leaves tabwarden: the guard proxy below the browser, and the supervisor's own fetch. Both resolve a
//! name once, judge its addresses and dial only those that passed. It knows nothing of CDP.
//!
//! Internal to tabwarden: this crate has no stable API.

mod cache;
mod dial;
mod fetch;
mod guard;
mod listeners;
mod log;
mod peer;
mod resolver;
mod socks;
#[cfg(test)]
mod tests;
mod upstream;
mod websocket;

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

pub use cache::{AttemptCache, clear_cache};
pub use fetch::{Client, Decoded, Hops, Request, Response, crypto, decode_body, decode_text, retry_after};
pub use guard::Guard;
pub use listeners::Reservation;
pub use log::EgressLog;
pub use resolver::{Resolver, Resolving, SystemResolver};
use tabwarden_config::{Endpoint, Policy};
use tabwarden_protocol::{Code, Fault};
pub use upstream::proxy_from_environment;
use url::Url;

use crate::{dial::Dialer, fetch::Tls, listeners::Listeners, websocket::Certificate};

/// How one session's traffic leaves. It has no `Debug`, since `upstream` may hold a password.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Route {
    pub policy: Arc<Policy>,
    /// An `http:` or `socks5:` proxy, with percent-encoded credentials. The policy is judged before it is asked.
    pub upstream: Option<Url>,
    /// Accept bad certificates. It concerns fetch, and the WebSockets that the guard adds credentials to.
    pub insecure: bool,
    /// Nothing is dialled.
    pub is_offline: bool,
}

/// The source of guards and clients. Clones share one list of the process's own listeners.
#[derive(Clone)]
pub struct Egress {
    resolver: Arc<dyn Resolver>,
    listeners: Listeners,
    tls: Arc<Tls>,
    certificate: Arc<OnceLock<Certificate>>,
    cache_usage: cache::Usage,
}

impl Egress {
    pub fn new(resolver: Arc<dyn Resolver>) -> Self {
        let (listeners, tls, certificate, cache_usage) = Default::default();
        Self { resolver, listeners, tls, certificate, cache_usage }
    }

    pub fn system() -> Self {
        Self::new(Arc::new(SystemResolver))
    }

    /// Denies one of tabwarden's own listeners to every session, until the reservation is dropped.
    pub fn reserve(&self, listener: SocketAddr) -> Reservation {
        self.listeners.reserve(listener)
    }

    /// Starts a proxy for one browser context, on the current runtime.
    pub fn guard(&self, route: Route, log: EgressLog) -> io::Result<Guard> {
        Guard::start(self.dialer(route), log)
    }

    /// Starts a proxy that refuses everything.
    pub fn deny_all(&self) -> io::Result<Guard> {
        let policy = Arc::new(Policy { only: true, ..Policy::default() });
        self.guard(Route { policy, ..Route::default() }, EgressLog::default())
    }

    /// The hash of the key that the guards show for a `wss:` origin with credentials, which the browser must trust.
    pub fn guard_pin(&self) -> io::Result<String> {
        Ok(self.certificate()?.pin.clone())
    }

    fn certificate(&self) -> io::Result<&Certificate> {
        if let Some(certificate) = self.certificate.get() {
            return Ok(certificate);
        }
        let made = Certificate::generate()?;
        Ok(self.certificate.get_or_init(|| made))
    }

    pub fn client(&self, route: Route) -> Client {
        Client::new(self.dialer(route))
    }

    /// Refuses a URL that can be refused without a look-up. One that passes is judged again when it is dialled.
    pub fn check(&self, route: &Route, url: &Url, log: &EgressLog) -> Result<(), Fault> {
        let endpoint = endpoint_of(url)?;
        self.dialer(route.clone()).screen(&endpoint).map(drop).map_err(|denial| {
            log.begin(&endpoint).denied(&denial);
            dial::denied(&denial)
        })
    }

    fn dialer(&self, route: Route) -> Dialer {
        Dialer { egress: self.clone(), route }
    }
}

fn endpoint_of(url: &Url) -> Result<Endpoint, Fault> {
    Endpoint::of(url).ok_or_else(|| {
        let what = match url.scheme() {
            "http" | "https" | "ws" | "wss" => format!("the malformed host {:.100}", url.host_str().unwrap_or("")),
            scheme => format!("the scheme {scheme:.40}:, since only http, https, ws and wss can be allowed"),
        };
        Fault::new(Code::NET_DENIED, format!("NET_DENIED: the network policy refused {what}"))
    })
}

/// What these locks protect is valid between any two statements, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
