//! Chromium and `sys.fetch` behind the guard.

use std::{
    io,
    net::{SocketAddr, TcpListener, TcpStream},
    process::{Command, Stdio},
    sync::Arc,
    thread,
};

use rustls::{ServerConnection, StreamOwned};
use serde_json::json;

use crate::harness::{Case, PRELUDE, Reply, Running, Site, assert_contains, tls_builder, until};

const KINDS: [&str; 11] =
    ["image", "redirect", "frame", "fetch", "beacon", "socket", "events", "worker", "shared", "service", "popup"];

/// A page that sends each kind of traffic to `other`, and shows `#done` once each has had an answer or an error.
fn chatty_site(other: &Site) -> Site {
    let to = other.origin.clone();
    Site::new(move |request| {
        let worker = |body: String| Reply::new("text/javascript", body);
        let attempt = |kind: &str| format!("fetch('{to}/{kind}').catch(() => {{}})");
        match request.path.as_str() {
            "/hop" => Reply::redirect(&format!("{to}/redirect")),
            "/worker.js" => worker(format!("{}.then(() => postMessage(1))", attempt("worker"))),
            "/shared.js" => worker(format!("onconnect = e => {}.then(() => e.ports[0].postMessage(1))", attempt("shared"))),
            "/service.js" => worker(format!("oninstall = e => e.waitUntil({})", attempt("service"))),
            _ => Reply::html(format!(
                "<img src='{to}/image'><img src=/hop><iframe src='{to}/frame'></iframe><script>
                const event = (target, name) => new Promise(resolve => target['on' + name] = resolve);
                navigator.sendBeacon('{to}/beacon'); open('{to}/popup'); navigator.serviceWorker.register('/service.js');
                const events = new EventSource('{to}/events');
                Promise.all([{}, event(window, 'load'), event(new WebSocket('{to}/socket'), 'close'), event(events, 'error').then(() => events.close()),
                    event(new Worker('/worker.js'), 'message'), event(new SharedWorker('/shared.js').port, 'message'), navigator.serviceWorker.ready,
                ]).then(() => document.body.id = 'done')</script>",
                attempt("fetch")
            )),
        }
    })
}

#[test]
fn no_kind_of_page_traffic_reaches_a_denied_address_and_each_does_once_allowed() {
    let (case, other) = (Case::new(), Site::new(|_| Reply::text("secret")));
    let site = chatty_site(&other);
    let denied = case.run("return $wait('#done')", &["--url", &site.origin]).expect_code(0);
    assert_eq!(other.connections(), 0);
    assert_contains(denied.stderr, other.origin.trim_start_matches("http://"));

    let _running = case.start_run("await $wait('#done', 90000)", &["--url", &site.origin, "--allow", &other.origin]);
    for kind in KINDS {
        other.wait_for(&format!("/{kind}"));
    }
}

#[test]
fn no_spelling_or_redirect_leads_to_a_denied_address() {
    let denied = Site::new(|_| Reply::text("secret"));
    let (origin, port) = (denied.origin.clone(), denied.origin.rsplit(':').next().unwrap());
    let site = Site::new(move |_| Reply::redirect(&origin));
    let hosts = ["127.0.0.1", "localhost", "a.localhost", "2130706433", "0x7f.1", "127.0.0.1.", "[::ffff:127.0.0.1]"];
    let urls: Vec<_> =
        hosts.map(|host| format!("http://{host}:{port}")).into_iter().chain([site.origin.clone()]).collect();
    let script = format!(
        "{PRELUDE} const seen = new Set();
        for (const url of {urls:?}) for (const call of [sys.fetch, sys.tabs.open]) {{
            seen.add(await call({{ url }}).catch(error => error.code + ' ' + error.message.includes('--allow')));
        }}
        return [...seen]"
    );
    assert_eq!(Case::new().result(&script, &["--allow", &site.origin]), json!(["NET_DENIED true"]));
    assert_eq!(denied.connections(), 0);
}

#[test]
fn deny_wins_over_the_origin_of_the_url() {
    let site = Site::pages(&[("/", "<p>")]);
    let record = Case::new().job("return $count('p')", &["--url", &site.origin, "--deny", "127.0.0.0/8"]);
    assert_eq!(record["errorCode"], "NET_DENIED");
    assert_contains(&record["error"], "matches --deny 127.0.0.0/8");
}

