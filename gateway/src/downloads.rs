//! A connection's downloads, which become its job's artifacts.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
};

use serde_json::Value;
use tabwarden_config::Limits;

#[derive(Default)]
pub struct Downloads {
    /// By their ids, which are also their files' names.
    known: HashMap<String, Download>,
    bytes: u64,
}

#[derive(Default)]
struct Download {
    order: usize,
    name: String,
    bytes: u64,
}

impl Downloads {
    /// Takes an event of `Browser.downloadWillBegin` or `downloadProgress`, and says whether it passes a limit.
    pub fn hear(&mut self, event: &Value, limits: &Limits) -> bool {
        let (id, order) = (event["guid"].as_str().unwrap_or_default(), self.known.len());
        if order >= limits.files().as_usize() && !self.known.contains_key(id) {
            return true;
        }
        let download = self.known.entry(id.to_owned()).or_insert_with(|| Download { order, ..Download::default() });
        event["suggestedFilename"].as_str().into_iter().for_each(|name| download.name = format!("{name:.100}"));
        let received = if event["state"] == "canceled" { 0.0 } else { event["receivedBytes"].as_f64().unwrap_or(0.0) };
        self.bytes = self.bytes - std::mem::replace(&mut download.bytes, received as u64) + download.bytes;
        self.bytes > limits.file_bytes && event["state"] == "inProgress"
    }

    /// Moves those that are whole from the browser's folder to the job's. It blocks.
    pub fn keep(&self, from: &Path, to: &Path, limits: &Limits) -> io::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(from)?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())) {
            let own = entry.file_name().to_string_lossy().into_owned();
            let (order, name) = self.known.get(&own).map_or((usize::MAX, &own), |known| (known.order, &known.name));
            let name: String = name.chars().map(|c| if c == '/' || c.is_control() { '_' } else { c }).collect();
            files.extend((!own.ends_with(".crdownload")).then_some((order, name, entry)));
        }
        files.sort_by_key(|(order, ..)| *order);
        let (mut kept, mut bytes) = (Vec::new(), 0);
        for (_, name, entry) in files {
            bytes += entry.metadata()?.len();
            if bytes > limits.file_bytes {
                return Err(io::Error::other(limits.file_bytes().exceeded("they have")));
            }
            fs::create_dir_all(to)?;
            let name =
                Some(name.trim_start_matches('.')).filter(|name| (1..=200).contains(&name.len())).unwrap_or("download");
            let path = Some(to.join(name)).filter(|path| !path.exists());
            let path = path.unwrap_or_else(|| to.join(format!("{}-{name}", kept.len() + 1)));
            fs::rename(entry.path(), &path).or_else(|_| fs::copy(entry.path(), &path).map(drop))?;
            kept.push(path);
        }
        Ok(kept)
    }
}
