//! `tabwarden test`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, Finished, Reply, Site, assert_contains};

const IMPORT: &str = "import { test, expect } from '@playwright/test';\n";

pub fn spec(case: &Case, name: &str, body: &str) {
    case.file(name, format!("{IMPORT}{body}"));
}

/// Gives each test's status by its title, too.
pub fn test(case: &Case, arguments: &[&str]) -> (Finished, Value) {
    let finished = case.cli(&[&["test", "-o", "results.json"], arguments].concat());
    assert!(case.path("results.json").exists(), "{}", finished.stderr);
    let rows: Vec<Value> = serde_json::from_str(&case.read("results.json")).unwrap();
    let verdicts = rows.iter().map(|row| (row["title"].as_str().unwrap().to_owned(), row["status"].clone()));
    (finished, Value::Object(verdicts.collect()))
}

#[test]
fn hooks_fixtures_and_modifiers_give_playwrights_verdicts() {
    let (case, site) = (Case::new().env("HIDDEN", "1"), Site::pages(&[("/", "<h1>Shop</h1>")]));
    let config =
        format!("export default {{ testDir: './e2e', timeout: 60_000, use: {{ baseURL: '{}' }} }}", site.origin);
    case.file("playwright.config.ts", config);
    case.file(
        "e2e/shop.ts",
        "export class Shop { constructor(readonly page: any) {} title() { return this.page.locator('h1') } }",
    );
    case.file("e2e/all.spec.ts", include_str!("specs/verdicts.ts"));
    spec(&case, "elsewhere.spec.js", "test('outside testDir', () => {})");
    let (finished, verdicts) = test(&case, &["--allow", &site.origin, "--set", "GIVEN=yes"]);
    let expected = json!({
        "uses a fixture": "passed", "asks without a page": "passed", "sees only what it was given": "passed",
        "is expected to fail": "passed", "should have failed": "failed", "is skipped": "skipped", "skips itself": "skipped",
        "goes on after a soft failure": "failed", "runs out of time": "failed", "narrow › has its viewport": "passed",
        "in order › first": "passed", "in order › second": "failed", "in order › third": "skipped",
    });
    assert_eq!(verdicts, expected, "{}", finished.stdout);
    assert_contains(finished.expect_code(1).stdout, "beforeAll, beforeEach, first, afterEach, beforeEach");
}

