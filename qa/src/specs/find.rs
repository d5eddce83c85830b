//! Finding a suite's folder, its config and the files that may be specs.

use std::{
    env,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use ignore::{DirEntry, WalkBuilder};
use regex::{Regex, RegexBuilder};
use tabwarden_protocol::PROJECT_MOUNT;
use tabwarden_sandbox::project_of;

const ENDINGS: [&str; 8] = ["ts", "js", "mts", "mjs", "cts", "cjs", "tsx", "jsx"];
const MOST_ENTRIES: usize = 500_000;

/// Its paths are real ones.
#[derive(Clone, Debug)]
pub struct Folders {
    /// The project's. No import or read leaves it.
    pub top: PathBuf,
    /// The config's, or else the working one. The name of a file is its path from here.
    pub root: PathBuf,
    pub working: PathBuf,
}

pub struct Found {
    pub folders: Folders,
    pub config: Option<String>,
    pub filters: Vec<Filter>,
}

/// An argument that chooses files.
pub struct Filter {
    text: String,
    path: Option<PathBuf>,
    pattern: Option<Regex>,
    pub line: Option<u32>,
}

impl Filter {
    fn of(argument: &str) -> Self {
        let without_number = |text: &'_ str| {
            let (rest, number) = text.rsplit_once(':')?;
            Some((rest.to_owned(), number.parse().ok()?))
        };
        let numbered = without_number(argument).map(|once| without_number(&once.0).unwrap_or(once));
        let (text, line) = numbered.map_or((argument.to_owned(), None), |(text, line)| (text, Some(line)));
        let source = text.strip_prefix('/').and_then(|inner| inner.strip_suffix('/')).unwrap_or(&text);
        let pattern = RegexBuilder::new(source).case_insensitive(true).build().ok();
        Self { path: Path::new(&text).canonicalize().ok(), pattern, text, line }
    }

    pub fn admits(&self, folders: &Folders, name: &str) -> bool {
        let file = folders.path_of(name);
        let within = format!("/{}", file.strip_prefix(&folders.top).unwrap_or(&file).display());
        match &self.path {
            Some(path) => file.starts_with(path),
            None => within.contains(&self.text) || self.pattern.as_ref().is_some_and(|it| it.is_match(&within)),
        }
    }
}

fn config_in(folder: &Path) -> Option<String> {
    ENDINGS.iter().map(|ending| format!("playwright.config.{ending}")).find(|name| folder.join(name).is_file())
}

impl Found {
    pub fn search(arguments: &[String], config: Option<&Path>) -> Result<Self> {
        let working = env::current_dir()?.canonicalize()?;
        let filters: Vec<_> = arguments.iter().map(|argument| Filter::of(argument)).collect();
        let named = config.map(|path| path.canonicalize().with_context(|| format!("cannot find {}", path.display())));
        let (root, config) = match named.transpose()? {
            Some(file) if file.is_file() => {
                let name = file.file_name().map(|name| name.to_string_lossy().into_owned());
                (file.parent().unwrap_or(&file).to_owned(), name)
            }
            folder => {
                let root = folder.unwrap_or_else(|| root_for(&filters, &working));
                let config = config_in(&root);
                (root, config)
            }
        };
        let top = project_of(&root)?;
        let working = if working.starts_with(&top) { working } else { root.clone() };
        Ok(Self { folders: Folders { top, root, working }, config, filters })
    }
}

/// The nearest folder with a config that holds all the named paths.
fn root_for(filters: &[Filter], working: &Path) -> PathBuf {
    let paths: Vec<_> = filters.iter().filter_map(|filter| filter.path.as_deref()).collect();
    let holds_all = |folder: &&Path| folder.is_dir() && paths.iter().all(|path| path.starts_with(folder));
    let common = paths.first().and_then(|first| first.ancestors().find(holds_all)).unwrap_or(working);
    let highest = if common.starts_with(working) { working } else { common };
    let mut above = common.ancestors().take_while(|folder| folder.starts_with(highest));
    above.find(|folder| config_in(folder).is_some()).unwrap_or(highest).to_owned()
}

fn is_worth_entering(entry: &DirEntry) -> bool {
    ![".git", "node_modules"].iter().any(|name| entry.file_name() == *name)
        && !entry.path().join("CACHEDIR.TAG").exists()
}

impl Folders {
    /// `name` may be absolute too.
    pub fn path_of(&self, name: impl AsRef<Path>) -> PathBuf {
        let mut path = PathBuf::new();
        for part in self.root.join(name).components() {
            match part {
                Component::ParentDir => drop(path.pop()),
                part => path.push(part),
            }
        }
        path
    }

    pub fn name_of(&self, path: &Path) -> String {
        let shared = self.root.iter().zip(path).take_while(|(own, other)| own == other).count();
        let below: Vec<_> = path.iter().skip(shared).map(|part| part.to_string_lossy()).collect();
        "../".repeat(self.root.iter().count() - shared) + below.join("/").as_str()
    }

    /// Where a guest sees `path`.
    pub fn mounted(&self, path: &Path) -> String {
        let inside = path.strip_prefix(&self.top).unwrap_or(Path::new(""));
        format!("{PROJECT_MOUNT}/{}", inside.display()).trim_end_matches('/').to_owned()
    }

    /// A path that a config gave, in the guest's terms or the machine's.
    pub fn unmounted(&self, given: &str) -> PathBuf {
        self.path_of(Path::new(given).strip_prefix(PROJECT_MOUNT).map_or(given.into(), |inside| self.top.join(inside)))
    }

    /// The folders that hold the config itself may have any names, and pnpm keeps its packages in a hidden one.
    pub fn is_hidden(&self, path: &Path) -> bool {
        let name = self.name_of(path).replace("node_modules/.pnpm", "node_modules");
        name.split('/').any(|part| part.starts_with('.') && part != "..")
    }

    /// `path` with the links in as much of it as exists followed, if that is in the project.
    pub fn real(&self, path: &Path) -> Option<PathBuf> {
        let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok())?;
        let mut real = existing.canonicalize().ok()?;
        real.extend(path.strip_prefix(existing).ok()?);
        real.starts_with(&self.top).then_some(real)
    }

    /// The names of the scripts below `folder`.
    pub fn scripts_in(&self, folder: &Path, respects_git_ignore: bool) -> Result<Vec<String>> {
        let mut walk = WalkBuilder::new(folder);
        walk.standard_filters(false).git_ignore(respects_git_ignore).require_git(false);
        let mut names = Vec::new();
        let entries = walk.sort_by_file_name(Ord::cmp).filter_entry(is_worth_entering).build();
        for (seen, entry) in entries.take_while(|_| folder.is_dir()).enumerate() {
            ensure!(
                seen < MOST_ENTRIES,
                "{} holds over {MOST_ENTRIES} files; name the folder that has the specs, with -c or as testDir",
                folder.display()
            );
            let path = entry.context("cannot look for specs")?.into_path();
            if path.extension().is_some_and(|own| ENDINGS.iter().any(|ending| own == *ending)) && path.is_file() {
                names.push(self.name_of(&path));
            }
        }
        Ok(names)
    }
}
