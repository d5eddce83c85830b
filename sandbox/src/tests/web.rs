//! The web's globals.

use super::*;

#[test]
fn html_is_parsed_as_a_browser_would_and_can_be_searched() {
    expressions(
        r#"const html = `<title> A  shop </title><base href="https://shop.example/a/"><table><tr><td data-item-id=7>1<td>2</table>
            <p class="x  y">Tea &amp; <b>jam<p><a href="../b?c">on</a><!-- note --><template><i>in</i></template>
            <select><option>S<option selected value=l>L</select><svg><title>icon</title></svg>`;
        const doc = new DOMParser().parseFromString(html, 'text/html'), one = css => doc.querySelector(css)"#,
        &[
            ("doc.title", json!("A shop")),
            ("[...doc.querySelectorAll('table > tbody td')].map(cell => cell.textContent)", json!(["1", "2"])),
            ("one('td').dataset", json!({ "itemId": "7" })),
            ("one('p').outerHTML", json!("<p class=\"x  y\">Tea &amp; <b>jam</b></p>")),
            (
                "[one('p').classList.contains('y'), one('p').className, one('p').getAttribute('id')]",
                json!([true, "x  y", null]),
            ),
            ("[one('a').href, one('a').getAttribute('href')]", json!(["https://shop.example/b?c", "../b?c"])),
            ("one('a').closest('p') === one('p').nextElementSibling", json!(true)),
            ("one('a').nextSibling.nodeType === Node.COMMENT_NODE", json!(true)),
            ("[one('i'), one('template').content.querySelector('i').textContent]", json!([null, "in"])),
            ("[one('select').value, one('table').rows[0].cells.length]", json!(["l", 2])),
            ("one('p:has(> b):not(.z), td:nth-child(9)').tagName", json!("P")),
            ("one('tr').querySelector(':scope > td + td').innerHTML", json!("2")),
            ("one('select').selectedOptions[0].text", json!("L")),
            ("Promise.try(() => one('p[')).catch(error => error.name)", json!("SyntaxError")),
            ("Promise.try(() => one('p').remove()).catch(error => error.code)", json!("UNSUPPORTED")),
            ("Promise.try(() => { one('p').textContent = '' }).catch(error => error.code)", json!("UNSUPPORTED")),
            (
                "Promise.try(() => new DOMParser().parseFromString({}, 'text/html')).catch(error => error.name)",
                json!("TypeError"),
            ),
        ],
    );
}

#[test]
fn whatever_is_first_asked_of_a_node_finds_all_its_members() {
    for (first, expected) in [
        ("link.title", json!("T")),
        ("['href' in link, 'href' in doc]", json!([true, false])),
        ("['href' in doc, 'body' in doc]", json!([false, true])),
        ("[link instanceof Node, link.constructor.name]", json!([true, "Element"])),
        ("`${await doc}`", json!("[object Document]")),
        ("[link.missing, link.tagName]", json!([null, "A"])),
        ("(link.note = 1, [link.note, doc.note])", json!([1, null])),
        ("Promise.try(() => { link.href = '' }).catch(error => error.code)", json!("UNSUPPORTED")),
        ("Promise.try(() => { link.textContent = '' }).catch(error => error.code)", json!("UNSUPPORTED")),
        ("Promise.try(() => JSON.stringify(link)).catch(error => error.name)", json!("TypeError")),
    ] {
        let source = format!(
            "const doc = new DOMParser().parseFromString('<a title=T>', 'text/html'), link = doc.querySelector('a');
             return await ({first})"
        );
        assert_eq!(run(&source).value(), expected, "{first}");
    }
}

#[test]
fn xml_keeps_its_case_namespaces_and_cdata() {
    expressions(
        r#"const parse = text => new DOMParser().parseFromString(text, 'application/xml');
        const doc = parse(`<?xml version="1.0"?><rss xmlns:dc="urn:dc"><item><link>/a?b&amp;c</link><pubDate/>
            <dc:creator><![CDATA[<Ada>]]></dc:creator></item></rss>`)"#,
        &[
            ("doc.querySelector('item > link').textContent", json!("/a?b&c")),
            ("[doc.querySelector('pubDate').tagName, doc.querySelector('pubdate')]", json!(["pubDate", null])),
            ("doc.getElementsByTagName('dc:creator')[0].textContent", json!("<Ada>")),
            ("doc.getElementsByTagNameNS('urn:dc', 'creator').length", json!(1)),
            (
                "Promise.try(() => parse('<a>\\n<b></a>')).catch(error => error.message.startsWith('line 2'))",
                json!(true),
            ),
        ],
    );
}

#[test]
fn a_deep_document_is_read_without_a_crash() {
    let source = "const doc = new DOMParser().parseFromString('<span>'.repeat(50000) + 'x', 'text/html');
        return [doc.body.textContent, doc.querySelectorAll('span > span').length, doc.body.innerHTML.length]";
    assert_eq!(run(source).value(), json!(["x", 49_999, 650_001]));
}

#[test]
fn urls_and_their_queries_stay_in_step() {
    expressions(
        "const changed = change => { const url = new URL('HTTP://Bücher.example:80/a/../b c?q=1&q=é#top'); change(url); return url.href }",
        &[
            ("changed(() => {})", json!("http://xn--bcher-kva.example/b%20c?q=1&q=%C3%A9#top")),
            (
                "changed(url => url.searchParams.set('q', 'a b&'))",
                json!("http://xn--bcher-kva.example/b%20c?q=a+b%26#top"),
            ),
            (
                "changed(url => Object.assign(url, { host: 'h:81', search: '', hash: '', pathname: 'x' }))",
                json!("http://h:81/x"),
            ),
            ("new URL('?n=2', 'https://a.example/list').searchParams.get('n')", json!("2")),
            (
                "[URL.canParse('/a'), URL.parse('/a'), { url: new URL('http://a') }]",
                json!([false, null, { "url": "http://a/" }]),
            ),
            ("[...new URLSearchParams('?a=1&b=%zz+c&a')]", json!([["a", "1"], ["b", "%zz c"], ["a", ""]])),
            ("String(new URLSearchParams({ a: 1, b: [2, 3] }))", json!("a=1&b=2%2C3")),
        ],
    );
}

#[test]
fn text_is_encoded_and_decoded() {
    expressions(
        "const bytes = (...values) => new Uint8Array(values), streaming = new TextDecoder()",
        &[
            ("[...new TextEncoder().encode('é\\ud800')]", json!([195, 169, 239, 191, 189])),
            ("new TextDecoder().decode(bytes(239, 187, 191, 97, 255).buffer)", json!("a\u{fffd}")),
            ("new TextDecoder('latin1').decode(bytes(0, 128).subarray(1))", json!("€")),
            ("new TextDecoder('shift_jis').decode(bytes(130, 160))", json!("あ")),
            ("streaming.decode(bytes(195), { stream: true }) + streaming.decode(bytes(169))", json!("é")),
            (
                "Promise.try(() => new TextDecoder('utf-8', { fatal: true }).decode(bytes(255))).catch(error => error.name)",
                json!("TypeError"),
            ),
            ("Promise.try(() => new TextDecoder('none')).catch(error => error.name)", json!("RangeError")),
            ("[btoa('é'), atob('6Q==')]", json!(["6Q==", "é"])),
        ],
    );
}

#[test]
fn a_clone_shares_nothing_and_keeps_its_shape() {
    expressions(
        "const original = { when: new Date(5), map: new Map([[1, new Set([2])]]), bytes: new Uint8Array([3]), error: new RangeError('far') };
         original.self = original; const copy = structuredClone(original)",
        &[
            ("copy !== original && copy.self === copy && copy.bytes.buffer !== original.bytes.buffer", json!(true)),
            ("[+copy.when, copy.map.get(1).has(2), copy.bytes[0], copy.error instanceof RangeError]", json!([5, true, 3, true])),
            ("Promise.try(() => structuredClone({ f() {} })).catch(error => error.name)", json!("DataCloneError")),
        ],
    );
}
