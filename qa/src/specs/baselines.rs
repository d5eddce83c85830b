//! The baselines of snapshots, which lie beside their spec. A job reads them under `/context`, and leaves new ones
//! among its artifacts, from where only this puts them in the user's folder.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tabwarden_protocol::JobRecord;
use walkdir::{DirEntry, WalkDir};

/// None of these is ever run.
const ENDINGS: [&str; 8] = ["csv", "jpeg", "jpg", "json", "png", "snap", "txt", "yml"];

/// By their paths from `root`.
pub fn find<'a>(root: &Path, specs: impl Iterator<Item = &'a str>) -> BTreeMap<String, PathBuf> {
    let of = |spec: &str| {
        let files = WalkDir::new(root.join(format!("{spec}-snapshots"))).into_iter().flatten();
        let files = files.filter(|file| file.file_type().is_file()).map(DirEntry::into_path);
        files.filter_map(|path| Some((path.strip_prefix(root).ok()?.to_str()?.to_owned(), path)))
    };
    BTreeSet::from_iter(specs).into_iter().flat_map(of).collect()
}

/// A job's artifacts, by their paths below `/artifacts`.
pub fn saved_by(record: &JobRecord) -> BTreeMap<String, PathBuf> {
    let folder = format!("/{}/", record.id.replacen('-', "/", 1));
    let name = |path: &PathBuf| Some((path.to_str()?.split_once(&folder)?.1.to_owned(), path.clone()));
    record.artifacts.iter().filter_map(name).collect()
}

pub fn keep(
    root: &Path,
    record: &JobRecord,
    saved: &BTreeMap<String, PathBuf>,
    may_replace: bool,
    say: fn(&str),
) -> Result<()> {
    let folder = format!("{}-snapshots", record.input.get("file").and_then(|file| file.as_str()).unwrap_or_default());
    for (name, path) in saved {
        let Some(name) = name.strip_prefix(&format!("baselines/{folder}/")) else {
            continue;
        };
        let target = root.join(&folder).join(name);
        let is_data = name.rsplit_once('.').is_none_or(|(_, ending)| ENDINGS.contains(&ending));
        if !is_data {
            say(&format!(
                "note: {folder}/{name} is not written, as a baseline's name ends in one of {}",
                ENDINGS.join(", ")
            ));
        } else if may_replace || !target.exists() {
            let copy = || fs::create_dir_all(target.parent().unwrap_or(root)).and_then(|()| fs::copy(path, &target));
            copy().with_context(|| format!("cannot write {}", target.display()))?;
            say(&format!("Wrote {folder}/{name}"));
        }
    }
    Ok(())
}
