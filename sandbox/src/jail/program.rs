//! The jail of another program, such as Lightpanda. It reads system libraries, certificates and time zones, writes
//! in one folder, and makes no network socket: when it asks for one, the supervisor hands it one that is connected.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    env,
    ffi::OsString,
    io,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    path::Path,
    process::{self, Command},
};

use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::Resource,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::{
    close_listed_descriptors,
    linux::{argument_is, die_with_host},
    lower,
};
use crate::template::{receive_descriptor, send_descriptor};

/// The hidden first argument that makes the binary enter the jail, and then become another program.
pub const JAIL_ARGUMENT: &str = "__jailed";

const LIBRARIES: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];
const SYSTEM_FILES: [&str; 12] = [
    "/dev/urandom",
    "/etc/ca-certificates",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/sys/devices/system/cpu",
    "/usr/local/share/ca-certificates",
    "/usr/share/ca-certificates",
    "/usr/share/zoneinfo",
];
const MOST_FILE_BYTES: u64 = 4 << 20;
const MOST_DESCRIPTORS: u64 = 512;

macro_rules! numbers {
    ($($name:ident)*) => { &[$(libc::$name),*] };
}

/// Landlock decides which paths these may reach.
const ALLOWED: &[libc::c_long] = numbers![
    SYS_accept4 SYS_bind SYS_brk SYS_clock_getres SYS_clock_gettime SYS_clock_nanosleep SYS_close SYS_connect SYS_dup
    SYS_dup3 SYS_epoll_create1 SYS_epoll_ctl SYS_epoll_pwait SYS_eventfd2 SYS_execve SYS_exit SYS_exit_group
    SYS_faccessat SYS_fchmodat SYS_fstat SYS_futex SYS_getcwd SYS_getdents64 SYS_getegid SYS_geteuid SYS_getgid
    SYS_getpeername SYS_getpid SYS_getrandom SYS_getrusage SYS_getsockname SYS_getsockopt SYS_gettid SYS_gettimeofday
    SYS_getuid SYS_listen SYS_lseek SYS_madvise SYS_mmap SYS_mprotect SYS_mremap SYS_munmap SYS_nanosleep SYS_newfstatat
    SYS_openat SYS_pipe2 SYS_pkey_alloc SYS_pkey_mprotect SYS_ppoll SYS_pread64 SYS_read SYS_readlinkat SYS_readv
    SYS_recvfrom SYS_recvmsg SYS_restart_syscall SYS_rseq SYS_rt_sigaction SYS_rt_sigprocmask SYS_rt_sigreturn
    SYS_rt_sigtimedwait SYS_sched_getaffinity SYS_sched_getparam SYS_sched_getscheduler SYS_sched_yield
    SYS_set_robust_list SYS_set_tid_address SYS_setsockopt SYS_shutdown SYS_sigaltstack SYS_statx SYS_sysinfo SYS_uname
    SYS_unlinkat SYS_write SYS_writev
];
#[cfg(target_arch = "x86_64")]
const ALLOWED_HERE: &[libc::c_long] =
    numbers![SYS_access SYS_arch_prctl SYS_chmod SYS_dup2 SYS_epoll_wait SYS_poll SYS_readlink SYS_time SYS_unlink];
#[cfg(not(target_arch = "x86_64"))]
const ALLOWED_HERE: &[libc::c_long] = &[];
/// These succeed and do nothing, whatever they name.
#[cfg(target_arch = "x86_64")]
const PRETENDED: &[libc::c_long] = numbers![SYS_connect SYS_fchmodat SYS_chmod];
#[cfg(not(target_arch = "x86_64"))]
const PRETENDED: &[libc::c_long] = numbers![SYS_connect SYS_fchmodat];

pub struct ProgramJail<'a> {
    /// This binary.
    pub exe: &'a Path,
    pub program: &'a Path,
    /// Its working folder.
    pub folder: &'a Path,
    pub memory_bytes: u64,
}

