//! Where an account's queues or blobs are, and how requests to them are signed.

use std::{net::IpAddr, str::FromStr, sync::Arc};

use anyhow::{Context, anyhow, bail};
use bytes::Bytes;
use hyper::{HeaderMap, Method, Request, Uri, header};

use super::{
    Error, Tokens,
    http::{self, Body},
};
use crate::{
    auth::{ConnectionString, Credentials, DEVELOPMENT_ACCOUNT, Key, Sas, Signed},
    azure::{CommonHeaders, OWN_AGENT_PREFIX, Query, ServiceKind, Timestamp},
    queues::{model::QueueName, signing::SAS_SCHEME},
    world::clock,
};

pub(crate) const DEVELOPMENT_STORAGE: &str = "UseDevelopmentStorage=true";
/// Has all that this client uses, and is old enough for any Azurite still in use.
const VERSION: &str = "2020-10-02";

#[derive(Clone)]
enum Credential {
    Key(Key),
    Sas(String),
    Identity(Arc<Tokens>),
}

/// Has no `Debug`, which would show a SAS.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) url: Uri,
    pub(crate) account: String,
    pub(crate) service: ServiceKind,
    /// Names the account's other services too.
    pub(crate) source: Arc<ConnectionString>,
    credential: Credential,
}

/// A request before it is signed. `path` and `query` are percent-encoded already.
pub(super) struct Call<'a> {
    pub(super) method: Method,
    pub(super) path: &'a str,
    pub(super) query: &'a str,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

impl<'a> Call<'a> {
    pub(super) fn new(method: Method, path: &'a str, query: &'a str) -> Self {
        Self { method, path, query, headers: HeaderMap::new(), body: Bytes::new() }
    }
}

/// Reads the queue endpoint.
impl FromStr for Endpoint {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Self::of(Arc::new(text.parse().map_err(anyhow::Error::msg)?), ServiceKind::Queue)
    }
}

/// What a connection string calls the service's URL.
pub(super) fn setting_of(service: ServiceKind) -> &'static str {
    match service {
        ServiceKind::Queue => "QueueEndpoint",
        ServiceKind::Blob => "BlobEndpoint",
        ServiceKind::Table => "TableEndpoint",
    }
}

impl Endpoint {
    pub(crate) fn of(source: Arc<ConnectionString>, service: ServiceKind) -> anyhow::Result<Self> {
        let (account, key, sas) = (&source.account, source.key.clone(), source.sas.clone());
        let setting = setting_of(service);
        let url = source.endpoint(service).with_context(|| match account {
            None => format!("there is neither a {setting} nor an AccountName"),
            Some(_) => format!(
                "it is an emulator's and has no {setting}, which is not guessed because that \
                 could reach Azure. Add one, or use the string that the server prints"
            ),
        })?;
        let url = http::parse_url(url).map_err(|why| anyhow!("the {service} endpoint is {why}"))?;
        let credential = match (key, sas.or_else(|| url.query().map(str::to_owned))) {
            (Some(_), _) if account.is_none() => bail!("there is an AccountKey but no AccountName"),
            (Some(key), _) => Credential::Key(key),
            (None, Some(sas)) if format!("/?{sas}").parse::<Uri>().is_ok() => Credential::Sas(sas),
            (None, Some(_)) => bail!("the SharedAccessSignature is not percent-encoded"),
            (None, None) => bail!("there is neither an AccountKey nor a SharedAccessSignature"),
        };
        let in_path = url.path().split('/').rfind(|segment| !segment.is_empty());
        let in_host = url.host().and_then(|host| host.split('.').next());
        let account = account.as_deref().or(in_path).or(in_host).unwrap_or("").to_owned();
        if !Credentials::fits_in_url(&account) {
            bail!("the account name may hold only letters, digits, -, _ and .");
        }
        Ok(Self { url, account, service, source, credential })
    }

    /// `url` has the account as its path.
    pub(crate) fn with_identity(
        url: &str,
        service: ServiceKind,
        tokens: Arc<Tokens>,
    ) -> anyhow::Result<Self> {
        let source =
            format!("{}={url}", setting_of(service)).parse().map_err(anyhow::Error::msg)?;
        let url = http::parse_url(url).map_err(|why| anyhow!("the {service} endpoint is {why}"))?;
        let (account, credential) =
            (url.path().trim_matches('/').into(), Credential::Identity(tokens));
        Ok(Self { url, account, service, source: Arc::new(source), credential })
    }

    /// The account's URL, without a final slash or a SAS.
    pub(crate) fn base(&self) -> String {
        http::origin(&self.url) + self.url.path().trim_end_matches('/')
    }

    /// The address, if this is the development account over plain HTTP on this machine.
    pub(crate) fn development_address(&self) -> Option<(IpAddr, u16)> {
        let (host, port) = http::address(&self.url);
        let host: IpAddr = if host == "localhost" { "127.0.0.1" } else { host }.parse().ok()?;
        let development = self.account == DEVELOPMENT_ACCOUNT
            && matches!(&self.credential, Credential::Key(key) if key.is_public())
            && self.url.scheme_str() == Some("http");
        (development && host.is_loopback()).then_some((host, port))
    }

    /// The same for the account's blobs.
    pub(crate) fn development_blob_address(&self) -> Option<(IpAddr, u16)> {
        Self::of(self.source.clone(), ServiceKind::Blob).ok()?.development_address()
    }