#[test]
fn a_failure_shows_its_values_its_source_and_its_picture_in_every_report() {
    let sites = [Site::pages(&[("/", "<h1>Shop</h1>")]), Site::pages(&[("/", "<h1>&lt;b&gt;Closed</h1>")])];
    let case = Case::new();
    case.file("sites.csv", format!("Name;URL\nnorth;{}\nsouth;{}\n", sites[0].origin, sites[1].origin));
    let body = "test('has a <title>', async ({ page }) => {\n await page.goto('/');\n await expect(page.locator('h1')).toHaveText('Shop', { timeout: 2000 });\n});";
    spec(&case, "a.spec.js", body);
    let (finished, _) =
        test(&case, &["--input", "sites.csv", "--allow", "127.0.0.1", "--junit", "junit.xml", "--html", "report"]);
    let said = finished.expect_code(1).stdout;
    for part in ["✓ [north]", "✘ [south]", "\"Shop\"", "\"<b>Closed\"", "locator('h1')", ">    4 |", "tabwarden trace"]
    {
        assert_contains(&said, part);
    }
    assert_contains(case.read("junit.xml"), r#"tests="2" skipped="0" failures="1""#);
    assert_contains(case.read("junit.xml"), "has a &lt;title&gt;");

    let folder = case.path("report");
    let shelf = Site::new(move |request| {
        let kind = if request.path.ends_with(".png") { "image/png" } else { "text/html" };
        std::fs::read(folder.join(&request.path[1..])).map_or(Reply::not_found(), |bytes| Reply::new(kind, bytes))
    });
    let reading = "const cells = await page.locator('table :is(th, .badge)').evaluateAll(all => all.map(it => it.firstChild.textContent));
        await page.getByAltText('screenshot').scrollIntoViewIfNeeded();
        await expect(page.getByAltText('screenshot')).toHaveJSProperty('naturalWidth', 1280);
        await page.getByRole('link', { name: 'Open the trace' }).click();
        await page.getByRole('heading', { name: 'Waterfall' }).waitFor(); return cells";
    assert_eq!(
        case.result(reading, &["--url", &shelf.url("/index.html")]),
        json!(["Test", "north", "south", "passed", "failed"])
    );
}

#[test]
fn tests_are_chosen_by_grep_shard_and_only_and_a_pass_on_retry_is_flaky() {
    let case = Case::new();
    spec(
        &case,
        "a.test.js",
        "for (const n of [1, 2, 3]) test(`t${n}`, ({}, info) => expect(n !== 2 || info.retry > 0).toBe(true))",
    );
    assert_eq!(test(&case, &["--grep", "t[12]"]).1, json!({ "t1": "passed", "t2": "failed" }));
    assert_eq!(test(&case, &["--shard", "1/2"]).1, json!({ "t1": "passed", "t2": "failed", "t3": "passed" }));
    let (finished, verdicts) = test(&case, &["--shard", "2/3", "--fully-parallel", "--retries", "1"]);
    assert_eq!((finished.code, verdicts), (Some(0), json!({ "t2": "flaky" })));
    assert_contains(case.cli(&["test", "--list"]).expect_code(0).stdout, "a.test.js:2 › t3\n3 in all");
    spec(&case, "b.test.js", "test.only('alone', () => {})");
    assert_eq!(test(&case, &[]).1, json!({ "alone": "passed" }));
}

#[test]
fn a_spec_that_does_not_load_and_a_suite_without_tests_are_failures() {
    let case = Case::new();
    assert_contains(case.cli(&["test"]).expect_code(2).stderr, "no spec file was found");
    spec(&case, "good.spec.js", "test('good', () => {})");
    assert_contains(case.cli(&["test", "--grep", "none"]).expect_code(2).stderr, "no test was found");
    spec(&case, "bad.spec.js", "import 'left-pad';");
    let (finished, verdicts) = test(&case, &[]);
    assert_eq!(verdicts, json!({ "the file does not load": "failed", "good": "passed" }));
    assert_contains(finished.expect_code(1).stdout, "left-pad");
}

#[test]
fn a_screenshot_is_compared_with_its_baseline_within_a_threshold() {
    let (case, site) = (Case::new(), Site::pages(&[("/", "<body>")]));
    let body = "test('looks', async ({ page }) => { await page.goto('/');
        await page.evaluate(colour => { document.body.style.background = colour }, process.env.COLOUR);
        await expect(page).toHaveScreenshot('home.png') })";
    spec(&case, "a.spec.js", body);
    let run = |colour: &str, more: &[&str]| {
        test(&case, &[&["--base-url", &site.origin, "--set", &format!("COLOUR={colour}")], more].concat()).0
    };
    assert_contains(run("#336699", &[]).expect_code(1).stdout, "There was no baseline");
    assert!(case.path("a.spec.js-snapshots/home-linux.png").exists());
    run("#34679a", &[]).expect_code(0);
    let said = run("#ff0000", &[]).expect_code(1).stdout;
    assert_contains(&said, "(100.00% of all) are different");
    assert_contains(&said, "home difference: ");
    run("#ff0000", &["--update-snapshots"]).expect_code(0);
    run("#ff0000", &[]).expect_code(0);
}

#[test]
fn a_stopped_suite_reports_the_tests_that_finished() {
    let (case, site) = (Case::new(), Site::echo_stalling_once_at("/stalls"));
    let body = "test('passes', () => {}); test('fails', () => expect(1).toBe(2));
        test('stalls', ({ request }) => request.get('/stalls')); test('waits', () => {});";
    spec(&case, "a.spec.js", body);
    let running = case.start(&["test", "--base-url", &site.origin, "-j", "1", "--junit", "junit.xml"]);
    site.wait_for("/stalls");
    running.signal(Signal::TERM);
    let finished = running.finish().expect_code(130);
    assert_contains(finished.stdout, "1 passed, 1 failed, 2 skipped");
    assert_contains(finished.stderr, "Stopped early");
    assert_eq!(case.read("junit.xml").matches("<skipped").count(), 2);
}

