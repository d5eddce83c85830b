//! A `[monitor.NAME]` table. The server reads its fields, which are those of the HTTP API.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct MonitorTable {
    pub fields: toml::Table,
    /// Where its paths start from.
    #[serde(skip)]
    pub folder: PathBuf,
}
