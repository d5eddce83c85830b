//! The `$` functions.

use std::{thread::sleep, time::Duration};

use serde_json::{Value, json};

use crate::harness::{Case, Gate, PRELUDE, Reply, Site, assert_contains};

fn on(site: &Site, script: &str) -> Value {
    Case::new().result(&format!("{PRELUDE}{script}"), &["--url", &site.origin])
}

fn on_page(html: &str, script: &str) -> Value {
    on(&Site::pages(&[("/", html)]), script)
}

#[test]
fn elements_are_read_as_plain_data() {
    let html = r#"<a id="a" class="x y" href="/next"> Go <b>on</b> </a><input type="checkbox" checked>
        <form id="f"><input name="id"><input name="value"></form><svg><a class="s" href="/svg"/></svg><p hidden>"#;
    let script = "return [await $('input'), await $('form'), (await $list('a')).map(a => [a.className, new URL(a.href).pathname]),
        await $extract('a'), await $extract('a', 'href'), await $extract('a', 'rel'), await $extract('b', 'outerHTML'),
        await $check('input', 'checked'), await $count('p, b'), await $count('p['), await $exists('a', 0), await $exists('p', 50)]";
    assert_eq!(
        on_page(html, script),
        json!([
            { "tagName": "INPUT", "id": "", "className": "", "textContent": "", "value": "on", "src": "", "checked": true, "disabled": false },
            { "tagName": "FORM", "id": "f", "className": "", "textContent": "" },
            [["x y", "/next"], ["s", "/svg"]], "Go on", "/next", null, "<b>on</b>", true, 2, 0, true, false,
        ])
    );
}

#[test]
fn a_bad_argument_is_named_before_any_page_is_opened() {
    let site = Site::pages(&[("/", "<p>")]);
    let calls = [
        ("$click()", "$click: sel must be a CSS selector, not undefined"),
        ("$type('p')", "$type: text must be a string"),
        ("$extract('p', 5000)", "$extract: attr must be an attribute's name"),
        ("$wait(500)", "or null to sleep for delayMs"),
        ("$exists('p', { timeout: 1 })", "$exists: timeoutMs must be a number"),
        ("$extractList('p', {})", "fieldMap is empty"),
        ("$extractList('p', { a: 1 })", "fieldMap.a must be a CSS selector or { selector, attr }"),
        ("$extractWithHover('p', { a: '' }, {})", "hover.anchorSel"),
        (
            "$extractWithHover('p', { a: '' }, { hover: { anchorSel: 'a' }, containerIndex: 0, maxContainers: 1 })",
            "only one of",
        ),
        ("$openTab(input.url, () => 1)", "body must be a string of statements"),
    ];
    let script = calls.map(|(call, _)| format!("await {call}.catch(error => error.code + ' ' + error.message)"));
    let messages = on(&site, &format!("return [{}]", script.join(",")));
    for (at, (_, expected)) in calls.iter().enumerate() {
        let message = messages[at].as_str().unwrap();
        assert!(message.starts_with("BAD_INPUT") && message.contains(expected), "{message}");
    }
    assert_eq!(site.connections(), 0);
}

#[test]
fn a_missing_element_names_its_selector_and_the_scripts_line() {
    let site = Site::pages(&[("/", "<p>")]);
    let record = Case::new().job("await $wait('p');\nawait $extract('#none', null, 50);", &["--url", &site.origin]);
    assert_eq!(record["errorCode"], "ELEMENT_NOT_FOUND");
    assert_eq!(record["error"], "ELEMENT_NOT_FOUND: #none (script0.js:2)");
    assert_contains(on(&site, "return messageOf($wait('p:has-text(x)'))"), "is not valid CSS");
}

