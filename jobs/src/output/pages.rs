//! A crawl's pages as Markdown files, in folders that follow their addresses.

use std::{
    fs::{self, File},
    io::{Read, Write},
    path::{Path, PathBuf},
};

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use tabwarden_protocol::{JobRecord, json::to_json, page_identity, route_of, stable_hash};
use url::Url;

use super::{Jobs, KeySet, files::safe_name};
use crate::{Error, Result};

/// How each file starts. One that starts otherwise is the user's own, and stays.
const OPENING: &str = "---\nurl: ";
const PAGE_EXTENSIONS: [&str; 7] = [".html", ".htm", ".xhtml", ".php", ".asp", ".aspx", ".jsp"];
/// Of the path below the folder. Deeper folders are left out, as some systems allow 1,024 bytes in all.
const LONGEST_PATH: usize = 600;

#[derive(Deserialize)]
struct Page {
    url: Url,
    title: String,
    markdown: String,
}

/// The same for the addresses of one page. `None` for a job that gave none.
pub(super) fn key_of(record: &JobRecord) -> Option<String> {
    #[derive(Deserialize)]
    struct Addressed {
        url: Url,
    }
    let Addressed { url } =
        serde_json::from_str(record.result.as_ref().filter(|_| record.error.is_none())?.get()).ok()?;
    let identity = page_identity(&url).replacen("/index.html?", "/?", 1).replacen("://www.", "://", 1);
    Some(identity.split_once("://")?.1.to_owned())
}

/// Without its extension.
fn path_of(url: &Url) -> PathBuf {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let route =
        route_of(url).map(|route| route.trim_start_matches(['!', '/'])).into_iter().flat_map(|route| route.split('/'));
    let mut parts: Vec<_> = url.path().split('/').chain(route).map(decoded).collect();
    let last = parts.pop().filter(|last| !last.is_empty()).unwrap_or_else(|| "index".into());
    let stem = PAGE_EXTENSIONS.iter().find_map(|extension| last.strip_suffix(extension)).unwrap_or(&last);
    let name = safe_name(&url.query().map_or(stem.to_owned(), |query| format!("{stem}_{}", decoded(query))));
    let mut path = PathBuf::new();
    for part in parts.iter().filter(|part| !part.is_empty()).map(|part| safe_name(part)) {
        if path.as_os_str().len() + part.len() + name.len() < LONGEST_PATH {
            // A folder must not take a file's name.
            path.push(if part.to_ascii_lowercase().ends_with(".md") { part + "_" } else { part });
        }
    }
    path.join(name)
}

fn is_ours_to_write(path: &Path) -> bool {
    let Ok(facts) = fs::symlink_metadata(path) else { return true };
    let mut start = [0; OPENING.len()];
    facts.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == OPENING.as_bytes()
}

pub(super) fn write(jobs: Jobs, folder: &Path) -> Result<()> {
    let taken = KeySet::new()?;
    jobs(&mut |job| {
        let json = job.record.result.as_ref().map_or("null", |json| json.get());
        let Page { url, title, markdown } = serde_json::from_str(json).map_err(Error::Damaged)?;
        let (stem, mut tries) = (folder.join(path_of(&url)).display().to_string(), 0_u32);
        let path = loop {
            let suffix =
                if tries == 0 { String::new() } else { format!("-{:08x}", stable_hash((url.as_str(), tries)) as u32) };
            let path = format!("{stem}{suffix}.md");
            // Some disks take names that differ in case alone for one.
            if is_ours_to_write(path.as_ref()) && taken.insert(&path.to_lowercase())? {
                break PathBuf::from(path);
            }
            tries += 1;
        };
        let text = format!("{OPENING}{}\ntitle: {}\n---\n\n{markdown}\n", to_json(&url), to_json(&title));
        let written = fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| File::create(&path)?.write_all(text.as_bytes()));
        written.map_err(Error::file("write", &path))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_address_leads_out_of_the_folder() {
        for (address, path) in [
            ("/", "index"),
            ("/docs/a.html", "docs/a"),
            ("/docs/?page=2", "docs/index_page=2"),
            ("/..%2F..%2Fetc/%2e%2e%2fx", "_.._.._etc/_.._x"),
            ("/.git/config", "_.git/config"),
            ("/a.md/b", "a.md_/b"),
            ("//a//%00", "a/_"),
            ("/#/guide/../start", "guide/_/start"),
        ] {
            assert_eq!(path_of(&format!("http://a.test{address}").parse().unwrap()), Path::new(path), "{address}");
        }
        let deep = format!("http://a.test/{}x", "folder/".repeat(500));
        assert!(path_of(&deep.parse().unwrap()).as_os_str().len() <= LONGEST_PATH);
    }
}
