//! One round of `test`, from reading the config to writing the reports.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::json;
use tabwarden_config::{Endpoint, Rule};
use tabwarden_protocol::Program;
use tokio::sync::mpsc;
use url::Url;

use super::{
    TestOptions,
    baselines::{self, Baselines},
    config::Config,
    find::Found,
    global_setup::GlobalSetup,
    host::{Progress, ProjectHost},
    last_run::LastRun,
    load::{Loaded, program_of},
    outcome::{SuiteError, SuiteOutcome},
    plan::{Plan, Planner},
    reporters::{Reporters, verdict_of},
    run::Runner,
    servers::{Servers, WebServer},
    watch::Watched,
};
use crate::{TestEnv, Verdict};

const NAMED_FILES: usize = 3;

pub struct Round<'a> {
    /// With the addresses that `--trust` allows, and stopped by `globalTimeout` too.
    env: TestEnv,
    options: &'a TestOptions,
    found: &'a Found,
    config: Config,
    host: Arc<ProjectHost>,
    variables: BTreeMap<String, String>,
    chosen: BTreeSet<usize>,
    /// By project, for those that are chosen or needed.
    files: BTreeMap<usize, Vec<String>>,
    test_dirs: Vec<PathBuf>,
}

impl<'a> Round<'a> {
    /// With `affected`, only those files' tests are chosen.
    pub async fn play(
        env: &TestEnv,
        (options, found): (&'a TestOptions, &'a Found),
        affected: Option<&BTreeSet<String>>,
        servers: &mut Servers,
        watched: &mut Watched,
    ) -> Result<Verdict> {
        let (began, start_time) = (Instant::now(), humantime::format_rfc3339_millis(SystemTime::now()).to_string());
        let (mut round, mut progress) = Self::prepare(env, options, found, affected, watched).await?;
        if affected.is_some() && round.chosen.iter().all(|project| round.files[project].is_empty()) {
            return Ok(Verdict::bare(true));
        }
        let reporters =
            Reporters::of(&round.config.reporters, Some((&found.folders, options.is_trusted)), env.console)?;
        let global_files =
            round.config.global_files.iter().map(|path| found.folders.name_of(&found.folders.unmounted(path)));
        let files: BTreeSet<_> = round.files.values().flatten().cloned().chain(global_files).collect();
        let program = program_of(env, options, found, &files, &round.test_dirs).await?;
        watched.add_program(&found.folders, &program);
        if options.only_lists {
            return round.list(program).await.map(Verdict::bare);
        }

        round.admit_sites()?;
        let (deadline, limit) = (round.env.interrupt.clone(), Duration::from_millis(round.config.global_timeout));
        let timer = tokio::spawn(async move {
            if !limit.is_zero() {
                tokio::time::sleep(limit.saturating_sub(began.elapsed())).await;
                deadline.cancel();
            }
        });
        let ran = round.run(program, servers, &reporters, &mut progress).await;
        timer.abort();
        let overdue = (round.env.is_stopped() && !env.is_stopped())
            .then(|| format!("Stopped after {} ms, as globalTimeout asks", limit.as_millis()));
        let (plan, cut_short) = ran.map_err(|error| overdue.clone().map_or(error, |why| anyhow!(why)))?;
        let outcome = SuiteOutcome {
            shard: round.config.shard,
            root: found.folders.root.clone(),
            root_dir: found.folders.unmounted(&round.config.root_dir),
            start_time,
            duration_ms: began.elapsed().as_millis() as u64,
            tests: plan.tests.into_iter().map(|test| test.case).collect(),
            errors: plan.errors,
            fails_on_flaky: round.config.fail_on_flaky_tests,
            cut_short: env.is_stopped().then(|| "Stopped early".to_owned()).or(overdue).or(cut_short),
        };
        round.note_diverted_files();
        env.traces_stored().await;
        reporters.write(&outcome, &options.reports, &env.settings.data_dir())?;
        round.last_run().store(&outcome)?;
        Ok(verdict_of(&outcome))
    }

