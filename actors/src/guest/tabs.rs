//! The calls that list, open, close and navigate tabs.

use actix::Addr;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tabwarden_browser::{Destination, PageCommand, PageInfo, PageOutput, PageStatus, Until, page_url, web_url};
use tabwarden_protocol::{Code, Fault, syscall::*};

use super::{
    leases::{CloseOnDrop, Leases},
    navigation::{IfNoPage, Navigator},
};
use crate::{
    call::CallContext,
    session::{Focus, Session, TabPurpose},
};

pub struct TabCalls<'a> {
    pub navigator: &'a Navigator,
    pub leases: &'a Leases,
    pub session: &'a Addr<Session>,
    pub cx: &'a CallContext,
}

impl TabCalls<'_> {
    pub async fn acquire(&self, id: Option<TabId>) -> Result<Value, Fault> {
        self.describe(Some(self.leases.acquire(id, true, self.cx).await?.id())).await
    }

    pub async fn close(&self, id: Option<TabId>) -> Result<TabId, Fault> {
        let held = self.leases.acquire(id, false, self.cx).await?;
        if held.tab.page.is_users() {
            return Err(Fault::bad_input(format!(
                "tab {} is the user's own, and is never closed; release it instead",
                held.id()
            )));
        }
        held.close();
        held.tab.page.closed().await;
        Ok(held.id())
    }

    pub async fn focus(&self, id: Option<TabId>) -> Result<Value, Fault> {
        let held = self.leases.acquire(id, false, self.cx).await?;
        held.run(PageCommand::Focus, self.cx).await?;
        self.session.do_send(Focus(held.id()));
        self.describe(id).await
    }

    pub async fn open(&self, call: TabsOpen) -> Result<Value, Fault> {
        let url = self
            .navigator
            .execution
            .loadable(call.url.as_deref().filter(|url| !url.is_empty()).unwrap_or("about:blank"))?;
        let held = self
            .leases
            .open_blank(None, if call.keep == Some(true) { TabPurpose::Kept } else { TabPurpose::Extra })
            .await?;
        let mut unannounced = CloseOnDrop(Some(&held));
        if url.has_host() {
            self.load(Some(held.id()), Destination::Url { url, referer: None }).await?;
        }
        if call.active != Some(false) {
            self.session.do_send(Focus(held.id()));
        }
        let described = self.describe(Some(held.id())).await?;
        unannounced.0 = None;
        Ok(described)
    }

    async fn load(&self, id: Option<TabId>, to: Destination) -> Result<(), Fault> {
        self.navigator.load(id, (0, to, Until::Ready), IfNoPage::Resolve, self.cx).await.map(drop).map_err(|fault| {
            if fault.code == Code::WAIT_TIMEOUT { Fault { code: Code::SYS_TIMEOUT, ..fault } } else { fault }
        })
    }

    pub async fn navigate(&self, call: TabsNavigate) -> Result<Value, Fault> {
        self.load(call.tab_id, Destination::Url { url: web_url(&call.url)?, referer: None }).await?;
        self.describe(call.tab_id).await
    }

    pub async fn reload(&self, call: TabsReload) -> Result<Value, Fault> {
        self.load(call.tab_id, Destination::Reload { bypass_cache: call.bypass_cache == Some(true) }).await?;
        self.describe(call.tab_id).await
    }

    pub async fn navigate_page(&self, call: PageNavigate) -> Result<Value, Fault> {
        let to = match (call.url, call.delta) {
            (Some(url), _) => Destination::Url { url: page_url(&url)?, referer: call.referer },
            (None, Some(delta)) => Destination::History { delta },
            (None, None) => Destination::Reload { bypass_cache: false },
        };
        let navigation = (call.frame_id.unwrap_or(0), to, Until::State(call.until));
        let arrival = self.navigator.load(call.tab_id, navigation, IfNoPage::Throw, self.cx).await?;
        Ok(json!({ "tabId": self.leases.find(call.tab_id).await?.page.id(), "response": arrival.response }))
    }

    pub async fn describe(&self, id: Option<TabId>) -> Result<Value, Fault> {
        let (tab, (_, active)) = (self.leases.find(id).await?, self.leases.list(None).await?);
        Ok(self.describe_page(&*tab.page, active).await)
    }

    async fn describe_page(&self, page: &dyn PageStatus, active: Option<TabId>) -> Value {
        let PageInfo { title, is_loaded, http_status, .. } = page.describe().await;
        let url = page.url();
        let mut described = json!({
            "id": page.id(),
            "windowId": 1,
            "groupId": -1,
            "url": url,
            "title": title,
            "active": active == Some(page.id()),
            "audible": false,
            "muted": false,
            "discarded": false,
            "pinned": false,
            "status": if is_loaded { "complete" } else { "loading" },
            "injectable": url.starts_with("http"),
            "httpStatus": http_status,
        });
        if let Some(id) = self.navigator.execution.loads.lock().id_for_reads(page.id()) {
            described["loadId"] = id.into();
        }
        described
    }

    pub async fn list(&self) -> Result<Vec<Value>, Fault> {
        let (tabs, active) = self.leases.list(None).await?;
        Ok(join_all(tabs.iter().map(|tab| self.describe_page(&*tab.page, active))).await)
    }

    pub async fn frames(&self, id: Option<TabId>) -> Result<Vec<Value>, Fault> {
        let describe = |frame: FrameState| {
            json!({
                "frameId": frame.frame_id,
                "parentFrameId": frame.parent_frame_id.map_or(-1, i64::from),
                "url": frame.url,
                "documentId": frame.document_id,
                "documentLifecycle": "active",
                "injectable": frame.url.starts_with("http"),
            })
        };
        Ok(self.leases.find(id).await?.page.frames().into_iter().map(describe).collect())
    }

    pub async fn cdp(&self, call: Cdp) -> Result<PageOutput, Fault> {
        if call.action == Some(CdpAction::Targets) {
            let describe = async |page: &dyn PageStatus| {
                let PageInfo { title, is_debugged, .. } = page.describe().await;
                let (url, id, target_id) = (page.url(), page.id(), page.target_id());
                json!({ "attached": is_debugged, "type": "page", "title": title, "url": url, "tabId": id, "targetId": target_id })
            };
            let (tabs, _) = self.leases.list(None).await?;
            return Ok(PageOutput::of(join_all(tabs.iter().map(|tab| describe(&*tab.page))).await));
        }
        let tab = match &call.target_id {
            Some(target_id) => Some(self.tab_of_target(target_id).await?),
            None => call.tab_id,
        };
        self.leases.run(tab, PageCommand::Cdp(call), self.cx).await
    }

    async fn tab_of_target(&self, target_id: &str) -> Result<TabId, Fault> {
        let (tabs, _) = self.leases.list(None).await?;
        let tab = tabs.iter().find(|tab| tab.page.target_id() == target_id).map(|tab| tab.page.id());
        tab.ok_or_else(|| {
            Fault::new(Code::NEED_PAGE, "`targetId` names no tab of this session; the action 'targets' lists them")
        })
    }
}
