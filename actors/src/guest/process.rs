//! The supervisor's end of a guest process.

use std::sync::Arc;

use tabwarden_protocol::{
    Cause, Code, Fault, Plan,
    wire::{self, GuestFrame, Start, SupervisorFrame},
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::{OwnedSemaphorePermit, mpsc},
};
use tokio_util::bytes::BytesMut;

use super::Template;

const READ_BYTES: usize = 16 << 10;

/// A frame on its way to the guest. Its permits are what bounds the queue, and are freed once it is written.
pub struct Outgoing {
    pub bytes: Vec<u8>,
    pub _permits: Vec<OwnedSemaphorePermit>,
}

/// Dropping it kills the process.
pub struct GuestProcess {
    /// `None` for a fake one.
    template: Option<Arc<Template>>,
    id: Option<i32>,
    reader: Box<dyn AsyncRead + Send + Unpin>,
    buffer: BytesMut,
    max_frame_bytes: usize,
    pub(super) outgoing: mpsc::UnboundedSender<Outgoing>,
}

impl Drop for GuestProcess {
    fn drop(&mut self) {
        self.template.as_ref().zip(self.id).inspect(|(template, id)| template.kill_guest(*id));
    }
}

impl GuestProcess {
    pub fn over(
        template: Option<Arc<Template>>,
        mut writer: impl AsyncWrite + Send + Unpin + 'static,
        reader: impl AsyncRead + Send + Unpin + 'static,
        plan: &Plan,
    ) -> Self {
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Outgoing>();
        tokio::spawn(async move {
            while let Some(frame) = queue.recv().await
                && writer.write_all(&frame.bytes).await.is_ok()
            {}
        });
        let max_frame_bytes = wire::max_frame_bytes(&plan.limits);
        Self { template, id: None, reader: Box::new(reader), buffer: BytesMut::new(), max_frame_bytes, outgoing }
    }

    /// No script runs in it before we know how to kill it.
    pub(super) async fn start(&mut self, start: Start) -> Result<(), Fault> {
        if self.template.is_some() {
            let GuestFrame::Forked(id) = self.next_frame().await? else { return Err(breach("it did not name itself")) };
            self.id = Some(id);
        }
        let bytes = wire::encode(&SupervisorFrame::Start(start));
        let bytes = bytes.map_err(|error| Fault::new(Code::TOO_LARGE, error.to_string()))?;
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
            if !self.reader.read_buf(&mut self.buffer).await.is_ok_and(|read| read > 0) {
                let ended = Fault::new(Code::GUEST_CRASHED, "the script's process ended; it was killed, or it crashed");
                let is_blameless = self.template.as_ref().is_some_and(|template| !template.is_alive());
                return Err(if is_blameless { ended.caused_by(Cause::Lost) } else { ended.transient() });
            }
        }
    }
}

pub(super) fn breach(what: &str) -> Fault {
    Fault::new(Code::GUEST_CRASHED, format!("the script's process broke the protocol and was killed: {what:.300}"))
        .transient()
}