    async fn prepare(
        env: &TestEnv,
        options: &'a TestOptions,
        found: &'a Found,
        affected: Option<&BTreeSet<String>>,
        watched: &mut Watched,
    ) -> Result<(Self, mpsc::Receiver<Progress>)> {
        let (folders, name) = (&found.folders, found.config.as_deref().unwrap_or("the config"));
        let is_given = |name: &String| options.is_trusted && !name.starts_with("TABWARDEN_");
        let environment =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let variables = environment.filter(|(name, _)| is_given(name)).chain(options.env.clone()).collect();
        let (host, progress) = ProjectHost::new(folders.clone(), options.is_trusted)?;
        let host = Arc::new(host);

        let program = program_of(env, options, found, [], &[]).await?;
        watched.add_program(folders, &program);
        let loaded = Loaded::new(env, program, &variables, Some(host.clone()))?;
        let unloadable = |why| anyhow!("{name} does not load: {why}");
        let config: Config = loaded.ask(json!({ "task": "config" })).await?.map_err(unloadable)?;
        if !config.ignored.is_empty() {
            env.say(&loaded.mask(format!("note: these keys of {name} are ignored: {}", config.ignored.join(", "))));
        }
        let (chosen, test_dirs) = (config.chosen(&options.projects, env.console.say)?, config.test_dirs(folders)?);
        let _ = host.test_dirs.set(test_dirs.clone());

        let needed = if options.skips_dependencies { BTreeSet::new() } else { config.needed_by(&chosen)? };
        let (mut scripts, mut files) = (BTreeMap::new(), BTreeMap::new());
        for &project in chosen.union(&needed) {
            let place = (test_dirs[project].clone(), config.projects[project].respects_git_ignore);
            if !scripts.contains_key(&place) {
                scripts.insert(place.clone(), folders.scripts_in(&place.0, place.1)?);
            }
            let input = json!({ "task": "match", "project": project, "files": scripts[&place] });
            let mut matched: Vec<String> = loaded.ask(input).await?.map_err(unloadable)?;
            let is_named = |file: &String| {
                (found.filters.is_empty() || found.filters.iter().any(|filter| filter.admits(folders, file)))
                    && affected.is_none_or(|affected| affected.contains(file))
            };
            matched.retain(|file| needed.contains(&project) || is_named(file));
            for hidden in matched.extract_if(.., |file| folders.is_hidden(&folders.path_of(file))).take(NAMED_FILES) {
                env.say(&format!("note: {hidden} is left out, as hidden files are never imported"));
            }
            matched.retain(|file| !folders.is_hidden(&folders.path_of(file)));
            files.insert(project, matched);
            if options.watches {
                watched.add_folder(folders, place.0, place.1);
            }
        }
        let env = TestEnv { interrupt: env.interrupt.child_token(), ..env.clone() };
        Ok((Self { env, options, found, config, host, variables, chosen, files, test_dirs }, progress))
    }

    fn web_servers(&self) -> Vec<WebServer> {
        let of_projects = self.files.keys().flat_map(|project| &self.config.projects[*project].web_servers);
        let mut servers = Vec::new();
        for server in self.config.web_servers.iter().chain(of_projects) {
            if !servers.contains(server) {
                servers.push(server.clone());
            }
        }
        servers
    }

    /// The addresses that the config names, and that the tests will use.
    fn configured_sites(&self) -> Vec<Url> {
        let projects = self.files.keys().filter(|_| self.options.sites.is_empty());
        let base_urls = projects.filter_map(|project| self.config.projects[*project].base_url.as_deref());
        base_urls.filter_map(|url| url.parse().ok()).collect()
    }

    /// Under `--trust`, allows the config's addresses.
    fn admit_sites(&mut self) -> Result<()> {
        let (settings, has_dotenv) = (&self.env.settings, self.found.folders.working.join(".env").exists());
        if settings.nats.is_some() {
            ensure!(
                !self.options.is_trusted,
                "a cluster's workers cannot be given this project; leave out --trust or --nats"
            );
            ensure!(self.config.global_files.is_empty(), "globalSetup does not run on a cluster; use a set-up project");
            has_dotenv.then(|| self.env.say("note: a cluster's workers cannot read .env; use --set or --secret"));
        }
        if self.options.is_trusted {
            let servers = self.web_servers().into_iter().filter_map(|server| server.url?.parse().ok());
            let origins = Vec::from_iter(self.configured_sites().into_iter().chain(servers));
            self.env.settings.allow.extend(origins.iter().filter_map(Rule::origin_of));
        }
        Ok(())
    }

