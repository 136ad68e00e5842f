//! An account's containers in memory and in records: the only way to change them.

pub(crate) mod azurite;
mod catalog;
mod image;
mod locked;
mod records;
mod snapshot;
mod staging;
mod stamps;

pub(crate) use self::{
    catalog::BlobStore,
    image::BlobsImage,
    locked::{Guard, LockedContainer},
};
