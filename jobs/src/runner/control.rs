//! What a run is driven with, and the way to give it commands while it lasts.

use std::sync::Arc;

use tabwarden_protocol::{Executor, Input, SessionRef};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Healer, SchedulerSlot, SignInHandle, SignIns};
use crate::{Error, Result};

pub(super) const WAITING_COMMANDS: usize = 256;

pub struct RunOptions {
    pub executor: Arc<dyn Executor>,
    pub interrupt: CancellationToken,
    /// Its place among other runs, if it shares the executor with any.
    pub slot: Option<SchedulerSlot>,
    pub healer: Option<Arc<dyn Healer>>,
    /// The session in which its jobs run, once each, whatever the setting `isolation` says.
    pub kept_session: Option<SessionRef>,
    pub sign_in: SignInHandle,
    /// With no job left, it goes on waiting for commands as long as there is a [`RunHandle`].
    pub awaits_commands: bool,
    pub(super) commands: mpsc::Receiver<CommandRequest>,
}

impl RunOptions {
    pub fn new(executor: Arc<dyn Executor>, interrupt: CancellationToken) -> (Self, RunHandle) {
        let (handle, commands) = mpsc::channel(WAITING_COMMANDS);
        let options = Self {
            executor,
            interrupt,
            slot: None,
            healer: None,
            kept_session: None,
            sign_in: SignIns::default().handle(),
            awaits_commands: false,
            commands,
        };
        (options, RunHandle(handle))
    }
}

pub(super) struct CommandRequest {
    pub command: RunCommand,
    pub reply: oneshot::Sender<Result<u64>>,
}

pub(super) enum RunCommand {
    Add { input: Input, trace_parent: Option<String> },
    Cancel(Option<u64>),
    RetryFailed,
    SetWrite { index: u64, attempt: u32, request: Option<String> },
}

/// Each command is stored by the time that it is answered.
#[derive(Clone)]
pub struct RunHandle(mpsc::Sender<CommandRequest>);

impl RunHandle {
    /// Gives the new job's index.
    pub async fn add(&self, input: Input, trace_parent: Option<String>) -> Result<u64> {
        self.send(RunCommand::Add { input, trace_parent }).await
    }

    /// Cancels one job or all, and gives the number that had not ended.
    pub async fn cancel(&self, index: Option<u64>) -> Result<u64> {
        self.send(RunCommand::Cancel(index)).await
    }

    /// Gives the number of jobs that are queued again.
    pub async fn retry_failed(&self) -> Result<u64> {
        self.send(RunCommand::RetryFailed).await
    }

    pub fn is_the_only_one(&self) -> bool {
        self.0.strong_count() == 1
    }

    async fn send(&self, command: RunCommand) -> Result<u64> {
        let (reply, answer) = oneshot::channel();
        self.0.send(CommandRequest { command, reply }).await.map_err(|_| Error::Stopped)?;
        answer.await.map_err(|_| Error::Stopped)?
    }
}
