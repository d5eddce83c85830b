use serde_json::{Value, json};
use tabwarden_protocol::{Code, JobStatus};

use super::{frontier::fingerprint, *};
use crate::fixture::{Fixture, found};

const SECOND: Duration = Duration::from_secs(1);

fn on(host: &str, count: u64) -> impl Iterator<Item = Value> {
    (0..count).map(move |n| json!({ "url": format!("https://{host}/{n}") }))
}

fn input(value: Value) -> Input {
    serde_json::from_value(value).unwrap()
}

fn completed(claim: Claim) -> Report {
    finding(claim, &[])
}

fn finding(claim: Claim, paths: &[&str]) -> Report {
    let find = |path| found(json!({ "url": format!("https://a.test/{path}") }));
    let ended = JobEnd { found: paths.iter().map(find).collect(), ..JobEnd::default() };
    Report::new(claim, Disposition::Ended(Box::new(ended)))
}

fn indexes(exchange: &Exchange) -> Vec<u64> {
    exchange.claims.iter().map(|claim| claim.index).collect()
}

#[test]
fn a_busy_host_holds_up_no_other() {
    let fixture = Fixture::new(json!({ "per_host": 2 }), on("slow.test", 25_000).chain(on("quick.test", 3)));
    let queue = fixture.queue();
    let mut claims = Vec::new();
    loop {
        let exchange = queue.exchange_at(0, Vec::new(), 6 - claims.len());
        claims.extend(exchange.claims);
        if exchange.more_in.is_none() {
            break;
        }
    }
    assert_eq!(Vec::from_iter(claims.iter().map(|claim| claim.index)), [0, 25_000, 1, 25_001]);
    assert_eq!(indexes(&queue.exchange_at(0, vec![completed(claims.remove(3))], 3)), [25_002]);
    assert_eq!(indexes(&queue.exchange_at(0, vec![completed(claims.remove(0))], 3)), [2]);
}

#[test]
fn hosts_share_the_slots_evenly_wherever_their_rows_are() {
    let fixture = Fixture::new(json!({}), on("silent.test", 60).chain(on("quick.test", 60)));
    let queue = fixture.queue();
    let mut first = queue.exchange_at(0, Vec::new(), 4);
    assert_eq!(indexes(&first), [0, 60, 1, 61]);
    assert_eq!(indexes(&queue.exchange_at(0, vec![completed(first.claims.remove(1))], 1)), [62]);
}

#[test]
fn a_host_that_keeps_failing_gets_one_job_at_a_time_until_it_answers() {
    let fixture = Fixture::new(json!({}), on("a.test", 20));
    let queue = fixture.queue();
    let failed = |claim, disposition| Report { contact: Contact::Failed, ..Report::new(claim, disposition) };
    let retried =
        |claim| failed(claim, Disposition::Again { after: SECOND, tally: Tally { retries: 1, ..Tally::default() } });
    let reports = queue.exchange_at(0, Vec::new(), 5).claims.into_iter().map(retried).collect();
    assert_eq!(indexes(&queue.exchange_at(0, reports, 5)), [0; 0]);
    let mut probe = queue.exchange_at(1001, Vec::new(), 5);
    assert_eq!((indexes(&probe), probe.claims[0].is_host_down), (vec![0], false));

    let given_up = failed(probe.claims.remove(0), Disposition::Ended(Box::default()));
    let mut probe = queue.exchange_at(1001, vec![given_up], 5);
    assert_eq!((indexes(&probe), probe.claims[0].is_host_down), (vec![1], true));
    let answered = Report { contact: Contact::Answered, ..completed(probe.claims.remove(0)) };
    let after = queue.exchange_at(1001, vec![answered], 5);
    assert_eq!((indexes(&after), after.claims[0].is_host_down), (vec![2, 3, 4, 5, 6], false));
}

#[test]
fn a_retry_puts_no_other_job_of_its_host_ahead() {
    let rows = (0..6).map(|n| json!({ "url": format!("https://host{}.test/", n % 2) }));
    let fixture = Fixture::new(json!({}), rows);
    let queue = fixture.queue();
    let claim = queue.exchange_at(0, Vec::new(), 1).claims.remove(0);
    let disposition = Disposition::Again { after: Duration::ZERO, tally: claim.tally };
    assert_eq!(indexes(&queue.exchange_at(0, vec![Report::new(claim, disposition)], 4)), [0, 1, 2, 3]);
}

