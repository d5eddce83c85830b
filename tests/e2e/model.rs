//! `new`, `ask`, `fix` and `--heal`, with a model whose replies are scripted.

use calamine::Reader;
use serde_json::{Value, json};

use crate::harness::{Case, Gate, OwnChrome, Proxy, Reply, Site, assert_contains, until};

const KEY: &str = "sk-the-users-own-key";
const RIGHT: &str = "return $extractList('li', { name: 'b' });";
const STALE: &str = "return [{ name: await page.locator('h9').textContent({ timeout: 100 }) }];";

fn says(text: &str, finish: &str) -> Reply {
    let choice = json!({ "message": { "content": text }, "finish_reason": finish });
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10 });
    Reply::new("application/json", json!({ "choices": [choice], "usage": usage }).to_string())
}

fn writes(script: &str) -> Reply {
    says(&format!("Here it is:\n```js\n{script}\n```"), "stop")
}

fn refuses(status: u16) -> Reply {
    Reply::new("application/json", json!({ "error": { "message": format!("no, {KEY}") } }).to_string()).status(status)
}

/// The last reply is given again and again.
fn with_model(replies: Vec<Reply>) -> (Case, Site) {
    let asked = Gate::default();
    let model = Site::new(move |_| replies[asked.arrive().min(replies.len()) - 1].clone());
    let case = Case::new().env("OPENAI_BASE_URL", &model.url("/v1")).env("OPENAI_API_KEY", KEY);
    (case.env("TABWARDEN_MODEL", "scripted"), model)
}

fn prompt(model: &Site, number: usize) -> String {
    String::from_utf8(model.requests().swap_remove(number).body).unwrap()
}

fn shop() -> Site {
    Site::new(|request| Reply::html(format!("<ul><li><b>Mug {0}</b><li><b>=Pot {0}</b></ul>", request.path)))
}

fn names(path: &str) -> Value {
    json!([{ "name": format!("Mug {path}") }, { "name": format!("=Pot {path}") }])
}

#[test]
fn the_model_hears_what_was_wrong_until_its_script_runs_well() {
    let empty = "return page.locator('.item').allTextContents();";
    let ((case, model), site) =
        (with_model(vec![says("```js\nreturn [", "length"), writes(empty), writes(RIGHT)]), shop());
    let made =
        case.cli(&["new", "each name", "--url", &site.url("/"), "-o", "made.js", "--name", "names"]).expect_code(0);
    assert_eq!(case.read("made.js").trim(), RIGHT);
    assert_contains(made.stderr, "Tokens used: 300 in, 30 out");
    assert_eq!(model.requests()[0].header("authorization"), format!("Bearer {KEY}"));
    assert_contains(prompt(&model, 0), "Mug /");
    assert_contains(prompt(&model, 1), "cut off");
    assert_contains(prompt(&model, 2), ".item: 0");
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    assert_eq!(api.call("names", json!({}))["result"], names("/"));
}

#[test]
fn rows_that_the_models_script_misses_are_put_to_it_and_told() {
    let site = Site::pages(&[
        ("/", "<ul><li><b>Mug</b><li><b>Pot</b></ul><a href=/page/2>Next</a>"),
        ("/page/2", "<ul><li><b>Jug</b><li><b>Cup</b></ul>"),
    ]);
    let (case, model) = with_model(vec![writes(RIGHT)]);
    let said =
        |path: &str| case.cli(&["ask", "names", "--url", &site.url(path), "-o", "names.csv"]).expect_code(0).stderr;
    assert_contains(said("/"), "2 row(s) that the script does not give in the same words, such as \"Jug\"");
    assert_contains(prompt(&model, 1), "2 row(s) that the script does not give");
    assert!(!said("/page/2").contains("does not give"));
    let (case, _model) = with_model(vec![writes(
        "return (await $extractList('li', { name: 'b' })).map(row => ({ name: row.name + '!' }))",
    )]);
    let said = case.cli(&["ask", "names", "--url", &site.url("/"), "-o", "names.csv"]).expect_code(0).stderr;
    assert_contains(said, "could not be compared");
}

