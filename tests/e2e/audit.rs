//! `tabwarden check`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, Reply, Site, assert_contains};

#[test]
fn each_fault_is_found_once_with_the_pages_that_have_it() {
    let denied = Site::echo();
    let elsewhere = denied.url("/");
    let site = Site::new(move |request| {
        let both = "<a href=/gone></a><a href=/b#there></a><img src=/gone.png><script src=/app.js></script>";
        match &*request.path {
            "/" => Reply::html(format!(
                "{both}<a href=/b#nowhere></a><a href=/loop></a><a href={elsewhere}></a><a href=mailto:a@b></a>\
                 <script>fetch('{elsewhere}')</script>"
            )),
            "/b" => Reply::html(format!(
                "{both}<h1 id=there></h1><a href=/moved></a><script>console.error('logged')</script>"
            )),
            "/app.js" => Reply::new("text/javascript", "throw new Error('thrown')"),
            "/moved" => Reply::redirect("/"),
            "/loop" => Reply::redirect("/loop"),
            _ => Reply::not_found(),
        }
    });
    let case = Case::new();
    case.cli(&["check", &site.url("/"), "--slow", "80s", "-o", "findings.jsonl"]).expect_code(1);
    let brief = |line: &str| {
        let finding: Value = serde_json::from_str(&line.replace(&site.origin, "")).unwrap();
        json!([finding["kind"], finding["target"], finding["pages"]])
    };
    let expected = json!([
        ["broken-link", "/gone", ["/", "/b"]],
        ["broken-anchor", "/b#nowhere", ["/"]],
        ["broken-resource", "/gone.png", ["/", "/b"]],
        ["page-error", "thrown", ["/", "/b"]],
        ["console-error", "logged", ["/b"]],
        ["redirect-loop", "/loop", ["/"]],
        ["unchecked", denied.url("/"), ["/"]],
    ]);
    assert_eq!(case.read("findings.jsonl").lines().map(brief).collect::<Value>(), expected);
    assert_eq!(denied.connections(), 0);
}

#[test]
fn a_sound_site_passes_unless_it_is_slow() {
    let (case, site) =
        (Case::new(), Site::pages(&[("/", "<a href='#top'></a><a href=/b></a>"), ("/b", "<a href=/></a>")]));
    case.cli(&["check", &site.url("/"), "--slow", "80s"]).expect_code(0);
    let said = case.cli(&["check", &site.url("/"), "--slow", "1ms"]).expect_code(1).stdout;
    assert_eq!(said.matches("slow-page").count(), 2, "{said}");
}

#[test]
fn a_stopped_check_reports_what_it_found_and_blames_nothing_that_it_did_not_try() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::html("<img src=/gone.png><a href=#nowhere></a><a href=/stalls></a>"),
        "/stalls" => Reply::stall_after(""),
        _ => Reply::not_found(),
    });
    let case = Case::new();
    let running = case.start(&["check", &site.url("/"), "--slow", "80s", "-j", "1", "-o", "findings.json"]);
    site.wait_for("/stalls");
    running.signal(Signal::INT);
    let finished = running.finish().expect_code(130);
    assert_contains(finished.stdout, "/gone.png");
    assert_contains(finished.stderr, "Stopped early");
    let findings: Vec<Value> = serde_json::from_str(&case.read("findings.json").replace(&site.origin, "")).unwrap();
    let found: Value = findings.iter().map(|finding| json!([finding["kind"], finding["target"]])).collect();
    assert_eq!(found, json!([["broken-resource", "/gone.png"], ["unchecked", "/#nowhere"], ["unchecked", "/stalls"]]));
}

/// Each finding as "kind path".
fn findings(site: &Site, options: &[&str], case: &Case, code: i32) -> Vec<String> {
    case.cli(&[&["check", &site.url("/"), "--slow", "80s", "--retries", "0", "-o", "found.jsonl"], options].concat())
        .expect_code(code);
    let brief = |line: &str| {
        let finding: Value = serde_json::from_str(&line.replace(&site.origin, "")).unwrap();
        ["kind", "target"].map(|name| finding[name].as_str().unwrap().to_owned()).join(" ")
    };
    case.read("found.jsonl").lines().map(brief).collect()
}

