use serde_json::json;
use tabwarden_protocol::{Cause, Code, Cookie, JobStatus, Outcome, Program, SessionOwner, StorageState};

use super::{scripted::*, *};
use crate::{
    Masker,
    fixture::{Fixture, spec},
};

fn endings(fixture: &Fixture) -> Vec<(JobStatus, u32)> {
    fixture.records().iter().map(|record| (record.status, record.attempts)).collect()
}

#[tokio::test]
async fn retries_follow_the_cause_and_never_the_code() {
    let fixture = Fixture::new(json!({ "retries": 1 }), pages(5));
    let (_, attempts) = drive(&fixture, |attempt| match (attempt.input["n"].as_u64().unwrap(), attempt.number) {
        (0, _) => failing(Code::BROWSER_LOST, Cause::Permanent),
        (1, _) | (2, 1) => failing(Code::FETCH_FAILED, Cause::Transient { retry_after: None }),
        (3, _) => failing(Code::BROWSER_LOST, Cause::Lost),
        (4, _) => panic!("a fault of the engine"),
        _ => returning(json!(1)),
    })
    .await;
    use JobStatus::*;
    assert_eq!(endings(&fixture), [(Failed, 1), (Failed, 2), (Completed, 2), (Failed, 4), (Failed, 1)]);
    let poisoned = attempts.iter().filter(|attempt| attempt.input["n"] == 3);
    assert_eq!(Vec::from_iter(poisoned.map(|attempt| attempt.alone)), [false, false, true, true]);
}

#[tokio::test]
async fn a_fatal_fault_stops_the_run_and_fails_no_row() {
    let fixture = Fixture::new(json!({ "retries": 0 }), pages(9));
    let (ending, _) = drive(&fixture, |_| failing(Code::BROWSER_UNAVAILABLE, Cause::Fatal)).await;
    assert!(matches!(ending, RunOutcome::Halted(fault) if fault.code == Code::BROWSER_UNAVAILABLE));
    assert!(fixture.records().iter().all(|record| record.status == JobStatus::Queued));
    assert_eq!(drive(&fixture, |_| returning(json!(1))).await.0, RunOutcome::Finished);
    assert!(fixture.records().iter().all(|record| record.status == JobStatus::Completed));
}

#[tokio::test]
async fn a_reader_who_takes_nothing_pauses_admission_and_one_who_leaves_stops_the_run() {
    let fixture = Fixture::new(json!({}), pages(500));
    let (records, reader) = mpsc::channel(2);
    let leave = async {
        while reader.len() < 2 {
            tokio::task::yield_now().await;
        }
        for _ in 0..20_000 {
            tokio::task::yield_now().await;
        }
        drop(reader);
    };
    let ((ending, attempts), ()) =
        tokio::join!(drive_to(records, &fixture, Secrets::new(), |_| {}, |_| returning(json!(1))), leave);
    assert_eq!(ending, RunOutcome::ReaderGone);
    assert!(attempts.len() <= 9, "{} jobs started", attempts.len());
}

#[tokio::test]
async fn a_retry_takes_the_next_proxy_and_knows_when_it_is_the_last() {
    let fixture = Fixture::new(json!({ "proxy": ["one.test:1", "two.test:2"], "retries": 2 }), pages(1));
    let (_, attempts) = drive(&fixture, |_| failing(Code::BLOCKED, Cause::Transient { retry_after: None })).await;
    let told = attempts.iter().map(|Attempt { identity, is_last, .. }| {
        (identity.proxy.as_ref().unwrap().port().unwrap(), identity.has_other_proxies, *is_last)
    });
    assert_eq!(Vec::from_iter(told), [(1, true, false), (2, true, false), (1, true, true)]);
}

