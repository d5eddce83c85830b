//! Which tests run, on which sites, and which of them share a job.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::json;

use super::{
    Shard, TestOptions,
    config::Config,
    find::Found,
    load::Loaded,
    outcome::{SuiteError, TestCase},
};

const LOADS_AT_ONCE: usize = 4;
const MOST_TESTS: usize = 1_000_000;

/// A test, as its file declares it.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    /// Its place in the file.
    pub number: usize,
    titles: Vec<String>,
    /// Those of its suites, and its own.
    lines: Vec<u32>,
    tags: Vec<String>,
    pub locks: Vec<String>,
    /// Each `only` on its path, with the number of its suite or test.
    only: Vec<usize>,
    /// Why, if it says, for one that is always skipped.
    pub skip: Option<String>,
    /// The projects in which it passes their own `grep`, and those in which it passes `--grep`.
    projects: Vec<usize>,
    grepped: Vec<usize>,
    is_parallel: bool,
    has_all_hooks: bool,
    /// The outermost suite whose tests run in order, and the outermost that is serial.
    sequence: Option<usize>,
    pub serial: Option<usize>,
    retries: Option<u32>,
}

/// One repetition of a test, in one project, on one site.
#[derive(Default)]
pub struct Test {
    pub case: TestCase,
    pub listed: Listed,
    pub project: usize,
    /// It runs after every test of an earlier phase.
    pub phase: usize,
    pub retries: u32,
    is_parallel: bool,
}

pub struct Plan {
    pub tests: Vec<Test>,
    /// Of the files that do not load.
    pub errors: Vec<SuiteError>,
    /// By project: those that must pass first.
    pub dependencies: Vec<BTreeSet<usize>>,
}

pub struct Planner<'a> {
    pub options: &'a TestOptions,
    pub found: &'a Found,
    pub config: &'a Config,
    /// By project: its spec files. For a chosen one that no other needs, only those that the arguments name.
    pub files: &'a BTreeMap<usize, Vec<String>>,
    pub chosen: &'a BTreeSet<usize>,
    /// With `--last-failed`, the ids of the tests to run.
    pub last_failed: Option<HashSet<String>>,
}

type Listing = BTreeMap<String, Result<Vec<Listed>, String>>;

impl Planner<'_> {
    pub async fn plan(&self, loaded: &Loaded) -> Result<Plan> {
        let list = async |file: &String| {
            let mut tests = loaded.ask::<Vec<Listed>>(json!({ "task": "list", "file": file })).await?;
            for title in tests.iter_mut().flatten().flat_map(|test| &mut test.titles) {
                *title = loaded.mask(std::mem::take(title));
            }
            anyhow::Ok((file.clone(), tests))
        };
        let files = BTreeSet::from_iter(self.files.values().flatten());
        let listing: Listing =
            stream::iter(&files).map(|file| list(file)).buffered(LOADS_AT_ONCE).try_collect().await?;
        let error_of = |(file, listed): (&String, &Result<_, String>)| {
            let (title, message) = ("the file does not load".into(), listed.as_ref().err()?.clone());
            Some(SuiteError { file: file.clone(), title, message })
        };
        let errors: Vec<_> = listing.iter().filter_map(error_of).collect();

        let mut tests = self.tests_of(self.chosen, &listing)?;
        tests.retain(|test| self.is_wanted(test));
        self.keep_only(&mut tests)?;
        if tests.is_empty() && errors.is_empty() && !self.options.passes_with_no_tests {
            match files.len() {
                _ if self.last_failed.is_some() => bail!("no test was found that failed in the last run"),
                0 => bail!(
                    "no spec file was found in {}; they end as in .spec.ts or .test.js",
                    self.found.folders.unmounted(&self.config.root_dir).display()
                ),
                count => bail!(
                    "no test was found in {count} spec file(s); check --grep and the paths, and that they call test()"
                ),
            }
        }
        let needed_by = |tests: &[Test]| match self.options.skips_dependencies {
            true => Ok(BTreeSet::new()),
            false => self.config.needed_by(&tests.iter().map(|test| test.project).collect()),
        };
        // No filter applies to what must come before or after, and each shard has all of it.
        let needed = needed_by(&tests)?;
        tests.retain(|test| !needed.contains(&test.project));
        if let Some(shard) = self.config.shard {
            ensure!(shard.is_valid(), "the config's shard is {shard}; its `current` must be from 1 to its `total`");
            let own = places_in(shard, groups_of(&tests, 0..tests.len(), shard.total));
            tests = tests.into_iter().enumerate().filter(|(at, _)| own.contains(at)).map(|(_, test)| test).collect();
        }
        tests.extend(self.tests_of(&needed_by(&tests)?, &listing)?);
        tests.sort_by_key(|test| test.phase);
        Ok(Plan { tests, errors, dependencies: self.config.dependencies()? })
    }

    fn is_wanted(&self, Test { case, listed, project, .. }: &Test) -> bool {
        let Found { filters, folders, .. } = self.found;
        let is_at = |line: Option<u32>| line.is_none_or(|line| listed.lines.contains(&line));
        listed.grepped.contains(project)
            && self.last_failed.as_ref().is_none_or(|failed| failed.contains(&case.id()))
            && (filters.is_empty() || filters.iter().any(|it| it.admits(folders, &case.file) && is_at(it.line)))
    }

    /// An `only` inside a suite that has one narrows it.
    fn keep_only(&self, tests: &mut Vec<Test>) -> Result<()> {
        let Some(marked) = tests.iter().find(|test| !test.listed.only.is_empty()) else { return Ok(()) };
        let file = &marked.case.file;
        ensure!(!self.config.forbid_only, "{file} has a test.only, and forbidOnly or --forbid-only is set; remove it");
        let outer =
            |test: &Test| Vec::from_iter(test.listed.only.iter().rev().skip(1).map(|it| (test.case.file.clone(), *it)));
        let narrowed: HashSet<_> = tests.iter().flat_map(outer).collect();
        tests.retain(|test| {
            test.listed.only.last().is_some_and(|it| !narrowed.contains(&(test.case.file.clone(), *it)))
        });
        Ok(())
    }

    fn tests_of(&self, projects: &BTreeSet<usize>, listing: &Listing) -> Result<Vec<Test>> {
        let (options, phases, mut tests) = (self.options, self.config.phases()?, Vec::new());
        let sites = if options.sites.is_empty() { vec![None] } else { options.sites.iter().map(Some).collect() };
        for (&number, files) in self.files.iter().filter(|(number, _)| projects.contains(number)) {
            let project = &self.config.projects[number];
            for (file, repeat) in files.iter().flat_map(|file| (0..project.repeat_each.get()).map(move |at| (file, at)))
            {
                let listed = listing[file].iter().flatten().filter(|listed| listed.projects.contains(&number));
                // Neighbouring jobs are on different sites, so that no one site takes all the load.
                for (listed, site) in listed.flat_map(|listed| sites.iter().map(move |site| (listed, site))) {
                    ensure!(tests.len() < MOST_TESTS, "there are over {MOST_TESTS} tests to run; choose fewer");
                    let case = TestCase {
                        file: file.clone(),
                        titles: listed.titles.clone(),
                        lines: listed.lines.clone(),
                        tags: listed.tags.clone(),
                        project: project.name.clone(),
                        site: site.filter(|_| options.has_site_list).map(|site| site.label.clone()),
                        url: site.map(|site| site.typed.clone()).or(project.base_url.clone()),
                        repeat,
                        tries: Vec::new(),
                    };
                    tests.push(Test {
                        case,
                        listed: listed.clone(),
                        project: number,
                        phase: phases[number],
                        retries: listed.retries.unwrap_or(project.retries),
                        is_parallel: listed.is_parallel || project.fully_parallel,
                    });
                }
            }
        }
        Ok(tests)
    }
}

