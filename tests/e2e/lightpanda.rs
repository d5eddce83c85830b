//! The Lightpanda process: its jail, what it keeps between jobs, and its replacement.

use std::{
    io::ErrorKind,
    net::{TcpStream, UdpSocket},
    os::fd::AsFd,
    path::Path,
    process::{Command, Stdio},
    thread,
};

use rustix::process::Signal;
use serde_json::json;
use tabwarden_sandbox::{ProgramJail, SocketRequests};

use crate::harness::{
    Case, Finished, Gate, LIGHTPANDA, Process, Reply, Running, Site, assert_contains, descendants, kill, processes,
    until,
};

fn is_lightpanda(process: &Process) -> bool {
    process.command.contains("lightpanda serve")
}

/// Runs `program` in the jail, where each socket that it asks for leads to `guard`.
fn jailed(program: &str, arguments: &[&str], guard: &Site) -> Finished {
    let (folder, exe) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_BIN_EXE_tabwarden")));
    let jail = ProgramJail { exe, program: program.as_ref(), folder: folder.path(), memory_bytes: 2 << 30 };
    let (mut command, from_jail) = jail.command().unwrap();
    command.args(arguments).env("LIGHTPANDA_DISABLE_TELEMETRY", "true");
    let running = Running::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()));
    let (requests, address) = (SocketRequests::receive(from_jail).unwrap(), guard.origin.replace("http://", ""));
    thread::spawn(move || {
        until("the program to end", || match requests.next() {
            Ok(id) => {
                requests.answer(id, TcpStream::connect(&address).ok().as_ref().map(AsFd::as_fd));
                false
            }
            Err(error) => error.kind() == ErrorKind::BrokenPipe,
        })
    });
    running.finish()
}

#[test]
fn with_no_proxy_flag_it_still_reaches_only_its_guard() {
    let (site, guard) = (Site::new(|_| Reply::html("the site")), Site::new(|_| Reply::html("the guard")));
    let arguments = ["fetch", "--dump", "html", &site.origin];
    assert_contains(jailed(LIGHTPANDA, &arguments, &guard).stdout, "the guard");
    assert_eq!(site.connections(), 0);

    let free = Command::new(LIGHTPANDA).args(arguments).env("LIGHTPANDA_DISABLE_TELEMETRY", "true").output().unwrap();
    assert_contains(String::from_utf8_lossy(&free.stdout), "the site");
}

#[test]
fn a_program_in_its_jail_has_no_file_no_datagram_and_no_child() {
    let (case, guard, datagrams) = (Case::new(), Site::echo(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let [secret, made] = [&*case.file("secret", "1"), "made"].map(|name| case.path(name).display().to_string());
    let (own_id, port) = (std::process::id(), datagrams.local_addr().unwrap().port());
    for (command, refusal) in [
        (&["/bin/cat", &secret][..], "Permission denied"),
        (&["/bin/cat", &format!("/proc/{own_id}/environ")], "Permission denied"),
        (&["/usr/bin/tee", &made], "Permission denied"),
        (&["/bin/bash", "--norc", "-c", &format!("echo > /dev/udp/127.0.0.1/{port}")], "socket: "),
        (&["/bin/bash", "--norc", "-c", &format!("kill -0 {own_id}")], "kill: "),
        (&["/bin/bash", "--norc", "-c", "(true) && true"], "fork: "),
    ] {
        assert_contains(jailed(command[0], &command[1..], &guard).stderr, refusal);
        assert!(Command::new(command[0]).args(&command[1..]).output().unwrap().status.success(), "{command:?}");
    }
}

#[test]
fn a_job_finds_nothing_of_the_one_before() {
    let (site, case) = (Site::new(|_| Reply::html("<p>a").header("set-cookie", "sent=1; HttpOnly")), Case::new());
    let script = "return page.evaluate(() => {
        const found = document.cookie + (localStorage.left ?? '') + (sessionStorage.left ?? '') + window.name;
        document.cookie = 'left=1'; localStorage.left = sessionStorage.left = window.name = 1; return found })";
    let arguments = ["--input", &case.urls(&site, 3), "--allow", &site.origin, "-j1", "--engine", "lightpanda"];
    assert_eq!(case.run(script, &arguments).outcomes(), json!(["", "", ""]));
    assert!(site.requests().iter().all(|request| request.header("cookie").is_empty()));
}

#[test]
fn one_that_dies_is_replaced_and_none_outlives_the_host() {
    let (asked, case) = (Gate::default(), Case::new());
    let site = Site::new(move |request| match (request.path.as_str(), asked.arrive()) {
        (_, 1) | ("/1", _) => Reply::stall_after(""),
        (path, _) => Reply::html(format!("<title>{path}</title>")),
    });
    let arguments = ["--input", &case.urls(&site, 2), "--allow", &site.origin, "-j1", "--engine", "lightpanda"];
    let running = case.start_run("return page.title()", &[&arguments[..], &["--retries", "1"]].concat());
    let lightpanda = || descendants(running.id()).into_iter().find(is_lightpanda).unwrap().id;
    site.wait_for("/0");
    kill(lightpanda(), Signal::KILL);
    until("the row that it was on", || running.stdout().contains(r#""result":"/0""#));
    site.wait_for("/1");
    let second = lightpanda();
    running.signal(Signal::KILL);
    until("Lightpanda to end", || processes().iter().all(|process| process.id != second));
}

#[test]
fn a_missing_one_says_how_to_get_it() {
    let (site, case) = (Site::pages(&[("/", "")]), Case::new().env("TABWARDEN_LIGHTPANDA", "/no/such/program"));
    let refused = case.run("return page.title()", &["--url", &site.origin, "--engine", "lightpanda"]).expect_code(2);
    assert_contains(refused.stderr, "pip install lightpanda");
}