#[test]
fn faults_that_a_first_look_misses_are_found_and_a_refusal_of_robots_is_none() {
    let site = Site::new(|request| {
        match &*request.path {
        "/" => Reply::html(
            "<link rel=stylesheet href=/app/gone.css><a href=/app/terms.pdf></a><a href='http://[a/'></a><a href=htp://a></a>
             <a href=/later></a><a href=/999></a><a href=/challenge></a><a href=/busy></a><a href=/redirects></a><a href=/file></a>
             <img src=/garbled.png><picture><source media=print srcset='/1x.png, /2x.png 2x'></picture><video preload=none src=/film></video>
             <svg><a xlink:href=/drawn></a></svg><a href=/app/next.js></a><a href=/help/how-to-log-out-everywhere>Log out of all your devices</a>
             <div style=height:20000px></div><img loading=lazy src=/lazy.png><div style=height:5000px></div><img data-src=/seen.png>
             <script>new IntersectionObserver(([{ isIntersecting, target }]) => isIntersecting && (target.src = target.dataset.src))
               .observe(document.querySelector('[data-src]'))</script>",
        ),
        "/later" => Reply::html("<meta http-equiv=refresh content=\"600; URL='/behind'\">"),
        "/999" => Reply::text("").status(999),
        "/challenge" => Reply::html("wait").status(403).header("cf-mitigated", "challenge"),
        "/busy" => Reply::text("later").status(429),
        "/garbled.png" => Reply::new("image/png", "no picture"),
        "/file" => Reply::new("application/zip", "PK"),
        path if path.starts_with("/app/") => Reply::html("<div id=root></div>"),
        _ => Reply::not_found(),
    }
    });
    let expected = [
        "broken-link /1x.png",
        "broken-link /2x.png",
        "broken-link /app/terms.pdf",
        "broken-link /behind",
        "broken-link /drawn",
        "broken-link /film",
        "broken-link /help/how-to-log-out-everywhere",
        "broken-link /redirects",
        "broken-link htp://a",
        "broken-link http://[a/",
        "broken-resource /app/gone.css",
        "broken-resource /garbled.png",
        "broken-resource /lazy.png",
        "broken-resource /seen.png",
        "unchecked /999",
        "unchecked /busy",
        "unchecked /challenge",
    ];
    let mut found = findings(&site, &[], &Case::new(), 1);
    found.sort();
    assert_eq!(found, expected);
}

#[test]
fn a_check_never_signs_out_and_fails_if_it_is_signed_out_or_saw_nothing() {
    let site = Site::new(|request| match (&*request.path, request.header("cookie")) {
        ("/", _) => Reply::html(
            "<a href=/Account/LogOff></a><a href=/bye>Sign out</a><a href=/orders></a><a href=/blog-outline></a>",
        ),
        ("/login" | "/blog-outline", _) | (_, "id=good") => Reply::html("<p>"),
        _ => Reply::redirect("/login"),
    });
    let case = Case::new();
    let profile = |value| {
        let cookie = json!({ "name": "id", "value": value, "domain": "127.0.0.1", "path": "/" });
        case.file("me.json", json!({ "cookies": [cookie], "origins": [] }).to_string())
    };
    let skipped = ["unchecked /Account/LogOff", "unchecked /bye"];
    assert_eq!(findings(&site, &["--profile", &profile("good")], &case, 0), skipped);
    assert_eq!(
        findings(&site, &["--profile", &profile("stale")], &case, 1),
        ["signed-out /orders", skipped[0], skipped[1]]
    );
    assert_eq!(findings(&site, &[], &case, 0), [skipped[0], skipped[1], "unchecked /orders"]);
    assert!(!site.hits().iter().any(|hit| hit == "/bye" || hit == "/Account/LogOff"));
    assert_eq!(findings(&Site::new(|_| Reply::text("").status(999)), &[], &case, 1), ["unchecked /"]);
}
