//! Finding a suite's folder, its config and the files that may be specs.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

const ENDINGS: [&str; 8] = ["ts", "js", "mts", "mjs", "cts", "cjs", "tsx", "jsx"];
const MOST_ENTRIES: usize = 500_000;

pub struct Found {
    /// The config's folder, or else the working one. Every name below starts from it, and no import leaves it.
    pub root: PathBuf,
    pub config: Option<String>,
    pub files: Vec<String>,
    pub filters: Vec<Filter>,
}

pub struct Filter {
    /// A path from the root, or any part of one.
    text: String,
    is_path: bool,
    pub line: Option<u32>,
}

impl Filter {
    pub fn admits(&self, file: &str) -> bool {
        if self.is_path { Path::new(file).starts_with(&self.text) } else { file.contains(&self.text) }
    }
}

fn config_in(folder: &Path) -> Option<String> {
    ENDINGS.iter().map(|ending| format!("playwright.config.{ending}")).find(|name| folder.join(name).is_file())
}

fn is_worth_entering(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0
        || !name.starts_with('.') && name != "node_modules" && !entry.path().join("CACHEDIR.TAG").exists()
}

impl Found {
    pub fn search(arguments: &[String]) -> Result<Self> {
        let working = env::current_dir()?.canonicalize()?;
        let split = |text: &String| match text.rsplit_once(':').map(|(path, line)| (path, line.parse())) {
            Some((path, Ok(line))) => (path.to_owned(), Some(line)),
            _ => (text.clone(), None),
        };
        let named: Vec<_> = arguments
            .iter()
            .map(split)
            .map(|(text, line)| (Path::new(&text).canonicalize().ok(), text, line))
            .collect();
        let paths: Vec<_> = named.iter().filter_map(|(path, ..)| path.as_deref()).collect();
        let holds_all = |folder: &&Path| folder.is_dir() && paths.iter().all(|path| path.starts_with(folder));
        let common = paths.first().and_then(|first| first.ancestors().find(holds_all)).unwrap_or(&working);
        let top = if common.starts_with(&working) { &working } else { common };
        let root = common
            .ancestors()
            .take_while(|folder| folder.starts_with(top))
            .find(|folder| config_in(folder).is_some())
            .unwrap_or(top);
        let from_root = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned();

        // A config may name other files, such as a sign-in that comes first.
        let config = config_in(root);
        let start = if config.is_some() || paths.len() < named.len() { root } else { common };
        let mut files = Vec::new();
        for (seen, entry) in
            WalkDir::new(start).sort_by_file_name().into_iter().filter_entry(is_worth_entering).enumerate()
        {
            ensure!(
                seen < MOST_ENTRIES,
                "{} holds over {MOST_ENTRIES} files; name the folder that has the specs",
                start.display()
            );
            let entry = entry.context("cannot look for specs")?;
            if entry.path().extension().is_some_and(|own| ENDINGS.iter().any(|ending| own == *ending))
                && entry.path().is_file()
            {
                files.push(from_root(entry.path()));
            }
        }
        let filter = |(path, text, line): &(Option<PathBuf>, String, _)| Filter {
            text: path.as_deref().map_or(text.clone(), from_root),
            is_path: path.is_some(),
            line: *line,
        };
        Ok(Self { root: root.to_owned(), config, files, filters: named.iter().map(filter).collect() })
    }
}
