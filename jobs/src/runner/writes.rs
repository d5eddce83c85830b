//! An attempt's write log: it has the run's loop store each note before the request leaves.

use std::sync::Arc;

use parking_lot::Mutex;
use tabwarden_protocol::{Cause, Code, Fault, Pending, WriteLog};
use tokio::sync::{mpsc, oneshot};

use super::control::{CommandRequest, RunCommand};
use crate::Masker;

pub(super) struct StoredWrites {
    pub index: u64,
    pub attempt: u32,
    pub masker: Arc<Masker>,
    pub run: mpsc::Sender<CommandRequest>,
    pub latest: Mutex<Option<String>>,
}

impl WriteLog for StoredWrites {
    fn store(&self, request: Option<String>) -> Pending<'_, Result<(), Fault>> {
        Box::pin(async move {
            let request = request.map(|request| self.masker.text(format!("{request:.300}")));
            self.latest.lock().clone_from(&request);
            let (reply, answer) = oneshot::channel();
            let command = RunCommand::SetWrite { index: self.index, attempt: self.attempt, request };
            let _ = self.run.send(CommandRequest { command, reply }).await;
            match answer.await {
                Ok(Ok(1..)) => Ok(()),
                _ => {
                    Err(Fault::new(Code::SYS_ABORTED, "the job was stopped before a write").caused_by(Cause::Cancelled))
                }
            }
        })
    }
}
