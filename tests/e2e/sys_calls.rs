//! The `sys` calls, on ordinary pages and on awkward ones.

use serde_json::{Value, json};

use crate::harness::{Case, PRELUDE, Reply, Site, assert_contains};

const VALUE_OF: &str = "const valueOf = async (code, more) => (await sys.eval({ code, ...more })).value;";

fn on(site: &Site, script: &str) -> Value {
    Case::new().result(&format!("{PRELUDE}{VALUE_OF}{script}"), &["--url", &site.origin])
}

#[test]
fn tabs_open_navigate_reload_focus_and_close() {
    let site = Site::new(|request| match request.path.as_str() {
        "/gone" => Reply::html("<title>gone</title>").status(410),
        "/empty" => Reply::text("").status(204),
        path => Reply::html(format!("<title>{path}</title>")),
    });
    let script = "const brief = tab => [tab.title, tab.httpStatus, tab.active, tab.status];
        const home = await sys.tabs.current(), { id: tabId } = await sys.tabs.open({ url: input.url + '/second' });
        return [
          (await sys.tabs.list()).map(brief),
          brief(await sys.tabs.navigate({ tabId, url: input.url + '/gone' })),
          brief(await sys.tabs.navigate({ tabId, url: input.url + '/empty' })),
          brief(await sys.tabs.reload({ tabId: String(home.id) })),
          brief(await sys.tabs.focus()),
          (await sys.tabs.close({ tabId })).closed === tabId,
          await codeOf(sys.eval({ tabId, code: 'return 1' })),
          await codeOf(sys.tabs.open({ url: 'chrome://version' })),
        ];";
    let expected = json!([
        [["/", 200, false, "complete"], ["/second", 200, true, "complete"]],
        ["gone", 410, true, "complete"],
        ["gone", 410, true, "complete"],
        ["/", 200, false, "complete"],
        ["/", 200, true, "complete"],
        true,
        "NEED_PAGE",
        "BAD_INPUT",
    ]);
    assert_eq!(on(&site, script), expected);
    assert_eq!(site.hits(), ["/", "/second", "/gone", "/empty", "/"]);
}

#[test]
fn a_job_has_a_limited_number_of_tabs_popups_included() {
    let site = Site::pages(&[("/", "<p>page")]);
    let script = format!(
        "{PRELUDE} await sys.eval({{ code: 'for (let n = 0; n < 6; n++) open(location.href)' }});
        return [(await sys.tabs.list()).length, await messageOf(sys.tabs.open())];"
    );
    let result = Case::new().result(&script, &["--url", &site.origin, "--limit", "tabs=3"]);
    assert_eq!(result[0], 3);
    assert_contains(&result[1], "--limit tabs=N");
}

#[test]
fn the_default_tab_is_ready_after_a_script_redirect_and_without_load() {
    let site = Site::new(|request| match request.path.as_str() {
        "/moves" => Reply::html("<h1>leaving</h1><script>location.replace('/stuck')</script>"),
        "/breaks" => Reply::html("<h1>leaving</h1><script>location.replace('/missing')</script>"),
        "/stuck" => Reply::html("<h1>arrived</h1><img src=/never>"),
        "/never" => Reply::stall_after(""),
        "/file" => Reply::text("a,b").header("content-disposition", "attachment"),
        "/cut" => Reply::hang_up_after(""),
        _ => Reply::not_found(),
    });
    let case = Case::new();
    let rows = case.rows(["/moves", "/breaks", "/file", "/cut"].map(|path| json!({ "url": site.url(path) })));
    let finished = case.run("return $extract('h1')", &["--input", &rows, "--allow", &site.origin]);
    assert_eq!(finished.outcomes(), json!(["arrived", "HTTP_ERROR", "NOT_A_PAGE", "NAVIGATION_FAILED"]));
}

#[test]
fn a_script_cannot_catch_the_failure_of_its_own_page() {
    let site = Site::new(|_| Reply::html("<h1>Sorry</h1>").status(500));
    let record = Case::new().job("try { return await $count('li'); } catch { return 0; }", &["--url", &site.origin]);
    assert_eq!(record["errorCode"], "HTTP_ERROR");
    assert_contains(&record["error"], "HTTP 500 from");
}

