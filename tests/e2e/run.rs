//! `run`: its options, where settings come from, exit statuses and signals.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, FETCH, Gate, Reply, Running, Site, assert_contains, until};

#[test]
fn a_record_has_every_field_and_stdout_has_nothing_else() {
    let case = Case::new();
    let script = "console.log('hello'); await fs.writeFile('/artifacts/a.txt', 'saved'); return input.shop + '\\ud83d'";
    let finished = case.run(script, &["--set", "shop=a=b"]).expect_code(0);
    let [record] = &finished.records()[..] else { panic!("{}", finished.stdout) };
    let names: Vec<_> = record.as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(
        names.join(" "),
        "id index input status result error errorCode finalUrl engine attempts durationMs traceId artifacts"
    );
    assert_eq!(record["result"], "a=b\u{fffd}");
    assert_eq!(json!([record["error"], record["errorCode"], record["attempts"]]), json!([null, null, 1]));
    assert_eq!(record["traceId"].as_str().unwrap().len(), 32);
    assert_eq!(case.read(record["artifacts"][0].as_str().unwrap()), "saved");
    assert_contains(finished.stderr, "[0] hello");
}

#[test]
fn a_mistake_that_lets_no_job_run_is_named_and_exits_2() {
    let case = Case::new().env("DISPLAY", "").env("WAYLAND_DISPLAY", "");
    let (good, rows) = (case.script("return 1"), case.file("rows.csv", "a\n1\n"));
    for (arguments, expected) in [
        (&["missing.js"][..], "missing.js"),
        (&[&case.file("broken.js", "\nreturn (;")], "broken.js:2"),
        (&[&good, "--input", "missing.csv"], "missing.csv"),
        (&[&good, "--input", &case.file("empty.csv", "url\n")], "has no rows"),
        (&[&good, "-j", "0"], "--jobs"),
        (&[&good, "--timeout", "30"], "with its unit"),
        (&[&good, "--max-failed", "0.05"], "such as 5%"),
        (&[&good, "-o", "out.pdf"], ".xlsx"),
        (&[&good, "-o", "nowhere/out.csv"], "its folder does not exist"),
        (&[&good, "--input", &rows, "-o", &rows], "which the run reads"),
        (&[&good, "--url", "https://a.test/{{sku}}"], "sku"),
        (&[&good, "--secret", "TABWARDEN_TEST_UNSET"], "set the environment variable TABWARDEN_TEST_UNSET"),
        (&[&good, "--profile", "missing.json"], "tabwarden login"),
        (&[&good, "--profile", &case.file("bare.json", r#"{"cookies": [{"name": "a", "value": ""}]}"#)], "no domain"),
        (&[&good, "--headed"], "needs a display"),
        (&[&good, "--connect", "127.0.0.1:1", "--proxy", "127.0.0.1:1"], "--proxy-server"),
        (&[&good, "--config", &case.file("bad.toml", "\nretrys = 1")], "bad.toml:2"),
    ] {
        let finished = case.cli(&[&["run"], arguments].concat()).expect_code(2);
        assert_contains(finished.stderr, expected);
        assert_eq!(finished.stdout, "");
    }
    assert_eq!(case.cli(&["runs"]).stdout, "");
}

#[test]
fn the_manual_has_every_option() {
    let (manual, help) = (include_str!("../../docs/running.md"), Case::new().cli(&["run", "-h"]).stdout);
    let flags = help.split([' ', '[', '\n', ',', ';']).filter(|word| word.starts_with("--") && *word != "--help");
    for name in flags {
        assert!(manual.contains(&format!("`{name}")), "docs/running.md lacks {name}");
    }
}

#[test]
fn flags_win_over_variables_which_win_over_the_settings_file() {
    let site = Site::new(|request| Reply::text(request.header("user-agent")));
    let agent = |case: &Case, more: &[&str]| case.result(FETCH, &[&["--url", &site.origin], more].concat());
    let case = Case::new();
    case.file("tabwarden.toml", "\u{feff}user_agent = 'file'\r\n");
    assert_eq!(agent(&case, &[]), "file");
    let case = case.env("TABWARDEN_USER_AGENT", "variable");
    assert_eq!(agent(&case, &[]), "variable");
    assert_eq!(agent(&case, &["--user-agent", "flag"]), "flag");
}

#[test]
fn exactly_so_many_jobs_run_at_once() {
    let (arrivals, case) = (Gate::default(), Case::new());
    let site = Site::new(move |_| {
        arrivals.wait_for(arrivals.arrive().next_multiple_of(5));
        Reply::text("")
    });
    case.run(FETCH, &["--input", &case.urls(&site, 15), "--allow", &site.origin, "-j", "5"]).expect_code(0);
    assert_eq!(site.most_at_once(), 5);
}

#[test]
fn passing_faults_are_retried_and_lasting_ones_are_not() {
    let (flaky, slow) = (Gate::default(), Gate::default());
    let site = Site::new(move |request| match request.path.as_str() {
        "/flaky" if flaky.arrive() == 1 => Reply::html("<h1>oops</h1>").status(500),
        "/cut" if slow.arrive() == 1 => Reply::html("<h1>slow down</h1>").status(429),
        "/down" => Reply::html("<h1>down</h1>").status(502),
        "/gone" => Reply::html("<h1>gone</h1>").status(404),
        "/sold" => Reply::html("<h1>sold</h1>").status(410),
        "/bare" => Reply::html("<p>no heading"),
        _ => Reply::html("<h1>fine</h1>"),
    });
    let case = Case::new();
    let rows = case.file("paths.csv", "path\nflaky\ncut\ndown\ngone\nsold\nbare\n");
    let arguments = ["--input", &rows, "--url", &site.url("/{{path}}"), "--accept-status", "410", "--retries", "1"];
    let finished = case.run("await $wait('h1', 300); return $extract('h1')", &arguments).expect_code(1);
    assert_eq!(finished.outcomes(), json!(["fine", "fine", "HTTP_ERROR", "HTTP_ERROR", "sold", "ELEMENT_NOT_FOUND"]));
    assert_eq!(finished.field("attempts"), json!([2, 2, 2, 1, 1, 1]));
}

#[test]
fn breakage_shows_in_the_summary_and_the_exit_status() {
    let case = Case::new();
    let row = |host: &str, n: u32| json!({ "url": format!("https://{host}/{n}"), "n": n });
    let rows = case.rows((0..8).map(|n| row("large.test", n + 2)).chain((0..2).map(|n| row("small.test", n))));
    let script = "return { title: input.n ? 'Tea' : ' ', price: input.n % 3 ? 0 : null }";
    let run = |share| case.run(script, &["--input", &rows, "--require", "title", "--max-failed", share]);

    let finished = run("20%").expect_code(1);
    assert_eq!(finished.outcomes()[8], "REQUIRED_OUTPUT_MISSING");
    for line in [
        "9 completed, 1 failed",
        "1 REQUIRED_OUTPUT_MISSING on small.test (1)",
        "title  100%",
        "price   66%  (3 empty)",
        "1 of 2 jobs failed on small.test",
    ] {
        assert_contains(&finished.stderr, line);
    }
    run("50%").expect_code(0);
}

#[test]
fn browser_conditions_reach_the_page_and_its_requests() {
    let site = Site::new(|request| match request.path.as_str() {
        "/" => Reply::html(
            "<style>@font-face { font-family: f; src: url(/font) } p { font-family: f }</style>
            <p>text</p><img src=/image><video src=/film preload=auto></video><script src=/code></script>",
        ),
        _ => Reply::text(""),
    });
    let script = "await $wait('p');
        return page.evaluate(async () => { await document.fonts.ready; return [navigator.userAgent, innerWidth,
            innerHeight, navigator.language, (1.5).toLocaleString(), new Date(0).getHours()]; })";
    let emulation =
        "--user-agent agent/1 --viewport 500x400 --locale de-DE --timezone Asia/Tokyo --block images,fonts,media";
    let arguments: Vec<_> = emulation.split(' ').chain(["--url", &site.origin]).collect();
    assert_eq!(Case::new().result(script, &arguments), json!(["agent/1", 500, 400, "de-DE", "1,5", 9]));
    assert_eq!(site.hits(), ["/", "/code"]);
    assert!(site.requests().iter().all(|request| request.header("accept-language").starts_with("de-DE")));
}

#[test]
fn a_signal_stops_the_run_and_costs_no_row_even_with_no_retries() {
    for signal in [Signal::INT, Signal::TERM] {
        let (site, case) = (Site::echo_stalling_once_at("/2"), Case::new());
        let running = case.start_run(FETCH, &["--input", &case.urls(&site, 4), "--allow", &site.origin, "-j", "1"]);
        site.wait_for("/2");
        running.signal(signal);
        let finished = running.finish().expect_code(130);
        assert_eq!(finished.outcomes(), json!(["/0", "/1"]));
        assert_contains(finished.stderr, "tabwarden resume");
        assert_eq!(case.cli(&["resume"]).expect_code(0).outcomes(), json!(["/2", "/3"]));
    }
}

#[test]
fn a_reader_who_takes_nothing_pauses_the_run_but_not_its_signals() {
    let (site, case) = (Site::echo(), Case::new());
    let script = case.script("await sys.fetch({ url: input.url }); return 'x'.repeat(100000)");
    let (_unread, pipe) = std::io::pipe().unwrap();
    let mut command =
        case.command(&["run", &script, "--input", &case.urls(&site, 500), "--allow", &site.origin, "-j2"]);
    let running = Running::spawn(command.stdout(pipe));
    let completed = || -> Option<u64> {
        serde_json::from_str::<Value>(&case.cli(&["runs", "--json"]).stdout).ok()?["counts"]["completed"].as_u64()
    };
    let mut before = None;
    until("the run to pause", || {
        let now = completed();
        now > Some(16) && std::mem::replace(&mut before, now) == now
    });
    running.signal(Signal::INT);
    running.finish().expect_code(130);
    assert!(site.hits().len() < 50, "{} jobs ran", site.hits().len());
}
