//! What a caller may ask of a server: less than its settings give, and never more.

use std::{sync::Arc, time::Duration};

use super::{DEFAULT_RETRIES, DEFAULT_TIMEOUT, LimitValue, Period, Settings, or_list};

fn least<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}

fn longest(one: Option<Period>, other: Option<Period>) -> Option<Period> {
    one.into_iter().chain(other).max_by_key(|period| period.0)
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
        let mut limits = self.limits();
        let lowered =
            asked.limit.iter().filter(|limit| limits.by_name(limit.name).is_some_and(|own| limit.value < *own));
        let limit = self.limit.iter().chain(lowered).cloned().collect();
        let only = asked.only == Some(true);
        let mut site = self.site.clone();
        for site in site.values_mut() {
            site.per_host = site.per_host.and(least(site.per_host, asked.per_host));
            site.delay = site.delay.and(longest(site.delay, asked.delay));
            site.robots = site.robots.and(site.robots.max(asked.robots));
        }
        let shortened = |timeout| std::cmp::min_by_key(timeout, self.longest_timeout(), |timeout| length(*timeout));
        Self {
            ceiling: Some(Arc::new(self.policy())),
            allow: if only { asked.allow.clone() } else { self.allow.clone() },
            deny: asked.deny.clone(),
            only: Some(only),
            limit,
            site,
            jobs: least(self.jobs, asked.jobs),
            timeout: asked.timeout.map(shortened).or(self.timeout),
            retries: asked.retries.map(|retries| retries.min(self.retries.unwrap_or(DEFAULT_RETRIES))).or(self.retries),
            max_jobs: least(self.max_jobs, asked.max_jobs),
            max_depth: least(self.max_depth, asked.max_depth),
            per_host: least(self.per_host, asked.per_host),
            delay: longest(self.delay, asked.delay),
            robots: self.robots.max(asked.robots),
            block: [self.block.clone(), asked.block.clone()].concat(),
            require: [self.require.clone(), asked.require.clone()].concat(),
            accept_status: or_list(asked.accept_status.clone(), self.accept_status.clone()),
            isolation: asked.isolation.or(self.isolation),
            user_agent: asked.user_agent.clone().or(self.user_agent.clone()),
            viewport: asked.viewport.or(self.viewport),
            locale: asked.locale.clone().or(self.locale.clone()),
            timezone: asked.timezone.clone().or(self.timezone.clone()),
            ..self.clone()
        }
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
