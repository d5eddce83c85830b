//! What every actor of an engine may use.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use tabwarden_browser::{Executable, Workspace, locate, locate_lightpanda};
use tabwarden_egress::{Egress, EgressLog, Guard, Route};
use tabwarden_protocol::{AttemptEvent, Code, Fault};
use tokio::sync::{OnceCell, Semaphore, mpsc};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// Over all guests: the bytes of calls in flight, and the large bodies being read.
pub const CALL_BYTES: usize = 256 << 20;
pub const LARGE_BODIES: usize = 16;

#[derive(Clone, Default)]
pub struct BrowserChoice {
    /// The program to launch, instead of the one that would be found.
    pub path: Option<PathBuf>,
    pub lightpanda: Option<PathBuf>,
    pub headed: bool,
    /// The `http:` or `ws:` DevTools address of the user's own browser, to use instead of launching one.
    pub connect: Option<String>,
}

impl BrowserChoice {
    /// Whether a person may be using the browser's windows.
    pub fn has_user(&self) -> bool {
        self.connect.is_some() || self.headed
    }
}

pub struct Services {
    /// This program, which also becomes guests and jails.
    pub guest_exe: PathBuf,
    pub browser: BrowserChoice,
    pub events: mpsc::Sender<AttemptEvent>,
    pub egress: Egress,
    pub workspace: Workspace,
    pub call_bytes: Arc<Semaphore>,
    pub large_bodies: Arc<Semaphore>,
    /// The running browsers, which a shutdown waits for.
    pub tasks: TaskTracker,
    pub stopping: CancellationToken,
    snap_workspace: OnceLock<Option<Workspace>>,
    user_agent: OnceCell<Option<String>>,
    lightpanda: OnceCell<Result<PathBuf, Fault>>,
}

impl Services {
    pub fn new(
        guest_exe: PathBuf,
        browser: BrowserChoice,
        events: mpsc::Sender<AttemptEvent>,
        egress: Egress,
        temporary: PathBuf,
    ) -> Self {
        Self {
            guest_exe,
            lightpanda: OnceCell::new(),
            browser,
            events,
            egress,
            workspace: Workspace::new(temporary),
            call_bytes: Arc::new(Semaphore::new(CALL_BYTES)),
            large_bodies: Arc::new(Semaphore::new(LARGE_BODIES)),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            snap_workspace: OnceLock::new(),
            user_agent: OnceCell::new(),
        }
    }

    /// One that `browser` can use.
    pub fn workspace_for(&self, browser: &Executable) -> &Workspace {
        self.snap_workspace.get_or_init(|| Workspace::of_snap(browser)).as_ref().unwrap_or(&self.workspace)
    }

    pub fn remove_workspaces(&self) {
        self.snap_workspace.get().into_iter().flatten().chain([&self.workspace]).for_each(Workspace::remove);
    }

    pub fn guard(&self, route: &Route) -> Result<Arc<Guard>, Fault> {
        let cannot_listen =
            |error| Fault::new(Code::SYS_FAILED, format!("the guard could not listen: {error}")).transient();
        self.egress.guard(route.clone(), EgressLog::default()).map(Arc::new).map_err(cannot_listen)
    }

    pub async fn lightpanda(&self) -> Result<PathBuf, Fault> {
        self.lightpanda.get_or_init(|| locate_lightpanda(self.browser.lightpanda.as_deref())).await.clone()
    }

    /// What the browser sends, if there is a browser.
    pub async fn user_agent(&self) -> Option<&String> {
        let choice = &self.browser;
        let ask = async || locate(choice.path.as_deref(), choice.headed).ok()?.user_agent(choice.has_user()).await;
        self.user_agent.get_or_init(ask).await.as_ref()
    }
}
