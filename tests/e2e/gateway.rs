//! `/cdp`, with the real clients and with a bare socket.

use std::{
    io::{BufReader, Read, Write},
    net::TcpStream,
    process::{Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::harness::{Case, Client, Proxy, Reply, Running, Site, assert_contains, descendants, until};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn site() -> Site {
    Site::new(|request| match &*request.path {
        "/inner" => Reply::html("<h1>Inner</h1>"),
        "/report" => Reply::text("a,b").header("content-disposition", "attachment; filename=\"../report.csv\""),
        _ => Reply::html(
            "<input type=file><a href=/inner target=_blank>Popup</a> <a href=/report>Report</a><iframe src=/inner></iframe><img src=/picture>",
        ),
    })
}

/// Runs a client's program, and gives the record of its connection.
fn drive(api: &Client, key: &str, program: &str, arguments: &[&str]) -> Value {
    let mut command = Command::new(if program.ends_with(".py") { "python3" } else { "node" });
    let address = format!("{}/cdp?token={key}", api.origin.replace("http", "ws"));
    command.arg(format!("{ROOT}/tests/e2e/gateway/{program}")).arg(address).args(arguments);
    command.env("PYTHONPATH", format!("{ROOT}/.tools/python")).stdout(Stdio::piped()).stderr(Stdio::piped());
    Running::spawn(&mut command).finish().expect_code(0);
    let api = Client::new(&api.origin).with("x-api-key", key);
    record(&api, api.get("/api/v1/runs").expect(200)["runs"][0]["runId"].as_str().unwrap())
}

fn record(api: &Client, run: &str) -> Value {
    api.get(&format!("/api/v1/jobs/{run}-0/wait")).expect(200)["job"].take()
}

/// A client that answers no ping, and reads only when it is told to.
struct Socket {
    head: String,
    stream: BufReader<TcpStream>,
}

impl Socket {
    fn open(api: &Client, extra: &str) -> Self {
        let mut stream = TcpStream::connect(api.origin.trim_start_matches("http://")).unwrap();
        let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
        write!(
            stream,
            "GET /cdp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n{extra}{upgrade}\r\n\r\n",
            Case::KEY
        )
        .unwrap();
        let (mut stream, mut head) = (BufReader::new(stream), String::new());
        while !head.ends_with("\r\n\r\n") {
            assert!(std::io::BufRead::read_line(&mut stream, &mut head).unwrap() > 0, "{head}");
        }
        Self { head, stream }
    }

    fn run(&self) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix("tabwarden-run: ")).expect(&self.head)
    }

    fn send(&mut self, text: &str) {
        let head = [&[0x81, 0xff][..], &(text.len() as u64).to_be_bytes(), &[0; 4]].concat();
        self.stream.get_mut().write_all(&[&head, text.as_bytes()].concat()).unwrap();
    }

    fn read_until(&mut self, part: &str) {
        let (mut all, mut bytes) = (String::new(), [0; 4096]);
        while !all.contains(part) {
            let count = self.stream.read(&mut bytes).unwrap();
            assert!(count > 0, "{all}");
            all += &String::from_utf8_lossy(&bytes[..count]);
        }
    }
}

#[test]
fn the_clients_work_with_the_servers_profile_proxy_and_blocking() {
    let (case, site, proxy) = (Case::new(), site(), Proxy::socks("127.0.0.3"));
    let cookies = [json!({ "name": "session", "value": "ada", "url": site.origin })];
    let origins = [json!({ "origin": site.origin, "localStorage": [{ "name": "who", "value": "ada" }] })];
    let profile = case.file("profile.json", json!({ "cookies": cookies, "origins": origins }).to_string());
    let plain = case.cli(&["keys", "create", "plain"]).expect_code(0).stdout.trim().to_owned();
    let options =
        ["--allow", &site.origin, "--profile", &profile, "--proxy", &proxy.url, "--block", "images", "--log", "trace"];
    let (server, api) = case.serve(&options);

    let job = drive(&api, Case::KEY, "playwright.mjs", &[&site.origin, &plain]);
    assert_eq!([&job["status"], &job["result"]["refused"]], [&json!("completed"), &json!(0)], "{job}");
    let name = job["artifacts"][0].as_str().unwrap().rsplit('/').next().unwrap();
    assert_eq!(api.get(&format!("/api/v1/jobs/{}/artifacts/{name}", job["id"].as_str().unwrap())).text(), "a,b");
    assert_eq!(drive(&api, Case::KEY, "puppeteer.mjs", &[&site.origin])["result"]["refused"], 1);

    let before = site.requests().len();
    assert_eq!(drive(&api, &plain, "client.py", &[&site.origin])["status"], "completed");
    assert!(site.requests()[before..].iter().all(|request| request.header("cookie").is_empty()));
    assert!(
        site.requests().iter().all(|request| request.path != "/picture" && request.peer.to_string() == "127.0.0.3")
    );
    case.cli(&["trace", job["id"].as_str().unwrap()]).expect_code(0);
    assert_contains(case.read("trace.html"), "cdp Page.navigate");
    assert!(
        [case.read("trace.html"), server.stderr()]
            .iter()
            .all(|text| !text.contains(Case::KEY) && !text.contains(&plain))
    );
}

