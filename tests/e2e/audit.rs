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
