//! The dashboard's way to a new script. The work goes on apart from any request, so that a page can come back to it.

use std::{collections::VecDeque, sync::Arc};

use actix_web::{
    delete, get, post,
    web::{Data, Json, Path, ServiceConfig},
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tabwarden_author::{Error, Examples, Goal, Inferred, Trials, Written, by_example, picture, write};
use tabwarden_config::Settings;
use tabwarden_jobs::{Admission, Batch, RunSpec, with_scheme};
use tabwarden_protocol::Program;
use tokio_util::sync::CancellationToken;

use super::body::Body;
use crate::{
    Hub,
    keys::random_text,
    refusal::{Refusal, Result},
};

const AT_ONCE: usize = 2;
const KEPT: usize = 16;
const PREVIEWED_ROWS: usize = 50;
const SIGN_IN_ADVICE: &str = "ask whoever runs this server to give it a sign-in for the site";

/// The latest comes last.
static TASKS: Mutex<VecDeque<Arc<Task>>> = Mutex::new(VecDeque::new());

struct Task {
    id: String,
    cancel: CancellationToken,
    /// `progress` while it runs, and then one of `made`, `question`, `picture` and `error`.
    state: Mutex<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewScript {
    url: String,
    goal: Option<String>,
    #[serde(default)]
    examples: Examples,
    #[serde(default)]
    is_one_page: bool,
    /// Only a picture of the page is wanted.
    #[serde(default)]
    is_picture: bool,
}

pub fn routes(routes: &mut ServiceConfig) {
    routes.service((start, read, cancel));
}

async fn work(hub: &Hub, mut trials: Trials, asked: NewScript) -> std::result::Result<Value, Error> {
    let NewScript { url, goal, examples, is_one_page, is_picture } = asked;
    let written = match (goal.as_deref().filter(|goal| !goal.trim().is_empty()), &hub.options.model) {
        _ if is_picture => return Ok(json!({ "picture": picture(&trials).await? })),
        (Some(text), Some(model)) => {
            write(&trials, model, &Goal { text, examples: &examples, is_prose: false }).await?
        }
        (Some(_), None) => return Err(Error("this server has no model; give the values of one record".into())),
        (None, _) if examples.0.is_empty() => return Err(Error("give the values of one record".into())),
        (None, _) => match by_example(&mut trials, &examples, !is_one_page).await? {
            Inferred::Written(written) => *written,
            Inferred::Question(question) => return Ok(json!({ "question": question })),
        },
    };
    let Written { script, one_job_script, mut rows, key, notes, .. } = written;
    rows.rows.truncate(PREVIEWED_ROWS);
    let service = one_job_script.as_ref().unwrap_or(&script);
    let made =
        json!({ "script": script, "serviceScript": service, "url": url, "table": rows, "key": key, "notes": notes });
    Ok(json!({ "made": made }))
}

#[post("/dashboard/author")]
async fn start(hub: Data<Hub>, mut body: Body) -> Result<Json<Value>> {
    hub.check_open()?;
    let mut asked: NewScript = body.json().await?;
    asked.url = with_scheme(&asked.url).into_owned();
    let settings = Settings { nats: None, ..hub.options.settings.narrowed(&Settings::default()) };
    let spec = RunSpec { setup: hub.options.setup.clone(), ..RunSpec::new(Program::script("script.js", ""), settings) };
    let batch = Batch::prepare(spec, hub.options.secrets.clone())?;
    let state = Mutex::new(json!({ "progress": "Starting" }));
    let task = Arc::new(Task { id: random_text(), cancel: hub.draining.child_token(), state });
    {
        let mut tasks = TASKS.lock();
        let is_running = |task: &Arc<Task>| task.state.lock().get("progress").is_some();
        if tasks.iter().filter(|task| is_running(task) && !task.cancel.is_cancelled()).count() >= AT_ONCE {
            return Err(Refusal::new(429, "other scripts are being written; try again shortly"));
        }
        let oldest = tasks.iter().position(|task| !is_running(task)).filter(|_| tasks.len() >= KEPT);
        oldest.map(|at| tasks.remove(at));
        tasks.push_back(task.clone());
    }
    let (id, own) = (task.id.clone(), hub.clone());
    hub.spawn(async move {
        let admission =
            Admission::new(batch, own.options.local.clone(), Some(own.sign_ins.handle()), task.cancel.clone());
        let told = task.clone();
        let say = move |line: &str| *told.state.lock() = json!({ "progress": line.trim() });
        let mut trials = Trials::on_page(admission, Some(&asked.url), Arc::new(say));
        (trials.required, trials.sign_in_advice) = (Vec::new(), SIGN_IN_ADVICE);
        let ended = work(&own, trials, asked).await;
        *task.state.lock() = ended.unwrap_or_else(|Error(why)| json!({ "error": why }));
    });
    Ok(Json(json!({ "id": id })))
}

fn find(id: &str) -> Result<Arc<Task>> {
    let gone = || Refusal::new(404, "the server no longer knows of this; try again");
    TASKS.lock().iter().find(|task| task.id == id).cloned().ok_or_else(gone)
}

#[get("/dashboard/author/{id}")]
async fn read(id: Path<String>) -> Result<Json<Value>> {
    Ok(Json(find(&id)?.state.lock().clone()))
}

#[delete("/dashboard/author/{id}")]
async fn cancel(id: Path<String>) -> Result<Json<()>> {
    find(&id)?.cancel.cancel();
    Ok(Json(()))
}
