//! `--engine auto`: which engine each job gets, and when a light engine's result may be reported.
//!
//! A trial is an attempt that may not act, so its job can run again. Its result is provisional until Chromium has
//! agreed with a trial of its kind that started no earlier. This module only decides; the queue carries out its steps.

mod digest;
mod hosts;
mod kind;
mod proof;
mod review;
mod standing;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    time::Duration,
};

use tabwarden_config::{EngineChoice, Isolation, Settings};
use tabwarden_protocol::{FirstPage, PageEngine, stable_hash};

pub use self::{
    digest::{Digest, Field},
    hosts::{FEWEST_JOBS, Group},
};
use self::{hosts::Hosts, kind::Kind, proof::Proof};
use crate::{
    Purpose, RunSpec,
    queue::{Claim, JobEnd, Tally},
};

/// While this much awaits a proof, further jobs get Chromium.
const MOST_RESULTS: usize = 5000;
const MOST_BYTES: usize = 64 << 20;
const MOST_BEFORE_FIRST_PROOF: usize = 100;
/// With this long between starts, no engine is faster than another.
const LONGEST_DELAY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Trial {
    pub engine: PageEngine,
    group: Group,
    /// Trials are numbered as they start.
    number: u64,
}

pub struct TrialEnd {
    /// A hash of the script, and of the scripts that its pages run.
    pub kind: u64,
    pub duration: Duration,
    pub outcome: Result<Sample, Miss>,
}

pub struct Sample {
    pub end: JobEnd,
    pub digest: Digest,
    /// Of the tags, attributes and classes in its pages.
    pub names: Vec<u32>,
}

/// Why a trial has no result.
pub struct Miss {
    pub cause: MissCause,
    pub why: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MissCause {
    /// Another engine may do better.
    Engine,
    /// The site or the network failed it, which shows nothing about the page.
    Site,
    Action,
    /// The engine cannot be started.
    Unavailable,
}

pub struct Provisional {
    pub claim: Claim,
    pub end: JobEnd,
    digest: Digest,
    /// When it came, in milliseconds since the epoch.
    since: u64,
}

/// What the queue has to do.
#[derive(Debug, PartialEq)]
pub enum Step {
    Rerun {
        index: u64,
        after: Duration,
    },
    /// A result whose links may have been followed no longer counts.
    DropLinks,
    Note {
        host: String,
        engine: PageEngine,
        why: String,
    },
}

#[derive(Default)]
pub struct Auto {
    settings: Settings,
    hosts: Hosts,
    kinds: HashMap<u64, Kind>,
    /// The kinds that have results, or proofs under way.
    open_kinds: BTreeSet<u64>,
    unavailable: BTreeSet<PageEngine>,
    /// These three go by a job's index.
    lightest: HashMap<u64, PageEngine>,
    proofs: HashMap<u64, Proof>,
    proved: BTreeMap<u64, Provisional>,
    /// Of the results that have not been reported.
    bytes: usize,
    trials: u64,
    steps: Vec<Step>,
}

/// Why a run could not use a light engine even under `auto`.
pub fn obstacle(spec: &RunSpec) -> Option<&'static str> {
    let settings = &spec.settings;
    let is_one_call = matches!(spec.purpose(), Some(Purpose::Service { .. } | Purpose::Session { .. }));
    match () {
        () if is_one_call || spec.first_page != FirstPage::Input => Some("this is no batch of pages"),
        () if settings.connect.is_some() || settings.headed == Some(true) => Some("the browser is on view"),
        () if settings.isolation == Some(Isolation::Shared) => Some("the jobs share a session"),
        () => None,
    }
}

impl Auto {
    pub fn of(spec: &RunSpec) -> Option<Self> {
        let unavailable = spec.settings.uses_cache().then_some(PageEngine::Lightpanda).into_iter().collect();
        (spec.settings.engine == Some(EngineChoice::Auto) && obstacle(spec).is_none()).then(|| Self {
            settings: spec.settings.clone(),
            unavailable,
            ..Self::default()
        })
    }

    /// With no trial, the job runs in Chromium as usual. `queued` counts its host's jobs that are ready, itself too.
    pub fn assign<E>(&mut self, claim: &Claim, queued: impl FnOnce() -> Result<u32, E>) -> Result<Option<Trial>, E> {
        for kind in self.hosts.forget_idle(|kind| self.open_kinds.contains(kind)) {
            self.kinds.remove(&kind);
        }
        let group = Group { host: claim.job.host.as_str().into(), label: label_of(&claim.job.input.masked) };
        let proof = self.proofs.get(&claim.index);
        let engine = match proof.and_then(|proof| Some(proof.next_engine(self.kinds.get(&proof.kind)?.engine))) {
            Some(engine) => Some(engine),
            None => self.light_engine(claim, &group, queued)?,
        };
        Ok(engine.map(|engine| {
            self.hosts.get(&group.host).running_trials += 1;
            self.trials += 1;
            Trial { engine, group, number: self.trials }
        }))
    }

