//! Runs outlive their process: `resume`, `runs` and `prune`, and what stops a run without failing a row.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use serde_json::{Value, json};

use crate::harness::{
    Case, FETCH, Gate, Process, Reply, Running, Site, assert_contains, descendants, kill, paths, until,
};

fn runs(case: &Case) -> Vec<Value> {
    case.cli(&["runs", "--json"]).expect_code(0).records()
}

fn exported(case: &Case) -> Value {
    case.cli(&["export"]).expect_code(0).outcomes()
}

#[test]
fn a_killed_run_resumes_from_anywhere_with_none_of_its_files() {
    let (site, case) = (Site::echo_stalling_once_at("/3"), Case::new());
    case.file("work/fetch.js", "export const read = async url => (await sys.fetch({ url })).text;");
    case.file("work/main.js", "import { read } from './fetch.js'; export default () => read(input.url);");
    let rows = case.urls(&site, 6);
    let options = ["--allow", &site.origin, "-j1", "--header", "X-Shop: north", "--name", "night", "-o", "out.csv"];
    let running = case.start(&[&["run", "work/main.js", "--input", &rows][..], &options].concat());
    site.wait_for("/3");
    assert_eq!(runs(&case)[0]["status"], "running");
    assert_eq!(case.cli(&["export"]).field("status")[3], "running");
    running.signal(Signal::KILL);
    running.finish();
    assert_eq!(runs(&case)[0]["status"], "stopped");
    fs::remove_dir_all(case.path("work")).unwrap();
    fs::remove_file(case.path(&rows)).unwrap();

    Running::spawn(case.command(&["resume", "night"]).current_dir(case.path("tmp"))).finish().expect_code(0);
    assert_eq!(site.hits(), ["/0", "/1", "/2", "/3", "/3", "/4", "/5"]);
    assert!(site.requests().iter().all(|request| request.header("x-shop") == "north"));
    assert_eq!(case.read("out.csv").lines().count(), 7);
    assert_eq!(exported(&case), paths(6));
    assert_eq!(case.cli(&["export"]).field("attempts"), json!([1, 1, 1, 2, 1, 1]));
}

#[test]
fn retry_failed_runs_the_failed_rows_and_no_others() {
    let mended = Arc::new(AtomicBool::new(false));
    let is_mended = mended.clone();
    let site = Site::new(move |request| match request.path.as_str() {
        "/1" if !is_mended.load(Ordering::SeqCst) => Reply::not_found(),
        path => Reply::text(path),
    });
    let case = Case::new();
    case.run(FETCH, &["--input", &case.urls(&site, 3), "--allow", &site.origin, "-j1"]).expect_code(1);
    mended.store(true, Ordering::SeqCst);
    assert_eq!(case.cli(&["resume"]).expect_code(1).stdout, "");
    assert_eq!(case.cli(&["resume", "--retry-failed"]).expect_code(0).outcomes(), json!(["/1"]));
    assert_eq!(site.hits(), ["/0", "/1", "/2", "/1"]);
    assert_eq!(exported(&case), paths(3));
}

#[test]
fn prune_removes_only_what_it_is_told_to() {
    let (site, case) = (Site::echo_stalling_once_at("/"), Case::new());
    let record = case.job("await fs.writeFile('/artifacts/a.txt', 'saved')", &["--name", "first"]);
    case.job("return 2", &["--name", "second"]);
    let running = case.start_run(FETCH, &["--url", &site.origin, "--name", "third"]);
    site.wait_for("/");
    let left_after = |arguments: &[&str]| {
        case.cli(&[&["prune"], arguments].concat()).expect_code(0);
        runs(&case).iter().map(|run| run["name"].clone()).collect::<Value>()
    };
    assert_eq!(left_after(&[]), json!(["third", "second", "first"]));
    assert_contains(case.cli(&["runs"]).stdout, "finished");
    assert_eq!(left_after(&["first"]), json!(["third", "second"]));
    assert!(!case.path(record["artifacts"][0].as_str().unwrap()).exists());
    assert_eq!(left_after(&["--all"]), json!(["third"]));
    assert_contains(case.cli(&["prune", "third"]).expect_code(2).stderr, "running in another process");
    running.signal(Signal::INT);
    running.finish();
    assert_eq!(left_after(&["--older-than", "0s"]), json!(["third"]));
    assert_eq!(left_after(&["--all"]), json!([]));
}

#[test]
fn a_full_disk_stops_the_run_and_fails_no_row() {
    const ROOM: Option<u64> = Some(1 << 20);
    let results = "return 'x'.repeat(100000).slice(0, input.n * 10000)";
    let artifacts = "await fs.writeFile('/artifacts/a.txt', 'x'.repeat(input.n * 100000))";
    for script in [results, artifacts] {
        let case = Case::new();
        let rows = case.rows((0..20).map(|n| json!({ "n": n })));
        let mut command = case.command(&["run", &case.script(script), "--input", &rows, "--retries", "0", "-j2"]);
        // SAFETY: the closure makes one system call, and allocates nothing.
        unsafe { command.pre_exec(|| Ok(setrlimit(Resource::Fsize, Rlimit { current: ROOM, maximum: ROOM })?)) };
        let stopped = Running::spawn(&mut command).finish().expect_code(1);
        assert_contains(&stopped.stderr, "room");
        assert_contains(&stopped.stderr, "tabwarden resume");
        let resumed = case.cli(&["resume"]).expect_code(0);
        assert_eq!(stopped.records().len() + resumed.records().len(), 20);
    }
}

