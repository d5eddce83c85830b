//! Sends our in-page libraries to a document, and runs their operations.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use serde::Serialize;
use serde_json::value::RawValue;
use tabwarden_protocol::{
    Fault,
    json::{Json, to_json},
    syscall::{DomCall, Library},
};
use tokio::time::Instant;

use super::{
    OnDrop, Realms,
    evaluate::{EvalError, EvalTarget, Evaluated, millis_until, settled},
    frames::{JsContext, JsWorld},
};
use crate::in_page;

/// Until some call has needed roles or names, documents get the locators without them, which compile sooner.
static WAS_ARIA_NEEDED: AtomicBool = AtomicBool::new(false);

impl Realms<'_> {
    /// Runs an operation of one of our libraries, which is sent to each document once.
    pub async fn call_library(self, call: &DomCall, deadline: Instant) -> Result<Evaluated, Fault> {
        let reads_lists = matches!(call.library, Library::Dollar | Library::DollarMotion);
        let eval_target = EvalTarget {
            frame: call.frame_id.unwrap_or(0),
            document_id: call.document_id.clone(),
            injectable: reads_lists,
            parsed: reads_lists,
            repeat: call.repeat == Some(true),
            ..EvalTarget::default()
        };
        let outcome = self
            .in_realm(&eval_target, JsWorld::Private, async |js_context| {
                if !js_context.libraries.contains(&call.library) {
                    self.install(&js_context, call.library, WAS_ARIA_NEEDED.load(Ordering::Relaxed));
                }
                match self.run_operation(&js_context, call, deadline).await {
                    Err(EvalError::Failed(fault)) if &*fault.code.0 == "NEEDS_ARIA" => {
                        WAS_ARIA_NEEDED.store(true, Ordering::Relaxed);
                        self.install(&js_context, call.library, true);
                        self.run_operation(&js_context, call, deadline).await
                    }
                    outcome => outcome,
                }
            })
            .await?;
        Ok(self.evaluated(outcome))
    }

    fn install(self, js_context: &JsContext, library: Library, has_aria: bool) {
        js_context.session.send(js_context.declare(in_page::installation(library, self.page.engine(), has_aria)));
        let mut state = self.page.state();
        let realms = state.frames.all_mut().flat_map(|frame| &mut frame.realms);
        realms.filter(|other| other.unique_id == js_context.unique_id).for_each(|same| same.libraries.push(library));
    }

    async fn run_operation(self, js_context: &JsContext, call: &DomCall, deadline: Instant) -> Result<Json, EvalError> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Request<'a> {
            id: u64,
            library: Library,
            op: &'a str,
            args: Option<&'a RawValue>,
            timeout_ms: u128,
            limit: u64,
            returns_nodes: bool,
        }
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        let nodes = js_context.resolve(call.nodes.as_deref().unwrap_or_default()).await?;
        let (id, limit) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), self.page.limits().eval_result_bytes());
        let returns_nodes = call.returns_nodes == Some(true);
        let (library, op, args) = (call.library, call.op.as_str(), call.args.as_deref());
        let request =
            Request { id, library, op, args, timeout_ms: millis_until(deadline), limit: limit.value, returns_nodes };
        let abort = OnDrop::new(|| drop(js_context.session.send(js_context.declare(in_page::library_abort(id)))));
        let run = js_context.declare(in_page::library_call(&to_json(&request)));
        let mut outcome = settled(js_context.send_awaited(run, None, &nodes), limit).await;
        if returns_nodes && outcome.is_ok() {
            outcome = self.found_nodes(js_context, id).await;
        }
        abort.disarm();
        outcome
    }
}
