//! A user's files, and what becomes of them before QuickJS sees them: each is made an ES module or a CommonJS function,
//! with its lines where they were or a map back to them.

mod built_in;
mod common_js;
mod decorators;
mod edits;
mod fields;
mod lines;
mod link;
pub mod names;
mod syntax;
mod typescript;
mod unit;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use serde::{Deserialize, Serialize};
use tabwarden_protocol::{
    Layout, PROJECT_MOUNT, Resolved, is_packaged,
    wire::{ImportRequest, ScriptError},
};

use self::{
    built_in::{API_MODULE, built_in, lacking},
    syntax::Use,
};
pub use self::{
    edits::quoted,
    link::STAR,
    unit::{SCOPE, Unit},
};

/// Among the names that are imported from a module, all of them.
pub const EVERY_NAME: &str = "*";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    Module,
    CommonJs,
    /// It has `import` statements, and exports through `module.exports`.
    Mixed,
    Json,
    /// An ES module of ours.
    Own,
    /// A module of ours, whose default export is what `require` gives.
    Node,
    /// A module of Node's that we do not have.
    Lacking,
    Empty,
}

impl Kind {
    /// Whether an ES module can import it as it is. Any other needs a wrapper that names its exports.
    pub fn is_module(self) -> bool {
        matches!(self, Self::Module | Self::Own)
    }
}

/// What a specifier means.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Target {
    pub kind: Kind,
    pub name: String,
}

#[derive(Default)]
pub struct Script {
    pub entry: String,
    layout: Layout,
    units: BTreeMap<String, Unit>,
    /// The names that ES modules import from each module.
    pub wanted: BTreeMap<Target, BTreeSet<String>>,
    /// The names that `export *` passes on from each CommonJS module.
    pub starred: BTreeMap<Target, BTreeSet<String>>,
    /// The packages that are sure to be imported, in their order.
    pub packages: Vec<Target>,
    /// The first fault in the user's own files, or in what they are sure to import.
    pub problem: Option<ScriptError>,
}

/// What each file asks for that may be on the disk.
pub fn scan(entry: &str, files: &BTreeMap<String, String>) -> BTreeMap<String, Vec<ImportRequest>> {
    let requests = |(name, source): (&String, &String)| {
        let imports = syntax::parse(name, &clean(source), name == entry, false).ok()?.imports;
        let by_specifier: BTreeMap<_, _> =
            imports.into_iter().rev().map(|it| (it.specifier, matches!(it.usage, Use::Require { .. }))).collect();
        let requests = by_specifier.into_iter().filter(|(specifier, _)| built_in(specifier).is_none());
        Some((
            name.clone(),
            requests.map(|(specifier, is_required)| ImportRequest { specifier, is_required }).collect(),
        ))
    };
    files.iter().filter(|(name, _)| !names::is_json(name)).filter_map(requests).collect()
}

impl Script {
    /// The entry taken for the body of a function, which is what most are. `None` if it needs a parser of its own.
    pub fn plain(entry: &str, files: &BTreeMap<String, String>) -> Option<Self> {
        let source = clean(files.get(entry)?);
        let needs_parser = ["import", "require", "__dirname", "__filename"].iter().any(|word| source.contains(word));
        (!needs_parser && !names::is_typescript(entry) && !source.trim().is_empty()).then(|| Self {
            entry: entry.to_owned(),
            units: [(entry.to_owned(), Unit::plain(&source))].into(),
            ..Self::default()
        })
    }

    pub fn resolve(&self, importer: &str, specifier: &str) -> Result<Target, String> {
        resolve(&self.layout, importer, specifier, |name| self.units.get(name).map(|unit| unit.kind))
    }

    pub fn units(&self) -> impl Iterator<Item = (&str, &Unit)> {
        self.units.iter().map(|(name, unit)| (name.as_str(), unit))
    }

    pub fn unit(&self, name: &str) -> Option<&Unit> {
        self.units.get(name)
    }

    /// Where the guest sees a file.
    pub fn path_of(&self, name: &str) -> String {
        format!("/{}", names::join(&format!("{PROJECT_MOUNT}/{}/", self.layout.folder)[1..].replace("//", "/"), name))
    }

    /// The innermost `file:line` of a QuickJS stack trace that the user wrote: one in a file of this script that is no package's, or in
    /// code compiled under any other name that does not start with `internal`.
    pub fn locate(&self, stack: &str, internal: &str) -> Option<String> {
        stack.lines().find_map(|frame| {
            // "at function (file:line:column)", or for a syntax error "at file:line:column".
            let frame = frame.trim().strip_prefix("at ")?;
            let place = match frame.strip_suffix(')') {
                Some(call) => call.split_once(" (")?.1,
                None => frame,
            };
            let (place, column) = place.rsplit_once(':')?;
            let (file, line) = place.rsplit_once(':')?;
            let (line, column) = (line.parse().ok()?, column.parse().ok()?);
            match self.units.get(file) {
                Some(_) if is_packaged(file) => None,
                Some(unit) => Some(format!("{file}:{}", unit.lines.original(line, column))),
                None if file.contains(internal) || file.ends_with("<input>") => None,
                None => Some(format!("{file}:{line}")),
            }
        })
    }
}

fn resolve(
    layout: &Layout,
    importer: &str,
    specifier: &str,
    kind_of: impl Fn(&str) -> Option<Kind>,
) -> Result<Target, String> {
    if let Some(target) = built_in(specifier) {
        return Ok(target);
    }
    let file = |name: String| Some(Target { kind: kind_of(&name)?, name });
    let unknown = "it is not among the script's files, which are those that an import names with a plain string";
    let (found, reason) = match layout.imports.get(importer).and_then(|imports| imports.get(specifier)) {
        Some(Resolved::File(name)) => (file(name.clone()), unknown),
        Some(Resolved::Empty) => (Some(Target { kind: Kind::Empty, name: String::new() }), unknown),
        Some(Resolved::Refused(reason)) => (lacking(specifier), reason.as_str()),
        None if names::is_relative(specifier) => {
            (names::candidates(&names::join(importer, specifier)).into_iter().find_map(file), unknown)
        }
        None => (lacking(specifier), unknown),
    };
    found.ok_or_else(|| format!("cannot import '{specifier:.200}': {reason}"))
}

/// `source` without what only the start of a file may hold: a byte order mark and a `#!` line.
fn clean(source: &str) -> Cow<'_, str> {
    let source = source.trim_start_matches('\u{feff}');
    source.strip_prefix("#!").map_or(source.into(), |rest| format!("//{rest}").into())
}
