//! Step services, run from their files.

use serde_json::{Value, json};

use crate::harness::{Case, Finished, Reply, Site, assert_contains};

/// Runs a service on `site` with no retries and no page records, unless `fields` has them.
fn run(site: &Site, fields: Value, rows: &str) -> Finished {
    let mut service = json!({ "name": "sample", "targetUrl": site.origin });
    service.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    for (key, default) in [("maxRetries", json!(0)), ("capturePages", json!(false))] {
        if service["config"][key].is_null() {
            service["config"][key] = default;
        }
    }
    let case = Case::new();
    let (file, input) = (case.file("service.json", json!([service]).to_string()), case.file("rows.csv", rows));
    case.cli(&["run", &file, "--input", &input, "--allow", &site.origin])
}

const ONE_ROW: &str = "n\n1\n";

fn page() -> Site {
    Site::new(|_| Reply::html("<h1>page</h1><button onclick='fetch(`/clicked`)'></button>"))
}

#[test]
fn edges_polls_loops_and_conditions_decide_the_order() {
    let site = Site::new(|_| Reply::html("<h1>page</h1>").header("content-security-policy", "script-src 'none'"));
    let steps = json!([
        { "id": "poll", "maxIterations": 5, "script": "leak = 1; const n = (__lastResult__?.n ?? 0) + 1; return { done: n === 2, n }", "onSuccess": "skip" },
        { "id": "skip", "condition": "document.querySelector('#none').id", "script": "return 1", "onFailure": "count" },
        { "id": "count", "condition": "document.querySelector('h1');", "script": "return (__stepResults__.count ?? -1) + 1", "onSuccess": "again" },
        { "id": "again", "script": "return { failed: __lastResult__ === 2 }", "onSuccess": "count", "onFailure": "last" },
        { "id": "last", "script": "return [__stepResults__, typeof leak, window.innerHeight] // ends" },
    ]);
    assert_eq!(
        run(&site, json!({ "steps": steps }), ONE_ROW).outcomes(),
        json!([[{ "poll": { "done": true, "n": 2 }, "count": 2, "again": { "failed": true } }, "undefined", 0]])
    );
}

#[test]
fn cells_are_typed_and_a_bad_row_fails_alone_with_no_request() {
    let site = page();
    let fields = json!({
        "targetUrl": site.url("/search?q={{term}}&page={{ page }}"),
        "inputSchema": { "properties": { "page": { "type": "integer" } }, "required": ["page"] },
        "steps": [{ "id": "1", "script": "return __input__" }],
    });
    let finished = run(&site, fields, "term,page\na&b,2\nc,two\n");
    assert_eq!(finished.outcomes(), json!([{ "term": "a&b", "page": 2 }, "BAD_INPUT"]));
    assert_eq!(site.hits(), ["/search?q=a%26b&page=2"]);
}

#[test]
fn each_failure_has_its_code_and_only_some_are_retried() {
    let cases = [
        ("return { price: 0, list: [] }", Value::Null, 1),
        ("return { price: '', list: [] }", json!("REQUIRED_OUTPUT_MISSING"), 2),
        ("null.field", json!("SCRIPT_ERROR"), 2),
        ("await $extract('#none', null, 10)", json!("ELEMENT_NOT_FOUND"), 2),
        ("return { error: 'sold out' }", json!("STEP_FAILED"), 2),
        ("window.location.href = '/away'", json!("FORBIDDEN_NAVIGATION"), 2),
        ("return { loading: true }", json!("POLL_EXHAUSTED"), 1),
        ("throw new Error('saw LOGIN_REQUIRED')", json!("LOGIN_REQUIRED"), 1),
        ("return { loginRequired: true }", json!("LOGIN_REQUIRED"), 1),
    ];
    let script: String =
        cases.iter().enumerate().map(|(n, (code, ..))| format!("if (__input__.n == {n}) {code};\n")).collect();
    let fields = json!({
        "config": { "maxRetries": 1 },
        "outputSchema": { "required": ["price", "list"] },
        "steps": [{ "id": "1", "name": "Read", "script": script, "maxIterations": 2 }],
    });
    let rows: String = (0..cases.len()).map(|n| format!("{n}\n")).collect();
    let records = run(&page(), fields, &format!("n\n{rows}")).records();
    assert_eq!(records.len(), cases.len());
    for (record, (script, code, attempts)) in records.iter().zip(&cases) {
        assert_eq!((&record["errorCode"], &record["attempts"]), (code, &json!(attempts)), "{script}: {record}");
        assert!(record["error"].as_str().unwrap_or("").starts_with(code.as_str().unwrap_or("")), "{record}");
    }
    assert_eq!(records[1]["result"], json!({ "price": "", "list": [] }));
    assert_contains(&records[2]["error"], "(step 1 'Read':3)");
}

