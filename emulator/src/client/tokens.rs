//! Gets tokens for a managed identity, as the Azure SDKs do.

use std::time::Duration;

use anyhow::anyhow;
use hyper::{Request, Uri, header::HeaderValue};
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};

use super::{Error, Trust, http, http::Http};

const QUERY: &str = "api-version=2019-08-01&resource=https%3A%2F%2Fstorage.azure.com";
const TIMEOUT: Duration = Duration::from_secs(10);
/// Far less than any token lasts.
const KEPT_FOR: Duration = Duration::from_mins(5);

/// Has no `Debug`, which would show its secrets.
pub(crate) struct Tokens {
    pub(crate) url: Uri,
    header: String,
    http: Http,
    latest: Mutex<Option<(HeaderValue, Instant)>>,
}

impl Tokens {
    /// Takes the values of `IDENTITY_ENDPOINT` and `IDENTITY_HEADER`.
    pub(crate) fn new(endpoint: &str, header: &str) -> anyhow::Result<Self> {
        let url = http::parse_url(endpoint).map_err(|why| anyhow!("IDENTITY_ENDPOINT is {why}"))?;
        let http = Http::unpooled(Trust::for_url(&url))?;
        Ok(Self { url, header: header.into(), http, latest: Mutex::default() })
    }

    /// The value of a request's `Authorization` header.
    pub(super) async fn authorization(&self) -> Result<HeaderValue, Error> {
        let latest = &mut *self.latest.lock().await;
        match latest {
            Some((value, since)) if since.elapsed() < KEPT_FOR => Ok(value.clone()),
            _ => Ok(latest.insert((self.fetch().await?, Instant::now())).0.clone()),
        }
    }

    async fn fetch(&self) -> Result<HeaderValue, Error> {
        let request =
            Request::get(format!("{}{}?{QUERY}", http::origin(&self.url), self.url.path()))
                .header("x-identity-header", &self.header)
                .body(http::body(""))
                .map_err(|error| Error::Garbled(format!("IDENTITY_HEADER: {error}")))?;
        let answer = self.http.fetch_within(TIMEOUT, request).await?;
        let json: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let token = json["access_token"]
            .as_str()
            .and_then(|token| format!("Bearer {token}").try_into().ok());
        token.ok_or_else(|| Error::Refused {
            status: answer.status(),
            code: "from IDENTITY_ENDPOINT".into(),
            explanation: json["message"].as_str().unwrap_or("its answer holds no token").into(),
        })
    }
}
