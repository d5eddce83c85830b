//! A job's files. The guest names them by paths under three mounts, and has no way to make a link, so a folded path
//! cannot lead out. An index in memory answers everything but reads and writes.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    fs::Permissions,
    io::{self, ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use tabwarden_config::{Limit, Limits};
use tabwarden_protocol::{Attempt, Cause, Code, Fault, PROJECT_MOUNT};
use tempfile::TempPath;
use tokio::{
    fs::{self, File},
    io::{AsyncReadExt, AsyncWriteExt},
    sync::Mutex,
    task::spawn_blocking,
};

use crate::{call::ExecutionId, services::Services};

const MOUNTS: [&str; 3] = ["/artifacts", "/context", "/scratch"];
const MAX_NAME_BYTES: usize = 255;
const MAX_PATH_BYTES: usize = 1024;
const MAX_FILENAME_CHARS: usize = 180;
/// Leaves room, within the file system's 255, for a number that makes the name unique.
const MAX_FILENAME_BYTES: usize = 240;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Node {
    File(u64),
    Folder,
}

pub struct Files {
    services: Arc<Services>,
    limits: Arc<Limits>,
    id: ExecutionId,
    artifacts: PathBuf,
    context: BTreeMap<String, PathBuf>,
    /// Set once the folder may exist.
    scratch: RefCell<Option<PathBuf>>,
    index: RefCell<BTreeMap<String, Node>>,
    bytes: Cell<u64>,
    downloads: Cell<u32>,
    /// Fair, so that calls which a script did not await still take effect in their order.
    turn: Mutex<()>,
}

fn denied(path: &str, why: &str) -> Fault {
    Fault::new(Code::FS_DENIED, format!("FS_DENIED: {path:.200} {why}"))
}

fn missing(path: &str) -> Fault {
    Fault::new(Code::ENOENT, format!("ENOENT: there is no file {path:.200}"))
}

fn disk_error(error: io::Error) -> Fault {
    let fault = Fault::new(Code::SYS_FAILED, format!("a file of the job's could not be used: {error}"));
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            Fault { message: format!("{fault}; make room on its disk"), ..fault }.caused_by(Cause::Fatal)
        }
        _ => fault,
    }
}

/// A path's place in the project, if it has one.
pub fn in_project(path: &str) -> Result<Option<String>, Fault> {
    let names = names_in(path);
    let is_inside = names.first() == Some(&&PROJECT_MOUNT[1..]);
    is_inside.then(|| fold(path).map(|_| names[1..].join("/"))).transpose()
}

fn names_in(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in path.split(['/', '\\']) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            "output" if names.is_empty() => names.push("artifacts"),
            "work" if names.is_empty() => names.push("scratch"),
            _ => names.push(name),
        }
    }
    names
}

/// The one spelling of a path, which is the root or lies in a mount. What is written to the project is an artifact.
fn fold(path: &str) -> Result<String, Fault> {
    let mut names = names_in(path);
    if names.first() == Some(&&PROJECT_MOUNT[1..]) {
        names[0] = "artifacts";
    }
    let folded = format!("/{}", names.join("/"));
    if names.first().is_some_and(|first| !MOUNTS.iter().any(|mount| mount[1..] == **first)) {
        Err(denied(path, "is outside the mounts; use /artifacts, /scratch or /context"))
    } else if folded.len() > MAX_PATH_BYTES
        || names.iter().any(|name| name.len() > MAX_NAME_BYTES || name.contains(char::is_control))
    {
        Err(denied(
            path,
            &format!("has a control character, a name over {MAX_NAME_BYTES} bytes or over {MAX_PATH_BYTES} in all"),
        ))
    } else {
        Ok(folded)
    }
}

fn writable(path: &str) -> Result<String, Fault> {
    let folded = fold(path)?;
    match folded.starts_with("/artifacts/") || folded.starts_with("/scratch/") {
        true => Ok(folded),
        false => Err(denied(path, "cannot be changed; use a path below /artifacts/ or /scratch/")),
    }
}

