//! What an engine shows of itself to an onlooker. Its text is as scripts and pages gave it, and is not masked.

use serde::{Deserialize, Serialize};

use crate::{Pending, syscall::TabId};

pub type Answer<T> = Pending<'static, Option<T>>;

/// Looking takes no lease and changes nothing.
pub trait Inspect: Send + Sync {
    fn snapshot(&self) -> Answer<Snapshot>;

    /// What a tab shows, as a JPEG in base64.
    fn picture(&self, session: u64, tab: TabId) -> Answer<String>;
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// How many attempts there is room for.
    pub capacity: usize,
    pub browsers: Vec<BrowserView>,
    pub sessions: Vec<SessionView>,
    pub guests: Vec<GuestView>,
    pub workers: Vec<WorkerView>,
}

/// A cluster's worker, as it announces itself. Every version must be able to read this.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkerView {
    pub id: String,
    pub name: String,
    pub version: String,
    pub protocol: u32,
    pub slots: usize,
    pub running: usize,
    pub done: u64,
    pub draining: bool,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BrowserView {
    pub number: u64,
    pub process_id: Option<u32>,
    pub contexts: u64,
    pub uses: u64,
    /// The memory of its processes other than renderers, once it has been measured.
    pub bytes: Option<u64>,
    pub retiring: bool,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionView {
    pub id: u64,
    pub isolation: crate::Isolation,
    pub guests: Vec<u64>,
    pub tabs: Vec<TabView>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TabView {
    pub id: TabId,
    pub url: String,
    /// The guest that has the lease, and those that queue for it.
    pub holder: Option<u64>,
    pub waiters: Vec<u64>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GuestView {
    pub id: u64,
    pub job: String,
    pub attempt: u32,
    pub age_ms: u64,
    /// The oldest of its calls in flight.
    pub calls: Vec<CallView>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallView {
    pub op: &'static str,
    /// Completes "waiting for …".
    pub awaits: String,
    pub age_ms: u64,
}
