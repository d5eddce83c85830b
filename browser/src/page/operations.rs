//! The operations that are one function run in a frame: `eval`, `waitFor`, the page's `fetch`, and uploads.

use std::{collections::BTreeMap, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use tabwarden_config::Limit;
use tabwarden_protocol::{
    Code, Evidence, Fault, OriginState, Pending, challenge,
    json::Json,
    syscall::{DomEvaluate, LoadState, WaitFor, World},
};
use tokio::time::Instant;

use super::{
    Destination, EvalTarget, Evaluated, Operations, Until,
    evaluate::{EvalError, HeldCall, Invocation},
    frames::{JsContext, JsWorld},
    web_url,
};
use crate::{BodyStream, PageStatus, in_page};

fn js_world(world: World) -> JsWorld {
    match world {
        World::Main => JsWorld::Main,
        World::User => JsWorld::User,
    }
}

/// Reads what one of our functions gave. In the page's own world, the page can make it give anything.
fn read<T: DeserializeOwned>(value: &RawValue) -> Result<T, Fault> {
    serde_json::from_str(value.get())
        .map_err(|why| Fault::new(Code::EVAL_FAILED, format!("the page gave an unexpected value: {why}")))
}

#[derive(Deserialize)]
pub struct PageResponse {
    pub url: String,
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    #[serde(skip)]
    pub document_id: String,
}

/// The body of a page's `fetch`. Dropping it aborts the request.
pub struct PageBody {
    call: HeldCall,
    done: bool,
    limit: Limit,
}

impl BodyStream for PageBody {
    fn chunk(&mut self) -> Pending<'_, Result<Option<Vec<u8>>, Fault>> {
        Box::pin(self.read())
    }
}

impl PageBody {
    async fn read(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Part {
            data_url: String,
            done: bool,
        }

        if self.done {
            return Ok(None);
        }
        let function = &in_page::READ_BODY.function();
        let invocation = Invocation { function, args: "null", nodes: &[], limit: self.limit };
        let part: Part = read(&self.call.invoke(&invocation).await.map_err(|miss| fetch_failed(miss.into_fault()))?)?;
        self.done = part.done;
        let bytes = BASE64_STANDARD.decode(part.data_url.split_once(',').map_or("", |(_, base64)| base64));
        bytes
            .map(Some)
            .map_err(|why| Fault::new(Code::FETCH_FAILED, format!("the page gave an unreadable body: {why}")))
    }
}

fn fetch_failed(fault: Fault) -> Fault {
    if fault.code != Code::EVAL_FAILED {
        return fault;
    }
    let message = format!("the page's fetch failed ({fault}); if CORS or its CSP is the cause, use as: 'session'");
    Fault::new(Code::FETCH_FAILED, message)
}

