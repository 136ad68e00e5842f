//! Who is on the other end of a connection, for histories and findings.

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use hyper::header::HeaderValue;
use parking_lot::Mutex;

use crate::azure::OWN_AGENT_PREFIX;

/// An SDK's name, version and platform fit, after a prefix of the application's.
const MAX_AGENT_BYTES: usize = 200;

/// One program on one connection.
pub(crate) struct Caller {
    pub(crate) address: SocketAddr,
    agent: Box<[u8]>,
}

impl Caller {
    /// Whether it is one of our commands or triggers, whose code is not the user's to mend.
    pub(crate) fn is_ours(&self) -> bool {
        self.agent.starts_with(OWN_AGENT_PREFIX.as_bytes())
    }
}

impl fmt::Display for Caller {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.agent.is_empty() {
            return self.address.fmt(out);
        }
        write!(out, "{} at {}", String::from_utf8_lossy(&self.agent), self.address)
    }
}

/// The far end of a connection. It keeps its last caller, so that a request allocates none.
pub(crate) struct Peer {
    address: SocketAddr,
    caller: Mutex<Option<Arc<Caller>>>,
}

impl Peer {
    pub(crate) fn new(address: impl Into<SocketAddr>) -> Self {
        Self { address: address.into(), caller: Mutex::default() }
    }

    pub(crate) fn ip(&self) -> IpAddr {
        self.address.ip()
    }

    pub(crate) fn caller(&self, agent: Option<&HeaderValue>) -> Arc<Caller> {
        let agent = agent.map_or(&[][..], HeaderValue::as_bytes);
        let agent = &agent[..agent.len().min(MAX_AGENT_BYTES)];
        let mut last = self.caller.lock();
        last.take_if(|caller| *caller.agent != *agent);
        let new = || Caller { address: self.address, agent: agent.into() };
        last.get_or_insert_with(|| new().into()).clone()
    }
}
