//! The supervisor's end of a template: the jailed process that has a plan's program loaded, and forks its guests.

use std::{
    io,
    os::{fd::OwnedFd, unix::net},
    path::Path,
    sync::Arc,
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, getpgid, kill_process};
use tabwarden_protocol::{
    Attempt, Cause, Code, Fault, PageEngine, Plan,
    wire::{self, SupervisorFrame},
};
use tabwarden_sandbox::{guest_command, send_descriptor};
use tokio::{
    io::{AsyncWriteExt, Interest},
    net::UnixStream,
    process::{Child, Command},
    sync::mpsc,
};

use super::GuestProcess;

/// Dropping it kills the process, and its guests with it.
pub struct Template {
    child: Mutex<Child>,
    /// Each is for a running attempt, which bounds them.
    requests: mpsc::UnboundedSender<(u8, OwnedFd)>,
}

/// The end that we keep, and the other.
fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}

impl Template {
    pub fn fork(kept: &mut Option<Arc<Self>>, exe: &Path, attempt: &Attempt) -> Result<GuestProcess, Fault> {
        let failed = |why: io::Error| {
            let message = format!("could not start a guest process from {}: {why}", exe.display());
            Fault::new(Code::GUEST_CRASHED, message).caused_by(Cause::Fatal)
        };
        let template = match kept.take().filter(|template| template.is_alive()) {
            Some(template) => template,
            None => Arc::new(Self::start(exe, &attempt.plan).map_err(failed)?),
        };
        let (ours, theirs) = socket_pair().map_err(failed)?;
        // If the template has gone, the socket ends, and the attempt hears of it there.
        let _ = template.requests.send(((attempt.engine == PageEngine::Html).into(), theirs));
        let (reader, writer) = ours.into_split();
        Ok(GuestProcess::over(Some(kept.insert(template).clone()), writer, reader, &attempt.plan))
    }

    fn start(exe: &Path, plan: &Plan) -> io::Result<Self> {
        let (socket, theirs) = socket_pair()?;
        let mut child = Command::from(guest_command(exe)).stdout(theirs).kill_on_drop(true).spawn()?;
        let mut stdin = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let load = SupervisorFrame::Load { program: plan.program.clone(), limits: plan.limits.clone() };
        let frames =
            [load, SupervisorFrame::BecomeTemplate].map(|frame| wire::encode(&frame).map_err(io::Error::other));
        let (requests, mut asked) = mpsc::unbounded_channel::<(u8, OwnedFd)>();
        tokio::spawn(async move {
            for frame in frames {
                stdin.write_all(&frame?).await?;
            }
            while let Some((byte, guest)) = asked.recv().await {
                socket.async_io(Interest::WRITABLE, || send_descriptor(&socket, byte, &guest)).await?;
            }
            io::Result::Ok(())
        });
        Ok(Self { child: child.into(), requests })
    }

    pub fn is_alive(&self) -> bool {
        !self.requests.is_closed() && matches!(self.child.lock().try_wait(), Ok(None))
    }

    /// A guest names itself, so it is believed only as far as the template's process group goes.
    pub fn kill_guest(&self, guest: i32) {
        let group = self.child.lock().id().and_then(|id| Pid::from_raw(id.cast_signed()));
        if let Some(guest) =
            Pid::from_raw(guest.max(0)).filter(|guest| group.is_some() && getpgid(Some(*guest)).ok() == group)
        {
            let _ = kill_process(guest, Signal::KILL);
        }
    }
}
