//! A run in a temporary store, for tests.

use std::path::PathBuf;

use serde_json::Value;
use tabwarden_config::Settings;
use tabwarden_protocol::{JobRecord, Program};
use tempfile::TempDir;

use crate::{
    InputFile, Masker, Run, RunSpec, Source, Store,
    input::Intake,
    queue::{Found, StoredQueue},
};

pub struct Fixture {
    folder: TempDir,
    pub spec: RunSpec,
    pub run: Run,
}

/// `settings` are written as the store keeps them.
pub fn spec(settings: Value) -> RunSpec {
    let settings: Settings = serde_json::from_value(settings).unwrap();
    RunSpec::new(Program::script("job.js", "return 1"), settings)
}

pub fn found(input: Value) -> Found {
    Intake { spec: &spec(serde_json::json!({})), service: None, masker: &Masker::default() }
        .found(serde_json::from_value::<tabwarden_protocol::Input>(input).unwrap().into(), &Default::default())
}

impl Fixture {
    pub fn new(settings: Value, rows: impl IntoIterator<Item = Value>) -> Self {
        Self::with(spec(settings), rows, &Masker::default())
    }

    pub fn with(spec: RunSpec, rows: impl IntoIterator<Item = Value>, masker: &Masker) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let input = InputFile { path: folder.path().join("rows.jsonl"), ..InputFile::default() };
        std::fs::write(&input.path, rows.into_iter().map(|row| format!("{row}\n")).collect::<String>()).unwrap();
        let mut store = Store::open(&folder.path().join("data")).unwrap();
        let owned = store.create_run(&spec, None, masker).unwrap();
        let run = store.load(owned, &spec, Source::File(&input), masker).unwrap().0.run;
        Self { folder, spec, run }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn store(&self) -> Store {
        Store::open(&self.path("data")).unwrap()
    }

    pub fn queue(&self) -> StoredQueue {
        let store = self.store();
        let owned = store.own(&self.run).unwrap();
        StoredQueue::open(store, owned, &self.spec).unwrap()
    }

    pub fn records(&self) -> Vec<JobRecord> {
        let mut records = Vec::new();
        let keep = |job: &crate::store::StoredJob| {
            records.push(job.record.clone());
            Ok(())
        };
        self.store().each_job(&self.run, Default::default(), keep).unwrap();
        records
    }
}
