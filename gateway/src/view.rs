//! What the dashboard sees of the connections: each is a session with one guest.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tabwarden_protocol::{
    Isolation,
    inspect::{Answer, BrowserView, CallView, GuestView, Inspect, SessionView, Snapshot, TabView},
    syscall::TabId,
};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::Gateway;

/// Above any number that the engine gives.
const FIRST_ID: u64 = 1_000_000_000_000;
const PICTURE_TIMEOUT: Duration = Duration::from_secs(3);

/// For a target's picture.
pub type PictureRequest = (String, oneshot::Sender<String>);

pub struct Tab {
    pub id: TabId,
    pub target: String,
    pub url: String,
}

pub struct View {
    job: String,
    process_id: u32,
    downloads: PathBuf,
    began: Instant,
    pub tabs: Mutex<Vec<Tab>>,
    /// The latest command, and when it came.
    pub latest: Mutex<Option<(String, Instant)>>,
    pictures: mpsc::Sender<PictureRequest>,
}

#[derive(Default)]
pub struct Views {
    by_id: Mutex<BTreeMap<u64, Arc<View>>>,
    made: AtomicU64,
}

/// Dropping it takes the view off the dashboard.
pub struct Shown<'a>(&'a Views, u64);

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        self.0.by_id.lock().remove(&self.1);
    }
}

impl Views {
    pub fn show(
        &self,
        job: String,
        process_id: u32,
        downloads: PathBuf,
    ) -> (Shown<'_>, Arc<View>, mpsc::Receiver<PictureRequest>) {
        let ((pictures, asked), (tabs, latest)) = (mpsc::channel(1), Default::default());
        let view = Arc::new(View { job, process_id, downloads, began: Instant::now(), tabs, latest, pictures });
        let id = FIRST_ID + self.made.fetch_add(1, Ordering::Relaxed);
        self.by_id.lock().insert(id, view.clone());
        (Shown(self, id), view, asked)
    }
}

impl Gateway {
    /// The job and the file of a whole download, while its connection is open.
    pub fn download(&self, guid: &str) -> Option<(String, PathBuf)> {
        let views = Vec::from_iter(self.views.by_id.lock().values().cloned());
        let is_guid = guid.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        views
            .iter()
            .map(|view| (view.job.clone(), view.downloads.join(guid)))
            .find(|(_, file)| is_guid && file.is_file())
    }

    /// What `engine` shows, and the connections too.
    pub fn beside(self: Arc<Self>, engine: Arc<dyn Inspect>) -> Arc<dyn Inspect> {
        Arc::new(Both(self, engine))
    }
}

struct Both(Arc<Gateway>, Arc<dyn Inspect>);

impl Inspect for Both {
    fn snapshot(&self) -> Answer<Snapshot> {
        let (engines, views) = (self.1.snapshot(), self.0.views.by_id.lock().clone());
        Box::pin(async move {
            let mut snapshot = engines.await?;
            let age_of = |time: &Instant| time.elapsed().as_millis() as u64;
            for (id, view) in views {
                let tab =
                    |tab: &Tab| TabView { id: tab.id, url: tab.url.clone(), holder: Some(id), waiters: Vec::new() };
                let tabs = view.tabs.lock().iter().map(tab).collect();
                snapshot.sessions.push(SessionView { id, isolation: Isolation::Fresh, guests: vec![id], tabs });
                let call = |(method, time): &(String, Instant)| CallView {
                    op: "cdp",
                    awaits: format!("its client, which last sent {method}"),
                    age_ms: age_of(time),
                };
                let calls = view.latest.lock().iter().map(call).collect();
                snapshot.guests.push(GuestView {
                    id,
                    job: view.job.clone(),
                    attempt: 1,
                    age_ms: age_of(&view.began),
                    calls,
                });
                let process_id = Some(view.process_id);
                snapshot.browsers.push(BrowserView {
                    number: id,
                    process_id,
                    contexts: 1,
                    uses: 1,
                    bytes: None,
                    retiring: false,
                });
            }
            Some(snapshot)
        })
    }

    fn picture(&self, session: u64, tab: TabId) -> Answer<String> {
        let Some(view) = self.0.views.by_id.lock().get(&session).cloned() else { return self.1.picture(session, tab) };
        Box::pin(async move {
            let target = view.tabs.lock().iter().find(|known| known.id == tab)?.target.clone();
            let (reply, picture) = oneshot::channel();
            view.pictures.try_send((target, reply)).ok()?;
            timeout(PICTURE_TIMEOUT, picture).await.ok()?.ok()
        })
    }
}
