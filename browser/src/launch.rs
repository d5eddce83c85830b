//! Starts a browser process with its pipe, and ends it with all that it started.

use std::{
    env,
    ffi::OsString,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal, geteuid, kill_process_group, test_kill_process_group};
use tabwarden_config::Limit;
use tabwarden_protocol::{Code, Fault};
use tokio::{
    process::{Child, Command},
    time::{sleep, timeout},
};

use crate::{
    CdpBrowser, Executable,
    health::Health,
    locate::{INSTALL_ADVICE, unavailable},
    page::DEFAULT_VIEWPORT,
    transport::Connection,
};

const START_TIMEOUT: Duration = Duration::from_secs(45);
const ENDED: &str = "it ended at once";
const LOG_NAME: &str = "stderr.log";

const GUARD_FLAGS: &[&str] = &[
    "--proxy-bypass-list=<-loopback>",
    // Names reach the guard unresolved, and nothing else can resolve one.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    // Both would send UDP around the guard.
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
];

const QUIET_FLAGS: &[&str] = &[
    "--no-first-run",
    "--no-default-browser-check",
    "--no-startup-window",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-sync",
    "--disable-breakpad",
    "--disable-field-trial-config",
    "--disable-search-engine-choice-screen",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    "--log-level=2",
];

/// Every tab behaves as the one in front, and nothing waits for a person.
const AUTOMATION_FLAGS: &[&str] = &[
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--disable-hang-monitor",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
    "--allow-pre-commit-input",
    "--force-color-profile=srgb",
];

const DISABLED_FEATURES: &[&str] = &[
    // Pages load as they are asked for, and at once.
    "BackForwardCache",
    "HttpsUpgrades",
    "MediaRouter",
    "OptimizationHints",
    "PaintHolding",
    "Prerender2",
    "Translate",
    // A spare renderer serves one context only, and a new frame for each document costs time.
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    // It requests a service worker's page where no header can be added.
    "ServiceWorkerAutoPreload",
    // Every new context would compile the first one's URL patterns, and make a database for each of the others.
    "CacheSharingForPervasiveResources",
    "DeclarativePerformanceObserver",
    "DIPS",
];

const HEADLESS_FLAGS: &[&str] = &[
    "--headless",
    "--disable-gpu",
    "--hide-scrollbars",
    // With no display, pages would be told that there is no mouse.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
];

/// The rest of the environment may hold secrets, and the browser runs what pages send it.
const INHERITED_PREFIXES: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LANG",
    "LC_",
    "TZ",
    "DISPLAY",
    "XAUTHORITY",
    "WAYLAND_DISPLAY",
    "XDG_",
    "FONTCONFIG_",
    "LD_LIBRARY_PATH",
    "CHROME_DEVEL_SANDBOX",
];

pub struct LaunchOptions {
    pub executable: Executable,
    pub headed: bool,
    /// A new folder for the profile, downloads and temporary files. It goes with the process.
    pub folder: PathBuf,
    /// The proxy of every context that names none of its own.
    pub backstop_proxy: String,
    /// The hash of the one key that is trusted for any host: the guards', for a WebSocket that needs credentials.
    pub guard_pin: String,
    pub page_bytes: Limit,
}

/// A browser's process group and folder. Dropping it kills the one and removes the other.
pub struct Process {
    child: Child,
    group: Pid,
    folder: PathBuf,
    killed: bool,
}

impl Process {
    /// A browser that ends before it answers is `BROWSER_LOST`.
    pub async fn launch(options: &LaunchOptions) -> Result<(Self, CdpBrowser), Fault> {
        let (downloads, sized_by_flag) =
            (options.folder.join("downloads"), options.headed || options.executable.is_shell());
        let greet = |id, pipe| {
            let connection = Connection::over_pipe(pipe);
            let health = Health::new(connection.clone(), id, options.page_bytes);
            CdpBrowser::launched(connection, downloads, sized_by_flag, health)
        };
        Self::launch_with(options, greet).await
    }

