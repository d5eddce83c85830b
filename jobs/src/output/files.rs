//! `--files-to`: the jobs' files in one folder.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use serde_json::value::RawValue;
use tabwarden_protocol::{JobRecord, json::to_json};

use crate::{Error, Result};

/// Far enough below the usual 255 bytes for a suffix.
const LONGEST_NAME: usize = 180;

/// A name from a page or a script, which any system takes for one ordinary file or folder.
pub(super) fn safe_name(name: &str) -> String {
    let name = name.replace(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c), "_");
    let name = name[..name.floor_char_boundary(LONGEST_NAME)].trim_end_matches(['.', ' ']);
    if name.is_empty() || name.starts_with(['.', '-', ' ', '~']) { format!("_{name}") } else { name.to_owned() }
}

fn have_same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    let facts = fs::symlink_metadata(other)?;
    if !facts.is_file() || fs::metadata(one)?.len() != facts.len() {
        return Ok(false);
    }
    let (mut one, mut other, mut expected) =
        (BufReader::with_capacity(1 << 16, File::open(one)?), File::open(other)?, Vec::new());
    while let bytes @ [_, ..] = one.fill_buf()? {
        expected.resize(bytes.len(), 0);
        other.read_exact(&mut expected)?;
        if expected != bytes {
            return Ok(false);
        }
        one.consume(expected.len());
    }
    Ok(true)
}

/// Nothing is replaced. A name that holds the same bytes is used again, so a second export adds no file.
fn place(source: &Path, folder: &Path, index: u64) -> io::Result<PathBuf> {
    let name = source.file_name().unwrap_or_default().to_string_lossy();
    let (stem, extension) =
        name.rsplit_once('.').filter(|(stem, end)| !stem.is_empty() && end.len() < 12).unwrap_or((&name, ""));
    let extension = if extension.is_empty() { String::new() } else { format!(".{}", safe_name(extension)) };
    let mut suffixes =
        [String::new(), format!("-{index}")].into_iter().chain((2..).map(|number| format!("-{index}-{number}")));
    loop {
        let path = folder.join(format!("{}{}{extension}", safe_name(stem), suffixes.next().unwrap_or_default()));
        match File::create_new(&path) {
            Ok(mut copy) => {
                let copied = File::open(source).and_then(|mut source| io::copy(&mut source, &mut copy));
                return copied.inspect_err(|_| drop(fs::remove_file(&path))).map(|_| path);
            }
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            Err(_) if have_same_bytes(source, &path)? => return Ok(path),
            Err(_) => {}
        }
    }
}

/// `json`, with the new path for each string that is an old one.
fn with_paths(json: &str, paths: &HashMap<String, PathBuf>) -> String {
    let (mut changed, mut rest) = (String::new(), json);
    while let Some(start) = rest.find("\"/artifacts/") {
        let mut strings = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<String>();
        let path = strings.next().and_then(|old| paths.get(&old.ok()?)).filter(|_| !rest[..start].ends_with('\\'));
        let end = start + path.map_or(1, |_| strings.byte_offset());
        changed +=
            &path.map_or(rest[..end].into(), |path| format!("{}{}", &rest[..start], to_json(&path.to_string_lossy())));
        rest = &rest[end..];
    }
    changed + rest
}

/// Copies a job's files into `folder`, and gives its record with their new paths. `artifacts` is its run's folder.
pub(super) fn gather(record: &JobRecord, artifacts: &Path, folder: &Path) -> Result<JobRecord> {
    let (own, mut record, mut paths) = (artifacts.join(record.index.to_string()), record.clone(), HashMap::new());
    for source in &mut record.artifacts {
        let placed = place(source, folder, record.index).map_err(Error::file("copy", source))?;
        let known_as = Path::new("/artifacts").join(source.strip_prefix(&own).unwrap_or(source));
        paths.insert(known_as.to_string_lossy().into_owned(), placed.clone());
        *source = placed;
    }
    let result = record.result.map(|result| RawValue::from_string(with_paths(result.get(), &paths)));
    Ok(JobRecord { result: result.transpose().map_err(Error::Damaged)?, ..record })
}