#[test]
fn a_step_that_runs_too_long_is_stopped_even_if_it_never_yields() {
    let site = page();
    let script = "if (__input__.n == 1) for (;;); if (__input__.n == 2) new Array(4e9).reverse();
        await $wait('#none').catch(() => {}); await $click('button')";
    let fields = json!({ "config": { "timeoutMs": 300 }, "steps": [{ "id": "1", "script": script }] });
    assert_eq!(
        run(&site, fields, "n\n1\n2\n3\n").outcomes(),
        json!(["SCRIPT_TIMEOUT", "SCRIPT_TIMEOUT", "SCRIPT_TIMEOUT"])
    );
    assert_eq!(site.hits(), ["/"; 3]);
}

#[test]
fn an_endless_loop_of_steps_ends() {
    let steps = json!([{ "id": "1", "script": "return 1", "onSuccess": "2" }, { "id": "2", "script": "return 2", "onSuccess": "1" }]);
    assert_eq!(run(&page(), json!({ "steps": steps }), ONE_ROW).outcomes(), json!(["STEP_ITERATION_EXCEEDED"]));
}

#[test]
fn the_target_must_load_in_time_and_without_an_error_status() {
    let site = Site::new(|request| if request.path == "/slow" { Reply::stall_after("") } else { Reply::not_found() });
    let fields = |load_ms: u32| json!({ "targetUrl": site.url("/{{path}}"), "config": { "tabLoadTimeoutMs": load_ms }, "steps": [{ "id": "1", "script": "return 1" }] });
    assert_eq!(run(&site, fields(60_000), "path\ngone\n").outcomes(), json!(["HTTP_ERROR"]));
    assert_eq!(run(&site, fields(200), "path\nslow\n").outcomes(), json!(["NAVIGATION_FAILED"]));
}

#[test]
fn a_broken_service_is_refused_before_any_request() {
    let site = page();
    let dangling = run(&site, json!({ "steps": [{ "id": "1", "script": "", "onSuccess": "2" }] }), ONE_ROW);
    assert_contains(dangling.expect_code(2).stderr, "`steps[0].onSuccess` names no step");
    let steps = json!([{ "id": "1", "script": "await $click('button')", "onSuccess": "2" }, { "id": "2", "script": "\nconst = 1" }]);
    let misspelt = run(&site, json!({ "steps": steps }), ONE_ROW);
    assert_contains(misspelt.stdout + &misspelt.stderr, "step 2:2");
    assert_eq!(site.connections(), 0);
}

#[test]
fn results_name_their_page_which_is_new_only_when_its_visible_content_is() {
    let site = Site::pages(&[(
        "/",
        "<p hidden></p><nav></nav><h1></h1><a onclick='document.querySelector(this.rel).append(1)'>",
    )]);
    let change = |selector: &str| {
        format!(
            "await sys.eval({{ code: 'const a = document.querySelector(`a`); a.rel = `{selector}`; a.click(); a.removeAttribute(`rel`)' }});"
        )
    };
    let steps = json!([
        { "id": "1", "script": "return {}", "onSuccess": "2" },
        { "id": "2", "script": change("p") + &change("nav") + "return { rows: [{}, { sourcePageId: 'own' }, 3] }", "onSuccess": "3" },
        { "id": "3", "script": change("h1") + "return {}", "onSuccess": "4" },
        { "id": "4", "script": "return Object.values(__stepResults__)" },
    ]);
    let results =
        run(&site, json!({ "steps": steps, "config": { "capturePages": true } }), ONE_ROW).outcomes()[0].take();
    let first = results[0]["sourcePageId"].as_str().unwrap();
    assert!(first.starts_with("page_0001_") && first.len() == 18, "{first}");
    assert_eq!(results[1], json!({ "rows": [{ "sourcePageId": first }, { "sourcePageId": "own" }, 3] }));
    assert_contains(&results[2]["sourcePageId"], "page_0002_");
}

#[test]
fn the_example_service_reads_its_hits() {
    let site = Site::pages(&[(
        "/",
        "<ul class='search-results active'><a href=a><i class=path>A</i></a><a href=b>B</a></ul>",
    )]);
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/search-service.json");
    let own_site = format!("site={}", site.url("/"));
    let arguments =
        ["run", example, "--set", &own_site, "--set", "term=a", "--set", "limit=1", "--allow", &site.origin];
    let hits = Case::new().cli(&arguments).expect_code(0).outcomes()[0]["hits"].take();
    assert_eq!(hits, json!([{ "name": "A", "link": "a", "sourcePageId": hits[0]["sourcePageId"] }]));
}
