//! What one job may use. Each limit is a setting, and the error for passing it names that setting.

use serde::{Deserialize, Serialize};

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;

/// One limit's value, with the name of the setting that changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub name: &'static str,
    pub value: u64,
}

impl Limit {
    /// The sentence for `what` having passed this limit.
    pub fn exceeded(self, what: &str) -> String {
        let Self { name, value } = self;
        format!("{what} passed the limit {name} ({value}); raise it with --limit {name}=N")
    }

    pub fn as_usize(self) -> usize {
        usize::try_from(self.value).unwrap_or(usize::MAX)
    }
}

macro_rules! limits {
    ($(#[doc = $doc:literal] $name:ident = $default:expr,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Limits {
            $(#[doc = $doc] pub $name: u64,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Limits {
            /// Each limit's name, description and default.
            pub const ALL: &[(&str, &str, u64)] = &[$((stringify!($name), $doc.trim_ascii(), $default),)*];

            $(#[doc = $doc] pub fn $name(&self) -> Limit {
                Limit { name: stringify!($name), value: self.$name }
            })*

            /// The lower of each pair.
            pub fn within(&self, ceiling: &Self) -> Self {
                Self { $($name: self.$name.min(ceiling.$name),)* }
            }

            pub fn by_name(&mut self, name: &str) -> Option<&mut u64> {
                match name {
                    $(stringify!($name) => Some(&mut self.$name),)*
                    _ => None,
                }
            }
        }
    };
}

limits! {
    /// A script's heap
    heap_bytes = 128 * MIB,
    /// A script's stack
    stack_bytes = 2 * MIB,
    /// A script's source, with the files and packages that it imports
    source_bytes = 32 * MIB,
    /// The deadline of a call that has no other
    call_ms = 20_000,
    /// The deadline of a navigation, a locator or a wait
    navigation_ms = 30_000,
    /// The deadline of `sys.cdp`
    cdp_ms = 60_000,
    /// The longest `sys.waitFor`
    wait_ms = 120_000,
    /// Calls in flight for one script; more wait their turn
    calls_in_flight = 128,
    /// The source given to `sys.eval` or `sys.waitFor`
    eval_source_chars = 100_000,
    /// A value that comes back from a page
    eval_result_bytes = 8 * MIB,
    /// A response body that is read into the script
    fetch_bytes = 8 * MIB,
    /// The reply to `sys.cdp`
    cdp_reply_bytes = 6_000_000,
    /// A job's result, its enqueued inputs together, one input row, and any other message to or from a script
    result_bytes = 32 * MIB,
    /// All of a job's files
    file_bytes = 1024 * MIB,
    /// The number of a job's files and folders
    files = 10_000,
    /// A job's open tabs, popups included
    tabs = 32,
    /// A job's console output
    console_bytes = MIB,
    /// A job's enqueued inputs
    enqueues = 100_000,
    /// The newest CDP events that are kept for a tab
    cdp_events = 300,
    /// The area of a screenshot
    screenshot_pixels = 100_000_000,
    /// The memory of a page's process
    page_bytes = 2048 * MIB,
    /// The contexts that one browser holds at once; another browser is started for more
    browser_contexts = 32,
    /// The contexts that one browser serves before it is replaced
    browser_uses = 1000,
    /// The memory of a browser, less its pages, at which it is replaced
    browser_bytes = 2048 * MIB,
    /// The traces that a data folder keeps; 0 stores none, and takes no picture of a failure
    trace_bytes = 256 * MIB,
    /// The answers that a data folder keeps for `--cache`; the oldest make room
    cache_bytes = 2048 * MIB,
    /// One sitemap, unpacked
    sitemap_bytes = 100 * MIB,
    /// The sitemaps that one run reads, indexes included
    sitemaps = 60_000,
    /// The body of a request to the server
    request_bytes = 32 * MIB,
    /// The unfinished jobs that one key may have on the server
    queued_jobs = 1_000_000,
    /// The sessions that one key may keep on the server, and its connections to `/cdp`
    sessions = 64,
    /// How long a kept session may go unused
    session_idle_ms = 600_000,
    /// How long a connection to `/cdp` waits for room
    connection_wait_ms = 20_000,
    /// How long it may last
    connection_ms = 3_600_000,
    /// How long it may go without a command
    connection_idle_ms = 600_000,
    /// How long its client may leave a ping unanswered, or a message unread
    connection_silence_ms = 45_000,
    /// One of its messages, in either direction
    connection_message_bytes = 96 * MIB,
}
