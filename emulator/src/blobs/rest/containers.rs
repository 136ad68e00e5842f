//! The operations on a container itself.

use hyper::StatusCode;

use super::{
    answer::{self, Answer},
    params,
};
use crate::{
    azure::{Error, ServiceKind, Timestamp, policy},
    blobs::{
        model::{ContainerHead, ContainerName, PublicAccess},
        store::BlobStore,
    },
    service::{Call, Reply},
};

const PUBLIC_ACCESS: &str = "x-ms-blob-public-access";

fn read(
    store: &BlobStore,
    name: &ContainerName,
    call: &Call<'_>,
) -> Result<(ContainerHead, Timestamp), Error> {
    let guard = params::container_guard(call)?;
    store.lock(name, |locked| Ok((locked.read_head(&guard)?.clone(), locked.now)))
}

fn change(
    store: &BlobStore,
    name: &ContainerName,
    call: &Call<'_>,
    change: impl FnOnce(&mut ContainerHead),
) -> Result<Reply, Error> {
    let guard = params::container_guard(call)?;
    let stamp = store.lock(name, |locked| locked.change_head(&guard, change))?;
    Ok(Answer::default().stamped(stamp).empty(StatusCode::OK))
}

pub(super) fn create(
    store: &BlobStore,
    name: &ContainerName,
    call: &Call<'_>,
) -> Result<Reply, Error> {
    let (metadata, access) = (call.metadata()?, params::public_access(call.headers())?);
    let stamp =
        store.create(name, ContainerHead { metadata, access, ..ContainerHead::default() })?;
    Ok(Answer::default().stamped(stamp).empty(StatusCode::CREATED))
}

pub(super) fn delete(
    store: &BlobStore,
    name: &ContainerName,
    call: &Call<'_>,
) -> Result<Reply, Error> {
    store.delete(name, &params::container_guard(call)?)?;
    Ok(Reply::empty(StatusCode::ACCEPTED))
}

pub(super) async fn get_properties(
    store: &BlobStore,
    name: &ContainerName,
    call: &Call<'_>,
) -> Result<Reply, Error> {
    let (head, now) = read(store, name, call)?;
    Ok(Answer::with_metadata(&head.metadata)
        .await?
        .stamped(head.stamp)
        .with_lease(head.lease, now)
        .with_some(PUBLIC_ACCESS, head.access.map(PublicAccess::name))
        .with("x-ms-has-immutability-policy", false)
        .with("x-ms-has-legal-hold", false)
        .with("x-ms-immutable-storage-with-versioning-enabled", false)
        .with("x-ms-default-encryption-scope", "$account-encryption-key")
        .with("x-ms-deny-encryption-scope-override", false)
        .empty(StatusCode::OK))
}

pub(super) async fn get_metadata(
    store: &BlobStore,
    name: &ContainerName,
    call: &Call<'_>,
) -> Result<Reply, Error> {
    let (head, _) = read(store, name, call)?;
    Ok(Answer::with_metadata(&head.metadata).await?.stamped(head.stamp).empty(StatusCode::OK))
}

pub(super) fn set_metadata(
    store: &BlobStore,
    name: &ContainerName,
    call: &Call<'_>,
) -> Result<Reply, Error> {
    let metadata = call.metadata()?;
    change(store, name, call, |head| head.metadata = metadata)
}

pub(super) fn get_acl(
    store: &BlobStore,
    name: &ContainerName,
    call: &Call<'_>,
) -> Result<Reply, Error> {
    let (head, _) = read(store, name, call)?;
    Ok(Answer::default()
        .stamped(head.stamp)
        .with_some(PUBLIC_ACCESS, head.access.map(PublicAccess::name))
        .xml(policy::render(&head.policies)))
}

pub(super) fn set_acl(
    store: &BlobStore,
    name: &ContainerName,
    call: &Call<'_>,
) -> Result<Reply, Error> {
    let access = params::public_access(call.headers())?;
    let policies = policy::parse(call.body, ServiceKind::Blob)?;
    change(store, name, call, |head| (head.access, head.policies) = (access, policies))
}

pub(super) fn lease(
    store: &BlobStore,
    name: &ContainerName,
    call: &Call<'_>,
) -> Result<Reply, Error> {
    let (action, guard) = (params::lease_action(call)?, params::container_guard(call)?);
    store.lock(name, |locked| {
        let (stamp, lease) = locked.lease(None, &guard.conditions, action)?;
        Ok(answer::leased(action, stamp, lease, locked.now))
    })
}
