//! Against real proxies: tinyproxy and microsocks.

use std::{net::SocketAddr, process::Stdio, time::Duration};

use tabwarden_protocol::{Code, Fault};
use tokio::{
    net::TcpStream,
    process::{Child, Command},
};

use super::fixtures::*;
use crate::{Egress, EgressLog, Route};

struct Proxy {
    scheme: &'static str,
    address: SocketAddr,
    _process: Child,
}

impl Proxy {
    async fn http(more_settings: &str) -> Self {
        let (_held, address) = closed_port();
        let settings = tempfile::NamedTempFile::new().unwrap();
        let text =
            format!("Listen 127.0.0.1\nPort {}\nTimeout 60\nBasicAuth ada pa.ss\n{more_settings}", address.port());
        std::fs::write(&settings, text).unwrap();
        Self::start("http", address, Command::new("tinyproxy").arg("-d").arg("-c").arg(settings.path())).await
    }

    async fn socks() -> Self {
        let (_held, address) = closed_port();
        let arguments = ["-i", "127.0.0.1", "-p", &address.port().to_string(), "-u", "ada", "-P", "pa.ss"];
        Self::start("socks5", address, Command::new("microsocks").args(arguments)).await
    }

    async fn start(scheme: &'static str, address: SocketAddr, command: &mut Command) -> Self {
        let command = command.kill_on_drop(true).stdout(Stdio::null()).stderr(Stdio::null());
        let mut process = command.spawn().expect("the tests need tinyproxy and microsocks; `make test` installs them");
        while TcpStream::connect(address).await.is_err() {
            assert_eq!(process.try_wait().unwrap(), None, "the proxy ended");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Self { scheme, address, _process: process }
    }

    fn route(&self, credentials: &str, rules: &[&str]) -> Route {
        let upstream = format!("{}://{credentials}{}", self.scheme, self.address).parse().ok();
        Route { upstream, insecure: true, ..allowing(rules) }
    }
}

const CREDENTIALS: &str = "ada:pa%2Ess@";

async fn by_fetch_and_by_guard(egress: &Egress, route: Route, url: &str) -> [Result<String, Fault>; 2] {
    let guard = egress.guard(route.clone(), EgressLog::default()).unwrap();
    [get(&egress.client(route), url).await, get_through(&guard, url).await]
}

#[tokio::test]
async fn a_proxy_carries_what_the_policy_allows_and_resolves_the_name() {
    let (site, closed) = (Site::saying("127.0.0.1:0", "open").await, Site::saying("127.0.0.1:0", "secret").await);
    let (secure, _) = Site::secure("private").await;
    let (egress, url) = (resolving(&[]), site.named("localhost"));
    for proxy in [Proxy::http("").await, Proxy::socks().await] {
        let route = proxy.route(CREDENTIALS, &[&url, &secure.origin()]);
        assert_eq!(by_fetch_and_by_guard(&egress, route.clone(), &url).await.map(Result::unwrap), ["open"; 2]);
        assert_eq!(get(&egress.client(route.clone()), &secure.origin()).await.unwrap(), "private");
        for outcome in by_fetch_and_by_guard(&egress, route, &closed.origin()).await {
            assert_eq!(outcome.unwrap_err().code, Code::NET_DENIED);
        }
    }
    assert_eq!(closed.connections(), 0);
}

#[tokio::test]
async fn where_a_block_decides_the_proxy_is_given_the_judged_address() {
    let site = Site::saying("127.0.0.2:0", "open").await;
    for proxy in [Proxy::http("").await, Proxy::socks().await] {
        let (egress, route) = (resolving(&["127.0.0.2"; 2]), proxy.route(CREDENTIALS, &["127.0.0.2/32"]));
        let outcomes = by_fetch_and_by_guard(&egress, route, &site.named("intranet")).await;
        assert_eq!(outcomes.map(Result::unwrap), ["open"; 2]);
    }
}

#[tokio::test]
async fn plain_http_passes_a_proxy_that_tunnels_to_443_alone() {
    let site = Site::start(ok).await;
    let proxy = Proxy::http("ConnectPort 443\n").await;
    let route = proxy.route(CREDENTIALS, &["127.0.0.1"]);
    for echo in by_fetch_and_by_guard(&resolving(&[]), route, &site.origin()).await.map(Result::unwrap) {
        assert!(echo.contains("tinyproxy") && !echo.contains("Basic"), "{echo}");
    }
}

#[tokio::test]
async fn wrong_credentials_are_named_and_not_shown() {
    let site = Site::saying("127.0.0.1:0", "open").await;
    for proxy in [Proxy::http("").await, Proxy::socks().await] {
        for credentials in ["ada:wrong-word@", ""] {
            let route = proxy.route(credentials, &["127.0.0.1"]);
            for outcome in by_fetch_and_by_guard(&resolving(&[]), route, &site.origin()).await {
                let message = outcome.unwrap_err().message;
                assert!(message.contains("refused the credentials") && !message.contains("wrong-word"), "{message}");
            }
        }
    }
    assert_eq!(site.connections(), 0);
}

#[tokio::test]
async fn a_dead_proxy_is_named_and_never_bypassed() {
    let (site, (_socket, address)) = (Site::saying("127.0.0.1:0", "open").await, closed_port());
    let route = Route { upstream: format!("http://{address}").parse().ok(), ..allowing(&["127.0.0.1"]) };
    for outcome in by_fetch_and_by_guard(&resolving(&[]), route, &site.origin()).await {
        assert!(outcome.unwrap_err().message.contains(&format!("the proxy {address} cannot be reached")));
    }
    assert_eq!(site.connections(), 0);
}
