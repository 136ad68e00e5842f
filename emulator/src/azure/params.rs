//! Query parameters that are numbers, and Azure's refusals of bad ones.

use std::ops::RangeInclusive;

use super::{Code, Error, Query};

/// Azure reads numbers as 32-bit integers.
pub(crate) const MAX_NUMBER: u64 = i32::MAX as u64;

/// `reason` is Azure's text for the client, `why` ours for the log.
pub(crate) fn invalid(name: &str, value: &str, reason: &str, why: String) -> Error {
    Error::new(Code::InvalidQueryParameterValue, why)
        .with("QueryParameterName", name)
        .with("QueryParameterValue", value)
        .with("Reason", reason)
}

pub(crate) fn invalid_because(name: &str, value: &str, reason: &str) -> Error {
    invalid(name, value, reason, format!("{name}={value}: {reason}"))
}

#[inline]
pub(crate) fn number(
    query: &Query<'_>,
    name: &str,
    range: RangeInclusive<u64>,
) -> Result<Option<u64>, Error> {
    let Some(text) = query.get(name) else { return Ok(None) };
    let number: i32 =
        text.parse().map_err(|_| invalid_because(name, text, "Not a 32-bit integer"))?;
    u64::try_from(number).ok().filter(|number| range.contains(number)).map(Some).ok_or_else(|| {
        let (min, max) = range.into_inner();
        Error::new(
            Code::OutOfRangeQueryParameterValue,
            format!("{name} must be {min} to {max}, not {text}"),
        )
        .with("QueryParameterName", name)
        .with("QueryParameterValue", text)
        .with("MinimumAllowed", min.to_string())
        .with("MaximumAllowed", max.to_string())
    })
}

pub(crate) fn count(query: &Query<'_>, name: &str, most: u64) -> Result<Option<usize>, Error> {
    Ok(number(query, name, 1..=most)?.and_then(|count| count.try_into().ok()))
}
