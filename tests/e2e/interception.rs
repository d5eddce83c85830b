//! Credentials and routes, for requests that take an unusual way: workers, WebSockets, caches and redirects.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::json;

use crate::harness::{Case, OwnChrome, Reply, Request, Site, assert_contains};

const BASIC: &str = "Basic YWRhOnB3";
/// Gives a guest `call(name, ...arguments)`, for the functions of `page.js`.
const CALL: &str =
    "const call = (name, ...rest) => page.evaluate(([name, rest]) => globalThis[name](...rest), [name, rest]);";

fn script(source: &str) -> Reply {
    Reply::new("text/javascript", source)
}

/// Accepts a WebSocket, and sends one short message.
fn greet(request: &Request, message: &str) -> Reply {
    let key = format!("{}258EAFA5-E914-47DA-95CA-C5AB0DC85B11", request.header("sec-websocket-key"));
    let accept = BASE64_STANDARD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, key.as_bytes()));
    let head = format!(
        "HTTP/1.1 101 OK\r\nupgrade: websocket\r\nconnection: upgrade\r\nsec-websocket-accept: {accept}\r\n\r\n"
    );
    Reply::stall_after([head.as_bytes(), &[0x81, u8::try_from(message.len()).unwrap()], message.as_bytes()].concat())
}

/// Most paths answer with the headers that the tests add.
fn app(request: &Request) -> Reply {
    let names = ["x-shop", "authorization", "x-api-key"];
    let seen = names.map(|name| request.header(name)).join("|");
    let reply = match request.path.as_str() {
        "/socket" => return greet(request, &seen),
        "/" => Reply::html(format!("<script src=/page.js></script><p>{seen}")),
        "/cached" => Reply::html("<script src=/cached.js></script>"),
        "/cached.js" => script("document.title = 'real'").header("cache-control", "max-age=3600"),
        "/page.js" => script(include_str!("interception/page.js")),
        "/worker.js" => script(include_str!("interception/worker.js")),
        "/shared.js" => script(include_str!("interception/shared.js")),
        "/imported.js" => script(""),
        "/to" => Reply::redirect(request.target.split_once('?').unwrap().1),
        _ => Reply::text(seen),
    };
    reply.header("access-control-allow-origin", "*").header("access-control-allow-headers", "*, authorization")
}

fn with_credentials<'a>(site: &'a Site, auth: &'a str) -> Vec<&'a str> {
    vec!["--url", &site.origin, "--allow", "127.0.0.1", "--header", "X-Shop: north", "--auth", auth]
}

fn auth_for(site: &Site) -> String {
    format!("{}=ada:pw", site.origin)
}

#[test]
fn workers_send_credentials_to_their_origin_alone() {
    let (site, other) = (Site::new(app), Site::new(app));
    let source = format!(
        "{CALL} const seen = [await call('viaSharedWorker', '/shared'), await call('viaSharedWorker', '{0}/shared')];
         await call('install');
         for (const url of ['/own', '/declined', '/to?/own', '/made-by-worker', '{0}/direct', '/to?{0}/redirected'])
           seen.push(await call('get', url));
         const tab = await context.newPage(), response = await tab.goto(input.url);
         return [...seen, response.fromServiceWorker(), await tab.innerText('p')];",
        other.origin
    );
    let own = format!("north|{BASIC}|");
    assert_eq!(
        Case::new().result(&source, &with_credentials(&site, &auth_for(&site))),
        json!([own, "||", own, own, own, "made", "||", "||", true, own])
    );
    // The browser's own checks for a newer worker come later, and carry nothing.
    for path in ["/worker.js", "/imported.js", "/installing"] {
        let first = site.requests().into_iter().find(|request| request.path == path).unwrap();
        assert_eq!(first.header("authorization"), BASIC, "{path}");
    }
    assert!(site.requests().iter().all(|request| request.path != "/" || request.header("x-shop") == "north"));
}

#[test]
fn a_used_context_keeps_credentials_under_service_workers() {
    let (one, two) = (Site::new(app), Site::new(app));
    let source =
        format!("{CALL} await call('install'); return [await page.innerText('p'), await call('get', '/own')];");
    for isolation in ["wiped", "shared"] {
        let case = Case::new();
        let urls = [one.url("/?1"), two.url("/?2"), one.url("/?3"), two.url("/?4")];
        let rows = case.rows(urls.map(|url| json!({ "url": url })));
        let arguments = [
            "--input",
            &rows,
            "--allow",
            "127.0.0.1",
            "--header",
            "X-Shop: north",
            "-j",
            "1",
            "--isolation",
            isolation,
        ];
        assert_eq!(case.run(&source, &arguments).outcomes(), json!(vec![["north||"; 2]; 4]), "{isolation}");
    }
}

#[test]
fn a_websocket_has_the_credentials_of_its_origin_alone() {
    let (site, other, secure) = (Site::new(app), Site::new(app), Site::secure(app));
    let source = format!(
        "{CALL} return [await call('listen', '{}'), await call('listen', '{}'), await call('listen', '{}')];",
        site.url("/socket"),
        other.url("/socket"),
        secure.url("/socket")
    );
    let (auth, secure_auth, own) = (auth_for(&site), auth_for(&secure), format!("north|{BASIC}|"));
    let arguments = [with_credentials(&site, &auth), vec!["--auth", &secure_auth]].concat();

    let untrusted = Case::new().run(&source, &[&arguments[..], &["--log", "warn"]].concat());
    assert_eq!(untrusted.outcomes(), json!([[own, "||", "failed"]]));
    assert_contains(&untrusted.stderr, "SSL_CERT_FILE");
    assert!(secure.hits().is_empty());

    let case = Case::new().env("SSL_CERT_FILE", "roots.pem");
    case.file("roots.pem", &secure.certificate);
    assert_eq!(case.result(&source, &arguments), json!([own, "||", format!("|{BASIC}|")]));
}

