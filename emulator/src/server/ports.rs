//! The ports of the three services: binding them, and naming them to clients.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
};

use anyhow::{Result, anyhow};
use tokio::net::TcpSocket;

use super::{Config, Duty, Port, connection::Role};
use crate::{auth::Origins, azure::ServiceKind};

const BACKLOG: u32 = 4096;

/// Where each service is, once a port of 0 has become a real one.
pub(crate) struct Addresses {
    pub(crate) queue: SocketAddr,
    pub(crate) blob: SocketAddr,
    pub(crate) table: SocketAddr,
    pub(super) tokens: Option<SocketAddr>,
    pub(super) secure: bool,
}

impl Addresses {
    /// Needs a tokio runtime.
    pub(super) fn bind(config: &Config) -> Result<(Self, Vec<(TcpListener, Role)>)> {
        let mut listeners = Vec::new();
        let mut open =
            |Port { address, duty }, role, refusal, explain: fn(_, &_) -> anyhow::Error| {
                if duty == Duty::Leave {
                    return anyhow::Ok(address);
                }
                let listener = listen(address).map_err(|error| explain(address, &error))?;
                let bound = listener.local_addr()?;
                listeners.push((
                    listener,
                    if duty == Duty::Serve { role } else { Role::NotServed(refusal) },
                ));
                Ok(bound)
            };
        let mut addresses = Self {
            queue: open(
                config.queue,
                Role::Service(ServiceKind::Queue),
                "This Linarite serves no queues. Run it as azurite.",
                no_queue_port,
            )?,
            blob: open(
                config.blob,
                Role::Service(ServiceKind::Blob),
                "This Linarite serves no blobs. Start it with --blob.",
                no_other_port,
            )?,
            table: open(
                config.table,
                Role::Service(ServiceKind::Table),
                "This Linarite serves no tables. Start it with --table.",
                no_other_port,
            )?,
            tokens: None,
            secure: config.tls.is_some(),
        };
        if let Some(identity) = &config.identity {
            let address = SocketAddr::new(config.queue.address.ip(), identity.port);
            let port = Port { address, duty: Duty::Serve };
            addresses.tokens = Some(open(port, Role::Tokens, "", no_token_port)?);
        }
        Ok((addresses, listeners))
    }

    pub(crate) fn of(&self, service: ServiceKind) -> SocketAddr {
        match service {
            ServiceKind::Queue => self.queue,
            ServiceKind::Blob => self.blob,
            ServiceKind::Table => self.table,
        }
    }

    /// For a client on this machine.
    pub(crate) fn origin(&self, service: ServiceKind) -> String {
        self.url_of(reachable(self.of(service)))
    }

    pub(crate) fn url_of(&self, address: SocketAddr) -> String {
        format!("{}://{address}", if self.secure { "https" } else { "http" })
    }

    pub(crate) fn origins(&self) -> Origins {
        let [queue, blob, table] = ServiceKind::ALL.map(|service| self.origin(service));
        Origins { blob, queue, table }
    }
}

/// Where a client on this machine finds what listens at `address`.
pub(super) fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    address
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows the option would let two servers share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)?.into_std()
}

fn no_queue_port(address: SocketAddr, error: &io::Error) -> anyhow::Error {
    if error.kind() != io::ErrorKind::AddrInUse {
        return anyhow!("cannot listen on {address}: {error}. Check --host and --port");
    }
    anyhow!(
        "port {} on {} is already in use, perhaps by Azurite or another Linarite. \
         Stop that program, or choose another port with --port (0 picks a free one)",
        address.port(),
        address.ip()
    )
}

fn no_other_port(address: SocketAddr, error: &io::Error) -> anyhow::Error {
    anyhow!(
        "cannot listen on {address} for Blob or Table: {error}. Run as azurite-queue, without \
         --blob and --table, to leave those ports alone, or choose others with --blobPort and --tablePort"
    )
}

fn no_token_port(address: SocketAddr, error: &io::Error) -> anyhow::Error {
    anyhow!(
        "cannot listen on {address} for the token endpoint: {error}. Choose another port with \
         --identity-port (0 picks a free one)"
    )
}
