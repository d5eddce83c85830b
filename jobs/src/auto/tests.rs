use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicU64, Ordering},
};

use serde_json::{Value, json};
use tabwarden_protocol::{
    Attempt, Cause, Code, Fault, Input, JobRecord, JobStatus, Outcome,
    PageEngine::{self, Chromium, Html, Lightpanda},
    PageKind,
};
use tokio::sync::mpsc;

use crate::{
    Secrets,
    fixture::Fixture,
    runner::scripted::{drive, drive_to, failing, pages, returning},
};

const WITH_SCRIPT: &str = "<p class=price></p><script src=/app.js></script>";

fn run_of(count: u64) -> Fixture {
    Fixture::new(json!({ "engine": "auto", "retries": 0 }), pages(count))
}

fn row(attempt: &Attempt) -> u64 {
    attempt.input["n"].as_u64().unwrap()
}

/// The outcome of reading `value` from a page with this markup.
fn read_from(markup: &str, attempt: &Attempt, value: Value) -> Outcome {
    let mut kind = PageKind::default();
    kind.add_page(&attempt.url().unwrap().parse().unwrap(), markup);
    let page_kind = (attempt.engine != Chromium).then_some(kind);
    Outcome { engine: Some(attempt.engine), page_kind, was_answered: true, ..returning(value) }
}

fn read(attempt: &Attempt, value: Value) -> Outcome {
    read_from(WITH_SCRIPT, attempt, value)
}

fn price(n: u64) -> Value {
    json!({ "price": n + 1 })
}

fn result(record: &JobRecord) -> Value {
    serde_json::from_str(record.result.as_ref().unwrap().get()).unwrap()
}

/// Checks every row, and counts those of `engine`.
#[track_caller]
fn right_rows_of(engine: PageEngine, fixture: &Fixture) -> usize {
    let records = fixture.records();
    for record in &records {
        assert_eq!(result(record), price(record.input["n"].as_u64().unwrap()), "row {}", record.index);
    }
    records.iter().filter(|record| record.engine == Some(engine)).count()
}

fn attempts_in(engine: PageEngine, attempts: &[Attempt]) -> usize {
    attempts.iter().filter(|attempt| attempt.engine == engine).count()
}

fn linking_to(rows: impl IntoIterator<Item = u64>, outcome: Outcome) -> Outcome {
    let input = |n| serde_json::from_value::<Input>(json!({ "url": format!("https://a.test/{n}"), "n": n })).unwrap();
    Outcome { enqueued: rows.into_iter().map(input).map(Input::into).collect(), ..outcome }
}

#[tokio::test]
async fn proofs_of_an_engine_that_agrees_become_rare() {
    let fixture = run_of(900);
    let (_, attempts) = drive(&fixture, |attempt| read(attempt, price(row(attempt)))).await;
    assert!(right_rows_of(Html, &fixture) > 890);
    assert!((2..10).contains(&attempts_in(Chromium, &attempts)));
    assert!(attempts.iter().all(|attempt| attempt.is_trial));
}

#[tokio::test]
async fn an_engine_that_differs_hands_over_to_the_next() {
    let fixture = run_of(60);
    drive(&fixture, |attempt| read(attempt, price(if attempt.engine == Html { 999 } else { row(attempt) }))).await;
    assert!(right_rows_of(Lightpanda, &fixture) > 50);
}

#[tokio::test]
async fn a_change_at_any_row_gives_no_wrong_record() {
    for first_changed in [1, 19, 22, 101, 250, 299] {
        let fixture = run_of(300);
        drive(&fixture, move |attempt| {
            let is_wrong = attempt.engine != Chromium && row(attempt) >= first_changed;
            read(attempt, price(if is_wrong { 999 } else { row(attempt) }))
        })
        .await;
        assert!(right_rows_of(Chromium, &fixture) as u64 >= 300 - first_changed);
    }
}

#[tokio::test]
async fn a_rare_page_is_noticed_by_its_script_its_markup_or_what_it_lacks() {
    for (markup, wrong) in [
        (format!("{WITH_SCRIPT}<script>sale()</script>"), price(999)),
        (format!("{WITH_SCRIPT}<b data-sale></b>"), price(999)),
        (WITH_SCRIPT.to_owned(), json!({ "price": null, "name": "Tea" })),
    ] {
        let fixture = run_of(300);
        drive(&fixture, move |attempt| match row(attempt) {
            150 => read_from(&markup, attempt, if attempt.engine == Html { wrong.clone() } else { price(150) }),
            n => read(attempt, price(n)),
        })
        .await;
        assert!(right_rows_of(Html, &fixture) > 50);
    }
}

