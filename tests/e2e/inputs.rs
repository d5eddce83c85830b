//! Input files, from the command line to each job's `input`. The readers' own tests hold the many layouts.

use std::{fs::File, process::Stdio};

use rust_xlsxwriter::Workbook;
use serde_json::json;

use crate::harness::{Case, FETCH, Running, Site, assert_contains};

#[test]
fn every_format_gives_the_same_rows_from_a_file_and_from_stdin() {
    let expected = json!([{ "url": "https://a.test/x", "sku": "007" }, { "url": "https://b.test", "sku": "é;1" }]);
    let table = [["Our shops", ""], [" URL ", "sku"], ["https://a.test/x", "007"], ["", ""], ["b.test", "é;1"]];
    let joined = |separator: &str| table.map(|row| row.join(separator) + "\r\n").concat();
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write_row_matrix(0, 0, table).unwrap();
    let case = Case::new();
    let script = case.script("return input");
    for (name, bytes) in [
        ("in.csv", format!("\u{feff}{}", joined(",")).into_bytes()),
        ("in.tsv", joined("\t").into_bytes()),
        ("in.txt", format!("\u{feff}{}", joined("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("in.xlsx", workbook.save_to_buffer().unwrap()),
        ("in.json", format!("{expected:#}").into_bytes()),
        ("in.jsonl", format!("{}\n\n{}", expected[0], expected[1]).into_bytes()),
    ] {
        assert_eq!(case.cli(&["run", &script, "--input", &case.file(name, bytes)]).outcomes(), expected, "{name}");
        let stdin = Stdio::from(File::open(case.path(name)).unwrap());
        let piped = Running::spawn(case.command(&["run", &script, "--input", "-"]).stdin(stdin)).finish();
        assert_eq!(piped.outcomes(), expected, "{name} on stdin");
    }
}

#[test]
fn a_bad_row_fails_alone_and_names_its_line() {
    let (site, case) = (Site::echo(), Case::new());
    let rows = case.file("in.csv", "sku,name\na/b é,Tea\n\n2,Jam, sweet\n,Salt\n4,Rice\n");
    let finished = case.run(FETCH, &["--input", &rows, "--url", &site.url("/item/{{sku}}"), "--retries", "2"]);
    assert_eq!(finished.outcomes(), json!(["/item/a%2Fb%20%C3%A9", "BAD_INPUT", "BAD_INPUT", "/item/4"]));
    assert_contains(&finished.records()[1]["error"], "in.csv line 4: it has 3 cells");
    assert_contains(&finished.records()[2]["error"], "in.csv line 5: Missing URL template parameter: sku");
    assert_eq!(finished.expect_code(1).field("attempts"), json!([1, 1, 1, 1]));
}

#[test]
fn an_address_in_a_file_allows_nothing() {
    let (site, case) = (Site::echo(), Case::new());
    let rows = case.file("in.csv", format!("link\n{}\n", site.origin));
    assert_eq!(case.run(FETCH, &["--input", &rows, "--url", "{{link}}"]).outcomes(), json!(["NET_DENIED"]));
    assert_contains(case.run(FETCH, &["--input", &rows]).stderr, "add --url '{{link}}'");
    assert_eq!(site.connections(), 0);
}

#[test]
fn cells_stay_text_unless_a_service_gives_them_a_type() {
    let (site, case) = (Site::pages(&[("/", "")]), Case::new());
    let rows = case.file("in.csv", "zip,count,gift\n007,3,true\n008,many,false\n");
    assert_eq!(case.run("return input.count", &["--input", &rows]).outcomes(), json!(["3", "many"]));

    let types = json!({ "zip": { "type": "string" }, "count": { "type": "integer" }, "gift": { "type": "boolean" } });
    let service = json!({
        "name": "order",
        "targetUrl": site.origin,
        "inputSchema": { "type": "object", "required": ["count"], "properties": types },
        "steps": [{ "id": "1", "name": "echo", "script": "return { row: __input__ }", "onSuccess": "TERMINATE" }],
    });
    let service = case.file("order.json", service.to_string());
    let finished = case.cli(&["run", &service, "--input", &rows, "--allow", &site.origin]);
    assert_eq!(finished.outcomes()[0]["row"], json!({ "zip": "007", "count": 3, "gift": true }));
    assert_contains(&finished.records()[1]["error"], "in.csv line 3");
}
