//! Reading and making header values.

use std::cmp::Ordering;

use hyper::{
    HeaderMap,
    header::{AsHeaderName, HeaderValue},
};

const PREFIX: &str = "x-ms-";

/// The headers that every request is asked for. One pass finds them all sooner than two are looked
/// up by name.
#[derive(Default)]
pub(crate) struct CommonHeaders<'a> {
    pub(crate) host: Option<&'a HeaderValue>,
    pub(crate) authorization: Option<&'a HeaderValue>,
    pub(crate) origin: Option<&'a HeaderValue>,
    pub(crate) user_agent: Option<&'a HeaderValue>,
    pub(crate) ms_date: Option<&'a HeaderValue>,
    pub(crate) version: Option<&'a HeaderValue>,
    pub(crate) client_request_id: Option<&'a HeaderValue>,
    pub(crate) poison_note: Option<&'a HeaderValue>,
    /// HTTP's own that a Shared Key signature covers, in its order.
    pub(crate) standard: [Option<&'a HeaderValue>; 11],
    /// All that start with `x-ms-`, in the order in which they are signed.
    pub(crate) custom: Vec<(&'a str, &'a HeaderValue)>,
}

impl<'a> CommonHeaders<'a> {
    /// Places among the standard ones.
    pub(crate) const LENGTH: usize = 2;
    pub(crate) const MD5: usize = 3;
    pub(crate) const DATE: usize = 5;

    #[inline]
    pub(crate) fn of(headers: &'a HeaderMap) -> Self {
        let mut common = Self { custom: Vec::with_capacity(headers.len()), ..Self::default() };
        for (name, value) in headers {
            let name = name.as_str();
            if name.starts_with(PREFIX) {
                common.custom.push((name, value));
            }
            let slot = match name {
                "host" => &mut common.host,
                "authorization" => &mut common.authorization,
                "origin" => &mut common.origin,
                "user-agent" => &mut common.user_agent,
                "x-ms-date" => &mut common.ms_date,
                "x-ms-version" => &mut common.version,
                "x-ms-client-request-id" => &mut common.client_request_id,
                POISON_NOTE_HEADER => &mut common.poison_note,
                _ => {
                    if let Some(place) = Self::standard_place(name) {
                        common.standard[place] = Some(value);
                    }
                    continue;
                }
            };
            slot.get_or_insert(value);
        }
        common
            .custom
            .sort_by(|left, right| collate(&left.0[PREFIX.len()..], &right.0[PREFIX.len()..]));
        common
    }

    fn standard_place(name: &str) -> Option<usize> {
        Some(match name {
            "content-encoding" => 0,
            "content-language" => 1,
            "content-length" => Self::LENGTH,
            "content-md5" => Self::MD5,
            "content-type" => 4,
            "date" => Self::DATE,
            "if-modified-since" => 6,
            "if-match" => 7,
            "if-none-match" => 8,
            "if-unmodified-since" => 9,
            "range" => 10,
            _ => return None,
        })
    }
}

/// Orders header names as Azure does, by Windows' en-US collation: symbols, digits, letters,
/// with hyphens and apostrophes only breaking ties.
fn collate(left: &str, right: &str) -> Ordering {
    fn skipped(byte: u8) -> bool {
        byte == b'-' || byte == b'\''
    }
    fn ranks(name: &str) -> impl Iterator<Item = usize> {
        let symbol = |byte| b"!#$%&*.^_`|~+".iter().position(|&symbol| symbol == byte);
        let kept = name.bytes().filter(|&byte| !skipped(byte));
        kept.map(
            move |byte| {
                if byte.is_ascii_alphanumeric() { byte.into() } else { symbol(byte).unwrap_or(0) }
            },
        )
    }
    // Two different letters settle nearly all.
    if let ([left @ b'a'..=b'z', ..], [right @ b'a'..=b'z', ..]) =
        (left.as_bytes(), right.as_bytes())
        && left != right
    {
        return left.cmp(right);
    }
    (ranks(left).cmp(ranks(right)))
        .then_with(|| left.bytes().map(skipped).cmp(right.bytes().map(skipped)))
        .then_with(|| left.cmp(right))
}

/// A header's value, if it is there and is printable ASCII.
pub(crate) fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub(crate) fn text_header(text: impl AsRef<[u8]>) -> HeaderValue {
    HeaderValue::from_bytes(text.as_ref()).expect("ids, dates and receipts are printable")
}

/// How the `User-Agent` of our own client starts.
pub(crate) const OWN_AGENT_PREFIX: &str = "linarite/";
/// Carries a poison note with Put Message.
pub(crate) const POISON_NOTE_HEADER: &str = "x-linarite-poison";

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn header_names_sort_as_on_azure() {
        let sorted = "_a a a- a.b a_ a_1 a_b a0 a1 a2_ aa a-a ab ab- a-b b";
        assert_eq!(sorted.rsplit(' ').sorted_by(|a, b| collate(a, b)).join(" "), sorted);
    }
}
