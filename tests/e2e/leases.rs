//! Sessions and leases: what jobs share, what they do not, and how a tab changes hands.

use serde_json::{Value, json};

use crate::harness::{Case, Gate, PRELUDE, Reply, Site};

/// `meet(name)` resolves once two jobs have called it.
const MEET: &str = "const meet = name => sys.fetch({ url: `${input.url}/meet?${name}` });
                    const tabAt = async path => (await sys.tabs.list()).find(tab => tab.url.endsWith(path)).id;";

fn meeting_place() -> Site {
    let gates = std::sync::Mutex::new(std::collections::HashMap::<String, Gate>::new());
    Site::new(move |request| {
        if request.path == "/meet" {
            let gate = gates.lock().unwrap().entry(request.target.clone()).or_default().clone();
            gate.arrive();
            gate.wait_for(2);
        }
        Reply::html("<p>page")
    })
}

/// Runs the two scripts side by side in one session.
fn together(first: &str, second: &str) -> Value {
    let (site, case) = (meeting_place(), Case::new());
    let script = format!("{PRELUDE}{MEET} if (input.n === 0) {{ {first} }} else {{ {second} }}");
    let rows = case.rows([json!({ "n": 0 }), json!({ "n": 1 })]);
    case.run(&script, &["--url", &site.origin, "--input", &rows, "--isolation", "shared", "-j", "2"]).outcomes()
}

#[test]
fn fresh_jobs_share_nothing_and_shared_jobs_share_cookies_and_kept_tabs() {
    let (site, case) = (Site::pages(&[("/", "<p>page")]), Case::new());
    let script = "const tabs = (await sys.tabs.list()).length;
        const { value } = await sys.eval({ code: 'const seen = document.cookie + localStorage.length; document.cookie = localStorage.a = `a=1`; return seen' });
        await sys.tabs.open({ keep: true });
        await sys.tabs.open();
        return [tabs, value];";
    let rows = case.rows([json!({ "n": 0 }), json!({ "n": 1 })]);
    let run =
        |isolation| case.run(script, &["--url", &site.origin, "--input", &rows, "-j", "1", "--isolation", isolation]);
    assert_eq!(run("fresh").outcomes(), json!([[0, "0"], [0, "0"]]));
    assert_eq!(run("shared").outcomes(), json!([[0, "0"], [1, "a=11"]]));
}

#[test]
fn a_handover_cancels_the_old_holders_calls_and_removes_what_it_set() {
    let outcomes = together(
        "const { id: tabId } = await sys.tabs.open({ url: input.url + '/held', keep: true });
        await sys.cdp({ tabId, method: 'Page.enable' });
        await sys.cdp({ tabId, method: 'Page.addScriptToEvaluateOnNewDocument', params: { source: 'window.planted = 1' } });
        await sys.cdp({ tabId, method: 'Emulation.setUserAgentOverride', params: { userAgent: 'planted' } });
        const wait = codeOf(sys.waitFor({ tabId, code: 'window.polls = (window.polls ?? 0) + 1', pollMs: 50 }));
        await sys.waitFor({ tabId, code: 'return window.polls', pollMs: 50 });
        await meet('held');
        await meet('refused');
        await sys.tabs.release({ tabId });
        await meet('taken');
        const again = await codeOf(sys.eval({ tabId, code: 'return 1' }));
        await meet('done');
        return [await wait, again];",
        "await meet('held');
        const tabId = await tabAt('/held'), valueOf = async code => (await sys.eval({ tabId, code })).value;
        const refusals = [await codeOf(sys.tabs.close({ tabId })), await codeOf(sys.tabs.acquire({ tabId, timeoutMs: 50 }))];
        await Promise.all([sys.tabs.acquire({ tabId }), meet('refused')]);
        await meet('taken');
        const polled = await valueOf('const before = polls; await new Promise(done => setTimeout(done, 200)); return polls - before');
        await sys.tabs.reload({ tabId });
        await meet('done');
        return [refusals, polled, await valueOf('return [window.planted ?? null, navigator.userAgent === `planted`]')];",
    );
    assert_eq!(outcomes, json!([["SYS_ABORTED", "TAB_LEASED"], [["TAB_LEASED", "TAB_LEASED"], 0, [null, false]]]));
}

#[test]
fn of_two_waits_that_would_deadlock_one_is_refused() {
    let cross = "const { id } = await sys.tabs.open({ url: `${input.url}/${input.n}`, keep: true });
        await meet('opened');
        return codeOf(sys.tabs.acquire({ tabId: await tabAt(`/${1 - input.n}`), timeoutMs: 600000 }));";
    let mut outcomes = together(cross, cross).as_array().unwrap().clone();
    outcomes.sort_by_key(Value::to_string);
    assert_eq!(outcomes, ["TAB_LEASED", "no error"]);
}

#[test]
fn a_tab_that_is_frozen_at_its_handover_is_closed_and_its_waiter_told() {
    let outcomes = together(
        "const { id: tabId } = await sys.tabs.open({ url: input.url + '/held', keep: true });
        const frozen = await codeOf(sys.eval({ tabId, code: 'for (;;);', timeoutMs: 500 }));
        await meet('frozen');
        await meet('found');
        return frozen;",
        "await meet('frozen');
        const waiting = codeOf(sys.tabs.acquire({ tabId: await tabAt('/held') }));
        await meet('found');
        return [await waiting, await $extract('p'), (await sys.tabs.list()).length];",
    );
    assert_eq!(outcomes, json!(["SYS_TIMEOUT", ["NEED_PAGE", "page", 1]]));
}
