//! Finds and starts Lightpanda. It is a separate program that the user installs, and is run in a jail of the caller's.

use std::{
    fs::{self, File},
    io::Read,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tabwarden_protocol::{Emulation, Fault};
use tokio::{
    net::UnixStream,
    process::Command,
    time::{sleep, timeout},
};

use crate::{
    CdpBrowser, Process,
    locate::unavailable,
    transport::{Connection, MAX_MESSAGE_BYTES, browser_lost},
};

const ADVICE: &str = "install it with `pip install lightpanda`, or name it with TABWARDEN_LIGHTPANDA";
const SOCKET_NAME: &str = "cdp";
const LOOK_AGAIN: Duration = Duration::from_millis(5);
const PYTHON_TIMEOUT: Duration = Duration::from_secs(10);
const FIND_PACKAGE: &str = include_str!("../py/find_lightpanda.py");

/// The program itself, and not the Python script that its wheel puts on PATH, which could not run in the jail.
pub async fn locate_lightpanda(named: Option<&Path>) -> Result<PathBuf, Fault> {
    let name = named.unwrap_or(Path::new("lightpanda"));
    let missing = || unavailable(format!("Lightpanda was not found ({}); {ADVICE}", name.display()));
    let found = which::which(name).ok().and_then(|path| path.canonicalize().ok()).ok_or_else(missing)?;
    let mut start = Vec::new();
    File::open(&found).and_then(|file| file.take(256).read_to_end(&mut start)).map_err(|_| missing())?;
    let Some(script) = start.strip_prefix(b"#!") else { return Ok(found) };
    let beside = |path: &str| Some(found.with_file_name(path)).filter(|path| path.is_file());
    if let Some(program) = beside("../lightpanda/lightpanda") {
        return Ok(program);
    }
    let first_line = String::from_utf8_lossy(script).lines().next().unwrap_or_default().trim().to_owned();
    let python = Some(PathBuf::from(&first_line)).filter(|path| first_line.contains("python") && path.is_file());
    let mut asking = Command::new(python.or_else(|| beside("python3")).unwrap_or("python3".into()));
    // Python imports from its working folder.
    asking.args(["-c", FIND_PACKAGE]).current_dir("/").stdin(Stdio::null()).kill_on_drop(true);
    let answer = timeout(PYTHON_TIMEOUT, asking.output()).await.ok().and_then(Result::ok).ok_or_else(missing)?;
    let program = Path::new(String::from_utf8_lossy(&answer.stdout).trim()).join("lightpanda");
    Some(program).filter(|path| path.is_absolute() && path.is_file()).ok_or_else(missing)
}

pub struct LightpandaOptions<'a> {
    /// Its working folder, which goes with the process.
    pub folder: PathBuf,
    /// The `host:port` of its guard.
    pub guard: String,
    pub emulation: &'a Emulation,
    pub insecure: bool,
}

impl Process {
    /// `jailed` runs the program with whatever arguments are added to it.
    pub async fn launch_lightpanda(
        mut jailed: Command,
        options: LightpandaOptions<'_>,
    ) -> Result<(Self, CdpBrowser), Fault> {
        let failed = |why: &str, _: &str| {
            unavailable(format!("Lightpanda did not start: {why}; use another --engine, or {ADVICE}"))
        };
        jailed.args(flags(&options)).env("LIGHTPANDA_DISABLE_TELEMETRY", "true");
        let started =
            fs::File::open(&options.folder).and_then(|folder| Ok((Self::start(jailed, options.folder)?, folder)));
        let (mut process, folder) = started.map_err(|error| failed(&error.to_string(), ""))?;
        // A socket's path has 107 bytes at most, whatever the folder's.
        let socket = format!("/proc/self/fd/{}/{SOCKET_NAME}", folder.as_raw_fd());
        let greeting = async {
            let stream = loop {
                match UnixStream::connect(&socket).await {
                    Ok(stream) => break stream,
                    Err(_) => sleep(LOOK_AGAIN).await,
                }
            };
            CdpBrowser::of_lightpanda(Connection::over_local_websocket(stream).await.map_err(|_| browser_lost())?).await
        };
        match process.await_greeting(greeting).await {
            Ok(browser) => Ok((process, browser)),
            Err(why) => Err(process.explain_failure(why, failed).await),
        }
    }
}

fn flags(LightpandaOptions { guard, emulation, insecure, .. }: &LightpandaOptions<'_>) -> Vec<String> {
    let (socket, proxy) = (format!("/proc/self/cwd/{SOCKET_NAME}"), format!("socks5h://{guard}"));
    let fixed = [
        ("--unix-socket", &*socket),
        // A context's own proxy would not hold for WebSockets.
        ("--http-proxy", &proxy),
        ("--cdp-max-message-size", &MAX_MESSAGE_BYTES.to_string()),
        ("--load-resources", "iframe"),
        ("--load-resources", "stylesheet"),
        ("--load-resources", "worker"),
        // The deadlines are ours.
        ("--http-timeout", "0"),
        ("--http-connect-timeout", "0"),
        ("--watchdog-ms", "0"),
        ("--log-level", "fatal"),
    ];
    let chosen =
        [("--user-agent", &emulation.user_agent), ("--locale", &emulation.locale), ("--timezone", &emulation.timezone)];
    let pairs = fixed.into_iter().chain(chosen.into_iter().filter_map(|(flag, value)| Some((flag, value.as_deref()?))));
    let switches = ["serve", "--disable-metrics"]
        .into_iter()
        .chain(insecure.then_some("--insecure-disable-tls-host-verification"));
    switches.chain(pairs.flat_map(|(flag, value)| [flag, value])).map(String::from).collect()
}
