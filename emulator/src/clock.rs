//! Real time, and durations as people write them.

use std::{
    fmt,
    str::FromStr,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use crate::queue::Timestamp;

/// The wall clock. An account's clock is this plus its offset.
pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}

/// A duration written like `"90s"` or `"7d"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Span(pub(crate) Duration);

impl Span {
    pub(crate) fn is_zero(&self) -> bool {
        self.0.is_zero()
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = humantime::parse_duration(text).map(Self);
        span.map_err(|_| format!("{text:?} is not a duration such as \"90s\", \"5m\" or \"7d\""))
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

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}
