//! What the policy decided, and why.

use std::{fmt, net::IpAddr};

use ipnet::IpNet;

use super::{Endpoint, Range, Rule};

/// The verdict on a host and port, before any look-up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The addresses of a name must still be judged.
    Allowed(Permit),
    /// A rule about addresses may decide, so the name must be looked up here, even behind an upstream proxy.
    DependsOnAddress,
    Denied(Denial),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Permit {
    Public,
    Rule(Rule),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Rule(Rule),
    Range(Range),
    LocalName,
    /// `--only` is set, and no rule allows it.
    Only,
    OwnListener,
    /// By the policy of the server or worker.
    Imposed(Box<Refusal>),
}

/// Its `Display` is a sentence that names the deciding rule, and the flag that would allow the address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub endpoint: Endpoint,
    /// The address that the endpoint's name resolved to.
    pub resolved: Option<IpAddr>,
    pub refusal: Refusal,
}

impl Denial {
    pub(super) fn imposed(self) -> Self {
        Self { refusal: Refusal::Imposed(Box::new(self.refusal)), ..self }
    }

    /// The argument of `--allow` that would lift this denial, where one can.
    pub fn remedy(&self) -> Option<String> {
        match (&self.refusal, self.resolved) {
            (Refusal::Rule(_) | Refusal::OwnListener, _) => None,
            (Refusal::Imposed(refusal), _) => Self { refusal: (**refusal).clone(), ..self.clone() }.remedy(),
            (Refusal::Range(range), Some(address)) if range.is_link_local() => Some(IpNet::from(address).to_string()),
            _ => Some(Rule::from(self.endpoint.clone()).to_string()),
        }
    }
}

impl fmt::Display for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Public => f.write_str("public"),
            Self::Rule(rule) => write!(f, "--allow {rule}"),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule(rule) => write!(f, "matches --deny {rule}"),
            Self::Range(range) => write!(f, "is in {range}"),
            Self::LocalName => f.write_str("is a local name"),
            Self::Only => f.write_str("matches no rule, and --only is set"),
            Self::OwnListener => f.write_str("is one of tabwarden's own listeners"),
            Self::Imposed(refusal) => refusal.fmt(f),
        }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the network policy refused {}", self.endpoint)?;
        if let Some(address) = self.resolved {
            write!(f, " (at {address})")?;
        }
        write!(f, ", which {}; ", self.refusal)?;
        match (self.remedy(), &self.refusal) {
            (Some(rule), Refusal::Imposed(_)) => {
                write!(f, "to reach it, start the server or worker with --allow {rule}")
            }
            (None, Refusal::Imposed(_)) => f.write_str("that rule is the server's or worker's, and no job can lift it"),
            (Some(rule), _) => write!(f, "to reach it, pass --allow {rule}"),
            (None, Refusal::Rule(_)) => f.write_str("to reach it, remove that rule, which wins over --allow"),
            (None, _) => f.write_str("no rule can allow it"),
        }
    }
}

impl std::error::Error for Denial {}
