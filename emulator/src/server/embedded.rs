//! The library's API: an emulator on a thread of its own, with typed controls.

use std::{
    fmt,
    net::IpAddr,
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::Duration,
};

use itertools::Itertools;
use tokio::{runtime::Handle, sync::oneshot};

use super::{Config, Environment, IdentitySetup, Server, tls};
use crate::{
    accounts::faults::Fault,
    auth::Origins,
    engine::{Engine, Holdings},
};

/// Why an emulator could not start, or could not do what it was asked. The text names the cause.
#[derive(Debug)]
#[non_exhaustive]
pub struct Error(anyhow::Error);

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:#}", self.0)
    }
}

impl std::error::Error for Error {}

pub(super) fn failure(cause: impl Into<anyhow::Error>) -> Error {
    Error(cause.into())
}

/// The settings of an [`Emulator`] that has not started yet.
#[derive(Clone)]
#[must_use]
#[non_exhaustive]
pub struct Builder {
    config: Config,
    /// Checked at the start, which is the one call that can fail.
    queues: Vec<String>,
    containers: Vec<String>,
    tables: Vec<String>,
    /// `None` without a managed identity.
    roles: Option<Vec<String>>,
}

impl Builder {
    /// Listens on this address instead of 127.0.0.1.
    pub fn host(mut self, host: IpAddr) -> Self {
        for port in [&mut self.config.queue, &mut self.config.blob, &mut self.config.table] {
            port.address.set_ip(host);
        }
        self
    }

    /// Serves queues on this port instead of a free one.
    pub fn port(mut self, port: u16) -> Self {
        self.config.queue.address.set_port(port);
        self
    }

    /// Serves blobs on this port instead of a free one.
    pub fn blob_port(mut self, port: u16) -> Self {
        self.config.blob.address.set_port(port);
        self
    }

    /// Serves tables on this port instead of a free one.
    pub fn table_port(mut self, port: u16) -> Self {
        self.config.table.address.set_port(port);
        self
    }

    /// Adds an empty queue to the seed.
    pub fn queue(mut self, name: &str) -> Self {
        self.queues.push(name.into());
        self
    }

    /// Adds an empty container to the seed.
    pub fn container(mut self, name: &str) -> Self {
        self.containers.push(name.into());
        self
    }

    /// Adds an empty table to the seed.
    pub fn table(mut self, name: &str) -> Self {
        self.tables.push(name.into());
        self
    }

    /// Starts from, and resets to, the queues, containers and tables in this JSON file.
    pub fn seed_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.config.seed_file = Some(path.into());
        self
    }

    /// Refuses requests dated 15 minutes off, and keeps a deleted queue's name for 40 seconds.
    pub fn strict(mut self) -> Self {
        self.config.strict = true;
        self
    }

    /// Does what Azure is allowed to do, at rates that correct code survives: duplicates, reordering,
    /// 503s, lost replies and short pages. The same seed makes the same choices.
    pub fn chaos(mut self, seed: u64) -> Self {
        self.config.chaos_seed = Some(seed);
        self
    }

    /// Serves HTTPS, and a managed identity that may do everything. [`Emulator::environment`] leads
    /// a client to both.
    pub fn identity(mut self) -> Self {
        self.roles.get_or_insert_default();
        self
    }

    /// Serves a managed identity that has only the roles given so, each as `ROLE` or `ROLE:NAME`:
    /// `"Storage Queue Data Message Sender:orders"`.
    pub fn role(mut self, role: &str) -> Self {
        self.roles.get_or_insert_default().push(role.into());
        self
    }

    /// Starts the emulator, and returns once it takes requests.
    ///
    /// # Errors
    /// If a port is taken, a name or role is invalid, or the seed file cannot be used.
    pub fn start(mut self) -> Result<Emulator, Error> {
        self.config.queues =
            self.queues.iter().map(|name| name.parse()).try_collect().map_err(failure)?;
        self.config.containers =
            self.containers.iter().map(|name| name.parse()).try_collect().map_err(failure)?;
        self.config.tables =
            self.tables.iter().map(|name| name.parse()).try_collect().map_err(failure)?;
        if let Some(roles) = self.roles {
            let roles = roles.iter().map(|role| role.parse()).try_collect();
            let roles = roles.map_err(|why: String| failure(anyhow::anyhow!(why)))?;
            self.config.identity = Some(IdentitySetup { port: 0, roles });
            self.config.tls = Some(tls::Source::SelfSigned);
        }
        Emulator::launch(self.config)
    }
}

