//! The dashboard's way to a new script: from examples, or from a goal and the server's model.

use actix_web::{
    post,
    web::{Data, Json},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tabwarden_author::{Bench, Example, Goal, by_example, write};
use tabwarden_jobs::{Batch, RunSpec, with_scheme};
use tabwarden_protocol::{Input, Program};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::body::Body;
use crate::{
    Hub,
    refusal::{Refusal, Result},
};

static PLACES: Semaphore = Semaphore::const_new(2);
const PREVIEWED_ROWS: usize = 50;

#[derive(Deserialize)]
struct Wish {
    url: String,
    goal: Option<String>,
    examples: Vec<Example>,
}

#[post("/dashboard/author")]
pub async fn author(hub: Data<Hub>, mut body: Body) -> Result<Json<Value>> {
    hub.check_open()?;
    let Wish { url, goal, examples } = body.json().await?;
    let _place =
        PLACES.try_acquire().map_err(|_| Refusal::new(429, "other scripts are being written; try again shortly"))?;
    let (options, url) = (&hub.options, with_scheme(&url).into_owned());
    let settings = tabwarden_config::Settings { nats: None, ..options.settings.narrowed(&Default::default()) };
    let batch = Batch::prepare(RunSpec::new(Program::script("", ""), settings), options.secrets.clone())?;
    let attempt =
        batch.lone_attempt("new", Input::from_iter([("url".into(), url.as_str().into())]), Default::default());
    let (executor, masker, cancel) = (options.local.clone(), hub.masker.clone(), CancellationToken::new());
    let mut bench = Bench { executor, attempt, masker, required: Vec::new(), cancel, say: |_| {} };
    let written = match (goal.as_deref().filter(|goal| !goal.trim().is_empty()), &options.model) {
        (Some(text), Some(model)) => write(&bench, model, &Goal { text, examples: &examples, is_prose: false }).await,
        (Some(_), None) => {
            return Err(Refusal::bad("a goal needs a model; start the server with --model, or give examples"));
        }
        (None, _) if examples.is_empty() => return Err(Refusal::bad("give a goal, or the values of one record")),
        (None, _) => by_example(&mut bench, &examples, true).await,
    };
    let mut written = written.map_err(Refusal::bad)?;
    let count = written.rows.rows.len();
    written.rows.rows.truncate(PREVIEWED_ROWS);
    Ok(Json(json!({ "script": written.script, "url": url, "table": written.rows, "count": count })))
}
