//! The server's flags, in our spelling and in Azurite's, and the configuration they make.

use std::{
    env,
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::*;
use clap::{Arg, Args, builder::FalseyValueParser};
use rustls::pki_types::ServerName;

use super::{identity::IdentityFlags, mischief::MischiefFlags, program::Program};
use crate::{
    auth::{
        ConnectionString, Credentials, DEVELOPMENT_BLOB_PORT, DEVELOPMENT_PORT,
        DEVELOPMENT_TABLE_PORT,
    },
    azure::ServiceKind,
    blobs::model::ContainerName,
    control::Guard,
    disk::Fsync,
    queues::model::QueueName,
    server::{Config, Duty, IDLE_TIMEOUT, Port, tls},
};

#[derive(Args)]
#[command(mut_args(without_empty_variable))]
#[expect(clippy::struct_excessive_bools, reason = "they are flags")]
pub(super) struct ServerFlags {
    /// Address to listen on
    #[arg(long, alias = "queueHost", env = "LINARITE_HOST", default_value = "127.0.0.1")]
    host: String,
    /// Port to listen on; 0 picks a free one [default: 10001, and 0 for exec]
    #[arg(long, alias = "queuePort", env = "LINARITE_PORT")]
    port: Option<u16>,
    /// Serve Blob too, as `azurite` and exec do anyway
    #[arg(long, env = "LINARITE_BLOB", value_parser = FalseyValueParser::new())]
    blob: bool,
    /// Address to serve Blob on [default: that of --host; 127.0.0.1 under Azurite's names]
    #[arg(long = "blobHost", alias = "blob-host", value_name = "HOST", env = "LINARITE_BLOB_HOST")]
    blob_host: Option<String>,
    /// Port to serve Blob on; 0 picks a free one [default: 10000, and 0 for exec]
    #[arg(long = "blobPort", alias = "blob-port", value_name = "PORT", env = "LINARITE_BLOB_PORT")]
    blob_port: Option<u16>,
    /// Serve Table too, as `azurite` and exec do anyway
    #[arg(long, env = "LINARITE_TABLE", value_parser = FalseyValueParser::new())]
    table: bool,
    /// Address to serve Table on [default: that of --host; 127.0.0.1 under Azurite's names]
    #[arg(
        long = "tableHost",
        alias = "table-host",
        value_name = "HOST",
        env = "LINARITE_TABLE_HOST"
    )]
    table_host: Option<String>,
    /// Port to serve Table on; 0 picks a free one [default: 10002, and 0 for exec]
    #[arg(
        long = "tablePort",
        alias = "table-port",
        value_name = "PORT",
        env = "LINARITE_TABLE_PORT"
    )]
    table_port: Option<u16>,
    /// Add the account in this connection string, instead of the development account
    #[arg(long, value_name = "STRING", env = "LINARITE_CONNECTION_STRING", hide_env_values = true)]
    connection_string: Vec<String>,
    /// Refuse requests dated 15 minutes off, and keep the name of a deleted queue, container or table for a while, as Azure does
    #[arg(long, env = "LINARITE_STRICT", value_parser = FalseyValueParser::new())]
    strict: bool,
    /// Print no access log
    #[arg(short, long, env = "LINARITE_SILENT", value_parser = FalseyValueParser::new())]
    pub(super) silent: bool,
    /// Append the access log and each request's headers to this file
    #[arg(short, long, value_name = "FILE", env = "LINARITE_DEBUG")]
    pub(super) debug: Option<PathBuf>,

    /// Keep data in `DIR/__linarite__` [default: the current directory]
    #[arg(short, long, value_name = "DIR", env = "LINARITE_LOCATION", help_heading = "Data")]
    pub(super) location: Option<PathBuf>,
    /// Keep data in memory only
    #[arg(long, alias = "inMemoryPersistence", env = "LINARITE_IN_MEMORY", value_parser = FalseyValueParser::new(), help_heading = "Data")]
    in_memory: bool,
    /// When to force writes to the disk, against power loss
    #[arg(
        long,
        value_name = "WHEN",
        env = "LINARITE_FSYNC",
        default_value = "interval",
        help_heading = "Data"
    )]
    fsync: Fsync,
    /// Refuse new data beyond this many MiB, or a size such as 2GiB [default: half of RAM]
    #[arg(long, alias = "extentMemoryLimit", value_name = "SIZE", env = "LINARITE_MEMORY_LIMIT", value_parser = memory_size, help_heading = "Data")]
    memory_limit: Option<usize>,
    /// Create this queue if it is missing; repeat it, or separate names with commas
    #[arg(long = "queue", value_name = "NAME", env = "LINARITE_QUEUES", help_heading = "Data")]
    queues: Vec<String>,
    /// Create this container if it is missing; repeat it, or separate names with commas
    #[arg(
        long = "container",
        value_name = "NAME",
        env = "LINARITE_CONTAINERS",
        help_heading = "Data"
    )]
    containers: Vec<String>,
    /// Create the queues, containers and tables in this JSON file, with what they hold, if they are missing
    #[arg(long, value_name = "FILE", env = "LINARITE_SEED", help_heading = "Data")]
    seed: Option<PathBuf>,

    /// Serve HTTPS, with a self-made certificate unless --cert is given
    #[arg(long, env = "LINARITE_TLS", value_parser = FalseyValueParser::new(), help_heading = "HTTPS and OAuth")]
    tls: bool,
    /// Serve HTTPS with this certificate: PEM with --key, or PFX with --pwd
    #[arg(long, value_name = "FILE", env = "LINARITE_CERT", help_heading = "HTTPS and OAuth")]
    cert: Option<PathBuf>,
    /// The PEM private key for --cert
    #[arg(long, value_name = "FILE", env = "LINARITE_KEY", help_heading = "HTTPS and OAuth")]
    key: Option<PathBuf>,
    /// The password of the PFX file in --cert
    #[arg(
        long,
        value_name = "TEXT",
        env = "LINARITE_PWD",
        hide_env_values = true,
        allow_hyphen_values = true,
        help_heading = "HTTPS and OAuth"
    )]
    pwd: Option<String>,
    /// The name by which other containers reach this one, for the self-made certificate and the
    /// identity's variables
    #[arg(long, value_name = "NAME", env = "LINARITE_PUBLIC_HOST", value_parser = host_name, help_heading = "HTTPS and OAuth")]
    public_host: Option<String>,
    /// Accept bearer tokens without checking their signature, which lets anyone in
    #[arg(long, value_name = "LEVEL", env = "LINARITE_OAUTH", value_parser = ["basic"], ignore_case = true, help_heading = "HTTPS and OAuth")]
    oauth: Option<String>,

    /// Require this bearer token [default: a random one if any key is private, else none]
    #[arg(
        long,
        value_name = "TOKEN",
        env = "LINARITE_CONTROL_TOKEN",
        hide_env_values = true,
        allow_hyphen_values = true,
        help_heading = "Control API"
    )]
    control_token: Option<String>,
    /// Accept this public host name too; repeat it, or separate names with commas
    #[arg(long, value_name = "NAME", env = "LINARITE_ALLOW_HOST", help_heading = "Control API")]
    allow_host: Vec<String>,
    /// Turn off the inspector and everything under `/_linarite/` but the health check
    #[arg(long, env = "LINARITE_NO_CONTROL", value_parser = FalseyValueParser::new(), help_heading = "Control API")]
    no_control: bool,

    #[command(flatten)]
    identity: IdentityFlags,
    #[command(flatten)]
    mischief: MischiefFlags,
    #[command(flatten)]
    azurite: AzuriteFlags,
}

