//! The files of `-o` and `export`.

use std::fs;

use calamine::{Data, Reader, Xlsx, open_workbook};
use serde_json::{Value, json};

use crate::harness::{Case, assert_contains};

/// The first row ends last, so that the order of the file is not that of the jobs' ends.
const SHOP: &str = "if (input.sku === '01') await sleep(300);
    if (input.sku === '03') throw new Error('no such product');
    return { '01': { title: '=1+1', price: -5 },
             '02': { price: 2.5, sku: 'own', offers: [{ title: 'Tea, \"green\"' }, { tags: ['a'] }] },
             '04': [] }[input.sku];";

fn run_shop(case: &Case, more: &[&str]) -> Vec<Value> {
    let rows = case.file("in.csv", "sku\n01\n02\n03\n04\n");
    case.run(SHOP, &[&["--input", &rows, "-j", "4"], more].concat()).expect_code(1).records()
}

#[test]
fn a_table_has_a_row_for_each_object_in_input_order() {
    let case = Case::new();
    case.file("out.csv", "stale\n".repeat(100));
    assert!(run_shop(&case, &["-o", "out.csv"]).is_empty());
    let text = case.read("out.csv");
    let lines: Vec<_> = text.strip_prefix('\u{feff}').unwrap().lines().collect();
    assert_eq!(
        lines,
        [
            "sku,title,price,result.sku,tags,error",
            "01,'=1+1,-5,,,",
            "02,\"Tea, \"\"green\"\"\",2.5,own,,",
            "02,,2.5,own,\"[\"\"a\"\"]\",",
            lines[4],
            "04,,,,,"
        ]
    );
    assert!(lines[4].starts_with("03,,,,,") && lines[4].contains("no such product"), "{text}");

    let chosen = case.cli(&["export", "-o", "out.tsv", "--columns", "price, sku,colour"]).expect_code(0);
    assert!(case.read("out.tsv").starts_with("\u{feff}price\tsku\tcolour\n-5\t01\t\n"));
    assert_contains(chosen.stderr, "no row has: colour");
}

#[test]
fn a_workbook_holds_numbers_as_numbers_and_text_as_text() {
    let case = Case::new();
    run_shop(&case, &["-o", "out.xlsx"]);
    let mut workbook: Xlsx<_> = open_workbook(case.path("out.xlsx")).unwrap();
    let sheet = workbook.worksheet_range("Results").unwrap();
    assert_eq!(sheet.get_size(), (6, 6));
    assert_eq!(sheet[1][..3], [Data::String("01".into()), Data::String("=1+1".into()), Data::Float(-5.0)]);
    assert!(workbook.worksheet_formula("Results").unwrap().is_empty());
}

#[test]
fn every_export_has_the_records_that_the_run_printed() {
    let case = Case::new();
    let records = run_shop(&case, &["--name", "shop"]);
    case.result("return 'a later run'", &[]);
    assert_eq!(case.cli(&["export"]).outcomes(), json!(["a later run"]));
    assert_eq!(case.cli(&["export", "shop"]).expect_code(0).records(), records);
    for name in ["out.json", "out.jsonl"] {
        case.cli(&["export", "shop", "-o", name]).expect_code(0);
    }
    assert_eq!(serde_json::from_str::<Vec<Value>>(&case.read("out.json")).unwrap(), records);
    assert_eq!(case.read("out.jsonl"), case.cli(&["export", "shop"]).stdout);
    assert_contains(case.cli(&["export", "other"]).expect_code(2).stderr, "there is no run `other`");
}

#[test]
fn what_a_sheet_cannot_hold_is_an_error_and_nothing_is_lost() {
    let case = Case::new();
    case.file("out/shop.xlsx", "the old file");
    let finished = case.run("return { text: 'x'.repeat(40000) }", &["-o", "out/shop.xlsx"]).expect_code(1);
    assert_contains(&finished.stderr, "`text` of job 0 is longer than the 32767 characters");
    assert_contains(&finished.stderr, "tabwarden export");
    assert_eq!(case.read("out/shop.xlsx"), "the old file");
    assert_eq!(fs::read_dir(case.path("out")).unwrap().count(), 1);
    case.cli(&["export", "-o", "out.csv"]).expect_code(0);
    assert_contains(case.read("out.csv"), &"x".repeat(40000));
}
