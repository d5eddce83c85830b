//! `--watch`: noticing changes, and which specs they concern.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use tabwarden_protocol::{Program, Resolved, is_packaged};
use tokio::time::{Instant, sleep};

use super::find::Folders;

const LOOK_AGAIN: Duration = Duration::from_millis(250);

type Stamps = BTreeMap<String, Option<(SystemTime, u64)>>;

/// What the last round has shown of the suite.
#[derive(Default)]
pub struct Watched {
    /// Each with whether `.gitignore` counts there.
    test_dirs: BTreeSet<(PathBuf, bool)>,
    /// By file: those that import it.
    importers: BTreeMap<String, BTreeSet<String>>,
    stamps: Stamps,
}

impl Watched {
    pub fn add_folder(&mut self, folders: &Folders, folder: PathBuf, respects_git_ignore: bool) {
        self.test_dirs.insert((folder, respects_git_ignore));
        self.stamp_new(folders);
    }

    pub fn add_program(&mut self, folders: &Folders, program: &Program) {
        let Program::Script { layout, .. } = program else { return };
        for (importer, imports) in &layout.imports {
            for resolved in imports.values() {
                if let Resolved::File(name) = resolved
                    && !is_packaged(name)
                {
                    self.importers.entry(name.clone()).or_default().insert(importer.clone());
                }
            }
        }
        self.stamp_new(folders);
    }

    /// A change that is made while the tests run still counts.
    fn stamp_new(&mut self, folders: &Folders) {
        let mut stamps = self.look(folders);
        stamps.append(&mut self.stamps);
        self.stamps = stamps;
    }

    fn look(&self, folders: &Folders) -> Stamps {
        let scripts = self.test_dirs.iter().flat_map(|(folder, respects)| folders.scripts_in(folder, *respects));
        let stamp = |name: &String| folders.path_of(name).metadata().and_then(|it| Ok((it.modified()?, it.len()))).ok();
        scripts.flatten().chain(self.importers.keys().cloned()).map(|name| (name.clone(), stamp(&name))).collect()
    }

    /// Waits for changes, and gives the files that have changed or import one that has.
    pub async fn affected(&mut self, folders: &Folders) -> BTreeSet<String> {
        let (mut affected, mut waiting) = (BTreeSet::new(), Vec::new());
        loop {
            let began = Instant::now();
            let now = self.look(folders);
            let before = waiting.len();
            waiting.extend(
                now.iter().filter(|(name, stamp)| self.stamps.get(*name) != Some(stamp)).map(|it| it.0.clone()),
            );
            self.stamps = now;
            // An editor may write several files, or one in steps.
            if before > 0 && waiting.len() == before {
                break;
            }
            sleep(LOOK_AGAIN.max(began.elapsed() * 10)).await;
        }
        while let Some(name) = waiting.pop() {
            if affected.insert(name.clone()) {
                waiting.extend(self.importers.get(&name).into_iter().flatten().cloned());
            }
        }
        affected
    }
}
