use std::ops::{Add, Sub};
use std::time::Duration;

use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Wall-clock time since the Unix epoch. Everything expires by this, because the
/// monotonic clock may stand still while Lambda keeps an instance frozen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Millis(pub i64);

impl Millis {
    pub fn seconds(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// Reads RFC 3339, a date, or a span before `now` such as `2h ago`. A time with no offset is in UTC.
    pub fn parse(text: &str, now: Self) -> Result<Self> {
        let text = text.trim();
        let in_utc = || {
            let time = text.strip_suffix("UTC").unwrap_or(text).trim_end().parse().ok()?;
            Offset::UTC.to_timestamp(time).ok()
        };
        let ago = || {
            let span = text.parse::<Span>().ok().filter(|_| text.ends_with(" ago"))?;
            let now = Timestamp::from_millisecond(now.0).ok()?.to_zoned_datetime(TimeZone::UTC);
            now.checked_add(span).ok().map(|time| time.timestamp())
        };
        // A zone's name with no offset would be ignored, and so read as UTC.
        let time =
            text.parse().ok().or_else(|| in_utc().filter(|_| !text.contains('['))).or_else(ago);
        time.map(|time| Self(time.as_millisecond())).ok_or_else(|| {
            Error::illegal(format!(
                "{text:?} is not a time. Write it as 2026-03-01T02:00:00+01:00, 2026-03-01 or 2h ago"
            ))
        })
    }

    /// In RFC 3339, in UTC, to the millisecond.
    pub fn in_full(self) -> String {
        Timestamp::from_millisecond(self.0)
            .map_or(format!("{} ms", self.0), |it| format!("{it:.3}"))
    }

    /// Zero if `later` has passed.
    pub fn until(self, later: Self) -> Duration {
        Duration::from_millis(u64::try_from(later.0.saturating_sub(self.0)).unwrap_or(0))
    }
}

fn whole_millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Millis {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(whole_millis(duration)))
    }
}

impl Sub<Duration> for Millis {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(whole_millis(duration)))
    }
}

#[cfg(test)]
#[test]
fn a_time_is_in_utc_unless_it_has_an_offset() {
    let (day, now) = (Millis(86_400_000), Millis(3 * 86_400_000));
    for text in [
        "1970-01-02",
        " 1970-01-02 00:00 ",
        "1970-01-02 00:00 UTC",
        "1970-01-02T00:00:00Z",
        "1970-01-02T02:00+02",
        "48h ago",
        "2 days ago",
        "1d 23h 60m ago",
    ] {
        assert_eq!(Millis::parse(text, now), Ok(day), "{text}");
    }
    for text in ["", "02:00", "2h", "-2h", "yesterday", "1970-01-02T00:00[Europe/Paris]"] {
        assert!(Millis::parse(text, now).is_err(), "{text}");
    }
    assert_eq!(day.in_full(), "1970-01-02T00:00:00.000Z");
}
