//! Tabs that serve one job after another: `--isolation wiped`, and the default tab under `shared`.

use serde_json::{Value, json};

use crate::harness::{Case, Gate, PRELUDE, Reply, Site, full_browser};

const TARGET: &str = "(await sys.cdp({ action: 'targets' }))[0].targetId";

fn stateful_site(host: &str, frame: Option<&Site>, late: &Gate) -> Site {
    let frame = frame.map(|site| format!("<iframe src='{}'></iframe>", site.origin)).unwrap_or_default();
    let late = late.clone();
    Site::at(host, move |request| {
        let script = |source: &str| Reply::new("text/javascript", source);
        match request.path.as_str() {
            "/state.js" => script(include_str!("reuse/state.js")).header("cache-control", "max-age=3600"),
            "/service.js" => script("onfetch = () => {}"),
            "/writer.js" => script("setInterval(() => indexedDB.open('late'), 5)"),
            "/set-cookie" => {
                if request.target.ends_with("?late") {
                    late.wait_for(1);
                }
                Reply::text("").header("set-cookie", "hidden=1; HttpOnly; SameSite=None; Secure; Partitioned")
            }
            "/release" => Reply::text(late.arrive().to_string()),
            "/cookies" => Reply::text(request.header("cookie")),
            "/header" => Reply::text(request.header("x-planted")),
            _ => Reply::html(format!("<script src=/state.js></script>{frame}")),
        }
    })
}

#[test]
fn a_wiped_tab_keeps_the_http_cache_and_no_other_kind_of_state() {
    for case in [Case::new(), Case::new().env("TABWARDEN_BROWSER", &full_browser())] {
        let late = Gate::default();
        let framed = stateful_site("127.0.0.3", None, &late);
        let sites = ["127.0.0.1", "127.0.0.2"].map(|host| stateful_site(host, Some(&framed), &late));
        let origins = sites.each_ref().map(|site| &site.origin);
        let rows = case.rows([true, false].map(|plants| json!({ "plants": plants, "sites": origins })));
        let arguments = ["--input", &rows, "--isolation", "wiped", "-j", "1", "--allow", "127.0.0.0/8"];
        let outcomes = case.run(include_str!("reuse/job.js"), &arguments).expect_code(0).outcomes();

        let (planter, next) = (&outcomes[0], &outcomes[1]);
        let found = planter["found"].as_array().unwrap();
        assert_eq!((found.len(), found[0].as_array().unwrap().len()), (4, 13), "{planter}");
        assert!(found[1].as_array().unwrap().contains(&json!("partitionedCookie")), "{planter}");
        assert_eq!(planter["tab"], json!(["initScript", "route", "header", "viewport", "media", "others"]));
        assert_eq!(*next, json!({ "found": [[], [], [], []], "tab": [], "targetId": planter["targetId"] }));
        assert_eq!(sites[0].hits().iter().filter(|hit| *hit == "/state.js").count(), 1);
    }
}

#[test]
fn a_tab_that_cannot_be_shown_clean_is_thrown_away() {
    let site = Site::new(|request| match (request.path.as_str(), request.header("authorization")) {
        ("/private", "") => Reply::html("<p>nobody").status(401).header("www-authenticate", "Basic realm=x"),
        ("/private", _) => Reply::html("<p>somebody"),
        _ => Reply::html("<p>page"),
    });
    let script = format!(
        "{PRELUDE} const seen = [{TARGET}, (await sys.eval({{ code: `return [localStorage.length, (await fetch('/private')).status]` }})).value];
        await sys.eval({{ code: 'localStorage.planted = 1' }});
        if (input.act === 'freeze') await codeOf(sys.eval({{ code: 'for (;;);', timeoutMs: 200 }}));
        if (input.act === 'sign in') await sys.tabs.navigate({{ url: input.url.replace('//', '//ann:pw@') + '/private' }});
        if (input.act === 'close') await sys.tabs.close();
        return seen;"
    );
    let case = Case::new();
    let rows = case.rows(["", "freeze", "sign in", "close", ""].map(|act| json!({ "act": act })));
    let script = format!("await $wait('p'); {script}");
    let outcomes =
        case.run(&script, &["--url", &site.origin, "--input", &rows, "--isolation", "wiped", "-j", "1"]).outcomes();
    let jobs = outcomes.as_array().unwrap();
    assert!(jobs.iter().all(|job| job[1] == json!([0, 401])), "{outcomes}");
    let same_tab: Vec<_> = jobs.windows(2).map(|pair| pair[0][0] == pair[1][0]).collect();
    assert_eq!(same_tab, [true, false, false, false]);
}

