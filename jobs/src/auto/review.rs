//! What follows from the end of a trial.

use std::time::Duration;

use tabwarden_protocol::{PageEngine, stable_hash};

use super::{
    Auto, Group, Miss, MissCause, Provisional, Sample, Step, Trial, TrialEnd,
    kind::Kind,
    proof::{Proof, Verdict},
};
use crate::queue::{Claim, Found};

const MOST_VOID_PROOFS: u32 = 3;
/// A miss counts once more for each such time that it took, which is about what a job takes in Chromium.
const SLOW_MISS: Duration = Duration::from_millis(500);

impl Auto {
    /// Gives the links of a result that has become provisional.
    pub fn review(&mut self, claim: Claim, trial: Trial, end: TrialEnd, now: u64) -> &[Found] {
        let index = claim.index;
        if let Some(proof) = self.proofs.remove(&index) {
            self.review_proof(claim, proof, end.outcome, now);
            return &[];
        }
        if trial.engine == PageEngine::Chromium {
            // Its proof was called off.
            self.rerun(index, Duration::ZERO);
            return &[];
        }
        let id = stable_hash((&trial.group, trial.engine, end.kind));
        let cost = 1 + end.duration.div_duration_f32(SLOW_MISS) as u32;
        match end.outcome.and_then(|sample| self.admit(id, &trial, sample)) {
            Ok((Sample { end, digest, .. }, is_novel)) => {
                self.hosts.get(&trial.group.host).standing(trial.group.label, trial.engine).gave_result();
                let result = Provisional { claim, end, digest, since: now };
                self.bytes += result.bytes();
                self.open_kinds.insert(id);
                if is_novel {
                    self.prove(id, trial.number, result);
                    return &[];
                }
                self.kinds.entry(id).and_modify(|kind| drop(kind.results.insert(trial.number, result)));
                self.settle_kind(id);
                let held = self.kinds.get(&id).and_then(|kind| kind.results.get(&trial.number));
                held.map_or(&[], |result| &result.end.found)
            }
            Err(miss) => {
                self.pass_on(index, id, &trial, miss, cost);
                &[]
            }
        }
    }

    fn kind(&mut self, id: u64, Trial { engine, group, .. }: &Trial) -> Option<&mut Kind> {
        let is_admitted = self.hosts.get(&group.host).admits_kind(id);
        is_admitted.then(|| self.kinds.entry(id).or_insert_with(|| Kind::new(group.clone(), *engine)))
    }

    /// Also says whether the result needs a proof of its own.
    fn admit(&mut self, id: u64, trial: &Trial, sample: Sample) -> Result<(Sample, bool), Miss> {
        let miss = |why: String| Miss { cause: MissCause::Engine, why };
        if sample.digest.filled().next().is_none() {
            return Err(miss("the script found nothing".into()));
        }
        let kind = self.kind(id, trial).ok_or_else(|| miss("its pages run too many different scripts".into()))?;
        match (&kind.demotion, kind.gap_in(&sample.digest)) {
            (Some((PageEngine::Chromium, why)), _) => Err(Miss { cause: MissCause::Site, why: why.clone() }),
            (Some((_, why)), _) => Err(miss(why.clone())),
            (None, Some(field)) => Err(miss(format!("{field} was empty, as it was not on other pages"))),
            (None, None) => {
                // A proof says nothing of a field that was empty in it.
                let fields = sample.digest.filled().map(|field| stable_hash(field) as u32);
                let is_novel = kind.count_result(&Vec::from_iter(sample.names.iter().copied().chain(fields)));
                Ok((sample, is_novel))
            }
        }
    }

    /// Gives a job whose trial missed to a heavier engine.
    fn pass_on(&mut self, index: u64, id: u64, trial: &Trial, Miss { cause, why }: Miss, cost: u32) {
        let Trial { engine, group, .. } = trial;
        match cause {
            MissCause::Unavailable if self.unavailable.insert(*engine) => {
                self.steps.push(Step::Note { host: String::new(), engine: *engine, why });
            }
            MissCause::Unavailable => {}
            MissCause::Action => {
                if self.kind(id, trial).is_some() {
                    self.demote(id, PageEngine::Chromium, &why);
                }
                self.charge(group, PageEngine::Html, cost, &why);
                self.charge(group, PageEngine::Lightpanda, cost, &why);
            }
            MissCause::Engine | MissCause::Site => self.charge(group, *engine, cost, &why),
        }
        let needs_chromium = matches!(cause, MissCause::Action | MissCause::Site);
        self.move_job(index, if needs_chromium { PageEngine::Chromium } else { engine.heavier() });
    }

    fn charge(&mut self, group: &Group, engine: PageEngine, cost: u32, why: &str) {
        if self.hosts.get(&group.host).standing(group.label, engine).missed(cost) {
            self.steps.push(Step::Note { host: group.host.to_string(), engine, why: why.into() });
        }
    }

    fn rerun(&mut self, index: u64, after: Duration) {
        self.steps.push(Step::Rerun { index, after });
    }

