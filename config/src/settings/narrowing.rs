//! What a caller may ask of a server: less than its settings give, and never more.

use std::{sync::Arc, time::Duration};

use super::{
    DEFAULT_RETRIES, DEFAULT_TIMEOUT, LimitValue, Period, Settings,
    layers::{Optional, upper_wins},
};

pub fn fixed<T: Clone>(own: &T, _asked: &T) -> T {
    own.clone()
}

pub fn dropped<T: Default>(_own: &T, _asked: &T) -> T {
    T::default()
}

/// For what gives no authority, such as the locale.
pub fn chosen<T: Optional>(own: &T, asked: &T) -> T {
    upper_wins(asked.clone(), own.clone())
}

/// For the policy, where the server's own holds besides, as the `ceiling`.
pub fn callers_own<T: Clone>(_own: &T, asked: &T) -> T {
    asked.clone()
}

pub fn both<T: Clone>(own: &[T], asked: &[T]) -> Vec<T> {
    [own, asked].concat()
}

pub fn either(own: &Option<bool>, asked: &Option<bool>) -> Option<bool> {
    *own.max(asked)
}

pub fn lowest<T: Ord + Copy>(own: &Option<T>, asked: &Option<T>) -> Option<T> {
    own.iter().chain(asked).min().copied()
}

pub fn longest(own: &Option<Period>, asked: &Option<Period>) -> Option<Period> {
    own.iter().chain(asked).max_by_key(|period| period.0).copied()
}

pub fn shorter_timeout(own: &Option<Period>, asked: &Option<Period>) -> Option<Period> {
    let most = own.unwrap_or(Period(DEFAULT_TIMEOUT));
    asked.map(|asked| std::cmp::min_by_key(asked, most, |timeout| length(*timeout))).or(*own)
}

pub fn fewer_retries(own: &Option<u32>, asked: &Option<u32>) -> Option<u32> {
    asked.map(|asked| asked.min(own.unwrap_or(DEFAULT_RETRIES))).or(*own)
}

pub fn lower_limits(own: &[LimitValue], asked: &[LimitValue]) -> Vec<LimitValue> {
    let mut limits = Settings { limit: own.to_vec(), ..Settings::default() }.limits();
    let lowered = asked.iter().filter(|limit| limits.by_name(limit.name).is_some_and(|own| limit.value < *own));
    own.iter().chain(lowered).cloned().collect()
}

/// A timeout of 0 is none.
fn length(timeout: Period) -> Duration {
    if timeout.0.is_zero() { Duration::MAX } else { timeout.0 }
}

impl Settings {
    fn longest_timeout(&self) -> Period {
        self.timeout.unwrap_or(Period(DEFAULT_TIMEOUT))
    }

    /// These settings with what `asked` may change. Anything else in it, such as a file or a proxy, has no effect.
    pub fn narrowed(&self, asked: &Self) -> Self {
        let mut narrowed = self.narrow_each(asked);
        narrowed.ceiling = Some(Arc::new(self.policy()));
        if asked.only != Some(true) {
            narrowed.allow.clone_from(&self.allow);
        }
        for site in narrowed.site.values_mut() {
            site.per_host = site.per_host.and(lowest(&site.per_host, &asked.per_host));
            site.delay = site.delay.and(longest(&site.delay, &asked.delay));
            site.robots = site.robots.and(either(&site.robots, &asked.robots));
        }
        narrowed
    }

    /// Says where `asked` wants more than these settings give.
    pub fn refuse_widening(&self, asked: &Self) -> Result<(), String> {
        let refusal = |what: &str, most: &dyn std::fmt::Display| {
            Err(format!("{what} may be {most} at most, which is the server's own; options can only narrow"))
        };
        let (mut limits, retries) = (self.limits(), self.retries.unwrap_or(DEFAULT_RETRIES));
        for LimitValue { name, value } in &asked.limit {
            if let Some(own) = limits.by_name(name).filter(|own| value > *own) {
                return refusal(&format!("the limit {name}"), own);
            }
        }
        if asked.timeout.is_some_and(|timeout| length(timeout) > length(self.longest_timeout())) {
            return refusal("`timeout`", &self.longest_timeout());
        }
        if asked.retries > Some(retries) { refusal("`retries`", &retries) } else { Ok(()) }
    }
}
