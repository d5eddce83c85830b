//! Waiting for a run over HTTP, retrying it and deleting it, and scripts of several files.

use serde_json::json;

use crate::harness::{Case, Gate, Reply, Site, assert_contains};

#[test]
fn a_run_of_several_files_is_awaited_retried_and_deleted() {
    let (case, gate, asked) = (Case::new(), Gate::default(), Gate::default());
    let held = gate.clone();
    let site = Site::new(move |_| {
        held.wait_for(1);
        if asked.arrive() == 1 { Reply::not_found() } else { Reply::text("7") }
    });
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    let script = "import { read } from './lib/read'; await fs.writeFile('/artifacts/a', 'a'); return [{ n: await read(input.url) }]";
    let files = json!({ "./lib/read.ts": "import by from '../by.json'; export const read = async (url: string) => by * +(await sys.fetch({ url })).text", "by.json": "6" });
    let id = api.submit(json!({ "script": script, "files": files, "inputs": [{ "url": site.origin }] }));
    let at = |path: &str| format!("/api/v1/runs/{id}{path}");
    assert_eq!(api.get(&at("/wait?timeout=0.05")).expect(200)["timedOut"], true);
    assert_contains(api.send("DELETE", &at(""), "").expect(409), "cancel it first");
    gate.arrive();
    assert_eq!(api.get(&at("/wait")).expect(200)["status"], "failed");
    assert_eq!(api.send("POST", &at("/retry"), "").expect(200)["counts"]["failed"], 0);
    assert_eq!(api.get(&at("/wait")).expect(200)["status"], "completed");
    assert_eq!(api.get(&at("/results?rows=true&columns=n")).text(), "{\"n\":42}\n");
    assert!(api.get(&at("/results?format=db")).body.starts_with(b"SQLite format 3"));

    let stranger = api.with("x-api-key", case.cli(&["keys", "create", "other"]).expect_code(0).stdout.trim());
    for (method, path) in [("GET", "/wait"), ("POST", "/retry"), ("DELETE", "")] {
        stranger.send(method, &at(path), "").expect(404);
    }
    api.send("DELETE", &at(""), "").expect(200);
    api.get(&at("")).expect(404);
    assert!(!case.path(&format!("data/artifacts/{id}")).exists());

    for (files, expected) in [(json!({ "../a.js": "" }), "below the script"), (json!({}), "lib/read")] {
        assert_contains(api.post("/api/v1/runs", json!({ "script": script, "files": files })).expect(400), expected);
    }
    let clashing = json!({ "script": "return 1", "options": { "cache": "1h", "engine": "lightpanda" } });
    assert_contains(api.post("/api/v1/runs", clashing).expect(400), "--cache");
}
