//! Starting browsers. After a connection has taken one, the next is started ahead of time.

use std::{
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::json;
use tabwarden_browser::{LaunchOptions, Process, Workspace, locate};
use tabwarden_config::Limit;
use tabwarden_egress::{Egress, Guard};
use tabwarden_protocol::{Code, Fault};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::{Instrument, info_span};

use crate::{pipe::Pipe, view::Views};

/// So that starting the next does not slow a connection's first commands.
const HEAD_START: Duration = Duration::from_millis(400);
const SPARE_LIFE: Duration = Duration::from_secs(300);
const PING_TIMEOUT: Duration = Duration::from_secs(5);

/// Its guard refuses everything until it has an owner.
pub(crate) struct Browser {
    pub process: Process,
    pub pipe: Pipe,
    pub guard: Guard,
    pub downloads: PathBuf,
}

/// Asks the task that keeps a spare browser for it.
type Claim = oneshot::Sender<oneshot::Sender<Result<Browser, Fault>>>;

pub struct Gateway {
    path: Option<PathBuf>,
    egress: Egress,
    page_bytes: Limit,
    workspace: OnceLock<Workspace>,
    last_number: AtomicU64,
    spare: Mutex<Option<Claim>>,
    pub(crate) views: Views,
    pub(crate) tasks: TaskTracker,
    pub(crate) stopping: CancellationToken,
}

impl Gateway {
    /// `path` is the browser's, if it is not to be looked for. Nothing is started until a client comes.
    pub fn new(path: Option<PathBuf>, egress: Egress, page_bytes: Limit) -> Arc<Self> {
        let (workspace, last_number, spare, views, tasks, stopping) = Default::default();
        Arc::new(Self { path, egress, page_bytes, workspace, last_number, spare, views, tasks, stopping })
    }

    /// Returns when no browser or folder is left.
    pub async fn shutdown(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.workspace.get().into_iter().for_each(Workspace::remove);
    }

    async fn launch(&self) -> Result<Browser, Fault> {
        let failed = |error| Fault::new(Code::BROWSER_UNAVAILABLE, format!("a browser cannot be set up: {error}"));
        let (executable, guard) = (locate(self.path.as_deref(), false)?, self.egress.deny_all().map_err(failed)?);
        let usual = || Workspace::of_snap(&executable).unwrap_or_else(|| Workspace::new(std::env::temp_dir()));
        let number = self.last_number.fetch_add(1, Ordering::Relaxed);
        let folder = self.workspace.get_or_init(usual).place(&format!("c{number}"))?;
        // Where downloads go once the session that named their folder has detached.
        let (downloads, profile) = (folder.join("downloads"), folder.join("profile/Default"));
        [&downloads, &profile].into_iter().try_for_each(std::fs::create_dir_all).map_err(failed)?;
        let preferences = json!({ "download": { "default_directory": downloads } });
        std::fs::write(profile.join("Preferences"), preferences.to_string()).map_err(failed)?;
        let options = LaunchOptions {
            executable,
            headed: false,
            folder,
            backstop_proxy: guard.proxy_url(),
            guard_pin: self.egress.guard_pin().map_err(failed)?,
            page_bytes: self.page_bytes,
        };
        let greet = async |_, stream| {
            let mut pipe = Pipe::greet(stream).await?;
            // Programs expect a browser to have a tab.
            pipe.call("Target.createTarget", json!({ "url": "about:blank" })).await?;
            Ok(pipe)
        };
        let launching = Process::launch_with(&options, greet).instrument(info_span!(parent: None, "browser start"));
        let (process, pipe) = launching.await?;
        Ok(Browser { process, pipe, guard, downloads })
    }

    pub(crate) async fn take(self: &Arc<Self>) -> Result<Browser, Fault> {
        let (claim, claimed) = oneshot::channel();
        let (spare, (reply, browser)) = (self.spare.lock().replace(claim), oneshot::channel());
        self.tasks.spawn(self.clone().keep_spare(claimed));
        if spare.is_some_and(|spare| spare.send(reply).is_ok())
            && let Ok(Ok(mut browser)) = browser.await
        {
            // It may have died while it waited.
            if let Ok(Ok(_)) = timeout(PING_TIMEOUT, browser.pipe.call("Browser.getVersion", json!({}))).await {
                return Ok(browser);
            }
            browser.process.end().await;
        }
        self.launch().await
    }

    async fn keep_spare(self: Arc<Self>, mut claimed: oneshot::Receiver<oneshot::Sender<Result<Browser, Fault>>>) {
        let early = tokio::select! {
            () = self.stopping.cancelled() => return,
            () = sleep(HEAD_START) => None,
            reply = &mut claimed => reply.ok(),
        };
        let Some(browser) = self.stopping.run_until_cancelled(self.launch()).await else { return };
        let reply = match early {
            Some(reply) => Some(reply),
            None => self.stopping.run_until_cancelled(timeout(SPARE_LIFE, claimed)).await.and_then(|it| it.ok()?.ok()),
        };
        let unwanted = match reply {
            Some(reply) => reply.send(browser).err(),
            None => Some(browser),
        };
        if let Some(Ok(browser)) = unwanted {
            browser.process.end().await;
        }
    }
}
