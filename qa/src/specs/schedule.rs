//! Which group of tests may start, and what is left of a group when its job has ended.

use std::collections::{BTreeMap, HashSet, VecDeque};

use super::{
    outcome::{Try, TryStatus},
    plan::Test,
};

/// The places in the plan of the tests that share a job. There is at least one.
pub type Group = Vec<usize>;

pub struct Schedule {
    waiting: VecDeque<Group>,
    /// By `parallelIndex`.
    running: BTreeMap<usize, Group>,
    workers: usize,
    /// By project.
    most_at_once: Vec<usize>,
}

impl Schedule {
    pub fn new(groups: impl IntoIterator<Item = Group>, workers: usize, most_at_once: Vec<usize>) -> Self {
        Self { waiting: groups.into_iter().collect(), running: BTreeMap::new(), workers, most_at_once }
    }

    /// A group that may start now, with its `parallelIndex`.
    pub fn start(&mut self, tests: &[Test]) -> Option<(usize, Group)> {
        let slot = (0..self.workers).find(|slot| !self.running.contains_key(slot))?;
        let locks_of = |group: &'_ Group| Vec::from_iter(group.iter().flat_map(|place| &tests[*place].listed.locks));
        let held: HashSet<_> = self.running.values().flat_map(locks_of).collect();
        let may_start = |group: &Group| {
            let project = tests[group[0]].project;
            let siblings = self.running.values().filter(|other| tests[other[0]].project == project);
            siblings.count() < self.most_at_once[project] && !locks_of(group).iter().any(|lock| held.contains(lock))
        };
        let group = self.waiting.remove(self.waiting.iter().position(may_start)?)?;
        self.running.insert(slot, group.clone());
        Some((slot, group))
    }

    pub fn end(&mut self, slot: usize, rest: Group) {
        self.running.remove(&slot);
        if !rest.is_empty() {
            self.waiting.push_front(rest);
        }
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
    }
}

/// For a job that has tried the first `tried` of its tests: those that its last try has kept from running, which get a
/// try that says so, and those that a further job is to run.
pub fn what_is_left(tests: &mut [Test], group: &[usize], tried: usize) -> (Vec<usize>, Group) {
    let (done, later) = group.split_at(tried);
    let last = done.last().map(|place| &tests[*place]);
    let failure = last.and_then(|test| test.case.tries.last()).filter(|one| one.is_unexpected());
    let Some((&Try { abandons, is_final, .. }, serial)) = failure.zip(last.map(|test| test.listed.serial)) else {
        return (Vec::new(), later.to_vec());
    };
    let is_in_series = |test: &Test| serial.is_some() && test.listed.serial == serial;
    let is_abandoned = |(at, place): &(usize, &usize)| *at < abandons || is_in_series(&tests[**place]);
    let abandoned: Vec<_> = later.iter().enumerate().filter(is_abandoned).map(|(_, place)| *place).collect();
    abandoned.iter().for_each(|place| tests[*place].case.tries.push(Try::of(TryStatus::Skipped)));
    let is_left = |(at, place): &(usize, &usize)| {
        let test = &tests[**place];
        let has_retries = !is_final && test.case.tries.len() <= test.retries as usize;
        match *at >= tried {
            true => has_retries || !abandoned.contains(place),
            false => has_retries && (at + 1 == tried || is_in_series(test)),
        }
    };
    let rest = group.iter().enumerate().filter(is_left).map(|(_, place)| *place).collect();
    (abandoned, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tests(count: usize, change: impl Fn(usize, &mut Test)) -> Vec<Test> {
        let mut tests = Vec::from_iter((0..count).map(|_| Test::default()));
        tests.iter_mut().enumerate().for_each(|(at, test)| change(at, test));
        tests
    }

    #[test]
    fn a_group_waits_for_a_worker_for_its_projects_limit_and_for_its_locks() {
        let tests = tests(6, |at, test| {
            test.project = usize::from(at < 2);
            test.listed.locks.extend([2, 3].contains(&at).then(|| "database".to_owned()));
        });
        let mut schedule = Schedule::new((0..6).map(|place| vec![place]), 3, vec![9, 1]);
        let started = |schedule: &mut Schedule| Vec::from_iter(std::iter::from_fn(|| schedule.start(&tests)));
        assert_eq!(started(&mut schedule), [(0, vec![0]), (1, vec![2]), (2, vec![4])]);
        schedule.end(1, Vec::new());
        assert_eq!(started(&mut schedule), [(1, vec![3])]);
        schedule.end(2, vec![4]);
        assert_eq!(started(&mut schedule), [(2, vec![4])]);
    }

    #[test]
    fn a_failure_is_retried_with_its_whole_series_and_the_rest_go_on() {
        for (retries, serial, abandons, abandoned, rest) in [
            (0, None, 0, &[][..], &[2, 3][..]),
            (1, None, 0, &[], &[1, 2, 3]),
            (0, None, 1, &[2], &[3]),
            (1, None, 1, &[2], &[1, 2, 3]),
            (0, Some(7), 0, &[2], &[3]),
            (1, Some(7), 0, &[2], &[0, 1, 2, 3]),
        ] {
            let mut tests =
                tests(4, |at, test| (test.retries, test.listed.serial) = (retries, serial.filter(|_| at < 3)));
            tests[0].case.tries.push(Try::of(TryStatus::Passed));
            tests[1].case.tries.push(Try { abandons, ..Try::of(TryStatus::Failed) });
            assert_eq!(what_is_left(&mut tests, &[0, 1, 2, 3], 2), (abandoned.to_vec(), rest.to_vec()));
        }
    }
}
