//! Under default settings, credentials and files stay where they were meant.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use serde_json::{Value, json};

use crate::harness::{Case, Reply, Request, Site, assert_contains};

#[test]
fn a_settings_file_that_was_only_found_may_tune_and_may_give_no_authority() {
    let case = Case::new().env("HOME_TOKEN", "a long enough token");
    case.file("tabwarden.toml", "timeout = '9s'");
    assert_eq!(case.result("return 1", &[]), 1);
    case.file("tabwarden.toml", "timeout = '9s'\nsecret = 'HOME_TOKEN'\nbrowser = './mine.sh'");
    let refused = case.run("return 1", &[]).expect_code(2);
    assert_contains(refused.stderr, "sets secret, browser");
    for consent in [&["--trust"][..], &["--config", "tabwarden.toml"]] {
        assert_eq!(case.result("return secrets.HOME_TOKEN.length", consent), 19);
    }
    case.file("tabwarden.toml", "trust = true\nsecret = 'HOME_TOKEN'");
    assert_contains(case.run("return 1", &[]).expect_code(2).stderr, "unknown field `trust`");
}

#[test]
fn a_crawl_takes_headers_and_the_setup_script_to_the_input_rows_origins_alone() {
    let echo = |request: &Request| Reply::text(format!("[{}]", request.header("x-key")));
    let (first, second, other) = (Site::new(echo), Site::new(echo), Site::new(echo));
    let script = "await enqueue(input.links ?? []);
        if (input.url.endsWith('/in')) throw Object.assign(new Error('out'), { code: 'LOGIN_REQUIRED' });
        return (await sys.fetch({ url: input.url })).text";
    let case = Case::new();
    let back = json!({ "url": other.url("/a"), "links": [first.url("/back")] });
    let links = json!([second.url("/linked"), back, other.url("/in")]);
    let rows = case.rows([json!({ "url": first.url("/"), "links": links }), json!({ "url": second.url("/") })]);
    let setup = case.script("await sys.fetch({ url: new URL('/password', input.url).href })");
    let options = ["-i", &rows, "-j1", "--allow", "127.0.0.1", "--header", "X-Key: k", "--setup", &setup];
    assert_eq!(case.run(script, &options).outcomes(), json!(["[k]", "[k]", "[k]", "[]", "LOGIN_REQUIRED", "[k]"]));
    assert_eq!(other.hits(), ["/a"]);
}

#[test]
fn a_wiped_tab_has_no_http_credentials_of_an_earlier_job() {
    let site = Site::new(|request| match (&*request.path, request.header("authorization")) {
        ("/", _) => Reply::html("home"),
        ("/worker.js", _) => Reply::new(
            "text/javascript",
            "const x = new XMLHttpRequest(); x.open('GET', '/private', false, 'ada', 'pw'); x.send(); postMessage(1)",
        ),
        ("/via", _) => Reply::redirect(&format!("http://ada:pw@{}/private", request.header("host"))),
        (_, "") => Reply::html("<title>nobody</title>").status(401).header("www-authenticate", "Basic realm=x"),
        _ => Reply::html("<title>ada</title>"),
    });
    for sign_in in [
        "await page.goto(input.url.replace('//', '//ada:pw@') + 'private')",
        "await page.goto('/via')",
        "await page.evaluate(() => { const x = new XMLHttpRequest(); x.open('GET', '/private', false, 'ada', 'pw'); x.send() })",
        "await page.evaluate(() => new Promise(done => (new Worker('/worker.js').onmessage = () => done())))",
    ] {
        let script = format!(
            "await page.title(); if (input.signsIn) {{ {sign_in}; return 'signed in' }}
             return page.goto('/private').then(() => page.title(), () => 'nobody')"
        );
        let case = Case::new();
        let rows = case.rows([json!({ "signsIn": true }), json!({})]);
        let finished = case.run(&script, &["--url", &site.url("/"), "-i", &rows, "-j1", "--isolation", "wiped"]);
        assert_eq!(finished.outcomes(), json!(["signed in", "nobody"]), "{sign_in}");
    }
}

#[test]
fn what_is_stored_is_private_in_a_folder_that_is_not() {
    let case = Case::new();
    let mode = |name: &str| fs::metadata(case.path(name)).unwrap().permissions().mode() & 0o777;
    fs::create_dir(case.path("data")).unwrap();
    for _ in 0..2 {
        case.result("await fs.writeFile('/artifacts/a.txt', 'x')", &[]);
        let stored = ["data/store.db", "data/traces.db", "data/artifacts", "data/locks"];
        assert_eq!(stored.map(mode), [0o600, 0o600, 0o700, 0o700]);
        for name in stored {
            fs::set_permissions(case.path(name), Permissions::from_mode(mode(name) | 0o044)).unwrap();
        }
    }
}