    fn light_engine<E>(
        &mut self,
        claim: &Claim,
        group: &Group,
        queued: impl FnOnce() -> Result<u32, E>,
    ) -> Result<Option<PageEngine>, E> {
        let delay = self.settings.for_host(&group.host).delay.map_or(Duration::ZERO, |delay| delay.0);
        let is_usual = claim.tally == Tally::default() && claim.job.defect.is_none();
        if !is_usual || delay >= LONGEST_DELAY || !self.has_room(group) {
            return Ok(None);
        }
        let lightest = self.lightest.get(&claim.index).copied().unwrap_or(PageEngine::Html);
        let host = self.hosts.get(&group.host);
        if !host.has_enough_jobs(queued)? {
            return Ok(None);
        }
        let engines = [PageEngine::Html, PageEngine::Lightpanda].into_iter();
        let mut engines = engines.filter(|engine| *engine >= lightest && !self.unavailable.contains(engine));
        Ok(engines.find(|engine| host.standing(group.label, *engine).takes_next_job()))
    }

    fn open(&self) -> impl Iterator<Item = (u64, &Kind)> {
        self.open_kinds.iter().filter_map(|id| Some((*id, self.kinds.get(id)?)))
    }

    fn has_room(&self, group: &Group) -> bool {
        let awaits_first_proof = |kind: &Kind| {
            kind.proved_up_to.is_none()
                && kind.results.len() >= MOST_BEFORE_FIRST_PROOF
                && kind.group.host == group.host
        };
        self.held() < MOST_RESULTS && self.bytes < MOST_BYTES && !self.open().any(|(_, kind)| awaits_first_proof(kind))
    }

    /// The number of results that have not been reported.
    pub fn held(&self) -> usize {
        self.proved.len() + self.open().map(|(_, kind)| kind.results.len()).sum::<usize>()
    }

    /// To be called for each report, even one that comes too late to count.
    pub fn attempt_ended(&mut self, claim: &Claim) {
        if let Some(trial) = &claim.trial {
            self.hosts.get(&trial.group.host).running_trials -= 1;
        }
    }

    /// The job has had an ordinary attempt, so no engine need be remembered for it.
    pub fn forget_job(&mut self, index: u64) {
        self.lightest.remove(&index);
    }

    pub fn is_proving(&self, index: u64) -> bool {
        self.proofs.contains_key(&index)
    }

    /// Begins the proofs that are due, and gives the time of the next. `is_done` says that a host has no job ready.
    pub fn begin_proofs<E>(
        &mut self,
        now: u64,
        mut is_done: impl FnMut(&str) -> Result<bool, E>,
    ) -> Result<Option<u64>, E> {
        let (mut due, mut next) = (Vec::new(), None::<u64>);
        for (id, kind, at) in self.open().filter_map(|(id, kind)| Some((id, kind, kind.proof_due_at()?))) {
            if at <= now || !self.hosts.has_trials(&kind.group.host) && is_done(&kind.group.host)? {
                due.push(id);
            } else {
                next = Some(next.map_or(at, |next| next.min(at)));
            }
        }
        for id in due {
            let Some(kind) = self.kinds.get_mut(&id) else { continue };
            kind.begin_interval();
            kind.results.pop_last().into_iter().for_each(|(number, newest)| self.prove(id, number, newest));
        }
        Ok(next)
    }

    pub fn take_steps(&mut self) -> Vec<Step> {
        std::mem::take(&mut self.steps)
    }

    /// The next result that may be reported. That of a `tentative` job waits for the job that enqueued it.
    pub fn next_proved(&mut self, tentative: &HashSet<u64>) -> Option<Provisional> {
        let index = *self.proved.keys().find(|index| !tentative.contains(index))?;
        self.proved.remove(&index).inspect(|result| self.bytes -= result.bytes())
    }

    /// Forgets the results and proofs of some jobs. What has been shown of their kinds still holds.
    pub fn forget_jobs(&mut self, is_meant: impl Fn(u64) -> bool) {
        self.lightest.retain(|index, _| !is_meant(*index));
        for (_, proof) in self.proofs.extract_if(|index, _| is_meant(*index)) {
            let Some(kind) = self.kinds.get_mut(&proof.kind) else { continue };
            kind.proofs_under_way -= 1;
            // It may have been all that stood between a wrong result and an older proof.
            kind.proved_up_to = kind.proved_up_to.map(|_| 0);
            kind.forget_names();
        }
        let mut keep = |result: &Provisional| {
            let is_kept = !is_meant(result.claim.index);
            self.bytes -= if is_kept { 0 } else { result.bytes() };
            is_kept
        };
        self.proved.retain(|_, result| keep(result));
        self.open_kinds.retain(|id| {
            self.kinds.get_mut(id).is_some_and(|kind| {
                kind.results.retain(|_, result| keep(result));
                !kind.results.is_empty() || kind.proofs_under_way > 0
            })
        });
    }
}

impl Provisional {
    fn bytes(&self) -> usize {
        let json = [&self.end.result, &self.end.pages].into_iter().flatten().map(|json| json.get().len());
        let found = self.end.found.iter().map(|found| found.bytes());
        json.chain(found).sum::<usize>() + self.claim.job.input.masked.len() + self.digest.bytes()
    }
}

fn label_of(input: &str) -> u64 {
    #[derive(serde::Deserialize)]
    struct Labelled<'a> {
        #[serde(borrow)]
        label: &'a serde_json::value::RawValue,
    }
    serde_json::from_str(input).map_or(0, |Labelled { label }| stable_hash(label.get()))
}
