//! The parsers that scripts reach, on damaged texts. For a longer search, run the script with other `seed` and `rounds`.

use serde_json::json;

use crate::harness::Case;

#[test]
fn a_damaged_text_is_read_or_refused_with_its_cause() {
    for parser in ["xml", "css", "locator", "aria"] {
        let options = ["--set", &format!("parser={parser}"), "--set", "seed=1", "--set", "rounds=200"];
        let result = Case::new().result(include_str!("fuzz/parsers.js"), &options);
        assert_eq!(result["faults"], json!([]), "{parser}");
        assert!(result["accepted"] != 0 && result["refused"] != 0, "{parser}: {result}");
    }
}

#[test]
fn a_selector_that_is_nested_too_deeply_says_so() {
    let script = "return Promise.all([':not(', 'a[b='].map(async part => {
        try { await page.locator(part.repeat(3000)).count() } catch (error) { return /200 deep/.test(error.message) }
    }))";
    assert_eq!(Case::new().result(script, &[]), json!([true, true]));
}
