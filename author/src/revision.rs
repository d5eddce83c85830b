//! Writing a repair back to the file that the script came from, or beside it.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde_json::Value;
use tabwarden_jobs::{RunSpec, replace_file};
use tabwarden_protocol::Program;

use crate::{Error, Keep, Repair, Result};

/// The file that a repair concerns, and what it should now hold.
fn revised(spec: &RunSpec, repair: &Repair) -> Result<(PathBuf, String)> {
    let no_file = || Error("the script came from no file, so apply the difference where it is kept".into());
    let source = spec.source_file.as_ref().ok_or_else(no_file)?;
    let path = repair.file.as_ref().map_or(source.clone(), |(name, _)| source.with_file_name(name));
    let current =
        fs::read_to_string(&path).map_err(|error| Error(format!("cannot read {}: {error}", path.display())))?;
    let current = current.trim_start_matches('\u{feff}');
    let text = match (&*spec.program, &repair.file) {
        (Program::Script { files, .. }, Some((name, text))) => {
            files.get(name).is_some_and(|old| old == current).then(|| text.clone())
        }
        (program @ Program::Service { name, .. }, None) => revised_service(current, name, program, &repair.program),
        _ => None,
    };
    let changed = format!("{} has changed since that run; run `tabwarden fix` on the file itself", path.display());
    Ok((path, text.ok_or(Error(changed))?))
}

/// `None` unless the file's service of that name has the `old` scripts.
fn revised_service(file: &str, name: &str, old: &Program, new: &Program) -> Option<String> {
    let mut export: Value = serde_json::from_str(file).ok()?;
    let entry = match &mut export {
        Value::Array(entries) => entries.iter_mut().find(|entry| entry["name"] == name)?,
        entry => entry,
    };
    let before = entry.as_object()?.clone();
    old.write_scripts_into(entry);
    if entry.as_object() != Some(&before) {
        return None;
    }
    new.write_scripts_into(entry);
    Some(format!("{export:#}\n"))
}

fn unwritable(path: &Path, error: io::Error) -> tabwarden_jobs::Error {
    tabwarden_jobs::Error::Refused(format!("cannot write {}: {error}", path.display()))
}

pub(crate) fn save_in_place(spec: &RunSpec, repair: &Repair) -> Result<PathBuf> {
    let (path, text) = revised(spec, repair)?;
    replace_file(&path, None, |file| file.write_all(text.as_bytes()).map_err(|error| unwritable(&path, error)))?;
    Ok(path)
}

/// Keeps each repair in a new file beside the script, such as `items.v2.js`.
pub fn keep_beside(spec: &RunSpec) -> Keep {
    let spec = spec.clone();
    Box::new(move |repair| {
        let (path, text) = revised(&spec, repair)?;
        let extension = path.extension().unwrap_or_default().display();
        let mut versions = (2..).map(|number| path.with_extension(format!("v{number}.{extension}")));
        let new = versions.find(|path| !path.exists()).unwrap_or_default();
        let written = File::create_new(&new).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|error| unwritable(&new, error))?;
        Ok(format!("It is saved as {}", new.display()))
    })
}
