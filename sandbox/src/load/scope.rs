//! Where imports may come from. To import a file is to read it, and the script is not trusted.

use std::{
    env, io,
    path::{Path, PathBuf},
};

use tabwarden_protocol::is_packaged;

use crate::script::names;

/// What marks the top of a repository.
const TOP_MARKS: [&str; 2] = [".git", "pnpm-workspace.yaml"];
/// A folder with this file is a whole project, whatever lies around it.
pub const PROJECT_FENCE: &str = ".tabwarden-project";

/// The repository that holds `folder`, a real path; or the working folder, if that holds more; or else `folder`.
pub fn project_of(folder: &Path) -> io::Result<PathBuf> {
    Ok(top_of(folder, &env::current_dir()?, env::home_dir().as_deref()))
}

pub(super) fn top_of(folder: &Path, working: &Path, home: Option<&Path>) -> PathBuf {
    let above = || folder.ancestors().filter(|above| above.parent().is_some());
    if let Some(fenced) = above().find(|above| above.join(PROJECT_FENCE).exists()) {
        return fenced.to_owned();
    }
    // Some keep their home folder in Git.
    let is_top = |above: &&Path| Some(*above) != home && TOP_MARKS.iter().any(|mark| above.join(mark).exists());
    let tops = [above().find(is_top), above().find(|above| *above == working)];
    tops.into_iter().flatten().min_by_key(|top| top.components().count()).unwrap_or(folder).to_owned()
}

pub struct ImportScope {
    /// The script's.
    pub folder: PathBuf,
    pub project: PathBuf,
    /// JSON is where credentials tend to be, so it comes only from these, from below `folder` and from packages.
    pub json_folders: Vec<PathBuf>,
}

impl ImportScope {
    pub fn of(script: &Path, json_folders: &[PathBuf]) -> io::Result<Self> {
        let unsaved = |_| Ok::<_, io::Error>(script.parent().unwrap_or(script).canonicalize()?.join("unsaved"));
        let mut folder = script.canonicalize().or_else(unsaved)?;
        folder.pop();
        Ok(Self { project: project_of(&folder)?, folder, json_folders: json_folders.to_vec() })
    }

    pub fn folder_in_project(&self) -> String {
        self.folder.strip_prefix(&self.project).unwrap_or(&self.folder).to_string_lossy().into_owned()
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The name of the file at a real `path`, or why `importer` may not have it.
    pub fn admit(&self, path: &Path, importer: &Path) -> Result<String, String> {
        let shared = self.folder.iter().zip(path).take_while(|(own, other)| own == other).count();
        // The folders that hold the script itself may have any names.
        let below: Vec<_> = path.iter().skip(shared).map(|part| part.to_string_lossy()).collect();
        let name = "../".repeat(self.folder.iter().count() - shared) + &below.join("/");
        if !path.starts_with(&self.project) {
            let project = self.project.display();
            return Err(format!(
                "it is outside {project}; run tabwarden from a folder that holds both the script and it"
            ));
        }
        // Package managers keep their stores in such folders as node_modules/.pnpm.
        let is_hidden = |at: &usize| below[*at].starts_with('.') && (*at == 0 || below[at - 1] != "node_modules");
        if (0..below.len()).any(|at| is_hidden(&at)) {
            return Err("hidden files and folders cannot be imported".into());
        }
        if names::is_code(&name) {
            return Ok(name);
        }
        if !names::is_json(&name) {
            return Err(match names::extension(&name) {
                "node" | "wasm" => "it is compiled code, and only JavaScript runs here".into(),
                _ => "it is neither a script nor JSON; other files are read with fs".into(),
            });
        }
        let is_near = path.starts_with(&self.folder) || is_packaged(&name) || path.ends_with("package.json");
        let is_granted = self.json_folders.iter().any(|folder| path.starts_with(folder));
        if is_near || is_granted || self.is_within_other_package(path, importer) {
            return Ok(name);
        }
        Err(format!("JSON must be in or below {}, or in the package that imports it", self.folder.display()))
    }

    /// Whether both are in one package of a workspace, which is not the script's.
    fn is_within_other_package(&self, path: &Path, importer: &Path) -> bool {
        let package = importer.ancestors().find(|folder| folder.join("package.json").is_file());
        package.is_some_and(|package| path.starts_with(package) && !self.folder.starts_with(package))
    }
}
