//! What goes on in our own session while a client has the browser: blocking, limits, downloads and the live view. It
//! only decides; each method gives the bytes to send.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use serde_json::{Value, json};
use tabwarden_browser::kill_if_over;
use tabwarden_config::{Blocked, Limits};
use tabwarden_protocol::syscall::TabId;
use tokio::sync::oneshot;

use crate::{
    downloads::Downloads,
    pipe::{Message, encode, parsed},
    view::{PictureRequest, Tab, View},
};

enum Awaited {
    Processes,
    /// To this target, for its picture.
    Attachment(PictureRequest),
    Picture(oneshot::Sender<String>),
}

pub struct Supervision {
    session: String,
    last_id: i32,
    process_id: u32,
    limits: Arc<Limits>,
    view: Arc<View>,
    /// The profile's, which every context gets.
    cookies: Option<Value>,
    pub folder: PathBuf,
    pub downloads: Downloads,
    awaited: HashMap<i32, Awaited>,
    /// Our sessions with the tabs that have been looked at, by target.
    attached: HashMap<String, String>,
    /// Those that the client has made. It may have disposed of some.
    contexts: HashSet<String>,
    last_tab: u32,
}

impl Supervision {
    pub fn new(
        (session, last_id): (String, i32),
        process_id: u32,
        limits: Arc<Limits>,
        view: Arc<View>,
        cookies: Option<Value>,
        folder: PathBuf,
    ) -> Self {
        let (downloads, awaited, attached, contexts, last_tab) = Default::default();
        Self {
            session,
            last_id,
            process_id,
            limits,
            view,
            cookies,
            folder,
            downloads,
            awaited,
            attached,
            contexts,
            last_tab,
        }
    }

    fn send_in(&mut self, session: Option<&str>, method: &str, params: Value, awaited: Option<Awaited>) -> Vec<u8> {
        self.last_id = self.last_id.checked_add(1).unwrap_or(1);
        self.awaited.extend(awaited.map(|awaited| (self.last_id, awaited)));
        encode(self.last_id, Some(session.unwrap_or(&self.session)), method, params)
    }

    fn send(&mut self, method: &str, params: Value) -> Vec<u8> {
        self.send_in(None, method, params, None)
    }

    /// Chromium takes these before the client's first command.
    pub fn begin(&mut self, blocked: &[Blocked]) -> Vec<u8> {
        let pattern = |kind: &Blocked| match kind {
            Blocked::Images => json!({ "resourceType": "Image" }),
            Blocked::Fonts => json!({ "resourceType": "Font" }),
            Blocked::Media => json!({ "resourceType": "Media" }),
        };
        let mut commands = self.send("Target.setDiscoverTargets", json!({ "discover": true }));
        commands.extend(self.direct_downloads(json!({})));
        if !blocked.is_empty() {
            commands
                .extend(self.send("Fetch.enable", json!({ "patterns": Vec::from_iter(blocked.iter().map(pattern)) })));
        }
        commands
    }

    fn direct_downloads(&mut self, mut params: Value) -> Vec<u8> {
        (params["behavior"], params["eventsEnabled"]) = ("allowAndName".into(), true.into());
        params["downloadPath"] = self.folder.to_string_lossy().into();
        self.send("Browser.setDownloadBehavior", params)
    }

    pub fn owns(&self, session: Option<&str>) -> bool {
        session.is_some_and(|session| session == self.session || self.attached.values().any(|own| own == session))
    }

    /// `making` is the number of the client's commands with this method that have no answer yet.
    pub fn refuse(
        &mut self,
        method: &str,
        params: impl FnOnce() -> Value,
        making: impl FnOnce() -> usize,
    ) -> Option<String> {
        let (count, limit, what) = match method {
            "Target.createTarget" => (self.view.tabs.lock().len(), self.limits.tabs(), "its tabs would have"),
            "Target.createBrowserContext" => {
                (self.contexts.len(), self.limits.browser_contexts(), "its contexts would have")
            }
            "Target.disposeBrowserContext" => {
                self.contexts.remove(params()["browserContextId"].as_str()?);
                return None;
            }
            _ => return None,
        };
        (count + making() >= limit.as_usize()).then(|| limit.exceeded(what))
    }

