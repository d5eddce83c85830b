//! `worker`: running a cluster's jobs.

use anyhow::{Context, Result, ensure};
use clap::Args;
use tabwarden_cluster::{WorkerOptions, work};
use tabwarden_config::{Period, Settings};
use tabwarden_jobs::read_secrets;

use crate::{
    app::{AppRuntime, Role},
    cli::Places,
    process::{Exit, Interrupt},
    terminal::say,
};

#[derive(Args)]
pub struct WorkerArguments {
    /// What the dashboard and errors call it [default: the machine's name and the process's id]
    #[arg(long)]
    name: Option<String>,
    /// How long running jobs may go on after SIGTERM
    #[arg(long, value_name = "TIME", env = "TABWARDEN_DRAIN", default_value = "2m")]
    drain: Period,
    #[command(flatten)]
    settings: Settings,
}

pub fn worker(WorkerArguments { name, drain, settings }: WorkerArguments, places: &Places) -> Result<Exit> {
    let settings = places.settings(settings)?;
    ensure!(settings.setup.is_none(), "a worker runs no --setup; make a --profile with `tabwarden login`");
    let secrets = read_secrets(&settings.secret)?;
    let (app, events) = AppRuntime::start(&settings, places, Role::Worker)?;
    let broker = app.broker.clone().context("a worker needs its broker, as in --nats nats://broker:4222")?;
    let name = name
        .unwrap_or_else(|| format!("{}-{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id()));
    let interrupt = Interrupt::catch();
    let options = WorkerOptions {
        name,
        settings,
        secrets,
        executor: app.local.clone(),
        drain: drain.0,
        stop: interrupt.token.clone(),
        say,
    };
    app.runtime.block_on(work(broker, options, events))?;
    Ok(Exit::Success)
}
