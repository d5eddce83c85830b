//! Sessions that keep their cookies and their default tab from one script to the next. They last no longer than the
//! process, and each script is stored as a run of one job.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tabwarden_config::{Grants, Settings};
use tabwarden_jobs::{Caller, Job, Purpose, Run, RunSpec, SignInHandle, Source};
use tabwarden_protocol::{AttemptEvent, Code, Input, SessionOwner, SessionRef, json::to_json};
use tokio::{sync::mpsc, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{Hub, has_ended};
use crate::{
    keys::{Key, random_text},
    refusal::{Refusal, Result},
};

/// How long a script may wait for the one before it.
const PATIENCE: Duration = Duration::from_secs(300);
const TICK: Duration = Duration::from_millis(500);

struct Session {
    id: String,
    owner: String,
    grants: Grants,
    /// What an MCP client calls it.
    label: Option<String>,
    settings: Settings,
    /// Held while a script runs. It holds the time when the last one ended.
    turn: tokio::sync::Mutex<Instant>,
    is_closed: CancellationToken,
    /// Its browser context ends with this.
    context: SessionOwner,
    sign_in: SignInHandle,
    /// A script has failed with `SESSION_LOST`, so its caller knows.
    has_told_of_loss: AtomicBool,
}

#[derive(Default)]
pub(super) struct Sessions {
    by_id: Mutex<HashMap<String, Arc<Session>>>,
    /// What the running scripts have logged, by job. The guest's limit bounds each.
    consoles: Mutex<HashMap<String, Vec<String>>>,
}

impl Sessions {
    pub fn find(&self, id: &str) -> Option<(SessionRef, SignInHandle)> {
        self.by_id.lock().get(id).map(|session| (session.context.reference(), session.sign_in.clone()))
    }
}

impl Hub {
    /// With a `label`, the key's session of that name is used if there is one.
    pub(crate) fn open_session(&self, key: &Key, settings: Settings, label: Option<&str>) -> Result<String> {
        self.check_open()?;
        let mut sessions = self.sessions.by_id.lock();
        // A caller who knows a session by a label alone has no other way to a new one.
        sessions.retain(|_, session| session.label.is_none() || !session.has_told_of_loss.load(Ordering::Relaxed));
        let own = || sessions.values().filter(|session| session.owner == key.name && session.grants == key.grants);
        if let Some(known) = own().find(|session| label.is_some() && session.label.as_deref() == label) {
            return Ok(known.id.clone());
        }
        if own().count() as u64 >= self.limits.sessions {
            return Err(Refusal::new(429, self.limits.sessions().exceeded("this key's sessions would have")));
        }
        let (id, owner, label) = (format!("s_{:.22}", random_text()), key.name.clone(), label.map(Into::into));
        let session = Session {
            id: id.clone(),
            owner,
            grants: key.grants.clone(),
            label,
            settings,
            turn: Instant::now().into(),
            is_closed: Default::default(),
            context: SessionOwner::default(),
            sign_in: self.sign_ins.handle(),
            has_told_of_loss: AtomicBool::new(false),
        };
        sessions.insert(id.clone(), session.into());
        Ok(id)
    }

    fn session(&self, key: &Key, id: &str) -> Result<Arc<Session>> {
        // A key that was revoked and made anew with less does not get the old one's sign-ins.
        let may_use = |session: &&Arc<Session>| {
            key.sees(Some(&session.owner)) && key.grants.and(&session.grants) == session.grants
        };
        let session = self.sessions.by_id.lock().get(id).filter(may_use).cloned();
        session.ok_or_else(|| Refusal::new(404, format!("there is no session `{id:.100}`; it may have expired")))
    }

    pub(crate) async fn close_session(self: &Arc<Self>, key: &Key, id: &str) -> Result<()> {
        let (hub, session) = (self.clone(), self.session(key, id)?);
        session.is_closed.cancel();
        let closing = self.runtime.spawn(async move {
            let _turn = session.turn.lock().await;
            hub.sessions.by_id.lock().remove(&session.id);
        });
        closing.await.map_err(Refusal::unavailable)
    }

    /// Gives the job that has ended, and its console output.
    pub(crate) async fn run_in_session(
        self: &Arc<Self>,
        key: &Key,
        id: &str,
        script: &str,
        input: Input,
        trace_parent: Option<String>,
        cancel: CancellationToken,
    ) -> Result<(Job, Vec<String>)> {
        let (hub, key, session) = (self.clone(), key.clone(), self.session(key, id)?);
        let caller = Some(Caller {
            key: session.owner.clone(),
            grants: session.grants.clone(),
            purpose: Purpose::Session { id: id.into() },
        });
        let spec = RunSpec { caller, trace_parent, ..RunSpec::new(self.program(script)?, session.settings.clone()) };
        // A task of its own keeps the turn until the script has ended, even if the caller goes away.
        let running = self.tasks.spawn_on(
            async move {
                let busy = |_| Refusal::new(409, "the session is still running an earlier script");
                let mut last_used = timeout(PATIENCE, session.turn.lock()).await.map_err(busy)?;
                if session.is_closed.is_cancelled() {
                    return Err(Refusal::unknown("session", &session.id));
                }
                hub.check_open()?;
                if cancel.is_cancelled() {
                    return Err(Refusal::bad("the script was cancelled before it began"));
                }
                let storing = hub.clone();
                let source = Source::Rows(vec![to_json(&input)]);
                let run =
                    hub.stores.with(move |store| storing.store_run(store, &spec, Some("session"), source)).await?;
                let job_id = Run::job_id(&run.id, 0);
                hub.sessions.consoles.lock().insert(job_id.clone(), Vec::new());
                let job = hub.wait_for_script(&key, &run, &session, &cancel).await;
                *last_used = Instant::now();
                let console = hub.sessions.consoles.lock().remove(&job_id).unwrap_or_default();
                let job = job?;
                if session.context.is_lost() && job.record.error_code == Some(Code::SESSION_LOST) {
                    session.has_told_of_loss.store(true, Ordering::Relaxed);
                }
                Ok((job, console))
            },
            &self.runtime,
        );
        running.await.map_err(Refusal::unavailable)?
    }

    async fn wait_for_script(
        self: &Arc<Self>,
        key: &Key,
        run: &Run,
        session: &Session,
        cancel: &CancellationToken,
    ) -> Result<Job> {
        let (id, (_, is_gone)) = (Run::job_id(&run.id, 0), self.ensure_running(run));
        loop {
            let has_stopped = is_gone.is_cancelled();
            let job = self.wait(key, &id, TICK).await?;
            if has_ended(job.record.status) {
                return Ok(job);
            }
            if self.is_stopping() {
                return Err(Refusal::unavailable("the server shut down before the script ended"));
            }
            if has_stopped || session.is_closed.is_cancelled() || cancel.is_cancelled() {
                self.command(run, async |handle| handle.cancel(None).await).await?;
            }
            if let Some(trouble) = self.trouble().filter(|_| has_stopped) {
                return Err(Refusal::unavailable(trouble));
            }
        }
    }

    /// Gathers the console output of sessions' scripts, and ends the sessions that lie idle.
    pub(super) async fn watch_sessions(self: Arc<Self>, mut events: mpsc::Receiver<AttemptEvent>) {
        let mut ticks = tokio::time::interval(TICK);
        loop {
            tokio::select! {
                Some(AttemptEvent::Console { job_id, text, .. }) = events.recv() => {
                    if let Some(lines) = self.sessions.consoles.lock().get_mut(&job_id) {
                        lines.push(self.masker.text(text));
                    }
                }
                _ = ticks.tick() => self.sessions.by_id.lock().retain(|_, session| {
                    let is_idle = |since: &Instant| since.elapsed() > Duration::from_millis(self.limits.session_idle_ms);
                    let has_expired = session.turn.try_lock().is_ok_and(|since| is_idle(&since));
                    if has_expired {
                        session.is_closed.cancel();
                    }
                    !has_expired
                }),
            }
        }
    }
}
