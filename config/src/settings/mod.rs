//! Settings. Each is declared once, and is a flag, a `TABWARDEN_*` variable and a key of `tabwarden.toml`.

mod credentials;
mod narrowing;
mod sites;
mod sources;
#[cfg(test)]
mod tests;
mod values;

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
pub use sites::{Site, SitePattern};
pub use sources::SettingsError;
use sources::{Concealed, limit_table, one_or_many};
pub use values::{Auth, Blocked, Header, Isolation, LimitValue, Period, Proxy, Share, Viewport};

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

/// One source's settings, or several laid over each other. What is unset has its default.
#[derive(Clone, Default, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(about = None, long_about = None)]
pub struct Settings {
    /// Run exactly N jobs at once [default: by cores, memory and load]
    #[arg(short, long, value_name = "N", help_heading = JOBS)]
    pub jobs: Option<NonZeroU32>,
    /// The time that one attempt may take; 0 for no limit [default: 120s]
    #[arg(long, value_name = "TIME", help_heading = JOBS)]
    pub timeout: Option<Period>,
    /// Further attempts after a crash, a network fault, a timeout, a 429 or a 5xx [default: 2]
    #[arg(long, value_name = "N", help_heading = JOBS)]
    pub retries: Option<u32>,
    /// Change a limit, as in heap_bytes=256MiB
    #[arg(long, value_name = "NAME=N", value_delimiter = ',', help_heading = JOBS)]
    #[serde(rename = "limits", with = "limit_table")]
    pub limit: Vec<LimitValue>,
    /// Let scripts read FILE under /context
    #[arg(long, value_name = "FILE", help_heading = JOBS)]
    #[serde(deserialize_with = "one_or_many")]
    pub context: Vec<PathBuf>,

    /// Fail a job if one of its rows lacks these fields
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', help_heading = CHECKS)]
    #[serde(deserialize_with = "one_or_many")]
    pub require: Vec<String>,
    /// The share of each host's jobs that may fail with exit status 0 [default: 0%]
    #[arg(long, value_name = "PERCENT", help_heading = CHECKS)]
    #[serde(alias = "max-failed")]
    pub max_failed: Option<Share>,
    /// HTTP error statuses that are data, such as 404
    #[arg(long, value_name = "STATUS", value_delimiter = ',', help_heading = CHECKS)]
    #[arg(value_parser = clap::value_parser!(u16).range(100..600))]
    #[serde(alias = "accept-status")]
    pub accept_status: Vec<u16>,

