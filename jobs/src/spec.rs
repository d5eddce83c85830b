//! What a run is to do. It is stored with the run, so that resuming needs none of the original files.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use tabwarden_config::Settings;
use tabwarden_protocol::{Program, Service};

use crate::{Output, RowShape};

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
    /// A label for each credential that the store left out of `settings`.
    pub withheld: BTreeSet<String>,
}

impl RunSpec {
    pub fn new(program: Program, settings: Settings) -> Self {
        Self {
            program: Arc::new(program),
            setup: None,
            shape: RowShape::default(),
            output: None,
            settings,
            settings_file: PathBuf::new(),
            withheld: BTreeSet::new(),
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
        self.settings.retries.unwrap_or_else(|| Service::of(&self.program).map_or(2, |service| service.max_retries()))
    }
}