#[test]
fn an_error_page_after_a_click_is_not_read_as_data() {
    let other = Site::at("127.0.0.2", |_| Reply::html("<li>secret"));
    let site = Site::pages(&[("/", &format!("<a href={}>on</a>", other.origin))]);
    assert_eq!(on(&site, "await $click('a'); return codeOf($count('li'));"), "NET_DENIED");
}

#[test]
fn eval_copies_data_whatever_the_page_has_replaced() {
    let site = Site::pages(&[(
        "/",
        "<script>var mark = 1; JSON.stringify = JSON.parse = Object.keys = Array.isArray = () => { throw 0; };
         Array.prototype.toJSON = Object.prototype.toJSON = () => 'bent'; Object.prototype.extra = 1;</script>",
    )]);
    let script = r#"return [
        await valueOf('return { z: [1, undefined, NaN, [new Date(0)]], a: { f() {} }, big: 2 ** 53, half: "\\ud83d" }'),
        await valueOf('window.mine = 2; return typeof mark', { world: 'user' }),
        await valueOf('return [mark, typeof mine, arguments.length, typeof settle] // ends in a comment'),
        await Promise.all(['return [document.body]', 'return () => {}', 'let a = []; for (let n = 0; n < 5000; n++) a = [a]; return a',
          'return }', 'throw null', 'return Array(1e9)'].map(code => codeOf(sys.eval({ code })))),
        await messageOf(sys.eval({ code: 'return 1', world: 'mian' })),
    ];"#;
    let result = on(&site, script);
    let data = r#"{"z":[1,null,null,["1970-01-01T00:00:00.000Z"]],"a":{},"big":9007199254740992,"half":"�"}"#;
    assert_eq!(result[0].to_string(), data);
    assert_eq!([&result[1], &result[2]], [&json!("undefined"), &json!([1, "undefined", 0, "undefined"])]);
    let codes = ["NOT_CLONEABLE", "NOT_CLONEABLE", "NOT_CLONEABLE", "EVAL_FAILED", "EVAL_FAILED", "TOO_LARGE"];
    assert_eq!(result[3], json!(codes));
    assert_contains(&result[4], "`world`: 'mian' is not one of 'MAIN'");
}

#[test]
fn frames_of_any_site_are_reached_in_both_browsers() {
    let other = Site::at("127.0.0.2", |request| match request.path.as_str() {
        "/" => Reply::html("<h1>far</h1><iframe src=/inner></iframe>"),
        _ => Reply::html("<h1>inner</h1>"),
    });
    let site = Site::pages(&[("/", &format!("<h1>top</h1><iframe src={}></iframe>", other.origin))]);
    let script = format!(
        "{PRELUDE}{VALUE_OF} const seen = [], frames = await sys.tabs.frames();
        for (const {{ frameId, parentFrameId, documentId }} of frames) for (const world of ['main', 'user']) {{
          seen.push(parentFrameId + await valueOf('return document.querySelector(`h1`).textContent', {{ frameId, world, documentId }}));
        }}
        await sys.eval({{ code: 'document.querySelector(`iframe`).remove()' }});
        return [seen, await codeOf(sys.eval({{ frameId: 2, code: 'return 1' }})), await valueOf('return [innerWidth, innerHeight]')];"
    );
    // The full browser puts each site's frames in a process of their own.
    for case in [Case::new(), Case::new().env("TABWARDEN_BROWSER", &crate::harness::full_browser())] {
        let seen = ["-1top", "-1top", "0far", "0far", "1inner", "1inner"];
        let result = case.result(&script, &["--url", &site.origin, "--allow", &other.origin]);
        assert_eq!(result, json!([seen, "DOCUMENT_UNAVAILABLE", [1280, 720]]));
    }
}

