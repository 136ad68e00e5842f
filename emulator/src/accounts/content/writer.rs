//! Stores new content. All calls here block, and what is dropped unfinished leaves nothing behind.

use std::{
    io::{self, Read},
    mem,
    sync::Arc,
};

use super::{
    CHUNK_BYTES, Content, Piece,
    piece::{Charge, in_memory},
};
use crate::{
    accounts::{Commons, Refusal},
    azure::{Hasher, Hashes},
    disk::Journal,
    world::files::File,
};

/// Syncing a long file as it grows keeps the journal's syncs from queueing behind all of it.
const SYNC_BYTES: u64 = 32 << 20;
/// Content up to this size shares a file with the rest of its batch. That file stays until the
/// last of them goes, so it is kept small as well.
const MAX_PACKED_BYTES: usize = 64 * 1024;
const PACK_BYTES: u64 = 4 << 20;
/// About as long as one queue request takes.
const HASHED_AT_ONCE: usize = 8 * 1024;

/// What a [`ContentWriter`] made.
#[derive(Clone, Debug)]
pub(crate) struct Written {
    /// `None` if it was given nothing.
    pub(crate) piece: Option<Piece>,
    pub(crate) hashes: Hashes,
}

/// A content file in the making.
struct Growing {
    content: Arc<Content>,
    file: Box<dyn File>,
    length: u64,
}

impl Growing {
    /// Creates the file if there is none, and returns where the bytes are in it.
    fn append(
        slot: &mut Option<Self>,
        commons: &Commons,
        journal: &Journal,
        bytes: &[u8],
    ) -> io::Result<Piece> {
        let length = bytes.len() as u64;
        let growing = journal.with_room(length, || {
            let growing = if let Some(growing) = slot {
                growing
            } else {
                let id = commons.world.random().u64(..);
                let (hold, file) = journal.create_content(id).map_err(io::Error::other)?;
                slot.insert(Self { content: Content::InFile(hold).into(), file, length: 0 })
            };
            growing.file.append(bytes).map(|()| growing)
        })?;
        let offset = growing.length;
        growing.length += length;
        if offset / SYNC_BYTES < growing.length / SYNC_BYTES {
            growing.file.sync()?;
        }
        Ok(Piece { content: growing.content.clone(), offset, length })
    }

    /// Returns all of it.
    fn close(self, commons: &Commons) -> io::Result<Piece> {
        self.file.sync()?;
        let piece = Piece { content: self.content, offset: 0, length: self.length };
        match piece.lost_file(commons) {
            None => Ok(piece),
            Some(_) => Err(io::Error::other("it was deleted while the content was written")),
        }
    }
}

/// Content that is made safe together, with far fewer syncs than one by one.
pub(crate) struct Batch {
    pub(crate) commons: Arc<Commons>,
    pack: Option<Growing>,
    has_files: bool,
}

impl Batch {
    pub(crate) fn new(commons: &Arc<Commons>) -> Self {
        Self { commons: commons.clone(), pack: None, has_files: false }
    }

    /// No record may name what this returns until the batch is sealed.
    pub(crate) fn add(&mut self, writer: ContentWriter) -> Result<Written, Refusal> {
        let (ContentWriter { file, buffer, charge, hasher, .. }, commons) = (writer, &self.commons);
        let piece = match (file, &commons.journal) {
            (Some(file), _) => Some(file.close(commons)?),
            _ if buffer.is_empty() => None,
            (None, Some(journal)) => {
                let full = self.pack.take_if(|pack| pack.length >= PACK_BYTES);
                full.map(|pack| pack.close(commons)).transpose()?;
                Some(Growing::append(&mut self.pack, commons, journal, &buffer)?)
            }
            (None, None) => {
                let length = buffer.len() as u64;
                let content =
                    Content::InMemory { bytes: buffer.into_boxed_slice().into(), _charge: charge };
                Some(Piece { content: content.into(), offset: 0, length })
            }
        };
        self.has_files |= piece.is_some();
        Ok(Written { piece, hashes: hasher.finish() })
    }

    /// After this, a power loss cannot take the content, whatever `--fsync` says.
    pub(crate) fn seal(self) -> Result<(), Refusal> {
        self.pack.map(|pack| pack.close(&self.commons)).transpose()?;
        let journal = self.commons.journal.as_ref().filter(|_| self.has_files);
        Ok(journal.map_or(Ok(()), Journal::sync_content_names)?)
    }
}

pub(crate) struct ContentWriter {
    commons: Arc<Commons>,
    /// With a data folder, once the content is too long to be packed.
    file: Option<Growing>,
    /// Until then.
    buffer: Vec<u8>,
    charge: Charge,
    hasher: Hasher,
}

impl ContentWriter {
    /// The caller answers for the memory limit.
    pub(crate) fn new(commons: &Arc<Commons>) -> Self {
        let (file, buffer, hasher) = Default::default();
        Self {
            commons: commons.clone(),
            file,
            buffer,
            charge: Charge::new(&commons.memory),
            hasher,
        }
    }

    /// Refuses this many bytes before any arrives. `replaced` is how many they will free.
    pub(crate) fn reserve(&mut self, length: u64, replaced: u64) -> Result<(), Refusal> {
        if let Some(journal) = &self.commons.journal {
            return Ok(journal.with_room(length, || Ok(()))?);
        }
        let (memory, length) = (&self.commons.memory, in_memory(length));
        memory.check_room_beside(length, in_memory(replaced))?;
        self.buffer.try_reserve_exact(length).or(Err(Refusal::MemoryFull(memory.limit)))?;
        self.charge.raise_to(length);
        Ok(())
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<(), Refusal> {
        for step in bytes.chunks(HASHED_AT_ONCE) {
            self.hasher.update(step);
            self.commons.right_of_way.give(self.commons.world.clock.uptime());
        }
        match &self.commons.journal {
            None => {
                self.buffer.extend_from_slice(bytes);
                self.charge.raise_to(self.buffer.len());
            }
            Some(_)
                if self.file.is_none() && self.buffer.len() + bytes.len() <= MAX_PACKED_BYTES =>
            {
                self.buffer.extend_from_slice(bytes);
            }
            Some(journal) => {
                for bytes in [&mem::take(&mut self.buffer), bytes]
                    .into_iter()
                    .filter(|bytes| !bytes.is_empty())
                {
                    Growing::append(&mut self.file, &self.commons, journal, bytes)?;
                }
            }
        }
        Ok(())
    }

    /// Returns how many bytes it took. The outer error is the writer's, the inner one the source's.
    pub(crate) fn write_all(&mut self, mut source: impl Read) -> Result<io::Result<u64>, Refusal> {
        let (mut taken, mut chunk) = (0, Vec::new());
        loop {
            chunk.clear();
            match source.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk) {
                Ok(0) => return Ok(Ok(taken)),
                Ok(count) => taken += self.write(&chunk).map(|()| count as u64)?,
                Err(error) => return Ok(Err(error)),
            }
        }
    }

    /// As a batch of one, so a record may name the content at once.
    pub(crate) fn finish(self) -> Result<Written, Refusal> {
        let mut batch = Batch::new(&self.commons);
        let written = batch.add(self)?;
        batch.seal().map(|()| written)
    }
}
