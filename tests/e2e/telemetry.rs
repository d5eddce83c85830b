//! Traces, logs and metrics, as those who collect them see them.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Case, Collector, Prometheus, Reply, Site, assert_contains, until};

const DASHBOARDS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/dashboards");
const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";

#[test]
fn a_job_is_one_tree_that_continues_its_callers_trace() {
    let (collector, site) = (Collector::new(), Site::pages(&[("/", "<h1>Title</h1>")]));
    let case = collector.hears(Case::new()).env("TRACEPARENT", &format!("00-{TRACE}-b7ad6b7169203331-01"));
    let record = case.job("\nreturn sys.eval({ code: 'return 1' })", &["--url", &site.url("/")]);
    assert_eq!(record["traceId"], TRACE);
    let lines = collector.lines_of_descent(TRACE);
    for line in ["syscall eval > lease", "syscall eval > target > cdp Runtime.callFunctionOn"] {
        assert!(lines.contains(&format!("job > attempt > guest > {line}")), "{line} is not in {lines:#?}");
    }
    assert!(lines.contains(&"job > attempt > egress 127.0.0.1".to_owned()), "{lines:#?}");
    let call = collector.spans().into_iter().find(|span| span["name"] == "syscall eval").unwrap();
    assert_contains(call, r#"{"key":"code.line.number","value":{"intValue":"2"}}"#);
}

#[test]
fn a_job_that_is_not_sampled_is_not_exported() {
    let collector = Collector::new();
    let case = collector.hears(Case::new()).env("OTEL_TRACES_SAMPLER", "always_off");
    assert_eq!(case.result("return 1", &[]), 1);
    assert_eq!(collector.spans(), Vec::<Value>::new());
    assert_contains(collector.everything(), "tabwarden.jobs");
}

#[test]
fn no_secret_cookie_or_typed_password_is_in_a_trace_or_a_log() {
    let site = Site::new(|_| Reply::html("<input type=password>").header("set-cookie", "id=cookie-value"));
    let collector = Collector::new();
    let case = collector.hears(Case::new()).env("TOKEN", "secret-value");
    let script = "await page.fill('input', 'pass' + 'word-value'); await page.keyboard.type('ty' + 'ped-value');
        await sys.fetch({ url: `${input.url}${secrets.TOKEN}`, as: 'session' });
        console.log(secrets.TOKEN); throw new Error(secrets.TOKEN)";
    let finished = case.run(script, &["--url", &site.url("/"), "--secret", "TOKEN", "--log", "trace"]).expect_code(1);
    case.cli(&["trace"]).expect_code(0);
    let trace = finished.field("traceId")[0].as_str().unwrap().to_owned();
    for text in [finished.stderr, collector.everything(), case.read("trace.html")] {
        assert_contains(&text, &trace);
        for value in ["secret-value", "cookie-value", "password-value", "typed-value"] {
            assert!(!text.contains(value), "{value} is in {text}");
        }
    }
}

#[test]
fn every_grafana_panel_has_data_in_prometheus() {
    let (case, site) = (Case::new(), Site::pages(&[("/", "<h1>Title</h1>")]));
    let (_server, api) = case.serve(&["--allow", &site.origin, "-j2"]);
    api.post("/api/v1/monitors", json!({ "name": "m", "every": "1h", "script": "return 1" })).expect(201);
    let prometheus = Prometheus::scraping(&api);
    let dashboard: Value =
        serde_json::from_str(&std::fs::read_to_string(format!("{DASHBOARDS}/grafana/tabwarden.json")).unwrap())
            .unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let mut empty: Vec<_> =
        targets.map(|target| target["expr"].as_str().unwrap().replace("$__rate_interval", "1m")).collect();
    assert!(empty.len() > 10);

    // Both jobs want one tab, so one waits for it, and then both fail.
    let script = "let tab = (await sys.tabs.list()).find(tab => tab.url === input.page);
        if (input.opens) tab = await sys.tabs.open({ url: input.page, keep: true });
        while (!tab) tab = (await sys.tabs.list()).find(tab => tab.url === input.page);
        await sys.tabs.acquire({ tabId: tab.id }); await sleep(300); throw new Error('on purpose')";
    let inputs = [true, false].map(|opens| json!({ "page": site.url("/"), "opens": opens }));
    until("every panel to have data", || {
        let run = api.submit(json!({ "script": script, "inputs": inputs, "options": { "isolation": "shared" } }));
        api.ended(&run, "error").as_array().unwrap().iter().for_each(|error| assert_contains(error, "on purpose"));
        empty.retain(|query| !prometheus.query(query).iter().any(|value| value.is_finite()));
        println!("without data: {empty:#?}");
        empty.is_empty()
    });
    assert!(prometheus.query("sum(tabwarden_jobs_total{code='SCRIPT_ERROR'})")[0] >= 2.0);
}

#[test]
fn the_alert_rules_pass_their_tests() {
    let mut command = Command::new("promtool");
    let tested = command
        .args(["test", "rules", "alerts.test.yml"])
        .current_dir(format!("{DASHBOARDS}/prometheus"))
        .output()
        .unwrap();
    assert!(tested.status.success(), "{}", String::from_utf8_lossy(&[tested.stdout, tested.stderr].concat()));
}

#[test]
fn export_trusts_the_named_certificate_and_a_bad_variable_stops_no_job() {
    let collector = Site::secure(|_| Reply::text(""));
    let case = Case::new().env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.origin);
    let case = case.env("OTEL_EXPORTER_OTLP_CERTIFICATE", "ca.pem");
    assert_contains(case.run("return 1", &[]).expect_code(0).stderr, "note: no traces are exported: cannot use OTEL");
    case.file("ca.pem", &collector.certificate);
    case.run("return 1", &[]).expect_code(0);
    assert!(collector.hits().contains(&"/v1/traces".to_owned()));
    let case = case.env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
    assert_contains(case.run("return 1", &[]).expect_code(0).stderr, "OTEL_EXPORTER_OTLP_PROTOCOL is grpc");
}
