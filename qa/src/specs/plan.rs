//! Which tests run, on which sites, in which order, and which of them share a job.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU32,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    TestOptions,
    find::Found,
    load::{Loader, Sources},
};

const LOADS_AT_ONCE: usize = 4;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    projects: Vec<Project>,
    unread: Vec<String>,
    workers: Option<NonZeroU32>,
    forbids_only: bool,
    fails_on_flaky: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Project {
    name: String,
    dependencies: Vec<String>,
    browser: String,
    base_url: Option<String>,
    files: Vec<String>,
}

/// A test, as its file declares it.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    /// Its place in the file.
    pub number: usize,
    pub titles: Vec<String>,
    /// Those of its suites, and its own.
    lines: Vec<u32>,
    is_only: bool,
    pub is_skipped: bool,
    /// Tests of a file that have the same one share a job.
    company: usize,
    pub is_serial: bool,
    retries: Option<u32>,
    project_retries: u32,
}

/// A test on one site.
pub struct Test {
    pub file: String,
    pub listed: Listed,
    pub project: String,
    project_number: usize,
    /// It runs after every test of an earlier stage.
    stage: usize,
    pub site: Option<String>,
    pub url: Option<String>,
    pub retries: u32,
}

/// A job's input.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    pub file: String,
    title: String,
    /// Set where each site has baselines of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    site: Option<String>,
    project: usize,
    /// Places in the file, and in the plan.
    tests: Vec<usize>,
    pub places: Vec<usize>,
    pub retry: u32,
    /// Tells jobs apart, as a worker's number would.
    number: usize,
}

pub struct Plan {
    pub tests: Vec<Test>,
    /// The files that do not load, and why.
    pub broken: BTreeMap<String, String>,
    pub sources: BTreeMap<String, Sources>,
    pub workers: Option<NonZeroU32>,
    pub fails_on_flaky: bool,
    /// By project: those that must pass first.
    dependencies: Vec<BTreeSet<usize>>,
}

impl Test {
    pub fn line(&self) -> u32 {
        self.listed.lines.last().copied().unwrap_or(0)
    }

    pub fn is_dependent(&self) -> bool {
        self.stage > 0
    }

    pub fn title(&self) -> String {
        self.listed.titles.join(" › ")
    }

    /// Its column in the grid.
    pub fn column(&self) -> String {
        [self.site.as_deref().unwrap_or_default(), &self.project].join(" ").trim().to_owned()
    }

    pub fn describe(&self) -> String {
        let column = Some(self.column()).filter(|column| !column.is_empty()).map(|column| format!("[{column}] "));
        format!("{}{}:{} › {}", column.unwrap_or_default(), self.file, self.line(), self.title())
    }
}

impl Config {
    /// All that `project` depends on, however far back.
    fn before(&self, project: usize, depth: usize) -> Result<BTreeSet<usize>> {
        ensure!(depth <= self.projects.len(), "the config's projects depend on each other in a circle");
        let mut all = BTreeSet::new();
        for name in &self.projects[project].dependencies {
            let other = self
                .projects
                .iter()
                .position(|other| other.name == *name)
                .with_context(|| format!("there is no project `{name}` to depend on"))?;
            all.extend(self.before(other, depth + 1)?.into_iter().chain([other]));
        }
        Ok(all)
    }

    fn chosen(&self, names: &[String], say: fn(&str)) -> Result<Vec<usize>> {
        let known = || self.projects.iter().map(|project| &*project.name).collect::<Vec<_>>().join(", ");
        if let Some(name) = names.iter().find(|name| self.projects.iter().all(|project| project.name != **name)) {
            bail!("there is no project `{name}`; the config has: {}", known());
        }
        let (chosen, foreign): (Vec<_>, Vec<_>) = (0..self.projects.len())
            .filter(|at| names.is_empty() || names.contains(&self.projects[*at].name))
            .partition(|at| self.projects[*at].browser == "chromium");
        if !foreign.is_empty() {
            let foreign: Vec<_> = foreign.iter().map(|at| &*self.projects[*at].name).collect();
            let foreign = foreign.join(", ");
            ensure!(
                names.is_empty() && !chosen.is_empty(),
                "only Chromium runs here, and these projects are for other browsers: {foreign}; choose one for Chromium"
            );
            say(&format!("note: only Chromium runs here, so these projects are left out: {foreign}"));
        }
        Ok(chosen)
    }
}

