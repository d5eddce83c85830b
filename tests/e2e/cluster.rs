//! Workers on a real NATS broker, and each fault that must lose or double nothing.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use nkeys::KeyPair;
use rustix::process::Signal;
use serde_json::json;

use crate::harness::{
    Case, Collector, FETCH, Gate, Nats, PATIENCE, Reply, Running, Site, assert_contains, paths, until,
};

/// A worker on a machine of its own, as far as files and variables go.
struct Worker {
    process: Running,
    _machine: Case,
}

impl Worker {
    fn on(machine: Case, url: &str, arguments: &[&str]) -> Self {
        let process = machine.start(&[&["worker", "--nats", url], arguments].concat());
        until("the worker", || !process.stderr().is_empty());
        assert_contains(process.stderr(), "takes jobs from");
        Self { process, _machine: machine }
    }

    fn start(nats: &Nats, site: &Site) -> Self {
        Self::on(Case::new(), &nats.url, &["--allow", &site.origin, "-j1", "--limit", "call_ms=80000"])
    }
}

fn submit(case: &Case, nats: &Nats, site: &Site, count: usize) -> Running {
    let arguments = ["--input", &case.urls(site, count), "--allow", &site.origin, "--nats", &nats.url];
    case.start_run(FETCH, &[&arguments[..], &["--retries", "2", "--limit", "call_ms=80000"]].concat())
}

/// It holds back its first answer for `/2` until the gate is opened.
fn site_with_gate() -> (Site, Gate) {
    let (gate, asked) = (Gate::default(), Gate::default());
    let held = gate.clone();
    let site = Site::new(move |request| {
        if request.path == "/2" && asked.arrive() == 1 {
            held.wait_for(1);
            return Reply::text("held back");
        }
        Reply::text(request.target.as_str())
    });
    (site, gate)
}

#[test]
fn a_crawl_its_large_results_its_files_and_its_trace_cross_the_cluster() {
    let (nats, collector, site) =
        (Nats::start(""), Collector::new(), Site::pages(&[("/", "<h1>A</h1>"), ("/b", "<h1>B</h1>")]));
    let (_worker, case) = (Worker::start(&nats, &site), collector.hears(Case::new()));
    let script = "const title = await $extract('h1'); await enqueue('/b'); console.log('saw', title);
        await fs.writeFile('/artifacts/big.txt', title.repeat(3e6)); return title.repeat(2e6)";
    let finished = case.run(script, &["--url", &site.url("/"), "--nats", &nats.url]).expect_code(0);
    let records = finished.records();
    assert_eq!(records.len(), 2);
    for (record, title) in records.iter().zip(["A", "B"]) {
        assert!(record["result"] == title.repeat(2_000_000));
        assert!(case.read(record["artifacts"][0].as_str().unwrap()) == title.repeat(3_000_000));
        let lines = collector.lines_of_descent(record["traceId"].as_str().unwrap());
        assert!(lines.iter().any(|line| line.starts_with("job > attempt > guest > syscall ")), "{lines:#?}");
    }
    assert_contains(finished.stderr, "saw B");
}

#[test]
fn a_killed_workers_job_runs_elsewhere() {
    let (nats, case, site) = (Nats::start(""), Case::new(), Site::echo_stalling_once_at("/2"));
    let (doomed, running) = (Worker::start(&nats, &site), submit(&case, &nats, &site, 6));
    site.wait_for("/2");
    drop(doomed);
    let _other = Worker::start(&nats, &site);
    assert_eq!(running.finish().expect_code(0).outcomes(), paths(6));
}

#[test]
fn what_a_frozen_worker_reports_on_waking_is_dropped() {
    let (nats, case, (site, gate)) = (Nats::start(""), Case::new(), site_with_gate());
    let frozen = Worker::start(&nats, &site);
    let (_server, api) = case.serve(&["--allow", &site.origin, "--nats", &nats.url]);
    let batch = |path| json!({ "script": FETCH, "inputs": [{ "url": site.url(path) }] });
    let run = api.submit(batch("/2"));
    site.wait_for("/2");
    frozen.process.signal(Signal::STOP);
    gate.arrive();
    let other = Worker::start(&nats, &site);
    assert_eq!(api.ended(&run, "result"), json!(["/2"]));

    other.process.signal(Signal::TERM);
    other.process.finish().expect_code(0);
    frozen.process.signal(Signal::CONT);
    // It has one slot, so it is done with the old job once it has run this.
    assert_eq!(api.ended(&api.submit(batch("/3")), "result"), json!(["/3"]));
    assert_eq!(api.ended(&run, "result"), json!(["/2"]));
    assert_eq!(api.counts(&run)["completed"], 1);
}

