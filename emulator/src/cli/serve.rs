//! Runs the server in the foreground, and tells the user how to reach it.

use std::{collections::BTreeMap, ffi::OsString, io, path::Path, thread};

use anyhow::{Result, ensure};
use clap::Args;
use itertools::Itertools;
use serde_json::json;

use super::{
    flags::ServerFlags,
    identity,
    logger::Logger,
    mischief,
    program::Program,
    signals::{self, Signals},
};
use crate::{
    auth::Credentials,
    azure::ServiceKind,
    disk::FOLDER_NAME,
    server::{Config, Duty, Environment, Server},
    text::Shell,
    world::files::Readers,
};

#[derive(Args)]
pub(super) struct Serve {
    /// Stop when standard input ends, as it does when the parent process dies
    #[arg(long)]
    stop_on_eof: bool,
    /// Once ready, print one line of JSON for programs in place of the greeting
    #[arg(long)]
    ready_json: bool,
    /// Write the identity's variables to this file, for Compose, and the certificates beside it
    #[arg(long, value_name = "FILE", env = "LINARITE_ENV_FILE", help_heading = "Managed identity")]
    env_file: Option<OsString>,
    #[command(flatten)]
    flags: ServerFlags,
}

impl Serve {
    pub(super) async fn run(self, program: Program) -> Result<()> {
        let logger = Logger::install(!self.flags.silent, self.flags.debug.as_deref())?;
        let (config, made_token) = self.flags.config(program)?;
        let env_file = self.env_file.as_deref().filter(|path| !path.is_empty()).map(Path::new);
        ensure!(env_file.is_none() || config.identity.is_some(), "--env-file needs --identity");
        signals::prepare_to_serve();
        let mut server = Server::start(config.clone())?;
        let mut signals = Signals::stop_server()?;
        let environment = if config.identity.is_some() || self.ready_json {
            publish_environment(&mut server, &config, env_file)?
        } else {
            Environment::new()
        };
        logger.say(&if self.ready_json {
            ready_line(&server, &config, made_token.as_deref(), &environment)
        } else {
            greeting(&server, &config, made_token, program, &environment).join("\n")
        });
        warn_about(&config);
        // Freeing millions of messages would only delay the exit.
        std::mem::forget(server.engine().clone());
        let stop = async {
            tokio::select! {
                _ = signals.next() => {}
                () = end_of_input(), if self.stop_on_eof => {}
            }
            program
                .services()
                .iter()
                .for_each(|name| logger.say(&format!("Azurite {name:?} service is closing...")));
        };
        server.run(stop).await;
        program
            .services()
            .iter()
            .for_each(|name| logger.say(&format!("Azurite {name:?} service successfully closed")));
        Ok(())
    }
}

/// Writes the files that the variables name where they outlive a restart, if there is such a place.
fn publish_environment(
    server: &mut Server,
    config: &Config,
    env_file: Option<&Path>,
) -> Result<Environment> {
    let beside = env_file.map(|path| path.with_file_name(""));
    let folder = beside.or(config.location.as_ref().map(|location| location.join(FOLDER_NAME)));
    let environment = server.environment(folder.as_deref())?;
    if let Some((path, managed)) = env_file.zip(server.identity()) {
        let readers = if managed.is_public { Readers::Anyone } else { Readers::Owner };
        identity::write_env_file(path, &environment, readers)?;
    }
    Ok(environment)
}

async fn end_of_input() {
    let (sender, ended) = tokio::sync::oneshot::channel::<()>();
    // A plain thread, since the runtime would wait for a blocked read at exit.
    thread::spawn(move || {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        drop(sender);
    });
    ended.await.ok();
}

/// Programs read this, so fields may be added but none may change.
fn ready_line(
    server: &Server,
    config: &Config,
    made_token: Option<&str>,
    environment: &Environment,
) -> String {
    let (origins, account) = (server.addresses.origins(), &config.accounts[0]);
    let offered =
        || config.served().map(|(service, _)| (service, server.addresses.origin(service)));
    let endpoints =
        offered().map(|(service, origin)| (service, format!("{origin}/{}", account.name)));
    let ready = json!({
        "url": offered().next().map(|(_, origin)| origin),
        "connectionString": account.public_connection_string(&origins),
        "endpoints": endpoints.collect::<BTreeMap<_, _>>(),
        "controlToken": made_token,
        "certificate": server.own_certificate().map(Path::to_string_lossy),
        "environment": environment,
    });
    ready.to_string()
}

