//! What hands out jobs and takes their outcomes. Delivery is at least once, up to a job's first write. No secret's
//! value passes through it.

mod changes;
mod frontier;
mod hosts;
mod origins;
mod outages;
mod provisional;
mod skipped;
mod stored;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

pub use frontier::Found;
pub(crate) use frontier::{Distinction, seed_fingerprint};
pub use origins::InputOrigins;
pub use skipped::{Skip, Skipped};
pub use stored::StoredQueue;
use tabwarden_protocol::{
    Fault, Input, JobRecord, PageEngine,
    json::{Json, to_json},
};
use url::Url;

pub use crate::auto::{Trial, TrialEnd};
use crate::{Counts, Masker, Result, secrets::Sealed};

pub trait Queue: Send {
    /// Stores `reports` and claims up to `room` jobs, as one durable step. A report from any attempt but a job's
    /// latest is ignored.
    fn exchange(&mut self, reports: Vec<Report>, room: usize) -> impl Future<Output = Result<Exchange>> + Send;

    /// Makes `changes`, durably and in their order.
    fn change(&mut self, changes: Vec<Change>) -> impl Future<Output = Result<Changed>> + Send;
}

pub enum Change {
    Add(NewJob),
    /// One job, or all that have not ended. The report of one that is running will be ignored.
    Cancel(Option<u64>),
    RetryFailed,
    /// Notes a write of a running attempt, or that it has none after all. The answer is 0 if that attempt is over.
    SetWrite {
        index: u64,
        attempt: u32,
        request: Option<String>,
    },
}

pub struct Changed {
    /// For each change: the index of the job that it added, or the number of jobs that it concerned.
    pub answers: Vec<u64>,
    pub counts: Counts,
}

pub struct Exchange {
    /// The jobs that have just ended for good.
    pub records: Vec<JobRecord>,
    pub claims: Vec<Claim>,
    /// Jobs that leave no record: tentative ones that are not wanted after all, and links that were refused.
    pub dropped: Vec<u64>,
    /// How soon there may be more to claim. With `None`, nothing comes free before a report does.
    pub more_in: Option<Duration>,
    pub counts: Counts,
}

/// A job on its way into the queue.
pub struct NewJob {
    pub input: Sealed,
    pub host: String,
    /// Why it cannot run.
    pub defect: Option<String>,
    pub trace_parent: Option<String>,
}

impl NewJob {
    pub fn new(input: &Input, host: &str, defect: Option<String>, masker: &Masker) -> Self {
        Self {
            input: masker.seal(Box::<str>::from(to_json(input)).into()),
            host: masker.text(host.to_owned()),
            defect: defect.map(|defect| masker.text(defect)),
            trace_parent: None,
        }
    }
}

/// The right to make one attempt at a job.
pub struct Claim {
    pub index: u64,
    /// From 1.
    pub attempt: u32,
    pub job: NewJob,
    pub tally: Tally,
    pub trace_id: String,
    /// When the job was stored, and when it was first claimed, in milliseconds since the epoch.
    pub created_at: Option<u64>,
    pub started_at: Option<u64>,
    /// The least time between starts that the queue kept for the job's host.
    pub delay: Duration,
    /// Set if a crawl has led to an origin that no input row has, and the run has a use for knowing.
    pub off_site: Option<OffSite>,
    /// No input row gave it.
    pub is_link: bool,
    /// Its host has answered none of its latest jobs, through all of their retries.
    pub is_host_down: bool,
    /// Set if `--engine auto` wants a trial, and not an ordinary attempt.
    pub trial: Option<Trial>,
}

pub struct OffSite {
    pub first_input_page: Option<Url>,
}

/// What a job has used up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub retries: u32,
    /// Times that the browser or tabwarden itself ended under it.
    pub losses: u32,
    /// Times that it ran again after a new sign-in.
    pub sign_ins: u32,
}

impl Tally {
    /// After so many losses, a job may be their cause.
    const SUSPICIOUS_LOSSES: u32 = 2;

    pub fn must_run_alone(self) -> bool {
        self.losses >= Self::SUSPICIOUS_LOSSES
    }

    /// `None` if all of the `allowed` retries are spent.
    pub fn after_retry(self, allowed: u32) -> Option<Self> {
        (self.retries < allowed).then_some(Self { retries: self.retries + 1, ..self })
    }

    /// A loss is free until the job runs alone, but allowing no retries means that no job runs twice.
    pub fn after_loss(self, allowed: u32) -> Option<Self> {
        let lost = Self { losses: self.losses + 1, ..self };
        if allowed > 0 && !self.must_run_alone() { Some(lost) } else { lost.after_retry(allowed) }
    }
}

pub struct Report {
    pub claim: Claim,
    pub disposition: Disposition,
    /// How long the job's host asked to be left alone.
    pub hold: Option<Duration>,
    pub contact: Contact,
}

/// What an attempt shows of its host.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Contact {
    #[default]
    Unknown,
    Answered,
    /// It refused the connection, or was silent.
    Failed,
}

impl Report {
    pub fn new(claim: Claim, disposition: Disposition) -> Self {
        Self { claim, disposition, hold: None, contact: Contact::Unknown }
    }
}

/// Adds to `fault` why its job was not run again.
pub(crate) fn after_write(fault: Fault, request: &str) -> Fault {
    let message = format!(
        "{fault}; the job is not run again, since {request} may have taken effect. Check that, and then use \
         `tabwarden resume --retry-failed`; or if it does no harm twice, pass --retry-writes"
    );
    Fault { message, ..fault }
}

pub enum Disposition {
    Ended(Box<JobEnd>),
    Tried(Box<TrialEnd>),
    Again {
        after: Duration,
        tally: Tally,
    },
    /// The script never started, so the attempt does not count. The host may want a longer `delay` between starts.
    Unstarted {
        delay: Duration,
    },
}

/// A job's last outcome. It completed if there is no `fault`.
#[derive(Default)]
pub struct JobEnd {
    pub result: Option<Json>,
    pub fault: Option<Fault>,
    pub duration: Option<Duration>,
    pub found: Vec<Found>,
    pub artifacts: Vec<PathBuf>,
    pub denied: BTreeMap<String, u64>,
    pub pages: Option<Json>,
    pub final_url: Option<String>,
    pub engine: Option<PageEngine>,
    /// The status of the job's own page, if it is an error.
    pub http_status: Option<u16>,
    /// It ran in Chromium only because that is the default.
    pub could_be_light: bool,
    /// It is a link that may not be followed, so it is counted and leaves no record.
    pub skip: Option<Skip>,
}
