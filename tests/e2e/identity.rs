//! Who a job is to its site: profiles, sign-ins, credentials, secrets and proxies.

use std::{
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, Display, FETCH, OwnChrome, PRELUDE, Proxy, Reply, Running, Site, assert_contains, until};

/// What the page, and then `sys.fetch`, get from `input.url`.
const BOTH_WAYS: &str = "return [await $extract('body'), (await sys.fetch({ url: input.url })).text]";

/// `/login` signs in by cookie and by local storage. Other pages show the cookies that they were sent.
fn members_area() -> Site {
    Site::new(|request| match request.path.as_str() {
        "/login" => Reply::html("<script>localStorage.token = 'stored'; fetch('/signed-in')</script>")
            .header("set-cookie", "sid=ada; HttpOnly; Path=/"),
        "/visit" => Reply::redirect("/").header("set-cookie", "visited=yes"),
        _ => Reply::text(format!("<{}>", request.header("cookie"))),
    })
}

fn holds(folder: &Path, text: &str) -> bool {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| match fs::read(&path) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).contains(text),
        Err(_) => holds(&path, text),
    })
}

#[test]
fn every_job_starts_from_the_profile_and_none_changes_it() {
    let (site, case) = (members_area(), Case::new());
    let cookie = |name: &str, domain: &str, expires: f64| {
        json!({ "name": name, "value": "ada", "domain": domain, "path": "/", "expires": expires,
                "httpOnly": true, "secure": false, "sameSite": "None" })
    };
    let state = json!({
        "cookies": [cookie("sid", "127.0.0.1", -1.0), cookie("old", "127.0.0.1", 1e9), cookie("other", "a.test", -1.0)],
        "origins": [{ "origin": site.origin, "localStorage": [{ "name": "token", "value": "stored" }] }],
    });
    let arguments = ["--input", &case.urls(&site, 2), "--allow", &site.origin, "-j1", "--profile", "ada.json"];
    case.file("ada.json", state.to_string());
    let script = "const get = async (path, as) => (await sys.fetch({ url: new URL(path, input.url).href, as })).text;
        const fetched = [await get('/'), await get('/', 'extension'), await get('/visit')];
        if (input.plain) return fetched;
        const shown = [await $extract('body'), await page.evaluate(() => localStorage.token)];
        await page.evaluate(() => { localStorage.token = 'changed'; document.cookie = 'visited=again'; });
        return [...fetched, ...shown, await get('/')];";
    let seen =
        ["<sid=ada>", "<>", "<sid=ada; visited=yes>", "<sid=ada; visited=yes>", "stored", "<sid=ada; visited=again>"];
    assert_eq!(case.run(script, &arguments).outcomes(), json!([seen, seen]));
    let without_a_browser = [&arguments[..], &["--set", "plain=yes", "--browser", "/no/such/browser"]].concat();
    assert_eq!(case.run(script, &without_a_browser).outcomes(), json!([seen[..3], seen[..3]]));
    assert_eq!(case.read("ada.json"), state.to_string());
}

