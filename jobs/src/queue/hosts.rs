//! Which hosts may start a job now, and whose turn it is. It remembers only hosts that are busy, resting or passed over, so its
//! size does not follow the input's. Times are milliseconds since the epoch.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use tabwarden_config::Settings;

use super::outages::{Health, Outages};

/// At a run's start, a job may wait long for the browser, a sign-in or robots.txt, and its request would then meet
/// those of the jobs that started after it. So during this time, the delay after a host's first job counts from its end.
const WARM_UP_MS: u64 = 10_000;

#[derive(PartialEq)]
enum FirstJob {
    Ahead,
    Running,
    Over,
}

struct Host {
    running: u32,
    most_running: u32,
    is_failing: bool,
    delay: Duration,
    rests_until: u64,
    first_job: FirstJob,
    /// It may have ready jobs that the queue's scan has already passed.
    has_backlog: bool,
    is_listed: bool,
}

impl Host {
    fn rest_until(&mut self, until: u64) {
        self.rests_until = self.rests_until.max(until);
        if self.first_job == FirstJob::Running {
            self.first_job = FirstJob::Over;
        }
    }

    fn is_open(&self, now: u64) -> bool {
        self.running < (if self.is_failing { 1 } else { self.most_running }) && self.rests_until <= now
    }
}

pub(super) struct Hosts {
    settings: Settings,
    warm_at: u64,
    known: HashMap<Arc<str>, Host>,
    /// Hosts with a backlog that were open when last looked at, taking turns.
    listed: VecDeque<Arc<str>>,
    resting: BTreeSet<(u64, Arc<str>)>,
    outages: Outages,
}

impl Hosts {
    pub fn new(settings: Settings, now: u64) -> Self {
        Self {
            settings,
            warm_at: now + WARM_UP_MS,
            known: HashMap::new(),
            listed: VecDeque::new(),
            resting: BTreeSet::new(),
            outages: Outages::default(),
        }
    }

    pub fn is_open(&self, name: &str, now: u64) -> bool {
        self.known.get(name).is_none_or(|host| host.is_open(now))
    }

    /// Open, and with no job running.
    pub fn is_idle(&self, name: &str, now: u64) -> bool {
        self.known.get(name).is_none_or(|host| host.running == 0 && host.is_open(now))
    }

    pub fn is_down(&self, name: &str) -> bool {
        self.outages.health(name) == Health::Down
    }

    pub fn answered(&mut self, name: &str) {
        self.outages.answered(name);
    }

    /// `retry_at` is when the job that got no answer runs again, if it does.
    pub fn failed(&mut self, name: &str, now: u64, was_first_attempt: bool, retry_at: Option<u64>) {
        self.outages.failed(name, was_first_attempt, retry_at.is_none());
        let rests_until = retry_at.filter(|_| self.outages.health(name) != Health::Up);
        self.hold(name, now, rests_until.unwrap_or(0));
    }

    /// Gives the delay that is being kept for the host.
    pub fn started(&mut self, name: &str, now: u64) -> Duration {
        let warm_at = self.warm_at;
        self.update(name, now, |host| {
            host.running += 1;
            let warms_up = now < warm_at && !host.delay.is_zero() && host.first_job == FirstJob::Ahead;
            host.rest_until(after(if warms_up { warm_at } else { now }, host.delay));
            if warms_up {
                host.first_job = FirstJob::Running;
            }
            host.delay
        })
    }

    /// Any hold that the job brings back comes after this.
    pub fn ended(&mut self, name: &str, now: u64) {
        self.update(name, now, |host| {
            host.running = host.running.saturating_sub(1);
            if host.first_job == FirstJob::Running {
                host.first_job = FirstJob::Over;
                host.rests_until = host.rests_until.min(after(now, host.delay));
            }
        });
    }

    pub fn hold(&mut self, name: &str, now: u64, until: u64) {
        self.update(name, now, |host| host.rest_until(until));
    }

    /// Lengthens the delay, starting now, for a host that has jobs coming back.
    pub fn slow_down(&mut self, name: &str, now: u64, delay: Duration) {
        self.update(name, now, |host| {
            host.delay = host.delay.max(delay);
            host.rest_until(after(now, delay));
            host.has_backlog = true;
        });
    }

    pub fn set_backlog(&mut self, name: &str, now: u64, has_backlog: bool) {
        if self.known.get(name).is_none_or(|host| host.has_backlog != has_backlog) {
            self.update(name, now, |host| host.has_backlog = has_backlog);
        }
    }

    /// Of the open hosts with a backlog, the one with the fewest jobs running, if that is `most_running` at most. The
    /// caller must either start one of its jobs or clear its backlog.
    pub fn next_with_backlog(&mut self, now: u64, most_running: u32) -> Option<Arc<str>> {
        while self.next_wake().is_some_and(|wake| wake <= now) {
            let (_, name) = self.resting.pop_first()?;
            self.update(&name, now, |_| {});
        }
        loop {
            // Few hosts have a job running, so one with none comes early, if there is one.
            let running = |name: &Arc<str>| self.known.get(name).map_or(0, |host| host.running);
            let least_busy = || (0..self.listed.len()).min_by_key(|at| running(&self.listed[*at]));
            let position = self.listed.iter().position(|name| running(name) == 0).or_else(least_busy);
            let position = position.filter(|at| running(&self.listed[*at]) <= most_running)?;
            let name = self.listed.remove(position)?;
            let host = self.known.get_mut(&name)?;
            host.is_listed = false;
            if host.has_backlog && host.is_open(now) {
                return Some(name);
            }
            self.update(&name, now, |_| {});
        }
    }

    pub fn next_wake(&self) -> Option<u64> {
        self.resting.first().map(|(until, _)| *until)
    }

    pub fn rests_until(&self, name: &str) -> u64 {
        self.known.get(name).map_or(0, |host| host.rests_until)
    }

    #[cfg(test)]
    pub fn remembered(&self) -> usize {
        self.known.len()
    }

    /// Changes a host, and files it where its new state belongs.
    fn update<T>(&mut self, name: &str, now: u64, change: impl FnOnce(&mut Host) -> T) -> T {
        let (name, mut host) = self.known.remove_entry(name).unwrap_or_else(|| (name.into(), self.new_host(name)));
        self.resting.remove(&(host.rests_until, name.clone()));
        let changed = change(&mut host);
        host.is_failing = self.outages.health(&name) != Health::Up;
        let is_resting = host.rests_until > now;
        if is_resting {
            self.resting.insert((host.rests_until, name.clone()));
        }
        if host.has_backlog && host.is_open(now) && !host.is_listed {
            host.is_listed = true;
            self.listed.push_back(name.clone());
        }
        if is_resting || host.running > 0 || host.has_backlog || host.is_listed {
            self.known.insert(name, host);
        }
        changed
    }

    fn new_host(&self, name: &str) -> Host {
        // Jobs with no URL have no host to be polite to.
        let site = if name.is_empty() { Default::default() } else { self.settings.for_host(name) };
        Host {
            running: 0,
            most_running: site.per_host.map_or(u32::MAX, Into::into),
            is_failing: false,
            delay: site.delay.map_or(Duration::ZERO, |delay| delay.0),
            rests_until: 0,
            first_job: FirstJob::Ahead,
            has_backlog: false,
            is_listed: false,
        }
    }
}

/// A time that is at least `wait` after `now`, which is rounded down.
pub(super) fn after(now: u64, wait: Duration) -> u64 {
    if wait.is_zero() { now } else { now + wait.as_millis() as u64 + 1 }
}
