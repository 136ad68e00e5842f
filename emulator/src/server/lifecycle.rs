//! Wires the parts into a server that listens, serves and stops.

use std::{net::TcpListener, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use itertools::Itertools;
use tempfile::TempDir;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Config,
    connection::{Reception, Role},
    door::Door,
    environment::{self, Environment},
    ports::{Addresses, reachable},
    side_thread::SideThread,
    tls, trust,
};
use crate::{
    accounts::{Metrics, faults::FaultPlan},
    auth::{AuthOptions, ManagedIdentity},
    azure::ServiceKind,
    control::{Control, Imports, Offer},
    disk, engine,
    engine::{Engine, Seed, Setup, Upkeep},
    gateway::Gateway,
    world::World,
};

const SWEEP_INTERVAL: Duration = Duration::from_secs(30);
/// How long running requests get to finish when the server stops.
const STOP_GRACE: Duration = Duration::from_secs(3);

pub(crate) struct Server {
    pub(crate) addresses: Addresses,
    listeners: Vec<(TcpListener, Role)>,
    /// Keep transfers, listings and scans out of the way of queue requests. They end before upkeep.
    side_threads: Vec<(Role, SideThread)>,
    pub(super) reception: Arc<Reception>,
    tls: Option<tls::Tls>,
    /// What the managed identity needs, if there is one.
    identity_variables: Environment,
    /// Holds the files that variables name, if there is no better place.
    scratch: Option<TempDir>,
    _upkeep: Upkeep,
}

impl Server {
    /// Binds and loads, within a tokio runtime. Connections wait until [`Self::run`].
    pub(crate) fn start(config: Config) -> Result<Self> {
        let (location, world) = (config.location.as_deref(), World::real());
        let seed = config.seed_file.as_deref().map(|path| read_seed(&world, path));
        let mut seed = seed.transpose()?.unwrap_or_default();
        let (addresses, listeners) = Addresses::bind(&config)?;
        let served: Vec<_> = config.served().map(|(service, _)| service).collect();
        seed.add_queues(config.queues);
        seed.add_containers(config.containers);
        seed.add_tables(config.tables);
        let is_aside = |service: &ServiceKind| *service != ServiceKind::Queue;
        for service in
            seed.services().filter(|service| is_aside(service) && !served.contains(service))
        {
            let noun = service.resource_noun();
            log::warn!("the {noun}s are created, but {service:?} is not served; add --{service}");
        }
        let disk =
            location.map(|location| engine::open(&world, location, config.fsync)).transpose()?;
        let folder = location.map(|location| location.join(disk::FOLDER_NAME));
        let public_host = config.public_host.as_deref();
        // A stored certificate, which users have come to trust, is made anew only for an identity.
        let is_published = config.identity.is_some() || folder.is_none();
        let own_host = is_published.then(|| reachable(addresses.queue).ip().to_string());
        let certified = public_host.or(own_host.as_deref());
        let tls = config.tls.map(|source| source.load(folder.as_deref(), certified)).transpose()?;
        let identity = config
            .identity
            .map(|setup| Arc::new(ManagedIdentity::new(&config.accounts, setup.roles)));
        let identity_variables = identity.as_ref().map(|identity| {
            environment::of_identity(identity, &addresses, public_host, &config.accounts[0].name)
        });

        let memory_limit = config.memory_limit.unwrap_or_else(half_of_memory);
        let setup = Setup {
            world,
            accounts: config.accounts,
            seed,
            memory_limit,
            strict: config.strict,
            fault_plan: FaultPlan::new(config.faults, config.chaos_seed).context("--fault")?,
            served: served.clone(),
        };
        let engine = Arc::new(Engine::start(setup, disk)?);
        let (metrics, stopping, secure) =
            (Arc::new(Metrics::default()), CancellationToken::new(), tls.is_some());
        let start_thread = |service| {
            anyhow::Ok((Role::Service(service), SideThread::start(&format!("linarite-{service}"))?))
        };
        let side_threads =
            served.iter().copied().filter(is_aside).map(start_thread).try_collect()?;
        let certificate = tls.as_ref().and_then(|tls| tls.certificate.as_deref());
        let offer = Offer {
            services: served,
            certificate: certificate.map(|path| path.to_string_lossy().into()),
        };
        let reception = Reception {
            gateway: Gateway {
                engine: engine.clone(),
                metrics: metrics.clone(),
                auth: AuthOptions {
                    strict: config.strict,
                    oauth: config.oauth,
                    identity: identity.clone(),
                },
                account_in_host: config.account_in_host,
                secure,
                stopping: stopping.clone(),
            },
            control: Control {
                engine: engine.clone(),
                metrics,
                guard: config.control,
                imports: Imports::default(),
                offer,
                identity,
                other_ports: [addresses.blob.port(), addresses.table.port()],
                secure,
                stopping: stopping.clone(),
            },
            tls: tls.as_ref().map(|tls| tls.acceptor.clone()),
            idle_timeout: config.idle_timeout,
            stopping,
        };
        Ok(Self {
            addresses,
            listeners,
            side_threads,
            reception: Arc::new(reception),
            tls,
            identity_variables: identity_variables.unwrap_or_default(),
            scratch: None,
            _upkeep: Upkeep::start(&engine)?,
        })
    }

