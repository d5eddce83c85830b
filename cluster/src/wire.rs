//! What submitters and workers say to each other. No secret's value, cookie or password is in it.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use tabwarden_protocol::{Input, Isolation, Named, Outcome, PageEngine, Plan, json::Json};

/// Raised by any change below that an earlier version would misread.
pub const PROTOCOL: u32 = 4;
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The work queue.
pub const JOBS: &str = "tabwarden.jobs";
/// Each submitter has a subject below this.
pub const OUTCOMES: &str = "tabwarden.outcomes";
/// Workers announce themselves here each beat, and at once when the workers is called.
pub const WORKERS: &str = "tabwarden.workers";
pub const ROLL_CALL: &str = "tabwarden.workers-call";

pub const BEAT: Duration = Duration::from_secs(1);
/// A worker that has been silent this long is taken for dead, and its jobs run elsewhere.
pub const SILENCE: Duration = Duration::from_secs(8);

/// Takes a `Hold`, and answers with a JSON boolean.
pub fn holds(submitter: &str) -> String {
    format!("tabwarden.submitters.{submitter}.holds")
}

/// Takes a `WriteNote`, and answers with a JSON boolean once the submitter has stored it.
pub fn writes(submitter: &str) -> String {
    format!("tabwarden.submitters.{submitter}.writes")
}

/// Takes an `AttemptEvent`.
pub fn events(submitter: &str) -> String {
    format!("tabwarden.submitters.{submitter}.events")
}

/// Around a `Ticket` or a `Report`. Every version must be able to read it, and a `Parcel::Refusal` in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Envelope {
    pub protocol: u32,
    pub version: String,
    pub submitter: String,
    /// Names the attempt, among the submitter's.
    pub number: u64,
    pub parcel: Parcel,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Parcel {
    Inline(Json),
    /// The name of an object that holds the JSON.
    Stored(String),
    /// Why the worker will not run the attempt.
    Refusal(String),
}

/// A worker asks this before it starts an attempt, and then each beat. It goes on only while the answer is yes.
#[derive(Serialize, Deserialize)]
pub struct Hold {
    pub number: u64,
    pub worker: String,
    /// Tells two deliveries of one ticket to one worker apart.
    pub delivery: u64,
}

#[derive(Serialize, Deserialize)]
pub struct WriteNote {
    pub number: u64,
    pub request: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    /// The name of an object that holds a `SharedPlan`.
    pub plan: String,
    pub engine: PageEngine,
    pub is_trial: bool,
    pub isolation: Isolation,
    /// Attempts of one submitter that have this in common may share a session.
    pub session_owner: u64,
    pub job_id: String,
    pub number: u32,
    pub is_last: bool,
    pub input: Input,
    pub named: Named,
    pub headers: Vec<(String, String)>,
    pub timeout: Option<Duration>,
    pub trace_parent: Option<String>,
    pub alone: bool,
    pub is_off_site: bool,
    /// Each write waits until the submitter has stored a note of it.
    pub notes_writes: bool,
}

#[derive(Serialize, Deserialize)]
pub struct SharedPlan {
    pub plan: Plan,
    /// The object for each file under `/context`.
    pub files: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub outcome: Outcome,
    /// The object for each path below `/artifacts`.
    pub artifacts: BTreeMap<String, String>,
    pub recording: Option<Json>,
}