/// The last part of `name`, without what a file system could take amiss.
pub fn clean_filename(name: &str) -> Option<String> {
    let last = name.rsplit(['/', '\\']).next()?.trim();
    let safe = |c: char| if c.is_control() || "<>:\"?*|".contains(c) { '_' } else { c };
    let mut cleaned: String = last.chars().map(safe).take(MAX_FILENAME_CHARS).collect();
    cleaned.truncate(cleaned.floor_char_boundary(MAX_FILENAME_BYTES));
    (!cleaned.trim_matches('.').is_empty()).then_some(cleaned)
}

pub fn decode_base64(base64: &str) -> Result<Vec<u8>, Fault> {
    let compact: Vec<u8> = base64.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64_STANDARD.decode(compact).map_err(|why| Fault::bad_input(format!("`base64` is not base64: {why}")))
}

pub fn check_save_to(path: &str) -> Result<(), Fault> {
    let plain = !path.contains('\\') && !path.split('/').any(|name| name == "..");
    if plain && ["/artifacts/", "/scratch/"].iter().any(|mount| path.starts_with(mount)) && writable(path).is_ok() {
        return Ok(());
    }
    Err(Fault::bad_input(format!(
        "`saveTo` must be a path below /artifacts/ or /scratch/ with no '..', not {path:.200}"
    )))
}

impl Files {
    pub fn new(attempt: &Attempt, services: Arc<Services>, id: ExecutionId) -> Result<Self, Fault> {
        if attempt.artifacts_dir.exists() {
            std::fs::remove_dir_all(&attempt.artifacts_dir).map_err(disk_error)?;
        }
        let context: BTreeMap<_, _> =
            attempt.plan.context_files.iter().map(|(name, file)| (format!("/context/{name}"), file.clone())).collect();
        let given =
            context.iter().filter_map(|(path, file)| Some((path.clone(), Node::File(file.metadata().ok()?.len()))));
        let index = MOUNTS.iter().chain(&["/"]).map(|mount| (mount.to_string(), Node::Folder)).chain(given).collect();
        Ok(Self {
            services,
            limits: attempt.plan.limits.clone(),
            id,
            artifacts: attempt.artifacts_dir.clone(),
            context,
            scratch: RefCell::default(),
            index: RefCell::new(index),
            bytes: Cell::default(),
            downloads: Cell::default(),
            turn: Mutex::default(),
        })
    }

    fn on_disk(&self, folded: &str) -> Result<PathBuf, Fault> {
        if let Some(rest) = folded.strip_prefix("/artifacts/") {
            Ok(self.artifacts.join(rest))
        } else if let Some(rest) = folded.strip_prefix("/scratch/") {
            let scratch = self.services.workspace.place(&format!("job{}", self.id))?;
            Ok(self.scratch.borrow_mut().insert(scratch).join(rest))
        } else {
            self.context.get(folded).cloned().ok_or_else(|| missing(folded))
        }
    }

    fn node(&self, folded: &str) -> Option<Node> {
        self.index.borrow().get(folded).copied()
    }

    fn below(&self, folded: &str) -> Vec<(String, Node)> {
        let prefix = format!("{}/", folded.trim_end_matches('/'));
        let index = self.index.borrow();
        let inside = index.range(prefix.clone()..).take_while(|(path, _)| path.starts_with(&prefix));
        inside.filter(|(path, _)| *path != folded).map(|(path, node)| (path.clone(), *node)).collect()
    }

    pub fn artifacts(&self) -> Vec<PathBuf> {
        let files = self.below("/artifacts").into_iter().filter(|(_, node)| *node != Node::Folder);
        files.filter_map(|(path, _)| self.on_disk(&path).ok()).collect()
    }

    pub fn next_download_id(&self) -> u32 {
        self.downloads.update(|last| last + 1);
        self.downloads.get()
    }

    fn charge(&self, bytes: u64, freed: u64) -> Result<(), Fault> {
        let total = (self.bytes.get() + bytes).saturating_sub(freed);
        if total > self.limits.file_bytes {
            return Err(Fault::too_large("the job's files", self.limits.file_bytes()));
        }
        self.bytes.set(total);
        Ok(())
    }

