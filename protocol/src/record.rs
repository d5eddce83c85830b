//! The job record, which is the same in every interface.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Code, Input, PageEngine, json::Json};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobStatus {
    #[default]
    Queued,
    Running,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobRecord {
    pub id: String,
    /// The input row, from 0; enqueued jobs take the next ones.
    pub index: u64,
    pub input: Input,
    pub status: JobStatus,
    pub result: Option<Json>,
    pub error: Option<String>,
    pub error_code: Option<Code>,
    /// Where the job's own page led, if that is another address.
    pub final_url: Option<String>,
    /// `None` if the job used no page.
    pub engine: Option<PageEngine>,
    /// The status of its own page, if that is an error.
    #[serde(skip)]
    pub http_status: Option<u16>,
    #[serde(skip)]
    pub has_enqueued: bool,
    pub attempts: u32,
    pub duration_ms: Option<u64>,
    pub trace_id: Option<String>,
    /// The paths on disk of what the job wrote under `/artifacts`.
    pub artifacts: Vec<PathBuf>,
}
