//! What the gateway asks of a service.

use std::sync::Arc;

use hyper::http::request::Parts;

use super::{Call, Refused, Reply, Spec};
use crate::{
    accounts::{Account, faults::EffectName},
    auth::SasScheme,
    azure::{Error, Policy, Query, ResourceName},
};

/// One service of one account.
pub(crate) trait Service {
    const SAS: &'static SasScheme;
    /// Far more than the longest SAS needs.
    const MAX_URL_BYTES: usize = 16 * 1024;
    type Route: Route;

    /// `path` is what follows the account, still percent-encoded.
    fn route(head: &Parts, path: &str, query: &Query<'_>) -> Result<Self::Route, Error>;

    /// Its refusal of a body that is over the operation's limit.
    fn too_large(why: String) -> Error;

    /// Its answer to a request that is refused, before it is routed or after.
    fn refuse(refused: Refused<'_>, _: &Parts, _: &Query<'_>, _is_routed: bool) -> Reply {
        refused.in_xml()
    }

    /// What an operation is on, where only its body says so.
    fn resource_in_body(_: &Self::Route, _: &Call<'_>) -> Option<ResourceName> {
        None
    }

    fn account(&self) -> &Account;

    /// A stored access policy of the route's resource.
    fn policy(&self, route: &Self::Route, id: &str) -> Option<Policy>;

    /// Whether it needs no credentials.
    fn is_public(&self, _: &Self::Route) -> bool {
        false
    }

    /// Refuses content of this length before it arrives, or says how many bytes it would replace.
    fn admit_content(&self, _: &Self::Route, _: &Call<'_>, _length: u64) -> Result<u64, Error> {
        Ok(0)
    }

    /// Whether a fault effect that is the service's own has anything to act on.
    fn would_show(&self, _: EffectName, _: &Self::Route, _: &Query<'_>) -> bool {
        false
    }

    /// Performs an authorized operation. `source` is the route's [`CopySource`], which the caller
    /// may read, with the service that has it.
    async fn run(
        &self,
        route: &Self::Route,
        call: &Call<'_>,
        source: Option<(&Self, &Self::Route)>,
    ) -> Result<Reply, Error>;
}

/// An operation, with all that its path names.
pub(crate) trait Route {
    fn spec(&self) -> Spec;

    /// `None` for an operation on the account.
    fn resource(&self) -> Option<&ResourceName>;

    /// The blob or entity within the resource.
    fn item(&self) -> Option<&Arc<str>> {
        None
    }

    fn source(&self) -> Option<&CopySource> {
        None
    }
}

/// What an operation copies from, on this server.
pub(crate) struct CopySource {
    /// The request that would read it.
    pub(crate) head: Parts,
    /// Whether the caller's key or token counts for it, within the same account.
    pub(crate) shares_credentials: bool,
}
