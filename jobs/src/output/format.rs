//! The formats in which results are written.

use std::path::Path;

use serde::Deserialize;

use crate::{Error, Result};

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    #[serde(alias = "ndjson")]
    Jsonl,
    Json,
    Csv,
    Tsv,
    Xlsx,
    #[serde(alias = "sqlite", alias = "sqlite3")]
    Db,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        serde_json::from_value(extension.into()).map_err(|_| {
            let path = path.display();
            Error::Refused(format!(
                "cannot tell the format of {path}; end its name with .jsonl, .json, .csv, .tsv, .xlsx or .db"
            ))
        })
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Jsonl => "jsonl",
            Self::Json => "json",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::Xlsx => "xlsx",
            Self::Db => "db",
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Jsonl => "application/x-ndjson",
            Self::Json => "application/json",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Tsv => "text/tab-separated-values; charset=utf-8",
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            Self::Db => "application/vnd.sqlite3",
        }
    }

    /// The others hold whole records, unless they are asked for rows.
    pub fn is_table(self) -> bool {
        match self {
            Self::Jsonl | Self::Json => false,
            Self::Csv | Self::Tsv | Self::Xlsx | Self::Db => true,
        }
    }
}
