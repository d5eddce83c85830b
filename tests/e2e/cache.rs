//! `--cache` and `--offline`.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::harness::{Case, Gate, Reply, Request, Site, assert_contains};

const ONLINE: [&str; 2] = ["--cache", "1h"];

/// Each visitor gets a session, and the page asks for its price in it.
fn shop() -> impl Fn(&Request) -> Reply {
    let visitors = Gate::default();
    move |request| {
        match request.path.as_str() {
        "/app.js" => Reply::new("text/javascript", "fetch('/api', { method: 'POST', body: location.pathname }).then(it => it.text()).then(text => document.body.insertAdjacentHTML('beforeend', `<b>${text}</b>`))").header("etag", "\"1\""),
        "/api" => Reply::text(format!("{} in {}", String::from_utf8_lossy(&request.body), request.header("cookie"))),
        "/old" => Reply::redirect("/0"),
        _ => Reply::new("text/html; charset=windows-1252", b"<h1>Caf\xe9</h1><script src=/app.js></script>".to_vec()).header("set-cookie", &format!("id={}", visitors.arrive())),
    }
    }
}

#[test]
fn a_page_over_https_is_whole_again_with_no_connection() {
    let (case, site) = (Case::new(), Site::secure(shop()));
    let script =
        "return [await page.locator('h1').textContent(), await page.locator('b').textContent(), page.url().slice(-2)]";
    let read = |more: &[&str]| case.result(script, &[&["--url", &site.url("/old"), "--insecure"], more].concat());
    assert_eq!(read(&ONLINE), json!(["Café", "/0 in id=1", "/0"]));
    let (hits, connections) = (site.hits(), site.connections());
    assert_eq!(read(&["--offline"]), json!(["Café", "/0 in id=1", "/0"]));
    assert_eq!(site.connections(), connections);
    assert_eq!(read(&ONLINE), json!(["Café", "/0 in id=1", "/0"]));
    assert_eq!(site.hits(), hits);

    // What a browser was given also serves a fetch, once there is no site to ask.
    let offline = |script, path| case.job(script, &["--url", &site.url(path), "--offline", "--engine", "html"]);
    assert_eq!(offline("return page.locator('h1').textContent()", "/old")["result"], "Café");
    for script in ["return page.title()", "return (await sys.fetch({ url: input.url })).text"] {
        assert_eq!(offline(script, "/unseen")["errorCode"], "NOT_CACHED");
    }
    assert_eq!(read(&["--cache", "1ms"])[1], "/0 in id=2");
    assert_eq!(fs::metadata(case.path("data/cache")).unwrap().permissions().mode() & 0o077, 0);
    assert_contains(case.cli(&["prune", "--cache"]).expect_code(0).stderr, "response(s) from the cache");
    assert_eq!(case.job(script, &["--url", &site.url("/old"), "--offline"])["errorCode"], "NOT_CACHED");
}

#[test]
fn rows_never_share_a_session_that_a_kept_answer_began() {
    let (case, site) = (Case::new(), Site::new(shop()));
    let rows = case.rows([1, 2].map(|n| json!({ "n": n })));
    let run = || {
        case.run(
            "return page.locator('b').textContent()",
            &["--url", &site.url("/0"), "--input", &rows, "-j1", "--cache", "1h"],
        )
        .outcomes()
    };
    assert_eq!(run(), json!(["/0 in id=1", "/0 in id=2"]));
    assert_eq!(run(), json!(["/0 in id=1", "/0 in id=2"]));
    assert_eq!(site.hits(), ["/0", "/app.js", "/api", "/0", "/api"]);
}

