//! Real time, and durations as people write them.

use std::{
    fmt,
    str::FromStr,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::queue::Timestamp;

/// The wall clock. An account's clock is this plus its offset.
pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}

/// A duration written like `"90s"` or `"7d"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(into = "String")]
pub(crate) struct Span(pub(crate) Duration);

impl Span {
    const EXPECTED: &str = "a duration such as \"90s\", \"5m\" or \"7d\"";

    pub(crate) fn is_zero(&self) -> bool {
        self.0.is_zero()
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // humantime panics at a sum of exactly 2^64 seconds, which a text this small cannot reach.
        let mut numbers = text.split(|c: char| !c.is_ascii_digit() && !c.is_whitespace());
        let is_small = text.len() <= 64 && numbers.all(|number| number.trim().len() <= 11);
        let span = is_small.then(|| humantime::parse_duration(text).ok()).flatten();
        span.map(Self).ok_or_else(|| format!("{text:?} is not {}", Self::EXPECTED))
    }
}

/// Stops at days, since months and years have no exact length.
impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DAY: u64 = 24 * 60 * 60;
        let days = self.0.as_secs() / DAY;
        let rest = Duration::new(self.0.as_secs() % DAY, self.0.subsec_nanos());
        match (days, humantime::format_duration(rest)) {
            (0, rest) => write!(out, "{rest}"),
            _ if rest.is_zero() => write!(out, "{days}d"),
            (_, rest) => write!(out, "{days}d {rest}"),
        }
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_str(Written(Self::EXPECTED, str::parse))
    }
}

/// Reads a JSON string with this function. It says what is expected, also to someone who gave a
/// bare number, and fails while the reader is still on the string's line.
pub(crate) struct Written<T>(pub(crate) &'static str, pub(crate) fn(&str) -> Result<T, String>);

impl<T> de::Visitor<'_> for Written<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.1(text).map_err(E::custom)
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}
