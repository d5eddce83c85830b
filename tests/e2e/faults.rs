//! Each fault costs one job at most, and leaves nothing behind.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{
    Case, Gate, PRELUDE, Process, Reply, Running, Site, assert_contains, descendants, kill, processes, until,
};

/// A script that would hide its page's loss if it could.
const SWALLOWS: &str = "try { await $wait('h1'); await sys.fetch({ url: new URL('/busy', input.url).href });
                        return await $extract('h1'); } catch { return 'swallowed'; }";

/// Its first `/busy` never answers, which gives the test a job in mid-flight.
fn busy_once() -> Site {
    let busy = Gate::default();
    Site::new(move |request| match request.path.as_str() {
        "/busy" if busy.arrive() == 1 => Reply::stall_after(""),
        path => Reply::html(format!("<h1>{path}</h1>")),
    })
}

fn signal_children(running: &Running, which: fn(&Process) -> bool, signal: Signal) {
    let chosen: Vec<_> = descendants(running.id()).into_iter().filter(which).collect();
    assert!(!chosen.is_empty());
    chosen.iter().for_each(|process| kill(process.id, signal));
}

fn assert_all_end(children: &[Process]) {
    until("the children to end", || !processes().iter().any(|live| children.iter().any(|child| child.id == live.id)));
}

#[test]
fn a_killed_worker_renderer_or_browser_fails_its_job_alone_or_is_retried() {
    let victims = [
        (Process::is_guest as fn(&Process) -> bool, "GUEST_CRASHED"),
        (Process::is_renderer, "TAB_CRASHED"),
        (Process::is_browser, "BROWSER_LOST"),
    ];
    for (victim, code) in victims {
        for (retries, first) in [("0", code), ("1", "/a")] {
            let (site, case) = (busy_once(), Case::new());
            let rows = case.rows(["/a", "/b"].map(|path| json!({ "url": site.url(path) })));
            let running =
                case.start_run(SWALLOWS, &["--input", &rows, "--allow", &site.origin, "-j", "1", "--retries", retries]);
            site.wait_for("/busy");
            let children = descendants(running.id());
            signal_children(&running, victim, Signal::KILL);
            assert_eq!(running.finish().outcomes(), json!([first, "/b"]));
            assert_all_end(&children);
            assert!(case.leftovers().is_empty());
        }
    }
}

#[test]
fn a_browser_that_stops_answering_is_killed_and_replaced_in_a_shared_run() {
    let (site, case) = (busy_once(), Case::new());
    let script = SWALLOWS.replace(".href }", ".href, timeoutMs: 600000 }");
    let running = case.start_run(&script, &["--url", &site.url("/a"), "--retries", "1", "--isolation", "shared"]);
    site.wait_for("/busy");
    let children = descendants(running.id());
    signal_children(&running, Process::is_browser, Signal::STOP);
    assert_eq!(running.finish().outcomes(), json!(["/a"]));
    assert_all_end(&children);
}

#[test]
fn runaway_scripts_and_frozen_pages_end_at_the_deadline_and_say_why() {
    let site = Site::new(|request| match request.path.as_str() {
        "/frozen" => Reply::html("<script>for (;;);</script>"),
        "/dialogs" => Reply::html("<script>alert(1); document.title = [confirm(2), prompt(3)].map(String)</script>"),
        _ => Reply::html("<title>fine</title>"),
    });
    let script = "if (input.loops) for (;;) new Promise(() => { for (;;); });
        if (input.hoards) for (const hoard = []; ; ) hoard.push(new Uint8Array(1e7));
        if (input.waits) try { await $wait('#never'); } catch { return 'swallowed'; }
        return $extract('title');";
    let row = |path: &str, flag: &str| json!({ "url": site.url(path), flag: true });
    let case = Case::new();
    let rows = case.rows([
        row("/", "loops"),
        row("/", "hoards"),
        row("/frozen", "x"),
        row("/", "waits"),
        row("/dialogs", "x"),
        row("/", "x"),
    ]);
    let finished = case.run(script, &["--input", &rows, "--allow", &site.origin, "-j", "2", "--timeout", "10s"]);
    assert_eq!(
        finished.outcomes(),
        json!(["JOB_TIMEOUT", "MEMORY_LIMIT", "JOB_TIMEOUT", "JOB_TIMEOUT", "false,null", "fine"])
    );
    assert_contains(&finished.records()[3]["error"], "#never");
}

