//! An entity's `ETag`, which is its timestamp. SDKs make each from the other.

use crate::{
    azure::{Code, Error, Timestamp},
    tables::model::Condition,
};

/// Without zeros at the end, or a bare point.
pub(super) fn time_text(time: Timestamp) -> String {
    let mut text = time.to_string();
    text.truncate(text.trim_end_matches(['Z', '0']).trim_end_matches('.').len());
    text.push('Z');
    text
}

pub(crate) fn etag(timestamp: Timestamp) -> String {
    ["W/\"datetime'", &time_text(timestamp).replace(':', "%3A"), "'\""].concat()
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
