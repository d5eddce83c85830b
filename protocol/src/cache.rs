//! The response cache, as a run asks for it and as a browser uses it.

use std::{
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use url::Url;

use crate::Pending;

/// A larger body is not kept.
pub const LARGEST_CACHED_BODY: usize = 32 << 20;

/// It has no `Debug` of its own fields, since `owner` may hold credentials.
#[derive(Clone)]
pub struct CachePlan {
    pub folder: PathBuf,
    /// With none, any age will do.
    pub max_age: Option<Duration>,
    pub is_offline: bool,
    /// All that tells whose answers they are, besides what each attempt's identity does.
    pub owner: String,
    pub tally: Arc<CacheTally>,
}

impl std::fmt::Debug for CachePlan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CachePlan").finish_non_exhaustive()
    }
}

#[derive(Default)]
pub struct CacheTally {
    pub hits: AtomicU64,
    pub misses: AtomicU64,
    pub first_miss: OnceLock<String>,
    /// Why an answer could not be kept.
    pub trouble: OnceLock<String>,
}

impl CachePlan {
    /// What the user should know once the run has ended.
    pub fn report(&self) -> Vec<String> {
        let CacheTally { hits, misses, first_miss, trouble } = &*self.tally;
        let (hits, misses) = (hits.load(Ordering::Relaxed), misses.load(Ordering::Relaxed));
        let lacking = first_miss.get().filter(|_| self.is_offline);
        let lacking = lacking.map(|url| format!("; the others failed, the first being {url}")).unwrap_or_default();
        let answered = format!("The cache answered {hits} of {} requests{lacking}", hits + misses);
        let trouble = trouble.get().map(|why| format!("The cache could not keep some answers: {why}"));
        (hits + misses > 0).then_some(answered).into_iter().chain(trouble).collect()
    }
}

pub struct CacheRequest {
    pub method: String,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub is_from_browser: bool,
    /// A page or data, which may differ each time that one job asks for it. Pictures and scripts do not.
    pub may_change: bool,
}

#[derive(Clone)]
pub struct CachedResponse {
    pub status: u16,
    /// With lower-case names.
    pub headers: Vec<(String, String)>,
    /// Unpacked.
    pub body: Vec<u8>,
}

impl CachedResponse {
    /// Without the headers that described the body as it travelled.
    pub fn unpacked(status: u16, headers: impl Iterator<Item = (String, String)>, body: Vec<u8>) -> Self {
        let mut headers: Vec<_> = headers.map(|(name, value)| (name.to_ascii_lowercase(), value)).collect();
        let was_packed = headers.iter().any(|(name, _)| name == "content-encoding");
        headers.retain(|(name, _)| {
            !(matches!(&**name, "content-encoding" | "transfer-encoding") || was_packed && name == "content-length")
        });
        Self { status, headers, body }
    }
}

/// Stores the answer to one request, once that is known to be whole.
pub type Keep = Box<dyn FnOnce(CachedResponse) + Send + Sync>;

pub enum Lookup {
    Hit(CachedResponse),
    Miss(Keep),
    /// The cache has no part in this request.
    Bypass,
}

/// One attempt's use of the cache.
pub trait ResponseCache: Send + Sync {
    fn look_up(self: Arc<Self>, request: CacheRequest) -> Pending<'static, Lookup>;

    /// What follows a write shows its effect, so from now on every request passes the cache by.
    fn note_write(&self);
}

/// Errors, parts of a body and "not modified" are never kept.
pub fn is_cacheable(status: u16) -> bool {
    matches!(status, 200..=205 | 301..=303 | 307 | 308)
}
