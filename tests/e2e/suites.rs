//! `tabwarden test` as a CI script uses it: reporters, shards, stopping early, servers and trust.

use std::net::{TcpListener, TcpStream};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{
    harness::{Case, Reply, Site, assert_contains, until},
    specs::{spec, test},
};

const MIXED: &str = "test('good', () => {});\ntest('bad', () => expect(1).toBe(2));\ntest.skip('later', () => {});";

fn config(case: &Case, keys: &str) {
    case.file("playwright.config.js", format!("export default {{ {keys} }}"));
}

#[test]
fn each_reporter_writes_where_the_config_says() {
    let case = Case::new();
    spec(&case, "a.spec.js", MIXED);
    config(
        &case,
        "reporter: [['dot'], ['github'], ['json', { outputFile: 'out/r.json' }], ['junit', { outputFile: 'out/r.xml' }],
          ['html', { outputFolder: 'out/html' }], ['./own.js']]",
    );
    let finished = case.cli(&["test"]).expect_code(1);
    assert_contains(&finished.stdout, "·F");
    assert_contains(&finished.stdout, "::error file=a.spec.js");
    assert_contains(&finished.stderr, "own.js is ignored");
    let stats = serde_json::from_str::<Value>(&case.read("out/r.json")).unwrap()["stats"].take();
    assert_eq!(["expected", "unexpected", "skipped"].map(|name| stats[name].as_u64()), [Some(1); 3]);
    assert_contains(case.read("out/r.xml"), r#"tests="3" skipped="1" failures="1""#);
    assert_contains(case.read("out/html/index.html"), "toBe");
    case.cli(&["test"]).expect_code(1);

    let alone: Value = serde_json::from_str(&case.cli(&["test", "--reporter=json"]).expect_code(1).stdout).unwrap();
    assert_eq!(alone["suites"][0]["specs"][1]["title"], "bad");
}