    /// What to check after a 403.
    pub(super) fn credential_advice(&self) -> &'static str {
        match self.credential {
            Credential::Key(_) => "Check AccountName and AccountKey in the connection string",
            Credential::Sas(_) => "Check the expiry, permissions and scope of the SAS",
            Credential::Identity(_) => "Check the identity's roles",
        }
    }

    pub(super) async fn authorized(&self, call: &Call<'_>) -> Result<Request<Body>, Error> {
        let mut request = self.signed(call).map_err(|error| Error::Garbled(error.to_string()))?;
        if let Credential::Identity(tokens) = &self.credential {
            request.headers_mut().insert(header::AUTHORIZATION, tokens.authorization().await?);
        }
        Ok(request)
    }

    fn signed(&self, call: &Call<'_>) -> hyper::http::Result<Request<Body>> {
        let Call { method, path, query, headers, body } = call;
        let sas = if let Credential::Sas(sas) = &self.credential { sas } else { "" };
        let query = format!("{query}&{sas}");
        let query = query.trim_matches('&');
        let mark = if query.is_empty() { "" } else { "?" };
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}/{path}{mark}{query}", self.base()))
            .header(header::USER_AGENT, format!("{OWN_AGENT_PREFIX}{}", env!("CARGO_PKG_VERSION")))
            .header("x-ms-version", VERSION)
            .header("x-ms-date", clock::now().http().to_string())
            .header(header::CONTENT_LENGTH, body.len());
        if !body.is_empty() {
            request = request.header(header::CONTENT_TYPE, "application/xml");
        }
        let mut request = request.body(http::body(body.clone()))?;
        request.headers_mut().extend(headers.clone());
        if let Credential::Key(key) = &self.credential {
            let text = Signed {
                service: self.service,
                lite: false,
                account: &self.account,
                method: method.as_str(),
                path: request.uri().path(),
                query: &Query::parse(query),
                headers: &CommonHeaders::of(request.headers()),
            }
            .string_to_sign();
            let value = format!("SharedKey {}:{}", self.account, key.sign(&text));
            request.headers_mut().insert(header::AUTHORIZATION, value.try_into()?);
        }
        Ok(request)
    }

    /// The query string of a SAS for one queue or, without one, for the whole account.
    pub(crate) fn sas(
        &self,
        queue: Option<&QueueName>,
        permissions: Option<&str>,
        expiry: Timestamp,
    ) -> anyhow::Result<String> {
        let Credential::Key(key) = &self.credential else {
            bail!("signing needs a connection string with an AccountKey");
        };
        let (kind, all, scope) = match queue {
            Some(_) => ("a queue", "raup", ""),
            None => ("an account", "rwdlacup", "&ss=q&srt=sco"),
        };
        let wanted = permissions.unwrap_or(all);
        if wanted.is_empty() || !wanted.chars().all(|letter| all.contains(letter)) {
            bail!("the permissions for {kind} are some of the letters {all}");
        }
        // Azure refuses the letters in any other order.
        let letters: String = all.chars().filter(|&letter| wanted.contains(letter)).collect();
        let mut fields = form_urlencoded::Serializer::new(format!("sv={VERSION}{scope}"));
        let unsigned = fields.append_pair("sp", &letters).append_pair("se", &expiry.iso_seconds());
        let unsigned = unsigned.finish();
        let text = Sas::new(&Query::parse(&unsigned), &SAS_SCHEME)
            .map_err(|error| anyhow!(error.why))?
            .string_to_sign(&self.account, queue.map(|queue| &**queue), None, &HeaderMap::new());
        let signature = key.sign(text.as_bytes());
        Ok(form_urlencoded::Serializer::new(unsigned).append_pair("sig", &signature).finish())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_url_and_account_come_from_any_kind_of_connection_string() {
        for (text, base, account) in [
            (DEVELOPMENT_STORAGE, "http://127.0.0.1:10001/devstoreaccount1", "devstoreaccount1"),
            (
                "UseDevelopmentStorage=true;DevelopmentStorageProxyUri=http://storage",
                "http://storage:10001/devstoreaccount1",
                "devstoreaccount1",
            ),
            ("AccountName=shop;AccountKey=a2V5", "https://shop.queue.core.windows.net", "shop"),
            (
                "DefaultEndpointsProtocol=http;AccountName=shop;AccountKey=a2V5;EndpointSuffix=test",
                "http://shop.queue.test",
                "shop",
            ),
            (
                "QueueEndpoint=https://shop.test/;SharedAccessSignature=?sig=x",
                "https://shop.test",
                "shop",
            ),
            ("QueueEndpoint=http://[::1]:7/shop/?sig=x", "http://[::1]:7/shop", "shop"),
        ] {
            let endpoint: Endpoint = text.parse().expect(text);
            assert_eq!((&*endpoint.base(), &*endpoint.account), (base, account));
            assert_eq!(endpoint.development_address().is_some(), text == DEVELOPMENT_STORAGE);
        }
        let development: Endpoint = DEVELOPMENT_STORAGE.parse().unwrap();
        assert_eq!(development.development_blob_address(), Some(([127, 0, 0, 1].into(), 10000)));
    }

    #[test]
    fn an_incomplete_connection_string_names_what_is_missing_and_no_secret() {
        for (text, cause) in [
            ("AccountKey=c2VjcmV0", "neither a QueueEndpoint"),
            ("AccountName=shop", "neither an AccountKey"),
            ("QueueEndpoint=http://shop.test;AccountKey=c2VjcmV0", "no AccountName"),
            ("QueueEndpoint=shop.test?sig=c2VjcmV0", "starts with http://"),
        ] {
            let error = text.parse::<Endpoint>().err().expect(text).to_string();
            assert!(error.contains(cause) && !error.contains("c2VjcmV0"), "{error}");
        }
    }
}
