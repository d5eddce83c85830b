//! The project's files as specs see them. Without `--trust`, what they write goes to a folder that ends with the run.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    sync::OnceLock,
};

use parking_lot::Mutex;
use tabwarden_config::Limit;
use tabwarden_protocol::{Code, Fault, Pending, TestHost, is_packaged, json::Json};
use tempfile::TempDir;
use tokio::sync::{mpsc, oneshot};

use super::{baselines, find::Folders};

const MOST_REMOVED: usize = 10_000;

/// What a job has said of itself. It waits until `resume` is dropped.
pub struct Progress {
    pub job_id: String,
    pub json: Json,
    pub resume: oneshot::Sender<()>,
}

#[derive(Debug)]
pub struct ProjectHost {
    folders: Folders,
    /// `None` under `--trust`.
    overlay: Option<TempDir>,
    /// What the overlay hides of the project.
    removed: Mutex<BTreeSet<PathBuf>>,
    /// Known once the config has been read.
    pub test_dirs: OnceLock<Vec<PathBuf>>,
    progress: mpsc::Sender<Progress>,
}

fn denied(path: &str, why: &str) -> Fault {
    Fault::new(Code::FS_DENIED, format!("FS_DENIED: {path:.200} {why}"))
}

fn failure(path: &str) -> impl Fn(io::Error) -> Fault {
    move |error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => {
            Fault::new(Code::ENOENT, format!("ENOENT: there is no file {path:.200}"))
        }
        _ => Fault::new(Code::SYS_FAILED, format!("{path:.200} could not be used: {error}")),
    }
}

impl ProjectHost {
    pub fn new(folders: Folders, is_trusted: bool) -> io::Result<(Self, mpsc::Receiver<Progress>)> {
        let (overlay, (progress, heard)) = ((!is_trusted).then(tempfile::tempdir).transpose()?, mpsc::channel(1));
        Ok((Self { folders, overlay, removed: Mutex::default(), test_dirs: OnceLock::new(), progress }, heard))
    }

    /// The files that specs have written and the project has not got.
    pub fn diverted(&self) -> Vec<PathBuf> {
        let of = |overlay: &TempDir| {
            let entries = walkdir::WalkDir::new(overlay).sort_by_file_name().into_iter().flatten();
            let files = entries.filter(|entry| entry.file_type().is_file());
            files.filter_map(|file| Some(file.path().strip_prefix(overlay).ok()?.to_owned())).collect()
        };
        self.overlay.as_ref().map(of).unwrap_or_default()
    }

    fn overlaid(&self, path: &str) -> Option<PathBuf> {
        Some(self.overlay.as_ref()?.path().join(path)).filter(|own| own.exists())
    }

    fn in_project(&self, path: &str) -> Result<PathBuf, Fault> {
        let removed = self.removed.lock();
        if Path::new(path).ancestors().any(|above| removed.contains(above)) {
            return Err(failure(path)(ErrorKind::NotFound.into()));
        }
        self.folders.real(&self.folders.top.join(path)).ok_or_else(|| denied(path, "leads out of the project"))
    }

    fn may_read(&self, real: &Path) -> bool {
        let is_for_tests = self.test_dirs.get().is_some_and(|folders| folders.iter().any(|it| real.starts_with(it)))
            || is_packaged(&self.folders.name_of(real))
            || baselines::is_place_for_one(&self.folders, real);
        self.overlay.is_none() || is_for_tests && !self.folders.is_hidden(real)
    }

    fn readable(&self, path: &str) -> Result<PathBuf, Fault> {
        let real = self.in_project(path)?;
        real.metadata().map_err(failure(path))?;
        let why = "is hidden or outside testDir; if this project is yours, pass --trust";
        if self.may_read(&real) { Ok(real) } else { Err(denied(path, why)) }
    }

    fn writable(&self, path: &str) -> Result<PathBuf, Fault> {
        self.overlay.as_ref().map_or_else(|| self.in_project(path), |overlay| Ok(overlay.path().join(path)))
    }
}

impl TestHost for ProjectHost {
    fn read(&self, path: &str, limit: Limit) -> Result<Vec<u8>, Fault> {
        let file = self.overlaid(path).map_or_else(|| self.readable(path), Ok)?;
        match file.metadata().map_err(failure(path))? {
            found if !found.is_file() => Err(Fault::bad_input(format!("{path:.200} is not a file"))),
            found if found.len() > limit.value => Err(Fault::too_large(&format!("the size of {path:.200}"), limit)),
            _ => fs::read(file).map_err(failure(path)),
        }
    }

    fn write(&self, path: &str, bytes: &[u8], append: bool) -> Result<(), Fault> {
        let file = self.writable(path)?;
        let original = match append && self.overlay.is_some() && !file.exists() {
            true => {
                self.readable(path).map(Some).or_else(|it| if it.code == Code::ENOENT { Ok(None) } else { Err(it) })?
            }
            false => None,
        };
        let write = || {
            file.parent().map(fs::create_dir_all).transpose()?;
            original.map(|original| fs::copy(original, &file)).transpose()?;
            fs::File::options().create(true).write(true).append(append).truncate(!append).open(&file)?.write_all(bytes)
        };
        write().map_err(failure(path))
    }

    fn size(&self, path: &str) -> Result<Option<u64>, Fault> {
        let own = self.overlaid(path);
        let file = own.clone().map_or_else(|| self.in_project(path), Ok)?;
        let found = file.metadata().map_err(failure(path))?;
        Ok(found.is_file().then(|| if own.is_some() || self.may_read(&file) { found.len() } else { 0 }))
    }

