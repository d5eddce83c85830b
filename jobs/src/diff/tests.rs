use rusqlite::params;
use serde_json::{Value, json};

use super::*;
use crate::{Masker, NewMonitor, Source, fixture::spec};

/// `page` is its input. Its result is `FAILS` if it fails.
struct Job {
    page: &'static str,
    result: Value,
    is_found: bool,
    enqueues: bool,
}

const FAILS: &str = "fails";

fn job(page: &'static str, result: impl Into<Value>) -> Job {
    Job { page, result: result.into(), is_found: false, enqueues: false }
}

fn list(page: &'static str, result: impl Into<Value>) -> Job {
    Job { enqueues: true, ..job(page, result) }
}

fn found(page: &'static str, result: impl Into<Value>) -> Job {
    Job { is_found: true, ..job(page, result) }
}

/// Rows from words such as `a5`: the sku `a`, at the price 5.
fn rows(words: &str) -> Value {
    words.split_whitespace().map(|word| json!({ "sku": word[..1], "price": word[1..] })).collect()
}

fn by_sku() -> DiffOptions {
    DiffOptions { key: vec!["sku".into()], ..DiffOptions::default() }
}

struct Folder(Store, #[expect(dead_code, reason = "it is removed when dropped")] tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self(Store::open(folder.path()).unwrap(), folder)
    }

    fn run(&mut self, jobs: &[Job]) -> Run {
        let (store, spec, masker) = (&mut self.0, spec(json!({})), Masker::default());
        let inputs = jobs.iter().map(|job| tabwarden_protocol::json::to_json(&json!({ "page": job.page }))).collect();
        let owned = store.create_run(&spec, None, &masker).unwrap();
        let run = store.load(owned, &spec, Source::Rows(inputs), &masker).unwrap().0.run;
        for (index, Job { result, is_found, enqueues, .. }) in jobs.iter().enumerate() {
            let (status, result) =
                if result == FAILS { ("failed", None) } else { ("completed", Some(result.to_string())) };
            let insert = "INSERT INTO outcomes (run, idx, status, attempts, finished_ms, enqueued, result) VALUES (?, ?, ?, 1, 0, ?, ?)";
            store.db.execute(insert, params![run.key, index, status, *enqueues && result.is_some(), result]).unwrap();
            store
                .db
                .execute("UPDATE jobs SET depth = ?3 WHERE run = ?1 AND idx = ?2", params![run.key, index, is_found])
                .unwrap();
        }
        run
    }

    /// The changes that a monitor tells of in one turn.
    fn turn(&mut self, jobs: &[Job]) -> String {
        let (name, owner, folder, definition, is_paused, due_ms, starts_afresh) = Default::default();
        let new =
            NewMonitor { name, owner, folder, definition, is_paused, due_ms, is_rescheduled: true, starts_afresh };
        let (key, run) = (self.0.save_monitor(&new).unwrap().key, self.run(jobs));
        let (monitor, turn) = self.0.take_turn(key, |_| 0).unwrap().unwrap();
        let (comparison, mut told) =
            (Comparison::with_baseline(&self.0, &monitor, &run, by_sku(), false).unwrap(), None);
        let keep = |end: crate::TurnEnd| told.replace(end.described.join("; ")).map_or_else(Vec::new, |_| Vec::new());
        self.0.end_turn(&turn, None, Some((&comparison, &[])), keep).unwrap();
        told.unwrap()
    }
}

fn diff_with(old: &[Job], new: &[Job], options: DiffOptions) -> String {
    let mut folder = Folder::new();
    let (old, new, mut said) = (folder.run(old), folder.run(new), Vec::new());
    let tell = |change: &Change<'_>| {
        said.push(change.describe(&[]));
        Ok(())
    };
    match Comparison::of_runs(&folder.0, &old, &new, options).and_then(|comparison| comparison.each_change(tell)) {
        Ok(()) => said.join("; "),
        Err(error) => error.to_string(),
    }
}

fn diff(old: &[Job], new: &[Job]) -> String {
    diff_with(old, new, by_sku())
}

#[test]
fn a_row_that_only_moves_or_is_spelt_otherwise_is_no_change() {
    let old =
        [job("1", json!([{ "sku": 7, "price": 5, "tags": { "a": 1, "b": 2 }, "note": null }])), job("2", rows("b1"))];
    let new = [job("1", rows("b1")), job("2", json!({ "sku": "7", "tags": { "b": 2, "a": 1 }, "price": "5" }))];
    assert_eq!(diff(&old, &new), "");
}

#[test]
fn the_rows_of_a_job_that_failed_or_was_not_reached_are_unknown_on_either_side() {
    let (whole, broken) = ([job("1", rows("a1 b1")), job("2", rows("c1"))], [job("1", rows("a2")), job("2", FAILS)]);
    assert_eq!(diff(&whole, &broken), "a price 1 → 2; b removed; c unknown");
    assert_eq!(diff(&broken, &whole), "a price 2 → 1; b added; c unknown");
    assert_eq!(diff(&whole, &whole[..1]), "c unknown");
    assert_eq!(diff(&whole[..1], &whole), "c added");
}