    /// For a caller that speaks the protocol itself. `greet` gets the pipe, and returns once the browser has answered.
    pub async fn launch_with<T, F: Future<Output = Result<T, Fault>>>(
        options: &LaunchOptions,
        greet: impl FnOnce(u32, tokio::net::UnixStream) -> F,
    ) -> Result<(Self, T), Fault> {
        let name = options.executable.path.display();
        let failed =
            |why: &str, advice: &str| unavailable(format!("the browser {name} did not start: {why}; {advice}"));
        let (mut process, pipe) = Self::spawn(options).map_err(|error| failed(&error.to_string(), INSTALL_ADVICE))?;
        let greeting = greet(process.id(), pipe);
        match process.await_greeting(greeting).await {
            Ok(greeted) => Ok((process, greeted)),
            Err(why) => Err(process.explain_failure(why, |why, log| failed(why, advice_for(log))).await),
        }
    }

    pub(crate) async fn await_greeting<T>(
        &mut self,
        greeting: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, &'static str> {
        tokio::select! {
            outcome = timeout(START_TIMEOUT, greeting) => outcome.map_err(|_| "it gave no answer")?.map_err(|_| ENDED),
            () = self.exited() => Err(ENDED),
        }
    }

    /// Ends a process that did not start. `failed` gets the reason, with the process's last words, and its whole log.
    pub(crate) async fn explain_failure(self, why: &str, failed: impl Fn(&str, &str) -> Fault) -> Fault {
        let log = tokio::fs::read(self.folder.join(LOG_NAME)).await.unwrap_or_default();
        self.end().await;
        let log = String::from_utf8_lossy(&log);
        let said = fatal_line(&log).map(|line| format!(", saying \"{line:.500}\""));
        let code = if why == ENDED { Code::BROWSER_LOST } else { Code::BROWSER_UNAVAILABLE };
        Fault { code, ..failed(&format!("{why}{}", said.unwrap_or_default()), &log) }
    }

    /// `command` must make a process group of its own.
    pub(crate) fn start(mut command: Command, folder: PathBuf) -> std::io::Result<Self> {
        let child = command.stdout(Stdio::null()).stderr(std::fs::File::create(folder.join(LOG_NAME))?).spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(std::io::ErrorKind::NotFound)?;
        Ok(Self { child, group, folder, killed: false })
    }

    fn spawn(options: &LaunchOptions) -> std::io::Result<(Self, tokio::net::UnixStream)> {
        let folder = options.folder.clone();
        std::fs::create_dir_all(&folder)?;
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let theirs = OwnedFd::from(theirs);
        let mut command = Command::new(std::path::absolute(&options.executable.path)?);
        command
            .args(flags(options))
            .env_clear()
            .envs(inherited_variables())
            .current_dir(&folder)
            .env("TMPDIR", short_name_of(&folder))
            .stdin(Stdio::null())
            // Its own group keeps Ctrl-C from it, and lets one signal reach a wrapper script and all below.
            .process_group(0)
            .fd_mappings(vec![
                FdMapping { parent_fd: theirs.try_clone()?, child_fd: 3 },
                FdMapping { parent_fd: theirs, child_fd: 4 },
            ])
            .map_err(std::io::Error::other)?;
        Ok((Self::start(command, folder)?, tokio::net::UnixStream::from_std(ours)?))
    }

    pub fn id(&self) -> u32 {
        self.group.as_raw_pid().cast_unsigned()
    }

    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Kills the browser, and returns once its folder is gone.
    pub async fn end(mut self) {
        self.kill();
        let _ = timeout(Duration::from_secs(2), self.child.wait()).await;
        // A process that is still dying may add one more file.
        for _ in 0..20 {
            let _ = tokio::fs::remove_dir_all(&self.folder).await;
            if !self.folder.exists() || test_kill_process_group(self.group).is_err() {
                break;
            }
            sleep(Duration::from_millis(10)).await;
        }
    }

