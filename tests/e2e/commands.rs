//! `demo` and `doctor`.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Case, assert_contains, until};

#[test]
fn the_demo_scrapes_its_shop_and_leaves_nothing() {
    let case = Case::new();
    let records = case.cli(&["demo"]).expect_code(0).records();
    assert_eq!(records.len(), 12);
    assert_eq!(records[1]["result"][0], json!({ "name": "Slate lamp", "price": "16.50" }));
    assert!(records.iter().all(|record| record["result"].as_array().unwrap().len() == 3));
    assert!(case.leftovers().is_empty() && !case.path("data").exists());
}

#[test]
fn the_demo_site_is_served_until_it_is_interrupted() {
    let case = Case::new();
    let site = case.start(&["demo", "--serve", "--port", "0"]);
    until("the site's address", || site.stdout().ends_with('\n'));
    let url = format!("{}/item/2", site.stdout().trim());
    assert_eq!(case.result("return $extract('h1')", &["--url", &url]), "Copper lamp");
    site.signal(Signal::INT);
    site.finish().expect_code(0);
}

#[test]
fn doctor_tries_the_browser_and_says_what_to_do_about_a_missing_one() {
    let healthy = Case::new().cli(&["doctor"]).expect_code(0).stdout;
    assert_contains(&healthy, "opened a tab");
    assert_contains(healthy.to_lowercase(), "seccomp");
    let lacking = Case::new().env("TABWARDEN_BROWSER", "/no/such/browser").cli(&["doctor"]).expect_code(1).stdout;
    let line = lacking.lines().find(|line| line.starts_with("MISSING")).unwrap();
    assert_contains(line, "/no/such/browser");
    assert_contains(line, "TABWARDEN_BROWSER");
}
