//! All that a server is started with.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use super::tls;
use crate::{
    accounts::faults::Rule,
    auth::{Assignment, Credentials},
    azure::ServiceKind,
    blobs::model::ContainerName,
    control::Guard,
    disk::Fsync,
    queues::model::QueueName,
    tables::model::TableName,
};

/// Longer than any SDK keeps an unused connection, so that the client is the one to close it.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_mins(5);

/// What a server does about one service's port.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Duty {
    Serve,
    /// Answers every request with a 501.
    Refuse,
    /// Only names it in connection strings, as another program may serve it.
    Leave,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Port {
    pub(crate) address: SocketAddr,
    pub(crate) duty: Duty,
}

impl Port {
    fn free(duty: Duty) -> Self {
        Self { address: (Ipv4Addr::LOCALHOST, 0).into(), duty }
    }
}

#[derive(Clone)]
pub(crate) struct IdentitySetup {
    /// Of the token endpoint, on the queue service's host.
    pub(crate) port: u16,
    /// With none, it may do everything.
    pub(crate) roles: Vec<Assignment>,
}

/// The default is an in-memory server on free loopback ports.
#[derive(Clone)]
pub(crate) struct Config {
    pub(crate) queue: Port,
    pub(crate) blob: Port,
    pub(crate) table: Port,
    /// `None` keeps everything in memory.
    pub(crate) location: Option<PathBuf>,
    pub(crate) fsync: Fsync,
    /// At least one.
    pub(crate) accounts: Vec<Credentials>,
    pub(crate) seed_file: Option<PathBuf>,
    pub(crate) queues: Vec<QueueName>,
    pub(crate) containers: Vec<ContainerName>,
    pub(crate) tables: Vec<TableName>,
    /// In bytes; half of the machine's memory by default.
    pub(crate) memory_limit: Option<usize>,
    /// The rules that every account starts with.
    pub(crate) faults: Vec<Rule>,
    pub(crate) chaos_seed: Option<u64>,
    pub(crate) strict: bool,
    /// Whether any well-formed bearer token is taken.
    pub(crate) oauth: bool,
    /// It needs TLS.
    pub(crate) identity: Option<IdentitySetup>,
    /// The name by which clients reach the server, if it is not the address that it listens on.
    pub(crate) public_host: Option<String>,
    pub(crate) account_in_host: bool,
    pub(crate) tls: Option<tls::Source>,
    pub(crate) idle_timeout: Duration,
    /// `None` turns the control API off.
    pub(crate) control: Option<Guard>,
}

impl Config {
    /// The services that it serves, with their ports.
    pub(crate) fn served(&self) -> impl Iterator<Item = (ServiceKind, Port)> + use<> {
        let ports = ServiceKind::ALL.into_iter().zip([self.queue, self.blob, self.table]);
        ports.filter(|(_, port)| port.duty == Duty::Serve)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            queue: Port::free(Duty::Serve),
            blob: Port::free(Duty::Serve),
            table: Port::free(Duty::Serve),
            location: None,
            fsync: Fsync::default(),
            accounts: vec![Credentials::development()],
            seed_file: None,
            queues: Vec::new(),
            containers: Vec::new(),
            tables: Vec::new(),
            memory_limit: None,
            faults: Vec::new(),
            chaos_seed: None,
            strict: false,
            oauth: false,
            identity: None,
            public_host: None,
            account_in_host: true,
            tls: None,
            idle_timeout: IDLE_TIMEOUT,
            control: Some(Guard::default()),
        }
    }
}