#[test]
fn a_delay_counts_from_the_end_of_a_first_job_only_while_the_run_warms_up() {
    let fixture = Fixture::new(json!({ "delay": "100ms" }), on("a.test", 4).chain(on("stuck.test", 2)));
    let queue = fixture.queue();
    let first = queue.exchange_at(0, Vec::new(), 6).claims.remove(0);
    assert_eq!(indexes(&queue.exchange_at(700, vec![completed(first)], 6)), [0; 0]);
    for (now, expected) in [(800, &[][..]), (801, &[1]), (902, &[2]), (1003, &[3]), (10_000, &[]), (10_101, &[5])] {
        assert_eq!(indexes(&queue.exchange_at(now, Vec::new(), 6)), expected, "at {now}");
    }
}

#[test]
fn hosts_are_forgotten_once_they_have_rested() {
    let rows = (0..2000).map(|n| json!({ "url": format!("https://host{}.test/", n / 2) }));
    let fixture = Fixture::new(json!({ "per_host": 1, "delay": "5ms" }), rows);
    let (queue, mut reports, mut most) = (fixture.queue(), Vec::new(), 0);
    for now in 0.. {
        let exchange = queue.exchange_at(now, reports, 4);
        most = most.max(queue.remembered_hosts());
        if exchange.counts.completed == 2000 {
            break;
        }
        reports = exchange.claims.into_iter().map(completed).collect();
    }
    assert!((4..50).contains(&most), "{most} hosts at once");
}

#[test]
fn any_mix_of_hosts_and_retries_ends_each_job_once_and_politely() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let rows: Vec<_> = (0..60).map(|_| json!({ "url": format!("https://h{}.test/", random.u8(..5)) })).collect();
        let fixture = Fixture::new(json!({ "per_host": 2, "delay": "10ms" }), rows);
        let queue = fixture.queue();
        let (mut running, mut ended, mut starts) = (Vec::<Claim>::new(), Vec::new(), BTreeMap::new());
        let (mut now, mut reports) = (0, Vec::new());
        while ended.len() < 60 {
            let exchange = queue.exchange_at(now, std::mem::take(&mut reports), 5 - running.len());
            ended.extend(exchange.records.iter().map(|record| record.index));
            for claim in exchange.claims {
                let before = starts.insert(claim.job.host.clone(), now);
                assert!(before.is_none_or(|before| now >= before + 10), "seed {seed}: too soon");
                assert!(running.iter().filter(|other| other.job.host == claim.job.host).count() < 2, "seed {seed}");
                running.push(claim);
            }
            if running.is_empty() && ended.len() < 60 {
                now += exchange.more_in.expect("jobs are left, so the queue must say when").as_millis() as u64;
            } else if !running.is_empty() {
                now += random.u64(..8);
                let claim = running.swap_remove(random.usize(..running.len()));
                let again = Disposition::Again { after: Duration::from_millis(random.u64(..40)), tally: claim.tally };
                reports.push(if random.u8(..4) == 0 { Report::new(claim, again) } else { completed(claim) });
            }
        }
        ended.sort();
        assert_eq!(ended, Vec::from_iter(0..60), "seed {seed}");
    }
}

#[test]
fn retry_after_holds_the_whole_host_even_across_a_restart() {
    let fixture = Fixture::new(json!({}), on("busy.test", 2).chain(on("calm.test", 1)));
    let queue = fixture.queue();
    let claim = queue.exchange_at(0, Vec::new(), 1).claims.remove(0);
    let disposition = Disposition::Again { after: SECOND, tally: claim.tally };
    queue.exchange_at(0, vec![Report { hold: Some(600 * SECOND), ..Report::new(claim, disposition) }], 0);
    queue.close().unwrap();

    let queue = fixture.queue();
    assert_eq!(indexes(&queue.exchange_at(5_000, Vec::new(), 9)), [2]);
    assert_eq!(indexes(&queue.exchange_at(601_000, Vec::new(), 9)), [0, 1]);
}

