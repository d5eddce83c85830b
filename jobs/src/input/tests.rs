use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::{Value, json};

use super::*;

#[derive(Default)]
struct Kept {
    rows: Vec<Row>,
    notes: Vec<String>,
}

impl Sink for Kept {
    fn row(&mut self, row: Row) -> Result<(), Stop> {
        self.rows.push(row);
        Ok(())
    }

    fn note(&mut self, note: String) {
        self.notes.push(note);
    }
}

fn read_as(options: InputFile, name: &str, bytes: impl AsRef<[u8]>) -> crate::Result<Kept> {
    let folder = tempfile::tempdir().unwrap();
    let file = InputFile { path: folder.path().join(name), ..options };
    std::fs::write(&file.path, bytes).unwrap();
    let mut kept = Kept::default();
    file.read(Limit { name: "result_bytes", value: 100_000 }, &mut kept).map(|()| kept)
}

/// Each row's fields, or where and why it is bad.
fn shown(kept: Kept) -> Value {
    let show = |row: Row| row.defect.map_or(row.fields.into(), |defect| json!(format!("{}: {defect}", row.place)));
    kept.rows.into_iter().map(show).collect()
}

fn rows(name: &str, bytes: impl AsRef<[u8]>) -> Value {
    shown(read_as(InputFile::default(), name, bytes).unwrap())
}

fn refusal(name: &str, bytes: impl AsRef<[u8]>) -> String {
    read_as(InputFile::default(), name, bytes).err().unwrap().to_string()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let expected =
        json!([{ "sku": "007", "price": "1,50", "note": "é\nb" }, { "sku": "8", "price": "2,00", "note": "" }]);
    let clean = "sku,price,note\n007,\"1,50\",\"é\nb\"\n8,\"2,00\",\n";
    let semicolons = "sku;price;note\n007;1,50;\"é\nb\"\n8;2,00\n";
    for text in [
        clean.to_owned(),
        clean.trim_end().to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        format!("Prices, as of May\n\n{clean},,\n\n"),
        format!("Prices,,\nExported:,May,\n,,\n{clean}"),
        format!("```csv\n{clean}```\n"),
        "sku; price; \"note\"\n007; 1,50;\"é\nb\"\n8; \"2,00\"; \n".to_owned(),
        semicolons.to_owned(),
        format!("sep=;\n{semicolons}"),
        format!("Prices\n{semicolons}sku;price;note\n"),
        semicolons.replace(';', "\t"),
        semicolons.replace(';', "|"),
        ",sku,price,note,\n,007,\"1,50\",\"é\nb\",\n,8,\"2,00\",,\n".to_owned(),
    ] {
        assert_eq!(rows("in.csv", &text), expected, "{text:?}");
    }
    let wide = format!("\u{feff}{clean}");
    assert_eq!(rows("in.txt", Vec::from_iter(wide.encode_utf16().flat_map(u16::to_be_bytes))), expected);
}

#[test]
fn a_list_of_addresses_needs_no_header() {
    let expected = json!([{ "url": "https://a.test/?ids=1,2" }, { "url": "b.test" }, { "url": "c.test/x;y" }]);
    let list = "https://a.test/?ids=1,2\n\n b.test\nc.test/x;y\n";
    for text in [list.to_owned(), format!("# mine\n{list}"), format!("URL\n{list}"), format!("My links\n\nurl\n{list}")]
    {
        for name in ["in.txt", "in.csv"] {
            let mut kept = read_as(InputFile::default(), name, &text).unwrap();
            kept.rows.iter_mut().for_each(|row| row.fields["url"] = row.fields["url"].as_str().unwrap().trim().into());
            assert_eq!(shown(kept), expected, "{name}: {text:?}");
        }
    }
    assert_eq!(rows("in.csv", "a.test\nb.test\n"), json!([{ "url": "a.test" }, { "url": "b.test" }]));
}

#[test]
fn data_is_not_taken_for_a_header() {
    assert_eq!(rows("in.csv", "product.id\n1\n2\n"), json!([{ "product.id": "1" }, { "product.id": "2" }]));
    assert_eq!(rows("in.csv", "name,kind\nhome,url\n"), json!([{ "name": "home", "kind": "url" }]));
    assert_eq!(rows("in.csv", "a,b,c\n1,,\n2,,\n")[0], json!({ "a": "1", "b": "", "c": "" }));
    assert_eq!(rows("in.csv", "query\n\ntea\nurl\nhot, green\nquery\n").as_array().unwrap().len(), 4);
    assert_eq!(rows("in.csv", ",name,name\n0,a,b\n"), json!([{ "column_1": "0", "name": "a", "name_3": "b" }]));
    let second_line = InputFile { header_line: Some(2), ..InputFile::default() };
    assert_eq!(shown(read_as(second_line, "in.csv", "x,y\na,b\n1,2\n").unwrap()), json!([{ "a": "1", "b": "2" }]));
}

