//! Starts Lightpanda in its jail, and gives it the only sockets that it can have: connections to its guard.

use std::{path::PathBuf, sync::Arc};

use tabwarden_browser::{CdpBrowser, Process};
use tabwarden_egress::{Guard, Route};
use tabwarden_protocol::{Cause, Code, Emulation, Fault};
use tokio_util::task::AbortOnDropHandle;

use crate::services::Services;

/// What the jobs that may share one process, one after another, have in common.
#[derive(Clone)]
pub struct LightpandaUse {
    pub plan_id: String,
    pub route: Route,
    pub emulation: Emulation,
}

pub struct Lightpanda {
    pub process: Process,
    pub browser: CdpBrowser,
    pub connector: AbortOnDropHandle<()>,
}

fn unavailable(why: impl std::fmt::Display) -> Fault {
    Fault::new(Code::BROWSER_UNAVAILABLE, format!("Lightpanda cannot be used: {why}")).caused_by(Cause::Fatal)
}

#[cfg(not(target_os = "linux"))]
pub async fn launch(_: &Services, _: &LightpandaUse, _: Arc<Guard>, _: PathBuf, _: u64) -> Result<Lightpanda, Fault> {
    Err(unavailable("its jail needs Linux; use another --engine"))
}

#[cfg(target_os = "linux")]
pub async fn launch(
    services: &Services,
    LightpandaUse { route, emulation, .. }: &LightpandaUse,
    guard: Arc<Guard>,
    folder: PathBuf,
    memory_bytes: u64,
) -> Result<Lightpanda, Fault> {
    use tabwarden_browser::LightpandaOptions;
    use tabwarden_protocol::PageEngine;
    use tabwarden_sandbox::ProgramJail;

    let program = services.lightpanda().await?;
    if PageEngine::Lightpanda.refuses_user_agent(emulation.user_agent.as_deref()) {
        return Err(unavailable("it takes no --user-agent that has \"Mozilla\" in it"));
    }
    std::fs::create_dir_all(&folder).map_err(unavailable)?;
    let jail = ProgramJail { exe: &services.guest_exe, program: &program, folder: &folder, memory_bytes };
    let (command, from_jail) = jail.command().map_err(unavailable)?;
    let options = LightpandaOptions { folder, guard: guard.address().to_string(), emulation, insecure: route.insecure };
    let connector = AbortOnDropHandle::new(tokio::spawn(async move { _ = connect_to_guard(from_jail, &guard).await }));
    let (process, browser) = Process::launch_lightpanda(command.into(), options).await?;
    Ok(Lightpanda { process, browser, connector })
}

#[cfg(target_os = "linux")]
async fn connect_to_guard(from_jail: std::os::unix::net::UnixStream, guard: &Guard) -> std::io::Result<()> {
    use std::{io::ErrorKind, os::fd::AsFd};

    use tabwarden_sandbox::SocketRequests;
    use tokio::{
        io::{Interest, unix::AsyncFd},
        net::{TcpStream, UnixStream},
    };

    from_jail.set_nonblocking(true)?;
    let from_jail = UnixStream::from_std(from_jail)?;
    let requests = from_jail.async_io(Interest::READABLE, || SocketRequests::receive(&from_jail)).await?;
    // SAFETY: `requests` owns its descriptor, and never changes it.
    let requests = unsafe { AsyncFd::register_with_interest(requests, Interest::READABLE) }?;
    loop {
        match requests.async_io(Interest::READABLE, SocketRequests::next).await {
            Ok(id) => {
                let socket = TcpStream::connect(guard.address()).await.ok();
                requests.get_ref().answer(id, socket.as_ref().map(AsFd::as_fd));
            }
            // The thread that asked was interrupted, and will ask again.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Interrupted) => {}
            Err(error) => return Err(error),
        }
    }
}
