//! `--since`: which of a sitemap's pages may have changed since some time.

use std::str::FromStr;

use jiff::{Timestamp, civil::Date, tz::TimeZone};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Since {
    /// In the site's own time zone.
    Day(Date),
    Moment(Timestamp),
}

impl FromStr for Since {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let ago = || {
            Timestamp::try_from(std::time::SystemTime::now().checked_sub(humantime::parse_duration(text).ok()?)?).ok()
        };
        let day = || day_of(text).filter(|(_, rest)| rest.is_empty()).map(|(day, _)| Self::Day(day));
        day().or_else(|| text.parse().ok().or_else(ago).map(Self::Moment)).ok_or(
            "expected a date with the year first (2026-03-01), a time with its zone (2026-03-01T10:00Z), or an age (7d)",
        )
    }
}

/// The date with which `text` starts, and what follows it.
fn day_of(text: &str) -> Option<(Date, &str)> {
    let (date, rest) = text.split_at(text.find(['T', 't', ' ', 'Z', '+']).unwrap_or(text.len()));
    let mut parts = date.split(['-', '/', '.']);
    let year = parts.next().filter(|year| year.len() == 4)?.parse().ok()?;
    Some((Date::new(year, parts.next()?.parse().ok()?, parts.next()?.parse().ok()?).ok()?, rest))
}

impl Since {
    /// `None` if `lastmod` is no date. One with no time, or no day, counts as the end of its day or month.
    pub(crate) fn admits(self, lastmod: &str) -> Option<bool> {
        let of_feed = || jiff::fmt::rfc2822::parse(lastmod).ok();
        let day = match (day_of(lastmod), day_of(&format!("{lastmod}-1")), day_of(&format!("{lastmod}-1-1"))) {
            (Some((day, _)), ..) => day,
            (_, Some((month, _)), _) => month.last_of_month(),
            (_, _, Some((year, _))) => year.last_of_year(),
            _ => of_feed()?.date(),
        };
        Some(match (self, lastmod.parse::<Timestamp>().ok().or_else(|| Some(of_feed()?.timestamp()))) {
            (Self::Day(first), _) => day >= first,
            (Self::Moment(first), Some(moment)) => moment >= first,
            // Its day may end up to twelve hours after that of UTC.
            (Self::Moment(first), None) => {
                day >= first.to_zoned_datetime(TimeZone::fixed(jiff::tz::offset(-12))).date()
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_left_out_only_if_its_date_is_surely_earlier() {
        for (since, lastmod, expected) in [
            ("2026-03-10", "2026-03-10T00:30:00+01:00", Some(true)),
            ("2026/3/10", "2026-03-09 23:59:59", Some(false)),
            ("2026-03-10", "2026-03", Some(true)),
            ("2026-03-10", "2025", Some(false)),
            ("2026-03-10", "Mon, 09 Mar 2026 10:00:00 +0000", Some(false)),
            ("2026-03-10T10:00Z", "2026-03-10T10:30+01:00", Some(false)),
            ("2026-03-10T10:00Z", "2026-03-09", Some(true)),
            ("7d", "2020-01-01", Some(false)),
            ("2026-03-10", "01/02/2026", None),
            ("2026-03-10", "", None),
        ] {
            assert_eq!(since.parse::<Since>().unwrap().admits(lastmod), expected, "{lastmod} since {since}");
        }
        assert!("01/02/2026".parse::<Since>().is_err() && "2026-13-01".parse::<Since>().is_err());
    }
}
