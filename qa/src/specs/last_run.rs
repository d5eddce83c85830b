//! The tests that failed last time, for `--last-failed`.

use std::{
    collections::HashSet,
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::outcome::SuiteOutcome;
use crate::report::Status;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    failed_tests: Vec<String>,
}

pub struct LastRun(PathBuf);

impl LastRun {
    /// Each config has its own, unless a file is `named`.
    pub fn of(named: Option<&Path>, data_dir: &Path, config: &Path) -> Self {
        let named = named.map(Into::into).or_else(|| env::var_os("PLAYWRIGHT_LAST_RUN_OUTPUT_FILE").map(Into::into));
        Self(named.unwrap_or_else(|| {
            let hash = digest(&SHA256, config.as_os_str().as_encoded_bytes());
            let name: String = hash.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
            data_dir.join(format!("last-runs/{name}.json"))
        }))
    }

    /// `None` if there has been no run.
    pub fn failed(&self) -> Result<Option<HashSet<String>>> {
        let read =
            || anyhow::Ok(serde_json::from_slice::<Stored>(&fs::read(&self.0)?)?.failed_tests.into_iter().collect());
        self.0.exists().then(read).transpose().with_context(|| format!("cannot read {}", self.0.display()))
    }

    /// Those that did not get to run have not passed either.
    pub fn store(&self, outcome: &SuiteOutcome) -> Result<()> {
        let has_not_passed = |test: &&super::outcome::TestCase| match test.status() {
            Status::Skipped => test.tries.iter().all(|one| one.status != one.expected_status),
            status => status == Status::Failed,
        };
        let stored = Stored { failed_tests: outcome.tests.iter().filter(has_not_passed).map(|it| it.id()).collect() };
        let write = || {
            self.0.parent().map(fs::create_dir_all).transpose()?;
            anyhow::Ok(fs::write(&self.0, serde_json::to_vec_pretty(&stored)?)?)
        };
        write().with_context(|| format!("cannot write {}", self.0.display()))
    }
}
