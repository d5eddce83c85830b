//! `--notify`.

use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, FETCH, Receiver, Site, assert_contains, until};

const SECRET: &str = "whsec_dGhlIHNlY3JldCBvZiBhIHRlc3QsIGxvbmcgZW5vdWdo";

#[test]
fn a_notice_keeps_its_id_and_the_standard_webhooks_library_accepts_its_signature() {
    let (case, hook) = (Case::new().env("TABWARDEN_WEBHOOK_SECRET", SECRET), Receiver::failing(2));
    let said = case.run("throw new Error('<!channel> é')", &["--notify", &hook.url()]).expect_code(1).stderr;
    assert!(said.contains("HTTP 503") && !said.contains("its-password"), "{said}");
    let tries = hook.site.requests();
    assert!(tries.len() == 3 && tries.iter().all(|one| one.header("webhook-id") == tries[0].header("webhook-id")));

    let headers = ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| (name, tries[2].header(name)));
    let verify = "const [, secret, body, headers] = process.argv, { Webhook } = require('standardwebhooks');
        console.log(JSON.stringify(new Webhook(secret).verify(body, Object.fromEntries(JSON.parse(headers)))))";
    let arguments = ["-e", verify, SECRET, str::from_utf8(&tries[2].body).unwrap(), &json!(headers).to_string()];
    let verified = Command::new("node").args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    let notice: Value = serde_json::from_slice(&verified.stdout).unwrap_or_else(|_| panic!("{verified:?}"));
    assert_eq!([&notice["type"], &notice["data"]["counts"]["failed"]], [&json!("run.ended"), &json!(1)]);
    assert_contains(notice["text"].as_str().unwrap(), "＜!channel＞ é");
}

#[test]
fn a_notice_outlives_a_kill_before_the_end_of_its_run_and_one_after_it() {
    let (case, site, hook) = (Case::new(), Site::echo_stalling_once_at("/0"), Receiver::failing(usize::MAX));
    let running = case.start_run(FETCH, &["--url", &site.url("/0"), "--notify", &hook.url(), "--retries", "1"]);
    site.wait_for("/0");
    running.signal(Signal::KILL);
    running.finish();
    let resumed = case.start(&["resume"]);
    until("a first try", || !hook.site.requests().is_empty());
    resumed.signal(Signal::KILL);
    resumed.finish();

    hook.recover();
    case.cli(&["resume"]).expect_code(0);
    let tries = hook.site.requests();
    assert!(
        tries.iter().all(|one| one.header("webhook-id") == tries[0].header("webhook-id") && one.body == tries[0].body)
    );
    assert_eq!(hook.notices(1)[0]["data"]["counts"]["completed"], 1);
    case.cli(&["resume"]).expect_code(0);
    assert_eq!(hook.site.requests().len(), tries.len());
}

#[test]
fn a_check_tells_its_verdict_and_a_bad_secret_stops_a_run_before_it_starts() {
    let (site, hook) = (Site::pages(&[("/", "<a href=/gone>Gone</a>")]), Receiver::failing(0));
    Case::new().cli(&["check", &site.url("/"), "--notify", &hook.url()]).expect_code(1);
    let notice = &hook.notices(1)[0];
    assert_eq!([&notice["data"]["success"], &notice["data"]["counts"]["findings"]], [&json!(false), &json!(1)]);
    let refused = Case::new().env("TABWARDEN_WEBHOOK_SECRET", "my word").run("return 1", &["--notify", &hook.url()]);
    assert_contains(refused.expect_code(2).stderr, "TABWARDEN_WEBHOOK_SECRET is `whsec_`");
}
