//! An instant at Azure's resolution, and the spellings that Azure reads and writes.

use std::{
    fmt,
    ops::{Add, Range, Sub},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use httpdate::HttpDate;
use serde::{Deserialize, Deserializer, Serialize, de};
use time::{
    OffsetDateTime, PrimitiveDateTime, Time, UtcOffset, format_description::BorrowedFormatItem,
    macros::format_description, parsing::Parsed,
};

const NANOS_PER_TICK: i64 = 100;
const TICKS_PER_SECOND: i64 = 10_000_000;

const ISO_SPELLINGS: &[BorrowedFormatItem<'_>] = format_description!(
    version = 2,
    "[year]-[month]-[day][optional [T[hour]:[minute][optional [:[second][optional [.[subsecond]]]]]\
     [optional [[first [Z] [[offset_hour sign:mandatory]:[offset_minute]]]]]]]"
);

/// Ticks of 100 ns since 1970, within the years 1 to 9999.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "String")]
pub(crate) struct Timestamp(i64);

impl Timestamp {
    pub(crate) const EARLIEST: Self = Self(-62_135_596_800 * TICKS_PER_SECOND);
    /// The last instant of 9999, Azure's expiry time for a message that never expires.
    pub(crate) const NEVER: Self = Self(253_402_300_800 * TICKS_PER_SECOND - 1);

    pub(crate) fn from_ticks(ticks: i64) -> Self {
        Self(ticks).clamp(Self::EARLIEST, Self::NEVER)
    }

    pub(crate) fn from_millis(millis: i64) -> Self {
        Self::from_ticks(millis.saturating_mul(TICKS_PER_SECOND / 1000))
    }

    pub(crate) fn ticks(self) -> i64 {
        self.0
    }

    pub(crate) fn seconds(self) -> i64 {
        self.0.div_euclid(TICKS_PER_SECOND)
    }

    /// The time from `earlier` until `self`, or zero if `earlier` is later.
    pub(crate) fn since(self, earlier: Self) -> Duration {
        let ticks = (self.0 - earlier.0).max(0);
        Duration::from_secs((ticks / TICKS_PER_SECOND).unsigned_abs())
            + Duration::from_nanos((ticks % TICKS_PER_SECOND * NANOS_PER_TICK).unsigned_abs())
    }

    /// Reads a date, with or without a time, seconds, a fraction and a zone.
    pub(crate) fn parse_iso(text: &str) -> Option<Self> {
        let mut parsed = Parsed::new();
        if !parsed.parse_items(text.as_bytes(), ISO_SPELLINGS).ok()?.is_empty() {
            return None;
        }
        let time = parsed.hour_24().map_or(Ok(Time::MIDNIGHT), |_| parsed.try_into()).ok()?;
        let zone = parsed.offset_hour().map_or(Ok(UtcOffset::UTC), |_| parsed.try_into()).ok()?;
        let moment = PrimitiveDateTime::new(parsed.try_into().ok()?, time).assume_offset(zone);
        let ticks = moment.unix_timestamp_nanos() / i128::from(NANOS_PER_TICK);
        Some(Self::from_ticks(ticks.try_into().ok()?))
    }

    pub(crate) fn parse_http(text: &str) -> Option<Self> {
        httpdate::parse_http_date(text).ok().map(Self::from)
    }

    /// `Thu, 09 May 2019 01:20:09 GMT`, rounded down.
    pub(crate) fn http(self) -> HttpDate {
        (UNIX_EPOCH + Duration::from_secs(self.seconds().max(0).unsigned_abs())).into()
    }

    /// `2019-05-09T01:20:09.6332214Z`. A page of entities holds thousands, so it avoids `write!`.
    pub(crate) fn iso(self) -> [u8; 28] {
        let moment = OffsetDateTime::from_unix_timestamp(self.seconds()).expect("it is in range");
        let ((year, month, day), (hour, minute, second)) =
            (moment.to_calendar_date(), moment.to_hms());
        let mut text = *b"0000-00-00T00:00:00.0000000Z";
        let mut put = |places: Range<usize>, mut number: i64| {
            for digit in text[places].iter_mut().rev() {
                *digit += (number % 10).to_le_bytes()[0];
                number /= 10;
            }
        };
        put(0..4, year.into());
        for (at, number) in [(5, month.into()), (8, day), (11, hour), (14, minute), (17, second)] {
            put(at..at + 2, number.into());
        }
        put(20..27, self.0.rem_euclid(TICKS_PER_SECOND));
        text
    }

    /// `2019-05-09T01:20:09Z`, rounded down.
    pub(crate) fn iso_seconds(self) -> String {
        let mut text = self.to_string();
        text.replace_range("2019-05-09T01:20:09".len().., "Z");
        text
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(str::from_utf8(&self.iso()).or(Err(fmt::Error))?)
    }
}

impl From<Timestamp> for String {
    fn from(moment: Timestamp) -> Self {
        moment.to_string()
    }
}

impl TryFrom<String> for Timestamp {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse_iso(&text)
            .ok_or_else(|| format!("{text:?} is not a time such as \"2030-01-31T12:00:00Z\""))
    }
}

