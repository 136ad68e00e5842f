//! The query parameters of each operation, checked against Azure's ranges.

use std::{ops::RangeInclusive, time::Duration};

use base64::prelude::*;

use super::{Code, Error, Query, Version};
use crate::queue::{DEFAULT_TTL, ENDLESS_TTL, MAX_BATCH, MAX_VISIBILITY, Receipt};

const VISIBILITY: &str = "visibilitytimeout";
const TTL: &str = "messagettl";
const DEFAULT_LEASE: Duration = Duration::from_secs(30);
/// Azure reads numbers as 32-bit integers.
const MAX_NUMBER: u64 = i32::MAX as u64;
const MAX_PAGE: usize = 5000;

/// `reason` is Azure's text for the client, `why` ours for the log.
pub(crate) fn invalid(name: &str, value: &str, reason: &str, why: String) -> Error {
    Error::new(Code::InvalidQueryParameterValue, why)
        .with("QueryParameterName", name)
        .with("QueryParameterValue", value)
        .with("Reason", reason)
}

fn invalid_because(name: &str, value: &str, reason: &str) -> Error {
    invalid(name, value, reason, format!("{name}={value}: {reason}"))
}

fn number(query: &Query<'_>, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>, Error> {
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

fn count(query: &Query<'_>, name: &str, most: u64) -> Result<Option<usize>, Error> {
    Ok(number(query, name, 1..=most)?.and_then(|count| count.try_into().ok()))
}

fn visibility(query: &Query<'_>, least: u64) -> Result<Option<Duration>, Error> {
    Ok(number(query, VISIBILITY, least..=MAX_VISIBILITY.as_secs())?.map(Duration::from_secs))
}

pub(super) fn peek_only(query: &Query<'_>) -> Result<bool, Error> {
    let Some(text) = query.get("peekonly") else { return Ok(false) };
    let flag = text.to_ascii_lowercase().parse();
    flag.map_err(|_| invalid_because("peekonly", text, "Must be true or false"))
}

pub(crate) fn batch_size(query: &Query<'_>) -> Result<usize, Error> {
    Ok(count(query, "numofmessages", MAX_BATCH as u64)?.unwrap_or(1))
}

/// The visibility timeout of Get Messages.
pub(crate) fn lease(query: &Query<'_>) -> Result<Duration, Error> {
    Ok(visibility(query, 1)?.unwrap_or(DEFAULT_LEASE))
}

/// The visibility timeout of Update Message.
pub(crate) fn renewal(query: &Query<'_>) -> Result<Duration, Error> {
    let missing =
        || invalid(VISIBILITY, "", "A value is required", format!("{VISIBILITY} is missing"));
    visibility(query, 0)?.ok_or_else(missing)
}

/// The delay and the lifetime of Put Message.
pub(crate) fn put(query: &Query<'_>, version: Version) -> Result<(Duration, Duration), Error> {
    let delay = visibility(query, 0)?.unwrap_or_default();
    let ttl = match query.get(TTL) {
        None => Some(DEFAULT_TTL),
        Some(_) if version < Version::LONG_TTL => {
            number(query, TTL, 1..=DEFAULT_TTL.as_secs())?.map(Duration::from_secs)
        }
        Some("-1") => Some(ENDLESS_TTL),
        Some(text) => {
            let seconds = text.parse().ok().filter(|seconds| (1..=MAX_NUMBER).contains(seconds));
            seconds.map(Duration::from_secs)
        }
    };
    let sent = |name| query.get(name).unwrap_or("");
    let ttl =
        ttl.ok_or_else(|| invalid_because(TTL, sent(TTL), "Must be -1, or 1 to 2147483647"))?;
    if delay >= ttl {
        let reason = "messagettl must be greater than visibilitytimeout";
        return Err(invalid_because(VISIBILITY, sent(VISIBILITY), reason));
    }
    Ok((delay, ttl))
}

/// `None` is a receipt in good form that this server never issued.
pub(crate) fn receipt(query: &Query<'_>) -> Result<Option<Receipt>, Error> {
    const NAME: &str = "popreceipt";
    let text = query.get(NAME).ok_or_else(|| {
        Error::new(Code::MissingRequiredQueryParameter, "popreceipt is missing")
            .with("QueryParameterName", NAME)
    })?;
    match BASE64_STANDARD.decode(text) {
        Ok(bytes) if !bytes.is_empty() => Ok(Receipt::from_bytes(&bytes)),
        _ => Err(invalid_because(NAME, text, "Invalid pop receipt format")),
    }
}

/// What List Queues was asked for.
pub(crate) struct Listing<'a> {
    pub(crate) prefix: Option<&'a str>,
    pub(crate) marker: Option<&'a str>,
    pub(crate) max_results: Option<usize>,
    pub(crate) with_metadata: bool,
    /// The queue name in the marker.
    pub(crate) first: &'a str,
}

impl<'a> Listing<'a> {
    pub(crate) fn parse(query: &'a Query<'_>, account: &str) -> Result<Self, Error> {
        let marker = query.get("marker");
        let first = match marker {
            None | Some("") => "",
            Some(marker) => marker.strip_prefix(&format!("/{account}/")).ok_or_else(|| {
                let why = format!("the marker {marker:?} is not a NextMarker of this account");
                Error::new(Code::OutOfRangeInput, why)
            })?,
        };
        let with_metadata = match query.get("include") {
            None | Some("") => false,
            Some(text) if text.eq_ignore_ascii_case("metadata") => true,
            Some(text) => {
                return Err(invalid_because("include", text, "Only metadata can be included"));
            }
        };
        let max_results = count(query, "maxresults", MAX_NUMBER)?;
        Ok(Self { prefix: query.get("prefix"), marker, max_results, with_metadata, first })
    }

    pub(crate) fn page_size(&self) -> usize {
        self.max_results.map_or(MAX_PAGE, |asked| asked.min(MAX_PAGE))
    }
}
