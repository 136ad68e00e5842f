//! The query parameters of each operation, checked against Azure's ranges.

use std::time::Duration;

use base64::prelude::*;
use hyper::header::HeaderValue;

use crate::{
    azure::{
        Code, Error, POISON_NOTE_HEADER, Query, Version,
        params::{count, invalid, invalid_because, number},
    },
    queues::model::{
        DEFAULT_TTL, ENDLESS_TTL, MAX_BATCH, MAX_TTL, MAX_VISIBILITY, PoisonNote, Receipt,
    },
};

const VISIBILITY: &str = "visibilitytimeout";
const TTL: &str = "messagettl";
const DEFAULT_LEASE: Duration = Duration::from_secs(30);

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
            let seconds =
                text.parse().ok().filter(|seconds| (1..=MAX_TTL.as_secs()).contains(seconds));
            seconds.map(Duration::from_secs)
        }
    };
    let sent = |name| query.get(name).unwrap_or("");
    let ttl = ttl.ok_or_else(|| {
        invalid_because(TTL, sent(TTL), "Must be -1, or 1 to 9223372036854775807")
    })?;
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

/// Whether List Queues is asked for metadata.
pub(crate) fn includes_metadata(query: &Query<'_>) -> Result<bool, Error> {
    match query.get("include") {
        None | Some("") => Ok(false),
        Some(text) if text.eq_ignore_ascii_case("metadata") => Ok(true),
        Some(text) => Err(invalid_because("include", text, "Only metadata can be included")),
    }
}

/// What our own trigger sends with a message that it has given up on.
pub(super) fn poison_note(value: &HeaderValue) -> Result<Box<PoisonNote>, Error> {
    let bad = |why| {
        Error::invalid_header(POISON_NOTE_HEADER, "", format!("must be base64 of a note: {why}"))
    };
    PoisonNote::from_header(value.as_bytes()).map(Box::new).map_err(bad)
}
