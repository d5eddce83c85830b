//! The crawl frontier: each distinct input joins a run once, within its limits.

use std::collections::{BTreeMap, HashSet};

use rusqlite::{Connection, params};
use serde_json::Value;
use siphasher::sip128::SipHasher13;
use tabwarden_config::Settings;
use tabwarden_protocol::{Input, json::to_json, page_identity, stable_hash};
use url::Url;

use super::{NewJob, Skip};
use crate::{
    Counts, Result,
    store::{Named, insert_job, json_column},
};

/// An input that a job enqueued.
pub struct Found {
    /// Or why it is none.
    job: Result<NewJob, Skip>,
    fingerprint: [u8; 16],
    /// A hash of the fields that the fingerprint leaves out.
    data: u64,
}

/// What tells a job from the others.
pub(crate) enum Distinction<'a> {
    Input(Input),
    Key(&'a str),
}

fn hash(of: &impl serde::Serialize) -> [u8; 16] {
    SipHasher13::new().hash(to_json(of).get().as_bytes()).as_bytes()
}

impl Found {
    pub(crate) fn new(job: NewJob, distinction: Distinction<'_>, data: &Input) -> Self {
        let fingerprint = match distinction {
            Distinction::Input(input) => fingerprint(input),
            Distinction::Key(key) => hash(&["key", key]),
        };
        Self { job: Ok(job), fingerprint, data: stable_hash(to_json(data).get()) }
    }

    pub(crate) fn skipped(link: &Url, why: Skip) -> Self {
        Self { job: Err(why), fingerprint: hash(&["skipped", &page_identity(link)]), data: 0 }
    }

    /// All of a job that a proof compares.
    pub(crate) fn content(&self) -> Option<([u8; 16], u64)> {
        self.job.is_ok().then_some((self.fingerprint, self.data))
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + self.job.as_ref().map_or(0, |job| job.input.masked.len() + job.host.len())
    }
}

/// A sitemap's row is the page that a link to its address leads to.
pub(crate) fn seed_fingerprint(mut input: Input) -> [u8; 16] {
    input.shift_remove("lastmod");
    fingerprint(input)
}

/// The same for inputs that differ only in the order of their keys, or the spelling of their URL.
/// Fingerprints are stored, so a change needs a migration that empties the table `seen`.
pub(super) fn fingerprint(input: Input) -> [u8; 16] {
    let mut fields: BTreeMap<String, Value> = input.into_iter().collect();
    fields.values_mut().for_each(Value::sort_all_objects);
    if let Some(Value::String(text)) = fields.get_mut("url")
        && let Ok(url) = Url::parse(text)
    {
        *text = page_identity(&url);
    }
    hash(&fields)
}

pub(super) struct Frontier {
    run: i64,
    max_jobs: u64,
    max_depth: Option<u32>,
    knows_seeds: bool,
    /// The jobs that only a provisional result has enqueued.
    pub tentative: HashSet<u64>,
}

/// What became of the tentative jobs among those that a job enqueued.
#[derive(Default)]
pub(super) struct Confirmations {
    pub any_confirmed: bool,
    /// One is past a limit after all.
    pub any_refused: bool,
}

impl Frontier {
    pub fn new(run: i64, settings: &Settings) -> Self {
        let max_jobs = settings.max_jobs.map_or(u64::MAX, |most| most.get().into());
        Self { run, max_jobs, max_depth: settings.max_depth, knows_seeds: false, tentative: HashSet::new() }
    }

    /// Queues what is new of all that the job `parent` has `found`.
    pub fn extend(
        &mut self,
        db: &Connection,
        counts: &mut Counts,
        parent: u64,
        found: &[Found],
    ) -> Result<Confirmations> {
        let mut confirmations = Confirmations::default();
        let Some(depth) = self.depth_below(db, parent, found)? else { return Ok(confirmations) };
        for Found { job, fingerprint, .. } in found {
            let job = match job {
                Ok(job) => job,
                Err(why) => {
                    if db.change("see", params![self.run, fingerprint, parent])? > 0 {
                        counts.skipped.add(*why);
                    }
                    continue;
                }
            };
            match db.first("seen", params![self.run, fingerprint], |row| row.get::<_, u64>(0))? {
                // Jobs end in any order, so a shorter way to a page may turn up later.
                Some(index) if !self.tentative.contains(&index) => {
                    if self.max_depth.is_some() {
                        db.change("lessen_depth", params![self.run, index, depth])?;
                    }
                }
                tentative if !self.admits(counts.total, depth) => {
                    counts.left_out += 1;
                    confirmations.any_refused |= tentative.is_some();
                }
                Some(index) => {
                    db.change("confirm", params![self.run, index])?;
                    db.change("set_depth", params![self.run, index, depth])?;
                    self.tentative.remove(&index);
                    (counts.total, counts.unlisted) = (counts.total + 1, counts.unlisted - 1);
                    confirmations.any_confirmed = true;
                }
                None => {
                    db.change("see", params![self.run, fingerprint, counts.next_index()])?;
                    insert_job(db, self.run, counts, job, depth)?;
                }
            }
        }
        Ok(confirmations)
    }

    /// The same for a provisional result, whose jobs count only once `extend` has confirmed them.
    pub fn extend_tentatively(
        &mut self,
        db: &Connection,
        counts: &mut Counts,
        parent: u64,
        found: &[Found],
    ) -> Result<()> {
        let Some(depth) = self.depth_below(db, parent, found)? else { return Ok(()) };
        for Found { job, fingerprint, .. } in found {
            let Ok(job) = job else { continue };
            let (index, all) = (counts.next_index(), counts.total + self.tentative.len() as u64);
            if self.admits(all, depth) && db.change("see", params![self.run, fingerprint, index])? > 0 {
                insert_job(db, self.run, counts, job, depth)?;
                db.change("set_tentative", params![self.run, index, fingerprint])?;
                self.tentative.insert(index);
                (counts.total, counts.unlisted) = (counts.total - 1, counts.unlisted + 1);
            }
        }
        Ok(())
    }

    fn admits(&self, jobs: u64, depth: u32) -> bool {
        jobs < self.max_jobs && self.max_depth.is_none_or(|most| depth <= most)
    }

    /// `None` if nothing was found.
    fn depth_below(&mut self, db: &Connection, parent: u64, found: &[Found]) -> Result<Option<u32>> {
        if found.is_empty() {
            return Ok(None);
        }
        self.learn_seeds(db)?;
        Ok(Some(db.one("depth", params![self.run, parent], |row| row.get::<_, u32>(0))? + 1))
    }

    /// Put off until a job enqueues, so that a run which is no crawl never pays for it.
    fn learn_seeds(&mut self, db: &Connection) -> Result<()> {
        if !self.knows_seeds && db.first("has_seen_any", [self.run], |_| Ok(()))?.is_none() {
            let mut statement = db.statement("inputs")?;
            let mut seeds = statement.query([self.run])?;
            while let Some(seed) = seeds.next()? {
                let (index, input): (u64, Input) = (seed.get(0)?, json_column(seed, 1)?);
                if input.contains_key("lastmod") {
                    db.change("see", params![self.run, seed_fingerprint(input.clone()), index])?;
                }
                db.change("see", params![self.run, fingerprint(input), index])?;
            }
        }
        self.knows_seeds = true;
        Ok(())
    }
}
