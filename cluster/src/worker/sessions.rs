//! The sessions that a worker holds for submitters' runs. It cannot know when a run ends, so idle ones are let go.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tabwarden_protocol::SessionOwner;
use tokio::time::Instant;

/// A queue waits an hour at most for a host, and its jobs must not go on signed out after that.
const IDLE_SESSION: Duration = Duration::from_secs(2 * 3600);
const MOST_IDLE: usize = 32;

/// A submitter, and its own number for the owner.
type Key = (String, u64);

#[derive(Default)]
pub struct RemoteSessions(Mutex<HashMap<Key, (Arc<SessionOwner>, Instant)>>);

impl RemoteSessions {
    /// Its sessions last at least as long as what this gives.
    pub fn owner(&self, submitter: &str, number: u64) -> Arc<SessionOwner> {
        let mut owners = self.0.lock();
        let (owner, last_used) =
            owners.entry((submitter.to_owned(), number)).or_insert_with(|| (Arc::default(), Instant::now()));
        *last_used = Instant::now();
        owner.clone()
    }

    pub fn drop_idle(&self) {
        let mut owners = self.0.lock();
        let mut idle = Vec::new();
        for (key, (owner, last_used)) in owners.iter_mut() {
            if Arc::strong_count(owner) > 1 {
                *last_used = Instant::now();
            } else {
                idle.push((last_used.elapsed(), key.clone()));
            }
        }
        idle.sort();
        for (rank, (idle_for, key)) in idle.iter().enumerate() {
            if rank >= MOST_IDLE || *idle_for > IDLE_SESSION {
                owners.remove(key);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tabwarden_protocol::SessionRef;
    use tokio::time::advance;

    use super::*;

    fn is_released(session: &SessionRef) -> bool {
        session.released().now_or_never().is_some()
    }

    #[test]
    fn two_submitters_never_share_a_session() {
        let sessions = RemoteSessions::default();
        assert_eq!(sessions.owner("ada", 1).reference(), sessions.owner("ada", 1).reference());
        assert_ne!(sessions.owner("ada", 1).reference(), sessions.owner("bo", 1).reference());
        assert_ne!(sessions.owner("ada", 1).reference(), sessions.owner("ada", 2).reference());
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_session_is_released_and_a_busy_one_is_not() {
        let sessions = RemoteSessions::default();
        let (busy, idle) = (sessions.owner("ada", 1), sessions.owner("ada", 2).reference());
        advance(IDLE_SESSION).await;
        sessions.drop_idle();
        assert!(!is_released(&idle));
        advance(Duration::from_secs(1)).await;
        sessions.drop_idle();
        let was_busy = busy.reference();
        drop(busy);
        sessions.drop_idle();
        assert!(is_released(&idle) && !is_released(&was_busy));
    }

    #[tokio::test(start_paused = true)]
    async fn of_too_many_idle_sessions_the_oldest_go() {
        let (sessions, mut all) = (RemoteSessions::default(), Vec::new());
        for number in 0..MOST_IDLE as u64 + 2 {
            all.push(sessions.owner("ada", number).reference());
            advance(Duration::from_secs(1)).await;
        }
        sessions.drop_idle();
        assert_eq!(all.iter().rposition(is_released), Some(1));
    }
}