#[test]
fn a_websocket_does_not_get_the_credentials_of_another_scheme() {
    let (plain, secure) = (Site::new(app), Site::secure(app));
    let source = format!(
        "{CALL} return [await call('listen', '{}'), await call('listen', '{}')];",
        plain.url("/socket"),
        secure.url("/socket")
    );
    let swapped = [auth_for(&plain).replace("http:", "https:"), auth_for(&secure).replace("https:", "http:")];
    let arguments =
        ["--url", &plain.origin, "--allow", "127.0.0.1", "--insecure", "--auth", &swapped[0], "--auth", &swapped[1]];
    assert_eq!(Case::new().result(&source, &arguments), json!(["||", "||"]));
}

#[test]
fn a_route_sees_the_requests_of_workers_that_already_run() {
    let site = Site::new(app);
    let source = format!(
        "{CALL} await call('viaSharedWorker', '/before'); await call('install');
         let routed = 0;
         await page.route('**/mocked', route => route.fulfill({{ body: `mock ${{++routed}}` }}));
         await context.route('**/stopped', route => route.abort());
         await page.route(url => url.pathname === '/to', route => route.continue({{ headers: {{ ...route.request().headers(), 'x-shop': 'south' }} }}));
         const seen = [await call('get', '/mocked'), await call('viaSharedWorker', '/mocked'), await call('get', '/made-by-worker')];
         seen.push(await call('get', '/stopped').catch(() => 'failed'), await call('get', '/to?/own'));
         seen.push(await (await page.goto(new URL('/mocked', input.url).href)).text());
         return seen;"
    );
    assert_eq!(
        Case::new().result(&source, &["--url", &site.origin]),
        json!(["mock 1", "mock 2", "made", "failed", "south||", "mock 3"])
    );
    assert!(!site.hits().iter().any(|hit| hit == "/mocked" || hit == "/stopped"));
}

#[test]
fn a_route_sees_cached_requests_and_leaves_nothing_in_the_cache() {
    let site = Site::new(app);
    let source = "const title = async n => (await page.goto(`${input.url}?${n}`), page.title());
        const mock = route => route.fulfill({
          body: 'document.title = `mock`', contentType: 'text/javascript', headers: { 'cache-control': 'max-age=3600' },
        });
        const titles = [await title(1)];
        await page.route('**/cached.js', mock);
        titles.push(await title(2));
        await page.unrouteAll();
        titles.push(await title(3));
        await page.route('**/cached.js', mock);
        return [...titles, await title(4)];";
    let case = Case::new();
    let rows = case.rows([1, 2].map(|n| json!({ "url": site.url("/cached"), "n": n })));
    let finished = case.run(source, &["--input", &rows, "--allow", &site.origin, "-j", "1", "--isolation", "wiped"]);
    assert_eq!(finished.outcomes(), json!(vec![["real", "mock", "real", "mock"]; 2]));
}

#[test]
fn a_routes_headers_survive_redirects_but_credentials_stay_with_their_origin() {
    let (site, other) = (Site::new(app), Site::new(app));
    let source = format!(
        "{CALL} await page.goto(input.url);
         let added = {{ 'x-shop': 'south', authorization: 'Bearer t', 'x-api-key': 'k' }};
         await page.route(url => url.pathname === '/to', route => route.continue({{ headers: {{ ...route.request().headers(), ...added }} }}));
         const visit = async path => (await page.goto(new URL(path, input.url).href)).text();
         const seen = [await visit('/to?/to?/own'), await visit('/to?{0}/away'), await visit('/to?{0}/to?{1}/back')];
         await page.goto(input.url);
         const own = {{ headers: {{ authorization: 'Bearer page', 'x-api-key': 'page' }} }};
         added = {{ 'x-shop': 'south', 'x-api-key': undefined }};
         return [...seen, await call('get', '/to?/own', own), await call('get', '/to?{0}/away', own)];",
        other.origin, site.origin
    );
    assert_eq!(
        Case::new().result(&source, &["--url", &site.origin, "--allow", &other.origin]),
        json!(["south|Bearer t|k", "south||", "south||", "south|Bearer page|", "south||"])
    );
}

#[test]
fn in_the_users_browser_credentials_go_round_service_workers() {
    let site = Site::new(app);
    let (chrome, case) = (OwnChrome::start("about:blank"), Case::new());
    let arguments = ["--url", &site.origin, "--connect", &chrome.address];
    assert_eq!(
        case.result(&format!("{CALL} await call('install'); return call('get', '/made-by-worker');"), &arguments),
        "made"
    );
    let source = format!("{CALL} return [await page.innerText('p'), await call('get', '/own')];");
    let finished = case.run(&source, &[&arguments[..], &["--header", "X-Shop: north"]].concat());
    assert_eq!(finished.outcomes(), json!([["north||", "north||"]]));
    assert_contains(&finished.stderr, "WebSockets");
}
