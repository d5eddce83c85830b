//! `DOMParser` reads a document as the browser does.

use serde_json::json;

use crate::harness::{Case, Reply, Site};

#[test]
fn inner_text_links_and_xpath_are_the_browsers() {
    let site = Site::new(|_| Reply::html(include_str!("parser/page.html")));
    let result = Case::new().result(include_str!("parser/compare.js"), &["--url", &site.url("/a/b")]);
    assert_eq!(result["differences"], json!([]));
    assert_eq!(result["address"], "12\n50 €\n\na b");
}

#[test]
fn xpath_finds_the_elements_of_a_feed_by_their_written_names() {
    let script = r#"const xml = '<set xmlns="urn:a" xmlns:i="urn:i"><url><loc>a</loc><i:loc>b</i:loc></url></set>';
        const feed = new DOMParser().parseFromString(xml, 'text/xml');
        const text = (path, resolver) => feed.evaluate(path, feed, resolver, XPathResult.STRING_TYPE).stringValue;
        return [text('//url/loc'), text('//i:loc'), text('/s:set/s:url/s:loc', () => 'urn:a'), text('//LOC')]"#;
    assert_eq!(Case::new().result(script, &[]), json!(["a", "b", "a", ""]));
}
