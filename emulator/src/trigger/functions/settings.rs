//! An app's settings: `local.settings.json` under the environment.

use std::{collections::HashSet, path::Path, sync::Arc};

use anyhow::{Context, anyhow, ensure};
use parking_lot::Mutex;

use super::{config::Config, identity::Identity};
use crate::{
    auth::{ConnectionString, DEVELOPMENT_PORT, SIGN_IN_VARIABLES},
    azure::ServiceKind,
    client::{Endpoint, console::note, http, whereabouts},
};

const DEFAULT_CONNECTION: &str = "AzureWebJobsStorage";
/// `NAME__accountName` and its like stand for an identity-based connection.
const IDENTITY_FIELDS: [&str; 4] =
    ["accountName", "queueServiceUri", "blobServiceUri", "serviceUri"];

#[derive(Clone)]
pub(super) struct Settings {
    /// With `:` for each `__` of a name, as .NET reads variables.
    pub(super) all: Config,
    /// What the worker's process gets on top of our own environment.
    pub(super) variables: Vec<(String, String)>,
    identity: Option<Identity>,
    named_identities: Arc<Mutex<HashSet<String>>>,
}

impl Settings {
    /// `storage` takes the place of `AzureWebJobsStorage`.
    pub(super) fn load(folder: &Path, storage: Option<&str>) -> anyhow::Result<Self> {
        let path = folder.join("local.settings.json");
        let file = if path.exists() { Config::read(&path) } else { Ok(Config::default()) };
        let environment = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let mut settings = file
            .and_then(|file| Self::new(&file, environment, storage))
            .context(path.display().to_string())?;
        let root = std::path::absolute(folder)?.to_string_lossy().into_owned();
        settings.offer("AZURE_FUNCTIONS_ENVIRONMENT", "Development");
        settings.set("AzureWebJobsScriptRoot", &root);
        settings.set("FUNCTIONS_APP_ROOT_PATH", &root);
        Ok(settings)
    }

    pub(super) fn new(
        file: &Config,
        environment: impl Iterator<Item = (String, String)>,
        storage: Option<&str>,
    ) -> anyhow::Result<Self> {
        ensure!(!file.is_true("IsEncrypted"), "it is encrypted; run `func settings decrypt`");
        let mut settings = Self {
            all: Config::default(),
            variables: Vec::new(),
            identity: None,
            named_identities: Arc::default(),
        };
        let environment: Vec<_> = environment.collect();
        for (name, value) in &environment {
            settings.all.set(&name.replace("__", ":"), value.clone());
        }
        let private = settings.account_of_exec();
        // Inside a plain `exec`, the variables of an identity are another server's.
        let own_server = private.as_ref().and(settings.all.filled("LINARITE_URL"));
        let identity = Identity::find(&settings.all)?
            .filter(|identity| own_server.is_none_or(|url| identity.is_at(url)));
        for (name, value) in &environment {
            let instead = identity.as_ref().map(|identity| identity.redirected(name, value));
            if let Some(instead) = instead.filter(|instead| instead != value) {
                settings.set(name, instead);
            }
        }
        settings.identity = identity;
        let mut offer =
            |name: &str, value: &str| settings.take_from_file(name, value, private.as_deref());
        for (name, value) in file.section("Values").entries() {
            offer(name, value);
        }
        for (name, value) in file.section("ConnectionStrings").entries() {
            // An entry is a string, or an object with `ConnectionString` and `ProviderName`.
            match name.split_once(':') {
                Some((_, field)) if !field.eq_ignore_ascii_case("ConnectionString") => {}
                parts => {
                    let name = parts.map_or(name, |(name, _)| name);
                    offer(&format!("ConnectionStrings:{name}"), value);
                }
            }
        }
        if let Some(storage) = storage.filter(|text| !text.trim().is_empty()) {
            settings.set(DEFAULT_CONNECTION, storage);
            settings.all.set(&format!("ConnectionStrings:{DEFAULT_CONNECTION}"), storage.into());
        } else if settings.all.filled(DEFAULT_CONNECTION).is_none() && !settings.has_own_identity()
        {
            let variable = |name: &str| settings.all.filled(name).map(str::to_owned);
            let usual = variable("AZURE_STORAGE_CONNECTION_STRING");
            let usual = usual.map_or_else(|| whereabouts::connection_string(variable), Ok)?;
            settings.set(DEFAULT_CONNECTION, &usual);
            settings.by_identity(DEFAULT_CONNECTION, ServiceKind::Queue).transpose()?;
        }
        Ok(settings)
    }

