//! The jail on Linux. A layer that the kernel lacks is left out; one that it has must take effect.

use std::{collections::BTreeMap, env, io, ptr};

use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, Scope};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{DumpableBehavior, Resource, Signal, set_dumpable_behavior, set_parent_process_death_signal},
};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};
use tabwarden_config::Limits;

use super::{close_listed_descriptors, lower};
use crate::process::THREAD_STACK_BYTES;

/// The binary, its libraries and the compilers' working memory.
const BASE_ADDRESS_SPACE: u64 = 1 << 30;

/// Pipes, memory, clocks and the way out.
const ALWAYS: &[libc::c_long] = &[
    libc::SYS_read,
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_ppoll,
    libc::SYS_close,
    libc::SYS_brk,
    libc::SYS_munmap,
    libc::SYS_mremap,
    libc::SYS_futex,
    libc::SYS_clock_gettime,
    libc::SYS_gettimeofday,
    libc::SYS_getpid,
    libc::SYS_getrandom,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_rt_sigaction,
    libc::SYS_sigaltstack,
    libc::SYS_restart_syscall,
    libc::SYS_exit,
    libc::SYS_exit_group,
];

/// What a template needs, and its guests give up.
const FOR_FORKING: [libc::c_long; 4] = [libc::SYS_clone, libc::SYS_recvmsg, libc::SYS_prctl, libc::SYS_seccomp];

pub fn has_seccomp() -> bool {
    // SAFETY: the kernel refuses the null filter, with EFAULT if it supports filters at all.
    unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, ptr::null::<u8>()) };
    io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT) && TargetArch::try_from(env::consts::ARCH).is_ok()
}

pub fn has_landlock() -> bool {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory and only returns a number.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0usize, ASK_VERSION) > 0 }
}

pub fn isolate() -> io::Result<()> {
    die_with_host()?;
    // SAFETY: the process has only just started, so nothing in it owns an inherited descriptor.
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) } != 0 {
        close_listed_descriptors()?;
    }
    // The heap holds secrets, and a core handler that is a pipe ignores RLIMIT_CORE.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    deny_files().map_err(io::Error::other)
}

pub(super) fn die_with_host() -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    // A supervisor that died before that call sends no signal, but its end of the pipe is closed.
    let stdout = io::stdout();
    match poll(&mut [PollFd::new(&stdout, PollFlags::empty())], Some(&Timespec::default()))? {
        0 => Ok(()),
        _ => Err(io::ErrorKind::BrokenPipe.into()),
    }
}

/// A rule set with no rules denies all that it handles. This also sets `no_new_privs`.
fn deny_files() -> Result<(), landlock::RulesetError> {
    let abi = ABI::V6;
    let files = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
    files.handle_access(AccessNet::from_all(abi))?.scope(Scope::from_all(abi))?.create()?.restrict_self()?;
    Ok(())
}

pub fn filter_syscalls() -> io::Result<()> {
    allow_only(&[libc::SYS_prlimit64]).map_err(io::Error::other)
}

pub fn seal(limits: &Limits) -> io::Result<()> {
    // A message is copied several times on its way between the heap and the pipe.
    let scaled = limits.heap_bytes.saturating_mul(3).saturating_add(limits.result_bytes.saturating_mul(12));
    lower(Resource::As, scaled.saturating_add(BASE_ADDRESS_SPACE + THREAD_STACK_BYTES as u64))?;
    allow_only(&[]).map_err(io::Error::other)
}

fn allow_only(extra: &[libc::c_long]) -> Result<(), seccompiler::Error> {
    if !has_seccomp() {
        return Ok(());
    }
    let third_argument_is = |test, value| argument_is(2, test, value);
    let not_executable = third_argument_is(SeccompCmpOp::MaskedEq(libc::PROT_EXEC as u64), 0)?;
    let mut rules: BTreeMap<_, _> =
        ALWAYS.iter().chain(&FOR_FORKING).chain(extra).map(|&number| (number, Vec::new())).collect();
    let plain_fork = libc::SIGCHLD | libc::CLONE_CHILD_SETTID | libc::CLONE_CHILD_CLEARTID;
    rules.insert(libc::SYS_clone, vec![argument_is(0, SeccompCmpOp::MaskedEq(!plain_fork as u32 as u64), 0)?]);
    let options =
        [libc::PR_SET_PDEATHSIG, libc::PR_SET_NO_NEW_PRIVS].map(|option| argument_is(0, SeccompCmpOp::Eq, option));
    rules.insert(libc::SYS_prctl, options.into_iter().collect::<Result<_, _>>()?);
    rules.insert(libc::SYS_mmap, vec![not_executable.clone()]);
    rules.insert(libc::SYS_mprotect, vec![not_executable]);
    let advice = [libc::MADV_DONTNEED, libc::MADV_HUGEPAGE].map(|advice| third_argument_is(SeccompCmpOp::Eq, advice));
    rules.insert(libc::SYS_madvise, advice.into_iter().collect::<Result<_, _>>()?);
    // An error, not death: C libraries try optional calls, and do without them.
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(rules, refuse, SeccompAction::Allow, env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)
}

