//! A job completes only if its own page was the one that it asked for, however that was loaded.

use std::{collections::HashSet, sync::Mutex};

use serde_json::{Value, json};

use crate::harness::{Case, Finished, Gate, Reply, Site, assert_contains};

/// Reads the heading in the way that the row names, and never the status.
const READ: &str =
    "const heading = text => new DOMParser().parseFromString(text, 'text/html').querySelector('h1')?.textContent ?? '';
    if (input.way === 'fetch') return heading((await sys.fetch({ url: input.url })).text);
    if (input.way === 'request') return heading(await (await page.request.get(input.url)).text());
    if (input.way === 'open') {
      const { id } = await sys.tabs.open({ url: input.url });
      return (await sys.eval({ tabId: id, code: 'return document.querySelector(`h1`).textContent' })).value;
    }
    if (input.way === 'goto') await page.goto(input.url);
    if (input.way === 'navigate') await sys.tabs.navigate({ url: input.url });
    return page.locator('h1').textContent();";
const IN_TABS: [&str; 4] = ["default", "goto", "navigate", "open"];
const WAYS: [&str; 6] = ["default", "goto", "navigate", "open", "fetch", "request"];
const SIGN_IN: &str = "<h1>Sign in</h1><form action=/order><input type=password name=p><button></button></form>";

fn read(site: &Site, paths: &[&str], ways: &[&str], options: &[&str]) -> Finished {
    let case = Case::new();
    let row = |path: &str, way: &str| json!({ "url": site.url(&format!("{path}?{way}")), "way": way });
    let rows = case.rows(paths.iter().flat_map(|path| ways.iter().map(|way| row(path, way))));
    case.run(READ, &[&["--input", &rows, "--allow", &site.origin], options].concat())
}

/// Each of `outcomes`, once for each way.
fn for_each(ways: &[&str], outcomes: &[&str]) -> Value {
    outcomes.iter().flat_map(|outcome| ways.iter().map(move |_| *outcome)).collect()
}

fn bad_reply(path: &str) -> Reply {
    let start = format!("<h1>Half</h1>{}", " ".repeat(5000));
    match path {
        "/502" => Reply::html("<h1>Bad Gateway</h1>").status(502),
        "/cut" => Reply::hang_up_after(format!(
            "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-length: 9000\r\n\r\n{start}"
        )),
        "/damaged" => Reply::html(start).header("content-encoding", "gzip"),
        "/challenge" => Reply::html("<h1>One moment</h1>").status(202).header("x-amzn-waf-action", "challenge"),
        "/private" => Reply::redirect("/users/sign_in"),
        "/users/sign_in" => Reply::html(SIGN_IN),
        "/order" => Reply::html("<h1>Order</h1>"),
        "/file" => Reply::new("application/pdf", "%PDF-1.7"),
        "/empty" => Reply::html("").status(204),
        _ => Reply::html("<h1>Sorry</h1>").status(404),
    }
}

#[test]
fn a_page_that_stands_in_for_the_jobs_own_fails_it() {
    let site = Site::new(|request| bad_reply(&request.path));
    let paths = ["/404", "/502", "/cut", "/damaged", "/challenge", "/private", "/file"];
    let codes = [
        "HTTP_ERROR",
        "HTTP_ERROR",
        "NAVIGATION_FAILED",
        "NAVIGATION_FAILED",
        "BLOCKED",
        "LOGIN_REQUIRED",
        "NOT_A_PAGE",
    ];
    assert_eq!(read(&site, &paths, &WAYS, &[]).outcomes(), for_each(&WAYS, &codes));
    assert_eq!(read(&site, &["/empty"], &["default", "fetch"], &[]).outcomes(), json!(["NOT_A_PAGE", "NOT_A_PAGE"]));
    let accepted = read(&site, &["/404", "/private"], &["goto"], &["--accept-status", "401,404"]);
    assert_eq!(accepted.outcomes(), json!(["Sorry", "Sign in"]));
    assert_eq!(accepted.field("finalUrl"), json!([null, site.url("/users/sign_in")]));
    assert_contains(accepted.stderr, "error status: 404 (1)");
}

#[test]
fn a_transient_failure_is_retried() {
    let asked = Mutex::new(HashSet::new());
    let site = Site::new(move |request| match asked.lock().unwrap().insert(request.target.clone()) {
        true => bad_reply(&request.path),
        false => Reply::html("<h1>Lamp</h1>"),
    });
    let ways = ["default", "goto", "fetch"];
    let finished = read(&site, &["/502", "/cut", "/challenge"], &ways, &["--retries", "1"]);
    assert_eq!(finished.outcomes(), for_each(&ways, &["Lamp"; 3]));
    let both = "const heading = await page.textContent('h1'); await sys.fetch({ url: input.url }); return heading";
    assert_eq!(Case::new().result(both, &["--url", &site.url("/502"), "--retries", "1"]), "Lamp");
}