    /// Checks that `folded` can become a file, or a folder, and gives the entries that this would add to the index.
    fn plan(&self, folded: &str, node: Node) -> Result<Vec<(String, Node)>, Fault> {
        let parents = folded.match_indices('/').skip(1).map(|(end, _)| (&folded[..end], Node::Folder));
        let mut added = Vec::new();
        for (path, wanted) in parents.chain([(folded, node)]) {
            match (self.node(path), wanted) {
                (Some(Node::File(_)), Node::Folder) => {
                    return Err(Fault::bad_input(format!("{path} is a file, not a folder")));
                }
                (Some(Node::Folder), Node::File(_)) => {
                    return Err(Fault::bad_input(format!("{path} is a folder, not a file")));
                }
                (Some(Node::Folder), Node::Folder) => {}
                _ => added.push((path.to_owned(), wanted)),
            }
        }
        let entries = self.index.borrow().len() - MOUNTS.len() - 1
            + added.iter().filter(|(path, _)| self.node(path).is_none()).count();
        if entries > self.limits.files().as_usize() {
            Err(Fault::too_large("the number of the job's files", self.limits.files()))
        } else {
            Ok(added)
        }
    }

    fn size_of(&self, folded: &str) -> u64 {
        if let Some(Node::File(size)) = self.node(folded) { size } else { 0 }
    }

    pub async fn list(&self, path: &str, is_shallow: bool) -> Result<Vec<String>, Fault> {
        let _turn = self.turn.lock().await;
        let folded = fold(path)?;
        let is_wanted = |path: &String| !is_shallow || !path[folded.len() + 1..].contains('/');
        Ok(self.below(&folded).into_iter().map(|(path, _)| path).filter(is_wanted).collect())
    }

    /// `None` for a folder.
    pub async fn size(&self, path: &str) -> Result<Option<u64>, Fault> {
        let _turn = self.turn.lock().await;
        match self.node(&fold(path)?).ok_or_else(|| missing(path))? {
            Node::File(size) => Ok(Some(size)),
            Node::Folder => Ok(None),
        }
    }

    pub async fn make_folder(&self, path: &str) -> Result<(), Fault> {
        let _turn = self.turn.lock().await;
        if self.node(&fold(path)?) != Some(Node::Folder) {
            let added = self.plan(&writable(path)?, Node::Folder)?;
            self.index.borrow_mut().extend(added);
        }
        Ok(())
    }

    pub async fn remove(&self, path: &str) -> Result<(), Fault> {
        let _turn = self.turn.lock().await;
        let folded = writable(path)?;
        let (node, on_disk) = (self.node(&folded).ok_or_else(|| missing(path))?, self.on_disk(&folded)?);
        for (path, _) in self.below(&folded).into_iter().chain([(folded, node)]) {
            self.charge(0, self.size_of(&path))?;
            self.index.borrow_mut().remove(&path);
        }
        match if node == Node::Folder { fs::remove_dir_all(on_disk).await } else { fs::remove_file(on_disk).await } {
            // A folder is made on disk only when a file is put in it.
            Err(error) if error.kind() != ErrorKind::NotFound => Err(disk_error(error)),
            _ => Ok(()),
        }
    }

    pub async fn read(&self, path: &str, limit: Limit) -> Result<Vec<u8>, Fault> {
        let _turn = self.turn.lock().await;
        let folded = fold(path)?;
        match self.node(&folded) {
            Some(Node::File(size)) if size > limit.value => {
                Err(Fault::too_large(&format!("the size of {folded}"), limit))
            }
            Some(Node::File(_)) => fs::read(self.on_disk(&folded)?).await.map_err(disk_error),
            Some(Node::Folder) => Err(Fault::bad_input(format!("{folded} is a folder; fs.readdir lists it"))),
            None => Err(missing(path)),
        }
    }

