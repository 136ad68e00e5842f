//! What an operation answers.

use hyper::{HeaderMap, StatusCode, http::Extensions};

use crate::azure::{Error, body::Body};

/// A service's part of the response.
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) xml: Vec<u8>,
    /// Boxed, since the busy operations have none.
    pub(crate) extra: Option<Box<Extra>>,
}

pub(crate) struct Extra {
    pub(crate) headers: HeaderMap,
    pub(crate) extensions: Extensions,
    /// A body that is not XML, which the headers describe.
    pub(crate) content: Option<Body>,
    /// One that the body reports under a good status, for the logs.
    pub(crate) inner_refusal: Option<Error>,
    pub(crate) omits_version: bool,
}

impl Reply {
    pub(crate) fn empty(status: StatusCode) -> Self {
        Self::xml(status, Vec::new())
    }

    pub(crate) fn xml(status: StatusCode, xml: Vec<u8>) -> Self {
        Self { status, xml, extra: None }
    }

    pub(crate) fn headers(status: StatusCode, headers: HeaderMap, extensions: Extensions) -> Self {
        Self::content(status, headers, extensions, None)
    }

    pub(crate) fn content(
        status: StatusCode,
        headers: HeaderMap,
        extensions: Extensions,
        content: Option<Body>,
    ) -> Self {
        let extra =
            Extra { headers, extensions, content, inner_refusal: None, omits_version: false };
        Self { status, xml: Vec::new(), extra: Some(Box::new(extra)) }
    }

    /// For one that has headers.
    pub(crate) fn with(mut self, change: impl FnOnce(&mut Extra)) -> Self {
        self.extra.as_deref_mut().map(change);
        self
    }
}
