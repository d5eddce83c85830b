//! `--engine auto` on real engines. Its rules are tested one by one in `jobs`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, Finished, Gate, Nats, Reply, Request, Site, assert_contains, until};

const READ: &str = "return page.locator('.price').textContent()";
const ROWS: usize = 60;

fn number(request: &Request) -> usize {
    request.path[1..].parse().unwrap_or_default()
}

fn priced(price: impl std::fmt::Display) -> Reply {
    Reply::html(format!("<p class=price>${price}</p>"))
}

fn prices() -> Value {
    (0..ROWS).map(|n| format!("${n}")).collect()
}

fn shop() -> Site {
    Site::new(|request| priced(number(request)))
}

fn run(case: &Case, site: &Site, script: &str, more: &[&str]) -> Finished {
    let arguments = ["--input", &case.urls(site, ROWS), "--allow", &site.origin, "--engine", "auto", "-j3"];
    case.run(script, &[&arguments, more].concat()).expect_code(0)
}

#[track_caller]
fn assert_mostly(engine: &str, engines: Value) {
    let count = engines.as_array().unwrap().iter().filter(|used| *used == engine).count();
    assert!(count > ROWS * 2 / 3, "{engine} did {count} of {engines}");
}

#[test]
fn each_site_gets_the_lightest_engine_that_agrees_and_the_summary_says_why() {
    let served = run(&Case::new(), &shop(), READ, &[]);
    assert_eq!(served.outcomes(), prices());
    assert_mostly("html", served.field("engine"));

    let site = Site::new(|_| {
        Reply::html(
            "<p class=price>…</p><script>document.body.firstChild.textContent = '$' + location.pathname.slice(1)</script>",
        )
    });
    let rendered = run(&Case::new(), &site, READ, &[]);
    assert_eq!(rendered.outcomes(), prices());
    assert_mostly("lightpanda", rendered.field("engine"));
    assert_contains(rendered.stderr, "the result was not as in Chromium");

    let without = run(&Case::new().env("TABWARDEN_LIGHTPANDA", "/no/such/program"), &site, READ, &[]);
    assert_eq!(without.outcomes(), prices());
    assert_mostly("chromium", without.field("engine"));
}

#[test]
fn a_site_that_tells_clients_apart_gives_chromiums_rows() {
    for refuses in [false, true] {
        let site = Site::new(move |request| match (request.header("sec-fetch-user"), request.header("sec-ch-ua")) {
            ("?1", brands) if brands.contains("Chromium") => priced(number(request)),
            _ => priced(999).status(if refuses { 403 } else { 200 }),
        });
        assert_eq!(run(&Case::new(), &site, READ, &[]).outcomes(), prices());
    }
}

#[test]
fn a_cookie_that_a_pages_script_sets_is_not_missed() {
    let site = Site::new(|request| match request.path.as_str() {
        "/start" => Reply::html("<script>document.cookie = 'member=1'</script>"),
        _ => priced(number(request) + if request.header("cookie").is_empty() { 1000 } else { 0 }),
    });
    let script = format!("await page.goto('{}'); await page.goto(input.url); {READ}", site.url("/start"));
    assert_eq!(run(&Case::new(), &site, &script, &[]).outcomes(), prices());
}

#[test]
fn a_write_by_the_script_or_its_page_is_sent_once() {
    let post = "fetch(location.pathname, { method: 'POST' }).then(reply => reply.status)";
    for write in [format!("page.evaluate(() => {post})"), "page.request.post(input.url)".to_owned()] {
        let site = shop();
        assert_eq!(run(&Case::new(), &site, &format!("await {write}; {READ}"), &[]).outcomes(), prices());
        let mut posted: Vec<_> = site.requests().iter().filter(|it| it.method == "POST").map(number).collect();
        posted.sort_unstable();
        assert_eq!(posted, Vec::from_iter(0..ROWS));
    }
}

#[test]
fn results_that_awaited_a_proof_when_the_host_was_killed_are_not_trusted() {
    let (asked, case) = (Gate::default(), Case::new());
    let site = Site::new(move |request| match number(request) {
        50 if asked.arrive() == 1 => Reply::stall_after(""),
        n => Reply::html(format!(
            "<p class=price title=${n}>${}</p><script>p = document.body.firstChild; p.textContent = p.title</script>",
            if n < 35 { n } else { 999 }
        )),
    });
    let arguments = ["--input", &case.urls(&site, ROWS), "--allow", &site.origin, "--engine", "auto", "-j1"];
    let running = case.start_run(READ, &[&arguments[..], &["--retries", "1"]].concat());
    site.wait_for("/50");
    running.signal(Signal::KILL);
    assert!(!running.finish().stdout.contains("$999"));
    case.cli(&["resume"]).expect_code(0);
    assert_eq!(case.cli(&["export"]).outcomes(), prices());
}

#[test]
fn it_works_under_serve_and_on_a_cluster() {
    let (site, case, nats) = (shop(), Case::new(), Nats::start(""));
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    let inputs: Vec<_> = (0..ROWS).map(|n| json!({ "url": site.url(&format!("/{n}")) })).collect();
    let served = api.submit(json!({ "script": READ, "inputs": inputs, "options": { "engine": "auto" } }));
    assert_eq!(api.ended(&served, "result"), prices());
    assert_mostly("html", api.ended(&served, "engine"));

    let machine = Case::new();
    let worker = machine.start(&["worker", "--nats", &nats.url, "--allow", &site.origin]);
    until("the worker", || worker.stderr().contains("takes jobs from"));
    let shared_out = run(&Case::new(), &site, READ, &["--nats", &nats.url]);
    assert_eq!(shared_out.outcomes(), prices());
    assert_mostly("html", shared_out.field("engine"));
}