#[test]
fn a_client_reaches_no_file_of_the_host_and_no_denied_site() {
    let (case, site, denied) = (Case::new(), site(), Site::at("127.0.0.2", |_| Reply::text("secret")));
    let [file, folder] =
        [case.path(&case.file("host.html", "of the host")), case.path("theirs")].map(|path| path.display().to_string());
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    let job = drive(&api, Case::KEY, "refusals.mjs", &[&site.origin, &denied.origin, &file, &folder]);
    assert_eq!(
        (denied.connections(), case.path("theirs").exists(), job["artifacts"].as_array().unwrap().len()),
        (0, false, 1)
    );
    assert_contains(Socket::open(&api, "Origin: http://localhost\r\n").head, "403");
    Client::new(&api.origin).get("/json/version").expect(401);
    Client::new(&api.origin).get(&format!("/api/v1/runs?token={}", Case::KEY)).expect(401);
}

#[test]
fn a_connection_waits_for_room_and_ends_alone_with_nothing_left() {
    let case = Case::new();
    let (server, api) = case.serve(&[
        "-j",
        "2",
        "--limit",
        "connection_wait_ms=500,connection_message_bytes=100000,connection_silence_ms=600000",
    ]);
    let (crashing, mut other) = (Socket::open(&api, ""), Socket::open(&api, ""));
    assert_contains(Socket::open(&api, "").head, "429");

    let mut now = Value::Null;
    until("the dashboard to show both", || {
        now = api.get("/dashboard/overview?after=0").expect(200)["now"]["engine"].take();
        now["sessions"][1]["tabs"][0].is_object()
    });
    let (session, tab) = (&now["sessions"][1]["id"], &now["sessions"][1]["tabs"][0]["id"]);
    until("a picture", || api.get(&format!("/dashboard/sessions/{session}/tabs/{tab}")).expect(200).is_string());
    let first = now["browsers"].as_array().unwrap().iter().find(|it| it["number"] == now["sessions"][0]["id"]).unwrap();
    // The group, since the process itself may be a wrapper script.
    kill_process_group(Pid::from_raw(first["processId"].as_i64().unwrap() as i32).unwrap(), Signal::KILL).unwrap();
    assert_eq!(record(&api, crashing.run())["errorCode"], "BROWSER_LOST");
    other.send(r#"{"id":7,"method":"Browser.getVersion"}"#);
    other.read_until("protocolVersion");
    other.send(&" ".repeat(100_001));
    assert_eq!(record(&api, other.run())["errorCode"], "TOO_LARGE");

    let dropped = Socket::open(&api, "").run().to_owned();
    assert_eq!(record(&api, &dropped)["result"]["ending"], "dropped");
    let mut cancelled = Socket::open(&api, "");
    api.post(&format!("/api/v1/runs/{}/cancel", cancelled.run()), json!({})).expect(200);
    cancelled.read_until("cancelled");
    let processes = descendants(server.id());
    server.signal(Signal::TERM);
    server.finish().expect_code(0);
    until("its browsers to end", || {
        crate::harness::processes().iter().all(|it| processes.iter().all(|own| own.id != it.id))
    });
    assert_eq!(case.leftovers(), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_client_that_is_silent_or_idle_or_too_long_is_sent_away() {
    for limit in ["connection_silence_ms", "connection_idle_ms", "connection_ms"] {
        let case = Case::new();
        let (_server, api) = case.serve(&["--limit", &format!("{limit}=300")]);
        let socket = Socket::open(&api, "");
        assert_contains(&record(&api, socket.run())["error"], limit);
    }
}
