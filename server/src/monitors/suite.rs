//! The turn of specs or of a `check`, which passes or fails as its command would.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Value;
use tabwarden_jobs::RunSpec;
use tabwarden_protocol::Program;
use tabwarden_qa::{AuditOptions, ConfigOverrides, Console, Served, Site, TestEnv, TestOptions, USUAL_SLOW};
use tabwarden_sandbox::PROJECT_FENCE;

use super::{
    Definition,
    definition::OrPath,
    turn::{Judgement, Taken},
};
use crate::{
    Hub,
    refusal::{Refusal, Result},
};

fn sites_of(hub: &Hub, definition: &Definition, folder: Option<&Path>) -> Result<Vec<Site>> {
    let address = |row: Value| row.as_str().or(row["url"].as_str()).unwrap_or_default().to_owned();
    let rows = hub.rows_of(definition, folder)?.unwrap_or_default();
    let listed = rows.iter().map(|row| address(serde_json::from_str(row.get()).unwrap_or_default()));
    let addresses = definition.check.iter().chain(&definition.url).cloned().chain(listed);
    addresses.map(|address| Site::new(&address).map_err(Refusal::bad)).collect()
}

pub fn check(hub: &Hub, definition: &Definition, folder: Option<&Path>) -> Result<()> {
    sites_of(hub, definition, folder)?;
    let settings = hub.options.settings.narrowed(&hub.asked_by(definition)?);
    if settings.uses_cache() {
        return Err(Refusal::bad(
            "a verdict on kept answers would say nothing of the site; leave out `cache` and `offline`",
        ));
    }
    match (&definition.specs, folder) {
        (Some(OrPath::Path(path)), Some(folder)) if !folder.join(path).exists() => {
            Err(Refusal::bad(format!("`specs`: there is no {}", folder.join(path).display())))
        }
        (Some(OrPath::Given(files)), _) => {
            let is_below = |path: &str| path.split('/').all(|part| !part.is_empty() && !part.starts_with('.'));
            if files.is_empty() || !files.keys().all(|path| is_below(path.trim_start_matches("./"))) {
                return Err(Refusal::bad("`specs` holds files by paths such as home.spec.ts, none of them hidden"));
            }
            let limit = hub.limits.source_bytes();
            let is_too_large =
                files.iter().map(|(path, text)| path.len() + text.len()).sum::<usize>() > limit.as_usize();
            if is_too_large { Err(Refusal::new(413, limit.exceeded("`specs`"))) } else { Ok(()) }
        }
        _ => Ok(()),
    }
}

impl Hub {
    /// Where the specs that a caller sent are written. It keeps their baselines from turn to turn.
    pub(super) fn specs_folder(&self, monitor: i64) -> PathBuf {
        self.stores.folder.join("monitors").join(monitor.to_string())
    }

    fn test_options(&self, Taken { monitor, definition, .. }: &Taken, sites: Vec<Site>) -> io::Result<TestOptions> {
        let own = self.specs_folder(monitor.key);
        let project = own.join(monitor.edition.to_string());
        if !project.exists() {
            let _ = fs::remove_dir_all(&own);
            fs::create_dir_all(&project)?;
        }
        let (config, paths) = match (&definition.specs, &monitor.folder) {
            (Some(OrPath::Path(path)), Some(folder)) if path.contains("playwright.config.") => {
                (folder.join(path), Vec::new())
            }
            (Some(OrPath::Path(path)), Some(folder)) => {
                (folder.clone(), vec![folder.join(path).to_string_lossy().into_owned()])
            }
            (specs, _) => {
                fs::write(project.join(PROJECT_FENCE), "")?;
                for (path, text) in
                    specs.iter().flat_map(|it| if let OrPath::Given(files) = it { Some(files) } else { None }).flatten()
                {
                    let path = project.join(path);
                    path.parent().map(fs::create_dir_all).transpose()?;
                    fs::write(path, text)?;
                }
                (project, Vec::new())
            }
        };
        Ok(TestOptions {
            paths,
            config: Some(config),
            sites,
            has_site_list: definition.inputs.is_some(),
            last_run_file: Some(own.join("last-run.json")),
            overrides: ConfigOverrides { reporter: vec!["null".into()], ..ConfigOverrides::default() },
            ..TestOptions::default()
        })
    }

    fn test_env(&self, taken: &Taken, caller: tabwarden_jobs::Caller) -> Result<TestEnv> {
        let asked = RunSpec::new(Program::script("", ""), self.asked_by(&taken.definition)?);
        let RunSpec { settings, setup, .. } = self.narrowed(RunSpec { caller: Some(caller.clone()), ..asked });
        let mut secrets = self.options.secrets.clone();
        secrets.retain(|name, _| settings.secret.contains(name));
        let (name, scheduler, sign_in) = (taken.monitor.name.clone(), self.scheduler.clone(), self.sign_ins.handle());
        Ok(TestEnv {
            served: Some(Served { caller, name, scheduler, sign_in }),
            settings,
            secrets,
            setup,
            sign_ins: Arc::default(),
            executor: self.options.executor.clone(),
            guest_exe: self.options.guest_exe.clone(),
            interrupt: taken.stop.clone(),
            trace_parent: None,
            console: Console { print: |_| {}, say: |_| {} },
            flush_traces: Arc::new(|| {}),
        })
    }

    pub(super) async fn judge_suite(self: &Arc<Self>, taken: Arc<Taken>) -> Result<Judgement> {
        let (hub, own) = (self.clone(), taken.clone());
        let caller = self.turns.stores.with(move |store| Ok(own.caller(&hub, store))).await?;
        let (hub, stop, runtime) = (self.clone(), taken.stop.clone(), tokio::runtime::Handle::current());
        // A suite's state cannot move between threads.
        let mut running = tokio::task::spawn_blocking(move || {
            let env = hub.test_env(&taken, caller?)?;
            let sites = sites_of(&hub, &taken.definition, taken.monitor.folder.as_deref())?;
            let verdict = if taken.definition.check.is_some() {
                let options = AuditOptions { sites, scope: None, slow: USUAL_SLOW, reports: Default::default() };
                runtime.block_on(tabwarden_qa::audit(&env, &options))
            } else {
                let options = hub.test_options(&taken, sites).map_err(Refusal::unavailable)?;
                runtime.block_on(tabwarden_qa::test(&env, &options))
            };
            verdict.map_err(|error| Refusal::bad(format!("{error:#}")))
        });
        let Some(verdict) = self.stopping.run_until_cancelled(&mut running).await else {
            stop.cancel();
            let _ = running.await;
            return Err(Refusal::unavailable("the server is shutting down"));
        };
        Ok(match verdict.map_err(Refusal::unavailable)? {
            _ if stop.is_cancelled() => Judgement::failed("the turn was cancelled, or took over a day"),
            Ok(verdict) if verdict.counts["passed"] == 0 && verdict.counts["flaky"] == 0 && verdict.is_well => {
                Judgement::failed("every test was skipped")
            }
            Ok(verdict) => {
                let failure = Some(verdict.summary).filter(|_| !verdict.is_well);
                Judgement { failure, counts: verdict.counts, comparison: None }
            }
            Err(refusal) => Judgement::failed(refusal),
        })
    }
}
