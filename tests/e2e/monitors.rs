//! Monitors, through the HTTP API and the settings file.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, Client, FETCH, Receiver, Shop, Site, assert_contains, until};

const ALL: &str = "/api/v1/monitors";

/// Gives the monitor once its latest turn began after `since`, and has ended.
fn after(api: &Client, name: &str, since: &Value) -> Value {
    let mut monitor = Value::Null;
    until("a turn", || {
        monitor = api.get(&format!("{ALL}/{name}")).expect(200);
        monitor["turns"][0]["endedAt"].is_u64() && monitor["turns"][0]["startedAt"] != *since
    });
    monitor
}

fn make(api: &Client, mut definition: Value) -> Value {
    definition["every"] = "1d".into();
    let made = api.post(ALL, definition).expect(201);
    after(api, made["name"].as_str().unwrap(), &Value::Null)
}

fn turn(api: &Client, name: &str) -> Value {
    let last = after(api, name, &Value::Null)["turns"][0]["startedAt"].take();
    api.post(&format!("{ALL}/{name}/run"), json!({})).expect(202);
    after(api, name, &last)
}

fn types(notices: &[Value]) -> Vec<&str> {
    notices.iter().map(|notice| notice["type"].as_str().unwrap().trim_start_matches("monitor.")).collect()
}

