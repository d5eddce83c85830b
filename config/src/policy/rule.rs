//! The argument of `--allow` and `--deny`.

use std::{fmt, net::IpAddr, str::FromStr};

use ipnet::{IpNet, Ipv4Net};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::endpoint::{Endpoint, address_of, parse_host};

/// An origin, a host, `*.suffix` or a CIDR block.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule(Form);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Form {
    /// The guard sees no scheme, so an origin is a host and a port.
    Origin(Endpoint),
    Host(Host),
    /// With its leading dot.
    Suffix(String),
    Block(IpNet),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "'{text}' is not a network rule: {problem}. Write an origin (http://127.0.0.1:3000), a host (example.com), \
     a suffix (*.example.com) or a CIDR block (10.0.0.0/8)"
)]
pub struct RuleError {
    text: String,
    problem: &'static str,
}

impl Rule {
    /// The rule for the host and port of an http(s) or WebSocket URL.
    pub fn origin_of(url: &Url) -> Option<Self> {
        Endpoint::of(url).map(Self::from)
    }

    /// Whether the rule matches the host as it was asked for.
    pub(super) fn names(&self, endpoint: &Endpoint) -> bool {
        match (&self.0, endpoint.host()) {
            (Form::Origin(origin), _) => origin == endpoint,
            (Form::Host(host), asked) => host == asked,
            (Form::Suffix(suffix), Host::Domain(name)) => name.ends_with(suffix),
            _ => false,
        }
    }

    /// Whether the rule matches an address, whatever name led to it.
    pub(super) fn covers(&self, address: IpAddr, port: u16) -> bool {
        match &self.0 {
            Form::Origin(origin) => origin.address() == Some(address) && origin.port == port,
            Form::Host(host) => address_of(host) == Some(address),
            Form::Suffix(_) => false,
            Form::Block(block) => block.contains(&address),
        }
    }

    pub(super) fn is_block(&self) -> bool {
        matches!(self.0, Form::Block(_))
    }

    pub(super) fn is_numeric(&self) -> bool {
        match &self.0 {
            Form::Origin(origin) => origin.address().is_some(),
            Form::Host(host) => address_of(host).is_some(),
            Form::Suffix(_) => false,
            Form::Block(_) => true,
        }
    }
}

impl From<Endpoint> for Rule {
    fn from(endpoint: Endpoint) -> Self {
        Self(Form::Origin(endpoint))
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        parse(text.trim()).map(Self).map_err(|problem| RuleError { text: text.to_owned(), problem })
    }
}

fn parse(text: &str) -> Result<Form, &'static str> {
    const BAD_HOST: &str = "it has no valid host";
    if text.contains(|c: char| c == ',' || c.is_whitespace()) {
        return Err("it holds several; give each rule on its own");
    }
    let suffix = text.strip_prefix("*.");
    if suffix.unwrap_or(text).contains('*') {
        return Err("* may only begin a suffix, which has no scheme");
    }
    if let Some(suffix) = suffix {
        let Some(Host::Domain(name)) = parse_host(suffix) else { return Err("a suffix is a name, with no port") };
        return Ok(Form::Suffix(format!(".{name}")));
    }
    if text.starts_with('.') {
        return Err("a suffix begins with *.");
    }
    if text.contains("://") {
        let url = Url::parse(text).map_err(|_| "it has no valid host and port")?;
        if url.path().len() > 1 || url.query().is_some() || !url.username().is_empty() {
            return Err("a rule covers a whole origin, so it has no path, query or user");
        }
        return Endpoint::of(&url).map(Form::Origin).ok_or("its scheme is not http, https, ws or wss");
    }
    if text.contains('/') {
        let block = text.parse().map_err(|_| "only a CIDR block has a /, between an address and a prefix length")?;
        return Ok(Form::Block(unmapped(block).trunc()));
    }
    if let Some(host) = parse_host(text) {
        return Ok(Form::Host(host));
    }
    let (host, port) = text.rsplit_once(':').ok_or(BAD_HOST)?;
    let port = port.parse().map_err(|_| "its port is not a number up to 65535")?;
    Endpoint::parse(host, port).map(Form::Origin).ok_or(BAD_HOST)
}

/// Addresses are judged in their IPv4 form, so a block of IPv4-mapped ones must be too.
fn unmapped(block: IpNet) -> IpNet {
    match (block.addr().to_canonical(), block) {
        (IpAddr::V4(address), IpNet::V6(mapped)) if mapped.prefix_len() >= 96 => {
            Ipv4Net::new_assert(address, mapped.prefix_len() - 96).into()
        }
        _ => block,
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Origin(origin) if origin.port == 443 => write!(f, "https://{}", origin.host()),
            Form::Origin(origin) if origin.port == 80 => write!(f, "http://{}", origin.host()),
            Form::Origin(origin) => write!(f, "http://{origin}"),
            Form::Host(host) => host.fmt(f),
            Form::Suffix(suffix) => write!(f, "*{suffix}"),
            Form::Block(block) => block.fmt(f),
        }
    }
}

impl TryFrom<String> for Rule {
    type Error = RuleError;

    fn try_from(text: String) -> Result<Self, RuleError> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}
