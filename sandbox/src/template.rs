//! A template: a process that has a plan's program and modules loaded, and forks a guest for each attempt.

use std::{
    io::{self, ErrorKind, IoSliceMut},
    mem::MaybeUninit,
    os::fd::{AsFd, OwnedFd},
};

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use crate::jail;

/// Returns only in a new guest, with that guest's socket. `prepare` hears whether it is for the html engine.
pub fn fork_guests(requests: impl AsFd, mut prepare: impl FnMut(bool)) -> io::Result<OwnedFd> {
    let jail = jail::GuestJail::new()?;
    // SAFETY: it only has the kernel reap the guests.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    loop {
        let (byte, socket) = receive_descriptor(&requests)?;
        prepare(byte == 1);
        if fork_is_child() {
            jail.enter()?;
            fastrand::seed(getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?);
            return Ok(socket);
        }
    }
}

fn fork_is_child() -> bool {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    let heap = crate::heap::Extent::now();
    // SAFETY: the one other thread only waits for this one, and holds no lock.
    let is_child = unsafe { libc::fork() } == 0;
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let Some(heap) = heap.filter(|_| is_child) {
        // SAFETY: a new process has one thread, and forking allocates nothing.
        unsafe { heap.copy() };
    }
    is_child
}

pub(crate) fn receive_descriptor(socket: impl AsFd) -> io::Result<(u8, OwnedFd)> {
    let (mut byte, mut space) = ([0], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        recvmsg(&socket, &mut [IoSliceMut::new(&mut byte)], &mut control, RecvFlags::empty())
    })?;
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok((byte[0], descriptor.ok_or(ErrorKind::UnexpectedEof)?))
}

/// The other end of `receive_descriptor`.
pub fn send_descriptor(socket: impl AsFd, byte: u8, descriptor: impl AsFd) -> io::Result<()> {
    use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
    let (descriptors, mut space) = ([descriptor.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(socket, &[io::IoSlice::new(&[byte])], &mut control, SendFlags::empty())?;
    Ok(())
}