#[test]
fn wait_for_outlasts_a_navigation_and_says_what_it_missed() {
    let site = Site::new(|request| {
        let body = if request.path == "/" { "<p>first" } else { "<h1>second</h1>" };
        Reply::html(body).header("content-security-policy", "default-src 'none'")
    });
    let script = "const across = sys.waitFor({ code: 'window.asked = true; return document.querySelector(`h1`)?.textContent', pollMs: 50 });
        await sys.waitFor({ code: 'return window.asked', pollMs: 50 });
        await sys.eval({ code: 'location.href = `/next`' });
        return [(await across).value, (await sys.waitFor({ text: 'second', stableMs: 100 })).stable,
          await codeOf(sys.waitFor({ selector: 'h1[' })),
          ...await Promise.all([{ selector: '#none' }, { code: 'await new Promise(done => (window.keep = done))' }]
            .map(wait => messageOf(sys.waitFor({ ...wait, timeoutMs: 1000 }))))];";
    let result = on(&site, script);
    assert_eq!(result.as_array().unwrap()[..3], [json!("second"), json!(true), json!("BAD_INPUT")]);
    assert_contains(&result[3], "timed out waiting for the selector '#none'");
    assert_contains(&result[4], "timed out waiting for the code");
}

#[test]
fn fetch_as_session_shares_cookies_with_the_browser_before_and_after_it_starts() {
    let site = Site::new(|request| match request.path.strip_prefix("/set/") {
        Some(name) => Reply::redirect("/").header("set-cookie", &format!("{name}=1; Path=/; HttpOnly")),
        None => Reply::html(format!("<p>{}</p>", request.header("cookie"))),
    });
    let script = "const sent = async (as, path = '/') => (await sys.fetch({ as, url: input.url + path })).text.match(/<p>(.*)</)[1];
        return [await sent('session', '/set/a'), await $extract('p'), await sent('page', '/set/b'), await sent('session', '/set/c'),
          await sent('page'), await sent('extension')];";
    assert_eq!(on(&site, script), json!(["a=1", "a=1", "a=1; b=1", "a=1; b=1; c=1", "a=1; b=1; c=1", ""]));
}

#[test]
fn base64_is_the_body_as_it_was_sent_whatever_its_text() {
    let site = Site::new(|request| match request.path.as_str() {
        "/utf8" => Reply::text("é😀"),
        "/marked" => Reply::text("\u{feff}é"),
        "/latin" => Reply::new("text/plain; charset=latin1", [0xe9]),
        "/broken" => Reply::text([0xff, 0]),
        _ => Reply::text(""),
    });
    let script = "const seen = [];
        for (const path of ['/utf8', '/marked', '/latin', '/broken', '/empty']) {
          const { text, base64 } = structuredClone(await sys.fetch({ url: input.url + path }));
          seen.push([text, base64]);
        }
        return seen;";
    let expected = json!([["é😀", "w6nwn5iA"], ["é", "77u/w6k="], ["é", "6Q=="], ["\u{fffd}\0", "/wA="], ["", ""]]);
    assert_eq!(on(&site, script), expected);
}

#[test]
fn bodies_over_the_limit_are_refused_or_streamed_and_a_cut_one_leaves_no_file() {
    let site = Site::new(|request| match request.path.as_str() {
        "/large" => Reply::new("application/octet-stream", vec![7; 3 << 20]),
        "/cut" => Reply::hang_up_after("HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\nhalf"),
        _ => Reply::html("<p>page"),
    });
    let script = format!(
        "{PRELUDE} const seen = [];
        for (const as of ['extension', 'page']) {{
          const get = (path, saveTo) => sys.fetch({{ as, url: input.url + path, saveTo }});
          seen.push(await codeOf(get('/large')), (await get('/large', '/artifacts/' + as)).bytes, await codeOf(get('/cut', '/artifacts/cut')));
        }}
        return [seen, await messageOf(sys.download({{ url: input.url + '/large' }})), await fs.readdir()];"
    );
    let case = Case::new();
    let record =
        case.job(&script, &["--url", &site.origin, "--limit", "fetch_bytes=1MiB", "--limit", "file_bytes=7MiB"]);
    let result = &record["result"];
    assert_eq!(
        result[0],
        json!(["TOO_LARGE", 3 << 20, "FETCH_FAILED", "TOO_LARGE", 3 << 20, "FETCH_FAILED"]),
        "{record}"
    );
    assert_contains(&result[1], "file_bytes");
    assert_eq!(result[2], json!(["/artifacts/extension", "/artifacts/page"]));
    let saved = std::path::Path::new(record["artifacts"][1].as_str().unwrap());
    assert_eq!(std::fs::read(saved).unwrap(), vec![7; 3 << 20]);
    assert_eq!(std::fs::read_dir(saved.parent().unwrap()).unwrap().count(), 2);
}

