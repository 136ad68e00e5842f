//! The content of blobs: written once, then shared by all that hold it. It lives in a file if
//! there is a data folder, and otherwise in memory, where it counts against the limit.

mod piece;
mod reader;
mod writer;

pub(crate) use self::{
    piece::{CHUNK_BYTES, Content, Piece},
    reader::ContentReader,
    writer::{Batch, ContentWriter, Written},
};
