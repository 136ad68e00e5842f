//! An entity's `ETag`, which is its timestamp. SDKs make each from the other.

use crate::{
    azure::{Code, Error, Timestamp},
    tables::model::Condition,
};

/// With this for each colon, and without zeros at the end or a bare point.
pub(super) fn write_time(out: &mut Vec<u8>, time: Timestamp, colon: &[u8]) {
    let text = time.iso();
    let last = text.iter().rposition(|byte| !b"Z0".contains(byte)).unwrap_or_default();
    let end = last + usize::from(text[last] != b'.');
    for piece in [&text[..13], colon, &text[14..16], colon, &text[17..end], b"Z"] {
        out.extend_from_slice(piece);
    }
}

/// With this for each double quote.
pub(super) fn write_etag(out: &mut Vec<u8>, timestamp: Timestamp, quote: &[u8]) {
    for piece in [b"W/", quote, b"datetime'"] {
        out.extend_from_slice(piece);
    }
    write_time(out, timestamp, b"%3A");
    out.push(b'\'');
    out.extend_from_slice(quote);
}

pub(crate) fn etag(timestamp: Timestamp) -> String {
    let mut text = Vec::with_capacity(48);
    write_etag(&mut text, timestamp, b"\"");
    String::from_utf8(text).expect("it is ASCII")
}

pub(crate) fn parse_condition(etag: &str) -> Result<Condition, Error> {
    if etag == "*" {
        return Ok(Condition::Exists);
    }
    let Some(time) = etag.strip_prefix("W/\"datetime'").and_then(|rest| rest.strip_suffix("'\""))
    else {
        let why = format!(
            "The etag value '{etag:.200}' specified in one of the request headers is not valid. \
             Please make sure only one etag value is specified and is valid."
        );
        return Err(Error::new(Code::InvalidInputInWords, why));
    };
    let time =
        Timestamp::parse_iso(&percent_encoding::percent_decode_str(time).decode_utf8_lossy());
    let unknown =
        || Error::new(Code::ConditionNotMet, format!("the ETag {etag:.200} holds no time"));
    time.map(Condition::Timestamp).ok_or_else(unknown)
}
