//! Runs JavaScript in a frame: finds its context, outlasts navigations where that is safe, and stops what is abandoned.

use chromiumoxide_cdp::cdp::{
    browser_protocol::{
        dom::{BackendNodeId, ResolveNodeParams},
        page::CreateIsolatedWorldParams,
    },
    js_protocol::runtime::{
        CallArgument, CallFunctionOnParams, ExecutionContextId, ReleaseObjectParams, RemoteObjectId,
    },
};
use futures_util::{FutureExt, future::try_join_all};
use serde::Deserialize;
use tabwarden_config::Limit;
use tabwarden_protocol::{
    Code, Fault, PageEngine, Reason,
    json::Json,
    syscall::{FrameId, LoadState, NodeId, TabId},
};
use tokio::time::Instant;

use super::{
    NotReady, Realms, State,
    frames::{JsContext, JsWorld, Settler},
};
use crate::{PageStatus, in_page, transport::Reply};

/// Where code is to run, and what must be true there.
#[derive(Clone, Default)]
pub struct EvalTarget {
    pub frame: FrameId,
    pub document_id: Option<String>,
    pub expected_url: Option<String>,
    /// The tab must show an http(s) page.
    pub injectable: bool,
    /// The document must have been parsed, so that no list in it is cut short.
    pub parsed: bool,
    /// Run again in the next document if this one goes away.
    pub repeat: bool,
}

impl EvalTarget {
    /// The preconditions of a `sys` call that runs in a frame.
    pub fn of(frame: Option<FrameId>, document_id: Option<String>, expected_url: Option<String>) -> Self {
        Self { frame: frame.unwrap_or(0), document_id, expected_url, injectable: true, ..Self::default() }
    }
}

pub struct Evaluated {
    pub tab_id: TabId,
    pub document_id: String,
    pub value: Json,
}

/// Why a call gave no value.
pub(super) enum EvalError {
    /// Its context had gone before it began.
    NotRun,
    /// Its context went while it ran.
    Interrupted,
    Failed(Fault),
}

impl From<Fault> for EvalError {
    fn from(fault: Fault) -> Self {
        match fault.reason {
            Some(Reason::NoContext) => Self::NotRun,
            Some(Reason::ContextDestroyed) => Self::Interrupted,
            _ if fault.code == Code::TARGET_CHANGED => Self::Interrupted,
            Some(Reason::PromiseCollected) => {
                Self::Failed(Fault::new(Code::EVAL_FAILED, "the page's code awaits a promise that nothing can settle"))
            }
            Some(Reason::NoNode) => {
                Self::Failed(Fault::new(Code::TARGET_CHANGED, "the element is no longer in the document"))
            }
            _ => Self::Failed(fault),
        }
    }
}