#[test]
fn a_bad_row_fails_alone_and_names_its_line() {
    let table = rows("in.csv", b"a,b\r\n\r\n\"1\r\n1\",2\r\n\r\n1,2,3\r\ncaf\xe9,4\r\n5,6");
    assert!(table[1].as_str().unwrap().starts_with("line 6: it has 3 cells and the header has 2"), "{table}");
    assert!(table[2].as_str().unwrap().starts_with("line 7: it is not UTF-8"), "{table}");
    assert_eq!(table[3], json!({ "a": "5", "b": "6" }));

    let lines = rows("in.jsonl", "{\"a\":\n\n7\n{\" URL\":\"\\ud83d\"}\n");
    assert!(lines[0].as_str().unwrap().starts_with("line 1: it is not valid JSON"), "{lines}");
    assert!(lines[1].as_str().unwrap().starts_with("line 3: a row must be an object"), "{lines}");
    assert_eq!(lines[2], json!({ "url": "\u{fffd}" }));
    assert!(rows("in.json", "[{}, null]")[1].as_str().unwrap().starts_with("item 2: "));
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let endless = format!("a,b\n1,\"{}", "x\n".repeat(100_000));
    for (name, bytes, expected) in [
        ("in.csv", &b"a,b\n1,2\n3,\"4\n5,6\n"[..], "line 3 opens a quote that is never closed"),
        ("in.csv", endless.as_bytes(), "line 2: one row (is a quote left open?) passed the limit result_bytes"),
        ("in.csv", b"https://a.test,1\nhttps://b.test,2\n", "line 1 holds an address where the header should be"),
        ("in.csv", b"a\0,\0b\0\n\0", "--encoding utf-16le"),
        ("in.json", b"[{\"a\": 1},\n{\"a\": ]", "not valid JSON: expected value at line 2"),
        ("in.xls", b"\xD0\xCF\x11\xE0", "save it as .xlsx"),
        ("in.xlsx", b"PK\x03\x04", "not a whole XLSX workbook"),
    ] {
        let refusal = refusal(name, bytes);
        assert!(refusal.contains(expected), "{refusal}");
    }
    let legacy = InputFile { encoding: Some("windows-1252".into()), ..InputFile::default() };
    assert_eq!(shown(read_as(legacy, "in.csv", b"a\ncaf\xe9\n").unwrap()), json!([{ "a": "café" }]));
}

#[test]
fn json_is_told_by_its_content() {
    let expected = json!([{ "n": 1 }, { "url": "a.test" }]);
    for text in [
        "[{\"n\": 1}, \"a.test\"]",
        "[\n{\"n\": 1},\n{\"url\": \"a.test\"}\n]\n",
        "{\"n\": 1}\r\n{\"url\": \"a.test\"}",
        "{\n  \"n\": 1\n}\n{\n  \"url\": \"a.test\"\n}",
    ] {
        for name in ["in", "in.json", "in.jsonl"] {
            assert_eq!(rows(name, text), expected, "{name}: {text:?}");
        }
    }
}

#[test]
fn a_sheet_gives_its_cells_as_text() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Empty").unwrap();
    let sheet = workbook.add_worksheet().set_name("Shops").unwrap();
    sheet.write(0, 1, "Our shops").unwrap().write_row(2, 1, ["zip", "ean", "sum", "opened", "open"]).unwrap();
    sheet.write_with_format(3, 1, 1234, &Format::new().set_num_format("00000")).unwrap();
    sheet.write_row(3, 2, [4006381333931.0, 0.1 + 0.2]).unwrap().write(3, 5, true).unwrap();
    let day = ExcelDateTime::from_ymd(2024, 2, 1).unwrap();
    sheet.write_with_format(3, 4, day, &Format::new().set_num_format("dd/mm/yyyy")).unwrap();
    workbook.add_worksheet().set_name("More").unwrap().write_column(0, 0, ["a.test", "b.test"]).unwrap();
    let bytes = workbook.save_to_buffer().unwrap();

    let kept = read_as(InputFile::default(), "in.xlsx", &bytes).unwrap();
    assert!(kept.notes[0].contains("`Shops`") && kept.notes[1].contains("line 3"), "{:?}", kept.notes);
    let shop = json!({ "zip": "01234", "ean": "4006381333931", "sum": "0.3", "opened": "2024-02-01", "open": "TRUE" });
    assert_eq!(shown(kept), json!([shop]));
    let more = InputFile { sheet: Some("more".into()), ..InputFile::default() };
    assert_eq!(shown(read_as(more, "in.xlsx", &bytes).unwrap()), json!([{ "url": "a.test" }, { "url": "b.test" }]));

    workbook.add_worksheet().write_column(0, 0, ["URL", "c.test"]).unwrap();
    assert_eq!(rows("in.xlsx", workbook.save_to_buffer().unwrap()), json!([{ "url": "c.test" }]));
}

