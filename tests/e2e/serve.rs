//! `serve`: batches, services, sessions, load and restarts.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, Client, FETCH, Gate, Reply, Site, assert_contains, paths, until};

fn fetches(site: &Site, count: usize) -> Value {
    let inputs: Vec<_> = (0..count).map(|n| json!({ "url": site.url(&format!("/{n}")) })).collect();
    json!({ "script": FETCH, "inputs": inputs })
}

/// It answers once the test has opened the gate.
fn gated_site() -> (Site, Gate) {
    let gate = Gate::default();
    let held = gate.clone();
    let site = Site::new(move |request| {
        held.wait_for(1);
        Reply::text(request.target.as_str())
    });
    (site, gate)
}

#[test]
fn a_batch_is_followed_and_exported_and_a_repeated_request_is_the_same_run() {
    let (case, (site, gate)) = (Case::new(), gated_site());
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    let repeating = api.with("idempotency-key", "once");
    let run = repeating.submit(fetches(&site, 3));
    assert_eq!(repeating.submit(fetches(&site, 3)), run);
    assert_contains(&repeating.post("/api/v1/runs", fetches(&site, 4)).expect(409)["error"], "Idempotency-Key");

    let (head, events) = api.open("GET", &format!("/api/v1/runs/{run}/events"), "");
    gate.arrive();
    let events = String::from_utf8(Client::read_body(&head, events)).unwrap();
    assert_eq!((events.matches("event: job\n").count(), events.matches("event: end\n").count()), (3, 1), "{events}");
    assert_eq!(api.ended(&run, "result"), paths(3));
    assert_contains(api.get(&format!("/api/v1/runs/{run}/results?format=csv")).text(), &site.url("/2,/2,"));
}

#[test]
fn an_artifact_is_served_as_a_download_and_no_other_file_is() {
    let case = Case::new();
    let (_server, api) = case.serve(&[]);
    let run = api.submit(json!({ "script": "await fs.writeFile('/artifacts/a/b.html', '<script>1</script>')" }));
    assert_eq!(api.ended(&run, "status"), json!(["completed"]));
    let saved = api.get(&format!("/api/v1/jobs/{run}-0/artifacts/a/b.html"));
    assert_eq!(saved.text(), "<script>1</script>");
    assert_contains(saved.head, "content-disposition: attachment");
    api.get(&format!("/api/v1/jobs/{run}-0/artifacts/..%2F..%2F..%2Fstore.db")).expect(404);
}

#[test]
fn a_service_file_is_served_and_each_edit_is_a_version() {
    let case = Case::new();
    case.file("services/double.js", "return input.n * 2");
    let (server, api) = case.serve(&["--services", "services"]);
    assert_eq!(api.call("double", json!({ "n": 4 }))["result"], 8);
    assert_contains(api.get("/api/v1/services/double/docs").text(), "/api/v1/services/double/execute");

    case.file("services/double.js", "return input.n * (");
    until("the warning", || server.stderr().contains("any earlier version stays in use"));
    assert_eq!(api.call("double", json!({ "n": 5 }))["result"], 10);

    case.file("services/double.js", "return input.n * 200");
    until("the edit", || api.get("/api/v1/services").expect(200)["services"][0]["version"] != 1);
    assert_eq!(api.call("double", json!({ "n": 1 }))["result"], 200);
    api.post("/api/v1/services/double/versions/1/restore", json!({})).expect(201);
    assert_eq!(api.call("double", json!({ "n": 1 }))["result"], 2);
}

#[test]
fn a_session_keeps_its_tab_and_cookies_until_it_is_ended_or_idle() {
    let (case, site) = (Case::new(), Site::pages(&[("/", "<input>")]));
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    let open = |api: &Client| {
        let opened = api.post("/api/v1/sessions", json!({})).expect(201);
        format!("/api/v1/sessions/{}", opened["sessionId"].as_str().unwrap())
    };
    let run = |session: &str, script: &str, input: Value| {
        api.post(&format!("{session}/run"), json!({ "script": script, "input": input }))
    };
    let (one, other, on_page) = (open(&api), open(&api), json!({ "url": site.url("/") }));
    let typing = "await page.fill('input', 'kept'); await page.evaluate(() => document.cookie = 'a=1')";
    assert_eq!(run(&one, typing, on_page.clone()).expect(200)["status"], "completed");
    let reading = "return [await page.inputValue('input'), await page.evaluate(() => document.cookie)]";
    assert_eq!(run(&one, reading, json!({})).expect(200)["result"], json!(["kept", "a=1"]));
    assert_eq!(run(&other, reading, on_page).expect(200)["result"], json!(["", ""]));
    api.send("DELETE", &one, "").expect(200);
    run(&one, reading, json!({})).expect(404);

    let case = Case::new();
    let (_server, api) = case.serve(&["--limit", "session_idle_ms=1", "--limit", "sessions=1"]);
    let idle = open(&api);
    until("its place to be free", || api.post("/api/v1/sessions", json!({})).status == 201);
    assert_contains(&api.send("DELETE", &idle, "").expect(404)["error"], "expired");
}