#[test]
fn a_job_that_is_suddenly_empty_is_doubted_unless_that_is_allowed() {
    let old = || [job("1", json!({ "shop": "S", "items": rows("a1") }))];
    for nothing in [Value::Null, json!([]), json!({ "shop": "S", "items": [] }), json!({ "sku": "a", "price": null })] {
        assert_eq!(diff(&old(), &[job("1", nothing)]), "a unknown");
    }
    assert_eq!(diff_with(&old(), &[job("1", json!([]))], DiffOptions { allows_empty: true, ..by_sku() }), "a removed");
    assert_eq!(diff(&[job("1", json!([]))], &old()), "a added");
}

#[test]
fn a_page_that_is_no_longer_linked_is_gone_only_if_every_list_was_read() {
    let old = || [list("index", Value::Null), found("a", rows("a1")), found("b", rows("b1"))];
    assert_eq!(diff(&old(), &old()[..2]), "b removed");
    assert_eq!(diff(&old(), &[list("index", FAILS)]), "a unknown; b unknown");
    assert_eq!(diff(&old(), &[job("index", Value::Null)]), "a unknown; b unknown");
    assert_eq!(diff(&old(), &[list("index", Value::Null), found("a", rows("a1")), found("next", FAILS)]), "b unknown");
    assert_eq!(diff(&[list("index", FAILS)], &old()), "a unknown; b unknown");
}

#[test]
fn a_key_that_does_not_tell_rows_apart_is_an_error_that_names_it() {
    let good = || [job("1", rows("a1"))];
    assert!(
        diff(&good(), &[job("1", rows("a1")), job("2", rows("a2"))])
            .starts_with(r#"two rows have the key {"sku":"a"}"#)
    );
    assert!(diff(&good(), &[job("1", json!([{ "sku": "a", "price": 1 }, { "price": 2 }]))]).contains("has no sku"));
    let mistyped = DiffOptions { watch: vec!["prize".into()], ..by_sku() };
    assert_eq!(
        diff_with(&good(), &good(), mistyped),
        "no row has the column `prize`; the columns are page, sku, price"
    );
    assert_eq!(diff_with(&good(), &[job("1", rows("a2"))], DiffOptions::default()), "1 price 1 → 2");
}

#[test]
fn a_monitor_compares_each_row_with_its_last_good_value() {
    let mut folder = Folder::new();
    assert_eq!(folder.turn(&[job("1", rows("a1 b1")), job("2", FAILS)]), "");
    assert_eq!(folder.turn(&[job("1", rows("a1 b1")), job("2", rows("c1 d1"))]), "");
    assert_eq!(folder.turn(&[job("1", FAILS), job("2", json!([]))]), "");
    // `b` may have moved to the page that failed.
    assert_eq!(folder.turn(&[job("1", rows("a2")), job("2", FAILS)]), "a price 1 → 2");
    assert_eq!(folder.turn(&[job("1", rows("a2")), job("2", rows("c3 d1 e1"))]), "c price 1 → 3; e added; b removed");
    assert_eq!(folder.turn(&[job("1", rows("a2")), job("2", rows("c3 d1 e1"))]), "");
}

#[test]
fn a_column_that_is_suddenly_blank_is_doubted_and_a_renamed_one_is_named() {
    let both = |one: Value, other: Value| {
        [job("1", json!([{ "sku": "a", "price": one, "stock": 1 }, { "sku": "b", "price": other, "stock": 1 }]))]
    };
    let old = both(json!(1), json!(2));
    assert_eq!(diff(&old, &both(Value::Null, json!(""))), "a unknown; b unknown");
    assert_eq!(diff(&old, &both(Value::Null, json!(2))), "a price 1 → nothing");
    assert_eq!(
        diff(&old, &[job("1", json!([{ "id": "a" }, { "id": "b" }]))]),
        "no row has the column `sku`; the columns are page, id"
    );
}

#[test]
fn a_long_value_is_told_where_it_differs() {
    let long = |town: &str| [job("1", rows(&format!("a{}{town}", "x".repeat(90))))];
    assert_eq!(diff(&long("Berlin"), &long("Madrid")), format!("a price …{0}Berlin → …{0}Madrid", "x".repeat(20)));
}

#[test]
fn a_monitor_forgets_the_rows_of_an_input_that_is_no_longer_given() {
    let mut folder = Folder::new();
    folder.turn(&[job("1", rows("a1")), job("2", rows("b1"))]);
    assert_eq!(folder.turn(&[job("1", rows("a2"))]), "a price 1 → 2");
    assert_eq!(folder.turn(&[job("1", rows("a2"))]), "");
}
