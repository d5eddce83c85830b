//! `--connect`: from the address that the user gave to a connection with their browser.

use std::{sync::Arc, time::Duration};

use tabwarden_browser::CdpBrowser;
use tabwarden_config::{Limit, Policy, Rule};
use tabwarden_egress::{Egress, EgressLog, Request, Route};
use tabwarden_protocol::{Cause, Code, Fault};
use tokio::time::timeout;
use url::Url;

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(20);
/// In its everyday profile, Chrome first asks the user to allow the connection.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(120);
const VERSION_BYTES: Limit = Limit { name: "fetch_bytes", value: 1 << 20 };
const ADVICE: &str = "in Chrome 144 or later, turn on chrome://inspect/#remote-debugging and allow the connection; \
                      or start the browser with --remote-debugging-port and a --user-data-dir of its own";

/// No error quotes `address`, which may hold a token.
pub async fn connect(egress: &Egress, address: &str) -> Result<CdpBrowser, Fault> {
    let failed = |why: &dyn std::fmt::Display| {
        let message = format!("--connect found no browser ({why}); {ADVICE}");
        Fault::new(Code::BROWSER_UNAVAILABLE, message).caused_by(Cause::Fatal)
    };
    let url = Url::parse(address).map_err(|why| failed(&format!("{why}; give one such as http://127.0.0.1:9222")))?;
    let socket = match url.scheme() {
        "ws" | "wss" => url,
        _ => {
            let named = timeout(LOOKUP_TIMEOUT, named_socket(egress, &url)).await.map_err(|_| failed(&"no answer"))?;
            socket_of(&url, named.map_err(|fault| failed(&fault))?)
        }
    };
    let connected = timeout(CONNECT_TIMEOUT, CdpBrowser::connect(socket.as_str())).await;
    connected.map_err(|_| failed(&"no answer"))?.map_err(|fault| failed(&fault))
}

fn below(url: &Url, path: &str) -> Url {
    let mut below = url.clone();
    below.set_path(&format!("{}{path}", url.path().trim_end_matches('/').trim_end_matches("/json/version")));
    below
}

/// What `/json/version` says, where there is such a page.
async fn named_socket(egress: &Egress, url: &Url) -> Result<Option<Url>, Fault> {
    let policy = Policy { allow: Rule::origin_of(url).into_iter().collect(), ..Policy::default() };
    let client = egress.client(Route { policy: Arc::new(policy), ..Route::default() });
    let mut response = client.fetch(Request::get(below(url, "/json/version")), &(), &EgressLog::default()).await?;
    if matches!(response.status, 401 | 403) {
        return Err(Fault::bad_input(format!("it answered {}; check the token in the address", response.status)));
    }
    let version: serde_json::Value = serde_json::from_slice(&response.bytes(VERSION_BYTES).await?).unwrap_or_default();
    Ok(version["webSocketDebuggerUrl"].as_str().and_then(|socket| Url::parse(socket).ok()))
}

fn socket_of(url: &Url, named: Option<Url>) -> Url {
    // Behind a proxy or a tunnel, a browser names an address that only its own machine has.
    let is_local = |named: &Url| matches!(named.host_str(), Some("localhost" | "127.0.0.1" | "0.0.0.0" | "[::1]"));
    let mut socket = match &named {
        None => below(url, "/devtools/browser"),
        Some(named) if !is_local(named) && named.host() != url.host() => return named.clone(),
        Some(named) if !is_local(named) || named.port() == url.port() && url.path() == "/" => named.clone(),
        Some(named) if named.path().starts_with(url.path().trim_end_matches('/')) => {
            below(&url.join("/").unwrap_or_else(|_| url.clone()), named.path())
        }
        Some(named) => below(url, named.path()),
    };
    // These fail only for a URL with no host.
    _ = socket.set_scheme(if url.scheme() == "https" { "wss" } else { "ws" });
    _ = (socket.set_username(url.username()), socket.set_password(url.password()));
    socket.set_query(named.as_ref().and_then(Url::query).or(url.query()));
    socket
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_socket_keeps_the_path_and_the_token_of_the_address() {
        let own = "ws://127.0.0.1:9222/devtools/browser/id";
        for (address, named, expected) in [
            ("http://127.0.0.1:9222", Some(own), own),
            ("http://127.0.0.1:9222", None, "ws://127.0.0.1:9222/devtools/browser"),
            ("http://127.0.0.1:7000", Some(own), "ws://127.0.0.1:7000/devtools/browser/id"),
            ("https://a.example/b/?token=t", Some(own), "wss://a.example/b/devtools/browser/id?token=t"),
            ("https://a.example/b?token=t", Some("ws://localhost/b/id"), "wss://a.example/b/id?token=t"),
            ("https://u:p@a.example", Some("wss://a.example/x?session=1"), "wss://u:p@a.example/x?session=1"),
            ("https://a.example?token=t", Some("wss://other.example/x"), "wss://other.example/x"),
        ] {
            let socket = socket_of(&address.parse().unwrap(), named.map(|named| named.parse().unwrap()));
            assert_eq!(socket.as_str(), expected, "{address}");
        }
    }
}
