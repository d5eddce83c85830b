//! Settings. Each is declared once, and is a flag, a `TABWARDEN_*` variable, a key of `tabwarden.toml` and, if a
//! server's callers may set it, an option of the HTTP API.

mod credentials;
#[macro_use]
mod declare;
mod grants;
mod layers;
mod monitors;
mod narrowing;
mod sites;
mod sources;
#[cfg(test)]
mod tests;
mod trust;
mod url_glob;
mod values;

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf, sync::Arc, time::Duration};

pub use declare::CallerOption;
pub use grants::Grants;
pub use monitors::MonitorTable;
use serde::{Deserialize, Serialize};
pub use sites::{Site, SitePattern};
use sources::{Concealed, limit_table, one_or_many};
pub use sources::{SettingsError, SettingsFile};
pub use url_glob::UrlGlob;
pub use values::{Auth, Blocked, EngineChoice, Header, Isolation, LimitValue, Period, Proxy, Share, Viewport};

use crate::{Limits, Policy, Rule};

const JOBS: &str = "Jobs";
const CHECKS: &str = "Noticing breakage";
const NETWORK: &str = "Network";
const IDENTITY: &str = "Identity";
const BROWSER: &str = "Browser";
const CRAWLING: &str = "Crawling";
const CLUSTER: &str = "Cluster";

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
pub const DEFAULT_RETRIES: u32 = 2;

