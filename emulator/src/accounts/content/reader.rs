//! Reads content back.

use std::{
    collections::VecDeque,
    io::{self, Read, Seek, SeekFrom},
    sync::Arc,
};

use bytes::Bytes;
use futures_util::{Stream, stream};

use super::{CHUNK_BYTES, Content, Piece, piece::in_memory};
use crate::{accounts::Commons, disk::Journal, world::files::Source};

/// So little is read in less time than it takes to wake another thread.
const QUICK_BYTES: u64 = 16 * 1024;

/// Gives pieces one after another, in chunks. They stay as they are while it holds them.
pub(crate) struct ContentReader {
    commons: Arc<Commons>,
    pieces: VecDeque<Piece>,
    /// The file of the first piece.
    open: Option<Box<dyn Source>>,
}

impl ContentReader {
    pub(crate) fn new(commons: &Arc<Commons>, pieces: impl IntoIterator<Item = Piece>) -> Self {
        Self { commons: commons.clone(), pieces: pieces.into_iter().collect(), open: None }
    }

    /// Reads files on another thread, but for a short last stretch.
    pub(crate) fn into_stream(self) -> impl Stream<Item = io::Result<Bytes>> + Send + use<> {
        stream::unfold(self, async |mut reader| {
            let next = reader.pieces.front()?;
            let is_slow = matches!(*next.content, Content::InFile(_))
                && (next.length > QUICK_BYTES || reader.pieces.len() > 1);
            let read = move || reader.next().map(|chunk| (chunk, reader));
            if is_slow {
                // It fails only if the server is stopping.
                tokio::task::spawn_blocking(read).await.ok()?
            } else {
                read()
            }
        })
    }
}

/// Blocks. Ends after an error.
impl Iterator for ContentReader {
    type Item = io::Result<Bytes>;

    fn next(&mut self) -> Option<io::Result<Bytes>> {
        let Piece { content, offset, length } = self.pieces.front_mut()?;
        let count = in_memory(*length).min(CHUNK_BYTES);
        let mut read = |hold| {
            let journal = self.commons.journal.as_ref().expect("a file has its folder");
            let file = match &mut self.open {
                Some(file) => file,
                none => none.insert(journal.read_content(hold).map_err(io::Error::other)?),
            };
            let mut chunk = vec![0; count];
            file.seek(SeekFrom::Start(*offset))?;
            file.read_exact(&mut chunk).map(|()| chunk.into())
        };
        let chunk = match &**content {
            Content::InMemory { bytes, .. } => Ok(bytes.slice(in_memory(*offset)..).slice(..count)),
            Content::InFile(hold) => read(hold),
        };
        (*offset, *length) = (*offset + count as u64, *length - count as u64);
        if chunk.is_err() {
            self.pieces.clear();
            self.commons.journal.iter().for_each(Journal::doubt_content);
        } else if *length == 0 {
            self.open = None;
            self.pieces.pop_front();
        }
        Some(chunk)
    }
}
