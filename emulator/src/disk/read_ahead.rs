//! Reads a data file on a second thread, while the first one replays it.

use std::{
    io::{self, Read},
    iter,
    sync::mpsc,
    thread::{self, Scope},
};

use super::{
    Record,
    frame::{Piece, Reader},
    record::StoredMessage,
};

/// Enough that handing a batch over costs nothing, and few enough to stay in the cache.
const BATCH_BYTES: u64 = 256 * 1024;
const BATCHES_AHEAD: usize = 4;

/// A frame's payload. Messages are the bulk, and making room for their text is half of the work
/// of a start, so the reading thread does that.
pub(super) enum Payload {
    Message(StoredMessage<'static>),
    Other(Box<[u8]>),
}

impl Payload {
    fn of(bytes: &[u8]) -> Self {
        match bytes.starts_with(&[Record::PUT_TAG]).then(|| postcard::from_bytes(&bytes[1..])) {
            Some(Ok(message)) => Self::Message(StoredMessage::into_owned(message)),
            _ => Self::Other(bytes.into()),
        }
    }

    /// `None` if it makes no sense. A message can be taken only once.
    pub(super) fn take_record(&mut self) -> Option<Record<'_>> {
        match self {
            Self::Message(message) => Some(Record::Put(std::mem::take(message))),
            Self::Other(bytes) => postcard::from_bytes(bytes).ok(),
        }
    }
}

/// Pieces, each with the offset of its end.
pub(super) type Batch = Vec<(Piece<Payload>, u64)>;

fn read_batch(reader: &mut Reader<impl Read>) -> io::Result<Batch> {
    let (mut batch, end) = (Vec::new(), reader.offset() + BATCH_BYTES);
    while reader.offset() < end
        && let Some(piece) = reader.next(Payload::of)?
    {
        batch.push((piece, reader.offset()));
    }
    Ok(batch)
}

/// The pieces of a file. One that fits in a batch costs no thread.
pub(super) fn batches<'scope>(
    scope: &'scope Scope<'scope, '_>,
    source: impl Read + Send + 'scope,
) -> io::Result<impl Iterator<Item = io::Result<Batch>>> {
    let mut reader = Reader::new(source);
    let first = read_batch(&mut reader)?;
    let (sender, rest) = mpsc::sync_channel(BATCHES_AHEAD);
    if reader.offset() >= BATCH_BYTES {
        thread::Builder::new().spawn_scoped(scope, move || {
            iter::repeat_with(|| read_batch(&mut reader))
                .take_while(|batch| !batch.as_ref().is_ok_and(Vec::is_empty))
                .try_for_each(|batch| sender.send(batch).ok())
        })?;
    }
    Ok(iter::once(Ok(first)).chain(rest))
}