impl Operations<'_> {
    fn invocation<'a>(self, function: &'a str, args: &'a str) -> Invocation<'a> {
        Invocation { function, args, nodes: &[], limit: self.page.limits().eval_result_bytes() }
    }

    async fn invoke(
        self,
        eval_target: &EvalTarget,
        world: JsWorld,
        invocation: &Invocation<'_>,
    ) -> Result<Evaluated, Fault> {
        let run = |js_context: JsContext| async move { js_context.invoke(invocation, None).await };
        Ok(self.page.realms().evaluated(self.page.realms().in_realm(eval_target, world, run).await?))
    }

    /// For a function that waits. It is told its time, and stops when its caller gives up.
    async fn invoke_held(
        self,
        eval_target: &EvalTarget,
        world: JsWorld,
        invocation: &Invocation<'_>,
        deadline: Instant,
    ) -> Result<Evaluated, Fault> {
        let run = |js_context: JsContext| async move { js_context.hold(deadline).await?.invoke(invocation).await };
        Ok(self.page.realms().evaluated(self.page.realms().in_realm(eval_target, world, run).await?))
    }

    fn scripts_own(self, function: &str) -> String {
        if self.page.is_light() { in_page::without_geometry(function) } else { function.to_owned() }
    }

    pub async fn eval(self, code: &str, world: World, eval_target: &EvalTarget) -> Result<Evaluated, Fault> {
        let function = self.scripts_own(&format!("(body => () => body())({})", in_page::async_body(code)));
        self.invoke(eval_target, js_world(world), &self.invocation(&function, "null")).await
    }

    pub async fn evaluate(self, call: &DomEvaluate, deadline: Instant) -> Result<Evaluated, Fault> {
        let eval_target = EvalTarget {
            frame: call.frame_id.unwrap_or(0),
            document_id: call.document_id.clone(),
            repeat: call.repeat == Some(true),
            ..EvalTarget::default()
        };
        let function = self.scripts_own(&call.function);
        let invocation = self.invocation(&function, call.args.as_deref().map_or("null", RawValue::get));
        let invocation = Invocation { nodes: call.nodes.as_deref().unwrap_or_default(), ..invocation };
        match eval_target.repeat {
            true => self.invoke_held(&eval_target, JsWorld::Main, &invocation, deadline).await,
            false => self.invoke(&eval_target, JsWorld::Main, &invocation).await,
        }
    }

    /// Gives the value, whether it was stable, and whether time ran out.
    pub async fn wait_for(
        self,
        wait: &WaitFor,
        eval_target: &EvalTarget,
        deadline: Instant,
    ) -> Result<(Evaluated, bool, bool), Fault> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Waited {
            invalid: bool,
            value: Option<Json>,
            stable: bool,
            timed_out: bool,
            last_error: Option<String>,
        }

        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let (world, condition, awaited) = match (given(&wait.code), given(&wait.selector), given(&wait.text)) {
            (Some(code), ..) => {
                let check = format!("check: {}", in_page::async_body(&code));
                (js_world(wait.world.unwrap_or(World::Main)), check, "the code to give a truthy value".to_owned())
            }
            (_, Some(selector), _) => {
                (JsWorld::Private, format!("selector: {}", json!(selector)), format!("the selector '{selector:.200}'"))
            }
            (.., Some(text)) => (JsWorld::Private, format!("text: {}", json!(text)), format!("the text '{text:.200}'")),
            _ => return Err(Fault::bad_input("sys.waitFor needs one of `code`, `selector` and `text`")),
        };
        let poll_ms = wait.poll_ms.map_or(500, |poll| poll.0.as_millis().clamp(50, 5000));
        let stable_ms = wait.stable_ms.map_or(0, |stable| stable.0.as_millis().min(15_000));
        let args = format!("{{ __proto__: null, pollMs: {poll_ms}, stableMs: {stable_ms}, {condition} }}");
        let evaluated = self
            .invoke_held(eval_target, world, &self.invocation(&in_page::WAIT_FOR.function(), &args), deadline)
            .await?;
        match read(&evaluated.value)? {
            Waited { invalid: true, .. } => Err(Fault::bad_input(format!("{awaited} is not valid CSS"))),
            Waited { value: Some(value), stable, timed_out, .. } => {
                Ok((Evaluated { value, ..evaluated }, stable, timed_out))
            }
            Waited { last_error, .. } => {
                let threw = last_error.map(|error| format!("; it last threw: {error:.2000}")).unwrap_or_default();
                Err(Fault::new(Code::WAIT_TIMEOUT, format!("timed out waiting for {awaited}{threw}")))
            }
        }
    }

    /// `request` is the argument of `beginFetch`.
    pub async fn fetch(
        self,
        request: &Value,
        eval_target: &EvalTarget,
        deadline: Instant,
    ) -> Result<(PageResponse, PageBody), Fault> {
        let (function, args) = (in_page::FETCH.function(), request.to_string());
        let invocation = &self.invocation(&function, &args);
        let begin = |js_context: JsContext| async move {
            let call = js_context.hold(deadline).await?;
            Ok::<_, EvalError>((call.invoke(invocation).await?, call))
        };
        let ((head, call), document_id) =
            self.page.realms().in_realm(eval_target, JsWorld::Main, begin).await.map_err(fetch_failed)?;
        let body = PageBody { call, done: false, limit: self.page.limits().result_bytes() };
        Ok((PageResponse { document_id, ..read(&head)? }, body))
    }

    /// `file` is the argument of `upload`.
    pub async fn upload(self, file: &Value, eval_target: &EvalTarget) -> Result<Evaluated, Fault> {
        let (function, args) = (in_page::UPLOAD.function(), file.to_string());
        let evaluated = self.invoke(eval_target, JsWorld::Private, &self.invocation(&function, &args)).await?;
        let outcome: Value = read(&evaluated.value)?;
        match (outcome["problem"].as_str(), outcome["missing"].as_str()) {
            (Some(problem), _) => Err(Fault::bad_input(problem)),
            (_, Some(selector)) => Err(Fault::new(Code::ELEMENT_NOT_FOUND, format!("ELEMENT_NOT_FOUND: {selector}"))),
            _ => Ok(evaluated),
        }
    }

    pub(super) async fn document_status(self) -> Result<u16, Fault> {
        let function = in_page::DOCUMENT_STATUS.function();
        let invocation = self.invocation(&function, "null");
        read(&self.invoke(&EvalTarget::default(), JsWorld::Private, &invocation).await?.value)
    }

    pub async fn inspect(self) -> Result<Evaluated, Fault> {
        let (function, args) = (in_page::INSPECT.function(), challenge::SEARCHED_BYTES.to_string());
        let invocation = Invocation { limit: self.page.limits().result_bytes(), ..self.invocation(&function, &args) };
        self.invoke(&EvalTarget::default(), JsWorld::Private, &invocation).await
    }

    pub async fn link_base(self) -> Result<Evaluated, Fault> {
        let function = in_page::LINK_BASE.function();
        self.invoke(&EvalTarget::default(), JsWorld::Private, &self.invocation(&function, "null")).await
    }

    pub async fn own_storage(self) -> Result<OriginState, Fault> {
        let (url, function) = (web_url(&self.page.url())?, in_page::LOCAL_STORAGE.function());
        let invocation = Invocation { limit: self.page.limits().result_bytes(), ..self.invocation(&function, "[]") };
        let eval_target = EvalTarget { expected_url: Some(self.page.url()), ..EvalTarget::default() };
        let local_storage = read(&self.invoke(&eval_target, JsWorld::Main, &invocation).await?.value)?;
        Ok(OriginState { origin: url.origin().ascii_serialization(), local_storage, databases: Vec::new() })
    }

    pub(super) async fn document_evidence(self) -> Result<Evidence, Fault> {
        let function = in_page::EVIDENCE.function();
        read(&self.invoke(&EvalTarget::default(), JsWorld::Private, &self.invocation(&function, "null")).await?.value)
    }

    /// Goes to an origin, adds to what it stores, and gives all that it then holds.
    pub(crate) async fn exchange_storage(
        self,
        given: &OriginState,
        with_databases: bool,
    ) -> Result<OriginState, Fault> {
        let deadline = Instant::now() + Duration::from_millis(self.page.limits().navigation_ms);
        let destination = Destination::Url { url: web_url(&given.origin)?, referer: None };
        self.page.navigation().navigate(0, destination, Until::State(LoadState::Commit), deadline).await?;
        let run = async |builtin: in_page::Builtin, args: Value| {
            let (function, args) = (builtin.function(), args.to_string());
            let invocation =
                Invocation { limit: self.page.limits().result_bytes(), ..self.invocation(&function, &args) };
            self.invoke(&EvalTarget::default(), JsWorld::Main, &invocation).await.map(|evaluated| evaluated.value)
        };
        let local_storage = read(&run(in_page::LOCAL_STORAGE, json!(given.local_storage)).await?)?;
        let databases = match with_databases || !given.databases.is_empty() {
            true => {
                read(&run(in_page::DATABASES, json!({ "databases": given.databases, "reads": with_databases })).await?)?
            }
            false => Vec::new(),
        };
        Ok(OriginState { origin: given.origin.clone(), local_storage, databases })
    }
}