#[test]
fn only_a_real_change_is_one_and_each_state_is_told_once() {
    let (case, shop, hook) =
        (Case::new(), Shop::new(json!({ "a": Shop::priced(&[("1", "5")]) })), Receiver::failing(0));
    let (_server, api) = case.serve(&["--allow", &shop.site.origin, "--allow", &hook.site.origin, "--retries", "0"]);
    let definition = json!({ "name": "m", "script": Shop::READ, "url": shop.site.url("/a"), "key": "sku", "notify": hook.url(), "keep": 2 });
    assert_eq!(make(&api, definition)["state"], "up");
    for (rows, error) in [
        (json!([]), "allowEmpty"),
        (json!(null), "HTTP 500"),
        (Shop::priced(&[("1", "5"), ("1", "6")]), r#"two rows have the key {"sku":"1"}"#),
    ] {
        shop.set("a", rows);
        let monitor = turn(&api, "m");
        assert_eq!(monitor["state"], "down");
        assert_contains(monitor["error"].as_str().unwrap(), error);
    }
    shop.set("a", Shop::priced(&[("1", "@here")]));
    turn(&api, "m");
    let notices = hook.notices(3);
    assert_eq!(types(&notices), ["failed", "recovered", "changed"]);
    assert_eq!(notices[2]["text"], "m has 1 changed: 1 price 5 → ＠here");
    assert_eq!(api.get(&format!("{ALL}/m/changes")).expect(200)["changes"][0]["after"]["price"], "@here");
    until("old turns to go", || case.cli(&["runs", "--json"]).records().len() == 2);

    // Rows of another script are not compared with those of the first.
    let last = turn(&api, "m")["turns"][0]["startedAt"].take();
    api.send("PUT", &format!("{ALL}/m"), r#"{ "script": "return { sku: 2 }" }"#).expect(200);
    assert_eq!(after(&api, "m", &last)["turns"][0]["changes"], 0);
    api.send("DELETE", &format!("{ALL}/m"), "").expect(200);
    until("its runs to go", || case.cli(&["runs", "--json"]).records().is_empty());
    assert_eq!(hook.notices(3).len(), 3);
}

#[test]
fn a_kill_loses_neither_a_turn_nor_a_notice() {
    let (case, site, hook) = (Case::new(), Site::echo_stalling_once_at("/0"), Receiver::failing(usize::MAX));
    let serve = || case.serve(&["--allow", &site.origin, "--allow", &hook.site.origin, "--retries", "0"]);
    let (server, api) = serve();
    let script = format!("{}; throw new Error('broken')", FETCH.split("; ").next().unwrap());
    api.post(
        ALL,
        json!({ "name": "m", "every": "1d", "script": script, "url": site.url("/0"), "notify": [hook.url()] }),
    )
    .expect(201);
    site.wait_for("/0");
    server.signal(Signal::KILL);
    server.finish();

    let (server, api) = serve();
    until("a first try", || api.get(&format!("{ALL}/m")).expect(200)["undelivered"][0]["error"] == "HTTP 503");
    server.signal(Signal::KILL);
    server.finish();
    hook.recover();
    let (_server, api) = serve();
    assert_eq!(types(&hook.notices(1)), ["failed"]);
    let tries = hook.site.requests();
    assert!(tries.iter().all(|one| one.header("webhook-id") == tries[0].header("webhook-id")));
    assert_eq!(after(&api, "m", &Value::Null)["turns"].as_array().unwrap().len(), 1);
    until("the metric", || api.get("/metrics").text().contains("tabwarden_monitor_up{monitor=\"m\"} 0"));
}

#[test]
fn a_service_specs_and_a_check_are_monitored_too() {
    let (case, site) = (Case::new(), Site::pages(&[("/", "<title>Shop</title><a href=/gone>Gone</a>")]));
    case.file("passwords.js", "export default 'the server’s own'");
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    api.post(
        "/api/v1/services",
        json!({ "name": "title", "script": "return page.title()", "targetUrl": site.url("/") }),
    )
    .expect(201);
    let monitor = make(&api, json!({ "name": "service", "service": "title" }));
    assert_eq!(api.ended(monitor["turns"][0]["runId"].as_str().unwrap(), "result"), json!(["Shop"]));

    assert_contains(&make(&api, json!({ "name": "check", "check": site.url("/") }))["error"], "broken-link");
    let spec = |name: &str, first: &str, title: &str| {
        let text = format!("import {{ test, expect }} from '@playwright/test'; {first}
            test('home', async ({{ page }}) => {{ await page.goto('/'); expect(await page.title()).toBe('{title}'); }});");
        make(&api, json!({ "name": name, "url": site.url("/"), "specs": { "home.spec.ts": text } }))
    };
    assert_eq!(spec("right", "", "Shop")["error"], Value::Null);
    assert_contains(&spec("wrong", "", "Other")["error"], "home.spec.ts:2 › home");
    // The data folder lies in the server's working folder, which a caller's specs must not reach.
    assert_contains(&spec("prying", "import '../../../../passwords.js';", "Shop")["error"], "outside");
}

#[test]
fn a_monitor_belongs_to_its_key_and_stops_with_it() {
    let case = Case::new();
    let [ada, bo] =
        ["ada", "bo"].map(|name| case.cli(&["keys", "create", name]).expect_code(0).stdout.trim().to_owned());
    let (_server, admin) = case.serve(&[]);
    let [ada, bo] = [ada, bo].map(|key| Client::new(&admin.origin).with("x-api-key", &key));
    make(&ada, json!({ "name": "m", "script": "return 1" }));
    bo.get(&format!("{ALL}/m")).expect(404);
    assert_eq!(bo.get(ALL).expect(200)["monitors"], json!([]));
    for (field, value) in [("notify", "http://127.0.0.2:9/"), ("url", "http://127.0.0.2:9/"), ("script", "return (")] {
        let mut definition = json!({ "name": "other", "every": "1h", "script": "return 1" });
        definition[field] = value.into();
        bo.post(ALL, definition).expect(400);
    }
    case.cli(&["keys", "revoke", "ada"]).expect_code(0);
    assert_contains(&turn(&admin, "m")["error"], "revoked");
}

#[test]
fn the_settings_file_has_monitors_whose_history_outlives_their_tables() {
    let (case, hook) = (Case::new(), Receiver::failing(0));
    case.file("own/prices.js", "throw new Error(input.sku)");
    case.file("own/skus.csv", "sku;size\nmug;1\n");
    let table = format!(
        "[monitor.prices]\nscript = 'prices.js'\ninputs = 'skus.csv'\nevery = '1d'\nmax_failed = '0%'\nnotify = '{}'",
        hook.url()
    );
    case.file("tabwarden.toml", &table);
    assert_contains(case.cli(&["serve"]).expect_code(2).stderr, "sets monitor");
    case.file("tabwarden.toml", "");
    let settings = case.file("own/server.toml", table);
    for (arguments, state) in
        [(&["--config", &*settings][..], "down"), (&[], "paused"), (&["--config", &settings], "down")]
    {
        let (server, api) = case.serve(arguments);
        let monitor = after(&api, "prices", &Value::Null);
        assert_eq!((&monitor["state"], monitor["turns"].as_array().unwrap().len()), (&json!(state), 1));
        api.send("PUT", &format!("{ALL}/prices"), r#"{ "every": "1h" }"#).expect(409);
        assert_contains(&hook.notices(1)[0]["data"]["error"], "mug");
        server.signal(Signal::TERM);
        server.finish();
    }
}

#[test]
fn a_server_that_cannot_start_a_browser_has_its_monitors_down() {
    let (case, site) = (Case::new(), Site::echo());
    let (_server, api) = case.serve(&["--allow", &site.origin, "--browser", "/no/such/browser"]);
    let monitor = make(&api, json!({ "name": "m", "script": "return page.title()", "url": site.url("/") }));
    assert_contains(&monitor["error"], "/no/such/browser");
}