    fn move_job(&mut self, index: u64, engine: PageEngine) {
        self.lightest.insert(index, engine);
        self.rerun(index, Duration::ZERO);
    }

    fn discard(&mut self, result: Provisional, next: PageEngine) {
        self.bytes -= result.bytes();
        self.steps.extend((!result.end.found.is_empty()).then_some(Step::DropLinks));
        self.move_job(result.claim.index, next);
    }

    pub(super) fn prove(&mut self, id: u64, trial_number: u64, result: Provisional) {
        self.bytes -= result.bytes();
        self.kinds.entry(id).and_modify(|kind| kind.proofs_under_way += 1);
        self.proofs.insert(result.claim.index, Proof::new(id, trial_number, result.digest));
        self.rerun(result.claim.index, Duration::ZERO);
    }

    fn review_proof(&mut self, claim: Claim, mut proof: Proof, outcome: Result<Sample, Miss>, now: u64) {
        let (index, id) = (claim.index, proof.kind);
        let Some(kind) = self.kinds.get_mut(&id) else { return self.rerun(index, Duration::ZERO) };
        let (heavier, engine) = (kind.engine.heavier(), proof.next_engine(kind.engine));
        let differs = |why| Miss { cause: MissCause::Engine, why };
        let miss = match outcome.map(|Sample { end, digest, .. }| (proof.add_round(digest, &kind.volatile), end)) {
            Ok((Verdict::Again { after }, _)) => {
                self.proofs.insert(index, proof);
                return self.rerun(index, after);
            }
            Ok((Verdict::Agree(mut volatile), end)) => {
                kind.volatile.append(&mut volatile);
                let filled = Vec::from_iter(proof.latest().into_iter().flat_map(|digest| digest.filled()).cloned());
                if filled.iter().any(|field| !kind.volatile.contains(field)) {
                    kind.filled.extend(filled);
                    (kind.proofs_under_way, kind.void_proofs) = (kind.proofs_under_way - 1, 0);
                    kind.proved_up_to = kind.proved_up_to.max(Some(proof.trial_number));
                    let result = Provisional { claim, end, digest: Default::default(), since: now };
                    self.bytes += result.bytes();
                    self.proved.insert(index, result);
                    return self.settle_kind(id);
                }
                Miss { cause: MissCause::Site, why: "all that the script found varies by itself".into() }
            }
            Ok((Verdict::Differ(field), _)) => differs(format!("{field} was not as in Chromium (job {index})")),
            Err(Miss { cause: MissCause::Engine, why }) => differs(format!("job {index} failed in {engine}: {why}")),
            Err(miss) => miss,
        };
        kind.proofs_under_way -= 1;
        self.steps.extend(proof.has_enqueued.then_some(Step::DropLinks));
        let next = if miss.cause == MissCause::Engine { heavier } else { PageEngine::Chromium };
        if matches!(miss.cause, MissCause::Engine | MissCause::Action) {
            self.demote(id, next, &miss.why);
        } else {
            kind.void_proofs += 1;
            kind.forget_names();
            // This one may have been needed for results that an older proof covers.
            kind.proved_up_to = None;
            if kind.void_proofs >= MOST_VOID_PROOFS {
                self.demote(id, next, &format!("no proof succeeded: {}", miss.why));
            }
        }
        self.move_job(index, next);
        self.settle_kind(id);
    }

    fn demote(&mut self, id: u64, next: PageEngine, why: &str) {
        let Some(kind) = self.kinds.get_mut(&id).filter(|kind| kind.demotion.is_none()) else { return };
        (kind.demotion, kind.proofs_under_way) = (Some((next, why.into())), 0);
        let (results, group, engine) = (std::mem::take(&mut kind.results), kind.group.clone(), kind.engine);
        self.steps.push(Step::Note { host: group.host.to_string(), engine, why: why.into() });
        self.charge(&group, engine, 4 * results.len() as u32, why);
        results.into_values().for_each(|result| self.discard(result, next));
        // These jobs are queued or running already.
        for (index, proof) in self.proofs.extract_if(|_, proof| proof.kind == id) {
            self.steps.extend(proof.has_enqueued.then_some(Step::DropLinks));
            self.lightest.insert(index, next);
        }
        self.open_kinds.remove(&id);
    }

    /// Passes on the results that the kind's proofs now cover.
    fn settle_kind(&mut self, id: u64) {
        let Some(kind) = self.kinds.get_mut(&id) else { return };
        let (covered, heavier) = (kind.take_covered().into_values(), kind.engine.heavier());
        // They may have come before the proof that found something there.
        let (with_gaps, whole): (Vec<_>, Vec<_>) = covered.partition(|result| kind.gap_in(&result.digest).is_some());
        if kind.results.is_empty() && kind.proofs_under_way == 0 {
            self.open_kinds.remove(&id);
        }
        self.proved.extend(whole.into_iter().map(|result| (result.claim.index, result)));
        with_gaps.into_iter().for_each(|result| self.discard(result, heavier));
    }
}
