//! Storing what callers ask for: batches, and calls of services.

use std::{collections::BTreeMap, sync::Arc};

use tabwarden_config::{Grants, Settings};
use tabwarden_jobs::{
    Batch, Caller, Downloader, Error, Loaded, Masker, Purpose, RowShape, Run, RunSpec, RunState, SavedService, Since,
    Sitemaps, Source, Store, check_settings,
};
use tabwarden_protocol::{Fault, Input, Program, json::Json};
use tabwarden_sandbox::check_program;
use url::Url;

use super::Hub;
use crate::{
    keys::{Key, MAIN, sha256},
    refusal::{Refusal, Result},
    services,
};

/// A service's calls go to a new run after so many, so that `prune` can remove the older ones.
const CALLS_IN_A_RUN: u64 = 10_000;
const ENTRY: &str = "script.js";
const MOST_UNFINISHED_RUNS: usize = 10_000;

pub enum Code {
    /// With what it imports, by path.
    Script(String, BTreeMap<String, String>),
    Service(String),
}

pub struct NewRun {
    pub code: Code,
    pub inputs: Inputs,
    /// As the caller asked for them.
    pub settings: Settings,
    pub name: Option<String>,
    pub trace_parent: Option<String>,
    /// The caller's key for this request, and the request's hash.
    pub idempotency: Option<(String, String)>,
}

pub enum Inputs {
    Rows(Vec<Json>),
    Sitemap(Url, Option<Since>),
}

impl NewRun {
    pub fn new(script: String, inputs: Vec<Json>) -> Self {
        let (files, settings, name, trace_parent, idempotency) = Default::default();
        Self {
            code: Code::Script(script, files),
            inputs: Inputs::Rows(inputs),
            settings,
            name,
            trace_parent,
            idempotency,
        }
    }
}

/// The run that takes one key's calls of one service.
pub(super) struct ServiceRun {
    version: u64,
    grants: Grants,
    run: Run,
    calls: u64,
}

fn spec_of(service: &SavedService, caller: Caller, settings: Settings) -> RunSpec {
    let is_script = matches!(*service.program, Program::Script { .. });
    let url = service.definition["targetUrl"].as_str().filter(|_| is_script).map(Into::into);
    let shape = RowShape { url, is_url_default: true, ..RowShape::default() };
    RunSpec { shape, caller: Some(caller), ..RunSpec::new(service.program.clone(), settings) }
}

impl Hub {
    pub(crate) fn program(&self, script: &str) -> Result<Program> {
        if script.len() > self.limits.source_bytes().as_usize() {
            return Err(Fault::too_large("the script", self.limits.source_bytes()).into());
        }
        Ok(Program::script(ENTRY, script))
    }

    /// It blocks, while a guest process compiles the script.
    pub(crate) fn check_syntax(&self, program: &Program) -> Result<()> {
        Ok(check_program(program, &self.options.guest_exe, &self.limits)?)
    }

    pub(crate) fn checked_program(&self, script: &str) -> Result<Program> {
        let program = self.program(script)?;
        self.check_syntax(&program).map(|()| program)
    }

    /// With the files that the script imports.
    pub(crate) fn program_of_files(&self, script: String, files: BTreeMap<String, String>) -> Result<Program> {
        let mut all = BTreeMap::from([(ENTRY.to_owned(), script)]);
        for (path, source) in files {
            let name = path.trim_start_matches("./");
            if name.split('/').any(|part| ["", ".", ".."].contains(&part))
                || all.insert(name.to_owned(), source).is_some()
            {
                return Err(Refusal::bad(format!(
                    "`files` cannot have \"{path:.100}\"; give each once, by a path below the script such as lib/util.js, and none as {ENTRY}"
                )));
            }
        }
        if all.values().map(String::len).sum::<usize>() > self.limits.source_bytes().as_usize() {
            return Err(Fault::too_large("the script", self.limits.source_bytes()).into());
        }
        Ok(Program::of_files(ENTRY, all))
    }

    /// `None` for a key that has been revoked.
    pub(crate) fn grants_of(&self, store: &Store, key: &str) -> Result<Option<Grants>> {
        let stored = || Ok(store.keys()?.into_iter().find(|stored| stored.name == key).map(|stored| stored.grants));
        if key == MAIN { Ok(Some(Grants::All)) } else { stored() }
    }

    /// One key chooses the input and another the script, so either could take what the job is given.
    fn grants_for(&self, store: &Store, service: &SavedService, callers: &Grants) -> Result<Grants> {
        Ok(callers.and(&self.grants_of(store, &service.owner)?.unwrap_or(Grants::NONE)))
    }

    /// A batch of a service's latest version.
    pub(crate) fn service_spec(
        &self,
        store: &Store,
        name: &str,
        caller: Caller,
        settings: Settings,
    ) -> Result<RunSpec> {
        let service = store.service(name)?.ok_or_else(|| Refusal::unknown("service", name))?;
        services::check_enabled(&service)?;
        let caller = Caller { grants: self.grants_for(store, &service, &caller.grants)?, ..caller };
        Ok(spec_of(&service, caller, settings))
    }