impl ProgramJail<'_> {
    /// Add the program's arguments to the command. It dies with the thread that spawns it. Once the command has been
    /// dropped, the socket gives the `SocketRequests`, or ends.
    pub fn command(&self) -> io::Result<(Command, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new(self.exe);
        command.arg(JAIL_ARGUMENT).arg(self.memory_bytes.to_string()).arg(self.program);
        command.env_clear().current_dir(self.folder).stdin(OwnedFd::from(theirs)).process_group(0);
        Ok((command, ours))
    }
}

pub fn jail_main() -> ! {
    let Err(error) = enter_and_run(env::args_os().skip(2).collect());
    eprintln!("FATAL: {error}");
    process::exit(1)
}

fn enter_and_run(arguments: Vec<OsString>) -> Result<Infallible, Box<dyn std::error::Error>> {
    let [memory_bytes, program, arguments @ ..] = &arguments[..] else { return Err("no program was named".into()) };
    die_with_host()?;
    close_listed_descriptors()?;
    let limits = [
        (Resource::Core, 0),
        (Resource::Data, memory_bytes.to_string_lossy().parse()?),
        (Resource::Fsize, MOST_FILE_BYTES),
        (Resource::Nofile, MOST_DESCRIPTORS),
    ];
    limits.into_iter().try_for_each(|(resource, limit)| lower(resource, limit))?;
    let abi = ABI::V6;
    let handled = Ruleset::default().handle_access(AccessFs::from_all(abi))?.handle_access(AccessNet::from_all(abi))?;
    let rules = (handled.scope(Scope::from_all(abi))?.create()?)
        .add_rules(path_beneath_rules(
            LIBRARIES.map(Path::new).into_iter().chain([program.as_ref()]),
            AccessFs::from_read(abi),
        ))?
        .add_rules(path_beneath_rules(SYSTEM_FILES, AccessFs::ReadFile | AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(["."], AccessFs::MakeSock | AccessFs::RemoveFile))?;
    if rules.restrict_self()?.ruleset == RulesetStatus::NotEnforced {
        return Err("its jail needs Linux 5.14 with Landlock enabled".into());
    }
    send_descriptor(io::stdin(), 0, ask_for_network_sockets()?)?;
    let pretended = PRETENDED.iter().map(|&number| (number, Vec::new())).collect();
    seccompiler::apply_filter(&filter(pretended, SeccompAction::Allow, SeccompAction::Errno(0))?)?;
    // The C library falls back to an older call only on this error.
    seccompiler::apply_filter(&filter(allowed()?, SeccompAction::Errno(libc::ENOSYS as u32), SeccompAction::Allow)?)?;
    Err(Command::new(program).args(arguments).exec().into())
}

type Rules = BTreeMap<libc::c_long, Vec<SeccompRule>>;

fn filter(
    rules: Rules,
    otherwise: SeccompAction,
    action: SeccompAction,
) -> Result<BpfProgram, seccompiler::BackendError> {
    SeccompFilter::new(rules, otherwise, action, env::consts::ARCH.try_into()?)?.try_into()
}

fn allowed() -> Result<Rules, seccompiler::BackendError> {
    use SeccompCmpOp::{Eq, MaskedEq};
    let any_of = |index, values: &[libc::c_int]| {
        values.iter().map(|value| argument_is(index, Eq, *value)).collect::<Result<Vec<_>, _>>()
    };
    let stream_of = |family: libc::c_int| {
        let is =
            |index, test, value: libc::c_int| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
        SeccompRule::new(vec![is(0, Eq, family)?, is(1, MaskedEq(0xf), libc::SOCK_STREAM)?])
    };
    // With this flag, sending would connect.
    let no_fast_open = |index| argument_is(index, MaskedEq(libc::MSG_FASTOPEN as u64), 0);
    let mut rules: Rules = ALLOWED.iter().chain(ALLOWED_HERE).map(|&number| (number, Vec::new())).collect();
    rules.extend([
        (libc::SYS_clone, vec![argument_is(0, MaskedEq(libc::CLONE_THREAD as u64), libc::CLONE_THREAD)?]),
        (
            libc::SYS_fcntl,
            any_of(1, &[libc::F_GETFD, libc::F_SETFD, libc::F_GETFL, libc::F_SETFL, libc::F_DUPFD_CLOEXEC])?,
        ),
        (libc::SYS_ioctl, any_of(1, &[libc::FIONBIO as _, libc::FIONREAD as _])?),
        (libc::SYS_prctl, any_of(0, &[libc::PR_SET_NAME])?),
        (libc::SYS_prlimit64, vec![SeccompRule::new(vec![SeccompCondition::new(2, SeccompCmpArgLen::Qword, Eq, 0)?])?]),
        (libc::SYS_sendmsg, vec![no_fast_open(2)?]),
        (libc::SYS_sendto, vec![no_fast_open(3)?]),
        (libc::SYS_socket, vec![stream_of(libc::AF_INET)?, stream_of(libc::AF_UNIX)?]),
        (libc::SYS_socketpair, vec![stream_of(libc::AF_UNIX)?]),
    ]);
    Ok(rules)
}

/// From now on `socket(AF_INET, …)` waits for whoever holds the descriptor that this gives.
fn ask_for_network_sockets() -> Result<OwnedFd, Box<dyn std::error::Error>> {
    let rules = [(libc::SYS_socket, vec![argument_is(0, SeccompCmpOp::Eq, libc::AF_INET)?])].into();
    let mut program = filter(rules, SeccompAction::Allow, SeccompAction::Log)?;
    // The library has no name for the action that we want.
    program
        .iter_mut()
        .filter(|step| step.k == libc::SECCOMP_RET_LOG)
        .for_each(|step| step.k = libc::SECCOMP_RET_USER_NOTIF);
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr().cast() };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // SAFETY: the kernel copies the program, whose steps have the layout of `sock_filter`.
    match unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) } {
        ..0 => Err(format!("its jail needs seccomp's notifications: {}", io::Error::last_os_error()).into()),
        // SAFETY: the call has just opened it.
        listener => Ok(unsafe { OwnedFd::from_raw_fd(listener as RawFd) }),
    }
}

