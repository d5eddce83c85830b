//! `demo`, `doctor`, `completions` and `man`.

use calamine::{Reader, Xlsx, open_workbook};
use rustix::process::Signal;

use crate::harness::{Case, assert_contains, until};

#[test]
fn the_demo_compares_two_engines_and_leaves_only_a_workbook() {
    let case = Case::new();
    let demo = case.start(&["demo", "--dashboard"]);
    until("the dashboard", || demo.stderr().contains("stays up"));
    demo.signal(Signal::INT);
    let told = demo.finish().expect_code(0).stdout;
    for part in ["\nchromium  ", "\nauto  ", "Slate lamp   16.50", "(180 rows)"] {
        assert_contains(&told, part);
    }
    let mut workbook: Xlsx<_> = open_workbook(case.path("tabwarden-demo.xlsx")).unwrap();
    assert_eq!(workbook.worksheet_range_at(0).unwrap().unwrap().height(), 181);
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

#[test]
fn completions_and_man_pages_know_the_commands_and_their_options() {
    let case = Case::new();
    assert_contains(case.cli(&["completions", "bash"]).expect_code(0).stdout, "--allow-empty");
    case.cli(&["man", "pages"]).expect_code(0);
    assert_contains(case.read("pages/tabwarden.1"), "tabwarden\\-diff(1)");
    assert_contains(case.read("pages/tabwarden-diff.1"), "allow\\-empty");
}
