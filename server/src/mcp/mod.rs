//! The MCP tools. They are few, since an agent does its work in whole scripts, which the sandbox confines.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use rmcp::{
    RoleServer, ServerHandler, ServiceExt,
    handler::server::wrapper::Parameters,
    model::{CallToolResult, ContentBlock, Implementation, ServerCapabilities, ServerConfig},
    schemars::{self, JsonSchema},
    service::RequestContext,
    tool, tool_handler, tool_router,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tabwarden_config::{Grants, Settings};
use tabwarden_jobs::{Job, Search};
use tabwarden_protocol::{Input, json::to_json};

use crate::{
    Hub, Role,
    hub::NewRun,
    keys::Key,
    refusal::{self, Refusal},
};

/// Owns what is run over stdio. No key can have this name.
pub const OWNER: &str = "(mcp)";
/// More would crowd out the rest of a model's context.
const MOST_CHARS: usize = 60_000;
const RECORDS_AT_ONCE: usize = 100;

#[derive(Clone)]
pub struct Tools(pub Arc<Hub>);

#[derive(Deserialize, JsonSchema)]
struct Place {
    /// A page to load first. Without it, the session's tab stays as it is.
    url: Option<String>,
    /// Names a session with its own cookies and tab, made on first use. The default is `default`.
    session: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunScript {
    /// The body of an async function, such as: await page.getByRole('link', { name: 'More' }).click(); return page.url()
    script: String,
    /// Becomes the script's `input`.
    #[serde(default)]
    input: Input,
    #[serde(flatten)]
    place: Place,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Snapshot {
    /// A part of the page. The default is all of it.
    selector: Option<String>,
    #[serde(flatten)]
    place: Place,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadPage {
    /// A part of the page. The default is its main content, without menus and footers; `body` gives all of it.
    selector: Option<String>,
    /// Which part of a long text, from 1.
    part: Option<std::num::NonZeroU16>,
    #[serde(flatten)]
    place: Place,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Screenshot {
    #[serde(default)]
    full_page: bool,
    #[serde(flatten)]
    place: Place,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunBatch {
    /// Runs once for each input, in a fresh context whose `page` opens `input.url`. `enqueue(url)` and `enqueueLinks()` add jobs.
    script: Option<String>,
    /// An object for each job.
    #[serde(default)]
    inputs: Vec<Input>,
    /// In place of a script: an earlier batch, to wait for it or to read more of its records.
    run_id: Option<String>,
    /// The index of the first record to give.
    #[serde(default)]
    from: u32,
    /// How long to wait for the batch to end. The default is 50.
    wait_seconds: Option<u16>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reference {
    /// One of `job`, `page`, `dollar`, `sys` and `modules`. The default is `job` and `page`.
    part: Option<String>,
}

fn text(text: &str) -> ContentBlock {
    match text.char_indices().nth(MOST_CHARS) {
        Some((end, _)) => {
            ContentBlock::text(format!("{}\n… (cut off after {MOST_CHARS} characters; ask for less)", &text[..end]))
        }
        None => ContentBlock::text(text),
    }
}

fn answer(outcome: refusal::Result<CallToolResult>) -> CallToolResult {
    outcome.unwrap_or_else(|refusal| CallToolResult::error(vec![text(&refusal.message)]))
}

/// Over HTTP, the gate has put the caller's key with the request.
fn key_of(context: &RequestContext<RoleServer>) -> Key {
    let request = context.extensions.get::<http::request::Parts>();
    request.and_then(|request| request.extensions.get().cloned()).unwrap_or(Key {
        name: OWNER.into(),
        role: Role::User,
        grants: Grants::All,
    })
}

impl Tools {
    async fn in_session(
        &self,
        context: &RequestContext<RoleServer>,
        place: Place,
        script: &str,
        mut input: Input,
    ) -> refusal::Result<(Job, Vec<String>)> {
        let key = &key_of(context);
        let id = self.0.open_session(key, Settings::default(), Some(place.session.as_deref().unwrap_or("default")))?;
        input.extend(place.url.map(|url| ("url".to_owned(), url.into())));
        self.0.run_in_session(key, &id, script, input, None, context.ct.clone()).await
    }

    /// Runs a script of ours.
    async fn look<T: DeserializeOwned>(
        &self,
        context: &RequestContext<RoleServer>,
        place: Place,
        script: &str,
        (name, value): (&str, Value),
    ) -> refusal::Result<T> {
        let (Job { record, .. }, _) =
            self.in_session(context, place, script, Input::from_iter([(name.into(), value)])).await?;
        let result = record.result.and_then(|result| serde_json::from_str(result.get()).ok());
        result.ok_or_else(|| Refusal::bad(record.error.unwrap_or_default()))
    }

    async fn batch(
        &self,
        context: &RequestContext<RoleServer>,
        RunBatch { script, inputs, run_id, from, wait_seconds }: RunBatch,
    ) -> refusal::Result<CallToolResult> {
        let (key, is_new) = (&key_of(context), script.is_some());
        let id = match (script, run_id) {
            (Some(script), None) => {
                self.0.submit(key, NewRun::new(script, inputs.iter().map(to_json).collect())).await?.0.id
            }
            (None, Some(id)) if inputs.is_empty() => id,
            _ => return Err(Refusal::bad("give either `script` and `inputs`, or `run_id`")),
        };
        let deadline = Instant::now() + Duration::from_secs(wait_seconds.unwrap_or(50).min(300).into());
        let mut run = self.0.run(key, &id).await?;
        while run.counts.unfinished() > 0 && Instant::now() < deadline && !self.0.is_stopping() {
            if context.ct.run_until_cancelled(tokio::time::sleep(Duration::from_millis(100))).await.is_none() {
                // The client will never hear its id.
                if is_new {
                    self.0.command(&run, async |handle| handle.cancel(None).await).await?;
                }
                break;
            }
            run = self.0.run(key, &id).await?;
        }
        let (counts, search) = (run.counts, Search { from, ..Search::default() });
        let brief = |record: tabwarden_protocol::JobRecord| {
            let line = json!({ "index": record.index, "input": record.input, "status": record.status, "result": record.result, "error": record.error });
            (record.index, format!("{:.MOST_CHARS$}\n", line.to_string()))
        };
        let found = self
            .0
            .stores
            .with(move |store| Ok(store.search(&run, &search, RECORDS_AT_ONCE, |record, _| brief(record))?))
            .await?;
        let (mut lines, mut next) = (String::new(), found.next);
        for (index, line) in found.jobs {
            if !lines.is_empty() && lines.len() + line.len() > MOST_CHARS {
                next = Some(index);
                break;
            }
            lines += &line;
        }
        let state = json!({ "run_id": id, "counts": counts, "unfinished": counts.unfinished(), "more_from": next, "blocked_by": self.0.trouble() });
        Ok(CallToolResult::success(vec![text(&state.to_string()), text(&lines)]))
    }
}

#[tool_router]
impl Tools {
    #[tool(
        description = "Run a script in a browser session that keeps its tab and cookies. Gives what the script returns, and its console output.",
        annotations(title = "Run a script", read_only_hint = false, destructive_hint = true, open_world_hint = true)
    )]
    async fn run_script(
        &self,
        Parameters(asked): Parameters<RunScript>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let ran = self.in_session(&context, asked.place, &asked.script, asked.input).await;
        answer(ran.map(|(Job { record, .. }, console)| {
            let artifacts = record.artifacts.iter().map(|path| format!("Saved {}", path.display()));
            let notes =
                console.iter().map(|line| format!("console: {line}")).chain(artifacts).collect::<Vec<_>>().join("\n");
            let with_notes =
                |first: &str| [first, &notes].into_iter().filter(|part| !part.is_empty()).map(text).collect();
            match (record.error, record.error_code) {
                (Some(error), code) => CallToolResult::error(with_notes(&format!(
                    "{}: {error}",
                    code.map_or("CANCELLED".into(), |code| code.0)
                ))),
                _ => CallToolResult::success(with_notes(record.result.unwrap_or_default().get())),
            }
        }))
    }

    #[tool(
        description = "The page of a session as an accessibility tree: its roles, names and text, from which to write locators.",
        annotations(title = "See the page's roles", read_only_hint = true, open_world_hint = true)
    )]
    async fn snapshot(
        &self,
        Parameters(asked): Parameters<Snapshot>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let tree = self
            .look(&context, asked.place, include_str!("../../js/snapshot.js"), ("selector", json!(asked.selector)))
            .await;
        answer(tree.map(|tree: String| CallToolResult::success(vec![text(&tree)])))
    }

    #[tool(
        description = "The text of a session's page as Markdown, with its headings, links, tables and code. A long one comes in parts.",
        annotations(title = "Read the page's text", read_only_hint = true, open_world_hint = true)
    )]
    async fn read_page(
        &self,
        Parameters(asked): Parameters<ReadPage>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let wanted = json!({ "selector": asked.selector, "part": asked.part.map_or(1, u16::from) });
        let read = self.look(&context, asked.place, include_str!("../../js/read-page.js"), ("wanted", wanted)).await;
        answer(read.map(|markdown: String| CallToolResult::success(vec![text(&markdown)])))
    }

