//! A crawl during which the supervisor, its browsers, renderers and workers are killed at random.

use std::{collections::BTreeMap, thread::sleep, time::Duration};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, Process, Reply, Site, descendants, kill, processes, until};

const PAGES: u64 = 150;
const ROUNDS: u64 = 6;

/// It hides every error that it can, so a loss that reached it would show as a wrong row.
const CRAWL: &str = "try {
        const { text } = await sys.fetch({ url: input.url });
        const found = new DOMParser().parseFromString(text, 'text/html');
        await enqueue([...found.querySelectorAll('a')].map(link => link.getAttribute('href')));
        const n = Number(found.querySelector('h1').textContent);
        return { n, square: Number(n % 3 ? found.querySelector('p').textContent : await $extract('p')) };
    } catch { return {}; }";

/// `CHAOS_SEED` picks other victims and moments.
#[test]
fn every_row_is_there_once_and_right_whatever_died() {
    let seed = std::env::var("CHAOS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let site = Site::new(|request| {
        let n: u64 = request.path[1..].parse().unwrap_or(0);
        let links = [2 * n + 1, 2 * n + 2, n / 2, n * 7].map(|to| format!("<a href='/{}#from{n}'></a>", to % PAGES));
        Reply::html(format!("<h1>{n}</h1><p>{}</p>{}", n * n, links.concat()))
    });
    let case = Case::new();
    let victims: [fn(&Process) -> bool; 3] = [Process::is_browser, Process::is_renderer, Process::is_guest];
    let (mut printed, mut seen) = (Vec::new(), Vec::new());

    for round in 0..ROUNDS {
        let running = match round {
            0 => case.start_run(CRAWL, &["--url", &site.url("/0"), "-j4", "--retries", "20"]),
            _ => case.start(&["resume"]),
        };
        for turn in 0..=victims.len() {
            let (before, more) = (site.hits().len(), random.usize(1..5));
            until("the crawl to go on", || site.hits().len() >= before + more || running.stderr().contains("Run "));
            sleep(Duration::from_micros(random.u64(..20_000)));
            let family = descendants(running.id());
            let kind = victims[random.usize(..victims.len())];
            match random.choice(family.iter().filter(|process| kind(process)).collect::<Vec<_>>()) {
                _ if turn == victims.len() => running.signal(Signal::KILL),
                Some(victim) => kill(victim.id, Signal::KILL),
                None => {}
            }
            seen.extend(family);
        }
        let finished = running.finish();
        assert_eq!(finished.code, None, "seed {seed}: the run ended by itself: {}", finished.stderr);
        // The supervisor may have died in the middle of a line.
        printed.extend(finished.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()));
    }
    printed.extend(case.cli(&["resume"]).expect_code(0).records());

    let records = case.cli(&["export"]).records();
    let by_url: BTreeMap<_, _> =
        records.iter().map(|record| (record["input"]["url"].as_str().unwrap(), record)).collect();
    assert_eq!((records.len(), by_url.len()), (PAGES as usize, PAGES as usize), "seed {seed}");
    for (url, record) in by_url {
        let n: u64 = url.rsplit('/').next().unwrap().split('#').next().unwrap().parse().unwrap();
        assert_eq!(record["result"], json!({ "n": n, "square": n * n }), "seed {seed}: {record}");
        let copies: Vec<_> = printed.iter().filter(|other| other["index"] == record["index"]).collect();
        assert!(copies.is_empty() || copies == [record], "seed {seed}: {record} was printed as {copies:?}");
    }
    let mut numbers: Vec<_> = records.iter().map(|record| record["result"]["n"].as_u64().unwrap()).collect();
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(0..PAGES), "seed {seed}");
    assert!(records.iter().filter(|record| record["attempts"] != 1).count() >= ROUNDS as usize, "seed {seed}");
    until("every child to end", || {
        !processes().iter().any(|live| seen.iter().any(|old| (old.id, &old.command) == (live.id, &live.command)))
    });
    assert!(case.leftovers().is_empty(), "seed {seed}: {:?}", case.leftovers());
}
