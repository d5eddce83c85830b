//! The Browser actor: one Chromium or Lightpanda, from its launch until it is retired, dies or stops answering.

use std::{rc::Rc, sync::Arc, time::Duration};

use actix::prelude::*;
use futures_util::{
    FutureExt,
    future::{LocalBoxFuture, Shared},
};
use tabwarden_browser::{CdpBrowser, ContextBackend, ContextOptions, LaunchOptions, Process, locate};
use tabwarden_config::Limit;
use tabwarden_egress::Guard;
use tabwarden_protocol::{Cause, Code, Fault};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tracing::{Instrument, Span, info, info_span};

use crate::{
    call::internal,
    connect::connect,
    lightpanda::{self, Lightpanda, LightpandaUse},
    services::Services,
};

const PING_INTERVAL: Duration = Duration::from_secs(3);
const PING_TIMEOUT: Duration = Duration::from_secs(20);
const LAUNCH_TRIES: u32 = 3;

pub struct Browser {
    ready: Shared<LocalBoxFuture<'static, Result<CdpBrowser, Fault>>>,
    life: Option<LocalBoxFuture<'static, ()>>,
}

/// What the BrowserPool keeps of a browser. Dropping it retires the browser.
pub struct BrowserHandle {
    pub address: Recipient<OpenContext>,
    /// Known once it has started, and never for the user's own.
    pub process_id: Rc<std::cell::Cell<Option<u32>>>,
    /// Lightpanda's one guard, which its contexts use in turn.
    pub guard: Option<Arc<Guard>>,
    /// Cancelled by the browser when it ends, and by this handle to end it.
    pub over: CancellationToken,
}

impl BrowserHandle {
    pub fn is_alive(&self) -> bool {
        !self.over.is_cancelled()
    }
}

impl Drop for BrowserHandle {
    fn drop(&mut self) {
        self.over.cancel();
    }
}

pub struct OpenContext {
    pub proxy: String,
    pub options: ContextOptions,
    pub span: Span,
}

impl Message for OpenContext {
    type Result = Result<Arc<dyn ContextBackend>, Fault>;
}

/// The running browser, and what must last as long as it does.
struct Running {
    browser: CdpBrowser,
    process: Option<Process>,
    _backstop: Option<Guard>,
    _connector: Option<AbortOnDropHandle<()>>,
}

impl Browser {
    pub fn launch(
        services: Arc<Services>,
        number: u64,
        page_bytes: Limit,
        light: Option<LightpandaUse>,
    ) -> Result<BrowserHandle, Fault> {
        let guard = light.as_ref().map(|light| services.guard(&light.route)).transpose()?;
        let light = light.zip(guard.clone());
        let (retire, process_id) = (CancellationToken::new(), Rc::new(std::cell::Cell::new(None)));
        let (announce, ready) = oneshot::channel();
        let (retired, published) = (retire.clone(), process_id.clone());
        let life = services.tasks.clone().track_future(async move {
            let _over = retired.clone().drop_guard();
            let starting = start(&services, number, page_bytes, light);
            let starting = starting.instrument(info_span!(parent: None, "browser start", number));
            let Some(started) = retired.run_until_cancelled(starting).await else { return };
            let _ = announce.send(started.as_ref().map(|running| running.browser.clone()).map_err(Fault::clone));
            if let Ok(running) = started {
                published.set(running.process.as_ref().map(Process::id));
                running.serve(&retired).await;
            }
        });
        let ready = ready.map(|sent| sent.unwrap_or_else(|_| Err(lost()))).boxed_local().shared();
        let address = Self { ready, life: Some(life.boxed_local()) }.start();
        Ok(BrowserHandle { address: address.recipient(), process_id, guard, over: retire })
    }
}

pub fn lost() -> Fault {
    internal(Code::BROWSER_LOST, "actor for the browser").caused_by(Cause::Lost)
}

