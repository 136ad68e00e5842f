//! The inspector's files, which are built into the binary.

use hyper::{
    Method, Response, StatusCode,
    header::{self, HeaderValue},
    http::request::Parts,
};

use super::reply;
use crate::{
    body::{self, Body},
    wire,
};

/// Only our own files, and no inline script or style, so that no message can become code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Path below `/_linarite/`, content type, content.
const ASSETS: &[(&str, &str, &str)] =
    &[("", "text/html; charset=utf-8", include_str!("../../ui/index.html"))];

/// They hold no data, so they need no token; the page asks for it.
pub(super) fn asset(path: &str) -> Option<Response<Body>> {
    let &(_, content_type, content) = ASSETS.iter().find(|asset| asset.0 == path)?;
    let mut response = reply::content(content_type, body::whole(content));
    response
        .headers_mut()
        .insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    Some(response)
}

pub(super) fn is_browser_at_root(head: &Parts) -> bool {
    head.uri.path() == "/"
        && head.uri.query().is_none()
        && head.method == Method::GET
        && wire::header(&head.headers, header::ACCEPT)
            .is_some_and(|accept| accept.contains("text/html"))
}

pub(super) fn redirect() -> Response<Body> {
    let mut response = Response::new(body::whole(""));
    *response.status_mut() = StatusCode::FOUND;
    response.headers_mut().insert(header::LOCATION, HeaderValue::from_static("/_linarite/"));
    response
}
