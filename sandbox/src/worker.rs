//! A worker's conversation with the host.

use std::io;

use tabwarden_config::Limits;

use crate::link::Link;

pub fn serve(_: Link, _: impl FnOnce(&Limits) -> io::Result<()>) -> io::Result<()> {
    Err(io::Error::other("this worker cannot run scripts yet"))
}
