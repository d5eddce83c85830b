//! What a release has stored opens whole.

use serde_json::{Value, json};

use crate::harness::{Case, Client};

const ADMIN_KEY: &str = "tw_HyTHyX0gq5VMDibO9-YCWtl_5biODabWlhJTiHYSgE4";
const USER_KEY: &str = "tw_y2U07QwjdU-G7WVPuPTeBJCW5aNDwbNX0xupa9SVM_A";

/// Version 0.1.0 wrote the file, which is never made again. Its `crawl` was killed during the page `c`.
fn stored_by_release() -> Case {
    let case = Case::new().env("SHOP_KEY", "another-one");
    case.file("data/store.db", include_bytes!("data/store-2.db"));
    case
}

#[test]
fn the_runs_of_schema_2_are_listed_exported_and_resumed() {
    let case = stored_by_release();
    let runs = case.cli(&["runs", "--json"]).expect_code(0);
    assert_eq!(runs.field("name"), json!(["double v2", "crawl", "prices"]));
    assert_eq!(runs.field("status"), json!(["finished", "stopped", "finished"]));
    let prices = case.cli(&["export", "prices", "-o", "-"]).expect_code(0).outcomes();
    assert_eq!(prices, json!([{ "page": "a", "price": 5 }, "SCRIPT_ERROR", { "page": "c", "price": 5 }]));

    // `c` enqueues `a` again, which the crawl has seen.
    case.cli(&["resume", "crawl", "-o", "out.csv", "--columns", "page,keyLength"]).expect_code(0);
    assert_eq!(case.read("out.csv"), "\u{feff}page,keyLength\na,18\nb,18\nc,11\nd,11\n");
}

#[test]
fn the_keys_services_and_calls_of_schema_2_are_served() {
    let case = stored_by_release();
    let (_server, api) = case.serve(&[]);
    let [admin, user] = [ADMIN_KEY, USER_KEY].map(|key| Client::new(&api.origin).with("x-api-key", key));
    let versions = admin.get("/api/v1/services/double/versions").expect(200);
    let scripts = versions["versions"].as_array().unwrap().iter().map(|version| version["service"]["script"].clone());
    assert_eq!(Value::from_iter(scripts), json!(["return input.n * 2", "return input.n"]));
    assert_eq!(user.get("/api/v1/jobs").expect(200)["jobs"][0]["result"], 8);
    assert_eq!(user.call("double", json!({ "n": 21 }))["result"], 42);
}
