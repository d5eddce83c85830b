//! After a request that may change something on a site, nothing runs the job again by itself.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, Reply, Site, assert_contains, until};

const PAGE: &str = "<form method=post action=/order><input name=n><button id=form></button></form>
    <form method=post action=/order target=_blank><button id=popup></button></form>
    <button id=fetch onclick=\"fetch('/order', { method: 'PUT' }).finally(done)\"></button>
    <button id=worker onclick=\"new Worker('/worker.js').onmessage = done\"></button>
    <button id=beacon onclick=\"navigator.sendBeacon('/log'); done()\"></button>
    <button id=query onclick=\"fetch('/graphql', { method: 'POST', body: '{&quot;query&quot;:&quot;{ a }&quot;}' }).then(done)\"></button>
    <button id=busy onclick=\"fetch('/busy', { method: 'POST' }).then(done)\"></button>
    <button id=other onclick=\"fetch(location.hash.slice(1), { method: 'POST', mode: 'no-cors' }).finally(done)\"></button>
    <script>const done = () => document.body.append('done'); fetch('/visit', { method: 'POST' })</script>";

/// Does what its row says, and then meets a transient failure.
const THEN_FAIL: &str = "const press = async id => { await page.click(id); await page.getByText('done').waitFor(); };
    const post = (url, more) => sys.fetch({ url: new URL(url, input.url).href, init: { method: 'POST' }, ...more });
    STEP;
    await sys.fetch({ url: new URL('/hangs-up', input.url).href });";

fn shop() -> Site {
    Site::new(|request| match &*request.path {
        "/" => Reply::html(PAGE),
        "/worker.js" => Reply::new("text/javascript", "fetch('/order', { method: 'POST' }).then(() => postMessage(1))"),
        "/hangs-up" => Reply::hang_up_after(""),
        "/busy" => Reply::text("later").status(429),
        "/order-then-busy" => Reply::redirect("/busy").status(303),
        "/private" => Reply::text("who?").status(401),
        _ => Reply::html("done"),
    })
}

fn orders(site: &Site) -> usize {
    site.hits().iter().filter(|hit| hit.starts_with("/order")).count()
}

fn job(site: &Site, step: &str, options: &[&str]) -> Value {
    let other = Site::at("127.0.0.2", |_| Reply::text(""));
    let url = format!("{}#{}", site.url("/"), other.url("/"));
    let usual = ["--url", &url, "--allow", "127.0.0.0/8", "--retries", "1"];
    Case::new().job(&THEN_FAIL.replace("STEP", step), &[&usual, options].concat())
}

#[test]
fn a_job_that_has_written_fails_with_its_cause_its_request_and_the_flag() {
    for step in [
        "await press('#form')",
        "await page.press('input', 'Enter'); await page.getByText('done').waitFor()",
        "const opened = page.waitForEvent('popup'); await page.click('#popup'); await (await opened).getByText('done').waitFor()",
        "await press('#fetch')",
        "await press('#worker')",
        "await page.route('**/order', route => route.continue()); await press('#fetch')",
        "await page.evaluate(() => fetch('/order', { method: 'DELETE' }).then(() => {}))",
        "await page.setContent(`<form method=post action='${new URL('/order', input.url)}'></form><script>document.forms[0].submit()</script>`);
         await page.getByText('done').waitFor()",
        "await post('/order')",
        "await post('/order-then-busy')",
        "await page.request.post('/order')",
    ] {
        let site = shop();
        let record = job(&site, step, &[]);
        assert_eq!((&record["errorCode"], &record["attempts"], orders(&site)), (&json!("FETCH_FAILED"), &json!(1), 1), "{step}: {record}");
        for part in ["gave no response", &site.url("/order"), "--retry-writes"] {
            assert_contains(&record["error"], part);
        }
    }
}

#[test]
fn a_request_that_can_change_nothing_or_is_marked_leaves_the_retry() {
    let site = shop();
    for step in [
        "await page.title()",
        "await press('#beacon')",
        "await press('#query')",
        "await press('#busy')",
        "await press('#other')",
        "await page.route('**/order', route => route.fulfill({ body: '' })); await press('#fetch')",
        "await page.click('#form', { idempotent: true })",
        "await page.click('#beacon'); await page.goto('/'); await page.waitForLoadState('networkidle')",
        "await post('/order', { idempotent: true }); await page.request.post('/order', { idempotent: true })",
        "await post('/busy')",
        "await post('http://127.0.0.3:2/').catch(() => {})",
    ] {
        let record = job(&site, step, &[]);
        assert_eq!(
            (&record["errorCode"], &record["attempts"]),
            (&json!("FETCH_FAILED"), &json!(2)),
            "{step}: {record}"
        );
    }
}

#[test]
fn the_flag_and_the_scripts_own_word_run_it_again_and_an_inferred_sign_in_does_not() {
    let (site, case) = (shop(), Case::new());
    assert_eq!(job(&site, "await post('/order')", &["--retry-writes"])["attempts"], 2);
    assert_eq!(job(&site, "await post('/order'); throw retry()", &[])["attempts"], 2);
    let setup = case.script("return 1");
    let attempts = |then: &str| {
        let script =
            format!("await sys.fetch({{ url: '{}', init: {{ method: 'POST' }} }}); {then}", site.url("/order"));
        case.job(&script, &["--url", &site.url("/private"), "--setup", &setup])["attempts"].take()
    };
    assert_eq!(attempts("throw Object.assign(new Error('out'), { code: 'LOGIN_REQUIRED' })"), 2);
    assert_eq!(attempts("await sys.fetch({ url: input.url })"), 1);
}

#[test]
fn neither_a_signal_nor_a_kill_makes_resume_send_it_again() {
    for (signal, code) in [(Signal::INT, "SYS_ABORTED"), (Signal::KILL, "HOST_LOST")] {
        let case = Case::new();
        let site = Site::new(|request| match &*request.path {
            "/order" => Reply::stall_after(""),
            _ => Reply::html(PAGE),
        });
        let running = case.start_run("await page.click('#form')", &["--url", &site.url("/"), "--retries", "2"]);
        site.wait_for("/order");
        running.signal(signal);
        running.finish();
        case.cli(&["resume"]).expect_code(1);
        let record = case.cli(&["export"]).records().remove(0);
        assert_eq!((&record["errorCode"], orders(&site)), (&json!(code), 1), "{record}");
        assert_contains(&record["error"], &format!("POST {}", site.url("/order")));

        let _again = case.start(&["resume", "--retry-failed"]);
        until("the second order", || orders(&site) == 2);
    }
}

#[test]
fn a_write_that_a_scripts_last_click_began_is_sent() {
    let site = shop();
    Case::new().result("await page.click('#fetch')", &["--url", &site.url("/")]);
    assert_eq!(orders(&site), 1);
}
