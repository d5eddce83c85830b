//! `run` and `resume`: from arguments to a stored run that is ready to go.

use std::{fs, path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};
use tabwarden_config::{Rule, Settings};
use tabwarden_jobs::{Batch, InputFile, Output, RowShape, RunSpec, Store, read_secrets};
use tabwarden_protocol::{Program, Service};
use tabwarden_sandbox::load_script;

use crate::{
    cli::{Places, ResumeArguments, RunArguments},
    conduct::conduct,
    engine::{self, worker_exe},
    process::Exit,
    telemetry,
    terminal::say,
};

pub fn run(arguments: RunArguments, places: &Places) -> Result<Exit> {
    let RunArguments { file, service, url, input, set, sheet, header_line, encoding, output, name, settings } =
        arguments;
    let mut settings = places.settings(settings)?;
    let shape = RowShape { url, set: set.into_iter().map(|(key, value)| (key, value.into())).collect() };
    settings.allow.extend(shape.typed_origin().as_ref().and_then(Rule::origin_of));
    let spec = RunSpec {
        shape,
        output: output.checked()?,
        setup: load_setup(&settings)?,
        settings_file: std::path::absolute(places.settings_file())?,
        ..RunSpec::new(load(&file, service.as_deref(), &settings)?, settings)
    };
    for source in [Some(&file), input.as_ref()].into_iter().flatten() {
        refuse_to_overwrite(source, spec.output.as_ref())?;
    }

    let batch = prepare(spec)?;
    let telemetry = telemetry::start(&batch.spec().settings, places, false)?;
    let mut store = Store::open(&batch.spec().settings.data_dir())?;
    let owned = store.create_run(batch.spec(), name.as_deref(), batch.data_masker())?;
    let input = input.map(|path| InputFile { path, encoding, sheet, header_line });
    let (owned, loaded) = store.load(owned, batch.spec(), input.as_ref(), batch.data_masker())?;
    loaded.notes.iter().for_each(|note| say(&format!("note: {note}")));
    conduct(batch, store, owned, telemetry)
}

pub fn resume(arguments: ResumeArguments, places: &Places) -> Result<Exit> {
    let ResumeArguments { run, retry_failed, output, settings: flags } = arguments;
    let flags = flags.anchored(Path::new(""));
    let mut current = places.settings(flags.clone())?;
    let data_dir = Some(current.data_dir());
    let mut store = Store::open(&current.data_dir())?;
    let mut owned = store.own(&store.find_whole_run(run.as_deref())?)?;
    let mut spec = store.spec(&owned.run)?;

    let counts = owned.run.counts;
    if counts.unfinished() == 0 && !(retry_failed && counts.failed > 0) {
        // Nothing will run, so nothing that only jobs need is asked for.
        spec.withheld.clear();
        spec.settings = Settings { max_failed: spec.settings.max_failed, ..Settings::default() };
    }
    if places.config.is_none() && !spec.withheld.is_empty() {
        current = flags.clone().over_surroundings(&spec.settings_file, false)?;
    }
    let has_new_setup = flags.setup.is_some();
    spec.settings = spec.settings.resumed(&spec.withheld, flags, current).map_err(|missing| {
        anyhow!(
            "credentials are never stored; to resume run {}, give these again: {}",
            owned.run.id,
            Vec::from_iter(missing).join(", ")
        )
    })?;
    if has_new_setup {
        spec.setup = load_setup(&spec.settings)?;
    }
    spec.output = match output.checked()? {
        None => spec.output.map(|stored| Output::new(&stored.path, stored.columns)).transpose()?,
        given => given,
    };

    let batch = prepare(spec)?;
    let telemetry = telemetry::start(&Settings { data_dir, ..batch.spec().settings.clone() }, places, false)?;
    if retry_failed {
        store.retry_failed(&mut owned)?;
    }
    conduct(batch, store, owned, telemetry)
}

fn prepare(spec: RunSpec) -> Result<Batch> {
    engine::check(&spec.settings)?;
    let secrets = read_secrets(&spec.settings.secret)?;
    Ok(Batch::prepare(spec, secrets)?)
}

fn load(file: &Path, service_name: Option<&str>, settings: &Settings) -> Result<Program> {
    if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        let service = Service::select(&text, service_name).with_context(|| file.display().to_string())?;
        service.ensure_enabled()?;
        return Ok(service.program());
    }
    if service_name.is_some() {
        bail!("--service picks a step service from a .json file, and {} is a script", file.display());
    }

    Ok(load_script(file, &worker_exe()?, &settings.limits())?)
}

fn load_setup(settings: &Settings) -> Result<Option<Arc<Program>>> {
    settings.setup.as_ref().map(|file| load(file, None, settings).map(Arc::new)).transpose()
}

fn refuse_to_overwrite(source: &Path, output: Option<&Output>) -> Result<()> {
    if let (Ok(source), Some(Ok(output))) = (source.canonicalize(), output.map(|output| output.path.canonicalize()))
        && source == output
    {
        bail!("-o would replace {}, which the run reads; choose another name", source.display());
    }
    Ok(())
}