#[test]
fn an_outcome_waits_for_a_broker_that_is_restarted() {
    let (mut nats, case, (site, gate)) = (Nats::start(""), Case::new(), site_with_gate());
    let (_worker, running) = (Worker::start(&nats, &site), submit(&case, &nats, &site, 5));
    site.wait_for("/2");
    nats.kill();
    gate.arrive();
    until("the user to be told", || running.stderr().contains("does not answer"));
    nats.restart();
    assert_eq!(running.finish().expect_code(0).outcomes(), json!(["/0", "/1", "held back", "/3", "/4"]));
    assert_eq!(site.hits().len(), 5, "{:?}", site.hits());
}

#[test]
fn a_killed_submitter_is_resumed() {
    let (nats, case, site) = (Nats::start(""), Case::new(), Site::echo_stalling_once_at("/2"));
    let (_workers, running) = ([(); 2].map(|()| Worker::start(&nats, &site)), submit(&case, &nats, &site, 6));
    site.wait_for("/2");
    drop(running);
    case.cli(&["resume"]).expect_code(0);
    assert_eq!(case.cli(&["export"]).outcomes(), paths(6));
}

#[test]
fn a_job_that_kills_each_worker_fails_alone() {
    let site =
        Site::new(
            |request| if request.path == "/1" { Reply::stall_after("") } else { Reply::text(request.target.as_str()) },
        );
    let (nats, case) = (Nats::start(""), Case::new());
    let mut worker = Worker::start(&nats, &site);
    let arguments = ["--input", &case.urls(&site, 3), "--allow", &site.origin, "--nats", &nats.url, "--retries", "1"];
    let (running, mut deaths) = (case.start_run(FETCH, &arguments), 0);
    until("the run to end", || {
        if site.hits().iter().filter(|hit| *hit == "/1").count() > deaths {
            worker.process.signal(Signal::KILL);
            (worker, deaths) = (Worker::start(&nats, &site), deaths + 1);
        }
        running.stderr().contains("Run ")
    });
    assert_eq!(running.finish().expect_code(1).outcomes(), json!(["/0", "WORKER_LOST", "/2"]));
}

#[test]
fn sigterm_lets_a_worker_finish_its_job() {
    let (nats, case, (site, gate)) = (Nats::start(""), Case::new(), site_with_gate());
    let (worker, running) = (Worker::start(&nats, &site), submit(&case, &nats, &site, 3));
    site.wait_for("/2");
    worker.process.signal(Signal::TERM);
    until("the draining", || worker.process.stderr().contains("Draining"));
    gate.arrive();
    worker.process.finish().expect_code(0);
    assert_eq!(running.finish().expect_code(0).outcomes(), json!(["/0", "/1", "held back"]));
}

#[test]
fn with_no_worker_or_no_broker_the_user_is_told_and_no_row_fails() {
    let (mut nats, case) = (Nats::start(""), Case::new());
    let url = nats.url.clone();
    assert_contains(case.run("return 1", &["--nats", &url]).expect_code(2).stderr, "no worker is connected");
    assert_eq!(case.cli(&["export"]).field("status"), json!(["queued"]));
    nats.kill();
    assert_contains(case.run("return 1", &["--nats", &url]).expect_code(2).stderr, "cannot connect to the NATS broker");
}

#[test]
fn a_workers_settings_are_a_ceiling_and_its_secrets_stay_with_it() {
    let (nats, case, site) = (Nats::start("trace: true"), Case::new().env("TOKEN", "the-submitters"), Site::echo());
    let settings = ["--secret", "TOKEN", "--limit", "result_bytes=5000"];
    let _worker = Worker::on(Case::new().env("TOKEN", "only-the-workers"), &nats.url, &settings);
    let job =
        |script, more: &[&str]| case.job(script, &[&["--nats", &nats.url, "--url", &site.url("/")], more].concat());
    assert_eq!(job(FETCH, &[])["errorCode"], "NET_DENIED");
    assert_eq!(job("return 'x'.repeat(6000)", &["--limit", "result_bytes=9000"])["errorCode"], "TOO_LARGE");
    assert_eq!(job("return Object.keys(secrets)", &[])["result"], json!([]));
    let telling = "console.log(secrets.TOKEN); return [secrets.TOKEN.length, secrets.TOKEN]";
    assert_eq!(job(telling, &["--secret", "TOKEN"])["result"], json!([16, "[secret:TOKEN]"]));
    until("the broker's log", || nats.log().contains("[16,"));
    assert!(!nats.log().contains("only-the-workers") && !nats.log().contains("the-submitters"));
    let lacking = case.run("return 1", &["--nats", &nats.url, "--secret", "OTHER"]).expect_code(2);
    assert_contains(lacking.stderr, "it has no secret OTHER");
}

