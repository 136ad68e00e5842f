//! The tokens that lead from one page to the next.

use base64::{
    Engine,
    alphabet::Alphabet,
    engine::{GeneralPurpose, general_purpose::NO_PAD},
};
use hyper::header::HeaderValue;

use crate::azure::{Code, Error, Query, text_header};

/// With no sign that a careless client's URL would change.
const BASE64: GeneralPurpose =
    match Alphabet::new("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789*_") {
        Ok(alphabet) => GeneralPurpose::new(&alphabet, NO_PAD),
        Err(_) => panic!("it has 64 different signs"),
    };

/// Never empty, even for an empty key, or JavaScript would stop.
pub(super) fn token(key: &str) -> HeaderValue {
    let encoded = BASE64.encode(key);
    let length = encoded.len().next_multiple_of(4);
    text_header(format!("1!{length}!{encoded:-<length$}"))
}

/// The key in the parameter of that name.
pub(super) fn key(query: &Query<'_>, name: &str) -> Result<Option<String>, Error> {
    let Some(token) = query.get(&name.to_ascii_lowercase()) else { return Ok(None) };
    let read = || {
        let (length, encoded) = token.strip_prefix("1!")?.split_once('!')?;
        let bytes = BASE64
            .decode(encoded.trim_end_matches('-'))
            .ok()
            .filter(|_| length.parse() == Ok(encoded.len()))?;
        String::from_utf8(bytes).ok()
    };
    let why =
        || format!("{name}={token:.80} is not the value of an x-ms-continuation-{name} header");
    read().map(Some).ok_or_else(|| Error::explained(Code::InvalidInput, why()))
}
