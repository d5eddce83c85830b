//! A worker's conversation with the host.

use std::{
    cell::RefCell,
    io::{self, ErrorKind},
    rc::Rc,
};

use tabwarden_config::Limits;
use tabwarden_protocol::wire::{Finished, GuestFrame, HostFrame};

use crate::{
    link::Link,
    runtime::{Engine, Instance},
};

/// Answers frames until the host closes the pipe. `seal` runs once, before the first program is looked at.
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
    let mut loaded = None;
    let mut prepared = None;
    loop {
        let frame = link.borrow_mut().receive(usize::MAX, None)?;
        match frame {
            Some(HostFrame::Load { program, limits }) => {
                seal.take().map(|seal| seal(&limits)).transpose()?;
                prepared = None;
                loaded = Some(Engine::load(link.clone(), program, limits));
            }
            Some(HostFrame::Check) => {
                let missing = loaded.as_ref().ok_or_else(not_loaded)?.as_ref().map(|engine| engine.missing_imports());
                send(GuestFrame::Checked(missing.map_err(Clone::clone)))?;
            }
            Some(HostFrame::Start(start)) => match loaded.as_ref().ok_or_else(not_loaded)? {
                Ok(engine) => {
                    let instance = prepared.take().map_or_else(|| Instance::prepare(engine), Ok)?;
                    send(GuestFrame::Finished(instance.run(start)?))?;
                    // The host is busy with the outcome, so this is off the next job's path.
                    drop(instance);
                    prepared = Some(Instance::prepare(engine)?);
                }
                Err(error) => {
                    send(GuestFrame::Finished(Finished { error: Some(error.clone()), ..Finished::default() }))?
                }
            },
            Some(HostFrame::Reply { .. } | HostFrame::Event(_)) | None => {}
        }
    }
}