    /// The connection string of an `exec` around us, which then stands for development storage.
    fn account_of_exec(&self) -> Option<String> {
        let (url, text) =
            (self.all.filled("LINARITE_URL")?, self.all.filled("AZURE_STORAGE_CONNECTION_STRING")?);
        (http::origin(&text.parse::<Endpoint>().ok()?.url) == url).then(|| text.into())
    }

    /// Whether the default connection is to use the emulator's managed identity.
    fn has_own_identity(&self) -> bool {
        let field = Identity::field(ServiceKind::Queue);
        self.identity.is_some() && self.field(DEFAULT_CONNECTION, &field).is_some()
    }

    /// `private` is the account of an `exec` around us.
    fn take_from_file(&mut self, name: &str, value: &str, private: Option<&str>) {
        let is_it = |other: &str| other.eq_ignore_ascii_case(name);
        let is_secret = name.replace("__", ":").to_lowercase().ends_with(":clientsecret");
        if self.identity.is_some() && (is_secret || SIGN_IN_VARIABLES.into_iter().any(is_it)) {
            return note(format_args!("{name} is not passed on, as it leads to a real sign-in"));
        }
        let bare = name.strip_prefix("ConnectionStrings:").unwrap_or(name);
        // The file's string would win over the identity that the environment asks for.
        if bare.eq_ignore_ascii_case(DEFAULT_CONNECTION) && self.has_own_identity() {
            return;
        }
        let is_usual = |to: Endpoint| {
            to.development_address().is_some_and(|(_, port)| port == DEVELOPMENT_PORT)
        };
        let value = private.filter(|_| value.parse().is_ok_and(is_usual)).unwrap_or(value);
        let value =
            self.identity.as_ref().map_or(value, |own| own.redirected(name, value)).to_owned();
        self.offer(name, &value);
    }

    fn field(&self, connection: &str, field: &str) -> Option<&str> {
        let paths = [format!("AzureWebJobs{connection}:{field}"), format!("{connection}:{field}")];
        paths.iter().find_map(|path| self.all.filled(path))
    }

    /// If this connection has the fields of an identity: the emulator with its identity, or else
    /// the default account. It says so once.
    fn by_identity(&self, name: &str, service: ServiceKind) -> Option<anyhow::Result<Endpoint>> {
        IDENTITY_FIELDS.into_iter().find_map(|field| self.field(name, field))?;
        let (found, how) = match &self.identity {
            Some(identity) => (
                identity.endpoint(service, self.field(name, &Identity::field(service))),
                "with the managed identity",
            ),
            None => (self.connection(None, service), "in its place"),
        };
        Some(found.inspect(|to| {
            if self.named_identities.lock().insert(name.to_lowercase()) {
                note(format_args!(
                    "{name} is an identity-based connection; the account at {} is used {how}",
                    to.base()
                ));
            }
        }))
    }

