//! Removes what a job left in a context, but for the HTTP cache.

use crate::PageStatus;
use std::{
    sync::{Arc, Weak, atomic::Ordering},
    time::Duration,
};

use chromiumoxide_cdp::cdp::browser_protocol::{
    network,
    storage::ClearDataForOriginParams,
    target::{CloseTargetParams, GetTargetsParams},
};
use chromiumoxide_cdp::cdp::js_protocol::runtime::RunIfWaitingForDebuggerParams;
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::value::RawValue;
use tabwarden_protocol::Fault;
use tokio::time::{Instant, sleep, timeout_at};
use url::Url;

use crate::{
    Context, Page,
    cdp_browser::{Attached, TargetInfo, auto_attach},
    context::ContextState,
    transport::{Listener, Session},
};

const WIPE_TIMEOUT: Duration = Duration::from_secs(3);
/// No event tells of the end of a target that we are not attached to.
const LOOK_AGAIN: Duration = Duration::from_millis(5);
/// Chromium takes an origin that does not parse to mean every origin, in every partition. Only in that form does it
/// clear session storage too.
const EVERY_ORIGIN: &str = "*";

impl ContextState {
    /// The browser stores the user and password of a request's URL once a server has asked for them. Those of an
    /// `XMLHttpRequest` are in its URL too.
    pub(crate) fn look_for_credentials(&self, method: &str, params: &RawValue) {
        #[derive(Deserialize)]
        struct Sent {
            request: Request,
        }
        #[derive(Deserialize)]
        struct Request {
            url: Url,
        }

        let has_credentials = |Sent { request }| !request.url.username().is_empty() || request.url.password().is_some();
        if self.options.is_wiped
            && method == "Network.requestWillBeSent"
            && serde_json::from_str(params.get()).is_ok_and(has_credentials)
        {
            self.is_unwipeable.store(true, Ordering::Relaxed);
        }
    }

    /// A worker's requests are reported in its own session.
    pub(crate) fn hear_worker_traffic(&self, worker: &Session) {
        if self.options.is_wiped {
            worker.send(network::EnableParams::default());
        }
    }

    /// Lets a page's own worker run, and any that it starts.
    pub(crate) fn release_web_worker(self: &Arc<Self>, worker: &Session) {
        if self.options.is_wiped {
            worker.listen(Arc::new(WebWorker(Arc::downgrade(self))));
            worker.send(auto_attach(&["worker"]));
            self.hear_worker_traffic(worker);
        }
        worker.send(RunIfWaitingForDebuggerParams {});
    }
}

struct WebWorker(Weak<ContextState>);

impl Listener for WebWorker {
    fn event(&self, session: &Session, method: &str, params: &RawValue) {
        let Some(context) = self.0.upgrade() else { return };
        match serde_json::from_str::<Attached>(params.get()) {
            Ok(attached) if method == "Target.attachedToTarget" => {
                context.release_web_worker(&session.sibling(&attached.session_id));
            }
            _ => context.look_for_credentials(method, params),
        }
    }

    fn ended(&self, _: &Session, _: &Fault) {}
}

impl Context {
    /// Leaves `page` blank and alone in an empty context, and says whether it could show that. The context's traffic
    /// must be stopped meanwhile, or a late response could set a cookie.
    pub async fn wipe(&self, page: &Page) -> bool {
        let deadline = Instant::now() + WIPE_TIMEOUT;
        let can_be_wiped = || !self.state.is_unwipeable.load(Ordering::Relaxed);
        can_be_wiped()
            && matches!(timeout_at(deadline, self.clear_around(page, deadline)).await, Ok(Ok(true)))
            && can_be_wiped()
    }

    async fn clear_around(&self, page: &Page, deadline: Instant) -> Result<bool, Fault> {
        let pages = self.state.pages();
        join_all(pages.iter().map(|page| page.recycling().silence())).await;
        pages.iter().filter(|other| other.id() != page.id()).for_each(Page::close);
        if !page.handover().vacate().await {
            return Ok(false);
        }
        page.recycling().empty(deadline).await?;
        page.recycling().reset_mouse();
        // Only a clearing that begins when nothing else runs is final. The first one ends the service workers.
        loop {
            self.state.release_workers();
            let others = self.targets_besides(page).await?;
            for target in &others {
                self.state.browser.send(CloseTargetParams::new(target.target_id.clone()));
            }
            page.session().send(ClearDataForOriginParams::new(EVERY_ORIGIN, "all")).await?;
            if others.is_empty() {
                break;
            }
            sleep(LOOK_AGAIN).await;
        }
        self.clear_cookies().await?;
        self.state.origins.lock().clear();
        Ok(page.close_reason().is_none())
    }

    async fn targets_besides(&self, page: &Page) -> Result<Vec<TargetInfo>, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Targets {
            target_infos: Vec<TargetInfo>,
        }

        let Targets { mut target_infos } = self.state.browser.send(GetTargetsParams::default()).decode().await?;
        let context = self.state.id.as_ref().map(AsRef::as_ref);
        // Full Chromium has pages of its own in each window, such as the address bar's, which cannot be closed.
        target_infos.retain(|target| {
            target.browser_context_id.as_deref() == context
                && target.target_id != page.target_id()
                && target.r#type != "browser_ui"
        });
        Ok(target_infos)
    }
}