    /// Allow an origin, a host, *.suffix or a CIDR block
    #[arg(long, value_name = "RULE", value_delimiter = ',', help_heading = NETWORK)]
    #[serde(deserialize_with = "one_or_many")]
    pub allow: Vec<Rule>,
    /// Deny an origin, a host, *.suffix or a CIDR block; it wins over --allow
    #[arg(long, value_name = "RULE", value_delimiter = ',', help_heading = NETWORK)]
    #[serde(deserialize_with = "one_or_many")]
    pub deny: Vec<Rule>,
    /// Deny whatever no rule allows
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = NETWORK)]
    #[arg(value_name = "BOOL", value_parser = switch(), hide_possible_values = true)]
    pub only: Option<bool>,
    /// An upstream HTTP or SOCKS5 proxy; repeat it to rotate
    #[arg(long, value_name = "URL", value_parser = Concealed::<Proxy>::new(), help_heading = NETWORK)]
    #[serde(alias = "proxies", deserialize_with = "one_or_many")]
    pub proxy: Vec<Proxy>,
    /// Accept bad certificates
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = NETWORK)]
    #[arg(value_name = "BOOL", value_parser = switch(), hide_possible_values = true)]
    pub insecure: Option<bool>,

    /// Start every job from a saved sign-in, as `tabwarden login` writes it
    #[arg(long, value_name = "FILE", help_heading = IDENTITY)]
    pub profile: Option<PathBuf>,
    /// Sign in with SCRIPT at the start, and again when a job throws LOGIN_REQUIRED
    #[arg(long, value_name = "SCRIPT", help_heading = IDENTITY)]
    pub setup: Option<PathBuf>,
    /// Give scripts the environment variable NAME as secrets.NAME, and mask its value
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = IDENTITY)]
    #[serde(alias = "secrets", deserialize_with = "one_or_many")]
    pub secret: Vec<String>,
    /// Basic authentication, for that origin alone
    #[arg(long, value_name = "ORIGIN=USER:PASSWORD", value_parser = Concealed::<Auth>::new(), help_heading = IDENTITY)]
    #[serde(deserialize_with = "one_or_many")]
    pub auth: Vec<Auth>,
    /// A request header, for the job's own origin alone
    #[arg(long, value_name = "NAME: VALUE", value_parser = Concealed::<Header>::new(), help_heading = IDENTITY)]
    #[serde(alias = "headers", deserialize_with = "one_or_many")]
    pub header: Vec<Header>,

    /// What jobs have in common [default: fresh]
    #[arg(long, value_name = "KIND", help_heading = BROWSER)]
    pub isolation: Option<Isolation>,
    /// The browser to start [default: the first one found]
    #[arg(long, value_name = "PATH", help_heading = BROWSER)]
    pub browser: Option<PathBuf>,
    /// Work in your own running Chrome, at its debugging address
    #[arg(long, value_name = "URL", help_heading = BROWSER)]
    pub connect: Option<String>,
    /// Show the browser's windows
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = BROWSER)]
    #[arg(value_name = "BOOL", value_parser = switch(), hide_possible_values = true)]
    pub headed: Option<bool>,
    /// What pages may not load
    #[arg(long, value_name = "KINDS", value_delimiter = ',', help_heading = BROWSER)]
    pub block: Vec<Blocked>,
    /// The User-Agent of pages and fetches
    #[arg(long, value_name = "TEXT", help_heading = BROWSER)]
    #[serde(alias = "user-agent")]
    pub user_agent: Option<String>,
    /// The size of a page, such as 1280x720
    #[arg(long, value_name = "WxH", help_heading = BROWSER)]
    pub viewport: Option<Viewport>,
    /// The browser's language, such as de-DE
    #[arg(long, value_name = "TAG", help_heading = BROWSER)]
    pub locale: Option<String>,
    /// The browser's time zone, such as Europe/Berlin
    #[arg(long, value_name = "ZONE", help_heading = BROWSER)]
    pub timezone: Option<String>,

    /// Stop adding jobs once the run has N, input rows included
    #[arg(long, value_name = "N", help_heading = CRAWLING)]
    #[serde(alias = "max-jobs")]
    pub max_jobs: Option<NonZeroU32>,
    /// Add no job that is more than N links from an input row
    #[arg(long, value_name = "N", help_heading = CRAWLING)]
    #[serde(alias = "max-depth")]
    pub max_depth: Option<u32>,
    /// Run at most N jobs at once on one host
    #[arg(long, value_name = "N", help_heading = CRAWLING)]
    #[serde(alias = "per-host")]
    pub per_host: Option<NonZeroU32>,
    /// The least time between the starts of two jobs on one host
    #[arg(long, value_name = "TIME", help_heading = CRAWLING)]
    pub delay: Option<Period>,
    /// Obey robots.txt
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = CRAWLING)]
    #[arg(value_name = "BOOL", value_parser = switch(), hide_possible_values = true)]
    pub robots: Option<bool>,

    /// The NATS server through which workers take the jobs
    #[arg(long, value_name = "URL", help_heading = CLUSTER)]
    pub nats: Option<String>,
    /// A .creds file with which to sign in to it
    #[arg(long, value_name = "FILE", help_heading = CLUSTER)]
    #[serde(alias = "nats-creds")]
    pub nats_creds: Option<PathBuf>,
    /// The PEM certificate that its own must be signed by; it turns TLS on
    #[arg(long, value_name = "FILE", help_heading = CLUSTER)]
    #[serde(alias = "nats-ca")]
    pub nats_ca: Option<PathBuf>,

    /// Set by `narrowed`.
    #[arg(skip)]
    #[serde(skip)]
    pub ceiling: Option<Arc<Policy>>,
    /// Given as a flag, it belongs to every command, so the command line declares it.
    #[arg(skip)]
    #[serde(alias = "data-dir")]
    pub data_dir: Option<PathBuf>,
    #[arg(skip)]
    pub site: BTreeMap<SitePattern, Site>,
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
        lower.site.extend(self.site);
        Self {
            jobs: self.jobs.or(lower.jobs),
            timeout: self.timeout.or(lower.timeout),
            retries: self.retries.or(lower.retries),
            limit: [lower.limit, self.limit].concat(),
            context: [lower.context, self.context].concat(),
            require: or_list(self.require, lower.require),
            max_failed: self.max_failed.or(lower.max_failed),
            accept_status: or_list(self.accept_status, lower.accept_status),
            allow: [lower.allow, self.allow].concat(),
            deny: [lower.deny, self.deny].concat(),
            only: self.only.or(lower.only),
            proxy: or_list(self.proxy, lower.proxy),
            insecure: self.insecure.or(lower.insecure),
            profile: self.profile.or(lower.profile),
            setup: self.setup.or(lower.setup),
            secret: [lower.secret, self.secret].concat(),
            auth: or_list(self.auth, lower.auth),
            header: or_list(self.header, lower.header),
            isolation: self.isolation.or(lower.isolation),
            browser: self.browser.or(lower.browser),
            connect: self.connect.or(lower.connect),
            headed: self.headed.or(lower.headed),
            block: or_list(self.block, lower.block),
            user_agent: self.user_agent.or(lower.user_agent),
            viewport: self.viewport.or(lower.viewport),
            locale: self.locale.or(lower.locale),
            timezone: self.timezone.or(lower.timezone),
            max_jobs: self.max_jobs.or(lower.max_jobs),
            max_depth: self.max_depth.or(lower.max_depth),
            per_host: self.per_host.or(lower.per_host),
            delay: self.delay.or(lower.delay),
            robots: self.robots.or(lower.robots),
            nats: self.nats.or(lower.nats),
            nats_creds: self.nats_creds.or(lower.nats_creds),
            nats_ca: self.nats_ca.or(lower.nats_ca),
            ceiling: self.ceiling.or(lower.ceiling),
            data_dir: self.data_dir.or(lower.data_dir),
            site: lower.site,
        }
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

    /// Where runs are stored.
    pub fn data_dir(&self) -> PathBuf {
        let usual = || Some(dirs::data_local_dir()?.join("tabwarden"));
        self.data_dir.clone().or_else(usual).unwrap_or_else(|| ".tabwarden".into())
    }
}

fn or_list<T>(upper: Vec<T>, lower: Vec<T>) -> Vec<T> {
    if upper.is_empty() { lower } else { upper }
}
