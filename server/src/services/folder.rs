//! `--services`: a folder whose files are services. Each change to a file becomes a version.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde_json::Value;
use tabwarden_jobs::{NewService, Store};
use tabwarden_protocol::{Program, json::to_json};
use tabwarden_sandbox::load_script;

use super::script_service;
use crate::{
    Hub, MAIN,
    refusal::{Refusal, Result},
};

const LOOK_AGAIN: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Folder {
    path: PathBuf,
    seen: Option<Vec<(PathBuf, Option<SystemTime>, u64)>>,
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl Folder {
    /// Loads the folder's services, and goes on looking for changes.
    pub async fn watch(path: PathBuf, hub: Arc<Hub>) -> Result<()> {
        let mut folder = Self { path, seen: None }.refreshed(&hub).await?;
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(LOOK_AGAIN).await;
                folder = folder.clone().refreshed(&hub).await.unwrap_or(folder);
            }
        });
        Ok(())
    }

    async fn refreshed(mut self, hub: &Arc<Hub>) -> Result<Self> {
        let (_turn, shared) = (hub.editing.lock().await, hub.clone());
        let refresh = move |store: &mut Store| {
            let unreadable =
                |error| Refusal::bad(format!("cannot read the services in {}: {error}", self.path.display()));
            let stamp = |path: PathBuf| path.metadata().ok().map(|file| (path, file.modified().ok(), file.len()));
            let mut files: Vec<_> =
                fs::read_dir(&self.path).map_err(unreadable)?.filter_map(|entry| stamp(entry.ok()?.path())).collect();
            files.sort();
            if self.seen.as_ref() != Some(&files) {
                shared.load_files(store, files.iter().map(|(path, ..)| &**path))?;
            }
            self.seen = Some(files);
            Ok(self)
        };
        hub.stores.with(refresh).await
    }
}

impl Hub {
    fn load_files<'a>(&self, store: &Store, files: impl Iterator<Item = &'a Path>) -> Result<()> {
        let (mut names, mut broken) = (BTreeSet::new(), BTreeSet::new());
        for path in files.filter(|path| !name_of(path).starts_with(['.', '_']) && !name_of(path).ends_with(".d.ts")) {
            let origin = format!("file {}", name_of(path));
            for service in self.read_file(path, &origin) {
                match service {
                    Ok(service) if !names.insert(service.name.clone()) => {
                        (self.options.say)(&format!(
                            "warning: {} is left out: another file has the service {}",
                            path.display(),
                            service.name
                        ));
                    }
                    Ok(service) => {
                        // An edit through the API stands until the file itself changes.
                        let last = store
                            .service_from_file(&service.name)?
                            .map(|last| (last.definition, to_json(&last.program).to_string()));
                        let is_same = last.is_some_and(|last| {
                            last == (service.definition.clone(), to_json(&service.program).to_string())
                        });
                        if !is_same || store.service_named(&service.name)?.is_none() {
                            store.save_service(&service)?;
                        }
                    }
                    Err(why) => {
                        broken.insert(origin.clone());
                        (self.options.say)(&format!(
                            "warning: {}: {why}; any earlier version stays in use",
                            path.display()
                        ));
                    }
                }
            }
        }
        for service in store.services()?.iter().filter(|service| !names.contains(&service.name)) {
            if let Some(last) = store.service_from_file(&service.name)?.filter(|last| !broken.contains(&last.origin)) {
                store.remove_service(service, &last.origin)?;
            }
        }
        Ok(())
    }

    fn read_file(&self, path: &Path, origin: &str) -> Vec<Result<NewService>> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("json") => {
                let text = fs::read_to_string(path).map_err(Refusal::bad);
                let parse =
                    |text: String| serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(Refusal::bad);
                match text.and_then(parse) {
                    Ok(Value::Array(entries)) => {
                        entries.into_iter().map(|entry| self.read_service(entry, MAIN, origin)).collect()
                    }
                    entry => vec![entry.and_then(|entry| self.read_service(entry, MAIN, origin))],
                }
            }
            Some("js" | "mjs" | "ts") => vec![self.read_script(path, origin)],
            _ => Vec::new(),
        }
    }

    fn read_script(&self, path: &Path, origin: &str) -> Result<NewService> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        NewService::check_name(&name).map_err(Refusal::bad)?;
        let program = load_script(path, &self.options.guest_exe, &self.limits)?;
        let source = if let Program::Script { entry, files, .. } = &program { files.get(entry) } else { None };
        let definition = script_service(&name, source.map_or("", String::as_str), None, None);
        Ok(NewService { name, owner: MAIN.into(), origin: origin.into(), definition, program: program.into() })
    }
}