    /// A variable that is already set wins over the file, unless it is empty.
    fn offer(&mut self, name: &str, value: &str) {
        if self.get(name).is_none_or(str::is_empty) {
            self.set(name, value);
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        self.all.set(&name.replace("__", ":"), value.into());
        self.variables.push((name.into(), ConnectionString::completed(value)));
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.all.get(&name.replace("__", ":"))
    }

    /// Replaces each `%SETTING%` of a binding's field.
    pub(super) fn expand(&self, text: &str) -> anyhow::Result<String> {
        ensure!(text.matches('%').count().is_multiple_of(2), "a % is not closed in {text:?}");
        let piece = |(index, piece): (usize, _)| match index % 2 {
            0 => Ok(piece),
            _ => self.get(piece).with_context(|| format!("there is no setting {piece}")),
        };
        text.split('%').enumerate().map(piece).collect()
    }

    /// Replaces each `%SETTING%` of a handler's argument; an unknown one is dropped.
    pub(super) fn expand_leniently(&self, mut text: &str) -> String {
        let mut expanded = String::new();
        while let [before, name, after] = text.splitn(3, '%').collect::<Vec<_>>()[..] {
            expanded.extend([before, self.get(name).unwrap_or("")]);
            text = after;
        }
        expanded + text
    }

    /// Finds the connection string that a binding's `connection` names.
    pub(super) fn connection(
        &self,
        name: Option<&str>,
        service: ServiceKind,
    ) -> anyhow::Result<Endpoint> {
        let name = self.expand(name.unwrap_or(DEFAULT_CONNECTION))?.replace("__", ":");
        ensure!(!name.contains('='), "connection must name a setting, not be a connection string");
        let Some(text) = self.text_of(&name) else {
            let found = self.by_identity(&name, service);
            return found.with_context(|| {
                format!("there is no setting {name} in local.settings.json or the environment")
            })?;
        };
        let parsed = text.parse().map_err(anyhow::Error::msg);
        let endpoint = parsed.and_then(|parsed| Endpoint::of(Arc::new(parsed), service));
        endpoint.map_err(|why| anyhow!("the setting {name}: {why}"))
    }

    fn text_of(&self, connection: &str) -> Option<&str> {
        [format!("AzureWebJobs{connection}"), connection.into()].iter().find_map(|name| {
            self.all.filled(&format!("ConnectionStrings:{name}")).or(self.all.filled(name))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(file: &str, environment: &[(&str, &str)]) -> Settings {
        let environment = environment.iter().map(|&(name, value)| (name.into(), value.into()));
        Settings::new(&Config::parse(file).unwrap(), environment, None).unwrap()
    }

    #[test]
    fn the_environment_wins_over_the_file() {
        let settings = settings(r#"{"values": {"Stage": "file", "Size": 3}}"#, &[("STAGE", "env")]);
        assert_eq!(settings.expand("a-%stage%-%Size%").unwrap(), "a-env-3");
        assert_eq!(settings.expand_leniently("%Stage%%Other% 5%"), "env 5%");
        assert_eq!(
            settings.expand("%Other%").unwrap_err().to_string(),
            "there is no setting Other"
        );
        assert!(settings.expand("%Stage").unwrap_err().to_string().contains("not closed"));
    }

    #[test]
    fn an_empty_flag_counts_as_none_also_beside_an_identity() {
        let file = Config::parse(r#"{"Values": {"AzureWebJobsStorage__accountName": "shop"}}"#);
        let settings = Settings::new(&file.unwrap(), std::iter::empty(), Some("")).unwrap();
        let found = settings.connection(None, ServiceKind::Queue).unwrap();
        assert_eq!(found.account, "devstoreaccount1");
    }

    #[test]
    fn an_identity_keeps_an_app_on_its_server_and_yields_to_a_plain_exec() {
        let own = "https://127.0.0.1:1/devstoreaccount1";
        let file = r#"{"Values": {"Shop__clientSecret": "real"}}"#;
        let mut environment = vec![
            ("IDENTITY_ENDPOINT", "http://127.0.0.1:3/msi/token"),
            ("IDENTITY_HEADER", "secret"),
            ("AZURE_STORAGE_QUEUE_ENDPOINT", own),
            ("AZURE_STORAGE_BLOB_ENDPOINT", "https://127.0.0.1:2/devstoreaccount1"),
            ("Shop__queueServiceUri", "https://shop.test"),
        ];
        let app = settings(file, &environment);
        assert_eq!(
            (app.get("Shop__queueServiceUri"), app.get("Shop__clientSecret")),
            (Some(own), None)
        );

        let account = "AccountName=a;AccountKey=a2V5;QueueEndpoint=http://127.0.0.1:4/a";
        environment.push(("LINARITE_URL", "http://127.0.0.1:4"));
        environment.push(("AZURE_STORAGE_CONNECTION_STRING", account));
        let found = settings(file, &environment).connection(Some("Shop"), ServiceKind::Queue);
        assert_eq!(found.unwrap().url.port_u16(), Some(4));
    }

    #[test]
    fn a_connection_is_looked_up_in_the_order_of_the_functions_host() {
        let settings = settings(
            r#"{"Values": {"AzureWebJobsA": "AccountName=prefixed;AccountKey=a2V5",
                           "A": "AccountName=plain;AccountKey=a2V5",
                           "B": "AccountName=plain;AccountKey=a2V5",
                           "C__queueServiceUri": "https://shop.test"},
                "ConnectionStrings": {"B": {"ConnectionString": "AccountName=listed;AccountKey=a2V5"}}}"#,
            &[],
        );
        let found = |name| {
            settings
                .connection(name, ServiceKind::Queue)
                .map_or_else(|why| why.to_string(), |to| to.account)
        };
        assert_eq!(found(Some("A")), "prefixed");
        assert_eq!(found(Some("B")), "listed");
        assert_eq!(found(None), "devstoreaccount1");
        assert_eq!(found(Some("C")), "devstoreaccount1");
        assert!(found(Some("D")).starts_with("there is no setting D"));
        assert!(!found(Some("AccountKey=c2VjcmV0")).contains("c2VjcmV0"));
    }
}
