//! A crawl during which the supervisor, its guests, its browsers and their children are killed at random.

use std::{collections::BTreeMap, thread::sleep, time::Duration};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Case, Process, Reply, Site, descendants, kill, processes, until};

const PAGES: u64 = 150;
const ROUNDS: u64 = 6;
const KILLS_IN_A_ROUND: usize = 3;
const VICTIMS: [fn(&Process) -> bool; ROUNDS as usize] = [
    Process::is_browser,
    Process::is_renderer,
    Process::is_guest,
    |process| process.command.contains("--type=zygote"),
    |process| process.command.contains("network.mojom"),
    |process| process.command.contains("--type=gpu-process"),
];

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
    let (mut printed, mut seen) = (Vec::new(), Vec::new());

    for round in 0..ROUNDS {
        let running = match round {
            0 => case.start_run(CRAWL, &["--url", &site.url("/0"), "-j4", "--retries", "20"]),
            _ => case.start(&["resume"]),
        };
        for turn in 0..=KILLS_IN_A_ROUND {
            let (before, more) = (site.hits().len(), random.usize(1..5));
            until("the crawl to go on", || site.hits().len() >= before + more || running.stderr().contains("Run "));
            sleep(Duration::from_micros(random.u64(..20_000)));
            let family = descendants(running.id());
            let kind = VICTIMS[(round as usize + 2 * turn) % VICTIMS.len()];
            match random.choice(family.iter().filter(|process| kind(process)).collect::<Vec<_>>()) {
                _ if turn == KILLS_IN_A_ROUND => running.signal(Signal::KILL),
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

#[test]
fn no_order_is_placed_twice_whatever_died() {
    const ORDERS: usize = 60;
    let seed = std::env::var("CHAOS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let site = Site::new(|request| match &*request.method {
        "POST" => Reply::html("<h1>Thanks</h1>"),
        _ => Reply::html("<form method=post><button></button></form>"),
    });
    let orders = || Vec::from_iter(site.requests().into_iter().filter(|it| it.method == "POST").map(|it| it.path));
    let (case, script) = (Case::new(), "await page.click('button'); await sleep(100); return page.textContent('h1')");

    for round in 0..ROUNDS {
        let running = match round {
            0 => case.start_run(
                script,
                &["-i", &case.urls(&site, ORDERS), "--allow", &site.origin, "-j2", "--retries", "20"],
            ),
            _ => case.start(&["resume"]),
        };
        for victim in [Some(VICTIMS[round as usize]), None] {
            let before = orders().len();
            until("an order", || orders().len() > before);
            sleep(Duration::from_micros(random.u64(..50_000)));
            match victim {
                Some(kind) => {
                    descendants(running.id()).iter().filter(|it| kind(it)).for_each(|it| kill(it.id, Signal::KILL))
                }
                None => running.signal(Signal::KILL),
            }
        }
        running.finish();
    }
    case.cli(&["resume"]).expect_code(1);

    let orders = orders();
    for record in case.cli(&["export"]).records() {
        let placed = orders.iter().filter(|path| **path == format!("/{}", record["index"])).count();
        let says_so = record["error"].as_str().is_some_and(|error| error.contains("may have taken effect"));
        assert!(
            placed == 1 && record["result"] == "Thanks" || placed <= 1 && says_so,
            "seed {seed}: {placed} for {record}"
        );
    }
}