#[test]
fn a_template_is_filled_with_text_that_stays_text() {
    let fill = |template: &str, row: Value| {
        let mut input: Input = serde_json::from_value(row).unwrap();
        let shape = RowShape { url: Some(template.into()), ..RowShape::default() };
        shape.seed(&mut input).map_or_else(|defect| defect, |()| input["url"].as_str().unwrap().to_owned())
    };
    assert_eq!(
        fill("https://a.test/{{ Item no }}?q={{q}}", json!({ "item no": "a/b é", "q": "" })),
        "https://a.test/a%2Fb%20%C3%A9?q="
    );
    assert_eq!(
        fill("{{site}}/about?n={{n}}", json!({ "site": " a.test", "n": [1, 2] })),
        "https://a.test/about?n=1%2C2"
    );
    assert_eq!(fill("https://a.test/{{sku}}", json!({ "sku": "" })), "Missing URL template parameter: sku");
    assert!(fill("https://a.test/item/{{sku}}/", json!({ "sku": ".." })).contains("would change the URL's path"));
}

#[test]
fn only_an_origin_that_is_typed_out_is_allowed() {
    for (template, expected) in [
        ("http://127.0.0.1:3000", Some("http://127.0.0.1:3000")),
        ("localhost:3000/{{path}}", Some("http://localhost:3000")),
        ("http://127.0.0.1:{{port}}/", None),
        ("http://localhost{{rest}}", None),
        ("{{url}}", None),
    ] {
        let origin = RowShape { url: Some(template.into()), ..RowShape::default() }.typed_origin();
        assert_eq!(origin.map(|url| url.origin().ascii_serialization()).as_deref(), expected, "{template}");
    }
    for text in ["", "1.50", "42", "ada@a.test", "mailto:ada", "about:blank", "two words.test", "/a.test"] {
        assert_eq!(with_scheme(text), text);
    }
}

#[test]
fn long_ids_stay_whole_and_a_column_of_numbers_keeps_its_first_row() {
    let line = r#"{"id":1234567890123456789,"deep":[-123456789012345678901234],"n":9007199254740991,"x":1.5e300}"#;
    let expected = json!([{ "id": "1234567890123456789", "deep": ["-123456789012345678901234"], "n": 9007199254740991u64, "x": 1.5e300 }]);
    assert_eq!(rows("in.jsonl", line), expected);
    assert_eq!(rows("in.json", format!("[{line}]")), expected);
    for name in ["in.csv", "in.txt"] {
        assert_eq!(
            rows(name, "4006381333931\n0012\n"),
            json!([{ "column_1": "4006381333931" }, { "column_1": "0012" }])
        );
    }
}

#[test]
fn a_sitemap_gives_its_pages_and_other_markup_is_refused() {
    let sitemap = "<?xml version=\"1.0\"?>\n<urlset xmlns=\"http://www.sitemaps.org/schemas/sitemap/0.9\">\n\
                   <url><loc> https://a.test/?a=1&amp;b=2 </loc></url>\n<url><loc><![CDATA[https://a.test/c]]></loc></url></urlset>";
    for name in ["sitemap.xml", "sitemap.csv", "sitemap"] {
        let urls: Vec<_> = rows(name, sitemap).as_array().unwrap().iter().map(|row| row["url"].clone()).collect();
        assert_eq!(urls, ["https://a.test/?a=1&b=2", "https://a.test/c"], "{name}");
    }
    assert!(
        refusal("in.xml", "<sitemapindex><sitemap><loc>https://a.test/1.xml</loc></sitemap></sitemapindex>")
            .contains("index")
    );
    assert!(refusal("in.csv", "<!DOCTYPE html>\n<html><body>a,b\n1,2").contains("sitemap"));
}

#[test]
fn a_workbook_gives_links_merged_cells_and_an_error_for_a_formula_with_no_value() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["shop", "url"]).unwrap().merge_range(1, 0, 3, 0, "Oak", &Format::new()).unwrap();
    sheet.write_url_with_text(1, 1, "https://a.test/lamp#top", "Copper lamp").unwrap();
    sheet.write(2, 1, "https://a.test/plain").unwrap();
    sheet.write_formula(3, 1, "B3&\"/2\"").unwrap();
    let found = rows("in.xlsx", workbook.save_to_buffer().unwrap());
    assert_eq!(found[0], json!({ "shop": "Oak", "url": "https://a.test/lamp#top" }));
    assert_eq!(found[1], json!({ "shop": "Oak", "url": "https://a.test/plain" }));
    assert!(found[2].as_str().is_some_and(|defect| defect.contains("formula") && defect.contains("`url`")), "{found}");
}

#[test]
fn a_table_that_we_wrote_reads_back_as_it_was() {
    let texts = ["=1+1", "-20%", "-$5.00", "'=quoted", "'tis", "+44 20", " padded ", "a,\"b\"\nc", "007", "@home"];
    let written: Vec<_> = texts.iter().map(|text| json!({ "-name": text, "n": "1" })).collect();
    let folder = tempfile::tempdir().unwrap();
    for name in ["out.csv", "out.tsv", "out.xlsx"] {
        let output = crate::Output::to(&folder.path().join(name)).unwrap();
        output.write_rows(&written).unwrap();
        assert_eq!(rows(name, std::fs::read(output.path.unwrap()).unwrap()), json!(written), "{name}");
    }
}
