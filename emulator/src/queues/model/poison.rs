//! The note that says why a trigger gave up on a message.

use base64::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, de};
use uuid::Uuid;

/// In an answer to our own client, says that the server takes notes. Others are never sent one.
pub(crate) const TAKES_NOTES_HEADER: &str = "x-linarite-notes";
pub(crate) const MAX_REASON_BYTES: usize = 4096;
/// What a note costs in memory, and at most in a record, beside its reason.
const NOTE_OVERHEAD_BYTES: usize = 96;

/// Why a trigger moved a message to a poison queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PoisonNote {
    /// The id that the message had in its own queue.
    pub(crate) id: Uuid,
    pub(crate) attempts: u32,
    #[serde(deserialize_with = "checked_reason")]
    pub(crate) reason: Box<str>,
}

fn checked_reason<'de, D: Deserializer<'de>>(json: D) -> Result<Box<str>, D::Error> {
    let reason = Box::<str>::deserialize(json)?;
    if reason.len() > MAX_REASON_BYTES {
        let why = format!("it has {} bytes; the limit is {MAX_REASON_BYTES}", reason.len());
        return Err(de::Error::custom(why));
    }
    Ok(reason)
}

impl PoisonNote {
    pub(crate) fn footprint(&self) -> usize {
        self.reason.len() + NOTE_OVERHEAD_BYTES
    }

    pub(crate) fn to_header(&self) -> String {
        BASE64_STANDARD.encode(serde_json::to_vec(self).expect("our types make JSON"))
    }

    pub(crate) fn from_header(value: &[u8]) -> Result<Self, String> {
        let json = BASE64_STANDARD.decode(value).map_err(|error| error.to_string())?;
        serde_json::from_slice(&json).map_err(|error| error.to_string())
    }
}