#[tokio::test]
async fn a_missing_required_field_fails_the_job_and_its_enqueues() {
    let fixture = Fixture::new(json!({ "require": ["name", "price"], "jobs": 1 }), pages(5));
    drive(&fixture, |attempt| {
        let enqueuing =
            |n: u64, outcome| Outcome { enqueued: vec![Input::from_iter([("n".into(), n.into())]).into()], ..outcome };
        match attempt.input["n"].as_u64().unwrap() {
            1 => enqueuing(8, returning(json!([{ "name": "a", "price": 1 }, { "name": " ", "price": 2 }]))),
            2 => returning(json!([])),
            3 => enqueuing(9, returning(json!({}))),
            4 => returning(json!({ "price": 1, "items": [{ "name": "a" }] })),
            _ => returning(json!({ "name": "a", "price": 0 })),
        }
    })
    .await;
    let records = fixture.records();
    let errors: Vec<_> =
        records.iter().map(|record| record.error.as_deref().and_then(|text| text.split(';').next())).collect();
    let (in_a_row, in_all) = ("missing [name] in row 2 of 2", "missing [name, price] as the result is empty");
    assert_eq!(errors, [None, Some(in_a_row), Some(in_all), None, None, None]);
    assert_eq!(records[5].input["n"], 9);
}

fn with_setup(rows: u64) -> Fixture {
    let spec = RunSpec { setup: Some(Arc::new(Program::script("in.js", ""))), ..spec(json!({ "retries": 0 })) };
    Fixture::with(spec, pages(rows), &Masker::default())
}

/// A site whose sign-ins are numbered from 1, and that takes those for which `admits` holds.
fn login_wall(admits: impl Fn(u64, u64) -> bool) -> impl Fn(&Attempt) -> Outcome {
    let sign_ins = std::sync::atomic::AtomicU64::new(1);
    move |attempt| {
        if attempt.capture_state {
            let value = sign_ins.fetch_add(1, std::sync::atomic::Ordering::Relaxed).to_string();
            let state = StorageState { cookies: vec![Cookie { value, ..Cookie::default() }], origins: Vec::new() };
            return Outcome { state: Some(state), ..Outcome::default() };
        }
        let sign_in = attempt.identity.state.as_ref().unwrap().cookies[0].value.parse().unwrap();
        match admits(sign_in, attempt.input["n"].as_u64().unwrap()) {
            true => returning(json!(sign_in)),
            false => failing(Code::LOGIN_REQUIRED, Cause::Permanent),
        }
    }
}

#[tokio::test]
async fn jobs_that_meet_a_login_wall_together_share_one_new_sign_in() {
    let fixture = with_setup(12);
    let (_, attempts) = drive(&fixture, login_wall(|sign_in, row| row < 6 || sign_in > 1)).await;
    assert!(fixture.records().iter().all(|record| record.status == JobStatus::Completed));
    assert_eq!(attempts.iter().filter(|attempt| attempt.capture_state).count(), 2);
}

#[tokio::test]
async fn a_sign_in_that_never_works_is_tried_twice_only() {
    let fixture = with_setup(12);
    let (_, attempts) = drive(&fixture, login_wall(|_, _| false)).await;
    assert!(fixture.records().iter().all(|record| record.error_code == Some(Code::LOGIN_REQUIRED)));
    assert_eq!(attempts.iter().filter(|attempt| attempt.capture_state).count(), 2);
}

/// Drives `fixture` as one of a server's runs, and gives how often the setup script ran.
async fn sign_ins_made(
    fixture: &Fixture,
    sign_ins: &SignIns,
    answer: impl Fn(&Attempt) -> Outcome + Send + Sync + 'static,
) -> usize {
    let (records, _reader) = mpsc::channel(1000);
    let share = |options: &mut RunOptions| options.sign_in = sign_ins.handle();
    let (_, attempts) = drive_to(records, fixture, Secrets::new(), share, answer).await;
    attempts.iter().filter(|attempt| attempt.capture_state).count()
}

#[tokio::test]
async fn runs_on_one_site_share_a_sign_in_and_another_site_gets_its_own() {
    let sign_ins = SignIns::default();
    for (url, expected) in [("https://a.test/", 1), ("https://www.a.test/", 0), ("https://b.test/", 1), ("", 0)] {
        let fixture = Fixture::with(with_setup(1).spec, [json!({ "url": url, "n": 0 })], &Masker::default());
        assert_eq!(sign_ins_made(&fixture, &sign_ins, login_wall(|_, _| true)).await, expected, "{url}");
    }
}

