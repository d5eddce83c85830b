//! `--sitemap` and `--since`.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use crate::harness::{Case, Finished, Reply, Request, Site, assert_contains};

fn packed(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn xml(request: &Request, text: &str) -> String {
    text.replace('@', &format!("http://{}", request.header("host")))
}

fn paths(finished: &Finished, site: &Site) -> Vec<String> {
    finished.records().iter().map(|record| record["input"]["url"].as_str().unwrap().replace(&site.origin, "")).collect()
}

fn site_with_one_bad_sitemap() -> Site {
    Site::new(|request| {
        let index = |paths: &str| {
            format!(
                "<sitemapindex>{}</sitemapindex>",
                String::from_iter(paths.split(' ').map(|path| format!("<sitemap><loc>@{path}</loc></sitemap>")))
            )
        };
        let text = match request.path.as_str() {
            "/robots.txt" => "User-agent: *\r\nSITEMAP : @/index.xml # all\r\n".into(),
            "/index.xml" => index("/inner.xml /gone.xml /list.txt /feed /index.xml"),
            "/inner.xml" => index("/a.xml.gz /index.xml"),
            "/a.xml.gz" => {
                let entries = "<url><loc> @/a?x=1&y=2 </loc><lastmod>2026-03-01</lastmod><image:image><image:loc>@/i.png</image:loc></image:image></url>
                    <url><xhtml:link rel='alternate' href='@/de'/><loc>@/old</loc><lastmod>2020-01-01T10:00:00Z</lastmod></url>";
                return Reply::new("application/octet-stream", packed(&xml(request, &format!("\u{feff}\n<urlset>{entries}</urlset>"))));
            }
            "/list.txt" => "@/text\r\n\r\n@/a?y=2&x=1\r\n".into(),
            "/feed" => "<rss><channel><link>@/</link><item><link>@/post</link><pubDate>Mon, 09 Mar 2026 10:00:00 +0000</pubDate></item></channel></rss>".into(),
            "/gone.xml" => return Reply::not_found(),
            _ => return Reply::html("<a href=/text></a><a href=/linked></a>"),
        };
        Reply::text(xml(request, &text))
    })
}

#[test]
fn every_kind_of_sitemap_is_read_once_and_a_bad_one_stops_no_other() {
    let (case, site) = (Case::new(), site_with_one_bad_sitemap());
    let finished = case.run("await enqueueLinks()", &["--sitemap", &site.origin]).expect_code(1);
    assert_eq!(paths(&finished, &site), ["/text", "/a?y=2&x=1", "/post", "/old", "/linked"]);
    assert_contains(&finished.stderr, "/gone.xml: HTTP 404");
    assert_contains(&finished.stderr, "1 of the sitemaps could not be read");
    assert_eq!(site.hits().iter().filter(|hit| *hit == "/index.xml").count(), 1);

    let finished =
        case.run("return 1", &["--sitemap", &site.url("/inner.xml"), "--since", "2026-01-01", "--exclude", "/post"]);
    assert_eq!(paths(&finished, &site), ["/a?x=1&y=2", "/text"]);
    for note in ["left out 1 older than --since", "left out 1 matching --exclude", "no date that can be read"] {
        assert_contains(&finished.stderr, note);
    }
    case.run("return 1", &["--sitemap", &site.url("/a.xml.gz"), "--since", "2030-01-01"]).expect_code(0);
    let before = site.hits().len();
    assert_eq!(
        case.run(
            "return 1",
            &["--sitemap", &site.url("/list.txt"), "--sitemap", &site.url("/feed"), "--max-jobs", "1"]
        )
        .records()
        .len(),
        1
    );
    assert_eq!(site.hits()[before..], ["/list.txt"]);
}

#[test]
fn what_is_no_sitemap_or_is_past_a_limit_is_refused() {
    let site = Site::new(|request| match request.path.as_str() {
        "/bomb.xml.gz" => Reply::text(packed(&format!("<urlset>{}</urlset>", " ".repeat(3 << 20)))),
        "/large.xml" => Reply::text(" ".repeat(2 << 20)),
        path if path.starts_with("/endless") => {
            Reply::text(xml(request, &format!("<sitemapindex><sitemap><loc>@{path}x</loc></sitemap></sitemapindex>")))
        }
        _ => Reply::html("<title>Not found</title>"),
    });
    for (path, expected) in [
        ("/bomb.xml.gz", "sitemap_bytes"),
        ("/large.xml", "sitemap_bytes"),
        ("/endless", "the limit sitemaps (3)"),
        ("/sitemap.xml", "HTML"),
        ("/about", "no sitemap"),
    ] {
        let finished =
            Case::new().run("return 1", &["--sitemap", &site.url(path), "--limit", "sitemap_bytes=1MiB,sitemaps=3"]);
        assert_contains(finished.expect_code(2).stderr, expected);
    }
}

#[test]
fn a_sitemap_gives_its_headers_and_its_permission_to_no_other_origin() {
    let other = Site::at("127.0.0.2", |request| Reply::text(request.header("authorization").to_owned() + "."));
    let listed = other.url("/page");
    let site = Site::new(move |_| Reply::text(listed.clone()));
    let (script, arguments) = (
        "return (await sys.fetch({ url: input.url })).text",
        ["--sitemap", &site.url("/s.txt"), "--header", "Authorization: own"],
    );
    assert_contains(Case::new().run(script, &arguments).stderr, "1 refused by the network policy");
    assert_eq!(other.connections(), 0);
    assert_eq!(Case::new().result(script, &[&arguments[..], &["--allow", &other.origin]].concat()), ".");
    assert_eq!(site.requests()[0].header("authorization"), "own");
}

#[test]
fn a_packed_file_is_an_input_and_a_server_reads_sitemaps_too() {
    let (case, site) = (Case::new(), site_with_one_bad_sitemap());
    let entries = "<url><loc>http://a.test/new</loc><lastmod>2026-03-01</lastmod></url><url><loc>http://a.test/old</loc><lastmod>2020</lastmod></url>";
    let file = case.file("sitemap.xml.gz", packed(&format!("<urlset>{entries}</urlset>")));
    assert_eq!(case.result("return input.url", &["--input", &file, "--since", "2026-01-01"]), "http://a.test/new");
    let table = case.file("rows.csv", "url\nhttp://a.test/");
    assert_contains(
        case.run("return 1", &["--input", &table, "--since", "7d"]).expect_code(2).stderr,
        "--since does not apply",
    );

    let (_server, api) = case.serve(&["--allow", &site.origin]);
    let accepted = api.post("/api/v1/runs", json!({ "script": "return 1", "sitemap": site.origin })).expect(202);
    assert_contains(&accepted["warnings"], "/gone.xml");
    assert_eq!(api.ended(accepted["runId"].as_str().unwrap(), "result"), json!([1, 1, 1, 1]));
    let other = Site::at("127.0.0.2", |_| Reply::not_found());
    assert_contains(
        api.post("/api/v1/runs", json!({ "script": "return 1", "sitemap": other.url("/s.xml") })).expect(400),
        "NET_DENIED",
    );
}