#[test]
fn a_report_from_an_earlier_attempt_changes_nothing() {
    let fixture = Fixture::new(json!({}), on("a.test", 1));
    let stale = fixture.queue().exchange_at(0, Vec::new(), 1).claims.remove(0);
    let queue = fixture.queue();
    let latest = queue.exchange_at(0, Vec::new(), 1).claims.remove(0);
    assert_eq!((stale.attempt, latest.attempt, &stale.trace_id), (1, 2, &latest.trace_id));

    let ignored = queue.exchange_at(0, vec![finding(stale, &["never"])], 1);
    assert_eq!((ignored.records.len(), ignored.counts.total, ignored.counts.completed), (0, 1, 0));
    assert_eq!(queue.exchange_at(0, vec![completed(latest)], 1).records[0].attempts, 2);
}

#[test]
fn a_row_that_kills_every_owner_fails_alone() {
    const POISON: u64 = 1;
    let fixture = Fixture::new(json!({ "retries": 1 }), on("a.test", 4));
    let mut deaths = 0;
    'owners: loop {
        let (queue, mut reports) = (fixture.queue(), Vec::new());
        loop {
            let exchange = queue.exchange_at(0, reports, 3);
            if exchange.counts.unfinished() == 0 {
                break 'owners;
            }
            if indexes(&exchange).contains(&POISON) {
                deaths += 1;
                continue 'owners;
            }
            reports = exchange.claims.into_iter().map(completed).collect();
        }
    }
    let codes: Vec<_> = fixture.records().into_iter().map(|record| record.error_code).collect();
    assert_eq!((codes, deaths), (vec![None, Some(Code::HOST_LOST), None, None], 4));
}

#[test]
fn with_no_retries_only_a_death_fails_the_jobs_in_flight() {
    let fixture = Fixture::new(json!({ "retries": 0 }), on("a.test", 1));
    let stopped = fixture.queue();
    stopped.exchange_at(0, Vec::new(), 1);
    stopped.close().unwrap();
    assert_eq!(indexes(&fixture.queue().exchange_at(0, Vec::new(), 1)), [0]);
    assert_eq!(fixture.queue().exchange_at(0, Vec::new(), 1).records[0].status, JobStatus::Failed);
}

#[test]
fn the_frontier_takes_each_input_once_within_its_limits() {
    let fixture = Fixture::new(json!({ "max_depth": 2, "max_jobs": 5 }), on("a.test", 1));
    let step = |paths: &[&str]| {
        let queue = fixture.queue();
        let claim = queue.exchange_at(0, Vec::new(), 1).claims.remove(0);
        let counts = queue.exchange_at(0, vec![finding(claim, paths)], 0).counts;
        (counts.total, counts.left_out)
    };
    assert_eq!(step(&["0#top", "one?a=1&b=2", "one?b=2&a=1"]), (2, 0));
    assert_eq!(step(&["0", "one?a=1&b=2", "two", "second"]), (4, 0));
    assert_eq!(step(&["too-deep"]), (4, 1));

    let fixture = Fixture::new(json!({ "max_jobs": 3 }), on("a.test", 2));
    let queue = fixture.queue();
    let claim = queue.exchange_at(0, Vec::new(), 1).claims.remove(0);
    assert_eq!(indexes(&queue.exchange_at(0, vec![finding(claim, &["1", "x", "y"])], 9)), [1, 2]);
}

#[test]
fn fingerprints_tell_different_inputs_apart() {
    let print = |value| fingerprint(input(value));
    let page = print(json!({ "url": "https://a.test/?x=1", "tags": { "a": 1, "b": 2 } }));
    assert_eq!(page, print(json!({ "tags": { "b": 2, "a": 1 }, "url": "HTTPS://A.test:443?x=1&#end" })));
    assert_ne!(page, print(json!({ "url": "https://a.test/?x=2", "tags": { "a": 1, "b": 2 } })));
    assert_ne!(page, print(json!({ "url": "https://a.test/?x=1" })));
}
