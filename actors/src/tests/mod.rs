mod fake_browser;
mod harness;

use std::{sync::atomic::Ordering, time::Duration};

use serde_json::{Value, json};
use tabwarden_protocol::{Cause, Code, SessionOwner, SessionScope, wire::GuestFrame};
use tokio::time::{Instant, sleep};

use self::{
    fake_browser::NEVER_ENDS,
    harness::{Script, settle, with_actors},
};
use crate::pool::Reading;

const PAGE: &str = "http://127.0.0.1/a";

impl Script {
    async fn open_kept_tab(&mut self) -> Value {
        self.call("tabs.open", json!({ "url": PAGE, "keep": true })).await.unwrap()["id"].take()
    }

    async fn sign_in(&mut self) {
        self.call("tabs.navigate", json!({ "url": PAGE })).await.unwrap();
        self.call("context.cookies", json!({ "set": [{ "name": "sid", "value": "1", "url": PAGE }] })).await.unwrap();
    }

    async fn cookie_count(&mut self) -> usize {
        self.call("tabs.navigate", json!({ "url": PAGE })).await.unwrap();
        self.call("context.cookies", json!({})).await.unwrap().as_array().unwrap().len()
    }
}

#[test]
fn a_call_that_passes_its_deadline_is_stopped_and_the_tab_goes_on() {
    with_actors(async |actors| {
        let mut script = actors.start(SessionScope::Fresh).await;
        script.call("tabs.navigate", json!({ "url": PAGE })).await.unwrap();
        let began = Instant::now();
        assert_eq!(script.call("eval", json!({ "code": NEVER_ENDS, "timeoutMs": 7000 })).await, Err(Code::SYS_TIMEOUT));
        assert_eq!(began.elapsed().as_secs(), 7);
        assert_eq!(script.call("eval", json!({ "code": "next" })).await, Ok(PAGE.into()));
        assert_eq!(actors.page_log()[1..], ["tab 1: never ends", "tab 1: stopped", "tab 1: next"]);
        script.finish().await;
    });
}

#[test]
fn an_abandoned_call_is_stopped_and_still_gets_its_one_reply() {
    with_actors(async |actors| {
        let mut script = actors.start(SessionScope::Fresh).await;
        script.call("tabs.navigate", json!({ "url": PAGE })).await.unwrap();
        let id = script.send("eval", json!({ "code": NEVER_ENDS })).await;
        script.write(&GuestFrame::Abandon { id }).await;
        assert_eq!(script.next_reply().await, Some(Err(Code::SYS_ABORTED)));
        assert_eq!(actors.page_log().last().unwrap(), "tab 1: stopped");
        script.finish().await;
    });
}

#[test]
fn a_timeout_a_cancellation_a_crash_and_a_lost_browser_each_end_the_attempt_and_its_call() {
    with_actors(async |actors| {
        let waiting = async || {
            let mut script = actors.start_with(|attempt| attempt.timeout = Some(Duration::from_secs(5))).await;
            script.call("tabs.navigate", json!({ "url": PAGE })).await.unwrap();
            script.send("eval", json!({ "code": NEVER_ENDS })).await;
            script
        };
        assert_eq!(waiting().await.fault().await.code, Code::JOB_TIMEOUT);
        let cancelled = waiting().await;
        cancelled.cancel.cancel();
        assert_eq!(cancelled.fault().await.cause, Cause::Cancelled);
        assert_eq!(waiting().await.crash().await.code, Code::GUEST_CRASHED);
        let orphaned = waiting().await;
        actors.browsers.kill();
        assert_eq!(orphaned.fault().await.cause, Cause::Lost);
        settle().await;
        assert_eq!(actors.page_log().iter().filter(|line| line.ends_with("stopped")).count(), 4);
    });
}

#[test]
fn no_call_reaches_a_tab_that_another_execution_holds() {
    with_actors(async |actors| {
        let run = SessionOwner::default();
        let mut holder = actors.start(SessionScope::Shared(run.reference())).await;
        let mut other = actors.start(SessionScope::Shared(run.reference())).await;
        let tab = holder.open_kept_tab().await;
        actors.page_log();
        for (op, params) in [
            ("eval", json!({ "tabId": tab, "code": "intrude" })),
            ("tabs.navigate", json!({ "tabId": tab, "url": PAGE })),
            ("tabs.reload", json!({ "tabId": tab })),
            ("tabs.focus", json!({ "tabId": tab })),
            ("tabs.close", json!({ "tabId": tab })),
        ] {
            assert_eq!(other.call(op, params).await, Err(Code::TAB_LEASED), "{op}");
        }
        assert_eq!(actors.page_log(), [""; 0]);
        assert_eq!(holder.call("eval", json!({ "tabId": tab, "code": "mine" })).await, Ok(PAGE.into()));
        holder.finish().await;
        other.finish().await;
    });
}

