//! The control API's responses, errors and request parsing.

use std::{collections::BTreeMap, str::FromStr};

use hyper::{
    Response, StatusCode,
    header::{self, HeaderValue},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    accounts::{Refusal, faults::BadRule},
    azure::{
        Error, Query, body,
        body::{BadBody, Body},
    },
    queues::store::QueueRefusal,
    text::{json, json::BadJson},
};

pub(super) const JSON: &str = "application/json";

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;

pub(super) type Answer = Result<Response<Body>, Problem>;

pub(super) fn content(content_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(super) fn json(status: StatusCode, value: &impl Serialize) -> Response<Body> {
    let mut text = serde_json::to_vec(value).expect("our types make JSON");
    text.push(b'\n');
    let mut response = content(JSON, body::whole(text));
    *response.status_mut() = status;
    response
}

pub(super) fn ok(value: &impl Serialize) -> Response<Body> {
    json(StatusCode::OK, value)
}

/// An object with one field, which leaves room for more.
pub(super) fn listing(name: &str, items: &impl Serialize) -> Response<Body> {
    ok(&BTreeMap::from([(name, items)]))
}

pub(super) fn no_content() -> Response<Body> {
    let mut response = Response::new(body::whole(""));
    *response.status_mut() = StatusCode::NO_CONTENT;
    response
}

pub(super) fn created_or_ok(created: bool) -> StatusCode {
    if created { StatusCode::CREATED } else { StatusCode::OK }
}

#[derive(Debug, Serialize)]
pub(super) struct Problem {
    #[serde(skip)]
    pub(super) status: StatusCode,
    pub(super) error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    #[serde(skip)]
    header: Option<(&'static str, String)>,
}

impl Problem {
    pub(super) fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into(), field: None, header: None }
    }

    pub(super) fn with_header(self, name: &'static str, value: impl Into<String>) -> Self {
        Self { header: Some((name, value.into())), ..self }
    }

    /// For a request whose body may be partly unread, which ends its connection.
    pub(super) fn closing(self) -> Self {
        self.with_header("connection", "close")
    }

    pub(super) fn in_field(field: &str, problem: impl std::fmt::Display) -> Self {
        Self {
            field: Some(field.into()),
            ..Self::new(StatusCode::BAD_REQUEST, format!("{field}: {problem}"))
        }
    }

    pub(super) fn into_response(self) -> Response<Body> {
        let mut response = json(self.status, &self);
        if let Some((name, value)) = self.header {
            response.headers_mut().insert(name, value.try_into().expect("our own words"));
        }
        if self.status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::NoAccount(_) => StatusCode::NOT_FOUND,
            Refusal::ClockTooFar => return Self::in_field("advance", refusal),
            Refusal::Disk(_) | Refusal::SeedFile { .. } => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::CONFLICT,
        };
        Self::new(status, refusal.to_string())
    }
}

impl From<QueueRefusal> for Problem {
    fn from(refusal: QueueRefusal) -> Self {
        let status = match refusal {
            QueueRefusal::NoQueue(_) | QueueRefusal::NoMessage(_) => StatusCode::NOT_FOUND,
            QueueRefusal::QueueExists | QueueRefusal::QueueBeingDeleted => StatusCode::CONFLICT,
            QueueRefusal::Account(refusal) => return refusal.into(),
        };
        Self::new(status, refusal.to_string())
    }
}

/// The blob and table stores refuse in Azure's terms.
impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::new(error.code.status(), error.why)
    }
}

impl From<BadRule> for Problem {
    fn from(error: BadRule) -> Self {
        match error {
            BadRule::Field(field, problem) => Self::in_field(field, problem),
            BadRule::TooMany => Self::new(StatusCode::CONFLICT, error.to_string()),
        }
    }
}

impl From<BadJson> for Problem {
    fn from(error: BadJson) -> Self {
        let status = match error.cause.io_error_kind() {
            Some(std::io::ErrorKind::FileTooLarge) => StatusCode::PAYLOAD_TOO_LARGE,
            Some(std::io::ErrorKind::TimedOut) => StatusCode::REQUEST_TIMEOUT,
            _ => StatusCode::BAD_REQUEST,
        };
        Self { status, error: error.to_string(), field: error.field, header: None }
    }
}

impl From<BadBody> for Problem {
    fn from(error: BadBody) -> Self {
        let too_large = matches!(error, BadBody::TooLarge(_));
        Self::new(
            if too_large { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST },
            error.to_string(),
        )
    }
}

/// Reads a JSON body whatever its content type, as curl's default is a form's. No body is `{}`.
pub(super) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    Ok(json::read_json(if body.is_empty() { b"{}" } else { body })?)
}

pub(super) fn parameter<T: FromStr>(
    query: &Query<'_>,
    name: &str,
    expected: &str,
) -> Result<Option<T>, Problem> {
    let read = |text: &str| {
        text.parse().map_err(|_| Problem::in_field(name, format!("{text:?} is not {expected}")))
    };
    query.get(name).map(read).transpose()
}

pub(super) fn switch(query: &Query<'_>, name: &str) -> Result<bool, Problem> {
    Ok(parameter(query, name, "true or false")?.unwrap_or(false))
}

pub(super) fn page_size(query: &Query<'_>) -> Result<usize, Problem> {
    let limit = parameter(query, "limit", "a number")?.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(Problem::in_field("limit", format!("must be 1 to {MAX_PAGE}")));
    }
    Ok(limit)
}