#[test]
fn past_its_limits_it_refuses_and_a_cancelled_run_makes_room() {
    let (case, (site, gate)) = (Case::new(), gated_site());
    let limits = ["--limit", "queued_jobs=5", "--limit", "request_bytes=2000"];
    let (_server, api) = case.serve(&[&["--allow", &site.origin, "-j1"], &limits[..]].concat());
    let long = api.post("/api/v1/runs", json!({ "script": " ".repeat(2000) }));
    assert_contains(&long.expect(413)["error"], "request_bytes");
    api.post("/api/v1/runs", fetches(&site, 6)).expect(413);
    let run = api.submit(fetches(&site, 4));
    let full = api.post("/api/v1/runs", fetches(&site, 2));
    assert_contains(&full.expect(429)["error"], "queued_jobs");
    assert_contains(full.head, "retry-after:");

    site.wait_for("/0");
    api.post(&format!("/api/v1/runs/{run}/cancel"), json!({})).expect(200);
    assert_eq!(api.ended(&run, "status"), json!(vec!["cancelled"; 4]));
    gate.arrive();
    assert_eq!(api.ended(&api.submit(fetches(&site, 2)), "result"), paths(2));
}

#[test]
fn a_small_job_does_not_wait_behind_another_keys_batch() {
    let (case, (site, gate)) = (Case::new(), gated_site());
    let (_server, api) = case.serve(&["--allow", &site.origin, "-j1"]);
    let other = api.with("x-api-key", case.cli(&["keys", "create", "small"]).stdout.trim());
    let large = api.submit(fetches(&site, 20));
    site.wait_for("/0");
    let input = json!({ "url": site.url("/small") });
    let small = other.submit(json!({ "script": FETCH, "inputs": [input, input] }));
    // A command is answered once its run is open and in line.
    other.post(&format!("/api/v1/jobs/{small}-1/cancel"), json!({})).expect(200);
    gate.arrive();
    assert_eq!(api.ended(&large, "result"), paths(20));
    // The batch has waited longer for the first free slot, and the small job for the second.
    assert_eq!(site.hits()[..3], ["/0", "/1", "/small"]);
}

#[test]
fn what_was_acknowledged_is_run_after_a_kill() {
    let (case, site) = (Case::new(), Site::echo_stalling_once_at("/3"));
    let (server, api) = case.serve(&["--allow", &site.origin, "-j1"]);
    let run = api.submit(fetches(&site, 8));
    site.wait_for("/3");
    drop(server);
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    assert_eq!(api.ended(&run, "result"), paths(8));
}

#[test]
fn sigterm_lets_running_jobs_end_and_leaves_the_rest_queued() {
    let (case, (site, gate)) = (Case::new(), gated_site());
    let (server, api) = case.serve(&["--allow", &site.origin, "-j1", "--drain", "80s"]);
    let run = api.submit(fetches(&site, 3));
    site.wait_for("/0");
    server.signal(Signal::TERM);
    until("the draining", || api.get("/ready").status == 503);
    api.post("/api/v1/runs", fetches(&site, 1)).expect(503);
    gate.arrive();
    server.finish().expect_code(0);
    assert_eq!(case.cli(&["export", &run]).field("status"), json!(["completed", "queued", "queued"]));

    let (_server, api) = case.serve(&["--allow", &site.origin]);
    assert_eq!(api.ended(&run, "attempts"), json!([1, 1, 1]));
}

#[test]
fn results_can_be_selected_and_no_parameter_is_ignored() {
    let case = Case::new();
    let (_server, api) = case.serve(&[]);
    let inputs: Vec<_> = (0..6).map(|n| json!({ "n": n })).collect();
    let run = api
        .submit(json!({ "script": "if (input.n % 2) throw 'odd'; return { twice: input.n * 2 }", "inputs": inputs }));
    api.ended(&run, "status");
    let results = |query: &str| api.get(&format!("/api/v1/runs/{run}/results?{query}"));
    assert_eq!(
        results("format=csv&columns=twice,n&status=completed&offset=1&limit=1").text(),
        "\u{feff}twice,n\n4,2\n"
    );
    assert_eq!(results("status=failed").text().lines().count(), 3);
    assert_eq!(results("format=json&offset=6").expect(200), json!([]));
    for (query, named) in
        [("limt=1", "limt"), ("columns=n", "format=csv"), ("format=csv&columns=twise", "twise"), ("status=ok", "ok")]
    {
        assert_contains(&results(query).expect(400)["error"], named);
    }
    assert_contains(&api.get("/api/v1/runs?status=failed").expect(400)["error"], "`status`");
    assert_contains(&api.get(&format!("/api/v1/jobs/{run}-0/artifacts/a?b=1")).expect(400)["error"], "`b`");
    api.get(&format!("/api/v1/jobs/{run}-0/wait?timeout=soon")).expect(400);
    assert_contains(&api.post("/api/v1/services/any/execute", json!({ "url": "x" })).expect(400)["error"], "`url`");
}
