//! A user's files, and what becomes of them before QuickJS sees them: each is made an ES module, with its lines
//! where they were or a map back to them.

mod lines;
pub mod names;
mod syntax;
mod typescript;

use std::collections::{BTreeMap, BTreeSet};

use serde::de::IgnoredAny;
use tabwarden_protocol::{
    Code,
    wire::{MissingImport, ScriptError},
};

use self::{
    lines::LineMap,
    syntax::{Import, Parsed, Problem},
};

/// The bare specifier under which a script may import its globals.
pub const API_MODULE: &str = "tabwarden";

/// Among the names that are imported from a module, all of them.
pub const EVERY_NAME: &str = "*";

#[derive(Default)]
pub struct Script {
    pub entry: String,
    units: BTreeMap<String, Unit>,
    pub missing: Vec<MissingImport>,
    /// What the files import from `API_MODULE`. Exporting only these leaves the other façades unloaded.
    pub api_names: BTreeSet<String>,
}

struct Unit {
    code: String,
    lines: LineMap,
    /// It exports through `module.exports`, whose names only its importers tell.
    common_js: bool,
}

/// Says why a built-in module, or a name in it, cannot be imported.
pub type BuiltInCheck = fn(specifier: &str, names: &[String]) -> Result<(), String>;

impl Script {
    /// The entry taken for the body of a function, which is what most are. `None` if it needs a parser of its own.
    pub fn plain(entry: &str, files: &BTreeMap<String, String>) -> Option<Self> {
        let source = clean(files.get(entry)?);
        if names::is_typescript(entry)
            || source.contains("import")
            || source.contains("require")
            || source.trim().is_empty()
        {
            return None;
        }
        let unit = Unit::wrap(BODY, &source, "", LineMap::identity(&source));
        Some(Self { entry: entry.to_owned(), units: [(entry.to_owned(), unit)].into(), ..Self::default() })
    }

    pub fn parse(entry: &str, files: &BTreeMap<String, String>, check: BuiltInCheck) -> Result<Self, ScriptError> {
        if files.get(entry).is_none_or(|source| clean(source).trim().is_empty()) {
            let message = format!("{entry} is empty; a script is the body of an async function, as in `return 1`");
            return Err(ScriptError { code: Code::BAD_INPUT, message, location: None });
        }
        let mut script = Self { entry: entry.to_owned(), ..Self::default() };
        let mut imports = Vec::new();
        for (name, source) in files {
            let (unit, found) = Unit::parse(name, &clean(source), name == entry).map_err(|it| it.in_file(name))?;
            script.units.insert(name.clone(), unit);
            imports.extend(found.into_iter().map(|import| (name, import)));
        }
        let mut wanted = BTreeMap::<String, BTreeSet<String>>::new();
        for (importer, Import { specifier, names, line, dynamic }) in imports {
            if !names::is_relative(&specifier) {
                match check(&specifier, &names) {
                    Ok(()) if specifier == API_MODULE => script.api_names.extend(names),
                    Err(message) if !dynamic => return Err(Problem { message, line }.in_file(importer)),
                    _ => {}
                }
            } else if let Some(name) = script.resolve(importer, &specifier) {
                wanted.entry(name).or_default().extend(names);
            } else {
                let (name, site) = (names::join(importer, &specifier), format!("{importer}:{line}"));
                script.missing.push(MissingImport { name, site, optional: dynamic });
            }
        }
        for (name, unit) in script.units.iter_mut().filter(|(_, unit)| unit.common_js) {
            unit.export_from_common_js(wanted.remove(name).unwrap_or_default());
        }
        Ok(script)
    }

