//! Who holds and who waits for each tab of a session, as a pure state machine. The Lease actors share one, since a
//! deadlock is a cycle through several tabs.

use std::collections::{HashMap, HashSet, VecDeque};

use tabwarden_protocol::syscall::TabId;

use crate::call::ExecutionId;

/// Names one tenure. A command that carries an older one is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    Granted(Token),
    AlreadyHeld(Token),
    Queued,
    Refused,
    WouldDeadlock,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum LeaseState {
    #[default]
    Free,
    Held(ExecutionId, Token),
    /// The last holder's traces are being removed.
    Cleaning,
}

#[derive(Default)]
struct Entry {
    tenure: LeaseState,
    queue: VecDeque<ExecutionId>,
}

#[derive(Default)]
pub struct Ledger {
    tabs: HashMap<TabId, Entry>,
    last_token: u64,
}

impl Ledger {
    /// Without `queues`, an execution waits only for cleaning, never for another execution.
    pub fn request(&mut self, tab: TabId, who: ExecutionId, queues: bool) -> Grant {
        let entry = self.tabs.entry(tab).or_default();
        match entry.tenure {
            LeaseState::Free => return Grant::Granted(self.grant(tab, who)),
            LeaseState::Held(holder, token) if holder == who => return Grant::AlreadyHeld(token),
            _ => {}
        }
        let queued = entry.queue.contains(&who);
        let blockers: Vec<_> = entry.blockers_of(who).collect();
        if !queues && !blockers.is_empty() {
            return Grant::Refused;
        }
        if !queued {
            if self.any_waits_for(blockers, who) {
                return Grant::WouldDeadlock;
            }
            self.tabs.entry(tab).or_default().queue.push_back(who);
        }
        Grant::Queued
    }

    fn any_waits_for(&self, mut from: Vec<ExecutionId>, who: ExecutionId) -> bool {
        let mut seen = HashSet::new();
        while let Some(next) = from.pop() {
            if next == who {
                return true;
            }
            if seen.insert(next) {
                let awaited = self.tabs.values().filter(|entry| entry.queue.contains(&next));
                from.extend(awaited.flat_map(|entry| entry.blockers_of(next)));
            }
        }
        false
    }

    fn grant(&mut self, tab: TabId, who: ExecutionId) -> Token {
        self.last_token += 1;
        let token = Token(self.last_token);
        self.tabs.entry(tab).or_default().tenure = LeaseState::Held(who, token);
        token
    }

    pub fn withdraw(&mut self, tab: TabId, who: ExecutionId) {
        if let Some(entry) = self.tabs.get_mut(&tab) {
            entry.queue.retain(|waiter| *waiter != who);
        }
    }

    /// Whether `who` held the tab, which then needs cleaning.
    pub fn release(&mut self, tab: TabId, who: ExecutionId) -> bool {
        let held = self.holder(tab).is_some_and(|(holder, _)| holder == who);
        if held {
            self.tabs.entry(tab).or_default().tenure = LeaseState::Cleaning;
        }
        held
    }

    /// Passes a cleaned tab to the first in its queue.
    pub fn cleaned(&mut self, tab: TabId) -> Option<(ExecutionId, Token)> {
        let entry = self.tabs.get_mut(&tab).filter(|entry| entry.tenure == LeaseState::Cleaning)?;
        entry.tenure = LeaseState::Free;
        let next = entry.queue.pop_front()?;
        Some((next, self.grant(tab, next)))
    }

    pub fn holder(&self, tab: TabId) -> Option<(ExecutionId, Token)> {
        match self.tabs.get(&tab)?.tenure {
            LeaseState::Held(who, token) => Some((who, token)),
            _ => None,
        }
    }

    pub fn waiters(&self, tab: TabId) -> Vec<ExecutionId> {
        self.tabs.get(&tab).map(|entry| entry.queue.iter().copied().collect()).unwrap_or_default()
    }

    pub fn forget(&mut self, tab: TabId) {
        self.tabs.remove(&tab);
    }
}

