//! The platform's token endpoint, as App Service and Functions offer it to a managed identity.

use hyper::{
    Method, Response, StatusCode,
    header::{self, HeaderValue},
    http::request::Parts,
};
use serde_json::{Value, json};

use crate::{
    auth::{self, CLIENT_ID, ManagedIdentity},
    azure::{self, Query, Timestamp, body, body::Body},
};

/// Any user-assigned identity that the request names is taken for ours.
pub(crate) fn answer_token_request(
    identity: &ManagedIdentity,
    head: &Parts,
    now: Timestamp,
) -> Response<Body> {
    let (status, json) = match grant(identity, head, now) {
        Ok(json) => (StatusCode::OK, json),
        Err((status, why)) => {
            // A credential chain may swallow the answer.
            log::warn!("a request for a token is refused: {why}");
            // The libraries look for the cause in different fields.
            let error = "invalid_request";
            (
                status,
                json!({"statusCode": status.as_u16(), "message": why, "error": error, "error_description": why}),
            )
        }
    };
    let mut response = Response::new(body::whole(json.to_string()));
    *response.status_mut() = status;
    response.headers_mut().extend([
        (header::CONTENT_TYPE, HeaderValue::from_static("application/json; charset=utf-8")),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ]);
    response
}

fn grant(
    identity: &ManagedIdentity,
    head: &Parts,
    now: Timestamp,
) -> Result<Value, (StatusCode, String)> {
    let bad = |why: String| Err((StatusCode::BAD_REQUEST, why));
    if head.method != Method::GET {
        return bad("the token endpoint takes only GET".into());
    }
    let sent = azure::header(&head.headers, "x-identity-header");
    if !sent.is_some_and(|sent| identity.is_header(sent)) {
        let state = if sent.is_some() { "wrong" } else { "missing" };
        let why = format!("X-IDENTITY-HEADER is {state}; send the value of IDENTITY_HEADER");
        return Err((StatusCode::UNAUTHORIZED, why));
    }
    let query = Query::parse(head.uri.query().unwrap_or(""));
    if query.get("api-version").is_none_or(str::is_empty) {
        return bad("api-version is missing; send api-version=2019-08-01".into());
    }
    let resource = query.get("resource").unwrap_or("");
    if !auth::is_for_storage(resource) {
        return bad(format!(
            "Linarite issues tokens only for the resource https://storage.azure.com, not for {:?}",
            format!("{resource:.200}")
        ));
    }
    let (token, expiry) = identity.issue(resource, now);
    Ok(json!({
        "access_token": token,
        "expires_on": expiry.seconds().to_string(),
        "resource": resource,
        "token_type": "Bearer",
        "client_id": query.get("client_id").unwrap_or(CLIENT_ID),
    }))
}
