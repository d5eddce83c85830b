//! Kept and shared sessions: their sign-in, and what becomes of them when their browser dies.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, Client, Process, Reply, Running, Site, assert_contains, descendants, kill, until};

/// `/in` signs in, and every page shows who has.
fn members_site() -> Site {
    Site::new(|request| match &*request.path {
        "/in" => Reply::html("<script>localStorage.token = 't'</script>").header("set-cookie", "sid=1"),
        _ => Reply::html(format!("<title>{}</title>", request.header("cookie"))),
    })
}

fn open_session(api: &Client) -> impl Fn(&str) -> Value {
    let id = api.post("/api/v1/sessions", json!({})).expect(201)["sessionId"].as_str().unwrap().to_owned();
    move |script| api.post(&format!("/api/v1/sessions/{id}/run"), json!({ "script": script })).expect(200)
}

fn kill_browsers(running: &Running) {
    let browsers = || descendants(running.id()).into_iter().filter(Process::is_browser).map(|browser| browser.id);
    let killed: Vec<_> = browsers().inspect(|id| kill(*id, Signal::KILL)).collect();
    assert!(!killed.is_empty());
    until("the browsers to end", || !browsers().any(|id| killed.contains(&id)));
}

#[test]
fn a_server_signs_in_once_for_all_its_runs_and_never_in_a_kept_sessions_tab() {
    let (case, site) = (Case::new(), members_site());
    let setup = case.script(&format!("await page.goto('{}')", site.url("/in")));
    let (_server, api) = case.serve(&["--allow", &site.origin, "--setup", &setup]);
    let run = open_session(&api);
    run(&format!("await page.goto('{}')", site.url("/a")));
    assert_eq!(run("return [await page.title(), page.url()]")["result"], json!(["sid=1", site.url("/a")]));
    for _ in 0..2 {
        let batch = api.submit(json!({ "script": "return page.title()", "inputs": [{ "url": site.url("/b") }] }));
        assert_eq!(api.ended(&batch, "result"), json!(["sid=1"]));
    }
    assert_eq!(site.hits(), ["/in", "/a", "/b", "/b"]);
}

#[test]
fn a_kept_session_whose_browser_died_fails_its_scripts_and_they_cannot_be_run_again() {
    let (case, site) = (Case::new(), members_site());
    let (server, api) = case.serve(&["--allow", &site.origin]);
    let run = open_session(&api);
    assert_eq!(run(&format!("await page.goto('{}')", site.url("/in")))["status"], "completed");
    kill_browsers(&server);
    let reading = format!("await page.goto('{}'); return page.title()", site.url("/who"));
    assert_eq!(run(&reading)["status"], "failed");
    let lost = run(&reading);
    assert_eq!(lost["errorCode"], "SESSION_LOST");

    let stored = lost["id"].as_str().unwrap().split('-').next().unwrap();
    assert_contains(
        &api.post(&format!("/dashboard/runs/{stored}/retry"), json!({})).expect(409)["error"],
        "kept session",
    );
    assert_eq!(open_session(&api)(&reading)["status"], "completed");
    drop(server);
    assert_contains(case.cli(&["resume", stored, "--retry-failed"]).expect_code(2).stderr, "kept session");
    assert_eq!(site.hits(), ["/in", "/who"]);
}

#[test]
fn a_shared_run_stays_signed_in_when_its_browser_dies() {
    let (case, site, stalling) = (Case::new(), members_site(), Site::echo_stalling_once_at("/wait"));
    let script = "await page.title(); if (input.waits) await sys.fetch({ url: input.waits });
                  return [await page.title(), await page.evaluate(() => localStorage.token)]";
    let rows = case.rows([
        json!({ "url": site.url("/in") }),
        json!({ "url": site.url("/a"), "waits": stalling.url("/wait") }),
        json!({ "url": site.url("/b") }),
    ]);
    let options = ["-i", &rows, "-j1", "--isolation", "shared", "--allow", &site.origin, "--allow", &stalling.origin];
    let running = case.start_run(script, &[&options[..], &["--retries", "1"]].concat());
    stalling.wait_for("/wait");
    kill_browsers(&running);
    assert_eq!(running.finish().outcomes(), json!([["", "t"], ["sid=1", "t"], ["sid=1", "t"]]));
}