impl Entry {
    /// Those who will have the tab before `who` does.
    fn blockers_of(&self, who: ExecutionId) -> impl Iterator<Item = ExecutionId> {
        let holder = if let LeaseState::Held(holder, _) = self.tenure { Some(holder) } else { None };
        holder.into_iter().chain(self.queue.iter().copied().take_while(move |waiter| *waiter != who))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    const TABS: u32 = 3;
    const EXECUTIONS: u64 = 4;

    /// What the answers alone imply, kept without looking inside the ledger.
    #[derive(Default)]
    struct Observer {
        holders: HashMap<TabId, ExecutionId>,
        queues: HashMap<TabId, Vec<ExecutionId>>,
        tokens: Vec<Token>,
    }

    impl Observer {
        fn granted(&mut self, tab: TabId, who: ExecutionId, token: Token) {
            assert_eq!(self.holders.insert(tab, who), None, "two owners");
            assert!(!self.tokens.contains(&token), "a token came twice");
            self.tokens.push(token);
            let queue = self.queues.entry(tab).or_default();
            assert!(queue.is_empty() || queue.remove(0) == who, "the queue was jumped");
        }

        fn release(&mut self, ledger: &mut Ledger, tab: TabId, who: ExecutionId) {
            let held = self.holders.get(&tab) == Some(&who);
            assert_eq!(ledger.release(tab, who), held);
            if held {
                self.holders.remove(&tab);
                assert_eq!(ledger.holder(tab), None, "a stale token would pass");
            }
        }

        fn clean(&mut self, ledger: &mut Ledger, tab: TabId) {
            if let Some((who, token)) = ledger.cleaned(tab) {
                self.granted(tab, who, token);
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_tab_has_one_owner_serves_in_order_and_ends_free(steps in vec((0..6, 0..TABS, 0..EXECUTIONS), 0..80)) {
            let (mut ledger, mut seen) = (Ledger::default(), Observer::default());
            for (action, tab, who) in steps {
                let tab = TabId(tab);
                match action {
                    0..=2 => match ledger.request(tab, who, action > 0) {
                        Grant::Granted(token) => seen.granted(tab, who, token),
                        Grant::AlreadyHeld(_) => prop_assert_eq!(seen.holders.get(&tab), Some(&who)),
                        Grant::Queued => {
                            prop_assert!(action > 0 || !seen.holders.contains_key(&tab));
                            let queue = seen.queues.entry(tab).or_default();
                            if !queue.contains(&who) {
                                queue.push(who);
                            }
                        }
                        Grant::Refused => prop_assert_eq!(action, 0),
                        Grant::WouldDeadlock => prop_assert!(seen.queues.values().any(|queue| !queue.is_empty())),
                    },
                    3 => {
                        ledger.withdraw(tab, who);
                        seen.queues.entry(tab).or_default().retain(|waiter| *waiter != who);
                    }
                    4 => seen.release(&mut ledger, tab, who),
                    _ => seen.clean(&mut ledger, tab),
                }
            }
            // Only an execution that waits for nothing can end, so a deadlock would leave something held.
            for _ in 0..=EXECUTIONS * u64::from(TABS) {
                for who in 0..EXECUTIONS {
                    let waits = seen.queues.values().any(|queue| queue.contains(&who));
                    for tab in (0..TABS).map(TabId) {
                        if !waits {
                            seen.release(&mut ledger, tab, who);
                        }
                        seen.clean(&mut ledger, tab);
                    }
                }
            }
            for tab in (0..TABS).map(TabId) {
                prop_assert!(matches!(ledger.request(tab, EXECUTIONS, false), Grant::Granted(_)));
            }
        }
    }

    #[test]
    fn a_wait_that_closes_a_cycle_is_refused() {
        let mut ledger = Ledger::default();
        for n in 0..3 {
            ledger.request(TabId(n), n.into(), false);
        }
        assert_eq!(ledger.request(TabId(1), 0, true), Grant::Queued);
        assert_eq!(ledger.request(TabId(2), 1, true), Grant::Queued);
        assert_eq!(ledger.request(TabId(0), 2, true), Grant::WouldDeadlock);
        ledger.withdraw(TabId(1), 0);
        assert_eq!(ledger.request(TabId(0), 2, true), Grant::Queued);
    }
}
