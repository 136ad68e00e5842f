//! Entities in Azure's JSON, which seeds and exports use as well.

mod etag;
mod read;
mod write;

pub(crate) use self::{
    etag::{etag, parse_condition},
    read::{Members, Sent},
    write::{Annotated, Json},
};

/// Marks an entity in an export that Azurite took, although Azure's rules forbid it.
const UNCHECKED: &str = "odata.unchecked";
const TYPE_SUFFIX: &str = "@odata.type";