#[test]
fn a_closed_or_full_stdout_stops_the_run_and_fails_no_row() {
    let closed = std::io::pipe().unwrap().1;
    let full = File::options().write(true).open("/dev/full").unwrap();
    for (stdout, expected) in [(closed.into(), "stdout was closed"), (std::process::Stdio::from(full), "No space left")]
    {
        let (site, case) = (Site::echo(), Case::new());
        let (script, rows) = (case.script(FETCH), case.urls(&site, 100));
        let mut command =
            case.command(&["run", &script, "--input", &rows, "--allow", &site.origin, "--retries=0", "-j1"]);
        assert_contains(Running::spawn(command.stdout(stdout)).finish().expect_code(1).stderr, expected);
        assert_eq!(runs(&case)[0]["status"], "stopped");
        case.cli(&["resume"]).expect_code(0);
        assert_eq!(exported(&case), paths(100));
    }
}

#[test]
fn a_missing_browser_stops_the_run_and_fails_no_row() {
    let (site, case) = (Site::echo(), Case::new());
    let arguments = ["--input", &case.urls(&site, 3), "--allow", &site.origin, "--browser", "/no/such/browser"];
    assert_contains(case.run("return $extract('body')", &arguments).expect_code(2).stderr, "/no/such/browser");
    assert_eq!(case.cli(&["resume"]).expect_code(0).outcomes(), paths(3));
}

#[test]
fn processes_share_a_data_folder_and_a_run_has_one_owner() {
    let (site, case) = (Site::echo_stalling_once_at("/held"), Case::new());
    let rows = case.urls(&site, 200);
    let rivals =
        ["a", "b", "c"].map(|name| case.start_run(FETCH, &["--input", &rows, "--allow", &site.origin, "--name", name]));
    let _held = case.start_run(FETCH, &["--url", &site.url("/held"), "--name", "held", "--limit", "call_ms=10m"]);
    site.wait_for("/held");
    assert_contains(case.cli(&["resume", "held"]).expect_code(2).stderr, "running in another process");
    for rival in rivals {
        assert_eq!(rival.finish().expect_code(0).outcomes(), paths(200));
    }
    assert_eq!(case.cli(&["export", "b"]).outcomes(), paths(200));
    assert_eq!(site.hits().len(), 601);
}

/// The row's neighbours are in the browser both times that it goes down with them.
#[test]
fn a_row_that_brings_the_browser_down_fails_alone() {
    let together = Gate::default();
    let site = Site::new(move |request| match request.path.as_str() {
        "/hold" if together.arrive() <= 4 => Reply::stall_after(""),
        "/poison" => Reply::stall_after(""),
        _ => Reply::html("<h1>fine</h1>"),
    });
    let case = Case::new();
    let script = "await page.goto(input.url, { timeout: 90000 }); return $extract('h1')";
    let rows = case.rows(["/hold", "/poison", "/hold"].map(|path| json!({ "url": site.url(path) })));
    let running = case.start_run(script, &["--input", &rows, "--allow", &site.origin, "-j3", "--retries", "1"]);
    let hits = |path: &str| site.hits().iter().filter(|hit| *hit == path).count();
    for round in 1..=4 {
        until("the poison row", || hits("/poison") == round && hits("/hold") >= 2 * round.min(3));
        until("its neighbours to end", || round < 3 || running.stdout().lines().count() == 2);
        descendants(running.id()).into_iter().filter(Process::is_browser).for_each(|it| kill(it.id, Signal::KILL));
    }
    let finished = running.finish();
    assert_eq!(finished.outcomes(), json!(["fine", "BROWSER_LOST", "fine"]));
    assert_eq!(finished.field("attempts"), json!([3, 4, 3]));
}

#[test]
fn a_browser_that_grows_too_large_is_replaced_with_no_row_failed() {
    let (site, case) = (Site::echo(), Case::new());
    let arguments = ["--input", &case.urls(&site, 2000), "--allow", &site.origin, "-j2", "--limit", "browser_bytes=1"];
    let running = case.start_run("await sleep(200); return $extract('body')", &arguments);
    let browsers =
        || descendants(running.id()).into_iter().filter(Process::is_browser).map(|it| it.id).collect::<Vec<_>>();
    until("a first job to end", || !running.stdout().is_empty());
    let first = browsers();
    until("the browser to be replaced", || browsers().first().is_some_and(|now| !first.contains(now)));
    let before = running.stdout().lines().count();
    until("more jobs to end", || running.stdout().lines().count() > before + 2);
    running.signal(Signal::INT);
    assert!(running.finish().records().iter().all(|record| record["status"] == "completed" && record["attempts"] == 1));
}
