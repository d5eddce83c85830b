//! `toMarkdown`, and the command `crawl`.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::harness::{Case, Reply, Site, assert_contains};

#[test]
fn a_page_gives_the_same_markdown_on_every_engine_and_from_a_fetch() {
    let site = Site::pages(&[("/docs/", include_str!("markdown/page.html"))]);
    let expected = include_str!("markdown/page.md").trim_end().replace('@', &site.origin).replace("<two spaces>", "  ");
    let script = "const { text } = await sys.fetch({ url: input.url });
        const parsed = new DOMParser().parseFromString(text, 'text/html');
        return [await toMarkdown(page, { main: true }), toMarkdown(text, { main: true }), toMarkdown(parsed, { main: true }),
            await toMarkdown(page.locator('header')), toMarkdown(parsed.querySelector('h3')), await toMarkdown(page)]";
    for engine in ["chromium", "lightpanda", "html"] {
        let given = Case::new().result(script, &["--url", &site.url("/docs/"), "--engine", engine]);
        (0..3).for_each(|at| assert_eq!(given[at].as_str().unwrap(), expected, "{engine}, way {at}"));
        assert_eq!(given[3], format!("[Site name]({0}/)\n\n[Menu]({0}/a)", site.origin));
        assert_eq!(given[4], "### Card");
        assert_contains(&given[5], "Small print");
    }
}

#[test]
fn shadow_roots_pages_with_no_landmark_and_absurd_ones_are_converted() {
    let site = Site::pages(&[(
        "/",
        "<x-note><template shadowrootmode=open><h2><slot></slot></h2><p>Inside &lt;</p></template>Given</x-note>",
    )]);
    let script = "const old = '<div><a href=/a>Start</a> | <a href=/b>Shop</a></div><h1>T</h1><ul><li><a href=http://a.test/c>Chapter</a></ul><div id=footer>© Us</div><p>Text of the page</p>';
        return [await toMarkdown(page), toMarkdown(old, { main: true }), toMarkdown('<blockquote><b>'.repeat(3000) + 'deep').includes('deep'),
            toMarkdown('<table><tr><th colspan=60000 rowspan=60000>a<th>b' + '<tr><td>c'.repeat(2000)).length < 1e5]";
    let expected =
        json!(["## Given\n\nInside \\<", "# T\n\n- [Chapter](http://a.test/c)\n\nText of the page", true, true]);
    assert_eq!(Case::new().result(script, &["--url", &site.origin]), expected);
}

fn files_in(folder: &Path) -> Vec<String> {
    let below = |entry: fs::DirEntry| match (entry.file_name().into_string().unwrap(), entry.path().is_dir()) {
        (name, true) => files_in(&entry.path()).into_iter().map(|inner| format!("{name}/{inner}")).collect(),
        (name, false) => vec![name],
    };
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().flatten().flat_map(below).collect();
    names.sort();
    names
}

#[test]
fn crawl_finds_each_page_below_an_address_and_writes_it_once() {
    let site = Site::new(|request| {
        match request.path.as_str() {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /docs/private"),
        "/sitemap.xml" => Reply::text(format!("http://{0}/docs/orphan\nhttp://{0}/blog/\nhttp://{0}/docs/private", request.header("host"))),
        "/docs/sitemap.xml" => Reply::not_found(),
        "/docs" | "/docs/moved" => Reply::redirect("/docs/"),
        "/docs/away" => Reply::redirect("/blog/"),
        "/docs/data" => Reply::new("application/zip", "PK"),
        "/docs/" | "/docs/index.html" => Reply::html(
            "<title>Home</title><nav></nav><main><h1>Home</h1><a href=a.html>a</a><a href=A>A</a><a href=index.html></a><a href=moved></a>
            <a href=away></a><a href=data></a><a href=b.pdf></a><a href=logout></a><a href=/docs-old/></a><a href=mine></a></main>
            <script>document.querySelector('nav').innerHTML = '<a href=built>Built</a>'</script>",
        ),
        path => Reply::html(format!("<title>\"{path}\"</title><h1>{path}</h1>")),
    }
    });
    let case = Case::new();
    case.file("site/docs/mine.md", "my own notes");
    let finished = case.cli(&["crawl", &site.url("/docs"), "-o", "site/"]).expect_code(0);
    assert_contains(finished.stderr, "2 outside the crawl's scope, 1 forbidden by robots.txt");
    let names = files_in(&case.path("site"));
    let stems = names.iter().map(|name| name.split(['-', '.']).next().unwrap());
    assert_eq!(
        Vec::from_iter(stems),
        ["docs/A", "docs/a", "docs/built", "docs/index", "docs/mine", "docs/mine", "docs/orphan"]
    );
    assert_eq!(case.read("site/docs/mine.md"), "my own notes");
    assert_eq!(
        case.read("site/docs/a.md"),
        format!("---\nurl: \"{}/docs/a.html\"\ntitle: \"\\\"/docs/a.html\\\"\"\n---\n\n# /docs/a.html\n", site.origin)
    );
    assert!(
        !site.hits().iter().any(|hit| ["/docs/private", "/docs/logout", "/docs/b.pdf", "/docs-old/"].contains(&&**hit))
    );

    case.cli(&["export", "-o", "site/"]).expect_code(0);
    assert_eq!(files_in(&case.path("site")), names);
    let rows = case.cli(&["crawl", &site.url("/docs/orphan"), "--max-depth", "0"]).expect_code(0).stdout;
    assert_eq!(
        serde_json::from_str::<Value>(&rows).unwrap(),
        json!({ "url": site.url("/docs/orphan"), "title": "\"/docs/orphan\"", "markdown": "# /docs/orphan" })
    );
}

#[test]
fn crawl_follows_a_site_to_its_real_address_and_reports_its_broken_pages() {
    let site = Site::new(|request| match request.path.as_str() {
        "/latest/" => Reply::redirect("/v2/intro"),
        "/v2/intro" => Reply::html("<title>Intro</title><a href=more>More</a><a href=/v1/intro>Old</a>"),
        "/v2/more" => Reply::html("<title>More</title><a href=gone>Gone</a>"),
        _ => Reply::not_found(),
    });
    let case = Case::new();
    assert_contains(case.cli(&["crawl", &site.url("/latest/"), "-o", "out.csv"]).expect_code(1).stderr, "1 HTTP_ERROR");
    assert_eq!(
        Vec::from_iter(case.read("out.csv").lines().map(|line| line.split(',').nth(1).unwrap())),
        ["title", "Intro", "More"]
    );
}
