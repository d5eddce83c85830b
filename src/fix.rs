//! `fix`, and where the repairs of `--heal` are kept.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::Value;
use tabwarden_author::{Bench, Keep, Repair, Rows, repair};
use tabwarden_config::Settings;
use tabwarden_dashboards::Story;
use tabwarden_jobs::{Ailment, Batch, Job, Run, RunSpec, Store, check_required};
use tabwarden_protocol::{Code, Fault, Input, JobRecord, Program};

use crate::{
    author::{ModelArguments, at_bench, save},
    cli::{Places, key_and_value},
    manage::{find_job, open},
    process::Exit,
    rig,
    run::{restored, spec_of},
    terminal::{print, say},
};

const PROOFS: u32 = 3;
const SEARCHED_RUNS: u32 = 200;

#[derive(Args)]
pub struct FixArguments {
    /// A script or a step service, or the id of a job that failed
    #[arg(value_name = "SCRIPT|JOB")]
    target: String,
    /// The page on which the script fails. Its origin is allowed [default: that of its latest failure]
    #[arg(long)]
    url: Option<String>,
    /// Add a field to the input
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// Which of the file's step services to repair
    #[arg(long, value_name = "NAME")]
    service: Option<String>,
    /// Apply the repair
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    settings: Settings,
}

/// What is to be repaired.
struct Patient {
    spec: RunSpec,
    input: Input,
    /// The stored failure, if the script is still the one that had it.
    story: Option<Story>,
    /// A run whose completed jobs the repair must not break.
    run: Option<Run>,
}

impl Patient {
    fn of_job(store: &Store, job: Job, flags: Settings, places: &Places) -> Result<Self> {
        ensure!(job.record.error_code.is_some(), "job {} has not failed; name one that has", job.record.id);
        let spec = restored(store.spec(&job.run)?, flags, places)?;
        Ok(Self {
            spec,
            input: job.record.input.clone(),
            run: Some(job.run.clone()),
            story: Some(Story::of(store, job)?),
        })
    }

    fn of_file(store: &Store, given: RunSpec, flags: Settings, places: &Places) -> Result<Self> {
        let is_its_own = |run: &Run| store.masked_spec(run).is_ok_and(|spec| spec.source_file == given.source_file);
        let runs: Vec<_> = store.recent_runs(None, SEARCHED_RUNS)?.into_iter().filter(is_its_own).collect();
        let has_input = given.shape.url.is_some() || !given.shape.set.is_empty();
        if let Some(job) = runs
            .iter()
            .find(|run| run.counts.failed > 0 && !has_input)
            .map(|run| store.notable_job(run))
            .transpose()?
            .flatten()
        {
            let patient = Self::of_job(store, job, flags, places)?;
            return Ok(Self { spec: RunSpec { program: given.program, ..patient.spec }, story: None, ..patient });
        }
        let (mut spec, run) = (given, runs.into_iter().find(|run| run.counts.completed > 0));
        if let Some(run) = &run {
            // The user allowed those inputs their addresses then.
            spec.settings.allow.extend(
                Some(store.masked_spec(run)?)
                    .filter(|old| old.caller.is_none())
                    .into_iter()
                    .flat_map(|old| old.settings.allow),
            );
        }
        Ok(Self { input: spec.lone_input()?, spec, story: None, run })
    }
}

/// Runs the script as it is. `None` if nothing is wrong.
async fn examine(bench: &Bench, ailment: Ailment) -> Result<Option<Ailment>> {
    say("Running the script as it is");
    let outcome = bench.try_on(bench.attempt.plan.program.clone(), &bench.attempt).await?;
    let (result, has_enqueued) = (outcome.result.as_deref(), !outcome.enqueued.is_empty());
    let flaw = || Some(Fault::new(Code::REQUIRED_OUTPUT_MISSING, Rows::of(result).flaw().filter(|_| !has_enqueued)?));
    let fault = outcome.fault.clone().or_else(|| check_required(&bench.required, result, has_enqueued)).or_else(flaw);
    fault.iter().for_each(|fault| say(&bench.masker.text(format!("  {}: {fault}", fault.code))));
    Ok(fault.map(|fault| Ailment { fault, evidence: outcome.evidence, ..ailment }))
}

