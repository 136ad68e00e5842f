//! The server's settings that bear on authentication.

use std::sync::Arc;

use super::ManagedIdentity;

#[derive(Clone, Default)]
pub(crate) struct AuthOptions {
    pub(crate) strict: bool,
    pub(crate) oauth: bool,
    pub(crate) identity: Option<Arc<ManagedIdentity>>,
}
