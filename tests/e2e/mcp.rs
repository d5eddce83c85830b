//! The MCP tools, over stdio and over HTTP.

use std::{io::Write, process::Stdio};

use serde_json::{Value, json};

use crate::harness::{Case, Client, Running, Site, assert_contains, until};

fn call(id: usize, name: &str, arguments: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": name, "arguments": arguments } })
}

#[test]
fn an_agent_works_in_a_kept_session_over_stdio() {
    let site = Site::pages(&[
        ("/", "<button onclick='this.textContent = `Pressed`'>Press</button>"),
        (
            "/long",
            &format!("<nav>Menu</nav><main>{}</main>", "<h2>Part</h2><p>Some words of the text.</p>".repeat(2000)),
        ),
        ("/tall", "<body style='margin: 0; height: 20000px'>"),
    ]);
    let (case, (stdin, mut requests)) = (Case::new(), std::io::pipe().unwrap());
    let server = Running::spawn(case.command(&["mcp", "--allow", &site.origin]).stdin(Stdio::from(stdin)));
    let mut ask = |message: Value| {
        let earlier = server.stdout().lines().count();
        writeln!(requests, "{message}").unwrap();
        until("an answer", || message["id"].is_null() || server.stdout().lines().count() > earlier);
        serde_json::from_str::<Value>(server.stdout().lines().last().unwrap()).unwrap()["result"].take()
    };
    let client = json!({ "name": "test", "version": "1" });
    let greeting = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    ask(json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": greeting }));
    ask(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));

    let script = "await page.getByRole('button').click(); return 7";
    assert_eq!(
        ask(call(1, "run_script", json!({ "url": site.url("/"), "script": script })))["content"][0]["text"],
        "7"
    );
    assert_contains(ask(call(2, "snapshot", json!({})))["content"][0]["text"].as_str().unwrap(), "button \"Pressed\"");
    assert_eq!(ask(call(3, "screenshot", json!({})))["content"][0]["mimeType"], "image/jpeg");
    let batch = ask(call(4, "run_batch", json!({ "script": "return input.n + 1", "inputs": [{ "n": 41 }] })));
    assert_contains(batch["content"][1]["text"].as_str().unwrap(), "\"result\":42");
    assert_contains(ask(call(5, "reference", json!({}))), "getByRole");
    let refused = ask(call(6, "run_script", json!({ "script": "return fs.readFile('/etc/passwd')" })));
    assert_eq!(refused["isError"], true);
    assert_contains(refused, "FS_DENIED");
    let parts = [json!({ "url": site.url("/long") }), json!({ "part": 2 })]
        .map(|asked| ask(call(20, "read_page", asked)).to_string());
    assert!(parts[0].contains("Part 1 of 2") && !parts[0].contains("Menu"));
    assert_eq!(parts.concat().matches("## Part").count(), 2000);

    let tools = ask(json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/list" }))["tools"].take();
    let reads_only = |tool: &&Value| tool["annotations"]["readOnlyHint"].as_bool().unwrap();
    let readers: Vec<_> = tools.as_array().unwrap().iter().filter(reads_only).map(|tool| &tool["name"]).collect();
    assert_eq!(readers, ["read_page", "reference", "screenshot", "snapshot"]);
    let tall = ask(call(8, "screenshot", json!({ "url": site.url("/tall"), "full_page": true })));
    assert_contains(&tall["content"][1]["text"], "1280x8000 of 1280x20000");

    let endless = "await page.goto(input.began); await sleep(100000)";
    writeln!(
        requests,
        "{}",
        call(9, "run_script", json!({ "script": endless, "input": { "began": site.url("/began") } }))
    )
    .unwrap();
    site.wait_for("/began");
    writeln!(
        requests,
        "{}",
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 9 } })
    )
    .unwrap();
    writeln!(requests, "{}", call(10, "run_script", json!({ "script": "return 'the session is free'" }))).unwrap();
    until("the next script", || server.stdout().contains("the session is free"));

    drop(requests);
    server.finish().expect_code(0);
    assert!(case.leftovers().is_empty());
}

#[test]
fn over_http_each_key_has_sessions_of_its_own() {
    let (case, site) = (Case::new(), Site::pages(&[("/", "<title>Mine</title>")]));
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    let api = api.with("accept", "application/json, text/event-stream");
    let other = api.with("x-api-key", case.cli(&["keys", "create", "other"]).stdout.trim());
    let title = |caller: &Client, url: Value| {
        let mut answer = caller
            .post("/mcp", call(1, "run_script", json!({ "script": "return page.title()", "url": url })))
            .expect(200);
        answer["result"]["content"][0]["text"].take()
    };
    assert_eq!(title(&api, json!(site.url("/"))), "\"Mine\"");
    assert_eq!(title(&api, Value::Null), "\"Mine\"");
    assert_eq!(title(&other, Value::Null), "\"\"");
    api.with("x-api-key", "wrong").post("/mcp", call(1, "reference", json!({}))).expect(401);
}
