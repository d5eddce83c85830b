//! `tabwarden check`.

use serde_json::{Value, json};

use crate::harness::{Case, Reply, Site};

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
