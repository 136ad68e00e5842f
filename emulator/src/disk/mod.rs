//! The data folder: records, the journal and snapshots that hold them, the content of blobs,
//! and Azurite's files. What the records add up to is for the services to say.

pub(crate) mod azurite;
pub(crate) mod blob_record;
mod content;
mod content_state;
mod error;
mod folder;
mod frame;
mod journal;
mod litter;
pub(crate) mod policy_record;
mod read_ahead;
pub(crate) mod record;
mod recover;
mod rotation;
mod segment;
mod space;
pub(crate) mod table_record;
#[cfg(test)]
mod tests;

pub(crate) use self::{
    blob_record::ContentId,
    error::{Damage, DiskError},
    folder::{Draft, FOLDER_NAME, Folder},
    journal::{Fsync, Journal},
    litter::ContentFile,
    record::Record,
    recover::Recovery,
    space::{Room, SLACK_BYTES},
};
