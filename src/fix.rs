//! `fix`.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use tabwarden_author::{RepairTarget, Trials};
use tabwarden_config::Settings;
use tabwarden_jobs::Batch;

use crate::{
    app,
    author::{ModelArguments, with_admission},
    cli::{Places, key_and_value},
    manage::{find_job, open},
    process::Exit,
    run::{restored, spec_of},
    terminal::{print, say},
};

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

pub fn fix(
    FixArguments { target, url, set, service, write, model, settings }: FixArguments,
    places: &Places,
) -> Result<Exit> {
    let (model, store, file) = (model.open()?, open(places)?, Path::new(&target));
    let restore =
        |spec| restored(spec, settings.clone(), places).map_err(|error| tabwarden_author::Error(format!("{error:#}")));
    let target = if file.exists() || file.extension().is_some() {
        let given = spec_of(file, service.as_deref(), url, set, places.settings(settings.clone())?)?;
        RepairTarget::of_file(&store, given, &restore)?
    } else {
        ensure!(url.is_none() && set.is_empty(), "a job has its own input; name the script to try it on another");
        RepairTarget::of_job(&store, find_job(&store, Some(&target))?, &restore)?
    };
    let batch = Batch::prepare(target.spec.clone(), app::secrets(&target.spec.settings)?)?;
    let (attempt, passed) = target.attempts(&store, &batch)?;
    let repaired = with_admission(batch, places, async |admission| {
        let trials = Trials::new(admission, attempt, std::sync::Arc::new(say));
        Ok(target.repair(&trials, &model, passed).await?)
    })?;
    let Some(repaired) = repaired else { return Ok(Exit::Interrupted) };
    let Some(repair) = repaired else {
        say("It works on this input, so there is nothing to repair. --require names fields that every row must have.");
        return Ok(Exit::Success);
    };

    print(repair.diff.trim_end());
    say(&format!("{}\nThe repair works on {} input(s).", repair.rows.preview(), repair.proofs));
    say(&if write { target.apply(&store, repair)? } else { "Nothing was changed; --write applies a repair.".into() });
    Ok(Exit::Success)
}
