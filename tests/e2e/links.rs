//! Enqueued links lead where they would in a browser, and each page is one job.

use serde_json::json;

use crate::harness::{Case, Reply, Site};

const PARSED: &str =
    "const found = new DOMParser().parseFromString((await sys.fetch({ url: input.url })).text, 'text/html');";

#[test]
fn a_link_follows_the_base_and_the_charset_of_its_page_however_it_was_read() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::redirect("/list/tea/"),
        "/list/tea/" => Reply::new(
            "text/html; charset=windows-1251",
            &b"<BASE href=../shop/><a href='find?q=\xf7\xe0\xe9'></a>"[..],
        ),
        _ => Reply::html("<p>"),
    });
    for script in [
        "await enqueue(await page.$$eval('a', links => links.map(link => link.getAttribute('href'))))".to_owned(),
        format!("{PARSED} await enqueue(found.links.map(link => link.getAttribute('href')))"),
        format!("{PARSED} await enqueue(found.links.map(link => link.href))"),
    ] {
        let inputs = Case::new().run(&script, &["--url", &site.url("/")]).expect_code(0).field("input");
        assert_eq!(
            inputs,
            json!([{ "url": site.url("/") }, { "url": site.url("/list/shop/find?q=%F7%E0%E9") }]),
            "{script}"
        );
    }
}

#[test]
fn hash_routes_are_pages_and_sessions_and_anchors_are_not() {
    let site = Site::pages(&[(
        "/",
        "<h1></h1><a href=#/tea></a><a href=#!/jam></a><a href=#top></a><a href=/?PHPSESSID=1></a><a href='/;jsessionid=2#/tea'></a>
         <script>document.querySelector('h1').append(location.hash)</script>",
    )]);
    let script =
        "await enqueue(await page.$$eval('a', links => links.map(link => link.href))); return page.textContent('h1')";
    assert_eq!(Case::new().run(script, &["--url", &site.url("/")]).outcomes(), json!(["", "#/tea", "#!/jam"]));
}