/// A site whose certificate, for 127.0.0.1, signs itself. Gives its origin and that certificate.
fn secure_site() -> (String, String) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let config = tls_builder();
    let config = Arc::new(config.with_single_cert(vec![made.cert.der().clone()], made.signing_key.into()).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            thread::spawn(move || answer_once(stream));
        }
    });
    (origin, made.cert.pem())
}

fn answer_once(stream: impl io::Read + io::Write) -> io::Result<()> {
    use io::BufRead;
    let mut reader = io::BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    reader.get_mut().write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 7\r\n\r\nprivate")?;
    reader.get_mut().flush()
}

#[test]
fn a_bad_certificate_is_an_error_unless_insecure_or_trusted() {
    let (case, (origin, certificate)) = (Case::new(), secure_site());
    let (by_page, by_fetch) = ("return $extract('body')", "return (await sys.fetch({ url: input.url })).text");
    for script in [by_page, by_fetch] {
        let record = case.job(script, &["--url", &origin, "--retries", "1"]);
        assert_contains(&record["error"], "--insecure");
        assert_eq!(record["attempts"], 1);
        assert_eq!(case.result(script, &["--url", &origin, "--insecure"]), "private");
    }
    let roots = case.file("roots.pem", certificate);
    assert_eq!(case.env("SSL_CERT_FILE", &roots).result(by_fetch, &["--url", &origin]), "private");
}

fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.4:0").unwrap().local_addr().unwrap()
}

fn listening(address: SocketAddr, command: &mut Command) -> Running {
    let running = Running::spawn(command.stdout(Stdio::null()).stderr(Stdio::null()));
    until("the proxy to listen", || TcpStream::connect(address).is_ok());
    running
}

fn tinyproxy(case: &Case, more_settings: &str) -> (Running, String) {
    let address = free_address();
    let settings =
        format!("Listen {}\nPort {}\nTimeout 60\nBasicAuth ada pa.ss\n{more_settings}", address.ip(), address.port());
    let settings = case.path(&case.file("tinyproxy.conf", settings));
    (listening(address, Command::new("tinyproxy").arg("-d").arg("-c").arg(settings)), format!("http://USER@{address}"))
}

fn microsocks() -> (Running, String) {
    let address = free_address();
    let arguments = ["-i", &address.ip().to_string(), "-p", &address.port().to_string(), "-u", "ada", "-P", "pa.ss"];
    (listening(address, Command::new("microsocks").args(arguments)), format!("socks5://USER@{address}"))
}

const BY_PAGE_AND_FETCH: &str = "return [await $extract('body'), (await sys.fetch({ url: input.url })).text]";

#[test]
fn an_upstream_proxy_carries_https_and_wrong_credentials_are_named() {
    let (case, (origin, _)) = (Case::new(), secure_site());
    for (_running, proxy) in [tinyproxy(&case, ""), microsocks()] {
        let job = |user| {
            case.job(BY_PAGE_AND_FETCH, &["--url", &origin, "--insecure", "--proxy", &proxy.replace("USER", user)])
        };
        assert_eq!(job("ada:pa%2Ess")["result"], json!(["private", "private"]));
        let error = job("ada:wrong-word")["error"].to_string();
        assert!(error.contains("refused the credentials") && !error.contains("wrong-word"), "{error}");
    }
}

#[test]
fn plain_http_passes_a_proxy_that_tunnels_to_443_alone() {
    let (case, site) = (Case::new(), Site::new(|request| Reply::text(request.header("via"))));
    let (_running, proxy) = tinyproxy(&case, "ConnectPort 443\n");
    let vias = case.result(BY_PAGE_AND_FETCH, &["--url", &site.origin, "--proxy", &proxy.replace("USER", "ada:pa.ss")]);
    assert_contains(&vias[0], "tinyproxy");
    assert_contains(&vias[1], "tinyproxy");
}

#[test]
fn proxy_variables_are_ignored() {
    let (site, proxy) = (Site::new(|_| Reply::text("direct")), Site::new(|_| Reply::text("proxied")));
    let case =
        ["http_proxy", "HTTP_PROXY", "ALL_PROXY"].iter().fold(Case::new(), |case, name| case.env(name, &proxy.origin));
    assert_eq!(
        case.env("no_proxy", "").result(BY_PAGE_AND_FETCH, &["--url", &site.origin]),
        json!(["direct", "direct"])
    );
    assert_eq!(proxy.connections(), 0);
}