impl Plan {
    pub async fn make(loader: &Loader<'_>, found: &Found, options: &TestOptions) -> Result<Self> {
        let config_name = found.config.as_deref().unwrap_or("the config");
        let unloadable = |why| anyhow!("{config_name} does not load: {why}");
        let sources = loader.sources(None).await?.map_err(unloadable)?;
        let config: Config =
            loader.ask(&sources, json!({ "task": "config", "files": found.files })).await?.map_err(unloadable)?;
        if !config.unread.is_empty() {
            (loader.env.say)(&format!("note: these keys of {config_name} are not read: {}", config.unread.join(", ")));
        }
        let chosen = config.chosen(&options.projects, loader.env.say)?;
        let dependencies =
            (0..config.projects.len()).map(|project| config.before(project, 0)).collect::<Result<_>>()?;
        let (tests, broken, sources) = Default::default();
        let fails_on_flaky = config.fails_on_flaky || options.fails_on_flaky;
        let mut plan = Self { tests, broken, sources, workers: config.workers, fails_on_flaky, dependencies };

        let is_named = |file: &str| found.filters.is_empty() || found.filters.iter().any(|filter| filter.admits(file));
        let files_of = |project: usize| config.projects[project].files.iter().map(move |file| (project, file.clone()));
        let wanted: Vec<_> =
            chosen.iter().flat_map(|project| files_of(*project)).filter(|(_, file)| is_named(file)).collect();
        let searched = wanted.len();
        let mut listed = plan.list(loader, wanted, true).await?;
        listed.retain(|(_, file, test)| {
            let is_at = |line: Option<u32>| line.is_none_or(|line| test.lines.contains(&line));
            found.filters.is_empty() || found.filters.iter().any(|filter| filter.admits(file) && is_at(filter.line))
        });
        if let Some((_, file, _)) = listed.iter().find(|(.., test)| test.is_only) {
            let forbids_only = config.forbids_only || options.forbids_only;
            ensure!(!forbids_only, "{file} has a test.only, and forbidOnly or --forbid-only is set; remove it");
            listed.retain(|(.., test)| test.is_only);
        }
        if listed.is_empty() && plan.broken.is_empty() {
            match searched {
                0 => bail!("no spec file was found in {}; they end as in .spec.ts or .test.js", found.root.display()),
                _ => bail!(
                    "no test was found in {searched} spec file(s); check --grep and the paths, and that they call test()"
                ),
            }
        }

        let needed: BTreeSet<_> = listed.iter().flat_map(|(project, ..)| plan.dependencies[*project].clone()).collect();
        listed.retain(|(project, ..)| !needed.contains(project));
        plan.add(listed, &config, options, loader);
        if let Some(shard) = options.shard {
            let jobs: Vec<_> = (0..plan.stages()).flat_map(|stage| plan.jobs(stage)).collect();
            let own: BTreeSet<_> =
                jobs.iter().skip(shard.index).step_by(shard.count).flat_map(|job| &job.places).collect();
            plan.tests =
                plan.tests.into_iter().enumerate().filter(|(at, _)| own.contains(at)).map(|(_, test)| test).collect();
        }
        // No filter applies to what must come first.
        let earlier = plan.list(loader, needed.iter().flat_map(|project| files_of(*project)).collect(), false).await?;
        plan.add(earlier, &config, options, loader);
        plan.tests.sort_by_key(|test| test.stage);
        Ok(plan)
    }

    async fn list(
        &mut self,
        loader: &Loader<'_>,
        files: Vec<(usize, String)>,
        is_filtered: bool,
    ) -> Result<Vec<(usize, String, Listed)>> {
        let list = async |(project, file): (usize, String)| {
            let input = json!({ "task": "list", "project": project, "file": file, "isFiltered": is_filtered });
            let loaded = match loader.sources(Some(&file)).await? {
                Ok(sources) => loader.ask::<Vec<Listed>>(&sources, input).await?.map(|tests| (sources, tests)),
                Err(why) => Err(why),
            };
            anyhow::Ok((project, file, loaded))
        };
        let mut listed = Vec::new();
        for (project, file, loaded) in
            stream::iter(files).map(list).buffered(LOADS_AT_ONCE).try_collect::<Vec<_>>().await?
        {
            match loaded {
                Ok((sources, tests)) => {
                    listed.extend(tests.into_iter().map(|test| (project, file.clone(), test)));
                    self.sources.insert(file, sources);
                }
                Err(why) => drop(self.broken.insert(file, why)),
            }
        }
        Ok(listed)
    }

    fn add(
        &mut self,
        listed: Vec<(usize, String, Listed)>,
        config: &Config,
        options: &TestOptions,
        loader: &Loader<'_>,
    ) {
        let sites: Vec<_> =
            if options.sites.is_empty() { vec![None] } else { options.sites.iter().map(Some).collect() };
        // Neighbouring jobs are on different sites, so that no one site takes all the load.
        for ((number, file, listed), site) in listed.iter().flat_map(|test| sites.iter().map(move |site| (test, site)))
        {
            let project = &config.projects[*number];
            self.tests.push(Test {
                file: file.clone(),
                project: project.name.clone(),
                project_number: *number,
                stage: self.dependencies[*number].len(),
                site: site.filter(|_| options.has_site_list).map(|site| site.label.clone()),
                url: site.map(|site| site.url.to_string()).or(project.base_url.clone()),
                retries: listed.retries.or(loader.env.settings.retries).unwrap_or(listed.project_retries),
                listed: listed.clone(),
            });
        }
    }

    pub fn stages(&self) -> usize {
        self.tests.iter().map(|test| test.stage + 1).max().unwrap_or(0)
    }

    pub fn jobs(&self, stage: usize) -> Vec<Job> {
        let mut companies = indexmap::IndexMap::<_, Vec<usize>>::new();
        for (place, test) in self.tests.iter().enumerate().filter(|(_, test)| test.stage == stage) {
            companies
                .entry((test.project_number, &test.file, &test.site, test.listed.company))
                .or_default()
                .push(place);
        }
        companies.into_values().map(|places| self.job(places, 0)).collect()
    }

    /// `places` are of one company, and there is at least one.
    pub fn job(&self, places: Vec<usize>, retry: u32) -> Job {
        let first = &self.tests[places[0]];
        Job {
            url: first.url.clone(),
            file: first.file.clone(),
            title: first.title(),
            site: first.site.clone(),
            project: first.project_number,
            tests: places.iter().map(|place| self.tests[*place].listed.number).collect(),
            number: places[0],
            places,
            retry,
        }
    }

    /// Whether `earlier` must pass before `test` may run.
    pub fn comes_before(&self, earlier: &Test, test: &Test) -> bool {
        earlier.site == test.site && self.dependencies[test.project_number].contains(&earlier.project_number)
    }
}
