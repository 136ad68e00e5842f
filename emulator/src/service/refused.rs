//! The answer to a request that is refused.

use hyper::{
    HeaderMap, StatusCode,
    ext::ReasonPhrase,
    header::{HeaderName, HeaderValue},
    http::Extensions,
};
use uuid::Uuid;

use super::Reply;
use crate::azure::{Error, Timestamp, text_header};

const ERROR_CODE: HeaderName = HeaderName::from_static("x-ms-error-code");

#[derive(Clone, Copy)]
pub(crate) struct Refused<'a> {
    pub(crate) error: &'a Error,
    pub(crate) request_id: Uuid,
    pub(crate) now: Timestamp,
}

impl Refused<'_> {
    /// As Queue and Blob answer.
    pub(crate) fn in_xml(self) -> Reply {
        let (headers, extensions) = self.named();
        let xml = match self.error.code.status() {
            StatusCode::NOT_MODIFIED => Vec::new(),
            _ => self.error.render(&self.request_id.to_string(), self.now),
        };
        Reply { xml, ..Reply::headers(self.error.code.status(), headers, extensions) }
    }

    /// The headers and the reason phrase that say what the error is.
    pub(crate) fn named(self) -> (HeaderMap, Extensions) {
        let (mut headers, mut extensions) = (self.own_header(), Extensions::new());
        headers.insert(ERROR_CODE, HeaderValue::from_static(self.error.code.name()));
        if let Ok(phrase) = ReasonPhrase::try_from(self.error.message().as_bytes()) {
            extensions.insert(phrase);
        }
        (headers, extensions)
    }

    /// The one that HTTP wants with its status, if any.
    pub(crate) fn own_header(self) -> HeaderMap {
        let header = self.error.header.as_deref();
        header.map(|(name, value)| (name.clone(), text_header(value))).into_iter().collect()
    }
}