#[test]
fn a_key_has_what_it_was_granted_and_a_service_what_both_its_keys_were() {
    let site = Site::new(|request| Reply::text(format!("{}|{}", request.header("cookie"), request.header("x-token"))));
    let case = Case::new().env("ONE", "the first secret").env("TWO", "the second secret");
    let profile = json!({ "cookies": [{ "name": "id", "value": "1", "domain": "127.0.0.1" }] }).to_string();
    let (profile, context) = (case.file("me.json", profile), case.file("list.txt", "x"));
    let given = ["--secret", "ONE,TWO", "--profile", &profile, "--context", &context, "--header", "X-Token: t"];
    let (_server, admin) = case.serve(&[&["--allow", &site.origin], &given[..]].concat());
    let key =
        |options: &[&str]| admin.with("x-api-key", case.cli(&[&["keys", "create"], options].concat()).stdout.trim());
    let (plain, some) = (key(&["plain"]), key(&["some", "--secret", "TWO", "--profile", "--context", "list.txt"]));

    let script = "return [Object.keys(secrets), (await sys.fetch({ url: input.url })).text,
        await fs.readFile('/context/list.txt').then(() => true, () => false)]";
    let input = json!({ "url": site.url("/") });
    let (all, granted, none) =
        (json!([["ONE", "TWO"], "id=1|t", true]), json!([["TWO"], "id=1|t", true]), json!([[], "|", false]));
    for (caller, expected) in [(&admin, &all), (&some, &granted), (&plain, &none)] {
        let run = caller.submit(json!({ "script": script, "inputs": [input] }));
        assert_eq!(&caller.ended(&run, "result")[0], expected);
    }
    admin.post("/api/v1/services", json!({ "name": "admins", "script": script }));
    plain.post("/api/v1/services", json!({ "name": "plains", "script": script }));
    let results: Vec<Value> = [(&admin, "admins"), (&some, "admins"), (&admin, "plains")]
        .map(|(caller, service)| caller.call(service, input.clone())["result"].take())
        .into();
    assert_eq!(results, [all, granted, none]);
    assert_contains(case.cli(&["keys", "list"]).stdout, "--secret TWO --context list.txt --profile");
}

#[test]
fn no_output_replaces_a_file_that_the_run_reads_and_no_new_script_one_that_exists() {
    let (case, site) = (Case::new(), Site::pages(&[("/", "<p class=n>Mug<p class=n>Cup<p class=n>Pot")]));
    for name in ["me.json", "list.json", "rates.json"] {
        case.file(name, r#"{"cookies":[]}"#);
    }
    symlink("me.json", case.path("link.json")).unwrap();
    let script = case.file("job.js", "import rates from './rates.json'; return 1");
    let run = ["run", &script, "--profile", "me.json", "--context", "list.json"];
    case.cli(&run).expect_code(0);
    for name in ["me.json", "list.json", "rates.json", "link.json"] {
        for command in [&run[..], &["resume"], &["export"]] {
            assert_contains(case.cli(&[command, &["-o", name]].concat()).expect_code(2).stderr, "which the run reads");
        }
        assert_eq!(case.read(name), r#"{"cookies":[]}"#);
    }
    case.cli(&["trace", "-o", "job.js"]).expect_code(2);

    let new =
        |options: &[&str]| case.cli(&[&["new", "--url", &site.url("/"), "--example", "name=Mug"], options].concat());
    assert_contains(new(&["-o", "job.js"]).expect_code(2).stderr, "--force");
    assert_contains(new(&["-o", "items.xlsx", "--force"]).expect_code(2).stderr, "end its name with .js");
    assert_contains(case.read("job.js"), "rates");
    new(&["-o", "job.js", "--force"]).expect_code(0);
    assert!(!case.read("job.js").contains("rates"));
}

#[test]
fn a_secret_that_has_changed_a_result_is_named() {
    let case = Case::new().env("PIN", "1234");
    let untouched = case.run("return { sku: 'A-12345' }", &["--secret", "PIN"]);
    assert!(untouched.outcomes() == json!([{ "sku": "A-12345" }]) && !untouched.stderr.contains("PIN"));
    let changed = case.run("return { stock: 1234 }", &["--secret", "PIN"]);
    assert_eq!(changed.outcomes(), json!([{ "stock": "[secret:PIN]" }]));
    assert_contains(changed.stderr, "note: the value of the secret PIN");
}
