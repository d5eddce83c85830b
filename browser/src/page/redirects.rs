//! A route's changes to a request's headers, kept for its next hop. Chromium applies them to one hop alone.

use std::collections::VecDeque;

use tabwarden_config::Header;
use tabwarden_protocol::syscall::Headers;

/// Nothing tells us that a request has ended, so the oldest are forgotten: some ten thousand requests later.
const MAX_BYTES: usize = 4 << 20;
const ENTRY_BYTES: usize = 256;
const BODY_HEADERS: [&str; 4] = ["content-encoding", "content-language", "content-location", "content-type"];

/// Headers to set, or with `None` to remove.
#[derive(Default)]
pub(super) struct HeaderChanges(Vec<(String, Option<String>)>);

impl HeaderChanges {
    pub fn between(before: &Headers, after: &Headers) -> Self {
        fn value_in<'a>(headers: &'a Headers, name: &str) -> Option<&'a String> {
            headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value)
        }
        let removed = before.keys().filter(|name| value_in(after, name).is_none()).map(|name| (name.clone(), None));
        let set = after.iter().filter(|(name, value)| value_in(before, name) != Some(value));
        Self(removed.chain(set.map(|(name, value)| (name.clone(), Some(value.clone())))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply_to(&self, headers: &mut Headers) {
        for (name, value) in &self.0 {
            headers.retain(|other, _| !other.eq_ignore_ascii_case(name));
            headers.extend(value.clone().map(|value| (name.clone(), value)));
        }
    }

    fn stop_setting(&mut self, unwanted: impl Fn(&str) -> bool) {
        self.0.retain(|(name, value)| value.is_none() || !unwanted(name));
    }
}

/// One request of a chain of redirects.
pub(super) struct Hop {
    pub id: String,
    pub origin: String,
    pub method: String,
    pub changes: HeaderChanges,
}

impl Hop {
    fn bytes(&self) -> usize {
        let changes = self.changes.0.iter().map(|(name, value)| name.len() + value.as_ref().map_or(0, String::len));
        ENTRY_BYTES + self.origin.len() + self.method.len() + changes.sum::<usize>()
    }
}

#[derive(Default)]
pub(crate) struct Redirects {
    hops: VecDeque<Hop>,
    bytes: usize,
}

impl Redirects {
    pub(super) fn remember(&mut self, hop: Hop) {
        if hop.changes.is_empty() {
            return;
        }
        self.bytes += hop.bytes();
        self.hops.push_back(hop);
        while self.bytes > MAX_BYTES
            && let Some(oldest) = self.hops.pop_front()
        {
            self.bytes -= oldest.bytes();
        }
    }

    /// The changes that the hop after `previous` inherits. Credentials stay with their origin.
    pub(super) fn follow(&mut self, previous: &str, origin: &str, method: &str) -> HeaderChanges {
        let found = self.hops.iter().rposition(|hop| hop.id == previous).and_then(|at| self.hops.remove(at));
        let Some(mut hop) = found else { return HeaderChanges::default() };
        self.bytes -= hop.bytes();
        if hop.origin != origin {
            hop.changes.stop_setting(|name| Header { name: name.to_owned(), value: String::new() }.sounds_secret());
        }
        if hop.method != method {
            hop.changes.stop_setting(|name| BODY_HEADERS.iter().any(|other| other.eq_ignore_ascii_case(name)));
        }
        hop.changes
    }
}