#[test]
fn wiped_jobs_side_by_side_each_start_from_the_profile() {
    let site = Site::pages(&[("/", "<p>page")]);
    let case = Case::new();
    let profile = json!({
        "cookies": [{ "name": "user", "value": "ann", "url": site.origin }],
        "origins": [{ "origin": site.origin, "localStorage": [{ "name": "token", "value": "t" }] }],
    });
    let profile = case.file("profile.json", profile.to_string());
    let script = "return (await sys.eval({ code: `const seen = [document.cookie, { ...localStorage }];
        document.cookie = 'user=bob'; document.cookie = 'extra=1'; localStorage.token = localStorage.extra = 1; return seen` })).value";
    let rows = case.rows((0..6).map(|n| json!({ "n": n })));
    let arguments = ["--url", &site.origin, "--input", &rows, "--isolation", "wiped", "-j", "2", "--profile", &profile];
    assert_eq!(case.run(script, &arguments).outcomes(), json!(vec![json!(["user=ann", { "token": "t" }]); 6]));
}

#[test]
fn a_shared_job_takes_over_the_last_ones_tab_but_never_sees_its_page() {
    let site = Site::new(|request| match request.path.as_str() {
        "/empty" => Reply::text("").status(204),
        "/restless" => {
            Reply::html("<p>restless</p><script>leave = () => setInterval(() => location = '/elsewhere', 1)</script>")
        }
        path => Reply::html(format!("<p>{path}")),
    });
    let script = format!(
        "const seen = await page.evaluate(() => [document.body.textContent.slice(0, 8), 'marked' in window]).catch(String);
        await page.evaluate(() => {{ window.marked = true; window.leave?.() }}).catch(() => {{}});
        return [seen, {TARGET}];"
    );
    let paths = ["/a", "/a", "/a#part", "/empty", "/b", "", "/restless", "/c"];
    let case = Case::new();
    let row = |path: &str| if path.is_empty() { json!({ "blank": true }) } else { json!({ "url": site.url(path) }) };
    let arguments =
        ["--input", &case.rows(paths.map(row)), "--isolation", "shared", "-j", "1", "--allow", &site.origin];
    let outcomes = case.run(&script, &arguments).expect_code(0).outcomes();
    let jobs = outcomes.as_array().unwrap();
    let seen: Value = jobs.iter().map(|job| job[0].clone()).collect();
    assert_eq!(seen, json!(["/a", "/a", "/a", "", "/b", "", "restless", "/c"].map(|text| json!([text, false]))));
    assert_eq!(jobs[0][1], jobs[1][1]);
}

#[test]
fn a_shared_job_cannot_go_back_to_the_last_ones_page() {
    let site = Site::new(|request| Reply::html(format!("<p>{}", request.path)));
    let script = "await page.goto(input.url, { waitUntil: input.waitUntil });
        await page.waitForLoadState();
        await page.goBack();
        return [input.url, 'about:blank'].includes(page.url()) || page.url();";
    let case = Case::new();
    let row = |(job, wait): (usize, &str)| json!({ "url": site.url(&format!("/{job}")), "waitUntil": wait });
    let rows = case.rows(["load", "commit", "commit", "domcontentloaded", "load"].into_iter().enumerate().map(row));
    let arguments = ["--input", &rows, "--isolation", "shared", "-j", "1", "--allow", &site.origin];
    assert_eq!(case.run(script, &arguments).expect_code(0).outcomes(), json!(vec![true; 5]));
}

#[test]
fn a_page_whose_requests_are_not_followed_still_gives_its_status_and_errors() {
    let denied = Site::pages(&[]);
    let away = format!("<a id=missing href=/missing>x</a><a id=denied href='{}'>x</a>", denied.origin);
    let site = Site::new(move |request| match request.path.as_str() {
        "/" => Reply::html(&away),
        "/redirects" => Reply::html("<script>location = '/missing'</script>"),
        _ => Reply::html(format!("<h1>gone</h1>{away}")).status(404),
    });
    let script = format!(
        "{PRELUDE} await $click('#missing'); await $wait('h1');
        const {{ httpStatus }} = await sys.tabs.current();
        await $click('#denied');
        return [httpStatus, await codeOf($extract('h2'))];"
    );
    let case = Case::new();
    let rows = case.rows(["/", "/redirects"].map(|path| json!({ "url": site.url(path) })));
    let outcomes = case.run(&script, &["--input", &rows, "--allow", &site.origin]).outcomes();
    assert_eq!(outcomes, json!([[404, "NET_DENIED"], "HTTP_ERROR"]));
}