#[test]
fn what_a_config_or_a_flag_forbids_is_not_green() {
    let case = Case::new().env("CI", "true");
    spec(&case, "flaky.spec.js", "test('flaky', ({}, info) => expect(info.retry).toBe(1))");
    spec(&case, "only.spec.js", "test.only('left behind', () => {})");
    for (config, arguments, code) in [
        ("{}", &["only"][..], 0),
        ("{}", &["only", "--forbid-only"], 2),
        ("{ forbidOnly: !!process.env.CI }", &["only"], 2),
        ("{ retries: 1 }", &["flaky"], 0),
        ("{ retries: 1 }", &["flaky", "--fail-on-flaky-tests"], 1),
        ("{ retries: 1, failOnFlakyTests: true }", &["flaky"], 1),
        ("{ projects: [{ name: 'a' }, { name: 'b', use: { browserName: 'firefox' } }] }", &["only"], 0),
        ("{ projects: [{ name: 'a' }, { name: 'b', use: { browserName: 'firefox' } }] }", &["--project", "b"], 2),
    ] {
        case.file("playwright.config.js", format!("export default {config}"));
        let finished = case.cli(&[&["test"], arguments].concat());
        assert_eq!(finished.code, Some(code), "{config} {arguments:?}: {}", finished.stderr);
    }
}

#[test]
fn globs_and_endings_find_what_playwright_finds() {
    let case = Case::new();
    for file in ["a.spec.tsx", "b.test.cts", "e2e/01-c.check.js", "e2e/deep/d.try.jsx", "Smoke/e.js", "Smoke/ff.js"] {
        spec(&case, file, &format!("test('{file}', () => {{}})"));
    }
    for (pattern, expected) in [
        ("undefined", &["a.spec.tsx", "b.test.cts"][..]),
        ("'[0-9]*.+(check|try).js'", &["e2e/01-c.check.js"]),
        ("'smoke/?.js'", &["Smoke/e.js"]),
        ("'smoke/!(e).js'", &["Smoke/ff.js"]),
        ("'e2e/**'", &["e2e/01-c.check.js", "e2e/deep/d.try.jsx"]),
        ("'**/{01..03}-*.{js,ts}'", &["e2e/01-c.check.js"]),
        ("'[!a].*.?(c)[jt]s?(x)'", &["b.test.cts", "e2e/deep/d.try.jsx"]),
    ] {
        case.file("playwright.config.js", format!("export default {{ testMatch: {pattern} }}"));
        assert_eq!(Vec::from_iter(test(&case, &[]).1.as_object().unwrap().keys()), expected, "{pattern}");
    }
}

#[test]
fn mistakes_that_playwright_fails_are_failures() {
    let (case, site) = (Case::new(), Site::echo());
    case.file("a.spec.js", include_str!("specs/mistakes.js"));
    let (finished, verdicts) = test(&case, &["--base-url", &site.origin]);
    let verdicts = verdicts.as_object().unwrap();
    assert_eq!(verdicts.len(), 7);
    for (title, verdict) in verdicts {
        assert_eq!(verdict, if title.contains("passes") { "passed" } else { "failed" }, "{title}: {}", finished.stdout);
    }
}

#[test]
fn baselines_have_playwrights_names() {
    let case = Case::new();
    case.file("a.spec.js", include_str!("specs/baselines.js"));
    test(&case, &["--update-snapshots"]).0.expect_code(0);
    let long = |hash| format!("{}-{hash}-{}-1-linux.txt", "x".repeat(46), "y".repeat(45));
    for (name, text) in [
        ("home-page-linux.txt", "a"),
        ("cart/sum_total-linux.txt", "b"),
        ("Login---shows-café-1-linux.txt", "c"),
        (&long("f82ce"), "first"),
        (&long("28104"), "second"),
    ] {
        assert_eq!(case.read(&format!("a.spec.js-snapshots/{name}")), text);
    }
    test(&case, &[]).0.expect_code(0);
}
