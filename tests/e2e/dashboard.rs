//! The dashboard, as another tabwarden sees it in a real browser.

use serde_json::json;

use crate::harness::{Case, Client, Reply, Running, Site, assert_contains, until};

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

fn visit_with(script: &str, key: &str, origin: &str, site: &Site) {
    let (key, other) = (format!("key={key}"), format!("site={}", site.origin));
    let arguments =
        ["--url", origin, "--allow", &site.origin, "--set", &key, "--set", &other, "--accept-status", "401"];
    let script = format!("{}{script}\nreturn {{ errors }};", include_str!("dashboard/prelude.js"));
    assert_eq!(Case::new().result(&script, &arguments), json!({ "errors": [] }));
    assert!(!site.hits().contains(&"/home".to_owned()));
}

fn visit(script: &str, api: &Client, site: &Site) {
    visit_with(script, Case::KEY, &api.origin, site);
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
fn a_run_is_watched_from_job_to_job_and_cancelled() {
    let (case, site) = (Case::new(), hostile_site());
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    let (inputs, script) = ([site.url("/0"), site.url("/1")], "await $wait('h1'); await sleep(100_000)");
    let run = api.submit(json!({ "name": "stuck", "script": script, "inputs": inputs, "options": { "jobs": 1 } }));
    visit(include_str!("dashboard/live.js"), &api, &site);
    assert_eq!(api.ended(&run, "status"), json!(["cancelled", "cancelled"]));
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

#[test]
fn a_job_opens_on_the_line_that_threw_and_the_tab_that_failed() {
    let (case, site) = (Case::new(), hostile_site());
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    visit(include_str!("dashboard/blame.js"), &api, &site);
}

#[test]
fn rows_are_searched_exported_and_clicked_whatever_happens_meanwhile() {
    let (case, site) = (Case::new(), hostile_site());
    let (_server, api) = case.serve(&[]);
    visit(include_str!("dashboard/rows.js"), &api, &site);
}

#[test]
fn a_service_is_run_and_monitored_without_a_terminal() {
    let (case, site) = (Case::new(), hostile_site());
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    visit(include_str!("dashboard/services.js"), &api, &site);
}

#[test]
fn any_key_signs_in_and_a_run_of_the_command_line_is_shown_as_one() {
    let (case, site, key) = (Case::new(), hostile_site(), "a%41^b|{c} d");
    let _run = case.start_run("await sys.fetch({ url: input.url })", &["--url", &site.url("/never")]);
    let server = Running::spawn(case.command(&["serve", "--listen", "127.0.0.1:0"]).env("TABWARDEN_API_KEY", key));
    until("the server's address", || server.stdout().ends_with('\n'));
    visit_with(include_str!("dashboard/elsewhere.js"), key, server.stdout().trim(), &site);
}

#[test]
fn the_dashboard_of_a_command_shows_its_last_counts() {
    let (case, gate) = (Case::new(), crate::harness::Gate::default());
    let site = Site::new(move |request| {
        if request.path == "/go" {
            gate.arrive();
        }
        gate.wait_for(1);
        Reply::text("")
    });
    let running = case
        .start_run("await sys.fetch({ url: input.url, timeoutMs: 90_000 })", &["--url", &site.url("/"), "--dashboard"]);
    until("the dashboard", || running.stderr().contains("#key="));
    let said = running.stderr();
    let (origin, key) = said.split_whitespace().find_map(|word| word.split_once("/#key=")).unwrap();
    visit_with(include_str!("dashboard/ending.js"), key, origin, &site);
}

#[test]
fn the_time_of_a_run_leaves_out_the_wait_for_a_retry() {
    let case = Case::new();
    let (_server, api) = case.serve(&["--retries", "0"]);
    let run = api.submit(json!({ "script": "throw new Error('always')" }));
    api.ended(&run, "status");
    let store = rusqlite::Connection::open(case.path("data/store.db")).unwrap();
    store
        .execute("UPDATE runs SET created_ms = created_ms - 86400000, changed_ms = changed_ms - 86400000", [])
        .unwrap();
    api.post(&format!("/api/v1/runs/{run}/retry"), json!({})).expect(200);
    assert_eq!(api.ended(&run, "attempts"), json!([2]));
    let busy = api.get(&format!("/dashboard/runs/{run}")).expect(200)["run"]["busyMs"].as_u64().unwrap();
    assert!((1..86_400_000).contains(&busy), "{busy}");
}

#[test]
fn a_report_says_when_where_and_what_was_not_reached() {
    let case = Case::new();
    let site = Site::new(|request| match request.path[1..].parse::<u32>() {
        Ok(number) => Reply::html(format!("<a href=/gone>Gone</a><a href=/{}>Next</a>", (number + 1) % 55)),
        Err(_) => Reply::not_found(),
    });
    let sites = case.file("sites.csv", format!("name,url\nOurs,{}\nAway,http://127.0.0.1:9/", site.url("/0")));
    case.cli(&["check", "-i", &sites, "--allow", &site.origin, "--slow", "1m", "--html", "check"]).expect_code(1);
    let spec = "import { test } from '@playwright/test'; test('later', () => test.skip(true, 'not ready'));
        test('endless', () => new Promise(resolve => setTimeout(resolve, 100_000)));";
    case.file("a.spec.js", spec);
    case.cli(&["test", "--global-timeout", "8s", "--html", "test"]).expect_code(1);
    let reports =
        Site::pages(&[("/check", &case.read("check/index.html")), ("/test", &case.read("test/index.html")), ("/", "")]);
    visit_with(include_str!("dashboard/report.js"), "", &reports.origin, &site);
}

#[test]
fn a_script_is_made_by_clicks_and_its_page_survives_a_reload() {
    let table = "<table><tr><td>Mug<td><span><i>$</i><b>5</b>.<i>00</i></span><td>$5.00<tr><td>Pot<td>$9.00<td>$1,207.50<tr><td>Jug<td>$4.00<td>$3.00</table>";
    let site =
        Site::new(move |request| if request.path == "/never" { Reply::stall_after("") } else { Reply::html(table) });
    let case = Case::new();
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    visit(include_str!("dashboard/author.js"), &api, &site);
    case.cli(&["export", "-o", "rows.xlsx", "--numbers", "--columns", "price"]).expect_code(0);
    let sheet =
        calamine::Reader::worksheet_range_at(&mut calamine::open_workbook_auto(case.path("rows.xlsx")).unwrap(), 0);
    assert_eq!(sheet.unwrap().unwrap()[(2, 0)], calamine::Data::Float(1207.5));
}
