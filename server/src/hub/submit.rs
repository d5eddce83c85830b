//! Storing what callers ask for: batches, and calls of services.

use std::sync::Arc;

use tabwarden_config::{Grants, Settings};
use tabwarden_jobs::{Caller, Masker, Purpose, RowShape, Run, RunSpec, RunState, SavedService, Source, Store};
use tabwarden_protocol::{Fault, Input, Program, json::Json};
use tabwarden_sandbox::check_program;

use super::Hub;
use crate::{
    keys::{Key, MAIN, sha256},
    refusal::{Refusal, Result},
    services,
};

/// A service's calls go to a new run after so many, so that `prune` can remove the older ones.
const CALLS_IN_A_RUN: u64 = 10_000;
const MOST_UNFINISHED_RUNS: usize = 10_000;

pub struct NewRun {
    pub script: String,
    pub inputs: Vec<Json>,
    /// As the caller asked for them.
    pub settings: Settings,
    pub name: Option<String>,
    pub trace_parent: Option<String>,
    /// The caller's key for this request, and the request's hash.
    pub idempotency: Option<(String, String)>,
}

/// The run that takes one key's calls of one service.
pub(super) struct ServiceRun {
    version: u64,
    grants: Grants,
    run: Run,
    calls: u64,
}

impl Hub {
    pub(crate) fn program(&self, script: &str) -> Result<Program> {
        if script.len() > self.limits.source_bytes().as_usize() {
            return Err(Fault::too_large("the script", self.limits.source_bytes()).into());
        }
        Ok(Program::script("script.js", script))
    }

    /// It blocks, while a guest process compiles the script.
    pub(crate) fn checked_program(&self, script: &str) -> Result<Program> {
        let program = self.program(script)?;
        check_program(&program, &self.options.guest_exe, &self.limits)?;
        Ok(program)
    }

    fn check_room(&self, store: &Store, key: &str, more: usize) -> Result<()> {
        let limit = self.limits.queued_jobs();
        match store.unfinished_jobs_of(key)? + more as u64 {
            _ if more as u64 > limit.value => Err(Refusal::new(413, limit.exceeded("the number of inputs"))),
            jobs if jobs > limit.value => {
                Err(Refusal::new(429, limit.exceeded("this key's unfinished jobs would have")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn store_run(
        &self,
        store: &mut Store,
        spec: &RunSpec,
        name: Option<&str>,
        source: Source<'_>,
    ) -> Result<Run> {
        let masker = Masker::new(&self.options.secrets);
        let owned = store.create_run(spec, name, &masker)?;
        Ok(store.load(owned, &self.narrowed(spec.clone()), source, &masker)?.0.run)
    }

    pub(crate) async fn submit(self: &Arc<Self>, key: &Key, asked: NewRun) -> Result<Run> {
        self.check_open()?;
        let NewRun { script, inputs, settings, name, trace_parent, idempotency } = asked;
        if inputs.is_empty() {
            return Err(Refusal::bad("`inputs` is empty; give an object for each job, or leave it out for one job"));
        }
        if self.live.lock().values().filter(|live| live.owner.as_ref() == Some(&key.name)).count()
            >= MOST_UNFINISHED_RUNS
        {
            return Err(Refusal::new(
                429,
                format!("this key has {MOST_UNFINISHED_RUNS} unfinished runs; put more inputs in one"),
            ));
        }
        let stripe =
            idempotency.as_ref().map(|(repeat, _)| usize::from(sha256(repeat).as_ref()[0]) % self.repeatable.len());
        let _turn = if let Some(stripe) = stripe { Some(self.repeatable[stripe].lock().await) } else { None };
        let (hub, owner, is_large) = (self.clone(), key.name.clone(), inputs.len() > 1000);
        let grants = key.grants.clone();
        let storing = move |store: &mut Store| {
            if let Some((repeat, hash)) = &idempotency
                && let Some((run, earlier)) = store.run_for_idempotency_key(&owner, repeat)?
            {
                match store.state(&run) {
                    RunState::Incomplete => store.prune(store.own(&run)?)?,
                    _ if earlier == *hash => return Ok(run),
                    _ => {
                        return Err(Refusal::new(
                            409,
                            "this Idempotency-Key was used for a different request; use a new one",
                        ));
                    }
                }
            }
            hub.check_room(store, &owner, inputs.len())?;
            let caller = Some(Caller { key: owner, purpose: Purpose::Batch { idempotency }, grants });
            let spec = RunSpec { caller, trace_parent, ..RunSpec::new(hub.checked_program(&script)?, settings) };
            hub.store_run(store, &spec, name.as_deref(), Source::Rows(inputs))
        };
        let run = if is_large { self.stores.at_length(storing).await } else { self.stores.with(storing).await }?;
        self.ensure_running(&run);
        Ok(run)
    }

    /// Gives the run that has the new job, and the job's index.
    pub(crate) async fn call(
        self: &Arc<Self>,
        key: &Key,
        name: &str,
        input: Input,
        trace_parent: Option<String>,
    ) -> Result<(Run, u64)> {
        self.check_open()?;
        let service = self.service(name).await?;
        services::check_call(&service, &input)?;
        let (hub, caller, author) = (self.clone(), key.name.clone(), service.owner.clone());
        let authors_grants = move |store: &mut Store| {
            hub.check_room(store, &caller, 1)?;
            let stored = store.keys()?.into_iter().find(|key| key.name == author);
            Ok(if author == MAIN { Grants::All } else { stored.map_or(Grants::NONE, |key| key.grants) })
        };
        // One chooses the input and the other the script, so either could take what the job is given.
        let key = &Key { grants: key.grants.and(&self.stores.with(authors_grants).await?), ..key.clone() };
        let mut is_second_try = false;
        loop {
            let run = self.service_run(key, &service, is_second_try).await?;
            match self.command(&run, async |handle| handle.add(input.clone(), trace_parent.clone()).await).await {
                // It may have been pruned while it was closed.
                Err(Refusal { status: 503, .. }) if !is_second_try => is_second_try = true,
                added => return Ok((run, added?)),
            }
        }
    }

    async fn service_run(self: &Arc<Self>, key: &Key, service: &SavedService, must_be_new: bool) -> Result<Run> {
        let (mut service_runs, id) = (self.service_runs.lock().await, (key.name.clone(), service.name.clone()));
        let is_fit = |known: &&mut ServiceRun| {
            known.version == service.version
                && known.grants == key.grants
                && known.calls < CALLS_IN_A_RUN
                && !must_be_new
        };
        if let Some(known) = service_runs.get_mut(&id).filter(is_fit) {
            known.calls += 1;
            return Ok(known.run.clone());
        }
        let is_script = matches!(*service.program, Program::Script { .. });
        let spec = RunSpec {
            shape: RowShape {
                url: service.definition["targetUrl"].as_str().filter(|_| is_script).map(Into::into),
                ..RowShape::default()
            },
            caller: Some(Caller {
                key: key.name.clone(),
                grants: key.grants.clone(),
                purpose: Purpose::Service { name: service.name.clone() },
            }),
            ..RunSpec::new(service.program.clone(), Settings::default())
        };
        let (hub, name) = (self.clone(), format!("{} v{}", service.name, service.version));
        let run = self.stores.with(move |store| hub.store_run(store, &spec, Some(&name), Source::Later)).await?;
        service_runs.insert(
            id,
            ServiceRun { version: service.version, grants: key.grants.clone(), run: run.clone(), calls: 1 },
        );
        Ok(run)
    }
}
