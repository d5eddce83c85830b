//! Answers that are files: a run's results, and artifacts.

use std::fs::File;

use actix_web::{HttpResponse, body::SizedStream, http::header};
use serde::Deserialize;
use tabwarden_jobs::{Error, Format, Output, Run, Selection};
use tabwarden_protocol::JobStatus;
use tokio_util::io::ReaderStream;
use utoipa::IntoParams;

use crate::{
    refusal::{Refusal, Result},
    stores::Stores,
};

#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    /// Job records as `jsonl` (the default) or `json`; rows as `csv`, `tsv`, `xlsx` or `db` (SQLite).
    #[param(value_type = Option<String>)]
    format: Option<Format>,
    /// The columns of a table, in this order, with commas between them.
    columns: Option<String>,
    /// JSON holds flat rows, and not job records.
    rows: Option<bool>,
    /// In a workbook, columns of texts such as prices become numbers.
    numbers: Option<bool>,
    /// One row for each value of these columns, with commas between them.
    key: Option<String>,
    /// The field whose items become a table's rows, or `none`.
    explode: Option<String>,
    /// Only the jobs that are `queued`, `running`, `completed`, `failed` or `cancelled`.
    #[param(value_type = Option<String>)]
    status: Option<JobStatus>,
    /// How many of those jobs to skip.
    offset: Option<usize>,
    /// How many jobs to give at most. In a table, a job may have several rows.
    limit: Option<usize>,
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
    let Wanted { format, columns, rows, numbers, key, explode, status, offset, limit } = wanted.clone();
    let (format, selection) = (format.unwrap_or_default(), Selection { status, offset: offset.unwrap_or(0), limit });
    if !format.is_table() && rows != Some(true) && key.is_none() && (columns.is_some() || explode.is_some()) {
        return Err(Refusal::bad("`columns` and `explode` shape a table; add rows=true, or format=csv, tsv or xlsx"));
    }
    let [columns, key] =
        [columns, key].map(|names| names.iter().flat_map(|it| it.split(',')).map(str::to_owned).collect());
    let explode = explode.as_deref().map(Into::into).unwrap_or_default();
    let name = format!("{}.{}", run.id, format.extension());
    let (is_small, file_name) = (run.counts.total <= 100, name.clone());
    let write = move |store: &mut tabwarden_jobs::Store| {
        let folder = tempfile::tempdir_in(store.folder()).map_err(Refusal::unavailable)?;
        let (path, kind) = (folder.path().join(file_name), store.masked_spec(&run)?.kind);
        let output = Output {
            path: Some(path.clone()),
            columns,
            explode,
            has_numbers: numbers == Some(true),
            has_rows: rows == Some(true),
            key,
            kind,
            ..Output::default()
        };
        let output = output.checked().map_err(Refusal::bad)?;
        let summary = output.write(store, &run, selection).map_err(|error| {
            if matches!(error, Error::Refused(_)) { Refusal::new(409, error) } else { error.into() }
        })?;
        // Until the run ends, a later result may bring the column.
        if !summary.omitted.columns.is_empty() && summary.counts.unfinished() == 0 && summary.counts.completed > 0 {
            return Err(Refusal::bad(format!("no row has the `columns` {:.200}", summary.omitted.columns.join(", "))));
        }
        File::open(&path).map_err(Refusal::unavailable)
    };
    attachment(
        if is_small { stores.with(write).await } else { stores.at_length(write).await }?,
        &name,
        format.content_type(),
    )
}
