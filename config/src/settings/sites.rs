//! The `[site."…"]` tables: identity and politeness for some hosts only.

use std::{num::NonZeroU32, path::PathBuf};

use serde::{Deserialize, Serialize};
use url::Host;

use super::{Auth, Header, Period, Proxy, Settings, layers::upper_wins, sources::one_or_many};

/// A host, or `*.suffix` for every host below a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SitePattern(pub(super) String);

impl TryFrom<String> for SitePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (wildcard, name) = text.strip_prefix("*.").map_or(("", text.as_str()), |name| ("*.", name));
        match Host::parse(name.trim_end_matches('.')) {
            Ok(host) if !name.contains('*') => Ok(Self(format!("{wildcard}{host}"))),
            _ => Err(format!("a site is a host such as \"example.com\" or \"*.example.com\", not \"{text}\"")),
        }
    }
}

impl SitePattern {
    fn matches(&self, host: &str) -> bool {
        self.0.strip_prefix('*').map_or(self.0 == host, |suffix| host.ends_with(suffix))
    }

    fn specificity(&self) -> (bool, usize) {
        (!self.0.starts_with('*'), self.0.len())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Site {
    pub profile: Option<PathBuf>,
    #[serde(alias = "proxies", deserialize_with = "one_or_many")]
    pub proxy: Vec<Proxy>,
    #[serde(deserialize_with = "one_or_many")]
    pub auth: Vec<Auth>,
    #[serde(alias = "headers", deserialize_with = "one_or_many")]
    pub header: Vec<Header>,
    #[serde(alias = "per-host")]
    pub per_host: Option<NonZeroU32>,
    pub delay: Option<Period>,
    pub robots: Option<bool>,
}

impl Site {
    /// Forgets what a source that wins over the settings file has set.
    pub(super) fn yield_to(&mut self, upper: &Settings) {
        self.profile.take_if(|_| upper.profile.is_some());
        self.proxy.retain(|_| upper.proxy.is_empty());
        self.header.retain(|own| !upper.header.iter().any(|header| header.name.eq_ignore_ascii_case(&own.name)));
        self.per_host.take_if(|_| upper.per_host.is_some());
        self.delay.take_if(|_| upper.delay.is_some());
        self.robots.take_if(|_| upper.robots.is_some());
    }

    fn over(self, mut lower: Self) -> Self {
        lower.header.retain(|header| !self.header.iter().any(|own| own.name.eq_ignore_ascii_case(&header.name)));
        Self {
            profile: self.profile.or(lower.profile),
            proxy: upper_wins(self.proxy, lower.proxy),
            // The first entry for an origin is the one that is used, so one that names it comes first.
            auth: {
                let mut auth = [self.auth, lower.auth].concat();
                auth.sort_by_key(|auth| auth.origin.is_none());
                auth
            },
            header: [lower.header, self.header].concat(),
            per_host: self.per_host.or(lower.per_host),
            delay: self.delay.or(lower.delay),
            robots: self.robots.or(lower.robots),
        }
    }
}

impl Settings {
    /// As `for_host`, for a page whose origin is that of no input row.
    pub fn for_linked_host(&self, host: &str) -> Site {
        self.tables_over(Site { header: Vec::new(), ..self.general() }, host)
    }

    /// What holds for `host`: its tables, the most specific first, over the general settings.
    pub fn for_host(&self, host: &str) -> Site {
        self.tables_over(self.general(), host)
    }

    fn general(&self) -> Site {
        Site {
            profile: self.profile.clone(),
            proxy: self.proxy.clone(),
            auth: self.auth.clone(),
            header: self.header.clone(),
            per_host: self.per_host,
            delay: self.delay,
            robots: self.robots,
        }
    }

    fn tables_over(&self, general: Site, host: &str) -> Site {
        let mut tables: Vec<_> = self.site.iter().filter(|(pattern, _)| pattern.matches(host)).collect();
        tables.sort_by_key(|(pattern, _)| pattern.specificity());
        tables.into_iter().fold(general, |lower, (_, site)| site.clone().over(lower))
    }
}