    fn kill(&mut self) {
        if !std::mem::replace(&mut self.killed, true) {
            let _ = kill_process_group(self.group, Signal::KILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}

/// Chromium makes a socket below its temporary folder, and a socket's path has 107 bytes at most.
fn short_name_of(working_folder: &Path) -> &Path {
    const LONGEST: usize = 48;
    let is_too_long = working_folder.as_os_str().len() > LONGEST;
    match (is_too_long, cfg!(target_os = "linux")) {
        (true, true) => Path::new("/proc/self/cwd"),
        (true, false) => Path::new("."),
        (false, _) => working_folder,
    }
}

/// Warnings about D-Bus and the like come before it, and a stack trace after it.
fn fatal_line(log: &str) -> Option<&str> {
    let lines = || log.lines().map(str::trim).filter(|line| !line.is_empty());
    let marked = |mark| lines().rfind(|line| line.contains(mark));
    lines().find(|line| line.contains("FATAL")).or_else(|| marked(":ERROR:")).or_else(|| lines().next_back())
}

fn advice_for(log: &str) -> &'static str {
    const SANDBOX_REFUSED: [&str; 4] =
        ["No usable sandbox", "new namespace", "SUID sandbox helper", "sandbox/linux/services/credentials.cc"];
    if SANDBOX_REFUSED.iter().any(|words| log.contains(words)) {
        "its sandbox needs user namespaces, and this system refuses them. On Ubuntu 24.04, give the browser an AppArmor \
         profile with `userns,` (Google Chrome's package has one), or run `sudo sysctl \
         kernel.apparmor_restrict_unprivileged_userns=0`. In Docker, use a seccomp profile that allows `clone`, \
         `unshare` and `setns`"
    } else {
        INSTALL_ADVICE
    }
}

pub(crate) fn inherited_variables() -> impl Iterator<Item = (OsString, OsString)> {
    let is_inherited = |name: &str| INHERITED_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    env::vars_os().filter(move |(name, _)| name.to_str().is_some_and(is_inherited))
}

fn flags(options: &LaunchOptions) -> Vec<String> {
    let headless = if options.headed { &[] } else { HEADLESS_FLAGS };
    let mut flags: Vec<String> =
        [GUARD_FLAGS, QUIET_FLAGS, AUTOMATION_FLAGS, headless].concat().into_iter().map(String::from).collect();
    flags.extend([
        "--remote-debugging-pipe".to_owned(),
        format!("--disable-features={}", DISABLED_FEATURES.join(",")),
        format!("--user-data-dir={}", options.folder.join("profile").display()),
        format!("--proxy-server={}", options.backstop_proxy),
        format!("--ignore-certificate-errors-spki-list={}", options.guard_pin),
        format!("--window-size={},{}", DEFAULT_VIEWPORT.width, DEFAULT_VIEWPORT.height),
    ]);
    // Chromium refuses to start its sandbox as root.
    if geteuid().is_root() {
        flags.push("--no-sandbox".to_owned());
    }
    // Containers often have 64 MB there, which a few tabs fill.
    if rustix::fs::statvfs("/dev/shm").is_ok_and(|shm| shm.f_blocks.saturating_mul(shm.f_frsize) < 1 << 30) {
        flags.push("--disable-dev-shm-usage".to_owned());
    }
    flags
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_that_ended_the_browser_is_quoted_with_advice_that_fits_it() {
        let noise = "find: '/home/a/.config': No such file\n[1:1:ERROR:bus.cc(407)] Failed to connect to the bus\n";
        let fatal = "[1:1:FATAL:zygote_host_impl_linux.cc(128)] No usable sandbox! Update your kernel";
        let crash = format!("{noise}{fatal}\n#0 0x55d0 base::debug::StackTrace()\n[2:2:ERROR:crashpad.cc] no file\n");
        assert_eq!(fatal_line(&crash), Some(fatal));
        assert!(advice_for(&crash).contains("apparmor_restrict_unprivileged_userns"));
        let missing = "warning\nchrome: error while loading shared libraries: libnss3.so\n\n";
        assert!(fatal_line(missing).unwrap().ends_with("libnss3.so") && advice_for(missing) == INSTALL_ADVICE);
    }
}
