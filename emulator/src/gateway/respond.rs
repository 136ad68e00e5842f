//! From an operation's result to an HTTP response with Azure's common headers.

use hyper::{
    HeaderMap, Method, Response, StatusCode,
    ext::ReasonPhrase,
    header::{self, HeaderName, HeaderValue},
    http::Extensions,
};

use crate::{
    auth,
    azure::{
        CommonHeaders, Error, ServiceKind, Version, body, body::Body, random_uuid, text_header,
        uuid_text,
    },
    service::Reply,
    world::World,
};

const VERSION: HeaderName = HeaderName::from_static("x-ms-version");
const REQUEST_ID: HeaderName = HeaderName::from_static("x-ms-request-id");
const CLIENT_REQUEST_ID: HeaderName = HeaderName::from_static("x-ms-client-request-id");
const ERROR_CODE: HeaderName = HeaderName::from_static("x-ms-error-code");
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
    world: &World,
    service: ServiceKind,
    result: Result<Reply, &Error>,
    mut headers: HeaderMap,
    echo: Echo,
    method: &Method,
) -> Response<Body> {
    let unauthorized =
        matches!(result, Err(error) if error.code.status() == StatusCode::UNAUTHORIZED);
    let challenge = unauthorized.then(|| text_header(auth::challenge(&headers)));
    let id = random_uuid(&mut world.random());

    headers.clear();
    headers.insert(header::SERVER, service.server_header());
    headers.insert(REQUEST_ID, text_header(uuid_text(id)));
    headers.insert(VERSION, echo.version);
    if let Some(id) = echo.client_request_id {
        headers.insert(CLIENT_REQUEST_ID, id);
    }
    let (mut extensions, mut content) = (Extensions::new(), None);
    let (status, xml) = match result {
        Ok(Reply { status, xml, extra }) => {
            if service == ServiceKind::Queue && (method == Method::GET || method == Method::HEAD) {
                headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
            }
            if let Some(extra) = extra {
                headers.extend(extra.headers);
                (extensions, content) = (extra.extensions, extra.content);
            }
            (status, xml)
        }
        Err(error) => {
            headers.insert(ERROR_CODE, HeaderValue::from_static(error.code.name()));
            headers.extend(challenge.map(|challenge| (header::WWW_AUTHENTICATE, challenge)));
            if let Some((name, value)) = error.header.as_deref() {
                headers.insert(name, text_header(value.clone()));
            }
            let phrase = ReasonPhrase::try_from(error.message().as_bytes());
            extensions.insert(phrase.expect("error messages are printable"));
            match error.code.status() {
                status @ StatusCode::NOT_MODIFIED => (status, Vec::new()),
                status => (status, error.render(&id.to_string(), world.clock.now())),
            }
        }
    };
    if !xml.is_empty() && (status.is_success() || method != Method::HEAD) {
        headers.insert(header::CONTENT_TYPE, XML);
    }
    let mut response = Response::new(content.unwrap_or_else(|| body::whole(xml)));
    (*response.status_mut(), *response.headers_mut(), *response.extensions_mut()) =
        (status, headers, extensions);
    response
}
