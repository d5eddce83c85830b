//! The host's end of a guest process.

use std::{path::Path, sync::Arc};

use tabwarden_protocol::{
    Cause, Code, Fault, Plan,
    wire::{self, GuestFrame, HostFrame},
};
use tabwarden_sandbox::worker_command;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStdout, Command},
    sync::{OwnedSemaphorePermit, mpsc},
};
use tokio_util::bytes::BytesMut;

const READ_BYTES: usize = 16 << 10;

/// A frame on its way to the guest. Its permits are what bounds the queue, and are freed once it is written.
pub struct Outgoing {
    pub bytes: Vec<u8>,
    pub _permits: Vec<OwnedSemaphorePermit>,
}

/// Dropping it kills the process.
pub struct Worker {
    child: Child,
    stdout: ChildStdout,
    buffer: BytesMut,
    max_frame_bytes: usize,
    pub(super) outgoing: mpsc::UnboundedSender<Outgoing>,
}

impl Worker {
    pub fn spawn(exe: &Path, plan: &Plan) -> Result<Self, Fault> {
        let failed = |why: &dyn std::fmt::Display| {
            let message = format!("could not start a guest process from {}: {why}", exe.display());
            Fault::new(Code::GUEST_CRASHED, message).caused_by(Cause::Fatal)
        };
        let mut child =
            Command::from(worker_command(exe)).kill_on_drop(true).spawn().map_err(|error| failed(&error))?;
        let (mut stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).ok_or_else(|| failed(&"it has no pipes"))?;
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Outgoing>();
        tokio::spawn(async move {
            while let Some(frame) = queue.recv().await
                && stdin.write_all(&frame.bytes).await.is_ok()
            {}
        });
        let max_frame_bytes = wire::max_frame_bytes(&plan.limits);
        let worker = Self { child, stdout, buffer: BytesMut::new(), max_frame_bytes, outgoing };
        worker.send(&HostFrame::Load { program: Arc::clone(&plan.program), limits: Arc::clone(&plan.limits) })?;
        Ok(worker)
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub(super) fn send(&self, frame: &HostFrame) -> Result<(), Fault> {
        let bytes = wire::encode(frame).map_err(|error| Fault::new(Code::TOO_LARGE, error.to_string()))?;
        let _ = self.outgoing.send(Outgoing { bytes, _permits: Vec::new() });
        Ok(())
    }

    pub(super) async fn next_frame(&mut self) -> Result<GuestFrame, Fault> {
        loop {
            let buffered = self.buffer.len();
            if let Some(frame) =
                wire::decode(&mut self.buffer, self.max_frame_bytes).map_err(|error| breach(&error.to_string()))?
            {
                if buffered - self.buffer.len() > 64 * READ_BYTES {
                    self.buffer = BytesMut::from(&self.buffer[..]);
                }
                return Ok(frame);
            }
            self.buffer.reserve(READ_BYTES);
            if !self.stdout.read_buf(&mut self.buffer).await.is_ok_and(|read| read > 0) {
                // It has closed its pipe, so it is of no more use even if it lives.
                let _ = self.child.start_kill();
                let status =
                    self.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
                return Err(Fault::new(Code::GUEST_CRASHED, format!("the script's process ended ({status})")).passing());
            }
        }
    }
}

pub(super) fn breach(what: &str) -> Fault {
    Fault::new(Code::GUEST_CRASHED, format!("the script's process broke the protocol and was killed: {what:.300}"))
        .passing()
}
