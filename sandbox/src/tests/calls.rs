//! Calls, timers, the console, and how a job ends.

use super::*;

fn refuse(_: &str, _: Value) -> Option<Result<Value, Fault>> {
    Some(Err(Fault::new(Code::NET_DENIED, "refused")))
}

#[test]
fn each_job_gets_its_input_and_nothing_of_the_one_before() {
    let mut host = Host::script(
        "const left = globalThis.left ?? [].left; globalThis.left = Array.prototype.left = 1;\nreturn [input.n, secrets.TOKEN, left, new URL('http://a').href]",
    );
    for n in 0..3 {
        assert_eq!(host.start(json!({"n": n}), PATIENCE_MS).end().value(), json!([n, "s3", null, "http://a/"]));
    }
}

#[test]
fn a_refused_call_has_the_hosts_code_and_the_line_that_made_it() {
    let source = "await sleep(1);\nconst pending = sys.tabs.open({ url: 'x' });\n\nawait pending;";
    Host::script(source).begin().serve(refuse).fails(Code::NET_DENIED, &["refused (job.js:2)"]);
    let source = "\n\nawait fs.readFile('/a');";
    Host::script(source).begin().serve(refuse).fails(Code::NET_DENIED, &["refused (job.js:3)"]);
}

#[test]
fn a_thrown_value_gives_its_code_message_and_line() {
    for (source, code, message) in [
        ("1;\n\nnull.field", Code::SCRIPT_ERROR, "TypeError: cannot read property 'field' of null (job.js:3)"),
        (
            "\nthrow Object.assign(new Error('wall'), { code: 'LOGIN_REQUIRED' })",
            Code::LOGIN_REQUIRED,
            "wall (job.js:2)",
        ),
        ("throw { code: 404, message: 'gone' }", Code::SCRIPT_ERROR, "gone"),
        ("throw { status: 1 }", Code::SCRIPT_ERROR, r#"the script threw {"status":1}"#),
        ("throw undefined", Code::SCRIPT_ERROR, "the script threw undefined"),
        ("throw '\\ud800'", Code::SCRIPT_ERROR, "\u{fffd}"),
        ("throw { get message() { throw this } }", Code::SCRIPT_ERROR, "cannot be read"),
        ("throw new Error('x'.repeat(1e6))", Code::SCRIPT_ERROR, "x… (job.js:1)"),
        ("\nJSON.parse('{')", Code::SCRIPT_ERROR, "(job.js:2)"),
        ("\nnew URL('nope')", Code::SCRIPT_ERROR, "needs a base: new URL(href, base) (job.js:2)"),
        ("setTimeout(() => {\nthrow new Error('late') });\nawait sleep(60000)", Code::SCRIPT_ERROR, "late (job.js:2)"),
        (
            "queueMicrotask(() => {\nthrow new Error('soon') });\nawait sleep(60000)",
            Code::SCRIPT_ERROR,
            "soon (job.js:2)",
        ),
    ] {
        run(source).fails(code, &[message]);
    }
}

#[test]
fn calls_beyond_the_limit_wait_their_turn_in_order() {
    let source =
        "return Promise.all([0, 1, 2, 3].map(n => sys.eval({ n })).concat(sleep(1).then(() => console.log('.'))))";
    let mut host = Host::limited(source, Limits { calls_in_flight: 2, ..Limits::default() });
    let (first, second) = (host.begin().call(), host.call());
    // The timer's output shows that the guest has had its chance to send a third.
    assert!(matches!(host.link.receive(usize::MAX, None), Ok(Some(GuestFrame::Console { .. }))));
    host.reply(second.0, Ok(json!("b")));
    let third = host.call();
    assert_eq!(third.2, json!({"n": 2}));
    host.reply(first.0, Ok(json!("a")));
    host.reply(third.0, Ok(json!("c")));
    assert_eq!(host.serve(|_, params| Some(Ok(params))).value(), json!(["a", "b", "c", {"n": 3}, null]));
}

#[test]
fn a_late_reply_never_settles_the_next_jobs_call() {
    let mut host = Host::script("const reply = sys.capabilities(); return input.waits && reply");
    let (stale, ..) = host.begin().call();
    host.end().value();
    host.reply(stale, Ok(json!("between")));
    let (fresh, ..) = host.start(json!({"waits": true}), PATIENCE_MS).call();
    host.reply(stale, Ok(json!("stale")));
    host.reply(fresh, Ok(json!("fresh")));
    assert_eq!(host.end().value(), "fresh");
}

#[test]
fn a_rejection_fails_the_job_only_if_nothing_has_handled_it_by_the_end() {
    let forgotten = "\nsys.fetch({});\nawait sys.eval({}).catch(() => {}); return 'rows'";
    Host::script(forgotten).begin().serve(refuse).fails(Code::NET_DENIED, &["nothing awaited", "refused (job.js:2)"]);
    let late =
        "const first = sys.fetch({}); await sys.eval({}).catch(() => {}); return first.catch(error => error.code)";
    assert_eq!(Host::script(late).begin().serve(refuse).value(), "NET_DENIED");
    run("[1].forEach(async () => { await 0; await 0; null.x }); return 1").fails(Code::SCRIPT_ERROR, &["TypeError"]);
}

#[test]
fn a_promise_that_can_never_settle_fails_at_once() {
    run("await sleep(1); await new Promise(() => {})").fails(Code::SCRIPT_ERROR, &["can never settle"]);
    run("await new Promise(async () => { throw new Error('cause') })").fails(Code::SCRIPT_ERROR, &["cause (job.js:1)"]);
}

#[test]
fn enqueues_and_writes_that_nobody_awaits_are_not_lost() {
    let source = "fs.writeFile('/a', 'x'); fs.mkdir('/b'); enqueue('/1'); enqueue(new Set([{ n: 2 }])); return 1";
    let mut seen = Vec::new();
    let ended = Host::script(source).begin().serve(|op, params| {
        seen.push(json!([op, params.get("inputs").unwrap_or(&params["path"])]));
        Some(Ok(Value::Null))
    });
    assert_eq!(ended.value(), 1);
    assert_eq!(
        json!(seen),
        json!([["enqueue", ["/1"]], ["enqueue", [{"n": 2}]], ["fs.write", "/a"], ["fs.mkdir", "/b"]])
    );
    Host::script("enqueue('/1'); return 1").begin().serve(refuse).fails(Code::NET_DENIED, &["job.js:1"]);
}

#[test]
fn a_script_that_ends_under_its_own_calls_is_warned() {
    let mut host = Host::script("async function main() {\nawait sys.eval({}) }\nmain()");
    assert_eq!(host.begin().end().value(), json!({}));
    assert!(host.console[0].1.contains("cancels sys.eval (job.js:2); is an await missing?"), "{:?}", host.console);
}

#[test]
fn a_large_file_is_written_in_pieces_that_split_no_character() {
    let source = "return (await fs.writeFile('/a', 'x' + '🙂'.repeat(5000))).bytes";
    let (mut file, mut pieces) = (String::from("old"), 0);
    let ended =
        Host::limited(source, Limits { result_bytes: 8192, ..Limits::default() }).begin().serve(|op, params| {
            if op == "fs.write" {
                pieces += 1;
                file.truncate(if params["append"] == true { file.len() } else { 0 });
                file += params["text"].as_str().unwrap();
            }
            Some(Ok(json!({"size": file.len()})))
        });
    assert_eq!((ended.value(), pieces), (json!(20001), 10));
    assert_eq!(file, format!("x{}", "🙂".repeat(5000)));
    run("await fs.writeFile('/a', { a: 1 })").fails(Code::BAD_INPUT, &["JSON.stringify", "job.js:1"]);
}

#[test]
fn values_that_json_would_spoil_are_refused() {
    for (source, advice) in [
        ("const a = {}; a.a = a; return a", "the result cannot be written as JSON"),
        ("return [1n]", "the result cannot be written as JSON"),
        ("return { title: Promise.resolve() }", "'title' in the result is a promise; await it"),
        ("return new Map([[1, 2]])", "Object.fromEntries"),
        ("return () => 1", "is a function"),
        ("await enqueue([Promise.resolve('/a')])", "is a promise"),
        ("return new DOMParser().parseFromString('', 'text/html').body", "use its textContent"),
    ] {
        run(source).fails(Code::SCRIPT_ERROR, &[advice]);
    }
    run("await sys.eval({ n: 1n })").fails(Code::BAD_INPUT, &["not JSON data", "job.js:1"]);
    assert_eq!(run("return [{}, '{}', '\\ud83d']").value(), json!([{}, "{}", "\u{fffd}"]));
}

#[test]
fn timers_fire_in_order_and_can_be_cleared() {
    let source = "const seen = [];
        setTimeout(value => seen.push(value), 0, 'first');
        clearTimeout(setTimeout(() => seen.push('cleared')));
        setTimeout(() => seen.push('second'));
        await new Promise(done => { const id = setInterval(() => seen.push('tick') === 4 && done(clearInterval(id))); });
        return [await sleep(5), await sleep(null), await sleep(-1), seen]";
    assert_eq!(run(source).value(), json!([5, 0, 0, ["first", "second", "tick", "tick"]]));
}

#[test]
fn the_console_prints_any_value() {
    let source = "const loop = {}; loop.loop = loop;\nconsole.warn('a', [1, { b: 2n }], undefined, null, loop, new Set([1]), new Error('e'))";
    let mut host = Host::script(source);
    host.begin().end().value();
    let text = r#"a [1,{"b":"2"}] undefined null [object Object] [1] Error: e (job.js:2)"#;
    assert_eq!(host.console, [(ConsoleLevel::Warn, text.to_owned())]);
}

#[test]
fn help_describes_exactly_the_calls_that_are_bound() {
    expressions(
        "const { abi, ops } = sys.help(), bound = name => name.split('.').reduce((it, key) => it?.[key], { sys })",
        &[
            ("abi", json!("pawwork-sys-v1")),
            ("Object.keys(ops).filter(name => typeof bound(name) !== 'function')", json!([])),
            ("ops['sys.tabs.navigate'].includes('url: string')", json!(true)),
            ("[sys.dom, sys.fs, sys.page, sys.enqueue].some(Boolean)", json!(false)),
        ],
    );
}

#[test]
fn the_pages_globals_are_absent_and_ours_are_out_of_reach() {
    run("\ndocument.title").fails(Code::SCRIPT_ERROR, &["document is not defined", "page.evaluate", "job.js:2"]);
    run("location = 'x'").fails(Code::SCRIPT_ERROR, &["location is not defined", "page.goto"]);
    expressions(
        "const top = 1, refused = name => import(name).then(() => false, error => error.message.startsWith('cannot import'))",
        &[
            ("top", json!(1)),
            ("Object.getOwnPropertyNames(globalThis).filter(name => name.startsWith('_'))", json!([])),
            ("[typeof window, typeof document, typeof std].join()", json!("undefined,undefined,undefined")),
            ("refused('tabwarden://core/native.js')", json!(true)),
            ("refused('./tabwarden://core/native.js')", json!(true)),
            ("refused('pawwork:core/native')", json!(true)),
            ("refused('pawwork:stdlib/../core/native')", json!(true)),
            ("refused('user:entry')", json!(true)),
            ("(Error.prepareStackTrace = () => 1, typeof new Error().stack)", json!("string")),
            ("(globalThis.sleep = 2, sleep)", json!(2)),
        ],
    );
}
