//! The one seam between whatever supplies jobs and the engine that runs them.

use std::{collections::BTreeMap, path::PathBuf, pin::Pin, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
pub use tabwarden_config::{Blocked, Isolation, Viewport};
use tabwarden_config::{Limits, Policy};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::{
    CachePlan, ContextFeatures, Enqueued, Fault, PageEngine, PageKind, Program, SessionScope, TestHost, WriteLog,
    json::Json,
};

/// A job's row.
pub type Input = serde_json::Map<String, serde_json::Value>;

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Runs attempts. It knows no queue and never retries.
pub trait Executor: Send + Sync + 'static {
    /// Runs one attempt to its end, as a child of the current span.
    fn execute(&self, attempt: Attempt, cancel: CancellationToken) -> Pending<'_, Outcome>;

    /// How many attempts this machine has room for at once, as things stand. Always at least 1.
    fn capacity(&self) -> usize;

    /// Lets go of what is kept for a plan that will have no more attempts.
    fn forget(&self, plan_id: &str);
}

/// How the browser presents itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Emulation {
    pub block: Vec<Blocked>,
    pub user_agent: Option<String>,
    pub viewport: Option<Viewport>,
    pub locale: Option<String>,
    pub timezone: Option<String>,
    #[serde(skip)]
    pub features: Arc<ContextFeatures>,
}

/// What the default tab shows before the script loads anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FirstPage {
    /// `input.url`.
    #[default]
    Input,
    /// Nothing, as a test expects.
    Blank,
    /// In a kept session under `--connect`: it is the tab that the user is looking at.
    Front,
}

/// Which faults of the pages that an attempt loads make it fail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PageChecks {
    #[default]
    All,
    /// Only those that another attempt may not meet. A sign-in script expects to be refused at first.
    Transient,
    /// None: a spec, for one, makes its own checks.
    Off,
}

/// What all attempts of a run have in common. Processes are reused within one `id` only.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub id: String,
    pub program: Arc<Program>,
    pub policy: Arc<Policy>,
    pub limits: Arc<Limits>,
    pub emulation: Emulation,
    /// Error statuses that are data.
    pub accept_status: Vec<u16>,
    pub page_checks: PageChecks,
    /// Accept bad certificates.
    pub insecure: bool,
    /// Files that scripts see under `/context`, by name.
    pub context_files: BTreeMap<String, PathBuf>,
    pub first_page: FirstPage,
    /// What `process.env` holds, besides the secrets.
    pub env: BTreeMap<String, String>,
    /// A cluster's worker has none.
    #[serde(skip)]
    pub test_host: Option<Arc<dyn TestHost>>,
    #[serde(skip)]
    pub cache: Option<CachePlan>,
}

