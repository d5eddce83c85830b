//! What every command that runs scripts sets up: telemetry, the engine, the cluster and the dashboard.

use std::{
    net::{SocketAddr, TcpListener},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use tabwarden_actors::{BrowserChoice, Engine, EngineOptions};
use tabwarden_cluster::{Broker, Cluster, check_submitter};
use tabwarden_config::Settings;
use tabwarden_egress::{Egress, Reservation};
use tabwarden_gateway::Gateway;
use tabwarden_jobs::{Secrets, read_secrets, with_scheme};
use tabwarden_protocol::{AttemptEvent, Executor};
use tabwarden_server::{Control, Keyring, Listener, Site, new_key};
use tabwarden_telemetry::{Telemetry, TelemetryOptions};
use tokio::{runtime::Runtime, sync::mpsc};
use tracing::level_filters::LevelFilter;

use crate::{cli::Places, process, terminal::say};

const WAITING_EVENTS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// A dashboard will be served.
    Watched,
    /// It takes jobs from the broker, and submits none.
    Worker,
}

pub struct AppRuntime {
    /// The cluster if there is one, and otherwise the same as `local`.
    pub executor: Arc<dyn Executor>,
    pub local: Arc<dyn Executor>,
    pub broker: Option<Broker>,
    pub runtime: Runtime,
    engine: Engine,
    cluster: Option<Arc<Cluster>>,
    pub egress: Egress,
    pub gateway: Arc<Gateway>,
    reserved: Vec<Reservation>,
    listener: Option<Listener>,
    data_dir: PathBuf,
    pub telemetry: Telemetry,
}

/// This program, which is also what runs scripts.
pub fn guest_exe() -> Result<PathBuf> {
    std::env::current_exe().context("cannot find tabwarden's own program file")
}

/// Refuses browser settings that cannot be honoured.
fn check(settings: &Settings) -> Result<()> {
    let sites = || settings.site.values();
    let has_display =
        ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty()));
    if settings.connect.is_none() {
        if settings.headed == Some(true) && cfg!(target_os = "linux") && !has_display {
            bail!("a visible browser needs a display, and DISPLAY is not set; use a desktop, `ssh -X` or xvfb-run");
        }
    } else if !settings.proxy.is_empty() || sites().any(|site| !site.proxy.is_empty()) {
        bail!("--connect cannot send your own browser's pages through a proxy; start that browser with --proxy-server");
    } else if settings.profile.is_some() || sites().any(|site| site.profile.is_some()) {
        bail!("with --connect, a profile would replace the cookies of your own browser; use one or the other");
    } else if !settings.auth.is_empty()
        || !settings.header.is_empty()
        || sites().any(|site| !site.auth.is_empty() || !site.header.is_empty())
    {
        crate::terminal::say("note: with --connect, WebSockets and shared workers go without --auth and --header");
    }
    Ok(())
}

pub fn start_engine(settings: &Settings, egress: Egress, events: mpsc::Sender<AttemptEvent>) -> Result<Engine> {
    let browser = BrowserChoice {
        path: settings.browser.clone(),
        lightpanda: settings.lightpanda.clone(),
        headed: settings.headed.unwrap_or(false),
        connect: settings.connect.as_deref().map(|address| with_scheme(address).into_owned()),
    };
    let options = EngineOptions { browser, egress, ..EngineOptions::new(guest_exe()?, events) };
    Engine::start(options).context("cannot start the engine")
}

/// A submitter only names its secrets. The workers have their values.
pub fn secrets(settings: &Settings) -> Result<Secrets> {
    Ok(if settings.nats.is_some() { Secrets::new() } else { read_secrets(&settings.secret)? })
}

/// The trace that this process is a part of, as CI systems and OpenTelemetry's tools pass it on.
pub fn trace_parent() -> Option<String> {
    tabwarden_telemetry::trace_parent(&std::env::var("TRACEPARENT").ok()?)
}

pub fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address)
        .with_context(|| format!("cannot listen on {address}; choose another port, or 0 for a free one"))
}

impl AppRuntime {
    /// Also gives what attempts report while they run.
    pub fn start(settings: &Settings, places: &Places, role: Role) -> Result<(Self, mpsc::Receiver<AttemptEvent>)> {
        let submits = settings.nats.is_some() && role != Role::Worker;
        if submits {
            check_submitter(settings)?
        } else {
            check(settings)?
        }
        let telemetry = Telemetry::start(TelemetryOptions {
            data_dir: settings.data_dir(),
            budget: if role == Role::Worker { 0 } else { settings.limits().trace_bytes },
            log: places.log.unwrap_or(LevelFilter::OFF),
            is_watched: role == Role::Watched,
            is_worker: role == Role::Worker,
            say,
        })?;
        let (runtime, egress, (events, reported)) =
            (process::runtime()?, Egress::system(), mpsc::channel(WAITING_EVENTS));
        let broker =
            settings.nats.as_ref().map(|address| runtime.block_on(Broker::connect(address, settings))).transpose()?;
        let sockets = broker.iter().flat_map(|broker| runtime.block_on(broker.sockets()));
        let reserved = sockets.map(|socket| egress.reserve(socket)).collect();
        let engine = start_engine(settings, egress.clone(), events.clone())?;
        let local = Arc::new(engine.clone());
        let join = |broker| runtime.block_on(Cluster::join(broker, local.clone(), events, say));
        let cluster = broker.clone().filter(|_| submits).map(join).transpose()?;
        let executor: Arc<dyn Executor> = cluster.clone().map_or(local.clone(), |cluster| cluster);
        let gateway = Gateway::new(settings.browser.clone(), egress.clone(), settings.limits().page_bytes());
        telemetry.watch(gateway.clone().beside(cluster.clone().map_or(local.clone(), |cluster| cluster)));
        let data_dir = settings.data_dir();
        Ok((
            Self {
                executor,
                local,
                broker,
                runtime,
                engine,
                cluster,
                egress,
                gateway,
                reserved,
                listener: None,
                data_dir,
                telemetry,
            },
            reported,
        ))
    }

    /// Gives the server's address.
    pub fn listen(
        &mut self,
        socket: TcpListener,
        control: Control,
        key: Option<&str>,
        hosts: Vec<String>,
    ) -> Result<SocketAddr> {
        let (address, data_dir) = (socket.local_addr()?, self.data_dir.clone());
        self.reserved.push(self.egress.reserve(address));
        let site = Site {
            control,
            keys: Keyring::new(data_dir.clone(), key),
            status: self.telemetry.status(),
            data_dir,
            hosts,
        };
        self.listener = Some(Listener::start(socket, site).context("cannot start the HTTP server")?);
        Ok(address)
    }

    /// Serves the dashboard of one command, behind a key that lasts as long as it does. Gives its URL.
    pub fn show_dashboard(&mut self, socket: TcpListener, control: Control) -> Result<String> {
        let key = new_key();
        let url = format!("http://{}/#key={key}", self.listen(socket, control, Some(&key), Vec::new())?);
        say(&format!("Dashboard: {url}"));
        Ok(url)
    }
}

/// Leaves no browser, guest process or temporary file, and then flushes the telemetry.
impl Drop for AppRuntime {
    fn drop(&mut self) {
        let (listener, cluster, engine) = (self.listener.take(), &self.cluster, &self.engine);
        self.runtime.block_on(async {
            let closing = async {
                if let Some(listener) = listener {
                    listener.stop().await
                }
            };
            let leaving = async {
                if let Some(cluster) = cluster {
                    cluster.leave().await
                }
            };
            tokio::join!(closing, leaving, engine.shutdown(), self.gateway.shutdown());
        });
    }
}
