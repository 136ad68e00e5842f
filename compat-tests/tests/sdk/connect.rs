//! Makes SDK clients from a connection string, which this SDK cannot do for a custom endpoint.

use std::sync::Arc;
use std::{env, fs};

use azure_core::{RetryOptions, TransportOptions};
use azure_storage::{CloudLocation, ConnectionString, StorageCredentials};
use azure_storage_queues::{QueueServiceClient, QueueServiceClientBuilder};
use compat_tests::{ACCOUNT, KEY};

/// What a connection string with an account key says.
#[derive(Clone)]
pub(crate) struct Account {
    pub(crate) name: String,
    pub(crate) key: String,
    pub(crate) endpoint: String,
}

impl Account {
    pub(crate) fn parse(connection_string: &str) -> Self {
        let parts = ConnectionString::new(connection_string).expect("a connection string");
        if parts.use_development_storage == Some(true) {
            let endpoint = format!("http://127.0.0.1:10001/{ACCOUNT}");
            return Self { name: ACCOUNT.to_owned(), key: KEY.to_owned(), endpoint };
        }
        let name = parts.account_name.expect("AccountName in the connection string").to_owned();
        let key = parts.account_key.expect("AccountKey in the connection string").to_owned();
        let suffix = parts.endpoint_suffix.unwrap_or("core.windows.net");
        let endpoint = parts.queue_endpoint.map_or_else(
            || format!("https://{name}.queue.{suffix}"),
            |endpoint| endpoint.trim_end_matches('/').to_owned(),
        );
        Self { name, key, endpoint }
    }

    /// The read-only twin. The name is in the host or the path, and gets the suffix either way.
    pub(crate) fn secondary(&self) -> Self {
        let name = format!("/{}", self.name);
        let endpoint = self.endpoint.replacen(&name, &format!("{name}-secondary"), 1);
        Self { endpoint, ..self.clone() }
    }

    /// A client that signs with the key and never retries, so that a test sees the first answer.
    pub(crate) fn client(&self) -> QueueServiceClient {
        self.client_with(StorageCredentials::access_key(self.name.clone(), self.key.clone()))
    }

    pub(crate) fn client_with(&self, credentials: StorageCredentials) -> QueueServiceClient {
        self.builder(credentials).retry(RetryOptions::none()).build()
    }

    pub(crate) fn builder(&self, credentials: StorageCredentials) -> QueueServiceClientBuilder {
        let location =
            CloudLocation::Custom { account: self.name.clone(), uri: self.endpoint.clone() };
        let builder = QueueServiceClientBuilder::with_location(location, credentials);
        // The SDK's own HTTP client trusts only a built-in list of authorities.
        let Some(path) = env::var_os("COMPAT_CERTIFICATE") else { return builder };
        let pem = fs::read(path).expect("the file in COMPAT_CERTIFICATE");
        let certificate = reqwest_0_12::Certificate::from_pem(&pem).expect("a PEM certificate");
        let http = reqwest_0_12::Client::builder().add_root_certificate(certificate).build();
        builder.transport(TransportOptions::new(Arc::new(http.expect("an HTTP client"))))
    }
}
