//! `run` and `resume`: from arguments to a stored run that is ready to go.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail};
use tabwarden_config::{Rule, Settings, SettingsFile};
use tabwarden_jobs::{InputFile, Output, RowShape, RunKind, RunSpec, Source, Store, refuse_to_replace};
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
    let set = set.into_iter().map(|(key, value)| (key, value.into())).collect();
    let shape = RowShape { url, set, ..RowShape::default() };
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
    let RunArguments {
        file,
        service,
        url,
        input,
        sitemap,
        since,
        set,
        reading,
        output,
        name,
        notify,
        dashboard,
        heal,
        settings,
    } = arguments;
    let mut settings = places.settings(settings)?;
    settings.allow.extend(sitemap.iter().filter_map(Rule::origin_of));
    let output = output.over(None, RunKind::Script)?;
    let spec = with_places(spec_of(&file, service.as_deref(), url, set, settings)?, output, places)?;
    refuse_to_lose(&spec, spec.files_read().into_iter().chain([file]).chain(input.clone()))?;

    let driver = RunDriver::prepare(spec, places, dashboard, &heal)?.notifying(notify)?;
    match input.map(|path| InputFile { since, ..reading.of(path) }) {
        Some(file) => driver.start(name, Source::File(&file)),
        None if sitemap.is_empty() => driver.start(name, Source::Lone),
        None => driver.start_from_sitemaps(name, sitemap, since, None),
    }
}

/// `spec`, with where its results go and where its settings came from.
pub fn with_places(spec: RunSpec, output: Output, places: &Places) -> Result<RunSpec> {
    let SettingsFile { path, is_trusted, .. } = places.settings_file();
    Ok(RunSpec {
        output: Some(output),
        settings_file: std::path::absolute(path)?,
        is_settings_file_trusted: is_trusted,
        ..spec
    })
}

pub fn refuse_to_lose(spec: &RunSpec, sources: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let path = spec.output.as_ref().and_then(|output| output.path.as_ref());
    Ok(path.map_or(Ok(()), |path| refuse_to_replace(path, sources))?)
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
    let ResumeArguments { run, retry_failed, script, output, notify, dashboard, heal, settings: flags } = arguments;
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
    spec.output = Some(output.over(spec.output.take(), spec.kind)?);

    if let Some(file) = &script {
        (spec.program, spec.source_file) = (Arc::new(reload(file, &spec)?), file.canonicalize().ok());
    } else if let Some(file) = spec.source_file.as_ref().filter(|file| has_work && has_changed(file, &spec)) {
        let file = file.display();
        say(&format!(
            "note: {file} has changed, and this runs the stored script; to use the file, add --script {file}"
        ));
    }
    refuse_to_lose(&spec, [read_before, spec.files_read()].concat())?;

    let driver = RunDriver::prepare(spec, places, dashboard, &heal)?.notifying(notify)?;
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
