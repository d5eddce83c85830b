//! The supervisor's side of loading a script: it reads files, and a guest process says which. Source is never parsed here.

use std::{
    collections::BTreeMap,
    env,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    process::Child,
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::process::{Resource, getrlimit};
use tabwarden_config::Limits;
use tabwarden_protocol::{
    Code, Fault, Program,
    wire::{GuestFrame, MissingImport, SupervisorFrame, max_frame_bytes},
};

use crate::{guest_command, link::Link, script::names};

const CHECK_TIMEOUT: Duration = Duration::from_secs(30);

/// Reads the script at `path` and all that it imports, and has a guest process (the binary `exe`) check their syntax.
pub fn load_script(path: &Path, exe: &Path, limits: &Limits) -> Result<Program, Fault> {
    let mut sources = Sources::new(path, limits);
    sources.read(sources.entry.clone(), path)?;
    load(sources, exe, limits)
}

/// As [`load_script`], for a script that is on no disk. Its imports are found as if it were at `path`.
pub fn load_source(path: &Path, source: String, exe: &Path, limits: &Limits) -> Result<Program, Fault> {
    let mut sources = Sources::new(path, limits);
    sources.files.insert(sources.entry.clone(), source);
    load(sources, exe, limits)
}

fn load(mut sources: Sources<'_>, exe: &Path, limits: &Limits) -> Result<Program, Fault> {
    let mut checker = Checker::start(exe, limits)?;
    loop {
        let program = sources.program();
        if !sources.add(&checker.check(&program)?)? {
            return Ok(program);
        }
    }
}

/// Checks the syntax of a program that did not come from the disk, so that all its imports must be among its files.
pub fn check_program(program: &Program, exe: &Path, limits: &Limits) -> Result<(), Fault> {
    match Checker::start(exe, limits)?.check(program)?.iter().find(|import| !import.optional) {
        Some(import) => Err(cannot_import(import, "it is not among the script's files")),
        None => Ok(()),
    }
}

fn cannot_import(MissingImport { name, site, .. }: &MissingImport, reason: &str) -> Fault {
    Fault::bad_input(format!("cannot import {name}: {reason} ({site})"))
}

struct Checker {
    guest: Child,
    link: Link,
    limits: Arc<Limits>,
}

impl Checker {
    fn start(exe: &Path, limits: &Limits) -> Result<Self, Fault> {
        let mut guest = guest_command(exe).spawn().map_err(|error| {
            Fault::new(Code::GUEST_CRASHED, format!("cannot start {} to check the script: {error}", exe.display()))
        })?;
        let link = Link::new(guest.stdout.take().expect("piped"), guest.stdin.take().expect("piped"));
        Ok(Self { guest, link, limits: Arc::new(limits.clone()) })
    }

    fn check(&mut self, program: &Program) -> Result<Vec<MissingImport>, Fault> {
        let trouble = match self.ask(program) {
            Ok(Some(GuestFrame::Checked(checked))) => {
                return checked.map_err(|error| Fault::new(error.code, error.message));
            }
            Ok(None) => format!("took over {CHECK_TIMEOUT:?}"),
            Ok(Some(_)) | Err(_) => "crashed its process".to_owned(),
        };
        let advice =
            match [Resource::Data, Resource::As].map(|limit| getrlimit(limit).current).into_iter().flatten().min() {
                Some(bytes) => {
                    format!("memory is limited to {} MiB here, so raise `ulimit -d` and `ulimit -v`", bytes >> 20)
                }
                None => "it may be out of memory, or have code that is nested thousands of levels deep".to_owned(),
            };
        Err(Fault::new(Code::GUEST_CRASHED, format!("compiling the script {trouble}; {advice}")))
    }

    fn ask(&mut self, program: &Program) -> io::Result<Option<GuestFrame>> {
        self.link.queue(&SupervisorFrame::Load { program: Arc::new(program.clone()), limits: self.limits.clone() })?;
        self.link.queue(&SupervisorFrame::Check)?;
        self.link.receive(max_frame_bytes(&self.limits), Some(Instant::now() + CHECK_TIMEOUT))
    }
}

impl Drop for Checker {
    fn drop(&mut self) {
        // Both fail only if the guest process is already gone.
        let _ = self.guest.kill();
        let _ = self.guest.wait();
    }
}

/// The files read so far.
struct Sources<'a> {
    path: &'a Path,
    entry: String,
    files: BTreeMap<String, String>,
    bytes: u64,
    limits: &'a Limits,
}

impl<'a> Sources<'a> {
    fn new(path: &'a Path, limits: &'a Limits) -> Self {
        let entry = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { path, entry, files: BTreeMap::new(), bytes: 0, limits }
    }

    fn program(&self) -> Program {
        Program::Script { entry: self.entry.clone(), files: self.files.clone() }
    }

    /// Whether any file was new.
    fn add(&mut self, imports: &[MissingImport]) -> Result<bool, Fault> {
        let before = self.files.len();
        for import in imports {
            let found =
                ImportScope::of(self.path).map_err(|error| error.to_string()).and_then(|it| it.find(&import.name));
            match found {
                Ok((name, _)) if self.files.contains_key(&name) => {}
                Ok((name, path)) => self.read(name, &path)?,
                Err(_) if import.optional => {}
                Err(reason) => return Err(cannot_import(import, &reason)),
            }
        }
        Ok(self.files.len() > before)
    }

