//! One file, as QuickJS gets it.

use std::collections::BTreeSet;

use oxc_span::Span;
use serde::de::IgnoredAny;
use tabwarden_protocol::wire::ScriptError;

use super::{
    Kind,
    edits::{Edits, quoted},
    lines::LineMap,
    syntax::{Parsed, Problem},
};

/// The specifier under which an ES module gets its `require`, `__dirname` and the like.
pub const SCOPE: &str = "tabwarden:scope";

/// The outer function leaves the script free to declare its own `module`. `__end` tells no `return` from `return;`.
const BODY: [&str; 2] = ["export const __body = (module, exports, __end) => async function () {", "\n;return __end};"];

const COMMON_JS: [&str; 2] =
    ["(({ self, __decorating }) => function (exports, require, module, __filename, __dirname) {", "\n})"];

pub struct Unit {
    pub kind: Kind,
    pub code: String,
    pub lines: LineMap,
    pub exports: BTreeSet<String>,
    /// Why it cannot run: its own fault, or that of a file that it imports.
    pub problem: Option<ScriptError>,
}

pub fn kind_of(parsed: &Parsed, is_entry: bool) -> Kind {
    let uses_exports = parsed.free_names.iter().any(|name| ["module", "exports"].contains(name));
    match parsed.is_module {
        false => Kind::CommonJs,
        true if uses_exports && !parsed.has_exports && !is_entry => Kind::Mixed,
        true => Kind::Module,
    }
}

impl Unit {
    fn new(kind: Kind, [before, after]: [&str; 2], code: &str, lines: LineMap) -> Self {
        let (code, lines) = ([before, code, after].concat(), lines.indented(before.len()));
        Self { kind, code, lines, exports: BTreeSet::new(), problem: None }
    }

    /// An entry that is the body of a function, and imports nothing.
    pub fn plain(source: &str) -> Self {
        Self::new(Kind::Module, BODY, source, LineMap::identity(source))
    }

    pub fn broken(problem: ScriptError) -> Self {
        Self { problem: Some(problem), ..Self::new(Kind::Module, ["", ""], "", LineMap::identity("")) }
    }

    pub fn json(name: &str, source: &str) -> Self {
        match serde_json::from_str::<IgnoredAny>(source) {
            Ok(_) => Self::new(Kind::Json, ["", ""], source, LineMap::identity("")),
            Err(error) => {
                Self::broken(Problem::syntax(format!("not JSON: {error}"), error.line().max(1)).in_file(name))
            }
        }
    }

    /// `changes` are to its `import` and `export` statements. `wanted` are the names that any file imports.
    pub fn of(parsed: Parsed, changes: Vec<(Span, String)>, is_entry: bool, wanted: &BTreeSet<String>) -> Self {
        let kind = kind_of(&parsed, is_entry);
        let Parsed { code, lines, exports, exported_types, mut free_names, declarations, has_exports, .. } = parsed;
        if kind == Kind::CommonJs {
            return Self::new(kind, COMMON_JS, &code, lines);
        }
        let mut edits = Edits::default();
        let mut unit = if is_entry && !has_exports {
            free_names.retain(|name| !["module", "exports"].contains(name));
            // Imports may follow the code that uses them, which keeps every line where it was.
            let mut lifted = BODY[1].to_owned();
            for range in declarations {
                let (span, mut own) = (Span::new(range.start as u32, range.end as u32), Edits::default());
                for (at, text) in changes.iter().filter(|(at, _)| span.contains_inclusive(*at)) {
                    own.replace(at.move_left(span.start), text);
                }
                lifted.extend(["\n", &own.apply(&code[range])]);
                edits.replace(span, ";");
            }
            Self::new(kind, [BODY[0], &lifted], &edits.apply(&code), lines)
        } else {
            changes.into_iter().for_each(|(at, text)| edits.replace(at, text));
            Self { exports, ..Self::new(kind, ["", ""], &edits.apply(&code), lines) }
        };
        if !free_names.is_empty() {
            unit.code += &format!("\nimport {{ {} }} from '{SCOPE}';", free_names.join(", "));
        }
        // TypeScript lets a file pass on a type with no word that it is one.
        let types = exported_types.into_iter().filter(|name| wanted.contains(name) && !is_entry);
        unit.code += &exporting_nothing(types);
        unit
    }

    /// A module that has this one's names, and throws.
    pub fn throwing(&self, ScriptError { code, message, .. }: &ScriptError) -> String {
        let (message, code) = (quoted(message), quoted(&code.0));
        let error = format!("Object.assign(new Error({message}), {{ code: {code}, stack: '' }})");
        format!("throw {error};{}", exporting_nothing(self.exports.iter().cloned()))
    }
}

fn exporting_nothing(names: impl Iterator<Item = String>) -> String {
    let names: Vec<_> = names.map(|name| format!("__nothing as {}", quoted(&name))).collect();
    if names.is_empty() { String::new() } else { format!("\nvar __nothing; export {{ {} }};", names.join(", ")) }
}
