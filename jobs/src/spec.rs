//! What a run is to do. It is stored with the run, so that resuming needs none of the original files.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use tabwarden_config::{DEFAULT_RETRIES, Grants, Settings};
use tabwarden_protocol::{FirstPage, Input, Program, Service, TestHost};

use crate::{Error, Masker, Output, Result, RowShape, input::Intake};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunSpec {
    pub program: Arc<Program>,
    /// The script of `--setup`.
    pub setup: Option<Arc<Program>>,
    pub shape: RowShape,
    pub output: Option<Output>,
    pub settings: Settings,
    /// Where the credentials that are not stored may be found again.
    pub settings_file: PathBuf,
    #[serde(default)]
    pub is_settings_file_trusted: bool,
    /// A label for each credential that the store left out of `settings`.
    pub withheld: BTreeSet<String>,
    /// The file that `program` was read from.
    #[serde(default)]
    pub source_file: Option<PathBuf>,
    /// With a caller, the stored `settings` are only what that caller asked for. They narrow those of whoever runs it.
    #[serde(default)]
    pub caller: Option<Caller>,
    /// The W3C `traceparent` that its jobs continue.
    #[serde(default)]
    pub trace_parent: Option<String>,
    #[serde(default)]
    pub first_page: FirstPage,
    #[serde(default)]
    pub kind: RunKind,
    /// Further files for `/context`, by their paths there.
    #[serde(default)]
    pub files: BTreeMap<String, PathBuf>,
    /// Further variables for `process.env`. They may hold credentials, so they are not stored.
    #[serde(skip)]
    pub env: BTreeMap<String, String>,
    #[serde(skip)]
    pub test_host: Option<Arc<dyn TestHost>>,
}

/// Whose script a run has.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RunKind {
    #[default]
    Script,
    /// Of `crawl`. Its rows are its pages, without their inputs or the jobs that failed.
    Crawl,
    /// Of `check`. A link that may not be followed is a finding, so it stays a job.
    Check,
}

/// Who asked a server for a run, and for what.
#[derive(Clone, Serialize, Deserialize)]
pub struct Caller {
    /// The key's name.
    pub key: String,
    pub purpose: Purpose,
    #[serde(default)]
    pub grants: Grants,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    /// `idempotency` is the caller's key for the request, and the request's hash.
    Batch { idempotency: Option<(String, String)> },
    /// Each job is a call of the service.
    Service { name: String },
    /// Its one job runs in a kept session.
    Session { id: String },
    /// Its one job is a client's connection to a browser.
    Connection { id: String },
    /// A monitor's. The jobs of a suite or a check mean nothing without the process that began it.
    Turn { turn: i64, is_suite: bool },
}

impl RunSpec {
    pub fn new(program: impl Into<Arc<Program>>, settings: Settings) -> Self {
        Self {
            program: program.into(),
            setup: None,
            shape: RowShape::default(),
            output: None,
            settings,
            settings_file: PathBuf::new(),
            is_settings_file_trusted: false,
            withheld: BTreeSet::new(),
            source_file: None,
            caller: None,
            trace_parent: None,
            first_page: FirstPage::default(),
            kind: RunKind::default(),
            files: BTreeMap::new(),
            env: BTreeMap::new(),
            test_host: None,
        }
    }

    /// The input of the one job of a run that has no rows.
    pub fn lone_input(&self) -> Result<Input> {
        let (mut input, service) = (Input::new(), Service::of(&self.program));
        let completed =
            Intake { spec: self, service: service.as_ref(), masker: &Masker::default() }.complete(&mut input);
        completed.map(|()| input).map_err(|defect| Error::Refused(format!("{defect}; give it with --set or --input")))
    }

    pub fn purpose(&self) -> Option<&Purpose> {
        self.caller.as_ref().map(|caller| &caller.purpose)
    }

    /// A caller's run with the settings and the setup script of whoever runs it. What the caller asked for has no
    /// authority of its own.
    pub fn under(self, settings: &Settings, setup: Option<Arc<Program>>) -> Self {
        let grants = self.caller.as_ref().map_or(&Grants::All, |caller| &caller.grants);
        let (settings, setup) =
            (settings.narrowed(&self.settings).granted(grants), setup.filter(|_| grants.has_profile()));
        Self { settings, setup, ..self }
    }

    /// Refuses to run a kept session's script a second time.
    pub fn check_repeatable(&self) -> Result<()> {
        match self.purpose() {
            Some(Purpose::Session { .. }) => Err(Error::Refused(
                "this script ran in a kept session, whose page has moved on; send it to a session again".into(),
            )),
            Some(Purpose::Connection { .. }) => {
                Err(Error::Refused("this run was a client's connection; run that client's program again".into()))
            }
            Some(Purpose::Turn { .. }) => {
                Err(Error::Refused("this run is a monitor's turn, which is judged once; run the monitor again".into()))
            }
            Some(Purpose::Batch { .. } | Purpose::Service { .. }) | None => Ok(()),
        }
    }

    pub(crate) fn storable(&self) -> Self {
        let (settings, withheld) = self.settings.storable();
        Self { settings, withheld, ..self.clone() }
    }

    pub(crate) fn label(&self) -> &str {
        match &*self.program {
            Program::Script { entry: name, .. } | Program::Service { name, .. } => name,
        }
    }

    pub fn retries(&self) -> u32 {
        self.settings
            .retries
            .unwrap_or_else(|| Service::of(&self.program).map_or(DEFAULT_RETRIES, |service| service.max_retries()))
    }
}
