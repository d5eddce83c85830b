use serde_json::json;

use super::*;
use crate::{
    InputFile, Masker,
    fixture::{Fixture, spec},
};

/// Each scan and sort that a statement may make. Only `failures_by_host`, which runs once, reads all of a run's jobs.
const SCANS_AND_SORTS: &[(&str, &str)] = &[
    ("causes", "USE TEMP B-TREE FOR ORDER BY"),
    ("count_claimed", "SCAN (subquery-1)"),
    ("count_monitors", "SCAN monitors USING COVERING INDEX sqlite_autoindex_monitors_1"),
    ("count_ready_of_host", "SCAN (subquery-1)"),
    ("count_services", "SCAN services"),
    ("due_monitors", "SCAN monitors"),
    ("due_monitors", "SCAN turns USING COVERING INDEX turns_open"),
    ("due_monitors", "USE TEMP B-TREE FOR ORDER BY"),
    ("expire_notices", "SCAN notices"),
    ("failures_by_host", "USE TEMP B-TREE FOR GROUP BY"),
    ("find_run", "SCAN runs"),
    ("find_run", "USE TEMP B-TREE FOR ORDER BY"),
    ("keys", "SCAN keys USING INDEX sqlite_autoindex_keys_1"),
    ("latest_completed", "SCAN (subquery-1)"),
    ("monitor_gauges", "SCAN monitors"),
    ("monitors", "SCAN monitors USING INDEX sqlite_autoindex_monitors_1"),
    ("namesakes", "SCAN runs"),
    ("notices_in_line", "SCAN own"),
    ("notices_in_line", "USE TEMP B-TREE FOR ORDER BY"),
    ("orphaned_turns", "SCAN turns"),
    ("queue_position", "SCAN (subquery-1)"),
    ("runs", "SCAN runs"),
    ("runs_with_queue", "SCAN queued"),
    ("runs_with_queue", "SCAN queued"),
    ("service_by_id", "SCAN services"),
    ("service_by_label", "SCAN services"),
    ("service_by_label", "USE TEMP B-TREE FOR ORDER BY"),
    ("services", "SCAN services USING INDEX sqlite_autoindex_services_1"),
    ("trim_notices", "USE TEMP B-TREE FOR ORDER BY"),
    ("unfinished_served", "USE TEMP B-TREE FOR ORDER BY"),
];

#[test]
fn every_statement_fits_the_schema_and_scans_and_sorts_only_where_it_is_meant_to() {
    let store = Fixture::new(json!({}), [json!({})]);
    let (store, mut found) = (store.store(), Vec::new());
    // Those of a comparison are for a database of its own, all of which they read.
    for (name, text) in sql::STATEMENTS.iter().filter(|(name, _)| !name.starts_with("diff_")) {
        let plan = store.db.prepare(&format!("EXPLAIN QUERY PLAN {}", text.trim()));
        let mut plan = plan.unwrap_or_else(|error| panic!("{name}: {error}"));
        let steps = plan.raw_query().mapped(|row| row.get::<_, String>("detail")).map(Result::unwrap);
        let is_dear = |step: &String| ["SCAN", "TEMP B-TREE", "AUTOMATIC"].iter().any(|word| step.contains(word));
        found.extend(steps.filter(is_dear).map(|step| (*name, step)));
    }
    found.sort();
    assert_eq!(Vec::from_iter(found.iter().map(|(name, step)| (*name, step.as_str()))), SCANS_AND_SORTS);
}

#[test]
fn a_store_is_migrated_whole_or_not_at_all_and_never_downgraded() {
    let fixture = Fixture::new(json!({}), [json!({})]);
    let with = |later: &[&str]| Store::open_with(&fixture.path("data"), &[MIGRATIONS, later].concat());
    assert!(with(&["CREATE TABLE notes (text TEXT)", "nonsense"]).is_err());
    assert_eq!(fixture.records().len(), 1);
    assert_eq!(with(&["CREATE TABLE notes (text TEXT)"]).unwrap().runs().unwrap().len(), 1);
    assert!(with(&[]).err().unwrap().to_string().contains("from a newer tabwarden"));
}

#[test]
fn a_run_has_one_owner_at_a_time() {
    let fixture = Fixture::new(json!({}), [json!({})]);
    let (store, rival) = (fixture.store(), fixture.store());
    let owned = store.own(&fixture.run).unwrap();
    assert!(rival.own(&fixture.run).err().unwrap().to_string().contains("running in another process"));
    assert_eq!(rival.state(&fixture.run), RunState::Running);
    drop(owned);
    assert_eq!(rival.state(&fixture.run), RunState::Stopped);
}

#[test]
fn pruning_gives_back_the_room_of_that_run_alone() {
    let fixture = Fixture::new(json!({}), (0..6000).map(|n| json!({ "n": n, "text": "x".repeat(200) })));
    let mut store = fixture.store();
    let other = store.create_run(&fixture.spec, Some("other"), &Masker::default()).unwrap();
    store.load(other, &fixture.spec, Source::Lone, &Masker::default()).unwrap();
    store.prune(store.own(&fixture.run).unwrap()).unwrap();
    assert_eq!(Vec::from_iter(store.runs().unwrap().iter().map(|run| run.counts.total)), [1]);
    drop(store);
    assert!(fixture.path("data/store.db").metadata().unwrap().len() < 200_000);
}

#[test]
fn a_run_whose_input_cannot_be_read_is_not_kept() {
    let folder = tempfile::tempdir().unwrap();
    let (mut store, spec) = (Store::open(folder.path()).unwrap(), spec(json!({})));
    let owned = store.create_run(&spec, None, &Masker::default()).unwrap();
    let missing = InputFile { path: folder.path().join("missing.csv"), ..InputFile::default() };
    assert!(store.load(owned, &spec, Source::File(&missing), &Masker::default()).is_err());
    assert!(store.runs().unwrap().is_empty());
}
