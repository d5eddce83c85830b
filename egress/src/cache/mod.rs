//! `--cache` and `--offline`: answers that are kept in the data folder, and used again.

mod files;
mod keys;

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

pub(crate) use files::Usage;
pub use files::clear_cache;
use tabwarden_config::{Permit, Verdict};
use tabwarden_protocol::{
    Attempt, CachePlan, CacheRequest, CachedResponse, LARGEST_CACHED_BODY, Lookup, Pending, ResponseCache, is_cacheable,
};
use tokio::task::spawn_blocking;
use tokio_util::task::TaskTracker;

use self::{
    files::Folder,
    keys::{Audience, Key, Requester},
};
use crate::{Egress, dial::Dialer, endpoint_of, lock};

/// How many of an attempt's requests are told from their repeats, and can be forgotten with it.
const MOST_REMEMBERED: usize = 10_000;

pub struct AttemptCache {
    plan: CachePlan,
    folder: Folder,
    dialer: Dialer,
    requester: Requester,
    has_written: AtomicBool,
    /// How often it has made each request.
    repeats: Mutex<HashMap<Key, u32>>,
    /// The pages and data that it has taken from the cache, or put there.
    used: Mutex<Vec<Key>>,
    storing: TaskTracker,
}

impl Egress {
    /// `None` if the attempt's plan has no cache.
    pub fn cache_for(&self, attempt: &Attempt, route: &crate::Route) -> Option<Arc<AttemptCache>> {
        let plan = attempt.plan.cache.clone()?;
        Some(Arc::new(AttemptCache {
            folder: Folder::new(plan.folder.clone(), attempt.plan.limits.cache_bytes, self.cache_usage.clone()),
            requester: Requester::of(attempt, &plan.owner),
            dialer: self.dialer(route.clone()),
            has_written: AtomicBool::new(false),
            repeats: Mutex::default(),
            used: Mutex::default(),
            storing: TaskTracker::new(),
            plan,
        }))
    }
}

impl AttemptCache {
    /// Waits for what it is storing. With `is_spoiled`, the attempt was shown something other than its pages, as a
    /// challenge is, and another attempt must not be given the same.
    pub async fn finish(self: Arc<Self>, is_spoiled: bool) {
        self.has_written.store(true, Ordering::Relaxed);
        self.storing.close();
        self.storing.wait().await;
        if is_spoiled && !self.plan.is_offline {
            let _ = spawn_blocking(move || lock(&self.used).iter().for_each(|key| self.folder.remove(key))).await;
        }
    }

    fn note_use(&self, key: Key) {
        let mut used = lock(&self.used);
        if used.len() < MOST_REMEMBERED {
            used.push(key);
        }
    }

    /// A job that polls an address must get its answers in turn, and not the first one for ever.
    fn count(&self, request: Key) -> u32 {
        let mut repeats = lock(&self.repeats);
        if repeats.len() == MOST_REMEMBERED && !repeats.contains_key(&request) {
            return 0;
        }
        *repeats.entry(request).and_modify(|count| *count += 1).or_default()
    }

    fn find(self: Arc<Self>, request: CacheRequest, has_rule: bool) -> impl FnOnce() -> Lookup {
        let keys = self.requester.keys(&request, has_rule);
        let (client, may_change) = (request.is_from_browser, request.may_change);
        let repeat = if may_change { self.count(keys.of(Audience::SameCookies, client, 0)) } else { 0 };
        move || {
            // A site may answer a browser and a fetch differently, which `--engine auto` has to be able to see.
            let (clients, repeats, audiences) = match self.plan.is_offline {
                false => (&[client][..], &[repeat][..], &Audience::ALL[..3]),
                true => (&[client, !client][..], &[repeat, 0][..], &Audience::ALL[..]),
            };
            let places = clients.iter().flat_map(|client| repeats.iter().map(move |repeat| (*client, *repeat)));
            let mut candidates = places.flat_map(|(client, repeat)| {
                let keys = &keys;
                audiences.iter().map(move |audience| keys.of(*audience, client, repeat))
            });
            let tally = &self.plan.tally;
            if let Some((key, response)) =
                candidates.find_map(|key| Some((key, self.folder.read(&key, self.plan.max_age)?)))
            {
                tally.hits.fetch_add(1, Ordering::Relaxed);
                may_change.then(|| self.note_use(key));
                return Lookup::Hit(response);
            }
            if request.url.path() != "/robots.txt" {
                tally.misses.fetch_add(1, Ordering::Relaxed);
                tally.first_miss.get_or_init(|| format!("{:.200}", request.url.as_str()));
            }
            drop(candidates);
            Lookup::Miss(Box::new(move |response| {
                let keys = Audience::of(&response).iter().map(|audience| keys.of(*audience, client, repeat)).collect();
                self.store(keys, response, may_change);
            }))
        }
    }

    fn store(self: Arc<Self>, keys: Vec<Key>, response: CachedResponse, may_change: bool) {
        if !is_cacheable(response.status) || response.body.len() > LARGEST_CACHED_BODY || self.storing.is_closed() {
            return;
        }
        keys.iter().filter(|_| may_change).for_each(|key| self.note_use(*key));
        self.storing.clone().spawn_blocking(move || {
            if let Err(error) = keys.iter().try_for_each(|key| self.folder.write(key, &response)) {
                self.plan.tally.trouble.get_or_init(|| error.to_string());
            }
        });
    }
}

impl ResponseCache for AttemptCache {
    fn look_up(self: Arc<Self>, request: CacheRequest) -> Pending<'static, Lookup> {
        let is_partial = request.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("range"));
        let endpoint = endpoint_of(&request.url).ok().filter(|endpoint| self.dialer.screen(endpoint).is_ok());
        let Some(endpoint) = endpoint.filter(|_| !is_partial && !self.has_written.load(Ordering::Relaxed)) else {
            return Box::pin(std::future::ready(Lookup::Bypass));
        };
        // A name may lead to a private address, so what a rule let in is not given to a run that lacks one.
        let has_rule = !matches!(self.dialer.route.policy.judge(&endpoint), Verdict::Allowed(Permit::Public));
        let finding = self.find(request, has_rule);
        Box::pin(async { spawn_blocking(finding).await.unwrap_or(Lookup::Bypass) })
    }

    fn note_write(&self) {
        self.has_written.store(true, Ordering::Relaxed);
    }
}
