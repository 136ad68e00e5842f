//! The managed identity of an emulator, if the environment names one.

use std::sync::Arc;

use super::config::Config;
use crate::{
    azure::ServiceKind,
    client::{Endpoint, Tokens, http},
};

#[derive(Clone)]
pub(super) struct Identity {
    tokens: Arc<Tokens>,
    queue_url: String,
    blob_url: String,
    /// Without one, the queues' stands in, and refuses what the real Azure would have got.
    table_url: Option<String>,
}

impl Identity {
    /// An emulator's tokens and queues are on one host, so no identity of the real cloud counts.
    pub(super) fn find(environment: &Config) -> anyhow::Result<Option<Self>> {
        let names = [
            "IDENTITY_ENDPOINT",
            "IDENTITY_HEADER",
            "AZURE_STORAGE_QUEUE_ENDPOINT",
            "AZURE_STORAGE_BLOB_ENDPOINT",
        ];
        let [Some(endpoint), Some(header), Some(queue), Some(blob)] =
            names.map(|name| environment.filled(name))
        else {
            return Ok(None);
        };
        let tokens = Arc::new(Tokens::new(endpoint, header)?);
        let is_emulated = http::parse_url(queue).is_ok_and(|url| url.host() == tokens.url.host());
        let table_url = environment.filled("AZURE_STORAGE_TABLE_ENDPOINT").map(str::to_owned);
        Ok(is_emulated.then(|| Self {
            tokens,
            queue_url: queue.into(),
            blob_url: blob.into(),
            table_url,
        }))
    }

    pub(super) fn is_at(&self, origin: &str) -> bool {
        http::parse_url(&self.queue_url).is_ok_and(|url| http::origin(&url) == origin)
    }

    /// The name of the field that holds a service's URL, such as `queueServiceUri`.
    pub(super) fn field(service: ServiceKind) -> String {
        format!("{service}ServiceUri")
    }

    /// The URL that a connection gives if that is on the emulator, and else the emulator's own.
    pub(super) fn url<'a>(&'a self, service: ServiceKind, given: Option<&'a str>) -> &'a str {
        let own = match service {
            ServiceKind::Queue => &self.queue_url,
            ServiceKind::Blob => &self.blob_url,
            ServiceKind::Table => self.table_url.as_ref().unwrap_or(&self.queue_url),
        };
        let origin = |url: &str| http::parse_url(url).map(|url| http::origin(&url));
        given.filter(|given| origin(given) == origin(own)).unwrap_or(own)
    }

    /// The value for a setting of the app, which must not lead its own code to the real Azure.
    pub(super) fn redirected<'a>(&'a self, name: &str, value: &'a str) -> &'a str {
        let field = name.rsplit(['_', ':']).next().unwrap_or(name);
        let mut services = ServiceKind::ALL.into_iter();
        let service = services.find(|&service| Self::field(service).eq_ignore_ascii_case(field));
        service.map_or(value, |service| self.url(service, Some(value)))
    }

    pub(super) fn endpoint(
        &self,
        service: ServiceKind,
        given: Option<&str>,
    ) -> anyhow::Result<Endpoint> {
        Endpoint::with_identity(self.url(service, given), service, self.tokens.clone())
    }
}
