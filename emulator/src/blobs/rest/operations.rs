//! The Blob service as the gateway sees it, and the way from each route to its operation.

use hyper::{StatusCode, http::request::Parts};

use super::{
    answer::Answer,
    containers, copies, listings,
    place::Place,
    reads,
    route::{self, BlobRoute, OnBlob, OnContainer},
    writes,
};
use crate::{
    accounts::Account,
    auth::SasScheme,
    azure::{Code, Error, Policy, Query, Version},
    blobs::{model::ContainerHead, signing::SAS_SCHEME, store::BlobStore},
    service::{Call, Reply, Service},
};

/// The Blob service of one account.
pub(crate) struct BlobService {
    pub(crate) store: BlobStore,
}

impl Service for BlobService {
    const SAS: &'static SasScheme = &SAS_SCHEME;
    type Route = BlobRoute;

    fn route(head: &Parts, path: &str, query: &Query<'_>) -> Result<BlobRoute, Error> {
        route::find(head, path, query)
    }

    fn too_large(why: String) -> Error {
        Error::explained(Code::RequestBodyTooLarge, why)
    }

    fn account(&self) -> &Account {
        &self.store.account
    }

    fn policy(&self, route: &BlobRoute, id: &str) -> Option<Policy> {
        self.look(route, |head| head.policies.iter().find(|policy| policy.id == id).cloned())
    }

    fn is_public(&self, route: &BlobRoute) -> bool {
        route.opened_by().is_some_and(|least| self.look(route, |head| head.access) >= Some(least))
    }

    fn admit_content(&self, route: &BlobRoute, call: &Call<'_>, length: u64) -> Result<u64, Error> {
        match (self.place(route), route) {
            (Some(place), BlobRoute::Blob(.., OnBlob::PutBlock(_))) => {
                writes::admit_block(place, call, length)
            }
            (Some(place), _) => writes::admit_blob(place, call, length),
            (None, _) => Ok(0),
        }
    }

    async fn run(
        &self,
        route: &BlobRoute,
        call: &Call<'_>,
        source: Option<(&Self, &BlobRoute)>,
    ) -> Result<Reply, Error> {
        let store = &self.store;
        match route {
            BlobRoute::Account(action) => {
                call.on_account(*action, || listings::containers(store, call))
            }
            BlobRoute::AccountInfo(..) => Ok(account_info(call.request.version)),
            BlobRoute::Preflight(_) => call.preflight(),
            BlobRoute::Container(name, action) => match action {
                OnContainer::Create => containers::create(store, name, call),
                OnContainer::Delete => containers::delete(store, name, call),
                OnContainer::GetProperties => containers::get_properties(store, name, call).await,
                OnContainer::GetMetadata => containers::get_metadata(store, name, call).await,
                OnContainer::SetMetadata => containers::set_metadata(store, name, call),
                OnContainer::GetAcl => containers::get_acl(store, name, call),
                OnContainer::SetAcl => containers::set_acl(store, name, call),
                OnContainer::Lease { .. } => containers::lease(store, name, call),
                OnContainer::ListBlobs => listings::blobs(store, name, call),
            },
            BlobRoute::Blob(container, name, action) => {
                let source = source.and_then(|(service, route)| service.place(route));
                on_blob(Place { store, container, name }, action, call, source).await
            }
        }
    }
}

async fn on_blob(
    place: Place<'_>,
    action: &OnBlob,
    call: &Call<'_>,
    source: Option<Place<'_>>,
) -> Result<Reply, Error> {
    match *action {
        OnBlob::Put(None) => writes::put(place, call),
        OnBlob::Put(Some(_)) => copies::put_from(place, call, source).await,
        OnBlob::PutBlock(None) => writes::put_block(place, call),
        OnBlob::PutBlock(Some(_)) => copies::put_block_from(place, call, source).await,
        OnBlob::PutBlockList => writes::put_block_list(place, call),
        OnBlob::Copy(_) => copies::copy(place, call, source),
        OnBlob::AbortCopy => copies::abort(place),
        OnBlob::Get => reads::get(place, call).await,
        OnBlob::GetProperties => reads::get_properties(place, call).await,
        OnBlob::SetProperties => writes::set_properties(place, call),
        OnBlob::GetMetadata => reads::get_metadata(place, call).await,
        OnBlob::SetMetadata => writes::set_metadata(place, call),
        OnBlob::GetTags => reads::get_tags(place, call),
        OnBlob::SetTags => writes::set_tags(place, call),
        OnBlob::GetBlockList { committed, uncommitted } => {
            reads::get_block_list(place, call, committed, uncommitted)
        }
        OnBlob::Lease { .. } => writes::lease(place, call),
        OnBlob::Delete => writes::delete(place, call),
    }
}

impl BlobService {
    /// `None` unless the route names a container that exists.
    fn look<T>(
        &self,
        route: &BlobRoute,
        read: impl FnOnce(&ContainerHead) -> Option<T>,
    ) -> Option<T> {
        self.store.lock(route.container()?, |locked| Ok(read(locked.head()))).ok()?
    }

    fn place<'a>(&'a self, route: &'a BlobRoute) -> Option<Place<'a>> {
        let BlobRoute::Blob(container, name, _) = route else { return None };
        Some(Place { store: &self.store, container, name })
    }
}

/// An account with a secondary that can be read, as ours can.
fn account_info(version: Version) -> Reply {
    Answer::default()
        .with("x-ms-sku-name", "Standard_RAGRS")
        .with("x-ms-account-kind", "StorageV2")
        .with_some("x-ms-is-hns-enabled", (version >= Version::REPORTS_NAMESPACE).then_some(false))
        .empty(StatusCode::OK)
}
