//! The sessions of one owner, and which of them an attempt gets. Its `SessionScope` alone decides.

use std::sync::Arc;

use actix::{Actor, Addr};
use parking_lot::Mutex;
use tabwarden_protocol::{Attempt, Code, Fault, PageEngine, SessionScope, StorageState};
use tokio::time::Instant;

use super::plans::{IDLE_LIFETIME, PlanEgress};
use crate::session::{ExchangeCookies, Session, SessionEnv};

/// A run has sessions for each proxy and saved state that its attempts bring.
const MOST_SESSIONS: usize = 64;

/// A session, with what an attempt must have in common with it.
#[derive(Clone)]
pub struct PooledSession {
    pub address: Addr<Session>,
    egress: PlanEgress,
    engine: PageEngine,
    first_state: Option<Arc<StorageState>>,
    saved_state: Arc<Mutex<StorageState>>,
}

impl PooledSession {
    pub fn start(env: &SessionEnv, egress: &PlanEgress, attempt: &Attempt) -> Self {
        let session = Session::new(env.clone(), egress.clone(), attempt);
        let (saved_state, first_state) = (session.saved_state(), attempt.identity.state.clone());
        Self { address: session.start(), egress: egress.clone(), engine: attempt.engine, first_state, saved_state }
    }

    fn suits(&self, egress: &PlanEgress, attempt: &Attempt) -> bool {
        self.egress.0.route == egress.0.route
            && self.engine == attempt.engine
            && self.first_state == attempt.identity.state
    }

    /// A new session that starts from what this one has saved.
    fn successor(&self, env: &SessionEnv, attempt: &Attempt, session: SessionScope) -> Self {
        let mut attempt = Attempt { session, ..attempt.clone() };
        attempt.identity.state = Some(Arc::new(self.saved_state.lock().clone()));
        Self { first_state: self.first_state.clone(), ..Self::start(env, &self.egress, &attempt) }
    }
}

#[derive(Default)]
pub struct OwnedSessions {
    /// The shared or kept ones. The least recently used comes first.
    shared: Vec<PooledSession>,
    /// The wiped ones that no attempt has.
    idle: Vec<(PooledSession, Instant)>,
}

impl OwnedSessions {
    pub fn session_for(
        &mut self,
        attempt: &Attempt,
        egress: &PlanEgress,
        env: &SessionEnv,
    ) -> Result<PooledSession, Fault> {
        let start = || PooledSession::start(env, egress, attempt);
        match &attempt.session {
            SessionScope::Fresh => Ok(start()),
            SessionScope::Wiped(_) if attempt.alone => {
                Ok(PooledSession::start(env, egress, &Attempt { session: SessionScope::Fresh, ..attempt.clone() }))
            }
            SessionScope::Wiped(_) => {
                self.idle.retain(|(session, _)| session.address.connected());
                let found = self.idle.iter().position(|(session, _)| session.suits(egress, attempt));
                Ok(found.map_or_else(start, |position| self.idle.remove(position).0))
            }
            SessionScope::Shared(_) => Ok(self.shared_session(attempt, egress, env)),
            SessionScope::Kept(owner) if owner.is_lost() => Err(Fault::new(
                Code::SESSION_LOST,
                "the session's browser has ended, and its cookies and page with it; open a new session, and sign in again",
            )),
            SessionScope::Kept(_) => {
                if self.shared.is_empty() {
                    self.shared.push(start());
                }
                let kept = &mut self.shared[0];
                if kept.first_state != attempt.identity.state {
                    // The setup script has signed in again.
                    kept.first_state.clone_from(&attempt.identity.state);
                    let set = kept.first_state.iter().flat_map(|state| state.cookies.clone()).collect();
                    kept.address.do_send(ExchangeCookies { clear: false, set });
                }
                Ok(kept.clone())
            }
        }
    }

    fn shared_session(&mut self, attempt: &Attempt, egress: &PlanEgress, env: &SessionEnv) -> PooledSession {
        let together = Attempt { alone: false, ..attempt.clone() };
        let found = self.shared.iter().position(|session| session.suits(egress, attempt));
        let session = match found.map(|position| self.shared.remove(position)) {
            Some(session) if session.address.connected() => session,
            Some(crashed) => crashed.successor(env, &together, attempt.session.clone()),
            None => PooledSession::start(env, egress, &together),
        };
        self.shared.push(session.clone());
        self.shared.drain(..self.shared.len().saturating_sub(MOST_SESSIONS));
        // The user's browser is the only one that there is.
        let is_alone = attempt.alone && env.services.browser.connect.is_none();
        if is_alone { session.successor(env, attempt, SessionScope::Fresh) } else { session }
    }

    pub fn keep_wiped(&mut self, session: PooledSession) {
        self.idle.push((session, Instant::now()));
        self.idle.drain(..self.idle.len().saturating_sub(MOST_SESSIONS));
    }

    pub fn drop_idle(&mut self) {
        self.idle.retain(|(_, since)| since.elapsed() < IDLE_LIFETIME);
    }
}
