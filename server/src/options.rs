//! What a caller may set for a run or a session.

use std::{collections::BTreeMap, num::NonZeroU32};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabwarden_config::Settings;
use utoipa::ToSchema;

use crate::refusal::{Refusal, Result};

/// Each is the option of `tabwarden run` with that name. They can narrow the server's own, and never widen them.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields, rename_all(deserialize = "camelCase"))]
#[schema(rename_all = "camelCase")]
pub struct Options {
    /// Such as `30s`.
    timeout: Option<String>,
    retries: Option<u32>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    jobs: Option<NonZeroU32>,
    /// By name, as in `{"heap_bytes": "64MiB"}`.
    limits: BTreeMap<String, Value>,
    /// With `only`, the rules that an address must match, besides the server's.
    allow: Vec<String>,
    deny: Vec<String>,
    only: Option<bool>,
    require: Vec<String>,
    accept_status: Vec<u16>,
    /// `fresh`, `wiped` or `shared`.
    isolation: Option<String>,
    /// Of `images`, `fonts` and `media`.
    block: Vec<String>,
    user_agent: Option<String>,
    /// Such as `1280x720`.
    viewport: Option<String>,
    locale: Option<String>,
    timezone: Option<String>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    max_jobs: Option<NonZeroU32>,
    max_depth: Option<u32>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    per_host: Option<NonZeroU32>,
    /// Such as `500ms`.
    delay: Option<String>,
    robots: Option<bool>,
}

/// Every connection is judged by every rule.
const MOST_BYTES: usize = 64 << 10;

impl Options {
    /// As settings, which `server` is to be narrowed by.
    pub fn checked(&self, server: &Settings) -> Result<Settings> {
        let fields = serde_json::json!(self);
        if fields.to_string().len() > MOST_BYTES {
            return Err(Refusal::new(413, format!("`options` is over {MOST_BYTES} bytes")));
        }
        let asked =
            serde_path_to_error::deserialize(fields).map_err(|error| Refusal::bad(format!("in `options`, {error}")))?;
        server.refuse_widening(&asked).map_err(Refusal::bad)?;
        Ok(asked)
    }
}
