//! The ids of messages and requests.

use uuid::Uuid;
use uuid_simd::{AsOut, AsciiCase};

/// A version 4 UUID. Ids are no secrets, so the fast generator will do.
pub(crate) fn random_uuid(random: &mut fastrand::Rng) -> Uuid {
    uuid::Builder::from_random_bytes(random.u128(..).to_le_bytes()).into_uuid()
}

/// With hyphens, in lower case.
pub(crate) fn uuid_text(id: Uuid) -> [u8; 36] {
    let mut text = [0; 36];
    _ = uuid_simd::format_hyphenated(id.as_bytes(), text.as_out(), AsciiCase::Lower);
    text
}