#[test]
fn waits_see_attributes_properties_and_frames_that_come_later() {
    let html = r#"<input type="checkbox"><p hidden>shown</p><button onclick="setTimeout(() => {
        this.className = 'done'; document.querySelector('input').checked = true; document.querySelector('p').hidden = false;
        document.body.append(Object.assign(document.createElement('iframe'), { src: '/inner' })); }, 50)">"#;
    let script = "const waits = Promise.all([$wait('.done'), $wait(':checked'), $exists('p', 30000), $extract('em', null, 30000)]);
        await $click('button'); return waits";
    assert_eq!(
        on(&Site::pages(&[("/", html), ("/inner", "<em>framed</em>")]), script),
        json!([true, true, true, "framed"])
    );
}

#[test]
fn a_click_that_navigates_happens_once_and_the_next_read_sees_the_new_page() {
    let site = Site::new(|request| {
        let page: u32 = request.path[1..].parse().unwrap_or(0);
        // Longer than the read's own timeout.
        sleep(Duration::from_millis(if page == 1 { 1200 } else { 0 }));
        let next = page + 1;
        Reply::html(format!(
            r#"<h1>{page}</h1><a href="/{next}">a</a><form action="/{next}"><button></button><input onchange="form.submit()"></form>
            <i onclick="location = '/{next}'; for (const end = Date.now() + 200; Date.now() < end;);"></i>"#
        ))
    });
    let script = "const seen = [];
        for (const act of [() => $click('a'), () => $click('button'), () => $click('i'), () => $type('input', 'x')]) {
            seen.push(await act(), await $extract('h1', null, 100));
        }
        return seen";
    assert_eq!(on(&site, script), json!([true, "1", true, "2", true, "3", true, "4"]));
    assert_eq!(site.requests().len(), 5);
}

#[test]
fn a_click_waits_through_a_navigation_for_its_element() {
    let site = Site::pages(&[
        ("/", "<script>onload = () => setTimeout(() => location = '/next', 300)</script>"),
        ("/next", "<button onclick='this.append(1)'></button>"),
    ]);
    assert_eq!(on(&site, "await $click('button'); return $extract('button')"), "1");
}

#[test]
fn typing_is_seen_by_a_framework_that_tracks_the_value() {
    let html = r#"<div id="wrap"><input type="hidden"><input id="field"></div><div id="editor"><p contenteditable>old</div><output></output><script>
        const native = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value');
        let known = '';
        Object.defineProperty(field, 'value', { get: native.get, set(value) { native.set.call(this, known = value); } });
        addEventListener('input', () => { if (field.value !== known) document.querySelector('output').append(known = field.value); });
        Document.prototype.querySelectorAll = Element.prototype.dispatchEvent = JSON.stringify = null;</script>"#;
    let script = "await $type('#wrap', 42); await $type('#editor', '<b>');
        return [await $extract('output'), await $extract('p'), await codeOf($type('output', 'x'))]";
    assert_eq!(on_page(html, script), json!(["42", "<b>", "ELEMENT_NOT_INPUTTABLE"]));
}

#[test]
fn stable_text_is_awaited_and_restless_text_is_not() {
    let html = "<p id=steady>done</p><p id=empty></p>";
    let script = "const quick = { interval: 20, maxMs: 200 };
        return [await $waitForStable('#steady', { interval: 20 }), await $waitForStable('#empty', quick),
            await $waitForStable('#steady', { ...quick, stableChecks: 50 })]";
    assert_eq!(on_page(html, script), json!([true, false, false]));
}