impl Actor for Browser {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        if let Some(life) = self.life.take() {
            // Stopping a moment later lets those who wait for a failed launch hear why.
            ctx.spawn(life.into_actor(self).map(|(), _, ctx| {
                ctx.run_later(Duration::ZERO, |_, ctx| ctx.stop());
            }));
        }
    }
}

impl Handler<OpenContext> for Browser {
    type Result = ResponseFuture<Result<Arc<dyn ContextBackend>, Fault>>;

    fn handle(&mut self, OpenContext { proxy, options, span }: OpenContext, _: &mut Context<Self>) -> Self::Result {
        let ready = self.ready.clone();
        Box::pin(async move { ready.await?.open_context(&proxy, options).await }.instrument(span))
    }
}

impl Running {
    async fn serve(mut self, retired: &CancellationToken) {
        let browser = self.browser.clone();
        let exited = async {
            match &mut self.process {
                Some(process) => process.exited().await,
                None => std::future::pending().await,
            }
        };
        let silent = async {
            loop {
                sleep(PING_INTERVAL).await;
                if timeout(PING_TIMEOUT, browser.version()).await.is_err() {
                    break;
                }
            }
        };
        let reason = tokio::select! {
            biased;
            () = retired.cancelled() => "retired",
            () = browser.closed() => "crashed",
            () = exited => "crashed",
            () = browser.watch_processes() => "crashed",
            () = silent => "silent",
        };
        info!(name: "browser end", parent: None, reason);
        retired.cancel();
        match self.process.take() {
            Some(process) => {
                browser.close();
                process.end().await;
            }
            // The user's browser lives on, so it must first hear that our tabs are to be closed.
            None => drop(timeout(Duration::from_secs(1), browser.version()).await),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.browser.close();
    }
}

async fn start(
    services: &Services,
    number: u64,
    page_bytes: Limit,
    light: Option<(LightpandaUse, Arc<Guard>)>,
) -> Result<Running, Fault> {
    if let Some((light, guard)) = light {
        let folder = services.workspace.place(&format!("b{number}"))?;
        let launch =
            async || lightpanda::launch(services, &light, guard.clone(), folder.clone(), page_bytes.value).await;
        let Lightpanda { process, browser, connector } = with_tries(launch).await?;
        return Ok(Running { browser, process: Some(process), _backstop: None, _connector: Some(connector) });
    }
    let choice = &services.browser;
    if let Some(address) = &choice.connect {
        let browser = connect(&services.egress, address).await?;
        return Ok(Running { browser, process: None, _backstop: None, _connector: None });
    }
    let backstop =
        services.egress.deny_all().map_err(|error| unavailable(&format!("the guard could not listen: {error}")))?;
    let guard_pin = services.egress.guard_pin();
    let executable = locate(choice.path.as_deref(), choice.headed)?;
    let options = LaunchOptions {
        folder: services.workspace_for(&executable).place(&format!("b{number}"))?,
        executable,
        page_bytes,
        headed: choice.headed,
        backstop_proxy: backstop.proxy_url(),
        guard_pin: guard_pin.map_err(|error| unavailable(&format!("the guard could not make its key: {error}")))?,
    };
    let (process, browser) = with_tries(async || Process::launch(&options).await).await?;
    Ok(Running { browser, process: Some(process), _backstop: Some(backstop), _connector: None })
}

/// A browser that is killed as it starts looks like one that cannot start, but only once.
async fn with_tries<T>(launch: impl AsyncFn() -> Result<T, Fault>) -> Result<T, Fault> {
    let mut launched = launch().await;
    for _ in 1..LAUNCH_TRIES {
        if launched.as_ref().is_err_and(|fault| fault.code == Code::BROWSER_LOST) {
            launched = launch().await;
        }
    }
    launched.map_err(|fault| unavailable(&fault.message))
}

fn unavailable(message: &str) -> Fault {
    Fault::new(Code::BROWSER_UNAVAILABLE, message).caused_by(Cause::Fatal)
}
