//! Real programs that tabwarden works with: proxies, a display, and a browser that is the user's own.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    process::{Command, Stdio},
};

use rustix::process::Signal;
use tempfile::TempDir;

use super::{Running, descendants, full_browser, kill, until};

/// It takes credentials, and sites see its requests come from the loopback address that it was given.
pub struct Proxy {
    pub url: String,
    _process: Running,
}

impl Proxy {
    pub const PASSWORD: &str = "proxy-word";

    pub fn http(address: &str) -> Self {
        let settings = tempfile::NamedTempFile::new().unwrap();
        Self::start("http", address, |port| {
            let text = format!("Listen {address}\nBind {address}\nPort {port}\nBasicAuth ada {}\n", Self::PASSWORD);
            fs::write(&settings, text + "Timeout 90\nLogLevel Critical\n").unwrap();
            Running::spawn(quiet(Command::new("tinyproxy").arg("-d").arg("-c").arg(settings.path())))
        })
    }

    pub fn socks(address: &str) -> Self {
        Self::start("socks5", address, |port| {
            let arguments = ["-i", address, "-b", address, "-p", &port.to_string(), "-u", "ada", "-P", Self::PASSWORD];
            Running::spawn(quiet(Command::new("microsocks").args(arguments)))
        })
    }

    fn start(scheme: &str, address: &str, spawn: impl FnOnce(u16) -> Running) -> Self {
        let free = TcpListener::bind((address, 0)).unwrap().local_addr().unwrap();
        let process = spawn(free.port());
        until("the proxy to listen", || TcpStream::connect(free).is_ok());
        Self { url: format!("{scheme}://ada:{}@{free}", Self::PASSWORD), _process: process }
    }
}

fn quiet(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null())
}

pub struct Display {
    /// The value for `DISPLAY`.
    pub name: String,
    server: Option<Running>,
}

impl Display {
    pub fn start() -> Self {
        let mut command = Command::new("Xvfb");
        let server =
            Running::spawn(quiet(command.args(["-displayfd", "1", "-nolisten", "tcp"])).stdout(Stdio::piped()));
        until("the display's number", || server.stdout().ends_with('\n'));
        Self { name: format!(":{}", server.stdout().trim()), server: Some(server) }
    }
}

/// Killed outright, the server would leave its socket behind.
impl Drop for Display {
    fn drop(&mut self) {
        if let Some(server) = self.server.take() {
            server.signal(Signal::TERM);
            server.finish();
        }
    }
}

/// Full Chromium with a window, a debugging port and one tab. It can reach loopback only.
pub struct OwnChrome {
    pub address: String,
    process: Running,
    _display: Display,
    _profile: TempDir,
}

impl OwnChrome {
    pub fn start(url: &str) -> Self {
        let (display, profile) = (Display::start(), tempfile::tempdir().unwrap());
        let mut command = Command::new(full_browser());
        command.args(["--no-sandbox", "--no-first-run", "--disable-gpu", "--password-store=basic"]);
        command.args(["--remote-debugging-port=0", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]);
        command.args(["--no-proxy-server", &format!("--user-data-dir={}", profile.path().display()), url]);
        let process = Running::spawn(quiet(command.env("DISPLAY", &display.name).env("TMPDIR", profile.path())));
        let port =
            || Some(fs::read_to_string(profile.path().join("DevToolsActivePort")).ok()?.split_once('\n')?.0.to_owned());
        until("the debugging port", || port().is_some());
        Self { address: format!("http://127.0.0.1:{}", port().unwrap()), process, _display: display, _profile: profile }
    }
}

impl Drop for OwnChrome {
    fn drop(&mut self) {
        let family = descendants(self.process.id());
        self.process.signal(Signal::KILL);
        family.iter().for_each(|process| kill(process.id, Signal::KILL));
    }
}