#[tokio::test]
async fn a_field_is_left_out_only_if_it_varies_in_both_engines() {
    for varies_in_html in [true, false] {
        let (fixture, clock) = (run_of(60), AtomicU64::new(1));
        drive(&fixture, move |attempt| {
            let varies = varies_in_html || attempt.engine != Html;
            let time = if varies { clock.fetch_add(1, Ordering::Relaxed) } else { 999 };
            read(attempt, json!({ "n": row(attempt) + 1, "time": time }))
        })
        .await;
        let in_html = fixture.records().iter().filter(|record| record.engine == Some(Html)).count();
        assert_eq!(in_html > 0, varies_in_html);
    }
}

#[tokio::test]
async fn neither_a_network_fault_nor_an_empty_result_proves_anything() {
    let fixture = run_of(40);
    drive(&fixture, |attempt| match (attempt.engine, attempt.is_trial) {
        (Chromium, true) => failing(Code::NAVIGATION_FAILED, Cause::Transient { retry_after: None }),
        _ => read(attempt, price(row(attempt))),
    })
    .await;
    assert_eq!(right_rows_of(Chromium, &fixture), 40);

    let fixture = run_of(40);
    drive(&fixture, |attempt| read(attempt, json!({ "items": [], "count": 0 }))).await;
    assert!(fixture.records().iter().all(|record| record.engine == Some(Chromium)));
}

#[tokio::test]
async fn a_job_that_acts_does_so_once_and_its_kind_stops_trying() {
    let fixture = run_of(200);
    let (_, attempts) = drive(&fixture, |attempt| match attempt.is_trial {
        true => Outcome { fault: Some(Fault::trial_would_act("a click")), ..read(attempt, Value::Null) },
        false => read(attempt, price(row(attempt))),
    })
    .await;
    assert_eq!(right_rows_of(Chromium, &fixture), 200);
    let trials = attempts.iter().filter(|attempt| attempt.is_trial).count();
    assert!(attempts.len() - trials == 200 && trials < 20, "{trials} of {}", attempts.len());
}

#[tokio::test]
async fn a_few_jobs_and_a_slow_pace_use_chromium_alone() {
    let slow = Fixture::new(json!({ "engine": "auto", "delay": "1s", "max-jobs": 1 }), pages(1));
    for fixture in [run_of(9), slow] {
        let (_, attempts) = drive(&fixture, |attempt| read(attempt, price(row(attempt)))).await;
        assert!(!attempts.is_empty() && attempts.iter().all(|it| it.engine == Chromium && !it.is_trial));
    }
}

#[tokio::test]
async fn links_of_a_result_that_fails_its_proof_are_never_reported() {
    let (fixture, (records, mut reader)) = (run_of(60), mpsc::channel(1000));
    let answer = |attempt: &Attempt| {
        let n = row(attempt);
        let link = n + if attempt.engine != Chromium && n >= 30 { 2000 } else { 1000 };
        linking_to((n < 1000).then_some(link), read(attempt, price(n)))
    };
    let (_, attempts) = drive_to(records, &fixture, Secrets::new(), |_| {}, answer).await;
    assert!(attempts.iter().any(|attempt| row(attempt) >= 2000), "no provisional link was followed");
    let mut reported = Vec::from_iter(std::iter::from_fn(|| reader.try_recv().ok()?.input["n"].as_u64()));
    reported.sort_unstable();
    assert_eq!(reported, Vec::from_iter((0..60).chain(1000..1060)));
    right_rows_of(Chromium, &fixture);
    assert_eq!(fixture.records().len(), 120);
}

#[tokio::test]
async fn max_jobs_holds_for_links_that_are_followed_early() {
    let fixture = Fixture::new(json!({ "engine": "auto", "max-jobs": 50 }), pages(12));
    drive(&fixture, |attempt| {
        let n = row(attempt);
        linking_to([2 * n + 12, 2 * n + 13], read(attempt, price(n)))
    })
    .await;
    assert!(right_rows_of(Html, &fixture) > 0);
    assert_eq!(fixture.records().len(), 50);
}

#[tokio::test]
async fn a_run_that_stops_keeps_no_result_that_was_not_proved() {
    let fixture = run_of(90);
    let answer = |attempt: &Attempt| {
        let is_wrong = attempt.engine != Chromium && row(attempt) >= 40;
        read(attempt, price(if is_wrong { 999 } else { row(attempt) }))
    };
    drive(&fixture, move |attempt| match attempt.engine == Chromium && row(attempt) >= 40 {
        true => failing(Code::BROWSER_UNAVAILABLE, Cause::Fatal),
        false => answer(attempt),
    })
    .await;
    let later = BTreeSet::from_iter(fixture.records()[40..].iter().map(|record| record.status == JobStatus::Queued));
    assert_eq!(later, [true].into());
    drive(&fixture, answer).await;
    assert!(right_rows_of(Chromium, &fixture) >= 50);
}
