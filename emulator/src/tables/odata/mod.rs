//! Entities in Azure's JSON, which seeds and exports use as well.

mod etag;
mod read;
mod write;

pub(crate) use self::{
    etag::{etag, parse_condition},
    read::{Members, Sent, without_half_pairs},
    write::{Annotated, Json},
};