#[test]
fn a_config_that_is_not_trusted_replaces_no_file_of_the_users() {
    let case = Case::new();
    spec(&case, "a.spec.js", "test('good', () => {})");
    case.file("package.json", r#"{"name": "shop"}"#);
    for path in ["package.json", "../out.json", ".git/out.json", "run.sh"] {
        config(&case, &format!("reporter: [['json', {{ outputFile: '{path}' }}]]"));
        assert_contains(case.cli(&["test"]).expect_code(2).stderr, "--trust");
    }
    assert_contains(case.read("package.json"), "shop");
}

#[test]
fn shards_merge_into_one_report_and_a_missing_one_is_an_error() {
    let case = Case::new();
    spec(&case, "a.spec.js", MIXED);
    spec(&case, "b.spec.js", "for (const n of [1, 2, 3]) test(`t${n}`, () => {})");
    let shard = |part: &str, code| {
        case.cli(&["test", "--shard", part, "--reporter=blob"]).expect_code(code);
        std::fs::create_dir_all(case.path("all")).unwrap();
        for blob in std::fs::read_dir(case.path("blob-report")).unwrap().map(Result::unwrap) {
            std::fs::rename(blob.path(), case.path("all").join(blob.file_name())).unwrap();
        }
    };
    shard("2/2", 0);
    assert_contains(case.cli(&["merge-reports", "all"]).expect_code(2).stderr, "1/2");
    shard("1/2", 1);
    case.cli(&["merge-reports", "all", "--junit", "all.xml"]).expect_code(1);
    assert_contains(case.read("all.xml"), r#"tests="6" skipped="1" failures="1""#);
}

#[test]
fn a_run_stops_at_its_most_failures_and_the_next_takes_up_the_failed() {
    let case = Case::new();
    spec(&case, "a.spec.js", &format!("{MIXED} test('worse', () => expect(1).toBe(3)); test('last', () => {{}})"));
    let (finished, verdicts) = test(&case, &["-x"]);
    let expected =
        json!({ "good": "passed", "bad": "failed", "later": "skipped", "worse": "skipped", "last": "skipped" });
    assert_eq!((finished.code, verdicts), (Some(1), expected));
    test(&case, &[]);
    assert_eq!(test(&case, &["--last-failed"]).1, json!({ "bad": "failed", "worse": "failed" }));
    assert_contains(case.cli(&["test", "-g", "good", "--repeat-each=3"]).expect_code(0).stdout, "3 passed");
}

#[test]
fn a_run_past_its_global_timeout_fails() {
    let case = Case::new();
    spec(&case, "a.spec.js", "test('endless', () => new Promise(() => setInterval(() => {}, 1000)))");
    let finished = case.cli(&["test", "--timeout=0", "--global-timeout=2000"]).expect_code(1);
    assert_contains(finished.stderr, "globalTimeout");
}

#[test]
fn the_environment_and_the_project_are_read_only_with_trust() {
    let case = Case::new().env("SHOP_USER", "ann");
    case.file(".env", "SHOP_KEY=k1");
    case.file("data/rows.txt", "rows");
    config(&case, "testDir: 'e2e'");
    let bodies = [
        "test('t', () => { test.skip(!process.env.SHOP_USER); expect(process.env.SHOP_USER).toBe('ann') })",
        "import 'dotenv/config'; test('t', () => expect(process.env.SHOP_KEY).toBe('k1'))",
        "import fs from 'node:fs'; test('t', () => expect(fs.readFileSync('data/rows.txt', 'utf8')).toBe('rows'))",
    ];
    for body in bodies {
        spec(&case, "e2e/a.spec.js", body);
        let refused = case.cli(&["test"]);
        assert_ne!(refused.code, Some(0), "{body}");
        assert_contains(refused.stdout + &refused.stderr, "--trust");
        assert_eq!(test(&case, &["--trust"]).1, json!({ "t": "passed" }), "{body}");
    }
}

#[test]
fn global_setup_hands_on_its_variables_and_its_teardown_runs_after_a_failure() {
    let (case, site) = (Case::new(), Site::new(|request| Reply::text(request.path.clone())));
    config(&case, "globalSetup: './setup.js'");
    let setup = "export default async () => {
        process.env.TOKEN = await (await fetch(`${process.env.SITE}/up`)).text();
        return () => fetch(`${process.env.SITE}/down`) }";
    case.file("setup.js", setup);
    spec(&case, "a.spec.js", &format!("{MIXED} test('has it', () => expect(process.env.TOKEN).toBe('/up'))"));
    let (_, verdicts) = test(&case, &["--allow", &site.origin, "--set", &format!("SITE={}", site.origin)]);
    assert_eq!((&verdicts["has it"], site.hits()), (&json!("passed"), vec!["/up".to_owned(), "/down".to_owned()]));
}

#[test]
fn a_web_server_needs_trust_and_does_not_outlive_a_killed_run() {
    let (case, sign) = (Case::new(), Site::new(|_| Reply::stall_after("")));
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    config(&case, &format!("webServer: {{ command: 'python3 -m http.server -b 127.0.0.1 {port}', port: {port} }}"));
    let body = format!(
        "test('t', async ({{ request }}) => {{ await expect(await request.get('/a.spec.js')).toBeOK(); await request.get('{}') }})",
        sign.url("/served")
    );
    spec(&case, "a.spec.js", &body);
    assert_contains(case.cli(&["test"]).expect_code(2).stderr, "--trust");
    let run = case.start(&["test", "--trust", "--allow", &sign.origin]);
    sign.wait_for("/served");
    run.signal(Signal::KILL);
    until("the server's end", || TcpStream::connect(("127.0.0.1", port)).is_err());

    config(&case, "webServer: { command: 'echo broken >&2; exit 3', port: 9 }");
    let said = case.cli(&["test", "--trust"]).expect_code(2).stderr;
    assert_contains(&said, "[WebServer] broken");
    assert_contains(&said, "exit status: 3");
}

#[test]
fn watch_runs_again_the_specs_that_import_a_changed_file() {
    let case = Case::new();
    case.file("price.js", "export default 1");
    spec(&case, "a.spec.js", "import price from './price.js'; test(`costs ${price}`, () => {})");
    spec(&case, "b.spec.js", "test('unrelated', () => {})");
    let run = case.start(&["test", "--watch"]);
    until("the first round", || run.stdout().contains("2 passed"));
    case.file("price.js", "export default 25");
    until("the second round", || run.stdout().contains("1 passed"));
    assert_contains(run.stdout(), "costs 25");
    assert_eq!(run.stdout().matches("unrelated").count(), 1);
    run.signal(Signal::INT);
    run.finish();
}

#[test]
fn a_traced_test_keeps_the_page_as_it_was_at_each_step() {
    let page = "<button onclick=\"this.textContent = 'Sold'\">Buy</button>";
    let (case, site) = (Case::new(), Site::pages(&[("/", page)]));
    let body = "test('buys', async ({ page }) => {\n await page.goto('/');\n await page.getByRole('button').click();
        await expect(page.getByRole('button')).toHaveText('Paid', { timeout: 200 }) })";
    spec(&case, "a.spec.js", body);
    case.cli(&["test", "--base-url", &site.origin, "--trace=retain-on-failure", "--html", "report"]).expect_code(1);
    let folder = case.path("report");
    let shelf = Site::new(move |request| {
        std::fs::read(folder.join(&request.path[1..]))
            .map_or(Reply::not_found(), |bytes| Reply::new("text/html", bytes))
    });
    let reading = "await page.getByRole('link', { name: 'Open the trace' }).click();
        const steps = page.getByRole('group', { name: 'Steps' }).getByRole('button'), seen = [];
        await page.locator('.stepper').getByRole('button', { name: 'Page', exact: true }).click();
        for (const step of await steps.all()) {
          await step.click();
          seen.push(await page.frameLocator('.stepper iframe').locator('button').textContent());
        }
        return seen";
    assert_eq!(case.result(reading, &["--url", &shelf.url("/index.html")]), json!(["Buy", "Sold", "Sold"]));
}

#[test]
fn a_bad_certificate_is_accepted_only_where_a_test_asks() {
    let (case, site) = (Case::new(), Site::secure(|_| Reply::html("<title>Safe</title>")));
    let body = "const visit = async ({ page, request }) => { await page.goto('/'); await request.get('/') };
        test('strict', visit);
        test.describe(() => { test.use({ ignoreHTTPSErrors: true }); test('lenient', visit) })";
    spec(&case, "a.spec.js", body);
    assert_eq!(test(&case, &["--base-url", &site.origin]).1, json!({ "strict": "failed", "lenient": "passed" }));
}
