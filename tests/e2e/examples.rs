//! `tabwarden new` with no model: from example values, and from a person's clicks.

mod fields;
mod pagers;
mod records;

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Case, Display, Finished, Reply, Site, assert_contains, until};

fn new(case: &Case, site: &Site, examples: &[&str], options: &[&str]) -> Finished {
    let (url, examples) = (site.url("/"), examples.iter().flat_map(|example| ["--example", example]));
    let arguments = ["new", "--url", &url, "-o", "made.js", "--force"].into_iter().chain(examples);
    case.cli(&Vec::from_iter(arguments.chain(options.iter().copied())))
}

/// The rows of all the jobs of the script that was made, in their order.
fn run_made(case: &Case, site: &Site, options: &[&str]) -> Value {
    let mut records = case.run(&case.read("made.js"), &[&["--url", &site.url("/")], options].concat()).records();
    records.sort_by_key(|record| record["index"].as_u64());
    records
        .iter()
        .flat_map(|record| record["result"].as_array().cloned().unwrap_or(vec![record["errorCode"].clone()]))
        .collect()
}

/// Makes a script from `examples`, and gives what it returns.
fn rows_with(site: &Site, examples: &[&str], options: &[&str]) -> Value {
    let case = Case::new();
    new(&case, site, examples, options).expect_code(0);
    run_made(&case, site, &[])
}

/// Looking for further pages takes seconds.
fn rows(site: &Site, examples: &[&str]) -> Value {
    rows_with(site, examples, &["--one-page"])
}

/// Each row as its values, with `|` between them.
fn lines(rows: &Value) -> Vec<String> {
    let values = |row: &Value| Some(Vec::from_iter(row.as_object()?.values().filter_map(Value::as_str)).join("|"));
    rows.as_array().unwrap().iter().map(|row| values(row).unwrap_or_else(|| row.to_string())).collect()
}

fn page(html: &str) -> Site {
    Site::pages(&[("/", html)])
}

fn items(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|n| format!("<li class=item><b>Item {n}</b> <i>{n}.50</i></li>")).collect()
}

fn expected(numbers: impl Iterator<Item = usize>) -> Vec<String> {
    numbers.map(|n| format!("Item {n}|{n}.50")).collect()
}

fn number_in(target: &str) -> usize {
    target.rsplit('=').next().unwrap().parse().unwrap_or(1)
}

const ITEM: [&str; 2] = ["name=Item 1", "price=1.50"];

#[test]
fn values_of_two_records_and_parts_of_a_value_are_refused() {
    let (case, site) = (Case::new(), page(&format!("<ul>{}</ul><ul>{}</ul>", items(1..4), items(4..7))));
    for (examples, why) in [
        (["name=Item 1", "price=2.50"], "not in one record"),
        (["name=Item 1", "price=1.5"], "the nearest text is \"1.50\""),
        (["name=Ite", "price=1.50"], "the nearest text is \"Item 1\""),
    ] {
        assert_contains(new(&case, &site, &examples, &[]).expect_code(2).stderr, why);
    }
}

#[test]
fn a_sign_in_page_is_named_and_setup_gets_past_it() {
    let site = Site::new(|request| match (&*request.path, request.header("cookie")) {
        ("/login", _) => Reply::html("<input type=password>"),
        ("/in", _) => Reply::html("in").header("set-cookie", "s=1"),
        (_, "") => Reply::redirect("/login"),
        _ => Reply::html(items(0..3)),
    });
    let case = Case::new();
    let said = new(&case, &site, &ITEM, &[]).expect_code(2).stderr;
    assert!(said.contains("sign-in") && said.contains("--setup"), "{said}");
    let setup = case.file("in.js", format!("await page.goto('{}')", site.url("/in")));
    assert_contains(new(&case, &site, &ITEM, &["--setup", &setup]).expect_code(0).stderr, &format!("--setup {setup}"));
    assert_eq!(site.hits().iter().filter(|hit| *hit == "/in").count(), 1);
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

#[test]
fn what_the_page_could_not_load_is_told() {
    let other = Site::echo();
    let site = page(&format!("<ul>{}</ul><script src='{}'></script>", items(0..3), other.url("/pager.js")));
    let said = new(&Case::new(), &site, &ITEM, &["--only"]).expect_code(0).stderr;
    assert_contains(said, &format!("kept the page from {}", other.origin.trim_start_matches("http://")));
}
