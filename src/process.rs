//! What belongs to the whole process: its signals, its limits and its exit status.

use std::{
    io,
    sync::{Mutex, PoisonError},
};

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::{
    runtime::{Builder, Runtime},
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    /// Some jobs did not complete, or their results were not written.
    Partial = 1,
    NothingDone = 2,
    Interrupted = 130,
}

/// What the next signal cancels. With none, a signal ends the process.
static ON_SIGNAL: Mutex<Option<CancellationToken>> = Mutex::new(None);

pub fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

pub fn prepare() -> io::Result<()> {
    // Every session holds sockets and pipes. macOS refuses an unlimited number, and failing here only lowers the ceiling.
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum.or(Some(10_240)), maximum });
    #[cfg(target_os = "linux")]
    schedule_as_batch();

    // On a thread of its own, so that nothing that blocks can make the process deaf.
    let runtime = runtime()?;
    let (mut interrupt, mut terminate) = runtime.block_on(async {
        // Once handled, a limit on file size is an error like a full disk, and not the end of the process.
        let _ = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;
        io::Result::Ok((signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    })?;
    let listen = async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            match ON_SIGNAL.lock().unwrap_or_else(PoisonError::into_inner).take() {
                Some(token) => token.cancel(),
                None => std::process::exit(Exit::Interrupted as i32),
            }
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(move || runtime.block_on(listen)).map(drop)
}

/// A browser's threads wake each other thousands of times a page. Under this policy, which all that we start inherits,
/// the woken one waits its turn, and a busy machine does a tenth more. A policy that the user chose is kept.
#[cfg(target_os = "linux")]
fn schedule_as_batch() {
    // SAFETY: both calls concern this thread alone, and the parameters, for which zero is valid, outlive the second.
    unsafe {
        if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
            libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
        }
    }
}

/// While it lives, the first Ctrl-C or SIGTERM only cancels `token`, so that there is time to clean up.
pub struct Interrupt {
    pub token: CancellationToken,
}

impl Interrupt {
    pub fn catch() -> Self {
        let token = CancellationToken::new();
        *ON_SIGNAL.lock().unwrap_or_else(PoisonError::into_inner) = Some(token.clone());
        Self { token }
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        ON_SIGNAL.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}