#[test]
fn login_saves_a_profile_that_signs_jobs_in() {
    let (site, display) = (members_area(), Display::start());
    let case = Case::new().env("DISPLAY", &display.name);
    let (stdin, mut keyboard) = std::io::pipe().unwrap();
    let login = Running::spawn(case.command(&["login", &site.url("/login"), "--profile", "ada.json"]).stdin(stdin));
    site.wait_for("/signed-in");
    until("the prompt", || login.stderr().contains("press Enter"));
    writeln!(keyboard).unwrap();
    login.finish().expect_code(0);
    assert_eq!(case.path("ada.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let script = "return [await $extract('body'), await page.evaluate(() => localStorage.token)]";
    assert_eq!(case.result(script, &["--url", &site.origin, "--profile", "ada.json"]), json!(["<sid=ada>", "stored"]));
}

#[test]
fn setup_signs_in_at_the_start_and_again_when_that_expires() {
    let valid = Arc::new(AtomicU32::new(0));
    let site = Site::new(move |request| {
        let is_member = request.header("cookie") == format!("sid={}", valid.load(Ordering::SeqCst));
        match request.target.as_str() {
            "/login" => Reply::html("<form action=/enter><input name=word><button>Sign in</button></form>"),
            "/enter?word=open-sesame" => {
                Reply::html("<h1>in</h1>").header("set-cookie", &format!("sid={}", valid.load(Ordering::SeqCst)))
            }
            path if is_member => {
                valid.fetch_add(u32::from(path == "/1"), Ordering::SeqCst);
                Reply::text(path)
            }
            _ => Reply::text("wall"),
        }
    });
    let setup = "await page.goto(new URL('/login', input.url).href);
        await page.fill('input', secrets.WORD); await page.click('button'); await page.waitForURL(/enter/);
        if (!await page.locator('h1').count()) throw new Error('the word was refused');";
    let script = "const { text } = await sys.fetch({ url: input.url });
        if (text === 'wall') throw Object.assign(new Error('signed out'), { code: 'LOGIN_REQUIRED' });
        return text;";
    let case = Case::new().env("WORD", "wrong-word");
    let (setup, rows) = (case.script(setup), case.urls(&site, 4));
    let arguments = ["--input", &rows, "--allow", &site.origin, "-j1", "--setup", &setup, "--secret", "WORD"];
    assert_contains(
        case.run(script, &arguments).expect_code(2).stderr,
        "the setup script failed: the word was refused",
    );

    let resumed = case.env("WORD", "open-sesame").cli(&["resume"]).expect_code(0);
    assert_eq!(resumed.outcomes(), json!(["/0", "/1", "/2", "/3"]));
    assert_eq!(site.hits().iter().filter(|hit| *hit == "/enter?word=open-sesame").count(), 2);
}

#[test]
fn auth_and_headers_go_to_their_own_origin_alone() {
    let other = Site::echo();
    let elsewhere = other.origin.clone();
    let site = Site::new(move |request| match request.path.as_str() {
        _ if request.header("authorization") != "Basic YWRhOnBhOnNzPQ==" => {
            Reply::text("who?").status(401).header("www-authenticate", "Basic realm=shop")
        }
        "/away" => Reply::redirect(&format!("{elsewhere}/redirected")),
        _ => Reply::html(format!("{}<img src=/own><img src={elsewhere}/image>", request.header("x-shop"))),
    });
    let script = "const shown = await $extract('body'), away = new URL('/away', input.url).href;
        const fetched = await sys.fetch({ url: input.url });
        await sys.fetch({ url: away }); await page.goto(away);
        return [shown, fetched.status];";
    let (case, auth) = (Case::new(), format!("{}=ada:pa:ss=", site.origin));
    let arguments = ["--url", &site.origin, "--allow", &other.origin, "--header", "X-Shop: north", "--auth", &auth];
    assert_eq!(case.result(script, &arguments), json!(["north", 200]));
    assert!(site.requests().iter().all(|request| request.header("x-shop") == "north"));
    assert_eq!(other.hits(), ["/image", "/redirected", "/redirected"]);
    assert!(other.requests().iter().all(|it| it.header("x-shop").is_empty() && it.header("authorization").is_empty()));
    assert_contains(&case.job("return $extract('body')", &arguments[..6])["error"], "HTTP 401");
}

#[test]
fn secrets_and_credentials_are_never_shown_or_stored_and_are_asked_for_again() {
    const SECRET: &str = "k9 Zq/4v+X7w2";
    let (site, case) = (Site::echo_stalling_once_at("/next"), Case::new().env("TOKEN", SECRET));
    let script = "const { TOKEN } = secrets, { text } = await sys.fetch({ url: input.url });
        if (input.url.includes('next')) throw new Error(`refused ${text}`);
        console.log(TOKEN);
        await enqueue('/next?key=' + encodeURIComponent(TOKEN));
        return { [TOKEN]: [btoa(TOKEN), String(new URLSearchParams({ key: TOKEN }))] };";
    let header = ["--header", "X-Api-Key: header-word"];
    let running = case
        .start_run(script, &[&["--url", &site.origin, "--secret", "TOKEN", "--log", "trace"][..], &header].concat());
    site.wait_for("/next?key=k9%20Zq%2F4v%2BX7w2");
    running.signal(Signal::INT);
    let first = running.finish();
    assert_eq!(first.outcomes(), json!([{ "[secret:TOKEN]": ["[secret:TOKEN]", "key=[secret:TOKEN]"] }]));

    assert_contains(case.cli(&["resume"]).expect_code(2).stderr, "give these again: --header x-api-key");
    let second = case.cli(&[&["resume"][..], &header].concat());
    assert_contains(&second.records()[0]["error"], "refused /next?key=[secret:TOKEN]");
    assert_eq!(site.hits()[1], site.hits()[2]);
    for part in ["X7w2", "header-word"] {
        assert!(![&first.stdout, &first.stderr, &second.stdout, &second.stderr].iter().any(|text| text.contains(part)));
        assert!(!holds(&case.path("data"), part));
    }
    assert!(holds(&case.path("data"), "refused /next"));
}

#[test]
fn a_bad_certificate_is_an_error_unless_insecure() {
    let (site, case) = (Site::secure(|_| Reply::text("private")), Case::new());
    let script = format!(
        "{PRELUDE} return [await messageOf(page.goto(input.url)), await messageOf(sys.fetch({{ url: input.url }}))]"
    );
    for message in case.result(&script, &["--url", &site.origin]).as_array().unwrap() {
        assert_contains(message, "--insecure");
    }
    assert!(site.hits().is_empty());
    assert_eq!(case.result(BOTH_WAYS, &["--url", &site.origin, "--insecure"]), json!(["private", "private"]));
}

#[test]
fn real_proxies_carry_pages_and_fetches_with_credentials() {
    let (plain, secure) =
        (Site::new(|it| Reply::text(it.peer.to_string())), Site::secure(|it| Reply::text(it.peer.to_string())));
    for proxy in [Proxy::http("127.0.0.3"), Proxy::socks("127.0.0.3")] {
        let case = Case::new();
        let rows = case.rows([&plain, &secure].map(|site| json!({ "url": site.origin })));
        let run = |proxy: &str| {
            case.run(BOTH_WAYS, &["--input", &rows, "--allow", "127.0.0.1", "--insecure", "--proxy", proxy])
        };
        assert_eq!(run(&proxy.url).outcomes(), json!(vec![["127.0.0.3"; 2]; 2]));
        assert!(!holds(&case.path("data"), Proxy::PASSWORD));

        let refused = run(&proxy.url.replace(Proxy::PASSWORD, "wrong-word"));
        assert_contains(&refused.stderr, "refused the credentials");
        assert!(!refused.stdout.contains("wrong-word") && !refused.stderr.contains("wrong-word"));
    }
    assert!([plain, secure].iter().flat_map(Site::requests).all(|request| request.peer.to_string() == "127.0.0.3"));
}

#[test]
fn a_job_takes_the_next_proxy_for_free_when_one_is_banned_or_dead() {
    let site = Site::new(|request| match request.peer.to_string().as_str() {
        "127.0.0.3" => Reply::text("banned").status(403),
        peer => Reply::text(peer),
    });
    let (banned, good, case) = (Proxy::http("127.0.0.3"), Proxy::socks("127.0.0.4"), Case::new());
    let dead = Site::new(|_| Reply::hang_up_after(""));
    let common = ["--input", &case.urls(&site, 3), "--allow", &site.origin, "--retries", "0", "--proxy", &banned.url];
    let rotating = [&common[..], &["--proxy", &dead.origin, "--proxy", &good.url]].concat();
    for script in ["return $extract('body')", FETCH, "return (await sys.fetch({ url: input.url })).text"] {
        let finished = case.run(script, &rotating);
        assert_eq!(finished.outcomes(), json!(["127.0.0.4", "127.0.0.4", "127.0.0.4"]), "{script}");
        assert_eq!(finished.field("attempts")[2], 1);
    }
    assert_eq!(case.run("return $extract('body')", &common).field("attempts"), json!([1, 1, 1]));
}

#[test]
fn each_site_has_its_own_profile_proxy_and_credentials() {
    let tell = |request: &crate::harness::Request| {
        let headers = ["cookie", "authorization", "x-shop"].map(|name| request.header(name));
        Reply::text(format!("{}|{}", request.peer, headers.join("|")))
    };
    let (special, usual, proxy) = (Site::at("127.0.0.2", tell), Site::new(tell), Proxy::socks("127.0.0.3"));
    let case = Case::new();
    case.file(
        "sites/ada.json",
        json!({ "cookies": [{ "name": "sid", "value": "ada", "url": special.origin }] }).to_string(),
    );
    let table = format!("profile = 'ada.json'\nproxy = '{}'\nauth = 'ada:pw'\nheader = 'X-Shop: north'", proxy.url);
    let settings = case.file("sites/settings.toml", format!("allow = '127.0.0.0/8'\n[site.'127.0.0.2']\n{table}"));
    let rows = case.rows([&special, &usual].map(|site| json!({ "url": site.origin })));
    let expected = ["127.0.0.3|sid=ada|Basic YWRhOnB3|north", "127.0.0.1|||"];
    assert_eq!(case.run(FETCH, &["--input", &rows, "--config", &settings]).outcomes(), json!(expected));
    let in_pages = case.run("return $extract('body')", &["--input", &rows, "--config", &settings]);
    assert_eq!(in_pages.outcomes(), json!(expected));
}

#[test]
fn connect_works_in_the_user_s_own_browser_and_leaves_their_tabs_open() {
    let (site, case) = (members_area(), Case::new());
    let chrome = OwnChrome::start(&site.url("/login"));
    site.wait_for("/signed-in");
    let run = |script: &str, more: &[&str]| {
        case.run(script, &[&["--connect", &chrome.address, "--allow", &site.origin], more].concat())
    };
    let script = "return [await $extract('body'), (await sys.fetch({ url: input.url, as: 'session' })).text]";
    assert_eq!(run(script, &["--input", &case.urls(&site, 3), "-j3"]).outcomes(), json!(vec![["<sid=ada>"; 2]; 3]));

    // Each job adds one to a count in the user's tab, in a way that loses some unless they take turns.
    let script = format!(
        "{PRELUDE} const {{ id: tabId }} = (await sys.tabs.list()).find(tab => tab.url.endsWith('/login'));
        await sys.tabs.acquire({{ tabId, timeoutMs: 60000 }});
        const read = async code => (await sys.eval({{ tabId, code }})).value;
        const count = await read('return window.count ?? 0');
        await sleep(50);
        await read(`window.count = ${{count + 1}}`);
        await codeOf(sys.tabs.close({{ tabId }}));
        return count;"
    );
    let mut counts = run(&script, &["--input", &case.rows(vec![json!({}); 3]), "-j3"]).outcomes();
    counts.as_array_mut().unwrap().sort_by_key(Value::as_u64);
    assert_eq!(counts, json!([0, 1, 2]));
    let listed = run("return (await sys.tabs.list()).map(tab => tab.url)", &[]).outcomes();
    assert_eq!(listed, json!([[site.url("/login")]]));

    let address = chrome.address.clone();
    drop(chrome);
    let gone = case.run("return sys.tabs.list()", &["--connect", &address]).expect_code(2);
    assert_contains(gone.stderr, "--remote-debugging-port");
}