#[test]
fn lists_span_frames_and_keep_their_place_while_items_are_removed() {
    let item = |name: &str| {
        format!("<li title='a::b'><b>{name}</b><i>1</i><i>2</i><button onclick='parentNode.remove()'></button></li>")
    };
    let top = format!("{}{}<li></li><iframe id=one src=/one></iframe>", item("tea"), item("jam"));
    let inner = format!("{}<iframe src=/deep></iframe>", item("framed"));
    let script = r#"return [await $extractList('li', { name: 'b' }), await $extractListMulti('iframe#one::li', { all: 'i', own: { attr: 'title' } }),
        await $extract('iframe#one::iframe::b'), await $count('iframe#one, [title="a::b"]'),
        await $clickInList('li', 'button', { delayMs: 0 }), await $count('b'),
        await codeOf($extractList('dl', { a: '' })), await $extractList('dl', { a: '' }, { allowEmpty: true })]"#;
    assert_eq!(
        on(&Site::pages(&[("/", &top), ("/one", &inner), ("/deep", "<b>deep</b>")]), script),
        json!([
            [{ "name": "tea" }, { "name": "jam" }, {}, { "name": "framed" }], [{ "all": ["1", "2"], "own": ["a::b"] }], "deep", 4,
            { "clicked": 3, "errors": [{ "index": 2, "reason": "subSel not found" }] }, 0, "ELEMENT_NOT_FOUND", [],
        ])
    );
}

#[test]
fn scrolling_finds_the_feed_and_revives_it_with_a_real_wheel() {
    let html = r#"<div id="feed" style="height: 200px; overflow: auto; scroll-behavior: smooth"><div style="height: 400px"></div></div><script>
        feed.addEventListener('wheel', event => { if (event.isTrusted) feed.firstChild.style.height = '500px'; });</script>"#;
    let script = "const by = await $scrollBy(50.9, '#feed'), { scrolled, newY, newScrollHeight, usedFallback } = await $scrollToBottom();
        return [by, scrolled, newY, newScrollHeight, usedFallback, await codeOf($scrollIntoView('#none'))]";
    assert_eq!(
        on_page(html, script),
        json!([{ "scrolled": true, "prevY": 0, "newY": 50 }, true, 300, 500, true, "ELEMENT_NOT_FOUND"])
    );
}

#[test]
fn hovering_finds_named_unnamed_and_framed_popovers() {
    let list = r#"<style>div { display: none; position: absolute; width: 90px; height: 60px } a:hover + div { display: block }</style>
        <p style="height: 40px"><section><a href="/ada">Ada</a><div><b>About Ada</b></div></section>"#;
    let site = Site::pages(&[
        (
            "/",
            "<h1>plain</h1><u hidden></u><iframe src=/list style='margin: 900px 200px; border: 30px solid; padding: 30px'></iframe>",
        ),
        ("/list", list),
    ]);
    let script = "const brief = ({ htmlSnippet, autoDiscovered, reason }) => [htmlSnippet, autoDiscovered, reason ?? null];
        const [{ hovercards }] = await $extractWithHover('section', { name: 'a' }, { hover: { anchorSel: 'a', popoverSel: 'div' } });
        return [hovercards[0].anchorHref, brief(hovercards[0]), brief(await $hover('a')), brief(await $hover('h1', null, { timeoutMs: 100 })),
            brief(await $hover('u')), await codeOf($hover('a', null, { index: 1 }))]";
    let card = "<div><b>About Ada</b></div>";
    assert_eq!(
        on(&site, script),
        json!([
            "/ada",
            [card, false, null],
            [card, true, null],
            [null, false, "popover_timeout"],
            [null, false, "anchor_not_visible"],
            "INDEX_OUT_OF_RANGE"
        ])
    );
}

#[test]
fn open_tab_bodies_run_side_by_side_and_their_tabs_always_close() {
    let gate = Gate::default();
    let site = Site::new(move |request| {
        if request.path == "/item" {
            gate.arrive();
            gate.wait_for(2);
        }
        Reply::html(format!("<h1>{}</h1>", request.target))
    });
    let script = "const read = n => $openTab(input.url + '/item?' + n, 'return [await $extract(`h1`), __lastResult__] // ends');
        return [await $extract('h1'), await Promise.all([1, 2].map(read)), await messageOf($openTab(input.url, 'throw new Error(`no`)')),
            await codeOf($openTab('file:///notes.txt', 'return 1')) !== 'no error', (await sys.tabs.list()).length]";
    assert_eq!(on(&site, script), json!(["/", [["/item?1", null], ["/item?2", null]], "no", true, 1]));
}
