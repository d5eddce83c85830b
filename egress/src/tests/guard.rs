use std::sync::Arc;

use rustls::{ClientConfig, RootCertStore};
use tabwarden_protocol::{Cause, Code};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::TlsConnector;

use super::fixtures::*;
use crate::{Egress, EgressLog, Route, fetch::crypto};

#[tokio::test]
async fn only_the_allowed_origin_is_reached_however_it_is_spelt() {
    let (open, closed) = (Site::saying("127.0.0.1:0", "open").await, Site::saying("127.0.0.1:0", "secret").await);
    let log = EgressLog::default();
    let guard = Egress::system().guard(allowing(&[&open.origin()]), log.clone()).unwrap();
    for host in ["127.0.0.1", "2130706433", "0x7f.1", "127.0.0.1.", "::ffff:7f00:1", "[::ffff:127.0.0.1]"] {
        assert_eq!(body_from(tunnel(&guard, host, open.address.port()).await.unwrap()).await, "open");
        assert!(tunnel(&guard, host, closed.address.port()).await.is_none());
    }
    let fault = guard.failure(&closed.origin().parse().unwrap()).unwrap();
    assert_eq!((fault.code, fault.cause), (Code::NET_DENIED, Cause::Permanent));
    assert!(fault.message.ends_with(&format!("--allow {}", closed.origin())), "{}", fault.message);
    assert_eq!(log.take_denied(), [(closed.address.to_string(), 6)].into());
    assert_eq!(closed.connections(), 0);
}

#[tokio::test]
async fn a_name_whose_address_changes_is_dialled_where_it_was_judged() {
    let open = Site::saying("127.0.0.2:0", "open").await;
    let closed = Site::saying(&format!("127.0.0.3:{}", open.address.port()), "secret").await;
    let (url, route) = (open.named("site.example"), allowing(&["127.0.0.2/32"]));
    let answers = ["127.0.0.2", "127.0.0.3", "127.0.0.3 127.0.0.2"];

    let guard = resolving(&answers).guard(route.clone(), EgressLog::default()).unwrap();
    assert_eq!(get_through(&guard, &url).await.unwrap(), "open");
    assert!(get_through(&guard, &url).await.unwrap_err().message.contains("(at 127.0.0.3)"));
    assert_eq!(get_through(&guard, &url).await.unwrap(), "open");
    assert_eq!(guard.failure(&url.parse().unwrap()), None);

    let egress = resolving(&answers);
    assert_eq!(get(&egress.client(route.clone()), &url).await.unwrap(), "open");
    assert_eq!(get(&egress.client(route.clone()), &url).await.unwrap_err().code, Code::NET_DENIED);
    assert_eq!(get(&egress.client(route), &url).await.unwrap(), "open");
    assert_eq!(closed.connections(), 0);
}

#[tokio::test]
async fn the_next_address_is_tried_when_one_refuses() {
    let site = Site::saying("127.0.0.5:0", "second").await;
    let guard = resolving(&["127.0.0.4 127.0.0.5"]).guard(allowing(&["site.example"]), EgressLog::default()).unwrap();
    assert_eq!(get_through(&guard, &site.named("site.example")).await.unwrap(), "second");
}

#[tokio::test]
async fn a_failure_says_whether_it_was_dns_or_the_connection() {
    let (_socket, address) = closed_port();
    let guard = resolving(&[]).guard(allowing(&["127.0.0.1"]), EgressLog::default()).unwrap();
    for (url, reason) in [(format!("http://{address}"), "refused"), ("http://site.example:81".into(), "DNS")] {
        let fault = get_through(&guard, &url).await.unwrap_err();
        assert_eq!((fault.code, fault.cause), (Code::NAVIGATION_FAILED, Cause::Transient { retry_after: None }));
        assert!(fault.message.contains(reason), "{}", fault.message);
    }
}

#[tokio::test]
async fn tls_passes_through_untouched() {
    let (site, certificate) = Site::secure("private").await;
    let guard = resolving(&["127.0.0.1"]).guard(allowing(&["site.example"]), EgressLog::default()).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(certificate).unwrap();
    let builder = ClientConfig::builder_with_provider(crypto());
    let config = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    let connector = TlsConnector::from(Arc::new(config.with_no_client_auth()));
    let stream = tunnel(&guard, "site.example", site.address.port()).await.unwrap();
    assert_eq!(
        body_from(connector.connect("site.example".try_into().unwrap(), stream).await.unwrap()).await,
        "private"
    );
}

