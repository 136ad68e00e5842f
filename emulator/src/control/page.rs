//! The inspector's files, which are built into the binary.

use hyper::{
    Method, Response, StatusCode,
    header::{self, HeaderValue},
    http::request::Parts,
};

use super::reply;
use crate::{
    azure,
    azure::{body, body::Body},
};

/// Only our own files, no inline script or style, and no string turned into markup, so that no
/// message can become code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embed {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../../ui/", $path)))),*] };
}

/// Path below `/_linarite/`, and content.
pub(super) type Asset = (&'static str, &'static str);

const ASSETS: &[Asset] = embed![
    "actions.js",
    "api.js",
    "blob-address.js",
    "chart.js",
    "compose.js",
    "decode.js",
    "dialog.js",
    "dom.js",
    "duration.js",
    "feed.js",
    "files.js",
    "format.js",
    "icon.svg",
    "icons.js",
    "index.html",
    "json.js",
    "keys.js",
    "list.js",
    "main.js",
    "message-feeds.js",
    "queue.js",
    "route.js",
    "signature.js",
    "snippets.js",
    "store.js",
    "styles/base.css",
    "styles/detail.css",
    "styles/fields.css",
    "styles/forms.css",
    "styles/frame.css",
    "styles/lists.css",
    "styles/narrow.css",
    "styles/notices.css",
    "theme.js",
    "views/blob.js",
    "views/blobs.js",
    "views/connect.js",
    "views/containers.js",
    "views/content.js",
    "views/controls.js",
    "views/entities.js",
    "views/faults.js",
    "views/findings.js",
    "views/import.js",
    "views/message.js",
    "views/messages.js",
    "views/queues.js",
    "views/requests.js",
    "views/shell.js",
    "views/sidebar.js",
    "views/tables.js",
    "views/timeline.js",
    "views/token.js",
    "widgets.js",
];

pub(super) fn find(path: &str) -> Option<Asset> {
    let path = if path.is_empty() { "index.html" } else { path };
    ASSETS.iter().copied().find(|asset| asset.0 == path)
}

pub(super) fn serve((path, content): Asset) -> Response<Body> {
    let content_type = match path.rsplit('.').next().unwrap_or("") {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let mut response = reply::content(content_type, body::whole(content));
    response
        .headers_mut()
        .insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    response
}

pub(super) fn is_browser_at_root(head: &Parts) -> bool {
    head.uri.path() == "/"
        && head.uri.query().is_none()
        && head.method == Method::GET
        && azure::header(&head.headers, header::ACCEPT)
            .is_some_and(|accept| accept.contains("text/html"))
}

pub(super) fn redirect() -> Response<Body> {
    let mut response = Response::new(body::whole(""));
    *response.status_mut() = StatusCode::FOUND;
    response.headers_mut().insert(header::LOCATION, HeaderValue::from_static("/_linarite/"));
    response
}
