//! What a job runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::json::Json;

/// Where a guest sees the project that its script is a part of.
pub const PROJECT_MOUNT: &str = "/project";

/// As its author wrote it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Program {
    /// `files` maps the name of `entry`, and of every file that it imports, to its source. Names are paths from the
    /// entry's folder.
    Script {
        entry: String,
        files: BTreeMap<String, String>,
        #[serde(default)]
        layout: Layout,
    },
    /// A step service whose graph has been checked.
    Service { name: String, definition: Json },
}

/// What the disk said of a script's files, so that running it needs no disk. A relative import needs none of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Layout {
    /// The entry's folder, from the top of the project.
    pub folder: String,
    /// By importer, then by specifier.
    pub imports: BTreeMap<String, BTreeMap<String, Resolved>>,
    /// The files whose `tsconfig.json` has `useDefineForClassFields` off.
    pub assigns_fields: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Resolved {
    File(String),
    /// A style sheet, or a module that a package's `browser` field turns off.
    Empty,
    /// Why it cannot be had.
    Refused(String),
}

/// Whether a script's file of this name belongs to an npm package.
pub fn is_packaged(name: &str) -> bool {
    name.split('/').any(|part| part == "node_modules")
}

impl Program {
    pub fn script(name: &str, source: &str) -> Self {
        Self::of_files(name, [(name.to_owned(), source.to_owned())].into())
    }

    /// A script whose imports are all relative.
    pub fn of_files(entry: &str, files: BTreeMap<String, String>) -> Self {
        Self::Script { entry: entry.to_owned(), files, layout: Layout::default() }
    }

    /// Puts its scripts in the place of those that a service's definition has.
    pub fn write_scripts_into(&self, written: &mut serde_json::Value) {
        match self {
            Self::Script { entry, files, .. } => written["script"] = files.get(entry).cloned().into(),
            Self::Service { definition, .. } => {
                let checked: serde_json::Value = serde_json::from_str(definition.get()).unwrap_or_default();
                let steps = written["steps"].as_array_mut().into_iter().flatten();
                for (step, checked) in steps.zip(checked["steps"].as_array().into_iter().flatten()) {
                    step["script"] = checked["script"].clone();
                }
            }
        }
    }
}
