//! What the command line of `test` asks for.

use std::{collections::BTreeMap, fmt, path::PathBuf, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Reports, Site};

#[derive(Default)]
pub struct TestOptions {
    /// Files, folders, `file:line`, or patterns for paths.
    pub paths: Vec<String>,
    /// Playwright's config, or a folder that may have one.
    pub config: Option<PathBuf>,
    pub is_trusted: bool,
    /// With none, the config's `baseURL` holds.
    pub sites: Vec<Site>,
    /// Each site has baselines of its own.
    pub has_site_list: bool,
    pub env: BTreeMap<String, String>,
    pub projects: Vec<String>,
    pub skips_dependencies: bool,
    pub only_lists: bool,
    pub only_last_failed: bool,
    pub last_run_file: Option<PathBuf>,
    pub passes_with_no_tests: bool,
    pub watches: bool,
    pub overrides: ConfigOverrides,
    pub reports: Reports,
}

/// Flags that take the place of the config's keys of these names.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigOverrides {
    pub grep: Option<String>,
    pub grep_invert: Option<String>,
    /// A number, or a percentage of the cores.
    pub workers: Option<String>,
    pub shard: Option<Shard>,
    pub repeat_each: Option<u32>,
    pub max_failures: Option<u32>,
    pub global_timeout: Option<u64>,
    pub forbid_only: Option<bool>,
    pub fail_on_flaky_tests: Option<bool>,
    pub fully_parallel: Option<bool>,
    pub ignore_snapshots: Option<bool>,
    pub update_snapshots: Option<String>,
    pub trace: Option<String>,
    pub reporter: Vec<String>,
    pub add_reporter: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub(super) current: usize,
    pub(super) total: usize,
}

impl Shard {
    pub(super) fn is_valid(&self) -> bool {
        (1..=self.total).contains(&self.current)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(one, all)| one.trim().parse().ok().zip(all.trim().parse().ok()));
        let shard = numbers.map(|(current, total)| Self { current, total }).filter(Self::is_valid);
        shard.ok_or("expected a part and a whole, such as 1/4")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.current, self.total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shard_is_a_part_of_a_whole() {
        assert!(matches!(" 2 / 4".parse(), Ok(Shard { current: 2, total: 4 })));
        for text in ["0/4", "5/4", "1/0", "1", "a/b"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