#[test]
fn a_navigation_that_timed_out_is_stopped_and_the_tab_goes_on() {
    let site = Site::new(
        |request| if request.path == "/never" { Reply::stall_after("") } else { Reply::html("<h1>here</h1>") },
    );
    let script = format!(
        "{PRELUDE} await $wait('h1');
        return [await messageOf(sys.tabs.navigate({{ url: input.url + '/never', timeoutMs: 1000 }})), await $extract('h1')];"
    );
    let result = Case::new().result(&script, &["--url", &site.origin]);
    assert_contains(&result[0], "timed out waiting for a response from");
    assert_eq!(result[1], "here");
}

#[test]
fn only_faults_that_the_host_saw_are_retried() {
    let (site, case) = (Site::new(|_| Reply::hang_up_after("")), Case::new());
    let script = "if (input.forged) throw Object.assign(new Error('lost'), { code: input.forged });
                  await sys.fetch({ url: input.url });";
    let rows = case.rows(["BROWSER_LOST", "JOB_TIMEOUT", "FETCH_FAILED", ""].map(|forged| json!({ "forged": forged })));
    let records = case.run(script, &["--url", &site.origin, "--input", &rows, "--retries", "1"]).records();
    assert_eq!(records.iter().map(|record| &record["attempts"]).collect::<Vec<_>>(), [1, 1, 1, 2]);
}

#[test]
fn nothing_outlives_the_host_and_the_next_run_sweeps_up_after_a_killed_one() {
    for signal in [Signal::INT, Signal::KILL] {
        let (site, case) = (busy_once(), Case::new());
        let running = case.start_run(SWALLOWS, &["--url", &site.origin]);
        site.wait_for("/busy");
        let children = descendants(running.id());
        running.signal(signal);
        let finished = running.finish();
        assert_all_end(&children);
        if signal == Signal::INT {
            finished.expect_code(130);
        } else {
            assert_eq!(case.leftovers().len(), 1);
            assert_eq!(case.result(SWALLOWS, &["--url", &site.origin]), "/");
        }
        assert!(case.leftovers().is_empty());
    }
}

#[test]
fn a_browser_that_will_not_start_stops_the_run_with_its_own_words() {
    let case = Case::new();
    let browser = case.path(&case.file("browser", "#!/bin/sh\necho 'libnss3.so is missing' >&2\nexit 1\n"));
    std::fs::set_permissions(&browser, std::fs::Permissions::from_mode(0o755)).unwrap();
    let finished =
        case.env("TABWARDEN_BROWSER", browser.to_str().unwrap()).run("await sys.tabs.open()", &[]).expect_code(2);
    assert_contains(finished.stderr, "libnss3.so is missing");
    assert_eq!(finished.stdout, "");
}

#[test]
fn browsers_are_retired_by_use_and_shared_out_by_contexts_with_no_row_failed() {
    let (site, case) = (Site::new(|request| Reply::html(format!("<h1>{}</h1>", request.path))), Case::new());
    let rows = case.rows((0..9).map(|n| json!({ "url": site.url(&format!("/{n}")) })));
    let limits = ["--limit", "browser_uses=3", "--limit", "browser_contexts=2"];
    let arguments = [&["--input", &rows, "--allow", &site.origin, "-j", "3", "--log", "info"][..], &limits].concat();
    let finished = case.run("return $extract('h1')", &arguments);
    assert_eq!(finished.outcomes(), (0..9).map(|n| format!("/{n}")).collect::<serde_json::Value>());
    assert!(
        finished.stderr.lines().filter(|line| line.contains("browser start") && !line.contains("cdp")).count() >= 3
    );
    assert!(case.leftovers().is_empty());
}

#[test]
fn a_job_that_times_out_names_the_event_that_it_waited_for() {
    let record = Case::new().job("await page.waitForURL('**/never')", &["--timeout", "10s", "--retries", "0"]);
    assert_contains(&record["error"], "**/never");
}