/// People write a blank for the `T`, which JSON takes although Azure's XML does not.
impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let text = String::deserialize(json)?;
        let moment = Self::parse_iso(&text.replacen(' ', "T", 1));
        moment.map_or_else(|| text.try_into().map_err(de::Error::custom), Ok)
    }
}

impl From<SystemTime> for Timestamp {
    fn from(moment: SystemTime) -> Self {
        let span = moment.duration_since(UNIX_EPOCH).unwrap_or_default();
        let seconds = span.as_secs().min(Self::NEVER.seconds().unsigned_abs()).cast_signed();
        Self(seconds * TICKS_PER_SECOND + i64::from(span.subsec_nanos()) / NANOS_PER_TICK)
    }
}

impl From<Timestamp> for SystemTime {
    fn from(moment: Timestamp) -> Self {
        UNIX_EPOCH + moment.since(Timestamp(0))
    }
}

fn ticks_in(span: Duration) -> i64 {
    let seconds = i64::try_from(span.as_secs()).unwrap_or(i64::MAX);
    let fraction = i64::from(span.subsec_nanos()) / NANOS_PER_TICK;
    seconds.saturating_mul(TICKS_PER_SECOND).saturating_add(fraction)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self::from_ticks(self.0.saturating_add(ticks_in(span)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self::from_ticks(self.0.saturating_sub(ticks_in(span)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_accepted_spelling_is_read() {
        for (text, expected) in [
            ("2011-10-11", "2011-10-11T00:00:00.0000000Z"),
            ("2011-10-11T08:30", "2011-10-11T08:30:00.0000000Z"),
            ("2011-10-11T08:30Z", "2011-10-11T08:30:00.0000000Z"),
            ("2011-10-11T08:30:15", "2011-10-11T08:30:15.0000000Z"),
            ("2011-10-11T08:30:15.5Z", "2011-10-11T08:30:15.5000000Z"),
            ("2011-10-11T08:30:15.1234567+02:00", "2011-10-11T06:30:15.1234567Z"),
            ("2011-10-11T23:45-00:30", "2011-10-12T00:15:00.0000000Z"),
            ("0001-01-01T00:00:00Z", "0001-01-01T00:00:00.0000000Z"),
            ("9999-12-31T23:59:59-05:00", "9999-12-31T23:59:59.9999999Z"),
        ] {
            assert_eq!(Timestamp::parse_iso(text).expect(text).to_string(), expected);
        }
    }

    #[test]
    fn other_spellings_are_refused() {
        for text in ["", "2011-13-01", "2011-02-30", "2011-10-11 08:30", "2011-10-11T08", "soon"] {
            assert_eq!(Timestamp::parse_iso(text), None, "{text}");
        }
    }

    #[test]
    fn time_stops_at_the_end_of_9999() {
        let end = Timestamp::default() + Duration::MAX;
        assert_eq!(end.http().to_string(), "Fri, 31 Dec 9999 23:59:59 GMT");
    }
}
