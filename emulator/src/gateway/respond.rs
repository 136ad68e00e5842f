//! From an operation's result to an HTTP response with Azure's common headers.

use hyper::{
    HeaderMap, Method, Response, StatusCode,
    header::{self, HeaderName, HeaderValue},
};
use uuid::Uuid;

use crate::{
    auth,
    azure::{CommonHeaders, ServiceKind, Version, body, body::Body, text_header, uuid_text},
    service::Reply,
};

const VERSION: HeaderName = HeaderName::from_static("x-ms-version");
const REQUEST_ID: HeaderName = HeaderName::from_static("x-ms-request-id");
const CLIENT_REQUEST_ID: HeaderName = HeaderName::from_static("x-ms-client-request-id");
const XML: HeaderValue = HeaderValue::from_static("application/xml");
const MAX_CLIENT_REQUEST_ID_BYTES: usize = 1024;

/// The headers that a response repeats.
pub(super) struct Echo {
    version: HeaderValue,
    client_request_id: Option<HeaderValue>,
}

impl Echo {
    /// `version` is the one that the request is served in, and `sent` the header that named it.
    #[inline]
    pub(super) fn new(
        request: &CommonHeaders<'_>,
        version: Version,
        sent: Option<&HeaderValue>,
    ) -> Self {
        let echoes = |id: &&HeaderValue| {
            version >= Version::ECHOES_CLIENT_REQUEST_ID
                && id.len() <= MAX_CLIENT_REQUEST_ID_BYTES
                && id.as_bytes().is_ascii()
        };
        Self {
            version: sent.cloned().unwrap_or_else(|| text_header(version.to_string())),
            client_request_id: request.client_request_id.filter(echoes).cloned(),
        }
    }
}

/// Builds the response in the request's own header map, which saves an allocation.
pub(super) fn respond(
    service: ServiceKind,
    Reply { status, xml, extra }: Reply,
    request_id: Uuid,
    mut headers: HeaderMap,
    echo: Echo,
    method: &Method,
) -> Response<Body> {
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then(|| text_header(auth::challenge(&headers)));
    headers.clear();
    headers.insert(header::SERVER, service.server_header());
    headers.insert(REQUEST_ID, text_header(uuid_text(request_id)));
    headers.insert(VERSION, echo.version);
    if let Some(id) = echo.client_request_id {
        headers.insert(CLIENT_REQUEST_ID, id);
    }
    if service == ServiceKind::Queue
        && status.is_success()
        && matches!(*method, Method::GET | Method::HEAD)
    {
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    }
    if !xml.is_empty() && (status.is_success() || method != Method::HEAD) {
        headers.insert(header::CONTENT_TYPE, XML);
    }
    let mut response = Response::new(body::whole(xml));
    if let Some(extra) = extra {
        headers.extend(extra.headers);
        headers.extend(challenge.map(|challenge| (header::WWW_AUTHENTICATE, challenge)));
        if extra.omits_version {
            headers.remove(VERSION);
        }
        *response.extensions_mut() = extra.extensions;
        if let Some(content) = extra.content {
            *response.body_mut() = content;
        }
    }
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response
}
