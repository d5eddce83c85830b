//! The dashboard's way to a new script: from examples, or from a goal and the server's model.

use actix_web::{
    post,
    web::{Data, Json},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tabwarden_author::{Example, Goal, Trials, by_example, write};
use tabwarden_jobs::{JobEnv, with_scheme};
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
struct NewScript {
    url: String,
    goal: Option<String>,
    examples: Vec<Example>,
}

#[post("/dashboard/author")]
pub async fn author(hub: Data<Hub>, mut body: Body) -> Result<Json<Value>> {
    hub.check_open()?;
    let NewScript { url, goal, examples } = body.json().await?;
    let _place =
        PLACES.try_acquire().map_err(|_| Refusal::new(429, "other scripts are being written; try again shortly"))?;
    let (options, url) = (&hub.options, with_scheme(&url).into_owned());
    let settings = tabwarden_config::Settings { nats: None, ..options.settings.narrowed(&Default::default()) };
    let env = JobEnv::new(settings, options.secrets.clone())?;
    let mut trials = Trials::on_page(&env, Some(&url), options.local.clone(), CancellationToken::new(), |_| {});
    trials.required.clear();
    let written = match (goal.as_deref().filter(|goal| !goal.trim().is_empty()), &options.model) {
        (Some(text), Some(model)) => write(&trials, model, &Goal { text, examples: &examples, is_prose: false }).await,
        (Some(_), None) => {
            return Err(Refusal::bad("a goal needs a model; start the server with --model, or give examples"));
        }
        (None, _) if examples.is_empty() => return Err(Refusal::bad("give a goal, or the values of one record")),
        (None, _) => by_example(&mut trials, &examples, true).await,
    };
    let mut written = written.map_err(Refusal::bad)?;
    let count = written.rows.rows.len();
    written.rows.rows.truncate(PREVIEWED_ROWS);
    Ok(Json(json!({ "script": written.script, "url": url, "table": written.rows, "count": count })))
}
