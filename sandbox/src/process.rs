//! How a guest process is started, and its life from `main` to its exit.

use std::{
    env, io,
    os::unix::process::CommandExt,
    path::Path,
    process::{self, Command, Stdio},
    thread,
};

use crate::{guest, jail, link::Link, web::intl::LOCAL_ZONE};

/// The hidden first argument that makes the binary a guest process.
pub const GUEST_ARGUMENT: &str = "__guest-worker";

/// The stack of the thread that runs scripts. Only the part that is used takes memory.
pub(crate) const THREAD_STACK_BYTES: usize = 256 << 20;

/// The command that starts a guest process. On Linux the guest process dies with the *thread* that spawned it.
pub fn guest_command(exe: &Path) -> Command {
    let mut command = Command::new(exe);
    command.arg(GUEST_ARGUMENT).args(env::var_os("TZ")).env_clear().current_dir("/");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    // Ctrl-C goes to the terminal's group, and the supervisor decides what becomes of running jobs.
    command.process_group(0);
    command
}

/// Serves the supervisor until it closes standard input. Call it before anything starts a thread or opens a file.
pub fn guest_main() -> ! {
    match serve_in_jail() {
        Ok(()) => process::exit(0),
        Err(error) => {
            eprintln!("tabwarden guest: {error}");
            process::exit(1)
        }
    }
}

fn serve_in_jail() -> io::Result<()> {
    read_time_zone();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    crate::heap::tune();
    jail::isolate()?;
    let start = |stack_bytes| {
        thread::Builder::new().stack_size(stack_bytes).spawn(|| {
            jail::filter_syscalls()?;
            // SAFETY: nothing else in the process uses them. A forked guest must be able to close both.
            let link = unsafe { Link::new(rustix::stdio::take_stdin(), rustix::stdio::take_stdout()) };
            guest::serve(link, jail::seal)
        })
    };
    // A limit such as `ulimit -d` counts the unused part too.
    let scripts = start(THREAD_STACK_BYTES).or_else(|_| start(THREAD_STACK_BYTES / 16))?;
    scripts.join().unwrap_or_else(|_| Err(io::Error::other("the script thread panicked")))
}

/// `Date` needs the zone's file, which the jail hides; the C library keeps what it has read.
fn read_time_zone() {
    unsafe extern "C" {
        fn tzset();
    }
    // SAFETY: there is one thread so far, so nothing else reads the environment.
    unsafe {
        if let Some(zone) = env::args_os().nth(2) {
            env::set_var("TZ", zone);
        }
        tzset();
    }
    if let Some(name) = env::var("TZ").ok().or_else(|| iana_time_zone::get_timezone().ok()) {
        _ = LOCAL_ZONE.set(name.trim_start_matches(':').to_owned());
    }
}
