//! A fault of the browser, a proxy, a host or the machine costs no more than it must.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, process::Command};

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{
    Case, FETCH, Gate, Proxy, Reply, Running, Site, assert_contains, descendants, full_browser, kill, paths, until,
};

#[test]
fn no_row_fails_or_is_wrong_whichever_child_of_the_browser_dies() {
    for child in ["--type=zygote", "network.mojom", "storage.mojom", "--type=gpu-process"] {
        let killed = Gate::default();
        let held = killed.clone();
        let site = Site::new(move |request| {
            match request.path.strip_prefix("/price/") {
            None => Reply::html(
                "<script>localStorage.a = 1; fetch(`/price${location.pathname}`).then(it => it.text()).catch(() => 'none')
                   .then(price => (document.title = price))</script>",
            ),
            Some(n) => {
                if n == "3" {
                    held.wait_for(1);
                }
                Reply::text(format!("/{n}"))
            }
        }
        });
        let case = Case::new();
        let script = "await page.waitForFunction(() => document.title); return page.title()";
        // The headless shell has no process for storage.
        let browser = if child == "storage.mojom" { &["--browser", "chromium"][..] } else { &[] };
        let options = ["-i", &case.urls(&site, 8), "--allow", &site.origin, "-j1", "--retries", "1"];
        let running = case.start_run(script, &[&options, browser].concat());
        site.wait_for("/price/3");
        let victims: Vec<_> = descendants(running.id()).into_iter().filter(|it| it.command.contains(child)).collect();
        assert!(!victims.is_empty(), "the browser has no {child}");
        victims.iter().for_each(|victim| kill(victim.id, Signal::KILL));
        killed.arrive();
        assert_eq!(running.finish().outcomes(), paths(8), "{child}");
    }
}

#[test]
fn a_page_that_passes_its_memory_fails_its_own_job_once() {
    let (case, site) = (Case::new(), Site::pages(&[("/", "<title>small</title>")]));
    let script = "await page.title();
        if (input.grows) await page.evaluate(() => { window.kept = new Uint8Array(5e8).fill(1); for (;;); }).catch(() => {});
        return page.title()";
    let rows = case.rows([json!({ "grows": true }), json!({}), json!({})]);
    let options = ["--url", &site.url("/"), "-i", &rows, "--limit", "page_bytes=400MB", "--retries", "2"];
    let finished = case.run(script, &options);
    assert_eq!(finished.outcomes(), json!(["TOO_LARGE", "small", "small"]));
    assert_eq!(finished.field("attempts"), json!([1, 1, 1]));
    assert_contains(&finished.records()[0]["error"], "page_bytes");
}

/// An address at which nothing listens.
fn closed_port() -> String {
    format!("http://{}", TcpListener::bind("127.0.0.9:0").unwrap().local_addr().unwrap())
}

#[test]
fn dead_and_blocked_proxies_rest_at_no_charge() {
    let (banned, good) = (Proxy::http("127.0.0.21"), Proxy::socks("127.0.0.22"));
    let site = Site::new(|request| match request.peer.to_string() == "127.0.0.21" {
        true => Reply::text("banned").status(403),
        false => Reply::text(request.target.as_str()),
    });
    for script in [FETCH, "return page.innerText('body')"] {
        let case = Case::new();
        let proxies =
            ["--proxy", &closed_port(), "--proxy", &banned.url, "--proxy", &closed_port(), "--proxy", &good.url];
        let options = ["-i", &case.urls(&site, 12), "--allow", &site.origin, "-j1"];
        let finished = case.run(script, &[&options[..], &proxies].concat());
        assert_eq!(finished.outcomes(), paths(12));
        let attempts: u64 = finished.records().iter().map(|record| record["attempts"].as_u64().unwrap()).sum();
        assert_eq!(attempts, 12 + 3);
    }
}

