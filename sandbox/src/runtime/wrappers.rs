//! The ES modules that are made for a script: one through which it imports each module of another kind, and one that
//! gives each of its files `require` and the like.

use serde::{Deserialize, Serialize};

use super::modules::INTERNAL;
use crate::script::{Kind, Script, Target, quoted};

const FOLDER: &str = "wrapper/";

/// It is written into the module's name.
#[derive(Serialize, Deserialize)]
pub enum Wrapper {
    /// With `is_whole` the default export is `module.exports`, even if that was compiled from an ES module.
    Named {
        target: Target,
        is_whole: bool,
    },
    Star(Target),
    /// For the file of this name.
    Scope(String),
}

impl Wrapper {
    pub fn name(&self) -> String {
        format!("{INTERNAL}{FOLDER}{}", serde_json::json!(self))
    }

    pub fn at(path: &str) -> Option<Self> {
        serde_json::from_str(path.strip_prefix(FOLDER)?).ok()
    }

    pub fn source(&self, script: &Script) -> String {
        let import = |name| format!("import {{ {name} }} from '{INTERNAL}core/require.js';\n");
        let (target, is_whole, names) = match self {
            Self::Named { target, is_whole } => (target, *is_whole, script.wanted.get(target)),
            Self::Star(target) => (target, false, script.starred.get(target)),
            Self::Scope(file) => {
                let names = "self, require, module, exports, __dirname, __filename, __decorating";
                return format!("{}export const {{ {names} }} = scopeOf({});", import("scopeOf"), quoted(file));
            }
        };
        let mut source =
            import("imported") + &format!("const it = imported({}, {is_whole});\n", serde_json::json!(target));
        if target.kind == Kind::Node {
            source += &format!("export * from '{INTERNAL}{}';\n", target.name);
        }
        let is_own = |name: &&String| !["default", "then", "__namespace", "__esModule"].contains(&name.as_str());
        for (number, name) in names.into_iter().flatten().filter(is_own).map(|name| quoted(name)).enumerate() {
            source += &format!("const __{number} = it.member({name}); export {{ __{number} as {name} }};\n");
        }
        if let Self::Named { .. } = self {
            // By `then`, an `import()` gives every name, and not only those that some file spells out.
            source +=
                "export default it.value; export const __namespace = it.namespace, then = use => use(__namespace);";
        }
        source
    }
}
