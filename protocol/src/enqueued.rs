//! What a job adds to its run.

use serde::{Deserialize, Serialize};

use crate::Input;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Enqueued {
    /// Its `url` is absolute.
    pub input: Input,
    /// Further fields of the new job's input, which do not tell it from another job.
    pub user_data: Input,
    /// It alone tells the job from others.
    pub unique_key: Option<String>,
    /// A link that is counted, and not followed.
    pub is_out_of_scope: bool,
}

impl Enqueued {
    pub fn url(&self) -> Option<&str> {
        self.input.get("url")?.as_str()
    }
}

impl From<Input> for Enqueued {
    fn from(input: Input) -> Self {
        Self { input, ..Self::default() }
    }
}