#[test]
fn a_forward_is_followed_and_its_target_is_judged() {
    let site = Site::new(|request| match &*request.path {
        "/meta" => Reply::html("<meta http-equiv=refresh content='0;url=/order'><h1>Wait</h1>"),
        "/header" => Reply::html("<h1>Wait</h1>").header("refresh", "0; url=/gone"),
        "/script" => Reply::html("<h1>Wait</h1><script>onload = () => location.replace('/meta')</script>"),
        "/to-file" => Reply::html("<meta http-equiv=refresh content='0;url=/empty'><h1>Thanks</h1>"),
        "/stops" => Reply::html("<h1>Stopped</h1><script>stop()</script>"),
        path => bad_reply(path),
    });
    let finished = read(&site, &["/meta", "/header", "/script", "/to-file", "/stops"], &IN_TABS, &[]);
    assert_eq!(finished.outcomes(), for_each(&IN_TABS, &["Order", "HTTP_ERROR", "Order", "Thanks", "Stopped"]));
    assert_eq!(finished.records()[0]["finalUrl"], site.url("/order"));
    assert_eq!(read(&site, &["/meta", "/header"], &["fetch"], &[]).outcomes(), json!(["Order", "HTTP_ERROR"]));
}

#[test]
fn a_script_that_reads_the_status_or_signs_in_decides_for_itself() {
    let (site, case) = (Site::new(|request| bad_reply(&request.path)), Case::new());
    let on = |path, script| case.run(script, &["--url", &site.url(path)]).outcomes()[0].clone();
    assert_eq!(on("/404", "return (await page.goto(input.url)).status()"), 404);
    assert_eq!(on("/404", "return (await page.request.get(input.url)).ok()"), false);
    assert_eq!(on("/502", "return (await sys.fetch({ url: input.url })).status"), 502);
    assert_eq!(
        on("/private", "await page.fill('input', 'x'); await page.click('button'); return page.textContent('h1')"),
        "Order"
    );
    assert_eq!(on("/private", "return page.textContent('#total')"), "LOGIN_REQUIRED");
    assert_eq!(on("/private", "await page.click('h1'); return page.textContent('h1')"), "LOGIN_REQUIRED");
    assert_eq!(on("/404", "console.log(await sys.fetch({ url: input.url })); return 1"), "HTTP_ERROR");
    assert_eq!(
        on("/404", "page.on('response', it => it.status()); await page.goto(input.url); return 1"),
        "HTTP_ERROR"
    );
    assert_eq!(on("/order", "await page.goto('/404'); return page.textContent('h1')"), "Sorry");
    assert_eq!(on("/order", "await page.goto('/502'); return page.textContent('h1')"), "HTTP_ERROR");
    assert_contains(
        on("/order", "await page.title(); return page.goto('/file').catch(error => error.message)"),
        "Download is starting",
    );
}

#[test]
fn a_script_can_ask_for_another_attempt() {
    let (site, case) = (Site::echo(), Case::new());
    let record = case.job(
        "await sys.fetch({ url: input.url }); throw retry('a captcha', { afterMs: 1 })",
        &["--url", &site.url("/"), "--retries", "2"],
    );
    assert_eq!(
        (&record["errorCode"], &record["attempts"], site.hits().len()),
        (&json!("RETRY_REQUESTED"), &json!(3), 3)
    );
    let forged = case.job("throw Object.assign(new Error('x'), { code: 'RETRY_REQUESTED' })", &["--retries", "2"]);
    assert_eq!(forged["attempts"], 1);
}

#[test]
fn networkidle_waits_for_a_request_however_the_script_spells_it() {
    let is_waiting = Gate::default();
    let site = Site::new(move |request| match &*request.path {
        "/" => Reply::html(
            "<p></p><script>fetch('/price').then(it => it.text()).then(it => document.body.append(it))</script>",
        ),
        "/price" => {
            is_waiting.wait_for(1);
            Reply::text("25")
        }
        _ => Reply::text(is_waiting.arrive().to_string()),
    });
    let script = "await page.title();
        const idle = () => page.waitForLoadState(['network', 'idle'].join(''), { timeout: 1500 }).then(() => true, () => false);
        const early = await idle();
        await sys.fetch({ url: input.url + 'release' });
        await page.waitForLoadState(['network', 'idle'].join(''));
        return [early, await page.innerText('body')]";
    assert_eq!(Case::new().result(script, &["--url", &site.url("/")]), json!([false, "25"]));
}

#[test]
fn resume_goes_on_with_a_changed_script_only_when_it_is_told_to() {
    let case = Case::new();
    let rows = case.rows((0..3).map(|n| json!({ "n": n })));
    case.cli(&["run", &case.file("a.js", "if (input.n) throw 1; return 'old'"), "--input", &rows]).expect_code(1);
    case.file("a.js", "if (input.n > 1) throw new Error('new fault'); return 'new'");
    assert_contains(case.cli(&["resume", "--retry-failed"]).expect_code(1).stderr, "add --script");
    assert_contains(case.cli(&["resume", "--script", "a.js"]).expect_code(2).stderr, "add --retry-failed");
    case.cli(&["resume", "--retry-failed", "--script", "a.js"]).expect_code(1);
    let again = case.cli(&["resume", "--retry-failed"]);
    assert!(again.stdout.contains("new fault") && !again.stderr.contains("--script"), "{}", again.stderr);
    assert_eq!(case.cli(&["export"]).outcomes(), json!(["old", "new", "SCRIPT_ERROR"]));
}
