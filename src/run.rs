//! `run` and `resume`: from arguments to a stored run that is ready to go.

use std::{fs, path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};
use tabwarden_config::{Rule, Settings, SettingsFile};
use tabwarden_jobs::{Output, RowShape, RunSpec, Source, Store, refuse_to_replace};
use tabwarden_protocol::{Program, Service, json::to_json};
use tabwarden_sandbox::load_script;

use crate::{
    app::{guest_exe, trace_parent},
    cli::{Places, ResumeArguments, RunArguments},
    process::Exit,
    run_driver::RunDriver,
    terminal::say,
};

/// A run of `file`. An origin that is typed out in `url` is allowed.
pub fn spec_of(
    file: &Path,
    service: Option<&str>,
    url: Option<String>,
    set: Vec<(String, String)>,
    mut settings: Settings,
) -> Result<RunSpec> {
    let shape = RowShape { url, set: set.into_iter().map(|(key, value)| (key, value.into())).collect() };
    settings.allow.extend(shape.typed_origin().as_ref().and_then(Rule::origin_of));
    Ok(RunSpec {
        shape,
        setup: load_setup(&settings)?,
        source_file: file.canonicalize().ok(),
        trace_parent: trace_parent(),
        ..RunSpec::new(load(file, service, &settings)?, settings)
    })
}

pub fn run(arguments: RunArguments, places: &Places) -> Result<Exit> {
    let RunArguments { file, service, url, input, set, reading, output, name, dashboard, heal, settings } = arguments;
    let spec = RunSpec {
        output: output.checked()?,
        settings_file: std::path::absolute(places.settings_file().path)?,
        is_settings_file_trusted: places.settings_file().is_trusted,
        ..spec_of(&file, service.as_deref(), url, set, places.settings(settings)?)?
    };
    if let Some(output) = &spec.output {
        refuse_to_replace(&output.path, spec.files_read().into_iter().chain([file]).chain(input.clone()))?;
    }

    let driver = RunDriver::prepare(spec, places, dashboard, &heal)?;
    let (spec, masker) = (&driver.batch.spec, &driver.batch.env.data_masker);
    let mut store = Store::open(&spec.settings.data_dir())?;
    let owned = store.create_run(spec, name.as_deref(), masker)?;
    let input = input.map(|path| reading.of(path));
    let (owned, loaded) = store.load(owned, spec, input.as_ref().map_or(Source::Lone, Source::File), masker)?;
    loaded.notes.iter().for_each(|note| say(&format!("note: {note}")));
    driver.drive(store, owned)
}

/// A stored run's spec under `flags`, with the credentials that the store does not have.
pub fn restored(mut spec: RunSpec, flags: Settings, places: &Places) -> Result<RunSpec> {
    let flags = flags.anchored(Path::new(""));
    let mut current = places.settings(flags.clone())?;
    let data_dir = Some(current.data_dir());
    if spec.caller.is_some() {
        return Ok(spec.under(&current, load_setup(&current)?));
    }
    if places.config.is_none() && !spec.withheld.is_empty() {
        let is_trusted = spec.is_settings_file_trusted || places.trust;
        current = flags.clone().over_surroundings(SettingsFile {
            path: &spec.settings_file,
            must_exist: false,
            is_trusted,
        })?;
    }
    let has_new_setup = flags.setup.is_some();
    let missing =
        |missing| anyhow!("credentials are never stored; give these again: {}", Vec::from_iter(missing).join(", "));
    spec.settings = Settings { data_dir, ..spec.settings.resumed(&spec.withheld, flags, current).map_err(missing)? };
    if has_new_setup {
        spec.setup = load_setup(&spec.settings)?;
    }
    Ok(spec)
}

pub fn resume(arguments: ResumeArguments, places: &Places) -> Result<Exit> {
    let ResumeArguments { run, retry_failed, script, output, dashboard, heal, settings: flags } = arguments;
    let mut store = Store::open(&places.settings(flags.clone())?.data_dir())?;
    let mut owned = store.own(&store.find_whole_run(run.as_deref())?)?;
    let mut spec = store.spec(&owned.run)?;

    let (counts, read_before) = (owned.run.counts, spec.files_read());
    let has_work = counts.unfinished() > 0 || retry_failed && counts.failed > 0;
    if has_work {
        spec.check_repeatable()?;
    } else {
        if script.is_some() {
            let advice = if counts.failed > 0 { "add --retry-failed" } else { "start another with `tabwarden run`" };
            bail!("run {} has no job left for --script to run; {advice}", owned.run.id);
        }
        // Nothing will run, so nothing that only jobs need is asked for.
        spec.withheld.clear();
        spec.settings = Settings { max_failed: spec.settings.max_failed, ..Settings::default() };
    }
    let mut spec = restored(spec, flags, places)?;
    spec.output = match output.checked()? {
        None => spec.output.map(|stored| Output::new(&stored.path, stored.columns, stored.explode)).transpose()?,
        given => given,
    };

    if let Some(file) = &script {
        (spec.program, spec.source_file) = (Arc::new(reload(file, &spec)?), file.canonicalize().ok());
    } else if let Some(file) = spec.source_file.as_ref().filter(|file| has_work && has_changed(file, &spec)) {
        let file = file.display();
        say(&format!(
            "note: {file} has changed, and this runs the stored script; to use the file, add --script {file}"
        ));
    }
    if let Some(output) = &spec.output {
        refuse_to_replace(&output.path, [read_before, spec.files_read()].concat())?;
    }

    let driver = RunDriver::prepare(spec, places, dashboard, &heal)?;
    if script.is_some() {
        store.replace_program(&mut owned, &driver.batch.spec, &driver.batch.env.data_masker)?;
    }
    if retry_failed {
        store.retry_failed(&mut owned)?;
    }
    driver.drive(store, owned)
}

/// Of a file of step services, the one that the run has.
fn reload(file: &Path, spec: &RunSpec) -> Result<Program> {
    let service = if let Program::Service { name, .. } = &*spec.program { Some(&**name) } else { None };
    load(file, service.filter(|_| is_json(file)), &spec.settings)
}

fn has_changed(file: &Path, spec: &RunSpec) -> bool {
    file.exists() && !reload(file, spec).is_ok_and(|now| to_json(&now).get() == to_json(&spec.program).get())
}

fn is_json(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

fn load(file: &Path, service_name: Option<&str>, settings: &Settings) -> Result<Program> {
    if is_json(file) {
        let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        let service = Service::select(&text, service_name).with_context(|| file.display().to_string())?;
        service.ensure_enabled()?;
        return Ok(service.program());
    }
    if service_name.is_some() {
        bail!("--service picks a step service from a .json file, and {} is a script", file.display());
    }

    Ok(load_script(file, &guest_exe()?, &settings.limits())?)
}

pub fn load_setup(settings: &Settings) -> Result<Option<Arc<Program>>> {
    settings.setup.as_ref().map(|file| load(file, None, settings).map(Arc::new)).transpose()
}
