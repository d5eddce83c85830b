//! Playwright's config, as the sandbox describes it, with the command line laid over it.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU32,
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};
use regex::RegexBuilder;
use serde::Deserialize;

use super::{Shard, find::Folders, reporters::ReporterChoice, servers::WebServer};

/// Its paths are the guest's.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    pub projects: Vec<Project>,
    pub root_dir: String,
    /// The keys that have no effect here.
    pub ignored: Vec<String>,
    pub workers: NonZeroU32,
    pub shard: Option<Shard>,
    pub forbid_only: bool,
    pub fail_on_flaky_tests: bool,
    /// For this and the next, 0 is no limit.
    pub max_failures: usize,
    pub global_timeout: u64,
    pub update_snapshots: String,
    pub reporters: Vec<ReporterChoice>,
    pub web_servers: Vec<WebServer>,
    /// The files of `globalSetup` and `globalTeardown`.
    pub global_files: Vec<String>,
    /// What loading it has set in `process.env`.
    pub env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub name: String,
    pub dependencies: Vec<String>,
    pub teardown: Option<String>,
    pub is_default: bool,
    pub browser: String,
    pub base_url: Option<String>,
    pub test_dir: String,
    pub snapshot_dir: String,
    pub respects_git_ignore: bool,
    pub fully_parallel: bool,
    pub retries: u32,
    pub repeat_each: NonZeroU32,
    pub workers: Option<NonZeroU32>,
    pub web_servers: Vec<WebServer>,
}

impl Config {
    fn number_of(&self, name: &str) -> Result<usize> {
        let found = self.projects.iter().position(|project| project.name == name);
        found.with_context(|| format!("there is no project `{name}` for another to depend on or to end with"))
    }

    /// By project.
    pub fn test_dirs(&self, folders: &Folders) -> Result<Vec<PathBuf>> {
        let of = |project: &Project| {
            folders.real(&folders.unmounted(&project.test_dir)).with_context(|| {
                let top = folders.top.display();
                format!(
                    "testDir is outside {top}; run tabwarden from a folder that holds both the config and the specs"
                )
            })
        };
        self.projects.iter().map(of).collect()
    }

    /// By project: all that must pass first, however far back.
    pub fn dependencies(&self) -> Result<Vec<BTreeSet<usize>>> {
        let direct = |project: &Project| project.dependencies.iter().map(|name| self.number_of(name)).collect();
        closure(self.projects.iter().map(direct).collect::<Result<_>>()?)
    }

    /// By project: the one that cleans up after it.
    pub fn teardowns(&self) -> Result<Vec<Option<usize>>> {
        self.projects
            .iter()
            .map(|project| project.teardown.as_deref().map(|it| self.number_of(it)).transpose())
            .collect()
    }

    /// By project: its phase, which is after that of all that it must follow.
    pub fn phases(&self) -> Result<Vec<usize>> {
        let dependencies = self.dependencies()?;
        let mut follows = dependencies.clone();
        for (setup, teardown) in self.teardowns()?.into_iter().enumerate() {
            let users = (0..follows.len()).filter(|user| *user == setup || dependencies[*user].contains(&setup));
            teardown.into_iter().for_each(|teardown| follows[teardown].extend(users.clone()));
        }
        let (follows, mut phases) = (closure(follows)?, vec![0; self.projects.len()]);
        let mut in_order = Vec::from_iter(0..follows.len());
        in_order.sort_by_key(|project| follows[*project].len());
        for project in in_order {
            phases[project] = follows[project].iter().map(|earlier| phases[*earlier] + 1).max().unwrap_or(0);
        }
        Ok(phases)
    }

    /// `names` may have `*` in them.
    pub fn chosen(&self, names: &[String], say: fn(&str)) -> Result<BTreeSet<usize>> {
        let mut wanted = BTreeSet::new();
        for name in names {
            let source = format!("^{}$", regex::escape(name).replace(r"\*", ".*"));
            let pattern = RegexBuilder::new(&source).case_insensitive(true).build()?;
            let mut found = (0..self.projects.len()).filter(|at| pattern.is_match(&self.projects[*at].name)).peekable();
            if found.peek().is_none() {
                bail!("there is no project `{name}`; the config has: {}", self.names_of(0..self.projects.len()));
            }
            wanted.extend(found);
        }
        wanted.extend((0..self.projects.len()).filter(|at| names.is_empty() && self.projects[*at].is_default));
        let (chosen, foreign): (BTreeSet<_>, BTreeSet<_>) = wanted.iter().partition(|at| self.is_for_chromium(**at));
        if !foreign.is_empty() {
            let foreign = self.names_of(foreign);
            ensure!(
                names.is_empty() && !chosen.is_empty(),
                "only Chromium runs here, and these projects are for other browsers: {foreign}; choose one for Chromium"
            );
            say(&format!("note: only Chromium runs here, so these projects are left out: {foreign}"));
        }
        Ok(chosen)
    }

    fn is_for_chromium(&self, project: usize) -> bool {
        self.projects[project].browser == "chromium"
    }

    fn names_of(&self, projects: impl IntoIterator<Item = usize>) -> String {
        Vec::from_iter(projects.into_iter().map(|at| &*self.projects[at].name)).join(", ")
    }

    /// The projects that run before and after `chosen`, whatever the filters say.
    pub fn needed_by(&self, chosen: &BTreeSet<usize>) -> Result<BTreeSet<usize>> {
        let (dependencies, teardowns) = (self.dependencies()?, self.teardowns()?);
        let (mut needed, mut waiting) = (BTreeSet::new(), Vec::from_iter(chosen.iter().copied()));
        while let Some(project) = waiting.pop() {
            waiting.extend(dependencies[project].iter().chain(&teardowns[project]).filter(|it| needed.insert(**it)));
        }
        Ok(needed)
    }
}

/// Adds to each set what its members' sets have.
fn closure(mut sets: Vec<BTreeSet<usize>>) -> Result<Vec<BTreeSet<usize>>> {
    for through in 0..sets.len() {
        let further = sets[through].clone();
        sets.iter_mut().filter(|set| set.contains(&through)).for_each(|set| set.extend(&further));
    }
    let has_circle = sets.iter().enumerate().any(|(at, set)| set.contains(&at));
    ensure!(!has_circle, "the config's projects depend on each other in a circle");
    Ok(sets)
}