#[test]
fn writes_what_follows_them_and_polls_are_not_answered_with_the_past() {
    let (orders, polls) = (Gate::default(), Gate::default());
    let site = Site::new(move |request| match request.path.as_str() {
        "/order" => Reply::html(format!("<h1>{}</h1>", orders.arrive())),
        "/poll" => Reply::text(polls.arrive().to_string()),
        _ => Reply::html("<form method=post action=/order><button>Buy</button></form>"),
    });
    let case = Case::new();
    let run =
        |script: &str, more: &[&str]| case.result(script, &[&["--url", &site.origin], &ONLINE[..], more].concat());
    let poll = "const poll = async () => +(await sys.fetch({ url: input.url + '/poll' })).text;";
    for _ in 0..2 {
        assert_eq!(run(&format!("{poll} return [await poll(), await poll()]"), &[]), json!([1, 2]));
    }
    let buy = format!(
        "{poll} await page.getByRole('button').click(); return [+(await page.locator('h1').textContent()), await poll()]"
    );
    assert_eq!(run(&buy, &[]), json!([1, 3]));
    assert_eq!(run(&buy, &["--retry-writes"]), json!([2, 4]));
    assert_eq!(
        run(
            &format!(
                "{poll} await sys.fetch({{ url: input.url + '/order', init: {{ method: 'POST' }} }}); return poll()"
            ),
            &[]
        ),
        5
    );
    assert_eq!(site.hits().iter().filter(|hit| *hit == "/order").count(), 3);
}

#[test]
fn no_error_cut_off_page_or_refused_answer_is_kept() {
    for engine in ["chromium", "html"] {
        let turns = Gate::default();
        let site = Site::new(move |request| match if request.path == "/" { turns.arrive() } else { 1 } {
            1 => Reply::html("<h1>down</h1>").status(500),
            2 => Reply::hang_up_after(
                "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ntransfer-encoding: chunked\r\n\r\n8\r\n<h1>half\r\n",
            ),
            3 => Reply::html("<h1>busy</h1>"),
            _ => Reply::html("<h1>whole</h1>"),
        });
        let script =
            "const text = await page.locator('h1').textContent(); if (text === 'busy') throw retry(); return text";
        let case = Case::new();
        let run =
            || case.run(script, &["--url", &site.origin, "--cache", "1h", "--engine", engine]).outcomes()[0].clone();
        assert_eq!(
            [run(), run(), run(), run(), run()],
            ["HTTP_ERROR", "NAVIGATION_FAILED", "RETRY_REQUESTED", "whole", "whole"],
            "{engine}"
        );
        assert_eq!(site.hits().len(), 4);
    }
}

#[test]
fn an_answer_goes_to_no_other_user_and_past_no_rule() {
    let sign_ins = Gate::default();
    let site = Site::new(move |request| match request.path.as_str() {
        "/login" => Reply::html("in").header("set-cookie", &format!("id={}", sign_ins.arrive())),
        _ => Reply::html(format!("<h1>{}{}</h1>", request.header("cookie"), request.header("authorization"))),
    });
    let case = Case::new();
    let setup = case.script("await page.goto(new URL('/login', input.url).href)");
    let job = |more: &[&str]| {
        case.job("return page.locator('h1').textContent()", &[&["--url", &site.origin], &ONLINE[..], more].concat())
    };
    assert_eq!(job(&["--header", "Authorization: a"])["result"], "a");
    assert_eq!(job(&["--header", "Authorization: b"])["result"], "b");
    assert_eq!(job(&["--setup", &setup])["result"], "id=1");
    assert_eq!(job(&[])["result"], "");
    // It signs in anew each time, and is the same user.
    assert_eq!(job(&["--setup", &setup])["result"], "id=1");
    assert_eq!(job(&["--setup", &setup, "--offline"])["result"], "id=1");
    assert_eq!(site.hits().iter().filter(|hit| *hit == "/login").count(), 2);
    assert_eq!(job(&["--deny", &site.origin])["errorCode"], "NET_DENIED");

    assert_contains(case.cli(&["check", &site.origin, "--offline"]).expect_code(2).stderr, "--cache 0");
    assert_contains(
        case.run("return 1", &["--cache", "1h", "--engine", "lightpanda"]).expect_code(2).stderr,
        "--engine lightpanda",
    );
}
