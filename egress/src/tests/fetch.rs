use std::{
    io::Write,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use flate2::{Compression, write::GzEncoder};
use tabwarden_protocol::{Cause, Code, Fault, syscall::HttpMethod};
use url::Url;

use super::fixtures::*;
use crate::{Client, Egress, EgressLog, Hops, Request, Route, decode_text, fetch::Tls, retry_after};

fn client() -> Client {
    Egress::system().client(allowing(&["127.0.0.1"]))
}

/// `/STATUS?LOCATION` redirects and sets a cookie, and `/` echoes the request.
fn redirect_or_echo(request: &str) -> Vec<u8> {
    match request.split(' ').nth(1).unwrap()[1..].split_once('?') {
        Some((status, to)) => response(status.parse().unwrap(), &format!("location: {to}\r\nset-cookie: a=1\r\n"), b""),
        None => ok(request),
    }
}

fn with_headers(url: &str, headers: &[(&str, &str)]) -> Request {
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Request { headers, ..Request::get(url.parse().unwrap()) }
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn redirects_change_the_method_as_the_fetch_standard_says() {
    use HttpMethod::{Post, Put};
    let (site, client) = (Site::start(redirect_or_echo).await, client());
    for (status, method, arrives_as) in
        [(301, Post, "GET"), (302, Post, "GET"), (302, Put, "PUT"), (303, Put, "GET"), (307, Post, "POST")]
    {
        let request = with_headers(&format!("{}/{status}?/", site.origin()), &[("content-type", "text/csv")]);
        let echo = send(&client, Request { method, body: Some("a,b".into()), ..request }).await.unwrap();
        assert!(echo.starts_with(arrives_as), "{status}: {echo}");
        assert_eq!([echo.ends_with("a,b"), echo.contains("text/csv")], [arrives_as != "GET"; 2], "{status}: {echo}");
    }
    assert_eq!(site.connections(), 1);
}

#[tokio::test]
async fn credentials_stay_with_their_origin() {
    let (site, other) = (Site::start(redirect_or_echo).await, Site::start(redirect_or_echo).await);
    for (to, kept) in [(site.origin(), true), (other.origin(), false)] {
        let url = format!("http://ada:p%40ss@{}/302?{to}", site.address);
        let echo = send(&client(), with_headers(&url, &[("Cookie", "who=ada"), ("x-note", "1")])).await.unwrap();
        assert_eq!([echo.contains("Basic YWRhOnBAc3M="), echo.contains("who=ada")], [kept; 2], "{echo}");
        assert!(echo.contains("X-Note: 1") && echo.contains("tabwarden/"), "{echo}");
    }
}

#[tokio::test]
async fn a_redirect_is_judged_like_any_request() {
    let (site, closed) = (Site::start(redirect_or_echo).await, Site::saying("127.0.0.1:0", "secret").await);
    let (client, log) = (Egress::system().client(allowing(&[&site.origin()])), EgressLog::default());
    for to in [closed.origin(), "file:///notes.txt".into()] {
        let request = Request::get(format!("{}/307?{to}", site.origin()).parse().unwrap());
        assert_eq!(client.fetch(request, &(), &log).await.err().unwrap().code, Code::NET_DENIED);
    }
    assert_eq!((closed.connections(), log.take_denied()), (0, [(closed.address.to_string(), 1)].into()));
}

#[tokio::test]
async fn a_redirect_loop_ends() {
    let site = Site::start(|_| response(302, "location: /\r\n", b"")).await;
    assert!(get(&client(), &site.origin()).await.unwrap_err().message.contains("more than 20 times"));
}

#[tokio::test]
async fn a_cookie_from_one_hop_can_be_sent_on_the_next() {
    struct Jar(Mutex<Vec<String>>);
    impl Hops for Jar {
        async fn headers_for(&self, _: &Url, own: Option<String>) -> Result<Vec<(String, String)>, Fault> {
            Ok(self.0.lock().unwrap().iter().chain(&own).map(|cookie| ("cookie".into(), cookie.clone())).collect())
        }

        async fn received(&self, _: &Url, set_cookies: Vec<String>) {
            self.0.lock().unwrap().extend(set_cookies);
        }
    }
    let site = Site::start(redirect_or_echo).await;
    let request = with_headers(&format!("{}/302?/", site.origin()), &[("cookie", "own=2")]);
    let fetching =
        async { client().fetch(request, &Jar(Mutex::default()), &EgressLog::default()).await?.chunk().await };
    let echo = tokio::spawn(fetching).await.unwrap().unwrap().unwrap();
    assert!(decode_text(&echo, "").contains("Cookie: a=1; own=2\r\n"));
}

#[tokio::test]
async fn a_header_cannot_change_the_framing() {
    let site = Site::start(redirect_or_echo).await;
    for header in
        [("x-a", "1\r\nx-b: 2"), ("x a", "1"), ("Host", "forged"), ("Transfer-Encoding", "x"), ("Content-Length", "1")]
    {
        assert_eq!(send(&client(), with_headers(&site.origin(), &[header])).await.unwrap_err().code, Code::BAD_INPUT);
    }
    assert_eq!(site.connections(), 0);
    let request = with_headers(&site.origin(), &[("Host", &site.address.to_string()), ("Accept-Encoding", "br")]);
    assert!(send(&client(), request).await.unwrap().contains("Accept-Encoding: br\r\n"));
}

#[tokio::test]
async fn a_body_is_decompressed_and_a_cut_or_large_one_is_an_error() {
    const GZIP: &str = "content-encoding: gzip\r\n";
    let site = Site::start(|request| match request.split(' ').nth(1).unwrap() {
        "/whole" => response(200, GZIP, &gzipped(b"whole")),
        "/empty" => response(200, GZIP, b""),
        "/cut-gzip" => response(200, GZIP, &gzipped(b"a longer text than is sent")[..20]),
        "/cut" => b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 9\r\n\r\nhalf".into(),
        "/announced" => b"HTTP/1.1 200 OK\r\ncontent-length: 99999999\r\n\r\n".into(),
        _ => response(200, GZIP, &gzipped(&vec![0; 9 << 20])),
    })
    .await;
    let outcome = async |path| get(&client(), &format!("{}/{path}", site.origin())).await.map_err(|fault| fault.code);
    assert_eq!([outcome("whole").await, outcome("empty").await], [Ok("whole".into()), Ok(String::new())]);
    assert_eq!([outcome("cut").await, outcome("cut-gzip").await], [Err(Code::FETCH_FAILED), Err(Code::FETCH_FAILED)]);
    assert_eq!([outcome("announced").await, outcome("bomb").await], [Err(Code::TOO_LARGE), Err(Code::TOO_LARGE)]);
}

#[tokio::test]
async fn a_certificate_must_be_trusted_and_for_the_name_unless_insecure() {
    let (site, certificate) = Site::secure("private").await;
    let stranger = resolving(&["127.0.0.1"; 2]);
    let trusting = Egress { tls: Arc::new(Tls::trusting(certificate)), ..resolving(&["127.0.0.1"; 2]) };
    let route = allowing(&["*.example"]);
    assert_eq!(get(&trusting.client(route.clone()), &site.named("site.example")).await.unwrap(), "private");
    for (egress, host) in [(&trusting, "other.example"), (&stranger, "site.example")] {
        let fault = get(&egress.client(route.clone()), &site.named(host)).await.unwrap_err();
        assert_eq!((fault.code, fault.cause), (Code::FETCH_FAILED, Cause::Permanent));
        assert!(fault.message.contains("--insecure"), "{}", fault.message);
    }
    let insecure = stranger.client(Route { insecure: true, ..route });
    assert_eq!(get(&insecure, &site.named("other.example")).await.unwrap(), "private");
}

#[test]
fn text_is_decoded_by_mark_then_header_then_meta() {
    let (cyrillic, utf8): (&[u8], _) = (&[0xc4, 0xe0], "Да".as_bytes());
    for (content_type, head, word) in [
        ("", "", utf8),
        ("text/plain; Charset=\"windows-1251\"", "", cyrillic),
        ("text/html", "<!-- <meta charset=koi8-r> --><META CHARSET='windows-1251'>", cyrillic),
        ("text/html", "<meta content='text/html; charset=cp1251' http-equiv=Content-Type>", cyrillic),
        ("text/html; charset=unknown", "<meta charset=windows-1251>", cyrillic),
        ("text/html; charset=windows-1251", "<meta charset=utf-8>", cyrillic),
        ("text/html; charset=windows-1251", "\u{feff}", utf8),
        ("text/html", "<meta charset=utf-16>", utf8),
        ("application/rss+xml", "<?xml version='1.0' encoding='Windows-1251'?>", cyrillic),
        ("text/xml; charset=utf-8", "<?xml version='1.0' encoding='Windows-1251'?>", utf8),
        ("text/html", "<script>'<meta charset=koi8-r>'</script><meta charset=windows-1251>", cyrillic),
        ("application/json", "<meta charset=windows-1251>", utf8),
    ] {
        let text = decode_text(&[head.as_bytes(), word].concat(), content_type);
        assert!(text.ends_with("Да"), "{content_type}: {text}");
    }
}

#[test]
fn retry_after_is_seconds_or_a_date() {
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    assert!((3000..=3600).contains(&retry_after(&in_an_hour).unwrap().as_secs()));
    assert_eq!(retry_after(" 120"), Some(Duration::from_secs(120)));
    assert_eq!(retry_after("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
    assert_eq!([retry_after("-1"), retry_after("soon")], [None, None]);
}