impl EvalError {
    pub fn into_fault(self) -> Fault {
        match self {
            Self::Failed(fault) => fault,
            _ => Fault::new(
                Code::TARGET_CHANGED,
                "the document was destroyed during the call, most likely by a navigation",
            ),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Called<T> {
    result: T,
    exception_details: Option<Exception>,
}

#[derive(Deserialize)]
struct Exception {
    text: String,
    exception: Option<Description>,
}

#[derive(Deserialize)]
struct Description {
    description: Option<String>,
}

#[derive(Deserialize)]
struct ByValue {
    value: Option<Settled>,
}

/// What `settle.js` gives.
#[derive(Deserialize)]
struct Settled {
    value: Option<Json>,
    error: Option<Thrown>,
}

#[derive(Deserialize)]
struct Thrown {
    code: Code,
    message: String,
    ran: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ByReference {
    object_id: RemoteObjectId,
}

/// An object in a page that is released when this is dropped.
pub(super) struct Handle {
    pub js_context: JsContext,
    pub id: RemoteObjectId,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.js_context.session.send(ReleaseObjectParams::new(self.id.clone()));
    }
}

/// The `call` object of a function that may outlast its caller. Dropping it cancels the function.
pub(super) struct HeldCall(Handle);

impl Drop for HeldCall {
    fn drop(&mut self) {
        let cancel = CallFunctionOnParams::new(in_page::CANCEL_HELD);
        self.0.js_context.session.send(CallFunctionOnParams { object_id: Some(self.0.id.clone()), ..cancel });
    }
}

/// One function to call, as `function(args, nodes, call)`.
pub(super) struct Invocation<'a> {
    pub function: &'a str,
    /// A JavaScript expression.
    pub args: &'a str,
    pub nodes: &'a [NodeId],
    pub limit: Limit,
}

impl HeldCall {
    pub async fn invoke(&self, invocation: &Invocation<'_>) -> Result<Json, EvalError> {
        self.0.js_context.invoke(invocation, Some(&self.0.id)).await
    }
}

pub(super) fn millis_until(deadline: Instant) -> u128 {
    deadline.saturating_duration_since(Instant::now()).as_millis()
}

impl JsContext {
    pub(super) fn declare(&self, declaration: String) -> CallFunctionOnParams {
        CallFunctionOnParams {
            unique_context_id: Some(self.unique_id.clone()),
            ..CallFunctionOnParams::new(declaration)
        }
    }

    pub async fn hold(&self, deadline: Instant) -> Result<HeldCall, EvalError> {
        let make = self.declare(in_page::held_call(millis_until(deadline)));
        let made: Called<ByReference> = self.session.send(make).decode().await?;
        Ok(HeldCall(Handle { js_context: self.clone(), id: made.result.object_id }))
    }

    pub async fn invoke(&self, invocation: &Invocation<'_>, this: Option<&RemoteObjectId>) -> Result<Json, EvalError> {
        let Invocation { function, args, nodes, limit } = *invocation;
        let nodes = self.resolve(nodes).await?;
        let settler = self.settler();
        let mut call =
            self.declare(in_page::evaluation(function, args, limit.value, this.is_some(), settler.is_some()));
        if this.is_some() {
            (call.object_id, call.unique_context_id) = (this.cloned(), None);
        }
        settled(self.send_awaited(call, settler, &nodes), limit).await
    }

    /// The page's own copy of `settle`, once it has one. No call waits for it, so calls keep their order.
    fn settler(&self) -> Option<RemoteObjectId> {
        let mut settler = self.settler.lock();
        match &mut *settler {
            Settler::Unneeded => *settler = Settler::Wanted,
            Settler::Wanted => *settler = Settler::Asked(self.session.send(self.declare(in_page::settler()))),
            Settler::Asked(reply) => {
                let made = reply.now_or_never()?.ok().and_then(|json| serde_json::from_str(json.get()).ok());
                *settler =
                    made.map_or(Settler::Wanted, |made: Called<ByReference>| Settler::Kept(made.result.object_id));
            }
            Settler::Kept(id) => return Some(id.clone()),
        }
        None
    }

    pub(super) fn send_awaited(
        &self,
        call: CallFunctionOnParams,
        settler: Option<RemoteObjectId>,
        nodes: &[Handle],
    ) -> Reply {
        let objects = settler.into_iter().chain(nodes.iter().map(|node| node.id.clone()));
        self.session.send(CallFunctionOnParams {
            arguments: Some(objects.map(|id| CallArgument { object_id: Some(id), ..Default::default() }).collect()),
            await_promise: Some(true),
            return_by_value: Some(true),
            user_gesture: Some(true),
            ..call
        })
    }

    pub(super) async fn resolve(&self, nodes: &[NodeId]) -> Result<Vec<Handle>, Fault> {
        #[derive(Deserialize)]
        struct Resolved {
            object: ByReference,
        }

        try_join_all(nodes.iter().map(|node| async {
            let resolve = ResolveNodeParams {
                backend_node_id: Some(BackendNodeId::new(*node)),
                execution_context_id: Some(ExecutionContextId::new(self.id)),
                ..Default::default()
            };
            let Resolved { object } = self.session.send(resolve).decode().await?;
            Ok(Handle { js_context: self.clone(), id: object.object_id })
        }))
        .await
    }
}

pub(super) async fn settled(reply: Reply, limit: Limit) -> Result<Json, EvalError> {
    let too_large = || EvalError::Failed(Fault::too_large("the page's value", limit));
    let Called { result: ByValue { value }, exception_details } = reply.decode().await?;
    if let Some(Exception { text, exception }) = exception_details {
        let description = exception.and_then(|exception| exception.description).unwrap_or(text);
        let first_line = description.lines().next().unwrap_or_default();
        return Err(EvalError::Failed(Fault::new(Code::EVAL_FAILED, format!("{first_line:.2000}"))));
    }
    match value {
        Some(Settled { error: Some(Thrown { code, ran: true, .. }), .. }) if code == Code::TOO_LARGE => {
            Err(too_large())
        }
        Some(Settled { error: Some(Thrown { code, message, .. }), .. }) if code == Code::NEEDS_BROWSER => {
            Err(EvalError::Failed(PageEngine::Lightpanda.refusal(&message)))
        }
        Some(Settled { error: Some(Thrown { code, message, .. }), .. }) => {
            Err(EvalError::Failed(Fault::new(code, format!("{message:.20000}"))))
        }
        // The page counted characters, each of which the browser may write as six bytes; and a page can lie.
        Some(Settled { value: Some(value), .. }) if value.get().len() / 6 > limit.as_usize() => Err(too_large()),
        settled => Ok(settled.and_then(|settled| settled.value).unwrap_or_default()),
    }
}

impl Realms<'_> {
    /// Runs `action` in the eval_target's context, and gives its outcome with the id of the document that it ran in.
    pub(super) async fn in_realm<T, F: Future<Output = Result<T, EvalError>>>(
        self,
        eval_target: &EvalTarget,
        world: JsWorld,
        action: impl Fn(JsContext) -> F,
    ) -> Result<(T, String), Fault> {
        loop {
            let (js_context, document_id) = self.js_context(eval_target, world).await?;
            let unique_id = js_context.unique_id.clone();
            match action(js_context).await {
                Ok(value) => return Ok((value, document_id)),
                Err(EvalError::Failed(fault)) => return Err(fault),
                Err(miss @ EvalError::Interrupted) if !eval_target.repeat => {
                    return Err(self.page.close_reason().unwrap_or(miss.into_fault()));
                }
                Err(_) => self
                    .page
                    .state()
                    .frames
                    .all_mut()
                    .for_each(|frame| frame.realms.retain(|js_context| js_context.unique_id != unique_id)),
            }
        }
    }

    pub(super) fn evaluated(self, (value, document_id): (Json, String)) -> Evaluated {
        Evaluated { tab_id: self.page.id(), document_id, value }
    }

    async fn js_context(self, eval_target: &EvalTarget, world: JsWorld) -> Result<(JsContext, String), Fault> {
        let find = |state: &State| {
            let frame = state.frames.by_number(eval_target.frame).ok()?;
            let js_context = frame.realms.iter().find(|js_context| js_context.world == world)?;
            Some((js_context.clone(), frame.document_id().to_owned()))
        };
        // Tells one document in one process from the next.
        let place = |state: &State| {
            state.frames.by_number(eval_target.frame).ok().map(|frame| (frame.commits, frame.session.clone()))
        };
        loop {
            self.page.wait_until(|state| self.admits(state, eval_target)).await?;
            let asked_at = {
                let mut state = self.page.state();
                if let Some(found) = find(&state) {
                    return Ok(found);
                }
                let frame = state.frames.by_number(eval_target.frame)?;
                let (id, session) = (frame.id.clone(), frame.session.clone());
                state.enable_runtime(&session);
                if world != JsWorld::Main {
                    let name = if world == JsWorld::User { JsWorld::USER_NAME } else { JsWorld::PRIVATE_NAME };
                    session.send(CreateIsolatedWorldParams {
                        world_name: Some(name.to_owned()),
                        ..CreateIsolatedWorldParams::new(id)
                    });
                }
                place(&state)
            };
            self.page.wait(|state| (find(state).is_some() || place(state) != asked_at).then_some(())).await?;
        }
    }

    /// `Ok` once code may run at the target.
    fn admits(self, state: &State, eval_target: &EvalTarget) -> Result<(), NotReady> {
        let (main, frame) = (state.frames.by_number(0)?, state.frames.by_number(eval_target.frame)?);
        // What the old document holds is about to be stale.
        frame.at_rest()?;
        if let Some(error) = &frame.error {
            return Err(self.page.navigation().failure(&frame.url, error).into());
        }
        if eval_target.injectable {
            self.page.check_web_page(&main.url)?;
        }
        let changed = |what: &str| Fault::new(Code::TARGET_CHANGED, format!("the frame has navigated: {what}")).into();
        if eval_target.document_id.as_ref().is_some_and(|id| id != frame.document_id()) {
            return Err(changed("it shows another document than `documentId` names"));
        }
        if eval_target.expected_url.as_ref().is_some_and(|url| *url != frame.url) {
            return Err(changed(&format!("it is at {:.200}, not at `expectedUrl`", frame.url)));
        }
        if eval_target.parsed && frame.load_state < LoadState::DomContentLoaded {
            return Err(NotReady::UntilChange);
        }
        Ok(())
    }
}