#[test]
fn a_host_that_refuses_does_not_get_every_retry_of_every_row() {
    let (case, dead) = (Case::new(), closed_port());
    let rows = case.rows((0..40).map(|n| json!({ "url": format!("{dead}/{n}") })));
    let finished = case.run(FETCH, &["-i", &rows, "--allow", &dead, "-j2", "--retries", "2"]);
    assert_eq!(finished.outcomes(), json!(vec!["FETCH_FAILED"; 40]));
    let records = finished.records();
    assert!(records.iter().any(|record| record["attempts"] == 3));
    assert!(records[20..].iter().all(|record| record["attempts"] == 1), "{}", finished.field("attempts"));
    assert_contains(&records[39]["error"], "has stopped answering");
}

#[test]
fn prune_makes_room_on_a_disk_that_its_run_has_filled() {
    let case = Case::new();
    fs::create_dir(case.path("disk")).unwrap();
    let (script, rows) = (case.script("return 'x'.repeat(20000)"), case.rows((0..1500).map(|n| json!({ "n": n }))));
    let steps = format!(
        "mount -t tmpfs -o size=16m disk disk || exit; export TABWARDEN_DATA_DIR=disk/data
         \"$0\" keys create kept >/dev/null; \"$0\" run {script} -i {rows} >/dev/null; cat /dev/zero >disk/rest
         \"$0\" prune --all && \"$0\" keys list && head -c 8000000 /dev/zero >disk/more"
    );
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", &steps, env!("CARGO_BIN_EXE_tabwarden")]);
    let output = command.current_dir(case.path("")).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    assert_contains(stderr, "disk is full");
    assert_contains(String::from_utf8_lossy(&output.stdout), "kept");
}

#[test]
fn an_export_that_is_killed_leaves_no_file() {
    let case = Case::new();
    case.run("return Array.from({ length: 400000 }, (_, n) => ({ n }))", &["-o", "first.json"]).expect_code(0);
    fs::create_dir(case.path("out")).unwrap();
    let exporting = case.start(&["export", "-o", "out/rows.csv"]);
    let is_writing = || {
        let files = fs::read_dir(format!("/proc/{}/fd", exporting.id())).unwrap().flatten();
        let is_draft = |file: &fs::DirEntry| fs::metadata(file.path()).is_ok_and(|it| it.is_file() && it.len() > 0);
        files
            .filter(is_draft)
            .any(|file| fs::read_link(file.path()).is_ok_and(|path| path.starts_with(case.path("out"))))
    };
    until("the draft", is_writing);
    exporting.signal(Signal::KILL);
    exporting.finish();
    assert_eq!(fs::read_dir(case.path("out")).unwrap().count(), 0);
}

#[test]
fn a_script_runs_under_a_small_limit_on_memory() {
    let case = Case::new();
    let mut command = Command::new("prlimit");
    command.args([
        "--data=150000000",
        env!("CARGO_BIN_EXE_tabwarden"),
        "run",
        &case.script("return 7"),
        "--data-dir",
        "data",
    ]);
    let output = command.current_dir(case.path("")).output().unwrap();
    assert_contains(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()), r#""result":7"#);
}

#[test]
fn the_full_browser_starts_below_a_long_temporary_folder() {
    let case = Case::new();
    let long = case.path(&"long-".repeat(30));
    fs::create_dir(&long).unwrap();
    let mut command = case.command(&["run", &case.script("return page.evaluate('1')"), "--browser", &full_browser()]);
    assert_eq!(Running::spawn(command.env("TMPDIR", &long)).finish().expect_code(0).outcomes(), json!([1]));
    assert_eq!(fs::read_dir(long).unwrap().count(), 0);
}

#[test]
fn a_browser_that_cannot_make_its_sandbox_is_quoted_with_advice() {
    let case = Case::new();
    case.file(
        "browser",
        "#!/bin/sh\necho 'no bus' >&2\necho '[1:1:FATAL:zygote.cc(128)] No usable sandbox!' >&2\nexit 1",
    );
    fs::set_permissions(case.path("browser"), fs::Permissions::from_mode(0o755)).unwrap();
    let stderr = case.run("return page.title()", &["--browser", "./browser"]).expect_code(2).stderr;
    assert!(
        stderr.contains("No usable sandbox!\"") && stderr.contains("AppArmor") && !stderr.contains("no bus"),
        "{stderr}"
    );
}
