//! When a monitor's turns are due.

use std::time::Duration;

use croner::Cron;
use jiff::{Timestamp, tz::TimeZone};
use tabwarden_config::Period;

const SHORTEST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);
/// In milliseconds since the epoch, as all times here are.
pub const NEVER: u64 = i64::MAX as u64;

pub enum Schedule {
    Every(u64),
    Cron(Box<Cron>, TimeZone),
}

impl Schedule {
    pub fn new(every: Option<Period>, cron: Option<&str>, timezone: Option<&str>, now: u64) -> Result<Self, String> {
        match (every, cron) {
            (Some(_), None) if timezone.is_some() => Err("`timezone` goes with `cron`; leave it out".into()),
            (Some(Period(every)), None) if (SHORTEST..=LONGEST).contains(&every) => {
                Ok(Self::Every(every.as_millis() as u64))
            }
            (Some(_), None) => Err("`every` is between 1s and 366d".into()),
            (None, Some(text)) => {
                let wrong = |why: &dyn std::fmt::Display| {
                    format!("`cron` is minute, hour, day, month and weekday, as in 30 7 * * 1-5; `{text:.100}`: {why}")
                };
                let cron = text.parse::<Cron>().map_err(|error| wrong(&error))?;
                let name = timezone.unwrap_or("UTC");
                let unknown = |_| format!("`timezone` is a name such as Europe/Berlin, and `{name:.100}` is none");
                let schedule = Self::Cron(cron.into(), TimeZone::get(name).map_err(unknown)?);
                if schedule.after(now, now) == NEVER { Err(wrong(&"that time never comes")) } else { Ok(schedule) }
            }
            _ => Err("give one of `every`, such as 15m, and `cron`".into()),
        }
    }

    pub fn first(&self, now: u64) -> u64 {
        if matches!(self, Self::Every(_)) { now } else { self.after(now, now) }
    }

    /// The first time after `now`, for a monitor that was due at `due`. Those between are passed over.
    pub fn after(&self, due: u64, now: u64) -> u64 {
        match self {
            Self::Every(step) => due + (now.saturating_sub(due) / step + 1) * step,
            Self::Cron(cron, zone) => {
                let from = Timestamp::from_second((now / 1000) as i64).map(|time| time.to_zoned_datetime(zone.clone()));
                let next = from.ok().and_then(|from| cron.find_next_occurrence(&from, false).ok());
                next.map_or(NEVER, |next| next.timestamp().as_millisecond() as u64)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ms(time: &str) -> u64 {
        time.parse::<Timestamp>().unwrap().as_millisecond() as u64
    }

    /// Each is found from a moment after the one before, as a turn that has just begun finds it.
    fn times(cron: &str, from: &str, count: usize) -> Vec<String> {
        let schedule = Schedule::new(None, Some(cron), Some("Europe/Berlin"), ms(from)).unwrap();
        let all = std::iter::successors(Some(schedule.first(ms(from))), |due| Some(schedule.after(*due, due + 300)));
        all.take(count).map(|due| Timestamp::from_millisecond(due as i64).unwrap().to_string()[5..16].into()).collect()
    }

    #[test]
    fn a_daily_turn_comes_once_on_the_days_when_clocks_change() {
        assert_eq!(times("30 2 * * *", "2027-03-27T00:00:00Z", 3), ["03-27T01:30", "03-28T01:00", "03-29T00:30"]);
        assert_eq!(times("30 2 * * *", "2027-10-30T00:00:00Z", 3), ["10-30T00:30", "10-31T00:30", "11-01T01:30"]);
    }

    #[test]
    fn a_restart_in_the_repeated_hour_does_not_repeat_a_daily_turn() {
        assert_eq!(times("30 2 * * *", "2027-10-31T01:10:00Z", 1), ["11-01T01:30"]);
    }

    #[test]
    fn a_frequent_turn_goes_on_through_the_repeated_and_the_missing_hour() {
        let autumn = ["10-31T00:00", "10-31T00:30", "10-31T01:00", "10-31T01:30", "10-31T02:00"];
        assert_eq!(times("*/30 * * * *", "2027-10-30T23:45:00Z", 5), autumn);
        assert_eq!(times("*/30 * * * *", "2027-03-28T00:15:00Z", 3), ["03-28T00:30", "03-28T01:00", "03-28T01:30"]);
    }

    #[test]
    fn missed_times_are_passed_over_and_the_rhythm_stays() {
        let every = Schedule::Every(1000);
        assert_eq!([every.after(5000, 5001), every.after(5000, 9400), every.after(5000, 9000)], [6000, 10_000, 10_000]);
    }

    #[test]
    fn a_schedule_that_means_nothing_is_refused_by_its_field() {
        let second = Some(Period(SHORTEST));
        for (every, cron, zone, expected) in [
            (None, Some("61 * * * *"), None, "`cron`"),
            (None, Some("0 0 31 2 *"), None, "`cron`"),
            (None, Some("0 0 * * *"), Some("Mars/Olympus"), "`timezone`"),
            (second, None, Some("UTC"), "`timezone`"),
            (Some(Period(Duration::ZERO)), None, None, "`every`"),
            (second, Some("* * * * *"), None, "one of"),
            (None, None, None, "one of"),
        ] {
            let refusal = Schedule::new(every, cron, zone, ms("2027-01-01T00:00:00Z")).err().unwrap();
            assert!(refusal.contains(expected), "{refusal}");
        }
    }
}