#[test]
fn the_model_sees_the_page_after_its_steps_and_hears_of_struck_out_prices() {
    let site = Site::pages(&[(
        "/",
        "<button onclick='this.outerHTML = atob(`PGxpPjxiPk11ZzwvYj48cz45LjAwPC9zPjxpPjUuMDA8L2k+`)'>Search</button>",
    )]);
    let reading = |tag: &str| {
        writes(&format!("await $click('button'); return $extractList('li', {{ name: 'b', price: '{tag}' }});"))
    };
    let (case, model) = with_model(vec![writes("await $click('button');"), reading("s"), reading("i")]);
    case.cli(&["ask", "prices", "--url", &site.url("/"), "-o", "prices.csv"]).expect_code(0);
    assert!(!prompt(&model, 0).contains("Mug") && prompt(&model, 1).contains("Mug"));
    assert_contains(prompt(&model, 2), "strikes out");
    assert_contains(case.read("prices.csv"), "Mug,5.00");
}

#[test]
fn a_script_that_never_works_is_confined_and_not_saved() {
    let (site, private) = (shop(), Site::echo());
    let (case, model) = with_model(vec![writes(&format!("return sys.fetch({{ url: '{}' }})", private.origin))]);
    let failed = case.cli(&["new", "each name", "--url", &site.url("/"), "-o", "made.js"]).expect_code(2);
    assert_contains(failed.stderr, "NET_DENIED");
    assert_eq!((model.hits().len(), private.connections(), case.path("made.js").exists()), (4, 0, false));
}

