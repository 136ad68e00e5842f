//! What the calls to every service share: retries, refusals, and reading answers.

use std::{mem, time::Duration};

use bytes::Bytes;
use hyper::{Response, StatusCode};
use itertools::Itertools;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tokio::time::{Instant, sleep};

use super::{
    Endpoint, Error, Trust, back_off,
    console::note,
    endpoint::{Call, setting_of},
    http::Http,
};
use crate::{azure, azure::xml::Element};

/// Azure gives up on an operation after 30 seconds; this waits for it to say so.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(35);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSE: Duration = Duration::from_secs(1);
const JITTER: f64 = 0.5;
/// Outlasts throttling, without keeping a person at a prompt for long.
const BRIEF_PATIENCE: Duration = Duration::from_secs(10);
/// The default lease: by then the message has come back anyway.
const OUTAGE_PATIENCE: Duration = Duration::from_mins(10);

/// What to do about a failure that may pass.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Retry {
    Never,
    /// For commands, which report a refused connection at once.
    Briefly,
    /// For finishing a message while the server restarts.
    ThroughOutage,
}

#[derive(Clone)]
pub(super) struct Rest {
    pub(super) endpoint: Endpoint,
    pub(super) retry: Retry,
    http: Http,
}

impl Rest {
    pub(super) fn new(endpoint: Endpoint, retry: Retry) -> anyhow::Result<Self> {
        Ok(Self { http: Http::pooled(Trust::for_url(&endpoint.url))?, endpoint, retry })
    }

    pub(super) async fn send(&self, call: Call<'_>) -> Result<Response<Bytes>, Error> {
        self.send_within(REQUEST_TIMEOUT, call).await
    }

    /// `timeout` is for each attempt.
    pub(super) async fn send_within(
        &self,
        timeout: Duration,
        call: Call<'_>,
    ) -> Result<Response<Bytes>, Error> {
        let path = call.path;
        let (start, mut told) = (Instant::now(), false);
        let mut pauses = back_off::doubling(FIRST_PAUSE, MAX_PAUSE, JITTER);
        loop {
            let attempt = async {
                self.http.fetch_within(timeout, self.endpoint.authorized(&call).await?).await
            };
            let error = match attempt.await {
                Ok(answer) if answer.status().is_success() => return Ok(answer),
                Ok(answer) => self.refusal(path, &answer),
                Err(error) => error,
            };
            let patience = match (self.retry, &error) {
                (Retry::Never, _) | (Retry::Briefly, Error::Unreachable { .. }) => Duration::ZERO,
                (Retry::Briefly, _) => BRIEF_PATIENCE,
                (Retry::ThroughOutage, _) => OUTAGE_PATIENCE,
            };
            if !error.is_transient() || start.elapsed() >= patience {
                return Err(error);
            }
            if self.retry == Retry::ThroughOutage && !mem::replace(&mut told, true) {
                note(format_args!("{path}: trying again after: {error}"));
            }
            sleep(pauses.next().unwrap_or(MAX_PAUSE)).await;
        }
    }

    fn refusal(&self, path: &str, answer: &Response<Bytes>) -> Error {
        let (status, body) = (answer.status(), document(answer, "Error").ok());
        let part = |name| body.as_ref().and_then(|body| body.value_of(name));
        let code = azure::header(answer.headers(), "x-ms-error-code").or(part("Code"));
        let (name, service) = (path.split('/').next().unwrap_or(path), self.endpoint.service);
        let mut explanation = match code {
            None => format!("this is no {service} service's answer; check {}", setting_of(service)),
            Some("QueueNotFound") => {
                format!("there is no queue {name}; `linarite queue create {name}` makes it")
            }
            Some("ContainerNotFound") => {
                format!("there is no container {name}; `linarite blob create {name}` makes it")
            }
            Some("BlobNotFound") => format!(
                "there is no blob {}; `linarite blob list {name}` shows the names",
                percent_decode_str(path).decode_utf8_lossy()
            ),
            Some(_) => (["Message", "AuthenticationErrorDetail", "Reason"].into_iter())
                .filter_map(|name| part(name)?.lines().next())
                .join(" "),
        };
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            let advice = self.endpoint.credential_advice();
            explanation = format!("{}. {advice}", explanation.trim_end_matches('.'));
        }
        let code = code.or(status.canonical_reason()).unwrap_or("").to_owned();
        Error::Refused { status, code, explanation }
    }
}

pub(super) fn escape(value: &str) -> String {
    utf8_percent_encode(value, NON_ALPHANUMERIC).to_string()
}

/// The query for one page of a listing.
pub(super) fn list_query(prefix: Option<&str>, marker: Option<&str>) -> String {
    let given = [("comp", Some("list")), ("prefix", prefix), ("marker", marker)];
    let pair = |(name, value): (_, Option<&str>)| {
        value.filter(|value| !value.is_empty()).map(|value| format!("{name}={}", escape(value)))
    };
    given.into_iter().filter_map(pair).join("&")
}

pub(super) fn document<'a>(answer: &'a Response<Bytes>, root: &str) -> Result<Element<'a>, Error> {
    Element::parse(answer.body(), root).map_err(|error| Error::Garbled(error.why.into()))
}

pub(super) fn field<T>(
    parent: &Element<'_>,
    name: &str,
    read: fn(&str) -> Option<T>,
) -> Result<T, Error> {
    parent.value_of(name).and_then(read).ok_or_else(|| lacking(name))
}

pub(super) fn header<T: std::str::FromStr>(
    answer: &Response<Bytes>,
    name: &str,
) -> Result<T, Error> {
    let value = azure::header(answer.headers(), name).and_then(|value| value.parse().ok());
    value.ok_or_else(|| lacking(name))
}

pub(super) fn lacking(name: &str) -> Error {
    Error::Garbled(format!("it has no valid {name}"))
}