// Azurite's flags that have no twin of ours.
#[derive(Args)]
#[command(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "they are flags")]
struct AzuriteFlags {
    #[arg(long, hide = true)]
    disable_product_style_url: bool,
    #[arg(long, hide = true, default_value = "0")]
    queue_keep_alive_timeout: u64,
    #[arg(long, hide = true, default_value = "0")]
    blob_keep_alive_timeout: u64,
    #[arg(long, hide = true, default_value = "0")]
    table_keep_alive_timeout: u64,
    // The rest ask for what Linarite does anyway.
    #[arg(short = 'L', long, hide = true)]
    loose: bool,
    #[arg(long, hide = true)]
    skip_api_version_check: bool,
    #[arg(long, hide = true)]
    disable_telemetry: bool,
}

/// Compose and CI systems pass a variable that they have no value for as an empty one.
fn without_empty_variable(flag: Arg) -> Arg {
    let is_empty = flag.get_env().and_then(env::var_os).is_some_and(|value| value.is_empty());
    if is_empty { flag.env(None) } else { flag }
}

fn memory_size(text: &str) -> Result<usize, String> {
    let bytes =
        parse_size::Config::new().with_binary().with_default_factor(1 << 20).parse_size(text);
    let bytes = bytes.map_err(|_| "expected a number of MiB, or a size such as 2GiB")?;
    Ok(bytes.try_into().unwrap_or(usize::MAX))
}

