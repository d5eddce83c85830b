//! The dashboard, as another tabwarden sees it in a real browser.

use serde_json::json;

use crate::harness::{Case, Client, Reply, Site, assert_contains, until};

/// Its text and its markup would each call home, if the dashboard let them.
fn hostile_site() -> Site {
    Site::new(|request| match &*request.path {
        "/never" => Reply::stall_after(""),
        path => {
            let home = format!("http://{}/home", request.header("host"));
            let only_elsewhere = format!("if (location.pathname !== '{path}') fetch('{home}')");
            Reply::html(format!("<h1>&lt;img src={home}&gt; {path}</h1><script>{only_elsewhere}</script>"))
        }
    })
}

const SCRAPE: &str = "const title = await $extract('h1');
if (input.url.endsWith('/2')) throw new Error(title);
return { title };";

fn visit(script: &str, api: &Client, site: &Site) {
    let key = format!("key={}", Case::KEY);
    let arguments = ["--url", &api.origin, "--allow", &site.origin, "--set", &key, "--accept-status", "401"];
    assert_eq!(Case::new().result(script, &arguments), json!({ "errors": [] }));
    assert!(!site.hits().contains(&"/home".to_owned()));
}

#[test]
fn a_failure_is_two_clicks_away_and_nothing_of_its_page_runs() {
    let (case, site) = (Case::new(), hostile_site());
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    let inputs = [0, 1, 2].map(|n| json!({ "url": site.url(&format!("/{n}")) }));
    api.ended(&api.submit(json!({ "name": "nightly", "script": SCRAPE, "inputs": inputs })), "status");
    visit(include_str!("dashboard/failure.js"), &api, &site);
}

#[test]
fn a_running_session_is_watched_and_its_run_cancelled() {
    let (case, site) = (Case::new(), hostile_site());
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    let inputs = [json!({ "url": site.url("/0") })];
    let run =
        api.submit(json!({ "name": "stuck", "script": "await $wait('h1'); await sleep(100_000)", "inputs": inputs }));
    visit(include_str!("dashboard/live.js"), &api, &site);
    assert_eq!(api.ended(&run, "status"), json!(["cancelled"]));
}

#[test]
fn a_run_serves_its_own_dashboard_behind_a_key() {
    let (case, site) = (Case::new(), hostile_site());
    let running = case.start_run("await sys.fetch({ url: input.url })", &["--url", &site.url("/never"), "--dashboard"]);
    until("the dashboard", || running.stderr().contains("#key="));
    let said = running.stderr();
    let (origin, key) = said.split_whitespace().find_map(|word| word.split_once("/#key=")).unwrap();
    Client::new(origin).get("/dashboard/runs").expect(401);
    assert_eq!(Client::new(origin).with("x-api-key", key).get("/dashboard/runs").expect(200)[0]["counts"]["total"], 1);
}

#[test]
fn a_failed_job_says_how_to_get_its_trace_which_needs_no_server() {
    let (case, site) = (Case::new(), hostile_site());
    let said = case.run(SCRAPE, &["--url", &site.url("/2")]).expect_code(1).stderr;
    let command = said.split('`').find(|part| part.starts_with("tabwarden trace")).unwrap();
    case.cli(&command.split(' ').skip(1).collect::<Vec<_>>()).expect_code(0);
    let page = case.read("trace.html");
    let shelf = Site::new(move |_| Reply::new("text/html", page.as_str()));
    let reading = "await page.getByAltText('The page at the failure').waitFor(); return $extract('.blamed')";
    assert_contains(
        case.result(reading, &["--url", &shelf.url("/"), "--allow", &site.origin]),
        "throw new Error(title)",
    );
    assert_eq!((shelf.hits().len(), site.hits().len()), (1, 1));
}
