//! `enqueueLinks`, the options of `enqueue`, and links that are counted and not followed.

use serde_json::json;

use crate::harness::{Case, Reply, Site, assert_contains};

fn sorted_hits(site: &Site) -> Vec<String> {
    let mut hits = site.hits();
    hits.sort();
    hits
}

#[test]
fn a_listing_hands_its_data_to_each_detail_once_on_every_engine() {
    let site = Site::pages(&[
        ("/", "<base href=/shop/><li class=shelf><a href=tea>Tea</a><li class=shelf><a href='gifts#top'>Gifts</a>"),
        (
            "/shop/tea",
            "<a href=/item/1>1</a><a href=/item/2>2</a><a href=/item/2/print>p</a><a href=mailto:a@a.test>m</a>",
        ),
        ("/shop/gifts", "<a href=/item/2>2</a><a href=/item/3>3</a>"),
        ("/item/1", "<h1>1</h1>"),
        ("/item/2", "<h1>2</h1>"),
        ("/item/3", "<h1>3</h1>"),
    ]);
    let script = "if (input.label === 'item') return { name: await page.locator('h1').textContent() };
        await page.title();
        if (!input.label) return enqueueLinks({ selector: '.shelf', label: 'shelf' });
        await enqueueLinks({ globs: ['/item/**'], exclude: [/print$/], label: 'item', userData: { shelf: page.url().split('/').pop() } });";
    for engine in ["chromium", "lightpanda", "html"] {
        let case = Case::new();
        let arguments = ["--url", &site.origin, "--engine", engine, "-j1", "-o", "out.csv", "--columns", "name,shelf"];
        case.run(script, &arguments).expect_code(0);
        assert_eq!(case.read("out.csv"), "\u{feff}name,shelf\n1,tea\n2,tea\n3,gifts\n", "{engine}");
    }
}

#[test]
fn a_browser_is_used_only_where_the_script_or_the_page_needs_one() {
    let site = Site::pages(&[
        ("/plain", "<a href=/end>x</a><script></script>"),
        ("/built", "<body><script>document.body.innerHTML = '<a href=/end>x</a>'</script>"),
        ("/mixed", "<a href=/end>x</a><script>document.body.innerHTML += '<a href=/late>x</a>'</script>"),
        ("/end", "end"),
        ("/late", "late"),
    ]);
    let engines =
        |script: &str, path: &str| Case::new().run(script, &["--url", &site.url(path)]).expect_code(0).field("engine");
    assert_eq!(engines("await enqueueLinks()", "/plain"), json!([null, null]));
    assert_eq!(engines("await enqueueLinks()", "/built"), json!(["chromium", null]));
    // The page is loaded once, by the script, though the links were asked for first.
    assert_eq!(
        engines("await enqueueLinks(); await page.title()", "/mixed"),
        json!(["chromium", "chromium", "chromium"])
    );
    assert_eq!(site.hits().iter().filter(|hit| *hit == "/mixed").count(), 1);
}

#[test]
fn links_that_may_not_be_followed_are_counted_and_fail_nothing() {
    let other = Site::at("127.0.0.2", |_| Reply::html("other"));
    let away = other.url("/landing");
    let links = format!(
        "<a href={0}/a></a><a href={0}/a#again></a><a href=/a.pdf></a><a href=/private></a><a href=/out></a>",
        other.origin
    );
    let site = Site::new(move |request| match request.path.as_str() {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private"),
        "/out" => Reply::redirect(&away),
        _ => Reply::html(&links),
    });
    let run = |script: &str| {
        Case::new().run(script, &["--url", &site.origin, "--robots", "--exclude", "*.pdf"]).expect_code(0)
    };
    let finished = run("await page.title(); await enqueueLinks()");
    assert_eq!(finished.records().len(), 1);
    assert_contains(
        finished.stderr,
        "Links not followed: 1 outside the crawl's scope, 1 matching --exclude, 1 refused by the network policy, 1 forbidden by robots.txt",
    );
    assert_contains(
        run("await enqueueLinks({ strategy: 'all' })").stderr,
        "1 matching --exclude, 2 refused by the network policy",
    );
    assert_eq!(other.connections(), 0);
    assert!(!sorted_hits(&site).iter().any(|hit| hit == "/private" || hit == "/a.pdf"));

    // What the script itself asks for is no link.
    let script = format!(
        "if (input.label) await sys.fetch({{ url: '{}' }}); await enqueue('/b', {{ label: 'b' }})",
        other.origin
    );
    assert_eq!(Case::new().run(&script, &["--url", &site.origin]).expect_code(1).outcomes(), json!([{}, "NET_DENIED"]));
}

#[test]
fn jobs_are_the_same_by_their_key_or_else_by_address_and_label() {
    let script = "if (input.url !== 'http://a.test/') return;
        await enqueue('/a', { userData: { n: 1 } }); await enqueue('/a', { userData: { n: 2 } });
        await enqueue('/a', { label: 'again', userData: { n: 3 } });
        await enqueue('/a', { uniqueKey: 'k', userData: { n: 4 } }); await enqueue('/b', { uniqueKey: 'k', userData: { n: 5 } });";
    let finished = Case::new().run(script, &["--url", "http://a.test/", "--only"]).expect_code(0);
    assert_eq!(Vec::from_iter(finished.records().iter().skip(1).map(|record| record["input"]["n"].clone())), [1, 3, 4]);
    for (call, expected) in [
        ("enqueue(['/a', '/b'], { uniqueKey: 'k' })", "one job of them all"),
        ("enqueue('/a', { userData: { url: '/b' } })", "would replace"),
        ("enqueue('/a', { forefront: true })", "has no `forefront`"),
        ("enqueueLinks({ strategy: 'same-site' })", "same-hostname"),
        ("enqueueLinks({ globs: [1] })", "globs"),
    ] {
        assert_contains(
            &Case::new().job(&format!("await {call}"), &["--url", "http://a.test/", "--only"])["error"],
            expected,
        );
    }
}

#[test]
fn check_leaves_excluded_links_alone() {
    let site = Site::pages(&[("/", "<a href=/gone>gone</a><a href=/a>a</a>"), ("/a", "a")]);
    let finished = Case::new().cli(&["check", &site.url("/"), "--exclude", "/gone"]).expect_code(0);
    assert_contains(finished.stdout, "Findings: 0. Pages: 2. Addresses tried: 2. Unchecked: 0.");
    assert_eq!(sorted_hits(&site), ["/", "/a"]);
}
