//! `--rows`, `--key`, databases, `--files-to` and `export --failed`.

use std::fs;

use rusqlite::{Connection, types::ValueRef};
use serde_json::{Value, json};

use crate::harness::{Case, assert_contains};

fn query(case: &Case, sql: &str) -> Value {
    let db = Connection::open(case.path("shop.db")).unwrap();
    let mut statement = db.prepare(sql).unwrap();
    let columns = statement.column_count();
    let cell = |value: ValueRef| match value {
        ValueRef::Integer(number) => json!(number),
        ValueRef::Real(number) => json!(number),
        ValueRef::Text(text) => json!(str::from_utf8(text).unwrap()),
        _ => Value::Null,
    };
    let rows = statement.query_map([], |row| Ok(Value::from_iter((0..columns).map(|at| cell(row.get_ref_unwrap(at))))));
    rows.unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_database_gets_typed_rows_and_a_failed_job_spoils_none() {
    let case = Case::new();
    let script = "if (!input.cost) throw new Error('down'); return { price: input.cost, Price: 'x', 'a\"; {key}': [true], ...input.more }";
    let run = |rows: Value, more: &[&str]| {
        let input = case.rows(rows.as_array().unwrap().clone());
        case.run(script, &[&["--input", &input, "-o", "shop.db"], more].concat())
    };
    let first = run(
        json!([{ "sku": "007", "cost": 1.5 }, { "sku": "b", "cost": 2 }, { "sku": "b", "cost": 9 }]),
        &["--key", "sku"],
    );
    assert_contains(first.expect_code(0).stderr, "an earlier one has their --key: 1");
    run(json!([{ "sku": "007" }, { "sku": "b", "cost": 3, "more": { "new": true } }]), &["--key", "sku"])
        .expect_code(1);
    let expected = json!([["007", 1.5, "x", "[true]", null], ["b", 3.0, "x", "[true]", 1]]);
    let stored = || query(&case, "SELECT sku, price, Price_2, \"a\"\"; {key}\", new FROM rows ORDER BY sku");
    assert_eq!(stored(), expected);

    // Nothing of a write that fails is left.
    let clash = run(json!([{ "sku": "c", "cost": 4 }, { "sku": "d", "cost": "05" }]), &["--key", "sku"]).expect_code(1);
    assert_contains(clash.stderr, "would change the text \"05\"");
    assert_contains(
        run(json!([{ "sku": "c", "cost": 4 }]), &["--key", "id"]).expect_code(1).stderr,
        "no row has the key `id`",
    );
    assert_contains(
        run(json!([{ "sku": "", "cost": 4 }]), &["--key", "sku"]).expect_code(1).stderr,
        "--key is empty: 1",
    );
    for _ in 0..2 {
        run(json!([{ "sku": "z", "cost": 1 }]), &["--table", "to day"]).expect_code(0);
    }
    assert_eq!((stored(), query(&case, "SELECT sku FROM \"to day\"")), (expected, json!([["z"]])));
    assert_contains(case.cli(&["export", "-o", "data/store.db"]).expect_code(2).stderr, "own store");
    assert_contains(
        case.cli(&["export", "-o", &case.file("notes.db", "a text of mine")]).expect_code(2).stderr,
        "not a database",
    );
}

#[test]
fn json_and_stdout_hold_flat_rows_on_request() {
    let case = Case::new();
    let (script, input) = (
        "return { shop: 'a', items: [{ id: input.n, tags: ['t'] }, { id: 0 }] }",
        case.rows([json!({ "n": 1 }), json!({ "n": 2 })]),
    );
    case.run(script, &["--input", &input, "--rows", "-o", "{{date}}/out.json"]).expect_code(0);
    let today = fs::read_dir(case.path(""))
        .unwrap()
        .flatten()
        .map(|it| it.file_name().into_string().unwrap())
        .find(|name| name.starts_with("20"))
        .unwrap();
    let rows: Value = serde_json::from_str(&case.read(&format!("{today}/out.json"))).unwrap();
    assert_eq!(
        (today.len(), &rows[0], &rows[3]["tags"]),
        (10, &json!({ "n": 1, "shop": "a", "id": 1, "tags": ["t"], "error": null }), &Value::Null)
    );

    assert_eq!(case.run(script, &["--input", &input, "--rows"]).records().len(), 2);
    let keyed = case.run(script, &["--input", &input, "-j1", "--explode", "items", "--key", "id", "--columns", "id"]);
    assert_eq!(keyed.stdout, "{\"id\":1}\n{\"id\":0}\n{\"id\":2}\n");
    assert_contains(keyed.stderr, "their --key: 1");
    for (arguments, expected) in [
        (["-o", "{{day}}.csv"], "{{date}}"),
        (["--table", "t"], ".db"),
        (["--columns", "id"], "--rows"),
        (["--limit", "5"], "--max-jobs 5"),
    ] {
        assert_contains(case.run(script, &arguments).expect_code(2).stderr, expected);
    }
}

#[test]
fn files_are_gathered_without_replacing_any() {
    let case = Case::new();
    case.file("photos/photo.txt", "mine");
    let script = r#"await fs.writeFile('/artifacts/a/photo.txt', input.n); await fs.writeFile('/artifacts/.profile', 'same');
        return { photos: ['/artifacts/a/photo.txt'], note: 'see "/artifacts/a/photo.txt"' }"#;
    let input = case.rows([json!({ "n": "x" }), json!({ "n": "y" })]);
    let finished = case.run(script, &["--input", &input, "--files-to", "photos"]).expect_code(0);
    case.cli(&["export", "--files-to", "photos", "-o", "out.csv"]).expect_code(0);
    for record in finished.records() {
        assert_eq!(case.read(record["result"]["photos"][0].as_str().unwrap()), record["input"]["n"]);
        assert_eq!(record["result"]["note"], "see \"/artifacts/a/photo.txt\"");
    }
    let mut names = Vec::from_iter(fs::read_dir(case.path("photos")).unwrap().map(|entry| entry.unwrap().file_name()));
    names.sort();
    assert_eq!(names, ["_.profile", "photo-0.txt", "photo-1.txt", "photo.txt"]);
    assert_eq!(case.read("photos/photo.txt"), "mine");
}

#[test]
fn the_failed_rows_are_the_input_of_another_run() {
    let case = Case::new();
    let rows = [
        json!({ "id": "1", "error": "a" }),
        json!({ "id": "=2", "error": "b,\n" }),
        json!({ "id": "003", "error": "c" }),
    ];
    let first = ["--input", &case.rows(rows.clone()), "--name", "first"];
    case.run("if (input.id !== '1') throw new Error('no')", &first).expect_code(1);
    for file in ["again.csv", "again.xlsx", "again.jsonl"] {
        case.cli(&["export", "first", "--failed", "-o", file]).expect_code(0);
        assert_eq!(case.run("return input", &["--input", file]).outcomes(), json!(rows[1..]), "{file}");
    }
}