#[tokio::test]
async fn no_rule_allows_our_own_listeners() {
    let egress = resolving(&["127.0.0.1"]);
    let route = allowing(&["127.0.0.0/8", "localhost"]);
    let guard = egress.guard(route.clone(), EgressLog::default()).unwrap();
    let other = egress.deny_all().unwrap();
    let port = other.proxy_url().rsplit(':').next().unwrap().to_owned();
    for host in ["127.0.0.1", "localhost", "site.example"] {
        let fault = get_through(&guard, &format!("http://{host}:{port}")).await.unwrap_err();
        assert!(fault.message.contains("own listeners"), "{}", fault.message);
    }
    let site = Site::saying("127.0.0.1:0", "api").await;
    assert_eq!(get_through(&other, &site.origin()).await.unwrap_err().code, Code::NET_DENIED);
    for bound in [site.address, ([0, 0, 0, 0], site.address.port()).into()] {
        let _reservation = egress.reserve(bound);
        assert_eq!(get(&egress.client(route.clone()), &site.origin()).await.unwrap_err().code, Code::NET_DENIED);
    }
    assert_eq!(get(&egress.client(route), &site.origin()).await.unwrap(), "api");
}

#[test]
fn dialling_the_unspecified_address_counts_as_reaching_loopback() {
    let listeners = crate::listeners::Listeners::default();
    let _reservation = listeners.reserve("127.0.0.1:4000".parse().unwrap());
    for (target, is_ours) in [("0.0.0.0:4000", true), ("[::ffff:127.0.0.1]:4000", true), ("127.0.0.2:4000", false)] {
        assert_eq!(listeners.would_answer(target.parse().unwrap()), is_ours, "{target}");
    }
}

#[tokio::test]
async fn dropping_the_guard_closes_its_tunnels_and_its_port() {
    let site = Site::saying("127.0.0.1:0", "").await;
    let guard = Egress::system().guard(allowing(&["127.0.0.1"]), EgressLog::default()).unwrap();
    let mut open = tunnel(&guard, "127.0.0.1", site.address.port()).await.unwrap();
    let address = guard.proxy_url().replace("socks5://", "");
    drop(guard);
    assert_eq!(open.read(&mut [0]).await.unwrap(), 0);
    assert!(TcpStream::connect(address).await.is_err());
}

#[tokio::test]
async fn a_reset_reaches_the_browser_as_a_reset() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let guard = Egress::system().guard(allowing(&["127.0.0.1"]), EgressLog::default()).unwrap();
    let mut browser = tunnel(&guard, "127.0.0.1", listener.local_addr().unwrap().port()).await.unwrap();
    listener.accept().await.unwrap().0.set_zero_linger().unwrap();
    assert_eq!(browser.read(&mut [0]).await.unwrap_err().kind(), std::io::ErrorKind::ConnectionReset);
}

#[tokio::test]
async fn a_client_that_is_not_socks_is_dropped_and_the_next_is_served() {
    let site = Site::saying("127.0.0.1:0", "open").await;
    let guard = Egress::system().guard(allowing(&["127.0.0.1"]), EgressLog::default()).unwrap();
    let mut stranger = TcpStream::connect(guard.proxy_url().replace("socks5://", "")).await.unwrap();
    stranger.write_all(b"GE").await.unwrap();
    assert_eq!(stranger.read(&mut [0]).await.unwrap(), 0);
    assert_eq!(get_through(&guard, &site.origin()).await.unwrap(), "open");
}

#[test]
fn the_check_refuses_other_schemes_and_bounds_its_counts() {
    let (egress, log) = (resolving(&[]), EgressLog::default());
    let check = |url: &str| egress.check(&Route::default(), &url.parse().unwrap(), &log);
    assert_eq!(check("https://site.example/"), Ok(()));
    assert!(check("file:///notes.txt").unwrap_err().message.contains("the scheme file:"));
    for n in 0..300 {
        assert_eq!(check(&format!("http://{n}a.localhost/")).unwrap_err().code, Code::NET_DENIED);
    }
    let denied = log.take_denied();
    assert_eq!((denied.len(), denied["(others)"]), (101, 200));
}
