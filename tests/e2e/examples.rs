//! `tabwarden new` with no model: from example values, and from a person's clicks.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Case, Display, Reply, Site, assert_contains, until};

/// Makes a script from `examples`, and gives what it returns.
fn rows(site: &Site, examples: &[&str]) -> Value {
    let (case, url) = (Case::new(), site.url("/"));
    let examples = examples.iter().flat_map(|example| ["--example", example]);
    case.cli(&["new", "--url", &url, "-o", "made.js"].into_iter().chain(examples).collect::<Vec<_>>()).expect_code(0);
    case.result(&case.read("made.js"), &["--url", &url])
}

#[test]
fn cards_are_read_over_all_pages_and_nothing_beside_them_is() {
    let site = Site::new(|request| {
        let page = if request.target == "/" { 0 } else { 1 };
        let card = |n| format!("<div class='card css-{n}x9z1'><h2>Mug {n}</h2><p class=cost>Now ${n}.50</p></div>");
        let next = if page == 0 { "<a rel=next href='/?page=2'>More</a>" } else { "" };
        let cards: String = (1..=3).map(|n| card(page * 3 + n)).collect();
        Reply::html(format!("<aside><h2>Mug 2</h2><h2>Advert</h2></aside><main>{cards}</main>{next}"))
    });
    let expected: Value = (1..=6).map(|n| json!({ "name": format!("Mug {n}"), "price": format!("{n}.50") })).collect();
    assert_eq!(rows(&site, &["name=mug 2", "price=2.50"]), expected);
}

#[test]
fn tables_and_definition_lists_are_records_too() {
    let table = "<table><tr><th>A<th>B<th>C<tr><td>a1<td>x<td>c1<tr><td>a2<td>x<td><tr><td>a3<td>x<td>c3</table>";
    let expected = json!([{ "a": "a1", "c": "c1" }, { "a": "a2", "c": "" }, { "a": "a3", "c": "c3" }]);
    assert_eq!(rows(&Site::pages(&[("/", table)]), &["a=a1", "c=c1"]), expected);

    // The first value is also a part of the second, and one cell has more than the example's does.
    let table = "<table><tr><td><i>+</i><td><p><i>a + b</i></p><tr><td><i>-</i><td><p><i>-a</i></p><div>old</div><tr><td><i>+</i><td><p><i>+a</i></p></table>";
    let expected = json!([{ "op": "+", "use": "a + b" }, { "op": "-", "use": "-a old" }, { "op": "+", "use": "+a" }]);
    assert_eq!(rows(&Site::pages(&[("/", table)]), &["op=+", "use=a + b"]), expected);

    let list = "<dl><dt>One<dd>First<dt>Bare<dt>Three<dd>Third</dl>";
    let expected = json!([{ "t": "One", "d": "First" }, { "t": "Bare", "d": "" }, { "t": "Three", "d": "Third" }]);
    assert_eq!(rows(&Site::pages(&[("/", list)]), &["t=One", "d=First"]), expected);
}

#[test]
fn mentions_pieces_and_long_texts_do_not_mislead() {
    let mentions =
        ["Two", "Four", "Five", "Six", "Seven"].map(|word| format!("as is said of <a>{word}</a>")).join(", ");
    let list = format!("<dl><dt><a>One</a> <a>(1)</a><dd>x<dt><a>Two</a><dd>y<dt><a>Three</a><dd>z</dl><p>{mentions}");
    let expected = json!([{ "t": "One (1)" }, { "t": "Two" }, { "t": "Three" }]);
    assert_eq!(rows(&Site::pages(&[("/", &list)]), &["t=Two"]), expected);

    // A pattern that counts the first paragraph's words is tried on the second, which has too few.
    let prose = format!("<p>{}one two</p><p>{}</p>", "word ".repeat(80), "word ".repeat(70));
    let page = format!("{prose}<table><tr><td>one<td>two<tr><td>three<td>four</table>");
    let expected = json!([{ "a": "one", "b": "two" }, { "a": "three", "b": "four" }]);
    assert_eq!(rows(&Site::pages(&[("/", &page)]), &["a=one", "b=two"]), expected);
}

#[test]
fn a_value_that_is_not_there_gets_the_nearest_text_and_no_file() {
    let (case, site) = (Case::new(), Site::pages(&[("/", "<li>Blue Mug<li>Red Plate")]));
    let said =
        case.cli(&["new", "--url", &site.url("/"), "--example", "name=Bleu Mug", "-o", "made.js"]).expect_code(2);
    assert_contains(said.stderr, "the nearest text is \"Blue Mug\"");
    assert!(!case.path("made.js").exists());
}

#[test]
fn a_person_picks_a_value_in_a_visible_browser() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::html(include_str!("examples/picked.html")),
        _ => Reply::text(""),
    });
    let display = Display::start();
    let case = Case::new().env("DISPLAY", &display.name);
    let running = case.start(&["new", "--pick", "--url", &site.url("/"), "-o", "made.js"]);
    let person = |acts: &str| {
        assert!(Command::new("xdotool").args(acts.split(' ')).env("DISPLAY", &display.name).status().unwrap().success())
    };
    site.wait_for("/picker-shown");
    until("the click to be taken", || {
        person("mousemove 150 400 click 1");
        site.hits().contains(&"/picker-focused".to_owned())
    });
    person("type colour");
    person("key Return");
    site.wait_for("/marked-3");
    person("key Return");
    running.finish().expect_code(0);
    let rows = case.result(&case.read("made.js"), &["--url", &site.url("/")]);
    assert_eq!(rows, json!([{ "colour": "Red" }, { "colour": "Green" }, { "colour": "Blue" }]));
}