    pub(crate) fn engine(&self) -> &Arc<Engine> {
        &self.reception.gateway.engine
    }

    #[cfg(feature = "cli")]
    pub(crate) fn metrics(&self) -> Arc<Metrics> {
        self.reception.gateway.metrics.clone()
    }

    /// The certificate that clients must trust, if the server made its own.
    pub(crate) fn own_certificate(&self) -> Option<&Path> {
        self.tls.as_ref().filter(|tls| tls.is_own)?.certificate.as_deref()
    }

    pub(crate) fn identity(&self) -> Option<Arc<ManagedIdentity>> {
        self.reception.gateway.auth.identity.clone()
    }

    /// What a client needs to trust this server and to use its identity; nothing for plain HTTP.
    /// The files that it names go into `folder`, or else last as long as the server.
    pub(crate) fn environment(&mut self, folder: Option<&Path>) -> Result<Environment> {
        let mut environment = self.identity_variables.clone();
        let Some(tls) = &self.tls else { return Ok(environment) };
        let folder = if let Some(folder) = folder {
            folder
        } else {
            let scratch =
                TempDir::with_prefix("linarite-").context("cannot make a temporary folder")?;
            self.scratch.insert(scratch).path()
        };
        let bundles = trust::write_bundles(folder, &tls.chain)?;
        environment.extend(bundles.into_iter().map(|(name, path)| (name, Some(path))));
        Ok(environment)
    }

    /// Serves until `stop` completes, lets running requests finish, and syncs the data folder.
    pub(crate) async fn run<T>(mut self, stop: impl Future<Output = T>) -> T {
        let (tasks, stopping) = (TaskTracker::new(), &self.reception.stopping);
        let door = Door::new(self.reception.clone(), tasks.clone());
        for (listener, role) in self.listeners.drain(..) {
            let accepting =
                stopping.clone().run_until_cancelled_owned(door.clone().accept_all(listener, role));
            match self.side_threads.iter().find(|(own, _)| *own == role) {
                Some((_, thread)) => tasks.spawn_on(accepting, &thread.runtime),
                None => tasks.spawn(accepting),
            };
        }
        let engine = self.engine().clone();
        tasks.spawn(stopping.clone().run_until_cancelled_owned(async move {
            loop {
                tokio::time::sleep(SWEEP_INTERVAL).await;
                engine.sweep().await;
            }
        }));
        let outcome = stop.await;
        stopping.cancel();
        tasks.close();
        tokio::time::timeout(STOP_GRACE, tasks.wait()).await.ok();
        outcome
    }
}

fn read_seed(world: &World, path: &Path) -> Result<Seed> {
    let read = || {
        // Absolute, as a reset reads the files that it names again.
        let folder = std::path::absolute(path)?.with_file_name("");
        anyhow::Ok(Seed::read(std::fs::File::open(path)?, &*world.files, &folder)?)
    };
    read().with_context(|| format!("cannot use the seed file {}", path.display()))
}

fn half_of_memory() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let bytes = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    usize::try_from(bytes / 2).ok().filter(|&half| half > 0).unwrap_or(usize::MAX)
}