pub fn fix(
    FixArguments { target, url, set, service, write, model, settings }: FixArguments,
    places: &Places,
) -> Result<Exit> {
    let (model, store, file) = (model.open()?, open(places)?, Path::new(&target));
    let Patient { spec, input, story, run } = if file.exists() || file.extension().is_some() {
        Patient::of_file(
            &store,
            spec_of(file, service.as_deref(), url, set, places.settings(settings.clone())?)?,
            settings,
            places,
        )?
    } else {
        ensure!(url.is_none() && set.is_empty(), "a job has its own input; name the script to try it on another");
        Patient::of_job(&store, find_job(&store, Some(&target))?, settings, places)?
    };
    let batch = Batch::prepare(spec.clone(), rig::secrets(&spec.settings)?)?;
    let attempt_on = |input| batch.lone_attempt("fix", input, PathBuf::new());
    let completed = run.as_ref().map(|run| store.latest_completed(run, PROOFS)).transpose()?.unwrap_or_default();
    let record = story.as_ref().map(|story| &story.job.record);
    let ailment = Ailment {
        attempt: attempt_on(input.clone()),
        fault: Fault::new(
            record.and_then(|it| it.error_code.clone()).unwrap_or(Code::SCRIPT_ERROR),
            record.and_then(|it| it.error.clone()).unwrap_or_default(),
        ),
        evidence: story.as_ref().and_then(Story::evidence),
        passed: completed.into_iter().map(|JobRecord { input, result, .. }| (attempt_on(input), result)).collect(),
        required: spec.settings.require.clone(),
        masker: batch.message_masker(),
    };
    let mending = async |bench: Bench| {
        let Some(ailment) = (if story.is_some() { Some(ailment) } else { examine(&bench, ailment).await? }) else {
            return Ok(None);
        };
        let repaired =
            repair(&bench, &model, &ailment, &story.as_ref().map(Story::last_calls).unwrap_or_default()).await;
        say(&model.usage());
        Ok(Some(repaired?))
    };
    let Some(repaired) = at_bench(&batch, attempt_on(input), places, mending)? else { return Ok(Exit::Interrupted) };
    let Some(repaired) = repaired else {
        say("It works on this input, so there is nothing to repair. --require names fields that every row must have.");
        return Ok(Exit::Success);
    };

    print(repaired.diff.trim_end());
    say(&format!("{}\nThe repair works on {} input(s).", repaired.rows.preview(), repaired.proofs));
    match run.and_then(|run| run.service).map(|name| store.service_named(&name)).transpose()?.flatten() {
        _ if !write => say("Nothing was changed; --write applies a repair."),
        Some(service) => say(&format!(
            "Saved version {} of {}",
            store.save_service(&service.with_program(repaired.program, "fix"))?,
            service.name
        )),
        None => revised(&spec, &repaired).and_then(|(path, text)| save(&path, text.as_bytes()))?,
    }
    Ok(Exit::Success)
}

/// The file that a repair concerns, and what it should now hold.
fn revised(spec: &RunSpec, repair: &Repair) -> Result<(PathBuf, String)> {
    let source =
        spec.source_file.as_ref().context("the script came from no file, so apply the difference where it is kept")?;
    let path = repair.file.as_ref().map_or(source.clone(), |(name, _)| source.with_file_name(name));
    let current = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let current = current.trim_start_matches('\u{feff}');
    let changed = || format!("{} has changed since that run; run `tabwarden fix` on the file itself", path.display());
    let text = match (&*spec.program, &repair.file) {
        (Program::Script { files, .. }, Some((name, text))) if files.get(name).is_some_and(|old| old == current) => {
            text.clone()
        }
        (program @ Program::Service { name, .. }, None) => {
            let mut export: Value = serde_json::from_str(current)?;
            let entry = if let Value::Array(entries) = &mut export {
                entries.iter_mut().find(|entry| entry["name"] == **name)
            } else {
                Some(&mut export)
            };
            let entry = entry.with_context(changed)?;
            let before = entry.clone();
            program.write_scripts_into(entry);
            ensure!(*entry == before, changed());
            repair.program.write_scripts_into(entry);
            serde_json::to_string_pretty(&export)? + "\n"
        }
        _ => bail!(changed()),
    };
    Ok((path, text))
}

/// Keeps each repair in a new file beside the script, such as `items.v2.js`.
pub fn keep_beside(spec: &RunSpec) -> Keep {
    let spec = spec.clone();
    let keep = move |repair: &Repair| {
        let (path, text) = revised(&spec, repair)?;
        let version =
            |number| path.with_extension(format!("v{number}.{}", path.extension().unwrap_or_default().display()));
        let new = (2..).map(version).find(|path| !path.exists()).unwrap_or_default();
        fs::File::create_new(&new)?.write_all(text.as_bytes())?;
        anyhow::Ok(format!("It is saved as {}", new.display()))
    };
    Box::new(move |repair| keep(repair).map_err(|error| format!("{error:#}")))
}