#[test]
fn a_worker_refuses_a_job_of_an_incompatible_version() {
    let nats = Nats::start("");
    let worker = Worker::on(Case::new(), &nats.url, &[]);
    let ticket =
        json!({ "protocol": 999, "version": "9.9.9", "submitter": "later", "number": 0, "parcel": { "inline": {} } })
            .to_string();
    let mut socket = TcpStream::connect(&nats.address).unwrap();
    let posting =
        format!("SUB tabwarden.submitters.later.holds 1\r\nPUB tabwarden.jobs {}\r\n{ticket}\r\n", ticket.len());
    write!(socket, "CONNECT {{\"verbose\":false}}\r\n{posting}").unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut lines = BufReader::new(socket.try_clone().unwrap()).lines().map(Result::unwrap);
    let asked = lines.find(|line| line.starts_with("MSG ")).unwrap();
    write!(socket, "PUB {} 4\r\ntrue\r\n", asked.split(' ').nth(3).unwrap()).unwrap();
    until("the refusal", || worker.process.stderr().contains("incompatible with the submitter's 9.9.9"));
}

#[test]
fn a_broker_with_tls_and_a_password_is_used_and_a_wrong_one_is_named() {
    let (case, made) = (Case::new(), rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let [certificate, key] = [("cert.pem", made.cert.pem()), ("key.pem", made.signing_key.serialize_pem())]
        .map(|(name, text)| case.path(&case.file(name, text)).display().to_string());
    let nats = Nats::start(&format!(
        "tls {{ cert_file: {certificate:?}, key_file: {key:?} }}\nauthorization {{ user: ada, password: \"p@ss-word\" }}"
    ));
    let (right, wrong) =
        (format!("tls://ada:p%40ss-word@{}", nats.address), format!("tls://ada:not-it@{}", nats.address));
    let _worker = Worker::on(Case::new(), &right, &["--nats-ca", &certificate]);
    assert_eq!(case.result("return 1", &["--nats", &right, "--nats-ca", &certificate]), 1);
    let refused = case.run("return 1", &["--nats", &wrong, "--nats-ca", &certificate]).expect_code(2).stderr;
    assert!(refused.contains("credentials") && !refused.contains("not-it"), "{refused}");
    assert_contains(case.run("return 1", &["--nats", &right]).expect_code(2).stderr, "--nats-ca");
}

#[test]
fn a_write_is_not_repeated_when_its_worker_dies() {
    let (nats, case) = (Nats::start(""), Case::new());
    let site = Site::new(|_| Reply::stall_after(""));
    let doomed = Worker::start(&nats, &site);
    let script = "await sys.fetch({ url: input.url, init: { method: 'POST' }, timeoutMs: 80000 })";
    let running = case.start_run(script, &["--url", &site.url("/order"), "--nats", &nats.url, "--retries", "2"]);
    site.wait_for("/order");
    let _other = Worker::start(&nats, &site);
    drop(doomed);
    let record = running.finish().records().remove(0);
    assert_eq!((&record["errorCode"], site.hits().len()), (&json!("WORKER_LOST"), 1));
    assert_contains(&record["error"], "--retry-writes");
}

#[test]
fn specs_cancellation_and_limits_for_a_host_work_across_workers() {
    let (nats, case) = (Nats::start(""), Case::new());
    let site = Site::new(|request| match &*request.path {
        "/stalls" => Reply::stall_after(""),
        _ => Reply::html("<title>Shop</title>"),
    });
    let _workers = [Worker::start(&nats, &site), Worker::start(&nats, &site)];
    let cluster = ["--nats", &nats.url, "--allow", &site.origin];
    let counting = "const began = Date.now(); await sleep(100); return [began, Date.now()]";
    let spans =
        case.run(counting, &[&cluster[..], &["-i", &case.urls(&site, 6), "--per-host", "1"]].concat()).outcomes();
    assert!(spans.as_array().unwrap().windows(2).all(|pair| pair[0][1].as_u64() <= pair[1][0].as_u64()), "{spans}");

    let spec = "import { test, expect } from '@playwright/test';
        for (const title of ['Shop', 'Other']) test(title, async ({ page }) => {
          await page.goto('/'); expect(await page.title()).toBe(title); });";
    let tested =
        case.cli(&[&["test", &case.file("a.spec.js", spec), "--base-url", &site.origin], &cluster[..]].concat());
    let said = tested.expect_code(1).stdout;
    assert!(said.contains("1 passed") && said.contains("1 failed"), "{said}");

    let (_server, api) = case.serve(&[&cluster[..], &["--limit", "call_ms=80000"]].concat());
    let stalled = json!({ "url": site.url("/stalls") });
    let run = api.submit(
        json!({ "script": "await sys.fetch({ url: input.url, timeoutMs: 999000 })", "inputs": [stalled, stalled] }),
    );
    until("both workers to be busy", || site.hits().iter().filter(|hit| *hit == "/stalls").count() == 2);
    api.post(&format!("/api/v1/runs/{run}/cancel"), json!({})).expect(200);
    assert_eq!(api.ended(&api.submit(json!({ "script": "return 1" })), "result"), json!([1]));
}

#[test]
fn an_account_with_limits_works_or_its_refusal_is_shown() {
    let site = Site::echo();
    let with_limits = |limits: &str| {
        Nats::start(&format!(
            "no_auth_user: u\naccounts {{ A {{ users: [{{ user: u }}], jetstream {{ {limits} }} }} }}"
        ))
    };
    let nats = with_limits("max_file: 64M, max_ack_pending: 10, max_bytes_required: true, disk_max_stream_bytes: 8M");
    let _worker = Worker::start(&nats, &site);
    assert_eq!(submit(&Case::new(), &nats, &site, 30).finish().outcomes(), paths(30));

    let nats = with_limits("max_streams: 1");
    assert_contains(submit(&Case::new(), &nats, &site, 1).finish().expect_code(2).stderr, "maximum number of streams");
}

#[test]
fn a_creds_file_signs_in_to_an_operators_broker() {
    let (operator, system, account, user) =
        (KeyPair::new_operator(), KeyPair::new_account(), KeyPair::new_account(), KeyPair::new_user());
    let token = |issuer: &KeyPair, subject: &KeyPair, mut claims: serde_json::Value| {
        for (name, value) in [("version", 2), ("subs", -1), ("data", -1), ("payload", -1)] {
            claims[name] = value.into();
        }
        let claims =
            json!({ "iss": issuer.public_key(), "sub": subject.public_key(), "iat": 1, "name": "a", "nats": claims });
        let parts = [json!({ "typ": "JWT", "alg": "ed25519-nkey" }), claims];
        let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
    };
    let limits =
        json!({ "subs": -1, "conn": -1, "data": -1, "payload": -1, "disk_storage": -1, "streams": -1, "consumer": -1 });
    let nats = Nats::start(&format!(
        "operator: {}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload {{\n{}: {}\n{}: {}\n}}",
        token(&operator, &operator, json!({ "type": "operator" })),
        system.public_key(),
        system.public_key(),
        token(&operator, &system, json!({ "type": "account" })),
        account.public_key(),
        token(&operator, &account, json!({ "type": "account", "limits": limits })),
    ));
    let block = |kind: &str, text: &str| format!("-----BEGIN {kind}-----\n{text}\n------END {kind}------\n\n");
    let creds = block("NATS USER JWT", &token(&account, &user, json!({ "type": "user" })));
    let creds = [creds, block("USER NKEY SEED", &user.seed().unwrap())].concat();
    let [machine, case] = [Case::new(), Case::new()];
    machine.file("user.creds", &creds);
    let _worker = Worker::on(machine, &nats.url, &["--nats-creds", "user.creds"]);
    assert_contains(case.run("return 1", &["--nats", &nats.url]).expect_code(2).stderr, "authorization");
    assert_eq!(case.result("return 1", &["--nats", &nats.url, "--nats-creds", &case.file("user.creds", creds)]), 1);
}
