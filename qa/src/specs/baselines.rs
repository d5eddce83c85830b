//! The baselines of snapshots. A job leaves new ones among its artifacts, from where only this puts them in the project.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tabwarden_protocol::JobRecord;
use walkdir::{DirEntry, WalkDir};

use super::find::Folders;

/// None of these is ever run.
const ENDINGS: [&str; 9] = ["csv", "jpeg", "jpg", "json", "png", "snap", "txt", "webp", "yml"];
/// A baseline's folder has one of these in its path.
const FOLDER_WORDS: [&str; 2] = ["snapshot", "screenshot"];

/// Whether a spec that is not trusted may read and write a baseline at this real path.
pub fn is_place_for_one(folders: &Folders, path: &Path) -> bool {
    let folder = folders.name_of(path.parent().unwrap_or(path)).to_lowercase();
    FOLDER_WORDS.iter().any(|word| folder.contains(word))
        && path.extension().is_none_or(|own| ENDINGS.iter().any(|ending| own == *ending))
        && !folders.is_hidden(path)
}

/// Those below `within`, by their paths in the project, for a cluster's workers.
pub fn find(folders: &Folders, within: &[PathBuf]) -> BTreeMap<String, PathBuf> {
    let is_entered = |entry: &DirEntry| entry.file_name() != "node_modules" && !folders.is_hidden(entry.path());
    let entries = within.iter().flat_map(|folder| WalkDir::new(folder).into_iter().filter_entry(is_entered).flatten());
    let files = entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path);
    let named = |path: PathBuf| Some((path.strip_prefix(&folders.top).ok()?.to_str()?.to_owned(), path));
    files.filter(|path| is_place_for_one(folders, path)).filter_map(named).collect()
}

/// A job's artifacts, by their paths below `/artifacts`.
pub fn saved_by(record: &JobRecord) -> BTreeMap<String, PathBuf> {
    let folder = format!("/{}/", record.id.replacen('-', "/", 1));
    let name = |path: &PathBuf| Some((path.to_str()?.split_once(&folder)?.1.to_owned(), path.clone()));
    record.artifacts.iter().filter_map(name).collect()
}

pub struct Baselines<'a> {
    pub folders: &'a Folders,
    pub is_trusted: bool,
    pub may_replace: bool,
    pub say: fn(&str),
}

impl Baselines<'_> {
    pub fn keep(&self, saved: &BTreeMap<String, PathBuf>) -> Result<()> {
        for (name, path) in saved.iter().filter_map(|(name, path)| Some((name.strip_prefix("baselines/")?, path))) {
            let target = self.folders.real(&self.folders.top.join(name));
            let Some(target) = target.filter(|real| self.is_trusted || is_place_for_one(self.folders, real)) else {
                (self.say)(&format!(
                    "note: {name} is not written; without --trust, a baseline has \"snapshot\" or \"screenshot\" in its \
                     folder's name, and ends in one of {}",
                    ENDINGS.join(", ")
                ));
                continue;
            };
            if self.may_replace || !target.exists() {
                let copy = || target.parent().map(fs::create_dir_all).transpose().and_then(|_| fs::copy(path, &target));
                copy().with_context(|| format!("cannot write {}", target.display()))?;
                (self.say)(&format!("Wrote {}", self.folders.name_of(&target)));
            }
        }
        Ok(())
    }
}
