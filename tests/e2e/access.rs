//! Who may ask what of a server: keys, their roles, pages in a browser, scripts, and callers' options.

use std::fs;

use serde_json::json;

use crate::harness::{Case, Client, FETCH, Site, assert_contains, until};

#[test]
fn a_key_sees_only_what_its_role_and_name_allow_until_it_is_revoked() {
    let case = Case::new();
    let (_server, main) = case.serve(&[]);
    let create = |name, role| case.cli(&["keys", "create", name, "--role", role]).expect_code(0).stdout;
    let keys = [create("ada", "user"), create("bob", "user"), create("watch", "metrics")];
    let anyone = Client::new(&main.origin);
    let [ada, bob, watch] = keys.each_ref().map(|key| anyone.with("authorization", &format!("Bearer {}", key.trim())));
    let run = ada.submit(json!({ "script": "return 1" }));
    let (job, run) = (format!("/api/v1/jobs/{run}-0"), format!("/api/v1/runs/{run}"));

    let callers = [&main, &ada, &bob, &watch, &anyone, &anyone.with("x-api-key", "wrong")];
    for (path, statuses) in [
        (&*run, [200, 200, 404, 403, 401, 401]),
        (&job, [200, 200, 404, 403, 401, 401]),
        ("/metrics", [200, 403, 403, 200, 401, 401]),
        ("/%6detrics", [200, 403, 403, 200, 401, 401]),
        ("/dashboard/runs", [200, 403, 403, 403, 401, 401]),
        ("/health", [200; 6]),
    ] {
        assert_eq!(callers.map(|caller| caller.get(path).status), statuses, "{path}");
    }
    let session = ada.post("/api/v1/sessions", json!({})).expect(201);
    bob.send("DELETE", &format!("/api/v1/sessions/{}", session["sessionId"].as_str().unwrap()), "").expect(404);

    let stored = ["data/store.db", "data/store.db-wal"].map(|name| fs::read(case.path(name)).unwrap()).concat();
    assert!(!String::from_utf8_lossy(&stored).contains(keys[0].trim()));
    case.cli(&["keys", "revoke", "ada"]).expect_code(0);
    ada.get(&run).expect(401);
}

#[test]
fn with_no_key_set_it_makes_one_and_keeps_it() {
    let case = Case::new();
    let start = || {
        let server = case.start(&["serve", "--listen", "127.0.0.1:0"]);
        until("the server's address", || server.stdout().ends_with('\n'));
        let client = Client::new(server.stdout().trim());
        (server, client)
    };
    let (first, _) = start();
    until("the key", || first.stderr().contains("tw_"));
    let key = first.stderr().split_whitespace().find(|word| word.starts_with("tw_")).unwrap().to_owned();
    drop(first);
    let (_second, anyone) = start();
    anyone.get("/api/v1/services").expect(401);
    anyone.with("x-api-key", &key).get("/api/v1/services").expect(200);
}

#[test]
fn neither_another_sites_page_nor_a_script_can_call_it() {
    let case = Case::new();
    let (_server, api) = case.serve(&["--allow", "127.0.0.1", "--host", "tabs.example"]);
    for (header, value, status) in [
        ("host", "rebound.example", 403),
        ("host", "tabs.example", 200),
        ("origin", "https://other.example", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
        ("origin", &api.origin, 200),
    ] {
        assert_eq!(api.with(header, value).get("/api/v1/services").status, status, "{header}: {value}");
    }
    let run = api.submit(json!({ "script": FETCH, "inputs": [{ "url": format!("{}/health", api.origin) }] }));
    assert_eq!(api.ended(&run, "errorCode"), json!(["NET_DENIED"]));
}

#[test]
fn a_callers_options_narrow_and_never_widen() {
    let (case, allowed, other) = (Case::new(), Site::echo(), Site::echo());
    let (_server, api) = case.serve(&["--allow", &allowed.origin, "--timeout", "60s"]);
    let batch =
        |site: &Site, options| json!({ "script": FETCH, "inputs": [{ "url": site.url("/") }], "options": options });
    let narrowed = api.submit(batch(&allowed, json!({ "deny": [allowed.origin] })));
    assert_eq!(api.ended(&narrowed, "errorCode"), json!(["NET_DENIED"]));

    for (options, named) in [
        (json!({ "timeout": "61s" }), "timeout"),
        (json!({ "limits": { "heap_bytes": "1GiB" } }), "heap_bytes"),
        (json!({ "profile": "state.json" }), "profile"),
    ] {
        assert_contains(&api.post("/api/v1/runs", batch(&allowed, options)).expect(400)["error"], named);
    }
    let widened = api.submit(batch(&other, json!({ "allow": [other.origin] })));
    assert_eq!(api.ended(&widened, "errorCode"), json!(["NET_DENIED"]));
    assert_eq!(allowed.connections() + other.connections(), 0);
}