/// A jailed program's requests for network sockets. It is readable when there is one.
pub struct SocketRequests(OwnedFd);

impl AsRawFd for SocketRequests {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

impl SocketRequests {
    pub fn receive(from_jail: impl AsFd) -> io::Result<Self> {
        let (_, listener) = receive_descriptor(from_jail)?;
        rustix::io::fcntl_setfd(&listener, rustix::io::FdFlags::CLOEXEC)?;
        Ok(Self(listener))
    }

    fn ioctl<T>(&self, request: libc::Ioctl, argument: &mut T) -> io::Result<()> {
        // SAFETY: each caller passes the structure that its request is declared with.
        let result = unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    /// The id of the next one. It is `WouldBlock` if there is none, and `BrokenPipe` if the program has ended.
    pub fn next(&self) -> io::Result<u64> {
        let mut polled = [PollFd::new(&self.0, PollFlags::IN)];
        poll(&mut polled, Some(&Timespec::default()))?;
        match polled[0].revents() {
            events if events.contains(PollFlags::IN) => {}
            events if events.is_empty() => return Err(io::ErrorKind::WouldBlock.into()),
            _ => return Err(io::ErrorKind::BrokenPipe.into()),
        }
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut request = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        self.ioctl(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request).map(|()| request.id)
    }

    /// Without a socket, or if the program cannot take it, its call fails.
    pub fn answer(&self, id: u64, socket: Option<BorrowedFd<'_>>) {
        let hand_over = |socket: BorrowedFd<'_>| {
            let (flags, srcfd) = (libc::SECCOMP_ADDFD_FLAG_SEND as u32, socket.as_raw_fd() as u32);
            let mut given = libc::seccomp_notif_addfd { id, flags, srcfd, newfd: 0, newfd_flags: 0 };
            self.ioctl(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut given).is_ok()
        };
        if !socket.is_some_and(hand_over) {
            let mut refusal = libc::seccomp_notif_resp { id, val: 0, error: -libc::EACCES, flags: 0 };
            let _ = self.ioctl(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut refusal);
        }
    }
}