    /// Also gives what its caller should know.
    pub(crate) fn store_batch(
        &self,
        store: &mut Store,
        spec: &RunSpec,
        name: Option<&str>,
        inputs: Inputs,
    ) -> Result<(Run, Loaded)> {
        let (owner, mut narrowed) =
            (spec.caller.as_ref().map_or("", |caller| &caller.key), self.narrowed(spec.clone()));
        check_settings(&narrowed.settings).map_err(Refusal::bad)?;
        let masker = Masker::new(&self.options.secrets);
        let load = |store: &mut Store, narrowed: &RunSpec, source: Source<'_>| {
            let owned = store.create_run(spec, name, &masker)?;
            store.load(owned, narrowed, source, &masker).map_err(|error| match error {
                Error::Refused(why) => Refusal::bad(why),
                error => error.into(),
            })
        };
        let (owned, warnings) = match inputs {
            Inputs::Rows(rows) => {
                self.check_room(store, owner, rows.len())?;
                load(store, &narrowed, Source::Rows(rows))?
            }
            Inputs::Sitemap(url, since) => {
                self.check_room(store, owner, 1)?;
                // One more than there is room for shows that there are too many.
                let room = self.limits.queued_jobs.saturating_sub(store.unfinished_jobs_of(owner)?) + 1;
                let room = u32::try_from(room).ok().and_then(std::num::NonZeroU32::new);
                narrowed.settings.max_jobs = narrowed.settings.max_jobs.into_iter().chain(room).min();
                let (batch, _context) = (Batch::prepare(narrowed, self.options.secrets.clone())?, self.runtime.enter());
                let downloader = Downloader::new(&batch, &*self.options.executor, self.draining.clone());
                let download = |url: &Url, is_off_site| self.runtime.block_on(downloader.download(url, is_off_site));
                let sitemaps = Sitemaps { given: vec![url], since, wanted: None, download: &download };
                let (owned, warnings) = load(store, &batch.spec, Source::Sitemaps(&sitemaps))?;
                if let Err(refusal) = self.check_room(store, owner, 0) {
                    return store.prune(owned).map_err(Refusal::from).and(Err(refusal));
                }
                (owned, warnings)
            }
        };
        Ok((owned.run, warnings))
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

    pub(crate) async fn submit(self: &Arc<Self>, key: &Key, asked: NewRun) -> Result<(Run, Vec<String>)> {
        self.check_open()?;
        let NewRun { code, inputs, settings, name, trace_parent, idempotency } = asked;
        if matches!(&inputs, Inputs::Rows(rows) if rows.is_empty()) {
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
        let is_large = !matches!(&inputs, Inputs::Rows(rows) if rows.len() <= 1000);
        let (hub, owner) = (self.clone(), key.name.clone());
        let grants = key.grants.clone();
        let storing = move |store: &mut Store| {
            if let Some((repeat, hash)) = &idempotency
                && let Some((run, earlier)) = store.run_for_idempotency_key(&owner, repeat)?
            {
                match store.state(&run) {
                    RunState::Incomplete => store.prune(store.own(&run)?)?,
                    _ if earlier == *hash => return Ok((run, Vec::new())),
                    _ => {
                        return Err(Refusal::new(
                            409,
                            "this Idempotency-Key was used for a different request; use a new one",
                        ));
                    }
                }
            }
            let caller = Caller { key: owner, purpose: Purpose::Batch { idempotency }, grants };
            let (spec, name) = match code {
                Code::Service(service) => {
                    (hub.service_spec(store, &service, caller, settings)?, name.or(Some(service)))
                }
                Code::Script(script, files) => {
                    let program = hub.program_of_files(script, files)?;
                    hub.check_syntax(&program)?;
                    (RunSpec { caller: Some(caller), ..RunSpec::new(program, settings) }, name)
                }
            };
            let (run, loaded) = hub.store_batch(store, &RunSpec { trace_parent, ..spec }, name.as_deref(), inputs)?;
            Ok((run, [loaded.notes, loaded.faults].concat()))
        };
        let stored = if is_large { self.stores.at_length(storing).await } else { self.stores.with(storing).await }?;
        self.ensure_running(&stored.0);
        Ok(stored)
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
        let (hub, caller, called) = (self.clone(), key.clone(), service.clone());
        let grants = move |store: &mut Store| {
            hub.check_room(store, &caller.name, 1)?;
            hub.grants_for(store, &called, &caller.grants)
        };
        let key = &Key { grants: self.stores.with(grants).await?, ..key.clone() };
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
        let purpose = Purpose::Service { name: service.name.clone() };
        let caller = Caller { key: key.name.clone(), grants: key.grants.clone(), purpose };
        let spec = spec_of(service, caller, Settings::default());
        let (hub, name) = (self.clone(), format!("{} v{}", service.name, service.version));
        let run = self.stores.with(move |store| hub.store_run(store, &spec, Some(&name), Source::Later)).await?;
        service_runs.insert(
            id,
            ServiceRun { version: service.version, grants: key.grants.clone(), run: run.clone(), calls: 1 },
        );
        Ok(run)
    }
}
