//! What every actor of an engine may use.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use tabwarden_browser::{Executable, locate};
use tabwarden_egress::Egress;
use tabwarden_protocol::AttemptEvent;
use tokio::sync::{OnceCell, Semaphore, mpsc};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::workspace::Workspace;

/// Over all guests: the bytes of calls in flight, and the large bodies being read.
pub const CALL_BYTES: usize = 256 << 20;
pub const LARGE_BODIES: usize = 16;

#[derive(Clone, Default)]
pub struct BrowserChoice {
    /// The program to launch, instead of the one that would be found.
    pub path: Option<PathBuf>,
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
}

impl Services {
    pub fn new(browser: BrowserChoice, events: mpsc::Sender<AttemptEvent>, egress: Egress, temporary: PathBuf) -> Self {
        Self {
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
        let of_snap = || {
            let folder = browser.snap_folder(&std::env::home_dir()?)?;
            std::fs::create_dir_all(&folder).ok().map(|()| Workspace::new(folder))
        };
        self.snap_workspace.get_or_init(of_snap).as_ref().unwrap_or(&self.workspace)
    }

    pub fn remove_workspaces(&self) {
        self.snap_workspace.get().into_iter().flatten().chain([&self.workspace]).for_each(Workspace::remove);
    }

    /// What the browser sends, if there is a browser.
    pub async fn user_agent(&self) -> Option<&String> {
        let choice = &self.browser;
        let ask = async || locate(choice.path.as_deref(), choice.headed).ok()?.user_agent(choice.has_user()).await;
        self.user_agent.get_or_init(ask).await.as_ref()
    }
}
