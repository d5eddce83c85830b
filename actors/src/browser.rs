//! The Browser actor: one Chromium, from its launch until it is retired, dies or stops answering.

use std::{rc::Rc, sync::Arc, time::Duration};

use actix::prelude::*;
use futures_util::{
    FutureExt,
    future::{LocalBoxFuture, Shared},
};
use tabwarden_browser::{Chromium, ContextBackend, ContextOptions, LaunchOptions, Process, locate};
use tabwarden_config::Limit;
use tabwarden_egress::Guard;
use tabwarden_protocol::{Cause, Code, Fault};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span, info, info_span};

use crate::{call::internal, connect::connect, services::Services};

const PING_INTERVAL: Duration = Duration::from_secs(3);
const PING_TIMEOUT: Duration = Duration::from_secs(20);
const LAUNCH_TRIES: u32 = 3;

pub struct Browser {
    ready: Shared<LocalBoxFuture<'static, Result<Chromium, Fault>>>,
    life: Option<LocalBoxFuture<'static, ()>>,
}

/// What the BrowserPool keeps of a browser. Dropping it retires the browser.
pub struct BrowserHandle {
    pub address: Recipient<OpenContext>,
    /// Known once it has started, and never for the user's own.
    pub process_id: Rc<std::cell::Cell<Option<u32>>>,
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
    chromium: Chromium,
    launched: Option<(Process, Guard)>,
}

impl Browser {
    pub fn launch(services: Arc<Services>, number: u64, page_bytes: Limit) -> BrowserHandle {
        let (retire, process_id) = (CancellationToken::new(), Rc::new(std::cell::Cell::new(None)));
        let (announce, ready) = oneshot::channel();
        let (retired, published) = (retire.clone(), process_id.clone());
        let life = services.tasks.clone().track_future(async move {
            let _over = retired.clone().drop_guard();
            let starting =
                start(&services, number, page_bytes).instrument(info_span!(parent: None, "browser start", number));
            let Some(started) = retired.run_until_cancelled(starting).await else { return };
            let _ = announce.send(started.as_ref().map(|running| running.chromium.clone()).map_err(Fault::clone));
            if let Ok(running) = started {
                published.set(running.launched.as_ref().map(|(process, _)| process.id()));
                running.serve(&retired).await;
            }
        });
        let ready = ready.map(|sent| sent.unwrap_or_else(|_| Err(lost()))).boxed_local().shared();
        let address = Self { ready, life: Some(life.boxed_local()) }.start();
        BrowserHandle { address: address.recipient(), process_id, over: retire }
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
        let chromium = self.chromium.clone();
        let exited = async {
            match &mut self.launched {
                Some((process, _)) => process.exited().await,
                None => std::future::pending().await,
            }
        };
        let silent = async {
            loop {
                sleep(PING_INTERVAL).await;
                if timeout(PING_TIMEOUT, chromium.version()).await.is_err() {
                    break;
                }
            }
        };
        let reason = tokio::select! {
            biased;
            () = retired.cancelled() => "retired",
            () = chromium.closed() => "crashed",
            () = exited => "crashed",
            () = chromium.watch_processes() => "crashed",
            () = silent => "silent",
        };
        info!(name: "browser end", parent: None, reason);
        retired.cancel();
        match self.launched.take() {
            Some((process, _backstop)) => {
                chromium.close();
                process.end().await;
            }
            // The user's browser lives on, so it must first hear that our tabs are to be closed.
            None => drop(timeout(Duration::from_secs(1), chromium.version()).await),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.chromium.close();
    }
}

async fn start(services: &Services, number: u64, page_bytes: Limit) -> Result<Running, Fault> {
    let choice = &services.browser;
    if let Some(address) = &choice.connect {
        let chromium = connect(&services.egress, address).await?;
        return Ok(Running { chromium, launched: None });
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
    // A browser that is killed as it starts looks like one that cannot start, but only once.
    let mut launched = Process::launch(&options).await;
    for _ in 1..LAUNCH_TRIES {
        if launched.as_ref().is_err_and(|fault| fault.code == Code::BROWSER_LOST) {
            launched = Process::launch(&options).await;
        }
    }
    let (process, chromium) = launched.map_err(|fault| unavailable(&fault.message))?;
    Ok(Running { chromium, launched: Some((process, backstop)) })
}

fn unavailable(message: &str) -> Fault {
    Fault::new(Code::BROWSER_UNAVAILABLE, message).caused_by(Cause::Fatal)
}
