//! `tabwarden test`: from spec files to jobs, and from their records to verdicts.

mod baselines;
mod config;
mod find;
mod global_setup;
mod host;
mod last_run;
mod load;
mod options;
mod outcome;
mod plan;
mod reporters;
mod round;
mod run;
mod schedule;
mod servers;
mod watch;

use anyhow::Result;

use self::{find::Found, round::Round, servers::Servers, watch::Watched};
pub use self::{
    options::{ConfigOverrides, Shard, TestOptions},
    reporters::merge_reports,
};
use crate::{TestEnv, Verdict};

pub async fn test(env: &TestEnv, options: &TestOptions) -> Result<Verdict> {
    let found = Found::search(&options.paths, options.config.as_deref())?;
    let (mut servers, mut watched, mut affected) = (Servers::default(), Watched::default(), None);
    let verdict = loop {
        let verdict = Round::play(env, (options, &found), affected.as_ref(), &mut servers, &mut watched).await;
        if !options.watches || env.is_stopped() {
            break verdict;
        }
        let has_run = verdict.inspect_err(|error| env.say(&format!("error: {error:#}"))).is_ok();
        env.say("Waiting for changes. Ctrl-C ends it.");
        let Some(files) = env.interrupt.run_until_cancelled(watched.affected(&found.folders)).await else {
            break Ok(Verdict::bare(true));
        };
        let concerns_all = !has_run || found.config.as_ref().is_some_and(|config| files.contains(config));
        affected = (!concerns_all).then_some(files);
    };
    servers.stop().await;
    verdict
}
