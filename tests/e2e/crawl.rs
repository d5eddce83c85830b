//! `enqueue`, crawl limits and politeness.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Case, FETCH, Gate, Reply, Site, assert_contains, paths, until};

const CRAWL: &str = "const { text } = await sys.fetch({ url: input.url });
    const found = new DOMParser().parseFromString(text, 'text/html');
    await enqueue([...found.querySelectorAll('a')].map(link => link.getAttribute('href')));
    return found.querySelector('h1').textContent;";

fn page(title: &str, links: &[&str]) -> Reply {
    Reply::html(links.iter().fold(format!("<h1>{title}</h1>"), |html, link| html + &format!("<a href='{link}'></a>")))
}

/// Each page links to two more.
fn endless() -> Site {
    Site::new(|request| page(&request.path, &[&format!("{}0", request.path), &format!("{}1", request.path), "/1"]))
}

fn sorted(mut texts: Vec<String>) -> Vec<String> {
    texts.sort();
    texts
}

#[test]
fn each_page_is_visited_once_and_a_failed_job_adds_none() {
    let site = Site::new(|request| match request.path.as_str() {
        "/" => page("home", &["/old#part", "/old", "/list?x=1&y=2", "/list?y=2&x=1", "mailto:ada@a.test", "/bare"]),
        "/old" => Reply::redirect("/docs/a"),
        "/docs/a" => page("a", &["b", "/#top"]),
        "/bare" => Reply::html("<a href=/never></a>"),
        path => page(path, &[]),
    });
    let finished = Case::new().run(CRAWL, &["--url", &site.origin]);
    assert_eq!(finished.outcomes(), json!(["home", "a", "/list", "SCRIPT_ERROR", "/docs/b"]));
    assert_eq!(sorted(site.hits()), ["/", "/bare", "/docs/a", "/docs/b", "/list?x=1&y=2", "/old"]);
}

#[test]
fn a_page_s_links_resolve_against_it_and_a_job_that_only_enqueued_has_no_row() {
    let site = Site::new(|request| match request.path.as_str() {
        "/" => Reply::redirect("/shop/"),
        path => page(path, &[]),
    });
    let script = "const title = await $extract('h1');
        if (input.kind) return { title };
        await enqueue([{ url: 'tea', kind: 'drink' }, { kind: 'drink', url: 'tea#top' }, { url: 'tea', kind: 'leaf' }]);";
    let case = Case::new();
    case.run(script, &["--url", &site.origin, "-o", "out.csv", "--columns", "kind,title"]).expect_code(0);
    assert_eq!(case.read("out.csv"), "\u{feff}kind,title\ndrink,/shop/tea\nleaf,/shop/tea\n");
}

#[test]
fn a_crawl_ends_at_its_depth_or_its_count() {
    let site = endless();
    let finished = Case::new().run(CRAWL, &["--url", &site.url("/1"), "--max-depth", "2"]).expect_code(0);
    assert_eq!(sorted(site.hits()), ["/1", "/10", "/100", "/101", "/11", "/110", "/111"]);
    assert_contains(finished.stderr, "left out by --max-jobs or --max-depth: 8");

    let (site, case) = (endless(), Case::new());
    let seeds = case.rows(["/1", "/2"].map(|path| json!({ "url": site.url(path) })));
    let finished = case.run(CRAWL, &["--input", &seeds, "--allow", &site.origin, "--max-jobs", "9", "-j4"]);
    assert_eq!(finished.expect_code(0).field("index"), json!(Vec::from_iter(0..9)));
    assert_eq!(site.hits().len(), 9);
}

#[test]
fn a_host_at_its_limit_takes_no_slot_from_the_others() {
    let opened = Gate::default();
    let waiting = opened.clone();
    let slow = Site::new(move |request| {
        waiting.wait_for(1);
        Reply::text(request.path.as_str())
    });
    let (quick, case) = (Site::at("127.0.0.2", |request| Reply::text(request.path.as_str())), Case::new());
    let rows = case.rows(
        [&slow, &quick].into_iter().flat_map(|site| (0..6).map(|n| json!({ "url": site.url(&format!("/{n}")) }))),
    );
    case.file("tabwarden.toml", "allow = '127.0.0.0/8'\nlimits.call_ms = '90s'\n[site.'127.0.0.1']\nper_host = 2");
    let case = case.env("TABWARDEN_TRUST", "1");
    let running = case.start_run(FETCH, &["--input", &rows, "-j3"]);
    until("the quick host's jobs to end", || running.stdout().lines().count() == 6 && slow.hits().len() == 2);
    opened.arrive();
    running.finish().expect_code(0);
    assert_eq!(slow.most_at_once(), 2);
}

#[test]
fn a_delay_spaces_out_a_host_s_requests_even_while_the_browser_starts() {
    let (site, case) = (Site::echo(), Case::new());
    let arguments = ["--input", &case.urls(&site, 2), "--allow", &site.origin, "-j2", "--delay", "200ms"];
    assert_eq!(case.run("return $extract('body')", &arguments).outcomes(), paths(2));
    let requests = site.requests();
    assert!(requests[1].at - requests[0].at >= Duration::from_millis(200));
}

#[test]
fn retry_after_holds_its_whole_host_even_across_a_resume_and_no_other() {
    let asked = Gate::default();
    let busy = Site::new(move |request| match asked.arrive() {
        1 => Reply::text("later").status(503).header("retry-after", "3"),
        _ => Reply::text(request.path.as_str()),
    });
    let (calm, case) = (Site::at("127.0.0.2", |_| Reply::text("calm")), Case::new());
    let rows = case.rows([busy.url("/0"), busy.url("/1"), calm.url("/")].map(|url| json!({ "url": url })));
    let running = case.start_run(FETCH, &["--input", &rows, "--allow", "127.0.0.0/8", "-j1", "--retries", "1"]);
    until("the other host's job to end", || running.stdout().contains("calm"));
    running.signal(Signal::KILL);
    running.finish();
    case.cli(&["resume"]).expect_code(0);
    assert_eq!(case.cli(&["export"]).outcomes(), json!(["/0", "/1", "calm"]));
    let requests = busy.requests();
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(3));
    assert!(calm.requests()[0].at < requests[1].at);
}

#[test]
fn robots_txt_is_read_once_for_each_origin_and_obeyed() {
    let rules =
        "User-agent: *\nDisallow: /\n\nUser-agent: tabwarden\nDisallow: /*.pdf$\nDisallow: /in\nAllow: /in/open";
    let serving = |robots: Reply| {
        Site::new(move |request| if request.path == "/robots.txt" { robots.clone() } else { Reply::text("read") })
    };
    let (ruled, lawless, broken) =
        (serving(Reply::text(rules)), serving(Reply::not_found()), serving(Reply::text("").status(500)));
    let urls = ["/a", "/a.pdf", "/in/closed", "/in/open"].map(|path| ruled.url(path));
    let case = Case::new();
    let rows =
        case.rows(urls.into_iter().chain([lawless.url("/in"), broken.url("/a")]).map(|url| json!({ "url": url })));
    let finished = case.run(FETCH, &["--input", &rows, "--allow", "127.0.0.1", "--robots", "-j4"]);
    assert_eq!(finished.outcomes(), json!(["read", "ROBOTS_DENIED", "ROBOTS_DENIED", "read", "read", "HTTP_ERROR"]));
    assert_eq!(sorted(ruled.hits()), ["/a", "/in/open", "/robots.txt"]);
    assert_eq!(broken.hits(), ["/robots.txt"]);
}
