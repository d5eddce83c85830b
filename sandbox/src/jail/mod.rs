//! What a guest process gives up, so that a script which breaks out of QuickJS still has nothing but its two pipes.
//!
//! The order is `isolate` on the only thread, `filter_syscalls` once the script thread exists, and `seal` when
//! the limits are known. All three come before any script is parsed. A template may still fork, and each guest that it
//! forks gives that up in `GuestJail::enter`.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
#[cfg(target_os = "linux")]
pub mod program;

use std::io;

#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use portable as system;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
pub use system::{GuestJail, filter_syscalls, seal};

/// One layer of the jail, and whether this machine has it.
#[derive(Clone, Debug)]
pub struct Protection {
    pub name: &'static str,
    pub available: bool,
    /// What the layer does, or what is lost without it.
    pub detail: &'static str,
}

/// Asks the kernel what it offers. The calling process is left as it was.
pub fn protections() -> Vec<Protection> {
    let layer =
        |name, available, with, without| Protection { name, available, detail: if available { with } else { without } };
    let linux = cfg!(target_os = "linux");
    vec![
        layer(
            "seccomp",
            system::has_seccomp(),
            "a script's process cannot open files or sockets, start programs or send signals",
            "a script that breaks out of the JavaScript engine could use the network and start programs",
        ),
        layer(
            "Landlock",
            system::has_landlock(),
            "a script's process is denied every file by a second mechanism",
            "no second mechanism hides files from a script's process; it needs Linux 5.13 with Landlock enabled",
        ),
        layer(
            "address-space limit",
            linux,
            "the kernel caps a script's process, behind the heap limit",
            "only the heap limit caps a script's memory",
        ),
        layer(
            "parent-death signal",
            linux,
            "a script's process dies with tabwarden",
            "a script in an endless loop outlives a killed tabwarden until its timeout",
        ),
    ]
}

pub fn isolate() -> io::Result<()> {
    lower(Resource::Core, 0)?;
    system::isolate()
}

fn lower(resource: Resource, limit: u64) -> io::Result<()> {
    let limit = Some(getrlimit(resource).current.map_or(limit, |current| current.min(limit)));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

/// Closes all but standard input, output and error, one by one.
fn close_listed_descriptors() -> io::Result<()> {
    let listed = std::fs::read_dir("/dev/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    for descriptor in listed.filter(|descriptor| *descriptor > 2).collect::<Vec<libc::c_int>>() {
        // SAFETY: the process has only just started, so nothing in it owns an inherited descriptor.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}
