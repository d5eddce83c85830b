//! The supervisor's side of loading a script: it reads files, and a guest process says what they import. Source is
//! never parsed here.

mod checker;
mod resolve;
mod scope;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    io::Read,
    mem,
    path::{Path, PathBuf},
};

use tabwarden_config::Limits;
use tabwarden_protocol::{Fault, Layout, Program, Resolved, wire::ImportRequest};

pub use self::scope::{PROJECT_FENCE, project_of};
use self::{checker::Checker, resolve::Resolver, scope::ImportScope};
use crate::script::names;

/// Reads the script at `path` and all that it imports, and has a guest process (the binary `exe`) check their syntax.
pub fn load_script(path: &Path, exe: &Path, limits: &Limits) -> Result<Program, Fault> {
    let source = decode(&read(path, limits.source_bytes)?, path).map_err(Fault::bad_input)?;
    let mut checker = Checker::start(exe, limits)?;
    let program = Sources::new(path, source, &[], limits)?.gather(&mut checker)?;
    checker.check(&program).map(|()| program)
}

/// Loads a script that is on no disk, as if it were at `path`. A file that cannot run throws when it is imported.
pub fn load_unchecked(
    path: &Path,
    source: String,
    json_folders: &[PathBuf],
    exe: &Path,
    limits: &Limits,
) -> Result<Program, Fault> {
    Sources::new(path, source, json_folders, limits)?.gather(&mut Checker::start(exe, limits)?)
}

/// Checks the syntax of a program that did not come from the disk, so that all its imports must be among its files.
pub fn check_program(program: &Program, exe: &Path, limits: &Limits) -> Result<(), Fault> {
    Checker::start(exe, limits)?.check(program)
}

/// One byte more than `room`, if there is more.
fn read(path: &Path, room: u64) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(room.saturating_add(1)).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| Fault::bad_input(format!("cannot read {}: {error}", path.display())))
}

fn decode(bytes: &[u8], path: &Path) -> Result<String, String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (source, _, false) => Ok(source.into_owned()),
        _ => Err(format!("{} is not UTF-8 text; save it as UTF-8", path.display())),
    }
}

/// The files read so far.
struct Sources<'a> {
    scope: ImportScope,
    resolver: Resolver,
    entry: String,
    files: BTreeMap<String, String>,
    /// Those whose imports are not yet known.
    unscanned: BTreeMap<String, String>,
    paths: HashMap<String, PathBuf>,
    layout: Layout,
    bytes: u64,
    limits: &'a Limits,
}

impl<'a> Sources<'a> {
    fn new(path: &Path, source: String, json_folders: &[PathBuf], limits: &'a Limits) -> Result<Self, Fault> {
        let scope = ImportScope::of(path, json_folders)
            .map_err(|error| Fault::bad_input(format!("cannot find the folder of {}: {error}", path.display())))?;
        let entry = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (layout, path) = (Layout { folder: scope.folder_in_project(), ..Layout::default() }, scope.path_of(&entry));
        let (files, unscanned, paths) = Default::default();
        let resolver = Resolver::new();
        let mut sources = Self { scope, resolver, entry, files, unscanned, paths, layout, bytes: 0, limits };
        sources.add(sources.entry.clone(), path, source)?;
        Ok(sources)
    }

    fn add(&mut self, name: String, path: PathBuf, source: String) -> Result<(), Fault> {
        self.bytes += source.len() as u64;
        if self.bytes > self.limits.source_bytes {
            return Err(Fault::too_large(&format!("the script, with {name},"), self.limits.source_bytes()));
        }
        if names::is_typescript(&name) && self.resolver.assigns_fields(&path) {
            self.layout.assigns_fields.insert(name.clone());
        }
        self.paths.insert(name.clone(), path);
        self.unscanned.insert(name, source);
        Ok(())
    }

    fn gather(mut self, checker: &mut Checker) -> Result<Program, Fault> {
        while !self.unscanned.is_empty() {
            let wave = mem::take(&mut self.unscanned);
            let mut found = checker.scan(&self.entry, wave.clone())?;
            for importer in wave.keys() {
                for request in found.remove(importer).unwrap_or_default() {
                    let resolved = self.follow(importer, &request)?;
                    self.layout.imports.entry(importer.clone()).or_default().insert(request.specifier, resolved);
                }
            }
            self.files.extend(wave);
        }
        Ok(Program::Script { entry: self.entry, files: self.files, layout: self.layout })
    }

    fn follow(&mut self, importer: &str, request: &ImportRequest) -> Result<Resolved, Fault> {
        let (name, path) = match self.find(importer, request) {
            Ok(Some(found)) => found,
            Ok(None) => return Ok(Resolved::Empty),
            Err(reason) => return Ok(Resolved::Refused(reason)),
        };
        if !self.paths.contains_key(&name) {
            let room = self.limits.source_bytes - self.bytes;
            let bytes = read(&path, room)?;
            match decode(&bytes, &path) {
                Ok(source) => self.add(name.clone(), path, source)?,
                Err(reason) => return Ok(Resolved::Refused(reason)),
            }
        }
        Ok(Resolved::File(name))
    }

    /// The name and real path of the file that is meant, if it has anything to run.
    fn find(&self, importer: &str, request: &ImportRequest) -> Result<Option<(String, PathBuf)>, String> {
        let importer = &self.paths[importer];
        let Some(path) = self.resolver.resolve(importer, request)? else { return Ok(None) };
        Ok(Some((self.scope.admit(&path, importer)?, path)))
    }
}
