//! `serve` and `mcp`: the hub, behind HTTP or behind stdin and stdout.

use std::{
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use clap::Args;
use tabwarden_author::Model;
use tabwarden_config::{Grants, Period, Settings};
use tabwarden_jobs::Store;
use tabwarden_server::{Control, Folder, Hub, HubOptions, MAIN, Role as KeyRole, create_key, serve_stdio};

use crate::{
    app::{self, AppRuntime, Role},
    author::HealArguments,
    cli::Places,
    process::{Exit, Interrupt},
    run::load_setup,
    terminal::{print, say},
    types,
};

#[derive(Args)]
pub struct ServeArguments {
    /// The address to listen on; port 0 picks a free one [default: 127.0.0.1, on --port]
    #[arg(long, value_name = "ADDR", env = "TABWARDEN_LISTEN", value_parser = address)]
    listen: Option<SocketAddr>,
    /// The port on 127.0.0.1, without --listen
    #[arg(long, value_name = "N", env = "SCRAPEWRIGHT_PORT", default_value_t = 8765)]
    port: u16,
    /// A name by which callers reach the server, as through a reverse proxy
    #[arg(long, value_name = "NAME", env = "TABWARDEN_HOST", value_delimiter = ',')]
    host: Vec<String>,
    /// Serve each script and step service in this folder under its name
    #[arg(long, value_name = "DIR", env = "TABWARDEN_SERVICES")]
    services: Option<PathBuf>,
    /// How long running jobs may go on after SIGTERM
    #[arg(long, value_name = "TIME", env = "TABWARDEN_DRAIN", default_value = "20s")]
    drain: Period,
    #[command(flatten)]
    heal: HealArguments,
    #[command(flatten)]
    settings: Settings,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.to_socket_addrs()
        .ok()
        .and_then(|mut all| all.next())
        .ok_or("expected a host and a port, such as 127.0.0.1:8765")
}

fn start(
    settings: Settings,
    places: &Places,
    role: Role,
    model: Option<Arc<Model>>,
    heals: bool,
) -> Result<(AppRuntime, Arc<Hub>)> {
    let (secrets, setup) = (app::secrets(&settings)?, load_setup(&settings)?);
    let (app, events) = AppRuntime::start(&settings, places, role)?;
    let (executor, local, guest_exe) = (app.executor.clone(), app.local.clone(), app::guest_exe()?);
    let (egress, gateway, reference) = (app.egress.clone(), app.gateway.clone(), types::PARTS);
    let options = HubOptions {
        settings,
        secrets,
        setup,
        executor,
        local,
        guest_exe,
        egress,
        gateway,
        model,
        heals,
        reference,
        say,
    };
    let hub = app.runtime.block_on(async { Hub::start(options, events) })?;
    Ok((app, hub))
}

pub fn serve(arguments: ServeArguments, places: &Places) -> Result<Exit> {
    let ServeArguments { listen, port, host, services, drain, heal, settings } = arguments;
    let settings = places.settings(settings)?;
    let socket = app::bind(listen.unwrap_or((Ipv4Addr::LOCALHOST, port).into()))?;
    let mut store = Store::open(&settings.data_dir())?;
    let (mut app, hub) = start(settings, places, Role::Watched, heal.any_model()?, heal.heal)?;
    if let Some(folder) = services {
        app.runtime.block_on(Folder::watch(folder, hub.clone()))?;
    }
    hub.load_monitors(&mut store)?;
    let variable = |name| std::env::var(name).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
    let key = variable("TABWARDEN_API_KEY").or_else(|| variable("SCRAPEWRIGHT_API_KEY"));
    if key.is_none() && store.keys()?.iter().all(|key| key.role != "admin" && key.name != MAIN) {
        let made = create_key(&store, MAIN, KeyRole::Admin, &Grants::All)?;
        say(&format!(
            "The server's key is {made}\nKeep it: only its hash is stored. `tabwarden keys` makes and revokes keys."
        ));
    }

    let interrupt = Interrupt::catch();
    print(&format!("http://{}", app.listen(socket, Control::Hub(hub.clone()), key.as_deref(), host)?));
    app.runtime.block_on(async {
        // Notices go on being sent while the server drains.
        tokio::spawn(hub.clone().run_monitors());
        interrupt.token.run_until_cancelled(hub.clone().resume_runs()).await;
        say(&format!("Draining: running jobs have {drain} to end."));
        hub.drain(drain.0).await;
    });
    Ok(Exit::Success)
}

pub fn mcp(settings: Settings, places: &Places) -> Result<Exit> {
    let (app, hub) = start(places.settings(settings)?, places, Role::Plain, None, false)?;
    let interrupt = Interrupt::catch();
    // On a runtime of its own, whose read of stdin is never waited for.
    let (talk, (over, is_over)) = (crate::process::runtime()?, tokio::sync::oneshot::channel());
    let tools = hub.clone();
    std::thread::spawn(move || drop(over.send(talk.block_on(serve_stdio(tools)))));
    let served = app.runtime.block_on(async {
        let served = interrupt.token.run_until_cancelled(is_over).await;
        hub.drain(Duration::ZERO).await;
        served
    });
    served.and_then(Result::ok).transpose()?;
    Ok(Exit::Success)
}