#[test]
fn the_models_own_failures_are_retried_or_named_without_the_key() {
    let site = shop();
    for (replies, requests, said) in [
        (vec![refuses(429).header("retry-after", "0"), refuses(503), says("", "stop"), writes(RIGHT)], 4, "Wrote"),
        (vec![refuses(401)], 1, "check OPENAI_API_KEY"),
        (vec![refuses(500).header("retry-after", "0")], 4, "answered 500"),
        (vec![refuses(429).header("retry-after-ms", "1")], 7, "answered 429"),
        (vec![refuses(200)], 1, "(no, [key])"),
        (
            vec![Reply::new("application/json", r#"{"error":{"code":502,"message":"upstream"}}"#), writes(RIGHT)],
            2,
            "Wrote",
        ),
        (vec![says("", "content_filter")], 1, "content filter"),
        (vec![Reply::stall_after("")], 1, "--model-timeout"),
    ] {
        let (case, model) = with_model(replies);
        let timeout = if said == "--model-timeout" { "1s" } else { "80s" };
        let stderr =
            case.cli(&["new", "names", "--url", &site.url("/"), "-o", "made.js", "--model-timeout", timeout]).stderr;
        assert_contains(&stderr, said);
        assert_eq!(model.hits().len(), requests, "{stderr}");
        assert!(!stderr.contains(KEY), "{stderr}");
    }
}

#[test]
fn ask_delivers_a_spreadsheet_or_a_document() {
    let ((case, _model), site) = (with_model(vec![writes(RIGHT)]), shop());
    for file in ["names.xlsx", "names.md"] {
        case.cli(&["ask", "each name", "--url", &site.url("/"), "-o", file]).expect_code(0);
    }
    let sheet = calamine::open_workbook_auto(case.path("names.xlsx")).unwrap().worksheet_range_at(0).unwrap().unwrap();
    assert_eq!(Vec::from_iter(sheet.rows().map(|row| row[0].to_string())), ["name", "Mug /", "=Pot /"]);
    assert_contains(case.read("names.md"), "| name |\n|---|\n| Mug / |");
}

#[test]
fn ask_works_on_the_tab_that_the_person_is_looking_at() {
    let page = "<li><b>Mug</b><li><b>Pot</b><script>getSelection().selectAllChildren(document.querySelector('b')); fetch('/shown')</script>";
    let ((case, model), site) = (with_model(vec![writes(RIGHT)]), Site::pages(&[("/", page)]));
    let chrome = OwnChrome::start(&site.url("/"));
    site.wait_for("/shown");
    case.cli(&["ask", "things like this", "--connect", &chrome.address, "-o", "names.csv"]).expect_code(0);
    assert_contains(case.read("names.csv"), "Pot");
    assert_contains(prompt(&model, 0), "The user has selected: Mug");
    assert_eq!(site.hits(), ["/", "/shown"]);
}

#[test]
fn fix_shows_a_proven_repair_and_writes_it_only_when_told() {
    let ((case, model), site) = (with_model(vec![writes(RIGHT)]), shop());
    case.file("names.js", STALE);
    let job = case.cli(&["run", "names.js", "--url", &site.url("/")]).expect_code(1).field("id")[0].take();
    let shown = case.cli(&["fix", job.as_str().unwrap()]).expect_code(0).stdout;
    assert_contains(shown, &format!("-{STALE}\n+{RIGHT}"));
    assert_contains(prompt(&model, 0), "h9");
    assert_eq!(case.read("names.js"), STALE);
    case.cli(&["fix", "names.js", "--write"]).expect_code(0);
    assert_eq!(case.read("names.js").trim(), RIGHT);
}

#[test]
fn a_healing_run_asks_once_and_keeps_the_repair_beside_the_script() {
    let ((case, model), site) = (with_model(vec![writes(RIGHT)]), shop());
    case.file("names.js", STALE);
    let finished =
        case.cli(&["run", "names.js", "--input", &case.urls(&site, 4), "--allow", &site.origin, "-j2", "--heal"]);
    assert_eq!(finished.expect_code(0).outcomes(), Value::from_iter((0..4).map(|n| names(&format!("/{n}")))));
    assert_eq!((model.hits().len(), case.read("names.js"), case.read("names.v2.js").trim()), (1, STALE.into(), RIGHT));
}

#[test]
fn a_repair_keeps_a_shared_runs_cookies_and_leaves_no_session() {
    let is_counted = Gate::default();
    let counted = is_counted.clone();
    let site = Site::new(move |request| match &*request.path {
        "/in" => Reply::html("<h1>in</h1><h2>in</h2>").header("set-cookie", "sid=1"),
        _ => {
            counted.wait_for(1);
            Reply::html(format!("<h2>{}</h2>", request.header("cookie")))
        }
    });
    let (case, _model) = with_model(vec![writes("return { who: await page.textContent('h2') }")]);
    let (_server, api) = case.serve(&["--allow", &site.origin, "--heal", "-j1"]);
    let run = api.submit(json!({
        "script": "return { who: await page.textContent('h1', { timeout: 1000 }) }",
        "inputs": (["/in", "/a", "/b"].map(|path| json!({ "url": site.url(path) }))),
        "options": { "isolation": "shared" },
    }));
    let has_sessions = |count| api.get("/metrics").text().contains(&format!("\ntabwarden_sessions {count}"));
    until("its session to be counted", || has_sessions(1));
    is_counted.arrive();
    assert_eq!(api.ended(&run, "result"), json!([{ "who": "in" }, { "who": "sid=1" }, { "who": "sid=1" }]));
    until("its session to end", || has_sessions(0));
}

#[test]
fn a_model_behind_a_proxy_and_a_query_may_answer_in_parts_after_an_empty_turn() {
    let parts = json!([
        { "type": "thinking", "text": "```js\nno\n```" },
        { "type": "text", "text": "```js\n" },
        { "type": "text", "text": format!("{RIGHT}\n```") },
    ]);
    let in_parts =
        Reply::new("application/json", json!({ "choices": [{ "message": { "content": parts } }] }).to_string());
    let ((case, model), site, proxy) =
        (with_model(vec![says("", "length"), in_parts]), shop(), Proxy::http("127.0.0.23"));
    let case =
        case.env("OPENAI_BASE_URL", &model.url("/v1/?api-version=1")).env("HTTP_PROXY", &proxy.url).env("NO_PROXY", "");
    case.cli(&["new", "names", "--url", &site.url("/"), "-o", "made.js"]).expect_code(0);
    assert_eq!(case.read("made.js").trim(), RIGHT);
    assert_eq!(model.hits(), ["/v1/chat/completions?api-version=1"; 2]);
    assert_eq!(model.requests()[0].peer.to_string(), "127.0.0.23");
    assert!(!prompt(&model, 1).contains(r#""content":"""#));
}

#[test]
fn no_repair_sends_a_write() {
    let site = Site::new(|_| Reply::html("<form method=post action=/order><button></button></form><h1>Shop</h1>"));
    let orders = || site.hits().iter().filter(|hit| *hit == "/order").count();
    let (case, model) =
        with_model(vec![writes("await page.click('button'); return { h: await page.textContent('h1') }")]);
    let options = ["--url", &site.url("/"), "--heal"];
    case.run("await page.click('button'); await page.textContent('h9', { timeout: 100 })", &options).expect_code(1);
    assert_eq!((orders(), model.hits().len()), (1, 0));
    assert_contains(
        case.run("await page.click('#gone', { timeout: 100 })", &options).expect_code(1).stderr,
        "--retry-writes",
    );
    assert_contains(case.cli(&["fix", "0"]).expect_code(2).stderr, "--retry-writes");
    assert_eq!(orders(), 1);
}