pub(super) fn argument_is(index: u8, test: SeccompCmpOp, value: libc::c_int) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)?])
}

/// Made once in a template, so that each guest has only to apply it.
pub struct GuestJail(Option<BpfProgram>);

impl GuestJail {
    pub fn new() -> io::Result<Self> {
        let (rules, refuse) =
            (FOR_FORKING.map(|number| (number, Vec::new())), SeccompAction::Errno(libc::EPERM as u32));
        let filter = || {
            SeccompFilter::new(rules.into(), SeccompAction::Allow, refuse, env::consts::ARCH.try_into()?)?.try_into()
        };
        has_seccomp().then(filter).transpose().map(Self).map_err(io::Error::other::<BackendError>)
    }

    pub fn enter(&self) -> io::Result<()> {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        self.0.as_deref().map_or(Ok(()), seccompiler::apply_filter).map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use std::{
        fs::{self, File},
        net::TcpListener,
        os::{fd::IntoRawFd, unix::process::CommandExt},
        path::Path,
        process::Command,
    };

    use rustix::process::{Rlimit, getpid, setrlimit, test_kill_process};

    use super::*;

    /// A jail cannot be left, so the calling test runs again in a process of its own, where `body` gets a file.
    fn in_own_process(body: impl FnOnce(&Path)) {
        const FILE_VARIABLE: &str = "TABWARDEN_JAIL_TEST_FILE";
        const PASSED: i32 = 42;
        if let Some(file) = env::var_os(FILE_VARIABLE) {
            body(file.as_ref());
            std::process::exit(PASSED);
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
        let output = command.env(FILE_VARIABLE, file.path()).output().unwrap();
        assert_eq!(output.status.code(), Some(PASSED), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn fork() -> io::Result<()> {
        // SAFETY: the child does nothing but exit.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: as above.
            0 => unsafe { libc::_exit(0) },
            _ => Ok(()),
        }
    }

    fn map_code() -> io::Result<()> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping overlaps nothing.
        let address = unsafe { libc::mmap(ptr::null_mut(), 4096, libc::PROT_READ | libc::PROT_EXEC, flags, -1, 0) };
        if address == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    #[test]
    fn the_filter_refuses_files_sockets_programs_forks_and_signals() {
        in_own_process(|file| {
            let own_id = getpid();
            let attempts = || {
                [
                    ("open", File::open(file).map(drop)),
                    ("socket", TcpListener::bind("127.0.0.1:0").map(drop)),
                    ("fork", fork()),
                    ("kill", test_kill_process(own_id).map_err(io::Error::from)),
                    ("executable memory", map_code()),
                    (
                        "limits",
                        setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).map_err(Into::into),
                    ),
                ]
            };
            for (what, outcome) in attempts() {
                assert!(outcome.is_ok(), "{what} fails outside the jail");
            }
            filter_syscalls().unwrap();
            seal(&Limits::default()).unwrap();
            GuestJail::new().unwrap().enter().unwrap();
            let exec = ("exec", Err(Command::new("/bin/true").exec()));
            for (what, outcome) in attempts().into_iter().chain([exec]) {
                assert_eq!(outcome.map_err(|error| error.raw_os_error()), Err(Some(libc::EPERM)), "{what}");
            }
            assert!(Vec::<u8>::new().try_reserve(8 << 30).is_err(), "the address space has no cap");
        });
    }

    #[test]
    fn isolation_closes_descriptors_and_hides_files_as_doctor_says() {
        in_own_process(|file| {
            let inherited = File::open(file).unwrap().into_raw_fd();
            crate::jail::isolate().unwrap();
            // SAFETY: F_GETFD only asks whether the number is open.
            assert_eq!(unsafe { libc::fcntl(inherited, libc::F_GETFD) }, -1);
            assert_eq!(fs::read(file).is_err(), has_landlock());
        });
    }
}
