//! Downloads that pages begin. The browser writes each to a file named by its id.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use chromiumoxide_cdp::cdp::browser_protocol::browser::CancelDownloadParams;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use tabwarden_protocol::{Code, Fault, PageEvent};
use tokio::sync::watch;

use crate::{Context, context::ContextState};

pub(crate) struct Downloads {
    folder: PathBuf,
    by_id: Mutex<HashMap<String, Download>>,
}

struct Download {
    holder: u64,
    bytes: u64,
    outcome: watch::Sender<Option<Result<(), Fault>>>,
}

pub(crate) fn began(contexts: &[Arc<ContextState>], params: &RawValue) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Began {
        frame_id: String,
        guid: String,
        url: String,
        suggested_filename: String,
    }

    let Ok(Began { frame_id, guid, url, suggested_filename }) = serde_json::from_str(params.get()) else { return };
    for context in contexts {
        let Some(page) = context.pages().into_iter().find(|page| page.events().became_download(&frame_id)) else {
            continue;
        };
        let mut downloads = context.downloads.by_id.lock();
        // Nobody could ever ask for the download of a page that is not watched.
        let Some(holder) =
            page.handover().watcher().filter(|_| downloads.len() < context.options.limits.files().as_usize())
        else {
            return cancel(context, &guid);
        };
        downloads.insert(guid.clone(), Download { holder: holder.id, bytes: 0, outcome: watch::Sender::new(None) });
        (holder.events)(PageEvent::Download {
            tab_id: page.events().download_owner(),
            download_id: guid,
            url,
            suggested_filename,
        });
        return;
    }
    // Its frame has gone, so its context is unknown.
    for context in contexts {
        cancel(context, &guid);
    }
}

pub(crate) fn progressed(contexts: &[Arc<ContextState>], params: &RawValue) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Progress {
        guid: String,
        received_bytes: f64,
        total_bytes: f64,
        state: String,
    }

    let Ok(progress) = serde_json::from_str::<Progress>(params.get()) else { return };
    for context in contexts {
        let mut downloads = context.downloads.by_id.lock();
        let Some(download) = downloads.get_mut(&progress.guid) else { continue };
        download.bytes = progress.received_bytes.max(progress.total_bytes) as u64;
        let (holder, outcome) = (download.holder, download.outcome.clone());
        let total = downloads
            .values()
            .filter(|other| other.holder == holder)
            .fold(0, |sum: u64, other| sum.saturating_add(other.bytes));
        let limit = context.options.limits.file_bytes();
        let ended = match progress.state.as_str() {
            _ if outcome.borrow().is_some() => return,
            _ if total > limit.value => {
                cancel(context, &progress.guid);
                Err(Fault::too_large("the job's downloads", limit))
            }
            "completed" => Ok(()),
            "canceled" => {
                Err(Fault::new(Code::FETCH_FAILED, "the download ended before the file was whole").transient())
            }
            _ => return,
        };
        outcome.send_replace(Some(ended));
        return;
    }
    // One that nobody wanted finished before it could be cancelled.
    if progress.state == "completed"
        && let Some(context) = contexts.first()
    {
        let _ = std::fs::remove_file(context.downloads.folder.join(&progress.guid));
    }
}

fn cancel(context: &ContextState, id: &str) {
    context
        .browser
        .send(CancelDownloadParams { browser_context_id: context.id.clone(), ..CancelDownloadParams::new(id) });
}

impl Downloads {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, by_id: Mutex::default() }
    }

    pub fn discard(&self, context: &ContextState, of_tenant: impl Fn(u64) -> bool) {
        for (id, _) in self.by_id.lock().extract_if(|_, download| of_tenant(download.holder)) {
            cancel(context, &id);
            let _ = std::fs::remove_file(self.folder.join(id));
        }
    }
}

impl Context {
    /// Waits for the end of one of the holder's downloads, and gives its file.
    pub async fn downloaded(&self, holder: u64, id: &str) -> Result<PathBuf, Fault> {
        let unknown = || Fault::bad_input("there is no such download");
        let downloads = &self.state.downloads;
        let own = |download: &Download| (download.holder == holder).then(|| download.outcome.subscribe());
        let mut outcome = downloads.by_id.lock().get(id).and_then(own).ok_or_else(unknown)?;
        let ended = outcome.wait_for(Option::is_some).await.ok().and_then(|ended| ended.clone());
        ended.ok_or_else(unknown)?.map(|()| downloads.folder.join(id))
    }

    pub fn discard_downloads(&self, holder: u64) {
        self.state.downloads.discard(&self.state, |owner| owner == holder);
    }
}