fn host_name(text: &str) -> Result<String, &'static str> {
    let is_name = ServerName::try_from(text).is_ok() && !text.contains(':');
    is_name
        .then(|| text.to_lowercase())
        .ok_or("expected a host name or IPv4 address, without a port")
}

/// Prefers IPv4, which is what `UseDevelopmentStorage=true` connects to.
fn resolve(host: &str, port: u16) -> Result<SocketAddr> {
    let found = (host.trim_matches(['[', ']']), port).to_socket_addrs().ok();
    let address = found.and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    address.with_context(|| format!("the host {host:?} is neither an IP address nor a known name"))
}

/// The entries of repeated flags, each of which may be a list.
fn listed(values: &[String]) -> impl Iterator<Item = &str> {
    values.iter().flat_map(|list| list.split([',', ';', ' '])).filter(|entry| !entry.is_empty())
}

impl ServerFlags {
    /// Also returns the control token, if this had to make one up.
    pub(super) fn config(&self, program: Program) -> Result<(Config, Option<String>)> {
        ensure!(
            !self.in_memory || self.location.is_none(),
            "--in-memory keeps no files, so it cannot go with --location or LINARITE_LOCATION"
        );
        let accounts = self.accounts()?;
        let given_token = self.control_token.clone().filter(|token| !token.is_empty());
        let needs_token = !self.no_control
            && given_token.is_none()
            && !accounts.iter().all(Credentials::is_public);
        let made_token = needs_token.then(random_token).transpose()?;
        let guard = Guard {
            allowed_hosts: listed(&self.allow_host).map(str::to_owned).collect(),
            token: given_token.or(made_token.clone()),
        };
        let [queue, blob, table] = self.ports(program)?;
        let keep_alive = self
            .azurite
            .queue_keep_alive_timeout
            .max(self.azurite.blob_keep_alive_timeout)
            .max(self.azurite.table_keep_alive_timeout);
        let config = Config {
            queue,
            blob,
            table,
            location: (!self.in_memory)
                .then(|| self.location.clone().unwrap_or_else(|| ".".into())),
            fsync: self.fsync,
            accounts,
            seed_file: self.seed.clone(),
            queues: listed(&self.queues)
                .map(str::parse::<QueueName>)
                .collect::<Result<_, _>>()
                .context("--queue")?,
            containers: listed(&self.containers)
                .map(str::parse::<ContainerName>)
                .collect::<Result<_, _>>()
                .context("--container")?,
            tables: Vec::new(),
            memory_limit: self.memory_limit,
            faults: self.mischief.faults.clone(),
            chaos_seed: self.mischief.chaos_seed,
            strict: self.strict,
            oauth: self.oauth.is_some(),
            identity: self.identity.setup(),
            public_host: self.public_host.clone(),
            account_in_host: !self.azurite.disable_product_style_url,
            tls: self.tls_source()?,
            idle_timeout: IDLE_TIMEOUT.max(Duration::from_secs(keep_alive)),
            control: (!self.no_control).then_some(guard),
        };
        Ok((config, made_token))
    }

