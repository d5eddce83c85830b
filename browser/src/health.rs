//! Whether a browser that still answers is still of use, and the limit on its pages' memory.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tabwarden_config::Limit;
use tabwarden_protocol::{Cause, Code, Fault};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    processes::{descends_from, stat},
    transport::{Connection, Listener, Session},
};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);
/// A probe that passed also answers for timeouts within this time.
const PROBE_HOLDS_FOR: Duration = Duration::from_secs(5);
/// The browser reports a crash within this time of the kill.
const CRASH_FOLLOWS_KILL: Duration = Duration::from_secs(3);
/// Chromium starts these again by itself, but the contexts' cookies, storage and loads have gone with them.
const STATEFUL_SERVICES: [&str; 2] = ["network.mojom.NetworkService", "storage.mojom.StorageService"];

/// How much reason there is to doubt the browser.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    None,
    /// Something in it timed out.
    Timeout,
    /// A tab crashed, or did not open.
    Crash,
}

/// Kills a renderer of the browser `first_process` that has passed the limit, and says whether it did.
pub fn kill_if_over(renderer: u32, first_process: u32, page_bytes: Limit) -> bool {
    stat(renderer).is_some_and(|stat| stat.resident_bytes > page_bytes.value)
        && descends_from(renderer, first_process)
        && Pid::from_raw(renderer.cast_signed()).is_some_and(|id| kill_process(id, Signal::KILL).is_ok())
}

pub(crate) struct Health {
    connection: Connection,
    first_process: u32,
    page_bytes: Limit,
    services: Mutex<BTreeSet<u32>>,
    killed_at: Mutex<Option<Instant>>,
    /// When the last probe that passed began. Locked during one.
    probed_at: tokio::sync::Mutex<Option<Instant>>,
}

impl Health {
    pub fn new(connection: Connection, first_process: u32, page_bytes: Limit) -> Self {
        let (services, killed_at, probed_at) = Default::default();
        Self { connection, first_process, page_bytes, services, killed_at, probed_at }
    }

    /// Kills each renderer that passes the limit, until the browser has lost a service.
    pub async fn watch(&self) {
        while !self.has_lost_a_service() {
            let _ = timeout(PROBE_TIMEOUT, self.sample()).await;
            sleep(SAMPLE_INTERVAL).await;
        }
    }

    async fn sample(&self) -> Result<(), Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Processes {
            process_info: Vec<Process>,
        }
        #[derive(Deserialize)]
        struct Process {
            id: u32,
            r#type: String,
        }

        let asked = self.connection.session("").send_raw("SystemInfo.getProcessInfo", &json!({}));
        for Process { id, r#type: kind } in asked.decode::<Processes>().await?.process_info {
            let is_ours = || descends_from(id, self.first_process);
            if kind == "renderer" {
                if kill_if_over(id, self.first_process, self.page_bytes) {
                    *self.killed_at.lock() = Some(Instant::now());
                }
            } else if STATEFUL_SERVICES.contains(&&*kind) && !self.services.lock().contains(&id) && is_ours() {
                self.services.lock().insert(id);
            }
        }
        Ok(())
    }

    fn has_lost_a_service(&self) -> bool {
        self.services.lock().iter().any(|id| stat(*id).is_none_or(|stat| stat.has_ended))
    }

    /// The limit that a tab which has just crashed was killed for, if any.
    pub fn passed_limit(&self) -> Option<Limit> {
        self.killed_at.lock().filter(|at| at.elapsed() < CRASH_FOLLOWS_KILL).map(|_| self.page_bytes)
    }

    /// Ends the browser if it is of no more use.
    pub async fn check(&self, doubt: Doubt) -> Result<(), Fault> {
        let why = if self.has_lost_a_service() {
            "its network or storage process ended"
        } else if doubt != Doubt::None && !self.passes_probe(doubt).await {
            "it could open no tab"
        } else {
            return Ok(());
        };
        self.connection.close();
        Err(Fault::new(Code::BROWSER_LOST, format!("the browser was replaced, since {why}")).caused_by(Cause::Lost))
    }

    async fn passes_probe(&self, doubt: Doubt) -> bool {
        let (asked_at, mut probed_at) = (Instant::now(), self.probed_at.lock().await);
        let holds_for = if doubt == Doubt::Crash { Duration::ZERO } else { PROBE_HOLDS_FOR };
        if probed_at.is_some_and(|at| at + holds_for >= asked_at) {
            return true;
        }
        let began = Instant::now();
        let passed = matches!(timeout(PROBE_TIMEOUT, self.open_a_tab()).await, Ok(Ok(())));
        *probed_at = passed.then_some(began);
        passed
    }

    /// It needs a new renderer, and an answer from the network process.
    async fn open_a_tab(&self) -> Result<(), Fault> {
        let browser = self.connection.session("");
        let ask = async |method, params: Value| browser.send_raw(method, &params).decode::<Value>().await;
        let context = ask("Target.createBrowserContext", json!({})).await?;
        let opening = async {
            let blank = json!({ "url": "about:blank", "browserContextId": context["browserContextId"] });
            let target = ask("Target.createTarget", blank).await?;
            let attached =
                ask("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true })).await?;
            let tab = browser.sibling(attached["sessionId"].as_str().unwrap_or_default());
            tab.listen(Arc::new(EndsOnCrash));
            tab.send_raw("Inspector.enable", &json!({}));
            tab.send_raw("Runtime.evaluate", &json!({ "expression": "0" })).await?;
            ask("Storage.getCookies", context.clone()).await.map(drop)
        };
        let opened = opening.await;
        browser.send_raw("Target.disposeBrowserContext", &context);
        opened
    }
}

/// A command to a tab that has crashed is never answered.
struct EndsOnCrash;

impl Listener for EndsOnCrash {
    fn event(&self, session: &Session, method: &str, _: &RawValue) {
        if method == "Inspector.targetCrashed" {
            session.end(&Fault::new(Code::TAB_CRASHED, "the probe's tab crashed"));
        }
    }

    fn ended(&self, _: &Session, _: &Fault) {}
}
