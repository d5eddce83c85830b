//! Which proxy an attempt gets. One that fails rests, for longer each time, and is then tried by one attempt.

use std::{collections::HashMap, time::Duration};

use parking_lot::Mutex;
use tabwarden_config::Proxy;
use tabwarden_protocol::{Cause, Outcome, ProxyFailure, Reason};
use tokio::time::Instant;
use url::Url;

const FIRST_REST: Duration = Duration::from_secs(30);
const LONGEST_REST: Duration = Duration::from_secs(600);
/// A page that is forbidden to everyone must not be asked for through a thousand proxies.
const MOST_TRIES_WHEN_BLOCKED: usize = 10;
const MOST_RESTS: usize = 100_000;

/// A proxy, and the host for which it rests, or none if it is down.
type Key = (Url, Option<String>);

struct Rest {
    until: Instant,
    length: Duration,
}

#[derive(Default)]
pub(super) struct ProxyRotation(Mutex<HashMap<Key, Rest>>);

fn keys(proxy: &Url, host: &str) -> [Key; 2] {
    [(proxy.clone(), None), (proxy.clone(), Some(host.to_owned()))]
}

fn is_resting(rests: &HashMap<Key, Rest>, proxy: &Url, host: &str) -> bool {
    !rests.is_empty()
        && keys(proxy, host).iter().any(|key| rests.get(key).is_some_and(|rest| rest.until > Instant::now()))
}

impl ProxyRotation {
    /// Each `turn` takes the next. If all rest, it is one that is only blocked, or else any.
    pub fn choose(&self, proxies: &[Proxy], host: &str, turn: u64) -> Option<Url> {
        let mut rests = self.0.lock();
        let all = || proxies.iter().map(|proxy| &proxy.0);
        let choices = [
            Vec::from_iter(all().filter(|proxy| !is_resting(&rests, proxy, host))),
            Vec::from_iter(all().filter(|proxy| !rests.contains_key(&((*proxy).clone(), None)))),
            Vec::from_iter(all()),
        ];
        let choices = choices.into_iter().find(|choices| !choices.is_empty())?;
        let chosen = choices[(turn % choices.len() as u64) as usize];
        // Until this attempt has shown that it works again, others leave it alone.
        for key in keys(chosen, host) {
            rests.entry(key).and_modify(|rest| rest.until = Instant::now() + rest.length);
        }
        Some(chosen.clone())
    }

    /// Takes note of how `used` did in a job's attempt `number`, and says whether the job may try another for free.
    pub fn review(&self, proxies: &[Proxy], host: &str, used: &Url, number: u32, outcome: &Outcome) -> bool {
        let (mut rests, [everywhere, for_host]) = (self.0.lock(), keys(used, host));
        let fault = outcome.fault.as_ref();
        let is_blocked = fault.is_some_and(|fault| {
            let is_transient = matches!(fault.cause, Cause::Transient { .. });
            fault.reason == Some(Reason::Forbidden) || is_transient && outcome.proxy_failure.is_some()
        });
        let (key, most_tries) = match outcome.proxy_failure {
            Some(ProxyFailure::Down) => (everywhere, 2 * proxies.len()),
            _ if is_blocked => {
                if outcome.was_answered {
                    rests.remove(&everywhere);
                }
                (for_host, MOST_TRIES_WHEN_BLOCKED)
            }
            _ => {
                if outcome.was_answered || fault.is_none() {
                    rests.remove(&everywhere);
                    rests.remove(&for_host);
                }
                return false;
            }
        };
        if rests.len() >= MOST_RESTS {
            rests.retain(|(_, host), _| host.is_none());
        }
        let length = rests.get(&key).map_or(FIRST_REST, |rest| (rest.length * 2).min(LONGEST_REST));
        rests.insert(key, Rest { until: Instant::now() + length, length });
        let has_another = proxies.iter().any(|proxy| !is_resting(&rests, &proxy.0, host));
        fault.is_some_and(|fault| !matches!(fault.cause, Cause::Fatal | Cause::Cancelled))
            && has_another
            && (number as usize) < most_tries
    }
}

#[cfg(test)]
mod tests {
    use tabwarden_protocol::{Code, Fault};

    use super::*;

    fn proxies() -> Vec<Proxy> {
        ["p.test:1", "p.test:2"].map(|proxy| proxy.parse().unwrap()).into()
    }

    fn ports(rotation: &ProxyRotation, host: &str) -> Vec<u16> {
        (0..3).map(|turn| rotation.choose(&proxies(), host, turn).unwrap().port().unwrap()).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_dead_proxy_rests_and_is_then_tried_by_one_attempt() {
        let (rotation, proxies) = (ProxyRotation::default(), proxies());
        let dead = Outcome { proxy_failure: Some(ProxyFailure::Down), ..Fault::new(Code::FETCH_FAILED, "").into() };
        assert!(rotation.review(&proxies, "a.test", &proxies[0].0, 1, &dead));
        assert_eq!(ports(&rotation, "b.test"), [2, 2, 2]);
        tokio::time::advance(FIRST_REST).await;
        assert_eq!(ports(&rotation, "b.test"), [1, 2, 2]);
        rotation.review(&proxies, "b.test", &proxies[0].0, 1, &Outcome::default());
        assert_eq!(ports(&rotation, "b.test"), [1, 2, 1]);
    }

    #[test]
    fn a_blocked_proxy_rests_for_that_host_alone_and_the_last_one_costs_a_retry() {
        let (rotation, proxies) = (ProxyRotation::default(), proxies());
        let blocked = Fault::new(Code::BLOCKED, "").with_reason(Reason::Forbidden).transient().into();
        assert!(rotation.review(&proxies, "a.test", &proxies[0].0, 1, &blocked));
        assert_eq!([ports(&rotation, "a.test"), ports(&rotation, "b.test")], [[2, 2, 2], [1, 2, 1]]);
        assert!(!rotation.review(&proxies, "a.test", &proxies[1].0, 2, &blocked));
        assert_eq!(ports(&rotation, "a.test"), [1, 2, 1]);
    }
}
