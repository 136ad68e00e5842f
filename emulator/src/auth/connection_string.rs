//! Connection strings, read as leniently as any SDK reads them.

use std::{collections::HashMap, fmt::Write as _, str::FromStr};

use hyper::Uri;

use super::{Credentials, DEVELOPMENT_ACCOUNT, Key, key::unquote};
use crate::azure::ServiceKind;

/// Where every SDK looks for development storage.
pub(crate) const DEVELOPMENT_PORT: u16 = 10001;
pub(crate) const DEVELOPMENT_BLOB_PORT: u16 = 10000;
pub(crate) const DEVELOPMENT_TABLE_PORT: u16 = 10002;

/// In the order in which connection strings name them.
const SERVICES: [(&str, u16); 3] = [
    ("Blob", DEVELOPMENT_BLOB_PORT),
    ("Queue", DEVELOPMENT_PORT),
    ("Table", DEVELOPMENT_TABLE_PORT),
];
const AZURE_SUFFIX: &str = "core.windows.net";

/// Has no `Debug`, which would show a SAS.
#[derive(Clone)]
pub(crate) struct ConnectionString {
    pub(crate) account: Option<String>,
    pub(crate) key: Option<Key>,
    /// A query string, without its `?`.
    pub(crate) sas: Option<String>,
    /// The URL of each of `SERVICES`, given or derived from the account's name.
    endpoints: [Option<String>; 3],
    /// Whether it names an endpoint that cannot be Azure's, so that none is derived.
    is_emulated: bool,
}

impl ConnectionString {
    pub(crate) fn endpoint(&self, service: ServiceKind) -> Option<&str> {
        let [blob, queue, table] = &self.endpoints;
        match service {
            ServiceKind::Blob => blob.as_deref(),
            ServiceKind::Queue => queue.as_deref(),
            ServiceKind::Table => table.as_deref(),
        }
    }

    /// The same account with a SAS in place of its credentials.
    pub(crate) fn with_sas(&self, sas: &str) -> String {
        let mut text = String::new();
        for ((service, port), url) in SERVICES.into_iter().zip(&self.endpoints) {
            if let Some(url) = url.clone().or_else(|| self.stand_in(port)) {
                let url = url.split('?').next().unwrap_or("").trim_end_matches('/');
                write!(text, "{service}Endpoint={url};").expect("a string takes any text");
            }
        }
        format!("{text}SharedAccessSignature={sas}")
    }

    /// Adds the endpoints that an emulator's connection string lacks, for which an SDK would turn
    /// to Azure. Any other text stays as it is.
    pub(crate) fn completed(text: &str) -> String {
        let mut completed = text.to_owned();
        let Ok(parsed) = text.parse::<Self>() else { return completed };
        for ((service, port), url) in SERVICES.into_iter().zip(&parsed.endpoints) {
            if let (None, Some(url)) = (url, parsed.stand_in(port)) {
                let before = unquote(&completed).trim_end_matches(';');
                completed = format!("{before};{service}Endpoint={url};");
            }
        }
        completed
    }

    /// Where an emulator has a service that the string does not name: at its usual port.
    fn stand_in(&self, port: u16) -> Option<String> {
        let [blob, queue, table] = &self.endpoints;
        let named = [queue, blob, table].into_iter().flatten().next().filter(|_| self.is_emulated);
        let named: Uri = named?.parse().ok()?;
        // Another cloud, or Cosmos DB.
        if named.scheme_str() == Some("https") && is_bare_domain(&named) {
            return None;
        }
        let path = named.path().trim_end_matches('/');
        Some(format!("{}://{}:{port}{path}", named.scheme_str()?, named.host()?))
    }

    pub(crate) fn credentials(&self) -> Result<Credentials, &'static str> {
        let name = self.account.as_ref().ok_or("there is no AccountName")?;
        Credentials::new(name, vec![self.key.clone().ok_or("there is no AccountKey")?])
    }
}