settings! {
    /// Run exactly N jobs at once [default: by cores, memory and load]
    #[arg(short, long, value_name = "N", help_heading = JOBS)]
    jobs: Option<NonZeroU32> = { layers: upper_wins, trust: never, caller: lowest("jobs", 4) },
    /// The time that one attempt may take; 0 for no limit [default: 120s]
    #[arg(long, value_name = "TIME", help_heading = JOBS)]
    timeout: Option<Period> = { layers: upper_wins, trust: never, caller: shorter_timeout("timeout", "30s") },
    /// Further attempts after a crash, a network fault, a timeout, a 429 or a 5xx [default: 2]
    #[arg(long, value_name = "N", help_heading = JOBS)]
    retries: Option<u32> = { layers: upper_wins, trust: never, caller: fewer_retries("retries", 1) },
    /// Run a job again even after it has sent a form or another request that may change something
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = JOBS)]
    #[arg(value_name = "BOOL", value_parser = switch(), hide_possible_values = true)]
    #[serde(alias = "retry-writes")]
    retry_writes: Option<bool> = { layers: upper_wins, trust: if_on, caller: chosen("retryWrites", true) },
    /// Change a limit, as in heap_bytes=256MiB
    #[arg(long, value_name = "NAME=N", value_delimiter = ',', help_heading = JOBS)]
    #[serde(rename = "limits", with = "limit_table")]
    limit: Vec<LimitValue> = { layers: add_up, trust: never, caller: lower_limits("limits", {"heap_bytes": "64MiB"}) },
    /// Let scripts read FILE under /context
    #[arg(long, value_name = "FILE", help_heading = JOBS)]
    #[serde(deserialize_with = "one_or_many")]
    context: Vec<PathBuf> = { layers: add_up, trust: if_set, caller: fixed },

    /// Fail a job if one of its rows lacks these fields
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', help_heading = CHECKS)]
    #[serde(deserialize_with = "one_or_many")]
    require: Vec<String> = { layers: upper_wins, trust: never, caller: both("require", ["price"]) },
    /// The share of each host's jobs that may fail with exit status 0 [default: 0%]
    #[arg(long, value_name = "PERCENT", help_heading = CHECKS)]
    #[serde(alias = "max-failed")]
    max_failed: Option<Share> = { layers: upper_wins, trust: never, caller: fixed },
    /// HTTP error statuses that are data, such as 404
    #[arg(long, value_name = "STATUS", value_delimiter = ',', help_heading = CHECKS)]
    #[arg(value_parser = clap::value_parser!(u16).range(100..600))]
    #[serde(alias = "accept-status")]
    accept_status: Vec<u16> = { layers: upper_wins, trust: never, caller: chosen("acceptStatus", [404]) },

    /// Allow an origin, a host, *.suffix or a CIDR block
    #[arg(long, value_name = "RULE", value_delimiter = ',', help_heading = NETWORK)]
    #[serde(deserialize_with = "one_or_many")]
    allow: Vec<Rule> = { layers: add_up, trust: if_set, caller: callers_own("allow", ["example.com"]) },
    /// Deny an origin, a host, *.suffix or a CIDR block; it wins over --allow
    #[arg(long, value_name = "RULE", value_delimiter = ',', help_heading = NETWORK)]
    #[serde(deserialize_with = "one_or_many")]
    deny: Vec<Rule> = { layers: add_up, trust: never, caller: callers_own("deny", ["ads.example.com"]) },
    /// Deny whatever no rule allows
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = NETWORK)]
    #[arg(value_name = "BOOL", value_parser = switch(), hide_possible_values = true)]
    only: Option<bool> = { layers: upper_wins, trust: never, caller: callers_own("only", true) },
    /// An upstream HTTP or SOCKS5 proxy; repeat it to rotate
    #[arg(long, value_name = "URL", value_parser = Concealed::<Proxy>::new(), help_heading = NETWORK)]
    #[serde(alias = "proxies", deserialize_with = "one_or_many")]
    proxy: Vec<Proxy> = { layers: upper_wins, trust: if_set, caller: fixed },
    /// Accept bad certificates
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = NETWORK)]
    #[arg(value_name = "BOOL", value_parser = switch(), hide_possible_values = true)]
    insecure: Option<bool> = { layers: upper_wins, trust: if_on, caller: fixed },
    /// Keep what sites answer, and use it again while it is younger than TIME; 0 for no cache
    #[arg(long, value_name = "TIME", help_heading = NETWORK)]
    cache: Option<Period> = { layers: upper_wins, trust: never, caller: chosen("cache", "1d") },
    /// Connect to nothing, and answer from the cache alone
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = NETWORK)]
    #[arg(value_name = "BOOL", value_parser = switch(), hide_possible_values = true)]
    offline: Option<bool> = { layers: upper_wins, trust: never, caller: either("offline", true) },

    /// Start every job from a saved sign-in, as `tabwarden login` writes it
    #[arg(long, value_name = "FILE", help_heading = IDENTITY)]
    profile: Option<PathBuf> = { layers: upper_wins, trust: if_set, caller: fixed },
    /// Sign in with SCRIPT at the start, and again when a job throws LOGIN_REQUIRED
    #[arg(long, value_name = "SCRIPT", help_heading = IDENTITY)]
    setup: Option<PathBuf> = { layers: upper_wins, trust: if_set, caller: fixed },
    /// Give scripts the environment variable NAME as secrets.NAME, and mask its value
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = IDENTITY)]
    #[serde(alias = "secrets", deserialize_with = "one_or_many")]
    secret: Vec<String> = { layers: add_up, trust: if_set, caller: fixed },
    /// Basic authentication, for that origin alone
    #[arg(long, value_name = "ORIGIN=USER:PASSWORD", value_parser = Concealed::<Auth>::new(), help_heading = IDENTITY)]
    #[serde(deserialize_with = "one_or_many")]
    auth: Vec<Auth> = { layers: upper_wins, trust: never, caller: fixed },
    /// A request header, for the origins of the input rows alone
    #[arg(long, value_name = "NAME: VALUE", value_parser = Concealed::<Header>::new(), help_heading = IDENTITY)]
    #[serde(alias = "headers", deserialize_with = "one_or_many")]
    header: Vec<Header> = { layers: upper_wins, trust: never, caller: fixed },

    /// What loads pages [default: chromium]
    #[arg(long, value_name = "NAME", help_heading = BROWSER)]
    engine: Option<EngineChoice> = { layers: upper_wins, trust: never, caller: chosen("engine", "auto") },
    /// What jobs have in common [default: fresh]
    #[arg(long, value_name = "KIND", help_heading = BROWSER)]
    isolation: Option<Isolation> = { layers: upper_wins, trust: never, caller: chosen("isolation", "wiped") },
    /// The browser to start [default: the first one found]
    #[arg(long, value_name = "PATH", help_heading = BROWSER)]
    browser: Option<PathBuf> = { layers: upper_wins, trust: if_set, caller: fixed },
    /// The Lightpanda program [default: the one on PATH]
    #[arg(long, value_name = "PATH", help_heading = BROWSER)]
    lightpanda: Option<PathBuf> = { layers: upper_wins, trust: if_set, caller: fixed },
    /// Work in your own running Chrome, at its debugging address
    #[arg(long, value_name = "URL", help_heading = BROWSER)]
    connect: Option<String> = { layers: upper_wins, trust: if_set, caller: fixed },
    /// Show the browser's windows
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = BROWSER)]
    #[arg(value_name = "BOOL", value_parser = switch(), hide_possible_values = true)]
    headed: Option<bool> = { layers: upper_wins, trust: never, caller: fixed },
    /// What pages may not load
    #[arg(long, value_name = "KINDS", value_delimiter = ',', help_heading = BROWSER)]
    block: Vec<Blocked> = { layers: upper_wins, trust: never, caller: both("block", ["images", "fonts", "media"]) },
    /// The User-Agent of pages and fetches
    #[arg(long, value_name = "TEXT", help_heading = BROWSER)]
    #[serde(alias = "user-agent")]
    user_agent: Option<String> = { layers: upper_wins, trust: never, caller: chosen("userAgent", "my-crawler/1.0") },
    /// The size of a page, such as 1280x720
    #[arg(long, value_name = "WxH", help_heading = BROWSER)]
    viewport: Option<Viewport> = { layers: upper_wins, trust: never, caller: chosen("viewport", "1280x720") },
    /// The browser's language, such as de-DE
    #[arg(long, value_name = "TAG", help_heading = BROWSER)]
    locale: Option<String> = { layers: upper_wins, trust: never, caller: chosen("locale", "de-DE") },
    /// The browser's time zone, such as Europe/Berlin
    #[arg(long, value_name = "ZONE", help_heading = BROWSER)]
    timezone: Option<String> = { layers: upper_wins, trust: never, caller: chosen("timezone", "Europe/Berlin") },

    /// Stop adding jobs once the run has N, input rows included
    #[arg(long, value_name = "N", help_heading = CRAWLING)]
    #[serde(alias = "max-jobs")]
    max_jobs: Option<NonZeroU32> = { layers: upper_wins, trust: never, caller: lowest("maxJobs", 1000) },
    /// Add no job that is more than N links from an input row
    #[arg(long, value_name = "N", help_heading = CRAWLING)]
    #[serde(alias = "max-depth")]
    max_depth: Option<u32> = { layers: upper_wins, trust: never, caller: lowest("maxDepth", 2) },
    /// Leave such addresses alone, as in '/blog' or '*.pdf'
    #[arg(long, value_name = "GLOB", help_heading = CRAWLING)]
    #[serde(deserialize_with = "one_or_many")]
    exclude: Vec<UrlGlob> = { layers: add_up, trust: never, caller: both("exclude", ["*.pdf"]) },
    /// Run at most N jobs at once on one host
    #[arg(long, value_name = "N", help_heading = CRAWLING)]
    #[serde(alias = "per-host")]
    per_host: Option<NonZeroU32> = { layers: upper_wins, trust: never, caller: lowest("perHost", 2) },
    /// The least time between the starts of two jobs on one host
    #[arg(long, value_name = "TIME", help_heading = CRAWLING)]
    delay: Option<Period> = { layers: upper_wins, trust: never, caller: longest("delay", "500ms") },
    /// Obey robots.txt
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = CRAWLING)]
    #[arg(value_name = "BOOL", value_parser = switch(), hide_possible_values = true)]
    robots: Option<bool> = { layers: upper_wins, trust: never, caller: either("robots", true) },

    /// The NATS server through which workers take the jobs
    #[arg(long, value_name = "URL", help_heading = CLUSTER)]
    nats: Option<String> = { layers: upper_wins, trust: if_set, caller: fixed },
    /// A .creds file with which to sign in to it
    #[arg(long, value_name = "FILE", help_heading = CLUSTER)]
    #[serde(alias = "nats-creds")]
    nats_creds: Option<PathBuf> = { layers: upper_wins, trust: if_set, caller: fixed },
    /// The PEM certificate that its own must be signed by; it turns TLS on
    #[arg(long, value_name = "FILE", help_heading = CLUSTER)]
    #[serde(alias = "nats-ca")]
    nats_ca: Option<PathBuf> = { layers: upper_wins, trust: if_set, caller: fixed },

    /// Set by `narrowed`.
    #[arg(skip)]
    #[serde(skip)]
    ceiling: Option<Arc<Policy>> = { layers: upper_wins, trust: never, caller: fixed },
    /// Given as a flag, it belongs to every command, so the command line declares it.
    #[arg(skip)]
    #[serde(alias = "data-dir")]
    data_dir: Option<PathBuf> = { layers: upper_wins, trust: if_set, caller: fixed },
    /// The `[site."…"]` tables.
    #[arg(skip)]
    site: BTreeMap<SitePattern, Site> = { layers: by_key, trust: never, caller: fixed },
    /// The `[monitor.NAME]` tables, which are for `serve` and no part of a run.
    #[arg(skip)]
    #[serde(skip_serializing)]
    monitor: BTreeMap<String, MonitorTable> = { layers: by_key, trust: if_any, caller: dropped },
}