    /// The file that a relative `specifier` in `importer` means.
    pub fn resolve(&self, importer: &str, specifier: &str) -> Option<String> {
        names::candidates(&names::join(importer, specifier)).into_iter().find(|name| self.units.contains_key(name))
    }

    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        self.units.keys().map(String::as_str)
    }

    pub fn code(&self, name: &str) -> Option<&str> {
        Some(&self.units.get(name)?.code)
    }

    /// The innermost `file:line` of a QuickJS stack trace that the user wrote: one in a file of this script, or in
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
                Some(unit) => Some(format!("{file}:{}", unit.lines.original(line, column))),
                None if file.contains(internal) || file.ends_with("<input>") => None,
                None => Some(format!("{file}:{line}")),
            }
        })
    }
}

/// The outer function leaves the script free to declare its own `module`. `__end` tells no `return` from `return;`.
const BODY: [&str; 2] = ["export const __body = (module, exports, __end) => async function () {", "\n;return __end};"];

const COMMON_JS: [&str; 2] = [
    "const __module = { exports: {} }; await ((module, exports) => async function () {",
    "\n})(__module, __module.exports)(); export default __module.exports; export const __whole = __module.exports;",
];

impl Unit {
    /// `imports` may follow the code that uses them, which keeps every line where it was.
    fn wrap([before, after]: [&str; 2], code: &str, imports: &str, lines: LineMap) -> Self {
        Self { code: [before, code, after, imports].concat(), lines: lines.indented(before.len()), common_js: false }
    }

    fn parse(name: &str, source: &str, is_entry: bool) -> Result<(Self, Vec<Import>), Problem> {
        if names::is_json(name) && !is_entry {
            return Ok((Self::json(source)?, Vec::new()));
        }
        let parsed = syntax::parse(source, names::is_typescript(name))?;
        let common_js = !is_entry && !parsed.has_exports && parsed.code.contains("exports");
        let wrapper = if common_js { Some(COMMON_JS) } else { (is_entry && !parsed.has_exports).then_some(BODY) };
        let Parsed { code, lines, imports, declarations, required, .. } = parsed;
        let mut unit = match wrapper {
            Some(wrapper) => {
                let (body, declarations) = syntax::lift_out(&code, &declarations);
                Self { common_js, ..Self::wrap(wrapper, &body, &declarations, lines) }
            }
            None => Self { code, lines, common_js },
        };
        unit.import_what_is_required(required);
        Ok((unit, imports))
    }

    /// `require` gives modules that were imported ahead of the file, as `import` statements are.
    fn import_what_is_required(&mut self, specifiers: BTreeSet<String>) {
        let mut modules = String::new();
        for (n, specifier) in specifiers.into_iter().map(serde_json::Value::from).enumerate() {
            self.code += &format!("\nimport * as __required{n} from {specifier};");
            modules += &format!("{specifier}: __required{n}, ");
        }
        if !modules.is_empty() {
            self.code +=
                &format!("\nfunction require(name) {{ const it = {{ {modules}}}[name]; return it.__whole ?? it; }}");
        }
    }

    fn json(source: &str) -> Result<Self, Problem> {
        serde_json::from_str::<IgnoredAny>(source)
            .map_err(|error| Problem::syntax(format!("not JSON: {error}"), error.line().max(1)))?;
        let code =
            format!("export const __whole = JSON.parse({}); export default __whole;", serde_json::Value::from(source));
        Ok(Self { code, lines: LineMap::identity(""), common_js: false })
    }

    fn export_from_common_js(&mut self, names: BTreeSet<String>) {
        for (n, name) in names.into_iter().filter(|name| name != "default" && name != EVERY_NAME).enumerate() {
            let name = serde_json::Value::from(name);
            self.code += &format!("\nconst __{n} = __module.exports[{name}]; export {{ __{n} as {name} }};");
        }
    }
}

/// `source` without what only the start of a file may hold: a byte order mark and a `#!` line.
fn clean(source: &str) -> String {
    let source = source.trim_start_matches('\u{feff}');
    source.strip_prefix("#!").map_or_else(|| source.to_owned(), |rest| format!("//{rest}"))
}