    fn list(&self, path: &str) -> Result<Vec<String>, Fault> {
        let own = self.overlaid(path);
        let real = match self.readable(path) {
            Err(fault) if fault.code == Code::ENOENT && own.is_some() => None,
            real => Some(real?),
        };
        let mut names = BTreeSet::new();
        for folder in real.iter().chain(&own) {
            for entry in fs::read_dir(folder).map_err(failure(path))? {
                names.insert(entry.map_err(failure(path))?.file_name().to_string_lossy().into_owned());
            }
        }
        let is_there = |name: &String| {
            let inner = Path::new(path).join(name).to_string_lossy().into_owned();
            self.overlaid(&inner).is_some() || self.readable(&inner).is_ok()
        };
        Ok(names.into_iter().filter(is_there).collect())
    }

    fn make_folder(&self, path: &str) -> Result<(), Fault> {
        fs::create_dir_all(self.writable(path)?).map_err(failure(path))
    }

    fn remove(&self, path: &str) -> Result<(), Fault> {
        self.size(path)?;
        let Some((parent, name)) = Path::new(path).parent().zip(Path::new(path).file_name()) else {
            return Err(denied("the project's own folder", "cannot be removed"));
        };
        // A link is removed, and not what it leads to.
        let entry = self.writable(&parent.to_string_lossy())?.join(name);
        match entry.symlink_metadata() {
            Ok(found) if found.is_dir() => fs::remove_dir_all(entry).map_err(failure(path))?,
            Ok(_) => fs::remove_file(entry).map_err(failure(path))?,
            Err(_) => {}
        }
        if self.overlay.is_some() && self.in_project(path).is_ok_and(|real| real.exists()) {
            let mut removed = self.removed.lock();
            if removed.len() >= MOST_REMOVED {
                return Err(denied(path, &format!("is past {MOST_REMOVED} removed files; pass --trust")));
            }
            removed.insert(path.into());
        }
        Ok(())
    }

    fn report(&self, job_id: &str, json: Json) -> Pending<'_, ()> {
        let (job_id, (resume, resumed)) = (job_id.to_owned(), oneshot::channel());
        Box::pin(async move {
            if self.progress.send(Progress { job_id, json, resume }).await.is_ok() {
                let _ = resumed.await;
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tabwarden_config::Limits;

    use super::*;

    fn project(is_trusted: bool) -> (TempDir, ProjectHost) {
        let folder = tempfile::tempdir().unwrap();
        let outer = folder.path().canonicalize().unwrap();
        let top = outer.join("app");
        for name in
            ["../secret.txt", ".env", "keys.json", "e2e/a.csv", "e2e/.auth/user.json", "shots/screenshots/a.png"]
        {
            fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
            fs::write(top.join(name), name).unwrap();
        }
        symlink("../.env", top.join("e2e/env.txt")).unwrap();
        symlink(&outer, top.join("e2e/out")).unwrap();
        let folders = Folders { top: top.clone(), root: top.clone(), working: top.clone() };
        let (host, _) = ProjectHost::new(folders, is_trusted).unwrap();
        host.test_dirs.set(vec![top.join("e2e")]).unwrap();
        (folder, host)
    }

    fn read(host: &ProjectHost, path: &str) -> Result<String, Code> {
        let read = host.read(path, Limits::default().result_bytes());
        read.map(|bytes| String::from_utf8(bytes).unwrap()).map_err(|fault| fault.code)
    }

    #[test]
    fn without_trust_specs_read_their_own_folder_and_change_nothing() {
        let (folder, host) = project(false);
        for path in [".env", "keys.json", "e2e/.auth/user.json", "e2e/env.txt", "e2e/out/secret.txt"] {
            assert_eq!(read(&host, path), Err(Code::FS_DENIED), "{path}");
        }
        assert_eq!(read(&host, ".env.local"), Err(Code::ENOENT));
        assert!(read(&host, "shots/screenshots/a.png").is_ok());
        assert_eq!(host.list("e2e").unwrap(), ["a.csv"]);
        assert_eq!(host.write(".env", b"+", true).unwrap_err().code, Code::FS_DENIED);

        host.write("e2e/a.csv", b"+", true).unwrap();
        host.write("e2e/.auth/user.json", b"new", false).unwrap();
        assert_eq!(
            [read(&host, "e2e/a.csv"), read(&host, "e2e/.auth/user.json")],
            [Ok("e2e/a.csv+".into()), Ok("new".into())]
        );
        host.remove("e2e").unwrap();
        assert_eq!(read(&host, "e2e/a.csv"), Err(Code::ENOENT));
        assert_eq!(fs::read_to_string(folder.path().join("app/e2e/a.csv")).unwrap(), "e2e/a.csv");
    }

    #[test]
    fn with_trust_specs_have_the_project_and_no_more() {
        let (folder, host) = project(true);
        assert_eq!(read(&host, "e2e/env.txt"), Ok(".env".into()));
        assert_eq!(read(&host, "e2e/out/secret.txt"), Err(Code::FS_DENIED));
        assert_eq!(host.write("e2e/out/new.txt", b"", false).unwrap_err().code, Code::FS_DENIED);
        host.write("new/b.txt", b"b", false).unwrap();
        host.remove("e2e/env.txt").unwrap();
        assert!(["new/b.txt", ".env"].iter().all(|name| folder.path().join("app").join(name).exists()));
    }
}