fn greeting(
    server: &Server,
    config: &Config,
    made_token: Option<String>,
    program: Program,
    environment: &Environment,
) -> Vec<String> {
    let (addresses, origins) = (&server.addresses, server.addresses.origins());
    let url = |service| addresses.url_of(addresses.of(service));
    let (serves_queues, version) = (config.queue.duty == Duty::Serve, env!("CARGO_PKG_VERSION"));
    let offered = || config.served().map(|(service, _)| service);
    let first = offered().next().map(url).unwrap_or_default();
    let mut lines = vec![format!("Linarite {version} is listening on {first}")];
    let others = offered().filter(|&service| service != ServiceKind::Queue);
    lines.extend(others.map(|service| format!("{service:?}: {}", url(service))));
    for account in &config.accounts {
        lines.push(format!("Connection string: {}", account.public_connection_string(&origins)));
    }
    let has_inspector = serves_queues && config.control.is_some();
    lines.extend(has_inspector.then(|| format!("Inspector: {}/_linarite/", origins.queue)));
    lines.extend(made_token.map(|token| format!("Control token: {token}")));
    lines.push(match &config.location {
        Some(location) => {
            let folder = location.join(FOLDER_NAME);
            format!("Data: {}", std::path::absolute(&folder).unwrap_or(folder).display())
        }
        None => "Data: in memory only".into(),
    });
    if let Some(setup) = &config.identity {
        lines.extend(
            server.own_certificate().map(|path| format!("Certificate: {}", path.display())),
        );
        let roles = if setup.roles.is_empty() {
            "may do everything".into()
        } else {
            format!("has {}", setup.roles.iter().join(", "))
        };
        lines.push(format!(
            "The managed identity {roles}. Its variables, for {}:",
            Shell::of_user().name()
        ));
        lines.extend(identity::for_pasting(environment).iter().map(|line| format!("  {line}")));
    } else if let Some(path) = server.own_certificate() {
        lines.push(format!("Certificate: {}\n{}", path.display(), identity::trust_hints(path)));
    }
    // Scripts and Testcontainers wait for these very words.
    for &service in program.services() {
        let asked =
            config.served().find(|served| served.0 == service).map(|(_, port)| port.address);
        let (bound, url) = (addresses.of(service), url(service));
        let starting = format!("is starting on {}", asked.unwrap_or(bound));
        let words = match program {
            Program::Azurite => {
                [format!("is starting at {url}"), format!("is successfully listening at {url}")]
            }
            Program::AzuriteTable => [starting, format!("successfully started on {bound}")],
            _ => [starting, format!("successfully listens on {url}")],
        };
        lines.extend(words.map(|words| format!("Azurite {service:?} service {words}")));
    }
    lines
}

pub(super) fn warn_about(config: &Config) {
    let has_public_key =
        |account: &Credentials| account.keys.iter().any(crate::auth::Key::is_public);
    for (service, port) in config.served() {
        let host = port.address.ip();
        if !host.is_loopback() && config.accounts.iter().any(has_public_key) {
            log::warn!(
                "the development key is public, so anyone who can reach the port on {host} can read and change all {service}s"
            );
        }
    }
    if let Some(seed) = config.chaos_seed {
        log::warn!("{}", mischief::chaos_begins(seed));
    }
    if config.oauth {
        log::warn!(
            "--oauth basic checks no token's signature, so it lets in anyone who can reach the port"
        );
        if config.identity.as_ref().is_some_and(|setup| !setup.roles.is_empty()) {
            log::warn!("--role limits only the managed identity, not the tokens of --oauth basic");
        }
        if config.tls.is_none() {
            log::warn!("bearer tokens work only over HTTPS; add --tls or --cert");
        }
    }
}
