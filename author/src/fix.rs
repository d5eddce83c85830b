//! What `fix` repairs: a stored job that failed, or a script on one input.

use std::sync::Arc;

use tabwarden_jobs::{Batch, Job, RepairRequest, Run, RunSpec, Store, check_required, queue::InputOrigins};
use tabwarden_protocol::{Attempt, Code, Evidence, Fault, Input, json::Json};
use tabwarden_telemetry::JobDetail;

use crate::{Error, Model, Repair, Result, Rows, Trials, repair::repair, revision, trial::RefuseWrites};

const PROOFS: u32 = 3;
const SEARCHED_RUNS: u32 = 200;

/// Gives a stored spec the credentials and flags of this command.
pub type Restore<'a> = &'a dyn Fn(RunSpec) -> Result<RunSpec>;

type Passed = Vec<(Attempt, Option<Json>)>;

pub struct RepairTarget {
    pub spec: RunSpec,
    input: Input,
    is_input_stored: bool,
    /// The stored failure, if the script is still the one that had it.
    failed_job: Option<JobDetail>,
    /// A run whose completed jobs the repair must not break.
    run: Option<Run>,
}

impl RepairTarget {
    pub fn of_job(store: &Store, job: Job, restore: Restore<'_>) -> Result<Self> {
        if job.record.error_code.is_none() {
            return Err(Error(format!("job {} has not failed; name one that has", job.record.id)));
        }
        let spec = restore(store.spec(&job.run)?)?;
        spec.check_repeatable()?;
        let (input, run) = (job.record.input.clone(), Some(job.run.clone()));
        Ok(Self { spec, input, is_input_stored: true, run, failed_job: Some(JobDetail::of(store, job)?) })
    }

    /// With no input in `given`, that of the file's latest failure is taken.
    pub fn of_file(store: &Store, mut given: RunSpec, restore: Restore<'_>) -> Result<Self> {
        let is_its_own = |run: &Run| store.masked_spec(run).is_ok_and(|spec| spec.source_file == given.source_file);
        let runs: Vec<_> =
            store.recent_runs(Default::default(), None, SEARCHED_RUNS)?.into_iter().filter(is_its_own).collect();
        let has_input = given.shape.url.is_some() || !given.shape.set.is_empty();
        if !has_input
            && let Some(run) = runs.iter().find(|run| run.counts.failed > 0)
            && let Some(job) = store.notable_job(run)?
        {
            let stored = Self::of_job(store, job, restore)?;
            return Ok(Self { spec: RunSpec { program: given.program, ..stored.spec }, failed_job: None, ..stored });
        }
        let run = runs.into_iter().find(|run| run.counts.completed > 0);
        if let Some(earlier) = run.as_ref().map(|run| store.masked_spec(run)).transpose()?
            && earlier.caller.is_none()
        {
            // The user allowed those inputs their addresses then.
            given.settings.allow.extend(earlier.settings.allow);
        }
        Ok(Self { input: given.lone_input()?, is_input_stored: false, spec: given, failed_job: None, run })
    }

    /// An attempt at its input, and attempts at inputs that the script once completed, with their results.
    pub fn attempts(&self, store: &Store, batch: &Batch) -> Result<(Attempt, Passed)> {
        let origins = self.run.as_ref().map(|run| InputOrigins::of(store, run, &self.spec)).transpose()?;
        let attempt_at = |input: Input, is_stored: bool| {
            let is_off_site = is_stored && origins.as_ref().is_some_and(|origins| origins.lack(&input));
            let writes = (self.spec.settings.retry_writes != Some(true)).then(|| Arc::new(RefuseWrites) as _);
            Attempt { writes, ..batch.lone_attempt("fix", input, is_off_site) }
        };
        let completed = self.run.as_ref().map(|run| store.latest_completed(run, PROOFS)).transpose()?;
        let passed = completed.into_iter().flatten().map(|record| (attempt_at(record.input, true), record.result));
        Ok((attempt_at(self.input.clone(), self.is_input_stored), passed.collect()))
    }

    /// `None` if the script works as it is.
    pub async fn repair(&self, trials: &Trials, model: &Model, passed: Passed) -> Result<Option<Repair>> {
        let stored = self.failed_job.as_ref().and_then(|job| Some((job.fault()?, job.evidence())));
        let failure = if stored.is_some() { stored } else { failure_of(trials).await? };
        let Some((fault, evidence)) = failure else { return Ok(None) };
        let (attempt, required, masker) = (trials.attempt.clone(), trials.required.clone(), trials.masker.clone());
        let request = RepairRequest { attempt, fault, evidence, passed, required, masker };
        let trace = self.failed_job.as_ref().map(JobDetail::last_calls).unwrap_or_default();
        let repaired = repair(trials, model, &request, &trace).await;
        (trials.say)(&model.usage());
        repaired.map(Some)
    }

    /// Saves it as the service's next version, or in the script's file. Gives what to tell the user.
    pub fn apply(&self, store: &Store, repair: Repair) -> Result<String> {
        if let Some(name) = self.run.as_ref().and_then(|run| run.service.as_ref())
            && let Some(service) = store.service_named(name)?
        {
            let version = store.save_service(&service.with_program(repair.program, "fix"))?;
            return Ok(format!("Saved version {version} of {name}"));
        }
        Ok(format!("Wrote {}", revision::save_in_place(&self.spec, &repair)?.display()))
    }
}

/// Runs the script as it is.
async fn failure_of(trials: &Trials) -> Result<Option<(Fault, Option<Arc<Evidence>>)>> {
    (trials.say)("Running the script as it is");
    let outcome = trials.try_on(trials.attempt.plan.program.clone(), &trials.attempt).await?;
    let (result, has_enqueued) = (outcome.result.as_deref(), !outcome.enqueued.is_empty());
    let flaw = || Some(Fault::new(Code::REQUIRED_OUTPUT_MISSING, Rows::of(result).flaw().filter(|_| !has_enqueued)?));
    let fault = outcome.fault.clone().or_else(|| check_required(&trials.required, result, has_enqueued)).or_else(flaw);
    let Some(fault) = fault else { return Ok(None) };
    (trials.say)(&trials.masker.text(format!("  {}: {fault}", fault.code)));
    Ok(Some((fault, outcome.evidence)))
}
