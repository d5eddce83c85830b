//! The guide's examples, run as it prints them against the demo site.

use std::fs;

use serde_json::Value;

use crate::harness::{Case, until};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PRINTED_ORIGIN: &str = "http://127.0.0.1:8700";

/// The language and the text of each code block.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

#[test]
fn each_example_is_its_file_and_gives_what_the_guide_says() {
    let case = Case::new();
    let site = case.start(&["demo", "--serve", "--port", "0"]);
    until("the demo site", || !site.stdout().is_empty());
    let origin = site.stdout();

    let guide = fs::read_to_string(format!("{ROOT}/docs/guide.md")).unwrap();
    let mut examples = 0;
    for window in blocks(&guide).windows(3) {
        let [("js" | "ts", script), ("sh", command), ("json", printed)] = window else { continue };
        let command = command.replace(PRINTED_ORIGIN, origin.trim());
        let in_repository = |word: &str| word.replace("examples/", &format!("{ROOT}/examples/"));
        let words: Vec<_> = command.split_whitespace().skip(1).map(in_repository).collect();
        assert_eq!(&fs::read_to_string(&words[1]).unwrap(), script);

        let records = case.cli(&words.iter().map(String::as_str).collect::<Vec<_>>()).records();
        let shown = |record: &Value| record[if record["error"].is_null() { "result" } else { "error" }].clone();
        let expected: Vec<Value> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(records.iter().map(shown).collect::<Vec<_>>(), expected, "{command}");
        examples += 1;
    }
    assert_eq!(examples, guide.matches("tabwarden run examples/").count());
}