    /// Gives the folded path and the file's size.
    pub async fn write(&self, path: &str, bytes: Arc<[u8]>, append: bool) -> Result<(String, u64), Fault> {
        let _turn = self.turn.lock().await;
        let folded = writable(path)?;
        let before = self.size_of(&folded);
        let size = bytes.len() as u64 + if append { before } else { 0 };
        let (added, on_disk) = (self.plan(&folded, Node::File(size))?, self.on_disk(&folded)?);
        self.charge(size, before)?;
        self.index.borrow_mut().extend(added);
        let writing = spawn_blocking(move || {
            on_disk.parent().map(std::fs::create_dir_all).transpose()?;
            std::fs::File::options()
                .create(true)
                .write(true)
                .append(append)
                .truncate(!append)
                .open(on_disk)?
                .write_all(&bytes)
        });
        writing.await.map_err(io::Error::from).flatten().map_err(disk_error)?;
        Ok((folded, size))
    }

    /// Begins a file that takes its name only when it is whole.
    pub fn draft(&self, path: &str) -> Result<Draft<'_>, Fault> {
        let folded = writable(path)?;
        let mount = self.on_disk(if folded.starts_with("/scratch/") { "/scratch/" } else { "/artifacts/" })?;
        std::fs::create_dir_all(&mount).map_err(disk_error)?;
        let made = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(mount);
        let (file, temporary) = made.map_err(disk_error)?.into_parts();
        Ok(Draft { files: self, folded, file: File::from_std(file), temporary: Some(temporary), size: 0 })
    }

    pub async fn copy_in(&self, source: &Path, path: &str) -> Result<(String, u64), Fault> {
        let mut draft = self.draft(path)?;
        let (mut source, mut buffer) = (File::open(source).await.map_err(disk_error)?, vec![0; 256 << 10]);
        loop {
            match source.read(&mut buffer).await.map_err(disk_error)? {
                0 => return draft.keep(false).await,
                read => draft.write(&buffer[..read]).await?,
            }
        }
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        if let (Some(scratch), Ok(runtime)) = (self.scratch.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(|| std::fs::remove_dir_all(scratch));
        }
    }
}

/// Dropping it unfinished leaves nothing behind.
pub struct Draft<'a> {
    files: &'a Files,
    folded: String,
    file: File,
    temporary: Option<TempPath>,
    size: u64,
}

impl Draft<'_> {
    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.files.charge(bytes.len() as u64, 0)?;
        self.size += bytes.len() as u64;
        self.file.write_all(bytes).await.map_err(disk_error)
    }

    /// With `unique`, a name that is taken gets a number instead of being replaced.
    pub async fn keep(mut self, unique: bool) -> Result<(String, u64), Fault> {
        self.file.flush().await.map_err(disk_error)?;
        let files = self.files;
        let _turn = files.turn.lock().await;
        let dot = self
            .folded
            .rfind('.')
            .filter(|dot| !self.folded[*dot..].contains('/') && !self.folded[..*dot].ends_with('/'));
        let (stem, extension) = self.folded.split_at(dot.unwrap_or(self.folded.len()));
        let mut names = std::iter::once(self.folded.clone()).chain((1..).map(|n| format!("{stem} ({n}){extension}")));
        let folded = names.find(|name| !unique || files.node(name).is_none()).unwrap_or_default();
        let (added, on_disk) = (files.plan(&folded, Node::File(self.size))?, files.on_disk(&folded)?);
        on_disk.parent().map(std::fs::create_dir_all).transpose().map_err(disk_error)?;
        self.temporary
            .take()
            .map(|temporary| temporary.persist(on_disk))
            .transpose()
            .map_err(|error| disk_error(error.error))?;
        files.charge(0, files.size_of(&folded))?;
        files.index.borrow_mut().extend(added);
        Ok((folded, std::mem::take(&mut self.size)))
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        let _ = self.files.charge(0, self.size);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_fold_into_the_mounts_or_are_denied() {
        for (path, expected) in [
            ("/scratch/a/./b/../c", Some("/scratch/a/c")),
            ("artifacts\\a\\b.txt", Some("/artifacts/a/b.txt")),
            ("/output/a..b", Some("/artifacts/a..b")),
            ("work/output", Some("/scratch/output")),
            ("/../../scratch//x/", Some("/scratch/x")),
            ("/scratch/../../etc/passwd", None),
            ("/outputs/a", None),
            ("/scratch/a\0b", None),
        ] {
            assert_eq!(fold(path).ok().as_deref(), expected, "{path:?}");
        }
    }
}
