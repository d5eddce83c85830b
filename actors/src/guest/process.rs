//! The supervisor's end of a guest process.

use std::{path::Path, sync::Arc};

use tabwarden_protocol::{
    Cause, Code, Fault, Plan,
    wire::{self, GuestFrame, SupervisorFrame},
};
use tabwarden_sandbox::guest_command;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    process::{Child, Command},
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
pub struct GuestProcess {
    /// `None` for a fake one.
    child: Option<Child>,
    stdout: Box<dyn AsyncRead + Send + Unpin>,
    /// It has run a script before.
    pub(super) is_used: bool,
    buffer: BytesMut,
    max_frame_bytes: usize,
    pub(super) outgoing: mpsc::UnboundedSender<Outgoing>,
}

impl GuestProcess {
    pub fn spawn(exe: &Path, plan: &Plan) -> Result<Self, Fault> {
        let failed = |why: &dyn std::fmt::Display| {
            let message = format!("could not start a guest process from {}: {why}", exe.display());
            Fault::new(Code::GUEST_CRASHED, message).caused_by(Cause::Fatal)
        };
        let mut child = Command::from(guest_command(exe)).kill_on_drop(true).spawn().map_err(|error| failed(&error))?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or_else(|| failed(&"it has no pipes"))?;
        Self::over(Some(child), stdin, stdout, plan)
    }

    pub fn over(
        child: Option<Child>,
        mut stdin: impl AsyncWrite + Send + Unpin + 'static,
        stdout: impl AsyncRead + Send + Unpin + 'static,
        plan: &Plan,
    ) -> Result<Self, Fault> {
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Outgoing>();
        tokio::spawn(async move {
            while let Some(frame) = queue.recv().await
                && stdin.write_all(&frame.bytes).await.is_ok()
            {}
        });
        let max_frame_bytes = wire::max_frame_bytes(&plan.limits);
        let process = Self {
            child,
            stdout: Box::new(stdout),
            is_used: false,
            buffer: BytesMut::new(),
            max_frame_bytes,
            outgoing,
        };
        process
            .send(&SupervisorFrame::Load { program: Arc::clone(&plan.program), limits: Arc::clone(&plan.limits) })?;
        Ok(process)
    }

    pub fn is_alive(&mut self) -> bool {
        self.child.as_mut().is_none_or(|child| matches!(child.try_wait(), Ok(None)))
    }

    pub(super) fn send(&self, frame: &SupervisorFrame) -> Result<(), Fault> {
        let bytes = wire::encode(frame).map_err(|error| Fault::new(Code::TOO_LARGE, error.to_string()))?;
        let _ = self.outgoing.send(Outgoing { bytes, _permits: Vec::new() });
        Ok(())
    }

    /// It has closed its pipe, so it is of no more use even if it lives. Gives its exit status.
    async fn end(&mut self) -> String {
        let Some(child) = &mut self.child else { return "it closed its pipe".to_owned() };
        let _ = child.start_kill();
        child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string())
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
                let status = self.end().await;
                return Err(
                    Fault::new(Code::GUEST_CRASHED, format!("the script's process ended ({status})")).transient()
                );
            }
        }
    }
}

pub(super) fn breach(what: &str) -> Fault {
    Fault::new(Code::GUEST_CRASHED, format!("the script's process broke the protocol and was killed: {what:.300}"))
        .transient()
}
