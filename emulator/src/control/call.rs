//! What the control API's routes work with.

use std::{sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;

use super::routes::Names;
use crate::{
    auth::{ManagedIdentity, Origins},
    azure::Query,
    engine::Engine,
};

/// How long a small body, or the next piece of an import, may take to arrive.
pub(super) const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// A routed request.
pub(super) struct ControlCall<'a> {
    pub(super) engine: &'a Arc<Engine>,
    pub(super) stopping: &'a CancellationToken,
    pub(super) identity: Option<&'a ManagedIdentity>,
    pub(super) names: Names<'a>,
    pub(super) query: &'a Query<'a>,
    pub(super) body: &'a [u8],
    /// This server as the caller reaches it, which in a container is not where it listens.
    pub(super) origins: Origins,
}

/// Runs engine work that may write a lot, or wait for an import, without stalling requests.
pub(super) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.expect("engine work does not panic")
}
