//! DevTools commands from a script. They go over a session of their own, so that a script cannot switch off what the
//! supervisor needs, and detaching undoes whatever it set.

use crate::PageStatus;
use std::{
    collections::VecDeque,
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use chromiumoxide_cdp::cdp::browser_protocol::target::{AttachToTargetParams, DetachFromTargetParams};
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};
use tabwarden_protocol::{
    Code, Fault, PageEvent,
    json::{Json, to_json},
    syscall::{Command, FrameId, TabId},
};

use super::{DevTools, Holder};
use crate::{
    allow_list::admit,
    transport::{Listener, Session},
};

const MAX_EVENT_CHARS: usize = 8000;
const MAX_COMMANDS: usize = 10_000;

/// These leave no state behind, and some need what only the supervisor's session has seen.
fn uses_own_session(method: &str) -> bool {
    method.starts_with("Input.")
        || matches!(method, "Network.getResponseBody" | "Network.getRequestPostData" | "Page.handleJavaScriptDialog")
        || method == "Runtime.callFunctionOn"
}

#[derive(Clone, Serialize)]
pub struct RecordedEvent {
    method: String,
    params: Json,
    ts: u128,
}

#[derive(Default)]
pub(super) struct ScriptSession {
    session: tokio::sync::Mutex<Option<Session>>,
    ring: Arc<Mutex<Ring>>,
}

#[derive(Default)]
struct Ring {
    events: VecDeque<RecordedEvent>,
    capacity: usize,
    dropped: u64,
    /// Hears each event too, as one of this tab.
    listener: Option<(Arc<Holder>, TabId)>,
}

impl Listener for Mutex<Ring> {
    fn event(&self, _: &Session, method: &str, params: &RawValue) {
        if let Some((holder, tab_id)) = self.lock().listener.clone() {
            (holder.events)(PageEvent::DevTools { tab_id, method: method.to_owned(), params: params.to_owned() });
        }
        let params = match params.get().char_indices().nth(MAX_EVENT_CHARS) {
            Some((end, _)) => to_json(&json!({ "truncated": true, "preview": params.get()[..end] })),
            None => params.to_owned(),
        };
        let ts = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        let mut ring = self.lock();
        ring.events.push_back(RecordedEvent { method: method.to_owned(), params, ts });
        if ring.events.len() > ring.capacity {
            ring.events.pop_front();
            ring.dropped += 1;
        }
    }

    fn ended(&self, _: &Session, _: &Fault) {}
}

impl ScriptSession {
    pub fn forward_to(&self, listener: Option<(Arc<Holder>, TabId)>) {
        self.ring.lock().listener = listener;
    }

    pub async fn detach(&self) {
        if let Some(session) = self.session.lock().await.take() {
            let _ = session
                .browser()
                .send(DetachFromTargetParams { session_id: Some(session.id.to_string().into()) })
                .await;
        }
        *self.ring.lock() = Ring::default();
    }
}

impl DevTools<'_> {
    fn script_session(self) -> Result<Arc<ScriptSession>, Fault> {
        let held = self.page.state().holding.as_ref().map(|holding| holding.script_session.clone());
        held.ok_or_else(|| {
            self.page.close_reason().unwrap_or(Fault::new(Code::SYS_ABORTED, "the tab's lease has ended"))
        })
    }

    async fn attached_session(self) -> Result<Session, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Attached {
            session_id: String,
        }

        let script = self.script_session()?;
        let mut slot = script.session.lock().await;
        if let Some(session) = &*slot {
            return Ok(session.clone());
        }
        let attach =
            AttachToTargetParams { flatten: Some(true), ..AttachToTargetParams::new(self.page.0.target_id.clone()) };
        let Attached { session_id } = self.page.0.session.browser().send(attach).decode().await?;
        let session = self.page.0.session.sibling(&session_id);
        script.ring.lock().capacity = self.page.limits().cdp_events().as_usize();
        session.listen(script.ring.clone());
        Ok(slot.insert(session).clone())
    }

    pub async fn attach_script(self) -> Result<(), Fault> {
        self.attached_session().await.map(drop)
    }

    pub async fn detach_script(self) -> Result<(), Fault> {
        self.script_session()?.detach().await;
        Ok(())
    }

    pub fn script_is_attached(self) -> bool {
        self.script_session().is_ok_and(|script| script.session.try_lock().is_ok_and(|session| session.is_some()))
    }

    /// The newest events, and how many older ones were dropped.
    pub fn script_events(self, clear: bool) -> Result<(Vec<RecordedEvent>, u64), Fault> {
        let script = self.script_session()?;
        let mut ring = script.ring.lock();
        Ok(match clear {
            true => (ring.events.drain(..).collect(), std::mem::take(&mut ring.dropped)),
            false => (ring.events.iter().cloned().collect(), ring.dropped),
        })
    }

    pub async fn script_command(self, method: &str, params: Option<&RawValue>) -> Result<Json, Fault> {
        let params = admit(method, params, self.page.limits())?;
        let reply =
            self.attached_session().await?.send_raw(method, &params).await.map_err(|fault| named(method, fault))?;
        let limit = self.page.limits().cdp_reply_bytes();
        if reply.get().len() > limit.as_usize() {
            return Err(Fault::too_large(&format!("the reply to {method}"), limit));
        }
        Ok(reply)
    }

    /// Judges all the commands before it sends any, then sends them together.
    pub async fn send_commands(self, frame: FrameId, commands: &[Command], settle: bool) -> Result<Vec<Json>, Fault> {
        if commands.len() > MAX_COMMANDS {
            return Err(Fault::new(
                Code::TOO_LARGE,
                format!("at most {MAX_COMMANDS} commands go together; send fewer"),
            ));
        }
        let judged =
            commands.iter().map(|command| admit(&command.method, command.params.as_deref(), self.page.limits()));
        let judged = judged.collect::<Result<Vec<_>, _>>()?;
        self.page.state().touched = true;
        let own = self.page.state().frames.by_number(frame)?.session.clone();
        let all_own = commands.iter().all(|command| uses_own_session(&command.method));
        let script = if all_own { own.clone() } else { self.attached_session().await? };
        let replies = commands.iter().zip(judged).map(|(Command { method, .. }, params)| {
            let reply = if uses_own_session(method) { &own } else { &script }.send_raw(method, &params);
            async move { reply.await.map_err(|fault| named(method, fault)) }
        });
        let results = try_join_all(replies.collect::<Vec<_>>()).await?;
        if settle {
            self.page.navigation().settle().await?;
        }
        Ok(results)
    }
}

fn named(method: &str, fault: Fault) -> Fault {
    match fault.code == Code::CDP_FAILED {
        true => Fault { message: format!("{method}: {fault}"), ..fault },
        false => fault,
    }
}
