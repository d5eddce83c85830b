//! Errors, as scripts and job records see them.

use std::{borrow::Cow, fmt, time::Duration};

use serde::{Deserialize, Serialize};
use tabwarden_config::Limit;

/// A stable name for a kind of failure. Scripts may throw codes of their own, so the set is open.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Code(pub Cow<'static, str>);

macro_rules! codes {
    ($(#[doc = $doc:literal] $name:ident,)*) => {
        impl Code {
            $(#[doc = $doc] pub const $name: Code = Code(Cow::Borrowed(stringify!($name)));)*

            /// Each code that tabwarden itself gives, with its meaning.
            pub const ALL: &[(&str, &str)] = &[$((stringify!($name), $doc.trim_ascii()),)*];
        }
    };
}

codes! {
    /// A parameter or an input row is missing or invalid
    BAD_INPUT,
    /// The site answered with a challenge for robots in place of the job's page
    BLOCKED,
    /// The browser ended or stopped answering
    BROWSER_LOST,
    /// No browser was found, or it would not start
    BROWSER_UNAVAILABLE,
    /// The method, or its parameters, are not on the `sys.cdp` allow-list
    CDP_DENIED,
    /// The browser answered a command with an error
    CDP_FAILED,
    /// The frame does not exist or has no document
    DOCUMENT_UNAVAILABLE,
    /// No element matched the selector of a `$` function, or of `$eval`
    ELEMENT_NOT_FOUND,
    /// The element given to `$type` takes no text
    ELEMENT_NOT_INPUTTABLE,
    /// No such file
    ENOENT,
    /// Code that ran in the page threw
    EVAL_FAILED,
    /// An `expect` did not hold
    EXPECT_FAILED,
    /// A fetch or a download got no whole response
    FETCH_FAILED,
    /// A step script set `location`
    FORBIDDEN_NAVIGATION,
    /// The path is outside the mounts, or its mount is read-only
    FS_DENIED,
    /// The script's process ended, or broke the protocol
    GUEST_CRASHED,
    /// tabwarden itself ended while the job ran, and the job had no retries left
    HOST_LOST,
    /// The job's page, or a response that was to be saved, has an error status
    HTTP_ERROR,
    /// The `index` of `$hover` is past the last match
    INDEX_OUT_OF_RANGE,
    /// The attempt passed `--timeout`
    JOB_TIMEOUT,
    /// The job was sent to a sign-in page, or the script said that it was
    LOGIN_REQUIRED,
    /// The script passed its heap limit
    MEMORY_LIMIT,
    /// A page could not be loaded
    NAVIGATION_FAILED,
    /// There is no such tab, or it shows no http(s) page
    NEED_PAGE,
    /// The job's engine cannot do what the script asked for
    NEEDS_BROWSER,
    /// The network policy refused the address
    NET_DENIED,
    /// The address is a download or has no content, so there is no page to read
    NOT_A_PAGE,
    /// Under `--offline`, the cache has no answer to a request
    NOT_CACHED,
    /// A value from the page cannot be written as JSON
    NOT_CLONEABLE,
    /// A polling step was not ready at its last visit
    POLL_EXHAUSTED,
    /// The result lacks a required field
    REQUIRED_OUTPUT_MISSING,
    /// The script threw `retry()`, and the job had no retries left
    RETRY_REQUESTED,
    /// The site's robots.txt forbids the job's URL
    ROBOTS_DENIED,
    /// The script threw an error that has no code
    SCRIPT_ERROR,
    /// A step, or the body of `$openTab`, passed its time limit
    SCRIPT_TIMEOUT,
    /// The browser of a kept session ended, and the session's cookies and page with it
    SESSION_LOST,
    /// A service's last step returned `failed` or `error`
    STEP_FAILED,
    /// A service passed its `maxStepIterations`
    STEP_ITERATION_EXCEEDED,
    /// A locator that must match one element matched several
    STRICT_MODE_VIOLATION,
    /// The call was cancelled; what it had already sent may have had its effect
    SYS_ABORTED,
    /// Any other failure of a call
    SYS_FAILED,
    /// The call passed its deadline; what it had already sent may have had its effect
    SYS_TIMEOUT,
    /// The tab's renderer ended
    TAB_CRASHED,
    /// Another execution holds the tab
    TAB_LEASED,
    /// The frame shows another document than the call expected, or navigated during it
    TARGET_CHANGED,
    /// A test of `tabwarden test` failed
    TEST_FAILED,
    /// A size or count limit was passed
    TOO_LARGE,
    /// The script used a Playwright member that tabwarden lacks
    UNSUPPORTED,
    /// The condition of a wait was never met
    WAIT_TIMEOUT,
    /// The cluster's worker that had the job fell silent
    WORKER_LOST,
    /// The cluster has no broker, or no worker that can run the job
    WORKER_UNAVAILABLE,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What the supervisor knows of a fault's origin. Retries follow from this alone, never from a code that a guest gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    /// Another attempt would fail in the same way.
    #[default]
    Permanent,
    /// A crash, the network, the job's timeout or an HTTP 429 or 5xx: worth another attempt.
    Transient { retry_after: Option<Duration> },
    /// The script asked for another attempt, no sooner than `after`.
    Requested { after: Duration },
    /// The browser went away under the job, which may be blameless.
    Lost,
    /// The caller cancelled the attempt.
    Cancelled,
    /// No job can run: there is no browser, or the disk is full. The run stops and the row is not marked failed.
    Fatal,
}

/// Why a load, a fetch or a DevTools command failed, where its code leaves that open. A script sees it as `error.reason`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    RedirectLoop,
    NoConnection,
    /// The site wants a sign-in, by the supervisor's judgement and not the script's.
    SignInPage,
    /// A trial was about to act or to write.
    Action,
    /// The site refuses this client.
    Forbidden,
    /// The tab's renderer was killed for passing `page_bytes`.
    PageMemory,
    /// The two sides have no TLS version or cipher in common.
    TlsHandshake,
    Certificate,
    /// The body ended early, or did not unpack.
    CutOff,
    /// Another navigation took its place, or it was stopped.
    Aborted,
    /// The JavaScript context had gone before the command came.
    NoContext,
    /// It went while the command ran.
    ContextDestroyed,
    PromiseCollected,
    NoNode,
    /// The page has given up the request that was held.
    NoRequest,
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::RedirectLoop => "redirect-loop",
            Self::NoConnection => "no-connection",
            Self::SignInPage => "sign-in-page",
            Self::Action => "action",
            Self::Forbidden => "forbidden",
            Self::PageMemory => "page-memory",
            Self::TlsHandshake => "tls-handshake",
            Self::Certificate => "certificate",
            Self::CutOff => "cut-off",
            Self::Aborted => "aborted",
            Self::NoContext => "no-context",
            Self::ContextDestroyed => "context-destroyed",
            Self::PromiseCollected => "promise-collected",
            Self::NoNode => "no-node",
            Self::NoRequest => "no-request",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub code: Code,
    /// A sentence that names the cause and, where there is one, the next step.
    pub message: String,
    #[serde(default)]
    pub cause: Cause,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Where a script failed: the name of its file or step, and the line if that is known, as in `items.js:12`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Box<str>>,
}

impl Fault {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), cause: Cause::Permanent, reason: None, location: None }
    }

    pub fn bad_input(message: impl Into<String>) -> Self {
        Self::new(Code::BAD_INPUT, message)
    }

    pub fn too_large(what: &str, limit: Limit) -> Self {
        Self::new(Code::TOO_LARGE, limit.exceeded(what))
    }

    pub fn caused_by(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    pub fn with_reason(self, reason: Reason) -> Self {
        Self { reason: Some(reason), ..self }
    }

    /// With the script's line that led to it.
    pub fn at(self, site: Option<String>) -> Self {
        let Some(site) = site else { return self };
        Self { message: format!("{self} ({site})"), location: Some(site.into()), ..self }
    }

    /// The file or step of `location`.
    pub fn source_name(&self) -> Option<&str> {
        let location = self.location.as_deref()?;
        let with_line = location.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok());
        Some(with_line.map_or(location, |(name, _)| name))
    }

    /// The message, for a reader to whom the script's own line means nothing.
    pub fn without_location(&self) -> &str {
        let suffix = self.location.as_ref().map(|location| format!(" ({location})"));
        suffix.and_then(|suffix| self.message.strip_suffix(&suffix)).unwrap_or(&self.message)
    }

    /// Whether a tab's renderer has ended.
    pub fn is_tab_crash(&self) -> bool {
        self.code == Code::TAB_CRASHED || self.reason == Some(Reason::PageMemory)
    }

    pub fn transient(self) -> Self {
        self.caused_by(Cause::Transient { retry_after: None })
    }
}
