//! Answers that are files: a run's results, and artifacts.

use std::fs::File;

use actix_web::{HttpResponse, body::SizedStream, http::header};
use serde::Deserialize;
use tabwarden_jobs::{Error, Output, Run};
use tokio_util::io::ReaderStream;
use utoipa::{IntoParams, ToSchema};

use crate::{
    refusal::{Refusal, Result},
    stores::Stores,
};

pub const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Jsonl,
    Json,
    Csv,
    Xlsx,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    /// Job records as `jsonl` (the default) or `json`; rows as `csv` or `xlsx`.
    #[param(inline)]
    format: Option<Format>,
}

/// A browser only ever saves it, since a script may have written anything.
pub fn attachment(file: File, name: &str, kind: &str) -> Result<HttpResponse> {
    let length = file.metadata().map_err(Refusal::unavailable)?.len();
    Ok(HttpResponse::Ok()
        .content_type(kind)
        .insert_header(header::ContentDisposition::attachment(name))
        .insert_header((header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"))
        .body(SizedStream::new(length, ReaderStream::with_capacity(tokio::fs::File::from_std(file), 64 << 10))))
}

/// They go to a file first, so that a slow reader holds neither memory nor the store.
pub async fn results(stores: &Stores, run: Run, wanted: &Wanted) -> Result<HttpResponse> {
    let (extension, kind) = match wanted.format.unwrap_or_default() {
        Format::Jsonl => ("jsonl", "application/x-ndjson"),
        Format::Json => ("json", "application/json"),
        Format::Csv => ("csv", "text/csv; charset=utf-8"),
        Format::Xlsx => ("xlsx", XLSX),
    };
    let name = format!("{}.{extension}", run.id);
    let (is_small, file_name) = (run.counts.total <= 100, name.clone());
    let write = move |store: &mut tabwarden_jobs::Store| {
        let folder = tempfile::tempdir_in(store.folder()).map_err(Refusal::unavailable)?;
        let output = Output::new(&folder.path().join(file_name), Vec::new())?;
        output.write(store, &run).map_err(|error| {
            if matches!(error, Error::Refused(_)) { Refusal::new(409, error) } else { error.into() }
        })?;
        File::open(&output.path).map_err(Refusal::unavailable)
    };
    attachment(if is_small { stores.with(write).await } else { stores.at_length(write).await }?, &name, kind)
}