/// Errors quote no part of the text, since any part may be a key.
impl FromStr for ConnectionString {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut settings = HashMap::new();
        for (part, number) in unquote(text).split(';').map(str::trim).zip(1..) {
            match part.split_once('=') {
                Some((name, value)) => settings.insert(name.trim().to_lowercase(), unquote(value)),
                None if part.is_empty() => continue,
                None => return Err(format!("part {number} is not Name=Value")),
            };
        }
        let get = |name: &str| settings.get(name).copied();
        if get("usedevelopmentstorage").is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
            let proxy = get("developmentstorageproxyuri").unwrap_or("http://127.0.0.1");
            let proxy = proxy.parse::<Uri>().ok();
            let (scheme, host) = (proxy.as_ref())
                .and_then(|proxy| proxy.scheme_str().zip(proxy.host()))
                .ok_or("DevelopmentStorageProxyUri is not a URL")?;
            return Ok(Self {
                account: Some(DEVELOPMENT_ACCOUNT.into()),
                key: Some(Key::public()),
                sas: None,
                endpoints: SERVICES.map(|(service, port)| {
                    let usual = format!("{scheme}://{host}:{port}/{DEVELOPMENT_ACCOUNT}");
                    let named = get(&format!("{}endpoint", service.to_lowercase()));
                    Some(named.map_or(usual, str::to_owned))
                }),
                is_emulated: true,
            });
        }
        let key = get("accountkey").map(str::parse::<Key>).transpose();
        let scheme = get("defaultendpointsprotocol").unwrap_or("https");
        let suffix = get("endpointsuffix").unwrap_or(AZURE_SUFFIX);
        let named = SERVICES.map(|(service, _)| {
            let service = service.to_lowercase();
            (get(&format!("{service}endpoint")), service)
        });
        let is_emulated = (named.iter())
            .any(|(url, service)| url.is_some_and(|url| !may_be_azure(url, service, suffix)));
        // The development account is never the one in Azure that has its name, nor is its key there.
        let has_public_key = matches!(&key, Ok(Some(key)) if key.is_public());
        let derivable = get("accountname").filter(|&account| {
            let is_development = has_public_key || account == DEVELOPMENT_ACCOUNT;
            !(is_emulated
                || is_development
                    && suffix.trim_end_matches(['/', '.']).eq_ignore_ascii_case(AZURE_SUFFIX))
        });
        Ok(Self {
            sas: get("sharedaccesssignature").map(|sas| sas.trim_start_matches('?').into()),
            endpoints: named.map(|(url, service)| {
                let derived = |account| format!("{scheme}://{account}.{service}.{suffix}");
                url.map(str::to_owned).or(derivable.map(derived))
            }),
            is_emulated,
            account: get("accountname").map(str::to_owned),
            key: key.map_err(|why| format!("AccountKey: {why}"))?,
        })
    }
}

/// Only Blob can have a domain of its own.
fn may_be_azure(url: &str, service: &str, suffix: &str) -> bool {
    let Some(url) = url.parse().ok().filter(is_bare_domain) else { return false };
    let host = url.host().unwrap_or("").to_lowercase();
    service == "blob" || host.ends_with(&format!(".{service}.{suffix}"))
}

/// As a cloud's URLs are: a name with dots, and neither an unusual port nor a path.
fn is_bare_domain(url: &Uri) -> bool {
    let top = url.host().and_then(|host| host.rsplit_once('.')).unwrap_or_default().1;
    top.starts_with(|first: char| first.is_ascii_alphabetic())
        && !top.eq_ignore_ascii_case("localhost")
        && matches!(url.port_u16(), None | Some(80 | 443))
        && url.path() == "/"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_endpoint_in_azure_is_derived_for_an_emulator() {
        use ServiceKind::{Blob, Queue};
        for (rest, service, is_derived) in [
            ("", Blob, true),
            ("QueueEndpoint=https://shop.queue.core.windows.net/", Blob, true),
            ("BlobEndpoint=https://files.shop.example", Queue, true),
            ("QueueEndpoint=http://127.0.0.1:10001/shop", Blob, false),
            ("QueueEndpoint=https://shop.queue.example", Blob, false),
            ("QueueEndpoint=not a URL", Blob, false),
            ("TableEndpoint=http://storage/shop", Blob, false),
            ("BlobEndpoint=http://127.0.0.1:10000/shop", Queue, false),
            ("BlobEndpoint=http://shop.blob.localhost", Queue, false),
            ("AccountName=devstoreaccount1", Blob, false),
        ] {
            let parsed: ConnectionString = format!("AccountName=shop;{rest}").parse().unwrap();
            let derived = format!("https://shop.{service}.core.windows.net");
            assert_eq!(parsed.endpoint(service), is_derived.then_some(&*derived), "{rest}");
        }
    }

    #[test]
    fn only_an_emulators_string_is_completed() {
        assert_eq!(
            ConnectionString::completed("'AccountName=a;QueueEndpoint=https://[::1]:7/a/;'"),
            "AccountName=a;QueueEndpoint=https://[::1]:7/a/;\
             BlobEndpoint=https://[::1]:10000/a;TableEndpoint=https://[::1]:10002/a;"
        );
        for text in [
            "UseDevelopmentStorage=true",
            "AccountName=shop;AccountKey=a2V5",
            "QueueEndpoint=https://shop.queue.core.windows.net;SharedAccessSignature=sig=x",
            "AccountName=shop;TableEndpoint=https://shop.table.cosmos.azure.com:443/",
            " 'Server=db;User=me' ",
            "hello",
        ] {
            assert_eq!(ConnectionString::completed(text), text);
        }
    }
}