    async fn start_sites(&mut self, servers: &mut Servers) -> Result<()> {
        let (env, wanted) = (&self.env, self.web_servers());
        if self.options.is_trusted {
            let variables = self.options.env.clone().into_iter().chain(self.config.env.clone()).collect();
            servers.start(wanted, env, &self.found.folders, &variables).await?;
            self.variables.extend(servers.variables.clone());
        } else if self.options.sites.is_empty() {
            for server in wanted {
                server.expect_running(env).await?;
            }
        } else if !wanted.is_empty() {
            env.say("note: webServer is not started without --trust");
        }
        let policy = env.settings.policy();
        for url in self.configured_sites() {
            if let Some(tabwarden_config::Verdict::Denied(denial)) =
                Endpoint::of(&url).map(|endpoint| policy.judge(&endpoint))
            {
                let advice = if self.options.is_trusted { "" } else { "; --trust allows it too" };
                bail!("the config's baseURL is not allowed: {denial}{advice}");
            }
        }
        Ok(())
    }

    fn last_run(&self) -> LastRun {
        let config = self.found.folders.root.join(self.found.config.as_deref().unwrap_or_default());
        LastRun::of(self.options.last_run_file.as_deref(), &self.env.settings.data_dir(), &config)
    }

    async fn plan(&self, program: Arc<Program>) -> Result<Plan> {
        let Self { env, options, found, config, chosen, files, .. } = self;
        let last_failed = options.only_last_failed.then(|| self.last_run().failed()).transpose()?.flatten();
        if options.only_last_failed && last_failed.is_none() {
            env.say("note: no earlier run is known, so --last-failed runs every test");
        }
        let loaded = Loaded::new(env, program, &self.variables, Some(self.host.clone()))?;
        Planner { options, found, config, files, chosen, last_failed }.plan(&loaded).await
    }

    async fn list(&self, program: Arc<Program>) -> Result<bool> {
        let Plan { tests, errors, .. } = self.plan(program).await?;
        tests.iter().for_each(|test| self.env.print(&format!("  {}", test.case.describe())));
        errors.iter().for_each(|it| self.env.say(&format!("error: {} does not load: {}", it.file, it.message)));
        self.env.print(&format!("{} in all", tests.len()));
        Ok(errors.is_empty())
    }

    async fn run(
        &mut self,
        program: Arc<Program>,
        servers: &mut Servers,
        reporters: &Reporters,
        progress: &mut mpsc::Receiver<Progress>,
    ) -> Result<(Plan, Option<String>)> {
        self.start_sites(servers).await?;
        if self.config.global_files.is_empty() {
            return self.run_tests(program, reporters, progress).await;
        }
        let loaded = Loaded::new(&self.env, program.clone(), &self.variables, Some(self.host.clone()))?;
        let url = self.options.sites.first().filter(|_| !self.options.has_site_list).map(|site| &*site.typed);
        let (setup, variables) = GlobalSetup::run(&self.env, &loaded, url, progress).await?;
        self.variables.extend(variables);
        let ran = self.run_tests(program, reporters, progress).await;
        let failure = setup.tear_down().await;
        let (mut plan, cut_short) = ran?;
        let (file, title) = (self.found.config.clone().unwrap_or_default(), "the global teardown failed".to_owned());
        plan.errors.extend(failure.map(|message| SuiteError { file, title, message }));
        Ok((plan, cut_short))
    }

    async fn run_tests(
        &self,
        program: Arc<Program>,
        reporters: &Reporters,
        progress: &mut mpsc::Receiver<Progress>,
    ) -> Result<(Plan, Option<String>)> {
        let (Self { env, config, options, .. }, folders) = (self, &self.found.folders);
        let (plan, is_local) = (self.plan(program.clone()).await?, env.settings.nats.is_none());
        let snapshot_dirs =
            config.projects.iter().filter_map(|project| folders.real(&folders.unmounted(&project.snapshot_dir)));
        let runner = Runner {
            env,
            config,
            program,
            variables: self.variables.clone(),
            host: is_local.then(|| self.host.clone()),
            files: baselines::find(folders, &Vec::from_iter(snapshot_dirs.filter(|_| !is_local))),
            baselines: Baselines {
                folders,
                is_trusted: options.is_trusted,
                may_replace: matches!(&*config.update_snapshots, "all" | "changed"),
                say: env.console.say,
            },
            lines: reporters.progress_lines(plan.tests.len()),
            plan,
        };
        runner.run(progress).await
    }

    fn note_diverted_files(&self) {
        let files = self.host.diverted();
        let named = Vec::from_iter(files.iter().take(NAMED_FILES).map(|file| file.to_string_lossy())).join(", ");
        let more =
            if files.len() > NAMED_FILES { format!(" and {} more", files.len() - NAMED_FILES) } else { String::new() };
        if !files.is_empty() {
            self.env.say(&format!("note: without --trust, what specs write is not put in the project: {named}{more}"));
        }
    }
}