#[tokio::test]
async fn a_failed_sign_in_rests_longer_each_time_and_longest_if_it_was_refused() {
    for (cause, first_rest) in [(Cause::Transient { retry_after: None }, 30), (Cause::Permanent, 15 * 60)] {
        let (sign_ins, fixture) = (SignIns::default(), with_setup(2));
        for (seconds, expected) in
            [(0, 1), (first_rest * 2 / 3, 0), (first_rest / 3, 1), (first_rest, 0), (first_rest, 1)]
        {
            tokio::time::pause();
            tokio::time::advance(std::time::Duration::from_secs(seconds)).await;
            tokio::time::resume();
            let made = sign_ins_made(&fixture, &sign_ins, move |_| failing(Code::SCRIPT_ERROR, cause)).await;
            assert_eq!(made, expected, "{cause:?}, after {seconds} s more");
        }
        assert!(fixture.records().iter().all(|record| record.status == JobStatus::Queued));
    }
}

#[tokio::test]
async fn a_kept_sessions_script_runs_once_and_its_setup_runs_elsewhere() {
    for fault in [
        failing(Code::BROWSER_LOST, Cause::Lost),
        failing(Code::LOGIN_REQUIRED, Cause::Permanent),
        failing(Code::BROWSER_UNAVAILABLE, Cause::Fatal),
    ] {
        let (fixture, owner, (records, _reader)) = (with_setup(1), SessionOwner::default(), mpsc::channel(9));
        let keep = |options: &mut RunOptions| options.kept_session = Some(owner.reference());
        let answer = move |attempt: &Attempt| if attempt.capture_state { Outcome::default() } else { fault.clone() };
        let (_, attempts) = drive_to(records, &fixture, Secrets::new(), keep, answer).await;
        assert_eq!(endings(&fixture), [(JobStatus::Failed, 1)]);
        assert!(attempts.iter().all(|attempt| attempt.session.is_kept() != attempt.capture_state));
    }
}

#[tokio::test]
async fn robots_are_read_once_and_their_delay_costs_no_attempt() {
    let fixture = Fixture::new(json!({ "robots": true, "retries": 0 }), pages(4));
    let rules = "User-agent: *\nDisallow: /\n\nUser-agent: tabwarden\nDisallow: /2\nCrawl-delay: 0.01";
    let (_, attempts) = drive(&fixture, move |_| returning(json!({ "status": 200, "text": rules }))).await;
    let paths: Vec<_> = attempts.iter().map(|attempt| attempt.url().unwrap().rsplit('/').next().unwrap()).collect();
    assert_eq!(paths, ["robots.txt", "0", "1", "3"]);
    assert_eq!(fixture.records()[2].error_code, Some(Code::ROBOTS_DENIED));
    assert!(fixture.records().iter().all(|record| record.attempts == 1));

    for (status, expected) in [(404, JobStatus::Completed), (500, JobStatus::Failed)] {
        let fixture = Fixture::new(json!({ "robots": true, "retries": 0 }), pages(1));
        drive(&fixture, move |_| returning(json!({ "status": status, "text": "" }))).await;
        assert_eq!(endings(&fixture), [(expected, 1)]);
    }
}

#[tokio::test]
async fn an_enqueued_secret_is_stored_masked_and_reaches_its_job_whole() {
    let secrets = Secrets::from([("KEY".into(), "s3cr&t-4711".into())]);
    let next = "https://a.test/next?key=s3cr%26t-4711";
    let fixture = Fixture::with(spec(json!({})), pages(1), &Masker::new(&secrets));
    let (records, _reader) = mpsc::channel(9);
    let (_, attempts) = drive_to(
        records,
        &fixture,
        secrets,
        |_| {},
        move |attempt| Outcome {
            enqueued: vec![Input::from_iter([("url".into(), next.into())]).into()],
            ..returning(attempt.url().into())
        },
    )
    .await;
    assert_eq!((attempts.len(), attempts[1].url()), (2, Some(next)));
    assert_eq!(fixture.records()[1].input["url"], "https://a.test/next?key=[secret:KEY]");
    let stored = std::fs::read(fixture.path("data/store.db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("t-4711"));
}
