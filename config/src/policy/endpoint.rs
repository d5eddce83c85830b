//! A host and port in one spelling.

use std::{fmt, net::IpAddr};

use url::{Host, Url};

/// Where a connection goes. Every spelling of the same host gives an equal value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    host: Host,
    pub port: u16,
}

impl Endpoint {
    /// Reads `host` as a browser reads it in a URL. An IPv6 address may lack its brackets.
    pub fn parse(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: parse_host(host)?, port })
    }

    /// The endpoint of an http(s) or WebSocket URL.
    pub fn of(url: &Url) -> Option<Self> {
        if !matches!(url.scheme(), "http" | "https" | "ws" | "wss") {
            return None;
        }
        Self::parse(url.host_str()?, url.port_or_known_default()?)
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The host, if it is an address and not a name.
    pub fn address(&self) -> Option<IpAddr> {
        address_of(&self.host)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

pub(super) fn parse_host(text: &str) -> Option<Host> {
    match text.parse().map(Host::Ipv6).or_else(|_| Host::parse(text)).ok()? {
        Host::Domain(name) => {
            let name = name.strip_suffix('.').unwrap_or(&name);
            // A resolver might drop an empty label, and so reach a name that a rule denies.
            name.split('.').all(|label| !label.is_empty()).then(|| Host::Domain(name.to_owned()))
        }
        Host::Ipv6(address) => Some(address.to_ipv4_mapped().map_or(Host::Ipv6(address), Host::Ipv4)),
        host => Some(host),
    }
}

pub(super) fn address_of(host: &Host) -> Option<IpAddr> {
    match *host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
    }
}