/// The places of the tests that share a runtime. Parallel ones under a `beforeAll` are in as few groups as `width`
/// jobs at once can use.
pub fn groups_of(tests: &[Test], places: impl Iterator<Item = usize>, width: usize) -> Vec<Vec<usize>> {
    #[derive(PartialEq, Eq, Hash)]
    enum Company {
        File,
        Suite(usize),
        Hooked,
        Alone(usize),
    }

    let mut groups = IndexMap::<_, Vec<usize>>::new();
    for place in places {
        let Test { case, listed, project, is_parallel, .. } = &tests[place];
        let company = match listed.sequence {
            _ if !is_parallel => Company::File,
            Some(suite) => Company::Suite(suite),
            None if listed.has_all_hooks => Company::Hooked,
            None => Company::Alone(place),
        };
        groups.entry((company, project, &case.file, &case.site, case.repeat)).or_default().push(place);
    }
    let split = |((company, ..), places): ((Company, _, _, _, _), Vec<usize>)| {
        let size = if company == Company::Hooked { places.len().div_ceil(width) } else { places.len() };
        Vec::from_iter(places.chunks(size).map(<[_]>::to_vec))
    };
    groups.into_iter().flat_map(split).collect()
}

/// Each shard has a stretch of the tests, and a group goes where its first test does.
fn places_in(Shard { current, total }: Shard, groups: Vec<Vec<usize>>) -> HashSet<usize> {
    let count: usize = groups.iter().map(Vec::len).sum();
    let start_of = |shard: usize| shard * (count / total) + shard.min(count % total);
    let (own, mut before) = (start_of(current - 1)..start_of(current), 0);
    let is_own = |group: &Vec<usize>| {
        before += group.len();
        own.contains(&(before - group.len()))
    };
    groups.into_iter().filter(is_own).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_test_is_in_exactly_one_shard() {
        let groups = vec![vec![0, 1, 2, 3], vec![4], vec![5], vec![6, 7], vec![8]];
        for total in 1..12 {
            let mut all =
                Vec::from_iter((1..=total).flat_map(|current| places_in(Shard { current, total }, groups.clone())));
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(0..9), "{total} shards");
        }
        assert_eq!(places_in(Shard { current: 2, total: 2 }, groups), HashSet::from([5, 6, 7, 8]));
    }
}