#[test]
fn a_lease_passes_to_the_next_in_line_once_the_holders_calls_have_stopped() {
    with_actors(async |actors| {
        let run = SessionOwner::default();
        let start = async || actors.start(SessionScope::Shared(run.reference())).await;
        let (mut holder, mut impatient, mut patient) = (start().await, start().await, start().await);
        let tab = holder.open_kept_tab().await;
        holder.send("eval", json!({ "tabId": tab, "code": NEVER_ENDS })).await;
        impatient.send("tabs.acquire", json!({ "tabId": tab, "timeoutMs": 1000 })).await;
        patient.send("tabs.acquire", json!({ "tabId": tab })).await;
        assert_eq!(actors.snapshot().await.sessions[0].tabs[0].waiters.len(), 2);
        assert_eq!(impatient.next_reply().await, Some(Err(Code::TAB_LEASED)));
        assert_eq!(actors.snapshot().await.sessions[0].tabs[0].waiters.len(), 1);

        holder.crash().await;
        assert_eq!(patient.next_reply().await.unwrap().unwrap()["id"], tab);
        patient.call("eval", json!({ "tabId": tab, "code": "mine" })).await.unwrap();
        assert_eq!(actors.page_log()[2..], ["tab 1: stopped", "tab 1: vacated", "tab 1: mine"]);
        patient.finish().await;
        impatient.finish().await;
        let tab = &actors.snapshot().await.sessions[0].tabs[0];
        assert_eq!((tab.holder, tab.waiters.len()), (None, 0));
    });
}

#[test]
fn a_session_lasts_as_long_as_its_owner_and_its_running_attempts() {
    with_actors(async |actors| {
        let (run, other_run) = (SessionOwner::default(), SessionOwner::default());
        let mut first = actors.start(SessionScope::Shared(run.reference())).await;
        first.sign_in().await;
        first.finish().await;
        sleep(Duration::from_secs(120)).await;
        for scope in [SessionScope::Shared(other_run.reference()), SessionScope::Fresh] {
            let mut stranger = actors.start(scope).await;
            assert_eq!(stranger.cookie_count().await, 0);
            stranger.finish().await;
        }
        let mut last = actors.start(SessionScope::Shared(run.reference())).await;
        drop((run, other_run));
        assert_eq!(actors.snapshot().await.sessions.len(), 1);
        assert_eq!(last.cookie_count().await, 1);
        last.finish().await;
    });
}

#[test]
fn a_wiped_session_gives_the_next_job_no_cookie() {
    with_actors(async |actors| {
        let run = SessionOwner::default();
        let mut first = actors.start(SessionScope::Wiped(run.reference())).await;
        first.sign_in().await;
        first.finish().await;
        let mut second = actors.start(SessionScope::Wiped(run.reference())).await;
        assert_eq!(second.cookie_count().await, 0);
        assert_eq!(actors.snapshot().await.sessions.len(), 1);
        second.finish().await;
    });
}

#[test]
fn a_shared_session_outlives_its_browser_with_its_cookies() {
    with_actors(async |actors| {
        let run = SessionOwner::default();
        let mut first = actors.start(SessionScope::Shared(run.reference())).await;
        first.sign_in().await;
        first.finish().await;
        actors.browsers.kill();
        for alone in [true, false] {
            let mut later = actors
                .start_with(|attempt| (attempt.session, attempt.alone) = (SessionScope::Shared(run.reference()), alone))
                .await;
            assert_eq!(later.cookie_count().await, 1);
            later.finish().await;
        }
        assert_eq!(actors.browsers.contexts_made(), 3);
    });
}

#[test]
fn a_kept_session_keeps_its_page_and_says_when_it_has_lost_it() {
    with_actors(async |actors| {
        let caller = SessionOwner::default();
        let start = async || actors.start(SessionScope::Kept(caller.reference())).await;
        let mut first = start().await;
        first.sign_in().await;
        first.finish().await;
        let mut second = start().await;
        assert_eq!(second.call("eval", json!({ "code": "where" })).await, Ok(PAGE.into()));
        second.finish().await;

        actors.browsers.kill();
        settle().await;
        assert!(caller.is_lost());
        for _ in 0..2 {
            let fault = start().await.refusal().await;
            assert!(fault.code == Code::SESSION_LOST && fault.message.contains("open a new session"), "{fault}");
        }
    });
}

#[test]
fn the_pool_goes_on_measuring_after_a_reading_has_failed() {
    with_actors(async |actors| {
        let no_memory = Reading { cores: 2, load: 0.5, free_bytes: 0, browser_bytes: Default::default() };
        actors.readings.lock().extend([None, None, Some(no_memory)]);
        sleep(Duration::from_secs(5)).await;
        assert_eq!(actors.capacity.load(Ordering::Relaxed), 1);
    });
}
