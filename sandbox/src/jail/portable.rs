//! The little of the jail that systems other than Linux offer.

use std::io;

use rustix::process::Resource;
use tabwarden_config::Limits;

use super::{close_listed_descriptors, lower};

pub fn has_seccomp() -> bool {
    false
}

pub fn has_landlock() -> bool {
    false
}

pub fn isolate() -> io::Result<()> {
    close_listed_descriptors()
}

pub fn filter_syscalls() -> io::Result<()> {
    Ok(())
}

pub fn seal(_: &Limits) -> io::Result<()> {
    // The standard three, and a guest's socket.
    lower(Resource::Nofile, 5)
}

pub struct GuestJail;

impl GuestJail {
    pub fn new() -> io::Result<Self> {
        Ok(Self)
    }

    pub fn enter(&self) -> io::Result<()> {
        Ok(())
    }
}