    #[tool(
        description = "A picture of a session's page, of 8,000 pixels a side at most.",
        annotations(title = "Take a picture", read_only_hint = true, open_world_hint = true)
    )]
    async fn screenshot(
        &self,
        Parameters(asked): Parameters<Screenshot>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let jpeg = self
            .look(&context, asked.place, include_str!("../../js/screenshot.js"), ("fullPage", json!(asked.full_page)))
            .await;
        answer(jpeg.map(|(jpeg, note): (String, Option<String>)| {
            let picture = ContentBlock::image(jpeg, "image/jpeg");
            CallToolResult::success([picture].into_iter().chain(note.as_deref().map(text)).collect())
        }))
    }

    #[tool(
        description = "Run one script on many inputs side by side, with retries. The batch is stored, and goes on after this call has returned.",
        annotations(title = "Run a batch", read_only_hint = false, destructive_hint = true, open_world_hint = true)
    )]
    async fn run_batch(
        &self,
        Parameters(asked): Parameters<RunBatch>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        answer(self.batch(&context, asked).await)
    }

    #[tool(
        description = "The script API, as TypeScript declarations with comments.",
        annotations(title = "Read the reference", read_only_hint = true, open_world_hint = false)
    )]
    fn reference(&self, Parameters(Reference { part }): Parameters<Reference>) -> CallToolResult {
        let is_wanted =
            |name: &str| part.as_deref().map_or(matches!(name, "job" | "page"), |part| name.starts_with(part));
        match Vec::from_iter(
            self.0.options.reference.iter().filter(|(name, _)| is_wanted(name)).map(|(_, part)| text(part)),
        ) {
            parts if parts.is_empty() => {
                CallToolResult::error(vec![text("`part` is one of job, page, dollar, sys and modules")])
            }
            parts => CallToolResult::success(parts),
        }
    }
}

#[tool_handler]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tabwarden", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("instructions.md"))
    }
}

/// Returns when the client closes stdin.
pub async fn serve_stdio(hub: Arc<Hub>) -> refusal::Result<()> {
    let running = Tools(hub).serve(rmcp::transport::stdio()).await.map_err(Refusal::bad)?;
    running.waiting().await.map(drop).map_err(Refusal::unavailable)
}
