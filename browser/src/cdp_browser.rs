//! One running browser, Chromium or Lightpanda: its contexts, and the events that belong to no page.

use std::{
    path::PathBuf,
    sync::{Arc, Weak},
};

use chromiumoxide_cdp::cdp::browser_protocol::{
    browser::GetVersionParams,
    target::{CreateBrowserContextParams, FilterEntry, SetAutoAttachParams, TargetFilter},
};
use chromiumoxide_cdp::cdp::js_protocol::runtime::RunIfWaitingForDebuggerParams;
use dashmap::DashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use tabwarden_protocol::{Fault, PageEngine};

use crate::{
    Context, ContextBackend, ContextOptions,
    context::ContextState,
    health::Health,
    locate::unavailable,
    page::{SERVICE_WORKER, SHARED_WORKER},
    transport::{Connection, Listener, Session},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attached {
    pub session_id: String,
    pub target_info: TargetInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TargetInfo {
    pub target_id: String,
    pub r#type: String,
    pub url: String,
    pub title: String,
    pub opener_id: Option<String>,
    pub parent_frame_id: Option<String>,
    pub browser_context_id: Option<String>,
    subtype: Option<String>,
}

/// Attaches to each new target of these kinds, and holds it until it has been set up.
pub(crate) fn auto_attach(kinds: &[&str]) -> SetAutoAttachParams {
    let entry = |kind: &&str| FilterEntry { exclude: None, r#type: Some((*kind).to_owned()) };
    let filter = TargetFilter::new(kinds.iter().map(entry).collect::<Vec<_>>());
    SetAutoAttachParams { flatten: Some(true), filter: Some(filter), ..SetAutoAttachParams::new(true, true) }
}

/// By context id. The user's own context, in a browser that we connected to, has the empty id.
#[derive(Default)]
pub(crate) struct Contexts(pub DashMap<String, Weak<ContextState>>);

#[derive(Clone)]
pub struct CdpBrowser {
    connection: Connection,
    contexts: Arc<Contexts>,
    /// `None` in Lightpanda, and in the user's own browser, whose downloads we leave alone.
    downloads: Option<PathBuf>,
    /// Whether new tabs have the right size without being told.
    sized: bool,
    /// `None` in the user's own browser.
    health: Option<Arc<Health>>,
}

impl CdpBrowser {
    pub(crate) async fn launched(
        connection: Connection,
        downloads: PathBuf,
        sized: bool,
        health: Health,
    ) -> Result<Self, Fault> {
        let chromium = Self { health: Some(Arc::new(health)), ..Self::new(connection, Some(downloads), sized) };
        chromium.session().send(auto_attach(&["page", SERVICE_WORKER, SHARED_WORKER])).await?;
        Ok(chromium)
    }

    pub(crate) async fn of_lightpanda(connection: Connection) -> Result<Self, Fault> {
        let browser = Self::new(connection, None, true);
        browser.session().send(auto_attach(&["page"])).await?;
        Ok(browser)
    }

    /// Joins the user's own browser at its `ws:` or `wss:` address.
    pub async fn connect(url: &str) -> Result<Self, Fault> {
        let connection = Connection::over_websocket(url).await;
        let connection =
            connection.map_err(|error| unavailable(format!("could not connect to the browser: {error}")))?;
        Ok(Self::new(connection, None, true))
    }

    fn new(connection: Connection, downloads: Option<PathBuf>, sized: bool) -> Self {
        let chromium = Self { connection, contexts: Arc::default(), downloads, sized, health: None };
        chromium.session().listen(chromium.contexts.clone());
        chromium
    }

    fn session(&self) -> Session {
        self.connection.session("")
    }

    /// The product and its version. It also shows that the browser still answers.
    pub async fn version(&self) -> Result<String, Fault> {
        #[derive(Deserialize)]
        struct Version {
            product: String,
        }
        Ok(self.session().send(GetVersionParams {}).decode::<Version>().await?.product)
    }

    /// A new context, whose traffic in Chromium all goes by the rules in `proxy`; or, in the user's own browser, theirs as it is.
    pub async fn open_context(
        &self,
        proxy: &str,
        mut options: ContextOptions,
    ) -> Result<Arc<dyn ContextBackend>, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Created {
            browser_context_id: String,
        }

        if !self.sized {
            options.emulation.viewport.get_or_insert(crate::page::DEFAULT_VIEWPORT);
        }
        let mut create = CreateBrowserContextParams::default();
        if self.downloads.is_some() {
            // Without the list, loopback addresses would skip the guard.
            (create.proxy_server, create.proxy_bypass_list) = (Some(proxy.to_owned()), Some("<-loopback>".to_owned()));
        } else if options.engine == PageEngine::Chromium {
            let context = Context::new(self.session(), self.contexts.clone(), None, None, None, options);
            self.session().send(auto_attach(&["page"])).await?;
            return Ok(Arc::new(context));
        }
        let Created { browser_context_id } = self.session().send(create).decode().await?;
        Ok(Arc::new(Context::new(
            self.session(),
            self.contexts.clone(),
            Some(browser_context_id),
            self.downloads.as_deref(),
            self.health.clone(),
            options,
        )))
    }

    /// Holds its pages to their limit on memory, and returns once it has lost a process that held their state.
    pub async fn watch_processes(&self) {
        match &self.health {
            Some(health) => health.watch().await,
            None => std::future::pending().await,
        }
    }

    pub async fn closed(&self) {
        self.connection.closed().await;
    }

    /// Fails every call and ends every context.
    pub fn close(&self) {
        self.connection.close();
    }
}

impl Contexts {
    fn all(&self) -> Vec<Arc<ContextState>> {
        self.0.iter().filter_map(|context| context.upgrade()).collect()
    }

    fn attached(&self, browser: &Session, Attached { session_id, target_info }: Attached) {
        let session = browser.sibling(&session_id);
        let named = target_info.browser_context_id.as_deref().and_then(|id| self.0.get(id));
        let context = named.or_else(|| self.0.get("")).and_then(|context| context.upgrade());
        match context {
            Some(context) if [SERVICE_WORKER, SHARED_WORKER].contains(&target_info.r#type.as_str()) => {
                context.worker_attached(session, target_info);
            }
            Some(context) if target_info.subtype.is_none() => context.attached(session, target_info),
            _ => drop(session.send(RunIfWaitingForDebuggerParams {})),
        }
    }
}

impl Listener for Contexts {
    fn event(&self, session: &Session, method: &str, params: &RawValue) {
        match method {
            "Target.attachedToTarget" => {
                if let Ok(attached) = serde_json::from_str(params.get()) {
                    self.attached(session, attached);
                }
            }
            "Browser.downloadWillBegin" => crate::downloads::began(&self.all(), params),
            "Browser.downloadProgress" => crate::downloads::progressed(&self.all(), params),
            _ => {}
        }
    }

    fn ended(&self, _: &Session, why: &Fault) {
        for context in self.all() {
            context.lose(why);
        }
    }
}
