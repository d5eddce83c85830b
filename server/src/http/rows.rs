//! Rows for the dashboard: a job's as cells, and those of a file that was uploaded.

use actix_web::{
    post,
    web::{Data, Json, Query},
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tabwarden_jobs::{InputFile, Needle, rows_of};
use tabwarden_protocol::{Input, JobRecord};

use super::body::Body;
use crate::{
    Hub,
    refusal::{Refusal, Result},
};

const SHOWN_ROWS: usize = 20;
const SHOWN_FIELDS: usize = 40;
const MOST_UPLOADED_ROWS: usize = 100_000;

fn cell(value: &RawValue) -> String {
    let text = serde_json::from_str::<Option<String>>(value.get()).map(Option::unwrap_or_default);
    format!("{:.300}", text.as_deref().unwrap_or(value.get()))
}

/// A job with its first rows. In a search, they are those that hold the text, if any does.
pub fn brief(record: JobRecord, needle: Option<&Needle>) -> Value {
    let JobRecord { id, index, input, status, result, error, attempts, duration_ms, .. } = record;
    let input = input.get("url").and_then(Value::as_str).map_or_else(|| json!(input).to_string(), Into::into);
    let mut rows = rows_of(result.as_deref());
    let all = rows.len();
    let holds = |row: &Vec<(String, Box<RawValue>)>| {
        needle.is_some_and(|it| row.iter().any(|(_, value)| it.is_in(value.get())))
    };
    if rows.iter().any(holds) {
        rows.retain(holds);
    }
    let cells = |row: &Vec<(String, Box<RawValue>)>| {
        Vec::from_iter(row.iter().take(SHOWN_FIELDS).map(|(name, value)| (format!("{name:.100}"), cell(value))))
    };
    json!({
        "id": id, "index": index, "input": format!("{input:.300}"), "status": status, "attempts": attempts,
        "error": error.map(|error| format!("{error:.300}")), "durationMs": duration_ms, "rowCount": all,
        "rows": Vec::from_iter(rows.iter().take(SHOWN_ROWS).map(cells)),
    })
}

#[derive(Deserialize)]
struct Upload {
    name: String,
}

/// Reads the body as `--input` reads a file of that name.
#[post("/dashboard/rows")]
pub async fn read_upload(
    hub: Data<Hub>,
    Query(Upload { name }): Query<Upload>,
    body: Body,
) -> Result<Json<Vec<Input>>> {
    let longest_row = hub.limits.result_bytes();
    let read = move |store: &mut tabwarden_jobs::Store| {
        let folder = tempfile::tempdir_in(store.folder()).map_err(Refusal::unavailable)?;
        let is_plain = |c: &char| c.is_alphanumeric() || "-_. ".contains(*c);
        let plain: String = name.chars().filter(is_plain).collect();
        let path = folder.path().join(
            Some(&*plain).filter(|it| it.len() < 200 && !it.starts_with('.') && !it.is_empty()).unwrap_or("the file"),
        );
        std::fs::write(&path, &body.bytes).map_err(Refusal::unavailable)?;
        let rows = InputFile { path, ..InputFile::default() }.rows(longest_row, MOST_UPLOADED_ROWS);
        // The advice that names a flag is of no use on a page.
        rows.map_err(|error| {
            let said = error.to_string().replace(&format!("{}/", folder.path().display()), "");
            let cut = said.find("--").and_then(|flag| said[..flag].rfind(", or").or(said[..flag].rfind(';')));
            Refusal::bad(&said[..cut.unwrap_or(said.len())])
        })
    };
    hub.stores.at_length(read).await.map(Json)
}
