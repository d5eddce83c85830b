//! The guest process that parses a script for the supervisor.

use std::{
    collections::BTreeMap,
    path::Path,
    process::Child,
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::process::{Resource, getrlimit};
use tabwarden_config::Limits;
use tabwarden_protocol::{
    Code, Fault, Program,
    wire::{GuestFrame, ImportRequest, SupervisorFrame, max_frame_bytes},
};

use crate::{guest_command, link::Link};

const CHECK_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Checker {
    guest: Child,
    link: Link,
    limits: Arc<Limits>,
}

impl Checker {
    pub fn start(exe: &Path, limits: &Limits) -> Result<Self, Fault> {
        let mut guest = guest_command(exe).spawn().map_err(|error| {
            Fault::new(Code::GUEST_CRASHED, format!("cannot start {} to check the script: {error}", exe.display()))
        })?;
        let link = Link::new(guest.stdout.take().expect("piped"), guest.stdin.take().expect("piped"));
        Ok(Self { guest, link, limits: Arc::new(limits.clone()) })
    }

    pub fn scan(
        &mut self,
        entry: &str,
        files: BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, Vec<ImportRequest>>, Fault> {
        match self.ask(&[SupervisorFrame::Scan { entry: entry.to_owned(), files, limits: self.limits.clone() }])? {
            GuestFrame::Scanned(found) => Ok(found),
            _ => Err(failure("crashed its process")),
        }
    }

    pub fn check(&mut self, program: &Program) -> Result<(), Fault> {
        let load = SupervisorFrame::Load { program: Arc::new(program.clone()), limits: self.limits.clone() };
        match self.ask(&[load, SupervisorFrame::Check])? {
            GuestFrame::Checked(checked) => checked.map_err(|error| Fault::new(error.code, error.message)),
            _ => Err(failure("crashed its process")),
        }
    }

    fn ask(&mut self, frames: &[SupervisorFrame]) -> Result<GuestFrame, Fault> {
        let sent = frames.iter().try_for_each(|frame| self.link.queue(frame));
        let until = Some(Instant::now() + CHECK_TIMEOUT);
        match sent.and_then(|()| self.link.receive(max_frame_bytes(&self.limits), until)) {
            Ok(Some(frame)) => Ok(frame),
            Ok(None) => Err(failure(&format!("took over {CHECK_TIMEOUT:?}"))),
            Err(_) => Err(failure("crashed its process")),
        }
    }
}

fn failure(trouble: &str) -> Fault {
    let advice = match [Resource::Data, Resource::As].map(|limit| getrlimit(limit).current).into_iter().flatten().min()
    {
        Some(bytes) => format!("memory is limited to {} MiB here, so raise `ulimit -d` and `ulimit -v`", bytes >> 20),
        None => "it may be out of memory, or have code that is nested thousands of levels deep".to_owned(),
    };
    Fault::new(Code::GUEST_CRASHED, format!("compiling the script {trouble}; {advice}"))
}

impl Drop for Checker {
    fn drop(&mut self) {
        // Both fail only if the guest process is already gone.
        let _ = self.guest.kill();
        let _ = self.guest.wait();
    }
}