impl Plan {
    /// A plan with every default.
    pub fn new(id: impl Into<String>, program: impl Into<Arc<Program>>) -> Self {
        Self {
            id: id.into(),
            program: program.into(),
            policy: Arc::default(),
            limits: Arc::default(),
            emulation: Emulation::default(),
            accept_status: Vec::new(),
            page_checks: PageChecks::default(),
            insecure: false,
            context_files: BTreeMap::new(),
            first_page: FirstPage::default(),
            env: BTreeMap::new(),
            test_host: None,
            cache: None,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BasicAuth {
    /// As `Origin::ascii_serialization` writes it.
    pub origin: String,
    pub user: String,
    pub password: String,
}

/// Who an attempt is to the sites that it visits. It holds credentials, so it is never stored or logged.
#[derive(Clone, Default)]
pub struct Identity {
    pub secrets: BTreeMap<String, String>,
    /// Cookies and storage to start from.
    pub state: Option<Arc<StorageState>>,
    /// An upstream `http:` or `socks5:` proxy, with its credentials.
    pub proxy: Option<Url>,
    /// Another attempt would take another proxy.
    pub has_other_proxies: bool,
    /// `state` comes from a setup script, which can sign in again.
    pub is_renewable: bool,
    pub auth: Vec<BasicAuth>,
    /// Sent to the origin of `input.url` alone.
    pub headers: Vec<(String, String)>,
    /// A crawl has led to its origin, which no input row has. It gets no header but those of its own site table.
    pub is_off_site: bool,
    pub named: Named,
}

/// Credentials that a cluster's worker is to supply from its own settings.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Named {
    pub secrets: Vec<String>,
    /// The name of a profile's file, without its folder.
    pub profile: Option<String>,
    /// Its caller was granted no sign-in, so it gets none of the worker's.
    pub is_signed_out: bool,
}

/// A signed-in state, in Playwright's `storageState` format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StorageState {
    pub cookies: Vec<Cookie>,
    pub origins: Vec<OriginState>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    pub name: String,
    pub value: String,
    /// Stands for `domain` and `path` when a cookie is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Seconds since the epoch; -1 for a session cookie.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<f64>,
    #[serde(default)]
    pub http_only: bool,
    #[serde(default)]
    pub secure: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_site: Option<String>,
    /// The top-level site under which a partitioned cookie is kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition_key: Option<String>,
    #[serde(default, rename = "_crHasCrossSiteAncestor", skip_serializing_if = "Option::is_none")]
    pub has_cross_site_ancestor: Option<bool>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OriginState {
    pub origin: String,
    #[serde(default)]
    pub local_storage: Vec<StoredItem>,
    /// Its databases, which only a page reads.
    #[serde(default, rename = "indexedDB", skip_serializing_if = "Vec::is_empty")]
    pub databases: Vec<serde_json::Value>,
}

impl OriginState {
    pub fn is_empty(&self) -> bool {
        self.local_storage.is_empty() && self.databases.is_empty()
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredItem {
    pub name: String,
    pub value: String,
}

/// One try at one job.
#[derive(Clone)]
pub struct Attempt {
    pub job_id: String,
    /// From 1.
    pub number: u32,
    /// The job has no retry left.
    pub is_last: bool,
    pub plan: Arc<Plan>,
    pub engine: PageEngine,
    /// Its job may run again whatever its outcome, so it ends with `NEEDS_BROWSER` before it acts or writes.
    pub is_trial: bool,
    pub session: SessionScope,
    pub input: Input,
    pub identity: Identity,
    pub timeout: Option<Duration>,
    /// The W3C `traceparent` of the job's span.
    pub trace_parent: Option<String>,
    /// Where `/artifacts` lives. It is emptied first, and made only when something is written.
    pub artifacts_dir: PathBuf,
    /// Use a browser that no other attempt uses, so that losing it is this job's doing.
    pub alone: bool,
    /// Give the session's cookies and storage in the outcome.
    pub capture_state: bool,
    /// Says that the caller will fail an outcome that has no fault, so that there is evidence of that failure too.
    pub rejects: Option<Rejects>,
    /// With none, writes are not looked for.
    pub writes: Option<Arc<dyn WriteLog>>,
}

pub type Rejects = Arc<dyn Fn(&Outcome) -> bool + Send + Sync>;

impl Attempt {
    /// A first and only attempt, with no identity and no timeout.
    pub fn new(job_id: impl Into<String>, plan: Arc<Plan>, input: Input, artifacts_dir: PathBuf) -> Self {
        Self {
            job_id: job_id.into(),
            number: 1,
            is_last: true,
            plan,
            engine: PageEngine::Chromium,
            is_trial: false,
            session: SessionScope::Fresh,
            input,
            identity: Identity::default(),
            timeout: None,
            trace_parent: None,
            artifacts_dir,
            alone: false,
            capture_state: false,
            rejects: None,
            writes: None,
        }
    }

    /// `input.url`, where it is text.
    pub fn url(&self) -> Option<&str> {
        self.input.get("url")?.as_str()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ConsoleLevel {
    Debug,
    Log,
    Info,
    Warn,
    Error,
}

/// What an attempt reports while it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AttemptEvent {
    Console { job_id: String, level: ConsoleLevel, text: String },
}

/// How an attempt ended. It completed if there is no `fault`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// A step service that fails its output check has both a result and a fault.
    pub result: Option<Json>,
    pub fault: Option<Fault>,
    /// A failed attempt has none.
    pub enqueued: Vec<Enqueued>,
    pub artifacts: Vec<PathBuf>,
    /// How many connections the guard refused, by `host:port`.
    pub denied: BTreeMap<String, u64>,
    /// The status that the job's own page last gave, where that is an error.
    pub http_status: Option<u16>,
    /// Where the job's own page led, if that is another address.
    pub final_url: Option<String>,
    pub engine: Option<PageEngine>,
    /// Of the pages of a trial in a light engine.
    pub page_kind: Option<PageKind>,
    /// The script neither acted nor asked for anything that needs layout.
    pub has_only_read: bool,
    /// The job's own page gave some response.
    pub was_answered: bool,
    /// The guard refused it, or where it redirects to.
    #[serde(default)]
    pub was_own_page_denied: bool,
    pub proxy_failure: Option<ProxyFailure>,
    /// Its proxy has been put to rest, and another can be tried at no charge. Whoever chose the proxy sets this.
    pub has_next_proxy: bool,
    /// A step service's page records, as `{pages, pagesTruncated}`.
    pub pages: Option<Json>,
    pub state: Option<StorageState>,
    /// Taken of a failure that had a page, unless the limit `trace_bytes` is 0.
    pub evidence: Option<Arc<Evidence>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ProxyFailure {
    /// It gave no tunnel, which may be the site's doing.
    NoTunnel,
    /// It cannot be reached, is no proxy, or refuses its credentials.
    Down,
}

/// A page as it stood when its job failed. Nothing in it is masked.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Evidence {
    pub url: String,
    /// The viewport, as a JPEG in base64.
    pub screenshot: Option<String>,
    pub html: Option<String>,
    /// What the document had loaded, by its own account.
    pub requests: Vec<PageRequest>,
}

/// An action or an assertion of a test, and its page just after it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TestStep {
    /// The title of its test.
    pub test: String,
    pub title: String,
    /// The spec's `file:line`.
    pub site: Option<String>,
    pub error: Option<String>,
    pub page: Evidence,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PageRequest {
    pub url: String,
    pub kind: String,
    /// 0 if it failed, or if its origin does not tell.
    pub status: u16,
    pub duration_ms: f64,
}

impl From<Fault> for Outcome {
    fn from(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }
}