    /// `made` is the result of `Target.createBrowserContext`, which the client has not had yet.
    pub fn adopt_context(&mut self, made: Value) -> Vec<u8> {
        let Some(id) = made["browserContextId"].as_str() else { return Vec::new() };
        self.contexts.insert(id.to_owned());
        let mut commands = self.direct_downloads(json!({ "browserContextId": id }));
        if let Some(mut cookies) = self.cookies.clone() {
            cookies["browserContextId"] = id.into();
            commands.extend(self.send("Storage.setCookies", cookies));
        }
        commands
    }

    /// Asks for the processes, unless the last such question is still open.
    pub fn sample(&mut self) -> Option<Vec<u8>> {
        self.awaited.retain(|_, awaited| !matches!(awaited, Awaited::Picture(reply) if reply.is_closed()));
        let is_open = self.awaited.values().any(|awaited| matches!(awaited, Awaited::Processes));
        (!is_open).then(|| self.send_in(None, "SystemInfo.getProcessInfo", json!({}), Some(Awaited::Processes)))
    }

    pub fn take_picture(&mut self, (target, reply): PictureRequest) -> Vec<u8> {
        match self.attached.get(&target).cloned() {
            Some(session) => {
                let params = json!({ "format": "jpeg", "quality": 60 });
                self.send_in(Some(&session), "Page.captureScreenshot", params, Some(Awaited::Picture(reply)))
            }
            None => {
                let params = json!({ "targetId": target, "flatten": true });
                self.send_in(None, "Target.attachToTarget", params, Some(Awaited::Attachment((target, reply))))
            }
        }
    }

    /// Takes a message of one of our sessions.
    pub fn hear(&mut self, Message { id, method, params, result, .. }: Message<'_>) -> Vec<u8> {
        let (event, mut result) = (parsed(params), parsed(result));
        match (id.and_then(|id| self.awaited.remove(&id)), method.unwrap_or_default()) {
            (Some(Awaited::Processes), _) => {
                for process in
                    result["processInfo"].as_array().into_iter().flatten().filter(|it| it["type"] == "renderer")
                {
                    kill_if_over(process["id"].as_u64().unwrap_or(0) as u32, self.process_id, self.limits.page_bytes());
                }
            }
            (Some(Awaited::Attachment(request)), _) if result["sessionId"].is_string() => {
                self.attached.insert(request.0.clone(), result["sessionId"].as_str().unwrap_or_default().to_owned());
                return self.take_picture(request);
            }
            (Some(Awaited::Picture(reply)), _) => {
                if let Value::String(jpeg) = result.get_mut("data").map(Value::take).unwrap_or_default() {
                    let _ = reply.send(jpeg);
                }
            }
            (_, "Fetch.requestPaused") => {
                return self.send(
                    "Fetch.failRequest",
                    json!({ "requestId": event["requestId"], "errorReason": "BlockedByClient" }),
                );
            }
            (_, "Browser.downloadWillBegin" | "Browser.downloadProgress")
                if self.downloads.hear(&event, &self.limits) =>
            {
                // The event does not say whose it is.
                let contexts = self.contexts.iter().map(|id| json!({ "guid": event["guid"], "browserContextId": id }));
                let all = Vec::from_iter(contexts.chain([json!({ "guid": event["guid"] })]));
                return all.into_iter().flat_map(|params| self.send("Browser.cancelDownload", params)).collect();
            }
            (_, "Target.targetCreated" | "Target.targetInfoChanged") if event["targetInfo"]["type"] == "page" => {
                return self.note_tab(&event["targetInfo"]);
            }
            (_, "Target.targetDestroyed") => {
                self.view.tabs.lock().retain(|tab| tab.target != event["targetId"]);
                self.attached.retain(|target, _| *target != event["targetId"]);
            }
            _ => {}
        }
        Vec::new()
    }

    /// Closes a popup that is one too many.
    fn note_tab(&mut self, info: &Value) -> Vec<u8> {
        let [target, url] =
            ["targetId", "url"].map(|name| format!("{:.2000}", info[name].as_str().unwrap_or_default()));
        let view = self.view.clone();
        let mut tabs = view.tabs.lock();
        if let Some(known) = tabs.iter_mut().find(|tab| tab.target == target) {
            known.url = url;
        } else if tabs.len() >= self.limits.tabs().as_usize() {
            return self.send("Target.closeTarget", json!({ "targetId": target }));
        } else {
            self.last_tab += 1;
            tabs.push(Tab { id: TabId(self.last_tab), target, url });
        }
        Vec::new()
    }
}