    /// For a server that must get in no other's way: in memory, and on free ports unless told.
    pub(super) fn make_private(&mut self) {
        (self.in_memory, self.blob, self.table) = (true, true, true);
        let tokens = &mut self.identity.identity_port;
        for port in [&mut self.port, &mut self.blob_port, &mut self.table_port, tokens] {
            port.get_or_insert(0);
        }
    }

    /// Those of Queue, Blob and Table.
    fn ports(&self, program: Program) -> Result<[Port; 3]> {
        // Azurite's three hosts have nothing to do with each other.
        let is_own = program == Program::Linarite;
        let usual_host = if is_own { &self.host } else { "127.0.0.1" };
        let port = |service, host: Option<&str>, given: Option<u16>, usual, is_asked_for| {
            let (number, is_served) =
                (given.unwrap_or(usual), is_asked_for || program.services().contains(&service));
            if is_own && !is_served && given.is_some_and(|port| port != 0) {
                log::warn!(
                    "--{service}Port only goes into connection strings; add --{service} to serve {service:?} there"
                );
            }
            // A port of 0 becomes one that a connection string can name only by being opened.
            let duty = match (is_served, number == 0) {
                (true, _) => Duty::Serve,
                (false, true) => Duty::Refuse,
                (false, false) => Duty::Leave,
            };
            // Flags for a port that is left alone must not stop the start.
            let local = SocketAddr::from((Ipv4Addr::LOCALHOST, number));
            let address = resolve(host.unwrap_or(usual_host), number);
            anyhow::Ok(Port {
                address: if duty == Duty::Leave { address.unwrap_or(local) } else { address? },
                duty,
            })
        };
        let wants_blobs = self.blob || is_own && self.identity.setup().is_some();
        Ok([
            port(ServiceKind::Queue, Some(&self.host), self.port, DEVELOPMENT_PORT, is_own)?,
            port(
                ServiceKind::Blob,
                self.blob_host.as_deref(),
                self.blob_port,
                DEVELOPMENT_BLOB_PORT,
                wants_blobs,
            )?,
            port(
                ServiceKind::Table,
                self.table_host.as_deref(),
                self.table_port,
                DEVELOPMENT_TABLE_PORT,
                self.table,
            )?,
        ])
    }

    fn accounts(&self) -> Result<Vec<Credentials>> {
        let mut given = Vec::new();
        for text in self.connection_string.iter().filter(|text| !text.trim().is_empty()) {
            let credentials =
                text.parse().and_then(|parsed: ConnectionString| Ok(parsed.credentials()?));
            given.push(
                credentials.map_err(|why| anyhow!("cannot use the connection string: {why}"))?,
            );
        }
        let list = env::var_os("AZURITE_ACCOUNTS").unwrap_or_default();
        let listed = Credentials::from_azurite_list(&list.to_string_lossy());
        given.extend(listed.map_err(|why| anyhow!("cannot use AZURITE_ACCOUNTS: {why}"))?);

        // Two connection strings for one account give it its two keys.
        let mut accounts: Vec<Credentials> = Vec::new();
        for Credentials { name, keys } in given {
            let Some(known) = accounts.iter_mut().find(|known| known.name == name) else {
                accounts.push(Credentials { name, keys });
                continue;
            };
            for key in keys {
                if !known.keys.contains(&key) {
                    known.keys.push(key);
                }
            }
            ensure!(known.keys.len() <= 2, "the account {name} is given more than two keys");
        }
        Ok(if accounts.is_empty() { vec![Credentials::development()] } else { accounts })
    }

    fn tls_source(&self) -> Result<Option<tls::Source>> {
        Ok(match (self.cert.clone(), self.key.clone(), self.pwd.clone()) {
            (None, None, None) => {
                (self.tls || self.identity.setup().is_some()).then_some(tls::Source::SelfSigned)
            }
            // Azurite too ignores a password beside a key.
            (Some(certificate), Some(key), _) => Some(tls::Source::Pem { certificate, key }),
            (Some(file), None, Some(password)) => Some(tls::Source::Pfx { file, password }),
            (Some(_), ..) => bail!("--cert needs either --key (for PEM) or --pwd (for PFX)"),
            (None, ..) => bail!("--key and --pwd need --cert"),
        })
    }
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot make a control token: {error}"))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
