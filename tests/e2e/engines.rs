//! The light engines give Chromium's answer, or refuse.

use serde_json::{Value, json};

use crate::harness::{Case, Reply, Site, assert_contains};

const LIGHT: [&str; 2] = ["html", "lightpanda"];

fn run_on(engine: &str, script: &str, url: &str) -> Value {
    let browser: &[&str] = if engine == "chromium" { &[] } else { &["--browser", "/no/such/browser"] };
    Case::new().job(script, &[&["--url", url, "--only", "--engine", engine], browser].concat())
}

#[test]
fn reads_of_all_three_apis_are_as_in_chromium() {
    let site = Site::new(|request| match request.path.as_str() {
        "/shop.css" => {
            Reply::new("text/css", ".gone { display: none } @media (max-width: 600px) { li { display: none } }")
        }
        "/next" => Reply::redirect("/last"),
        "/last" => Reply::html(format!("<h1>{}</h1>", request.header("cookie"))),
        _ => Reply::html(include_str!("engines/shop.html")).header("set-cookie", "visit=1"),
    });
    let [chromium, light @ ..] =
        ["chromium", "html", "lightpanda"].map(|engine| run_on(engine, include_str!("engines/reads.js"), &site.origin));
    assert_eq!(chromium["result"]["links"], json!(["Tea", "Jam"]), "{}", chromium["error"]);
    for (record, engine) in light.iter().zip(LIGHT) {
        assert_eq!((&record["error"], &record["engine"]), (&Value::Null, &json!(engine)));
        assert_eq!(record["result"], chromium["result"], "{engine}");
    }
}

#[test]
fn a_refusal_cannot_be_caught_and_comes_before_any_effect() {
    let site =
        Site::pages(&[("/", "<form method=post action=/order><button>Go</button></form><script>app = 1</script>")]);
    let of_both = [
        "page.getByRole('button').click()",
        "page.screenshot()",
        "page.locator('form').boundingBox()",
        "page.on('console', () => {})",
    ];
    let of_html = ["page.locator('.late').waitFor()", "page.evaluate(() => window.app)", "page.route('**', () => {})"];
    let calls = of_both.iter().flat_map(|call| LIGHT.map(|engine| (engine, call)));
    for (engine, call) in calls.chain(of_html.iter().map(|call| ("html", call))) {
        let record = run_on(engine, &format!("try {{ await {call}; await page.title() }} catch {{}}"), &site.origin);
        assert_eq!(record["errorCode"], "NEEDS_BROWSER", "{engine}: {call}");
        assert_contains(&record["error"], "--engine");
    }
    assert!(site.hits().iter().all(|hit| hit == "/"), "{:?}", site.hits());
}

#[test]
fn html_refuses_an_odd_page_or_reads_it_as_chromium_does() {
    let cases = [
        ("<p>", "page.evaluate(() => document.cookie).catch(() => 'caught')"),
        ("<input type=radio name=a checked><input type=radio name=a checked>", "page.locator(':checked').count()"),
        ("<select size=3><option>a</select>", "page.inputValue('select')"),
        ("<div>a<p hidden=until-found>b</div>", "page.innerText('div')"),
        ("<style>p::first-letter { text-transform: uppercase }</style><p>ab", "page.innerText('p')"),
        ("<p lang=tr style='text-transform: uppercase'>i", "page.innerText('p')"),
        ("<style>li { float: left }</style><ul><li>a</ul>", "page.isVisible('ul')"),
        ("<p>", "page.reload().then(response => response.headerValue('set-cookie'))"),
        ("<p>", "page.title().then(() => context.cookies()).then(cookies => cookies.map(it => it.name))"),
    ];
    let site = Site::new(move |request| {
        let page = cases.get(request.path[1..].parse().unwrap_or(0usize)).unwrap().0;
        Reply::html(page).header("set-cookie", "kept=1").header("set-cookie", "insecure=1; SameSite=None")
    });
    let calls: String = cases.iter().map(|(_, call)| format!("() => {call},")).collect();
    let (case, script) = (Case::new(), format!("return [{calls}][input.url.split('/').pop()]()"));
    let arguments = ["--input", &case.urls(&site, cases.len()), "--allow", &site.origin, "--engine"];
    let [html, chromium] =
        ["html", "chromium"].map(|it| case.run(&script, &[&arguments[..], &[it]].concat()).outcomes());
    for (at, described) in cases.iter().enumerate() {
        assert!(html[at] == chromium[at] || html[at] == "NEEDS_BROWSER", "{described:?}: {}", html[at]);
    }
    assert_eq!(html[8], json!(["kept"]));
}

#[test]
fn a_later_refresh_by_header_is_refused() {
    let site = Site::new(|_| Reply::html("<p>").header("refresh", "1; url=/next"));
    for engine in LIGHT {
        assert_eq!(run_on(engine, "return page.title()", &site.origin)["errorCode"], "NEEDS_BROWSER", "{engine}");
    }
}

#[test]
fn the_jobs_own_page_is_judged_alike() {
    let site = Site::new(|request| match request.path.as_str() {
        "/half" => {
            Reply::hang_up_after("HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-length: 99\r\n\r\n<title>A")
        }
        path => Reply::html("<title>Sorry</title>").status(path[1..].parse().unwrap_or(404)),
    });
    for path in ["/404", "/502", "/half"] {
        let code_on = |engine| run_on(engine, "return page.title()", &site.url(path))["errorCode"].take();
        let expected = code_on("chromium");
        assert!(expected.is_string());
        assert_eq!(LIGHT.map(code_on), [expected.clone(), expected], "{path}");
    }
}

#[test]
fn nothing_passes_the_guard() {
    let denied = Site::at("127.0.0.2", |_| Reply::text("secret"));
    let origin = denied.origin.clone();
    let site = Site::new(move |request| match request.path.as_str() {
        "/hop" => Reply::redirect(&origin),
        _ => Reply::html(include_str!("engines/leaky.html").replace("http://denied", &origin)),
    });
    let on_lightpanda = run_on("lightpanda", "return page.evaluate(() => window.tried)", &site.origin);
    assert_eq!(on_lightpanda["result"], json!(["refused", "refused", "refused"]), "{}", on_lightpanda["error"]);
    assert_eq!(run_on("html", "return page.locator('h1').innerText()", &site.origin)["result"], "Here");
    for engine in LIGHT {
        assert_eq!(run_on(engine, "return page.title()", &site.url("/hop"))["status"], "failed");
    }
    assert_eq!(denied.connections(), 0);
}

#[test]
fn options_that_need_chromium_are_refused_with_a_light_engine() {
    for option in [["--isolation", "shared"], ["--connect", "http://127.0.0.1:1"]] {
        let refused = Case::new().run("return 1", &[["--engine", "html"], option].concat()).expect_code(2);
        assert_contains(refused.stderr, option[0]);
    }
}