    fn read(&mut self, name: String, path: &Path) -> Result<(), Fault> {
        let room = self.limits.source_bytes - self.bytes;
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(room.saturating_add(1)).read_to_end(&mut bytes));
        let length = read.map_err(|error| Fault::bad_input(format!("cannot read {}: {error}", path.display())))? as u64;
        if length > room {
            return Err(Fault::too_large(&format!("the script, with {name},"), self.limits.source_bytes()));
        }
        let (source, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed {
            return Err(Fault::bad_input(format!("{} is not UTF-8 text; save it as UTF-8", path.display())));
        }
        self.bytes += length;
        self.files.insert(name, source.into_owned());
        Ok(())
    }
}

/// Where imports may come from. To import a file is to read it, and the script is not trusted.
struct ImportScope {
    /// The script's folder. JSON, which is where credentials tend to be, comes only from below it.
    folder: PathBuf,
    /// Code comes from below this: the working directory if the script is in it, else `folder`.
    project: PathBuf,
}

impl ImportScope {
    fn of(script: &Path) -> io::Result<Self> {
        let unsaved = |_| Ok::<_, io::Error>(script.parent().unwrap_or(script).canonicalize()?.join("unsaved"));
        let mut folder = script.canonicalize().or_else(unsaved)?;
        folder.pop();
        Ok(Self::new(folder, env::current_dir()?))
    }

    fn new(folder: PathBuf, working: PathBuf) -> Self {
        let project = if folder.starts_with(&working) && working.parent().is_some() { working } else { folder.clone() };
        Self { folder, project }
    }

    /// The name and real path of the file that `name` means, or why there is none.
    fn find(&self, name: &str) -> Result<(String, PathBuf), String> {
        let existing = |name: String| {
            let path = self.folder.join(&name).canonicalize().ok().filter(|path| path.is_file())?;
            Some((name, path))
        };
        let (name, path) = (names::candidates(name).into_iter().find_map(existing))
            .ok_or("there is no such .js, .ts or .json file; other files are read with fs, from /context")?;
        // A link is judged by what it points to.
        let target = path.to_string_lossy();
        let (root, rule) = if names::is_json(&target) {
            (&self.folder, "JSON must be in or below the script's folder")
        } else if names::is_code(&target) {
            (&self.project, "run tabwarden from a folder that holds both the script and this file")
        } else {
            return Err("it is a link to a file that is neither a script nor JSON".into());
        };
        let inside = path.strip_prefix(root).map_err(|_| format!("it is outside {}; {rule}", root.display()))?;
        // The folders that hold the script itself may have any names.
        let own = self.folder.strip_prefix(root).unwrap_or(root).iter().zip(inside).take_while(|(a, b)| a == b).count();
        if inside.iter().skip(own).any(|part| part.as_encoded_bytes().starts_with(b".")) {
            return Err("hidden files and folders cannot be imported".into());
        }
        Ok((name, path))
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    #[test]
    fn imports_reach_the_projects_code_and_the_scripts_json_only() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let files = "outside.js work/keys.json work/lib/index.ts work/.hidden/a.js work/.jobs/rows.json \
                     work/.jobs/.keys.json work/.jobs/notes.txt work/.jobs/near.ts";
        for file in files.split_whitespace().map(|file| root.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "1").unwrap();
        }
        let folder = root.join("work/.jobs");
        for (link, target) in [("far.js", "../../outside.js"), ("keys.js", "../keys.json"), ("text.js", "notes.txt")] {
            symlink(target, folder.join(link)).unwrap();
        }
        let reach = ImportScope::new(folder.clone(), root.join("work"));
        for (name, found) in [("near.js", "near.ts"), ("rows", "rows.json"), ("../lib", "../lib/index.ts")] {
            assert_eq!(reach.find(name).unwrap().0, found);
        }
        for (name, reason) in [
            ("../../outside.js", "run tabwarden from a folder"),
            ("far.js", "is outside"),
            ("../keys.json", "JSON must be in or below"),
            ("keys.js", "JSON must be in or below"),
            (".keys.json", "hidden"),
            ("../.hidden/a.js", "hidden"),
            ("notes.txt", "no such"),
            ("text.js", "neither a script nor JSON"),
        ] {
            assert!(reach.find(name).unwrap_err().contains(reason), "{name}");
        }
        assert!(ImportScope::new(folder, "/".into()).find("../lib").unwrap_err().contains("is outside"));
    }

    #[test]
    fn a_file_is_read_as_editors_save_it_and_within_the_limit() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let limits = Limits { source_bytes: 16, ..Limits::default() };
        let read = |bytes: &[u8]| {
            fs::write(file.path(), bytes).unwrap();
            let mut sources = Sources::new(file.path(), &limits);
            sources.read("script.js".into(), file.path()).map(|()| sources.files.into_values().collect::<String>())
        };
        assert_eq!(read(b"\xef\xbb\xbf'\xc3\xa9'").unwrap(), "'é'");
        assert_eq!(read(b"\xff\xfe'\0\xe9\0'\0").unwrap(), "'é'");
        assert!(read(b"'\xe9'").unwrap_err().message.contains("save it as UTF-8"));
        assert!(read(&[b' '; 16]).is_ok());
        let refused = read(&[b' '; 17]).unwrap_err();
        assert!(refused.code == Code::TOO_LARGE && refused.message.contains("source_bytes"));
    }
}
