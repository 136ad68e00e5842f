//! Reading and making header values.

use hyper::{
    HeaderMap,
    header::{AsHeaderName, HeaderValue},
};

/// The first of each header that every request is asked for. One pass finds them all sooner than
/// two are looked up by name.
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
}

impl<'a> CommonHeaders<'a> {
    pub(crate) fn of(headers: &'a HeaderMap) -> Self {
        let mut common = Self::default();
        for (name, value) in headers {
            let slot = match name.as_str() {
                "host" => &mut common.host,
                "authorization" => &mut common.authorization,
                "origin" => &mut common.origin,
                "user-agent" => &mut common.user_agent,
                "x-ms-date" => &mut common.ms_date,
                "x-ms-version" => &mut common.version,
                "x-ms-client-request-id" => &mut common.client_request_id,
                POISON_NOTE_HEADER => &mut common.poison_note,
                _ => continue,
            };
            slot.get_or_insert(value);
        }
        common
    }
}

/// A value as text, if it is printable ASCII. `HeaderValue::to_str` goes byte by byte.
pub(crate) fn header_text(value: &HeaderValue) -> Option<&str> {
    str::from_utf8(value.as_bytes()).ok().filter(|text| text.is_ascii())
}

/// A header's value, if it is there and is printable ASCII.
pub(crate) fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    header_text(headers.get(name)?)
}

pub(crate) fn text_header(text: impl AsRef<[u8]>) -> HeaderValue {
    HeaderValue::from_bytes(text.as_ref()).expect("ids, dates and receipts are printable")
}

/// How the `User-Agent` of our own client starts.
pub(crate) const OWN_AGENT_PREFIX: &str = "linarite/";
/// Carries a poison note with Put Message.
pub(crate) const POISON_NOTE_HEADER: &str = "x-linarite-poison";