#[test]
fn downloads_get_clean_unique_names_and_can_be_uploaded() {
    let site = Site::new(|request| match request.path.as_str() {
        "/report" => Reply::text("rows").header("content-disposition", "attachment; filename=\"../a:b.txt\""),
        _ => Reply::html(
            "<input type=file hidden><div id=zone></div><script>var got = [];
             onchange = ondrop = event => got.push((event.dataTransfer ?? event.target).files[0]);</script>",
        ),
    });
    let script = "const paths = [];
        for (const from of [{ url: input.url + '/report' }, { url: input.url + '/report' }, { url: 'data:text/csv,a%2Cb' }]) {
          paths.push((await sys.download(from)).path);
        }
        const used = [await sys.upload({ path: paths[0] }), await sys.upload({ path: paths[2], selector: '#zone' })];
        return [paths, used.map(upload => upload.methodUsed), await codeOf(sys.upload({ path: '/etc/passwd' })),
          await valueOf('return Promise.all(got.map(async file => [file.name, file.type, await file.text()]))')];";
    let expected = json!([
        ["/artifacts/a_b.txt", "/artifacts/a_b (1).txt", "/artifacts/download.csv"],
        ["input", "drop"],
        "FS_DENIED",
        [["a_b.txt", "text/plain", "rows"], ["download.csv", "text/csv", "a,b"]],
    ]);
    assert_eq!(on(&site, script), expected);
}

#[test]
fn cdp_cannot_switch_off_what_the_host_needs_and_keeps_its_newest_events() {
    let site = Site::pages(&[("/", "<p>page")]);
    let script = "for (const domain of ['Page', 'Network', 'Runtime']) await sys.cdp({ method: domain + '.disable' });
        const { httpStatus } = await sys.tabs.reload(), [{ targetId }] = await sys.cdp({ action: 'targets' });
        await sys.cdp({ method: 'Runtime.enable', targetId });
        await sys.cdp({ action: 'events', clear: true });
        await sys.cdp({ method: 'Runtime.evaluate', params: { expression: 'for (let n = 0; n < 310; n++) console.log(n)' } });
        const { events, count, dropped } = await sys.cdp({ action: 'events' });
        return [httpStatus, count, dropped, events[0].params.args[0].value, await messageOf(sys.cdp({ method: 'Browser.close' })),
          await codeOf(sys.cdp({ method: 'DOM.focus' })), await codeOf(sys.cdp({}))];";
    let result = on(&site, script);
    assert_eq!(result.as_array().unwrap()[..4], [200, 300, 10, 10]);
    assert_contains(&result[4], "Browser.close is denied");
    assert_eq!([&result[5], &result[6]], ["CDP_FAILED", "BAD_INPUT"]);
}

#[test]
fn a_very_tall_page_is_pictured_whole_or_refused_by_name() {
    let stripes: String =
        (0..60).map(|n| format!("<div style='height:1000px;background:rgb({},9,9)'></div>", n * 4)).collect();
    let site = Site::pages(&[("/", &format!("<body style=margin:0>{stripes}"))]);
    let script = format!(
        "{PRELUDE} await sys.screenshot({{ fullPage: true, saveTo: '/artifacts/tall.png', timeoutMs: 80000 }});
        await sys.eval({{ code: 'document.body.style.height = `200000px`' }});
        return messageOf(sys.screenshot({{ fullPage: true }}));"
    );
    let case = Case::new();
    let record = case.job(&script, &["--url", &site.origin]);
    assert_contains(&record, "screenshot_pixels");
    let file = std::fs::File::open(record["artifacts"][0].as_str().unwrap()).unwrap();
    let mut picture = png::Decoder::new(std::io::BufReader::new(file)).read_info().unwrap();
    assert_eq!(picture.info().size(), (1280, 60_000));
    for y in 0..60_000 {
        assert_eq!(picture.next_row().unwrap().unwrap().data()[..3], [(y / 1000 * 4) as u8, 9, 9], "row {y}");
    }
}
