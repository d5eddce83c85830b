//! A guest's conversation with the supervisor.

use std::{
    cell::RefCell,
    io::{self, ErrorKind},
    rc::Rc,
};

use tabwarden_config::Limits;
use tabwarden_protocol::wire::{Finished, GuestFrame, SupervisorFrame};

use crate::{
    link::Link,
    runtime::{Engine, Instance},
    script,
    template::fork_guests,
};

/// A run of fewer jobs would lose more by preloading its packages than it gains.
const FORKS_BEFORE_PACKAGES: u64 = 4;

/// Answers frames until the supervisor closes the pipe. `seal` runs once, before the first program is looked at.
pub fn serve(link: Link, seal: impl FnOnce(&Limits) -> io::Result<()>) -> io::Result<()> {
    match converse(Rc::new(RefCell::new(link)), seal) {
        Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe) => Ok(()),
        ended => ended,
    }
}

fn converse(link: Rc<RefCell<Link>>, seal: impl FnOnce(&Limits) -> io::Result<()>) -> io::Result<()> {
    let send = |frame: GuestFrame| link.borrow_mut().send(&frame);
    let not_loaded = || io::Error::other("no program is loaded");
    let mut seal = Some(seal);
    let mut loaded: Option<Result<Rc<Engine>, _>> = None;
    let mut prepared = None;
    // A guest is killed once it has answered, so its runtime is never worth freeing.
    let mut _used = None;
    loop {
        let frame = link.borrow_mut().receive(usize::MAX, None)?;
        match frame {
            Some(SupervisorFrame::Scan { entry, files, limits }) => {
                seal.take().map(|seal| seal(&limits)).transpose()?;
                send(GuestFrame::Scanned(script::scan(&entry, &files)))?;
            }
            Some(SupervisorFrame::Load { program, limits }) => {
                seal.take().map(|seal| seal(&limits)).transpose()?;
                prepared = None;
                loaded = Some(Engine::load(link.clone(), program, limits));
            }
            Some(SupervisorFrame::Check) => {
                let checked = loaded.clone().ok_or_else(not_loaded)?.and_then(|engine| engine.check());
                send(GuestFrame::Checked(checked))?;
            }
            Some(SupervisorFrame::BecomeTemplate) => {
                prepared = loaded.as_ref().ok_or_else(not_loaded)?.as_ref().ok().map(Instance::prepare).transpose()?;
                let (requests, mut preloaded, mut forks) = (link.borrow().output(), [false; 2], 0);
                let socket = fork_guests(requests, |is_html| {
                    if !std::mem::replace(&mut preloaded[usize::from(is_html)], true) {
                        prepared.iter().for_each(|instance| instance.preload(is_html));
                    }
                    forks += 1;
                    if forks == FORKS_BEFORE_PACKAGES {
                        prepared.iter().for_each(Instance::preload_packages);
                    }
                })?;
                link.borrow_mut().move_to(socket);
                send(GuestFrame::Forked(rustix::process::getpid().as_raw_pid()))?;
            }
            Some(SupervisorFrame::Start(start)) => match loaded.as_ref().ok_or_else(not_loaded)? {
                Ok(engine) => {
                    let instance = prepared.take().map_or_else(|| Instance::prepare(engine), Ok)?;
                    send(GuestFrame::Finished(instance.run(start)?))?;
                    _used = Some(instance);
                }
                Err(error) => {
                    send(GuestFrame::Finished(Finished { error: Some(error.clone()), ..Finished::default() }))?
                }
            },
            Some(SupervisorFrame::Reply { .. } | SupervisorFrame::Event(_)) | None => {}
        }
    }
}
