//! Lets clients in, up to as many as leave the store its file descriptors.

use std::{mem, sync::Arc, time::Duration};

use tokio::{net::TcpListener, sync::Semaphore, time::timeout};
use tokio_util::task::TaskTracker;

use super::connection::{self, Guest, Reception, Role};
use crate::azure::ServiceKind;

const MAX_CONNECTIONS: usize = 100_000;
/// For listeners, data files, logs and the connections that are being turned away.
const KEPT_DESCRIPTORS: usize = 64;
/// How many clients beyond the limit are told so at once, and for how long each.
const MAX_REFUSALS: usize = 16;
const REFUSAL_TIME: Duration = Duration::from_millis(500);
/// The pause after a failed accept, most likely as others in the process hold the descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// One for all listeners.
#[derive(Clone)]
pub(super) struct Door {
    reception: Arc<Reception>,
    tasks: TaskTracker,
    limit: usize,
    seats: Arc<Semaphore>,
    refusals: Arc<Semaphore>,
}

fn descriptors() -> Option<usize> {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::Nofile).current?.try_into().ok();
    #[cfg(not(unix))]
    None
}

impl Door {
    pub(super) fn new(reception: Arc<Reception>, tasks: TaskTracker) -> Self {
        let spare = descriptors().unwrap_or(usize::MAX).saturating_sub(KEPT_DESCRIPTORS);
        let limit = spare.clamp(MAX_REFUSALS, MAX_CONNECTIONS);
        let (seats, refusals) = (Semaphore::new(limit).into(), Semaphore::new(MAX_REFUSALS).into());
        Self { reception, tasks, limit, seats, refusals }
    }

    pub(super) async fn accept_all(self, listener: std::net::TcpListener, role: Role) {
        let listener = match TcpListener::from_std(listener) {
            Ok(listener) => listener,
            Err(error) => return log::error!("cannot accept connections: {error}"),
        };
        // A Blob request also holds the file that it reads or writes.
        let descriptors = if role == Role::Service(ServiceKind::Blob) { 2 } else { 1 };
        let mut warned = false;
        let mut warn = |problem: String| {
            if !mem::replace(&mut warned, true) {
                log::warn!("{problem}");
            }
        };
        loop {
            let (socket, peer) = match listener.accept().await {
                Ok((socket, peer)) => (socket, (peer.ip().to_canonical(), peer.port()).into()),
                Err(error) => {
                    warn(format!("cannot accept a connection, and will keep trying: {error}"));
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            let reception = self.reception.clone();
            if let Ok(seat) = self.seats.clone().try_acquire_many_owned(descriptors) {
                self.tasks.spawn(async move {
                    connection::accept(reception, socket, Guest { peer, role, beyond: None }).await;
                    drop(seat);
                });
                continue;
            }
            warn(format!(
                "{} connections are open, so more get a 503; see `ulimit -n`",
                self.limit
            ));
            let turn = self.refusals.clone().acquire_owned().await;
            let guest = Guest { peer, role, beyond: Some(self.limit) };
            self.tasks.spawn(async move {
                timeout(REFUSAL_TIME, connection::accept(reception, socket, guest)).await.ok();
                drop(turn);
            });
        }
    }
}
