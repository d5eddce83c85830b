//! Scripts that import packages and Node's modules, or that are written as Playwright programs.

use serde_json::json;

use crate::harness::{Case, Site, assert_contains};

#[test]
fn packages_of_both_kinds_load_and_a_resumed_run_needs_none_of_their_files() {
    let case = Case::new();
    let exports = r#"{"type": "module", "exports": {".": {"browser": "./web.js", "node": "./node.js"}}}"#;
    for (name, text) in [
        ("modern/package.json", exports),
        ("modern/web.js", "import old from 'old'; export const label = n => `${old.twice(n)} ${typeof window}`"),
        ("modern/node.js", "export const label = () => 'the build for Node'"),
        ("old/package.json", r#"{"main": "lib/main"}"#),
        ("old/lib/main.js", "const { factor } = require('../data.json'); exports.twice = n => n * factor"),
        ("old/data.json", r#"{"factor": 2}"#),
    ] {
        case.file(&format!("node_modules/{name}"), text);
    }
    let site = Site::echo_stalling_once_at("/1");
    let source = "import { label } from 'modern';
        export default async () => (await fetch(input.url), label(21))";
    let run = case.start_run(source, &["--url", &site.url("/1"), "--retries", "1"]);
    site.wait_for("/1");
    run.signal(rustix::process::Signal::KILL);
    run.finish();
    std::fs::remove_dir_all(case.path("node_modules")).unwrap();
    assert_eq!(case.cli(&["resume"]).expect_code(0).field("result"), json!(["42 undefined"]));
}

#[test]
fn a_package_has_no_more_authority_than_its_script() {
    let case = Case::new().env("SHOP_KEY", "k1");
    let body = "const attempt = act => { try { return act() } catch (error) { return error.code } };
        module.exports = [
          attempt(() => require('fs').readFileSync('/etc/passwd', 'utf8')),
          attempt(() => require('child_process').execSync('id')),
          attempt(() => require('node:net').connect(1)),
          attempt(() => process.env.SHOP_KEY ?? 'unset'),
        ]";
    case.file("node_modules/curious/index.js", body);
    let seen = case.result("import seen from 'curious'; export default seen", &[]);
    assert_eq!(seen, json!(["FS_DENIED", "UNSUPPORTED", "UNSUPPORTED", "unset"]));
    assert_contains(case.run("import 'absent'", &[]).expect_code(2).stderr, "install it");
}

#[test]
fn a_playwright_program_runs_in_the_jobs_own_context() {
    let (case, site) = (Case::new(), Site::pages(&[("/", "<title>Shop</title>")]));
    let program = "import { chromium } from 'playwright';
        const browser = await chromium.launch({ headless: true });
        const tab = await browser.newPage();
        await tab.goto(input.url);
        const title = await tab.title();
        await browser.close();
        export default title";
    let floating = "const { chromium } = require('playwright');
        (async () => {
          const tab = await (await (await chromium.launch()).newContext()).newPage();
          await tab.goto(input.url);
          throw new Error(await tab.title());
        })()";
    for source in [program, "export default ({ page }) => page.title()"] {
        assert_eq!(case.result(source, &["--url", &site.origin]), "Shop");
    }
    assert_contains(&case.job(floating, &["--url", &site.origin])["error"], "Shop");
}

#[test]
fn what_a_setup_script_puts_in_indexed_db_reaches_the_jobs() {
    let (case, site) = (Case::new(), Site::pages(&[("/", "<body>")]));
    let with_store = |act: &str| {
        format!(
            "return page.evaluate(() => new Promise(done => {{
              const opening = indexedDB.open('auth');
              opening.onupgradeneeded = () => opening.result.createObjectStore('users');
              opening.onsuccess = () => {{
                const work = opening.result.transaction('users', 'readwrite'), asked = work.objectStore('users').{act};
                work.oncomplete = () => done(asked.result?.since?.getUTCFullYear() ?? null);
              }};
            }}))"
        )
    };
    let setup = case.file("setup.js", with_store("put({ since: new Date(0) }, 'ann')"));
    assert_eq!(case.result(&with_store("get('ann')"), &["--url", &site.origin, "--setup", &setup]), 1970);
}
