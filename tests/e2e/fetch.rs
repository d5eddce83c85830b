//! A fetch reads what the browser reads.

use std::io::Write;

use flate2::{
    Compression, GzBuilder,
    write::{DeflateEncoder, ZlibEncoder},
};
use serde_json::{Value, json};

use crate::harness::{Case, Reply, Site, assert_contains};

const LAMP: &[u8] = "<meta charset=utf-8><h1>Lampe à huile</h1>".as_bytes();

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzBuilder::new().filename("a").comment("b").extra([1, 2]).write(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn deflated(has_header: bool) -> Vec<u8> {
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::best());
    let mut raw = DeflateEncoder::new(Vec::new(), Compression::best());
    zlib.write_all(LAMP).and(raw.write_all(LAMP)).unwrap();
    if has_header { zlib.finish() } else { raw.finish() }.unwrap()
}

/// A Brotli stream of one block that is not compressed.
fn brotli(bytes: &[u8]) -> Vec<u8> {
    [&((bytes.len() as u32 - 1) << 4 | 1 << 20).to_le_bytes()[..3], bytes, &[3]].concat()
}

/// Replies by their paths, each with the heading that it holds.
fn odd_replies() -> Vec<(&'static str, Reply, &'static str)> {
    let packed = |coding, body: Vec<u8>| Reply::new("text/html", body).header("content-encoding", coding);
    let raw = |head: &[u8]| Reply::hang_up_after([head, LAMP].concat());
    let in_page = |kind, head: &str, word: &[u8]| {
        Reply::new(kind, [head.as_bytes(), b"<h1>", word, b"</h1><p>", &word.repeat(20)].concat())
    };
    let (lamp, tea, russian) = ("Lampe à huile", b"\xd7\xe0\xe9 \xe8 \xea\xee\xf4\xe5 ", "Чай и кофе ");
    let late_meta = format!("<script>/*{}<meta charset=koi8-r>*/</script><meta charset=cp1251>", " ".repeat(30_000));
    let whole = gzip(LAMP);
    vec![
        ("/capitals", packed("GZip", gzip(LAMP)), lamp),
        ("/x-gzip", packed("x-gzip", gzip(LAMP)), lamp),
        ("/stacked", packed("deflate, gzip", gzip(&deflated(true))), lamp),
        ("/two-headers", packed("gzip", gzip(&gzip(LAMP))).header("content-encoding", "gzip"), lamp),
        ("/raw-deflate", packed("deflate", deflated(false)), lamp),
        ("/brotli", packed("br", brotli(LAMP)), lamp),
        ("/tail", packed("gzip", [&whole[..], b"\n<!-- cached -->"].concat()), lamp),
        ("/no-checksum", packed("gzip", whole[..whole.len() - 8].to_vec()), lamp),
        ("/none", packed("none", LAMP.into()), lamp),
        ("/charset-as-coding", packed("UTF-8", LAMP.into()), lamp),
        ("/many", (0..400).fold(Reply::new("text/html", LAMP), |reply, n| reply.header("x-n", &n.to_string())), lamp),
        ("/large", Reply::new("text/html", LAMP).header("x-large", &"a".repeat(200_000)), lamp),
        ("/bare-lines", raw(b"HTTP/1.0 200\nContent-Type : text/html\nno colon\nX-A: 1\n 2\n\n"), lamp),
        ("/hints", raw(b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 \xe9\r\ncontent-type: text/html\r\n\r\n"), lamp),
        (
            "/to-latin",
            raw(b"HTTP/1.1 302 Found\r\nconnection: close\r\nlocation: /echo/caf\xe9?\xe9\r\n\r\n"),
            "/echo/caf%E9?%E9",
        ),
        ("/to-utf8", Reply::redirect("/echo/café au lait"), "/echo/caf%C3%A9%20au%20lait"),
        (
            "/sets",
            Reply::redirect("/cookies").header("set-cookie", "a=1").header("set-cookie", "b=2; expires=1 jan 99 1:2:3"),
            "a=1",
        ),
        ("/quoted", in_page("text/html;CHARSET=\"windows-1251\"", "", tea), russian),
        ("/late-meta", in_page("text/html", &late_meta, tea), russian),
        ("/xml", in_page("text/html", "<?xml version='1.0' encoding='windows-1251'?>", tea), russian),
        (
            "/undeclared",
            in_page("text/html", "", b"\x82\xb1\x82\xea\x82\xcd\x82\xa8\x92\x83\x82\xc5\x82\xb7"),
            "これはお茶です",
        ),
        ("/latin-1", in_page("text/html; charset=iso-8859-1", "", b"\x80 5"), "€ 5"),
        ("/mark", in_page("text/html; charset=iso-8859-1", "\u{feff}", "é".as_bytes()), "é"),
    ]
}

#[test]
fn a_fetch_and_the_browser_read_the_same_text_from_odd_replies() {
    let replies = odd_replies();
    let site = Site::new(move |request| match replies.iter().find(|(path, ..)| *path == request.path) {
        Some((_, reply, _)) => reply.clone(),
        None if request.path == "/cookies" => Reply::html(format!("<h1>{}</h1>", request.header("cookie"))),
        None => Reply::html(format!("<h1>{}</h1>", request.target)),
    });
    let case = Case::new();
    let rows = case.rows(odd_replies().iter().map(|(path, ..)| json!({ "url": site.url(path) })));
    let script = "const { text } = await sys.fetch({ url: input.url });
        const fetched = new DOMParser().parseFromString(text, 'text/html').querySelector('h1')?.textContent;
        return { fetched, shown: await page.locator('h1').textContent() }";
    let records = case.run(script, &["--input", &rows, "--allow", &site.origin]).records();
    assert_eq!(records.len(), odd_replies().len());
    for ((path, _, heading), record) in odd_replies().into_iter().zip(records) {
        assert_eq!(record["result"], json!({ "fetched": heading, "shown": heading }), "{path}: {}", record["error"]);
    }
}

#[test]
fn a_fetch_sends_the_user_agent_and_languages_of_the_browser() {
    for (browser, options) in
        [(None, &[][..]), (None, &["--locale", "de-CH"]), (Some(crate::harness::full_browser()), &[])]
    {
        let site = Site::new(|_| Reply::html("<p>"));
        let case = browser.into_iter().fold(Case::new(), |case, path| case.env("TABWARDEN_BROWSER", &path));
        case.result(
            "await sys.fetch({ url: input.url }); await page.title()",
            &[&["--url", &site.url("/")], options].concat(),
        );
        let sent = site
            .requests()
            .into_iter()
            .map(|it| [it.header("user-agent"), it.header("accept-language")].map(String::from));
        let [fetch, page] = <[_; 2]>::try_from(sent.collect::<Vec<_>>()).unwrap();
        assert_eq!(fetch[0], page[0]);
        assert!(fetch[1].starts_with(if options.is_empty() { "en-US" } else { "de-CH" }), "{fetch:?}");
        assert!(page[1].is_empty() || fetch[1] == page[1], "{fetch:?}, {page:?}");
    }
}

#[test]
fn a_body_gets_its_type_and_a_cookie_header_replaces_the_jar() {
    let site = Site::new(|request| match &*request.path {
        "/renew" => Reply::redirect("/").header("set-cookie", "own=new"),
        _ => Reply::text(
            [request.header("content-type"), &String::from_utf8_lossy(&request.body), request.header("cookie")]
                .join("|"),
        ),
    });
    let script = "const send = async (init, url = input.url) => (await sys.fetch({ url, as: 'session', init })).text;
        const posted = [{ a: 1 }, new URLSearchParams({ a: 'b c' }), new Uint8Array([104, 105])];
        const sent = await Promise.all(posted.map(body => send({ method: 'POST', body })));
        await context.addCookies([{ name: 'jar', value: '1', url: input.url }]);
        const headers = { cookie: 'own=old; other=2' };
        return [...sent, await send(), await send({ headers }), await send({ headers }, input.url + 'renew'),
          await send({ body: 'a' }).catch(error => error.code)]";
    let expected = json!([
        "application/json|{\"a\":1}|",
        "application/x-www-form-urlencoded|a=b+c|",
        "|hi|",
        "||jar=1",
        "||own=old; other=2",
        "||other=2; own=new",
        "BAD_INPUT",
    ]);
    assert_eq!(Case::new().result(script, &["--url", &site.url("/")]), expected);
}

#[test]
fn the_text_of_a_gzip_file_is_unpacked_within_the_limit() {
    let site = Site::new(|request| {
        Reply::new("application/gzip", if request.path == "/" { gzip(LAMP) } else { gzip(&vec![b'a'; 9 << 20]) })
    });
    let script = "const small = await sys.fetch({ url: input.url }), large = await sys.fetch({ url: input.url + 'large' });
        try { large.text } catch (error) { return [small.text, small.base64.slice(0, 4), large.base64.slice(0, 4), error.code] }";
    let expected = json!([String::from_utf8_lossy(LAMP), "H4sI", "H4sI", "TOO_LARGE"]);
    assert_eq!(Case::new().result(script, &["--url", &site.url("/")]), expected);
}

#[test]
fn a_download_is_the_file_that_was_named_or_an_error() {
    let site = Site::new(|request| match &*request.path {
        "/moved.pdf" => Reply::redirect("/real.pdf"),
        "/real.pdf" => Reply::new("text/html", "%PDF-1.7"),
        "/export.xls" => {
            Reply::html("<table>").header("content-disposition", "attachment; filename*=UTF-8''%C3%A9.xls")
        }
        "/private" => Reply::redirect("/login"),
        "/login" => Reply::html("<input type=password>"),
        "/typed.png" => Reply::new("image/png", "<!DOCTYPE html><h1>Sorry"),
        "/gone.pdf" => Reply::not_found(),
        _ => Reply::html("<h1>Home</h1>"),
    });
    let script = "const saved = ({ path, status, contentType, url }) => [path, status, contentType, new URL(url).pathname].join(' ');
        const found = [];
        for (const [path, filename] of [['moved.pdf'], ['export.xls'], ['page'], ['a.png', 'a.html'], ['a.png'], ['get', 'b.zip'],
          ['typed.png'], ['private'], ['gone.pdf']]) {
          found.push(await sys.download({ url: input.url + path, filename }).then(saved, error => error.code));
        }
        found.push(await sys.fetch({ url: input.url + 'get', saveTo: '/artifacts/c.pdf' }).catch(error => error.message));
        return [found, (await fs.readdir()).length]";
    let result = Case::new().result(script, &["--url", &site.url("/")]);
    let [found, files] = [&result[0], &result[1]];
    let expected = [
        "/artifacts/real.pdf 200 text/html /real.pdf",
        "/artifacts/é.xls 200 text/html; charset=utf-8 /export.xls",
        "/artifacts/page 200 text/html; charset=utf-8 /page",
        "/artifacts/a.html 200 text/html; charset=utf-8 /a.png",
        "FETCH_FAILED",
        "FETCH_FAILED",
        "FETCH_FAILED",
        "LOGIN_REQUIRED",
        "HTTP_ERROR",
    ];
    assert_eq!(found.as_array().unwrap()[..9], expected.map(Value::from));
    assert_contains(&found[9], "an HTML page in place of c.pdf");
    assert_eq!(files, 4);
}
