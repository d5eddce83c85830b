//! Which session an attempt runs in, and who owns that session.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use tokio_util::sync::CancellationToken;

use crate::Isolation;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum SessionScope {
    /// A new one, which ends with the attempt.
    #[default]
    Fresh,
    /// One of its owner's that no other attempt has. It is cleared afterwards.
    Wiped(SessionRef),
    /// The one that its owner's attempts have in common. It outlives its browser.
    Shared(SessionRef),
    /// As `Shared`, but its default tab stays from one attempt to the next, so it ends with its browser.
    Kept(SessionRef),
}

impl SessionScope {
    pub fn of(isolation: Isolation, owner: &SessionOwner) -> Self {
        match isolation {
            Isolation::Fresh => Self::Fresh,
            Isolation::Wiped => Self::Wiped(owner.reference()),
            Isolation::Shared => Self::Shared(owner.reference()),
        }
    }

    pub fn isolation(&self) -> Isolation {
        match self {
            Self::Fresh => Isolation::Fresh,
            Self::Wiped(_) => Isolation::Wiped,
            Self::Shared(_) | Self::Kept(_) => Isolation::Shared,
        }
    }

    pub fn owner(&self) -> Option<&SessionRef> {
        match self {
            Self::Fresh => None,
            Self::Wiped(owner) | Self::Shared(owner) | Self::Kept(owner) => Some(owner),
        }
    }

    pub fn is_kept(&self) -> bool {
        matches!(self, Self::Kept(_))
    }
}

/// A run's or a caller's claim on sessions. Dropping it releases them, once their running attempts have ended.
pub struct SessionOwner(SessionRef);

/// Names an owner, and keeps nothing alive.
#[derive(Clone)]
pub struct SessionRef {
    id: u64,
    released: CancellationToken,
    is_lost: Arc<AtomicBool>,
}

impl Default for SessionOwner {
    fn default() -> Self {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
        Self(SessionRef { id, released: CancellationToken::new(), is_lost: Arc::default() })
    }
}

impl SessionOwner {
    pub fn reference(&self) -> SessionRef {
        self.0.clone()
    }

    /// Whether a session of its own has lost its browser context.
    pub fn is_lost(&self) -> bool {
        self.0.is_lost()
    }
}

impl Drop for SessionOwner {
    fn drop(&mut self) {
        self.0.released.cancel();
    }
}

impl SessionRef {
    /// Unique within the process.
    pub fn id(&self) -> u64 {
        self.id
    }

    pub async fn released(&self) {
        self.released.cancelled().await;
    }

    pub fn report_loss(&self) {
        self.is_lost.store(true, Ordering::Relaxed);
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }
}

impl PartialEq for SessionRef {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for SessionRef {}

impl fmt::Debug for SessionRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "owner {}", self.id)
    }
}