fn switch() -> clap::builder::BoolishValueParser {
    clap::builder::BoolishValueParser::new()
}

impl Settings {
    /// These settings, with `lower` filling the gaps. Rules, secrets, context files and limits add up.
    pub fn over(self, mut lower: Self) -> Self {
        for site in lower.site.values_mut() {
            site.yield_to(&self);
        }
        self.layer_each(lower)
    }

    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        for LimitValue { name, value } in &self.limit {
            if let Some(limit) = limits.by_name(name) {
                *limit = *value;
            }
        }
        limits
    }

    pub fn policy(&self) -> Policy {
        Policy {
            allow: self.allow.clone(),
            deny: self.deny.clone(),
            only: self.only.unwrap_or(false),
            ceiling: self.ceiling.clone(),
        }
    }

    pub fn excludes(&self, url: &str) -> bool {
        self.exclude.iter().any(|glob| glob.matches(url))
    }

    pub fn uses_cache(&self) -> bool {
        self.offline == Some(true) || self.cache.is_some_and(|age| !age.0.is_zero())
    }

    /// Where runs are stored.
    pub fn data_dir(&self) -> PathBuf {
        let usual = || Some(dirs::data_local_dir()?.join("tabwarden"));
        self.data_dir.clone().or_else(usual).unwrap_or_else(|| ".tabwarden".into())
    }
}