/// A running in-memory emulator with the development account. It stops when dropped.
///
/// It runs on its own thread, so it suits tests with any async runtime or none.
#[non_exhaustive]
pub struct Emulator {
    origins: Origins,
    environment: Environment,
    certificate: Option<PathBuf>,
    engine: Arc<Engine>,
    pub(super) holdings: Arc<Holdings>,
    pub(super) runtime: Handle,
    /// Dropping the sender stops the thread.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Emulator {
    /// Starts an empty emulator on free loopback ports.
    ///
    /// # Errors
    /// If no port or thread is to be had.
    pub fn start() -> Result<Self, Error> {
        Self::builder().start()
    }

    /// Prepares an emulator with other settings.
    pub fn builder() -> Builder {
        Builder {
            config: Config::default(),
            queues: Vec::new(),
            containers: Vec::new(),
            tables: Vec::new(),
            roles: None,
        }
    }

    fn launch(config: Config) -> Result<Self, Error> {
        let (report, started) = mpsc::channel();
        let (stop, stopped) = oneshot::channel();
        let serve = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let served = runtime.map_err(Into::into).and_then(|runtime| {
                runtime.block_on(async {
                    let mut server = Server::start(config)?;
                    let engine = server.engine().clone();
                    let emulator = Self {
                        origins: server.addresses.origins(),
                        environment: server.environment(None)?,
                        certificate: server.own_certificate().map(Path::to_owned),
                        holdings: engine.accounts().swap_remove(0),
                        engine,
                        runtime: Handle::current(),
                        running: None,
                    };
                    report.send(Ok(emulator)).ok();
                    server.run(stopped).await.ok();
                    Ok(())
                })
            });
            served.unwrap_or_else(|error| drop(report.send(Err(Error(error)))));
        };
        let thread =
            thread::Builder::new().name("linarite".into()).spawn(serve).map_err(failure)?;
        let mut emulator = started.recv().map_err(failure)??;
        emulator.running = Some((stop, thread));
        Ok(emulator)
    }

    /// The address of the Queue service and the control API, such as `http://127.0.0.1:49152`.
    #[must_use]
    pub fn url(&self) -> &str {
        &self.origins.queue
    }

    /// The address of the Blob service.
    #[must_use]
    pub fn blob_url(&self) -> &str {
        &self.origins.blob
    }

    /// The address of the Table service.
    #[must_use]
    pub fn table_url(&self) -> &str {
        &self.origins.table
    }

    /// The connection string to hand to an SDK.
    #[must_use]
    pub fn connection_string(&self) -> String {
        self.holdings.account.credentials().connection_string(&self.origins)
    }

    /// With a managed identity, the variables that lead a client to it and make it trust this
    /// emulator. One without a value would lead to a real sign-in, and must be removed.
    pub fn environment(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.environment.iter().map(|(&name, value)| (name, value.as_deref()))
    }

    /// With a managed identity, the PEM file of the certificate that clients must trust.
    #[must_use]
    pub fn certificate(&self) -> Option<&Path> {
        self.certificate.as_deref()
    }

    /// The least roles for what the managed identity has asked to do since the start or the last
    /// reset, as [`Builder::role`] takes them.
    #[must_use]
    pub fn needed_roles(&self) -> Vec<String> {
        let needs = self.holdings.account.roles.lock().used.needs();
        needs.into_iter().filter_map(|need| need.role).map(String::from).collect()
    }

    /// Moves the clock forward, so that the delays, leases and lifetimes of messages end without
    /// waiting. Blob leases run on real time.
    ///
    /// # Errors
    /// If the clock would be more than 100 years ahead.
    pub fn advance(&self, by: Duration) -> Result<(), Error> {
        self.holdings.advance(by).map_err(failure)
    }

    /// Adds a fault rule.
    ///
    /// # Errors
    /// If the rule could never fire as written, or there are 100 active rules already.
    pub fn add_fault(&self, fault: Fault) -> Result<(), Error> {
        self.holdings.account.faults.add(fault.0).map(drop).map_err(failure)
    }

    /// Removes all fault rules.
    pub fn clear_faults(&self) {
        self.holdings.account.faults.clear();
    }

    /// Goes back to the seed, with real time, and no faults, history or findings.
    ///
    /// # Errors
    /// If the seed no longer fits within the memory limit.
    pub fn reset(&self) -> Result<(), Error> {
        self.engine.reset(&self.holdings).map_err(failure)
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

impl fmt::Debug for Emulator {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Emulator").field("url", &self.url()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Builder")
            .field("address", &self.config.queue.address)
            .finish_non_exhaustive()
    }
}
