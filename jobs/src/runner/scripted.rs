//! Drives a run whose attempts a function answers, for tests.

use std::sync::Mutex;

use serde_json::{Value, json};
use tabwarden_protocol::{Cause, Code, Outcome, Pending, json::to_json};

use super::*;
use crate::fixture::Fixture;

/// Answers each attempt with a function, and keeps them all.
struct Scripted<F> {
    answer: F,
    attempts: Arc<Mutex<Vec<Attempt>>>,
}

impl<F: Fn(&Attempt) -> Outcome + Send + Sync + 'static> Executor for Scripted<F> {
    fn execute(&self, attempt: Attempt, _: CancellationToken) -> Pending<'_, Outcome> {
        self.attempts.lock().unwrap().push(attempt.clone());
        Box::pin(async move {
            tokio::task::yield_now().await;
            (self.answer)(&attempt)
        })
    }

    fn forget(&self, _: &str) {}

    fn capacity(&self) -> usize {
        3
    }
}

pub async fn drive_to(
    records: mpsc::Sender<JobRecord>,
    fixture: &Fixture,
    secrets: Secrets,
    adjust: impl FnOnce(&mut RunOptions),
    answer: impl Fn(&Attempt) -> Outcome + Send + Sync + 'static,
) -> (RunOutcome, Vec<Attempt>) {
    let attempts = Arc::default();
    let executor = Scripted { answer, attempts: Arc::clone(&attempts) };
    let observers = Observers { records, counts: watch::Sender::default(), notes: mpsc::channel(1).0 };
    let (batch, mut queue) = (Batch::prepare(fixture.spec.clone(), secrets).unwrap(), fixture.queue());
    let (mut options, _) = RunOptions::new(Arc::new(executor), CancellationToken::new());
    adjust(&mut options);
    let ending = batch.drive(&fixture.run.id, fixture.path("artifacts"), &mut queue, observers, options).await;
    queue.close().unwrap();
    (ending.unwrap(), std::mem::take(&mut attempts.lock().unwrap()))
}

pub async fn drive(
    fixture: &Fixture,
    answer: impl Fn(&Attempt) -> Outcome + Send + Sync + 'static,
) -> (RunOutcome, Vec<Attempt>) {
    let (records, _reader) = mpsc::channel(1000);
    drive_to(records, fixture, Secrets::new(), |_| {}, answer).await
}

pub fn pages(count: u64) -> impl Iterator<Item = Value> {
    (0..count).map(|n| json!({ "url": format!("https://a.test/{n}"), "n": n }))
}

pub fn returning(value: Value) -> Outcome {
    Outcome { result: Some(to_json(&value)), ..Outcome::default() }
}

pub fn failing(code: Code, cause: Cause) -> Outcome {
    Fault::new(code, "it broke").caused_by(cause).into()
}
