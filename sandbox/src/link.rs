//! One end of the blocking pipes between supervisor and guest process.

use std::{
    fs::File,
    io::{self, ErrorKind, Read, Write},
    os::fd::OwnedFd,
    sync::Arc,
    time::Instant,
};

use bytes::BytesMut;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::{Serialize, de::DeserializeOwned};
use tabwarden_protocol::wire;

/// What a pipe holds by default.
const PIPE_BYTES: usize = 64 * 1024;

pub struct Link {
    input: Arc<File>,
    output: Arc<File>,
    chunk: Box<[u8]>,
    received: BytesMut,
    unsent: Vec<u8>,
}

impl Link {
    pub fn new(input: impl Into<OwnedFd>, output: impl Into<OwnedFd>) -> Self {
        Self {
            input: Arc::new(input.into().into()),
            output: Arc::new(output.into().into()),
            chunk: vec![0; PIPE_BYTES].into(),
            received: BytesMut::new(),
            unsent: Vec::new(),
        }
    }

    pub fn output(&self) -> Arc<File> {
        self.output.clone()
    }

    /// Closes both pipes, and goes on over a socket.
    pub fn move_to(&mut self, socket: OwnedFd) {
        self.input = Arc::new(socket.into());
        self.output = self.input.clone();
    }

    /// Holds a frame back until the next `flush` or wait, so that a burst of calls is one write.
    pub fn queue(&mut self, frame: &impl Serialize) -> io::Result<()> {
        let bytes = wire::encode(frame).map_err(io::Error::other)?;
        if self.unsent.len() + bytes.len() <= PIPE_BYTES {
            self.unsent.extend(bytes);
            return Ok(());
        }
        self.flush()?;
        self.output.write_all(&bytes)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let written = self.output.write_all(&self.unsent);
        self.unsent.clear();
        written
    }

    pub fn send(&mut self, frame: &impl Serialize) -> io::Result<()> {
        self.queue(frame)?;
        self.flush()
    }

    /// The next frame, or `None` if there is none by `until`. A closed pipe is `UnexpectedEof`.
    pub fn receive<T: DeserializeOwned>(&mut self, limit: usize, until: Option<Instant>) -> io::Result<Option<T>> {
        loop {
            let held = self.received.len();
            if let Some(frame) = wire::decode(&mut self.received, limit).map_err(io::Error::other)? {
                if held > 16 * PIPE_BYTES {
                    // One large frame must not leave a large buffer for good.
                    self.received = BytesMut::from(&self.received[..]);
                }
                return Ok(Some(frame));
            }
            self.flush()?;
            match self.read(until) {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn read(&mut self, until: Option<Instant>) -> io::Result<bool> {
        if let Some(until) = until {
            let wait = Timespec::try_from(until.saturating_duration_since(Instant::now())).ok();
            if poll(&mut [PollFd::new(&self.input, PollFlags::IN)], wait.as_ref())? == 0 {
                return Ok(false);
            }
        }
        let length = self.input.read(&mut self.chunk)?;
        if length == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        self.received.extend_from_slice(&self.chunk[..length]);
        Ok(true)
    }
}
