//! `diff`.

use serde_json::json;

use crate::harness::{Case, Shop, assert_contains};

#[test]
fn two_runs_differ_as_lines_or_as_a_table_with_the_exit_status_of_diff() {
    let (case, shop) = (
        Case::new(),
        Shop::new(json!({ "a": Shop::priced(&[("1", "5"), ("2", "6")]), "b": Shop::priced(&[("9", "1")]) })),
    );
    let (inputs, url) = (case.rows([json!({ "shelf": "a" }), json!({ "shelf": "b" })]), shop.site.url("/{{shelf}}"));
    let run = || case.run(Shop::READ, &["-i", &inputs, "--url", &url, "--name", "prices", "--key", "sku"]);
    run().expect_code(0);
    assert_contains(case.cli(&["diff", "prices"]).expect_code(2).stderr, "just one run");
    run().expect_code(0);
    assert_eq!(case.cli(&["diff", "prices"]).expect_code(0).stdout, "");

    shop.set("a", Shop::priced(&[("3", "=7"), ("1", "4")]));
    shop.set("b", json!(null));
    run().expect_code(1);
    let told = case.cli(&["diff", "prices", "--watch", "price"]).expect_code(1);
    assert_eq!(told.field("change"), json!(["added", "changed", "removed", "unknown"]));
    let changed = &told.records()[1];
    assert_eq!(
        [&changed["key"], &changed["before"]["price"], &changed["after"]["price"]],
        [&json!({ "sku": "1" }), &json!("5"), &json!("4")]
    );
    assert_contains(told.stderr, "1 changed, 1 added, 1 removed, 1 unknown");

    case.cli(&["diff", "prices", "-o", "changes.csv"]).expect_code(1);
    let table = case.read("changes.csv");
    assert_contains(&table, "change,sku,before.shelf,after.shelf,before.url,after.url,before.price,after.price");
    assert_contains(&table, ",'=7");
    assert_contains(case.cli(&["diff", "prices", "--key", "shelf"]).expect_code(2).stderr, r#"the key {"shelf":"a"}"#);

    shop.set("a", json!(null));
    run().expect_code(1);
    assert_contains(case.cli(&["diff", "prices"]).expect_code(2).stderr, ": 2 unknown");
}
